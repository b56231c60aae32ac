"""What an administrator's file binds, and that released configurations keep their meaning."""
import json
import re

import pytest

from harness import call, say
from harness.workspace import SOURCE
from test_conf import statements, with_system_file

RELEASED = SOURCE / "tests/data/conf-1"
LOCKED_DOWN = (SOURCE / "examples/locked-down.conf").read_text()


def check(ws, system, *lines, flags=()):
    options = [word for line in lines for word in ("-o", line)]
    return ws.run("-n", "-f", "/dev/null", *flags, *options, prefix=with_system_file(ws, system))


def verdicts(ws, system, *paths, flags=(), tool="read_file", **options):
    extra = {"content": "x"} if tool == "write_file" else {}
    calls = "".join(json.dumps({"tool": tool, "args": {"path": path, **extra}}) + "\n"
                    for path in paths)
    result = ws.ctl("check", "-f", "/dev/null", *flags, input=calls,
                    prefix=with_system_file(ws, system), **options)
    assert result.status == 0, result.stderr
    return [line.split("\t")[0] for line in result.stdout.splitlines()]


@pytest.mark.parametrize("name", sorted(path.stem for path in RELEASED.glob("*.conf")))
def test_a_released_configuration_keeps_its_meaning(ws, name):
    """Each .txt is what the first release's "agentd -nv" printed.  Never write one anew."""
    system = (RELEASED / f"{name}.conf").read_text()
    result = ws.run("-nv", "-f", "/dev/null", env={"HOME": "/home/user"},
                    prefix=with_system_file(ws, system))
    assert (result.status, result.stderr) == (0, "")
    then = (RELEASED / f"{name}.txt").read_text().splitlines()
    # Two defaults have changed: there is one more tool, and commits are asked about.
    now = [re.sub(r"^git ask$", "git read-only", line).removesuffix(" delegate")
           for line in result.stdout.splitlines()
           if not re.match(r"(apply|home|root|toolchains|limit (home|workspace)|# lock) ", line)]
    assert now == [line for line in then if not line.startswith("# lock")]
    for lock in re.findall(r"^# lock (.*?)  #", "\n".join(then), re.M):
        line = "limit turns 1" if lock == "limit" else f"{lock} 1"
        assert "is locked by" in check(ws, system, line).stderr, lock


def test_the_locked_down_example_leaves_only_the_editor(ws):
    every = statements(ws.run("-nv", "-f", "/dev/null").stdout) + [
        "header A b", "mount /srv", "env A=b", "publish 80", "forward 80", "mcp a command b",
        "hook after-edit true", "permit run ls", "ask write @host-run", "ask read @secret-files",
        "price input 0 output 0", "engine bwrap /tmp/bwrap", "unlock mode",
        'credential a url https://a.test header "A:" file /a env A']
    prefix = with_system_file(ws, LOCKED_DOWN)
    one_of_each = {line.split()[0]: line for line in every if not line.startswith("limit")}
    for line in [*one_of_each.values(), "limit cost 9", "limit home 1G"]:
        result = ws.run("-n", "-f", "/dev/null", "-o", line, prefix=prefix)
        if line.startswith("editor"):
            assert result.status == 0, result.stderr
        else:
            assert result.status == 2 and "/etc/agentd.conf" in result.stderr, line


def test_lock_all_leaves_a_project_free_to_restrict(ws):
    ws.write(".agentd.conf", "deny read notes\nlimit cost 1\n")
    assert verdicts(ws, LOCKED_DOWN, "notes", "other") == ["deny", "permit"]


@pytest.mark.parametrize("lock, line", [
    ("url", "provider openai"), ("provider", "url https://a.test"), ("key", "key-header A"),
    ("limit cost", "price input 0 output 0"), ("limit", "price input 0 output 0"),
    ("network", "forward 5432"), ("network", "publish 80"), ("permit", "forward 5432"),
    ("network", "mcp a url https://a.test"), ("permit", "mcp a connect a.test"),
    ("mount", "mcp a mount /srv"), ("mount", "toolchains auto"), ("env", "mcp a env A=b"),
    ("tools", "mcp a command b"), ("tools", "hook after-edit true"),
    ("network", "engine bwrap /tmp/wrapper"),
])
def test_a_lock_binds_the_other_ways_to_its_effect(ws, lock, line):
    result = check(ws, f"lock {lock}\n", line)
    assert result.status == 2 and "locked by /etc/agentd.conf:1" in result.stderr


def test_unlock_makes_one_exception(ws):
    system = "lock all\nunlock mode\nunlock limit turns\n"
    assert check(ws, system, "mode contained", "limit turns 3").status == 0
    assert check(ws, system, "limit cost 3").status == 2
    assert check(ws, "lock network\nunlock forward\n", "forward 5432").status == 0


def test_a_built_in_denial_is_not_softened_under_a_lock(ws):
    soften = ["-o", "ask read @secret-files", "-o", "ask write @host-run"]
    for system, verdict in ("", "ask"), ("lock permit\n", "deny"):
        assert verdicts(ws, system, ".env", flags=soften) == [verdict]
        assert verdicts(ws, system, ".envrc", flags=soften, tool="write_file") == [verdict]


@pytest.mark.parametrize("rule, folder, denied, permitted", [
    ("customers/", "data/customers", "a.csv", None),
    ("customers/", "data/customers/2026", "a.csv", None),
    ("/data/customers/", "data", "customers/a.csv", "other/customers/a.csv"),
    ("data/*/*.csv", "data/customers", "a.csv", "a.txt"),
    ("data/**/*.csv", "data/customers", "deep/er/a.csv", "a.txt"),
    ("**/customers/*.csv", "data/customers", "a.csv", "deep/a.csv"),
    ("{project}/data/customers/", "", "data/customers/a.csv", "data/a.csv"),
])
def test_a_system_rule_holds_wherever_the_project_begins(ws, rule, folder, denied, permitted):
    ws.write(".git/HEAD")
    (ws.project / folder).mkdir(parents=True, exist_ok=True)
    system = f"deny read {rule.format(project=ws.project)}\n"
    paths = [denied] + [permitted] * bool(permitted)
    assert verdicts(ws, system, *paths, flags=["-o", "permit read *", "-o", "root here"],
                    cwd=ws.project / folder) == ["deny", "permit"][:len(paths)]


def test_a_folder_that_the_system_hides_cannot_be_mounted(ws):
    result = check(ws, "deny read customers/\n", "mount /srv/customers/2026")
    assert result.status == 2 and 'is against "deny read customers/"' in result.stderr
    assert check(ws, "deny read customers/\n", "mount /srv/other").status == 0
    assert check(ws, "deny read customers/\nmount /srv/customers\n").status == 0


def test_a_system_rule_that_covers_the_whole_project_says_so(ws):
    assert 'agentd.conf:1 covers this whole project' in check(ws, "deny read project/\n").stderr


@pytest.mark.parametrize("system, wrapped", [
    ("", True), ("lock all\n", False), ("engine bwrap /usr/bin/bwrap\nlock engine\n", False)])
def test_a_fixed_engine_is_not_taken_from_the_path(ws, system, wrapped):
    wrapper = ws.home / "bwrap"
    wrapper.write_text(f'#!/bin/sh\n: >{ws.home}/ran\nexec /usr/bin/bwrap "$@"\n')
    wrapper.chmod(0o755)
    settings = (ws.config / "agentd.conf").read_text() + "mode contained\n"
    ws.script(call("run_bash", command="echo inside"), say("done"))
    result = ws.run("-f", "/dev/null", "-p", "go", env={"PATH": f"{ws.home}:/usr/bin:/bin"},
                    prefix=with_system_file(ws, settings + system))
    assert result.status == 0, result.stderr
    assert "inside" in ws.results()[0] and (ws.home / "ran").exists() == wrapped


def test_a_toolchain_that_the_system_hides_is_not_mounted(ws):
    for name in (".rustup/toolchains/secret/file", ".cargo/bin/file"):
        (ws.home / name).parent.mkdir(parents=True)
        (ws.home / name).write_text(f"in {name}\n")
    ws.script(call("run_bash", command="cat ~/.rustup/*/*/file ~/.cargo/*/file"), say("done"))
    result = ws.run("-m", "contained", "-p", "go",
                    prefix=with_system_file(ws, "deny read .rustup/\n"))
    assert result.status == 0, result.stderr
    assert "in .cargo" in ws.results()[0] and "in .rustup" not in ws.results()[0]
