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


def meanwhile(action, step):
    """A step of the model's, before which the user does something on the host."""
    def play(request):
        action()
        return step
    return play


def copy_of(ws):
    """The first workspace, as the host sees it."""
    [folder] = ws.state.glob("workspaces/*/1/tree")
    return folder


def names(root):
    """The files and links beneath a folder, less git's own."""
    return sorted(str(p.relative_to(root)) for p in root.rglob("*")
                  if ".git" not in p.relative_to(root).parts and (p.is_symlink() or p.is_file()))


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
    """agentd-tree and its helpers, with the test as supervisor, policy and sandbox."""
    NO_RULES = b"\0"
    DIFF, UNDO, REDO, APPLY, DISCARD, REWIND, ACCEPT, SPLIT, FINISH, PRUNE = range(10)

    def __init__(self, ws, job="session", statements=(), resume=False):
        for name in ("store", "workspaces"):
            (ws.root / name).mkdir(exist_ok=True)
        self.root = ws.root
        super().__init__("tree", ["agentd", "policy", "tool"], ["diff", "door"],
                         session="0123456789abcdef", flags=2 * resume, home=str(ws.home),
                         job={"session": 0, "check": 1, "store": 3}[job],
                         project=str(ws.project), store=str(ws.root / "store"),
                         workspaces=str(ws.root / "workspaces"))
        for line in statements:
            self.agentd.send("statement", layer=2, file="test", text=line)
        self.agentd.send("start")

    def start(self, read_filter=NO_RULES, write_filter=NO_RULES):
        self.policy.send("project_rules", read_filter=read_filter, write_filter=write_filter)
        number = expect(self.tool, "workspace_ready")["number"]
        self.copy = self.root / f"workspaces/{number}/tree"

    def begin(self, turn=1):
        self.turn = turn
        self.policy.send("checkpoint_begin", turn=turn)
        assert expect(self.policy, "checkpoint_ready")["error"] == b""

    def end(self, changed=1):
        self.policy.send("checkpoint_end", turn=self.turn, changed=changed)
        expect(self.policy, "checkpoint_ended")

    def job(self, kind, argument=0, paths=()):
        """Returns its error, or nothing."""
        self.agentd.send("tree_job", kind=kind, argument=argument,
                         paths="".join(path + "\0" for path in paths))
        return expect(self.agentd, "job_done")["error"].decode()

    def preview(self, tool, path, target=0, source=None, moves_to="", **arguments):
        self.policy.send("preview_get", tool=tool_id(tool), target=target, path=path,
                         moves_to=moves_to,
                         source=source or path, arguments=wire.fields(path=path, **arguments))
        return expect(self.policy, "preview")
