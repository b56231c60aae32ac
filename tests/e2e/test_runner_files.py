"""The file tools, with the runner driven directly."""
import hashlib
import os
import re
import struct
import subprocess

import pytest

from harness import call, engines
from harness.runner import CANCELLED, FAILED


def state(content):
    return hashlib.blake2b(content, digest_size=32).hexdigest()


def test_read_numbers_lines_and_says_how_to_go_on(ws, runner):
    ws.write("a", "".join(f"line {n}\n" for n in range(1, 301)))
    assert runner.ok("read_file", path="a").endswith(
        "\n200\tline 200\n[300 lines in all; continue with offset=201]\n")
    assert runner.ok("read_file", path="a", offset=299) == "299\tline 299\n300\tline 300\n"
    assert "past the last line, which is 300" in runner.error("read_file", path="a", offset=301)


@pytest.mark.parametrize("content, expected", [
    (b"", "[the file is empty]\n"),
    (b"a\n\nb", "1\ta\n2\t\n3\tb\n"),
    (b"\xef\xbb\xbfa\r\n", "1\ta\n[lines end in CRLF, which edit_file keeps]\n"),
    ("a".encode("utf-16"), "f: UTF-16 text; convert it with iconv -f UTF-16 -t UTF-8 in run_bash"),
    (b"\x7fELF\0", "f: a binary file of 5 bytes; examine it with run_bash")])
def test_read_of_each_kind_of_file(ws, runner, content, expected):
    ws.write("f", content)
    assert runner.call("read_file", path="f").text == expected


@pytest.mark.parametrize("line", [b"x" * 99, b"\xff" * 99, "\u202e".encode() * 33, b"\1" * 9000])
def test_a_long_read_gives_whole_lines_and_where_to_go_on(ws, line):
    ws.write("a", (line + b"\n") * 2000)
    [text] = ws.task(call("read_file", path="a", offset=3, limit=2000))
    *lines, remark = text.splitlines()
    assert [row.partition("\t")[0] for row in lines] == [str(3 + n) for n in range(len(lines))]
    assert len({row.partition("\t")[2] for row in lines}) == 1 and len(text) > 16_000
    assert remark.endswith(f"continue with offset={3 + len(lines)}]")


def test_huge_lines_files_and_fifos_neither_hang_nor_bloat(ws, runner):
    ws.write("line", "x" * 24_000_000 + "needle\nnext needle\n")
    os.truncate(ws.write("sparse", "text\n" * 2000), 1 << 40)
    os.mkfifo(ws.project / "fifo")
    assert runner.ok("read_file", path="line").endswith("bytes in this line]\n2\tnext needle\n")
    assert "more lines follow" in runner.ok("read_file", path="sparse")
    assert runner.ok("grep", pattern="needle") == (
        f"line:1: [...] {'x' * 100}needle\nline:2: next needle\n")
    assert "16 MiB" in runner.error("edit_file", path="line", old_string="n", new_string="m")
    assert "a FIFO" in runner.error("read_file", path="fifo")
    assert "a FIFO" in runner.error("write_file", path="fifo", content="x")
    assert runner.ok("grep", pattern="x", path="fifo") == "No matches."
    os.truncate(ws.project / "sparse", 0)


@pytest.mark.parametrize("tool, arguments", [
    ("read_file", {}), ("write_file", {"content": "x"}), ("grep", {"pattern": "."}),
    ("edit_file", {"old_string": "kept", "new_string": "x"}), ("glob_files", {"pattern": "*"})])
def test_contained_file_tools_follow_no_link(ws, runner, tool, arguments):
    ws.write("real/f", "kept")
    runner.sh("echo kept >/tmp/f; ln -s /tmp out; ln -s real/f near; ln -s /tmp/new dangling")
    runner.sh("mkdir sub; ln -s ../real sub/up; ln -s /project/real /tmp/back")
    for path, link in [("out/f", "/tmp/f"), ("near", "real/f"), ("dangling", "/tmp/new"),
                       ("sub/up/f", "sub/../real/f"), ("/tmp/back/f", "/project/real/f"),
                       ("../tmp/f", ""), ("/tmp/../tmp/back/f", ""), ("real/f\0x", "")]:
        result = runner.call(tool, path=path, **arguments)
        assert (result.outcome, result.link.decode()) == (FAILED, link), result.text
    assert runner.sh("ls /tmp; cat /tmp/f real/f") == "back\nf\nkept\nkept\n"
    assert runner.ok("grep", pattern="kept") == "real/f:1: kept\n"


def test_writes_make_folders_and_keep_mode_and_bytes(ws, runner):
    assert runner.ok("write_file", path="a/b/c", content=b"\0\xff") == "Created a/b/c (2 bytes)."
    assert (ws.project / "a/b/c").read_bytes() == b"\0\xff"
    file = ws.write("run", b"\xef\xbb\xbf\xe9\r\none\r\ntwo", mode=0o751)
    assert runner.ok("edit_file", path="run", old_string="one\ntwo", new_string="1\n2") == (
        "Edited run at line 2.")
    assert file.read_bytes() == b"\xef\xbb\xbf\xe9\r\n1\r\n2"
    runner.ok("write_file", path="run", content="")
    assert file.stat().st_mode & 0o7777 == 0o751
    runner.error("edit_file", path="new/f", old_string="a", new_string="b")
    assert sorted(os.listdir(ws.project)) == ["a", "run"]


def test_contained_write_spares_a_hard_link_outside(ws, runner):
    os.link(ws.write("f", "old"), ws.home / "outside")
    assert "2 hard links" in runner.ok("edit_file", path="f", old_string="old", new_string="new")
    assert (ws.read("f"), (ws.home / "outside").read_text()) == ("new", "old")


def test_mediated_write_fails_if_the_file_changed_after_its_preview(ws, runner):
    ws.write("f", "now")
    for path, expect in [("f", state(b"was")), ("f", "absent"), ("gone", state(b""))]:
        assert "changed since" in runner.error("write_file", path=path, content="x", expect=expect)
    assert os.listdir(ws.project) == ["f"] and ws.read("f") == "now"
    runner.ok("write_file", path="f", content="x", expect=state(b"now") + " " + state(b"x"))


def test_a_failed_write_says_why_and_loses_nothing(ws, start):
    fixed = ws.write("fixed", "a")
    ws.write("locked", "a", mode=0o444)
    runner = start(mounts=["--ro-bind", fixed, "/project/fixed",
                           "--size", "65536", "--tmpfs", "/project/small"])
    assert "read-only in the sandbox" in runner.error("write_file", path="fixed", content="b")
    assert "Permission denied" in runner.error("write_file", path="locked", content="b")
    runner.ok("write_file", path="small/f", content="old")
    assert "No space" in runner.error("write_file", path="small/f", content="x" * 100_000)
    assert runner.sh("ls -A small; cat small/f fixed locked") == "f\noldaa\n"


def test_searches_see_what_git_sees(ws, runner):
    for path in ("a.c", "a.o", "keep.o", ".hidden", "build/x.c", "src/build", "src/gen.c",
                 "src/deep/gen.c", "src/deep/b.o", "local.txt", "sp ace/\u00e9.c"):
        ws.write(path, "word\n")
    subprocess.run(["git", "init", "-q", "--template=", ws.project], check=True, env=ws.env)
    ws.write(".gitignore", "*.o\r\n!keep.o\r\nbuild/\r\n")
    ws.write("src/.gitignore", "/gen.c\n")
    ws.write(".git/info/exclude", "local.txt\n")
    seen = subprocess.check_output(["git", "ls-files", "-zo", "--exclude-standard"],
                                   cwd=ws.project, env=ws.env).decode().split("\0")[:-1]
    assert sorted(runner.ok("glob_files", pattern="*").splitlines()) == sorted(seen)
    assert runner.ok("glob_files", pattern="*.{c,o}", path="src") == "src/deep/gen.c\n"
    assert runner.ok("grep", pattern="word", include="*.o") == "keep.o:1: word\n"
    assert "git ignores them" in runner.ok("glob_files", pattern="x.c")
    assert runner.ok("grep", pattern="word", path="build") == "build/x.c:1: word\n"
    assert runner.ok("grep", pattern="word", path="a.o") == "a.o:1: word\n"


@pytest.mark.parametrize("pattern, lines", [
    ("^one$", [1]), (r"two\s+three", []), ("o$", [2]), ("(?i)\u00c9T", [4]),
    (r"^\w{3}$", [1, 2, 4]), ("t(?!w)", [3, 4, 6]), ("one|last", [1, 6]), ("^$", []), ("x", [5]),
    (r"\Alast\z", [6])])
def test_grep_matches_line_by_line(ws, runner, pattern, lines):
    ws.write("f", b"\xef\xbb\xbfone\ntwo\r\nthree\n\xc3\xa9t\xc3\xa9\n\xffx\nlast")
    ws.write("binary", b"one two x\0")
    assert re.findall(r"(?m)^(\w+:\d+): ", runner.ok("grep", pattern=pattern)) == [
        f"f:{line}" for line in lines]


def test_grep_has_one_order_and_true_line_numbers(ws, runner):
    whole = ""
    for name in sorted(f"d{n % 7}/f{n}" for n in range(600)):
        blank = 300_000 if name.endswith("f77") else 3
        ws.write(name, "\n" * blank + "hit " + "x" * 60)
        whole += f"{name}:{blank + 1}: hit {'x' * 60}\n"
    result = runner.call("grep", pattern="hit", limit=1000)
    *lines, remark = result.text.splitlines(keepends=True)
    assert whole.startswith("".join(lines)) and "d0/f77:300001: " in result.text
    assert remark.startswith(f"[the first {len(lines)} of 600 matches in 600 files;")
    ws.write("many", "hit\n" * 1_000_000)
    assert "stopped early" in runner.ok("grep", pattern="hit")


def test_bad_and_slow_patterns_end_and_cancel_is_heard(ws, runner):
    ws.write("f", "a" * 60 + "!b\n")
    assert "missing closing parenthesis" in runner.error("grep", pattern="f(")
    assert "too slow" in runner.error("grep", pattern="(a|aa)+b")
    ws.write("f", ("a" * 22 + "!b\n") * 400_000)
    runner.start("grep", pattern="(a|aa)+b")
    runner.send("cancel")
    assert runner.result().outcome == CANCELLED
    assert runner.sh("until [ $(pgrep -c agentd-runner) = 1 ]; do :; done; echo gone") == "gone\n"


def test_searches_skip_what_the_read_rules_do_not_permit(ws):
    ws.configure('ask read "private/"')
    for path in ("open.txt", "private/a.txt"):
        ws.write(path, "word\n")
    found, listed = ws.task(call("grep", pattern="word"), call("glob_files", pattern="*.txt"))
    assert (found.strip(), listed.strip()) == ("open.txt:1: word", "open.txt")


@pytest.mark.parametrize("engine", engines.ENGINES)
def test_every_tool_works_on_each_engine(ws, engine):
    (ws.project / "link").symlink_to("/etc")
    results = ws.task(
        call("write_file", path="src/a.c", content="one\ntwo\n"),
        call("edit_file", path="src/a.c", old_string="two", new_string="three"),
        call("read_file", path="src/a.c"), call("grep", pattern="thr"),
        call("glob_files", pattern="*.c"), call("read_file", path="link/passwd"),
        call("run_bash", command="sleep 701", background=True),
        call("run_bash", command="(setsid sleep 702 &); sleep 703", timeout=1),
        call("run_bash", command="kill -9 1; pgrep -a sleep; agentd-job stop 1"))
    assert [result.strip() for result in results[2:5]] == [
        "1\tone\n2\tthree", "src/a.c:2: three", "src/a.c"]
    assert "/etc/passwd" in results[5] and "root:" not in results[5]
    assert re.findall(r"(?m)^\d+ sleep (\d+)", results[8]) == ["701"]
    assert "job 1  stopped" in results[8]


def png(width, height, size):
    return (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, height)).ljust(size, b"\7")


@pytest.mark.parametrize("size", [100, 7 << 20])
def test_an_image_comes_whole_whatever_its_name(ws, runner, size):
    ws.write("shot.txt", png(640, 480, size))
    result = runner.call("read_file", path="shot.txt", limit=1)
    assert result.image == png(640, 480, size) and result.summary == b"image, 640x480"
    assert result.text == f"[an image: image/png, 640 by 480 pixels, {size} bytes]\n"


@pytest.mark.parametrize("width, size, why", [
    (1, (7 << 20) + 1, "larger than 7 MiB"), (8001, 100, "8001x1"), (0, 100, "damaged")])
def test_an_image_that_no_model_takes_is_refused(ws, runner, width, size, why):
    ws.write("shot.png", png(width, 1, size))
    result = runner.call("read_file", path="shot.png")
    assert result.outcome != 0 and result.image == b"" and why in result.text


def test_secrets_a_given_file_reaches_its_call_alone(runner):
    run = {"has_given": 1, "given": "A=1\nB=2\n"}
    assert runner.ok("read_file", path=".env", offset=2, run=run).startswith("2\tB=2\n")
    assert runner.ok("grep", path=".env", pattern="A=", run=run).startswith(".env:1: A=1\n")
    assert "No such file" in runner.error("read_file", path=".env")
    assert "A=1" not in runner.sh("grep -rs A=1 . /tmp; true")


@pytest.mark.parametrize("folder, expected", [
    ("a/b", "/project/a/b\n"),
    ("gone", "[the starting folder is gone, so this runs at the top of the project]\n/project\n")])
def test_commands_start_in_the_folder_and_paths_at_the_top(ws, start, folder, expected):
    ws.write("a/b/f", "text\n")
    runner = start(set_up=False)
    runner.set_up(folder=folder)
    assert runner.sh("pwd") == expected and "text" in runner.ok("read_file", path="a/b/f")
