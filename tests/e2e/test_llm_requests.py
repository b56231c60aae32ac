"""What the settings, the tools and a local server's own answers put into a request."""
import json

import pytest

from harness.model import Step, call, error, raw, say
from harness.providers import APIS, events, serve_pages, speak, stream

every_api = pytest.mark.parametrize("api", APIS)
KEY = "zq-7Hn2Lp9Wd4Rb6Tv8Xc1z"


def run(ws, *steps, flags=(), status=0, **options):
    ws.script(*steps)
    result = ws.run("-m", "contained", *flags, "-p", "go", **options)
    assert result.status == status, result.stderr
    return result


def sampling(ws):
    return [(r.get("temperature"), r.get("top_p")) for r in ws.model.requests]


@every_api
def test_temperature_and_top_p_are_sent_only_if_set(ws, api):
    ws.configure(f"api {api}")
    run(ws, speak(api, "ok"))
    ws.configure("temperature 0", "top-p 0.95")
    run(ws, speak(api, "ok"))
    assert sampling(ws) == [(None, None), (0, 0.95)]
    if api == "anthropic":
        assert "thinking" not in ws.model.requests[1]
        assert ws.model.headers[1]["anthropic-version"] == "2023-06-01"


def test_a_model_that_refuses_a_temperature_goes_on_without(ws):
    refusal = error(400, "Unsupported parameter: 'temperature'")
    run(ws, refusal, status=1)
    ws.configure("temperature 0.2")
    assert "going on without" in run(ws, refusal, say("ok")).stderr
    assert sampling(ws) == [(None, None), (0.2, None), (None, None)]


@pytest.mark.parametrize("api, member, wanted, refusal", [
    ("anthropic", "thinking", {"type": "adaptive", "display": "summarized"},
     "adaptive thinking is not supported on this model"),
    ("responses", "reasoning", {"summary": "auto"},
     "Your organization must be verified to generate reasoning summaries")])
def test_summaries_of_thinking_are_asked_for_until_refused(ws, api, member, wanted, refusal):
    ws.configure(f"api {api}")
    result = run(ws, speak(api, calls=[("a", "todo_list", "")], thought="Checking the parser."),
                 speak(api, "ok"))
    assert "Checking the parser." in result.stderr
    run(ws, error(400, refusal), speak(api, "ok"))
    assert [r.get(member) for r in ws.model.requests] == [wanted, wanted, wanted, None]


@every_api
@pytest.mark.parametrize("name, value", [("api-key", KEY), ("authorization", f"Bearer {KEY}")])
def test_headers_the_keys_header_and_a_query(ws, api, name, value):
    ws.configure(f"api {api}", f"url {ws.model.url}?api-version=2026-01-01", f"key-header {name}",
                 "header anthropic-workspace-id wrkspc_1", 'header X-Title "my agent"')
    paths, answer = [], speak(api, "ok")
    run(ws, Step(lambda handler: (paths.append(handler.path), answer.play(handler))),
        env={"AGENTD_API_KEY": KEY})
    [headers] = ws.model.headers
    assert (headers["anthropic-workspace-id"], headers["X-Title"]) == ("wrkspc_1", "my agent")
    assert [(k, v) for k, v in headers.items() if KEY in v] == [(name, value)]
    assert paths[0].endswith("s?api-version=2026-01-01") and paths[0].count("?") == 1


PATCH = '*** Begin Patch\n*** Add File: made\n+é "x" \\n\n*** End Patch\n'
CUSTOM = {"type": "custom_tool_call", "id": "ctc_1", "call_id": "call_p", "name": "apply_patch",
          "input": PATCH}
REASONING = {"type": "reasoning", "id": "rs_1", "encrypted_content": "SIGNED", "summary": []}
PATCHES = raw(events(*({"type": "response.output_item.done", "item": item}
                       for item in (REASONING, CUSTOM)), stream("responses")[-1]))


def tool_named(request, name):
    return next((t for t in request["tools"] if t.get("function", t)["name"] == name), None)


def test_a_freeform_tool_is_a_custom_tool_on_responses(ws):
    ws.configure("api responses", "model gpt-6")
    run(ws, PATCHES, speak("responses", "Done."))
    assert ws.read("made") == 'é "x" \\n\n'
    tool = tool_named(ws.model.requests[0], "apply_patch")
    assert tool["type"] == "custom" and set(tool) == {"type", "name", "description"}
    _, reasoning, made, result = sent = ws.model.requests[1]["input"]
    assert (reasoning, made) == (REASONING, CUSTOM)
    assert (result["type"], result["call_id"]) == ("custom_tool_call_output", "call_p")
    run(ws, speak("responses", "More."), flags=["-r", "last"])
    assert ws.model.requests[2]["input"][:4] == sent


@pytest.mark.parametrize("setting, kind", [
    ("model gpt-7", "custom_tool_call"), ("model other", "function_call"),
    ("tools read_file", "function_call")])
def test_a_custom_call_goes_back_in_the_form_that_its_tool_now_has(ws, setting, kind):
    ws.configure("api responses", "model gpt-6")
    run(ws, PATCHES, speak("responses", "Done."))
    run(ws, speak("responses", "More."), flags=["-r", "last", "-o", setting])
    _, made, result = ws.model.requests[-1]["input"][:3]
    assert (made["type"], result["type"]) == (kind, kind + "_output")
    assert made["call_id"] == result["call_id"]
    assert (made.get("input") or json.loads(made["arguments"])["input"]) == PATCH


def test_a_freeform_call_crosses_between_apis(ws):
    ws.configure("model gpt-6")
    run(ws, call("apply_patch", input=PATCH.replace("made", "first")), say("Done."))
    assert tool_named(ws.model.requests[0], "apply_patch")["type"] == "function"
    run(ws, PATCHES, speak("responses", "Done."), flags=["-r", "last", "-o", "api responses"])
    assert ws.model.requests[2]["input"][1]["input"] == PATCH.replace("made", "first")
    run(ws, speak("anthropic", "Done."), flags=["-r", "last", "-o", "api anthropic"])
    blocks = [b for m in ws.model.requests[-1]["messages"] for b in m["content"]]
    assert [b["input"] for b in blocks if b["type"] == "tool_use"][1] == {"input": PATCH}


def test_a_server_without_custom_tools_gets_a_function(ws):
    ws.configure("api responses", "model gpt-oss")
    run(ws, error(400, "'type' of tool must be 'function'"), speak("responses", "Done."))
    assert [tool_named(r, "apply_patch")["type"] for r in ws.model.requests] == [
        "custom", "function"]


def test_the_tools_follow_a_change_of_model(ws):
    ws.script(say("One."), say("Two."))
    terminal = ws.terminal()
    for line, expected in ("first", "One."), ("/model gpt-6", "gpt-6"), ("second", "Two."):
        terminal.prompt()
        terminal.enter(line)
        terminal.expect(expected)
    assert terminal.leave() == 0
    assert [bool(tool_named(r, "apply_patch")) for r in ws.model.requests] == [False, True]
    assert ["apply_patch" in r["tools"] for r in ws.log("system_prompt")] == [False, True]


def local(ws, pages, *statements):
    """Without the usual limit on the context."""
    (ws.config / "agentd.conf").write_text("")
    ws.configure("engine bwrap", f"url {ws.model.url}", "model scripted", *statements)
    return serve_pages(ws.model, pages)


def context(ws, tokens):
    """The limit that a message of this size is told it exceeds."""
    result = ws.run("-p", "go", input="word" * tokens)
    assert result.status == 3, result.stderr
    return int(result.stderr.partition(" is ")[2].partition(";")[0])


def loaded(tokens):
    return {"models": [{"name": "other:latest", "context_length": 99000},
                       {"name": "scripted:latest", "context_length": tokens}]}


SHOW = {"parameters": 'stop       "<|end|>"\ntemperature        0.6\ntop_p     0.95',
        "model_info": {"llama.context_length": 131072}}
SERVERS = {
    "ollama": ({"/api/ps": loaded(32768), "/api/show": SHOW}, 32768),
    "ollama, not loaded": ({"/api/ps": {"models": []}, "/api/show": SHOW}, 24000),
    "ollama, num_ctx": ({"/api/ps": {"models": []},
                         "/api/show": {"parameters": "num_ctx   16384"}}, 16384),
    "ollama, cloud": ({"/api/ps": {"models": []},
                       "/api/show": {**SHOW, "remote_host": "https://cloud.test"}}, 131072),
    "llama.cpp": ({"/props": {"default_generation_settings": {"n_ctx": 65536}}}, 65536),
    "vllm": ({"/v1/models": {"data": [{"id": "other", "max_model_len": 9000},
                                      {"id": "scripted", "max_model_len": 40960}]}}, 40960),
    "none": ({}, 24000),
    "nonsense": ({"/api/ps": {"models": 1}, "/props": raw(b"<html>"),
                  "/v1/models": {"data": [{"max_model_len": 3}]}}, 24000),
    "huge": ({"/props": {"pad": "x" * 3 * 2**20, "default_generation_settings": {"n_ctx": 9999}}},
             24000),
    "silent": ({"/api/ps": Step(lambda handler: handler.rfile.read(1))}, 24000),
}


@pytest.mark.parametrize("name", SERVERS)
def test_a_local_server_is_asked_for_its_context(ws, name):
    pages, tokens = SERVERS[name]
    asked = local(ws, pages)
    assert context(ws, 140000) == tokens
    assert run(ws, say("ok")).stdout == "ok\n" and not ws.log("llm_call_error")
    is_ollama = name.startswith("ollama")
    assert any(method == "POST" for method, *_ in asked) == is_ollama
    assert (sampling(ws) != [(None, None)]) == is_ollama


def test_the_servers_context_is_used_from_the_first_request_and_asked_once(ws):
    asked = local(ws, SERVERS["llama.cpp"][0])
    run(ws, call("todo_list"), say("ok"), input="word" * 40000, env={"AGENTD_API_KEY": KEY})
    assert not ws.log("context_trimmed")
    assert [(path, headers["Authorization"]) for _, path, headers, _ in asked] == [
        ("/api/ps", f"Bearer {KEY}"), ("/props", f"Bearer {KEY}")]


def test_ollama_is_asked_again_once_the_model_is_loaded(ws):
    pages = {"/api/ps": {"models": []}, "/api/show": SHOW}
    asked = local(ws, pages)

    def load(request):
        pages["/api/ps"] = loaded(4096)
        return call("todo_list")
    result = run(ws, load, call("todo_list"), say("ok"))
    assert result.stderr.count("only 4096 tokens") == 1 and "OLLAMA_CONTEXT_LENGTH" in result.stderr
    assert [path for _, path, *_ in asked] == ["/api/ps", "/api/show"] * 2
    assert json.loads(asked[1][3]) == {"model": "scripted"}


def test_ollama_loads_the_model_before_a_long_request_is_judged_by_a_guess(ws):
    def load(handler):
        pages["/api/ps"] = loaded(65536)
        raw(b"{}").play(handler)
    pages = {"/api/ps": {"models": []}, "/api/show": SHOW, "/api/generate": Step(load)}
    asked = local(ws, pages)
    run(ws, say("ok"), input="word" * 40000)
    assert [json.loads(body) for _, path, _, body in asked if path == "/api/generate"] == [
        {"model": "scripted"}]


@pytest.mark.parametrize("show, statements, expected", [
    (SHOW, [], (0.6, 0.95)), ({}, [], (0.8, 0.9)), (SHOW, ["temperature 0.1"], (0.1, 0.95)),
    ({"parameters": 'temperature 1,"model":"x"'}, [], (0.8, 0.9))])
def test_ollama_gets_the_models_own_sampling(ws, show, statements, expected):
    local(ws, {"/api/ps": loaded(32768), "/api/show": show}, *statements)
    run(ws, say("ok"))
    assert sampling(ws) == [expected]


def test_with_a_limit_set_only_a_server_named_as_ollama_is_asked(ws):
    asked = local(ws, SERVERS["ollama"][0], "limit context 50000")
    run(ws, say("ok"))
    assert not asked
    ws.configure("provider ollama", f"url {ws.model.url}", "model scripted")
    run(ws, say("ok"))
    assert sampling(ws) == [(None, None), (0.6, 0.95)] and context(ws, 60000) == 50000
