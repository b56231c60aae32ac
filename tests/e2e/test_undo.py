"""Checkpoints, diff, undo and redo."""
import os
import random
import shlex
import shutil
import signal
import subprocess

import pytest

from harness import call, say, wait_until
from harness.trees import bash, copy_of, ctl, picture, sh, store, turn, typed_turn

GIT = "git -c user.name=n -c user.email=n@example.org"


def round_trip(ws, command, *flags):
    """Undo gives back the very tree, and so does redo."""
    before = picture(ws.project)
    said = turn(ws, command, *flags)
    after = picture(ws.project)
    assert after != before
    ctl(ws, "undo", "last")
    assert picture(ws.project) == before
    ctl(ws, "redo", "last")
    assert picture(ws.project) == after
    return said


def test_reversible_whichever_tool(ws, engine):
    ws.write("edited", "one\n")
    ws.write("gone/file", "x", 0o755)
    before = picture(ws.project)
    ws.task(call("edit_file", path="edited", old_string="one", new_string="two"),
            call("write_file", path="new/file", content="y"), bash("rm -r gone; ln -s a link"))
    assert "changed edited, gone/file (deleted), link (new), new/file (new)" in ws.last.stderr
    assert [r["when"] for r in ws.log("checkpoint")] == ["before", "after"]
    ctl(ws, "undo", "last")
    assert picture(ws.project) == before


def test_reversible_modes_links_folders_names_and_ignored_files(ws):
    sh(ws, "git init -q; git init -q nested; mkdir empty shut; ln -s nowhere link")
    ws.write(".gitignore", "local.conf\n")
    for name in ("local.conf", "nested/file", "shut/file", "to-folder", "to-file/x", "to-fifo",
                 "-a\n\udcff *"):
        ws.write(name, "old")
    round_trip(ws, """echo new | tee local.conf nested/file ./-a* shut/file
        rmdir empty; mkdir -p a/b; ln -sfn a link; rm to-folder; mkdir to-folder
        rm -r to-file; echo x > to-file; chmod 0 shut/file shut; chmod 1711 local.conf
        chmod 500 a .""")


def test_reversible_same_size_change_with_a_restored_mtime(ws):
    file = ws.write("file", "aaaa")
    wait_until(lambda: ws.write("clock").stat().st_ctime > file.stat().st_ctime + 0.05)
    round_trip(ws, "touch -r file /tmp/t; printf bbbb > file; touch -r /tmp/t file")


def test_reversible_a_special_file_does_not_cross(ws):
    ws.write("file", "kept")
    before = picture(ws.project)
    assert "file (deleted)" in turn(ws, "rm file; mkfifo file other")
    assert os.listdir(ws.project) == []
    ctl(ws, "undo", "last")
    assert picture(ws.project) == before


@pytest.mark.parametrize("rules", ["echo out > .gitignore", "echo out > lib/.gitignore"])
def test_reversible_renaming_a_folder_with_an_ignored_folder(ws, rules):
    sh(ws, f"mkdir -p lib/out; {rules}; touch lib/a lib/out/b")
    round_trip(ws, "mv lib moved")


def test_reversible_editing_gitignore_hides_nothing(ws):
    ws.write(".gitignore", "")
    ws.write("src/a", "a")
    ws.write("lib/deep/b", "b")
    before = picture(ws.project)
    turn(ws, "printf 'src/\nnew*/\n' > .gitignore; echo '*' > lib/.gitignore; "
             "mkdir new; touch new/c; echo x > src/a")
    turn(ws, "echo y | tee src/a lib/deep/b; mkdir newer; touch newer/d", "-r", "last")
    ctl(ws, "undo", "last", "all")
    assert picture(ws.project) == before


@pytest.mark.parametrize("version", [2, 4])
def test_reversible_tracked_folder_that_a_pattern_matches(ws, version):
    ws.write("a/first", "")
    ws.write("vendor/lib/a", "a")
    sh(ws, f"git init -q; git add .; git update-index --index-version {version}; "
           "echo vendor > .gitignore")
    round_trip(ws, "echo x > vendor/lib/a")


def test_reversible_ignored_folders(ws):
    sh(ws, "echo 'data/\nbuild/' > .gitignore; mkdir data; echo precious > data/set")
    said = round_trip(ws, "rm -rf data; echo 2 > a; mkdir build; echo made > build/out")
    assert "in ignored data/, 1 change: set" in said and "in ignored build/, 1 change: out" in said
    diff = ctl(ws, "diff", "last")
    assert "precious" not in diff.stdout and "2 changes in ignored folders" in diff.stderr


def test_what_is_nested_too_deep_is_named_and_left_alone(ws):
    deep = "/".join("d" * 128)
    ws.write(deep + "/mine", "mine")
    said = turn(ws, f"rm -r d; mkdir -p {deep.replace('d', 'e')}/e; touch file")
    assert "not in the workspace, being unreadable or nested over 128 deep" in said
    assert "nothing crosses from a folder that is nested over 128 deep" in said
    assert ws.read(deep + "/mine") == "mine" and (ws.project / "file").exists()


def random_commands(rng, count):
    names = ["a", "b", "c", "d e", "-f", "g\n'", "é"]

    def path():
        return shlex.quote("./" + "/".join(rng.choices(names, k=rng.choice([1, 1, 2, 2, 3]))))

    makers = [
        lambda: f"mkdir -p {path()}", lambda: f"mkdir -p {path()}",
        lambda: f"echo {rng.random()} > {path()}", lambda: f"echo {rng.random()} >> {path()}",
        lambda: f"printf 'x\\0{rng.randrange(10)}' > {path()}", lambda: f"truncate -s 0 {path()}",
        lambda: f"rm -rf {path()}", lambda: f"mv -fT {path()} {path()}",
        lambda: f"ln -sfT {path()} {path()}", lambda: f"cp -aT {path()} {path()}",
        lambda: f"chmod {rng.choice(['0', '400', '555', '600', '755', '755', '755'])} {path()}",
    ]
    return "{\n" + "\n".join(rng.choice(makers)() for _ in range(count)) + "\n} 2>/dev/null"


@pytest.mark.parametrize("seed", range(int(os.environ.get("AGENTD_SEEDS", 4))))
def test_reversible_random_operations(ws, seed):
    ws.configure("permit write @truncate")
    rng = random.Random(seed)
    sh(ws, "set +e; " + random_commands(rng, 60) + "; chmod -R u+rX .; true")
    pictures = [picture(ws.project)]
    for number in range(3):
        turn(ws, random_commands(rng, 50) + f"; echo {number} > turn",
             *(["-r", "last"] if number else []))
        pictures.append(picture(ws.project))
    for command, wanted in (("undo", 2), ("undo", 1), ("undo", 0), ("redo", 1), ("redo", 2),
                            ("redo", 3)):
        assert "left alone" not in ctl(ws, command, "last").stdout
        assert picture(ws.project) == pictures[wanted]
    ctl(ws, "undo", "last", "all")
    assert picture(ws.project) == pictures[0]
    ctl(ws, "redo", "last")
    assert picture(ws.project) == pictures[3]


def test_git_applies_the_diff(ws):
    odd = ["a b", "tab\there", 'q"\\', "é\udcff", "end ", "new\nline"]
    for name in odd + ["mode", "gone", "to-link", "to-folder", "to-file/x", "emptied"]:
        ws.write(name, "one\ntwo")
    ws.write("lines", "".join(f"{n}\r\n" for n in range(100)))
    ws.write("binary", bytes(range(256)) * 600)
    ws.write("gone.bin", b"\0")
    ws.write("empty-gone")
    sh(ws, "ln -s a link; ln -s a link-gone")
    copy = shutil.copytree(ws.project, ws.root / "copy", symlinks=True)
    original = picture(copy)
    turn(ws, """for f in a\\ b tab* q* é* end* new*; do echo more >> "$f"; done; chmod +x mode end*
        sed -i '/^[0-9]*7.$/d' lines; rm gone* to-link to-folder link-gone empty-gone
        ln -s x to-link; ln -sf b link; mkdir to-folder; touch to-folder/empty 'empty one'
        rm -r to-file; echo x > to-file; sed -i d emptied; touch passing; cp binary new.bin""")
    turn(ws, "printf x >> binary; rm passing; echo 0 >> lines", "-r", "last")
    patch = ctl(ws, "diff", "last", "all").stdout.encode(errors="surrogateescape")
    assert b"passing" not in patch
    subprocess.run(["git", "apply"], cwd=copy, input=patch, check=True)
    assert picture(copy) == picture(ws.project)
    subprocess.run(["git", "apply", "-R", "--exclude=*link*"], cwd=copy, input=patch, check=True)
    assert picture(copy)[b"./binary"] == original[b"./binary"]
    assert "a b" not in ctl(ws, "diff", "last").stdout
    assert "b/passing" in ctl(ws, "diff", "last", "1").stdout


def test_undo_leaves_the_users_later_work_alone(ws):
    for name in ("theirs", "ours", "deleted", "untouched"):
        ws.write(name, "old")
    turn(ws, "echo new | tee theirs ours added; rm deleted; mkdir made; touch made/a")
    for name in ("theirs", "added", "deleted", "untouched", "made/mine"):
        ws.write(name, "mine")
    said = ctl(ws, "undo", "last").stdout
    assert said.splitlines() == [
        *(f"left alone, as it has changed since: {n}" for n in ("added", "deleted", "theirs")),
        "undid turn 1: made/a, ours"]
    assert sh(ws, "cat theirs added deleted untouched made/mine ours") == "mine" * 5 + "old"
    assert "nothing to undo" in ctl(ws, "undo", "last", status=1).stderr


def test_undo_of_all_keeps_an_edit_made_between_turns(ws):
    ws.write("file", "0")
    turn(ws, "printf 1 > file")
    ws.write("file", "mine")
    ws.write("other", "mine")
    turn(ws, "printf 2 > file", "-r", "last")
    assert "other" not in ctl(ws, "diff", "last", "all").stdout
    ctl(ws, "undo", "last", "all")
    assert ws.read("file") == ws.read("other") == "mine"


def test_contained_checkpoints_and_restores_follow_no_link(ws):
    outside = ws.root / "outside"
    outside.mkdir()
    (outside / "file").write_text("not for the store")
    untouched = picture(outside)
    for name in ("folder/file", "file", "later/file"):
        ws.write(name, "old")
    turn(ws, f"rm -r folder file; ln -s {outside} folder; ln -s {outside}/file file; "
             "printf 'not for the store' | wc -c > later/file")
    ctl(ws, "apply", "last", "folder", "file")
    assert os.readlink(ws.project / "folder") == str(outside)
    sh(ws, f"mv later inside; ln -s inside later; cp inside/file {ws.root}/expected")
    assert "since: later" in ctl(ws, "undo", "last").stdout
    assert ws.read("folder/file") == ws.read("file") == "old"
    assert ws.read("inside/file") == "17\n"
    assert picture(outside) == untouched
    assert not any(b"not for the store" in p.read_bytes() for p in store(ws).glob("packs/*"))


def test_undo_never_touches_git(ws):
    ws.write("file", "old")
    sh(ws, f"git init -q; git add .; {GIT} commit -qm one")
    turn(ws, "echo new > file")
    sh(ws, f"{GIT} commit -qam two")
    before = picture(ws.project / ".git")
    ctl(ws, "undo", "last")
    assert ws.read("file") == "old"
    assert picture(ws.project / ".git") == before


@pytest.mark.parametrize("then", ["undo", "redo"])
def test_an_interrupted_restore_can_be_finished_or_taken_back(ws, then):
    for number in range(190, 210):
        ws.write(f"{number}/file", "old")
    deep = [ws.write("201/" + ("\1" * 250 + "/") * 15 + str(n), "old") for n in range(130)]
    before = picture(ws.project)
    turn(ws, "echo new | tee $(find . -type f); rm -r *[05]; touch {190..205..5}")
    after = picture(ws.project)
    # Naming these conflicts takes 2 MB, which nobody reads, so the undo stalls halfway.
    for file in deep:
        file.write_text("mine")
    process = ws.popen("undo", "last", program="agentctl")
    assert process.stdout.read(10) == b"left alone"
    os.kill(ws.children(process)["agentd-tree"], signal.SIGKILL)
    ws.finish(process)
    assert (ws.read("199/file"), ws.read("202/file")) == ("old", "new\n")
    for file in deep:
        file.write_text("new\n")
    assert "left alone" not in ctl(ws, then, "last").stdout
    assert picture(ws.project) == (before if then == "undo" else after)


def test_diff_undo_and_redo_at_the_prompt_and_the_model_hears(ws):
    ws.write("file", "old\n")
    terminal = ws.terminal("-m", "contained")
    typed_turn(ws, terminal, bash("echo new > file"))
    for command, shown, content in (("/diff", "+new", "new\n"), ("/undo", "undid turn 1", "old\n"),
                                    ("/redo", "redid", "new\n"), ("/undo", "undid", "old\n")):
        terminal.prompt()
        terminal.enter(command)
        terminal.expect(shown)
        assert ws.read("file") == content
    typed_turn(ws, terminal)
    assert b"The user undid the changes of turn 1: file." in ws.model.bodies[-1]
    terminal.prompt()
    terminal.enter("/redo")
    assert terminal.leave() == 0
    assert [r["action"] for r in ws.log("restore")] == ["undo", "redo"] * 2
    ws.task(flags=["-r", "last"])
    assert ws.model.bodies[-1].count(b"The user redid") == 2


def test_the_model_hears_once_of_an_undo_made_between_sessions(ws):
    turn(ws, "touch file")
    ctl(ws, "undo", "last")
    for number in range(3000):  # so that the turn is over before they are copied
        ws.write(f"many/{number}")
    for _ in range(2):
        ws.task(flags=["-r", "last"])
        assert ws.model.bodies[-1].count(b"The user undid the changes of turn 1: file.") == 1


def test_reversible_what_a_background_command_does_between_turns(ws):
    terminal = ws.terminal("-m", "contained")
    typed_turn(ws, terminal, bash("until [ -e go ]; do sleep 0.02; done; rm go; touch late",
                                  background=True))
    terminal.prompt()
    ws.write("go")
    wait_until((copy_of(ws) / "late").exists)
    assert os.listdir(ws.project) == ["go"]
    assert terminal.leave() == 0
    assert os.listdir(ws.project) == ["late"]
    ctl(ws, "undo", "last", "all")
    assert os.listdir(ws.project) == ["go"]


def test_project_documents(ws):
    ws.write("AGENTS.md", "Use tabs.\n" + "é" * 20000 + "THE END")
    ws.task()
    assert "AGENTS.md is cut" in ws.last.stderr
    assert b"Use tabs." in ws.model.bodies[-1] and b"THE END" not in ws.model.bodies[-1]
    ws.write(".env", "KEY=hunter2")
    sh(ws, "ln -sf .env AGENTS.md")
    ws.task()
    assert "AGENTS.md is not read: it is a link" in ws.last.stderr
    assert b"hunter2" not in ws.model.bodies[-1]


@pytest.mark.parametrize("make, cause", [("ln -s x", "a link"), ("mkfifo", "not a regular file"),
                                         ("truncate -s 1T", "larger than 256 KiB")])
def test_fail_closed_without_a_readable_project_configuration(ws, make, cause):
    sh(ws, f"{make} .agentd.conf")
    ws.script(say("done"))
    result = ws.run("-p", "go")
    assert result.status == 2 and cause in result.stderr
    assert ws.model.bodies == []
