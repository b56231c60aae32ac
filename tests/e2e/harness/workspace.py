"""A throw-away home, project and scripted model, and ways to run agentd in them."""
import atexit
import dataclasses
import functools
import json
import os
import pathlib
import pwd
import shutil
import subprocess
import tempfile
import time

from .model import ScriptedModel, say
from .terminal import TIMEOUT, Terminal

SOURCE = pathlib.Path(__file__).resolve().parents[3]
BUILD = pathlib.Path(os.environ.get("AGENTD_BUILD", SOURCE / "build"))


def wait_until(condition, what="the condition", timeout=TIMEOUT):
    deadline = time.monotonic() + timeout
    while not (found := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.01)
    return found


def copy_programs(to):
    for folder in ("bin", "libexec"):
        shutil.copytree(BUILD / folder, to / folder)
    subprocess.run(["chmod", "-R", "a+rX", to], check=True)
    return to


@functools.cache
def public_programs():
    """A copy of the build that any user can run, wherever the checkout is."""
    folder = pathlib.Path(tempfile.mkdtemp(prefix="agentd-programs-"))
    atexit.register(shutil.rmtree, folder)
    return copy_programs(folder)


@dataclasses.dataclass
class Result:
    status: int
    stdout: str
    stderr: str


class Workspace:
    """statements come after the usual ones; user is a uid to run as, or None."""

    def __init__(self, statements=("engine bwrap",), env=None, user=None):
        self.root = pathlib.Path(tempfile.mkdtemp(prefix="agentd-test-")).resolve()
        self.home = self.root / "home"
        self.project = self.root / "project"
        self.config = self.root / "config/agentd"
        self.state = self.root / "state/agentd"
        for folder in (self.home, self.project, self.config):
            folder.mkdir(mode=0o755, parents=True)
        self.user = user
        self.programs = BUILD if user is None else public_programs()
        self.model = ScriptedModel()
        self.env = {"PATH": "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", "LANG": "C.UTF-8",
                    "TERM": "xterm", "HOME": str(self.home),
                    "XDG_CONFIG_HOME": str(self.config.parent),
                    "XDG_STATE_HOME": str(self.state.parent), **(env or {})}
        self._processes = []
        self._terminals = []
        self.configure(f"url {self.model.url}", "model scripted", "limit context 1000000",
                       *statements)

    def configure(self, *statements):
        """Add lines to the user's agentd.conf."""
        with open(self.config / "agentd.conf", "a") as file:
            os.fchmod(file.fileno(), 0o600)
            file.writelines(line + "\n" for line in statements)

    def write(self, path, content="", mode=None):
        """Make a file in the project."""
        file = self.project / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        if mode is not None:
            file.chmod(mode)
        return file

    def read(self, path):
        return (self.project / path).read_bytes().decode()

    def script(self, *steps):
        self.model.steps.extend(steps)

    def popen(self, *arguments, program="agentd", env=None, prefix=(), **options):
        """Start a program in the project.  It is killed, if need be, when the test ends."""
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                   "stderr": subprocess.PIPE, "cwd": self.project, "start_new_session": True,
                   **options}
        if self.user is not None:
            group = pwd.getpwuid(self.user).pw_gid
            subprocess.run(["chown", "-hR", "--from=0", f"{self.user}:{group}", self.root],
                           check=True)
            options.update(user=self.user, group=group, extra_groups=[])
        environment = {k: v for k, v in {**self.env, **(env or {})}.items() if v is not None}
        command = [*prefix, self.programs / "bin" / program, *map(str, arguments)]
        self._processes.append(subprocess.Popen(command, env=environment, **options))
        return self._processes[-1]

    @staticmethod
    def finish(process, input=None, timeout=2 * TIMEOUT):
        output = process.communicate(input.encode() if isinstance(input, str) else input, timeout)
        return Result(process.returncode,
                      *((part or b"").decode(errors="surrogateescape") for part in output))

    def run(self, *arguments, input=None, timeout=2 * TIMEOUT, **options):
        if input is not None:
            options["stdin"] = subprocess.PIPE
        return self.finish(self.popen(*arguments, **options), input, timeout)

    def ctl(self, *arguments, **options):
        return self.run(*arguments, program="agentctl", **options)

    def task(self, *steps, mode="contained", flags=(), status=0):
        """Play the steps and a last word with -p.  Returns their results, unwrapped."""
        self.script(*steps, say("done"))
        self.last = self.run("-m", mode, *flags, "-p", "go")
        assert self.last.status == status, self.last.stderr
        return self.results(wrapped=False)

    def terminal(self, *arguments, columns=100, rows=40, **options):
        popen = functools.partial(self.popen, *arguments, **options)
        self._terminals.append(Terminal(popen, columns, rows))
        return self._terminals[-1]

    def results(self, wrapped=True):
        """The tool results in the model's latest request."""
        messages = json.loads(self.model.bodies[-1])["messages"]
        results = [m["content"] for m in messages if m["role"] == "tool"]
        if wrapped:
            return results
        return [r.partition("\n")[2].partition("</agentd:")[0].removesuffix("\n") for r in results]

    def logs(self):
        """Every session's log, the latest last."""
        return sorted(self.state.glob("sessions/*/audit.jsonl"), key=lambda p: p.stat().st_mtime_ns)

    @property
    def session(self):
        return self.logs()[-1].parent.name

    def log(self, event=None):
        """The latest session's whole records, or those of one event."""
        records = []
        for line in self.logs()[-1].read_bytes().split(b"\n")[:-1] if self.logs() else []:
            try:
                records.append(json.loads(line))
            except ValueError:
                pass  # a torn line
        return [record for record in records if event in (None, record["event"])]

    @staticmethod
    def children(process):
        """The pids of agentd's children, by name."""
        found = {}
        for status in pathlib.Path("/proc").glob("[0-9]*/stat"):
            try:
                name, _, rest = status.read_text().partition("(")[2].rpartition(")")
            except OSError:
                continue
            if int(rest.split()[1]) == process.pid:
                found[name] = int(status.parent.name)
        return found

    def close(self):
        for process in self._processes:
            if process.poll() is None:
                process.terminate()
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        for terminal in self._terminals:
            terminal.close()
        self.model.close()
        subprocess.run(["chmod", "-R", "u+rwX", self.root], stderr=subprocess.DEVNULL)
        subprocess.run(["rm", "-rf", "--one-file-system", self.root])
