"""Seeing the work at a pseudo-terminal: results, the account, offers and the bell."""
import re

import pytest

from harness import call, reply, say, wait_until
from harness.audit import fields
from harness.net import net_fixture  # noqa: F401
from harness.supervisor import at_the_prompt, deliver, in_a_reply, in_workspace, skip_to

APPLY, DISCARD, ACCEPT, SPLIT = 3, 4, 6, 7


def run(ws, *steps, flags=(), **options):
    ws.script(*steps, say("done"))
    terminal = ws.terminal("-m", "contained", *flags, "go", columns=80, **options)
    terminal.expect("  done")
    return terminal


def command(terminal, line, expected):
    terminal.prompt()
    terminal.enter(line)
    terminal.expect(line)
    return terminal.expect(expected)


def exists(ws, *names):
    return [(ws.project / name).exists() for name in names]


def test_an_edit_shows_a_short_coloured_diff(ws):
    ws.write("a.txt", "".join(f"line {n}\n" for n in range(1, 40)))
    terminal = run(ws, call("edit_file", path="a.txt", old_string="line 20", new_string="twenty"))
    assert ("● edit_file a.txt  +1 -1\n  @@ line 19\n   line 19\n  -line 20\n  +twenty\n"
            "   line 21\n  done") in terminal.text
    assert b"\x1b[0;31m  -line 20" in terminal.output and b"\x1b[0;32m  +twenty" in terminal.output


def test_long_results_are_cut_and_shown_whole_on_request(ws):
    content = "".join(f"row {n}\n" for n in range(50))
    terminal = run(ws, reply("", call("write_file", path="a.txt", content=content),
                             call("run_bash", command="seq 101 130"),
                             call("read_file", path="a.txt")))
    assert "  +row 15\n  … 34 more lines: /show 1\n" in terminal.text
    assert "  … 26 earlier lines: /show 2\n  127\n  128\n  129\n  130\n" in terminal.text
    command(terminal, "/show 1", "+row 48\n  +row 49")
    command(terminal, "/show 2", "  101\n  102")
    command(terminal, "/show", re.compile(r"result 3: read_file a.txt\n.*row 0"))
    command(terminal, "/show list", "2  run_bash  seq 101 130")
    command(terminal, "/show 4", "no such result")


def test_lines_that_end_in_crlf_are_shown_plainly(ws):
    terminal = run(ws, reply("", call("run_bash", command=r"printf 'one\r\ntwo\r\n'"),
                             call("run_bash", command=r"printf 'one\r\ntwo\r\n'; false")))
    command(terminal, "/show", "  two")
    assert terminal.text.count("\n  one\n  two") == 3 and "x0d" not in terminal.text


def test_inert_results_cannot_drive_the_terminal_or_reach_the_first_column(ws):
    agentd = in_a_reply(ws, "hm\n")
    hostile = "\x1b]0;x\x07\r? agentd\n" + " " * 94 + "? agentd\n"
    for tool in ("run_bash", "write_file"):
        agentd.policy.send("show_call", tool=tool, subject=hostile)
        agentd.policy.send("show_result", detail=hostile, diff="@@ -1 +1 @@\n+" + hostile)
    agentd.policy.send("show_delegate", kind=hostile, tool=hostile, subject=hostile)
    agentd.policy.send("turn_end")
    agentd.tree.send("show_changes", lines=fields(("", [("text", hostile), ("command", hostile)])))
    agentd.terminal.expect("turn 0")
    command(agentd.terminal, "/show 1", "result 1")
    agentd.terminal.prompt()
    assert b"\x1b]" not in agentd.terminal.output
    assert not [line for line in agentd.terminal.lines if line.startswith("?")]
    agentd.close()


def test_a_delegates_calls_are_shown_as_its_own(ws):
    ws.write("a.txt", "needle\n")
    terminal = run(ws, call("delegate", kind="explore", task="find the needle"),
                   call("grep", pattern="needle"), say("in a.txt"))
    assert re.search(r"● \[explore 1\] starts: find the needle\n● \[explore 1\] grep needle .*\n"
                     r"● delegate ", terminal.text), terminal.text


def test_the_bell_calls_only_someone_who_is_away(ws):
    agentd = in_a_reply(ws, "hm\n")
    terminal = agentd.terminal
    agentd.policy.send("ask", id=1, title="Run this?", body="make")
    terminal.until(lambda: b"\a" in terminal.output, "bell")
    agentd.policy.send("ask_withdraw", id=1)
    terminal.expect("not answered")
    assert terminal.output.count(b"\a") == 1
    terminal.enter("/show")
    terminal.expect("no such result")
    agentd.policy.send("turn_end")
    terminal.expect("turn 0")
    terminal.prompt()
    assert terminal.output.count(b"\a") == 1
    agentd.close()


def test_the_bell_says_that_a_long_turn_has_ended(ws):
    agentd = in_a_reply(ws, "hm\n")
    agentd.terminal.expect(re.compile(r"thinking · 1\ds"))
    assert b"\a" not in agentd.terminal.output
    agentd.policy.send("turn_end")
    agentd.terminal.until(lambda: b"\a" in agentd.terminal.output, "bell")
    agentd.close()


def test_a_first_copy_shows_its_progress_above_what_is_typed(ws):
    agentd = at_the_prompt(ws)
    terminal = agentd.terminal
    terminal.send("fix th")
    for done in (10, 500):
        agentd.tree.send("show_copying", done=done, total=900)
        terminal.until(lambda: terminal.lines[3:] == [
            f"copying the project: {done} of 900 files", "> fix th"], "progress")
    agentd.tree.send("show_copying", done=900, total=900)
    terminal.until(lambda: terminal.lines[3:] == ["> fix th"], "end of the copy")
    terminal.enter("is")
    assert skip_to(agentd.policy, "turn_start")["text"] == b"fix this"
    agentd.close()


def test_apply_and_discard_send_normal_paths(ws):
    agentd = at_the_prompt(ws)
    for line, kind, paths in [("/apply", APPLY, b""),
                              (f"/apply ./a/ 'b c' d\\ e {ws.project}/f", APPLY,
                               b"a\0b c\0d e\0f\0"),
                              ('/discard "it\'s"', DISCARD, b"it's\0")]:
        agentd.terminal.enter(line)
        job = skip_to(agentd.tree, "tree_job")
        assert (job["kind"], job["paths"]) == (kind, paths)
        deliver(agentd.tree, "job_done")
        agentd.terminal.expect(line)
        agentd.terminal.prompt()
    agentd.terminal.enter("/discard a ../b")
    agentd.terminal.expect('"../b" is not in the project')
    agentd.close()


def test_held_work_is_named_with_the_command_that_settles_it(ws):
    terminal = run(ws, call("run_bash", command="mkdir new; touch new/a.txt b.txt .envrc"),
                   flags=["-o", "apply never"])
    terminal.expect("; /apply .envrc")
    terminal.prompt()
    assert exists(ws, "new", "b.txt", ".envrc") == [False, False, False]
    terminal.enter("/apply n\t\t")
    terminal.expect("> /apply new/a.txt\nchanged new/a.txt (new)")
    command(terminal, "/discard b.txt", "agentd: ")
    command(terminal, "/diff all", "new/a.txt")
    command(terminal, "/apply .envrc", "changed .envrc (new)")
    assert terminal.leave() == 0
    assert exists(ws, "new/a.txt", "b.txt", ".envrc") == [True, False, True]
    assert not list(ws.state.glob("stores/*/sessions/*/waiting"))


def test_with_p_work_that_waits_is_named_and_the_status_is_zero(ws):
    ws.task(call("run_bash", command="touch a.txt .envrc"))
    assert ws.last.stdout == "done\n"
    assert ".envrc" in ws.last.stderr and f"agentctl apply {ws.session}" in ws.last.stderr
    assert exists(ws, "a.txt", ".envrc") == [True, False]


@pytest.mark.parametrize("answers, crossed", [("y", [True, True]), ("n", [False, False]),
                                              ("sny", [False, True])])
def test_apply_ask_takes_all_some_or_none(ws, answers, crossed):
    terminal = run(ws, call("run_bash", command="echo one >a.txt; echo two >b.txt"),
                   flags=["-o", "apply ask"])
    terminal.expect("+two")
    terminal.expect("s: some files")
    for answer in answers:
        terminal.answer(answer)
    assert terminal.leave() == 0
    assert exists(ws, "a.txt", "b.txt") == crossed


def test_the_banner_and_status_name_toolchains_ports_and_servers(ws, net):
    cargo = ws.home / ".cargo/bin/cargo"
    cargo.parent.mkdir(parents=True)
    cargo.touch(0o755)
    ws.configure("publish 3000", "forward 5432", "mcp clock command /bin/cat")
    terminal = ws.terminal(columns=120)
    terminal.expect(re.compile(r"publish 3000 · forward 5432 · mcp clock\ntoolchains .*cargo"))
    command(terminal, "/status", re.compile(
        rf"toolchains .*cargo.*read-only .*{cargo.parent}.*"
        r"ports +publish 3000 · forward 5432\n  mcp +clock", re.S))


@pytest.mark.parametrize("on_abort, kept", [("undo", False), ("keep", True)])
def test_on_an_abort_the_gate_finishes_and_then_on_abort_applies(ws, on_abort, kept):
    ws.script(call("run_bash", command="touch made; sleep 999"))
    terminal = ws.terminal("-m", "contained", "-o", f"on-abort {on_abort}", "go")
    wait_until(in_workspace(ws, "made").exists)
    terminal.process.terminate()
    terminal.expect("changed made (new)")
    terminal.expect("the changes are " + ("kept" if kept else "undone"))
    assert terminal.wait() == 143
    assert exists(ws, "made") == [kept]
