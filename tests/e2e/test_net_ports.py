"""Published and forwarded ports, each test in a network namespace."""
import concurrent.futures
import hashlib
import os
import pathlib
import random
import socket
import subprocess

import pytest

from harness import call, say
from harness.net import PUBLIC, three_engines
from harness.net import net_fixture  # noqa: F401
from harness.runner import NOBODY
from harness.workspace import TIMEOUT, wait_until
from test_conf import with_system_file
from test_relay import against

# It speaks first, as a WebSocket's server may, and then echoes until the client has finished.
ECHO = """
import socket, socketserver, sys
class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.sendall(b"hello\\n")
        while data := self.request.recv(65536):
            self.request.sendall(data)
class Server(socketserver.ThreadingTCPServer):
    address_family = socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET
    request_queue_size = 512
server = Server((sys.argv[1], int(sys.argv[2])), Echo)
open("/tmp/up" + sys.argv[2], "w")
server.serve_forever()
"""


def bash(command):
    return call("run_bash", command=command)


def serve(ws, port, address="127.0.0.1"):
    ws.write("echo.py", ECHO)
    return bash(f"rm -f /tmp/up{port}; /usr/bin/python3 echo.py {address} {port} & "
                f"until test -e /tmp/up{port}; do sleep 0.05; done")


def connect(net, port, host="127.0.0.1"):
    client = net.bind("::" if ":" in host else "0.0.0.0", 0)
    client.settimeout(TIMEOUT)
    client.connect((host, port))
    return client


def greeting(client):
    return client.recv(6, socket.MSG_WAITALL)


def session(ws, *steps):
    """A terminal whose first turn has played the steps."""
    ws.script(*steps, say("played"))
    terminal = ws.terminal("-m", "contained", columns=200)
    terminal.prompt()
    terminal.enter("go")
    terminal.expect("played")
    terminal.prompt()
    return terminal


def test_a_port_that_listens_is_mentioned_once_and_stays_closed(ws, net, engine):
    first, _, again, brief = ws.task(
        serve(ws, 3000), bash("pkill -f echo.py; while pgrep -x python3; do sleep 0.05; done"),
        serve(ws, 3000),
        bash("/usr/bin/python3 -c 'import socket; socket.create_server((\"\", 3001))'"))
    assert ws.last.stderr.count("is listening") == ws.last.stderr.count("/publish 3000") == 1
    assert ["until they type /publish 3000" in r for r in ws.results()] == [True] + [False] * 3
    assert ws.log("publish") == []


@three_engines
def test_a_published_port_carries_both_ways_on_loopback_only(ws, net, engine):
    ws.configure("publish 3000")
    terminal = session(ws, serve(ws, 3000))
    assert "weakens no-egress" in terminal.text and "is published" in ws.results()[0]
    data = random.Random(1).randbytes(3 << 20)
    client = connect(net, 3000)
    assert greeting(client) == b"hello\n"
    with concurrent.futures.ThreadPoolExecutor() as pool:
        back = pool.submit(client.makefile("rb").read)
        client.sendall(data)
        client.shutdown(socket.SHUT_WR)
        assert hashlib.sha256(back.result()).digest() == hashlib.sha256(data).digest()
    if net.has_ipv6:
        assert greeting(connect(net, 3000, "::1")) == b"hello\n"
    with pytest.raises(ConnectionRefusedError):
        connect(net, 3000, PUBLIC)
    assert terminal.leave() == 0
    assert [record["port"] for record in ws.log("publish")] == [3000]
    visit = ws.log("connection")[0]
    assert (visit["published"], visit["port"], visit["received"]) == (True, 3000, len(data))
    with pytest.raises(ConnectionRefusedError):
        connect(net, 3000)


def test_publish_at_the_prompt_can_be_tried_again(ws, net):
    rival = net.bind("127.0.0.1", 3000)
    rival.listen()
    terminal = session(ws, serve(ws, 3000, "::1" if net.has_ipv6 else "0.0.0.0"))
    assert "/publish 3000" in terminal.text
    terminal.enter("/publish 3000")
    terminal.expect("cannot publish port 3000: another program")
    rival.close()
    terminal.enter("/publish 3000")
    terminal.expect("published http://localhost:3000/; this weakens no-egress")
    assert greeting(connect(net, 3000)) == b"hello\n"
    ws.script(say("noted"))
    terminal.enter("and now?")
    terminal.expect("noted")
    assert b"The user has published port 3000" in ws.model.bodies[-1]


def test_clients_past_the_limit_wait_and_a_port_with_no_server_closes(ws, net):
    ws.configure("publish 3000", "publish 3001")
    session(ws, serve(ws, 3000))
    assert connect(net, 3001).recv(1) == b""
    clients = [connect(net, 3000) for _ in range(140)]
    for client in clients:
        assert greeting(client) == b"hello\n"
        client.close()


@pytest.mark.parametrize("system, user", [("lock network\n", ""), ("", "network none")])
def test_no_hint_is_given_where_it_cannot_be_followed(ws, net, system, user):
    ws.configure(user)
    ws.script(serve(ws, 3000), say("done"))
    result = ws.run("-m", "contained", "-p", "go", prefix=with_system_file(ws, system))
    assert result.status == 0 and "/publish" not in result.stderr, result.stderr
    assert "cannot publish ports" in ws.results()[0]


def greet_on_the_host(net, port):
    net.listen("127.0.0.1", port, lambda client: client.sendall(b"from the host\n"))
    return f"cat </dev/tcp/127.0.0.1/{port}"


@three_engines
def test_no_egress_only_a_forwarded_port_leads_to_the_host(ws, net, engine):
    ws.configure("forward 5000", "forward 5002", "deny connect localhost:5002")
    forwarded, other, denied = ws.task(*(bash(greet_on_the_host(net, port))
                                         for port in (5000, 5001, 5002)))
    assert "from the host" in forwarded and "refused" in other
    assert "from the host" not in denied and "deny connect localhost:5002" in ws.results()[2]
    assert [(r["port"], r["outcome"]) for r in ws.log("connection")] == [
        (5000, "closed"), (5002, "refused")]


def test_forward_at_the_prompt(ws, net):
    terminal = session(ws, serve(ws, 5001))
    terminal.enter("/forward 5001")
    terminal.expect("cannot forward port 5001: something in the sandbox is listening")
    terminal.enter("/forward 5000")
    terminal.expect("forwarding port 5000")
    ws.script(bash(greet_on_the_host(net, 5000)), say("reached"))
    terminal.enter("try it")
    terminal.expect("reached")
    assert "from the host" in ws.results()[-1]
    assert b"The user has forwarded port 5000" in ws.model.bodies[-1]


@pytest.mark.parametrize("place", ["localhost:8080", "127.0.0.1:8080", "localhost:80"])
def test_a_permitted_port_of_localhost_just_works(ws, net, place):
    net.routes["/"] = lambda handler: handler.answer("from the host")
    ws.configure(f"permit connect {place}")
    host, own = ws.task(
        bash(f"curl -sS http://{place}/"),
        bash("echo from the sandbox >/tmp/f; /usr/bin/python3 -m http.server -d /tmp 8000 & "
             "until (: </dev/tcp/127.0.0.1/8000) 2>/dev/null; do sleep 0.05; done; "
             "curl -sS localhost:8000/f"))
    assert "from the host" in host and "from the sandbox" in own


def test_psql_reaches_a_real_postgresql(ws, net):
    initdb = next(pathlib.Path("/usr/lib/postgresql").glob("*/bin/initdb"), None)
    if initdb is None:
        pytest.skip("no PostgreSQL server")
    data = ws.root / "database"
    data.mkdir()
    prefix = [*net.enter, "env", "-C", data]
    if os.geteuid() == 0:
        ws.root.chmod(0o755)
        os.chown(data, NOBODY, NOBODY)
        prefix += ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    subprocess.run([*prefix, initdb, "-N", "-U", "me", "-A", "trust", "--no-locale", "."],
                   check=True, capture_output=True)
    with subprocess.Popen([*prefix, initdb.with_name("postgres"), "-D", ".", "-k", ""],
                          stderr=subprocess.DEVNULL) as server:
        try:
            pid_file = data / "postmaster.pid"
            wait_until(lambda: pid_file.exists() and "ready" in pid_file.read_text())
            ws.configure("forward 5432")
            [rows] = ws.task(bash(
                f"{initdb.with_name('psql')} -h localhost -U me postgres -At "
                "-c 'select generate_series(1, 200000)' | tail -1"))
        finally:
            server.terminate()
    assert rows.startswith("200000\n")


@pytest.mark.parametrize("behaviour, expected", [
    ('send("port_listening", port=65536)', "no such port"),
    ('send("port_failed", port=3000)', "it was not forwarded"),
    ('send("stream_data", slot=256, bytes="x")', "the stream is not open")])
def test_mediated_a_runner_that_lies_about_ports_ends_the_session(ws, net, behaviour, expected):
    result = against(ws, behaviour)
    assert result.status == 1 and expected in result.stderr, result.stderr


def test_a_command_that_cannot_listen_on_a_permitted_port_is_told_why(ws, net):
    ws.configure("permit connect localhost:8000")
    ws.task(bash("/usr/bin/python3 -m http.server 8000"))
    assert "Port 8000 of the sandbox leads to the user's machine" in ws.results()[0]
    assert 'because of "permit connect localhost:8000"' in ws.last.stderr


def test_publish_works_in_lines_that_are_piped(ws, net):
    process = ws.popen(stdin=subprocess.PIPE)
    process.stdin.write(b"/publish 8000\n")
    process.stdin.flush()
    wait_until(lambda: process.poll() is not None or ws.log("publish"))
    result = ws.finish(process)
    assert result.status == 0, result.stderr
    assert [record["port"] for record in ws.log("publish")] == [8000]
