"""agentd's costs, each beside its yardstick in the same run.  See bench/README.md."""
import json
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from statistics import median

from meter import BUILD, Meter, Session, call, family, now, proc_number, pss, response, say, timed

SOURCE = pathlib.Path(__file__).resolve().parents[1]
sys.path.insert(0, str(SOURCE / "tests/e2e"))
from harness import engines  # noqa: E402


def row(what: str, ours: str, against: str, value: float, reach: float | None) -> None:
    verdict = "" if reach is None else f"{reach:g}: " + ("met" if value <= reach else "MISSED")
    print(f"| {what} | {ours} | {against} | {verdict} |", flush=True)


def ratio(what: str, ours: float, name: str, theirs: float, reach: float | None) -> None:
    row(what, f"{ours * 1000:.2f} ms", f"{ours / theirs:.2f} × {name} ({theirs * 1000:.2f} ms)",
        ours / theirs, reach)


def skipped(what: str, why: str) -> None:
    print(f"| {what} | not measured: {why} | | |", flush=True)


def is_ours(name: str) -> bool:
    return name.startswith("agentd")


def bare_bash(bash: str = shutil.which("bash") or "/bin/bash") -> float:
    began = now()
    os.waitpid(os.posix_spawn(bash, ["bash", "-c", "true"], {"LANG": "C.UTF-8"}), 0)
    return now() - began


def small_project(meter: Meter) -> pathlib.Path:
    project = meter.root / "project"
    project.mkdir(exist_ok=True)
    (project / "small.c").write_text("int x;\n" * 20)
    return project


def calls(meter: Meter) -> None:
    for name in ("bwrap", "docker", "podman"):
        if (why := engines.available()[name]) is not None:
            skipped(f"`run_bash` of `true`, {name}", why)
            continue
        settings = engines.settings(name)
        runs, reads, bare = [], [], []
        with Session(meter, small_project(meter), settings.statements, settings.env):
            for n in range(200):
                runs.append(meter.exchange(call(2 * n, "run_bash", command="true")))
                assert b"(no output)" in meter.request[-400:]
                time.sleep(0.002)  # what follows a command must not count against the yardstick
                bare.append(bare_bash())
                reads.append(meter.exchange(call(2 * n + 1, "read_file", path="small.c")))
        ratio(f"`run_bash` of `true`, {name}", median(runs), "`bash -c true`", median(bare), 2.5)
        ratio(f"small `read_file`, {name}", median(reads), "`bash -c true`", median(bare), 0.5)


def start(meter: Meter) -> None:
    ours, curl = [], []
    for _ in range(30):
        with Session(meter, small_project(meter)) as session:
            ours.append(session.first_request)
            size = meter.request_size
        process = meter.start([shutil.which("curl"), "-s", "-d", "{}", meter.url], {})
        curl.append(meter.receive() - meter.spawned)
        meter.send(response(b""))
        process.wait()
    ratio("start to the first request", median(ours), "`curl`", median(curl), 3)
    row("the first request, with all tools", f"{size} bytes", "", size, 10000)


def runner_of(root: pathlib.Path) -> int:
    """Under an engine, the runner is not agentd's descendant."""
    return next(pid for pid, name in family(1) if name == "agentd-runner"
                and str(root) in pathlib.Path(f"/proc/{pid}/mountinfo").read_text())


def memory(meter: Meter) -> None:
    if os.getuid() != 0:
        return skipped("memory", "it needs root")
    for name in ("bwrap", "docker", "podman"):
        if engines.available()[name] is not None:
            continue
        settings = engines.settings(name)
        with Session(meter, small_project(meter), settings.statements, settings.env) as session:
            meter.exchange(call(0, "run_bash", command="true"))
            ours = pss(session.process.pid, is_ours)
            if name != "bwrap":
                ours += pss(runner_of(meter.root), is_ours)
            client = pss(session.process.pid, lambda name: not is_ours(name))
        row(f"memory (PSS), {name}", f"{ours:.1f} MiB",
            f"engine's client {client:.1f} MiB", ours, 16)


def size(meter: Meter) -> None:
    stage = meter.root / "stage"
    subprocess.run(["make", "-sC", SOURCE, "install", f"BUILD={BUILD}", f"DESTDIR={stage}"],
                   check=True)
    total = sum(file.lstat().st_size for file in stage.rglob("*") if not file.is_dir()) / 2**20
    row("installed size", f"{total:.2f} MiB", "", total, 4)


def idle(meter: Meter) -> None:
    def switches() -> int:
        return sum(proc_number(pid, "status", label) for pid, _ in family(process.pid)
                   for label in ("voluntary_ctxt_switches:", "nonvoluntary_ctxt_switches:"))

    session = Session(meter, small_project(meter), env={"TERM": "xterm"})
    master, slave = os.openpty()
    meter.connection = None
    process = subprocess.Popen(session.command, env=session.env, stdin=slave, stdout=slave,
                               stderr=slave)
    os.write(master, b"go\r")
    meter.receive()
    meter.exchange(call(0, "run_bash", command="true"))
    meter.send(say())
    time.sleep(2)
    before = switches()
    time.sleep(10)
    woken = switches() - before
    process.terminate()
    process.wait()
    row("idle at the prompt for 10 s", f"{woken} wake-ups", "", woken, 0)


def growth(meter: Meter) -> None:
    def many(count: int) -> tuple[float, int, float]:
        with Session(meter, small_project(meter), ["limit context 8000"]) as session:
            began, handled, n = now(), 0, 0
            while n < count:
                summary = b"replaced by your summary" in meter.request
                meter.exchange(say(50) if summary else call(n, "read_file", path="small.c"))
                handled += meter.request_size
                n += not summary
            return now() - began, handled, memory_of(session)

    def output(megabytes: int) -> tuple[float, int, float]:
        with Session(meter, small_project(meter)) as session:
            meter.exchange(call(0, "run_bash", command="true"))
            took = meter.exchange(call(1, "run_bash", command=f"yes | head -c {megabytes}M"))
            return took, megabytes, memory_of(session)

    def reply(words: int) -> tuple[float, int, float]:
        text = say(words).partition(b"\r\n\r\n")[2].rsplit(b"data: ", 2)[0]
        both = response(text + call(1, "read_file", path="small.c").partition(b"\r\n\r\n")[2])
        with Session(meter, small_project(meter)) as session:
            meter.exchange(call(0, "run_bash", command="true"))
            return meter.exchange(both), words, memory_of(session)

    def memory_of(session: Session) -> float:
        return pss(session.process.pid, is_ours) if os.getuid() == 0 else float("nan")

    for what, measure, small in [("2,000 calls against 200", many, 200),
                                 ("100 MiB of output against 10", output, 10),
                                 ("a reply of 50,000 words against 5,000", reply, 5000)]:
        # A run's pace varies twofold with where the scheduler puts the processes.
        less, more = map(min, zip(*((measure(small), measure(10 * small)) for _ in range(9))))
        slower, larger = more[0] / less[0], more[1] / less[1]
        row(what, f"{slower:.1f} × the time for {larger:.1f} × the bytes",
            f"memory {less[2]:.1f} to {more[2]:.1f} MiB", slower / larger, 1.1)


def linux(meter: Meter) -> None:
    source = os.environ.get("LINUX_TREE")
    if not source or shutil.which("rg") is None:
        return skipped("the Linux tree", "set LINUX_TREE, and install ripgrep")
    tree, copy = meter.root / "linux", meter.root / "copy"
    timed(["cp", "-a", source, tree])
    # Debian's copy ends its .gitignore with lines that ignore everything.
    ignore = tree / ".gitignore"
    ignore.write_text(ignore.read_text().partition("# Debian packaging")[0])
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.test",
           "-c", "gc.auto=0", "-c", "core.compression=0"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "bench"]):
        subprocess.run(git + words, cwd=tree, check=True)
    os.sync()
    rg = ["rg", "--hidden", "-g", "!.git"]
    literal, classes = r"landlock_\w+_ruleset", r"[a-z]{24,}\("
    for what, reply, words in [
            ("`grep`", call(1, "grep", pattern=literal, limit=1000), [*rg, "-n", literal]),
            ("`grep` with no word in its pattern", call(1, "grep", pattern=classes),
             [*rg, "-n", classes]),
            ("`glob_files`", call(1, "glob_files", pattern="*landlock*"),
             [*rg, "--files", "-g", "*landlock*"])]:
        with Session(meter, tree):
            meter.exchange(call(0, "run_bash", command="true"))
            time.sleep(1)
            pairs = [(meter.exchange(reply), timed(words, tree)) for _ in range(7)]
            found = subprocess.check_output(words, cwd=tree, stdin=subprocess.DEVNULL)
            assert found
            assert all(line.partition(b":")[0] in meter.request for line in found.splitlines())
        ratio(f"{what} on the Linux tree", median(p[0] for p in pairs), "ripgrep",
              median(p[1] for p in pairs), 1.5)

    def checkpoint(state: pathlib.Path) -> float:
        """As the log times the one before the turn's first change."""
        with Session(meter, tree, state=state):
            meter.exchange(call(0, "run_bash", command="true"))
        return checkpoint_seconds(state)

    state = meter.root / "linux-state"
    first = checkpoint(state)
    os.sync()
    shutil.move(tree / ".git", meter.root / "git")
    copied = timed(["cp", "-a", tree, copy])
    shutil.move(meter.root / "git", tree / ".git")
    os.sync()
    ratio("the first checkpoint of it", first, "`cp -a`", copied, 1.5)
    pairs = [(checkpoint(state), timed(["git", "status"], tree)) for _ in range(7)]
    ratio("an unchanged checkpoint", median(p[0] for p in pairs), "`git status`",
          median(p[1] for p in pairs), 1.5)


def checkpoint_seconds(state: pathlib.Path) -> float:
    log = max(state.glob("agentd/sessions/*/audit.jsonl"), key=lambda path: path.stat().st_mtime)
    records = map(json.loads, log.read_text().splitlines())
    return next(record["ms"] for record in records if record["event"] == "checkpoint") / 1000


def codex(meter: Meter) -> None:
    """Codex CLI, in a network namespace that has only loopback."""
    program = shutil.which("codex")
    if program is None:
        return skipped("Codex CLI", "it is not installed")
    if "BENCH_ISOLATED" not in os.environ:
        subprocess.run(["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh",
                        sys.executable, __file__, "codex"],
                       env={**os.environ, "BENCH_ISOLATED": "1"})
        return None
    provider = f'model_providers.bench={{name="bench",base_url="{meter.url}"}}'
    command = [program, "exec", "--skip-git-repo-check", "-C", small_project(meter),
               "-c", "model_provider=bench", "-c", provider, "go"]
    starts = []
    for _ in range(7):
        process = meter.start(command, {"PATH": os.environ["PATH"],
                                        "HOME": str(meter.root / "home")})
        starts.append(meter.receive() - meter.spawned)
        used = pss(process.pid, lambda name: True)
        process.terminate()
        process.wait()
    return row("for scale: Codex CLI", f"start {median(starts) * 1000:.0f} ms",
               f"{used:.0f} MiB, first request {meter.request_size} bytes", 0, None)


def main() -> None:
    parts: list[Callable[[Meter], None]] = [calls, start, memory, size, growth, idle, linux, codex]
    if "BENCH_ISOLATED" not in os.environ:
        print("| What | agentd | Against | Reach |\n|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory(prefix="agentd-bench-") as folder:
        (pathlib.Path(folder) / "home").mkdir()
        meter = Meter(pathlib.Path(folder))
        for part in parts:
            if len(sys.argv) == 1 or part.__name__ in sys.argv[1:]:
                part(meter)


if __name__ == "__main__":
    main()
