"""Steering, rewinding and delegates, as the model's requests show them."""
import json
import threading

import pytest

from harness import call, reply, say
from harness.providers import APIS, speak
from harness.terminal import TIMEOUT


def talk(terminal, *lines):
    for line in lines:
        terminal.prompt()
        terminal.enter(line)


@pytest.mark.parametrize("api", APIS)
def test_steering_words_follow_the_results_also_after_a_resume(ws, api):
    ws.configure(f"api {api}", "mode contained")
    typed = threading.Event()
    ws.script(lambda _: typed.wait(TIMEOUT) and speak(
        api, calls=[("a", "run_bash", '{"command": "true"}')]),
        speak(api, "Steered."), speak(api, "Resumed."))
    terminal = ws.terminal()
    talk(terminal, "go")
    terminal.until(lambda: ws.model.bodies, "the request")
    terminal.enter("use tabs")
    terminal.expect("queued")
    typed.set()
    terminal.expect("Steered.")
    terminal.leave()
    assert ws.run("-r", "last", "-p", "again").status == 0
    _, steered, resumed = (r.get("messages") or r["input"] for r in ws.model.requests)
    assert "<agentd:user_input>\\nuse tabs" in json.dumps(steered[-1])
    assert resumed[1:len(steered)] == steered[1:]


def test_a_rewind_goes_back_across_a_compaction_and_a_resume(ws):
    ws.script(say("First. " * 500), say("Second. " * 500), say("Third."), say("A summary."),
              say("Other."), say("Last."))
    terminal = ws.terminal()
    talk(terminal, "one", "two", "three", "/compact")
    terminal.expect("compacted")
    terminal.leave()
    terminal = ws.terminal("-r", "last")
    talk(terminal, "/rewind 2")
    terminal.until(lambda: ws.log("context_rewound"), "the rewind")
    terminal.expect("turn 2")
    terminal.enter("\x15other")
    terminal.expect("Other.")
    terminal.leave()
    assert ws.run("-r", "last", "-p", "last").status == 0
    before, rewound, resumed = (ws.model.requests[i]["messages"] for i in (1, 4, 5))
    assert rewound[:-1] == before[:-1] and "other" in rewound[-1]["content"]
    assert resumed[1:-2] == rewound[1:]


def delegate(task, kind="explore"):
    return call("delegate", task=task, kind=kind)


def test_four_delegates_ask_at_once_and_stay_out_of_the_conversation(ws):
    all_asking = threading.Barrier(4, timeout=TIMEOUT)

    def answer(request):
        all_asking.wait()
        task = request["messages"][1]["content"]
        return say("ANSWER" + next(n for n in "0123" if "TASK" + n in task))
    ws.script(reply("", *(delegate(f"TASK{n}") for n in range(4))), *[answer] * 4)
    results = ws.task()
    assert all(f"ANSWER{n}" in result for n, result in enumerate(results))
    assert ws.last.stdout == "done\n"
    assert len({r["conversation"] for r in ws.log("llm_response") if "conversation" in r}) == 4
    before = ws.model.requests[-1]["messages"]
    ws.task(flags=["-r", "last"])
    assert ws.model.requests[-1]["messages"][:-2] == before


def test_a_web_delegate_sees_only_its_task(ws):
    ws.write("AGENTS.md", "PRIVATE")
    ws.write(".agents/skills/s/SKILL.md", "---\ndescription: PRIVATE\n---\n")
    ws.script(reply("PRIVATE", delegate("TASK", "web")), say("Found."))
    ws.task()
    body = ws.model.bodies[1].decode()
    assert "TASK" in body and "PRIVATE" not in body and ws.root.name not in body
    assert [tool["function"]["name"] for tool in json.loads(body)["tools"]] == ["webfetch"]
    assert len(body) < 2000


def test_a_delegate_s_calls_are_replayed_as_its_own(ws):
    ws.write("a", "apple\n")
    ws.task(delegate("TASK"), call("read_file", path="a"), say("It says apple."))
    assert "apple" in ws.model.requests[2]["messages"][-1]["content"]
    result = ws.run("-m", "contained", "--replay", ws.logs()[-1])
    assert result.status == 0 and len(ws.model.bodies) == 4, result.stderr
    inner, outer = ws.log("tool_result")
    assert inner["conversation"] and "It says apple." in outer["content"]
