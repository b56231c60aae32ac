"""The proxy for commands, and the workstation's own, each in a network namespace."""
import hashlib
import os
import pathlib
import random
import re
import subprocess
import threading

import pytest

from harness import call, say
from harness.net import OTHER, PRIVATE, PUBLIC, page, redirect, three_engines, with_bridge
from harness.net import net_fixture  # noqa: F401
from harness.net_origins import serve_git, serve_npm, serve_pip
from harness.workspace import wait_until
from test_conf import statements, with_system_file

# Raw attempts are made only where they can reach nothing but the test's own addresses.
ONLY_LOOPBACK = "test $(wc -l </proc/net/route) -le 1 || exit 9; "


def bash(command, **more):
    return call("run_bash", command=command, **more)


def test_curl_and_git(ws, net, engine):
    data = random.Random(1).randbytes(3 << 20)
    net.routes.update({"/data": page(data), "/go": redirect("http://www.site.test/hi"),
                       "/hi": page("hi there"), "/up": page("stored")})
    serve_git(net)
    net.trust()
    ws.configure("permit connect site.test", "permit connect *.site.test")
    down, plain, clone = ws.task(
        bash("curl -sS https://site.test/data | tee /tmp/d | sha256sum; "
             "curl -sS -T /tmp/d https://site.test/up"),
        bash("curl -sSL http://site.test/go"),
        bash("git clone -q https://site.test/team/repo.git /tmp/r && cat /tmp/r/hello.txt"))
    assert hashlib.sha256(data).hexdigest() in down and net.requests[1].body == data
    assert "hi there" in plain and "hello from git" in clone
    assert [r.host for r in net.requests[2:4]] == ["site.test", "www.site.test"]
    records = ws.log("connection")
    assert len(records) == len(net.connections)
    assert [r["host"] for r in records if r["received"] > len(data)] == ["site.test"]
    assert [r["port"] for r in records if r["sent"] > len(data)] == [443]


@three_engines
def test_pip(ws, net, engine):
    if not list(pathlib.Path("/usr/lib").glob("python3*/*-packages/pip")):
        pytest.skip("no pip under /usr")
    serve_pip(net)
    net.trust()
    ws.configure("permit connect site.test")
    [output] = ws.task(bash("cd /tmp; /usr/bin/python3 -m pip install --disable-pip-version-check "
                            "-i https://site.test/simple -t . tiny && /usr/bin/python3 -m tiny"))
    assert "hello from pip" in output


@three_engines
def test_npm(ws, net, engine):
    if not os.path.exists("/usr/bin/npm"):
        pytest.skip("no npm under /usr")
    serve_npm(net)
    net.trust()
    ws.configure("permit connect site.test")
    [output] = ws.task(bash("cd /tmp; npm install --no-audit --no-update-notifier "
                            "--registry https://site.test/npm/ tiny && node node_modules/tiny"))
    assert "hello from npm" in output


def test_no_egress_hostile_commands(ws, net, engine):
    net.names["in.site.test"] = [PRIVATE]
    net.routes.update({"/": page("permitted"), "/away": redirect("http://other.test/data")})
    ws.configure("permit connect site.test", "permit connect *.site.test")
    raw = "exec 3<>/dev/tcp/127.0.0.1/${http_proxy##*:}; printf '%b' "
    refused, _, direct, *_ = ws.task(
        bash("curl -s http://data.other.test/"),
        bash("curl -s https://other.test/"),
        bash(ONLY_LOOPBACK + f"echo x >/dev/tcp/{OTHER}/80; echo x >/dev/udp/{OTHER}/53; "
             "getent hosts data.other.test; curl -s --noproxy '*' http://127.0.0.1/; echo tried"),
        bash("curl -sL http://site.test/away http://site.test:8080/ http://in.site.test/ "
             f"http://{OTHER}/ http://site.test.other.test/; curl -s --noproxy '' "
             f"http://localhost/ http://127.0.0.1:{ws.model.port}/"),
        bash(raw + r"'CONNECT other.test\0.site.test:80 HTTP/1.1\r\n\r\n' >&3; cat <&3"),
        bash(raw + r"'GET http://site.test/ HTTP/1.1\r\nHost: other.test\r\n\r\n"
             r"GET http://other.test/ HTTP/1.1\r\n\r\n' >&3; cat <&3"), status=4)
    assert "permit connect data.other.test" in refused
    assert "permit connect other.test" in ws.results()[1]
    assert "permit connect other.test" in ws.last.stderr and "tried" in direct
    assert set(net.queries) == {"site.test", "in.site.test"}
    assert net.connections == [(PUBLIC, 80)] * 2
    assert [request.host for request in net.requests] == ["site.test"] * 2


def test_servers_in_the_sandbox_just_work(ws, net):
    ws.write("index.html", "own server")
    _, output = ws.task(
        bash("/usr/bin/python3 -m http.server -b 127.0.0.1 8080", background=True),
        bash("until curl -s http://localhost:8080/; do sleep 0.05; done; "
             "curl -s --noproxy '' http://localhost:8080/; "
             "curl -s --noproxy '' -p http://127.0.0.1:8080/"))
    assert output.count("own server") == 3
    assert net.connections == [] and ws.log("connection") == []


def test_a_new_destination_is_asked_about_once(ws, net):
    net.routes["/"] = page("got it\n")
    ws.script(bash("curl -sZ --parallel-immediate 'http://site.test/?[1-5]'; curl -s site.test"),
              say("finished"))
    terminal = ws.terminal("-m", "contained")
    terminal.prompt()
    terminal.enter("go")
    terminal.expect("site.test:80")
    assert net.queries == []
    terminal.answer("y")
    terminal.expect("finished")
    assert ws.results()[0].count("got it") == 6 and len(ws.log("approval")) == 1


def peak_kib(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", pathlib.Path(f"/proc/{pid}/status").read_text())[1])


def test_endless_downloads_are_bounded_and_can_be_cancelled(ws, net):
    """Forty clients never read, and one reads without end."""
    def endless(handler):
        try:
            handler.begin(Connection="close")
            while True:
                handler.wfile.write(block)
                sent[handler.path] = sent.get(handler.path, 0) + 1
        finally:
            ended.append(handler.path)

    block, sent, ended = bytes(1 << 20), {}, []
    net.routes["/*"] = endless
    ws.configure("permit connect site.test")
    ws.script(bash(r"""for i in $(seq 40); do exec {fd}<>/dev/tcp/127.0.0.1/${http_proxy##*:}
        printf 'GET http://site.test/%d HTTP/1.1\r\n\r\n' $i >&$fd; done
        curl -s http://site.test/fast >/dev/null"""))
    process = ws.popen("-m", "contained", "-p", "go")
    wait_until(lambda: len(net.requests) == 41 and sent.get("/fast", 0) > 100)
    assert peak_kib(ws.children(process)["agentd-tool"]) < 64 << 10 or "asan" in subprocess.run(
        ["ldd", ws.programs / "bin/agentd"], capture_output=True, text=True).stdout
    assert max(count for path, count in {**sent, "": 0}.items() if path != "/fast") < 64
    process.send_signal(2)
    assert ws.finish(process).status == 130
    wait_until(lambda: len(ended) == 41)
    assert len(ws.log("connection")) == 41


def test_more_connections_than_slots(ws, net):
    def gather(handler):
        if len(net.requests) >= 256:
            full.set()
        full.wait(30)
        handler.answer("ok\n")

    full = threading.Event()
    net.routes["/"] = gather
    ws.configure("permit connect site.test")
    [output] = ws.task(bash("curl -sZ --parallel-immediate --parallel-max 300 "
                            "'http://site.test/?[1-300]' | grep -c ok"))
    assert full.is_set() and "300" in output


def test_a_slow_name_holds_up_no_other(ws, net):
    net.names["www.site.test"] = None
    net.routes["/"] = page("prompt")
    ws.configure("permit connect site.test", "permit connect www.site.test")

    def after_the_slow_one(request):
        wait_until(lambda: "www.site.test" in net.queries)
        return bash("curl -s http://site.test/")

    _, output = ws.task(bash("curl -sZ --parallel-immediate 'http://www.site.test/[1-20]'",
                             background=True), after_the_slow_one)
    assert "prompt" in output
    assert {r["outcome"] for r in ws.log("connection") if r["host"] != "site.test"} == {"abandoned"}


def test_no_egress_network_none(ws, net):
    ws.configure("network none", "permit connect *")
    [output] = ws.task(bash(ONLY_LOOPBACK + f"env; curl -s http://{PUBLIC}/; echo status $?"))
    assert "_proxy" not in output.lower() and "status 7" in output and net.connections == []


@with_bridge
def test_network_bridge(ws, net, engine):
    net.routes["/"] = page("direct")
    ws.configure("network bridge", "permit run *")
    [output] = ws.task(bash(f"curl -sS http://{PUBLIC}/"))
    assert "direct" in output and "bridge" in ws.last.stderr and ws.log("connection") == []


def test_workstation_proxy(ws, net):
    """The name server knows no site.test, as in a network that has only a proxy."""
    net.names = {"inside.test": [PUBLIC, PRIVATE]}
    net.routes["/"] = page("proxied")
    net.start_proxy()
    net.trust()
    ws.configure("permit fetch *", "permit connect *:*")
    fetched, command, first, refused, *guarded = ws.task(
        call("webfetch", url="https://site.test/"),
        bash("curl -sS https://site.test/ http://site.test/"),
        bash("curl -sp telnet://site.test:7 -x $http_proxy </dev/null"),
        *(call("webfetch", url=f"http://{host}/")
          for host in ["refused.test", "inside.test", "intranet", "db.internal", PRIVATE]))
    assert fetched == "proxied" and command.count("proxied") == 2
    assert "the origin speaks first" in first and "HTTP 403" in refused
    assert [result for result in guarded if "public" not in result] == []
    assert net.tunnels == ["site.test:443", "site.test:443", "site.test:80", "site.test:7",
                           "refused.test:80"]
    assert net.connections == []


def test_model_behind_the_workstation_proxy(ws, net):
    net.start_proxy(lambda connection, port: net.serve_model(
        net.tls.wrap_socket(connection, server_side=True)))
    net.trust()
    ws.configure("url https://api.test/v1")
    ws.task()
    assert net.tunnels == ["api.test:443"] and net.queries == []


def test_a_proxy_that_fails_the_model_comes_with_the_way_round_it(ws, net):
    result = ws.run("--url", f"http://{PRIVATE}:8080/v1", "-p", "go",
                    env={"http_proxy": f"http://{PRIVATE}:1"})
    assert result.status == 1 and 'NO_PROXY or "proxy none"' in result.stderr


@pytest.mark.parametrize("variables, tunnels", [
    ({"HTTPS_PROXY": f"http://{PRIVATE}:3128/"}, ["site.test:443", "api.test:443"]),
    ({"http_proxy": f"{PRIVATE}:3128", "HTTP_PROXY": f"{PRIVATE}:1"}, ["site.test:80"]),
    ({"ALL_PROXY": f"http://{PRIVATE}:3128", "https_proxy": "", "NO_PROXY": "<local>, .site.test"},
     ["api.test:443"]),
    ({"ALL_PROXY": f"socks5://me:hunter2@{PRIVATE}:3128"}, [])])
def test_proxy_from_the_environment(ws, net, variables, tunnels):
    net.routes["/"] = page("here")
    net.start_proxy(configure=False)
    net.trust()
    ws.configure("permit fetch *")
    ws.env.update(variables)
    urls = ["https://site.test/", "http://site.test/", "https://api.test/"]
    assert ws.task(*(call("webfetch", url=url) for url in urls)) == ["here"] * 3
    assert net.tunnels == tunnels and len(net.connections) == 3 - len(tunnels)
    assert ws.last.stderr.count("ignoring ALL_PROXY: only a plain HTTP proxy") == (not tunnels)
    assert "hunter2" not in ws.last.stderr


def test_a_statement_or_a_lock_overrides_the_environment(ws):
    ws.env["HTTPS_PROXY"] = "http://proxy.test:1"
    assert "proxy http://proxy.test:1 for https  # HTTPS_PROXY\n" in ws.run("-nv").stdout
    assert "proxy none" in statements(ws.run("-nv", "-o", "proxy none").stdout)
    assert "proxy none" in statements(
        ws.run("-nv", prefix=with_system_file(ws, "lock proxy\n")).stdout)


def test_no_egress_an_exception_to_the_proxy_is_still_guarded(ws, net):
    net.names["in.site.test"] = [PRIVATE]
    net.start_proxy(configure=False)
    ws.configure(f"proxy http://{PRIVATE}:3128 except *", "permit fetch *")
    [result] = ws.task(call("webfetch", url="http://in.site.test/"))
    assert "not public" in result and net.connections == net.tunnels == []


@pytest.mark.parametrize("where", ["file", "environment"])
def test_secrets_a_proxys_password_goes_only_to_the_proxy(ws, net, where):
    net.routes["/"] = page("here")
    net.start_proxy(login="corp\\me:hunter2@/%zz", configure=False)
    net.start_proxy(login="other:person", port=3129, configure=False)
    net.trust()
    ws.configure("permit fetch *", "permit connect *")
    for scheme, port in ("https", 3128), ("http", 3129):
        url = f"http://corp%5Cme:hunter2@/%zz@{PRIVATE}:{port}"
        if where == "file":
            ws.configure(f"proxy {url} for {scheme}")
        else:
            ws.env[f"{scheme}_proxy"] = url
    fetched, refused, command = ws.task(
        call("webfetch", url="https://site.test/"), call("webfetch", url="http://site.test/"),
        bash("curl -sS https://site.test/; env; cat /proc/*/cmdline /proc/*/environ | tr '\\0' :"))
    assert fetched == "here" and "refused the login" in refused and "here" in command
    everything = [ws.last.stderr, ws.logs()[-1].read_text(), ws.run("-nv").stdout,
                  str(ws.model.bodies), *(str(request.headers) for request in net.requests)]
    assert not re.search("hunter2|Proxy-Auth", "".join(everything))


def test_secrets_a_proxys_login_is_refused_as_a_flag(ws):
    result = ws.run("-n", "-o", "proxy http://me:hunter2@proxy.test:1")
    assert result.status == 2 and "other users can see" in result.stderr
    assert "hunter2" not in result.stderr
