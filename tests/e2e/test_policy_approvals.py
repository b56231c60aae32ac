"""agentd-policy's questions, answered at a terminal."""
import re

from harness import call, reply, say


def bash(command):
    return call("run_bash", command=command)


def begin(ws, *steps, flags=()):
    ws.script(*steps, say("All over."))
    terminal = ws.terminal(*flags)
    terminal.prompt()
    terminal.enter("go")
    return terminal


def finish(terminal):
    terminal.expect("All over.")
    assert terminal.leave() == 0


def answers(ws):
    return [record.get("answer") for record in ws.log("permission_decision")]


def files(ws):
    return sorted(path.name for path in ws.project.iterdir())


def test_mediated_once_is_once_and_no_carries_a_comment(ws):
    terminal = begin(ws, bash("touch a"), bash("touch b"))
    terminal.expect("touch a")
    terminal.answer("y")
    terminal.answer("n call it c")
    finish(terminal)
    assert files(ws) == ["a"] and answers(ws) == ["once", "no"]
    assert ws.results()[1].endswith("<agentd:user_input>\ncall it c\n</agentd:user_input>")


def test_a_patch_too_large_to_show_fails_even_if_it_needs_leave_to_read(ws):
    ws.configure("tools apply_patch", "ask read notes when tainted")
    ws.write("notes", "a\n")
    for name in "xy":
        ws.write(name, ("z" * 99 + "\n") * 50_000)
    ws.script(say("Read."))
    assert ws.run("-p", "see", input="this taints").status == 0
    terminal = begin(ws, call("apply_patch", input=(
        "*** Begin Patch\n*** Update File: notes\n-a\n+b\n"
        "*** Delete File: x\n*** Delete File: y\n*** End Patch\n")), flags=["-r", "last"])
    terminal.answer("y")
    finish(terminal)
    assert "too large to show" in ws.results()[0] and files(ws) == ["notes", "x", "y"]


def test_mediated_a_grant_lifts_only_the_modes_ask_and_expires(ws):
    ws.configure('ask run "touch ruled"')
    terminal = begin(ws, bash("touch a"), bash("touch b"), bash("touch x; touch ruled"),
                     bash("touch c; mkdir d"))
    terminal.expect("run touch *")
    terminal.answer("s")
    terminal.answer("n")
    terminal.expect("run mkdir *")
    terminal.answer("n")
    finish(terminal)
    assert answers(ws) == ["session", "grant", "no", "no"]
    ws.script(bash("touch e"), say("done"))
    assert ws.run("-r", "last", "-p", "more").status == 4
    assert files(ws) == ["a", "b"]


def test_a_write_shows_its_diff_and_fails_if_the_file_then_changes(ws):
    ws.write("a", "old\n")
    terminal = begin(ws, call("write_file", path="a", content="new\n"),
                     call("write_file", path="b", content="x"),
                     call("write_file", path="a", content=""))
    terminal.expect("-old")
    terminal.expect("+new")
    ws.write("a", "the user's\n")
    terminal.answer("s")
    terminal.expect("emptying an existing file")
    terminal.answer("n")
    finish(terminal)
    assert ws.read("a") == "the user's\n" and ws.read("b") == "x"


def test_an_approved_search_sees_what_was_asked_about(ws):
    ws.write("logs/a", "needle one\n")
    ws.write("logs/.env", "needle two\n")
    ws.configure("ask read logs/", "deny read .env")
    terminal = begin(ws, *(call("grep", pattern="needle", path=path)
                           for path in ("logs", "logs/a", "logs/.env")))
    terminal.answer("y")
    finish(terminal)
    folder, approved, denied = ws.results()
    assert "name one file" in folder and "needle one" in approved and "Denied" in denied


def test_skipping_permissions_never_asks(ws):
    finish(begin(ws, bash("git reset --hard"), flags=["-m", "dangerouslySkipPermissions"]))
    assert answers(ws) == ["unavailable"] and "never asks" in ws.results()[0]


def test_mediated_a_cancel_refuses_the_rest_of_the_reply(ws):
    terminal = begin(ws, reply("", bash("touch a"), call("todo_list")))
    terminal.expect("Allow:")
    terminal.send("\x03")
    terminal.prompt()
    terminal.enter("again")
    finish(terminal)
    assert files(ws) == []
    assert [r["permitted"] for r in ws.log("permission_decision")] == [False, False]


def test_a_plan_is_approved_before_each_turns_first_action(ws):
    terminal = begin(ws, call("write_scratchpad", content="Step one: tidy."),
                     call("todo_append", id="1", content="Sweep up", status="pending"),
                     bash("touch a"), bash("touch b"), bash("touch c"), say("Half."),
                     bash("touch d"), flags=["--approve-plan", "-m", "contained"])
    terminal.expect("Step one: tidy.")
    terminal.expect("Sweep up")
    terminal.answer("n too vague")
    terminal.answer("y")
    terminal.expect("Half.")
    terminal.prompt()
    terminal.enter("more")
    terminal.answer("n")
    finish(terminal)
    assert files(ws) == ["b", "c"] and "too vague" in ws.results()[2]
    assert [r["comment"] for r in ws.log("plan_rejected")] == ["too vague", ""]
    assert len(ws.log("plan_approved")) == 1


def test_the_user_is_never_shown_an_empty_plan(ws):
    terminal = begin(ws, bash("touch a"), call("write_scratchpad", content="Step one."),
                     bash("touch b"), flags=["--approve-plan", "-m", "contained"])
    terminal.expect("Step one.")
    terminal.answer("y")
    finish(terminal)
    assert files(ws) == ["b"] and "approve a plan first" in ws.results()[0]


def test_mediated_always_stands_in_for_the_mode_and_for_no_rule(ws):
    ws.configure('ask run "touch ruled"', "ask write asked")
    writes = [call("write_file", path=path, content="x") for path in ("w", "x", ".envrc", "asked")]
    terminal = begin(ws, bash("touch a"), bash("touch b"), bash("touch ruled"), *writes)
    terminal.expect('permit run "touch *"')
    terminal.answer("a")
    terminal.answer("n")
    terminal.expect("permit write *")
    terminal.answer("a")
    terminal.answer("n")
    finish(terminal)
    assert answers(ws) == ["always", None, "no", "always", None, None, "no"]
    ws.task(bash("touch c"), bash("touch ruled"), *writes, mode="default", status=4)
    assert files(ws) == ["a", "b", "c", "w", "x"]


def test_gated_approving_a_write_that_the_host_would_run_does_not_apply_it(ws):
    ws.configure("ask write @host-run")
    terminal = begin(ws, call("write_file", path=".envrc", content="x\n"))
    terminal.expect(re.compile(r"waits\s+to\s+be\s+applied"))
    terminal.answer("y")
    terminal.expect("All over.")
    terminal.until(lambda: ws.log("waiting"), "held file")
    assert files(ws) == []
    terminal.answer("y")
    assert terminal.leave() == 0 and files(ws) == [".envrc"]


def test_secrets_an_approved_read_gives_the_file_to_that_call_alone(ws):
    ws.write("private.txt", "the crown jewels\n")
    ws.configure("ask read private.txt")
    terminal = begin(ws, call("read_file", path="private.txt"), bash("cat private.txt"),
                     call("grep", pattern="crown", path="private.txt"), flags=["-m", "contained"])
    terminal.answer("y")
    terminal.answer("y")
    finish(terminal)
    assert ["jewels" in result for result in ws.results()] == [True, False, True]


def test_an_answer_is_the_users_own_word(ws):
    terminal = begin(ws, call("ask_question", question="Where are the keys?"),
                     bash("ls ~/.ssh/"), flags=["-m", "contained"])
    terminal.expect("Where are the keys?")
    terminal.answer("in ~/.ssh")
    finish(terminal)
    assert "in ~/.ssh\n</agentd:user_input>" in ws.results()[0]
    ws.script(bash("ls ~/.ssh/"), say("done"))
    assert ws.run("-r", "last", "-m", "contained", "-p", "again").status == 0
    assert ws.log("intent_drift_suspected") == []


def test_a_limit_can_be_extended(ws):
    terminal = begin(ws, bash("touch a"), bash("touch b"), bash("touch c"),
                     flags=["-m", "contained", "--max-tool-calls", "1"])
    terminal.expect("limit tool-calls 1 is reached")
    terminal.answer("y")
    terminal.expect("limit tool-calls 2 is reached")
    terminal.answer("n")
    terminal.leave()
    assert files(ws) == ["a", "b"]
    assert [r["extended"] for r in ws.log("iteration_cap_hit")] == [True, False]


def test_the_users_own_command_asks_nothing_but_obeys_a_deny(ws):
    ws.script(say("All over."))
    terminal = ws.terminal()
    for line, shown in [("!echo $((6 * 7))", "42"), ("!sudo id", "Denied")]:
        terminal.prompt()
        terminal.enter(line)
        terminal.expect(shown)
    terminal.prompt()
    terminal.enter("and?")
    finish(terminal)
    assert answers(ws) == ["typed", None]
    assert "\n42\n" in ws.model.requests[0]["messages"][-1]["content"]


def test_a_resume_keeps_unseen_output_and_a_clear_drops_it(ws):
    terminal = ws.terminal()
    for line in ["!echo dropped", "/clear", "!echo kept"]:
        terminal.prompt()
        terminal.enter(line)
        terminal.expect(line)
    assert terminal.leave() == 0
    ws.script(say("done"))
    assert ws.run("-r", "last", "-p", "and?").status == 0
    assert b"echo kept" in ws.model.bodies[0] and b"dropped" not in ws.model.bodies[0]


def test_a_new_mode_holds_from_the_next_call(ws):
    ws.script(bash("touch a"), say("All over."))
    terminal = ws.terminal()
    for line in ["/mode contained", "go"]:
        terminal.prompt()
        terminal.enter(line)
        terminal.expect(line)
    finish(terminal)
    assert files(ws) == ["a"] and answers(ws) == [None]


def test_secrets_a_typed_token_is_not_kept_in_the_history(ws):
    token = "ghp_" + "a1B2" * 9
    ws.script(say("All over."))
    terminal = ws.terminal()
    terminal.prompt()
    terminal.enter(f"use {token} please")
    finish(terminal)
    [history] = (ws.state / "history").iterdir()
    assert history.read_text().startswith("use [REDACTED") and token not in history.read_text()
