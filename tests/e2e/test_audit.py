"""agentd-audit against its peers, honest and hostile, and against crashes."""
import json
import pathlib
import re
import socket
import subprocess

import pytest

from harness.audit import REPLAY, RESUME, Audit, chained, sha256


@pytest.fixture
def log(tmp_path):
    return tmp_path / "audit.jsonl"


def started(log, **options):
    audit = Audit(log, **options)
    assert audit.agentd.log("session_start"), audit.stop()
    return audit


def events(log):
    return [json.loads(line)["event"] for line in log.read_bytes().splitlines()]


def test_recorded_lines_are_chained_attributed_and_inert(log):
    audit = started(log)
    text = "a\x1b[2J\x00\x7f\x9b\u202e\u2028\U000e0041\n\"\\"
    assert audit.llm.log("llm_response", ("text", text), ("odd", b"\xff"))
    final = audit.end()
    prev = "0" * 64
    for seq, line in enumerate(log.read_bytes().splitlines(), 1):
        record = json.loads(line)
        assert (record["v"], record["seq"], record["session"]) == (1, seq, "s1")
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", record["ts"])
        assert record["prev"] == prev and line.decode().isprintable()
        prev = sha256(line)
    assert final == prev
    record = json.loads(log.read_bytes().splitlines()[1])
    assert (record["from"], record["text"], record["odd"]) == ("agentd-llm", text, "\ufffd")


@pytest.mark.parametrize("peer, event, pairs, why", [
    ("llm", "permission_decision", [], "not its own"),
    ("tool", "approval", [], "not its own"),
    ("policy", "session_end", [], "not its own"),
    ("web", "tool_result", [], "not its own"),
    ("tree", "torn_line", [], "not its own"),
    ("llm", "invented", [], "not its own"),
    ("llm", "llm_request", [("from", "agentd-policy")], "reserved"),
    ("llm", "llm_request", [("Event", "approval")], "reserved"),
    ("llm", "llm_request", [("a", "1"), ("a", "2")], "repeated"),
    ("llm", "llm_request", [("a", [("b", "1"), ("b", "2")])], "repeated"),
    ("llm", "llm_request", [("a", [("b\0", "1")])], "not text"),
    ("llm", "llm_request", [("a", [(str(n), "") for n in range(40000)])], "too many"),
    ("llm", "llm_request", [("a", b"\xff" * (4 << 20))], "too large"),
    ("llm", "llm_request", [("a", b"\1" * (6 << 20))], "more than 32 MiB"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_recorded_no_peer_can_forge_or_spoil_a_record(log, peer, event, pairs, why):
    audit = started(log)
    assert not getattr(audit, peer).log(event, *pairs)
    complaint = audit.stop()
    assert why in complaint and f"agentd-{peer}" in complaint
    assert events(log) == ["session_start"]


def test_recorded_children_are_heard_only_between_start_and_end(log):
    audit = Audit(log, flags=RESUME)
    audit.llm.send("log", event="llm_request")
    assert audit.agentd.records() == [] and events(log) == []
    assert audit.agentd.log("session_start") and audit.llm.receive()[0] == "log_ack"
    assert audit.agentd.log("session_end")
    audit.llm.send("log", event="llm_request")
    audit.agentd.send("log_close")
    assert audit.agentd.receive()[0] == "log_closed"
    assert audit.stop() == "" and events(log) == ["session_start", "llm_request", "session_end"]


def test_a_peer_that_floods_without_reading_is_cut_off(log):
    audit = started(log)
    with pytest.raises(ConnectionError):
        for _ in range(100000):
            audit.llm.send("log", event="llm_request")
    assert "without reading the answers" in audit.stop()


def test_each_reader_gets_only_its_own_records_and_only_once(log):
    audit = started(log)
    assert audit.policy.log("user_message") and audit.policy.log("taint")
    assert audit.llm.log("llm_response") and audit.tool.log("todo")
    audit.end()
    audit = started(log, flags=RESUME)
    assert audit.policy.log("usage")
    assert audit.policy.records() == ["user_message", "taint"]
    assert audit.llm.records() == ["user_message", "llm_response"]
    assert audit.tool.records() == ["todo"]
    assert audit.tool.records() is None
    assert "out of order" in audit.stop()


def test_recorded_two_processes_cannot_write_one_log(log):
    first, second = started(log), Audit(log, flags=RESUME)
    assert not second.agentd.log("session_start")
    assert "being written by another process" in second.stop()
    first.end()
    assert events(log) == ["session_start", "session_end"]


def test_recorded_an_altered_log_is_not_resumed(log):
    audit = started(log)
    assert audit.policy.log("taint", ("source", "web"))
    audit.end()
    log.write_bytes(altered := log.read_bytes().replace(b'"taint"', b'"usage"'))
    audit = Audit(log, flags=RESUME)
    assert audit.agentd.receive()[0] is None
    assert "altered at line 2" in audit.stop()
    assert log.read_bytes() == altered


def test_fail_closed_a_failed_write_is_not_acknowledged_and_is_mended(log):
    audit = started(log, prefix=["prlimit", "--fsize=1000"])
    assert not audit.policy.log("permission_decision", ("reason", "x" * 2000))
    assert "cannot write the log" in audit.stop()
    torn = log.read_bytes()
    assert len(torn) == 1000
    started(log, flags=RESUME).end()
    assert log.read_bytes().startswith(torn + b"\n")
    lines = log.read_bytes().splitlines()
    mend = json.loads(lines[2])
    assert (mend["event"], mend["from"], mend["seq"]) == ("torn_line", "agentd-audit", 2)
    assert (mend["after"], mend["prev"]) == (sha256(lines[0]), sha256(lines[1]))
    audit = started(log, flags=RESUME)
    assert audit.policy.records() == []
    audit.end()


def test_an_edited_log_is_replayed_with_a_warning(log, tmp_path):
    lines = chained("old", ("agentd-policy", "user_message", {"text": "a"}),
                    ("agentd-policy", "user_message", {"text": "b"}))
    (tmp_path / "old").write_bytes(lines[0].replace(b'"a"', b'"c"') + lines[1])
    audit = Audit(log, flags=REPLAY)
    with open(tmp_path / "old") as old:
        audit.agentd.send("log_replay", fd=old.fileno())
    assert b"altered at line 1" in audit.agentd.receive()[1]["text"]
    assert audit.agentd.records() == ["user_message"] * 2
    assert audit.stop() == ""


@pytest.mark.parametrize("ending", ["ended", "was cut short"])
def test_recorded_the_final_hash_goes_to_syslog(log, tmp_path, ending):
    """In a mount namespace whose /dev holds only the test's own socket."""
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode != 0:
        pytest.skip("no user and mount namespaces")
    dev = pathlib.Path(tmp_path, "d")
    dev.mkdir()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as syslog:
        syslog.bind(str(dev / "log"))
        audit = started(log, prefix=["unshare", "-rm", "bash", "-c",
                                     'mount --bind "$0" /dev && exec "$@"', dev])
        audit.end() if ending == "ended" else audit.stop()
        lines = log.read_bytes().splitlines()
        assert syslog.recv(1000, socket.MSG_DONTWAIT).decode().endswith(
            f"]: session s1 {ending}, line {len(lines)}, hash {sha256(lines[-1])}\n")
