"""agentd's costs, each beside its yardstick in the same run.  See bench/README.md."""
import os
import pathlib
import sys
import tempfile

import gate
import others
import search
import small
import table
from meter import Meter

ON_LINUX = [gate.first, gate.later, gate.turn, gate.fifty, gate.edit, search.grep, search.greps]
PARTS = [small.calls, small.start, small.request, small.toolchains, small.memory, small.size,
         small.idle, small.growth, others.codex, *ON_LINUX, gate.files]


def main() -> None:
    names = [part.__name__ for part in PARTS]
    if unknown := set(sys.argv[1:]) - set(names):
        sys.exit(f"bench: no part is called {min(unknown)}; there are: {' '.join(names)}")
    if not others.ISOLATED:
        table.head()
    # Nothing is deleted before the end: ext4 makes files slowly where some were just deleted.
    with tempfile.TemporaryDirectory(prefix="agentd-bench-") as folder:
        meter = Meter(pathlib.Path(folder))
        meter.folder("home")
        for part in PARTS:
            if part.__name__ not in (sys.argv[1:] or names):
                continue
            if part in ON_LINUX and not os.environ.get("LINUX_TREE"):
                table.skipped(part.__name__, "set LINUX_TREE")
            else:
                part(meter)


if __name__ == "__main__":
    main()
