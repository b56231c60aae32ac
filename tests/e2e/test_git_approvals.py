"""Approving git's work lets through what the question showed, and no other file."""
import pytest

from harness.git import control, host, repository, settings, state, subjects, typed, work

OTHER = "git switch -qc other; echo other >a; git commit -qam other; git switch -q main"
REWRITE = "echo shown >.envrc; git add .envrc; git commit -q --amend -m new"


def test_gated_approving_a_rewrite_does_not_approve_a_held_file_that_differs(ws):
    repository(ws)
    terminal = ws.terminal("-m", "contained")
    typed(ws, terminal, f"{REWRITE}; echo plan''ted >.envrc")
    terminal.expect("+planted")
    terminal.answer("n")
    terminal.expect("+shown")
    terminal.answer("y")
    assert terminal.leave() == 0
    assert not (ws.project / ".envrc").exists() and subjects(ws) == ["first"]


def test_gated_a_rewrite_crosses_once_its_held_file_is_named_too(ws):
    repository(ws)
    work(ws, REWRITE)
    assert ".envrc" in control(ws, "apply", ".git", status=1)
    assert not (ws.project / ".envrc").exists() and subjects(ws) == ["first"]
    control(ws, "apply", ".envrc", ".git")
    assert ws.read(".envrc") == "shown\n" and subjects(ws) == ["new"]


@pytest.mark.parametrize("path", [".git", "."])
def test_gated_approving_a_switch_does_not_take_the_users_stashed_changes_away(ws, path):
    repository(ws)
    host(ws, f"{OTHER}; echo mine >a")
    work(ws, "git stash -q; git switch -q other")
    control(ws, "apply", path, status=1)
    assert host(ws, "git branch --show-current; cat a") == "main\nmine"


@pytest.mark.parametrize("command", ["git stash -q", "git stash -q; git switch -q other"])
def test_gated_discarding_gits_work_discards_the_files_that_went_with_it(ws, command):
    repository(ws)
    host(ws, f"{OTHER}; echo mine >b")
    ws.configure("git read-only")
    terminal = ws.terminal("-m", "contained")
    typed(ws, terminal, command)
    terminal.prompt()
    terminal.enter("/discard .git")
    assert typed(ws, terminal, "git branch --show-current; cat a b") == "main\na\nmine"
    assert terminal.leave() == 0
    assert host(ws, "cat a b") == "a\nmine"


def test_gated_under_apply_ask_a_rewrite_shows_the_files_that_go_with_it(ws):
    repository(ws)
    ws.configure("apply ask")
    terminal = ws.terminal("-m", "contained")
    typed(ws, terminal, "echo two >a; git commit -qa --amend -m new; echo un''seen >a")
    terminal.answer("y")
    assert terminal.leave() == 0
    assert ws.read("a") == "unseen\n" and "+unseen" in terminal.text


def test_gated_a_commits_subject_cannot_hide_a_staged_held_file(ws):
    repository(ws)
    terminal = ws.terminal("-m", "contained")
    typed(ws, terminal, "id=$(echo plan''ted | git hash-object -w --stdin); echo shown >.envrc;"
          'git add .envrc; git commit -qm "range ..$id"; rm .envrc;'
          "git update-index --cacheinfo 100644,$id,.envrc")
    terminal.answer("n")
    assert "planted" in terminal.text


@pytest.mark.parametrize("link, target", [(".cargo", "x"), ("tools", "x"), ("l", ".git/config")])
def test_gated_a_link_in_a_commit_is_judged_as_one_in_the_tree_is(ws, link, target):
    repository(ws)
    host(ws, "git config core.hooksPath tools/hooks")
    ws.configure("git writable")
    before = state(ws)
    work(ws, f"git switch -qc x; mkdir -p x/hooks; touch x/config.toml x/hooks/post-checkout;"
         f"ln -s {target} {link}; git add -A; git commit -qm x; git switch -q main")
    assert state(ws) == before and f"it touches {link}" in ws.last.stderr


def test_gated_a_switch_to_commits_that_the_user_has_is_checked_too(ws):
    repository(ws)
    host(ws, "git switch -qc other; echo >.envrc; git add .envrc; git commit -qm other;"
         "git switch -q main")
    ws.configure("git writable")
    before = state(ws)
    work(ws, "git symbolic-ref HEAD refs/heads/other")
    assert state(ws) == before and "it touches .envrc" in ws.last.stderr


@pytest.mark.parametrize("folder", ["sub", "build/sub"])
def test_gated_a_new_repository_does_not_turn_files_into_hooks(ws, folder):
    repository(ws, more="echo build >.gitignore")
    settings(ws, "[core]\nhooksPath = hooks\n")
    ws.configure("git writable")
    work(ws, f"mkdir -p {folder}/hooks; echo planted >{folder}/hooks/pre-commit")
    work(ws, f"git init -q {folder}")
    assert not (ws.project / folder / ".git").exists() and f"{folder}/hooks" in ws.last.stderr


def test_gated_the_hooks_of_a_new_repository_are_held(ws):
    repository(ws)
    settings(ws, "[core]\nhooksPath = hooks\n")
    work(ws, "git init -q sub; mkdir sub/hooks; echo planted >sub/hooks/pre-commit")
    assert not (ws.project / "sub/hooks").exists()


def test_gated_a_commit_cannot_replace_a_link_on_the_way_to_the_hooks(ws):
    repository(ws, more="mkdir real; touch real/x; ln -s real tools")
    host(ws, "git config core.hooksPath tools/hooks")
    ws.configure("git writable")
    before = state(ws)
    work(ws, "git switch -qc x; rm tools; mkdir -p tools/hooks; touch tools/hooks/post-checkout;"
         "git add -A; git commit -qm x; git switch -q main; rm tools")
    assert state(ws) == before and "it touches tools" in ws.last.stderr


@pytest.mark.parametrize("padding", ["seq 200000 >.envrc", "touch .vscode/a{1..100}"])
def test_gated_a_yes_does_not_cover_held_files_that_the_question_had_no_room_for(ws, padding):
    repository(ws)
    terminal = ws.terminal("-m", "contained")
    typed(ws, terminal, f"git branch plain; git switch -qc x; mkdir .vscode; {padding};"
          "echo planted >.vscode/tasks.json; git add -A; git commit -qm x; git switch -q main")
    terminal.answer("y")
    assert terminal.leave() == 0
    assert host(ws, "git branch --list plain x") == "  plain"
    control(ws, "apply", ".git")
    assert subjects(ws, "x") == ["x", "first"]


@pytest.mark.parametrize("statement, left", [("git ask", "mine\nmine"), ("git writable", "a")])
def test_gated_the_users_changes_do_not_leave_for_a_branch_that_waits(ws, statement, left):
    repository(ws)
    host(ws, "echo mine | tee a >new")
    ws.configure(statement)
    work(ws, "git switch -qc wip; git add -A; git commit -qm wip; git switch -q main")
    assert host(ws, "cat a; cat new || true") == left
    assert ("waits" in ws.last.stderr) == (statement == "git ask")


def test_a_branch_that_holds_the_users_changes_stops_no_further_edit(ws):
    repository(ws)
    ws.write("a", "mine\n")
    work(ws, "git branch backup $(git stash create); echo more >>a")
    assert ws.read("a") == "mine\nmore\n"


def test_the_folders_of_a_switch_wait_with_its_files(ws):
    repository(ws, more="mkdir old; touch old/f")
    host(ws, "git switch -qc other; git mv old new; git commit -qm other; git switch -q main")
    work(ws, "git switch -q other")
    assert host(ws, "ls") == "a\nb\nold"
    control(ws, "apply")
    assert host(ws, "ls; git status --porcelain --branch") == "a\nb\nnew\n## other"


def test_inert_a_folders_name_does_not_get_into_the_command_that_is_suggested(ws):
    repository(ws)
    work(ws, "git init -q 'x;touch y;'; cd x*; echo >.envrc; git add .envrc; rm .envrc")
    assert f"agentctl apply {ws.session} " in ws.last.stderr
    assert f"{ws.session} x;" not in ws.last.stderr


def test_gated_a_commit_and_a_file_do_not_make_a_repository_between_them(ws):
    repository(ws)
    ws.configure("git writable")
    work(ws, "git switch -qc x; mkdir -p d/objects d/refs; touch d/objects/k d/refs/k d/config;"
         "git add -A; git commit -qm x; git switch -q main; mkdir d; echo 'ref: refs/a' >d/HEAD")
    assert host(ws, "git switch -q x; git -C d rev-parse --is-bare-repository") == "false"


def test_gated_a_commit_cannot_change_the_configuration_of_a_tracked_repository(ws):
    repository(ws, more="git init -q --bare fixture; touch fixture/objects/k fixture/refs/k")
    ws.configure("git writable")
    before = state(ws)
    work(ws, "git switch -qc x; echo >>fixture/config; git commit -qam x; git switch -q main")
    assert state(ws) == before and "it touches fixture/config" in ws.last.stderr
