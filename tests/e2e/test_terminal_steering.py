"""Typing at a pseudo-terminal while a turn is under way."""
import re
import threading

import pytest

from harness import call, pause, say, stall, wait_until
from harness.images import png
from harness.supervisor import deliver, in_a_reply, skip_to


def start(ws, *flags, **options):
    terminal = ws.terminal("-m", "contained", *flags, **options)
    terminal.prompt()
    terminal.enter("go")
    return terminal


def last_user_message(request):
    return str([m for m in request["messages"] if m["role"] == "user"][-1]["content"])


def held(step):
    """A step that the model plays only once the event is set."""
    event = threading.Event()
    return event, lambda body: event.wait(60) and step


def test_a_queued_line_reaches_the_next_request_as_the_users_words(ws):
    release, step = held(call("glob_files", pattern="*"))
    ws.script(step, say("heard"))
    terminal = start(ws)
    wait_until(lambda: ws.model.bodies)
    terminal.send("use tabz")
    terminal.expect("> use tabz")
    terminal.enter("\x7fs")
    terminal.rewind()
    terminal.expect("queued: use tabs")
    release.set()
    terminal.expect("turn 1")
    assert terminal.leave() == 0
    assert len(ws.model.requests) == 2
    assert "use tabs" in last_user_message(ws.model.requests[1])
    assert re.search(r"\n> go\n● glob_files.*\n> use tabs\n  heard\nturn 1", terminal.text)
    assert "queued" not in terminal.text


def test_a_line_that_no_request_took_starts_the_next_turn(ws):
    release, step = held(say("first"))
    ws.script(step, say("second"))
    terminal = start(ws)
    wait_until(lambda: ws.model.bodies)
    terminal.enter("and more")
    terminal.expect("queued: and more")
    release.set()
    terminal.rewind()
    terminal.expect(re.compile(r"first\n(turn 1.*\n\n)?> and more\n  second"))
    assert ws.model.bodies[-1].count(b"and more") == 1


def test_output_passes_above_the_line_being_typed(ws):
    go_on = threading.Event()
    ws.script(pause("the first half ", lambda: go_on.wait(60), "and the second"), say("heard"))
    terminal = start(ws, columns=40)
    terminal.expect("the first half")
    draft = "a line that is longer than the window is wide"
    terminal.send(draft + "\x01")
    terminal.expect("is wide")
    go_on.set()
    terminal.rewind()
    terminal.expect("\n  the first half and the second\nturn 1")
    terminal.enter("it is ")
    terminal.expect("heard")
    assert ws.log("user_message")[-1]["text"] == "it is " + draft
    assert terminal.text.count("a line that") == 1


def test_escape_stops_the_turn_and_sends_what_is_queued(ws):
    ws.script(stall("the wrong way\n"), say("the right way"))
    terminal = start(ws)
    terminal.expect("the wrong way")
    terminal.enter("not that")
    terminal.expect("queued: not that")
    terminal.send("\x1b")
    terminal.rewind()
    terminal.expect("agentd: stopped\n")
    terminal.expect("> not that\n  the right way")
    assert terminal.leave() == 0


def test_ctrl_c_drops_the_queue_and_keeps_what_is_typed_after_it(ws):
    agentd = in_a_reply(ws, "hm\n")
    agentd.terminal.send("queued\rdraft")
    agentd.terminal.expect("queued: queued\n> draft")
    agentd.terminal.send("\x03")
    skip_to(agentd.policy, "cancel")
    agentd.terminal.send("next")
    agentd.terminal.rewind()
    agentd.terminal.expect("> next")
    agentd.policy.send("steer_taken", count=1)
    agentd.policy.send("turn_end")
    agentd.terminal.rewind()
    agentd.terminal.expect("turn 0")
    agentd.terminal.enter()
    assert skip_to(agentd.policy, "turn_start")["text"] == b"next"
    agentd.close()


def test_ctrl_d_leaves_once_the_turn_is_over(ws):
    release, step = held(say("first"))
    ws.script(step)
    terminal = start(ws)
    wait_until(lambda: ws.model.bodies)
    terminal.send("\x04")
    terminal.expect("queued: /exit")
    release.set()
    assert terminal.wait() == 0 and "  first" in terminal.lines


def test_escape_at_a_question_runs_nothing(ws):
    ws.script(call("run_bash", command="touch made"))
    terminal = start(ws, "-m", "default")
    terminal.expect("? Allow:")
    terminal.send("\x1b")
    terminal.expect("agentd: stopped")
    assert terminal.leave() == 0
    assert not (ws.project / "made").exists() and len(ws.model.requests) == 1


def test_commands_that_show_run_at_once_and_the_others_wait(ws):
    release, step = held(say("first"))
    ws.script(step, say("second"))
    terminal = start(ws)
    wait_until(lambda: ws.model.bodies)
    terminal.send("/status\r/model other\rnow this\r")
    terminal.expect("scripted at")
    terminal.expect("queued: /model other\nqueued: now this")
    release.set()
    terminal.rewind()
    terminal.expect("second")
    assert [request["model"] for request in ws.model.requests] == ["scripted", "other"]
    assert b"/model" not in ws.model.bodies[-1]


@pytest.mark.parametrize("typed", ["y\r", "a\r", "y"])
def test_inert_steering_never_answers_a_question(ws, typed):
    agentd = in_a_reply(ws, "hm\n")
    agentd.terminal.send(typed)
    agentd.terminal.expect(re.compile(r"^(queued:|>) [ya]$", re.M))
    deliver(agentd.policy, "ask", id=7, title="Run this?", body="make", rules="permit run make")
    agentd.terminal.rewind()
    agentd.terminal.expect(re.compile(r"^\? Allow:\Z", re.M))
    agentd.terminal.enter()
    agentd.terminal.answer("n")
    assert skip_to(agentd.policy, "answer")["answer"] == 0
    agentd.close()


def test_inert_a_queued_line_and_a_draft_cannot_drive_the_terminal(ws):
    agentd = in_a_reply(ws, "hm\n")
    agentd.terminal.send("\x1b[200~a\x1b]0;title\x07\x1b[201~\r\x1b[200~b\x1b[2J\x1b[201~")
    agentd.terminal.expect("queued: a\\x1b]0;title\\x07\n> b\\x1b[2J")
    assert b"\x1b]" not in agentd.terminal.output and b"\x1b[2J" not in agentd.terminal.output
    agentd.close()


def test_policy_cannot_take_more_lines_than_were_sent(ws):
    agentd = in_a_reply(ws, "hm\n")
    agentd.policy.send("steer_taken", count=1)
    agentd.terminal.expect("more than were sent")
    assert agentd.terminal.wait() == 1
    agentd.close()


def test_a_queued_line_attaches_the_files_that_it_names(ws):
    ws.write("notes.txt", "use tabs\n")
    ws.write("shot.png", png())
    ws.write(".env", "hunter2\n")
    release, step = held(call("todo_list"))
    ws.script(step, say("heard"))
    terminal = start(ws)
    wait_until(lambda: ws.model.bodies)
    terminal.enter("see @notes.txt")
    terminal.enter("and @shot.png, @.env")
    terminal.expect("queued: and")
    release.set()
    terminal.expect("turn 1")
    message = last_user_message(ws.model.requests[1])
    assert re.search(r"external_document.*use tabs.*Denied.*user_input>.*see @notes", message)
    assert "image/png" in message and "hunter2" not in message
