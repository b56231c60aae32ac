"""agentd-tool and agentd-runner refuse each message in the phases that their tables leave out."""
import os
import socket
import sys
import threading

import pytest

from harness import phases
from harness.audit import Peer
from harness.runner import TOOLS, Runner, fields
from harness.sandbox import stand_in
from harness.workspace import BUILD, TIMEOUT

LATER = ["PHASE_IDLE", "PHASE_READING", "PHASE_RUNNING"]
TOOL = phases.Table("tool-proc/main.c", "handlers", "tool", ["PHASE_PREPARING", *LATER])
RUNNER = phases.Table("tool-proc/runner/main.c", "handlers", "runner",
                      ["PHASE_STARTING", *LATER, "PHASE_SERVING"])
AHEAD_MAX = 8

# In the place of bubblewrap, it hands the sandbox's stream to the test.
ENGINE = """
import socket, sys
test = socket.socket(socket.AF_UNIX)
test.connect(sys.argv[1])
socket.send_fds(test, [b"x"], [0])
test.recv(1)
"""


def acknowledge(audit):
    try:
        while (name := audit.receive()[0]) is not None:
            if name == "log":
                audit.send("log_ack")
    except (OSError, ValueError):
        pass


def start_tool(ws, phase):
    folder = stand_in(ws, "bwrap", f"exec {sys.executable} -c '{ENGINE}' {ws.root}/engine")
    tool = phases.Alone("tool", ["agentd", "audit", "policy", "dial", "tree"], session="s1",
                        state=str(ws.state), workspaces=str(ws.state),
                        project=str(ws.project), home=str(ws.home), token="t" * 32,
                        libexec=str(BUILD / "libexec/agentd"), environment=f"PATH={folder}\0")
    threading.Thread(target=acknowledge, args=[tool.audit], daemon=True).start()
    tool.peers.remove(tool.audit)
    (ws.state / "1/tree").mkdir(parents=True)
    tool.agentd.send("statement", layer=2, file="f", text="engine bwrap")
    tool.agentd.send("start")
    if phase == "PHASE_PREPARING":
        return tool
    with socket.create_server(f"{ws.root}/engine", family=socket.AF_UNIX) as listener:
        listener.settimeout(TIMEOUT)
        tool.tree.send("workspace_ready", number=1)
        engine = listener.accept()[0]
    tool.runner = Peer(socket.socket(fileno=socket.recv_fds(engine, 1, 1)[1][0]))
    tool.peers += [tool.runner, engine]
    assert tool.runner.receive()[0] == "runner_setup"
    tool.runner.send("runner_hello", version=1, uid=os.getuid(), shell="/bin/sh")
    assert tool.policy.receive()[0] == "sandbox_ready"
    if phase != "PHASE_IDLE":
        run(tool, 1, "grep" if phase == "PHASE_READING" else "run_bash")
    return tool


def run(tool, id, name):
    tool.policy.send("run", id=id, tool=TOOLS.index(name))
    assert tool.runner.receive()[1]["id"] == id


# Until the sandbox has started, only tree's channel is read.
@pytest.mark.parametrize("phase, name", [
    (phase, name) for phase, name in TOOL.wrong_phase()
    if phase != "PHASE_PREPARING" or "tree" in phases.route(name)[0]])
def test_mediated_tool_refuses_a_message_in_the_wrong_phase(ws, phase, name):
    TOOL.assert_refused(start_tool(ws, phase), name, "out of order")


@pytest.mark.parametrize("reads, id, name, why", [
    (1, 9, "write_file", "another call is running"), (1, 9, "todo_list", "another call is running"),
    (1, 1, "grep", "its id is in use"), (AHEAD_MAX, 9, "grep", "too many calls"),
    (0, 1, "webfetch", "not a tool of the sandbox")])
def test_mediated_only_reads_run_together(ws, reads, id, name, why):
    tool = start_tool(ws, "PHASE_IDLE")
    for number in range(reads):
        run(tool, number + 1, "read_file")
    TOOL.assert_refused(tool, "run", why, id=id, tool=TOOLS.index(name))


@pytest.mark.parametrize("path, why", [
    ("{root}/plain/objects", "is not a repository's folder of objects"),
    ("{root}/git", "is not a repository's folder of objects"),
    ("{root}/linked/objects", "is reached through a link"),
    ("{root}/git/../git/objects", "is not a plain, absolute path"),
    ("{root}/home/.ssh/objects", "lies with credentials")])
def test_contained_only_a_folder_of_objects_is_mounted_as_one(ws, path, why):
    for folder in ("git", "home/.ssh", "plain"):
        (ws.root / folder / "objects").mkdir(parents=True)
        (ws.root / folder / ("HEAD" if folder != "plain" else "other")).touch()
    (ws.root / "linked").symlink_to("git")
    tool = start_tool(ws, "PHASE_PREPARING")
    tool.tree.send("workspace_mount", kind=1, path=path.format(root=ws.root))
    assert why in tool.agentd.receive()[1]["text"].decode()
    tool.close()


def test_tool_ends_with_the_supervisor_while_it_waits_for_the_workspace(ws):
    tool = start_tool(ws, "PHASE_PREPARING")
    tool.agentd.close()
    assert tool.process.wait(TIMEOUT) == 0
    tool.close()


def test_reads_are_answered_in_any_order_and_cancelled_by_id(ws):
    tool = start_tool(ws, "PHASE_READING")
    run(tool, 2, "read_file")
    run(tool, 3, "glob_files")
    tool.policy.send("cancel", id=2)
    assert tool.runner.receive() == ("cancel", {"id": 2})
    for id in (3, 2):
        tool.runner.send("run_result", id=id)
        assert tool.policy.receive()[1]["id"] == id
    tool.policy.send("cancel")
    assert tool.runner.receive() == ("cancel", {"id": 1})
    TOOL.assert_refused(tool, "run_result", "no such call", id=3)


def test_policy_gets_the_list_before_the_result_with_open_items_first(ws):
    tool = start_tool(ws, "PHASE_IDLE")
    items = [{"id": str(n), "content": "x" * 100, "status": "pending" if n else "done"}
             for n in range(100)]
    for batch, end in [(items[:2], f"0 [done] {'x' * 100}\n"), (items[2:], "has the rest)\n")]:
        tool.policy.send("run", tool=TOOLS.index("todo_append"), arguments=fields({"items": batch}))
        text = tool.policy.receive()[1]["text"].decode()
        assert text.startswith("1 [pending] x") and text.endswith(end) and len(text) < 8300
        assert tool.policy.receive()[0] == "run_result"
    tool.close()


@pytest.mark.parametrize("phase, name", RUNNER.wrong_phase())
def test_mediated_runner_refuses_a_message_in_the_wrong_phase(ws, capfd, phase, name):
    runner = Runner(ws.project, set_up=phase != "PHASE_STARTING")
    if phase == "PHASE_READING":
        ws.write("slow", ("a" * 22 + "!b\n") * 400_000)
        runner.start("grep", pattern="(a|aa)+b")
    if phase == "PHASE_RUNNING":
        runner.start("run_bash", command="sleep 600")
    if phase == "PHASE_SERVING":
        runner.send("server_start", words="cat\0")
    runner.send(name)
    assert runner.close() == 1
    assert f"sent {name}: out of order" in capfd.readouterr().err
