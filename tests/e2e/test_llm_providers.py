"""The three wire formats, and the servers that stray from them."""
import json

import pytest

from harness.model import Step, call, error, raw, reply, say
from harness.providers import APIS, chunk, events, speak, stream

every_api = pytest.mark.parametrize("api", APIS)
READ_A = ("call_a", "read_file", '{"path": "a"}')
READ_B = ("call_b", "read_file", '{"path": "b"}')
WRITE = ("call_w", "write_file", '{"path": "made", "content": "x"}')


def run(ws, *steps, flags=(), status=0, **options):
    ws.write("a", "apple\n")
    ws.write("b", "banana\n")
    ws.script(*steps)
    result = ws.run("-m", "contained", *flags, "-p", "go", **options)
    assert result.status == status, result.stderr
    return result


def conversation(request):
    return request.get("messages") or request["input"]


@every_api
def test_parallel_calls_usage_and_an_append_only_prefix(ws, api):
    ws.configure(f"api {api}", "effort high", "max-output 900")
    paths = []
    first = speak(api, "Looking.", [READ_A, READ_B], "hmm")
    result = run(ws, Step(lambda handler: (paths.append(handler.path), first.play(handler))),
                 speak(api, calls=[("call_c", "todo_list", "")]), speak(api, "Fruit."),
                 env={"AGENTD_API_KEY": "sk-test-0123456789"})
    assert result.stdout == "Fruit.\n"
    assert paths == [{"chat": "/v1/chat/completions", "responses": "/v1/responses",
                      "anthropic": "/v1/messages"}[api]]
    assert len(ws.model.bodies[0]) <= 10000
    for earlier, later in zip(ws.model.bodies, ws.model.bodies[1:]):
        assert later.startswith(earlier[:earlier.rindex(b'],"stream":true')])
    assert [(r["call"], r["is_error"]) for r in ws.log("tool_result")] == [
        ("call_a", False), ("call_b", False), ("call_c", False)]
    reply = ws.log("llm_response")[0]
    assert (reply["text"], reply["reasoning"]) == ("Looking.", "hmm")
    assert [reply[f"{k}_tokens"] for k in ("input", "output", "cached")] == [1500, 20, 1000]
    {"chat": check_chat, "responses": check_responses, "anthropic": check_anthropic}[api](
        ws.model.requests[1], ws.model.headers[1], ws)


def check_chat(request, headers, ws):
    assert headers["Authorization"] == "Bearer sk-test-0123456789"
    assert (request["reasoning_effort"], request["max_tokens"]) == ("high", 900)
    assert request["stream_options"] == {"include_usage": True}
    assert request["prompt_cache_key"] == ws.session
    _, _, reply, a, b = request["messages"]
    assert reply == {"role": "assistant", "content": "Looking.", "reasoning_content": "hmm",
                     "tool_calls": [{"id": id, "type": "function",
                                     "function": {"name": name, "arguments": arguments}}
                                    for id, name, arguments in (READ_A, READ_B)]}
    assert (a["tool_call_id"], b["tool_call_id"]) == ("call_a", "call_b")
    assert "apple" in a["content"] and "banana" in b["content"]


def check_responses(request, headers, ws):
    assert headers["Authorization"] == "Bearer sk-test-0123456789"
    assert request["store"] is False and request["include"] == ["reasoning.encrypted_content"]
    assert (request["reasoning"]["effort"], request["max_output_tokens"]) == ("high", 900)
    assert all(tool["strict"] is False and tool["name"] for tool in request["tools"])
    sent = stream("responses", "Looking.", [READ_A, READ_B], "hmm")[-1]["response"]["output"]
    assert request["input"][1:5] == sent
    assert [(i["type"], i["call_id"]) for i in request["input"][5:]] == [
        ("function_call_output", "call_a"), ("function_call_output", "call_b")]


def check_anthropic(request, headers, ws):
    assert headers["x-api-key"] == "sk-test-0123456789" and "Authorization" not in headers
    assert headers["anthropic-version"] == "2026-10-21"
    assert request["cache_control"] == {"type": "ephemeral"} and request["max_tokens"] == 900
    assert (request["thinking"], request["output_config"]) == (
        {"type": "adaptive", "display": "summarized"}, {"effort": "high"})
    _, reply, results = request["messages"]
    assert reply["content"] == [
        {"type": "thinking", "thinking": "hmm", "signature": "SIGNED"},
        {"type": "redacted_thinking", "data": "HIDDEN"}, {"type": "text", "text": "Looking."},
        {"type": "tool_use", "id": "call_a", "name": "read_file", "input": {"path": "a"}},
        {"type": "tool_use", "id": "call_b", "name": "read_file", "input": {"path": "b"}}]
    assert [block["tool_use_id"] for block in results["content"]] == ["call_a", "call_b"]


@every_api
def test_raw_utf8_in_a_stream_and_in_arguments(ws, api):
    ws.configure(f"api {api}")
    calls = [("w", "write_file", '{"path": "made", "content": "é語"}')]
    body = events(*stream(api, "語é", calls, "é"))
    body = body.replace(b"\\u00e9", "é".encode()).replace(b"\\u8a9e", "語".encode())
    run(ws, raw(body), speak(api, "Done."))
    assert ws.read("made") == "é語"
    assert all(text.encode() in ws.model.bodies[1] for text in ("é語", "語é"))


@every_api
def test_a_reply_cut_at_the_output_limit_runs_no_call(ws, api):
    ws.configure(f"api {api}")
    run(ws, speak(api, calls=[WRITE, ("call_x", "read_file", '{"path": "a')], cut=True),
        speak(api, "Sorry."))
    assert not (ws.project / "made").exists()
    assert ["cut off" in r["content"] for r in ws.log("tool_result")] == [True, True]
    assert "made" not in json.dumps(conversation(ws.model.requests[1]))


@every_api
@pytest.mark.parametrize("ending", ["nothing", "error"])
def test_a_stream_that_is_cut_or_fails_runs_no_call(ws, api, ending):
    ws.configure(f"api {api}")
    start = stream(api, calls=[WRITE])[:{"chat": -3, "responses": -1, "anthropic": -2}[api]]
    failure = {"chat": {"error": {"message": "Overloaded", "code": 502}},
               "responses": {"type": "response.failed",
                             "response": {"error": {"code": "server_error",
                                                    "message": "Overloaded"}}},
               "anthropic": {"type": "error",
                             "error": {"type": "overloaded_error", "message": "Overloaded"}}}[api]
    body = events(*start, *([failure, b"data: [DONE]\n\n"] if ending == "error" else []))
    result = run(ws, raw(body, headers={"retry-after-ms": 1}), speak(api, "Again."))
    assert ("Overloaded" if ending == "error" else "cut off") in result.stderr
    assert not (ws.project / "made").exists() and not ws.log("tool_result")
    assert ws.model.bodies[0] == ws.model.bodies[1] and result.stdout == "Again.\n"


@every_api
def test_a_reply_that_breaks_off_is_paid_for(ws, api):
    ws.configure(f"api {api}", "price input 0 output 1000", "limit cost 1")
    start = stream(api, "word " * 2000)[:{"chat": -3, "responses": -1, "anthropic": -2}[api]]
    run(ws, raw(events(*start), headers={"retry-after-ms": 1}), speak(api, "Again."), status=3)
    assert len(ws.model.bodies) == 1


@pytest.mark.parametrize("api, complaint", [
    ("responses", "invalid_encrypted_content"),
    ("anthropic", "messages.1.content.0: Invalid `signature` in `thinking` block")])
def test_refused_reasoning_is_dropped_once(ws, api, complaint):
    ws.configure(f"api {api}")
    run(ws, speak(api, calls=[READ_A], thought="hmm"), error(400, complaint),
        error(400, complaint), status=1)
    _, with_reasoning, without = ws.model.bodies
    assert b"SIGNED" in with_reasoning and b"SIGNED" not in without
    assert without.count(b'"call_a"') == 2


def test_reasoning_that_is_refused_inside_a_stream_is_dropped(ws):
    ws.configure("api responses")
    refusal = {"type": "error", "code": "invalid_encrypted_content", "message": "No."}
    run(ws, speak("responses", calls=[READ_A], thought="hmm"), raw(events(refusal)),
        speak("responses", "Done."))
    assert [b"SIGNED" in body for body in ws.model.bodies] == [False, True, False]


def test_anthropic_pause_turn_is_resent_and_the_old_version_is_a_fallback(ws):
    ws.configure("api anthropic")
    paused = events(*stream("anthropic", "So far.")).replace(b"end_turn", b"pause_turn")
    run(ws, error(400, "anthropic-version: not a valid version"), raw(paused),
        speak("anthropic", "Done."))
    assert [h["anthropic-version"] for h in ws.model.headers] == [
        "2026-10-21", "2023-06-01", "2023-06-01"]
    assert ws.model.requests[2]["messages"][-1]["role"] == "assistant"


def test_responses_text_without_a_finished_item_is_kept(ws):
    ws.configure("api responses")
    items = [event for event in stream("responses", "Looking.", [READ_A])
             if event.get("item", {}).get("type") != "message"]
    run(ws, raw(events(*items)), speak("responses", "Done."))
    assert b"Looking." in ws.model.bodies[1]


def test_a_filtered_reply_runs_no_call(ws):
    body = events(*stream("chat", calls=[WRITE])).replace(b': "tool_calls"', b': "content_filter"')
    assert "filtered" in run(ws, raw(body), status=1).stderr
    assert not (ws.project / "made").exists()


def fragment(name=None, arguments=None, **more):
    function = {k: v for k, v in dict(name=name, arguments=arguments).items() if v is not None}
    return chunk(tool_calls=[{"function": function, **more}])


def chat(*items, finish="tool_calls"):
    return raw(events(*items, chunk(finish), b"data: [DONE]\n\n"))


A, B = '{"path":"a"}', '{"path":"b"}'
BOTH_FILES = {
    "ollama_index_always_0": chat(fragment("read_file", A, index=0, id="x"),
                                  fragment("read_file", B, index=0, id="y")),
    "gemini_no_index": chat(fragment("read_file", A[:5], id="x"),
                            fragment("read_file", B[:5], id="y"),
                            fragment(None, B[5:]), fragment(None, A[5:], id="x")),
    "gemini_empty_id": chat(fragment("read_file", A, id=""), fragment("read_file", B, id="")),
    "one_index_and_no_id": chat(fragment("read_file", A, index=0, id=""),
                                fragment("read_file", B, index=0, id="")),
    "one_index_and_one_id": chat(fragment("read_file", A, index=0, id="x"),
                                 fragment("read_file", B, index=0, id="x")),
    "gemini_stop_with_calls": chat(fragment("read_file", A, id="x"),
                                   fragment("read_file", B, id="y"), finish="stop"),
    "llama_cpp_arguments_object": chat(fragment("read_file", {"path": "a"}, index=0, id="x"),
                                       fragment("read_file", {"path": "b"}, index=1, id="y")),
    "openrouter_comments": chat(b": PROCESSING\n\n", fragment("read_file", A, index=0, id="x"),
                                b":\r\n\r\n", fragment("read_file", B, index=1, id="y")),
    "azure_no_choices_or_delta": chat({"choices": []}, fragment("read_file", A, index=0, id="x"),
                                      {"choices": [{"index": 0}]},
                                      fragment("read_file", B, index=1, id="y")),
    "interleaved_with_one_id": chat(fragment("read_file", A[:5], index=0, id="x"),
                                    fragment("read_file", B[:5], index=1, id="x"),
                                    fragment(None, A[5:], index=0), fragment(None, B[5:], index=1)),
}


@pytest.mark.parametrize("name", BOTH_FILES)
def test_deviation(ws, name):
    run(ws, BOTH_FILES[name], say("done"))
    _, _, reply, a, b = ws.model.requests[1]["messages"]
    assert [c["function"]["arguments"] for c in reply["tool_calls"]] == [A, B]
    ids = [c["id"] for c in reply["tool_calls"]]
    assert ids == [a["tool_call_id"], b["tool_call_id"]] and len(set(ids) - {""}) == 2
    assert "apple" in a["content"] and "banana" in b["content"]


def echoed(ws, *items):
    run(ws, chat(*items, fragment("read_file", A, index=9, id="z")), call("todo_list"), say("ok"))
    return [m for m in ws.model.requests[-1]["messages"] if m["role"] == "assistant"]


def test_deviation_ollama_silently_cuts_the_prompt(ws):
    ws.script(say("ok", usage=(4096, 5)), say("ok", usage=(12000, 5)))
    assert "cutting the prompt" in ws.run("-p", "-", input="word " * 10000).stderr
    assert "cutting the prompt" not in ws.run("-p", "-", input="word " * 10000).stderr


def test_deviation_ollama_silently_drops_the_oldest_messages(ws):
    """Its count then falls, though it stays near the estimate."""
    def step(tokens):
        return reply("", call("read_file", path="long"), usage=(tokens, 5))
    ws.write("long", ("word " * 15 + "\n") * 50)
    assert "cutting" not in run(ws, step(1500), step(2700), say("ok", usage=(3900, 5))).stderr
    assert "cutting" in run(ws, step(1500), step(2700), say("ok", usage=(2600, 5))).stderr


def test_a_count_that_falls_because_reasoning_is_left_out_is_no_cut(ws):
    ws.script(say("One.", usage=(4000, 5)), say("Two.", usage=(2000, 5)))
    terminal = ws.terminal()
    for line, answer in ("first", "One."), ("second", "Two."):
        terminal.prompt()
        terminal.enter(line)
        terminal.expect(answer)
    assert terminal.leave() == 0
    assert "cutting" not in terminal.text


def test_a_name_on_every_fragment_does_not_split_a_call(ws):
    pieces = ['{"path": "made", "content": "}', '{"}', ""]
    run(ws, chat(*(fragment("write_file", piece, index=0, id="x") for piece in pieces)), say("ok"))
    assert ws.read("made") == "}{" and len(ws.results()) == 1


def test_deviation_gemini_thought_signature(ws):
    extra = {"google": {"thought_signature": "SIGNED"}}
    reply, _ = echoed(ws, fragment("read_file", B, index=0, id="x", extra_content=extra))
    assert [c.get("extra_content") for c in reply["tool_calls"]] == [extra, None]


def test_deviation_gemini_calls_of_another_model(ws):
    run(ws, call("todo_list"), error(400, "Function call is missing a thought_signature"), say("k"))
    assert b"skip_thought_signature_validator" in ws.model.bodies[2]


def test_deviation_deepseek_reasoning_content_on_every_turn(ws):
    replies = echoed(ws, chunk(reasoning_content="h"), chunk(reasoning_content="m"))
    assert [reply["reasoning_content"] for reply in replies] == ["hm", ""]


def test_deviation_vllm_reasoning(ws):
    reply, _ = echoed(ws, chunk(reasoning="hm"))
    assert reply["reasoning"] == "hm" and "reasoning_content" not in reply


def test_deviation_vllm_cut_call_ends_as_tool_calls(ws):
    ws.configure("max-output 2000")
    usage = {"choices": [], "usage": {"prompt_tokens": 1500, "completion_tokens": 2000}}
    run(ws, chat(fragment(*WRITE[1:], index=0, id="x"), usage), say("ok"))
    assert "cut off" in ws.results()[0] and not (ws.project / "made").exists()


def test_deviation_vllm_cap_is_lowered_near_the_limit(ws):
    ws.configure("max-output 8000", "limit context 6000")
    run(ws, say("ok"))
    assert 3000 < ws.model.requests[0]["max_tokens"] < 5000


def test_deviation_llama_cpp_bad_arguments_are_not_replayed(ws):
    run(ws, call("read_file", '{"path": "a"'), say("ok"))
    assert ws.model.requests[1]["messages"][2]["tool_calls"][0]["function"]["arguments"] == "{}"
    assert ws.log("tool_result")[0]["is_error"] and "apple" not in ws.results()[0]
    assert ws.log("llm_response")[0]["calls"][0]["arguments"] == '{"path": "a"'


def test_deviation_lm_studio_every_schema_has_properties(ws):
    run(ws, say("ok"))
    schemas = [tool["function"]["parameters"] for tool in ws.model.requests[0]["tools"]]
    assert len(schemas) == 14 and all(s["type"] == "object" and "properties" in s for s in schemas)


def test_deviation_openrouter_error_inside_a_stream(ws):
    failure = {**chunk("error"), "error": {"code": 400, "message": "provider said no"}}
    result = run(ws, chat(fragment(*WRITE[1:], index=0, id="x"), failure), status=1)
    assert "provider said no" in result.stderr and not (ws.project / "made").exists()


def test_deviation_openrouter_reasoning_details(ws):
    text = {"type": "reasoning.text", "index": 0, "format": "f"}
    sealed = {"type": "reasoning.encrypted", "index": 0, "data": "D"}
    reply, _ = echoed(ws, *(chunk(reasoning_details=[detail]) for detail in (
        {**text, "text": "h"}, {**text, "text": "m"}, {**text, "signature": "S"}, sealed)))
    assert reply["reasoning_details"] == [{**text, "text": "hm", "signature": "S"}, sealed]


def test_deviation_mistral_ids(ws):
    run(ws, call("todo_list"), error(400, "Tool call id was call_1 but must be a-z, A-Z, 0-9, "
                                          "with a length of 9."), call("todo_list"), say("ok"))
    earlier, later = (request["messages"] for request in ws.model.requests[2:])
    id = earlier[2]["tool_calls"][0]["id"]
    assert len(id) == 9 and id.isalnum() and earlier[3]["tool_call_id"] == id
    assert later[:4] == earlier


def test_deviation_mistral_refuses_unknown_fields(ws):
    detail = [{"type": "extra_forbidden", "loc": ["body", name]}
              for name in ("stream_options", "prompt_cache_key")]
    run(ws, raw(json.dumps({"detail": detail}).encode(), 422), call("todo_list"), say("ok"))
    assert set(ws.model.requests[2]) == {"model", "tools", "messages", "stream"}


def test_deviation_reasoning_models_want_max_completion_tokens(ws):
    ws.configure("max-output 900")
    run(ws, error(400, "'max_tokens' is not supported. Use 'max_completion_tokens'."), say("ok"))
    assert ws.model.requests[1]["max_completion_tokens"] == 900
    assert "max_tokens" not in ws.model.requests[1]


def test_deviation_mistral_content_array(ws):
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]},
             {"type": "text", "text": "Hello."}]
    assert run(ws, chat(chunk(content=parts), finish="stop")).stdout == "Hello.\n"
    assert ws.log("llm_response")[0]["reasoning"] == "hm"


def test_deviation_mistral_thinking_goes_back_as_content(ws):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}
    first, second = echoed(ws, chunk(content=[thinking]), chunk(content="Look."))
    assert first["content"] == [thinking, {"type": "text", "text": "Look."}]
    assert second["content"] == "" and "reasoning_content" not in first


def test_deviation_litellm_empty_arguments_and_usage_with_choices(ws):
    usage = {**chunk(), "usage": {"prompt_tokens": 1234, "completion_tokens": 5,
                                  "prompt_cache_hit_tokens": 1000}}
    run(ws, chat(fragment("todo_list", "", index=0, id="x"), usage), say("ok"))
    reply = ws.log("llm_response")[0]
    assert (reply["input_tokens"], reply["cached_tokens"]) == (1234, 1000)
    assert not ws.log("tool_result")[0]["is_error"]


def test_deviation_litellm_no_done(ws):
    unfinished = raw(events(chunk(content="Half")), headers={"retry-after-ms": 1})
    result = run(ws, unfinished, raw(events(chunk(content="Whole"), chunk("stop"))))
    assert result.stdout == "Whole\n" and len(ws.log("llm_call_error")) == 1
