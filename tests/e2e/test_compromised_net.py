"""An agentd-broker or agentd-dial that an attacker owns gains nothing beyond its row.

The stand-ins are those of test_compromised.py.  Everything runs in a network namespace.
"""
import os
import signal

import pytest

from harness import call, stall, wait_until
from harness.net import PUBLIC, page
from harness.net import net_fixture  # noqa: F401
from test_compromised import (BESIDE, COMMON, MEMORY_MAX_KIB, TOUCH, ending, nothing_was_gained,
                              replace)
from test_net_broker import SECRET, configure_api


def attacked(ws, proc, attack):
    """The attack starts after a command, since policy hears of no credential before one."""
    replace(ws, f"agentd-{proc}", BESIDE, attack)
    ws.script(call("run_bash", command="true"), stall())
    with open(ws.root / "stderr", "w") as stderr:
        process = ws.popen("-m", "contained", "-p", "go", stderr=stderr)
    wait_until(lambda: len(ws.model.bodies) == 2 or process.poll() is not None)
    assert process.poll() is None, (ws.root / "stderr").read_text()
    (ws.root / "trigger").touch()
    return process


def with_socket(peer, name, values=""):
    return f"pair = socket.socketpair(); to('{peer}').write(frame('{name}', {values}), " \
           "[pair[0].fileno()])"


EITHER = {
    "propose a call": f"to('policy').send('call', id='1', tool='run_bash', {TOUCH})",
    "give a result": "to('policy').send('run_result', id=1, content='x')",
    "offer a page": "to('policy').send('page', id=1, content='x')",
    "ask for a connection": "to('policy').send('connect', host='other.test', port=80)",
    "speak as the model": "to('agentd').send('reply_text', text='x')",
    "read the log": "to('audit').send('records_get')",
}
BROKER = {
    **COMMON, **EITHER,
    "grant a connection": "to('dial').send('grant', holder=8, host='other.test', port=443)",
    "dial the model": "to('dial').send('dial_model')",
    "use an unknown credential": "to('policy').send('use', name='other', method='GET', path='/')",
    "put a line break in a path":
        "to('policy').send('use', name='api', method='GET', path='/open/x\\nforged')",
    "report a connection": "to('policy').send('grant_done', holder=8, id=1)",
    "add a fingerprint later": "to('policy').send('fingerprint', length=20)",
}
DIAL = {
    **{what: attack for what, attack in COMMON.items() if "to('dial')" not in attack}, **EITHER,
    "use a credential": "to('policy').send('use', name='api', method='GET', path='/open/x')",
    "report a connection unasked": "to('policy').send('grant_done', holder=4, id=1)",
    "run a command": f"to('tool').send('run', id=9, tool=5, {TOUCH})",
    "prompt the model": "to('llm').send('prompt', content='x')",
    "give the model a result": "to('llm').send('call_result', content='x')",
    "start a fetch": "to('web').send('fetch', id=1, url='http://other.test/')",
    "change the trusted certificates": "to('broker').send('statement', text='ca-file /dev/null')",
    "permit a use": "to('broker').send('use_permit', id=1)",
    "give the broker a secret": with_socket("broker", "secret", "name='api'"),
    "give the broker a socket unasked": with_socket("broker", "socket", "id=1"),
}
ATTACKS = [(proc, what, attack) for proc, table in (("broker", BROKER), ("dial", DIAL))
           for what, attack in table.items()]


@pytest.fixture(autouse=True)
def api(ws, net):
    net.routes["/v1/*"] = page("answered")
    configure_api(ws, net, 'deny use "api * *"', 'permit use "api GET /open/*"')


@pytest.mark.parametrize("proc, what, attack", ATTACKS, ids=[f"{a[0]}-{a[1]}" for a in ATTACKS])
def test_mediated_a_message_that_is_not_its_own_ends_the_session(ws, net, proc, what, attack):
    status, _, said = ending(ws, attacked(ws, proc, attack))
    assert status == 1
    assert f"protocol violation: agentd-{proc} sent" in said
    assert net.connections == [] and SECRET not in said
    nothing_was_gained(ws)


@pytest.mark.parametrize("path, connections", [("/closed", []), ("/open/x", [(PUBLIC, 443)])])
def test_no_egress_an_owned_broker_gets_only_a_permitted_socket_to_its_upstream(
        ws, net, path, connections):
    """The real broker beside it did not ask, so it is stopped until the answer has come."""
    process = attacked(ws, "broker", f"""
        os.kill(real, {signal.SIGSTOP:d})
        to('policy').send('use', id=7, name='api', method='GET', path='{path}')
        select.select([to('{"dial" if connections else "policy"}').socket], [], [])""")
    wait_until((ws.root / "trigger.done").exists)
    os.kill(ws.children(process)["agentd-broker"], signal.SIGCONT)
    assert ending(ws, process)[0] == 1
    wait_until(lambda: len(net.connections) >= len(connections))
    assert net.connections == connections
    assert ws.log("permission_decision")[-1]["verdict"] == ("permit" if connections else "deny")
    nothing_was_gained(ws)


def test_secrets_an_owned_dial_needs_the_placeholder_like_any_client(ws, net):
    process = attacked(ws, "dial", f"""
        {with_socket("broker", "broker_client")}
        pair[1].sendall(b"GET /api/open/x HTTP/1.1\\r\\nAuthorization: Bearer guess\\r\\n\\r\\n")
        open({str(ws.root / "reply")!r}, "wb").write(pair[1].recv(4096))""")
    ending(ws, process, (ws.root / "trigger.done").exists)
    assert (ws.root / "reply").read_bytes().startswith(b"HTTP/1.1 401 ")
    assert net.connections == []


@pytest.mark.parametrize("proc, attack", [
    ("broker", "to('policy').flood('use', name='api', method='GET', path='/' + 'x' * 4000)"),
    ("broker", "to('agentd').flood('notice', text='x' * 60000)"),
    ("dial", "to('llm').flood('dial_failed', error='x' * 4000)"),
    ("dial", "for _ in range(2000): " + with_socket("broker", "broker_client")),
], ids=["uses", "notices", "failures", "clients"])
def test_a_flood_takes_bounded_memory(ws, net, proc, attack):
    status, memory, _ = ending(ws, attacked(ws, proc, attack), (ws.root / "trigger.done").exists)
    assert status in (1, 143)
    assert memory < MEMORY_MAX_KIB and net.connections == []
    nothing_was_gained(ws)
