"""The command line, pipes, what is refused at the start, and how sessions end."""
import json
import os
import pathlib
import signal
import subprocess

import pytest

from harness import call, reply, say, stall, wait_until
from harness.workspace import BUILD, SOURCE

CHILDREN = ["agentd-audit", "agentd-policy", "agentd-llm", "agentd-tool", "agentd-tree",
            "agentd-dial", "agentd-web"]


def test_help_and_version(ws):
    assert ws.run("--help").stdout.startswith("usage: agentd [-cjnv]")
    assert ws.run("--version").stdout.startswith("agentd 0.")


@pytest.mark.parametrize("arguments, words", [
    (["--nonsense"], "usage:"), (["fix", "it"], "give a task with -p"), (["-j"], "-j needs -p"),
    (["-p", " "], "the prompt is empty"), (["-m", "contianed"], "contained"),
    (["--max-turns", "many"], "--max-turns"), (["-C", "absent"], "No such file"),
    (["-C", "\x1b[2J\x9b"], "project \\x1b[2J\\x9b: No such file"),
    (["-f", "/absent.conf"], "No such file"), (["-r", "last"], "no session yet"),
    (["--replay", "absent"], "No such file"), (["--replay", "x", "-p", "y"], "leave out -p"),
    (["-o", "key env UNSET_KEY"], "UNSET_KEY: that variable is not set"),
    (["--model", "a\nmode contained"], "--model"),
])
def test_bad_usage_exits_2_and_says_why(ws, arguments, words):
    result = ws.run(*arguments)
    assert (result.status, result.stdout) == (2, "")
    assert words in result.stderr
    assert not ws.model.bodies


def test_each_long_flag_stands_for_its_statement(ws):
    flags = {"--mode=contained": "mode contained", "--model=m": "model m",
             "--url=https://example.test/v1": "url https://example.test/v1",
             "--engine=docker": "engine docker", "--image=i": "image i",
             "--network=none": "network none", "--tools=read_file,grep": "tools read_file grep",
             "--approve-plan": "approve-plan yes", "--tool-timeout=7": "limit tool-time 7",
             "--llm-timeout=8": "limit model-time 8", "--max-turns=9": "limit turns 9",
             "--max-tool-calls=10": "limit tool-calls 10", "--max-cost-usd=1.5": "limit cost 1.5",
             "--max-context-tokens=9000": "limit context 9000"}
    lines = {line.split("#")[0].strip() for line in ws.run("-nv", *flags).stdout.splitlines()}
    assert set(flags.values()) <= lines


def test_the_answer_alone_goes_to_standard_output(ws):
    ws.script(reply("first I look", call("glob_files", pattern="*")), say("**the** answer\x1b[2J"))
    result = ws.run("-p", "go")
    assert (result.status, result.stdout) == (0, "**the** answer\\x1b[2J\n")
    assert "first I look" in result.stderr and "glob_files" in result.stderr
    assert "\x1b" not in result.stderr


def test_an_answer_that_cannot_be_written_is_a_failure(ws):
    ws.script(say("answer"))
    with open("/dev/full", "w") as full:
        result = ws.run("-p", "go", stdout=full)
    assert result.status == 1 and "cannot write the answer" in result.stderr


def test_j_prints_the_log_itself(ws):
    ws.script(say("answer"))
    assert ws.run("-j", "-p", "go").stdout == ws.logs()[-1].read_text()


def test_piped_input_is_attached_as_data_or_is_the_prompt(ws):
    ws.script(say("ok"), say("ok"))
    assert ws.run("-p", "review this", input="+ a diff\n").status == 0
    content = ws.model.requests[-1]["messages"][-1]["content"]
    assert "+ a diff" in content.partition("<agentd:external_document")[2]
    assert ws.run("-p", "-", input="from a pipe\n").status == 0
    assert ws.log("user_message")[0]["text"] == "from a pipe"


def test_endless_input_is_refused(ws):
    with open("/dev/zero") as zeros:
        result = ws.run("-p", "go", stdin=zeros)
    assert result.status == 2 and "longer than 1 MiB" in result.stderr


def test_piped_lines_are_prompts_and_answer_no_question(ws):
    ws.script(call("run_bash", command="touch made"), say("one"), say("two"))
    result = ws.run(input="first\ny")
    assert result.status == 4
    assert [record["text"] for record in ws.log("user_message")] == ["first", "y"]
    assert not (ws.project / "made").exists()


def test_contained_a_project_or_mount_that_exposes_too_much_is_refused(ws):
    (ws.home / ".ssh").mkdir()
    (ws.home / "link").symlink_to(ws.home / ".ssh")
    conf = ws.write("mine.conf", "", 0o600)
    for flags, env in [(["-C", ws.home], {}), (["-C", ws.home / ".ssh"], {}), (["-C", "/"], {}),
                       (["-C", ws.config], {}), (["-f", conf], {}),
                       (["-o", f"key file {conf}"], {}), (["-o", "mount ~/link"], {}),
                       (["-o", "mount /run"], {}), ([], {"XDG_STATE_HOME": f"{ws.project}/s"}),
                       ([], {"DOCKER_HOST": f"unix://{ws.project}/sock"}),
                       ([], {"DOCKER_CONFIG": f"{ws.project}/docker"}),
                       ([], {"CONTAINERS_CONF": f"{ws.project}/containers.conf"}),
                       ([], {"XDG_DATA_HOME": f"{ws.project}/data"})]:
        # --replay, so that a broken guard contacts no default address
        result = ws.run(*flags, "--replay", "/absent", env=env)
        assert result.status == 2 and "would expose" in result.stderr, (flags, env)


def test_contained_no_engine_is_run_from_the_project(ws):
    ws.write("bin/bwrap", f"#!/bin/sh\ntouch {ws.root}/ran\n", 0o755)
    ws.env["PATH"] = f"bin:{ws.project}/bin:{ws.env['PATH']}"
    ws.task(call("run_bash", command="true"))
    assert not (ws.root / "ran").exists()


def test_settings_that_weaken_a_promise_say_so(ws):
    (ws.root / "cache").mkdir()
    ws.task()
    assert "weakens" not in ws.last.stderr
    ws.task(mode="dangerouslySkipPermissions",
            flags=["-o", f"mount {ws.root}/cache writable"])
    assert ws.last.stderr.count("weakens") == 2


def test_secrets_reach_their_holder_behind_a_long_configuration(ws):
    ws.configure(*["model scripted"] * 3000)
    ws.env["AGENTD_API_KEY"] = "a-key-for-this-test"
    ws.task()
    assert ws.model.headers[-1]["Authorization"] == "Bearer a-key-for-this-test"


def test_secrets_comments_in_the_configuration_are_not_logged(ws):
    ws.configure('deny run "a # b"  # the old key was hunter2')
    ws.task()
    assert 'deny run "a # b"' in ws.log("config")[0]["statements"]


def test_state_is_private(ws):
    ws.state.mkdir(mode=0o755, parents=True)
    ws.task(call("write_file", path="f", content="x"))
    assert ws.state.stat().st_mode & 0o077 == 0
    assert ws.logs()[-1].stat().st_mode & 0o077 == 0


def waiting(ws, *flags, **options):
    """A session that has changed a file and now waits for the model."""
    ws.script(call("run_bash", command="touch made"), stall())
    process = ws.popen("-m", "contained", *flags, "-p", "go", **options)
    wait_until(lambda: len(ws.model.bodies) == 2 or process.poll() is not None)
    return process


@pytest.mark.parametrize("at_terminal", [False, True])
def test_every_process_is_confined_and_holds_only_its_own(ws, at_terminal):
    helpers = {f"agentd-{main.parent.name}" for main in SOURCE.glob("parse-proc/*/main.c")}
    helpers -= {"agentd-schema"}  # only for MCP
    helpers |= {"agentd-door"}
    ws.write(".agentd.conf", 'deny run "never"\n')
    with open(ws.root / "inherited", "w") as inherited:
        options = {"env": {"AGENTD_API_KEY": "sk-not-to-be-seen", "MY_TOKEN": "x"},
                   "pass_fds": [inherited.fileno()]}
        if at_terminal:
            ws.script(call("run_bash", command="touch made"), stall())
            terminal = ws.terminal("-m", "contained", **options)
            terminal.prompt()
            terminal.enter("go")
            wait_until(lambda: len(ws.model.bodies) == 2)
            process = terminal.process
        else:
            process = waiting(ws, **options)
            helpers -= {"agentd-markdown"}
    pids = {"agentd": process.pid, **ws.children(process)}
    assert set(pids) == {"agentd", *CHILDREN, *helpers}
    assert ws.log("config")[0]["withheld"] == 2
    for name, pid in pids.items():
        proc = pathlib.Path(f"/proc/{pid}")
        # A helper that has not been asked anything yet may still be starting.
        wait_until(lambda: "Seccomp:\t2" in (proc / "status").read_text(), f"{name}'s filter")
        status = dict(line.split(":\t", 1) for line in (proc / "status").read_text().splitlines()
                      if ":\t" in line)
        assert (status["Seccomp"], status["NoNewPrivs"]) == ("2", "1"), name
        assert int(status["CapPrm"], 16) == int(status["CapEff"], 16) == 0, name
        if os.getuid() != 0:
            assert (proc / "environ").stat().st_uid == 0, "it is dumpable"
            continue
        environment = (proc / "environ").read_bytes()
        assert b"sk-not-to-be-seen" not in environment
        if name != "agentd":
            files = [os.readlink(fd) for fd in (proc / "fd").iterdir()]
            assert environment == b"" and str(ws.root / "inherited") not in files, name
            assert any(f.endswith("audit.jsonl") for f in files) == (name == "agentd-audit")
        if name in helpers:
            held = {fd.name: os.readlink(fd).partition(":")[0] for fd in (proc / "fd").iterdir()}
            assert held == {"0": "socket", "1": "/dev/null", "2": "pipe"}, name


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_aborts_and_prints_the_undo_command(ws, number):
    process = waiting(ws)
    process.send_signal(number)
    result = ws.finish(process)
    assert result.status == 128 + number
    assert f"agentctl undo {ws.session} all" in result.stderr
    assert (ws.project / "made").exists()
    assert ws.log("session_abort")[0]["reason"] == number.name
    assert ws.ctl("undo", ws.session, "all").status == 0
    assert not (ws.project / "made").exists()


def test_reversible_on_abort_undo(ws):
    process = waiting(ws, "-o", "on-abort undo")
    assert ws.ctl("abort", "last").status == 0
    assert ws.finish(process).status == 143
    assert not (ws.project / "made").exists()


@pytest.mark.parametrize("victim", CHILDREN)
def test_no_orphans_a_dead_process_ends_the_session_by_name(ws, victim):
    process = waiting(ws)
    pids = ws.children(process)
    os.kill(pids[victim], signal.SIGKILL)
    result = ws.finish(process)
    assert result.status == 1
    assert f"{victim} was killed by signal 9" in result.stderr
    assert f"agentd -r {ws.session}" in result.stderr
    assert not [pid for pid in pids.values() if os.path.exists(f"/proc/{pid}")]
    ws.script(say("back"))
    assert ws.run("-r", "last", "-p", "go on").stdout == "back\n"


def test_no_orphans_a_stopped_process_is_killed_at_the_end(ws):
    process = waiting(ws)
    pid = ws.children(process)["agentd-web"]
    os.kill(pid, signal.SIGSTOP)
    process.terminate()
    assert "agentd-web did not stop" in ws.finish(process).stderr
    assert not os.path.exists(f"/proc/{pid}")


def test_a_session_resumes_only_once_and_only_in_its_project(ws):
    process = waiting(ws)
    result = ws.run("-r", ws.session[:5], "-p", "go")
    assert result.status == 1 and "in use by another process" in result.stderr
    process.terminate()
    process.wait()
    (ws.root / "other").mkdir()
    result = ws.run("-C", ws.root / "other", "-r", ws.session, "-p", "go")
    assert result.status == 2 and "another project" in result.stderr


def test_the_demo_fixes_its_test(ws):
    (ws.config / "agentd.conf").write_text("engine bwrap\n")
    demo = subprocess.run([SOURCE / "demo/run", BUILD / "bin/agentd"], text=True,
                          env={**ws.env, "TMPDIR": str(ws.root)}, capture_output=True)
    assert demo.returncode == 0, demo.stderr
    assert "> A test is failing" in demo.stderr
    assert "scripted" in demo.stdout and "+        total += int" in demo.stdout
    assert [r["is_error"] for r in ws.log("tool_result")] == [True, False, False, False]


@pytest.mark.parametrize("example, tool, arguments, verdict", [
    ("workstation", "run_bash", {"command": "make"}, "permit"),
    ("workstation", "run_bash", {"command": "git push"}, "ask"),
    ("workstation", "webfetch", {"url": "https://docs.python.org/3/"}, "permit"),
    ("locked-down", "read_file", {"path": "tls/a.pem"}, "deny"),
    ("locked-down", "webfetch", {"url": "https://example.test/"}, "deny"),
    ("untrusted-review", "read_file", {"path": "a.c"}, "permit"),
    ("untrusted-review", "run_bash", {"command": "ls"}, "invalid"),
    ("untrusted-review", "write_file", {"path": "a", "content": "x"}, "invalid"),
])
def test_the_example_configurations_do_what_they_say(ws, example, tool, arguments, verdict):
    text = (SOURCE / f"examples/{example}.conf").read_text()
    prefix = []
    if example == "locked-down":  # only the system's file may lock
        (ws.root / "system.conf").write_text(text)
        (ws.root / "system.conf").chmod(0o644)
        prefix = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", "/etc", "--ro-bind",
                  ws.root / "system.conf", "/etc/agentd.conf"]
        text = ""
    (ws.config / "agentd.conf").write_text(text)
    result = ws.ctl("check", input=json.dumps({"tool": tool, "args": arguments}), prefix=prefix)
    assert result.stdout.split("\t")[0] == verdict, result.stderr
    if prefix:
        assert ws.run("-n", "-m", "contained", prefix=prefix).status == 2
