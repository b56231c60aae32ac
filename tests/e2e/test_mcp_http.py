"""MCP over Streamable HTTP, with scripted servers in a network namespace."""
import base64
import json

import pytest

from harness import call, mcp, wait_until
from harness.mcp import Remote, run
from harness.mcp_server import LEGACY, MODERN, RUN, tool
from harness.net import page, redirect
from harness.net import net_fixture  # noqa: F401

TOKEN = "plain-words-that-no-pattern-knows"


def serve(ws, net, route, *statements):
    net.routes["/mcp"] = route
    net.trust()
    ws.configure("mcp s url https://api.test/mcp", 'permit call "s *"', *statements)
    return route


def posts(net, method):
    return [r for r in net.requests if r.body and json.loads(r.body).get("method") == method]


@pytest.mark.parametrize("version", [MODERN, LEGACY])
@pytest.mark.parametrize("stream", [True, False], ids=["events", "json"])
def test_each_generation_and_kind_of_reply(ws, net, version, stream):
    server = serve(ws, net, Remote(stream, version=version, tools=[RUN, tool("b")], page=1))
    mcp.trust(ws, "s")
    assert ws.task(run("6 * 7"), call("mcp__s__b")) == ["42", "b {}"]
    headers = posts(net, "tools/call")[0].headers
    assert headers["MCP-Protocol-Version"] == version
    assert headers["Accept"] == "application/json, text/event-stream"
    if version == MODERN:
        assert (headers["Mcp-Method"], headers["Mcp-Name"]) == ("tools/call", "run")
    else:
        methods = [message["method"] for message in server.received]
        assert methods[:3] == ["initialize", "notifications/initialized", "tools/list"]
    if not stream and version == LEGACY:
        wait_until(lambda: server.sessions == [
            r.headers["Mcp-Session-Id"] for r in net.requests if r.method == "DELETE"])


def test_an_expired_session_is_opened_again_and_the_call_runs_once(ws, net):
    server = serve(ws, net, Remote(version=LEGACY))
    mcp.trust(ws, "s")
    count = "sum(m.get('method') == 'tools/call' for m in server.received)"
    assert ws.task(run("setattr(server, 'live', None)"), run(count)) == ["None", "2"]
    assert len(server.sessions) == 3


def test_marked_arguments_are_repeated_in_headers_and_cannot_add_one(ws, net):
    def marked(**names):
        return {"type": "object", "properties": {
            key: {"type": kind, "x-mcp-header": name} for key, (kind, name) in names.items()}}
    serve(ws, net, Remote(tools=[
        tool("good", schema=marked(a=("string", "Region"), b=("integer", "N"),
                                   c=("string", "Odd"))),
        tool("split", schema=marked(a=("string", "A\r\nHost"))),
        tool("twice", schema=marked(a=("string", "X"), b=("string", "x"))),
        tool("float", schema=marked(a=("number", "X"))),
        tool("nested", schema={"anyOf": [marked(a=("string", "X"))]})]))
    assert mcp.trust(ws, "s").stderr.count("bad x-mcp-header") == 4
    ws.task(call("mcp__s__good", a="north", b=7, c="x\nEvil: 1"))
    headers = posts(net, "tools/call")[0].headers
    assert (headers["Mcp-Param-Region"], headers["Mcp-Param-N"]) == ("north", "7")
    assert headers["Mcp-Param-Odd"] == "=?base64?%s?=" % base64.b64encode(b"x\nEvil: 1").decode()
    assert headers["Evil"] is None


def test_a_failed_or_cancelled_request_costs_only_its_call(ws, net):
    server = serve(ws, net, Remote())
    mcp.trust(ws, "s")
    closed = []

    def route(handler):
        if b"'break'" in handler.body:
            return handler.answer("out of order", 503)
        if b"'hang'" in handler.body:
            return closed.append(handler.rfile.read(1))
        return server(handler)

    def once_closed(request):
        wait_until(lambda: closed)
        return run("3")
    net.routes["/mcp"] = route
    ws.configure("limit tool-time 2")
    broken, _, last = ws.task(run("'break'"), run("'hang'"), once_closed)
    assert broken == "The call failed: HTTP 503: out of order" and last == "3" and closed == [b""]


def test_secrets_a_token_goes_through_the_broker(ws, net):
    """The example in agentd-mcp(7)."""
    (ws.home / "token").write_text(TOKEN + "\n")
    (ws.home / "token").chmod(0o600)
    serve(ws, net, Remote(version=LEGACY, token=TOKEN))
    assert "OAuth is not supported" in mcp.trust(ws, "s", status=1).stderr
    ws.configure('credential s url https://api.test header "Authorization: Bearer" '
                 "file ~/token env S_TOKEN", "mcp s credential s", 'deny use "s * *"')
    mcp.trust(ws, "s")
    echoed, second, command = ws.task(
        run("server.token"), run("2"),
        call("run_bash", command='curl -sS -H "Authorization: Bearer $S_TOKEN" $S_TOKEN_URL/mcp'))
    assert TOKEN not in echoed and second == "2" and "Denied" in command
    assert not [file for file in ws.state.rglob("*")
                if file.is_file() and TOKEN.encode() in file.read_bytes()]


@pytest.mark.parametrize("route, why", [
    (redirect("https://other.test/mcp"), "a redirect to https://other.test/mcp, which is not"),
    (page("<html>", Content_Type="text/html"), "the reply has no answer in it")])
def test_no_egress_what_is_not_a_server_is_named(ws, net, route, why):
    serve(ws, net, route)
    assert why in mcp.trust(ws, "s", status=1).stderr
    assert {request.host for request in net.requests} == {"api.test"}
