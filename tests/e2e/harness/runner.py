"""Drives agentd-runner alone, in bubblewrap, by the frames that agentd-tool would send."""
import os
import select
import struct
import subprocess
from pathlib import Path
from types import SimpleNamespace

from . import wire
from .wire import counted
from .workspace import BUILD

TOOLS = ["read_file", "glob_files", "grep", "write_file", "edit_file", "run_bash", "webfetch",
         "todo_append", "todo_update", "todo_list", "read_scratchpad", "write_scratchpad",
         "ask_question", "apply_patch"]
DONE, FAILED, CANCELLED = range(3)
PATIENCE = 60
NOBODY = 65534


def fields(arguments):
    """A list of lib/base/fields.h."""
    out = b""
    for name, value in arguments.items():
        if isinstance(value, int):
            kind = b"\1" if isinstance(value, bool) else b"\2"
            out += kind + counted(name) + struct.pack("<q", value)
        elif isinstance(value, list):
            out += b"\5" + counted(name) + counted(array(value))
        elif isinstance(value, dict):
            out += b"\6" + counted(name) + counted(fields(value))
        else:
            out += b"\4" + counted(name) + counted(value)
    return out


def array(items):
    return b"".join(fields({"": item}) for item in items)


class Runner:
    def __init__(self, project, mounts=(), memory=0, processes=0, user=None, set_up=True):
        self.project = Path(project)
        self.tails = []
        self.calls = 0
        program = os.open(BUILD / "libexec/agentd/agentd-runner", os.O_RDONLY)
        self.process = subprocess.Popen(
            ["bwrap", "--unshare-all", "--unshare-user", "--as-pid-1", "--new-session",
             "--ro-bind", "/usr", "/usr", "--ro-bind", "/etc", "/etc",
             *(word for name in ("bin", "sbin", "lib", "lib64")
               for word in ("--symlink", f"usr/{name}", f"/{name}")),
             "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp",
             "--bind", str(project), "/project", *mounts,
             "--perms", "0555", "--ro-bind-data", str(program), "/run/agentd/agentd-runner",
             "--symlink", "agentd-runner", "/run/agentd/agentd-job", "/run/agentd/agentd-runner"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, pass_fds=[program],
            user=user, group=user, cwd="/")
        os.close(program)
        if set_up:
            self.set_up(memory, processes)

    def set_up(self, memory=0, processes=0, **more):
        self.send("runner_setup", version=1, memory=memory, processes=processes,
                  project="/project", environment="PATH=/usr/bin\0HOME=/tmp\0", **more)
        self.hello = self.receive()

    def send(self, name, **values):
        frame = wire.frame(name, **values)
        while frame:
            frame = frame[self.process.stdin.write(frame):]

    def read(self, count):
        data = b""
        while len(data) < count:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "no answer"
            piece = self.process.stdout.read(count - len(data))
            assert piece, "the runner has exited"
            data += piece
        return data

    def receive(self):
        name, values = wire.receive(self.read)
        return SimpleNamespace(type=name, **values)

    def start(self, tool, expect=b"", targets=None, run=(), **arguments):
        """run is more fields for the message."""
        if targets is None:
            path = arguments.get("path", "")
            targets = [{"path": path, "source": path, "expect": expect}]
        self.calls += 1
        permit_all = b"\0"
        self.send("run", id=self.calls, tool=TOOLS.index(tool), arguments=fields(arguments),
                  read_filter=permit_all, targets=array(targets), **dict(run))

    def result(self, id=None):
        """The next result, which must be that of the latest call unless another is named."""
        while (message := self.receive()).type == "show_tail":
            self.tails.append(message.line)
        assert (message.type, message.id) == ("run_result", id or self.calls)
        assert len(message.content) <= 31 * 1024
        message.text = message.content.decode(errors="replace")
        return message

    def call(self, tool, **arguments):
        self.start(tool, **arguments)
        return self.result()

    def ok(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert result.outcome == DONE, result.text
        return result.text

    def error(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert result.outcome == FAILED, result.text
        return result.text

    def sh(self, command, **arguments):
        """A command's result, less the line that reports success."""
        text = self.ok("run_bash", command=command, **arguments)
        return text.removesuffix("[exit status 0]\n")

    def cancel_after(self, line, command):
        """Run a command until it has printed a line, then cancel it."""
        self.start("run_bash", command=command)
        while (message := self.receive()).type != "show_tail" or message.line != line.encode():
            assert message.type == "show_tail", message
        self.send("cancel")
        return self.result()

    def close(self):
        self.process.stdin.close()
        status = self.process.wait(PATIENCE)
        self.process.stdout.close()
        return status


def starter(project):
    """For a fixture: yields a function that starts runners, and then ends them."""
    runners = []

    def start(**options):
        runners.append(Runner(project, **options))
        return runners[-1]
    yield start
    assert [runner.close() for runner in runners] == [0] * len(runners)
