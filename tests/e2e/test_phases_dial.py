"""agentd-dial by itself, in a network namespace, with the test in the place of each peer."""
import os
import socket

import pytest

from harness import phases, wire
from harness.net import OTHER, PRIVATE, PUBLIC
from harness.net import net_fixture  # noqa: F401
from harness.workspace import TIMEOUT, wait_until

TABLE = phases.Table("net-proc/dial/main.c", "handlers", "dial",
                     ["PHASE_STARTING", "PHASE_SERVING"])
PEERS = ["agentd", "policy", "llm", "tool", "web", "broker"]
LLM, TOOL, WEB = (wire.PROCS.index(name) for name in ("llm", "tool", "web"))
GRANT = {"holder": WEB, "id": 7, "host": "site.test", "port": 80}


@pytest.fixture
def starting(net):
    dial = phases.Alone("dial", PEERS, prefix=net.enter)
    dial.agentd.send("statement", layer=2, file="f", text="url http://other.test:8080/v1")
    dial.agentd.send("start")
    yield dial
    if dial.process.returncode is None:
        dial.close()


@pytest.fixture
def dial(starting):
    """Once the first connection has come, it is surely serving."""
    starting.agentd.send("secrets_end")
    starting.policy.send("grant_broker", id=1, holder=TOOL)
    assert starting.broker.receive()[0] == "broker_client"
    assert starting.tool.receive() == ("socket", {"id": 1})
    return starting


def rest(peer):
    """The names of the messages that a peer still gets, up to the end."""
    return [name for name, _ in iter(peer.receive, (None, {}))]


def assert_ended(dial, net, why):
    assert dial.process.wait(TIMEOUT) == 1
    assert [rest(getattr(dial, name)) for name in PEERS] == [[]] * len(PEERS)
    assert why in dial.close() and net.connections == net.queries == []


@pytest.mark.parametrize("name", [n for p, n in TABLE.wrong_phase() if p == "PHASE_SERVING"])
def test_mediated_a_message_in_the_wrong_phase_ends_the_session(dial, name):
    TABLE.assert_refused(dial, name, "out of order", "agentd")


@pytest.mark.parametrize("name", [n for p, n in TABLE.wrong_phase()
                                  if p == "PHASE_STARTING" and n != "statement"])
def test_mediated_an_early_request_waits_for_the_end_of_the_secrets(starting, net, name):
    """The peers start at the same time, so to be early is no fault."""
    TABLE.send(starting, name, **GRANT)
    starting.agentd.close()
    assert starting.process.wait(TIMEOUT) == 0
    assert [rest(getattr(starting, name)) for name in PEERS[1:]] == [[]] * 5
    assert net.connections == net.queries == []


@pytest.mark.parametrize("names", [["key"], ["https", "https"]])
def test_secrets_dial_takes_only_one_login_for_each_proxy(starting, net, names):
    for name in names:
        reader, writer = os.pipe()
        os.write(writer, b"me:secret")
        os.close(writer)
        starting.agentd.send("secret", fd=reader, name=name)
        os.close(reader)
    assert_ended(starting, net, "no such proxy")


@pytest.mark.parametrize("sender, name", [
    *((sender, name) for name in ("grant", "grant_broker") for sender in PEERS
      if sender != "policy"),
    *((sender, "dial_model") for sender in PEERS if sender != "llm"),
    ("llm", "statement"), ("agentd", "statement")])
def test_no_egress_a_request_from_the_wrong_process_gets_nothing(dial, net, sender, name):
    getattr(dial, sender).send(name, **GRANT, text="url http://site.test")
    assert_ended(dial, net, "protocol violation")


@pytest.mark.parametrize("values, why", [
    *(({"holder": holder}, "no such holder") for holder in (0, 2, LLM, 6, 9, 99, TOOL + 2**32)),
    *(({"port": port}, "not canonical") for port in (0, 65536, 80 + 2**32)),
    *(({"host": host}, "not canonical") for host in (
        "", "SITE.test", "site.test.", "site.test\0.other.test", "site.test\r\nX: y", "0xb000001",
        f"::ffff:{PUBLIC}", "site.test:80", "a" * 300))])
def test_no_egress_a_malformed_grant_gets_nothing(dial, net, values, why):
    dial.policy.send("grant", **{**GRANT, **values})
    assert_ended(dial, net, why)


def test_no_egress_llm_reaches_only_its_endpoint(dial, net):
    dial.llm.send("dial_model", id=3)
    _, [fd], _, _ = socket.recv_fds(dial.llm.channel, 64, 1)
    with socket.socket(fileno=fd) as connection:
        assert connection.getpeername() == (OTHER, 8080)


def test_no_egress_a_socket_goes_to_the_holder_alone_and_past_the_guard(dial, net):
    net.names["in.site.test"] = [PRIVATE]
    dial.policy.send("grant", **{**GRANT, "host": "in.site.test"})
    assert dial.policy.receive()[1]["not_public"] == 1
    dial.policy.send("grant", **GRANT)
    assert dial.policy.receive()[1]["address"] == PUBLIC.encode()
    dial.agentd.close()
    assert [rest(getattr(dial, name)) for name in PEERS[1:]] == [[], [], [], ["socket"], []]
    assert wait_until(lambda: net.connections) == [(PUBLIC, 80)]


def test_a_flood_for_one_holder_is_bounded_and_leaves_the_others_theirs(dial, net):
    net.names["other.test"] = None
    for number in range(200):
        dial.llm.send("dial_model", id=number)
    refusals = [dial.llm.receive()[1] for _ in range(200 - 16)]
    assert [refusal["id"] for refusal in refusals] == list(range(16, 200))
    assert all(b"too many connections" in refusal["error"] for refusal in refusals)
    dial.policy.send("grant", **GRANT)
    assert dial.web.receive() == ("socket", {"id": 7})
