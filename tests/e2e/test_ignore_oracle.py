"""lib/ignore against git itself, on random trees and random ignore files."""
import os
import pathlib
import random
import subprocess

import pytest

ROOT = pathlib.Path(__file__).resolve().parents[2]
WALK = pathlib.Path(os.environ.get("AGENTD_BUILD", ROOT / "build")) / "tools/ignore_walk"
ROUNDS = int(os.environ.get("AGENTD_IGNORE_ROUNDS", "60"))

NAMES = ["a", "b", "ab", "a.c", "b.o", ".a", "a b", "a ", "#a", "!a", "[a]", "a*", "A", "é", "1",
         "a\\", "-", "]"]
PIECES = ["a", "b", "*", "*", "?", ".c", ".o", ".", "[ab]", "[!a]", "[^b]", "[a-c]", "[]a]", "[a-]",
          "[[:digit:]]", "[[:upper:].]", "[[:no:]]", "[c-a]", "[", "\\[", "\\*", "\\ ", " ", "\\#",
          "\\!", "\\\\", "\\", "é", "#", "[a/]"]


def random_pattern(rng):
    parts = []
    for _ in range(rng.choice([1, 1, 1, 2, 2, 3, 4])):
        part = "".join(rng.choices(PIECES, k=rng.choice([1, 1, 2, 3])))
        # Before 2.52, git wrongly lets the stars of "a**" span folders.
        parts.append(rng.choice([part.replace("***", "*").replace("**", "*")] * 3 +
                                ["**", "*", rng.choice(NAMES)]))
    return (rng.choice(["", "", "!"]) + rng.choice(["", "", "", "/"]) + "/".join(parts) +
            rng.choice(["", "", "", "/", "  ", "\r"]))


def plant(rng, folder, depth):
    folder.mkdir()
    if depth == 0 or rng.random() < 0.4:
        text = "\n".join(random_pattern(rng) for _ in range(rng.randrange(1, 7)))
        (folder / ".gitignore").write_bytes((rng.choice(["", "\ufeff"]) + text).encode())
    for name in rng.sample(NAMES, 6):
        if depth < 3 and rng.random() < 0.3:
            plant(rng, folder / name, depth + 1)
        else:
            (folder / name).touch()


@pytest.mark.parametrize("seed", range(2))
def test_ignore_agrees_with_git(tmp_path, seed):
    rng = random.Random(seed)
    for number in range(ROUNDS):
        plant(rng, tmp_path / str(number), 0)
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}

    def run(*command, given=None):
        return set(subprocess.run(command, cwd=tmp_path, env=environment, input=given, check=True,
                                  capture_output=True).stdout.split(b"\0")) - {b""}

    everything = {os.fsencode(os.path.relpath(os.path.join(folder, name), tmp_path))
                  for folder, _, names in os.walk(tmp_path) for name in names}
    run("git", "init", "-q")
    kept = run(WALK)
    assert 0.2 * len(everything) < len(kept) < 0.9 * len(everything)
    assert kept == run("git", "ls-files", "-z", "--others", "--exclude-standard")
    assert everything - kept == run("git", "check-ignore", "-z", "--stdin",
                                    given=b"\0".join(everything))
