"""Which sandbox engines work on this machine, and how a test uses each.

Podman gets throw-away storage.  Docker is the daemon of DOCKER_HOST, or else the one that
".ci/engines start" runs, or else the system's.  Under root, the engines that need an ordinary
user run as AGENTD_TEST_USER, whom that script makes too.
"""
import atexit
import collections.abc
import dataclasses
import functools
import io
import os
import pathlib
import pwd
import shutil
import signal
import subprocess
import tarfile
import tempfile

import pytest

PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
CI_SOCKET = "/run/agentd-engines/docker.sock"
BUSYBOX = "localhost/agentd-test-busybox:1"
BUSYBOX_PATH = "/opt/image/bin:/bin"

# name: (program, runtime)
ENGINES = {
    "bwrap": ("bwrap", None),
    "bwrap-user": ("bwrap", None),
    "docker": ("docker", None),
    "docker-runsc": ("docker", "runsc"),
    "podman": ("podman", None),
    "podman-rootless": ("podman", None),
    "podman-runsc": ("podman", "runsc"),
}


# make sets this for test-sanitize, and after "./configure --dynamic-runner".
STATIC_RUNNER = not os.environ.get("AGENTD_DYNAMIC_RUNNER")
needs_static_runner = pytest.mark.skipif(
    not STATIC_RUNNER, reason="a dynamically linked runner needs the host's libraries")


class Unusable(Exception):
    pass


@dataclasses.dataclass(frozen=True)
class Settings:
    program: str
    statements: list
    env: dict
    user: int | None

    def client(self, *arguments, check=True, input=None):
        """Run the engine's own client as the tests' agentd would.  Returns its output."""
        who = {} if self.user is None else {
            "user": self.user, "group": pwd.getpwuid(self.user).pw_gid, "extra_groups": []}
        home = self.env.get("XDG_DATA_HOME", "/nonexistent")
        done = subprocess.run([self.program, *arguments], input=input or b"", capture_output=True,
                              env={"PATH": PATH, "HOME": home, **self.env}, cwd="/", timeout=120,
                              **who)
        if check and done.returncode != 0:
            raise Unusable(done.stderr.decode(errors="replace").strip())
        return done.stdout.decode()

    def containers(self, session):
        """The names of a session's containers, running or not."""
        if self.program == "bwrap":
            return []
        return self.client("ps", "--all", "--filter", f"label=agentd.session={session}",
                           "--format", "{{.Names}}").split()

    def run_arguments(self):
        """The start of a plain "run" that works wherever agentd's does."""
        runtime = ["--runtime=runc"] if self.program == "podman" and shutil.which(
            "runc", path=PATH) else []
        return [*runtime, "run", "--network=none", "--ulimit=nofile=1024:1024",
                "--ulimit=nproc=4096:4096"]


def ordinary_user():
    """The uid to run as, or None if the tests' own is ordinary."""
    if os.getuid() != 0:
        return None
    try:
        return pwd.getpwnam(os.environ.get("AGENTD_TEST_USER", "agentd-test")).pw_uid
    except KeyError:
        raise Unusable('no ordinary user to run as; ".ci/engines start" makes one') from None


def _remove_podman(folder, env, user):
    podman = Settings("podman", [], env, user)
    podman.client("rm", "--all", "--force", "--time=0", check=False)
    podman.client("image", "rm", "--all", "--force", check=False)
    for pause in folder.glob("run/libpod/tmp/pause.pid"):
        try:
            os.kill(int(pause.read_text()), signal.SIGKILL)
        except ProcessLookupError:
            pass
    subprocess.run(["rm", "-rf", "--one-file-system", folder])


@functools.cache
def _podman_env(user):
    folder = pathlib.Path(tempfile.mkdtemp(prefix="agentd-podman-"))
    (folder / "run").mkdir(mode=0o700)
    (folder / "storage.conf").write_text(
        f'[storage]\ndriver = "vfs"\ngraphroot = "{folder}/graph"\nrunroot = "{folder}/run/c"\n')
    env = {"CONTAINERS_STORAGE_CONF": str(folder / "storage.conf")}
    if user is not None or os.getuid() != 0:
        env.update(XDG_RUNTIME_DIR=str(folder / "run"), XDG_DATA_HOME=str(folder))
    if user is not None:
        subprocess.run(["chown", "-R", f"{user}:{pwd.getpwuid(user).pw_gid}", folder], check=True)
    atexit.register(_remove_podman, folder, env, user)
    return env


@functools.cache
def _docker_env():
    default = CI_SOCKET if os.path.exists(CI_SOCKET) else "/var/run/docker.sock"
    env = {"DOCKER_HOST": os.environ.get("DOCKER_HOST", "unix://" + default)}
    if not env["DOCKER_HOST"].startswith("unix://"):
        raise Unusable("DOCKER_HOST is remote")
    # Each test's home makes an empty image of its own.  Those of earlier runs can go.
    atexit.register(Settings("docker", [], env, None).client, "image", "prune", "--all", "--force",
                    "--filter=label=agentd.image=host", "--filter=until=15m", check=False)
    return env


@functools.cache
def settings(name):
    program, runtime = ENGINES[name]
    for needed in filter(None, (program, runtime)):
        if shutil.which(needed, path=PATH) is None:
            raise Unusable(f"{needed} is not installed")
    user = ordinary_user() if name in ("bwrap-user", "podman-rootless") else None
    if name in ("podman", "podman-runsc") and os.getuid() != 0:
        raise Unusable("it needs root")
    env = _podman_env(user) if program == "podman" else _docker_env() if program == "docker" else {}
    statements = [f"engine {program}"] + ([f"runtime {runtime}"] if runtime else [])
    return Settings(program, statements, env, user)


def busybox_tar():
    """A root with a static busybox and no bash."""
    busybox = shutil.which("busybox", path=PATH)
    if busybox is None:
        raise Unusable("busybox-static is not installed")
    applets = subprocess.run([busybox, "--list"], capture_output=True, text=True).stdout.split()
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", dereference=True) as tar:
        tar.add(busybox, "bin/busybox")
        for applet in set(applets) - {"busybox", "bash"}:
            link = tarfile.TarInfo(f"bin/{applet}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            tar.addfile(link)
    return archive.getvalue()


@functools.cache
def busybox_image(name):
    engine = settings(name)
    if not engine.client("images", "--quiet", BUSYBOX):
        engine.client("import", "--change", f"ENV PATH={BUSYBOX_PATH}", "--change",
                      "ENV FROM_IMAGE=1", "-", BUSYBOX, input=busybox_tar())
    return BUSYBOX


@functools.cache
def _reason(name):
    try:
        engine = settings(name)
        if engine.program == "bwrap":
            engine.client("--unshare-all", "--unshare-user", "--disable-userns", "--ro-bind", "/",
                          "/", "--proc", "/proc", "true")
        elif name == "docker-runsc":
            if "runsc" not in engine.client("info", "--format={{json .Runtimes}}"):
                raise Unusable("the daemon has no runtime called runsc")
        else:
            engine.client(*engine.run_arguments(), "--rm", busybox_image(name), "true")
    except (Unusable, subprocess.TimeoutExpired) as why:
        return str(why)
    return None


class _Reasons(collections.abc.Mapping):
    """Only the engines that are asked about are tried."""

    def __getitem__(self, name):
        return _reason(name)

    def __iter__(self):
        return iter(ENGINES)

    def __len__(self):
        return len(ENGINES)


def available():
    """For each engine's name: None, or why it cannot be used."""
    return _Reasons()
