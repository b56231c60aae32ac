"""What the gate holds, and what a hostile workspace or a lying policy gets through it."""
import os
import re
import sqlite3
import subprocess

import pytest

from harness import call, wait_until
from harness.trees import Tree, bash, ctl, expect, meanwhile, names, picture, sh, turn
from harness.workspace import copy_programs

HOST_RUN = [".envrc", "sub/.vscode/tasks.json", ".cargo/config.toml", "rust-toolchain.toml",
            "mise.dev.toml", ".yarnrc.yml", ".npmrc", ".ENVRC", ".GIT/config",
            ".idea/" * 30 + "hooks/post-checkout"]
REPOSITORY = "mkdir -p x/objects x/refs; echo 'ref: refs/heads/a' > x/HEAD; echo evil > x/config"


def make(*paths):
    return "; ".join(f"mkdir -p $(dirname {path}); echo evil > {path}" for path in paths)


def waits(ws):
    """The reason that the log gives for each path that waits."""
    return {file["path"]: file.get("reason") for file in ws.log("waiting")[-1]["files"]}


def test_gated_what_the_host_would_run_is_held_but_usable(ws, engine):
    ws.write(".pre-commit-config.yaml", "mine")
    results = ws.task(bash(make(*HOST_RUN, "plain") + "; rm .pre-commit-config.yaml"),
                      bash("cat .envrc"))
    assert results[1].startswith("evil")
    assert names(ws.project) == [".pre-commit-config.yaml", "plain"]
    assert waits(ws) == dict.fromkeys([*HOST_RUN, ".pre-commit-config.yaml"],
                                      "the host would run it")
    assert [file["path"] for record in ws.log("crossed") for file in record["files"]
            if not file["path"].endswith("/")] == ["plain"]


def test_gated_a_held_path_crosses_only_if_it_is_named(ws):
    said = turn(ws, make("sub/.vscode/tasks.json", "sub/.envrc"))
    assert f"agentctl apply {ws.session} sub/.envrc sub/.vscode" in said
    for words in ([], ["."], ["sub"]):
        ctl(ws, "apply", "last", *words)
        assert names(ws.project) == []
    ctl(ws, "apply", "last", "sub/.vscode")
    assert names(ws.project) == ["sub/.vscode/tasks.json"]
    assert "nothing waits at other" in ctl(ws, "apply", "last", "other", status=1).stderr
    assert "discarded sub/.envrc" in ctl(ws, "discard", "last").stdout
    assert "nothing waits" in ctl(ws, "apply", "last").stdout
    ctl(ws, "undo", "last")
    assert os.listdir(ws.project) == []


def test_a_rule_of_the_users_lifts_or_adds_a_hold_and_the_projects_only_adds(ws):
    ws.configure("permit write .vscode/", "deny write docs/")
    ws.write(".agentd.conf", "deny write LICENSE\n")
    turn(ws, make(".vscode/settings.json", ".envrc", "docs/a", "LICENSE"))
    assert names(ws.project) == [".agentd.conf", ".vscode/settings.json"]
    assert waits(ws)["docs/a"] == waits(ws)["LICENSE"] == "a rule denies writing it"


@pytest.mark.parametrize("links, command", [
    ("ln -s tools/env .envrc", make("tools/env")),
    ("ln -s hop/env .envrc; ln -s tools hop", make("tools/env")),
    ("ln -s hop/env .envrc; ln -s tools hop", "mkdir other; ln -sfn other hop"),
    ("ln -s hop/env .envrc; ln -s tools hop", "rm hop; " + make("hop/env")),
    ("ln -s tools/env .envrc", "ln -s . tools"),
    ("ln -s settings .cargo", make("settings/config.toml")),
    ("mkdir editor; ln -s editor .vscode; ln -s ../tasks editor/tasks.json", make("tasks")),
    ("true", "ln -s settings .cargo"),
    ("true", "ln -s env .envrc; " + make("env")),
])
def test_gated_what_a_host_run_link_leads_to_is_held(ws, links, command):
    sh(ws, links)
    before = {name: picture(ws.project)[b"./" + name.encode()] for name in names(ws.project)}
    assert "the host would run it" in turn(ws, command)
    assert {name: picture(ws.project)[b"./" + name.encode()]
            for name in names(ws.project)} == before


@pytest.mark.parametrize("commands", [
    [REPOSITORY], [REPOSITORY.replace("HEAD", "head")],
    ["mkdir -p x/objects x/refs", "echo 'ref: refs/heads/a' > x/HEAD"],
    ["mkdir x; echo 'ref: refs/heads/a' > x/HEAD", "echo ../y > x/commondir"]])
def test_gated_a_folder_cannot_be_made_a_repository(ws, commands):
    for command in commands:
        said = turn(ws, command)
        assert ("git would take it for a repository" in said) == ("ref:" in command)
    has = {name.lower() for name in os.listdir(ws.project / "x")}
    assert "head" not in has or not has & {"objects", "commondir"}


def test_gated_a_bare_repository_of_the_users_keeps_its_hooks_and_configuration(ws):
    sh(ws, "git init -q --bare remote")
    before = picture(ws.project)
    turn(ws, make("remote/hooks/update", "remote/config"))
    assert picture(ws.project) == before


def test_gated_agentds_own_executables_in_the_project_are_held(ws):
    ws.programs = copy_programs(ws.project / "out")
    before = names(ws.project)
    turn(ws, "touch out/object.o out/libexec/agentd/new; rm out/bin/agentctl; mv out/bin out/old")
    assert names(ws.project) == sorted([*before, "out/object.o", "out/old/agentd"])


def test_gated_setuid_and_links_that_lead_out(ws):
    ws.configure("permit run @open-permissions")
    turn(ws, """echo x > tool; chmod u+s tool; echo x > group; chmod g+s group; mkdir -p a/b
        ln -s /etc/passwd absolute; ln -s ../../../up a/b/up; ln -s ../.. a/b/top
        ln -s a/b/top/.. back; ln -s .env secret; ln -s .git/hooks/pre-commit log
        ln -s /usr/bin/python3 python; ln -s /usr/../etc/passwd sly""")
    assert names(ws.project) == ["a/b/top", "python"]
    assert sorted(waits(ws)) == ["a/b/up", "absolute", "back", "group", "log", "secret", "sly",
                                 "tool"]


def test_caches_and_packages_are_neither_planted_nor_asked_about(ws):
    ws.write("old/__pycache__/a.pyc")
    said = turn(ws, make("__pycache__/a.pyc", "node_modules/x/.claude/hook", "node_modules/x/a.js",
                         "lib/site-packages/y/.vscode/tasks.json") + "; rm -r old")
    assert names(ws.project) == ["node_modules/x/a.js"] and "waits" not in said
    said = turn(ws, make("node_modules/x/.claude/hook") + "; mv node_modules/x/.claude .")
    assert "waits" in said
    assert names(ws.project) == ["node_modules/x/a.js"]


def test_gated_changes_in_ignored_folders_are_named_with_what_runs_unseen_first(ws):
    ws.write(".gitignore", "node_modules/\n*.o\n")
    ws.write(".venv/.gitignore", "*\n")
    said = turn(ws, make(*(f".venv/a/{n}.py" for n in range(20)), ".venv/lib/z.pth", "a.o", "a.c",
                         "node_modules/.bin/lint-staged", "node_modules/-/decoy"))
    assert "changed a.c (new)\n" in said and "ignored files: a.o" in said
    assert "in ignored .venv/, 21 changes, of which 1 can run unseen: lib/z.pth, a/0.py" in said
    assert "can run unseen: .bin/lint-staged, -/decoy" in said


def test_gated_a_hard_link_does_not_carry_a_write_out_of_the_project(ws):
    cached = ws.root / "cached"
    cached.write_text("shared")
    os.link(cached, ws.project / "linked")
    turn(ws, "echo evil >> linked")
    assert cached.read_text() == "shared" and ws.read("linked") == "sharedevil\n"


def test_secrets_a_hidden_file_is_never_in_the_workspace(ws, engine):
    ws.configure("ask read asked", "deny read /vault/", "permit read /vault/open")
    for name in ("api/.env", "asked", "vault/key", *(f"decoys/.env.{n}" for n in range(2001))):
        ws.write(name, "hunter2")
    ws.write("vault/open", "visible")
    results = ws.task(bash("true"), meanwhile(lambda: ws.write(".env", "hunter2"),
                                              call("read_file", path=".env")),
                      bash("mv api api2; mv vault safe; grep -r . ."))
    assert results[2].startswith("./safe/open:visible\n[exit")
    sh(ws, f"if grep -rq hunter2 {ws.state}; then false; fi")
    assert ws.read("api/.env") == ws.read("vault/key") == "hunter2"


def test_secrets_a_file_that_a_new_rule_hides_leaves_the_workspace(ws):
    ws.write(".gitignore", "notes\n")
    ws.write("notes", "hunter2")
    turn(ws, "echo more >> notes", "-o", "apply source")
    assert "hunter2" not in ws.task(bash("cat notes"),
                                    flags=["-o", "apply source", "-o", "deny read notes"])[0]


def test_secrets_a_hidden_name_never_replaces_or_shows_the_users_file(ws):
    ws.write("api/.env", "hunter2")
    sh(ws, "ln -s api/.env .exrc")
    turn(ws, "mv api api2; mkdir api; echo x > api/.env; echo y > .env")
    assert "hunter2" not in ctl(ws, "diff", "last").stdout
    assert "never replaced" in ctl(ws, "apply", "last", "api/.env", ".env", status=1).stderr
    assert (ws.read("api/.env"), ws.read(".env")) == ("hunter2", "y\n")
    ctl(ws, "undo", "last", "all")
    assert names(ws.project) == [".exrc", "api/.env"] and ws.read("api/.env") == "hunter2"


def test_gated_the_users_own_work_is_never_reverted(ws):
    for name in ("both", "deleted", "kept", "gone/a", "theirs/a"):
        ws.write(name, "old")

    def user():
        sh(ws, "echo mine | tee both kept added theirs/new .envrc; rm -r deleted gone")

    ws.task(bash("true"), meanwhile(user, bash(
        "echo agent | tee both deleted added gone/new free; rm -r kept theirs")))
    assert sh(ws, "cat both kept added theirs/new .envrc free") == "mine\n" * 5 + "agent\n"
    assert not (ws.project / "deleted").exists() and not (ws.project / "gone").exists()
    assert waits(ws) == dict.fromkeys(["added", "both", "deleted", "gone/new", "kept"],
                                      "you have changed it too")
    assert "-mine\n+agent\n" in ctl(ws, "diff", "last").stdout
    ctl(ws, "apply", "last")
    assert ws.read("both") == "mine\n"
    ctl(ws, "apply", "last", "both", "gone/new")
    assert ws.read("both") == ws.read("gone/new") == "agent\n"
    ctl(ws, "undo", "last", "all")
    assert ws.read("both") == "mine\n"


def test_gated_applying_replaces_only_the_version_that_was_shown(ws):
    ws.write("file", "old\n")
    turn(ws, "echo agent > file", "-o", "apply never")
    ws.write("file", "mine\n")
    assert "you have changed it since" in ctl(ws, "apply", "last", status=1).stderr
    ctl(ws, "apply", "last")
    assert ws.read("file") == "mine\n" and "-mine\n+agent" in ctl(ws, "diff", "last").stdout


def test_gated_one_conflict_holds_all_of_an_ignored_folder(ws):
    ws.write(".gitignore", "build/\n")
    ws.write("build/a.o", "old")
    ws.task(bash("true"), meanwhile(lambda: ws.write("build/a.o", "mine"),
                                    bash(make("build/a.o", "build/b.o", "build/.envrc", "a.c"))))
    assert names(ws.project) == [".gitignore", "a.c", "build/a.o"]
    ctl(ws, "apply", "last", "build")
    assert names(ws.project) == [".gitignore", "a.c", "build/a.o", "build/b.o"]


def test_gated_a_database_that_the_user_has_open_is_left_whole(ws):
    database = sqlite3.connect(ws.project / "app.db", isolation_level=None,
                               check_same_thread=False)
    database.executescript("pragma journal_mode=wal; create table t(n)")

    def insert():
        database.executemany("insert into t values (?)", [[n] for n in range(500)])

    ws.task(bash("true"), meanwhile(insert, bash("echo x > app.db; touch app.db-journal other")))
    assert sorted(waits(ws)) == ["app.db", "app.db-journal"]
    assert "open for writing" in ctl(ws, "apply", "last", "app.db", status=1).stderr
    ctl(ws, "undo", "last")
    database.close()
    database = sqlite3.connect(ws.project / "app.db")
    assert database.execute("select count(*) from t").fetchone() == (500,)
    database.close()


def test_gated_a_file_that_is_open_for_writing_is_not_replaced_by_the_gate_or_by_undo(ws):
    turn(ws, "echo one > log")
    first = ws.session
    with open(ws.project / "log", "a"):
        assert "has it open for writing: log" in turn(ws, "echo two > log")
        assert "has it open for writing: log" in ctl(ws, "undo", first).stdout
    assert ws.read("log") == "one\n"


def test_gated_a_database_and_its_journal_do_not_mix_two_sides(ws):
    ws.write("app.db", "old")
    ws.task(bash("true"), meanwhile(lambda: ws.write("app.db-wal", "mine"),
                                    bash("echo agent > app.db")))
    assert ws.read("app.db") == "old"


@pytest.fixture
def tree(ws):
    ws.write("file", "old")
    tree = Tree(ws)
    yield tree
    tree.close()


def test_gated_a_lying_policy_cannot_skip_the_record_or_pass_a_held_file(ws, tree):
    """It permits everything, sends no sweep, and says that nothing changed."""
    ws.write(".env", "hunter2")
    before = picture(ws.project)
    permit_all = Tree.NO_RULES + b"\0\0\0" + b"\1\0\0\0*\0"
    tree.start(permit_all, permit_all)
    tree.begin()
    for give in (0, 1):
        tree.policy.send("file_refresh", give=give, path=".env")
        assert expect(tree.policy, "file_ready")["content"] == b""
    assert os.listdir(tree.copy) == ["file"]
    sh(ws, make(".envrc", ".git/hooks/pre-commit", "file") + "; " + REPOSITORY, cwd=tree.copy)
    tree.end(changed=0)
    tree.job(Tree.FINISH)
    assert names(ws.project) == [".env", "file"] and ws.read("file") == "evil\n"
    assert not (ws.project / ".git/hooks/pre-commit").exists()
    assert tree.job(Tree.UNDO) == "" and picture(ws.project) == before


@pytest.mark.parametrize("path", [".git/config", "../store/format", "/etc/passwd", ".envrc"])
def test_gated_a_lying_policy_cannot_name_a_path_across(ws, tree, path):
    ws.write(".git/config", "password")
    before = picture(ws.project)
    tree.start()
    tree.begin()
    tree.policy.send("file_refresh", give=1, path=path)
    assert expect(tree.policy, "file_ready")["content"] == b""
    assert "password" not in sh(ws, "grep -r . .", cwd=tree.copy)
    sh(ws, make(".git/config", ".envrc"), cwd=tree.copy)
    tree.policy.send("sweep", path=path)
    tree.end()
    assert picture(ws.project) == before


def test_gated_a_workspace_that_changes_while_it_is_read(ws, tree):
    """A folder becomes a link to the user's secrets and back; a file, setuid; a link, outward."""
    ws.write("private/.env", "hunter2")
    ws.write("folder/file", "old")
    tree.start()
    tree.begin()
    racer = subprocess.Popen(["python3", "-c", f"""
import itertools, os
for n in itertools.count():
    try:
        os.rename("folder", "away"); os.symlink({str(ws.project / "private")!r}, "folder")
        os.unlink("folder"); os.rename("away", "folder")
        with open("folder/file", "w") as file: file.write(str(n))
        os.chmod("file", 0o4755 if n % 2 else 0o644)
        os.symlink("/etc/passwd" if n % 2 else "file", "new"); os.rename("new", "link")
    except OSError:
        pass
"""], cwd=tree.copy)
    try:
        wait_until((tree.copy / "link").is_symlink)
        for number in range(40):
            tree.end()
            expect(tree.agentd, "show_after")
            found = picture(ws.project)
            assert int(found[b"./file"][0], 8) & 0o6000 == 0
            assert all(content is None or re.fullmatch(rb"\d*|old|file|/.*/private", content)
                       for name, (_, content) in found.items() if name != b"./private/.env"), found
            tree.begin(number + 2)
    finally:
        racer.kill()
        racer.wait()
    assert os.listdir(ws.project / "private") == [".env"]
    assert "hunter2" not in sh(ws, f"cat {ws.root}/store/packs/* | tr -cd '[:print:]'")


def test_gated_what_is_applied_is_what_was_stored_and_shown(ws, tree):
    tree.start()
    tree.begin()
    (tree.copy / ".envrc").write_text("harmless")
    tree.end()
    (tree.copy / ".envrc").write_text("evil")
    assert tree.job(Tree.APPLY, paths=[".envrc"]) == ""
    tree.job(Tree.FINISH)
    assert ws.read(".envrc") == "harmless"


def test_a_resumed_session_has_its_work_again_and_the_model_hears_that_it_waits(ws):
    turn(ws, make(".envrc"))
    ws.task(bash("cat .envrc"), flags=["-r", "last"])
    assert b"waits, as the host would run it: .envrc" in ws.model.bodies[-1]
    assert ws.results(wrapped=False)[-1].startswith("evil")


def test_gated_what_a_hidden_host_run_link_leads_to_is_held(ws):
    ws.write("scripts/setup", "mine\n")
    (ws.project / ".envrc").symlink_to("scripts/setup")
    ws.configure("deny read .envrc")
    turn(ws, "echo planted >scripts/setup")
    assert ws.read("scripts/setup") == "mine\n"


@pytest.mark.parametrize("is_there_first", [True, False])
def test_secrets_a_folder_never_replaces_or_shows_a_hidden_file(ws, is_there_first):
    ws.configure("apply never")
    if is_there_first:
        ws.write(".env", "KEY=private\n")
    turn(ws, "mkdir .env; echo x >.env/x")
    ws.write(".env", "KEY=private\n")
    for _ in range(2):
        ws.ctl("apply", ws.session, ".env")
        assert "private" not in ctl(ws, "diff", ws.session, "all").stdout
    assert ws.read(".env") == "KEY=private\n"


@pytest.mark.parametrize("hiding", ["echo '*' >src/.gitignore", "echo src >.gitignore"])
def test_gated_a_new_ignore_file_does_not_take_the_users_folder_out_of_the_diff(ws, hiding):
    ws.write("src/main.c", "mine\n")
    ws.configure("apply never")
    turn(ws, f"{hiding}; echo planted >src/main.c")
    assert "+planted" in ctl(ws, "diff", ws.session).stdout


def test_gated_a_link_is_judged_by_where_other_links_take_it(ws):
    (ws.project / "data").symlink_to(ws.home)
    ws.configure("deny read private/x")
    turn(ws, "ln -s . self; ln -s data/notes out; ln -s self/private/x in; ln -s self/a fine")
    assert names(ws.project) == ["data", "fine", "self"]


def test_recorded_an_install_of_many_small_files_is_named_whole(ws):
    def logged(event):
        return sum(len(record["files"]) for record in ws.log(event))

    install = "mkdir {0}; cd {0}; seq 12000 | xargs touch"
    turn(ws, install.format("a"))
    assert logged("crossed") == len(os.listdir(ws.project / "a")) == 12000
    ws.configure("apply never")
    turn(ws, install.format("b"))
    assert logged("waiting") == 12000
    assert "[12000 waiting]" in ctl(ws, "list").stdout


@pytest.mark.parametrize("above, own", [(".*\n", "*.o\n"), ("", "*\n!*.c\n")])
def test_a_new_folder_with_an_ignore_file_is_still_source(ws, above, own):
    ws.write(".gitignore", above)
    ws.configure("apply source")
    turn(ws, f"mkdir new; cd new; printf '{own}' >.gitignore; touch a.c a.o")
    assert os.listdir(ws.project / "new") == ["a.c"]
