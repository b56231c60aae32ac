"""Questions and the kill switch at a terminal, when the timing is against the user."""
import os
import re
import signal
import subprocess
import threading
import time

import pytest

from harness import call, reply, say, stall, wait_until
from harness.net import net_fixture  # noqa: F401
from harness.supervisor import at_the_prompt, deliver, in_a_reply, in_workspace, skip_to
from harness.terminal import Terminal

ALLOW = re.compile(r"^\? Allow:\Z", re.M)
WAIT = "until [ -e go ]; do sleep .02; done"


def start(ws, *flags, **options):
    terminal = ws.terminal(*flags, **options)
    terminal.prompt()
    return terminal


@pytest.mark.parametrize("start_agentd", [at_the_prompt, lambda ws: in_a_reply(ws, "hm\n")],
                         ids=["prompt", "turn"])
def test_inert_a_question_waits_for_someone_who_is_typing(ws, start_agentd):
    agentd = start_agentd(ws)
    terminal = agentd.terminal
    terminal.send("fix the test")
    terminal.expect("> fix the test")
    deliver(agentd.policy, "ask", id=1, title="Run this?", body="make", grant="run make")
    terminal.send("s")
    terminal.expect("s")
    terminal.rewind()
    terminal.answer("n")
    assert skip_to(agentd.policy, "answer")["answer"] == 0
    terminal.expect(re.compile(r"^> fix the tests\Z", re.M))
    agentd.close()


def test_inert_a_pause_follows_a_withdrawn_question(ws, net):
    ws.configure('ask run "touch *"')
    first = f"curl site.test & {WAIT}; kill $!; wait"
    ws.script(reply("", call("run_bash", command=first), call("run_bash", command="touch made")))
    terminal = start(ws, "-m", "contained")
    terminal.enter("go")
    terminal.expect(ALLOW)
    withdrawn = time.monotonic()
    in_workspace(ws, "go").touch()
    terminal.until(lambda: "│ touch made" in terminal.text, "next question")
    assert "not answered" in terminal.text and time.monotonic() - withdrawn > 0.9


def test_inert_nothing_is_written_between_a_question_and_its_answer(ws, net):
    ws.configure("deny connect site.test:8080")
    command = f"curl -s site.test & {WAIT}; curl -s site.test:8080; touch on; wait"
    ws.script(call("run_bash", command=command), say("done"))
    terminal = start(ws, "-m", "contained")
    terminal.enter("go")
    terminal.expect(ALLOW)
    in_workspace(ws, "go").touch()
    wait_until(in_workspace(ws, "on").exists)
    terminal.enter("n")
    terminal.expect("turn 1")
    assert re.search(r"^\? y: yes.*\n\? Allow: n\nagentd: .*:8080", terminal.text, re.M)


def test_inert_blanks_that_a_shell_reads_otherwise_are_shown(ws):
    ws.script(call("run_bash", command="echo a\u00a0# ; touch b\necho \\ \ntouch c"))
    terminal = start(ws)
    terminal.enter("go")
    terminal.expect("│ echo a\\u{a0}# ; touch b\n│ echo \\\\x20\n│ touch c\n")


def test_inert_a_long_reason_cannot_push_the_command_out_of_sight(ws):
    ws.configure(f'ask run "touch {"*" * 1000}"')
    ws.script(call("run_bash", command="touch made"))
    terminal = start(ws, columns=40, rows=24)
    terminal.enter("go")
    terminal.expect(ALLOW)
    assert "scroll up" in "".join(terminal.screen.display)


@pytest.mark.parametrize("step", [stall("partial "), call("run_bash", command="touch partial")])
def test_ctrl_c_drops_what_was_typed_ahead(ws, step):
    typed = threading.Event()
    ws.script(lambda request: typed.wait() and step, say("heard"))
    terminal = start(ws)
    terminal.enter("go")
    wait_until(lambda: ws.model.bodies)
    terminal.enter("and then this")
    typed.set()
    terminal.expect("partial")
    terminal.send("\x03")
    terminal.expect("stopped")
    terminal.prompt()
    assert [record["text"] for record in ws.log("user_message")] == ["go"]


def test_a_question_is_shown_again_after_ctrl_z(ws):
    ws.script(call("run_bash", command="touch made"), say("done"))
    terminal = start(ws, columns=50)
    terminal.enter("go")
    terminal.expect(ALLOW)
    terminal.send("\x1a")
    assert os.WIFSTOPPED(os.waitpid(terminal.process.pid, os.WUNTRACED)[1])
    terminal.process.send_signal(signal.SIGCONT)
    terminal.expect("│ touch made")
    terminal.answer("y")
    terminal.expect("turn 1")
    terminal.process.terminate()
    terminal.expect(f"agentctl undo {ws.session} all")


@pytest.mark.parametrize("busy", [False, True])
def test_abort_ends_a_session_that_a_shell_has_suspended(ws, busy):
    ws.script(stall("partial "))
    shell = ["bash", "--norc", "-i", "-c", '"$0"; echo back $?; read -r; echo "read $REPLY"']
    terminal = Terminal(lambda prefix, **options: ws.popen(prefix=prefix + shell, **options))
    terminal.prompt()
    if busy:
        terminal.enter("go")
        terminal.expect("partial")
    terminal.send("\x1a")
    terminal.expect("back 147")
    result = ws.ctl("abort", "last")
    assert (result.status, result.stdout) == (0, f"{ws.session}: aborted\n")
    assert ws.log()[-1]["status"] == 143
    assert terminal.modes() == terminal.modes_before
    terminal.enter("mine")
    terminal.expect("read mine")
    terminal.close()


def test_abort_ends_a_session_whose_output_nobody_reads(ws):
    ws.script(reply("x" * 300_000, call("run_bash", command="touch on; sleep 999")))
    unread, output = os.pipe()
    process = ws.popen("-j", "-m", "contained", "-p", "go", stdout=output,
                       stderr=subprocess.DEVNULL)
    wait_until(in_workspace(ws, "on").exists)
    assert ws.ctl("abort", "last").stdout == f"{ws.session}: aborted\n"
    assert process.wait() == 143
    assert ws.log()[-1]["event"] == "session_end"
    os.close(unread)
    os.close(output)
