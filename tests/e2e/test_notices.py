"""agentd's own remarks, when they come while the model is speaking."""
import threading
import time

import pytest

from harness import call, pause, wait_until


def interrupted_reply(ws, rest):
    """Half a line is on the screen, and a job has caused a notice.  go_on sends the rest."""
    go_on = threading.Event()
    ws.script(call("run_bash", background=True,
                   command="until [ -e now ]; do sleep 0.02; done; touch .envrc; sleep 600"),
              pause("the first half ", lambda: go_on.wait(60), rest))
    terminal = ws.terminal("-m", "contained")
    terminal.prompt()
    terminal.enter("go")
    terminal.expect("the first half")
    ws.write("now", "")
    wait_until(lambda: ws.log("set_aside"))
    return terminal, go_on


@pytest.mark.parametrize("rest", ["and the second", "and the second\nAnother line"])
def test_a_notice_waits_for_the_end_of_the_line(ws, rest):
    terminal, go_on = interrupted_reply(ws, rest)
    time.sleep(0.2)  # from the log to agentd
    go_on.set()
    terminal.expect("Put back")
    assert "  the first half and the second\nagentd: set aside .envrc" in terminal.text


def test_inert_an_endless_line_cannot_hide_a_notice(ws):
    terminal, go_on = interrupted_reply(ws, "and the second")
    terminal.expect("\nagentd: set aside .envrc")
    go_on.set()
    terminal.expect("\n  and the second\n")
