"""Take each guard of guards.toml out in turn, in a copy of the source, and see its test fail.

usage: run.py [WORD]    only the guards whose name or file has the word
"""
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile
import tomllib

SOURCE = pathlib.Path(__file__).resolve().parents[2]
TESTS_FAILED = 1  # pytest's status; any other means that the test did not run


def build(copy):
    made = subprocess.run(["make", "-s", f"-j{os.cpu_count()}", "WERROR=", "CFLAGS=-O1 -w"],
                          cwd=copy, capture_output=True, text=True)
    if made.returncode != 0:
        sys.exit(made.stdout + made.stderr)


def run_tests(copy, guards):
    tests = sorted({f"tests/e2e/{guard['test']}" for guard in guards})
    return subprocess.run([sys.executable, "-m", "pytest", "-qx", *tests], cwd=copy, text=True,
                          env={**os.environ, "AGENTD_BUILD": str(copy / "build")},
                          capture_output=True)


def is_missed(copy, guard):
    """Whether its test fails without it."""
    file = copy / guard["file"]
    whole = file.read_text()
    file.write_text(whole.replace(guard["text"], guard["without"]))
    build(copy)
    status = run_tests(copy, [guard]).returncode
    file.write_text(whole)
    return status == TESTS_FAILED


def main(word=""):
    guards = tomllib.loads((SOURCE / "tests/guards/guards.toml").read_text())["guard"]
    guards = [guard for guard in guards if word in guard["name"] + guard["file"]]
    with tempfile.TemporaryDirectory(prefix="agentd-guards-") as folder:
        copy = pathlib.Path(folder) / "agentd"
        shutil.copytree(SOURCE, copy, ignore=shutil.ignore_patterns(".git", "build", "build-*"))
        build(copy)
        if (whole := run_tests(copy, guards)).returncode != 0:
            sys.exit(f"{whole.stdout}the tests must pass with every guard in place")
        unnoticed = 0
        for guard in guards:
            missed = is_missed(copy, guard)
            unnoticed += not missed
            print("its test fails" if missed else "NO TEST FAILS ", guard["name"], flush=True)
    print(f"{len(guards) - unnoticed} of {len(guards)} guards, taken out, fail their test")
    return unnoticed > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
