"""agentd-audit refuses each message in each phase that its table does not list."""
import pytest

from harness import phases
from harness.audit import REPLAY, chained

PHASES = ["AUDIT_UNOPENED", "AUDIT_OPEN", "AUDIT_RUNNING", "AUDIT_ENDED", "AUDIT_CLOSED"]
TABLE = phases.Table("audit-proc/main.c", "session_handlers", "audit", PHASES)
READING = phases.Table("audit-proc/main.c", "reading_handlers", "audit", PHASES)
JOB_READ = 2


def start(**setup):
    audit = phases.Alone("audit", ["agentd", "policy"], session="s1", **setup)
    audit.agentd.send("start")
    return audit


def enter(phase, folder):
    """A replay, since only that may be sent every message."""
    audit, steps = start(flags=REPLAY), PHASES.index(phase)
    (folder / "earlier").write_bytes(b"".join(chained("s0", ("agentd", "session_start", {}))))
    with open(folder / "log", "ab+") as log, open(folder / "earlier", "rb") as earlier:
        if steps >= 1:
            audit.agentd.send("log_open", fd=log.fileno())
            audit.agentd.send("log_replay", fd=earlier.fileno())
    for event in ["session_start", "session_end"][:max(steps - 1, 0)]:
        assert audit.agentd.log(event)
    if steps == 4:
        audit.agentd.send("log_close")
        assert audit.agentd.receive()[0] == "log_closed"
    return audit


def test_the_table_is_as_strict_as_the_protocol():
    assert TABLE.rows == {
        "log_open": (PHASES[:1], True), "log_replay": (PHASES[1:2], True),
        "log": (PHASES[1:3], False), "log_close": (PHASES[1:4], True),
        "records_get": (PHASES[1:3], True)}


@pytest.mark.parametrize("phase, name", TABLE.wrong_phase())
def test_recorded_a_message_in_the_wrong_phase_ends_the_session(tmp_path, phase, name):
    audit = enter(phase, tmp_path)
    before = (tmp_path / "log").read_bytes()
    TABLE.assert_refused(audit, name, "out of order")
    assert (tmp_path / "log").read_bytes() == before


def test_recorded_there_is_one_log_to_replay(tmp_path):
    """A second log_open or log_close is in the wrong phase, which is tested above."""
    TABLE.assert_refused(enter("AUDIT_OPEN", tmp_path), "log_replay", "twice")


def test_recorded_each_process_gets_the_records_once(tmp_path):
    audit = enter("AUDIT_RUNNING", tmp_path)
    assert audit.agentd.records() is not None and audit.policy.records() is not None
    TABLE.assert_refused(audit, "records_get", "twice", "policy")


@pytest.mark.parametrize("phase, event", [("AUDIT_OPEN", "session_end"),
                                          ("AUDIT_RUNNING", "session_start")])
def test_recorded_session_start_comes_first_and_once(tmp_path, phase, event):
    TABLE.assert_refused(enter(phase, tmp_path), "log", "out of order", event=event)


@pytest.mark.parametrize("name", TABLE.rows)
def test_recorded_a_reader_of_logs_writes_none(name):
    TABLE.assert_refused(start(job=JOB_READ), name, "unexpected")


@pytest.mark.parametrize("name", READING.rows)
def test_recorded_the_writer_of_a_log_reads_no_other(tmp_path, name):
    READING.assert_refused(enter("AUDIT_RUNNING", tmp_path), name, "unexpected")
