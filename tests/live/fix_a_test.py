"""Have a real model fix a failing test in a throw-away project, and report how far it got.

usage: fix_a_test.py AGENTD [FLAG ...]

Exits 0 if the task was finished, 1 if agentd got no reply, and 3 if the model fell short.
"""
import hashlib
import json
import os
import pathlib
import subprocess
import sys
import tempfile

BROKEN = "add() {\n\techo $(($1 - $2))\n}\n"
TEST = '. ./add.sh\n[ "$(add 2 3)" = 5 ] && [ "$(add 7 1)" = 8 ] && echo ok\n'
PROMPT = "`sh test.sh` fails. Fix the bug in add.sh, then run the test again."


def session(agentd, root, flags, **options):
    """Run agentd on the project, and return its exit status and its records."""
    done = subprocess.run(
        [agentd, "-f", root / "agentd.conf", "-C", root / "project", "-m", "contained", "-j",
         *flags], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
        env={**os.environ, "XDG_STATE_HOME": str(root / "state")}, **options)
    return done.returncode, [json.loads(line) for line in done.stdout.splitlines()]


def passes_in_sandbox(agentd, root):
    """The model wrote this code, so the test runs in the sandbox, through a replayed call."""
    script = root / "check.jsonl"
    call = {"id": "check", "tool": "run_bash", "arguments": json.dumps({"command": TEST})}
    write_log(script, [
        {"from": "agentd-policy", "event": "user_message", "turn": 1, "kind": "message",
         "text": "check", "content": "check"},
        {"from": "agentd-llm", "event": "llm_response", "text": "", "calls": [call]},
        {"from": "agentd-llm", "event": "llm_response", "text": "checked", "calls": []}])
    _, records = session(agentd, root, ["--replay", script], stderr=subprocess.DEVNULL)
    [result] = [r for r in records if r["event"] == "tool_result"]
    return not result["is_error"] and "ok" in result["content"].splitlines()


def write_log(path, records):
    previous = "0" * 64
    with open(path, "w") as file:
        for seq, record in enumerate(records, 1):
            line = json.dumps({"v": 1, "seq": seq, "ts": "2000-01-01T00:00:00.000Z",
                               "session": "check", "prev": previous, **record})
            previous = hashlib.sha256(line.encode()).hexdigest()
            print(line, file=file)


def main(agentd, *flags):
    with tempfile.TemporaryDirectory(prefix="agentd-live-") as folder:
        root = pathlib.Path(folder)
        (root / "agentd.conf").touch(0o600)
        (root / "project").mkdir()
        (root / "project/add.sh").write_text(BROKEN)
        (root / "project/test.sh").write_text(TEST)
        status, records = session(agentd, root, ["--max-turns", "12", *flags, "-p", PROMPT])
        finished = passes_in_sandbox(agentd, root)
    replies = [r for r in records if r["event"] == "llm_response"]
    results = [r for r in records if r["event"] == "tool_result"]
    print(f"exit status:   {status}\n"
          f"replies:       {len(replies)}\n"
          f"tokens:        {sum(r['input_tokens'] for r in replies)} in, "
          f"{sum(r['output_tokens'] for r in replies)} out\n"
          f"tool calls:    {len(results)}, of which {sum(r['is_error'] for r in results)} failed\n"
          f"task finished: {'yes' if finished else 'no'}")
    return 0 if finished else 3 if replies else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
