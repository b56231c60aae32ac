"""agentctl takes each message only in its phases.  The cases come from its tables of handlers."""
import subprocess

import pytest

from harness import phases, wire
from harness.supervisor import Supervisor, skip_to

ANSWERING = ["CTL_WAITING", "CTL_ANSWERED"]
# For each table: its file, a command that uses it, the child, its request, and the answer.
COMMANDS = {
    "check": ("check.c", ["check"], "policy", "call", "call_verdict"),
    "list": ("logs.c", ["list"], "audit", "log_glance", "log_summary"),
    "project": ("logs.c", ["diff", "s"], "audit", "log_glance", "log_summary"),
    "verify": ("logs.c", ["verify", "s"], "audit", "log_read", "log_report"),
    "show": ("logs.c", ["show", "s"], "audit", "log_read", "log_report"),
    "store": ("store.c", ["diff", "s"], "tree", "tree_job", "job_done"),
}
TABLES = {name: phases.Table(f"agentd/ctl/{row[0]}", f"{name}_handlers", "agentd",
                             ["CTL_STARTING"] * (name == "check") + ANSWERING)
          for name, row in COMMANDS.items()}


def frame(name):
    return wire.frame(name, project="/")


def refusal(ws, table, phase, *names):
    """What agentctl says when it gets these messages in that phase."""
    _, arguments, child, request, answer = COMMANDS[table]
    (ws.state / "sessions/s").mkdir(parents=True)
    # A log with a first line that does not name this project belongs to another.
    (ws.state / "sessions/s/audit.jsonl").write_text("{}\n" if table == "project" else "")
    ctl = Supervisor(ws, [child] + ["tree"] * (table == "check"), *arguments, program="agentctl",
                     stdin=subprocess.PIPE)
    peer = getattr(ctl, child)
    if phase != "CTL_STARTING":
        if table == "check":
            peer.send("ready")
            ctl.process.stdin.write(b'{"tool": "any"}\n')
            ctl.process.stdin.flush()
        skip_to(peer, request)
    # In one write, since agentctl reads no more once it has its answer.
    peer.channel.sendall(b"".join(map(frame, [answer] * (phase == "CTL_ANSWERED") + [*names])))
    assert ctl.process.wait(60) == 1
    return ctl.close()


@pytest.mark.parametrize("table, phase, name", [(table, *case) for table in TABLES
                                                for case in TABLES[table].wrong_phase()])
def test_mediated_a_message_in_the_wrong_phase_ends_the_command(ws, table, phase, name):
    assert f"sent {name}: out of order" in refusal(ws, table, phase, name)


@pytest.mark.parametrize("table, phase, name", [(table, *case) for table in TABLES
                                                for case in TABLES[table].once()])
def test_mediated_a_message_that_comes_twice_ends_the_command(ws, table, phase, name):
    assert f"sent {name}: out of order" in refusal(ws, table, phase, name, name)


def test_mediated_verify_takes_no_records(ws):
    assert "sent record: unexpected" in refusal(ws, "verify", "CTL_WAITING", "record")
