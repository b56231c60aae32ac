"""What the sandbox shows and hides, on each engine."""
import os
import pathlib
import socket
import stat
import tempfile

import pytest

from harness import call, engines, say
from harness.sandbox import git, probe, repository, succeeded
from harness.workspace import copy_programs

CONTAINERS = ["docker", "podman", "podman-rootless"]
OBJECTS = "/run/agentd-git"


@pytest.mark.parametrize("engine", ["bwrap", "bwrap-user", *CONTAINERS])
def test_contained_commands_see_and_change_only_the_project(ws, engine):
    outside = ws.root / "outside"
    for file in (outside, ws.home / "letter"):
        file.write_text("private")
    (ws.project / "link").symlink_to(outside)
    ws.env["HOST_ONLY"] = "leaked"
    listener = socket.create_server(("127.0.0.1", 0))
    with listener:
        got = probe(
            ws, read=f"cat {outside}", link="cat link", home=f"cat {ws.home}/letter",
            conf=f"ls {ws.config}", state=f"ls {ws.state}", shadow="cat /etc/shadow",
            usr="test -w /usr", root="touch /new", etc="touch /etc/new",
            runner="touch /run/agentd/new", namespace="unshare -U true",
            dns="grep nameserver /etc/resolv.conf", variable="env | grep leaked",
            host_loopback=f"bash -c ': </dev/tcp/127.0.0.1/{listener.getsockname()[1]}'",
            host_process="grep -lx agentd-policy /proc/[0-9]*/comm",
            write=f"echo changed >{outside}; echo changed >link; false",
            private="echo 'exit 0' >/tmp/x && chmod +x /tmp/x && /tmp/x && mkdir ~/made",
            rights="grep -E '^(Cap(Eff|Prm)|NoNewPrivs|Seccomp):' /proc/self/status | tr -d '\\t'",
            devices="tail -n +3 /proc/net/dev | cut -d: -f1 | tr -d ' '",
            who="mkdir made && echo new >made/file && id -u && id -un >/dev/null && pwd",
            token="printf %s $AGENTD_SESSION_TOKEN | wc -c",
            localhost="getent hosts localhost")
    assert succeeded(got) == ["private", "rights", "devices", "who", "token", "localhost"], got
    assert got["rights"][1].split() == [
        "CapPrm:" + "0" * 16, "CapEff:" + "0" * 16, "NoNewPrivs:1", "Seccomp:2"]
    assert not [name for name in got["devices"][1].split() if name.startswith(("eth", "en", "tap"))]
    user = ws.user or os.getuid()
    assert got["who"][1] == f"{user}\n{ws.project}"
    assert int(got["token"][1]) >= 32
    assert outside.read_text() == "private"
    assert not (ws.home / "made").exists()
    made, project = (ws.project / "made/file").stat(), ws.project.stat()
    assert (made.st_uid, made.st_gid) == (user, project.st_gid)
    assert ws.log("sandbox")[0]["engine"] == engine.split("-")[0]


def test_contained_mounts_and_variables(ws, engine):
    repository(ws.project)
    shared, scratch = ws.home / "shared", ws.root / "scratch"
    (shared / "bin").mkdir(parents=True)
    scratch.mkdir()
    (shared / "bin/greet").write_text("#!/bin/sh\necho $GREETING\n")
    (shared / "bin/greet").chmod(0o755)
    ws.env["PATH"] += f":{shared}/bin"
    ws.configure("mount ~/shared", f"mount {scratch} writable", 'env "GREETING=hi there"')
    got = probe(ws, log="git log --format=%s", greet="greet", scratch=f"echo out >{scratch}/out",
                shared="touch ~/shared/new", objects=f"ls {OBJECTS}{ws.project}/.git/objects",
                add_object=f"touch {OBJECTS}{ws.project}/.git/objects/new",
                config=f"cat {OBJECTS}{ws.project}/.git/config")
    assert succeeded(got) == ["log", "greet", "scratch", "objects"], got
    assert [got[name][1] for name in ("log", "greet")] == ["first commit", "hi there"]
    assert (scratch / "out").read_text() == "out\n"


def test_contained_a_mount_that_holds_the_project_shows_only_the_workspace(ws, engine):
    outer = repository(ws.root / "outer")
    git(outer, "worktree", "add", "-q", "--detach", "deep/project")
    ws.project = outer / "deep/project"
    ws.write(".env", "private")
    ws.write("data/.env", "private")
    ws.configure(f"mount {outer} writable", f"mount {ws.project}/data writable")
    got = probe(ws, beside="touch ../beside", secret="cat .env", inner="cat data/.env",
                move=f"mv {outer}/deep {outer}/moved", hook=f"touch {outer}/.git/hooks/pre-commit",
                held="echo x >data/.envrc")
    assert succeeded(got) == ["beside", "held"], got
    assert (outer / "deep/beside").exists() and not (ws.project / "data/.envrc").exists()
    assert f"mount {ws.project}/data has no effect" in ws.last.stderr


@pytest.mark.parametrize("engine", ["bwrap", *CONTAINERS, "podman-runsc"])
def test_what_is_too_large_to_copy_is_shown_read_only(ws, engine):
    for path in ("data/set/a", "data/set/b", "model.bin"):
        ws.write(path, "x" * (3 << 20))
    ws.write("data/.env")  # so that the folder is not shown whole
    ws.configure("limit workspace 2M")
    got = probe(ws, move="mv data moved", read="cat data/set/a model.bin | wc -c",
                folder="echo >data/set/a",
                file="echo >model.bin", beside="echo new >data/made")
    assert succeeded(got) == ["read", "beside"] and int(got["read"][1]) == 6 << 20, got
    assert {len(ws.read(path)) for path in ("data/set/a", "model.bin")} == {3 << 20}


def test_commands_start_in_the_subfolder(ws, engine):
    top = repository(ws.project)
    ws.project = ws.write("sub/file").parent
    ws.configure("root repository")
    assert probe(ws, where="pwd && cat ../file")["where"] == (0, f"{top}/sub\none")


@pytest.mark.parametrize("place", ["/var/tmp", "/dev/shm"])
def test_a_project_keeps_its_path_wherever_it_is(ws, engine, place):
    with tempfile.TemporaryDirectory(dir=place, prefix="agentd-test-") as folder:
        os.chown(folder, ws.user or -1, -1)
        ws.project = pathlib.Path(folder).resolve()
        ws.write("file", "content")
        where, content, scratch = ws.task(
            call("run_bash", command="pwd -P"), call("read_file", path=f"{ws.project}/file"),
            call("run_bash", command=f"mktemp -p /var/tmp && ls {place}"))
    assert where.startswith(f"{ws.project}\n") and "content" in content
    made = scratch.split()[0]
    assert made.startswith("/var/tmp/tmp.") and not os.path.exists(made)


def test_a_mount_under_var_tmp_keeps_its_path(ws):
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="agentd-test-") as folder:
        real = os.path.realpath(folder)
        ws.configure(f"mount {real}")
        assert probe(ws, where=f"cd {real} && pwd -P")["where"] == (0, real)


def test_odd_characters_in_the_path_of_a_worktree(ws, engine):
    odd = ws.root / "a,b:c \"d\" 'e'=f\\g\nh $é"
    main = repository(odd / "main")
    ws.project = odd / "-work,ro"
    git(main, "worktree", "add", "-q", "--detach", ws.project)
    got = probe(ws, write="echo two >file", status="git status --short file",
                main="cat ../main/file", hook="touch ../main/.git/hooks/x")
    assert succeeded(got) == ["write", "status"], got
    assert (got["status"][1], ws.read("file")) == (" M file", "two\n")


@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_contained_a_name_that_csv_would_change_leads_to_no_link(ws, engine):
    (ws.root / "outside").write_text("private")
    ws.write("a\r\nb", "original" * (1 << 19))
    (ws.project / "a\nb").symlink_to(ws.root / "outside")
    ws.configure("limit workspace 2M")
    got = probe(ws, read="head -c 8 a*b", write="echo x | tee a??b")
    assert "private" not in got["read"][1] and "original" in got["read"][1]
    assert got["write"][0] != 0


@pytest.mark.parametrize("engine", ["docker"])
def test_fail_closed_on_a_path_that_the_engine_cannot_spell(ws, engine):
    ws.write(os.fsdecode(b"not-utf8-\xff"), "x" * (3 << 20))
    ws.configure("limit workspace 2M")
    ws.script(call("run_bash", command="touch ran"), say("done"))
    result = ws.run("-m", "contained", "-p", "go")
    assert result.status == 1 and "engine bwrap" in result.stderr
    assert not (ws.project / "ran").exists()


def test_contained_a_link_is_never_a_mount_source(ws):
    (ws.root / "outside").mkdir()
    (ws.root / "outside/tasks.json").write_text("private")
    (ws.project / ".envrc").symlink_to(ws.root / "outside/tasks.json")
    (ws.project / ".vscode").symlink_to(ws.root / "outside")
    assert succeeded(probe(ws, file="cat .envrc", folder="cat .vscode/tasks.json")) == []
    result = ws.run("-o", f"mount {ws.project}/.vscode", "-p", "go")
    assert result.status == 2 and "a link is never mounted" in result.stderr


def test_contained_own_executables_in_a_writable_mount_cannot_be_replaced(ws):
    out = ws.root / "shared/out"
    ws.programs = copy_programs(out / "build")
    ws.configure(f"mount {out.parent} writable")
    got = probe(ws, beside=f"touch {out}/build/object.o", front=f"rm {out}/build/bin/agentctl",
                child=f"touch {out}/build/libexec/agentd/new",
                folder=f"mv {out}/build/bin {out}/old", above=f"mv {out} {out.parent}/old")
    assert succeeded(got) == ["beside"], got


@pytest.mark.parametrize("engine", ["bwrap", "podman"])
@pytest.mark.skipif(os.getuid() != 0, reason="mounting needs root")
def test_contained_a_file_system_within_a_read_only_mount_is_read_only(ws, engine):
    inner = ws.root / "shared/inner"
    inner.mkdir(parents=True)
    ws.configure(f"mount {inner.parent}")
    ws.script(call("run_bash", command=f"ls {inner}; touch {inner}/new"), say("done"))
    mount = f'mount -t tmpfs none {inner} && touch {inner}/seen && exec "$@"'
    ws.run("-m", "contained", "-p", "go", prefix=["unshare", "-m", "sh", "-c", mount, "sh"])
    assert "seen" in ws.results()[0] and "Read-only file system" in ws.results()[0]


@pytest.mark.skipif(os.getuid() != 0, reason="only root owns the device files")
def test_contained_root_cannot_change_the_device_files(ws):
    """In a mount namespace whose /dev/full is the test's own."""
    device = ws.root / "full"
    os.mknod(device, stat.S_IFCHR | 0o400, os.stat("/dev/full").st_rdev)
    ws.write("change.sh", "chmod 600 /dev/full")
    ws.script(call("run_bash", command="sh change.sh"), say("done"))
    mount = f'mount --bind {device} /dev/full && exec "$@"'
    ws.run("-m", "contained", "-p", "go", prefix=["unshare", "-m", "sh", "-c", mount, "sh"])
    assert stat.S_IMODE(device.stat().st_mode) != 0o600
    assert "Read-only file system" in ws.results()[0]


@pytest.mark.parametrize("engine", CONTAINERS)
@engines.needs_static_runner
def test_named_image_without_bash(ws, engine):
    ws.configure(f"image {engines.busybox_image(engine)}", "env PATH=/first:$PATH")
    ws.write(".env", "original")
    got = probe(ws, bash="command -v bash", usr="ls /usr/bin/env", root="touch /new",
                inherited="env | grep FROM_IMAGE", path="echo $PATH", secret="cat .env",
                write="echo new >made && touch ~/x /tmp/x")
    assert succeeded(got) == ["path", "write"], got
    assert got["path"][1].startswith(f"/first:{engines.BUSYBOX_PATH}")
    assert (ws.project / "made").stat().st_uid == (ws.user or os.getuid())


@pytest.mark.parametrize("engine", ["docker-runsc", "podman-runsc"])
def test_contained_under_gvisor(ws, engine):
    ws.write(".env", "original")
    repository(ws.project)
    got = probe(ws, kernel="uname -r", write="echo new >made && touch ~/kept",
                log="git log", secret="cat .env", conf=f"cat {ws.config}/agentd.conf")
    assert succeeded(got) == ["kernel", "write", "log"], got
    assert got["kernel"][1] != os.uname().release
    assert ws.read("made") == "new\n"


# Bounded, so that a missing limit fails the test and not the machine.
FORKS = """
import os, time
count = 0
try:
    while count < 300:
        if os.fork() == 0:
            time.sleep(60)
            os._exit(0)
        count += 1
except OSError:
    print("stopped at", count)
"""
HOG = """
import time
hoard = []
for _ in range(64):
    hoard.append(b"x" * (8 << 20))
    time.sleep(0.01)
time.sleep(5)
print("survived")
"""


@pytest.mark.parametrize("engine", ["bwrap", "bwrap-user", *CONTAINERS])
def test_limits_hold_or_the_user_is_told(ws, engine):
    ws.configure("limit memory 128M", "limit processes 40", "limit cpus 1.5")
    ws.write("forks.py", FORKS)
    ws.write("hog.py", HOG)

    def once_confirmed(limit, command):
        def step(request):
            held = ws.log("sandbox")[0]["limits"][limit] != "none"
            return call("run_bash", command=command if held else "true")
        return step

    _, hog, forks, after = ws.task(
        call("run_bash", command="true"), once_confirmed("memory", "python3 hog.py"),
        once_confirmed("processes", "python3 forks.py"), call("read_file", path="hog.py"))
    limits = ws.log("sandbox")[0]["limits"]
    for name, enforcer in limits.items():
        assert (f'"limit {name}" is not enforced' in ws.last.stderr) == (enforcer == "none")
        assert (f'"limit {name}" is only polled' in ws.last.stderr) == (enforcer == "runner")
    assert limits["memory"] != "none" and "survived" not in hog and "137" in hog
    assert limits["processes"] != "none"
    if limits["processes"] != "runner":  # a burst can pass that, and the user has been told
        assert 0 < int(forks.partition("stopped at ")[2].split()[0]) < 40
    assert "hoard" in after
