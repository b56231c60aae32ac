"""The search tools, against ripgrep and against themselves."""
import shutil
import subprocess
from statistics import median

from gate import warm
from meter import Meter, Session, call, calls, timed
from table import ratio, skipped

RG = ["rg", "--hidden", "-g", "!.git"]
PATTERNS = [r"landlock_\w+_ruleset", r"[a-z]{24,}\(", r"[a-z]{18,}\s\d",
            r"\w{5}\s+\w{5}\s+\w{5}\s+\w{5}\s+\w{5}\s+\w{5}\s+\w{5}"]


def grep(meter: Meter) -> None:
    if shutil.which("rg") is None:
        return skipped("`grep`", "ripgrep is not installed")
    tree, state = warm(meter)
    searches = [(f"`grep` of `{pattern}`", call(1, "grep", pattern=pattern, limit=1000),
                 [*RG, "-n", pattern]) for pattern in PATTERNS]
    searches.append(("`glob_files`", call(1, "glob_files", pattern="*landlock*"),
                     [*RG, "--files", "-g", "*landlock*"]))
    for what, reply, words in searches:
        found = subprocess.check_output(words, cwd=tree, stdin=subprocess.DEVNULL).splitlines()
        # Past its limit grep stops, and would be timed on less than the whole tree.
        assert 0 < len(found) < 1000, (what, len(found))
        with Session(meter, tree, state=state):
            meter.exchange(reply)
            assert all(line.partition(b":")[0] in meter.request for line in found), what
            pairs = [(meter.exchange(reply), timed(words, tree)) for _ in range(3)]
        ours, theirs = map(median, zip(*pairs))
        ratio(f"Linux: {what}", ours, "ripgrep", theirs, 1.5)


def greps(meter: Meter) -> None:
    def searches(number: int, folder: str) -> list[dict]:
        return [{"pattern": rf"absent{number}x{n}\w+", "path": folder} for n in range(8)]

    tree, state = warm(meter)
    for folder in ("kernel/bpf", "kernel", "drivers/net"):
        together, apart = [], []
        with Session(meter, tree, ["limit context 1000000"], state=state):
            meter.exchange(calls(0, "grep", searches(0, folder)))
            for n in range(1, 8):
                together.append(meter.exchange(calls(n, "grep", searches(n, folder))))
                apart.append(sum(meter.exchange(call(100 * n + i, "grep", **search))
                                 for i, search in enumerate(searches(100 * n, folder))))
            assert meter.request.count(b"o matches") == 8 * 15
        count = sum(path.is_file() for path in (tree / folder).rglob("*"))
        ratio(f"Eight `grep`s of {count:,} files in one reply", median(together),
              "one in each reply", median(apart), 0.65)
