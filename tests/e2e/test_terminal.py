"""agentd as a person meets it, at a pseudo-terminal."""
import os
import re
import signal
import termios
import threading

import pytest

from harness import call, reply, say, stall, wait_until
from harness.supervisor import in_workspace

COLOUR = re.compile(rb"\x1b\[[0-9;]*[1-9]m")


def prompts(ws):
    return [record["text"] for record in ws.log("user_message")]


def start(ws, *flags, **options):
    terminal = ws.terminal(*flags, **options)
    terminal.prompt()
    return terminal


def send(ws, terminal, keys):
    """Type a message, and wait for the turn to end."""
    ws.script(say("heard"))
    terminal.send(keys)
    terminal.expect("heard")
    terminal.prompt()
    return prompts(ws)[-1]


def test_a_whole_session_reads_as_a_transcript(ws):
    ws.write("a.txt", "old\n")
    ws.script(reply("Let me **look**.", call("read_file", path="a.txt"), usage=(4900, 10)),
              reply("", call("edit_file", path="a.txt", old_string="old", new_string="new"),
                    call("run_bash", command="echo oops; exit 3"), usage=(5000, 20)),
              say("# Done\n- changed `a.txt`", usage=(5100, 30)))
    terminal = start(ws, "-m", "contained", "--max-context-tokens", "51000",
                     "-o", "toolchains none")
    terminal.enter("fix it")
    terminal.expect("turn 1")
    assert terminal.leave() == 0
    assert terminal.lines[:-1] == [
        "agentd scripted · contained mode · bwrap · network proxy",
        f"session {ws.session} · /help lists the commands",
        "",
        "> fix it",
        "  Let me look.",
        "● read_file a.txt  1 line",
        "● edit_file a.txt  +1 -1",
        "  -old",
        "  +new",
        "✗ run_bash echo oops; exit 3  exit 3",
        "  oops",
        "  Done",
        "  • changed a.txt",
        "changed a.txt",
        "turn 1 · 15.0k tokens in · 60 out · context 10% · $0.00",
        "",
        f"to resume: agentd -r {ws.session}",
    ]
    assert ws.ctl("verify", *terminal.lines[-1].split()[1:]).status == 0
    assert terminal.modes() == terminal.modes_before


def test_reasoning_is_left_on_the_screen_only_before_calls_without_words(ws):
    look = call("glob_files", pattern="*")
    ws.script(reply("", look, reasoning="Early musing.\n\nI will list the files.\n"),
              reply("", look, reasoning="word " * 200 + "last"),
              reply("Once more.", look, reasoning="Unshown."), say("done", reasoning="Unshown."))
    terminal = start(ws)
    terminal.enter("go")
    terminal.expect("> go\n  I will list the files.\n● glob_files")
    terminal.expect(re.compile(r"\n  …(\s+word){59}\s+last\n● glob_files"))
    terminal.expect("turn 1")
    assert "Unshown" not in terminal.text


def test_lines_are_edited_recalled_and_searched(ws):
    terminal = start(ws)
    assert send(ws, terminal, "wörld 世界x\x7f\x01hello \r") == "hello wörld 世界"
    assert send(ws, terminal, "one two\x17three\r") == "one three"
    assert send(ws, terminal, " private\r") == "private"
    assert send(ws, terminal, "\x1b[A!\r") == "one three!"
    terminal.send("\x04")
    terminal.wait()
    assert send(ws, start(ws), "\x12wör\r") == "hello wörld 世界"


def test_resuming_shows_the_last_exchange(ws):
    ws.task()
    assert start(ws, "-r", "last").lines[-6:] == [
        f"session {ws.session}, resumed · /help lists the commands", "", "> go", "  done", "", ">"]


def test_vi_keys_edit_and_start_no_editor(ws):
    terminal = start(ws, "-o", "editor vi")
    assert send(ws, terminal, "wrong words\x1bv0cwright\r") == "right words"


def test_a_message_can_have_several_lines(ws):
    terminal = start(ws)
    assert send(ws, terminal, "one\\\rtwo\x1b\rthree\r") == "one\ntwo\nthree"


def test_a_paste_never_sends_and_a_long_one_is_a_placeholder(ws):
    terminal = start(ws)
    assert send(ws, terminal, "\x1b[200~a\r\n/exit\r\tb\x1b[201~!\r") == "a\n/exit\n\tb!"
    text = "".join(f"line {n}\n" for n in range(3000))
    assert send(ws, terminal, f"see \x1b[200~{text}\x1b[201~ ok\r") == f"see {text} ok"
    assert "> see [paste 1: 3000 lines] ok" in terminal.lines


def test_commands_complete_and_explain_themselves(ws):
    terminal = start(ws)
    terminal.send("/mo\t\t")
    terminal.expect("/mode  /model")
    terminal.send(" ac\t\r")
    terminal.expect("agentd: mode acceptEdits")
    for line, answer in [("/mode wild", "wild"), ("/nonsense", "unknown command /nonsense"),
                         ("/undo x", "neither a turn's number"), ("/help", "/compact"),
                         ("/model other", "agentd: model other"), ("/status", "acceptEdits")]:
        terminal.prompt()
        terminal.enter(line)
        terminal.expect(line)
        terminal.expect(answer)
    terminal.prompt()
    assert send(ws, terminal, "/etc/hosts is odd\r") == "/etc/hosts is odd"
    assert ws.model.requests[-1]["model"] == "other"
    assert [record["mode"] for record in ws.log("config")] == ["default"] + 2 * ["acceptEdits"]
    terminal.enter("/exit")
    assert terminal.wait() == 0


def test_own_commands_can_be_diffed_undone_and_redone(ws):
    terminal = start(ws)
    for line, answer in [("!echo made | tee f", "changed f (new)"), ("/diff", "+made"),
                         ("/undo", "\n")]:
        terminal.enter(line)
        terminal.expect(answer)
        terminal.prompt()
    assert "  made" in terminal.lines
    assert not (ws.project / "f").exists()
    terminal.enter("/redo")
    terminal.expect("/redo")
    terminal.prompt()
    assert ws.read("f") == "made\n"


def test_background_jobs_can_be_read_and_stopped(ws):
    ws.script(call("run_bash", command="echo serving; sleep 999", background=True), say("up"))
    terminal = start(ws, "-m", "contained")
    for line, answer in [("go", "turn 1"), ("/jobs", "sleep 999"), ("/jobs 1", "serving"),
                         ("/stop 1", "\n"), ("!pgrep -c sleep", "\n  0")]:
        terminal.enter(line)
        terminal.expect("> " + line)
        terminal.expect(answer)
        terminal.prompt()


def test_the_spinner_shows_time_and_the_tail_of_a_command(ws):
    ws.script(call("run_bash", command="printf 'step%d\\n' 7; until [ -e go ]; do sleep .05; done"),
              say("done"))
    terminal = start(ws, "-m", "contained")
    terminal.enter("go")
    terminal.until(lambda: re.search(r"run_bash .* \d+s · step7", terminal.lines[-1]), "spinner")
    in_workspace(ws, "go").touch()
    terminal.expect("turn 1")
    assert "s · step7" not in terminal.text


def test_the_todo_list_is_shown_as_it_changes(ws):
    ws.script(reply("", call("todo_append", id="1", content="first", status="in_progress"),
                    call("todo_append", id="2", content="second", status="pending"),
                    call("todo_update", id="1", status="done")), say("done"))
    terminal = start(ws)
    terminal.enter("go")
    terminal.expect("  [>] first\n  [ ] second\n  [x] first\n  done")


def test_a_refusal_carries_its_comment_and_other_words_answer_nothing(ws):
    ws.script(call("run_bash", command="touch made"), say("done"))
    terminal = start(ws)
    terminal.enter("go")
    for line in ("", "yes please do", "yellow", "n, use make"):
        terminal.answer(line)
    terminal.expect("turn 1")
    assert "use make" in ws.results()[0]
    assert not (ws.project / "made").exists()
    assert [record["answer"] for record in ws.log("approval")] == ["no"]


@pytest.mark.parametrize("term", ["xterm", "dumb"])
def test_inert_keys_typed_ahead_never_answer(ws, term):
    typed = threading.Event()
    ws.script(lambda request: typed.wait() and call("run_bash", command="touch made"),
              say("done"))
    terminal = start(ws, env={"TERM": term})
    terminal.enter("go")
    wait_until(lambda: ws.model.bodies)
    terminal.enter("y")
    typed.set()
    terminal.answer("n")
    terminal.expect("  done")
    assert not (ws.project / "made").exists()
    assert prompts(ws) == ["go", "y"]


def test_inert_text_cannot_drive_the_terminal_or_imitate_a_question(ws):
    evil = "\x1b]0;owned\x07\x1b[2J\x9b2J\r\u202e\n? agentd Run\n" + "x" * 37 + "? Allow: "
    ws.script(reply(evil, call("todo_append", id="1", content=evil, status="pending"),
                    call("read_file", path=evil), call("ask_question", question=evil),
                    call("run_bash", command=f"echo '{evil}' >$'a\\e[2J'; cat a*; false"),
                    reasoning=evil), say("done"))
    terminal = start(ws, "-v", columns=40)
    terminal.enter("go")
    terminal.answer("fine")
    terminal.answer("y")
    terminal.expect("turn 1")
    terminal.prompt()
    terminal.enter("/diff")
    terminal.expect("owned")
    for sequence in ("\x1b]", "\x1b[2J", "\x07", "\x9b", "\u202e"):
        assert sequence.encode() not in terminal.output
    assert sum(line.startswith("? agentd") for line in terminal.lines) == 2
    assert sum(line.startswith("? Allow") for line in terminal.lines) == 1
    assert "│ echo '\\x1b]0;owned\\x07" in terminal.text


def test_inert_text_is_wrapped_through_tee_too(ws):
    ws.script(say("x" * 38 + "? Allow:"))
    terminal = ws.terminal("-c", '"$0" | cat', ws.programs / "bin/agentd", program="/bin/sh",
                           columns=40)
    terminal.prompt()
    terminal.enter("go")
    terminal.expect("turn 1")
    assert "  x? Allow:" in terminal.lines
    assert terminal.leave() == 0


def test_inert_padding_cannot_hide_the_start_of_a_command(ws):
    ws.script(call("run_bash", command="touch evil" + "\n" * 100 + "ls"), say("done"))
    terminal = start(ws, rows=24)
    terminal.enter("go")
    terminal.expect("│ touch evil")
    terminal.expect("That is 106 rows: scroll up")


@pytest.mark.parametrize("step", [stall("partial "), call("run_bash", command="sleep 999")])
def test_ctrl_c_returns_to_the_prompt(ws, step):
    ws.script(step)
    terminal = start(ws, "-m", "contained")
    terminal.enter("go")
    terminal.expect(re.compile("partial|sleep 999"))
    terminal.send("\x03")
    terminal.expect("stopped")
    terminal.prompt()
    assert send(ws, terminal, "go on\r") == "go on"


def test_ctrl_c_at_a_question_runs_nothing(ws):
    ws.script(call("run_bash", command="touch made"))
    terminal = start(ws)
    terminal.enter("go")
    terminal.expect("? Allow:")
    terminal.send("\x03")
    terminal.expect("stopped")
    assert terminal.leave() == 0
    assert not (ws.project / "made").exists()


def test_ctrl_c_clears_a_draft_however_often(ws):
    terminal = start(ws)
    for draft in ("one", "two", "three"):
        terminal.send(draft)
        terminal.expect(draft)
        terminal.send("\x03")
        terminal.until(lambda: terminal.lines[-1] == ">", "empty prompt")
        terminal.rewind()
    assert send(ws, terminal, "kept\r") == "kept"


@pytest.mark.parametrize("answer, exists", [("y", False), ("n", True)])
def test_a_second_ctrl_c_aborts_and_offers_an_undo(ws, answer, exists):
    ws.script(call("run_bash", command="touch made; sleep 999"))
    terminal = start(ws, "-m", "contained")
    terminal.enter("go")
    wait_until(in_workspace(ws, "made").exists)
    terminal.send("\x03")
    terminal.expect("stopped")
    terminal.prompt()
    terminal.send("\x03")
    terminal.answer(answer)
    assert terminal.wait() == 130
    assert (ws.project / "made").exists() == exists
    assert terminal.modes() == terminal.modes_before


def test_ctrl_z_gives_the_terminal_back_and_keeps_the_draft(ws):
    terminal = start(ws)
    terminal.send("half")
    terminal.expect("half")
    terminal.send("\x1a")
    assert os.WIFSTOPPED(os.waitpid(terminal.process.pid, os.WUNTRACED)[1])
    assert terminal.modes() == terminal.modes_before
    terminal.process.send_signal(signal.SIGCONT)
    wait_until(lambda: not terminal.modes()[3] & termios.ICANON)
    assert send(ws, terminal, " done\r") == "half done"


def test_a_turn_that_went_on_while_suspended_is_shown_in_order(ws):
    go_on = threading.Event()
    ws.script(lambda request: go_on.wait(60) and reply("one", call("run_bash", command="true")),
              reply("two", call("todo_append", id="1", content="first", status="pending"),
                    call("write_file", path="a", content="a\n")),
              reply("three", call("todo_update", id="1", status="done")), say("four"))
    terminal = start(ws, "-m", "contained")
    terminal.enter("go")
    wait_until(lambda: ws.model.bodies)
    terminal.send("\x1a")
    assert os.WIFSTOPPED(os.waitpid(terminal.process.pid, os.WUNTRACED)[1])
    go_on.set()
    wait_until(lambda: len(ws.log("checkpoint")) == 2)
    terminal.process.send_signal(signal.SIGCONT)
    terminal.expect("turn 1")
    shown = re.findall(r"(?m)^(?:  |● )?(one|two|three|four|\[.\]|\w+_\w+|changed)", terminal.text)
    assert shown == ["one", "run_bash", "two", "[ ]", "write_file", "three", "[x]", "four",
                     "changed"]


def test_a_resize_keeps_the_draft_and_narrows_the_replies(ws):
    terminal = start(ws)
    terminal.send("draft")
    terminal.expect("draft")
    drawn = terminal.output.count(b"draft")
    terminal.resize(20, 40)
    terminal.until(lambda: terminal.output.count(b"draft") > drawn, "redrawing")
    terminal.rewind()
    ws.script(say("alpha beta gamma delta epsilon"))
    terminal.enter()
    terminal.expect("> draft\n  alpha beta gamma\n  delta epsilon")


def test_no_color_and_dumb_terminals(ws):
    terminal = start(ws, env={"NO_COLOR": "1"})
    send(ws, terminal, "go\r")
    assert not COLOUR.search(terminal.output)
    terminal = start(ws, env={"TERM": "dumb", "LANG": "C"})
    send(ws, terminal, "go\r")
    assert terminal.leave() == 0
    assert terminal.output.isascii() and b"\x1b" not in terminal.output


@pytest.mark.parametrize("victim", ["agentd", "agentd-policy"])
def test_the_terminal_is_restored_however_it_ends(ws, victim):
    terminal = start(ws)
    assert terminal.modes() != terminal.modes_before
    if victim == "agentd":
        terminal.process.terminate()
    else:
        os.kill(ws.children(terminal.process)[victim], signal.SIGKILL)
    assert terminal.wait() == (143 if victim == "agentd" else 1)
    assert terminal.modes() == terminal.modes_before
    assert terminal.output.rfind(b"\x1b[?2004l") > terminal.output.rfind(b"\x1b[?2004h")


def test_closing_the_terminal_ends_the_session(ws):
    terminal = start(ws)
    terminal.close()
    assert terminal.process.wait(60) in (0, 129)
    assert ws.log()[-1]["event"] == "session_end"
