"""The large repositories that the benchmark works in.  Each is made once, when it is needed."""
import functools
import os
import pathlib
import subprocess

from meter import Meter, timed

GIT = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.test", "-c", "gc.auto=0"]


def git(tree: pathlib.Path, *words: str) -> None:
    subprocess.run([*GIT, *words], cwd=tree, check=True)


def status(tree: pathlib.Path) -> float:
    return timed(["git", "status"], tree)


def copy_files(tree: pathlib.Path, to: pathlib.Path) -> float:
    """Seconds for cp -a of all but .git, whose objects a workspace only borrows."""
    return timed(["cp", "-a", *(path for path in tree.iterdir() if path.name != ".git"), to])


@functools.cache
def linux(meter: Meter) -> pathlib.Path:
    """A copy of LINUX_TREE, since the benchmark edits it."""
    tree = meter.root / "linux"
    subprocess.run(["cp", "-a", os.environ["LINUX_TREE"] + "/.", tree], check=True)
    git(tree, "update-index", "-q", "--refresh")
    os.sync()
    return tree


def generated(meter: Meter, count: int) -> pathlib.Path:
    """Small files, 20 to a folder, with paths about as long as Linux's."""
    tree = meter.folder(f"files-{count}")
    for n in range(count):
        folder = tree / f"module{n // 2000:03}/component{n // 20 % 100:02}"
        if n % 20 == 0:
            folder.mkdir(parents=True)
        (folder / f"source{n % 20:02}.c").write_text(f"int x{n % 20};\n")
    git(tree, "init", "-q")
    git(tree, "add", ".")
    git(tree, "commit", "-qm", "bench")
    os.sync()
    return tree
