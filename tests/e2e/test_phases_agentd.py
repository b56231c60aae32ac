"""agentd takes each message only in its phases.  The cases come from its table of handlers."""
import subprocess

import pytest

from harness import phases, wire
from harness.supervisor import SESSION, Supervisor, deliver, in_a_reply, skip_to

TABLE = phases.Table("agentd/core/handlers.c", "session_handlers", "agentd", [
    "PHASE_STARTING", "PHASE_IDLE", "PHASE_TURN", "PHASE_REPLY", "PHASE_JOB", "PHASE_CLOSING"])
NAMES = dict(zip(TABLE.phases, ["starting", "idle", "in a turn", "in a reply", "in a job",
                                "closing the log"]))


def sees(agentd, text):
    while text.encode() not in (line := agentd.process.stdout.readline()):
        assert line, f"no {text} was shown"


def enter(ws, phase):
    agentd = Supervisor(ws, SESSION, "--network", "none", stdin=subprocess.PIPE)

    def type_line(line):
        agentd.process.stdin.write(line)
        agentd.process.stdin.flush()

    if phase == "PHASE_STARTING":
        return agentd
    agentd.policy.send("ready")
    agentd.tool.send("sandbox_ready", engine="none")
    sees(agentd, "/help")
    if phase in ("PHASE_TURN", "PHASE_REPLY"):
        type_line(b"go\n")
        skip_to(agentd.policy, "turn_start")
    if phase == "PHASE_REPLY":
        agentd.llm.send("reply_begin")
        agentd.llm.send("reply_text", text="begun\n")
        sees(agentd, "begun")
    if phase in ("PHASE_JOB", "PHASE_CLOSING"):
        type_line(b"/diff\n" if phase == "PHASE_JOB" else b"/exit\n")
        skip_to(agentd.tree, "tree_job")
    if phase == "PHASE_CLOSING":
        agentd.tree.send("job_done")
        skip_to(agentd.audit, "log_close")
    return agentd


@pytest.mark.parametrize("phase, name", [case for case in TABLE.wrong_phase()
                                         if case[0] != "PHASE_CLOSING"])
def test_mediated_a_message_in_the_wrong_phase_ends_the_session(ws, phase, name):
    TABLE.assert_refused(enter(ws, phase), name, f"out of order, while {NAMES[phase]}")


def test_mediated_only_audit_is_heard_while_the_log_closes(ws):
    agentd = enter(ws, "PHASE_CLOSING")
    for phase, name in TABLE.wrong_phase():
        if phase == "PHASE_CLOSING":
            with pytest.raises(BrokenPipeError):
                TABLE.send(agentd, name)
    agentd.audit.send("log_closed", hash="12ab\n? agentd")
    assert ws.finish(agentd.process).stdout.endswith(f"log {ws.session} 12ab\n")


@pytest.mark.parametrize("phase, name", TABLE.once())
def test_mediated_a_message_that_comes_twice_ends_the_session(ws, phase, name):
    agentd = enter(ws, phase)
    getattr(agentd, phases.route(name)[0][0]).channel.sendall(2 * wire.frame(name))
    assert agentd.process.wait(60) == 1
    assert f"sent {name}: {'out of order' if name == 'ready' else 'twice'}" in agentd.close()


def test_a_turn_may_end_while_a_question_holds_its_reply_back(ws):
    agentd = in_a_reply(ws, "one\n")
    agentd.policy.send("ask", id=1, title="Connect?")
    agentd.terminal.expect("? Allow:")
    agentd.llm.send("reply_text", text="two\n")
    agentd.llm.send("reply_end")
    deliver(agentd.policy, "turn_end", turn=1)
    agentd.terminal.enter("n")
    agentd.terminal.expect(" n\n  two\nturn 1")
    agentd.terminal.prompt()
    agentd.close()
