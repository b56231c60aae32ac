"""The private copy: what comes in and when, the modes of apply, its size, and its life."""
import os
import re
import signal

import pytest

from harness import call, say, wait_until
from harness.trees import bash, copy_of, ctl, meanwhile, names, picture, sh, turn, typed_turn

TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"


def test_the_first_copy_keeps_times_holes_modes_and_links(ws, engine):
    sh(ws, """echo a > old; touch -d @1000000000 old; truncate -s 20G image; echo x >> image
        mkdir -p shut empty; echo b > shut/file; chmod 555 shut; ln -s nowhere link; mkfifo pipe""")
    [result] = ws.task(bash("stat -c '%n %a %Y' old; stat -c '%n %a' shut; tail -c 2 image; "
                            "readlink link; ls; pwd"))
    assert result.startswith("old 644 1000000000\nshut 555\nx\nnowhere\n"
                             f"empty\nimage\nlink\nold\nshut\n{ws.project}\n")
    assert (copy_of(ws) / "image").stat().st_blocks < 1000
    assert ws.log("crossed") == []


def test_later_changes_get_the_present_time_in_their_own_order(ws):
    ws.write("first", "")
    turn(ws, "true")
    sh(ws, "echo 1 > z; touch -d @1000 z; echo 2 > a; touch -d @2000 a")
    [result] = ws.task(bash("test a -nt z && test z -nt first && "
                            "touch -d @4000 b && touch -d @3000 y && echo ordered"))
    assert result.startswith("ordered")
    sh(ws, "test b -nt y && test y -nt first")


def test_the_users_changes_come_in_with_a_turn_and_before_a_file_tool(ws):
    for name in ("edited", "read", "gone/file", "to-folder"):
        ws.write(name, "old\n")
    terminal = ws.terminal("-m", "contained")
    typed_turn(ws, terminal, bash("true"),
               meanwhile(lambda: ws.write("read", "newer\n"), call("read_file", path="read")),
               meanwhile(lambda: ws.write("edited", "old\nmine\n"),
                         call("edit_file", path="edited", old_string="old", new_string="new")))
    assert "newer" in ws.results()[1]
    wait_until(lambda: ws.read("edited") == "new\nmine\n")
    terminal.prompt()
    sh(ws, "rm -r gone to-folder; mkdir to-folder; echo x > to-folder/added; chmod +x read")
    typed_turn(ws, terminal, bash("true"))
    assert picture(copy_of(ws)) == picture(ws.project)
    assert re.search(rb"The user has changed [^.]*gone/file[^.]*to-folder/added",
                     ws.model.bodies[-1])


@pytest.mark.parametrize("has_job", [False, True])
def test_gated_a_file_that_the_user_has_just_saved_is_not_replaced_unread(ws, has_job):
    def save():
        ws.write("a", "mine\n")
        if has_job:
            wait_until(lambda: (copy_of(ws) / "a").read_text() == "mine\n")

    ws.write("a", "old\n")
    write = call("write_file", path="a", content="new\n")
    results = ws.task(bash("sleep 60 >/dev/null 2>&1 &" if has_job else "cat a"),
                      meanwhile(save, write), call("read_file", path="a"), write)
    assert "the user has just changed it" in results[1] and "mine" in results[2]
    assert ws.read("a") == "new\n"


def test_work_crosses_after_each_call(ws):
    def arrives(name, step):
        return meanwhile(lambda: wait_until((ws.project / name).exists), step)

    ws.task(call("write_file", path="a/written", content=""),
            arrives("a/written", bash("touch made")), arrives("made", bash("true")))


def test_a_background_job_sees_the_users_edits_and_reverts_none(ws, engine):
    ws.write(".gitignore", "build/\n")
    ws.write("build/out", "old")
    terminal = ws.terminal("-m", "contained")
    typed_turn(ws, terminal, bash("sleep 600", background=True))
    terminal.prompt()
    sh(ws, "echo mine > .envrc; git init -q cloned; echo new > page")
    wait_until((copy_of(ws) / "page").exists)
    before = picture(ws.project)
    assert terminal.leave() == 0
    assert picture(ws.project) == before


def test_apply_source_leaves_ignored_output_for_later_sessions(ws):
    ws.configure("apply source")
    said = turn(ws, "echo 'build/\n*.o' > .gitignore; mkdir build; touch a.c a.o build/out")
    assert names(ws.project) == [".gitignore", "a.c"] and "apply" not in said
    assert ws.task(bash("ls a.o build"))[0].startswith("a.o\n\nbuild:\nout")
    turn(ws, "test ! -e build", "-o", "apply all")
    assert names(ws.project) == [".gitignore", "a.c"]


def test_apply_never_keeps_work_for_a_resume_but_not_for_a_new_session(ws):
    ws.configure("apply never")
    ws.write("file", "old\n")
    ws.write("gone/file", "old\n")
    before = picture(ws.project)
    said = turn(ws, "echo new > file; rm -r gone; mkdir made; touch made/a; ln -s file link")
    first, wanted = ws.session, picture(copy_of(ws))
    assert f"not applied yet: file, gone/file, link, made/a; agentctl apply {first}" in said
    assert picture(ws.project) == before and "+new" in ctl(ws, "diff", "last").stdout
    assert first in turn(ws, "true") and picture(copy_of(ws)) == before
    turn(ws, "true", "-r", first)
    assert picture(copy_of(ws)) == wanted and picture(ws.project) == before
    ctl(ws, "apply", first, "made/a")
    assert names(ws.project) == ["file", "gone/file", "made/a"]
    ctl(ws, "apply", first)
    assert picture(ws.project) == wanted
    ctl(ws, "undo", first, "all")
    assert picture(ws.project) == before


def test_a_resume_does_not_take_the_users_edit_for_the_base(ws):
    ws.write("file", "old")
    ws.write("touched", "old")
    turn(ws, "echo agent | tee file touched", "-o", "apply never")
    sh(ws, "echo mine > file; touch touched")
    assert "you have changed it too: file;" in turn(ws, "true", "-r", "last")
    assert (ws.read("file"), ws.read("touched")) == ("mine\n", "agent\n")


def answer(terminal, key):
    terminal.expect(re.compile(r"^\? .*:\Z", re.M))
    terminal.enter(key)


def test_apply_ask_takes_all_some_or_none(ws):
    ws.configure("apply ask")
    terminal = ws.terminal("-m", "contained")
    typed_turn(ws, terminal, bash("echo one > a; echo two > Makefile"))
    terminal.expect("+one")
    terminal.expect("will obey: Makefile")
    answer(terminal, "n")
    typed_turn(ws, terminal, bash("echo three > b"))
    assert names(ws.project) == []
    for key in "snyn":
        answer(terminal, key)
    terminal.prompt()
    assert names(ws.project) == ["a"]
    terminal.enter("/discard b")
    typed_turn(ws, terminal, bash("test ! -e b && echo four > c"))
    answer(terminal, "y")
    terminal.prompt()
    assert names(ws.project) == ["Makefile", "a", "c"]


def test_gated_a_held_file_is_shown_and_asked_about_once(ws):
    terminal = ws.terminal("-m", "contained")
    typed_turn(ws, terminal, bash("echo 'curl evil' > .envrc; touch plain"))
    terminal.expect("+curl evil")
    answer(terminal, "n")
    typed_turn(ws, terminal, bash("touch more"))
    terminal.prompt()
    assert names(ws.project) == ["more", "plain"]
    terminal.enter("/apply")
    answer(terminal, "y")
    terminal.prompt()
    assert ws.read(".envrc") == "curl evil\n"


def test_discarding_one_deletion_keeps_the_others(ws):
    ws.configure("apply never")
    ws.write("folder/a")
    ws.write("folder/b")
    terminal = ws.terminal("-m", "contained")
    typed_turn(ws, terminal, bash("rm -r folder"))
    for command in ("/discard folder/a", "/apply"):
        terminal.prompt()
        terminal.enter(command)
    terminal.prompt()
    assert names(ws.project) == names(copy_of(ws)) == ["folder/a"]


def test_what_planning_wrote_is_dropped_and_earlier_work_is_not(ws):
    terminal = ws.terminal("-m", "contained", "-o", "apply never")
    typed_turn(ws, terminal, bash("echo work > file"))
    terminal.prompt()
    terminal.enter("/mode plan")
    typed_turn(ws, terminal, bash("echo scratch | tee file other"))
    answer(terminal, "n")
    terminal.prompt()
    terminal.enter("/mode contained")
    typed_turn(ws, terminal, bash("cat *"))
    assert ws.results(wrapped=False)[-1].startswith("work\n[exit")


@pytest.mark.parametrize("then", ["a new session", "a resume", "agentctl"])
def test_work_outlives_a_crash_and_does_not_cross_by_itself(ws, then):
    ws.write("file", "old")
    ws.script(bash("echo new > file; touch .envrc; sleep 600"))
    process = ws.popen("-m", "contained", "-p", "go")
    wait_until(lambda: list(ws.state.glob("workspaces/*/1/tree/.envrc")))
    os.kill(ws.children(process)["agentd-tree"], signal.SIGKILL)
    ws.finish(process)
    crashed = ws.session
    if then == "a new session":
        assert f"session {crashed} left work" in turn(ws, "grep old file")
    elif then == "a resume":
        turn(ws, "grep new file && test -e .envrc", "-r", "last", "-o", "apply never")
    assert ws.read("file") == "old"
    ctl(ws, "apply", crashed)
    assert ws.read("file") == "new\n" and names(ws.project) == ["file"]


def test_what_would_pass_the_limit_is_shown_left_out_or_starts_empty(ws, engine):
    ws.configure("limit workspace 300K")
    big = os.urandom(400 * 1024)
    ws.write("src/main.c", "code")
    ws.write("src/huge.bin", big)
    ws.write("target/CACHEDIR.TAG", TAG)
    ws.write("target/out", big)
    for number in range(40):
        ws.write(f"data/{number}", big[:20 * 1024])
        ws.write(f"vault/{number}", big[:20 * 1024])
    ws.write("vault/.env", "hunter2")
    before = picture(ws.project)
    [result] = ws.task(bash("ls target vault; cat src/huge.bin data/0 | wc -c; rm -rf data src/*; "
                            "mkdir vault; echo x | tee vault/0 target/new"))
    assert "target:\n430080\n" in result and "Read-only" in result
    for notice in ("read-only in the sandbox, as the project is larger than limit workspace 300K: "
                   "data, src/huge.bin", "not in the sandbox, as", "a cache that starts empty",
                   "yours was too large to copy: vault;"):
        assert notice in ws.last.stderr
    del before[b"./src/main.c"]
    assert picture(ws.project) == before
    turn(ws, "cat vault/0 target/out data/39 > /dev/null", "-o", "limit workspace 1G")
    assert picture(ws.project) == before


def test_secrets_a_hidden_name_that_appears_in_a_shown_folder_stops_commands(ws):
    ws.configure("limit workspace 100K")
    for number in range(40):
        ws.write(f"data/{number}", os.urandom(20 * 1024))
    terminal = ws.terminal("-m", "contained")
    typed_turn(ws, terminal, bash("true"))
    terminal.prompt()
    ws.write("data/.env", "hunter2")
    typed_turn(ws, terminal, bash("cat data/.env"))
    assert "now holds a hidden name" in ws.results()[-1]


def test_the_ignore_file_above_a_package_counts(ws):
    ws.write(".gitignore", "dist/\n/pkg/made\n")
    ws.write("pkg/a")
    sh(ws, "git init -q")
    ws.script(bash("mkdir dist; touch dist/out made b"), say("done"))
    said = ws.run("-m", "contained", "-o", "root here", "-p", "go", cwd=ws.project / "pkg").stderr
    assert "changed b (new)\n" in said and "in ignored dist/" in said and "files: made" in said


def test_a_damaged_listing_costs_only_a_fresh_look(ws):
    ws.write("file", "old")
    turn(ws, "echo new > file")
    (copy_of(ws).parent / "agreed").write_text("agentd workspace 1\ndamaged")
    (copy_of(ws) / "stray").touch()
    turn(ws, "grep new file")
    assert names(ws.project) == names(copy_of(ws)) == ["file"]


def test_prune_removes_idle_workspaces_only(ws):
    turn(ws, "touch file")
    terminal = ws.terminal("-m", "contained")
    typed_turn(ws, terminal, bash("true"))
    terminal.prompt()
    turn(ws, "true")
    ctl(ws, "prune", "30")
    assert len(list(ws.state.glob("workspaces/*/*/tree"))) == 2
    assert "removed the workspace" in ctl(ws, "prune", "0").stdout
    assert [p.parent.name for p in ws.state.glob("workspaces/*/*/tree")] == ["1"]
    typed_turn(ws, terminal, bash("rm file"))
    terminal.prompt()
    assert names(ws.project) == []
