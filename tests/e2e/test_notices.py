"""agentd's own remarks, when they come while the model is speaking."""
import pytest

from harness.audit import fields
from harness.supervisor import deliver, in_a_reply


@pytest.mark.parametrize("rest", ["and the second", "and the second\nAnother line"])
def test_a_notice_waits_for_the_end_of_the_line(ws, rest):
    agentd = in_a_reply(ws, "the first half ")
    deliver(agentd.tree, "notice", text="a.c waits")
    agentd.llm.send("reply_text", text=rest)
    agentd.llm.send("reply_end")
    agentd.policy.send("turn_end")
    agentd.terminal.expect("a.c waits")
    assert "  the first half and the second\nagentd: a.c waits" in agentd.terminal.text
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
    agentd = in_a_reply(ws, "the first half ")
    agentd.tree.send("notice", text="a.c waits")
    agentd.terminal.expect("\nagentd: a.c waits")
    agentd.llm.send("reply_text", text="and the second\n")
    agentd.terminal.expect("\n  and the second")
    agentd.close()
