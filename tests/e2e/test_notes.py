"""The to-do list and the scratchpad."""
from harness import call


def test_the_list_counts_retries_and_the_third_says_to_escalate(ws):
    retry = [call("todo_update", id="a", status=status) for status in ("failed", "in_progress")]
    results = ws.task(
        call("todo_append", id="a", content="mend it", status="in_progress"),
        call("todo_append", id="b", content="look", status="done"),
        call("todo_append", id="a", content="again", status="pending"),
        call("todo_update", id="c", status="done"), *retry * 3,
        call("todo_list"), call("todo_list", include_completed=True), mode="default")
    assert "already an item" in results[2] and "no item" in results[3]
    assert ["escalate" in text for text in results[4:10]] == [False] * 5 + [True]
    assert results[10].startswith("[in_progress] a: mend it (retries: 3)\n1 done or cancelled")
    assert results[11].strip() == "[in_progress] a: mend it (retries: 3)\n[done] b: look"
    assert [record["retries"] for record in ws.log("todo")] == [0, 0, 0, 1, 1, 2, 2, 3]


def test_notes_come_back_on_resume_and_only_then(ws):
    read = [call("read_scratchpad"), call("todo_list")]
    ws.task(call("write_scratchpad", content="old"), call("write_scratchpad", content="new é"),
            call("todo_append", id="a", content="first", status="failed"),
            call("todo_update", id="a", content="second", status="in_progress"))
    pad, todo = ws.task(*read, flags=["-r", "last"])[-2:]
    assert (pad, todo.strip()) == ("new é", "[in_progress] a: second (retries: 1)")
    assert all("is empty" in text for text in ws.task(*read))


def test_several_items_take_one_call_and_each_stands_alone(ws):
    added, updated, listed = ws.task(
        call("todo_append", items=[{"id": 1, "content": "look"}, {"id": "1", "content": "twin"},
                                   {"content": "mend", "status": "in_progress"}]),
        call("todo_update", items=[{"id": "1", "status": "done"}, {"id": "2", "content": "fix"}]),
        call("todo_list", include_completed=True))
    assert [line.split()[0] for line in added.splitlines()] == ["Added", "There", "Added"]
    assert updated.strip() == '"1" is done.\n"2" is in_progress.'
    assert listed.strip() == "[done] 1: look\n[in_progress] 2: fix"
    assert [record["id"] for record in ws.log("todo")] == ["1", "2", "1", "2"]
