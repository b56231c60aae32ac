"""Codex CLI, for scale, against the same scripted server."""
import json
import os
import shutil
import subprocess
import sys
from statistics import median

from meter import Meter, bare_bash, pss, response
from table import duration, ratio, row, skipped

ISOLATED = "BENCH_ISOLATED" in os.environ


def command(number: int, line: str) -> bytes:
    """A reply that runs it with no login shell, as run_bash does."""
    item = {"type": "function_call", "call_id": f"c{number}", "name": "exec_command",
            "arguments": json.dumps({"cmd": line, "login": False})}
    events = [{"type": "response.output_item.done", "item": item},
              {"type": "response.completed", "response": {"id": f"r{number}"}}]
    return response("".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())


def result(meter: Meter) -> str:
    return str(json.loads(meter.request.partition(b"\r\n\r\n")[2])["input"][-1]["output"])


def codex(meter: Meter) -> None:
    """It runs in a network namespace that has only loopback."""
    program = os.environ.get("CODEX") or shutil.which("codex")
    if program is None:
        return skipped("Codex CLI", "set CODEX")
    if not ISOLATED:
        subprocess.run(["unshare", "-n" if os.getuid() == 0 else "-rn", "sh", "-c",
                        'ip link set lo up && exec "$@"', "sh", sys.executable, "-B", sys.argv[0],
                        "codex"], env={**os.environ, "BENCH_ISOLATED": "1"}, check=True)
        return None
    env = {"PATH": os.environ["PATH"], "HOME": str(meter.root / "home")}
    name = subprocess.check_output([program, "--version"], env=env, text=True,
                                   stderr=subprocess.DEVNULL).strip()
    words = [program, "exec", "--skip-git-repo-check", "-s", "workspace-write",
             "-C", meter.small_project(), "-c", "model_provider=bench",
             "-c", f'model_providers.bench={{name="bench",base_url="{meter.url}"}}', "go"]
    starts, used, runs, bare = [], [], [], []
    for _ in range(7):
        process = meter.start(words, env)
        try:
            starts.append(meter.receive() - meter.spawned)
            size = meter.request_size
            meter.exchange(command(0, "grep Seccomp: /proc/self/status"))
            assert "Seccomp:\t2" in result(meter), result(meter)
            used.append(pss(process.pid, lambda name: True))
            for n in range(1, 11):
                runs.append(meter.exchange(command(n, "true")))
                assert "exited with code 0" in result(meter), result(meter)
                bare.append(bare_bash())
        finally:
            process.terminate()
            process.wait()
    row(f"{name}: start to the first request", duration(median(starts)), f"{size:,} bytes")
    row(f"{name}: memory (PSS)", f"{median(used):.0f} MiB")
    return ratio(f"{name}: a sandboxed `true`", median(runs), "`bash -c true`", median(bare))
