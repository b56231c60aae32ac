"""At a pseudo-terminal: modes, plans, "always", paths, images, skills and earlier prompts."""
import base64
import json
import re

import pytest

from harness import call, say
from harness.supervisor import at_the_prompt, in_a_reply, skip_to

PNG = base64.b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQ"
                       "AAAABJRU5ErkJggg==")
SHIFT_TAB = "\x1b[Z"


def start(ws, *flags, **options):
    terminal = ws.terminal(*flags, **options)
    terminal.prompt()
    return terminal


def turn(ws, terminal, line, *steps):
    ws.script(*steps, say("heard"))
    terminal.enter(line)
    terminal.expect("  heard")
    terminal.prompt()


def shows(terminal, *last_lines):
    terminal.until(lambda: terminal.lines[-len(last_lines):] == list(last_lines), last_lines)


def test_shift_tab_goes_round_the_modes_and_keeps_the_line(ws):
    terminal = start(ws)
    terminal.send("look")
    for mode in ("acceptEdits", "contained", "plan", None, "acceptEdits"):
        terminal.send(SHIFT_TAB)
        terminal.until(lambda: terminal.lines[-2].partition(" mode:")[0] == (mode or ""), mode)
    turn(ws, terminal, " here")
    assert [record["mode"] for record in ws.log("config")] == ["default", "acceptEdits"]
    assert ws.log("user_message")[0]["text"] == "look here"


@pytest.mark.parametrize("flags, keys", [([], "/plan add a file"), (["-m", "plan"], "add a file"),
                                         ([], SHIFT_TAB + "add a file")])
def test_approving_a_plan_returns_to_the_earlier_mode_and_starts_the_work(ws, flags, keys):
    ws.configure("mode contained")
    write = call("write_file", path="a.txt", content="new\n")
    ws.script(write, say("I will add a.txt."), say("I will add only a.txt."), write, say("added"))
    terminal = start(ws, *flags)
    terminal.enter(keys)
    terminal.expect("I will add a.txt.")
    terminal.answer("n keep it small")
    terminal.expect("I will add only a.txt.")
    terminal.expect("in contained mode")
    assert not (ws.project / "a.txt").exists() and b"keep it small" in ws.model.bodies[-1]
    terminal.answer("y")
    terminal.expect("  added")
    assert terminal.leave() == 0
    assert ws.read("a.txt") == "new\n"
    assert [(r["kind"], r["answer"]) for r in ws.log("approval")] == [("plan", "no"),
                                                                      ("plan", "once")]


def test_an_empty_plan_is_not_put_to_the_user(ws):
    agentd = at_the_prompt(ws, "-m", "plan")
    agentd.terminal.enter("go")
    skip_to(agentd.policy, "turn_start")
    agentd.llm.send("reply_begin")
    agentd.llm.send("reply_text", text="some thought", is_reasoning=1)
    agentd.llm.send("reply_text", text=" \n")
    agentd.llm.send("reply_end")
    agentd.policy.send("turn_end")
    agentd.terminal.expect("turn 0")
    agentd.terminal.prompt()
    assert "Carry out" not in agentd.terminal.text
    agentd.close()


def test_always_lasts_until_the_rule_is_removed(ws):
    touch = call("run_bash", command="touch a")
    ws.script(touch, say("first"))
    terminal = ws.terminal("go")
    rule = terminal.expect(re.compile(r"a adds, for this project: (permit run .*)\n"))[1]
    terminal.answer("a")
    terminal.expect("first")
    terminal.prompt()
    turn(ws, terminal, "again", touch)
    terminal.enter("/rules")
    terminal.expect(f"/rules\n  {rule}\n")
    assert terminal.leave() == 0
    assert [path.name for path in ws.project.iterdir()] == ["a"]
    ws.task(touch, mode="default")
    assert ws.ctl("rules", "remove", "1").status == 0
    ws.task(touch, mode="default", status=4)


def test_always_stores_nothing_but_permits(ws):
    agentd = in_a_reply(ws, "hm\n")
    agentd.policy.send("ask", id=1, title="Run this?", body="make", rules="network bridge")
    agentd.terminal.answer("a")
    assert skip_to(agentd.policy, "answer")["answer"] == 1
    assert [path.read_text() for path in ws.state.glob("rules/*")] == [""]
    agentd.close()


def test_tab_completes_paths_and_offers_no_hidden_name(ws):
    for path in ("src/parse.c", "src/parse.h", "src/my notes.md", "src/.env", "src/.editorconfig",
                 "src/private/key", "src/new\x1bline"):
        ws.write(path, "words of " + path)
    (ws.project / "out").symlink_to(ws.config)
    terminal = start(ws, "-o", "deny read src/private/")
    for keys, lines in [("see @s\t", ["> see @src/"]),
                        ("\t", ["  @src/my\\ notes.md  @src/parse.c  @src/parse.h", "> see @src/"]),
                        ("m\tand src/.\t", ["> see @src/my\\ notes.md and src/.editorconfig"]),
                        ("out/\t ../\t.",
                         ["> see @src/my\\ notes.md and src/.editorconfig out/ ../."])]:
        terminal.send(keys)
        shows(terminal, *lines)
    terminal.rewind()
    turn(ws, terminal, "")
    assert b"words of src/my notes.md" in ws.model.bodies[0]


def test_mentions_are_the_words_that_start_with_an_at(ws):
    agentd = at_the_prompt(ws)
    agentd.terminal.enter('see @a.c, (@b/c.h) and @"d e.txt"; not me@host or @ alone; @a.c?')
    assert skip_to(agentd.policy, "turn_start")["mentions"] == b"a.c\0b/c.h\0d e.txt\0"
    agentd.close()


def test_a_mention_attaches_a_file_or_image_unless_it_is_hidden(ws):
    ws.write("a.txt", "plain words")
    ws.write(".env", "hidden words")
    ws.write("shot.png", PNG)
    turn(ws, start(ws), "see @a.txt @.env @shot.png @Override")
    body = json.dumps(ws.model.requests[0])
    assert "plain words" in body and base64.b64encode(PNG).decode() in body
    assert "hidden words" not in body


def test_an_image_goes_with_the_first_message_only(ws):
    (ws.root / "shot.png").write_bytes(PNG)
    terminal = start(ws, "-i", ws.root / "shot.png")
    turn(ws, terminal, "what is this?")
    turn(ws, terminal, "and now?")
    assert [json.dumps(request).count(base64.b64encode(PNG).decode())
            for request in ws.model.requests] == [1, 1]


@pytest.mark.parametrize("content, words", [(None, "No such file"), (b"text", "PNG"),
                                            (PNG + bytes(7 << 20), "larger than 7 MiB")],
                         ids=["missing", "text", "large"])
def test_a_bad_image_is_refused_at_the_start(ws, content, words):
    if content is not None:
        ws.write("shot.png", content)
    result = ws.run("-i", "shot.png", "-p", "look")
    assert result.status == 2 and "-i shot.png: " in result.stderr and words in result.stderr


def test_a_skill_is_listed_completed_and_called_by_its_name(ws):
    for name in ("release", "undo"):
        ws.write(f".agents/skills/{name}/SKILL.md",
                 f"---\nname: {name}\ndescription: How to {name}\n---\nSteps to {name}.\n")
    terminal = start(ws)
    turn(ws, terminal, "hello")
    terminal.enter("/help")
    terminal.expect(re.compile(r"/release +How to release"))
    terminal.prompt()
    turn(ws, terminal, "/rel\t1.2")
    assert "How to undo" not in terminal.text
    assert [b"Steps to release." in body for body in ws.model.bodies] == [False, True]
    assert ws.log("user_message")[-1]["text"] == "/release 1.2"


def test_a_task_starts_the_session_and_c_continues_it(ws):
    for task in ("the first task", "the second task"):
        ws.script(say("heard"))
        terminal = ws.terminal(task)
        terminal.expect(f"> {task}\n  heard")
        assert terminal.leave() == 0
    second = ws.session
    terminal = start(ws)
    terminal.enter("/resume")
    terminal.expect(re.compile(f"{second}  .*  the second task\n.*  the first task\n"))
    assert terminal.leave() == 0
    terminal = start(ws, "-c")
    assert f"session {second}, resumed" in terminal.text


def test_piped_lines_never_follow_a_task_as_typed_words(ws):
    result = ws.run("review this", input="!touch made\n")
    assert result.status == 2 and "give a task with -p" in result.stderr


def test_rewind_takes_back_the_conversation_and_the_files(ws):
    terminal = start(ws, "-m", "contained")
    for name in ("one", "two", "three"):
        turn(ws, terminal, f"make {name}", call("write_file", path=name, content="x\n"))
    assert terminal.leave() == 0
    terminal = start(ws, "-m", "contained", "-c")
    terminal.enter("/rewind")
    terminal.expect("1  make one\n    2  make two\n    3  make three\n")
    terminal.prompt()
    terminal.enter("/rewind 2")
    terminal.expect("back to before turn 2\n\n> make two")
    assert [path.name for path in ws.project.iterdir()] == ["one"]
    turn(ws, terminal, " again")
    body = ws.model.bodies[-1]
    assert b"make one" in body and body.count(b"make two") == 1 and b"make three" not in body
    terminal.enter("/rewind 3")
    terminal.expect('no message began turn "3"')


def test_secrets_typed_at_the_prompt_are_in_no_file(ws):
    key, token = "a-configured-key-of-no-known-form", "ghp_" + "a1B2" * 9
    terminal = start(ws, env={"AGENTD_API_KEY": key})
    turn(ws, terminal, f"my key is {key}")
    terminal.enter(f"!echo {token} >/dev/null")
    terminal.expect("/dev/null")
    assert terminal.leave() == 0
    [history] = ws.state.glob("history/*")
    assert b"my key is " in history.read_bytes() and b"!echo " in history.read_bytes()
    for path in ws.state.rglob("*"):
        if path.is_file():
            assert key.encode() not in path.read_bytes(), path
            assert token.encode() not in path.read_bytes(), path
    assert ws.ctl("prune", "0").status == 0
    assert not [*ws.state.glob("history/*"), *ws.state.glob("sessions/*")]


@pytest.mark.parametrize("answer, whole", [("y", True), ("n", False)])
def test_the_root_is_asked_once_for_each_project(ws, answer, whole):
    ws.write(".git/HEAD", "ref: refs/heads/main\n")
    folder = ws.write("lib/a.txt").parent
    for first in (True, False):
        terminal = ws.terminal(cwd=folder)
        if first:
            terminal.answer(answer)
        assert terminal.leave() == 0
        assert ws.log("session_start")[0]["project"] == str(ws.project if whole else folder)
    ws.script(say("done"))
    other = ws.run("-p", "go", cwd=ws.write("doc/a.txt").parent)
    assert other.status == 0 and "root repository" in other.stderr
