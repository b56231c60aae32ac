"""agentd-tool does not trust what comes out of the sandbox."""
import pathlib
import sys

import pytest

from harness import call, say
from harness.sandbox import stand_in

# It takes the place of the engine and the runner, up to the first call.
PRELUDE = """
import os, sys, types
sys.path.insert(0, {harness!r})
from harness.runner import Runner
runner = Runner.__new__(Runner)
runner.process = types.SimpleNamespace(stdin=open(1, "wb", 0), stdout=open(0, "rb", 0))
send = runner.send
runner.receive()
send("runner_hello", version=1, uid=os.getuid(), memory_by=1, processes_by=1, shell="/bin/sh")
run = runner.receive()
"""


def against(ws, behaviour):
    script = ws.root / "runner.py"
    script.write_text(PRELUDE.format(harness=str(pathlib.Path(__file__).parent))
                      + behaviour + "\nos.read(0, 1)\n")
    stand_in(ws, "bwrap", f"exec {sys.executable} -B {script}")
    ws.script(call("run_bash", command="true"), call("todo_list"), say("done"))
    return ws.run("-m", "contained", "-p", "go")


@pytest.mark.parametrize("behaviour, expected", [
    ('send("run_result", id=run.id + 1)', "agentd-runner sent run_result: no such call"),
    ('send("run_result", id=run.id, outcome=9)', "agentd-runner sent run_result: a field"),
    ('send("run_result", id=run.id, content="x"*40000)', "agentd-runner sent run_result: a field"),
    ('send("run_result", id=run.id, full_hash="z" * 64)', "agentd-runner sent run_result: a field"),
    ('send("run_result", id=run.id, summary="x" * 65)', "agentd-runner sent run_result: a field"),
    ('send("run_result", id=run.id, link="x" * 9000)', "agentd-runner sent run_result: a field"),
    ('send("run_result", id=run.id, target=128)', "agentd-runner sent run_result: a field"),
    ('send("runner_hello", version=1)', "agentd-runner sent runner_hello"),
    ('send("protect", path="x")', "agentd-runner"),
    ('os.write(1, b"\\xff" * 8)', "agentd-runner"),
])
def test_mediated_a_frame_out_of_place_ends_the_session(ws, behaviour, expected):
    result = against(ws, behaviour)
    assert result.status == 1 and expected in result.stderr, result.stderr
    assert len(ws.model.bodies) == 1
    assert ws.ctl("verify", "last").status == 0


def test_inert_floods_from_the_sandbox_are_bounded(ws):
    result = against(ws, 'for _ in range(2000): os.write(2, b"\\033[2J" * 200 + b"\\n")\n'
                         'for _ in range(2000): send("show_tail", line="\\033[2J" * 200)\n'
                         'send("run_result", id=run.id, content="fine")')
    assert result.status == 0 and "fine" in ws.results()[0]
    assert "sandbox: " in result.stderr and "\033" not in result.stderr
    assert len(result.stderr) < 100_000
