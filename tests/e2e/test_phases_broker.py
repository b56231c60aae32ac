"""agentd-broker by itself, with the test as its peers, its clients and the upstream.

Every socket is one of a pair that the test makes, so nothing here has an address.
"""
import contextlib
import socket
import ssl
import tempfile

import pytest

from harness import phases
from harness.net import certificate
from harness.workspace import TIMEOUT

TABLE = phases.Table("net-proc/broker/main.c", "handlers", "broker", [
    "CLIENT_NONE", "CLIENT_HEAD", "CLIENT_QUEUED", "CLIENT_DECIDING", "CLIENT_PERMITTED",
    "CLIENT_CONNECTED", "CLIENT_FORWARDING", "CLIENT_CLOSING"])
SECRET, TOKEN = b"plain-words-that-no-pattern-knows", "the-placeholder"
ACTIVE_MAX, CLIENTS_MAX = 32, 256


def request(target="/api/thing", token=TOKEN):
    return f"GET {target} HTTP/1.1\r\nAuthorization: Bearer {token}\r\n\r\n".encode()


class Broker(phases.Alone):
    """It holds the credential api, for a host that the test's certificate names or not."""

    def __init__(self, host="api.test"):
        super().__init__("broker", ["agentd", "policy", "dial"], token=TOKEN, hash_key="k" * 32,
                         home="/nonexistent")
        self.sockets, self.last_id = [], 0
        for text in (f"ca-file {certificate()}/cert.pem",
                     f'credential api url https://{host}/v1 header "Authorization: Bearer" '
                     "file /nonexistent/token env API_TOKEN"):
            self.agentd.send("statement", layer=2, line=1, file="test", text=text)
        self.agentd.send("start")
        with tempfile.TemporaryFile(buffering=0) as file:
            file.write(SECRET)
            file.seek(0)
            self.agentd.send("secret", fd=file.fileno(), name="api")
        self.agentd.send("secrets_end")
        assert [self.policy.receive()[0] for _ in range(2)] == ["fingerprint", "fingerprints_end"]

    def hand_over(self, name, written=b"", **values):
        """As dial, send one end of a new pair.  Returns the other."""
        ours, theirs = socket.socketpair()
        self.sockets.append(ours)
        ours.settimeout(TIMEOUT)
        ours.sendall(written)
        with theirs:
            theirs.setblocking(False)
            self.dial.send(name, fd=theirs.fileno(), **values)
        return ours

    def client(self, written=b""):
        self.last_id += 1
        return self.hand_over("broker_client", written)

    def deciding(self):
        client = self.client(request())
        name, use = self.policy.receive()
        assert (name, use["id"], use["path"]) == ("use", self.last_id, b"/thing")
        return client

    def grant(self):
        """Permit the latest request.  Returns the upstream's end of its connection."""
        self.policy.send("use_permit", id=self.last_id)
        return self.hand_over("socket", id=self.last_id)

    def settle(self):
        """Wait until what has been sent so far has been handled."""
        for _ in range(2):
            assert b" 401 " in read_all(self.hand_over("broker_client", request(token="wrong")))

    def close(self):
        said = super().close()
        for one in self.sockets:
            one.close()
        return said


def read_all(connection):
    parts = []
    with contextlib.suppress(ConnectionResetError):
        while part := connection.recv(65536):
            parts.append(part)
    return b"".join(parts)


def accept_tls(upstream):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate() / "cert.pem", certificate() / "key.pem")
    return context.wrap_socket(upstream, server_side=True)


@pytest.fixture
def broker(request):
    broker = Broker(*getattr(request, "param", ()))
    yield broker
    if not broker.process.stderr.closed:
        broker.close()


def enter(broker, phase):
    """Returns the id of a client that is in the phase."""
    if phase == "CLIENT_NONE":
        return 99
    if phase == "CLIENT_HEAD":
        broker.client(b"GET /api")
    elif phase == "CLIENT_QUEUED":
        for _ in range(ACTIVE_MAX):
            broker.deciding()
        broker.client(request())
    elif phase == "CLIENT_CLOSING":
        # The client's socket is full before the broker gets it, so the refusal has to wait.
        ours, theirs = socket.socketpair()
        broker.sockets.append(ours)
        with theirs:
            theirs.setblocking(False)
            ours.sendall(request(token="wrong"))
            with contextlib.suppress(BlockingIOError):
                while True:
                    theirs.send(b"x" * 4096)
            broker.dial.send("broker_client", fd=theirs.fileno())
        broker.last_id += 1
    else:
        broker.deciding()
    if phase == "CLIENT_PERMITTED":
        broker.policy.send("use_permit", id=broker.last_id)
    elif phase == "CLIENT_CONNECTED":
        broker.hand_over("socket", id=broker.last_id)
    elif phase == "CLIENT_FORWARDING":
        assert broker.grant().recv(1)
    broker.settle()
    return broker.last_id


def test_the_table_is_as_strict_as_the_protocol():
    assert {name: allowed for name, (allowed, _) in TABLE.rows.items()} == {
        "broker_client": TABLE.phases, "use_permit": ["CLIENT_DECIDING", "CLIENT_CONNECTED"],
        "socket": ["CLIENT_DECIDING", "CLIENT_PERMITTED"],
        "refusal": ["CLIENT_DECIDING", "CLIENT_PERMITTED"]}


@pytest.mark.parametrize("phase, name", TABLE.wrong_phase())
def test_mediated_a_message_in_the_wrong_phase_ends_the_session(broker, phase, name):
    TABLE.assert_refused(broker, name, "out of order", id=enter(broker, phase))


@pytest.mark.parametrize("sender, name, values", [
    ("dial", "use_permit", {"id": 1}), ("agentd", "use_permit", {"id": 1}),
    ("policy", "socket", {"id": 1}), ("policy", "broker_client", {}),
    ("policy", "secret", {}), ("dial", "secret", {}),
    ("agentd", "secret", {}), ("dial", "refusal", {"id": 1}),
    ("policy", "statement", {"text": "ca-file /dev/null"}),
    ("dial", "statement", {"text": "ca-file /dev/null"}),
    ("agentd", "statement", {"text": "ca-file /dev/null"}),
])
def test_secrets_a_peer_that_sends_what_is_not_its_own_gets_nothing(broker, sender, name, values):
    client = broker.deciding()
    TABLE.send(broker, name, sender, **values)
    assert broker.process.wait(TIMEOUT) == 1
    assert read_all(client) == b"" and broker.policy.receive()[0] is None
    assert "protocol violation" in broker.close()


def test_mediated_a_socket_must_come_with_its_descriptor(broker):
    broker.deciding()
    broker.dial.send("socket", id=1)
    assert broker.process.wait(TIMEOUT) == 1
    assert "protocol violation: agentd-dial sent" in broker.close()


@pytest.mark.parametrize("permitted", [False, True])
def test_mediated_a_socket_from_dial_is_no_permit(broker, permitted):
    broker.deciding()
    upstream = broker.hand_over("socket", id=1)
    broker.settle()
    if permitted:
        broker.policy.send("use_permit", id=1)
        assert upstream.recv(1)
    else:
        broker.policy.send("refusal", id=1)
        assert read_all(upstream) == b""


def test_secrets_the_upstream_gets_the_secret_and_the_client_does_not(broker):
    client = broker.deciding()
    with accept_tls(broker.grant()) as upstream:
        assert b"Authorization: Bearer " + SECRET in upstream.recv(65536)
        upstream.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(SECRET) + SECRET)
        reply = read_all(client)
    assert reply.startswith(b"HTTP/1.1 200") and SECRET not in reply


@pytest.mark.parametrize("broker", [["not-in-the-certificate.test"]], indirect=True)
def test_secrets_a_dial_that_leads_to_another_host_gets_no_secret(broker):
    client, seen = broker.deciding(), b""
    with contextlib.suppress(OSError), accept_tls(broker.grant()) as upstream:
        seen = upstream.recv(65536)
    assert seen == b"" and b" 502 " in read_all(client)


def test_secrets_a_dial_that_answers_without_tls_gets_no_secret(broker):
    client = broker.deciding()
    upstream = broker.grant()
    upstream.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
    assert b" 502 " in read_all(client) and SECRET not in read_all(upstream)


@pytest.mark.parametrize("written, status", [
    (request(token="wrong"), 401), (request("/other/thing"), 404),
    (request("https://other.test/"), 404), (b"\0\xff\r\n\r\n", 400),
    (b"GET /api/" + b"x" * 100_000, 400), (request().replace(b"GET", b"TRACE"), 405),
], ids=["token", "name", "url", "noise", "long", "trace"])
def test_mediated_a_bad_request_never_reaches_policy(broker, written, status):
    assert read_all(broker.client(written)).startswith(b"HTTP/1.1 %d " % status)
    broker.deciding()


def test_a_flood_of_clients_is_turned_away(broker):
    first, *_ = [broker.client() for _ in range(CLIENTS_MAX)]
    assert read_all(broker.client()) == b""
    first.sendall(request())
    assert broker.policy.receive()[1]["id"] == 1
