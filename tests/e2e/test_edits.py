"""What writes make of a file, through the whole program and a scripted model."""
import pytest

from harness import call

ORDINARY = ("\u26a0\ufe0f \U0001f468\u200d\U0001f469\u200d\U0001f467 1\ufe0f\u20e3 "
            "\u0645\u06cc\u200c\u062e\u0648\u0627\u0647\u0645 "
            "postgresql://${DB_USER:-app}:${DB_PASS}@db/x")


def patch(text):
    return call("apply_patch", input=f"*** Begin Patch\n{text}*** End Patch\n")


@pytest.fixture
def patching(ws):
    ws.configure("tools read_file apply_patch")
    return ws.task


def test_ordinary_text_is_read_and_edited_as_it_is(ws):
    ws.write("f", ORDINARY + " 1\n")
    read, _ = ws.task(
        call("read_file", path="f"),
        call("edit_file", path="f", old_string=ORDINARY + " 1", new_string=ORDINARY + " 2"))
    assert ORDINARY in read
    assert (ws.project / "f").read_text() == ORDINARY + " 2\n"


def test_a_file_written_back_as_it_was_shown_keeps_its_characters(ws):
    old = b"a\xe2\x80\x8bb caf\xe9 \x1b[m <agentd:note> 1\n"
    shown = "a\\u{200b}b caf\\xe9 \\x1b[m \\x3cagentd:note> 1\n"
    ws.write("f", old)
    read, wrote = ws.task(call("read_file", path="f"),
                          call("write_file", path="f", content=shown + "more\n"))
    assert shown.strip() in read and "the characters that they stood for" in wrote
    assert (ws.project / "f").read_bytes() == old + b"more\n"


def test_several_edits_are_made_together_or_not_at_all(ws):
    ws.write("f", b"a\r\nb\nb\n10\xc2\xa0kg\r\n")
    edits = [{"old_string": "b", "new_string": "B", "replace_all": True},
             {"old_string": "B\n10 kg", "new_string": "B\n12 kg"}]
    failed, done = ws.task(
        call("edit_file", path="f", edits=[*edits, {"old_string": "b", "new_string": "c"}]),
        call("edit_file", path="f", edits=edits))
    assert "edit 3 fails" in failed and "in 3 places" in done
    assert (ws.project / "f").read_bytes() == b"a\r\nB\nB\n12\xc2\xa0kg\r\n"


def test_a_patch_changes_several_files(ws, patching):
    ws.write("a", b"\xef\xbb\xbf\tone \r\ntwo\r\n\xff")
    ws.write("b", "b\n")
    ws.write("c", "c\n")
    [result] = patching(patch(
        "*** Update File: a\n@@\n one\n-two\n+2\n*** Update File: b\n*** Move to: d/b\n+more\n"
        "*** Delete File: c\n*** Add File: e\n+e\n"))
    assert (ws.project / "a").read_bytes() == b"\xef\xbb\xbf\tone \r\n2\r\n\xff", result
    assert [(ws.project / name).read_text() for name in ("d/b", "e")] == ["b\nmore\n", "e\n"]
    assert not (ws.project / "b").exists() and not (ws.project / "c").exists()


@pytest.mark.parametrize("section, conf", [
    ("*** Add File: b\n+x\n", 'deny write "b"'),
    ("*** Delete File: b\n", 'deny write "b"'),
    ("*** Update File: b\n*** Move to: new\n", 'deny read "b"'),
    ("*** Update File: b\n*** Move to: new\n", 'deny write "new"'),
    ("*** Add File: ../new\n+x\n", ""),
    ("*** Update File: ./a\n+x\n", ""),
    ("*** Update File: b\n-missing\n", "")])
def test_mediated_one_refused_file_stops_the_whole_patch(ws, patching, section, conf):
    ws.write("a", "a\n")
    ws.write("b", "b\n")
    ws.configure(conf)
    refused, done = patching(patch("*** Update File: a\n-a\n+A\n" + section),
                             patch("*** Update File: a\n-a\n+later\n"))
    assert "Edited" not in refused and "Edited a" in done
    assert (ws.project / "b").read_text() == "b\n"
    assert not (ws.project / "new").exists() and not (ws.project.parent / "new").exists()


@pytest.mark.parametrize("section", ["*** Delete File: link\n",
                                     "*** Update File: link\n*** Move to: new\n"])
def test_removing_a_link_never_removes_what_it_leads_to(ws, patching, section):
    ws.write("real", "kept\n")
    (ws.project / "link").symlink_to("real")
    [result] = patching(patch(section))
    assert "link" in result and (ws.project / "real").read_text() == "kept\n"


def test_a_run_of_blank_lines_in_a_new_file_takes_linear_time(ws, patching):
    patching(patch("*** Add File: a\n+x\n" + "\n" * 300_000 + "+y \n\n \n"))
    assert ws.read("a") == "x\n" + "\n" * 300_000 + "y \n"


def test_the_result_admits_that_a_look_alike_between_two_changes_goes(ws):
    ws.write("f", "a 10\u00a0kg b\n")
    [result] = ws.task(call("edit_file", path="f", old_string="a 10 kg b", new_string="A 10 kg B"))
    assert ws.read("f") == "A 10 kg B\n"
    assert "U+00A0; that is kept, except between two changes in one line" in result
