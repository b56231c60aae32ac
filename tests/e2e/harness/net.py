"""A small internet in a network namespace: a name server, and web servers on every address.

The namespace has only its loopback, which also carries the public-looking addresses below, so
nothing that a test tries can leave it.  agentd runs inside.  The servers run in the test's own
process, on sockets that were made inside.
"""
import atexit
import base64
import collections
import functools
import http.server
import json
import os
import pathlib
import pwd
import re
import shutil
import socket
import ssl
import struct
import subprocess
import sys
import tempfile
import threading

import pytest

from . import model

PUBLIC, OTHER, PUBLIC6, PRIVATE = "11.0.0.1", "11.0.0.2", "2600::1", "10.0.0.1"
NAMES = ["site.test", "www.site.test", "api.test", "other.test"]
HOSTED = "api.groq.com"  # no name server here knows it, unless a test adds it
HOLDER = pathlib.Path(__file__).with_name("net_holder.py")

Request = collections.namedtuple("Request", "method host path headers body")


@functools.cache
def certificate():
    """A folder with cert.pem, its own authority and good for NAMES and HOSTED, and key.pem."""
    folder = pathlib.Path(tempfile.mkdtemp(prefix="agentd-tls-"))
    atexit.register(shutil.rmtree, folder)
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-nodes", "-days", "2",
                    "-pkeyopt", "ec_paramgen_curve:P-256", "-subj", "/CN=agentd tests",
                    "-addext", "subjectAltName=" + ",".join(f"DNS:{n}" for n in [*NAMES, HOSTED]),
                    "-keyout", folder / "key.pem", "-out", folder / "cert.pem"],
                   check=True, capture_output=True)
    return folder


def page(body=b"", status=200, **headers):
    """A route that always gives this answer.  Write Content_Type for Content-Type."""
    return lambda handler: handler.answer(body, status, **headers)


def redirect(location):
    return page(status=302, Location=location)


class Web(http.server.BaseHTTPRequestHandler):
    """Answers by net.routes, whose keys are paths, or prefixes that end in a star."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def begin(self, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content_Type": "text/plain", **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def answer(self, body=b"", status=200, **headers):
        body = body.encode() if isinstance(body, str) else body
        self.begin(status, Content_Length=len(body), **headers)
        if self.command != "HEAD":
            self.wfile.write(body)

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        chunks = []
        while not chunks or chunks[-1]:
            chunks.append(self.rfile.read(int(self.rfile.readline(), 16)))
            self.rfile.readline()
        return b"".join(chunks)

    def serve(self):
        net = self.server.net
        self.body = self.read_body()
        net.requests.append(
            Request(self.command, self.headers["Host"], self.path, self.headers, self.body))
        path = self.path.partition("?")[0]
        routes = [route for key, route in net.routes.items()
                  if key == path or (key.endswith("*") and path.startswith(key[:-1]))]
        (routes[0] if routes else page("no such page", 404))(self)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = serve

    def log_message(self, *arguments):
        pass


class Net:
    def __init__(self, ws):
        self.ws = ws
        self.routes = {}
        self.requests = []
        self.connections = []  # the (address, port) that each TCP connection came to
        self.tunnels = []      # what the workstation's proxy was asked for
        # A name's value is its addresses, or a function that gives them, or None for silence.
        self.names = {**{name: [PUBLIC] for name in NAMES}, "other.test": [OTHER]}
        self._sockets = []
        self._hold()
        self._serve()
        self._move_workspace()

    def _hold(self):
        self._root = os.geteuid() == 0
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        unshare = ["unshare", "--net", "--mount", "--propagation", "slave"]
        unshare += [] if self._root else ["--map-current-user", "--keep-caps"]
        trial = subprocess.run([*unshare, "ip", "link", "set", "lo", "up"], text=True,
                               env=self.ws.env, capture_output=True)
        if trial.returncode != 0:
            pytest.skip(f"no network namespace: {trial.stderr.strip()}")
        with theirs:
            self._holder = subprocess.Popen([*unshare, sys.executable, "-IS", HOLDER],
                                            stdin=theirs, env=self.ws.env)
        assert self.run("readlink /proc/self/ns/net").strip() != os.readlink("/proc/self/ns/net")
        self.etc = self.ws.root / "etc"
        self.etc.mkdir()
        (self.etc / "resolv.conf").write_text("nameserver 127.0.0.1\n")
        (self.etc / "hosts").write_text(f"127.0.0.1 localhost\n{PUBLIC} listed.test\n")
        self.run(f"""ip link set lo up
            for address in {PUBLIC} {OTHER} {PRIVATE}; do ip address add $address dev lo; done
            for name in resolv.conf hosts; do mount --bind {self.etc}/$name /etc/$name; done""")
        self.has_ipv6 = "ok" in self.run(f"ip address add {PUBLIC6} dev lo nodad && echo ok || :")

    def run(self, script):
        """Run a shell script with every right over the namespaces."""
        self._channel.send(json.dumps({"run": script}).encode())
        status, output = json.loads(self._channel.recv(65536))
        assert status == 0, output
        return output

    def bind(self, host, port, kind=socket.SOCK_STREAM):
        self._channel.send(json.dumps({"bind": [kind, host, port]}).encode())
        self._sockets.append(socket.socket(fileno=socket.recv_fds(self._channel, 16, 1)[1][0]))
        return self._sockets[-1]

    def listen(self, host, port, serve):
        """Call serve(socket), on a thread of its own, for each connection."""
        def attend(connection):
            with connection:
                try:
                    serve(connection)
                except (OSError, ValueError):
                    pass  # the client went away, or sent half a request

        def accept():
            try:
                while True:
                    threading.Thread(target=attend, args=listener.accept()[:1], daemon=True).start()
            except OSError:
                pass  # the test is over

        listener = self.bind(host, port)
        listener.listen(512)
        threading.Thread(target=accept, daemon=True).start()

    def _serve(self):
        self.net, self.model = self, self.ws.model  # what the handlers ask of their server
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificate() / "cert.pem", certificate() / "key.pem")
        for port in (80, 443, 8080):
            self.listen("::" if self.has_ipv6 else "0.0.0.0", port, self._web)
        self.listen("127.0.0.1", self.model.port, self.serve_model)
        self.queries = self.serve_names("127.0.0.1")

    def serve_model(self, connection):
        model._Handler(connection, ("", 0), self)

    def _web(self, connection):
        address, port = connection.getsockname()[:2]
        self.connections.append((address.removeprefix("::ffff:"), port))
        self.speak(connection, port)

    def speak(self, connection, port):
        if port == 443:
            with self.tls.wrap_socket(connection, server_side=True) as secure:
                Web(secure, ("", 0), self)
        else:
            Web(connection, ("", 0), self)

    def serve_names(self, address):
        """Start a name server.  Returns the list of the names that it is asked for."""
        def serve():
            try:
                while (packet := server.recvfrom(512))[0]:
                    if (reply := self._look_up(packet[0], queries)) is not None:
                        if len(reply) > 512:  # say so, and be asked again by TCP
                            reply = packet[0][:2] + b"\x83\x80" + packet[0][4:]
                        server.sendto(reply, packet[1])
            except OSError:
                pass  # the test is over

        def serve_stream(connection):
            while size := int.from_bytes(connection.recv(2), "big"):
                reply = self._look_up(connection.recv(size), queries)
                connection.sendall(len(reply).to_bytes(2, "big") + reply)

        server, queries = self.bind(address, 53, socket.SOCK_DGRAM), []
        threading.Thread(target=serve, daemon=True).start()
        self.listen(address, 53, serve_stream)
        return queries

    def _look_up(self, query, queries):
        labels, at = [], 12
        while query[at]:
            labels.append(query[at + 1:at + 1 + query[at]].decode())
            at += 1 + query[at]
        name, kind = ".".join(labels), query[at + 2]
        queries.append(name)
        addresses = self.names.get(name, [])
        if callable(addresses):
            addresses = addresses() if kind == 1 else []
        if addresses is None:
            return None
        family = socket.AF_INET if kind == 1 else socket.AF_INET6
        records = [socket.inet_pton(family, a) for a in addresses if (":" in a) == (kind != 1)]
        flags = 0x8180 if name in self.names else 0x8183
        head = query[:2] + struct.pack("!5H", flags, 1, len(records), 0, 0)
        return b"".join([head, query[12:at + 5],
                         *(struct.pack("!3HIH", 0xc00c, kind, 1, 0, len(r)) + r for r in records)])

    def start_proxy(self, serve=None, login=None, port=3128, configure=True):
        """A workstation's proxy, which itself plays every origin but refused.test."""
        def tunnel(connection):
            head = b""
            while not head.endswith(b"\r\n\r\n") and (byte := connection.recv(1)):
                head += byte
            method, target, _ = head.decode().split(" ", 2)
            self.tunnels.append(target)
            given = re.search(rb"\r\nProxy-Authorization: Basic (\S+)\r\n", head)
            if (given and base64.b64decode(given[1], validate=True).decode()) != login:
                connection.sendall(b"HTTP/1.1 407 Who?\r\n\r\n")
            elif method != "CONNECT" or target.startswith("refused.test"):
                connection.sendall(b"HTTP/1.1 403 No\r\n\r\n")
            elif target.endswith(":7"):
                connection.sendall(b"HTTP/1.1 200 OK\r\n\r\nthe origin speaks first")
            else:
                connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                (serve or self.speak)(connection, int(target.rpartition(":")[2]))

        self.listen(PRIVATE, port, tunnel)
        if configure:
            self.ws.configure(f"proxy http://{PRIVATE}:{port}")

    def trust(self):
        self.ws.configure(f"ca-file {shutil.copy(certificate() / 'cert.pem', self.ws.root)}")

    def _move_workspace(self):
        """From now on, every program of the workspace starts in the namespaces."""
        ws, popen, user = self.ws, self.ws.popen, self.ws.user
        enter = ["nsenter", f"--target={self._holder.pid}", "--net", "--mount"]
        enter += [] if self._root else ["--user", "--preserve-credentials"]
        self.enter = list(enter)  # a command prefix
        if user is not None:
            owner = f"{user}:{pwd.getpwuid(user).pw_gid}"
            enter += [f"--setuid={user}", f"--setgid={pwd.getpwuid(user).pw_gid}"]
            ws.user = None

        def popen_inside(*arguments, prefix=(), **options):
            if user is not None:
                subprocess.run(["chown", "-hR", "--from=0", owner, ws.root], check=True)
            return popen(*arguments, prefix=[*enter, "env", "-C", ws.project, *prefix], **options)

        ws.popen = popen_inside

    def close(self):
        for one in self._sockets:
            try:
                one.shutdown(socket.SHUT_RDWR)  # wakes its thread
            except OSError:
                pass
            one.close()
        self._channel.close()
        self._holder.wait()


three_engines = pytest.mark.parametrize("engine", ["bwrap", "docker", "podman-rootless"])
# Rootful Podman makes its bridge where it is started, and so within the test's namespace.
with_bridge = pytest.mark.parametrize("engine", ["podman"])


@pytest.fixture(name="net")
def net_fixture(ws, request):
    if os.geteuid() != 0 and "podman" in request.node.name:
        pytest.skip("rootless Podman cannot start within an ordinary user's namespace")
    net = Net(ws)
    yield net
    net.close()
