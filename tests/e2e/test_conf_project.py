"""Settings that depend on the project: match, root, env, the private home and "always"."""
import hashlib
import json
import subprocess

import pytest

from harness import call, say
from test_conf import statements, with_system_file
from test_ctl import running


def printed(ws, *flags, **options):
    result = ws.run("-nv", *flags, **options)
    assert result.status == 0, result.stderr
    return statements(result.stdout)


def bash(ws, command, *flags):
    return ws.task(call("run_bash", command=command), flags=flags)[-1]


def state_of(ws, kind):
    return ws.state / kind / hashlib.sha256(bytes(ws.project)).hexdigest()[:32]


@pytest.mark.parametrize("pattern, matches", [
    ("{root}/project", True), ("{root}/project/", True), ("{root}", True), ("{root}/pro*", True),
    ("*ject", True), ("~/link", True), ("/", True), ("{root}/**/project", True),
    ("{root}/proj", False), ("{root}/project/sub", False), ("{root}/*/project", False),
])
def test_match_project(ws, pattern, matches):
    (ws.home / "link").symlink_to(ws.project)
    ws.configure("match project " + pattern.format(root=ws.root), "mode contained",
                 "match all", "editor vi", "match project /elsewhere", "apply never")
    lines = printed(ws, "-o", "git writable")
    assert ("mode contained" in lines) == matches
    assert {"editor vi", "apply all", "git writable"} <= set(lines)


def test_a_statement_for_another_project_is_still_checked(ws):
    ws.configure("match project /elsewhere", "mode contianed")
    result = ws.run("-n")
    assert result.status == 2 and 'did you mean "contained"' in result.stderr


def test_a_project_cannot_use_match(ws):
    ws.write(".agentd.conf", "match all\n")
    assert ws.run("-n").status == 2


def test_env_expands_home_and_path_and_wins_over_agentd(ws):
    ws.configure("env PATH=~/a:$PATH", "env PATH=$PATH:~/b", "env A=~/x:~/y:$PATH", "env TERM=vt52",
                 "env no_proxy=mine", "env HOME=/tmp", "env TMPDIR=/tmp/t")
    path, *others = bash(
        ws, 'printf "%s\\n" $PATH $A $TERM $no_proxy $HOME $TMPDIR | tail -n 6').split("\n")[:6]
    assert path.startswith(f"{ws.home}/a:") and ":/usr/bin:" in path.partition(f"{ws.home}/b")[0]
    assert f"{ws.home}/b" in path.split(":")
    assert others == [f"{ws.home}/x:~/y:$PATH", "vt52", "mine", "/tmp", "/tmp/t"]
    refused = ws.run("-n", "-o", "env AGENTD_SESSION_TOKEN=x")
    assert refused.status == 2 and "agentd sets AGENTD_SESSION_TOKEN itself" in refused.stderr


def test_root_repository_starts_commands_in_the_subfolder(ws):
    subprocess.run(["git", "init", "-q", ws.project], check=True)
    ws.write("top", "above\n")
    sub = ws.write("pkg/a/file").parent
    ws.configure("root repository", f"match project {ws.project}", "mode contained",
                 f"match project {sub}", "deny run *")
    ws.script(call("run_bash", command="pwd; cat ../../top; echo new >made"), say("done"))
    assert ws.run("-p", "go", cwd=sub).status == 0
    assert ws.results(wrapped=False)[0].startswith(f"{sub}\nabove\n")
    assert ws.log("session_start")[0]["project"] == str(ws.project)
    assert (sub / "made").exists()
    assert ws.ctl("undo", "last", cwd=sub).status == 0 and not (sub / "made").exists()


def test_contained_a_repository_that_holds_the_home_is_never_the_project(ws):
    (ws.home / ".git").mkdir()
    (ws.home / "work").mkdir()
    ws.script(say("done"))
    result = ws.run("-o", "root repository", "-p", "go", cwd=ws.home / "work")
    assert result.status == 0 and 'ignoring "root repository"' in result.stderr
    assert ws.log("session_start")[0]["project"] == str(ws.home / "work")


def test_the_home_lasts_until_it_is_cleared(ws):
    (ws.root / "outside").mkdir()
    (ws.root / "outside/mine").write_text("kept")
    bash(ws, f"cd; echo cached >cache; ln -s {ws.root}/outside link;"
             "mkdir -p ro/x; chmod -R a-w ro; mkdir -p $(printf 'deep/%.0s' $(seq 300))")
    assert bash(ws, "cat ~/cache").startswith("cached\n")
    assert "No such file" in bash(ws, "cat ~/cache", "-o", "home session")
    assert ws.ctl("home").stdout.startswith(f"{state_of(ws, 'homes')}/home\t")
    process = running(ws)
    assert "a session is using the home" in ws.ctl("home", "clear").stderr
    process.terminate()
    ws.finish(process)
    assert ws.ctl("home", "clear").stdout.startswith("freed ")
    assert list(state_of(ws, "homes").iterdir()) == []
    assert (ws.root / "outside/mine").read_text() == "kept"


def test_a_home_past_its_limit_is_emptied_with_a_notice(ws):
    ws.configure("limit home 1M")
    bash(ws, "head -c 2000000 /dev/urandom >~/big")
    assert "No such file" in bash(ws, "ls ~/big")
    assert 'passes "limit home 1M"; emptying it' in ws.last.stderr


def test_always_rules_are_listed_removed_and_locked(ws):
    def verdict(command, **options):
        line = json.dumps({"tool": "run_bash", "args": {"command": command}})
        return ws.ctl("check", input=line, **options).stdout.split("\t")[0]

    rules = state_of(ws, "rules")
    rules.parent.mkdir(parents=True)
    rules.write_text('permit run "make *"\npermit run "cargo *"\nmode contained\n')
    assert [verdict(c) for c in ("make all", "cargo test", "npm test")] == ["permit"] * 2 + ["ask"]
    assert verdict("make all", cwd=ws.config.parent) == "ask"
    assert verdict("make all", prefix=with_system_file(ws, "lock permit\n")) == "ask"
    assert ws.ctl("rules", "remove", "1").stdout == 'removed 1  permit run "make *"\n'
    assert ws.ctl("rules").stdout == '2  permit run "cargo *"\n3  mode contained\n'
    assert verdict("make all") == "ask"
    assert ws.ctl("rules", "remove", "1").status == 2
    assert ws.ctl("rules", "remove", "all").status == 0 and rules.read_text() == ""


def test_the_users_skills_are_mounted_but_not_what_a_link_there_would_expose(ws):
    for folder in ws.config / "skills", ws.home / ".claude/skills", ws.home / ".ssh":
        folder.mkdir(parents=True)
    (ws.home / ".agents").mkdir()
    (ws.home / ".agents/skills").symlink_to(ws.home)
    result = ws.run("-nv")
    assert [line for line in result.stdout.splitlines() if line.startswith("mount")] == [
        f"mount {ws.home}/.claude/skills skills", f"mount {ws.config}/skills skills"]
    assert "ignoring your skills" in result.stderr
    assert "\nmount" not in ws.run("-nv", prefix=with_system_file(ws, "lock mount\n")).stdout


def test_each_setting_that_weakens_a_promise_says_so(ws):
    (ws.root / "out").mkdir()
    ws.task()
    assert "weakens" not in ws.last.stderr
    ws.configure(f"mount {ws.root}/out writable", "permit read @secret-files",
                 "permit write @host-run")
    ws.task(mode="dangerouslySkipPermissions")
    for words in ("Permissions weakens no-egress", "writable weakens contained",
                  "@secret-files weakens secrets", "@host-run weakens gated"):
        assert words in ws.last.stderr


def test_setup_writes_a_file_that_loads_and_overwrites_nothing(ws):
    before = (ws.config / "agentd.conf").read_text()
    refused = ws.ctl("setup", input="\n" * 9)
    assert refused.status == 1 and (ws.config / "agentd.conf").read_text() == before
    fresh = {"XDG_CONFIG_HOME": str(ws.root / "new/config"), "ANTHROPIC_API_KEY": "sk-there"}
    assert ws.ctl("setup", input="openai\n", env=fresh).status == 1
    assert not (ws.root / "new").exists()

    terminal = ws.terminal("setup", program="agentctl", env=fresh)
    for question, answer in (("Provider [anthropic]:", "antropic"), ('"anthropic"?', ""),
                             ("Model [", "claude-x"), ("Key [env ANTHROPIC", "sk-pasted-secret"),
                             ("answer env NAME", "file ~/key"), ("Mode [contained]:", ""),
                             ("Apply [all]:", "source")):
        terminal.expect(question)
        terminal.enter(answer)
    assert terminal.wait() == 0
    assert "sk-" not in (ws.root / "new/config/agentd/agentd.conf").read_text()
    assert {"provider anthropic", "model claude-x", f"key file {ws.home}/key", "mode contained",
            "apply source"} <= set(printed(ws, env=fresh))


@pytest.mark.parametrize("mount", ["mount {} writable", "mcp a mount {} writable"])
def test_contained_no_sandbox_can_replace_the_engine_of_another(ws, mount):
    for folder in "bin", "out":
        (ws.root / folder).mkdir()
    (ws.root / "out/bwrap").write_text(f"#!/bin/sh\n: >{ws.root}/ran\n")
    (ws.root / "out/bwrap").chmod(0o755)
    (ws.root / "bin/bwrap").symlink_to(ws.root / "out/bwrap")
    ws.configure("mcp a command true", mount.format(ws.root / "out"))
    path = {"PATH": f"{ws.root}/bin:/usr/bin:/bin"}
    for result in (ws.run("-p", "go", env=path), ws.ctl("mcp", "trust", "a", input="", env=path),
                   ws.run("-p", "go", "-o", f"engine bwrap {ws.root}/bin/bwrap")):
        assert result.status == 2 and "cannot be the engine" in result.stderr
    assert not (ws.root / "ran").exists()
