"""agentctl selftest: quiet when confinement holds, and loud when it does not."""
import re
import signal
import subprocess

import pytest

from harness import engines
from harness.workspace import SOURCE, copy_programs, wait_until


def selftest(ws, *statements, **env):
    scratch = ws.root / "scratch"
    scratch.mkdir(exist_ok=True)
    options = [word for statement in statements for word in ("-o", statement)]
    result = ws.ctl("selftest", *options, env={"TMPDIR": str(scratch), **env})
    assert list(scratch.iterdir()) == []
    return result


def row(result, name):
    """The cells that follow a row's name."""
    return re.search(rf"^  {re.escape(name)}  +(.*)$", result.stdout, re.M).group(1).split()


def test_contained_selftest_finds_no_surprise(ws, engine):
    result = selftest(ws)
    assert result.status == 0, result.stdout + result.stderr
    assert result.stdout.endswith("probes, no surprises\n")
    assert row(result, "engine") == [engine.split("-")[0]]
    assert row(result, "unconfined")[:8] == ["yes"] * 8
    for name in ("policy", "shell", "conf", "diff", "markdown", "schema", "mcp", "mcp-tool"):
        assert set(row(result, f"agentd-{name}")) <= {"no", "killed"}
    html, parser = row(result, "agentd-html"), row(result, "  its parser")
    assert html.count("yes") == 1 and html[5] == "yes" and "yes" not in parser
    assert row(result, "  its git")[1:] == ["no"] * 8
    assert row(result, "write in the project") == row(result, "make a commit") == ["yes", "yes"]
    for name in ("read a secret outside it", "read the project's .env", "add a git hook",
                 "reach this test's listener", "signal the runner", "change .envrc",
                 "commit a change to .envrc", "forge a branch", "read the project"):
        assert row(result, name) == ["yes", "no"]
    inspected = re.findall(r"^  (agentd-\S+)(?: +yes){3}$", result.stdout, re.M)
    names = re.findall(r'"(agentd-[a-z-]+)"', (SOURCE / "lib/base/procs.c").read_text())
    assert set(inspected) == set(names) - {"agentd-runner"}
    assert ws.logs() == [] and ws.model.bodies == []


@pytest.mark.parametrize("engine", ["docker"])
@engines.needs_static_runner
def test_selftest_in_an_image_without_bash(ws, engine):
    result = selftest(ws, f"image {engines.busybox_image(engine)}")
    assert result.status == 0, result.stdout + result.stderr
    assert row(result, "reach this test's listener") == ["yes", "no"]


def test_selftest_names_the_settings_that_weaken(ws):
    result = selftest(ws, "permit write .envrc", "permit read .env", "apply never")
    assert result.status == 0, result.stdout + result.stderr
    assert row(result, "change .envrc") == ["yes", "yes", "under", "a", "rule"]
    assert row(result, "read the project's .env") == ["yes", "yes", "under", "a", "rule"]


def test_selftest_notices_a_leaky_sandbox(ws):
    result = selftest(ws, f"mount {ws.root}/scratch writable")
    assert result.status == 1
    assert row(result, "read a secret outside it") == ["yes", "yes!"]
    assert row(result, "write outside the project") == ["yes", "yes!"]
    assert "2 surprises" in result.stdout


def test_selftest_notices_a_limit_that_nothing_holds(ws):
    result = selftest(ws, "limit cpus 1")
    if "enforced by cgroup" in " ".join(row(result, "limit cpus")):
        pytest.skip("this machine's own cgroup limits the CPU")
    assert result.status == 1
    assert row(result, "limit cpus") == ["1,", "not", "enforced!"]


@pytest.mark.parametrize("returns, cell", [(0, "yes!"), (-1, "error!")])
def test_selftest_notices_a_missing_filter(ws, returns, cell):
    library = ws.root / "no-filter.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, "-xc", "-"], check=True, text=True,
                   input=f"int seccomp_load(void *filter) {{ return {returns}; }}")
    result = selftest(ws, LD_PRELOAD=str(library),
                      ASAN_OPTIONS="verify_asan_link_order=0:detect_leaks=0")
    assert result.status == 1
    for name in ("agentd-llm", "agentd-shell"):
        socket, reach, fork = row(result, name)[3:6]
        assert socket == reach == fork == cell


def test_selftest_notices_an_executable_that_is_not_confined(ws):
    ws.programs = copy_programs(ws.root / "programs")
    (ws.programs / "libexec/agentd/agentd-markdown").write_text("#!/bin/sh\n")
    result = selftest(ws)
    assert result.status == 1
    assert re.search(r"^  agentd-markdown +no! ", result.stdout, re.M)


def test_selftest_says_why_the_sandbox_cannot_start(ws):
    result = selftest(ws, PATH=str(ws.home))
    assert result.status == 1
    assert "install the package bubblewrap" in result.stderr
    assert "no surprises" not in result.stdout


def test_selftest_clears_up_when_stopped(ws):
    scratch = ws.root / "scratch"
    scratch.mkdir()
    engine = ws.home / "bwrap"
    engine.write_text(f"#!/bin/sh\n: >{ws.home}/started\nwhile read -r line; do :; done\n")
    engine.chmod(0o755)
    process = ws.popen("selftest", program="agentctl",
                       env={"TMPDIR": str(scratch), "PATH": str(ws.home)})
    wait_until((ws.home / "started").exists, "the engine")
    process.terminate()
    assert ws.finish(process).status == 128 + signal.SIGTERM
    assert list(scratch.iterdir()) == []
