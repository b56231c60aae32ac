"""What the workspace and the gate cost in a large repository."""
import os
import pathlib
import time
from statistics import median

import trees
from meter import Meter, Session, bare_bash, call, family, now, proc_number, pss, say
from table import duration, ratio, row, skipped


def until_a_tool_ran(meter: Meter, tree: pathlib.Path, state: pathlib.Path, file: str) -> float:
    with Session(meter, tree, state=state):
        meter.run(f"test -s {file}")
        return now() - meter.spawned


def warm(meter: Meter) -> tuple[pathlib.Path, pathlib.Path]:
    """The Linux tree, and a state folder that has its workspace."""
    tree, state = trees.linux(meter), meter.folder("linux-state")
    if not any(state.iterdir()):
        until_a_tool_ran(meter, tree, state, "Makefile")
        os.sync()
    return tree, state


def turns(meter: Meter, session: Session, tree: pathlib.Path, file: str,
          count: int) -> tuple[float, float, float]:
    """Medians for turns that change a file: the start, the end, and git status."""
    starts, ends, statuses = [], [], []
    with session.at_terminal() as terminal:
        for _ in range(count + 1):
            began, line = now(), f"# {now()}"
            terminal.enter("go")
            meter.receive()
            meter.run(f"echo '{line}' >>{file}")
            left = meter.send(say())
            terminal.prompt()
            starts.append(left - began)
            ends.append(now() - left)
            assert (tree / file).read_text().endswith(line + "\n")
            time.sleep(0.2)  # agentd saves its listing, which must not count against git
            statuses.append(trees.status(tree))
    # The first turn waits for the session's own start.
    return median(starts[1:]), median(ends[1:]), median(statuses[1:])


def first(meter: Meter) -> None:
    tree, ours, theirs = trees.linux(meter), [], []
    for n in range(3):
        state = meter.folder(f"linux-state{n or ''}")
        ours.append(until_a_tool_ran(meter, tree, state, "Makefile"))
        os.sync()
        theirs.append(trees.copy_files(tree, meter.folder(f"linux-copy{n}")))
        os.sync()
    ratio("Linux: the first session, until a tool has run", median(ours), "`cp -a`",
          median(theirs), 1.2)


def later(meter: Meter) -> None:
    tree, state = warm(meter)
    runs = []
    for _ in range(9):
        with Session(meter, tree, state=state):
            meter.run("echo >>Makefile")
            ran = now()
        runs.append((ran - meter.spawned, now() - ran, trees.status(tree)))
    began, ended, theirs = map(median, zip(*runs))
    ratio("Linux: a later session, until a tool has run", began, "`git status`", theirs, 2.5)
    ratio("Linux: the end of that turn and of the session", ended, "`git status`", theirs)


def turn(meter: Meter) -> None:
    tree, state = warm(meter)
    began, ended, theirs = turns(meter, Session(meter, tree, state=state), tree, "Makefile", 9)
    ratio("Linux: a later turn, until a tool has run", began, "`git status`", theirs)
    ratio("Linux: the end of a turn that changed one file", ended, "`git status`", theirs, 2.5)


def fifty(meter: Meter) -> None:
    tree, state = warm(meter)
    ours, theirs = [], []
    for _ in range(7):
        with Session(meter, tree, state=state):
            meter.run("true")
            ours.append(sum(meter.run("true") for _ in range(50)))
        theirs.append(sum(bare_bash() for _ in range(50)))
    ratio("Linux: fifty `run_bash` of `true` in a row", median(ours), "`bash -c true`",
          median(theirs), 2.5)


def edit(meter: Meter) -> None:
    def measure(project: pathlib.Path, state: pathlib.Path | None) -> float:
        file, times = project / "edited.c", []
        file.write_text("int x0;\n")
        with Session(meter, project, state=state):
            meter.exchange(call(0, "read_file", path=file.name))
            for n in range(1, 22):
                meter.run("true")
                time.sleep(0.005 * n)  # so that the edits meet the gate at different stages
                left = meter.send(call(n, "edit_file", path=file.name, old_string=f"x{n - 1};",
                                       new_string=f"x{n};"))
                while file.read_text() != f"int x{n};\n":
                    assert now() < left + 30, "the edit did not cross"
                    time.sleep(0.0005)
                times.append(now() - left)
                meter.receive()
        file.unlink()
        return median(times)

    ours, empty = measure(*warm(meter)), measure(meter.folder("empty"), None)
    row("Linux: an edit, until it is in the user's tree", duration(ours),
        f"{(ours - empty) * 1000:+.1f} ms on an empty project ({duration(empty)})",
        (ours - empty) * 1000, 50)


def peak(session: Session) -> float:
    """In MiB: the most that agentd-tree has had, and what the others have now."""
    root = session.process.pid
    tree = next(pid for pid, name in family(root) if name == "agentd-tree")
    return (proc_number(tree, "status", "VmHWM:") / 1024
            + pss(root, lambda name: name.startswith("agentd") and name != "agentd-tree"))


def files(meter: Meter) -> None:
    file = "module000/component00/source00.c"

    def measure(count: int) -> tuple[list[float], list[float]]:
        tree, state = trees.generated(meter, count), meter.folder(f"state-{count}")
        times, peaks = [], []
        for n in range(6):
            with Session(meter, tree, state=state) as session:
                meter.run(f"echo {n} >>{file}")
                times.append(now() - meter.spawned)
                while not (tree / file).read_text().endswith(f"\n{n}\n"):
                    assert now() < meter.spawned + 300, "the change did not cross"
                    time.sleep(0.05)
                if os.getuid() == 0:
                    peaks.append(peak(session))
            os.sync()
        session = Session(meter, tree, state=state)
        end = turns(meter, session, tree, file, 5)[1]
        return [times[0], median(times[1:]), end], peaks

    (less, _), (more, peaks) = measure(20_000), measure(200_000)
    for what, few, many in zip(("the first session", "a later session", "the end of a turn"),
                               less, more):
        ratio(f"200,000 files: {what}", many, "20,000 files", few, 10)
    if not peaks:
        return skipped("200,000 files: memory", "it needs root")
    row("200,000 files: memory at its peak", f"{max(peaks):.1f} MiB", "", max(peaks), 100)
