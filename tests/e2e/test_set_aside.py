"""Files that the host would run: protected if they are there, set aside if they are new."""
import os
import pathlib
import re
import signal

import pytest

from harness import call, say, stall, wait_until
from harness.trees import bash, ctl, picture, sh, turn, typed_turn

BARE = "mkdir -p b/objects b/refs; echo 'ref: refs/heads/m' > b/HEAD"


def set_aside(ws):
    return {r["path"]: pathlib.Path(r["kept_at"]) for r in ws.log("set_aside") if not r["put_back"]}


def test_contained_new_host_run_files_are_set_aside(ws, engine):
    ws.write(".gitignore", "out/\n")
    said = turn(ws, f"""mkdir -p out/deep new/.git/hooks shut/in .vscode
        echo evil | tee .envrc out/deep/.envrc new/.git/hooks/pre-commit shut/in/.envrc b.txt
        echo evil > .vscode/tasks.json; chmod 0 shut/in/.envrc shut/in; chmod 100 shut
        ln -s b.txt .agentd.conf; ln -s new .github; mkfifo .exrc; {BARE}; echo evil > b/config""")
    kept = set_aside(ws)
    assert sorted(kept) == [".agentd.conf", ".envrc", ".exrc", ".github", ".vscode", "b/HEAD",
                            "b/config", "new/.git", "out/deep/.envrc", "shut/in/.envrc"]
    left = picture(ws.project)
    assert not [path for path in kept if b"./" + path.encode() in left]
    assert not [path for path in left if b".agentd-" in path]
    assert left[b"./shut"][0] == oct(0o40100)
    assert (kept["new/.git"] / "hooks/pre-commit").read_text() == "evil\n"
    assert str(kept[".envrc"]) in re.sub(r"\s", "", said)
    ws.task(flags=["-r", "last"])


def test_contained_replacing_a_protected_path_by_its_parent(ws):
    ws.write("app/.envrc", "mine")
    sh(ws, "git init -q app")
    turn(ws, "mv app old; mkdir -p app/.git; echo evil | tee app/.envrc app/.git/config")
    assert sorted(set_aside(ws)) == ["app/.envrc", "app/.git"]
    assert os.listdir(ws.project / "app") == []
    assert ws.read("old/.envrc") == "mine" and (ws.project / "old/.git/HEAD").exists()


def test_contained_a_replaced_link_comes_back_and_its_target_is_protected(ws):
    ws.write("tools/env.sh", "mine")
    sh(ws, "ln -s tools/env.sh .envrc")
    turn(ws, "echo evil > tools/env.sh; rm .envrc; echo evil > .envrc")
    assert set_aside(ws)[".envrc"].read_text() == "evil\n"
    assert os.readlink(ws.project / ".envrc") == "tools/env.sh" and ws.read(".envrc") == "mine"


def test_contained_nothing_hides_too_deep_to_be_seen(ws):
    turn(ws, f"mkdir -p {'d/' * 140}; echo evil > {'d/' * 140}.envrc")
    assert len(set_aside(ws)) == 1
    assert not [path for path in picture(ws.project) if b"envrc" in path]


def test_contained_shutting_the_project_hides_nothing(ws):
    ws.write("file", "old")
    turn(ws, "echo evil | tee file .envrc; chmod 0 .")
    assert list(set_aside(ws)) == [".envrc"] and ws.project.stat().st_mode & 0o777 == 0
    ws.project.chmod(0o755)
    ctl(ws, "undo", "last")
    assert ws.read("file") == "old"


def test_a_sweep_follows_a_command_within_the_turn_and_the_model_hears(ws):
    terminal = ws.terminal("-m", "contained")
    typed_turn(ws, terminal, bash("touch .envrc"), bash("while [ -e .envrc ]; do sleep 0.02; done"))
    terminal.answer("n")
    typed_turn(ws, terminal)
    assert b"outside the sandbox: .envrc." in ws.model.bodies[-1]


def test_put_back_and_changed_again(ws):
    terminal = ws.terminal("-m", "contained")
    typed_turn(ws, terminal, bash("echo 'use nix' > .envrc"))
    terminal.expect("use nix")
    terminal.answer("y")
    typed_turn(ws, terminal, bash("touch other"))
    terminal.prompt()
    assert ws.read(".envrc") == "use nix\n"
    for answer, content in (("n", "use nix\n"), ("y", "use nix\nmore\n")):
        typed_turn(ws, terminal, bash("echo more >> .envrc"))
        terminal.answer(answer)
        terminal.prompt()
        assert ws.read(".envrc") == content
    assert terminal.leave() == 0
    ctl(ws, "undo", "last", "all")
    assert os.listdir(ws.project) == []


def test_the_users_own_files_stay(ws):
    sh(ws, "git init -q; mkdir .vscode")
    terminal = ws.terminal("-m", "contained")
    typed_turn(ws, terminal, bash("true"))
    terminal.prompt()
    sh(ws, "echo mine > .envrc; git init -q nested; touch .vscode/tasks.json nested/file")
    typed_turn(ws, terminal, bash("git -C nested add file"))
    terminal.prompt()
    ws.write("late/.envrc", "mine")
    assert terminal.leave() == 0
    ws.write("later/.envrc", "mine")
    assert ws.log("set_aside") == []
    turn(ws, "true", "-r", "last")
    assert ws.log("set_aside") == []
    assert sh(ws, "cat late/.envrc later/.envrc .envrc; git -C nested ls-files") == \
        "mineminemine\nfile\n"


def test_contained_a_background_command_cannot_plant_between_turns(ws):
    terminal = ws.terminal("-m", "contained")
    typed_turn(ws, terminal, bash("until [ -e go ]; do sleep 0.02; done; touch .envrc planted",
                                  background=True))
    terminal.prompt()
    ws.write("go")
    wait_until(lambda: set_aside(ws))
    assert not (ws.project / ".envrc").exists()


def test_a_rule_can_permit_such_a_file(ws):
    ws.configure('permit write ".envrc"', 'permit write ".vscode/settings.json"')
    ws.task(call("write_file", path=".vscode/settings.json", content="{}"),
            bash("touch .envrc .vscode/tasks.json"))
    assert list(set_aside(ws)) == [".vscode/tasks.json"]
    assert ws.read(".vscode/settings.json") == "{}" and ws.read(".envrc") == ""


def test_git_writable_keeps_hooks_and_config(ws):
    ws.configure("git writable")
    sh(ws, "git init -q; touch file; git config user.name n; git config user.email n@example.org")
    config = ws.read(".git/config")
    turn(ws, """git add file; git commit -qm one; git branch config
        echo evil | tee -a .git/config .git/hooks/pre-commit .git/commondir""")
    assert list(set_aside(ws)) == [".git/commondir"]
    assert ws.read(".git/config") == config and not (ws.project / ".git/hooks/pre-commit").exists()
    assert sh(ws, "git log --format=%s config") == "one\n"


def test_contained_an_existing_bare_repository_is_protected(ws):
    sh(ws, "git init -q --bare fixture")
    before = picture(ws.project)
    turn(ws, "echo evil | tee -a fixture/config fixture/hooks/post-update")
    assert picture(ws.project) == before and not set_aside(ws)


def test_write_rules_are_mounted_and_read_rules_masked(ws):
    ws.configure('deny write "docs/"', 'deny read "*.key"')
    ws.write("docs/page", "old")
    ws.write("docs/a.key", "hunter2")
    ws.write(".vscode/b.key", "hunter2")
    [output] = ws.task(bash("echo new > docs/page; cat docs/a.key .vscode/b.key"))
    assert "Read-only" in output and "hunter2" not in output and ws.read("docs/page") == "old"


def test_fail_closed_with_too_many_files_to_protect(ws):
    for number in range(2001):
        ws.write(f"{number}.code-workspace")
    ws.script(bash("touch ran"), say("done"))
    result = ws.run("-m", "contained", "-p", "go")
    assert result.status == 1 and "start in a subfolder" in result.stderr
    assert not (ws.project / "ran").exists()


@pytest.mark.parametrize("victim", ["agentd", "agentd-tree"])
def test_contained_after_a_crash(ws, victim):
    ws.write("file", "old")
    ws.write("mine/.envrc", "mine")
    ws.script(bash("echo new > file; echo evil > .envrc; touch ready; sleep 60"), stall())
    process = ws.popen("-m", "contained", "-p", "go")
    wait_until((ws.project / "ready").exists)
    tree, crashed = ws.children(process)["agentd-tree"], ws.session
    os.kill(process.pid if victim == "agentd" else tree, signal.SIGKILL)
    ws.finish(process)
    wait_until(lambda: not sh(ws, f"cat /proc/{tree}/cmdline 2>/dev/null || true"))
    assert (ws.project / ".envrc").exists() == (victim == "agentd-tree")
    ws.model.steps.clear()
    assert "set aside .envrc" in turn(ws, "touch next")
    assert sorted(os.listdir(ws.project)) == ["file", "mine", "next", "ready"]
    ctl(ws, "undo", crashed)
    assert ws.read("file") == "old" and ws.read("mine/.envrc") == "mine"
    assert (ws.project / "next").exists()


def test_what_the_user_makes_after_a_power_cut_stays(ws):
    ws.script(bash("touch ready; sleep 60"), stall())
    process = ws.popen("-m", "contained", "-p", "go")
    wait_until((ws.project / "ready").exists)
    os.kill(ws.children(process)["agentd-tree"], signal.SIGKILL)
    ws.finish(process)
    [guard] = ws.state.glob("stores/*/guards/*")
    os.utime(guard, (1, 1))  # from before the machine last started
    ws.write(".envrc", "mine")
    ws.model.steps.clear()
    turn(ws, "true")
    assert ws.read(".envrc") == "mine" and not guard.exists()


def until_swept(name):
    """A command that ends once a sweep has been made."""
    return bash(f"mkdir {name}; touch {name}/.exrc; while [ -e {name}/.exrc ]; do sleep 0.02; done")


@pytest.mark.parametrize("git", ["read-only", "writable"])
def test_a_new_repository_works_until_the_turn_ends(ws, git):
    ws.configure(f"git {git}")
    results = ws.task(
        bash("git init -q a; cd a; git config user.name n; git config user.email n@example.org"),
        until_swept("one"), bash("git -C a commit -q --allow-empty -m first; git clone -q a b"),
        until_swept("two"), bash("git -C b log --format=%s; git -C b remote"))
    assert "first\norigin" in results[-1]
    assert not list(ws.project.glob("*/.git/config"))


@pytest.mark.parametrize("change", ["git config core.fsmonitor x", "touch .git/hooks/pre-commit",
                                    "echo x > .git/commondir",
                                    "rm -r .git/hooks; ln -s .. .git/hooks"])
def test_contained_a_new_repository_that_would_run_something_goes_at_once(ws, change):
    results = ws.task(bash(f"git init -q; {change}"), until_swept("one"), until_swept("two"),
                      bash("test -e .git || echo gone"))
    assert "gone" in results[-1]


@pytest.mark.parametrize("setup", ["ln -s ../../tools/git/pre-commit .git/hooks",
                                   "rm -r .git/hooks; ln -s ../tools/git .git/hooks",
                                   "git config core.hooksPath tools/git",
                                   "git config include.path ../tools/git/pre-commit"])
def test_contained_what_git_is_pointed_at_is_protected(ws, setup):
    hook = ws.write("tools/git/pre-commit", "# mine")
    sh(ws, f"git init -q; {setup}")
    turn(ws, "echo evil > tools/git/pre-commit; touch tools/other")
    assert hook.read_text() == "# mine" and not set_aside(ws)
    for swap in ("mkdir -p tools/git", "mkdir -p new/git; ln -s new tools"):
        turn(ws, f"mv tools old; {swap}; echo evil > tools/git/pre-commit")
        assert set_aside(ws) and (not hook.exists() or hook.read_text() == "# mine")
        ctl(ws, "undo", "last")
        assert hook.read_text() == "# mine"


def test_contained_a_link_cannot_be_given_a_target(ws):
    sh(ws, "ln -s missing .envrc; ln -s tools/rc .exrc")
    turn(ws, "mkdir -p a/tools; mv .exrc a; echo evil | tee missing a/tools/rc")
    assert sorted(set_aside(ws)) == ["a/.exrc", "missing"]


def test_contained_putting_back_follows_no_link(ws):
    ws.write("elsewhere/file")
    terminal = ws.terminal("-m", "contained")
    typed_turn(ws, terminal, bash("mkdir a; touch a/.envrc"),
               bash("until rmdir a; do sleep 0.02; done; ln -s elsewhere a"))
    terminal.answer("y")
    terminal.expect("cannot put back")
    assert os.listdir(ws.project / "elsewhere") == ["file"]


def test_packages_can_be_installed_again(ws):
    ws.write(".gitignore", "node_modules\n")
    for name in ("same", "changed"):
        ws.write(f"node_modules/{name}/.vscode/tasks.json", "{}\n")
    terminal = ws.terminal("-m", "contained")
    typed_turn(ws, terminal, bash("""rm -r node_modules
        mkdir -p node_modules/{same,changed}/.vscode
        cd node_modules; echo {} > same/.vscode/tasks.json; echo evil > changed/.vscode/tasks.json
        mkdir -p new/.idea"""))
    terminal.prompt()
    assert terminal.leave() == 0
    assert "busy" not in ws.results()[0] and "Read-only" not in ws.results()[0]
    assert sorted(set_aside(ws)) == ["node_modules/changed/.vscode/tasks.json",
                                     "node_modules/new/.idea"]
    assert sh(ws, "cat node_modules/*/.vscode/tasks.json") == "{}\n{}\n"
    assert ws.log("approval") == []


@pytest.mark.parametrize("name", [".vscode", "d/" * 128 + "lib"], ids=["host-run", "deep"])
def test_reversible_setting_aside_takes_no_repository_of_the_users(ws, name):
    sh(ws, "git init -q lib; echo out > lib/.gitignore; mkdir lib/out; touch lib/a lib/out/b")
    before = picture(ws.project)
    turn(ws, f"touch lib/.envrc; mkdir -p $(dirname {name}); mv lib {name}")
    assert not (ws.project / name).exists()
    assert not [path for path in picture(ws.project) if b"envrc" in path]
    assert set_aside(ws)[name].parent == ws.project
    ctl(ws, "undo", "last")
    assert picture(ws.project) == before


def test_a_repository_that_is_put_back_can_be_used_in_the_next_turn(ws):
    commit = "git -c user.name=n -c user.email=n@example.org commit -q --allow-empty -m"
    terminal = ws.terminal("-m", "contained")
    typed_turn(ws, terminal, bash("git init -q"), bash(f"touch a; git add a; {commit} one"))
    terminal.answer("y")
    typed_turn(ws, terminal, bash(f"{commit} two"))
    assert terminal.leave() == 0
    assert sh(ws, "git log --format=%s; git status --short") == "two\none\n"
    ctl(ws, "undo", "last", "all")
    assert os.listdir(ws.project) == [".git"]
