"""agentctl and the state folder: finding sessions, work that waits, pruning and syslog."""
import os
import re
import shutil
import socket
import subprocess
import time

import pytest

from harness import call, say
from harness.audit import chained, sha256
from harness.model import stall
from harness.workspace import wait_until
from test_ctl import END, START, plant, running


def write(ws, name, *flags):
    ws.task(call("write_file", path=name, content=f"{name}\n"), flags=flags)
    return ws.session


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as file:
            return file.read().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def leave_waiting(ws):
    command = "mkdir sub; echo a >sub/a; echo b >b; echo c >c; echo e >.envrc"
    ws.task(call("run_bash", command=command), flags=["-o", "apply never"])
    assert os.listdir(ws.project) == []
    return ws.session


def test_last_goes_by_use_and_not_by_the_clock(ws):
    first, second = write(ws, "a"), write(ws, "b")
    os.utime(ws.state / "sessions" / first / "audit.jsonl", (time.time() + 9999,) * 2)
    assert ws.ctl("verify", "last").stdout.startswith(second)
    assert [row.split()[0] for row in ws.ctl("list").stdout.splitlines()] == [first, second]
    ws.task(flags=["-r", first])
    os.utime(ws.state / "sessions" / first / "audit.jsonl", (1, 1))
    assert ws.ctl("verify", "last").stdout.startswith(first)


def test_last_is_the_session_that_ended_last(ws):
    process = running(ws)
    earlier = ws.session
    write(ws, "a")
    process.terminate()
    ws.finish(process)
    assert ws.ctl("verify", "last").stdout.startswith(earlier)


def test_reversible_a_renamed_project_keeps_its_sessions(ws):
    if subprocess.check_output(["stat", "-c%W", ws.project]) == b"0\n":
        pytest.skip("this file system keeps no time of birth")
    session = write(ws, "a")
    ws.project = ws.project.rename(ws.root / "renamed")
    assert str(ws.project) in ws.ctl("list", "-C", ".").stdout
    assert "+a\n" in ws.ctl("diff", "last").stdout
    assert ws.ctl("undo", "last").status == 0 and os.listdir(ws.project) == []
    assert write(ws, "b", "-r", "last") == session and "gone" not in ws.last.stderr
    assert ws.ctl("undo", "last").status == 0 and os.listdir(ws.project) == []


def test_a_project_that_is_gone_is_changed_only_where_the_user_says(ws):
    session = write(ws, "a")
    ws.project = shutil.copytree(ws.project, ws.root / "copied")
    shutil.rmtree(ws.root / "project")
    assert "+a\n" in ws.ctl("diff", session).stdout
    refused = ws.ctl("undo", session)
    assert refused.status == 1 and "name its folder with -C" in refused.stderr
    assert ws.ctl("undo", "-C", ".", session).status == 0 and os.listdir(ws.project) == []
    write(ws, "b", "-r", session)
    assert "which is gone; going on here" in ws.last.stderr
    assert ws.ctl("undo", "last").status == 0 and os.listdir(ws.project) == []


def test_list_finds_a_session_by_project_or_words(ws):
    (ws.root / "other").mkdir()
    ws.script(say("Tidied."), say("First line.\nThe column needs a Migration now."))
    ws.run("-p", "tidy up", cwd=ws.root / "other")
    ws.run("-p", "look at the schema")
    [row] = ws.ctl("list", "-C", ws.root / "other").stdout.splitlines()
    assert row.endswith("  tidy up")
    [row] = ws.ctl("list", "-s", "migration").stdout.splitlines()
    assert row.startswith(ws.session) and row.endswith("  The column needs a Migration now.")
    assert "no such sessions" in ws.ctl("list", "-s", "absent").stderr


def test_gated_waiting_work_is_shown_applied_and_discarded(ws):
    session = leave_waiting(ws)
    log = ws.logs()[-1].read_bytes()
    assert ws.ctl("list").stdout.endswith(" [4 waiting]\n")
    assert "+++ b/sub/a\n" in ws.ctl("diff", session).stdout
    assert re.search(r"waiting .*\n(.*\n)*? +\| .*sub/a", ws.ctl("show", session).stdout)
    assert ws.ctl("apply", session, "../outside").status == 2

    assert ws.ctl("apply", session, "sub", cwd="/").status == 0
    assert os.listdir(ws.project) == ["sub"] and ws.read("sub/a") == "a\n"
    assert ws.ctl("discard", session, "../c", cwd=ws.project / "sub").status == 0
    result = ws.ctl("apply", "last")
    assert sorted(os.listdir(ws.project)) == ["b", "sub"] and ".envrc" in result.stdout
    assert ws.ctl("apply", "last", ws.project / ".envrc").status == 0 and ws.read(".envrc") == "e\n"
    assert "waiting" not in ws.ctl("list").stdout
    assert ws.ctl("undo", "last", "all").status == 0 and os.listdir(ws.project) == []
    assert ws.logs()[-1].read_bytes() == log


def test_gated_apply_shows_a_held_file_and_asks_at_a_terminal(ws):
    leave_waiting(ws)
    for answer in "", "y":
        terminal = ws.terminal("apply", "last", program="agentctl")
        terminal.expect("| +e")
        terminal.expect("Apply this?")
        terminal.enter(answer)
        assert terminal.wait() == 0 and (ws.project / ".envrc").exists() == (answer == "y")


def test_waiting_work_is_mentioned_by_the_next_session_and_named_by_prune(ws):
    session = leave_waiting(ws)
    ws.task()
    assert f"session {session} left work waiting" in ws.last.stderr
    result = ws.ctl("prune", "0")
    assert result.status == 0 and f"waits in session {session}:\n" in result.stdout
    assert "  sub/a\n" in result.stdout


def test_prune_frees_idle_workspaces_homes_and_history(ws):
    def large():
        return sorted(path.relative_to(ws.state).parts[0] for path in ws.state.rglob("big"))

    ws.write("big", os.urandom(3 << 20))
    ws.task(call("run_bash", command="cp big ~"))
    (ws.state / "history").mkdir(exist_ok=True)
    (ws.state / "history/big").write_text("an earlier prompt\n")
    assert re.search(r"disk in use: workspaces 3\.\d MiB, homes 3\.\d MiB", ws.ctl("list").stderr)
    assert ws.ctl("prune", "1").status == 0 and large() == ["history", "homes", "workspaces"]
    process = running(ws)
    wait_until(lambda: ws.log("sandbox"))
    assert ws.ctl("prune", "0").status == 0 and large() == ["homes", "workspaces"]
    process.terminate()
    ws.finish(process)
    assert ws.ctl("prune", "0").status == 0 and large() == []


def test_prune_is_confined_to_the_state(ws):
    """A session's folder that is a link leads the removal outside."""
    session = ws.state / "sessions" / write(ws, "a")
    session.rename(ws.root / "outside")
    session.symlink_to(ws.root / "outside")
    assert ws.ctl("prune", "0").status in (0, 1)
    assert (ws.root / "outside/audit.jsonl").exists()


def test_recorded_each_turn_and_each_change_by_agentctl_reaches_syslog(ws):
    """In a mount namespace whose /dev/log is the test's own socket."""
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode != 0:
        pytest.skip("no user and mount namespaces")
    dev = ws.root / "d"
    dev.mkdir()
    private = ["unshare", "-rm", "bash", "-c", """set -e
        for name in null zero full random urandom tty; do
            touch "$0/$name"; mount --bind /dev/$name "$0/$name"
        done
        mount --rbind "$0" /dev; exec "$@" """, dev]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as syslog:
        syslog.bind(str(dev / "log"))
        syslog.setblocking(False)
        ws.script(call("write_file", path="a", content="a"), say("done"))
        assert ws.run("-m", "contained", "-p", "go", prefix=private).status == 0
        log = ws.logs()[-1].read_bytes()
        line = ws.log("turn_end")[0]["seq"]
        digest = sha256(log.splitlines()[line - 1])
        assert syslog.recv(999).decode().endswith(
            f"{ws.session} finished a turn, line {line}, hash {digest}\n")
        assert b" ended, " in syslog.recv(999)
        for words in ["undo", "all"], ["redo"], ["apply"]:
            ws.ctl(words[0], "last", *words[1:], prefix=private)
            assert re.fullmatch(
                rf"<86>agentctl\[\d+\]: session {ws.session} {' '.join(words)}, uid 0\n",
                syslog.recv(999).decode())
        assert ws.logs()[-1].read_bytes() == log


def test_reversible_commits_and_files_that_wait_follow_a_renamed_project(ws):
    git = "git -c user.name=a -c user.email=a@invalid"
    subprocess.run(f"git init -q && {git} commit -qm first --allow-empty", shell=True, check=True,
                   cwd=ws.project, env=ws.env)
    ws.task(call("run_bash", command=f"echo a >a; git add a; {git} commit -qm second"),
            flags=["-o", "apply never"])
    ws.project = ws.project.rename(ws.root / "renamed")
    result = ws.ctl("apply", "-C", ".", ws.session)
    assert result.status == 0 and ws.read("a") == "a\n", result.stderr
    assert subprocess.check_output(["git", "log", "--format=%s"], cwd=ws.project) == (
        b"second\nfirst\n")


def test_prune_names_the_work_of_a_session_that_crashed(ws):
    ws.script(call("run_bash", command="echo a >unsaved"), stall())
    process = ws.popen("-m", "contained", "-o", "apply never", "-p", "go")
    wait_until(lambda: len(ws.model.bodies) == 2)
    children = ws.children(process)
    process.kill()
    ws.finish(process)
    wait_until(lambda: not is_running(children["agentd-tree"]))
    assert "unsaved" in ws.ctl("prune", "0").stdout


def test_the_small_files_of_the_state_are_read_as_first_written(ws):
    """These are samples of their formats.  A line that means nothing is passed over."""
    for session in "a1", "a2", "a3":
        plant(ws, session, chained(session, START, END))
    (ws.state / "order").write_text("a1\na2\nlater format\na1\n")
    assert [row.split()[0] for row in ws.ctl("list").stdout.splitlines()] == ["a3", "a2", "a1"]
    ws.write(".git/HEAD")
    sub = ws.write("sub/file").parent
    (ws.state / "roots").mkdir()
    for text, project in ((f"repository {ws.project}\n", ws.project), ("here\n", sub),
                          ("repository /another\n", sub)):
        (ws.state / "roots" / sha256(bytes(sub))[:32]).write_text(text)
        ws.task(flags=["-C", sub])
        assert ws.log("session_start")[0]["project"] == str(project)
    assert "root repository" in ws.last.stderr
