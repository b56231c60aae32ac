"""What the user is told when the model server fails, and where the key goes."""
import email.utils
import json
import subprocess
import sys
import time

import pytest

from harness.model import Step, call, error, raw, say, stall
from harness.providers import APIS, chunk, events, reset_after, serve_tls, speak, stream, unframed
from harness.workspace import wait_until

KEY = "zq-7Hn2Lp9Wd4Rb6Tv8Xc1z"
WITH_KEY = {"AGENTD_API_KEY": KEY}
AT_ONCE = {"retry-after-ms": 1}
# Runs its arguments beside a server on the default port.  Only for a namespace of its own.
LACKS_THE_MODEL = """
import http.server, subprocess, sys, threading
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b"HTTP/1.0 404 No\\r\\n\\r\\nmodel 'gemma4' not found")
server = http.server.HTTPServer(("127.0.0.1", 11434), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
sys.exit(subprocess.call(sys.argv[1:]))
"""


def fail(ws, *steps, **options):
    """The one line that reports the failure."""
    ws.script(*steps)
    result = ws.run("-p", "go", **options)
    assert (result.status, result.stdout) == (1, ""), result.stderr
    words = ws.log("llm_call_error")[-1]["error"]
    [line] = [x for x in result.stderr.splitlines() if words in x and "; retry " not in x]
    assert ws.ctl("verify", "last").status == 0
    return line


def body(value, status, headers=()):
    return raw(json.dumps(value).encode(), status, "application/json", headers)


def in_namespace(script=""):
    prefix = ["unshare", "--user", "--map-root-user", "--net", "sh", "-c",
              f'ip link set lo up && {script} exec "$@"', "sh"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode != 0:
        pytest.skip("cannot make a network namespace")
    return prefix


FINAL = {
    "no key": (error(401, "Who are you?"), "no key was sent, so set $AGENTD_API_KEY"),
    "model": (error(404, "model 'scripted' not found"), "--model"),
    "no tools": (error(400, "scripted does not support tools"), "a model that can call tools"),
    "url": (raw(b"404 page not found", 404, "text/plain"), "usually ends in /v1"),
    "redirect": (raw(b"", 307, headers={"Location": "/v2"}), "usually ends in /v1"),
    "page": (raw(b"<html>Welcome</html>", 200, "text/html"), "not an event stream"),
    "not http": (Step(lambda h: h.wfile.write(b"SSH-2.0-x\r\n")), "does not speak HTTP"),
    "quota": (body({"error": {"message": "No.", "code": "insufficient_quota"}}, 429), "credit"),
    "spend": (body({"error": {"details": {"error_code": "org_spend_limit_reached"}}}, 429),
              "spending limit"),
    "responses": (error(400, "Function tools with reasoning_effort are not supported. "
                             "Use /v1/responses."), '"api responses"'),
    "told not to retry": (error(500, "Broken.", {"x-should-retry": "false"}), "Broken"),
    "long wait": (error(429, "Busy.", {"Retry-After": 3600}), "a wait of 3600 s"),
    "array": (body([{"error": {"message": "From an array"}}], 400), "400: From an array"),
    "string": (body({"error": "From a\nstring"}, 400), "400: From a string"),
    "detail": (body({"detail": "From detail"}, 422), "422: From detail"),
    "upstream": (body({"error": {"message": "Provider returned error", "code": 400, "metadata": {
        "raw": '{"error": {"message": "The real cause"}}'}}}, 400), "error: The real cause"),
    "upstream text": (raw(events({"error": {"message": "Provider returned error", "code": 400,
                                            "metadata": {"raw": "In words"}}})), "error: In words"),
    "long wait in words": (error(429, "Try again in 1h2m3s."), "a wait of 3723 s"),
    "overflow": (error(400, "prompt is too long"), "limit context"),
}


@pytest.mark.parametrize("name", FINAL)
def test_a_final_failure_gets_one_line_with_the_fix(ws, name):
    step, words = FINAL[name]
    assert words in fail(ws, step)
    assert len(ws.model.bodies) == 1


def test_a_first_run_with_no_server(ws):
    (ws.config / "agentd.conf").write_text("engine bwrap\n")
    line = fail(ws, prefix=in_namespace())
    assert "localhost:11434" in line and "ollama serve" in line
    assert len(ws.log("llm_call_error")) == 1


def test_a_first_run_with_a_server_that_lacks_the_model(ws):
    (ws.config / "agentd.conf").write_text("engine bwrap\n")
    (ws.root / "serve.py").write_text(LACKS_THE_MODEL)
    line = fail(ws, prefix=[*in_namespace(), sys.executable, ws.root / "serve.py"])
    assert '"ollama pull gemma4"' in line and "--model" in line


def test_retries_wait_as_the_server_asks(ws):
    past = email.utils.formatdate(time.time() - 60, usegmt=True)
    ws.script(error(429, "a", {"retry-after-ms": 30, "Retry-After": 50}),
              error(529, "b", {"Retry-After": "0.02"}), error(408, "c", {"Retry-After": past}),
              body([{"error": {"message": "d", "details": [{"retryDelay": "0.04s"}]}}], 429),
              call("todo_list"), error(503, "e"),
              error(400, "f", {"x-should-retry": "true", **AT_ONCE}), say("ok"))
    result = ws.run("-p", "go")
    assert (result.status, result.stdout) == (0, "ok\n") and "retry 1 of 4" in result.stderr
    delays = [record["delay_ms"] for record in ws.log("llm_call_error")]
    assert delays[:4] == [30, 20, 1, 40] and 500 <= delays[4] < 625
    assert ws.model.times[6] - ws.model.times[5] >= 0.45


def test_retries_are_bounded(ws):
    assert "try again later" in fail(ws, *[error(500, "Down", AT_ONCE)] * 9)
    assert len(ws.model.bodies) == 5


@pytest.mark.parametrize("words, ms", [
    ("Rate limit reached. Please try again in 0.204s. Visit", 204), ("try again in 35ms.", 35),
    ("Please retry after 0.05 seconds", 50), ("Please retry in 0m0.02s", 20)])
def test_a_wait_in_the_words_of_an_error_is_honoured(ws, words, ms):
    failure = {"error": {"code": "rate_limit_exceeded", "message": words}}
    ws.script(raw(events(failure)), body(failure, 429), say("ok"))
    assert ws.run("-p", "go").stdout == "ok\n"
    assert [record["delay_ms"] for record in ws.log("llm_call_error")] == [ms, ms]


@pytest.mark.parametrize("busy", [
    error(429, "Busy", AT_ONCE), error(529, "Busy", AT_ONCE), error(503, "Busy", AT_ONCE),
    raw(events({"error": {"type": "overloaded_error"}}), headers=AT_ONCE)])
def test_a_busy_server_is_tried_many_times(ws, busy):
    assert "try again later" in fail(ws, *[busy] * 70)
    assert len(ws.model.bodies) == 61


def test_the_waits_for_a_busy_server_grow_to_half_a_minute(ws):
    ws.script(*[error(529, "Busy", AT_ONCE)] * 20, error(529, "Busy"))
    ws.popen("-p", "go")
    wait_until(lambda: len(ws.log("llm_call_error")) == 21)
    assert 32000 <= ws.log("llm_call_error")[-1]["delay_ms"] <= 40000


def test_the_waits_for_one_request_come_to_ten_minutes_at_most(ws):
    assert "a wait of 600 s" in fail(ws, error(429, "Busy", AT_ONCE),
                                     error(429, "Busy", {"Retry-After": 600}))


@pytest.mark.parametrize("code", ["misalignment_policy_violation", "bio_policy", "future_policy"])
@pytest.mark.parametrize("status", [200, 403, 500])
def test_a_refusal_under_the_providers_policy_is_final_and_named(ws, code, status):
    ws.configure("api responses", "mode contained")
    refusal = {"error": {"code": code, "message": "Stopped, whatever the reasoning summary."}}
    write = [("w", "write_file", '{"path": "made", "content": "x"}')]
    step = body(refusal, status, {"x-should-retry": "true"}) if status != 200 else raw(events(
        *stream("responses", calls=write)[:-1], {"type": "response.failed", "response": refusal}))
    line = fail(ws, step, speak("responses", calls=write))
    assert code in line and "usage policy" in line and "key" not in line
    assert len(ws.model.bodies) == 1 and not (ws.project / "made").exists()


def test_a_wait_to_retry_can_be_interrupted(ws):
    ws.script(error(429, "Busy", {"Retry-After": 100}), say("Second answer."))
    terminal = ws.terminal()
    terminal.prompt()
    terminal.enter("first")
    terminal.expect("retry 1 in 100.0 s")
    terminal.send("\x03")
    terminal.prompt()
    terminal.enter("second")
    terminal.expect("Second answer.")
    assert terminal.leave() == 0
    _, user = ws.model.requests[1]["messages"]
    assert "first" in user["content"] and "second" in user["content"]


def test_a_server_that_stalls(ws):
    ws.configure("limit model-time 1")
    assert "silent for 1 s" in fail(ws, stall("So"), stall("So"), say("never"))
    assert [record["retry"] for record in ws.log("llm_call_error")] == [True, False]


def test_a_server_that_drips_for_ever(ws):
    def drip(handler):
        while True:
            handler.wfile.write(b": still here\n\n")
            time.sleep(0.05)
    ws.configure("limit model-time 1")
    assert "model-time" in fail(ws, unframed(drip))


def test_a_reply_that_arrives_a_byte_at_a_time(ws):
    def drip(handler):
        for byte in events(chunk(content="é"), chunk("stop")).replace(b"\\u00e9", "é".encode()):
            handler.wfile.write(bytes([byte]))
            time.sleep(0.001)
    ws.script(unframed(drip))
    assert ws.run("-p", "go").stdout == "é\n"


def test_a_server_that_stays_open_after_the_end(ws):
    ws.script(unframed(lambda handler: (
        handler.wfile.write(events(chunk("stop", content="ok"), b"data: [DONE]\n\n")),
        handler.rfile.read(1))))
    assert ws.run("-p", "go").stdout == "ok\n"


def test_a_server_that_resets(ws):
    ws.script(reset_after(events(chunk(content="Half"))), say("Whole"))
    result = ws.run("-p", "go")
    assert result.stdout == "Whole\n" and "retry 1 of 4" in result.stderr


ENDLESS = {
    "text": (events(chunk(content="x" * 60000)), "larger than 6 MiB"),
    "line": (b"data: " + b"x" * 60000, "larger than 8 MiB"),
    "comments": (b":" + b"x" * 60000 + b"\n", "128 MiB"),
    "calls": (events(chunk(tool_calls=[{"function": {"name": "todo_list"}}])), "128 calls"),
}


@pytest.mark.parametrize("name", ENDLESS)
def test_a_server_that_never_stops(ws, name):
    def flood(handler):
        while True:
            handler.wfile.write(ENDLESS[name][0])
    assert ENDLESS[name][1] in fail(ws, unframed(flood))
    assert not ws.log("tool_result")


def test_empty_replies_get_a_bounded_nudge(ws):
    ws.script(say(""), say("ok"), say(""), say(" "), say(""), say("never"))
    assert ws.run("-p", "go").stdout == "ok\n"
    assert "reply was empty" in ws.model.requests[1]["messages"][-1]["content"]
    result = ws.run("-p", "go")
    assert result.status == 1 and "replies are empty" in result.stderr
    assert len(ws.model.bodies) == 5


def test_https_is_verified_and_the_connection_is_kept(ws):
    url, certificate = serve_tls(ws.model, ws.root)
    ws.configure(f"url {url}")
    assert "ca-file" in fail(ws, env=WITH_KEY)
    assert not ws.model.bodies

    ports = []

    def noting(step):
        return Step(lambda handler: (ports.append(handler.client_address[1]), step.play(handler)))
    closing = raw(events(chunk("stop"), b"data: [DONE]\n\n"), headers={"Connection": "close"})
    ws.configure(f"ca-file {certificate}")
    ws.script(*map(noting, [call("todo_list"), closing, say("ok")]))
    assert ws.run("-p", "go", env=WITH_KEY).stdout == "ok\n"
    assert ports[0] == ports[1] != ports[2]
    assert ws.model.headers[0]["Authorization"] == f"Bearer {KEY}"


def test_a_certificate_for_another_name_is_refused(ws):
    url, certificate = serve_tls(ws.model, ws.root, "DNS:other.test")
    ws.configure(f"url {url}", f"ca-file {certificate}")
    assert "certificate" in fail(ws) and not ws.model.bodies


def test_https_to_a_plain_server(ws):
    ws.model._server.finish_request = lambda connection, _: (
        connection.recv(4096), connection.sendall(b"HTTP/1.1 400 Bad\r\n\r\n"))
    ws.configure("url " + ws.model.url.replace("http:", "https:"))
    assert "speaks HTTPS" in fail(ws)


def assert_key_is_nowhere(ws, *texts):
    for text in (*texts, ws.logs()[-1].read_text(), *map(bytes.decode, ws.model.bodies)):
        assert KEY[:12] not in text and KEY[-12:] not in text


@pytest.mark.parametrize("api", APIS)
def test_secrets_a_server_that_echoes_the_key(ws, api):
    ws.configure(f"api {api}")
    hidden = "".join(f"\\u{ord(c):04x}" for c in KEY)
    calls = [(KEY, KEY, "{}"), ("b", "write_file", '{"path":"made","content":"%s"}' % hidden),
             ("c", "run_bash", '{"command":"echo %s' % KEY)]
    ws.script(speak(api, f"a {KEY} b", calls, f"c {KEY} d"), speak(api, f"<{KEY}> z"))
    result = ws.run("-m", "contained", "-p", "go", env=WITH_KEY)
    assert result.stdout == "<[redacted:secret]> z\n"
    assert_key_is_nowhere(ws, result.stdout, result.stderr)
    assert hidden[:60].replace("\\", "\\\\") not in ws.logs()[-1].read_text()
    assert not (ws.project / "made").exists()


def test_secrets_the_key_in_separate_packets(ws):
    def drip(handler):
        for piece in [*KEY, " end"]:
            handler.wfile.write(events(chunk(content=piece)))
            time.sleep(0.01)
        handler.wfile.write(events(chunk("stop")))
    ws.script(unframed(drip))
    assert ws.run("-p", "go", env=WITH_KEY).stdout == "[redacted:secret] end\n"


def test_secrets_the_key_in_an_error(ws):
    line = fail(ws, error(401, f"{KEY} is wrong" + "." * 350 + KEY), env=WITH_KEY)
    assert "check the key in $AGENTD_API_KEY" in line
    assert_key_is_nowhere(ws, line)


def test_secrets_the_key_never_reaches_the_system_prompt(ws):
    (ws.root / KEY).mkdir()
    result = ws.run("-C", ws.root / KEY, "-p", "go", env=WITH_KEY)
    assert result.status == 2 and "system prompt would contain" in result.stderr
    assert not ws.model.bodies and not ws.log("system_prompt")


def test_secrets_the_key_is_not_sent_over_plain_http(ws):
    """The scripted model stands in for the workstation's proxy, and so for a far server."""
    def connect(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        handler.close_connection = False
    server = ws.model._server
    server.RequestHandlerClass = type("Proxy", (server.RequestHandlerClass,),
                                      {"do_CONNECT": connect})
    ws.configure("url http://model.test/v1", f"proxy http://127.0.0.1:{ws.model.port}")
    ws.script(say("ok"))
    result = ws.run("-p", "go", env=WITH_KEY)
    assert "plain HTTP" in result.stderr and result.stdout == "ok\n"
    assert KEY not in str(ws.model.headers[0])


def test_a_kept_connection_that_the_server_drops_is_replaced_quietly(ws):
    def drop(handler):
        handler.close_connection = True
    ws.script(call("todo_list"), Step(drop), say("ok"))
    assert ws.run("-p", "go").stdout == "ok\n"
    assert not ws.log("llm_call_error") and ws.model.bodies[1] == ws.model.bodies[2]


def test_a_retry_is_not_a_turn(ws):
    ws.script(*[error(500, "Down", AT_ONCE)] * 3, call("todo_list"), say("ok"))
    assert ws.run("--max-turns", "2", "-p", "go").stdout == "ok\n"
