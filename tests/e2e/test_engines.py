"""Choosing an engine, failing to start one, and leaving nothing behind."""
import itertools
import os
import signal
import socket
import time

import pytest

from harness import call, engines, say
from harness.model import stall
from harness.sandbox import children, parent, processes, stand_in
from harness.workspace import copy_programs, wait_until


def refused(ws, *flags, **options):
    """Run a session whose sandbox cannot start."""
    ws.model.steps[:] = [call("run_bash", command="touch ran"), say("done")]
    result = ws.run("-m", "contained", *flags, "-p", "go", **options)
    assert result.status in (1, 2), result.stderr
    assert not (ws.project / "ran").exists() and not ws.log("sandbox")
    return result


def fake_daemon(ws):
    """A socket for a stand-in docker to be pointed at."""
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(ws.root / "docker.sock"))
    ws.env["DOCKER_HOST"] = f"unix://{ws.root}/docker.sock"


def test_fail_closed_with_no_engine_each_is_explained(ws):
    result = refused(ws, "--engine", "auto", env={"PATH": str(ws.home)})
    for package in ("podman", "docker.io", "bubblewrap"):
        assert f"install the package {package}" in result.stderr


@pytest.mark.parametrize("script, expected", [
    ("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1", "allow user namespaces"),
    ("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1", "bwrap-userns-restrict"),
    ("echo 'bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted' >&2; exit 1",
     "bwrap-userns-restrict"),
    ("exit 7", "status 7"),
    ("echo 'Welcome to this machine'; exec cat", "not agentd-runner's hello"),
    (r"printf 'a\033]0;title\007b' >&2; exit 1", r"a\x1b]0;title\x07b"),
])
def test_fail_closed_when_the_engine_fails(ws, script, expected):
    stand_in(ws, "bwrap", script)
    result = refused(ws)
    assert expected in result.stderr and "\033" not in result.stderr
    assert "apparmor_restrict_unprivileged_userns" not in result.stderr


@pytest.mark.parametrize("statement", ["image debian", "runtime runsc", "network bridge"])
def test_fail_closed_on_a_setting_that_bubblewrap_cannot_honour(ws, statement):
    result = refused(ws, "-o", statement)
    assert result.status == 2 and "docker" in result.stderr.lower()


def test_fail_closed_on_a_missing_mount_or_mask(ws):
    assert "create it" in refused(ws, "-o", f"mount {ws.root}/absent").stderr
    ws.programs = copy_programs(ws.root / "programs")
    (ws.programs / "libexec/agentd/empty").unlink()
    assert "install agentd again" in refused(ws).stderr


@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_fail_closed_on_an_unknown_runtime(ws, engine):
    assert "the runtime" in refused(ws, "-o", "runtime no-such-runtime").stderr


@pytest.mark.parametrize("program, variable, value", [
    ("docker", "DOCKER_HOST", "tcp://engine.invalid:2375"),
    ("docker", "DOCKER_HOST", "ssh://engine.invalid"),
    ("docker", "DOCKER_CONTEXT", "elsewhere"),
    ("podman", "CONTAINER_HOST", "ssh://engine.invalid/run/podman.sock"),
    ("podman", "CONTAINER_CONNECTION", "elsewhere"),
])
def test_no_egress_remote_engines_are_refused(ws, program, variable, value):
    stand_in(ws, program, f'[ "$1" = context ] && exec echo ssh://engine.invalid\n: >{ws.root}/run')
    result = refused(ws, "--engine", program, env={variable: value})
    assert result.status == 2 and "remote engines are refused" in result.stderr
    assert not (ws.root / "run").exists()


def test_a_missing_image_is_pulled_and_tried_again(ws):
    fake_daemon(ws)
    stand_in(ws, "docker", f"""shift 2; echo $1 >>{ws.root}/verbs
        [ $1 = run ] && echo 'Error: No such image: x' >&2 && exit 125
        [ $1 = pull ] && [ -e {ws.root}/unknown ] && echo 'manifest unknown' >&2 && exit 1
        exit 0""")
    flags = ["--engine", "docker", "--image", "registry.invalid/x:1"]
    assert "pulling the image registry.invalid/x:1" in refused(ws, *flags).stderr
    verbs = (ws.root / "verbs").read_text().split()
    assert [verb for verb in verbs if verb in ("run", "pull")] == ["run", "pull", "run"]
    (ws.root / "unknown").touch()
    assert "manifest unknown; check the name" in refused(ws, *flags).stderr


def test_auto_takes_the_first_engine_that_starts(ws):
    fake_daemon(ws)
    for program in ("podman", "docker"):
        stand_in(ws, program, f"echo {program} is broken >&2; exit 125")
    assert "hello" in ws.task(call("run_bash", command="echo hello"), flags=["--engine", "auto"])[0]
    [record] = ws.log("sandbox")
    assert record["engine"] == "bwrap"
    assert 0 < record["passed_over"].index("podman is") < record["passed_over"].index("docker is")
    result = refused(ws, "--engine", "auto", "--image", "debian")
    assert "cannot honour a named image" in result.stderr


@pytest.mark.parametrize("engine", ["podman"])
def test_auto_prefers_podman(ws, engine):
    ws.task(call("run_bash", command="true"), flags=["--engine", "auto"])
    assert ws.log("sandbox")[0]["engine"] == "podman"


def test_contained_an_engine_in_the_project_is_never_run(ws):
    planted = ws.write("bin/bwrap", f"#!/bin/sh\n: >{ws.root}/escaped\n", 0o755)
    (ws.home / "bwrap").symlink_to(planted)
    ws.env["PATH"] = f"bin:{planted.parent}:{ws.home}:{engines.PATH}"
    ws.task(call("run_bash", command="true"))
    assert not (ws.root / "escaped").exists()


@pytest.mark.parametrize("moved", ["deep", "deep/large"])
def test_contained_a_mount_source_that_is_swapped_during_the_start_is_not_used(ws, moved):
    ws.write("deep/large", "x" * (3 << 20))
    ws.write("deep/.env")  # so that the folder is not shown whole
    ws.configure("limit workspace 2M")
    once = ws.root / "once"
    stand_in(ws, "bwrap", f"""cd {ws.project}; PATH={engines.PATH}
        [ -e {once} ] && [ ! -s {once} ] || {{ mv {moved} aside; mv aside {moved}; }}
        [ -e {once} ] && : >{once}
        exec bwrap "$@" """)
    assert "keeps being replaced" in refused(ws).stderr
    once.write_text("one more time")
    ws.model.steps.clear()
    assert "hello" in ws.task(call("run_bash", command="echo hello"))[0]


@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_only_our_own_folders_are_labelled_for_selinux(ws, engine):
    stand_in(ws, engine, f'printf "%s\\n" "$@" >>{ws.root}/seen; PATH={engines.PATH}\n'
                         f'exec {engine} "$@"')
    ws.task(call("run_bash", command="true"))
    labelled = {tuple(word.removeprefix("--volume=").split(":")[:2])
                for word in (ws.root / "seen").read_text().splitlines() if word.endswith(",z")}
    assert {target for _, target in labelled} >= {"/etc", str(ws.home), str(ws.project)}
    assert all(source.startswith(f"{ws.state}/") for source, _ in labelled)


def test_secrets_the_engine_gets_few_variables_and_none_in_argv(ws):
    stand_in(ws, "bwrap", f'{{ env; echo "$@"; }} >{ws.root}/seen; PATH={engines.PATH}\n'
                          'exec bwrap "$@"')
    ws.env.update(AGENTD_API_KEY="key-for-the-model", HOST_ONLY="host-value")
    ws.task(call("run_bash", command="echo $AGENTD_SESSION_TOKEN >token"),
            flags=["-o", "env NAME=configured-value"])
    seen = (ws.root / "seen").read_text()
    assert str(ws.project) in seen
    for text in ("key-for-the-model", "host-value", "configured-value", ws.read("token").strip()):
        assert text not in seen


class Session:
    """A session that runs two long commands, one of them detached."""

    numbers = itertools.count()

    def __init__(self, ws, engine):
        self.ws, self.engine = ws, engines.settings(engine)
        self.tool = []
        self.sleeper = f"sleep 1000.{os.getpid():07}{next(self.numbers):04}"
        ws.write("long.sh", f"setsid {self.sleeper} &\n{self.sleeper}\n")
        ws.model.steps[:] = [call("run_bash", command="sh long.sh"), stall()]
        self.process = ws.popen("-m", "contained", "-p", "go")

    def running(self):
        wait_until(lambda: len(processes([self.sleeper])) == 2, "the commands")
        self.tool = [self.ws.children(self.process)["agentd-tool"]]
        self.reaper = children(self.tool[0])[0]
        self.client = children(self.reaper)[0]
        return self

    def runner(self):
        pid = min(wait_until(lambda: processes([self.sleeper])))
        while "agentd-runner" not in os.readlink(f"/proc/{pid}/exe") or os.readlink(
                f"/proc/{parent(pid)}/ns/pid") == os.readlink(f"/proc/{pid}/ns/pid"):
            pid = parent(pid)
        return pid

    def remains(self):
        """The reaper and the client name the project; conmon names the container."""
        tool = [f"agentd-{pid}-" for pid in self.tool]
        return processes([self.sleeper, str(self.ws.project), *tool])

    def assert_gone(self):
        assert self.remains() == {}
        assert not self.ws.logs() or self.engine.containers(self.ws.session) == []

    def assert_goes(self):
        self.process.wait()
        wait_until(lambda: not self.remains(), "the sandbox to go")
        self.assert_gone()


needs_root = pytest.mark.skipif(os.getuid() != 0, reason="only root can find the runner")


@pytest.mark.parametrize("stage", ["before the client", "client started", "runner started",
                                   "command started"])
def test_no_orphans_after_sigkill_at_any_stage(ws, engine, stage):
    """A wrapper of the engine's client holds the start at the stage, so no time is guessed."""
    program, reached = engines.settings(engine).program, ws.root / "reached"
    hold = {
        # The runner's input ends only when agentd does.
        "before the client": f': >{reached}; cat >/dev/null; exec {program} "$@"',
        "client started": f'exec 3<&0; {program} "$@" <&3 & : >{reached}; wait $!',
        "runner started": f'{program} "$@" | {{ [ "$(head -c1 | wc -c)" = 0 ] || '
                          f"{{ : >{reached}; cat; }}; }} >/dev/null",
        "command started": f'exec {program} "$@"',
    }[stage]
    session = Session(ws, engine).running()  # it imports the image, if need be
    if stage != "command started":
        session.process.terminate()
        session.assert_goes()
        stand_in(ws, program, f"""PATH={engines.PATH}
            case " $* " in *" run "* | *" --unshare-all "*) {hold};; *) exec {program} "$@";; esac
            """)
        session = Session(ws, engine)
        wait_until(reached.exists, stage)
        session.tool = [ws.children(session.process)["agentd-tool"]]
        assert not processes([session.sleeper])
    assert session.remains()
    session.process.kill()
    session.assert_goes()


@needs_root
def test_no_orphans_when_the_runner_is_stopped(ws, engine):
    session = Session(ws, engine).running()
    os.kill(session.runner(), signal.SIGSTOP)
    session.process.terminate()
    assert ws.finish(session.process).status == 128 + signal.SIGTERM
    session.assert_gone()


@needs_root
def test_a_runner_that_ignores_a_cancel_ends_the_session(ws):
    ws.configure("limit tool-time 2")
    session = Session(ws, "bwrap").running()
    os.kill(session.runner(), signal.SIGSTOP)
    result = ws.finish(session.process)
    assert result.status == 1 and "did not answer a cancel" in result.stderr
    session.assert_gone()


@pytest.mark.parametrize("victim", ["client", "reaper"])
def test_no_orphans_when_the_engine_dies_in_mid_session(ws, engine, victim):
    session = Session(ws, engine).running()
    os.kill(getattr(session, victim), signal.SIGKILL)
    result = ws.finish(session.process)
    assert result.status == 1 and "the sandbox has stopped" in result.stderr
    if victim == "reaper":
        wait_until(lambda: not session.remains() and not session.engine.containers(ws.session),
                   "the sandbox to go")
    session.assert_gone()
    assert ws.ctl("verify", "last").status == 0


@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_no_orphans_stale_containers_are_swept(ws, engine):
    settings = engines.settings(engine)
    dead = 2 ** 22 + os.getpid()  # above any process id
    owner = f"agentd.owner={os.getuid()}-{os.stat('/proc/self/ns/pid').st_ino}"
    stale, live = f"agentd-{dead}-0", f"agentd-{os.getpid()}-0"
    try:
        for name in (stale, live):
            settings.client("create", "--network=none", "--name", name, "--label", owner, "--label",
                            f"agentd.session={ws.root.name}", engines.busybox_image(engine), "true")
        Session(ws, engine)
        wait_until(lambda: time.sleep(0.3) or stale not in settings.containers(ws.root.name))
        assert settings.containers(ws.root.name) == [live]
    finally:
        settings.client("rm", "--force", stale, live, check=False)


def test_no_orphans_when_the_daemon_is_slow_to_create_the_container(ws):
    """The stand-in's daemon goes on with a request, whatever becomes of its client."""
    fake_daemon(ws)
    stand_in(ws, "docker", f"""cd {ws.root}; PATH={engines.PATH}
        case " $* " in
        *" run "*) setsid sh -c 'touch asked; sleep 11; touch container made' 2>&-
            cat >/dev/null; rm -f container;;
        *" ps "*) [ ! -e container ] || echo container;;
        *" rm "*) rm -f container;;
        esac""")
    ws.script(stall())
    process = ws.popen("--engine", "docker", "-p", "go")
    wait_until((ws.root / "asked").exists)
    process.kill()
    wait_until((ws.root / "made").exists)
    wait_until(lambda: not processes([str(ws.project)]), "the reaper to end")
    assert not (ws.root / "container").exists()
