"""Look at whole trees of files, and at the store of checkpoints."""
import os
import stat
import subprocess

from .model import call, say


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
