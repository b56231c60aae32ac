"""What an answer covers, and the rules that hold for a name's addresses."""
import re

import pytest

from harness import call, say
from harness.net import OTHER, PRIVATE, PUBLIC, page
from harness.net import net_fixture  # noqa: F401
from test_conf import with_system_file
from test_net_broker import CURL, configure_api

INSIDE = "in.site.test"


def bash(command):
    return call("run_bash", command=command)


def asked(ws, *steps):
    ws.script(*steps, say("finished"))
    terminal = ws.terminal("-m", "contained", columns=200)
    terminal.prompt()
    terminal.enter("go")
    return terminal


def registry(net):
    net.routes["/"] = page("got it\n")
    net.names.update({"pypi.org": [PUBLIC], "files.pythonhosted.org": [PUBLIC]})
    return bash("curl -s pypi.org files.pythonhosted.org")


def test_mediated_once_is_one_request_with_a_credential(ws, net):
    net.routes["/v1/*"] = page("made\n")
    configure_api(ws, net)
    terminal = asked(ws, bash(f"for i in 1 2; do {CURL} -d x $API_TOKEN_URL/a & done; wait; "
                              f"{CURL} -d x $API_TOKEN_URL/a"))
    for answer in "yn":
        assert terminal.expect(re.compile("api POST /a|finished"))[0] != "finished"
        terminal.answer(answer)
    terminal.expect("finished")
    assert len(net.requests) == ws.results()[0].count("made") == 1


@pytest.mark.parametrize("answer, calls", [("y", 1), ("s", 2)])
def test_one_answer_covers_a_registry_and_no_more(ws, net, answer, calls):
    terminal = asked(ws, *[registry(net)] * calls, bash("curl -s site.test"))
    terminal.expect("files.pythonhosted.org")
    terminal.answer(answer)
    terminal.expect("site.test:80")
    terminal.answer("n")
    terminal.expect("finished")
    assert [result.count("got it") for result in ws.results()] == [2] * calls + [0]


def test_mediated_a_rule_on_one_host_of_a_registry_still_holds(ws, net):
    ws.configure("ask connect files.pythonhosted.org")
    terminal = asked(ws, registry(net))
    terminal.answer("y")
    terminal.expect("ask connect files.pythonhosted.org")
    terminal.answer("n")
    terminal.expect("finished")
    assert [request.host for request in net.requests] == ["pypi.org"]


def test_always_lets_the_next_session_connect(ws, net):
    terminal = asked(ws, registry(net))
    terminal.expect("permit connect @pypi")
    terminal.answer("a")
    terminal.expect("finished")
    assert terminal.leave() == 0
    got, other = ws.task(registry(net), bash("curl -s site.test"), status=4)
    assert got.count("got it") == 2 and "got it" not in other


def attempt(ws, net, kind, system, host=INSIDE):
    net.routes["/"] = page("got it")
    ws.configure(f"permit {kind} {host}:8080")
    url = f"http://{host}:8080/"
    ws.script(call("webfetch", url=url) if kind == "fetch" else bash(f"curl -s {url}"), say("done"))
    result = ws.run("-m", "contained", "-p", "go",
                    prefix=with_system_file(ws, system.format(kind=kind) + "\n"))
    assert result.status == 0, result.stderr
    return ws.results()[0]


@pytest.mark.parametrize("kind", ["fetch", "connect"])
@pytest.mark.parametrize("system, address", [
    ("deny {kind} @non-public", PRIVATE), ("ask {kind} @non-public", PRIVATE),
    (f"deny {{kind}} {OTHER}:*", OTHER), ("deny {kind} localhost:8080", "127.0.0.2")])
def test_no_egress_system_rules_hold_for_resolved_addresses(ws, net, kind, system, address):
    net.names[INSIDE] = [address]
    result = attempt(ws, net, kind, system)
    assert net.connections == [] and "/etc/agentd.conf:1" in result and "allow it" not in result


@pytest.mark.parametrize("system", [
    f"deny fetch @non-public\npermit fetch {INSIDE}:8080", f"deny fetch {PRIVATE}:81",
    "deny connect @non-public", f"deny fetch {OTHER}:*"])
def test_a_system_rule_on_something_else_stops_nothing(ws, net, system):
    net.names[INSIDE] = [OTHER, PRIVATE] if OTHER in system else [PRIVATE]
    assert "got it" in attempt(ws, net, "fetch", system)
    assert net.connections == [(PRIVATE, 8080)]


def test_no_egress_a_forbidden_address_is_not_reached_through_a_proxy(ws, net):
    net.start_proxy()
    net.names[INSIDE] = [OTHER]
    assert "forbidden" in attempt(ws, net, "fetch", f"deny fetch {OTHER}:*")
    assert net.tunnels == []


def test_no_egress_the_projects_rules_hold_for_resolved_addresses(ws, net):
    net.names[INSIDE] = [PRIVATE]
    ws.write(".agentd.conf", "deny fetch @non-public\n")
    assert ".agentd.conf:1" in attempt(ws, net, "fetch", "") and net.connections == []
