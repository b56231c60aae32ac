"""The shell analysis against bash itself: what bash runs, the analysis must not miss.

The scripts are nests of quoting and substitution around one word, "mark", and then damaged at
random.  They hold no loop, no output redirection and no path, and run with an empty PATH.
"""
import os
import random
import shutil
import subprocess

import pytest

from test_shell_oracle import analyse

ROUNDS = int(os.environ.get("AGENTD_BASH_ROUNDS", "8000"))
COMMANDS = ["echo W", "echo W W", "x=W", "x=(W W)", ": <<<W", "[[ W == W ]]", "[[ a =~ W ]]",
            "C; C", "C\nC", "C && C", "C | C", "( C )", "{ C; }", "! C", "if C; then C; fi",
            "case W in W) C;; *) C;; esac", ": <<E\nW\nE\nC", ": <<'E'\nW\nE\nC",
            ": <<-E\n\tW\n\tE\nC", "echo a # W\nC", "eval W", "(( W ))", "a[W]=1", "time C"]
WORDS = ["$(C)", "`C`", "<(C)", '"W"', "'W'", "$'W'", "\\W", "WW", "${y:-W}", "${y:=W}",
         "${0#W}", "${0/W/W}", "${0:W}", "${a[W]}", "$((W))", "$[W]", "{W,W}", "'C'"]
DAMAGE = ["'", '"', "\\", "\\\n", "\n", "#", "(", ")", "{", "}", "`", "$", " ", ";", "E", "]", ""]


def grow(rng, text, depth):
    out = ""
    for symbol in text:
        if symbol == "C":
            out += grow(rng, rng.choice(COMMANDS), depth - 1) if depth > 0 else rng.choice(
                ["mark", "mark", ":"])
        elif symbol == "W":
            out += grow(rng, rng.choice(WORDS), depth - 1) if depth > 0 else rng.choice(
                ["a", "1", "1", "$(mark)", "`mark`"])
        else:
            out += symbol
    return out


def random_script(rng):
    text = grow(rng, "C", rng.randrange(1, 5))
    # Leave one mark, so that no other can stand in for one that is missed.
    parts = text.split("mark")
    keep = rng.randrange(len(parts))
    text = ":".join(parts[:keep]) + "mark" * (keep > 0) + ":".join(parts[keep:])
    for _ in range(rng.randrange(3)):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(DAMAGE) + text[at + rng.randrange(2):]
    return text


def bash_runs_mark(script, folder):
    environment = {"PATH": str(folder), "BASH_FUNC_mark%%": "() { echo MARKED >&2; }"}
    done = subprocess.run([shutil.which("bash"), "-c", script, "name"], cwd=folder, timeout=60,
                          env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    return b"MARKED" in done.stderr


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")
def test_no_command_hides_from_the_analysis(tmp_path):
    rng = random.Random(1)
    scripts = [random_script(rng) for _ in range(ROUNDS)]
    assert bash_runs_mark("echo $(mark)", tmp_path)
    # Those in which the analysis is sure that mark is only data.
    cleared = [script for script, analysis in zip(scripts, analyse(map(str.encode, scripts)))
               if "mark" in script.replace("\\\n", "") and not analysis["unanalysed"] and not any(
                   command["altered"] or command["words"][:1] == ["mark"]
                   for command in analysis["commands"])]
    print(len(cleared), "cleared")
    assert len(cleared) > ROUNDS / 50
    assert [script for script in cleared if bash_runs_mark(script, tmp_path)] == []
