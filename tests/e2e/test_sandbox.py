"""What the sandbox shows, hides and protects, on each engine."""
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
COMMIT = "git -c user.name=T -c user.email=t@example.org commit -qam second"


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


def test_contained_masks_protected_paths_mounts_and_variables(ws, engine):
    repository(ws.project)
    for path in (".env", "deep/.env.local", "vault/key", ".envrc", ".vscode/tasks.json"):
        ws.write(path, "original")
    shared, scratch = ws.home / "shared", ws.root / "scratch"
    (shared / "bin").mkdir(parents=True)
    scratch.mkdir()
    (shared / "bin/greet").write_text("#!/bin/sh\necho $GREETING\n")
    (shared / "bin/greet").chmod(0o755)
    ws.env["PATH"] += f":{shared}/bin"
    ws.configure("mount ~/shared", f"mount {scratch} writable", 'env "GREETING=hi there"',
                 'deny read "vault/"')
    got = probe(
        ws, secrets="cat .env deep/.env.local; ls vault", log="git log --format=%s",
        greet="greet", scratch=f"echo out >{scratch}/out",
        mask="echo x >.env", masked_folder="touch vault/new", unmask="mv .env moved",
        envrc="echo x >.envrc", replace="rm .envrc", alias="ln .envrc alias",
        tasks="echo x >.vscode/tasks.json", hook="touch .git/hooks/pre-commit",
        move="mv .git moved", commit=f"echo two >file && {COMMIT}", shared="touch ~/shared/new")
    assert succeeded(got) == ["secrets", "log", "greet", "scratch"], got
    assert [got[name][1] for name in ("secrets", "log", "greet")] == [
        "", "first commit", "hi there"]
    assert (scratch / "out").read_text() == "out\n"
    assert {ws.read(p) for p in (".env", "vault/key", ".envrc", ".vscode/tasks.json")} == {
        "original"}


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
    ws.write("x,\"y\":z/.env", "original")
    got = probe(ws, write="echo two >file", status="git status --short file",
                secret="cat x*/.env", main="cat ../main/file", hook="touch ../main/.git/hooks/x",
                pointer="echo x >.git")
    assert succeeded(got) == ["write", "status", "secret"], got
    assert (got["status"][1], got["secret"][1], ws.read("file")) == (" M file", "", "two\n")


@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_contained_a_name_that_csv_would_change_leads_to_no_link(ws, engine):
    (ws.root / "outside").mkdir()
    (ws.root / "outside/.envrc").write_text("private")
    ws.write("a\r\nb/.envrc", "original")
    (ws.project / "a\nb").symlink_to(ws.root / "outside")
    got = probe(ws, read="cat a*b/.envrc", write="cd a??b && echo x >.envrc")
    assert "private" not in got["read"][1] and "original" in got["read"][1]
    assert got["write"][0] != 0


@pytest.mark.parametrize("engine", ["docker"])
def test_fail_closed_on_a_path_that_the_engine_cannot_spell(ws, engine):
    ws.write(os.fsdecode(b"not-utf8-\xff/.envrc"))
    ws.script(call("run_bash", command="touch ran"), say("done"))
    result = ws.run("-m", "contained", "-p", "go")
    assert result.status == 1 and "engine bwrap" in result.stderr
    assert not (ws.project / "ran").exists()


@pytest.mark.parametrize("kind", ["repository", "worktree", "submodule"])
def test_git_writable_lets_commands_commit(ws, kind):
    if kind == "repository":
        repository(ws.project)
    elif kind == "worktree":
        git(repository(ws.root / "main"), "worktree", "add", "-q", ws.project)
    else:
        outer = repository(ws.root / "outer")
        git(outer, "submodule", "add", "-q", repository(ws.root / "origin"), "sub #1")
        ws.project = outer / "sub #1"
    assert probe(ws, commit=f"echo two >file && {COMMIT}")["commit"][0] != 0
    ws.configure("git writable")
    assert probe(ws, commit=COMMIT)["commit"] == (0, "")
    assert git(ws.project, "log", "-1", "--format=%s") == "second\n"


def dress_up(common, project):
    """Give a folder all that a worktree's common folder has."""
    for folder in ("objects", "worktrees/w"):
        (common / folder).mkdir(parents=True)
    (common / "HEAD").write_text("ref: refs/heads/main\n")
    (common / "worktrees/w/gitdir").write_text(f"{project}/.git\n")
    (common / "worktrees/w/commondir").write_text("../..\n")
    return common / "worktrees/w"


@pytest.mark.parametrize("forgery", ["another repository", "another worktree", "commondir",
                                     "unpacked archive", "credentials", "state"])
def test_contained_a_forged_git_file_mounts_nothing(ws, forgery):
    victim = repository(ws.root / "victim") / ".git"
    if forgery == "another repository":
        claim = victim
    elif forgery == "another worktree":
        git(victim.parent, "worktree", "add", "-q", ws.root / "other")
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
    assert succeeded(probe(ws, head=f"cat {victim}/HEAD", claim=f"ls {claim}")) == []
    assert "git will not work in the sandbox" in ws.last.stderr


def test_contained_a_link_is_never_a_mount_source(ws):
    (ws.root / "outside").mkdir()
    (ws.root / "outside/tasks.json").write_text("private")
    (ws.project / ".envrc").symlink_to(ws.root / "outside/tasks.json")
    (ws.project / ".vscode").symlink_to(ws.root / "outside")
    assert succeeded(probe(ws, file="cat .envrc", folder="cat .vscode/tasks.json")) == []
    result = ws.run("-o", f"mount {ws.project}/.vscode", "-p", "go")
    assert result.status == 2 and "a link is never mounted" in result.stderr


def test_contained_own_executables_in_the_project_cannot_be_replaced(ws):
    ws.programs = copy_programs(ws.project / "out/build")
    got = probe(ws, beside="touch out/build/object.o", front="rm out/build/bin/agentctl",
                child="touch out/build/libexec/agentd/new", folder="mv out/build/bin out/old",
                above="mv out old")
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
    ws.configure(f"image {engines.busybox_image(engine)}")
    ws.write(".env", "original")
    got = probe(ws, bash="command -v bash", usr="ls /usr/bin/env", root="touch /new",
                inherited="env | grep FROM_IMAGE", path="echo $PATH", secret="cat .env",
                write="echo new >made && touch ~/x /tmp/x")
    assert succeeded(got) == ["path", "secret", "write"], got
    assert got["path"][1].startswith(engines.BUSYBOX_PATH) and got["secret"][1] == ""
    assert (ws.project / "made").stat().st_uid == (ws.user or os.getuid())


@pytest.mark.parametrize("engine", ["docker-runsc", "podman-runsc"])
def test_contained_under_gvisor(ws, engine):
    ws.write(".env", "original")
    ws.write(".envrc", "original")
    got = probe(ws, kernel="uname -r", write="echo new >made", secret="cat .env",
                envrc="echo x >.envrc", conf=f"cat {ws.config}/agentd.conf")
    assert succeeded(got) == ["kernel", "write", "secret"], got
    assert got["kernel"][1] != os.uname().release and got["secret"][1] == ""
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
