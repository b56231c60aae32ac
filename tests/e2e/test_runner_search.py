"""grep's options and counts, paths outside the project, and reads that run together."""
import random
import re
import subprocess

import pytest

from harness import call
from harness.runner import CANCELLED, DONE

SLOW = "(a|aa)+b"


@pytest.mark.parametrize("context", [1, 2, 7])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_context_is_what_gnu_grep_gives(ws, runner, context, newline):
    """Lines are of one length, and the matches cluster where one read of the file ends."""
    rng, width = random.Random(context), 16
    per_read = 128 * 1024 // width
    for name in "abc":
        hits = {edge + rng.randint(-12, 12) for edge in range(0, 4 * per_read, per_read)
                for _ in range(3)}
        ws.write(name, "".join(
            f"{'hit' if n in hits else 'not'}{n}".ljust(width - len(newline), ".") + newline
            for n in range(3 * per_read + 5)).encode().removesuffix(newline.encode()))
    expected = subprocess.run(["grep", "-n", f"-C{context}", "hit", *"abc"], cwd=ws.project,
                              check=True, capture_output=True, text=True).stdout
    assert runner.ok("grep", pattern="hit", context=context).replace(" ", "") == expected


def test_counts_are_true_whatever_is_shown(ws, runner):
    ws.write("a", "Word\n" + "word\n" * 150)
    ws.write("b", "word\n")
    ws.write("c", "WORD\n")

    def grep(**arguments):
        result = runner.call("grep", **{"pattern": "word", **arguments})
        return result.summary.decode(), result.text.splitlines()
    summary, lines = grep()
    assert (summary, len(lines)) == ("151 matches in 2 files", 101)
    assert grep(limit=2, ignore_case=True) == ("153 matches in 3 files", [
        "a:1: Word", "a:2: word",
        "[the first 2 of 153 matches in 3 files; narrow the pattern or the path, or raise limit]"])
    assert grep(limit=1, context=1)[1][:-1] == ["a-1- Word", "a:2: word"]
    assert grep(files_only=True) == ("2 files", ["a", "b"])
    assert grep(files_only=True, limit=1)[1][1].startswith("[the first 1 of 2 files;")
    assert grep(pattern="WORD") == ("1 match in 1 file", ["c:1: WORD"])
    assert grep(pattern="absent") == ("no match", ["No matches."])


def test_a_pattern_that_is_not_valid_is_tried_as_plain_text(ws, runner):
    ws.write("a", "x.main(1)\nx_main(2)\n")
    assert runner.ok("grep", pattern="X.main(", ignore_case=True) == (
        "a:1: x.main(1)\n[the pattern is not valid PCRE, so it was taken as plain text]\n")
    assert "missing closing parenthesis" in runner.error("grep", pattern="other(")


def test_a_long_list_of_files_is_cut_at_its_end(ws, runner):
    names = [f"{n:04}{'x' * 60}" for n in range(1000)]
    for name in names:
        ws.write(name)
    *lines, remark = runner.ok("glob_files", pattern="*").splitlines()
    assert lines == names[:len(lines)]
    assert remark == f"[the first {len(lines)} of 1000 files; narrow the pattern or the path]"


def test_the_log_has_the_count(ws):
    ws.write("a", "word\n")
    ws.task(call("grep", pattern="absent"), call("grep", pattern="word"))
    assert [r["summary"] for r in ws.log("tool_result")] == ["no match", "1 match in 1 file"]


def test_file_tools_work_in_tmp_and_through_links(ws):
    ws.write("real/f", "one\n")
    (ws.project / "near").symlink_to("real")
    results = ws.task(
        call("write_file", path="/tmp/new/a.log", content="one\n"),
        call("edit_file", path="/tmp/new/a.log", old_string="one", new_string="two"),
        call("read_file", path="/tmp/new/a.log"), call("grep", pattern="two", path="/tmp/new"),
        call("grep", pattern="two", path="/tmp/new/a.log"),
        call("glob_files", pattern="*.log", path="/tmp"), call("read_file", path="near/f"),
        call("grep", pattern="one", path="near"))
    assert [result.strip() for result in results[2:]] == [
        "1\ttwo", "/tmp/new/a.log:1: two", "/tmp/new/a.log:1: two", "/tmp/new/a.log", "1\tone",
        "real/f:1: one"]


def test_secrets_a_search_from_above_the_project_keeps_to_its_rules(ws):
    ws.configure('deny read "/private/"', 'deny read "*.key"')
    if not str(ws.project).startswith("/tmp/"):
        pytest.skip("the project is not under /tmp")
    ws.write("make.sh", "mkdir private; echo needle | tee open private/a /tmp/b /tmp/c.key")
    found = ws.task(call("run_bash", command="sh make.sh"),
                    call("grep", pattern="^needle", path="/tmp"))[1]
    assert sorted(found.splitlines()) == ["/tmp/b:1: needle", "open:1: needle"]


def test_reads_run_together_and_are_cancelled_one_by_one(ws, runner):
    ws.write("slow", ("a" * 22 + "!b\n") * 400_000)
    ws.write("quick", "word\n")
    for _ in range(3):
        runner.start("grep", pattern=SLOW)
    assert runner.ok("grep", pattern="word", path="quick") == "quick:1: word\n"
    assert runner.call("read_file", path="quick").outcome == DONE
    runner.send("cancel", id=2)
    assert runner.result(2).outcome == CANCELLED
    runner.send("cancel", id=2)
    assert runner.call("read_file", path="quick").outcome == DONE
    runner.send("cancel")
    assert [runner.result(id).outcome for id in (1, 3)] == [CANCELLED] * 2


@pytest.mark.parametrize("pattern", [r"[a-c]{16,}\(", r"(?i)[a-k]{17}", r"\S{16}$", r"\w+\(\s"])
def test_skipping_ahead_loses_no_line(ws, runner, pattern):
    chance = random.Random(1)
    lines = ["".join(chance.choices("abcK\u212a\xe9( ", [30, 30, 30, 2, 1, 1, 4, 4], k=n % 40))
             for n in range(600)]
    ws.write("f", "\n".join(lines))
    expected = [str(n + 1) for n, line in enumerate(lines) if re.search(pattern, line)]
    found = re.findall(r"(?m)^f:(\d+):", runner.ok("grep", pattern=pattern, limit=1000))
    assert found == expected and len(expected) > 10
