"""Replies that are neither a clean call nor an answer, and what a reply is said to cost."""
import json

import pytest

from harness.model import error, raw, say
from harness.providers import APIS, chunk, events, speak, stream

every_api = pytest.mark.parametrize("api", APIS)
AT_ONCE = {"retry-after-ms": 1}
WRITE = ("call_w", "write_file", '{"path": "made", "content": "x"}')


def run(ws, *steps, mode="contained", status=0):
    ws.script(*steps)
    result = ws.run("-m", mode, "-p", "go")
    assert result.status == status, result.stderr
    return result


def block(name, **arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


MAKE = block("write_file", path="made", content='é "</tool_call>')


@every_api
def test_a_reply_that_is_nothing_but_written_calls_runs_them(ws, api):
    ws.configure(f"api {api}")
    result = run(ws, speak(api, f"\n{MAKE}\n{block('read_file', path='made')}\n"),
                 speak(api, "Done."))
    assert ws.read("made") == 'é "</tool_call>' and result.stdout == "Done.\n"
    assert [r["is_error"] for r in ws.log("tool_result")] == [False, False]
    assert "<tool_call>" not in result.stderr and b"<tool_call>" not in ws.model.bodies[1]
    for made in ws.log("llm_response")[0]["calls"]:
        assert ws.model.bodies[1].count(made["id"].encode()) == 2


def test_mediated_a_written_call_goes_through_the_policy(ws):
    ws.configure("deny write made")
    ws.script(say(MAKE, pieces=40), say("Sorry."))
    ws.run("-m", "contained", "-p", "go")
    assert "denied" in ws.results()[0].lower() and not (ws.project / "made").exists()


@pytest.mark.parametrize("text", [
    f"I will do it: {MAKE}", f"{MAKE} That is all.", f"```\n{MAKE}\n```", MAKE[:-12],
    MAKE.replace('"name"', "name"), f"{MAKE}<tool_call>{{</tool_call>",
    '```json\n{"name": "write_file", "arguments": {"path": "made", "content": "x"}}\n```',
    "<function=write_file>\n<parameter=path>made</parameter></function>",
    '[TOOL_CALLS]write_file{"path": "made", "content": "x"}'])
def test_mediated_a_call_within_prose_gets_a_nudge_and_never_runs(ws, text):
    assert run(ws, say(text), say("Done.")).stdout == "Done.\n"
    *_, said, note = ws.model.requests[1]["messages"]
    assert said["content"] == text and "nothing ran" in note["content"]
    assert not ws.log("tool_result") and not (ws.project / "made").exists()


def test_a_written_call_that_is_cut_off_does_not_run(ws):
    run(ws, speak("chat", MAKE, cut=True), say("Done."))
    assert not ws.log("tool_result") and not (ws.project / "made").exists()


@pytest.mark.parametrize("text", [
    "Qwen wraps calls in <tool_call> tags.", '{"name": "agentd", "arguments": 2}', "<tool", "<b>"])
def test_an_answer_that_only_resembles_a_call_stands(ws, text):
    assert run(ws, say(text, pieces=5)).stdout == text + "\n"


def test_an_example_of_a_call_stands_when_it_is_given_again(ws):
    text = f"Like this: {MAKE}"
    assert run(ws, say(text), say(text)).stdout == text + "\n"
    assert not ws.log("tool_result")
    assert "Like this" in ws.run("--replay", ws.logs()[-1]).stdout


def test_written_calls_that_stay_malformed_are_a_failure(ws):
    result = run(ws, *[say(MAKE[:-14])] * 4, status=1)
    assert "chat template" in result.stderr and len(ws.model.bodies) == 3


GROQ = {"error": {"message": "Failed to call a function </agentd:note>", "code": "tool_use_failed",
                  "type": "invalid_request_error", "failed_generation": "maximum context length"}}


def ending(reason, **more):
    *start, last = stream("chat", "Half", [WRITE])[:-2]
    last["choices"][0].update(finish_reason=reason, **more)
    return raw(events(*start, last, b"data: [DONE]\n\n"), headers=AT_ONCE)


@pytest.mark.parametrize("step, cause", [
    (raw(json.dumps(GROQ).encode(), 400), "Failed to call"),
    (raw(events(GROQ)), "Failed to call"),
    (error(500, "error parsing tool call: raw='{'"), "error parsing"),
    (ending("MALFORMED_FUNCTION_CALL"), "MALFORMED"),
    (ending("function_call_filter: MALFORMED_FUNCTION_CALL"), "MALFORMED"),
    (ending("stop", native_finish_reason="MALFORMED_FUNCTION_CALL"), "MALFORMED")])
def test_the_model_is_told_of_a_call_that_the_server_rejects(ws, step, cause):
    assert run(ws, step, say("Done."), say("More.")).stdout == "Done.\n"
    messages = ws.model.requests[1]["messages"]
    note = messages[-1]["content"]
    assert "call was malformed" in note and cause in note and note.count("</agentd:note>") == 1
    assert not ws.log("tool_result")
    assert ws.run("-r", "last", "-p", "more").status == 0
    assert ws.model.requests[2]["messages"][1:-2] == messages[1:]


def test_rejected_calls_are_bounded(ws):
    assert "Failed to call" in run(ws, *[raw(events(GROQ))] * 4, status=1).stderr
    assert len(ws.model.bodies) == 3


@every_api
def test_an_unknown_finish_reason_is_retried_and_then_named(ws, api):
    ws.configure(f"api {api}")
    body = events(*stream(api, "Half", [WRITE], cut=True))
    for reason in b'"length"', b'"max_output_tokens"', b'"max_tokens"':
        body = body.replace(reason, b'"insufficient_system_resource"')
    odd = raw(body, headers=AT_ONCE)
    assert run(ws, odd, odd, speak(api, "Whole.")).stdout == "Whole.\n"
    result = run(ws, odd, odd, odd, status=1)
    assert result.stdout == "" and "insufficient_system_resource" in result.stderr
    assert not (ws.project / "made").exists()


@pytest.mark.parametrize("reason, status", [("STOP", 0), ("eos", 0), ("content_filter: X", 1)])
def test_other_spellings_of_finish_reasons(ws, reason, status):
    run(ws, raw(events(chunk(reason, content="Text."))), status=status)
    assert len(ws.model.bodies) == 1


COMMENTARY = raw(events(*stream("responses", "I will look.", thought="hmm"))
                 .replace(b"final_answer", b"commentary"))


def test_commentary_alone_is_not_the_answer(ws):
    ws.configure("api responses")
    assert run(ws, COMMENTARY, speak("responses", "Done.")).stdout == "Done.\n"
    reasoning, message = ws.model.requests[1]["input"][1:]
    assert reasoning["encrypted_content"] == "SIGNED" and message["phase"] == "commentary"
    assert "keeps pausing" in run(ws, *[COMMENTARY] * 9, status=1).stderr


def with_usage(api, **counts):
    items = stream(api, "ok")
    if api == "responses":
        items[-1]["response"]["usage"].update(counts)
    else:
        items[-2]["usage"].update(counts)
    return raw(events(*items))


@pytest.mark.parametrize("api, counts, millionths", [
    *((api, {"cost": 0.00294}, 2940) for api in APIS), ("chat", {"cost": 0}, 0),
    ("chat", {"cost": {"total_cost": 0.5}}, 500000), ("chat", {"cost_in_usd_ticks": 10**7}, 1000),
    ("chat", {"cost": 0.001, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.02}},
     21000)])
def test_the_servers_own_cost_is_counted(ws, api, counts, millionths):
    ws.configure(f"api {api}")
    run(ws, with_usage(api, **counts))
    assert ws.log("usage")[0]["cost"] == millionths


@pytest.mark.parametrize("cost", [-1, "0.5", None, float("nan")])
def test_a_cost_that_is_not_an_amount_is_ignored(ws, cost):
    run(ws, with_usage("chat", cost=cost))
    assert ws.log("usage")[0]["cost"] == 0


@pytest.mark.parametrize("api, counts", [
    ("chat", {"prompt_tokens_details": {"cached_tokens": 1000, "cache_write_tokens": 200}}),
    ("chat", {"cache_creation_input_tokens": 200}), ("anthropic", {}),
    ("responses", {"input_tokens_details": {"cached_tokens": 1000, "cache_write_tokens": 200}})])
def test_cache_writes_are_counted(ws, api, counts):
    ws.configure(f"api {api}", "price input 4 output 0 cached 0")
    run(ws, with_usage(api, **counts))
    assert ws.log("llm_response")[0]["cache_write_tokens"] == 200
    assert ws.log("usage")[0]["cost"] == 300 * 4 + 200 * 5


def test_thinking_that_only_the_total_counts_is_output(ws):
    run(ws, with_usage("chat", total_tokens=2520))
    assert ws.log("usage")[0]["output_tokens"] == 1020


@pytest.mark.parametrize("form", ["{}", "```json\n{}\n```",
                                  "<agentd:tool_call>\n{}\n</agentd:tool_call>"])
def test_a_call_that_is_sent_by_itself_when_asked_for_runs(ws, form):
    written = '{"name": "write_file", "arguments": {"path": "a", "content": "x"}}'
    ws.task(say(f"I would call {written} now."), say(form.replace("{}", written)))
    assert ws.read("a") == "x" and len(ws.log("permission_decision")) == 1
