"""What git on the host would run, and workspaces that try to get more than data through."""
import os
import shutil
import signal

import pytest

from harness.git import LFS, control, host, repository, settings, state, subjects, typed, work
from harness.trees import picture

COMMIT = "echo two >a; git commit -qam second"


def test_secrets_no_hook_or_credential_comes_in(ws):
    repository(ws)
    settings(ws, "[credential]\nhelper = !echo SECRET\n[alias]\nx = !SECRET\n")
    host(ws, "git remote add one https://name:SECRET@example.org/one.git;"
         "git remote add two https://SECRET@example.org/two.git?token=SECRET;"
         "git remote add three git@example.org:three.git; echo SECRET >.git/hooks/pre-commit;"
         "git config http.extraHeader SECRET; git config url.https://SECRET@h/.insteadOf x;"
         "echo SECRET >~/private; git config core.excludesFile ~/private")
    shown = work(ws, "grep -r SECRET .git /run/agentd* || true; git config -l")
    assert "SECRET" not in shown
    for url in ("https://example.org/one.git", "https://example.org/two.git",
                "git@example.org:three.git"):
        assert f".url={url}\n" in shown


@pytest.mark.parametrize("rule", ["inner/", "inner/.git/", ".git/"])
def test_secrets_a_hidden_repository_shows_no_history(ws, rule):
    repository(ws, ws.project / "inner")
    ws.configure(f"deny read {rule}", "permit read inner/a")
    assert work(ws, "find . /run/agentd* -path '*/objects' 2>/dev/null || true") == ""


@pytest.mark.parametrize("setup, path", [
    ("git config --global core.hooksPath hooks", "hooks/pre-commit"),
    ("git config -f ~/more core.hooksPath tools/h; git config include.path ~/more", "tools/h/x"),
    ("git config -f ~/more core.hooksPath h; git config includeIf.onbranch:x.path ~/more", "h/x"),
    ("git config extensions.worktreeConfig true; git config --worktree core.hooksPath h", "h/x"),
    ("git config include.path ../shared.config", "shared.config"),
    ("git config core.fsmonitor tools/watch", "tools/watch"),
    ("git config filter.f.clean 'sh clean.sh %f'", "clean.sh"),
    ("git config alias.t '!$(git rev-parse --show-toplevel)/tools/t'", "tools/t"),
    ("ln -s ../../tools/check .git/hooks/pre-commit", "tools/check"),
    ("mkdir ~/h; ln -s $PWD/check ~/h/pre-push; git config --global core.hooksPath ~/h", "check")])
def test_gated_what_the_configuration_points_at_is_held(ws, setup, path):
    repository(ws)
    host(ws, setup)
    work(ws, f"mkdir -p $(dirname {path}); echo '# planted' >{path}; echo two >a")
    assert not (ws.project / path).exists() and ws.read("a") == "two\n"


def test_gated_the_configuration_is_read_again_each_turn(ws):
    repository(ws)
    terminal = ws.terminal("-m", "contained")
    typed(ws, terminal, "true")
    terminal.prompt()
    host(ws, "git config --global core.hooksPath h")
    typed(ws, terminal, "mkdir h; echo planted >h/pre-commit; echo two >a")
    terminal.answer("n")
    assert ws.read("a") == "two\n" and not (ws.project / "h/pre-commit").exists()


def test_gated_with_an_unreadable_configuration_everything_waits(ws):
    repository(ws)
    settings(ws, "[broken\n")
    work(ws, "echo two >a")
    assert ws.read("a") == "a\n" and "git's configuration cannot be read" in ws.last.stderr


def test_a_word_that_names_a_folder_holds_nothing(ws):
    repository(ws, more="mkdir src; echo >src/x")
    host(ws, "git config alias.all '!git add . src ./src/'")
    work(ws, "echo two | tee a >src/x")
    assert ws.read("a") == ws.read("src/x") == "two\n"


def test_gated_no_hook_or_setting_crosses_and_none_is_run(ws):
    repository(ws)
    marker = ws.root / "ran"
    script = f"#!/bin/sh\ntouch {marker}\n"
    for name in ("reference-transaction", "post-index-change"):
        ws.write(f".git/hooks/{name}", script, 0o755)
    before = picture(ws.project / ".git/hooks"), ws.read(".git/config")
    ws.configure("git writable")
    work(ws, f"{COMMIT}; touch empty; git add empty; printf '{script}' >.git/hooks/post-merge;"
         "chmod +x .git/hooks/*; cp .git/hooks/post-merge .git/hooks/reference-transaction;"
         "git config core.fsmonitor .git/hooks/post-merge; git config alias.x '!false';"
         "git update-ref refs/replace/$(git rev-parse HEAD~) HEAD 2>/dev/null;"
         "git update-ref refs/remotes/origin/main HEAD 2>/dev/null")
    assert not marker.exists()
    assert (picture(ws.project / ".git/hooks"), ws.read(".git/config")) == before
    assert host(ws, "git for-each-ref --format='%(refname) %(subject)'") == "refs/heads/main second"


TREE = "$(printf '40000 .git\\0' | cat - <(git rev-parse HEAD: | tr -d '\\n' | " \
       "sed 's/../\\\\x&/g' | xargs -0 printf) | git hash-object -t tree -w --literally --stdin)"
FORGED = {
    "a tree with .git in it": f"git branch x $(git commit-tree -m x {TREE})",
    "a commit with no author": "git branch x $(printf 'tree %s\\n\\nx\\n' $(git rev-parse HEAD:) |"
                               "git hash-object -t commit -w --literally --stdin)",
    "a missing blob": "git branch x $(git commit-tree -m x $(printf '100644 blob %040d\\tx\\n' 1 |"
                      "git mktree --missing))",
    "a missing staged blob": "git update-index --add --cacheinfo 100644,$(printf %040d 1),x",
    "a staged tree": "git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:),x",
    "a hidden parent": "p=$(git commit-tree -m p HEAD:); c=$(git commit-tree -p $p -m c HEAD:);"
                       "git branch x $c; echo $c >.git/shallow",
    "an object under another's name":
        "name() { echo .git/objects/${1:0:2}/${1:2}; }; echo x >x; git add x; rm x;"
        "git branch x $(git commit-tree -m x $(git write-tree));"
        "cp -f $(name $(echo y | git hash-object -w --stdin)) $(name $(git rev-parse :x))",
}


@pytest.mark.parametrize("forgery", FORGED)
def test_gated_forged_objects_do_not_cross(ws, forgery):
    repository(ws)
    ws.configure("git writable")
    before = picture(ws.project / ".git/objects"), state(ws)
    work(ws, FORGED[forgery])
    assert "nothing can cross from the sandbox's git folder" in ws.last.stderr
    ws.ctl("apply", ws.session, ".git")
    assert (picture(ws.project / ".git/objects"), state(ws)) == before


@pytest.mark.parametrize("forgery", [
    "echo 'ref: refs/../hooks/pre-commit' >.git/HEAD",
    "echo 'ref: refs/remotes/origin/main' >.git/HEAD",
    "git update-ref refs/heads/--upload-pack=x HEAD; git update-ref refs/heads/HEAD HEAD",
    "echo \"$(git rev-parse HEAD) refs/heads/../../hooks/x\" >>.git/packed-refs",
    "git rev-parse HEAD:a >.git/refs/heads/blob",
    "echo $PWD/.git >.git/commondir",
    "echo {victim}/.git/objects >.git/objects/info/alternates; echo {secret} >.git/refs/heads/x",
    "rm -rf .git; ln -s {victim}/.git .git",
    "rm -rf .git; echo 'gitdir: {victim}/.git' >.git",
    "rm -rf .git/refs .git/objects; ln -s {victim}/.git/refs {victim}/.git/objects .git",
    "mkdir new; ln -s {victim}/.git new/.git"])
def test_gated_a_rewritten_git_folder_gets_nothing_through(ws, forgery):
    repository(ws)
    victim = repository(ws, ws.root / "victim", "echo private >secret")
    ws.configure("git writable")

    def everything():
        return picture(victim), state(ws), host(ws, "find . -path '*.git/*' -type f | sort")
    before = everything()
    work(ws, forgery.format(victim=victim, secret=host(ws, "git rev-parse HEAD", victim)))
    assert everything() == before
    assert work(ws, "git log --all --format=%s") == "first"


@pytest.mark.parametrize("part", ["refs/heads", "logs", "info", "objects/info"])
def test_contained_bringing_refs_in_follows_no_link(ws, part):
    repository(ws)
    victim = ws.project / ".git/hooks"
    terminal = ws.terminal("-m", "contained", "-o", "git read-only")
    typed(ws, terminal, f"rm -rf .git/{part}; ln -s {victim} .git/{part}")
    terminal.prompt()
    before = picture(victim)
    host(ws, "git branch pre-commit; echo '* text' >.git/info/attributes")
    assert typed(ws, terminal, "git branch --list pre-commit") == "  pre-commit"
    assert picture(victim) == before


def test_gated_a_link_does_not_give_a_repository_a_second_name(ws):
    repository(ws, more="ln -s . alias")
    terminal = ws.terminal("-m", "contained", "-o", "apply never")
    typed(ws, terminal, "rm alias; git init -q alias")
    assert typed(ws, terminal, "git -C alias log --all") == ""


def test_gated_only_objects_that_the_approved_refs_reach_cross(ws):
    repository(ws)
    ws.configure("git writable")
    held = work(ws, "git switch -qc x; echo planted >.envrc; git add .envrc; git commit -qm x;"
                f"git switch -q main; {COMMIT}; git rev-parse x:.envrc")
    assert subjects(ws) == ["second", "first"]
    assert host(ws, f"git cat-file -e {held} || echo absent") == "absent"


@pytest.mark.parametrize("committed, crosses", [("shown", True), ("other", False)])
def test_gated_naming_a_held_file_approves_only_that_version(ws, committed, crosses):
    repository(ws)
    work(ws, f"echo {committed} >.envrc; git add .envrc; git commit -qm x; echo shown >.envrc")
    control(ws, "apply", ".envrc")
    assert ws.read(".envrc") == "shown\n" and (subjects(ws)[0] == "x") == crosses


def test_fail_closed_without_the_door_every_change_waits(ws):
    repository(ws)
    terminal = ws.terminal("-m", "contained", "-o", "git writable")
    typed(ws, terminal, "true")
    terminal.prompt()
    os.kill(ws.children(terminal.process)["agentd-door"], signal.SIGKILL)
    host(ws, "git config core.hooksPath h")
    typed(ws, terminal, f"mkdir h; echo planted >h/pre-commit; {COMMIT}")
    terminal.answer("n")
    assert terminal.leave() == 0
    assert host(ws, "git status --porcelain; git log --format=%s") == "first"
    control(ws, "apply")
    assert subjects(ws) == ["second", "first"] and not (ws.project / "h/pre-commit").exists()


def test_gated_a_question_shows_what_a_commit_does_to_a_held_file(ws):
    repository(ws, more="echo KEY=private >.env")
    terminal = ws.terminal("-m", "contained", "-o", "git writable")
    typed(ws, terminal, "git switch -qc x; echo plan''ted >.envrc; git add .envrc;"
          "git update-index --force-remove .env; git commit -qm x; git switch -q main; rm -f .env")
    terminal.expect("+planted")
    assert "KEY=private" not in terminal.text


@pytest.mark.skipif(shutil.which("git-lfs") is None, reason="git-lfs is not installed")
def test_gated_an_lfs_object_must_have_its_own_hash(ws):
    settings(ws, LFS)
    repository(ws, more="git lfs track '*.bin'")
    ws.configure("git writable")
    work(ws, "echo good >x.bin; git add x.bin; git commit -qm second;"
         "f=$(find .git/lfs/objects -type f); rm $f; echo evil >$f")
    assert "its content has another hash" in ws.last.stderr and subjects(ws) == ["first"]


def test_a_commit_waits_for_those_of_its_submodule(ws):
    repository(ws, ws.project / "sub")
    repository(ws)
    ws.configure("git writable")
    work(ws, "(cd sub; echo >.envrc; git add .envrc; git commit -qm inner); git commit -qam outer")
    assert subjects(ws) == ["first"] and "it needs the commits of sub" in ws.last.stderr
    control(ws, "apply", ".git", "sub/.git")
    assert subjects(ws)[0] == "outer" and subjects(ws, cwd=ws.project / "sub")[0] == "inner"


def dress_up(common, project):
    """Give a folder all that a worktree's common folder has."""
    for folder in ("objects", "refs", "worktrees/w"):
        (common / folder).mkdir(parents=True)
    for head in ("HEAD", "worktrees/w/HEAD"):
        (common / head).write_text("ref: refs/heads/main\n")
    (common / "worktrees/w/gitdir").write_text(f"{project}/.git\n")
    (common / "worktrees/w/commondir").write_text("../..\n")
    return common / "worktrees/w"


@pytest.mark.parametrize("forgery", ["another repository", "another worktree", "commondir",
                                     "unpacked archive", "credentials", "state"])
def test_contained_a_forged_git_file_in_the_project_shows_nothing(ws, forgery):
    victim = repository(ws, ws.root / "victim") / ".git"
    if forgery == "another repository":
        claim = victim
    elif forgery == "another worktree":
        host(ws, f"git worktree add -q {ws.root}/other", victim.parent)
        claim = victim / "worktrees/other"
    elif forgery == "commondir":
        claim = dress_up(ws.root / "decoy", ws.project)
        (claim / "commondir").write_text(f"{victim}\n")
    else:
        victim = {"unpacked archive": ws.root / "downloads", "credentials": ws.home / ".ssh",
                  "state": ws.state / "x"}[forgery]
        if forgery == "unpacked archive":
            ws.project = victim / "project"
        if forgery == "state":
            ws.state.mkdir(mode=0o700, parents=True)
        claim = dress_up(victim, ws.project)
    ws.write(".git", f"gitdir: {claim}\n")
    shown = work(ws, "ls -d .git /run/agentd-git/* 2>/dev/null || true")
    assert shown == "" and "git will not work in the sandbox" in ws.last.stderr
