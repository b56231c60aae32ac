"""Hooks: the user's commands, run in the sandbox after an edit or before a turn ends."""
from harness import call, reply, say


def write(path, content="x"):
    return call("write_file", path=path, content=content)


def hooks(ws):
    return [(r["hook"], r["is_error"]) for r in ws.log("tool_result") if "hook" in r]


def test_a_formatter_gets_each_edited_file_once_and_asks_nothing(ws):
    ws.write("fmt", 'for f; do echo formatted >>"$f"; done\n')
    ws.configure('hook after-edit sh fmt "$@"')
    names = ["a b", "it's $(touch owned)", "-n"]
    ws.task(reply("", *(write(name, "x\n") for name in [*names, "a b"]), write("/tmp/t")),
            call("read_file", path="a b"), mode="acceptEdits")
    assert [ws.read(name) for name in names] == ["x\nformatted\n"] * 3
    assert not (ws.project / "owned").exists() and hooks(ws) == [("after-edit", False)]
    assert [r["answer"] for r in ws.log("permission_decision") if "hook" in r] == ["hook"]
    assert b"after-edit" not in ws.model.bodies[-1].partition(b'"role":"user"')[2]


def test_a_failure_after_an_edit_goes_with_the_next_request(ws):
    ws.configure('hook after-edit "echo bad style; exit 3"', 'hook after-edit "touch second"')
    ws.task(write("a"))
    told = ws.model.requests[1]["messages"][-1]["content"]
    assert "after-edit hook failed" in told and "bad style\n[exit status 3]" in told
    assert (ws.project / "second").exists()


def test_a_failing_test_suite_sends_the_model_back_until_it_passes(ws):
    ws.configure('hook before-finish "cat fixed"')
    ws.task(say("Surely done."), write("fixed"))
    assert "No such file" in ws.model.requests[1]["messages"][-1]["content"]
    assert hooks(ws) == [("before-finish", True), ("before-finish", False)]
    ws.script(say("again"))
    before = ws.model.requests[-1]["messages"]
    assert ws.run("-r", "last", "-p", "more").status == 0
    assert ws.model.requests[-1]["messages"][1:len(before)] == before[1:]


def test_a_hook_cannot_keep_a_turn_going(ws):
    ws.configure("hook before-finish false")
    ws.script(*[say("done")] * 9)
    result = ws.run("-p", "go")
    assert len(ws.model.bodies) == 4 and "still fails" in result.stderr


def test_a_hook_has_a_time_limit(ws):
    ws.configure('hook after-edit "sleep 100"', "limit tool-time 2")
    ws.task(write("a"))
    assert b"timed out after 2 s" in ws.model.bodies[-1]


def test_contained_a_hook_is_in_the_sandbox_and_under_the_rules(ws):
    outside = ws.project.parent / "outside"
    ws.configure(f'hook after-edit "touch {outside}"', 'hook before-finish "touch denied"',
                 'deny run "touch denied"')
    ws.task(write("a"))
    assert len(hooks(ws)) == 2 and not outside.exists() and not (ws.project / "denied").exists()


def test_no_hook_runs_while_planning(ws):
    ws.configure("hook before-finish false")
    ws.task(mode="plan")
    assert hooks(ws) == []
