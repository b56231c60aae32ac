"""MCP tools in requests: their schemas for each provider, and one that is refused."""
import json
import select
import socket

import pytest

from harness import ScriptedModel, error, phases, say, wire
from harness.providers import APIS, speak
from harness.terminal import TIMEOUT

PYDANTIC = {
    "$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Arguments",
    "$defs": {"Point": {"type": "object", "properties": {"x": {"type": "integer", "minimum": -1}},
                        "required": ["x", "absent"], "additionalProperties": False}},
    "properties": {"at": {"anyOf": [{"$ref": "#/$defs/Point"}, {"type": "null"}]},
                   "tags": {"type": ["array", "null"]},
                   "far": {"$ref": "https://example.test/schema"}},
    "oneOf": [{"properties": {"kind": {"const": "a", "type": "string"}}, "required": ["kind"]},
              {"properties": {"when": {"type": "string", "format": "date"}}}],
    "required": ["at"]}
ADAPTED = {"type": "object", "required": ["at"], "properties": {
    "at": {"type": "object", "properties": {"x": {"type": "integer", "minimum": -1}},
           "required": ["x"], "additionalProperties": False},
    "tags": {"type": "array", "items": {}}, "far": {},
    "kind": {"type": "string", "enum": ["a"]},
    "when": {"type": "string", "description": '(format: "date")'}}}
PLAIN = {"type": "object", "properties": {"q": {"type": "string"}}}


class Llm(phases.Alone):
    def __init__(self):
        super().__init__("llm", ["agentd", "policy", "dial"], hash_key=bytes(32), project="/p")
        self.model = ScriptedModel()

    def start(self, schemas, *statements):
        for line in (f"url {self.model.url}", "limit context 1000000", "tools grep", *statements):
            self.agentd.send("statement", layer=2, line=1, file="conf", text=line)
        self.agentd.send("start")
        self.agentd.send("secrets_end")
        self.offer(schemas)
        self.policy.send("instructions")

    def offer(self, schemas):
        self.policy.send("extra_tools", tools=b"".join(
            b"\6" + wire.counted("") + wire.counted(wire.fields(
                name=f"mcp__s__{name}", description="Does it.", schema=json.dumps(schema)))
            for name, schema in schemas.items()))

    def turn(self, *steps):
        """Grant every request, and connect it to the scripted model.  Returns the outcome."""
        self.model.steps.extend(steps)
        self.policy.send("prompt", content="go")
        while True:
            ready = select.select([self.policy.channel, self.dial.channel], [], [], TIMEOUT)[0]
            name, values = wire.receive(lambda size: ready[0].recv(size, socket.MSG_WAITALL))
            if name == "request":
                self.policy.send("request_answer", granted=1)
            elif name == "dial_model":
                with socket.create_connection(("127.0.0.1", self.model.port)) as connection:
                    self.dial.send("socket", fd=connection.fileno(), id=values["id"])
            elif name in ("prompt_done", None):
                return values["outcome"]

    def tools(self, index=-1):
        """Each MCP tool of a request by its short name, as (schema, description)."""
        tools = [tool.get("function", tool) for tool in self.model.requests[index]["tools"][1:]]
        return {tool["name"].removeprefix("mcp__s__"):
                (tool.get("parameters") or tool["input_schema"], tool["description"])
                for tool in tools}


@pytest.fixture
def llm():
    program = Llm()
    yield program
    program.process.kill()
    program.process.wait()
    program.model.close()


@pytest.mark.parametrize("api", APIS)
def test_a_schema_is_written_in_the_keywords_that_every_provider_takes(llm, api):
    loop = {"properties": {name: {"$ref": "#"} for name in "abcdefgh"}}
    llm.start({"rich": PYDANTIC, "loop": loop, "broken": [], "named": {"properties": {"$top": {}}}},
              f"api {api}")
    assert llm.turn(speak(api, "ok")) == 0
    tools = llm.tools()
    assert tools["rich"] == (ADAPTED, "Does it.")
    assert tools["loop"][0] == tools["broken"][0] and tools["loop"][0]["properties"] == {}
    assert json.dumps(loop) in tools["loop"][1]
    assert ("$top" in tools["named"][0]["properties"]) == (api != "anthropic")


def test_a_refused_tool_is_described_in_words_and_then_left_out(llm):
    llm.start({"a": PLAIN, "ab": PLAIN})
    assert llm.turn(error(400, "Invalid schema for function 'mcp__s__ab'"),
                    error(400, "tools.2.input_schema: no"), say("ok")) == 0
    assert llm.tools(1)["a"][0] == PLAIN and json.dumps(PLAIN) in llm.tools(1)["ab"][1]
    assert llm.tools(2) == {"a": (PLAIN, "Does it.")}
    while (message := llm.agentd.receive())[0] != "notice":
        assert message[0] is not None
    assert b"refuses the tool mcp__s__ab" in message[1]["text"]


def test_tools_come_back_if_they_were_not_the_fault_and_go_when_withdrawn(llm):
    llm.start({"a": PLAIN, "b": PLAIN})
    assert llm.turn(*[error(400, "Bad")] * 3) == 1 and llm.tools() == {}
    assert llm.turn(say("ok")) == 0 and llm.tools()["b"][0] == PLAIN
    assert llm.turn(error(400, "Bad")) == 1 and len(llm.model.bodies) == 5
    llm.offer({"a": PLAIN})
    assert llm.turn(say("ok")) == 0 and list(llm.tools()) == ["a"]
