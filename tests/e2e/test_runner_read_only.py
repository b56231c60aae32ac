"""Commands that may only look, with the runner driven directly."""
import json
import os
import re
import subprocess

import pytest

from harness import call, say
from harness.git import repository

PYTHON = "/usr/bin/python3 -c "


@pytest.fixture
def look(runner):
    if not runner.hello.can_read_only:
        pytest.skip("no Landlock")

    def look(command):
        runner.start("run_bash", command=command, run={"read_only": 1})
        return runner.result()
    return look


def snapshot(folder):
    return {path: (status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            for path in [folder, *folder.rglob("*")] for status in [path.lstat()]}


def test_git_and_the_usual_tools_work(ws, look):
    ws.write("a.txt", "one\n")
    subprocess.run("git init -q; git add .; git -c user.name=a -c user.email=a@b.test commit -qm 1;"
                   "echo two >>a.txt; touch new", shell=True, cwd=ws.project, env=ws.env,
                   check=True)
    before = snapshot(ws.project)
    for command, expected in [
            ("git status --short", " M a.txt\n?? new\n"), ("git log --format=%s", "1\n"),
            ("git diff | tail -1", "+two\n"), ("git blame -s a.txt | wc -l", "2\n"),
            ("ls -l a.txt | cut -c1-3", "-rw\n"), ("cat nothing 2>/dev/null || pwd", "/project\n"),
            ("find . -name '*.txt' | xargs grep -c o", "2\n"), ("sort -r a.txt | head -1", "two\n"),
            ("wc -l <<<x", "1\n"), ("diff <(echo a) <(echo a) && echo same", "same\n"),
            ("echo said >/dev/stderr", "said\n")]:
        assert look(command).text == expected + "[exit status 0]\n", command
    assert snapshot(ws.project) == before


def test_a_touched_file_shows_no_difference(ws, look):
    """git would refresh its index, and cannot."""
    ws.write("a.txt", "one\n")
    subprocess.run("git init -q; git add .; touch -d tomorrow a.txt", shell=True, cwd=ws.project,
                   env=ws.env, check=True)
    assert look("git diff; git diff --stat").text == "(no output)\n[exit status 0]\n"


def test_contained_a_looking_command_changes_no_file(ws, runner, look):
    ws.write("folder/f", "text")
    before = snapshot(ws.project)
    for command in [
            "echo x >folder/f", "echo x >>folder/f", "touch new", "touch folder/f", "rm folder/f",
            "mv folder/f g", "mkdir d", "ln -s folder l", "ln folder/f h", "chmod 600 folder/f",
            "truncate -s0 folder/f", "mkfifo p", "echo x >/tmp/t", "echo x >/dev/shm/t",
            PYTHON + """'import os; os.open("folder/f", os.O_RDONLY | os.O_TRUNC)'""",
            PYTHON + """'import os; os.setxattr("folder/f", "user.a", b"b")'""",
            "exec 3<folder/f; echo x >/proc/self/fd/3"]:
        result = look(command)
        assert result.exit_status != 0 and "Permission denied" in result.text, command
    assert snapshot(ws.project) == before
    runner.sh("echo later >folder/f")
    assert ws.read("folder/f") == "later\n"


def test_no_egress_a_looking_command_reaches_no_socket_and_no_other_command(ws, runner, look):
    os.mkfifo(ws.project / "fifo")
    other = runner.sh("sleep 600 0<>fifo 3< <(:) & echo $!").split()[0]
    for command in [
            *(PYTHON + f"'from socket import *; socket({family})'"
              for family in ("AF_INET", "AF_INET6, SOCK_DGRAM", "AF_UNIX")),
            f"kill {other}", "echo x >fifo", f"echo x >/proc/{other}/fd/3",
            f"prlimit -p {other} -n1", f"renice 5 {other}"]:
        result = look(command)
        assert result.exit_status != 0 and "Permission denied" in result.text, command
    assert runner.sh("pgrep -c sleep") == "1\n"


def test_nothing_of_a_looking_command_outlives_its_call(runner, look):
    assert look("sleep 600 & echo started").text.startswith("started\n")
    assert runner.sh("pgrep -c sleep; true") == "0\n"


def test_on_each_engine_a_look_is_confined_or_else_asks(ws, engine):
    ws.write("a.txt", "one\n")
    ws.script(call("run_bash", command="cat a.txt /proc/self/status"), say("done"))
    status = ws.run("-p", "go").status
    if status != 0:
        assert status == 4 and "needs approval" in ws.results()[0] and "bwrap" not in engine
    else:
        [plain] = ws.task(call("run_bash", command=": >/tmp/f; cat /proc/self/status"))
        assert filters(json.loads(ws.model.bodies[1])["messages"][-1]["content"]) > filters(plain)


def filters(status):
    return int(re.search(r"Seccomp_filters:\s*(\d+)", status)[1])


def test_git_looks_unasked_in_a_session(ws):
    ws.write("a.txt", "one\n")
    subprocess.run("git init -q; git add .; git -c user.name=a -c user.email=a@b.test commit -qm 1;"
                   "echo two >>a.txt", shell=True, cwd=ws.project, env=ws.env, check=True)
    status, diff = ws.task(call("run_bash", command="git status --short"),
                           call("run_bash", command="git diff"), mode="default")
    assert status.startswith(" M a.txt\n") and "+two\n" in diff


@pytest.mark.parametrize("session", ["the first", "a later one", "a resumed one"])
def test_secrets_git_asks_before_it_shows_the_history_of_a_hidden_file(ws, session):
    repository(ws, more="echo hunter2 >.env")
    if session != "the first":
        ws.task(call("run_bash", command="true"))
    results = ws.task(*(call("run_bash", command=f"git {words}") for words in (
        "status -s", "show HEAD:.env", "diff", "log -p", "log --oneline", "grep hunt HEAD",
        "status -v", "ls-files", "stash list -p")), mode="default", status=4,
        flags=["-c"] if session == "a resumed one" else [])[-9:]
    assert [result.startswith("Refused") for result in results] == [False, True] * 2 + [
        False, True, True, False, True]
    assert b"hunter2" not in ws.model.bodies[-1]


@pytest.mark.parametrize("holds_project", [False, True])
def test_secrets_a_looking_command_reads_no_file_of_a_mounted_folder(ws, holds_project):
    """The rules bind file tools there, but nothing is taken out of a mount."""
    data = ws.root / "data"
    (data / "deep").mkdir(parents=True)
    (data / "deep/.env").write_text("KEY=hunter2\n")
    (ws.home / "notes").write_text("mounted by name\n")
    if holds_project:
        ws.project = data / "project"
    ws.write("a.txt", "one\n")
    ws.configure(f"mount {data}", "mount ~/notes")
    search = call("run_bash", command=f"grep -r KEY {data}")
    own, denied, again = ws.task(call("run_bash", command=f"cat a.txt ~/notes; ls {data}"),
                                 search, search, mode="default", status=4)
    assert own.startswith("one\nmounted by name\ndeep\n")
    assert "Permission denied" in denied and "needs approval" in again
    assert b"hunter2" not in ws.model.bodies[-1]
