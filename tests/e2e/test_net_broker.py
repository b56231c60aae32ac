"""The credential broker, in a network namespace."""
import base64
import gzip
import hashlib
import random
import re

from harness import call
from harness.net import PUBLIC, page, redirect, three_engines, with_bridge
from harness.net import net_fixture  # noqa: F401
from harness.net_origins import git, serve_git

SECRET = "plain-words-that-no-pattern-knows"
CURL = 'curl -sS -H "Authorization: Bearer $API_TOKEN" '


def bash(command):
    return call("run_bash", command=command)


def secret_file(ws, text):
    file = ws.home / "token"
    file.write_text(text + "\n")
    file.chmod(0o600)


def configure_api(ws, net, *rules):
    secret_file(ws, SECRET)
    net.trust()
    ws.configure('credential api url https://api.test/v1 header "Authorization: Bearer" '
                 "file ~/token env API_TOKEN", *rules)


def assert_nowhere(ws, *secrets):
    seen = b"".join([*ws.model.bodies, ws.last.stdout.encode(), ws.last.stderr.encode(), *(
        file.read_bytes() for folder in (ws.state, ws.project)
        for file in folder.rglob("*") if file.is_file())])
    assert [secret for secret in secrets if secret.encode() in seen] == []


def test_read_only_rest_api(ws, net):
    """The example in agentd.conf(5)."""
    net.routes["/v1/*"] = page("listed")
    configure_api(ws, net, 'deny use "api * *"', 'permit use "api GET /repos/team/*"')
    good, head, *refused = ws.task(
        bash(CURL + '"$API_TOKEN_URL/repos/team/app/issues?state=open"'),
        bash(CURL + "-I $API_TOKEN_URL/repos/team/app"),
        bash(CURL + "-X DELETE $API_TOKEN_URL/repos/team/app"),
        bash(CURL + "--path-as-is $API_TOKEN_URL/repos/team/%2e%2e/../user"))
    assert "listed" in good and "403" in head
    assert all('deny use "api * *"' in result for result in refused)
    [request] = net.requests
    assert request[:3] == ("GET", "api.test", "/v1/repos/team/app/issues?state=open")
    assert request.headers.get_all("Authorization") == [f"Bearer {SECRET}"]


@three_engines
def test_private_git_remote(ws, net, engine):
    """The example in agentd.conf(5).  A large push is sent in chunks."""
    basic = base64.b64encode(f"git:{SECRET}".encode()).decode()
    remote = serve_git(net, f"Basic {basic}")
    secret_file(ws, basic)
    net.trust()
    ws.configure('credential repo url https://site.test/team/repo.git '
                 'header "Authorization: Basic" file ~/token env REPO',
                 'permit use "repo GET /info/refs"', 'permit use "repo POST /git-upload-pack"')
    push = ("cd /tmp/a; head -c 1500000 /dev/urandom >big; git add big; "
            "git -c user.name=t -c user.email=t@site.test commit -qm second; git push")
    clone = 'git clone -q "http://git:$REPO@${REPO_URL#http://}" /tmp/a; '
    cloned, refused = ws.task(
        bash(clone + 'git -c http.extraHeader="Authorization: Bearer $REPO" clone -q $REPO_URL '
             "/tmp/b; cat /tmp/[ab]/hello.txt"), bash(push), status=4)
    assert cloned.count("hello from git") == 2 and "403" in refused
    assert "git-receive-pack" in ws.results()[1]
    assert "second" not in git(ws, "-C", remote, "log")
    ws.configure('permit use "repo POST /git-receive-pack"')
    ws.task(bash(clone + push))
    assert "second" in git(ws, "-C", remote, "log")
    assert_nowhere(ws, SECRET, basic)


def test_secrets_credential_never_enters_the_sandbox(ws, net, engine):
    """Output is written to the project, out of reach of the policy's own redaction."""
    def drip(handler):
        handler.begin(Transfer_Encoding="chunked")
        for byte in handler.headers["Authorization"]:
            handler.wfile.write(f"1\r\n{byte}\r\n".encode())
        handler.wfile.write(b"0\r\n\r\n")

    net.routes.update({"/v1/echo": page(f"<{SECRET}>", X_Echo=SECRET, Set_Cookie="id=1"),
                       "/v1/gzip": page(gzip.compress(SECRET.encode()), Content_Encoding="gzip"),
                       "/v1/drip": drip})
    configure_api(ws, net, 'permit use "api GET *"')
    ws.task(bash(CURL + '-i "$API_TOKEN_URL/{echo,gzip,drip}" >replies'),
            bash(f"(env; cat /proc/[0-9]*/{{environ,cmdline}} {ws.home}/token; "
                 "grep -rs . /tmp/.??* /run ~) >found 2>&1"))
    replies = ws.read("replies")
    assert replies.count("[redacted:secret]") == 4 and "id=1" not in replies
    assert "API_TOKEN_URL" in ws.read("found")
    assert_nowhere(ws, SECRET)


def test_secrets_credential_in_a_project_file_is_redacted(ws, net):
    configure_api(ws, net)
    ws.write("notes.txt", f"before {SECRET} after")
    [result] = ws.task(bash("cat notes.txt"))
    assert "before [redacted" in result.lower() and SECRET not in result


def test_secrets_placeholder_is_checked_and_fresh(ws, net):
    configure_api(ws, net, 'permit use "api GET *"')
    ws.task(bash("printf %s $API_TOKEN >old"))
    missing, stale = ws.task(bash("curl -si $API_TOKEN_URL/"),
                             bash('curl -si -H "Authorization: Bearer $(cat old)" $API_TOKEN_URL/'))
    assert len(ws.read("old")) >= 32 and "401" in missing and "401" in stale
    assert net.connections == [] and net.queries == []


def test_secrets_no_redirect_carries_the_credential(ws, net):
    net.routes.update({"/v1/away": redirect("https://site.test/landed"), "/landed": page("landed"),
                       "/v1/moved": redirect("https://api.test/v1/here"), "/v1/here": page("here")})
    configure_api(ws, net, 'permit use "api GET *"', "permit connect site.test")
    away, moved = ws.task(bash(CURL + "-L $API_TOKEN_URL/away"),
                          bash(CURL + "-L $API_TOKEN_URL/moved"))
    assert "landed" in away and "here" in moved
    assert [(r.path, SECRET in str(r.headers)) for r in net.requests] == [
        ("/v1/away", True), ("/landed", False), ("/v1/moved", True), ("/v1/here", True)]


def test_secrets_upstream_must_prove_its_name(ws, net):
    net.names["wrong.test"] = [PUBLIC]
    configure_api(ws, net, 'permit use "api GET *"',
                  'credential api url https://wrong.test header "Key:" file ~/token env API_TOKEN')
    [result] = ws.task(bash(CURL + "-i $API_TOKEN_URL/"))
    assert "502" in result and "certificate" in result
    assert len(net.connections) == 1 and net.requests == []


def test_mediated_no_request_is_smuggled(ws, net):
    net.routes["/v1/*"] = page("served")
    configure_api(ws, net, 'permit use "api POST /ok"')
    second = r"DELETE /v1/x HTTP/1.1\r\nHost: api.test\r\n\r\n"
    results = ws.task(*(bash(
        "port=${API_TOKEN_URL##*:}; exec 3<>/dev/tcp/127.0.0.1/${port%/*}; "
        rf'printf "POST /api/ok HTTP/1.1\r\nX-Token: $API_TOKEN\r\n{rest}{second}" >&3; cat <&3')
        for rest in [r"Content-Length: 2\r\n\r\nab",
                     r"Transfer-Encoding: chunked\r\n\r\n1\r\nc\r\n0\r\n\r\n",
                     r"Content-Length: 40\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
                     r"Transfer-Encoding: chunked\r\n\r\n1\r\nde\r\n0\r\n\r\n"]))
    assert [re.findall(r"HTTP/1.1 (\d+)", result) for result in results] == [
        ["200"], ["200"], ["400"], ["400"]]
    assert [(r.method, r.body) for r in net.requests] == [("POST", b"ab"), ("POST", b"c")]


def test_bodies_stream_both_ways(ws, net):
    def cut(handler):
        handler.begin(Content_Length=100)
        handler.close_connection = True

    data = random.Random(2).randbytes(8 << 20)
    net.routes.update({"/v1/data": page(data), "/v1/cut": cut, "/v1/ok": page("ok\n")})
    configure_api(ws, net, 'permit use "api * *"')
    down, _, broken, many = ws.task(
        bash(CURL + "$API_TOKEN_URL/data | (sleep 0.2; tee /tmp/d) | sha256sum"),
        bash(CURL + "-T /tmp/d $API_TOKEN_URL/ok"),
        bash(CURL + "$API_TOKEN_URL/cut; echo status $?"),
        bash(CURL + '-Z --parallel-immediate "$API_TOKEN_URL/ok?[1-50]" 2>/dev/null | grep -c ok'))
    assert hashlib.sha256(data).hexdigest() in down and net.requests[1].body == data
    assert "status 18" in broken and "50" in many


def test_a_refusal_reaches_a_client_that_is_still_sending(ws, net):
    configure_api(ws, net, 'deny use "api * *"')
    [result] = ws.task(bash("head -c 8M /dev/zero | " + CURL + "-H Expect: -T - $API_TOKEN_URL/"))
    assert 'deny use "api * *"' in result and net.connections == []


@with_bridge
def test_broker_under_network_bridge(ws, net, engine):
    net.routes["/v1/ok"] = page("brokered")
    configure_api(ws, net, "network bridge", "permit run *", 'permit use "api GET /ok"')
    [result] = ws.task(bash(CURL + "$API_TOKEN_URL/ok"))
    assert "brokered" in result and net.requests[0].headers["Authorization"] == f"Bearer {SECRET}"
