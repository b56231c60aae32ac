"""agentd's own remarks, when they come while the model is speaking."""
import threading

import pytest

from harness import call, pause
from harness.audit import fields
from harness.supervisor import deliver, in_a_reply


@pytest.mark.parametrize("rest", ["and the second", "and the second\nAnother line"])
def test_a_notice_waits_for_the_end_of_the_line(ws, rest):
    agentd = in_a_reply(ws, "the first half ")
    deliver(agentd.tree, "set_aside", path=".envrc")
    agentd.llm.send("reply_text", text=rest)
    agentd.llm.send("reply_end")
    agentd.policy.send("turn_end")
    agentd.terminal.expect("Put back")
    assert "  the first half and the second\nagentd: set aside .envrc" in agentd.terminal.text
    agentd.close()


def test_a_list_of_changes_waits_for_the_end_of_the_line(ws):
    agentd = in_a_reply(ws, "the first half ")
    deliver(agentd.tree, "show_changes", total=1,
            files=fields(("", [("path", "a.c"), ("change", "modified")])))
    agentd.llm.send("reply_text", text="and the second")
    agentd.llm.send("reply_end")
    agentd.terminal.expect("changed a.c")
    assert "  the first half and the second\nagentd: changed a.c" in agentd.terminal.text
    agentd.close()


def test_inert_an_endless_line_cannot_hide_a_notice(ws):
    go_on = threading.Event()
    ws.script(call("run_bash", background=True,
                   command="until [ -e now ]; do sleep 0.02; done; touch .envrc; sleep 600"),
              pause("the first half ", lambda: go_on.wait(60), "and the second"))
    terminal = ws.terminal("-m", "contained")
    terminal.prompt()
    terminal.enter("go")
    terminal.expect("the first half")
    ws.write("now", "")
    terminal.expect("\nagentd: set aside .envrc")
    go_on.set()
    terminal.expect("\n  and the second\n")
