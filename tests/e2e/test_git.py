"""Daily work with git in the workspace, and how it comes back."""
import os
import pathlib
import shutil
import signal

import pytest

from harness import call, say, stall, wait_until
from harness.git import (LFS, LOCAL, control, host, inside, meanwhile, repository, settings, state,
                         subjects, typed, work)
from test_store import small_disk  # noqa: F401

COMMIT = "echo two >a; git commit -qam second"
HOOKS = "echo 'repos: []' >.pre-commit-config.yaml"
needs_lfs = pytest.mark.skipif(shutil.which("git-lfs") is None, reason="git-lfs is not installed")


def test_a_days_work_crosses_and_can_be_undone(ws, engine):
    origin = repository(ws, ws.root / "origin")
    repository(ws, more=f"{HOOKS}; echo .venv >.gitignore; mkdir .venv; echo x >.venv/x;"
               f"{LOCAL} submodule add -q {origin} sub")
    ws.configure("git writable")
    before = state(ws), state(ws, ws.project / "sub")
    found = work(ws, "test -z \"$(git status --porcelain)\"; git switch -qc topic;"
                 "echo topic >a; git commit -qam topic;"
                 "git switch -q main; echo main >a; git commit -qam main; git switch -q topic;"
                 "if git rebase main; then false; fi",
                 "echo both >a; git add a; git rebase --continue;"
                 "for n in 1 2 3; do echo $n >b; git commit -qam b$n; done; git tag -am done v1;"
                 "echo scratch >b; git stash -q; git stash pop -q; git checkout -q b;"
                 "git worktree add -q /tmp/other main; git worktree remove /tmp/other;"
                 "(cd sub; echo inner >a; git commit -qam inner); git commit -qam bump",
                 "git bisect start HEAD main >/dev/null; git bisect run grep -qv '[23]' b"
                 " >/dev/null; git log -1 --format=%s bisect/bad; git bisect reset 2>/dev/null")
    assert found == "b2"
    assert subjects(ws) == ["bump", "b3", "b2", "b1", "topic", "main", "first"], ws.last.stderr
    assert host(ws, "git branch --show-current; git describe HEAD~; git log -1 --format=%an;"
                "git status --porcelain; git fsck --strict --no-dangling;"
                "git -C sub log -1 --format=%s") == "topic\nv1\nThe User\ninner"
    after = state(ws), state(ws, ws.project / "sub")
    control(ws, "undo")
    assert (state(ws), state(ws, ws.project / "sub")) == before
    control(ws, "redo")
    assert (state(ws), state(ws, ws.project / "sub")) == after


def test_by_default_commits_wait_and_their_files_cross(ws):
    repository(ws)
    work(ws, f"git switch -qc topic; {COMMIT}; echo staged >c; git add c")
    assert " second), new branch topic, a switch to topic, 1 staged file" in ws.last.stderr
    assert f"agentctl apply {ws.session}" in ws.last.stderr
    assert host(ws, "git branch; git status --porcelain") == "* main\n M a\n?? c"
    control(ws, "apply")
    assert subjects(ws) == ["second", "first"]
    assert host(ws, "git branch --show-current; git status --porcelain") == "topic\nA  c"


@pytest.mark.parametrize("answer, log", [("y", ["second", "first"]), ("n", ["first"])])
def test_a_terminal_asks_once_and_lists_the_commits(ws, answer, log):
    repository(ws)
    terminal = ws.terminal("-m", "contained")
    typed(ws, terminal, f"{COMMIT}; git tag v1")
    terminal.expect("second")
    terminal.expect("new tag v1")
    terminal.answer(answer)
    assert typed(ws, terminal, "git log -1 --format=%s; git status --porcelain") == "second"
    assert terminal.leave() == 0
    assert subjects(ws) == log and terminal.text.count("Carry this over") == 1


def test_under_read_only_commits_stay(ws):
    repository(ws)
    ws.configure("git read-only")
    work(ws, COMMIT)
    ws.ctl("apply", ws.session, ".git")
    assert subjects(ws) == ["first"] and ws.read("a") == "two\n"


def test_a_switch_crosses_with_its_files_or_not_at_all(ws):
    repository(ws)
    host(ws, "git switch -qc other; echo other >a; git commit -qam other; git switch -q main")
    before = state(ws)
    work(ws, "git switch -q other")
    assert state(ws) == before
    control(ws, "apply")
    assert host(ws, "git branch --show-current; cat a; git status --porcelain") == "other\nother"


def test_a_switch_waits_if_the_user_has_changed_one_of_its_files(ws):
    repository(ws)
    host(ws, "git switch -qc other; echo other | tee a >b; git commit -qam o; git switch -q main")
    ws.configure("git writable")
    work(ws, "git switch -q other", meanwhile(ws, "echo mine >b"))
    assert host(ws, "git branch --show-current; cat a b") == "main\na\nmine"


def test_a_resumed_session_has_its_commits_and_stashes_and_a_new_one_does_not(ws):
    repository(ws)
    work(ws, f"git switch -qc topic; {COMMIT}; echo idea >b; git stash -q; echo c >c; git add c")
    first = ws.session
    look = "git branch --show-current; git log --format=%s; git status --porcelain"
    assert work(ws, look) == "main\nfirst\n M a\n?? c"
    assert work(ws, f"{look}; git show stash:b", flags=("-r", first)) == \
        "topic\nsecond\nfirst\nA  c\nidea"


def test_a_resumed_session_can_apply_at_once(ws):
    repository(ws)
    work(ws, COMMIT)
    terminal = ws.terminal("-r", ws.session)
    terminal.prompt()
    terminal.enter("/apply")
    assert terminal.leave() == 0
    assert subjects(ws) == ["second", "first"]


@pytest.mark.parametrize("how", ["apply", "resume"])
def test_the_commits_of_a_killed_session_are_not_lost(ws, how):
    repository(ws)
    ws.script(inside(COMMIT), stall())
    process = ws.popen("-m", "contained", "-p", "go")
    wait_until(lambda: len(ws.model.bodies) == 2)
    os.kill(ws.children(process)["agentd-tree"], signal.SIGKILL)
    ws.finish(process)
    if how == "resume":
        work(ws, "true", flags=("-r", ws.session, "-o", "git writable"))
    else:
        control(ws, "apply")
    assert subjects(ws) == ["second", "first"] and host(ws, "git status --porcelain") == ""


def test_a_full_disk_loses_no_commit(ws, small_disk):  # noqa: F811
    repository(ws)
    ws.state.mkdir(mode=0o700, parents=True)
    disk = small_disk(ws.state / "stores", "10m")
    (disk / "ballast").write_bytes(bytes(9_000_000))
    work(ws, "head -c 2000000 /dev/urandom | git hash-object -w --stdin >id;"
         "git branch x $(git commit-tree -m big $(printf '100644 blob %s\\tf\\n' $(cat id) |"
         "git mktree))")
    assert "nothing can cross" in ws.last.stderr and "takes it up again" in ws.last.stderr
    (disk / "ballast").write_bytes(b"")
    assert ws.ctl("apply", "last").status == 0
    assert subjects(ws, "x") == ["big"]


def test_a_refused_apply_fails_and_can_be_repeated(ws):
    repository(ws)
    work(ws, COMMIT)
    lock = ws.write(".git/refs/heads/main.lock")
    assert "main.lock" in control(ws, "apply", status=1)
    lock.unlink()
    control(ws, "apply")
    assert subjects(ws) == ["second", "first"] and host(ws, "git status --porcelain") == ""


def test_a_session_that_ends_in_a_rebase_leaves_only_its_branch(ws):
    repository(ws)
    host(ws, "git switch -qc other; echo other >a; git commit -qam other; git switch -q main")
    work(ws, COMMIT)
    work(ws, "if git rebase other; then false; fi", flags=("-r", ws.session))
    control(ws, "apply")
    assert subjects(ws) == ["second", "first"]
    assert host(ws, "git branch --show-current; cat a; git status --porcelain") == "main\ntwo"


def test_a_rewind_drops_the_commits_of_those_turns(ws):
    repository(ws)
    terminal = ws.terminal("-m", "contained", "-o", "git read-only")
    typed(ws, terminal, COMMIT)
    terminal.prompt()
    terminal.enter("/rewind 1")
    terminal.expect("back to before turn 1")
    terminal.expect("> go")
    terminal.send("\x15")
    assert typed(ws, terminal, "git log --format=%s; git status --porcelain") == "first"


def test_a_turn_in_which_git_did_nothing_starts_no_git(ws):
    repository(ws)
    terminal = ws.terminal("-m", "contained")
    typed(ws, terminal, "echo two >a")
    terminal.prompt()
    status = pathlib.Path(f"/proc/{ws.children(terminal.process)['agentd-door']}/stat")

    def page_faults_of_children():
        return int(status.read_text().rpartition(")")[2].split()[8])
    before = page_faults_of_children()
    typed(ws, terminal, "echo three >a; echo new >c")
    terminal.prompt()
    assert ws.read("a") == "three\n" and page_faults_of_children() == before > 0


def test_a_machine_without_git_still_works(ws):
    repository(ws)
    hide = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", "/usr/local/bin", "--ro-bind", "/dev/null",
            os.path.realpath("/usr/bin/git")]
    ws.script(inside("echo two >a"), say("done"))
    result = ws.run("-m", "contained", "-p", "go", prefix=hide)
    assert result.status == 0 and "git is not installed" in result.stderr
    assert ws.read("a") == "two\n"


def test_in_a_subfolder_what_the_repository_tracks_and_runs_counts(ws):
    repository(ws, more="mkdir -p p/out; echo x >p/out/kept; git add p; echo out >.gitignore")
    host(ws, "git config core.hooksPath p/hooks")
    ws.project /= "p"
    work(ws, "echo y | tee out/kept >out/built; mkdir hooks; echo x >hooks/pre-commit",
         flags=("-o", "root here", "-o", "apply source"))
    assert host(ws, "find . -type f; cat out/kept") == "./out/kept\ny"


def test_discard_drops_commits(ws):
    repository(ws)
    work(ws, COMMIT)
    control(ws, "discard")
    ws.ctl("apply", ws.session)
    assert subjects(ws) == ["first"]


def test_the_users_work_comes_in_at_each_turn(ws):
    repository(ws)
    terminal = ws.terminal("-m", "contained")
    typed(ws, terminal, "true")
    terminal.prompt()
    host(ws, "git switch -qc mine; echo mine >a; git commit -qam mine; git tag v2; git gc -q;"
         "echo staged >b; git add b; git config user.name Renamed")
    assert typed(ws, terminal, "git branch --show-current; git describe --tags;"
                 "git config user.name; git status --porcelain") == "mine\nv2\nRenamed\nM  b"


def test_the_users_switch_reaches_a_background_job(ws):
    repository(ws)
    host(ws, "git switch -qc other; echo other >a; git commit -qam other; git switch -q main")
    ws.configure("git writable")
    terminal = ws.terminal("-m", "contained")
    terminal.prompt()
    ws.script(call("run_bash", background=True, command="until git status -sb | xargs |"
                   "grep -qx '## other'; do sleep 0.1; done; cp a seen; sleep 600"),
              say("all done"))
    terminal.enter("go")
    terminal.expect("all done")
    terminal.prompt()
    host(ws, "git switch -q other")
    [copy] = ws.state.glob("workspaces/*/1/tree")
    wait_until((copy / "seen").exists)
    assert terminal.leave() == 0
    assert host(ws, "git status -sb; cat seen") == "## other\n?? seen\nother"


def test_gated_when_both_sides_commit_the_users_branch_wins(ws):
    repository(ws)
    ws.configure("git writable")
    work(ws, COMMIT, meanwhile(ws, "echo mine >b; git commit -qm mine b"))
    assert subjects(ws) == ["mine", "first"]
    assert subjects(ws, "agentd/main") == ["second", "first"]
    assert host(ws, "git status --porcelain") == " M a"


def test_commits_that_lost_a_race_are_kept_in_the_workspace_too(ws):
    repository(ws)
    terminal = ws.terminal("-m", "contained")
    typed(ws, terminal, COMMIT)
    terminal.answer("n")
    terminal.prompt()
    host(ws, "echo mine >b; git commit -qm mine b")
    assert typed(ws, terminal, "git log -1 --format=%s; git log -1 --format=%s agentd/main;"
                 "git status --porcelain") == "mine\nsecond\n M a"


def test_gated_an_approval_does_not_outlive_the_users_own_commit(ws):
    repository(ws)
    terminal = ws.terminal("-m", "contained")
    typed(ws, terminal, COMMIT)
    terminal.expect("Carry this over")
    host(ws, "git commit -qm mine --allow-empty")
    terminal.answer("y")
    terminal.prompt()
    assert "has changed since you were asked" in terminal.text
    assert host(ws, "git log --all --format=%s") == "mine\nfirst"


def test_gated_a_branch_in_another_worktree_does_not_move(ws):
    repository(ws)
    host(ws, f"git worktree add -q {ws.root}/other")
    ws.configure("git writable")
    work(ws, f"git switch -q other; {COMMIT}; git switch -q main")
    assert subjects(ws, "other") == ["first"]
    assert subjects(ws, "agentd/other") == ["second", "first"]


def test_gated_files_wait_if_the_user_switches_branch(ws):
    repository(ws)
    work(ws, "true", meanwhile(ws, "git switch -qc elsewhere", inside("echo two >a")))
    assert ws.read("a") == "a\n" and "agentctl apply" in ws.last.stderr


@pytest.mark.parametrize("side", ["user", "agent"])
def test_gated_files_wait_during_an_operation(ws, side):
    repository(ws)
    start = "git bisect start >/dev/null"
    host(ws, start if side == "user" else "true")
    work(ws, f"{start if side == 'agent' else 'true'}; echo two >a")
    assert ws.read("a") == "a\n" and "agentctl apply" in ws.last.stderr


def test_gated_a_stash_does_not_take_the_users_changes_away(ws):
    repository(ws)
    ws.write("a", "mine\n")
    ws.write("new", "mine\n")
    terminal = ws.terminal("-m", "contained")
    typed(ws, terminal, "echo agents >b; echo more >>a")
    terminal.prompt()
    assert ws.read("b") == "agents\n"
    typed(ws, terminal, "git stash -qu")
    terminal.until(lambda: ws.read("b") == "b\n", "the agent's own change to go")
    assert ws.read("a") == "mine\nmore\n" and ws.read("new") == "mine\n"


@pytest.mark.parametrize("command, reason", [
    ("git branch -D old", "it deletes old"),
    ("git tag -f v1 HEAD~", "it moves the tag v1"),
    ("git commit --amend --allow-empty -qm new", "rewrites commits of main that are pushed"),
    ("git switch -qc x; echo >.envrc; git add .envrc; git commit -qm x; git rm -q .envrc;"
     "git commit -qm y; git switch -q main", "it touches .envrc"),
    ("echo >.envrc; git add .envrc; rm .envrc", "it touches .envrc"),
    ("git switch -qc x; ln -s ../out l; git add l; git commit -qm x; git switch -q main",
     "link out of the project"),
    ("rm .gitattributes; echo plain >key.enc; git add key.enc", 'your filter "crypt"')])
def test_gated_some_changes_always_need_the_user(ws, command, reason):
    repository(ws, more="echo '*.enc filter=crypt' >.gitattributes")
    host(ws, "git commit -qm pushed --allow-empty; git update-ref refs/remotes/origin/main HEAD;"
         "git branch old; git tag v1; git config filter.crypt.clean cat")
    ws.configure("git writable")
    refs = "git show-ref; git ls-files -s"
    before = host(ws, refs)
    work(ws, command)
    assert reason in ws.last.stderr
    ws.ctl("apply", ws.session)
    assert host(ws, refs) == before
    control(ws, "apply", ".git")
    assert host(ws, refs) != before
    control(ws, "undo")
    assert host(ws, refs) == before


def test_gated_commits_on_the_users_detached_head_are_not_left_unasked(ws):
    repository(ws)
    host(ws, f"git switch -q --detach; {COMMIT}")
    ws.configure("git writable")
    work(ws, "echo 3 >a; git commit -qam third")
    work(ws, "git switch -q main")
    assert subjects(ws) == ["third", "second", "first"] and "on no branch" in ws.last.stderr


def test_the_store_has_version_1_of_gits_formats(ws):
    """Later releases must read these bytes."""
    repository(ws)
    work(ws, "git tag v1")
    commit = host(ws, "git rev-parse HEAD")

    def counted(*texts):
        return b"".join(len(t).to_bytes(4, "little") + t.encode() + b"\0" for t in texts)
    base = f"HEAD refs/heads/main\nrefs/heads/main {commit}\n"
    [kept] = ws.state.glob("stores/*/sessions/*/git/cae66941d9efbd404e4d88758ea67670/work")
    assert kept.read_bytes() == counted(
        "agentd git work 1", "", base, f"{base}refs/tags/v1 {commit}\n", "") + b"\1" + bytes(7)
    control(ws, "apply")
    refs = f"refs/tags/v1\0\0{commit}\0"
    record = counted("agentd git change 1") + b"\0" + counted("", refs, "", "")
    assert any(record in pack.read_bytes() for pack in ws.state.glob("stores/*/packs/*"))


def test_what_is_applied_later_belongs_to_the_turn_that_made_it(ws):
    repository(ws)
    work(ws, "git tag v1")
    control(ws, "apply")
    assert "undid turn 1" in control(ws, "undo", "1") and host(ws, "git tag") == ""


def test_commits_that_are_not_pushed_can_be_rewritten_unasked(ws):
    repository(ws)
    host(ws, f"git update-ref refs/remotes/origin/main HEAD; {COMMIT}")
    ws.configure("git writable")
    work(ws, "echo three >a; git commit --amend -qam amended")
    assert subjects(ws) == ["amended", "first"] and host(ws, "git status --porcelain") == ""


def test_undo_leaves_a_branch_that_the_user_has_built_on(ws):
    repository(ws)
    ws.configure("git writable")
    work(ws, COMMIT)
    host(ws, "git commit -qm mine --allow-empty")
    assert "you have moved main since" in control(ws, "undo", status=1)
    assert subjects(ws) == ["mine", "second", "first"]


@pytest.mark.parametrize("kind", ["worktree", "submodule"])
def test_the_project_can_be_a_worktree_or_a_submodule(ws, kind):
    outer = repository(ws, ws.root / "outer")
    if kind == "worktree":
        host(ws, f"git worktree add -q {ws.project}", outer)
    else:
        host(ws, f"{LOCAL} submodule add -q {repository(ws, ws.root / 'origin')} 'sub #1'", outer)
        ws.project = outer / "sub #1"
    ws.configure("git writable")
    work(ws, COMMIT)
    assert subjects(ws) == ["second", "first"] and host(ws, "git status --porcelain") == ""


@pytest.mark.parametrize("setup", ["git init -q --object-format=sha256", "git init -q",
                                   "git init -q; git config core.splitIndex true",
                                   "git -c init.defaultRefFormat=reftable init -q"])
def test_a_first_commit_crosses(ws, setup):
    settings(ws, "[user]\nname = U\nemail = u@example.org\n")
    host(ws, f"{setup}; echo a >a; git add a")
    ws.configure("git writable")
    work(ws, "echo b >b; git add b; git commit -qm first; echo c >c; git add -N c")
    assert host(ws, "git ls-tree --name-only HEAD; git status --porcelain") == "a\nb\n?? c"


def test_a_shallow_sparse_clone_works(ws):
    origin = repository(ws, ws.root / "origin", "mkdir far; echo x >far/x")
    host(ws, COMMIT, origin)
    host(ws, f"git clone -q --depth 1 --sparse file://{origin} .")
    ws.configure("git writable")
    assert work(ws, "git status --porcelain; git symbolic-ref refs/remotes/origin/HEAD;"
                "echo 3 >a; git commit -qam third") == "refs/remotes/origin/main"
    assert subjects(ws) == ["third", "second"] and host(ws, "git status --porcelain") == ""
    work(ws, "git update-index --cacheinfo 100644,$(git rev-parse :b),far/x;"
         "git update-index --skip-worktree far/x; git commit -qm far")
    assert subjects(ws)[0] == "far" and host(ws, "git status --porcelain") == ""


def test_a_new_repository_crosses_into_a_folder_that_the_gate_makes(ws):
    settings(ws, "[user]\nname = U\nemail = u@example.org\n")
    work(ws, "git init -qb trunk; echo a >a; git add a; git commit -qm first;"
         "git config alias.x '!false'; echo false >.git/hooks/pre-commit")
    assert not (ws.project / ".git").exists() and "a new repository" in ws.last.stderr
    control(ws, "apply")
    assert host(ws, "git branch; git log --format=%an:%s; git status --porcelain; ls .git/hooks"
                ) == "* trunk\nU:first"
    assert "alias" not in ws.read(".git/config")
    control(ws, "undo")
    assert not (ws.project / ".git").exists()
    control(ws, "redo")
    assert subjects(ws) == ["first"]


def test_a_clone_in_an_ignored_folder_comes_and_goes_with_its_files(ws):
    repository(ws, more="echo build >.gitignore")
    ws.configure(f"mount {repository(ws, ws.root / 'origin')}")
    work(ws, f"git clone -q {ws.root}/origin build/dependency")
    assert subjects(ws, cwd=ws.project / "build/dependency") == ["first"]
    assert (ws.project / "build/dependency/.git").is_dir()
    work(ws, "git -C build/dependency log -1; rm -rf build")
    assert not (ws.project / "build").exists()
    control(ws, "undo")
    assert host(ws, "git -C build/dependency status --porcelain --branch") == "## main"


def test_a_build_can_update_its_clone_on_either_side(ws):
    """CMake's FetchContent does this at each configure, if it follows a branch."""
    repository(ws, more="echo build >.gitignore")
    ws.configure(f"mount {repository(ws, ws.root / 'origin')}")
    update = "cd build/dependency; git fetch -q --tags --force origin; git rebase -q origin/main"
    work(ws, f"git clone -q {ws.root}/origin build/dependency")
    assert str(ws.root) not in ws.read("build/dependency/.git/config")
    work(ws, f"{update}; git switch -q --detach; git commit -qm patch --allow-empty")
    assert "agentctl apply" not in ws.last.stderr
    host(ws, update)
    work(ws, "rm -rf build")
    assert not (ws.project / "build").exists()
    control(ws, "undo")
    host(ws, f"git -C build/dependency commit -qm mine --allow-empty; {update}")
    work(ws, "rm -rf build")
    assert subjects(ws, cwd=ws.project / "build/dependency") == ["mine", "patch", "first"]


def test_gated_the_users_own_repository_is_not_deleted_unasked(ws):
    repository(ws, more="echo mine >.gitignore")
    repository(ws, ws.project / "mine")
    ws.configure("git writable")
    work(ws, "rm -rf mine")
    assert (ws.project / "mine/.git/HEAD").exists()
    assert "it deletes a repository" in ws.last.stderr
    control(ws, "apply", "mine/.git")
    assert not (ws.project / "mine").exists()
    control(ws, "undo")
    assert subjects(ws, cwd=ws.project / "mine") == ["first"] and ws.read("mine/a") == "a\n"


def test_a_repository_that_the_user_clones_later_works_too(ws):
    origin = repository(ws, ws.root / "origin")
    ws.configure("git writable")
    terminal = ws.terminal("-m", "contained")
    typed(ws, terminal, "true")
    terminal.prompt()
    host(ws, f"git clone -q {origin} late")
    typed(ws, terminal, f"cd late; {COMMIT}")
    assert terminal.leave() == 0
    assert subjects(ws, cwd=ws.project / "late") == ["second", "first"]


@needs_lfs
def test_lfs_files_work_and_their_objects_cross(ws):
    settings(ws, LFS)
    # git looks into a file that is newer than the index, whenever it writes that.
    repository(ws, more="git lfs track '*.bin'; echo old | tee x.bin >y.bin; touch -d +1hour y.bin")
    ws.configure("git writable")
    assert work(ws, "touch -d 2001-01-01 x.bin; git status --porcelain; rm x.bin;"
                "git checkout -q x.bin; cat x.bin; echo new >x.bin; git commit -qam second"
                ) == "old"
    assert host(ws, "git lfs fsck >/dev/null; rm x.bin; git checkout -q x.bin; cat x.bin") == "new"
    assert subjects(ws) == ["second", "first"]


def test_a_hidden_tracked_file_shows_no_change_and_stays_in_commits(ws):
    repository(ws, more="echo KEY=1 >.env.test")
    ws.configure("git writable")
    assert work(ws, "test ! -e .env.test; git status --porcelain; git diff;"
                "echo two >a; git add -A; git commit -qm second") == ""
    assert ".env.test is hidden from the model but tracked by git" in ws.last.stderr
    assert host(ws, "git show HEAD:.env.test; git log -1 --format=%s") == "KEY=1\nsecond"


@pytest.mark.parametrize("damage", ["rm -rf .git", "echo junk >.git/HEAD", "echo '[' >.git/config"])
def test_a_broken_git_folder_stops_no_file_and_is_made_anew(ws, damage):
    repository(ws)
    ws.configure("git writable")
    before = host(ws, "git show-ref")
    terminal = ws.terminal("-m", "contained")
    typed(ws, terminal, f"{damage}; echo two >a")
    assert typed(ws, terminal, "git status --porcelain") == " M a"
    assert ws.read("a") == "two\n" and host(ws, "git show-ref") == before


def test_the_git_folder_is_made_anew_if_the_users_objects_vanish(ws):
    repository(ws)
    terminal = ws.terminal("-m", "contained")
    typed(ws, terminal, "true")
    terminal.prompt()
    host(ws, "mv .git ../old; git init -q; git add -A; git commit -qm again; rm -rf ../old")
    assert typed(ws, terminal, "git log --format=%s; git status --porcelain") == "again"
