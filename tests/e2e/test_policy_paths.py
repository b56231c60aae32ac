"""File tools in /tmp, in mounts and through links, under the rules for the real path."""
import pathlib
import shutil
import tempfile

import pytest

from harness import call, reply
from test_policy_approvals import begin, finish


def read(path):
    return call("read_file", path=str(path))


def write(path, content="new\n"):
    return call("write_file", path=str(path), content=content)


@pytest.fixture
def outside():
    folder = pathlib.Path(tempfile.mkdtemp(prefix="agentd-mount-", dir="/var/tmp"))
    for name in ("data", "out", "data2"):
        (folder / name).mkdir()
        (folder / name / "a").write_text(f"in {name}\n")
    (folder / "data/.env").write_text("hidden\n")
    yield folder
    shutil.rmtree(folder)


def test_file_tools_and_commands_share_the_sandboxs_tmp(ws):
    name = f"/tmp/{ws.root.name}.txt"
    results = ws.task(write(name), call("edit_file", path=name, old_string="new", new_string="x"),
                      call("run_bash", command=f"cat {name}; echo y >>{name}"), read(name))
    assert results[2].startswith("x\n") and "y" in results[3]
    assert not pathlib.Path(name).exists()


@pytest.mark.parametrize("sections", [
    "*** Add File: main.c\n+x\n*** Add File: /tmp/other\n+x\n",
    "*** Update File: /tmp/unseen\n*** Move to: new.c\n"])
def test_mediated_a_file_in_tmp_cannot_hide_a_projects_diff(ws, sections):
    ws.configure("tools run_bash apply_patch")
    ws.write("main.c", "the user's\n")
    _, result = ws.task(call("run_bash", command="echo x >/tmp/unseen"),
                        call("apply_patch", input=f"*** Begin Patch\n{sections}*** End Patch\n"))
    assert "both in the project and outside it" in result
    assert ws.read("main.c") == "the user's\n" and not (ws.project / "new.c").exists()


def test_contained_file_tools_reach_mounts_as_declared(ws, outside):
    ws.configure(f"mount {outside}/data", f"mount {outside}/out writable")
    results = ws.task(read(outside / "data/a"), write(outside / "data/a"), write(outside / "out/a"),
                      read(outside / "data2/a"), read(outside / "data/../data2/a"),
                      read(outside / "data/.env"),
                      call("grep", pattern=".", path=f"{outside}/data"))
    assert "in data" in results[0] and "mounted read-only" in results[1]
    assert (outside / "out/a").read_text() == "new\n"
    assert all("outside the project" in result for result in results[3:5])
    assert "@secret-files" in results[5]
    assert "in data" in results[6] and "hidden" not in results[6]


def test_an_empty_file_in_a_read_only_mount_is_read_as_empty(ws, outside):
    ws.configure(f"mount {outside}/data")
    (outside / "data/__init__.py").touch()
    [result] = ws.task(read(outside / "data/__init__.py"))
    assert "the file is empty" in result


def test_contained_a_link_is_decided_by_where_it_leads(ws):
    ws.write("src/a.c", "one\n")
    ws.write("private/b", "hidden\n")
    ws.configure("deny read private/", "deny write locked")
    for name, target in [("l", "src"), ("chain", "l/a.c"), ("p", "private"), ("w", "locked"),
                         ("out", "/etc"), ("loop", "loop")]:
        (ws.project / name).symlink_to(target)
    results = ws.task(read("chain"), call("edit_file", path="l/a.c", old_string="one",
                                          new_string="two"),
                      read("p/b"), write("w"), read("out/passwd"), read("loop"))
    assert "one" in results[0] and ws.read("src/a.c") == "two\n"
    assert "deny read private/" in results[2] and "deny write locked" in results[3]
    assert "a link leads to /etc/passwd" in results[4] and "link" in results[5]
    assert (ws.project / "chain").is_symlink() and not (ws.project / "locked").exists()
    assert [record["args"]["path"] for record in ws.log("permission_decision")
            if record["tool"] == "edit_file"] == ["src/a.c"]


def test_mediated_the_log_has_where_a_patchs_link_leads(ws):
    ws.configure("tools apply_patch")
    ws.write("src/real", "a\n")
    (ws.project / "link").symlink_to("src/real")
    ws.task(call("apply_patch", input="*** Begin Patch\n*** Add File: new\n+x\n"
                                      "*** Update File: link\n-a\n+b\n*** End Patch\n"))
    assert [record["paths"] for record in ws.log("permission_decision")] == [["new", "src/real"]]


def test_mediated_a_grant_for_the_project_does_not_cover_a_mount(ws, outside):
    ws.configure(f"mount {outside}/out writable")
    terminal = begin(ws, write("a"), write(outside / "out/a", "the new text\n"))
    terminal.expect("Write a?")
    terminal.answer("s")
    terminal.expect("the new text")
    terminal.answer("n")
    finish(terminal)
    assert (outside / "out/a").read_text() == "in out\n"


def test_a_read_that_has_ended_does_not_time_out_behind_an_earlier_one(ws):
    ws.configure("limit tool-time 2", "ask read notes")
    ws.write("slow", ("a" * 22 + "!b\n") * 400_000)
    ws.write("notes", "x\n")
    ws.write("quick", "x\n")
    (ws.project / "link").symlink_to("notes")
    terminal = begin(ws, reply("", call("grep", pattern="(a|aa)+b", path="slow"), read("link"),
                               read("quick")))
    terminal.answer("n")
    finish(terminal)
    assert [record["tool"] for record in ws.log("tool_timeout")] == ["grep"]


def test_mediated_leave_to_edit_the_project_does_not_open_a_mount(ws, outside):
    ws.configure(f"mount {outside}/out writable", "permit write a", f"permit write {outside}/out/b")
    ws.task(write(outside / "out/a"), write(outside / "out/b"), mode="acceptEdits", status=4)
    assert [(outside / "out" / name).read_text() for name in "ab"] == ["in out\n", "new\n"]
