"""Commands and background jobs, with the runner driven directly."""
import hashlib
import os
import pathlib
import platform
import re
import subprocess

import pytest

from harness import wait_until
from harness.runner import BUILD, CANCELLED, NOBODY

RLIMIT, WATCHED = 2, 3


def sleepers(runner):
    return sorted(re.findall(r"(?m)^\d+ sleep (\d+)", runner.sh("pgrep -a sleep")))


def await_sleepers(runner, *expected):
    wait_until(lambda: sleepers(runner) == list(expected), f"sleep {expected} alone")


def test_each_command_has_a_fresh_shell_and_no_input(runner):
    assert runner.sh("cd /; export X=1; alias ls=false; umask 777") == "(no output)\n"
    assert runner.sh("cat; pwd; echo ${X-unset} >&2") == "/project\nunset\n"
    assert runner.sh("yes | head -1; ls /proc/$$/fd; true") == "y\n0\n1\n2\n"
    assert runner.sh("printf a; exit 3") == "a\n[exit status 3]\n"
    assert runner.call("run_bash", command="kill -TERM $$").exit_status == 143
    assert "not found" in runner.sh("--version")
    assert runner.sh("#" * 65_000 + "\necho long") == "long\n"


def test_a_command_is_over_when_its_shell_exits(runner):
    child = "until [ -e go ]; do sleep .01; done; seq 99999 && touch lived"
    assert runner.sh(f"({child}) & echo a") == "a\n"
    assert runner.sh("touch go; until [ -e lived ]; do sleep .01; done") == "(no output)\n"
    assert runner.call("run_bash", command="timeout 1 yes & sleep .05; exit 7").exit_status == 7


def test_results_say_whether_a_process_lingers(runner):
    assert not runner.call("run_bash", command="true").lingering
    assert not runner.call("grep", pattern="x").lingering
    assert runner.call("run_bash", command="sleep 601 &").lingering
    assert runner.call("grep", pattern="x").lingering
    runner.sh("kill -9 -1")
    wait_until(lambda: not runner.call("read_file", path="absent").lingering)


def test_long_output_keeps_head_tail_size_and_hash(runner):
    result = runner.call("run_bash", command="seq 2000000")
    whole = "".join(f"{n}\n" for n in range(1, 2_000_001)).encode()
    before, cut, after = re.search(r"(\d+)\n\[\d+ bytes \((\d+) lines\) cut here; .*\]\n(\d+)\n",
                                   result.text).groups()
    assert int(before) + int(cut) + 1 == int(after)
    assert result.text.startswith("1\n2\n")
    assert result.text.endswith("\n2000000\n[exit status 0]\n")
    assert (result.full_size, result.full_hash) == (
        len(whole), hashlib.sha256(whole).hexdigest().encode())


def test_endless_output_can_be_watched_and_cancelled(runner):
    result = runner.cancel_after("again", "yes again")
    assert result.outcome == CANCELLED and result.text.startswith("again\n")
    runner.send("cancel")
    assert runner.sh("echo on") == "on\n"


def test_cancel_kills_all_that_the_command_started_and_no_more(runner):
    runner.sh("(setsid sleep 601 &)")
    runner.sh("ulimit -x 5; sleep 602", background=True)
    runner.cancel_after("ready", """
        (setsid env -i sleep 611 >/dev/null 2>&1 &); (ulimit -x 0; setsid sleep 612 &)
        (trap '' TERM HUP; exec sleep 613) & sleep 614 & kill -STOP $!
        hop() { [ $1 -lt 3000 ] && { hop $(($1 + 1)) & } || sleep 615; }; hop 0
        until [ $(pgrep -cf '^sleep 61[123]') = 3 ]; do :; done; echo ready; sleep 616""")
    await_sleepers(runner, "601", "602")
    wait_until(lambda: runner.sh("pgrep -c bash; true") == "1\n", "the shells to die")


@pytest.mark.parametrize("cancelled", [True, False])
def test_the_sandbox_recovers_from_the_limit_of_processes(ws, start, cancelled):
    ws.root.chmod(0o755)
    runner = start(processes=40, user=NOBODY if os.getuid() == 0 else None)
    assert runner.hello.processes_by == RLIMIT
    runner.sh("sleep 601", background=True)
    fill = f"""exec python3 -uc 'if True:
        import os, time
        for attempt in range(200):
            try:
                if os.fork() == 0:
                    os.setsid()
                    os.execlp("sleep", "sleep", "611")
            except BlockingIOError:
                print("full")
                time.sleep({600 if cancelled else 0})
                break'"""
    if cancelled:
        assert runner.cancel_after("full", fill).outcome == CANCELLED
    else:
        assert runner.sh(fill) == "full\n"
        assert "limit processes" in runner.error("run_bash", command="true")
    await_sleepers(runner, "601")


def test_limits_hold_without_a_cgroup(start):
    runner = start(memory=64 << 20, processes=30)
    assert runner.hello.memory_by == WATCHED
    runner.sh("sleep 601", background=True)
    hog = runner.call("run_bash", command="""
        python3 -c 'import time; x = b"x" * 10**8; time.sleep(50)'""")
    assert hog.exit_status == 137 and "limit memory" in hog.text
    if runner.hello.processes_by == WATCHED:
        assert "limit processes" in runner.sh("for n in {1..50}; do sleep 50 & done; wait")
    await_sleepers(runner, "601")


def test_background_jobs(runner):
    assert runner.sh("agentd-job list") == "no background jobs\n"
    assert "running as job 1;" in runner.sh("echo up; (setsid sleep 601 &); sleep 602",
                                            background=True)
    assert "job 2" in runner.sh("seq 99999\nexit 4", background=True)
    wait_until(lambda: "job 2  exit 4  seq 99999\\nexit 4\n" in runner.sh("agentd-job list"))
    wait_until(lambda: "\n99999\n" in runner.sh("agentd-job output 2 | tail"))
    await_sleepers(runner, "601", "602")
    assert runner.sh("agentd-job output 1").startswith("up\n[job 1  running")
    assert "job 1  stopped" in runner.sh("agentd-job stop 1")
    await_sleepers(runner)
    assert runner.sh("agentd-job stop 9") == (
        "agentd-job: no job 9; see agentd-job list\n[exit status 1]\n")
    assert runner.call("run_bash", command="agentd-job stop 0").exit_status == 2


def test_a_background_command_that_ends_at_once_gives_its_output(runner):
    result = runner.call("run_bash", command="echo port in use; exit 3", background=True)
    assert result.text == "port in use\n[job 1 has ended with exit status 3]\n"
    assert (result.summary, result.exit_status) == (b"exit 3", 3)


def test_waiting_for_a_job(runner):
    runner.sh("echo begun; until [ -e go ]; do sleep .05; done; echo ended; exit 5",
              background=True)
    early = runner.call("run_bash", command="agentd-job wait 1 0")
    assert early.exit_status == 124 and "[job 1  running" in early.text
    runner.cancel_after("waiting", "echo waiting; agentd-job wait 1")
    late = runner.call("run_bash", command="(sleep .3; touch go) & agentd-job wait 1")
    assert late.exit_status == 5 and late.text.startswith("begun\nended\n[job 1  exit 5")
    runner.sh("until [ -e more ]; do sleep .05; done", background=True)
    assert "job 2  exit 0" in runner.sh("(sleep .3; touch more) & agentd-job wait")
    assert runner.call("run_bash", command="agentd-job wait 1 soon").exit_status == 2


def test_background_jobs_are_limited(runner):
    for _ in range(16):
        runner.sh("sleep 601", background=True)
    assert "agentd-job stop" in runner.error("run_bash", command="true", background=True)
    assert runner.sh("echo foreground") == "foreground\n"


@pytest.mark.parametrize("command", [
    "cat /proc/1/environ", "echo x >/proc/1/fd/4", "readlink /proc/1/fd/3", ": </proc/1/mem",
    "kill -0 1", "prlimit --pid 1 --cpu=0", "renice 19 -p 1", "taskset -p 1 1", "unshare -U true"])
def test_contained_commands_cannot_reach_the_runner_or_unshare(runner, command):
    assert runner.call("run_bash", command=command).exit_status == 1


def test_contained_commands_have_no_privilege_and_die_first(runner):
    status = runner.sh("cat /proc/self/status")
    for line in ("CapEff:\t0+", "CapPrm:\t0+", "NoNewPrivs:\t1", "SigIgn:\t0+", "SigBlk:\t0+"):
        assert re.search(f"(?m)^{line}$", status)
    own = pathlib.Path("/proc/self/oom_score_adj").read_text()
    assert runner.sh("cat /proc/self/oom_score_adj") == "1000\n"
    wait_until(lambda: runner.sh("cat /proc/1/oom_score_adj") == own)
    runner.sh("sleep 601 & kill -9 -1")
    assert runner.sh("echo alive") == "alive\n"


def test_compilers_threads_and_tracing_of_children_work(ws, runner):
    ws.write("t.c", """
        #include <pthread.h>
        #include <signal.h>
        #include <sys/ptrace.h>
        #include <sys/wait.h>
        #include <unistd.h>
        void *run(void *p) { return p; }
        int main(void) {
            pthread_t thread; int status, child = fork();
            if (child == 0) _exit(ptrace(PTRACE_TRACEME, 0, 0, 0) || raise(SIGUSR1));
            return waitpid(child, &status, 0) != child || !WIFSTOPPED(status) ||
                ptrace(PTRACE_CONT, child, 0, 0) || pthread_create(&thread, 0, run, 0);
        }""")
    assert runner.sh("cc -pthread t.c && ./a.out") == "(no output)\n"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is for i386")
def test_contained_32_bit_programs_run_under_the_same_filter(ws, runner):
    # exit(-unshare(CLONE_NEWUSER | 1)), which the kernel itself finds invalid.
    ws.write("t.s", ".globl _start\n_start: mov $310, %eax; mov $0x10000001, %ebx; int $0x80\n"
                    "neg %eax; mov %eax, %ebx; mov $1, %eax; int $0x80\n")
    assert runner.sh("cc -m32 -nostdlib -static t.s") == "(no output)\n"
    if subprocess.run("./a.out", shell=True, cwd=ws.project).returncode != 22:
        pytest.skip("this kernel runs no 32-bit programs")
    assert runner.sh("./a.out") == "[exit status 1]\n"


def test_no_orphans_when_the_stream_closes_in_mid_command(ws, runner):
    runner.start("run_bash", command="setsid flock held sh -c 'echo locked; sleep 601' & wait")
    assert runner.receive().line == b"locked"
    assert runner.close() == 0
    assert subprocess.run(["flock", "-w", "30", ws.project / "held", "true"]).returncode == 0


def test_fail_closed_outside_a_sandbox():
    done = subprocess.run(BUILD / "libexec/agentd/agentd-runner", input=b"", capture_output=True)
    assert done.returncode == 1 and b"only as PID 1" in done.stderr
