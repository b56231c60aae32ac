"""Writes of several files, and the check against the preview, with the runner driven directly."""
import hashlib
import os
import unicodedata

import pytest

from harness.runner import FAILED


def expect(*contents):
    return " ".join("absent" if content is None else
                    hashlib.blake2b(content, digest_size=32).hexdigest() for content in contents)


def patch(text, *paths):
    """The arguments of a call.  A path that starts with > is where the one before moves to."""
    return {"input": f"*** Begin Patch\n{text}*** End Patch\n",
            "targets": [{"path": path.lstrip(">"), "source": paths[i - path.startswith(">")],
                         "expect": ""}
                        for i, path in enumerate(paths)]}


def listing(ws):
    return {str(path.relative_to(ws.project)): path.is_file() and path.read_bytes()
            for path in ws.project.rglob("*")}


def test_mediated_only_the_previewed_bytes_are_written(ws, runner):
    ws.write("f", "old")
    for previewed in (b"shown", None):
        assert "not what was previewed" in runner.error(
            "write_file", path="f", content="other", expect=expect(b"old", previewed))
    assert (ws.project / "f").read_text() == "old"
    runner.ok("write_file", path="f", content="shown", expect=expect(b"old", b"shown"))
    assert (ws.project / "f").read_text() == "shown"


def test_mediated_only_the_decided_paths_are_touched(ws, runner):
    before = listing(ws)
    runner.ok("apply_patch", **patch("*** Add File: spelt\n+a\n*** Add File: more\n+b\n", "real"))
    assert listing(ws) == {**before, "real": b"a\n"}


def test_a_patch_adds_edits_moves_and_deletes(ws, runner):
    before = listing(ws)
    for name in ("edit", "run", "gone"):
        ws.write(name, "a\n")
    (ws.project / "run").chmod(0o750)
    assert runner.ok("apply_patch", **patch(
        "*** Add File: d/new\n+n\n*** Update File: edit\n-a\n+b\n"
        "*** Update File: run\n*** Move to: bin/run\n a\n+c\n*** Delete File: gone\n",
        "d/new", "edit", "run", ">bin/run", "gone")).splitlines() == [
            "Created d/new (2 bytes).", "Edited edit at line 1.",
            "Moved run to bin/run, and edited it.", "Deleted gone."]
    assert listing(ws) == {**before, "d": False, "d/new": b"n\n", "edit": b"b\n",
                           "bin": False, "bin/run": b"a\nc\n"}
    assert (ws.project / "bin/run").stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize("last, paths, cause", [
    ("*** Update File: b\n-nowhere\n", ["b"], "hunk 1"),
    ("*** Update File: b\n*** Move to: c\n", ["b", ">c"], "a move replaces no file"),
    ("*** Add File: new/er\n+x\n", ["new/er"], "a folder"),
    ("*** Add File: b/under\n+x\n", ["b/under"], "Not a directory"),
    ("*** Delete File: fixed\n", ["fixed"], "read-only"),
    ("*** Add File: /usr/x/y\n+x\n", ["/usr/x/y"], "read-only")])
def test_a_patch_that_fails_changes_nothing(ws, start, last, paths, cause):
    for name in ("a", "b", "c", "gone", "fixed"):
        ws.write(name, name + "\n")
    runner = start(mounts=["--ro-bind", str(ws.project / "fixed"), "/project/fixed"])
    before = listing(ws)
    text = runner.error("apply_patch", **patch(
        "*** Update File: a\n-a\n+A\n*** Add File: new/er/f\n+x\n*** Add File: new/g\n"
        "*** Delete File: gone\n" + last, "a", "new/er/f", "new/g", "gone", *paths))
    assert cause in text and "no file was changed" in text
    assert listing(ws) == before


def test_a_link_is_reported_with_its_target(ws, runner):
    (ws.project / "link").symlink_to("real")
    result = runner.call("apply_patch", **patch(
        "*** Add File: a\n*** Add File: link/b\n", "a", "link/b"))
    assert (result.outcome, result.target, result.link) == (FAILED, 1, b"real/b")
    assert not (ws.project / "a").exists()


@pytest.mark.parametrize("real, asked, named, spelt", [
    ("cafe\u0301.txt", "caf\xe9.txt", "U+0301", "cafe\\u0301.txt"),
    ("caf\xe9/f", "cafe\u0301/f", "U+00E9", "caf\\u00e9"),
    ("10\u202fAM", "10 AM", "U+202F", "10\\u202fAM"),
    ("a\u200bb", "a\\u{200b}b", "U+200B", "a\\u200bb")])
def test_no_twin_of_a_name_is_made(ws, runner, real, asked, named, spelt):
    ws.write(real, "old")
    before = listing(ws)
    for text in (runner.error("write_file", path=asked, content="new"),
                 runner.error("read_file", path=asked)):
        assert named in text and f'"{spelt}"' in text
    assert listing(ws) == before
    runner.ok("write_file", path=real, content="new")
    runner.ok("write_file", path="caf\xe8.txt", content="another name")


def test_every_composed_letter_matches_its_parts(ws, runner):
    codes = [*range(0xc0, 0x250), *range(0x386, 0x3cf), *range(0x400, 0x500),
             *range(0x1e00, 0x1f00), *range(0x3041, 0x3100), *range(0xac00, 0xd7a4, 37)]
    whole = unicodedata.normalize("NFC", " ".join(chr(code) for code in codes if code != 0x387))
    parts = unicodedata.normalize("NFD", whole)
    ws.write("f", parts + " 1")
    runner.ok("edit_file", path="f", old_string=whole + " 1", new_string=whole + " 2")
    assert (ws.project / "f").read_bytes() == os.fsencode(parts + " 2")
