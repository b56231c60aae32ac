"""agentd-web by itself, with the test as its peers and as the server."""
import os
import signal
import socket

import pytest

from harness import phases, wait_until
from harness.sandbox import children
from harness.workspace import TIMEOUT

TABLE = phases.Table("net-proc/web/main.c", "handlers", "web", ["PHASE_IDLE", "PHASE_FETCHING"])
SLOW = "<div>" * 400_000  # gumbo's time grows with the square of the depth


@pytest.fixture
def web():
    web = phases.Alone("web", ["agentd", "policy", "dial"], helpers=["html"])
    web.agentd.send("start")
    web.last_id = 0
    yield web
    if not web.process.stderr.closed:
        web.close()


def serve(web, body, kind="text/html"):
    """Begin a fetch, and answer its request."""
    web.last_id += 1
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.settimeout(TIMEOUT)
        theirs.setblocking(False)
        web.policy.send("fetch", id=web.last_id, url="http://site.test/")
        web.dial.send("socket", fd=theirs.fileno(), id=web.last_id)
        assert ours.recv(65536).startswith(b"GET / ")
        ours.sendall(f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\n"
                     f"Content-Length: {len(body)}\r\n\r\n{body}".encode())


def page(web):
    name, values = web.policy.receive()
    assert (name, values["id"]) == ("page", web.last_id)
    return values["content"].decode()


def still_works(web):
    serve(web, "<h1>fine</h1>")
    return page(web) == "# fine\n"


def parser(web):
    """The child of agentd-html, once it has loaded its own filter."""
    [pid] = wait_until(lambda: children(web.helpers[0].pid))
    filters = [line for line in open(f"/proc/{web.helpers[0].pid}/status") if "_filters" in line]
    wanted = f"Seccomp_filters:\t{int(filters[0].split()[1]) + 1}\n"
    wait_until(lambda: wanted in open(f"/proc/{pid}/status").read())
    return pid


def test_the_table_is_as_strict_as_the_protocol():
    assert TABLE.wrong_phase() == [("PHASE_FETCHING", "fetch")] and TABLE.once() == []


@pytest.mark.parametrize("phase, name", TABLE.wrong_phase())
def test_mediated_a_message_in_the_wrong_phase_ends_the_session(web, phase, name):
    if phase == "PHASE_FETCHING":
        web.policy.send("fetch", id=1, url="http://site.test/")
    TABLE.assert_refused(web, name, "out of order")


def test_a_page_that_trips_an_assertion_spoils_no_other(web):
    """gumbo 0.10.1 aborts on it.  Later versions parse it."""
    serve(web, "<table><svg><desc><![CDATA[a]]>b")
    assert page(web).endswith(("too broken to parse (Content-Type: text/html); "
                               "use run_bash to download it", "may need JavaScript, "
                               "which is not run.]\n"))
    assert still_works(web)


@pytest.mark.parametrize("number", [signal.SIGABRT, signal.SIGSEGV, signal.SIGSTOP])
def test_a_parser_that_dies_or_stalls_loses_only_its_page(web, number):
    serve(web, SLOW)
    pid = parser(web)
    if os.getuid() == 0:
        held = [os.readlink(entry) for entry in os.scandir(f"/proc/{pid}/fd")]
        assert not [name for name in held if name.startswith("socket:")]
    os.kill(pid, number)
    assert "too broken to parse" in page(web)
    assert not os.path.exists(f"/proc/{pid}")
    assert still_works(web)


def test_no_orphans_the_parser_dies_with_its_parent(web):
    def gone():
        try:
            return "zombie" in open(f"/proc/{pid}/status").read()
        except (FileNotFoundError, ProcessLookupError):
            return True

    serve(web, SLOW)
    pid = parser(web)
    web.helpers[0].kill()
    wait_until(gone, timeout=3)  # its own time limit is longer
    assert "agentd-html has failed" in page(web)
    serve(web, "plain", "text/plain")
    assert page(web) == "plain"
