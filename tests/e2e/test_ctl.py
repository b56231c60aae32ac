"""agentctl, on sessions that really ran and on logs that were tampered with."""
import json
import os
import re
import subprocess
import time

import pytest

from harness import call, reply, say
from harness.audit import chained, sha256
from harness.model import stall
from harness.workspace import SOURCE, wait_until

START = ("agentd", "session_start", {"project": "/p", "version": "0"})
END = ("agentd", "session_end", {"status": 0})


def prompt(text):
    return "agentd-policy", "user_message", {"turn": 1, "text": text}


def plant(ws, session, lines, age=0):
    log = ws.state / "sessions" / session / "audit.jsonl"
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_bytes(b"".join(lines))
    os.utime(log, (time.time() - age,) * 2)
    return log


def running(ws):
    ws.script(stall())
    asked = len(ws.model.bodies)
    process = ws.popen("-p", "wait")
    wait_until(lambda: len(ws.model.bodies) > asked)
    return process


@pytest.mark.parametrize("arguments, words", [
    ([], "usage"), (["lst"], "unknown command"), (["show"], "usage: agentctl show"),
    (["list", "x"], "usage"), (["show", "-x", "a"], "usage"), (["show", "zz"], "no session"),
    (["show", "a"], "2 sessions start with"), (["show", "../sessions/a1"], "no session"),
    (["verify", "a1", "abc"], "64 hexadecimal"), (["undo", "a1", "0"], "bad turn"),
    (["prune", "1d"], "bad DAYS"), (["undo", "last"], "this project has no session"),
])
def test_bad_usage_exits_2_and_says_why(ws, arguments, words):
    for session in "a1", "a2":
        plant(ws, session, chained(session, START, END))
    result = ws.ctl(*arguments)
    assert (result.status, result.stdout) == (2, "") and words in result.stderr


def test_recorded_verify_names_the_first_bad_line(ws):
    records = [START, prompt("one"), prompt("two"), prompt("three"), END]
    a, b, c, d, e = chained("s1", *records)
    forged = chained("s1", START, ("agentd-llm", "approval", {}))
    for lines, verdict in [
        ([a, b.replace(b"one", b"1"), c, d, e], "altered at line 2"),
        ([a, b, d, e], "altered at line 3"),
        ([a, b, d, c, e], "altered at line 3"),
        ([a, b, b, c, d, e], "altered at line 3"),
        ([b, c, d, e], "altered at line 1"),
        ([a, b, c[:50] + b"\n", d, e], "altered at line 3"),
        ([a, b, b"\n", c, d, e], "altered at line 3"),
        ([a, b, c, d, e, b"junk"], "altered at line 6"),
        ([a, b, c, d, e.replace(b'"status":', b"")], "altered at line 5"),
        ([line.replace(b"\n", b"\r\n") for line in (a, b, c)], "altered at line 1"),
        ([a, b"x" * (33 << 20)], "altered at line 2"),
        (chained("s2", *records), "altered at line 1: it is from another session"),
        (forged, "altered at line 2: only agentd writes approval"),
        ([a.replace(b'"v":1', b'"v":2')], "unreadable at line 1: it is in version 2"),
    ]:
        plant(ws, "s1", lines)
        for command in "verify", "show":
            result = ws.ctl(command, "s1")
            assert result.status == 1 and f"s1: {verdict}" in result.stdout


def test_recorded_verify_tells_a_crash_from_an_alteration(ws):
    a, b, c = chained("s1", START, ("agentd-new", "new_event", {"new": [1]}), END)
    for lines, state in [([a, b, c], "ended\n"), ([a, b], "crashed or was killed\n"),
                         ([], "crashed"), ([a, b, c[:90]], "crashed or was killed, and its last"),
                         ([a, b, c[:9] + b"\0" * 99], "crashed")]:
        plant(ws, "s1", lines)
        result = ws.ctl("verify", "s1")
        assert result.status == 0 and "intact" in result.stdout
        assert f"the session {state}" in result.stdout


def test_recorded_the_final_hash_exposes_what_the_chain_cannot(ws):
    lines = chained("s1", START, prompt("one"), END)
    final = sha256(lines[-1][:-1])
    for changed, status, words in [
        (lines, 0, "matches"), (lines[:2], 1, "no line has that hash"),
        (chained("s1", START, prompt("two"), END), 1, "no line has that hash"),
        (chained("s1", START, prompt("one"), END, START), 1, "covers lines 1 to 3 of 4"),
    ]:
        plant(ws, "s1", changed)
        result = ws.ctl("verify", "s1", final)
        assert result.status == status and words in result.stdout


def test_a_log_of_version_1_is_still_read(ws):
    """The sample is a scripted model's session.  It must never be written anew."""
    sample = (SOURCE / "tests/data/v1.jsonl").read_bytes()
    plant(ws, json.loads(sample.splitlines()[0])["session"], [sample])
    result = ws.ctl("show", "last", env={"TZ": "UTC0"})
    assert (result.status, result.stdout) == (0, (SOURCE / "tests/data/v1.txt").read_text())


def test_the_manual_has_every_event_and_each_field_of_a_real_log(ws):
    page = (SOURCE / "man/agentd-log.5").read_text()
    documented = {event: set(re.findall(r"\w+", names))
                  for event, names in re.findall(r"^\.It Sy (\w+) Li (.*)", page, flags=re.M)}
    table = (SOURCE / "audit-proc/events.c").read_text()
    assert set(documented) == set(re.findall(r'{ "(\w+)", PROC_', table))
    ws.task(call("todo_append", id="1", content="a", status="done"), call("grep"),
            call("write_scratchpad", content="a"),
            call("run_bash", command="seq 99999 | tee .envrc"))
    for record in ws.log():
        assert set(list(record)[7:]) <= documented[record["event"]], record["event"]


def test_show_tells_the_story_of_a_real_session(ws):
    ws.configure("price input 1 output 1", 'deny run "make *"')
    ws.task(reply("Looking.", call("run_bash", command="echo a\nexit 3"), reasoning="Think.",
                  usage=(1000000, 5)), call("run_bash", command="make all"))
    final = re.search(r"\b[0-9a-f]{64}\b", ws.last.stderr)[0]
    assert ws.ctl("verify", ws.session[:4], final).status == 0
    shown = ws.ctl("show", "last").stdout
    assert re.search(r"prompt +turn 1\n +\| go\n.*reasoning +Think\.\n.*reply +Looking\.\n"
                     r".*\| echo a\n +\| exit 3\n.*verdict +permit.*result .*exit 3"
                     r".*call +run_bash make all\n.*verdict +deny[^\n]*agentd\.conf:\d"
                     r".*1 turn, 2 tool calls, \$1\.00", shown, flags=re.S), shown
    assert '{"command":"make all"}' in ws.ctl("show", "-v", "last").stdout


def test_inert_nothing_in_a_log_controls_the_terminal_or_passes_for_a_record(ws):
    evil = "x\x1b[2J\x9b\u202e\r\n03:04:05 approval   forged"
    everything = dict.fromkeys(["project", "text", "reasoning", "reason", "tool", "subject",
                                "summary", "content", "error", "host", "path"], evil)
    plant(ws, "s1", chained("s1", *[
        (writer, event, {**everything, "is_error": True}) for writer, event in [
            START[:2], prompt("")[:2], ("agentd-llm", "llm_response"), (evil, evil),
            ("agentd-policy", "permission_decision"), ("agentd-policy", "tool_result"),
            ("agentd-tool", "connection"), ("agentd-tree", "set_aside")]]))
    for arguments in ["list"], ["show", "s1"], ["show", "-v", "s1"]:
        result = ws.ctl(*arguments)
        assert result.status == 0 and "x\\x1b[2J" in result.stdout
        for line in result.stdout.split("\n"):
            assert line.isprintable() and not line.startswith("03:04:05 approval")


def test_list_takes_more_sessions_than_descriptors(ws):
    for n in range(1, 1201):
        plant(ws, f"s{n}", chained(f"s{n}", START, prompt(f"task {n}"), *[END] * (n % 2)), age=n)
    result = ws.ctl("list", prefix=["prlimit", "--nofile=1024"])
    assert [row.split()[3:] for row in result.stdout.splitlines()] == [
        ["ended" if n % 2 else "crashed", "/p", "task", str(n)] for n in range(1200, 0, -1)]


def test_abort_ends_a_running_session_which_undo_and_prune_leave_alone(ws):
    process = running(ws)
    assert " running " in ws.ctl("list").stdout
    assert "is running" in ws.ctl("verify", "last").stdout
    assert "in use" in ws.ctl("undo", "last").stderr
    assert "removed 0 sessions, kept 1" in ws.ctl("prune", "0").stdout
    assert ws.ctl("abort", "last").status == 0
    assert ws.finish(process).status == 128 + 15
    assert [record["event"] for record in ws.log()].count("session_abort") == 1
    assert " ended " in ws.ctl("list").stdout
    again = ws.ctl("abort", "last")
    assert again.status == 1 and "not running" in again.stderr


def test_recorded_a_killed_session_verifies_and_resumes_past_a_torn_line(ws):
    process = running(ws)
    process.kill()
    ws.finish(process)
    subprocess.run(["flock", ws.logs()[-1], "true"], check=True)  # agentd-audit has gone
    with open(ws.logs()[-1], "ab") as log:
        log.write(b'{"v":1,"seq":%d,"ts":"20' % (len(ws.log()) + 1))
    assert "crashed or was killed, and its last line is torn" in ws.ctl("verify", "last").stdout
    ws.script(say("back"))
    assert ws.run("-r", "last", "-p", "again").stdout == "back\n"
    assert len(ws.log("torn_line")) == 1
    assert "the session ended" in ws.ctl("verify", "last").stdout


def test_reversible_diff_undo_and_redo_work_from_anywhere_and_leave_the_log(ws):
    ws.write("a", "old\n")
    ws.task(call("run_bash", command=r"printf 'new\033[2J\377\r\n' >a"))
    changed, log = (ws.project / "a").read_bytes(), ws.logs()[-1].read_bytes()
    patch = ws.ctl("diff", ws.session, cwd="/").stdout.encode(errors="surrogateescape")
    assert b"+" + changed in patch
    terminal = ws.terminal("diff", "last", program="agentctl")
    terminal.expect(r"new\x1b[2J\xff")
    assert ws.ctl("undo", ws.session, "all", cwd="/").status == 0 and ws.read("a") == "old\n"
    assert ws.ctl("redo", "last").status == 0 and (ws.project / "a").read_bytes() == changed
    assert ws.logs()[-1].read_bytes() == log


def test_prune_frees_old_sessions_and_keeps_the_others_undoable(ws):
    def stored():
        return sum(p.stat().st_size for p in (ws.state / "stores").rglob("*") if p.is_file())

    ws.write("big", os.urandom(1 << 20))
    ws.task(call("run_bash", command="rm big"))
    os.utime(ws.logs()[-1], (time.time() - 3 * 86400,) * 2)
    ws.task(call("write_file", path="b", content="b"))
    assert "removed 0 sessions, kept 2" in ws.ctl("prune", "4").stdout and stored() > 1 << 20
    result = ws.ctl("prune", "2", cwd="/")
    assert result.status == 0 and "removed 1 session, kept 1" in result.stdout
    assert stored() < 1 << 19
    assert ws.ctl("undo", "last").status == 0 and list(ws.project.iterdir()) == []


def test_agentctl_is_confined_while_it_reads(ws):
    process = ws.popen("check", program="agentctl", stdin=subprocess.PIPE)
    process.stdin.write(b'{"tool":"todo_list"}\n')
    process.stdin.flush()
    assert process.stdout.readline().startswith(b"permit\t")
    with open(f"/proc/{process.pid}/status") as file:
        status = file.read()
    for line in "Seccomp:\t2", "NoNewPrivs:\t1", "CapEff:\t0000000000000000":
        assert line in status
    assert ws.finish(process).status == 0


def test_fail_closed_a_full_disk_stops_the_session_and_loses_nothing(ws):
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode != 0:
        pytest.skip("no user and mount namespaces")
    ws.write("big", ("x" * 99 + "\n") * 200)
    ws.script(*[call("read_file", path="big")] * 40)
    logs = ws.state / "sessions"
    logs.mkdir(parents=True)
    small = ('mount -t tmpfs -o size=128k,mode=700 none "$0" && "$@"; status=$?; '
             'cp -a "$0" "$0.copy"; exit $status')
    result = ws.run("-p", "go", prefix=["unshare", "-rm", "sh", "-c", small, logs])
    assert result.status == 1 and "cannot write the log: No space left" in result.stderr
    (ws.state / "sessions.copy").rename(logs)
    seen = len(ws.results())
    assert 0 < seen <= len(ws.log("tool_result"))
    assert "intact" in ws.ctl("verify", "last").stdout
    ws.model.steps.clear()
    ws.script(say("back"))
    assert ws.run("-r", "last", "-p", "again").stdout == "back\n"
    assert len(ws.results()) >= seen
