"""Helpers for tests of the sandbox itself."""
import os
import pathlib
import subprocess

from . import engines
from .model import call


def probe(ws, **commands):
    """Run shell commands from a script, where no command rule sees them.

    Returns each one's exit status and output, by name.
    """
    ws.write("probe.sh", "".join(f"echo '@@{name}'; ( {command}\n) 2>&1; echo \"@ $?\"\n"
                                 for name, command in commands.items()))
    [output] = ws.task(call("run_bash", command="sh probe.sh"))
    found = {}
    for part in output.split("@@")[1:]:
        name, _, rest = part.partition("\n")
        text, _, status = rest.rpartition("@ ")
        found[name] = (int(status.split()[0]), text.rstrip("\n"))
    assert list(found) == list(commands), output
    return found


def succeeded(results):
    return [name for name, (status, _) in results.items() if status == 0]


def git(folder, *arguments):
    return subprocess.run(
        ["git", "-c", "user.name=T", "-c", "user.email=t@example.org", "-c", "safe.directory=*",
         "-c", "protocol.file.allow=always", *map(str, arguments)],
        cwd=folder, env={"PATH": engines.PATH, "HOME": "/nonexistent"}, check=True,
        capture_output=True, text=True).stdout


def repository(folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "file").write_text("one\n")
    git(folder, "init", "-q")
    git(folder, "add", "file")
    git(folder, "commit", "-qm", "first commit")
    return folder


def processes(mentioning):
    """The command lines, by pid, of living processes that mention any of the texts."""
    found = {}
    for file in pathlib.Path("/proc").glob("[0-9]*/cmdline"):
        try:
            line = os.fsdecode(file.read_bytes()).replace("\0", " ")
        except OSError:
            continue
        if any(text in line for text in mentioning):
            found[int(file.parent.name)] = line
    return found


def parent(pid):
    stat = pathlib.Path(f"/proc/{pid}/stat").read_text()
    return int(stat.rpartition(")")[2].split()[1])


def children(pid):
    """The children of a process, the eldest first."""
    found = {}
    for file in pathlib.Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = file.read_bytes().rpartition(b")")[2].split()
        except OSError:
            continue
        if int(fields[1]) == pid:
            found[int(file.parent.name)] = int(fields[19])
    return sorted(found, key=found.get)


def stand_in(ws, name, script):
    """Put a script in the place of an engine's client."""
    folder = ws.root / "stand-ins"
    folder.mkdir(exist_ok=True)
    (folder / name).write_text("#!/bin/sh\n" + script + "\n")
    (folder / name).chmod(0o755)
    ws.env["PATH"] = f"{folder}:{engines.PATH}"
    return folder
