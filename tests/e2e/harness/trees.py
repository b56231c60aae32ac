"""Look at whole trees of files and at the store of checkpoints, and run agentd-tree alone."""
import os
import re
import stat
import subprocess

from . import phases, wire
from .model import call, say
from .workspace import SOURCE


def picture(root):
    """Every path beneath root, with its type, mode and contents."""
    found = {}

    def visit(path, name):
        mode = os.lstat(path).st_mode
        found[name] = (oct(mode), os.readlink(path) if stat.S_ISLNK(mode) else None)
        if not stat.S_ISDIR(mode) and not stat.S_ISREG(mode):
            return
        os.chmod(path, mode | 0o500) if mode & 0o400 == 0 or stat.S_ISDIR(mode) else None
        if stat.S_ISDIR(mode):
            for child in os.listdir(path):
                visit(os.path.join(path, child), os.path.join(name, child))
        else:
            with open(path, "rb") as file:
                found[name] = (oct(mode), file.read())
        if os.lstat(path).st_mode != mode:
            os.chmod(path, mode)

    visit(os.fsencode(root), b".")
    return found


def sh(ws, command, cwd=None):
    """Run a command on the host, as the user would."""
    return subprocess.run(["sh", "-ec", command], cwd=cwd or ws.project, env=ws.env, check=True,
                          stdout=subprocess.PIPE, text=True).stdout


def bash(command, **more):
    return call("run_bash", command=command, **more)


def turn(ws, command, *flags):
    """One turn that runs one command.  Returns what agentd printed."""
    output = ws.task(bash(command + "\necho finished"), flags=flags)[-1]
    assert "finished" in output.splitlines(), output
    return ws.last.stderr


def typed_turn(ws, terminal, *steps):
    ws.script(*steps, say("all done"))
    terminal.prompt()
    terminal.enter("go")
    terminal.expect("all done")


def ctl(ws, *arguments, status=0):
    result = ws.ctl(*arguments)
    assert result.status == status, result
    return result


def store(ws):
    [folder] = ws.state.glob("stores/*")
    return folder


def store_size(ws):
    return sum(pack.stat().st_size for pack in store(ws).glob("packs/*"))


def expect(peer, name):
    """Skip to the next message of that name, and return its fields."""
    while (message := peer.receive())[0] != name:
        assert message[0] is not None, f"no {name} came"
    return message[1]


def tool_id(name):
    """A tool's number in messages."""
    text = (SOURCE / "lib/tools/tools_table.c").read_text()
    return re.findall(r'\{ "(\w+)", CLASS_', text).index(name)


class Tree(phases.Alone):
    """agentd-tree and its helpers, with the test as supervisor and policy."""
    NO_RULES = b"\0"

    def __init__(self, ws, job="session"):
        (ws.root / "store").mkdir(exist_ok=True)
        super().__init__("tree", ["agentd", "policy"], ["diff", "git"], session="0123456789abcdef",
                         job={"session": 0, "check": 1, "store": 3}[job],
                         project=str(ws.project), store=str(ws.root / "store"))
        self.agentd.send("start")

    def scan(self):
        self.policy.send("scan", read_filter=self.NO_RULES, write_filter=self.NO_RULES)
        expect(self.policy, "protect_end")

    def begin(self, turn=1):
        self.policy.send("checkpoint_begin", turn=turn)
        assert expect(self.policy, "checkpoint_ready")["error"] == b""

    def preview(self, tool, path, target=0, source=None, moves_to="", **arguments):
        self.policy.send("preview_get", tool=tool_id(tool), target=target, path=path,
                         quotes=tool != "write_file", moves_to=moves_to,
                         source=source or path, arguments=wire.fields(path=path, **arguments))
        return expect(self.policy, "preview")
