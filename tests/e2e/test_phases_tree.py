"""agentd-tree, with a policy process or a supervisor that asks for what it should not."""
import contextlib
import fcntl
import os

import pytest

from harness import phases, wire
from harness.trees import Tree, expect, picture, tool_id
from harness.workspace import TIMEOUT

TABLE = phases.Table("tree-proc/main.c", "handlers", "tree", [
    "PHASE_STARTING", "PHASE_IDLE", "PHASE_TAKING", "PHASE_TURN", "PHASE_ENDING",
    "PHASE_FINISHING", "PHASE_CHECK", "PHASE_STORE"])
UNDO, REDO, ACCEPT, FINISH, PRUNE = Tree.UNDO, Tree.REDO, Tree.ACCEPT, Tree.FINISH, Tree.PRUNE
FILTERS = {"read_filter": Tree.NO_RULES, "write_filter": Tree.NO_RULES}


def stall_in(folder, tree, stack, name, **values):
    """Send a request whose task then waits for a folder's lock."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = os.open(folder, os.O_RDONLY)
    stack.callback(os.close, lock)
    fcntl.flock(lock, fcntl.LOCK_EX)
    tree.policy.send(name, **values)


@pytest.fixture
def enter(ws):
    """Start agentd-tree and bring it into a phase."""
    def start(phase):
        tree = Tree(ws, {"PHASE_CHECK": "check", "PHASE_STORE": "store"}.get(phase, "session"))
        stack.callback(lambda: tree.process.stderr.closed or tree.close())
        if phase in ("PHASE_IDLE", "PHASE_TAKING", "PHASE_TURN", "PHASE_ENDING"):
            tree.start()
        if phase in ("PHASE_TURN", "PHASE_ENDING"):
            tree.begin()
        if phase == "PHASE_TAKING":
            stall_in(ws.root / "store/sessions/0123456789abcdef", tree, stack,
                     "checkpoint_begin", turn=1)
            tree.policy.send("preview_get", size_only=1)
            expect(tree.policy, "preview")
        elif phase == "PHASE_ENDING":
            (tree.copy / "new").touch()
            stall_in(ws.root / "store", tree, stack, "checkpoint_end", turn=1, changed=1)
            expect(tree.agentd, "show_after")
        elif phase == "PHASE_FINISHING":
            tree.agentd.send("tree_job", kind=FINISH)
            expect(tree.agentd, "job_done")
        return tree

    with contextlib.ExitStack() as stack:
        yield start


@pytest.mark.parametrize("phase, name", TABLE.wrong_phase())
def test_mediated_a_message_in_the_wrong_phase_ends_the_session(enter, phase, name):
    TABLE.assert_refused(enter(phase), name, "out of order")


@pytest.mark.parametrize("name", [name for _, name in TABLE.once()])
def test_mediated_a_message_that_may_come_once_ends_the_session_the_second_time(enter, name):
    # Elsewhere the first set of rules changes the phase, which would be reason enough.
    tree = enter("PHASE_FINISHING" if name == "project_rules" else "PHASE_IDLE")
    TABLE.send(tree, name, **FILTERS)
    TABLE.assert_refused(tree, name, "twice", **FILTERS)


WRITE = {"tool": tool_id("write_file"), "path": "a", "source": "a",
         "arguments": wire.fields(path="a", content="x")}


@pytest.mark.parametrize("phase, name, values, why", [
    ("PHASE_STARTING", "project_rules", {**FILTERS, "read_filter": b""}, "a malformed filter"),
    ("PHASE_STARTING", "project_rules", {**FILTERS, "read_filter": b"\0\0\7"},
     "a malformed filter"),
    ("PHASE_STARTING", "project_rules", {**FILTERS, "write_filter": b"\11"}, "a malformed filter"),
    ("PHASE_STARTING", "limit", {"limit": 999, "value": 1}, "no such limit"),
    ("PHASE_IDLE", "checkpoint_begin", {"turn": 0}, "a reserved or earlier turn"),
    ("PHASE_IDLE", "checkpoint_begin", {"turn": 2**64 - 1}, "a reserved or earlier turn"),
    ("PHASE_TURN", "checkpoint_end", {"turn": 2}, "not the turn"),
    ("PHASE_TURN", "tree_job", {"kind": UNDO}, "not now"),
    ("PHASE_TAKING", "tree_job", {"kind": UNDO}, "not now"),
    ("PHASE_ENDING", "tree_job", {"kind": UNDO}, "not now"),
    ("PHASE_CHECK", "tree_job", {"kind": UNDO}, "not now"),
    ("PHASE_IDLE", "tree_job", {"kind": PRUNE}, "not now"),
    ("PHASE_IDLE", "tree_job", {"kind": 2**32}, "not now"),
    ("PHASE_STORE", "tree_job", {"kind": FINISH}, "not now"),
])
def test_mediated_a_request_that_makes_no_sense_ends_the_session(enter, phase, name, values, why):
    TABLE.assert_refused(enter(phase), name, why, **values)


def test_reversible_a_turn_cannot_take_an_earlier_number(enter):
    tree = enter("PHASE_IDLE")
    tree.begin(5)
    TABLE.assert_refused(tree, "checkpoint_begin", "a reserved or earlier turn", turn=4)


@pytest.mark.parametrize("sender, name", [("policy", "tree_job"), ("agentd", "preview_get")])
def test_mediated_neither_peer_can_ask_for_the_other(enter, sender, name):
    tree = enter("PHASE_IDLE")
    TABLE.send(tree, name, sender)
    assert tree.process.wait(TIMEOUT) == 1
    assert "protocol violation" in tree.close()


def test_contained_a_preview_reads_nothing_outside_the_project(ws, enter):
    """The store is within Landlock's bounds, so only the checks on the path keep it out."""
    tree = enter("PHASE_TURN")
    secret = ws.root / "store/secret"
    secret.write_text("hunter2\n")
    (tree.copy / "a").mkdir()
    (tree.copy / "a/file").touch()
    (tree.copy / "link").symlink_to(secret)
    (tree.copy / "a/up").symlink_to("../../../../store")
    for path in (str(secret), "../../../store/secret", "a/../../../../store/secret", "link",
                 "a/up/secret", "a/file\0", "./a/file", "a//file", ""):
        for values in ({"path": path, "source": path}, {"source": path},
                       {"path": path, "size_only": 1}):
            tree.policy.send("preview_get", **{**WRITE, **values})
            answer = expect(tree.policy, "preview")
            assert answer["error"] and b"hunter2" not in answer["error"], values
            assert (answer["old_size"], answer["diff"], answer["expect"]) == (0, b"", b"")


@pytest.mark.parametrize("kind, argument, error", [
    (ACCEPT, 0, b"no longer what waits"), (ACCEPT, 1, b"no longer what waits"),
    (UNDO, 7, b"nothing to undo"), (REDO, 2**63, b"nothing to redo")])
def test_a_job_with_an_unknown_id_or_turn_changes_nothing(ws, enter, kind, argument, error):
    ws.write("file", "kept")
    before = picture(ws.project)
    tree = enter("PHASE_IDLE")
    tree.agentd.send("tree_job", kind=kind, argument=argument)
    assert error in expect(tree.agentd, "job_done")["error"]
    assert picture(ws.project) == before
