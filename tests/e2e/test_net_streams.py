"""agentd-tool holds a faulty runner to the rules of streams, in a network namespace."""
import pytest

from harness.net import PUBLIC
from harness.net import net_fixture  # noqa: F401
from test_relay import against

OPEN = 'send("stream_open", slot=0, host="site.test", port=81); runner.receive(); '


@pytest.mark.parametrize("behaviour, expected", [
    ('send("stream_open", slot=256, host="site.test", port=81)', "the slot is not free"),
    (OPEN + OPEN, "the slot is not free"),
    (r'send("stream_open", host="other.test\0.site.test", port=81)', "bad host or port"),
    ('send("stream_open", host="site.test", port=2**32 + 81)', "bad host or port"),
    ('send("stream_open", to_broker=1)', "no such listener"),
    ('send("stream_data", bytes="x")', "the stream is not open"),
    (OPEN + 'send("stream_credit", count=1)', "never sent"),
    (OPEN + '[send("stream_data", bytes="x" * 65536) for _ in range(2000)]', "past the window"),
], ids=["range", "taken", "host", "port", "broker", "unopened", "credit", "window"])
def test_no_egress_a_runner_that_breaks_the_rules_ends_the_session(ws, net, behaviour, expected):
    net.bind(PUBLIC, 81).listen()  # it never reads
    ws.configure("permit connect *.test:81")
    result = against(ws, behaviour)
    assert result.status == 1 and expected in result.stderr, result.stderr
    assert set(net.queries) <= {"site.test"}
