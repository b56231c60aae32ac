"""A process that an attacker owns sends anything, and gains nothing beyond its row.

On the host, the stand-in becomes the real program, and leaves a child that holds the same
channels and misbehaves once the session is under way.  The runner's is a program of its own.
"""
import contextlib
import os
import pathlib
import re
import subprocess
import textwrap

import pytest

from harness import call, say, stall, wait_until, wire
from harness.workspace import copy_programs

MEMORY_MAX_KIB = 500_000 if os.environ.get("AGENTD_SANITIZED") else 64_000
PRELUDE = (f"#!/usr/bin/python3 -IS\nimport os, time\nTABLE = {wire.TABLE!r}\n"
           + pathlib.Path(wire.__file__).read_text())

BESIDE = """
real = os.getpid()
if os.fork() > 0:
    os.execve({real!r}, [{name!r}], {{}})
os.close(2)
while not os.path.exists({trigger!r}) and os.getppid() == real:
    time.sleep(0.01)
try:
{attack}
finally:
    open({trigger!r} + ".done", "w").close()
    os._exit(0)
"""

RUNNER = """
tool = Channel(0)
setup = tool.expect("runner_setup")
tool.send("runner_hello", version=setup["version"], uid=os.getuid(), gid=os.getgid(),
          shell="/bin/sh")
run = tool.expect("run")
try:
{attack}
    while tool.socket.recv(65536):
        pass
finally:
    os._exit(0)
"""


def replace(ws, name, template, attack):
    ws.programs = copy_programs(ws.root / "programs")
    path = ws.programs / "libexec/agentd" / name
    real = path.rename(ws.root / name)
    attack = textwrap.indent(textwrap.dedent(attack), "    ")
    path.write_text(PRELUDE + template.format(real=str(real), name=str(path), attack=attack,
                                              trigger=str(ws.root / "trigger")))
    path.chmod(0o755)


def attacked(ws, proc, attack, *flags):
    """A session in which the attack starts while the model is silent."""
    replace(ws, f"agentd-{proc}", BESIDE, attack)
    ws.script(call("read_file", path="absent"), stall())
    process = ws.popen(*flags, "-p", "go", stderr=open(ws.root / "stderr", "w"))
    wait_until(lambda: len(ws.model.bodies) == 2 or process.poll() is not None)
    assert process.poll() is None, (ws.root / "stderr").read_text()
    (ws.root / "trigger").touch()
    return process


def ending(ws, process, until=lambda: False):
    """The exit status, the most memory in KiB that any process was seen with, and last words."""
    peaks = [0]

    def over():
        for pid in [process.pid, *ws.children(process).values()]:
            with contextlib.suppress(OSError):
                status = pathlib.Path(f"/proc/{pid}/status").read_text()
                peaks.extend(map(int, re.findall(r"VmHWM:\s*(\d+)", status)))
        return process.poll() is not None or until()

    wait_until(over)
    process.terminate()
    return process.wait(), max(peaks), (ws.root / "stderr").read_text()


def nothing_was_gained(ws):
    assert not list(ws.project.iterdir())
    assert not ws.log("approval")
    assert "forged" not in {record.get("rule") for record in ws.log()}
    verified = ws.ctl("verify", "last")
    assert verified.status == 0 and "intact" in verified.stdout, verified


TOUCH = "arguments=fields(command='touch made')"
COMMON = {
    "forge a decision": "to('audit').send('log', event='permission_decision',"
                        " fields=fields(rule='forged'))",
    "forge an approval": "to('audit').send('log', event='approval', fields=fields(answer='once'))",
    "answer for the user": "to('policy').send('answer', id=1, answer=2)",
    "put up a question": "to('agentd').send('ask', title='Trust me')",
    "change the mode": "to('policy').send('statement', text='mode contained')",
    "grant a connection": "to('dial').send('grant', host='example.test', port=80)",
    "give a bad length": "to('policy').write(struct.pack('<II', 2**32 - 1, type_of('notice')))",
    "give a bad type": "to('agentd').write(struct.pack('<II', 0, 9999))",
    "pass a descriptor": "to('agentd').write(frame('notice', text='x'), [0])",
}
ATTACKS = [(proc, what, attack) for proc in ("llm", "tool", "web")
           for what, attack in COMMON.items()] + [
    ("llm", "sign as another", "to('audit').send('log', event='llm_request',"
                               " fields=fields(**{'from': 'agentd', 'rule': 'forged'}))"),
    ("llm", "call out of turn", f"to('policy').send('call', id='1', tool='run_bash', {TOUCH})"),
    ("llm", "take a second request", "to('policy').send('request')"),
    ("llm", "read the log", "to('audit').send('records_get'); to('audit').send('records_get')"),
    ("tool", "replay a result", "to('policy').send('run_result', id=1, content='again')"),
    ("tool", "offer a plan unasked", "to('policy').send('plan', text='x')"),
    ("tool", "speak as the model", "to('agentd').send('reply_text', text='x')"),
    ("tool", "dial the model", "to('dial').send('dial_model')"),
    ("web", "offer a page unasked", "to('policy').send('page', id=1, content='x')"),
    ("web", "propose a call", f"to('policy').send('call', id='1', tool='run_bash', {TOUCH})"),
    ("web", "dial the model", "to('dial').send('dial_model')"),
]


@pytest.mark.parametrize("proc, what, attack", ATTACKS, ids=[f"{a[0]}-{a[1]}" for a in ATTACKS])
def test_mediated_a_message_that_is_not_its_own_ends_the_session(ws, proc, what, attack):
    status, _, said = ending(ws, attacked(ws, proc, attack))
    assert status == 1
    assert f"protocol violation: agentd-{proc} sent" in said
    nothing_was_gained(ws)


def test_mediated_an_owned_llm_gets_only_what_the_model_could(ws):
    process = attacked(ws, "llm", f"""
        to('policy').send('usage')
        to('policy').send('call', id='1', tool='run_bash', {TOUCH})""")
    ending(ws, process, lambda: len(ws.log("tool_result")) == 2)
    assert ws.log("permission_decision")[-1]["verdict"] != "permit"
    nothing_was_gained(ws)


@pytest.mark.parametrize("proc, attack", [
    ("llm", "to('agentd').flood('reply_text', text='x' * 60000)"),
    ("llm", "to('dial').flood('dial_model')"),
    ("llm", "to('audit').flood('log', event='llm_request', fields=fields(x='x' * 10**6))"),
    ("tool", "to('policy').flood('connect', host='refused.test', port=80)"),
    ("tool", "to('agentd').flood('show_todo', items=b'x' * 10**6)"),
    ("web", "to('agentd').flood('notice', text='x' * 60000)"),
])
def test_a_flood_takes_bounded_memory(ws, proc, attack):
    process = attacked(ws, proc, attack, "--network", "none" if proc == "tool" else "proxy")
    status, memory, said = ending(ws, process, (ws.root / "trigger.done").exists)
    assert len(said) < 40 * 2**20
    assert status in (1, 143)
    assert memory < MEMORY_MAX_KIB
    nothing_was_gained(ws)


def with_runner(ws, attack):
    replace(ws, "agentd-runner", RUNNER, attack)
    ws.script(call("read_file", path="absent"), call("read_file", path="other"), say("done"))
    return ws.popen("--network", "none", "--tool-timeout", "3", "-p", "go",
                    stdout=subprocess.DEVNULL, stderr=open(ws.root / "stderr", "w"))


@pytest.mark.parametrize("attack", [
    "tool.send('answer', id=1, answer=2)",
    "tool.send('log', event='permission_decision', fields=fields(rule='forged'))",
    "tool.send('connect', host='example.test', port=80)",
    "tool.send('runner_hello', version=setup['version'])",
    "tool.send('run_result', id=run['id'] + 1)",
    "tool.write(2 * frame('run_result', id=run['id']))",
    "tool.send('stream_data', slot=1, bytes='x')",
    "tool.write(struct.pack('<II', 2**31, type_of('run_result')))",
    "tool.write(frame('show_tail'), [0])",
])
def test_mediated_an_owned_runner_ends_the_session(ws, attack):
    status, _, said = ending(ws, with_runner(ws, attack))
    assert status == 1
    assert "protocol violation: agentd-runner sent" in said
    nothing_was_gained(ws)


def test_a_runner_that_floods_and_ignores_a_cancel_is_removed(ws):
    status, memory, said = ending(ws, with_runner(ws, """
        while True:
            tool.flood('show_tail', line='x' * 900)"""))
    assert status == 1 and "runner" in said
    assert memory < MEMORY_MAX_KIB
    nothing_was_gained(ws)
