"""Repositories, and a user who works in them on the host."""
import pwd
import subprocess

from .model import Step, call, say

IDENTITY = ("[user]\nname = The User\nemail = user@example.org\n[init]\ndefaultBranch = main\n"
            "[maintenance]\nauto = false\n")
LFS = ('[filter "lfs"]\nclean = git-lfs clean -- %f\nsmudge = git-lfs smudge -- %f\n'
       "process = git-lfs filter-process\nrequired = true\n")
LOCAL = "git -c protocol.file.allow=always"


def host(ws, command, cwd=None):
    """Run commands as the user, and return their output."""
    options = {}
    if ws.user is not None:
        group = pwd.getpwuid(ws.user).pw_gid
        subprocess.run(["chown", "-hR", "--from=0", f"{ws.user}:{group}", ws.root], check=True)
        options = {"user": ws.user, "group": group, "extra_groups": []}
    done = subprocess.run(["sh", "-ec", command], cwd=cwd or ws.project, env=ws.env, text=True,
                          capture_output=True, errors="replace", **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.rstrip("\n")


def settings(ws, text):
    with open(ws.home / ".gitconfig", "a") as file:
        file.write(text)


def repository(ws, folder=None, more=""):
    """Files a and b, in one commit called first."""
    folder = folder or ws.project
    folder.mkdir(parents=True, exist_ok=True)
    settings(ws, IDENTITY)
    host(ws, f"git init -q; echo a >a; echo b >b\n{more}\ngit add -A; git commit -qm first", folder)
    return folder


def inside(command):
    """A call whose commands must all succeed."""
    return call("run_bash", command=f"set -e\n{command}\necho; echo finished")


def meanwhile(ws, command, step=None):
    """The user runs commands before the model's next step, or its last word."""
    step = step or say("done")

    def play(handler):
        host(ws, command)
        step.play(handler)
    return Step(play, step.calls)


def outputs(ws):
    results = ws.results(wrapped=False)
    for result in results:
        assert "finished" in result.splitlines(), result
    return [result.partition("\nfinished")[0].strip("\n") for result in results]


def work(ws, *steps, flags=()):
    """One turn with -p.  Returns the last command's output."""
    ws.task(*(inside(step) if isinstance(step, str) else step for step in steps), flags=flags)
    ws.model.steps.clear()
    return outputs(ws)[-1]


def typed(ws, terminal, *steps):
    """The same at a terminal.  It does not wait for what follows the model's last word."""
    terminal.prompt()
    ws.script(*(inside(step) if isinstance(step, str) else step for step in steps),
              say("all done"))
    terminal.enter("go")
    terminal.expect("all done")
    return outputs(ws)[-1]


def subjects(ws, ref="HEAD", cwd=None):
    return host(ws, f"git log --format=%s {ref} --", cwd).split("\n")


def state(ws, cwd=None):
    """HEAD, the refs, the index and what differs from it."""
    return host(ws, "git symbolic-ref -q HEAD || git rev-parse HEAD; git show-ref; git ls-files -s;"
                "git status --porcelain", cwd)


def control(ws, verb, *paths, status=0):
    result = ws.ctl(verb, ws.session, *paths)
    assert result.status == status, result
    return result.stdout + result.stderr
