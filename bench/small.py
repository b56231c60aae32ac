"""What a session costs in a project of one file."""
import os
import pathlib
import shutil
import subprocess
import time
from statistics import median

from harness import engines
from meter import (BUILD, SOURCE, Meter, Session, bare_bash, call, family, is_ours, now,
                   proc_number, pss, response, say)
from table import duration, ratio, row, skipped

ENGINES = ("bwrap", "docker", "podman")

# What the installers of six managers leave in a home folder, as far as agentd looks.
INSTALLS = """.rustup/toolchains/stable/bin .cargo/bin .pyenv/bin .pyenv/libexec/pyenv .pyenv/shims
    .pyenv/versions/3.11.9/bin .pyenv/versions/3.12.4/bin .nvm/alias .nvm/versions/node/v22.3.0/bin
    .local/share/uv/python/cpython-3.13.0/bin go/bin .sdkman/candidates/java/current/bin""".split()


def calls(meter: Meter) -> None:
    for name in ENGINES:
        if (why := engines.available()[name]) is not None:
            skipped(f"`run_bash` of `true`, {name}", why)
            continue
        settings = engines.settings(name)
        runs, reads, bare = [], [], []
        with Session(meter, meter.small_project(), settings.statements, settings.env):
            for n in range(200):
                runs.append(meter.run("true"))
                time.sleep(0.002)  # what follows a command must not count against the yardstick
                bare.append(bare_bash())
                reads.append(meter.exchange(call(n, "read_file", path="small.c")))
        ratio(f"`run_bash` of `true`, {name}", median(runs), "`bash -c true`", median(bare), 2)
        ratio(f"A small `read_file`, {name}", median(reads), "`bash -c true`", median(bare), 0.5)


def start(meter: Meter) -> None:
    project, state = meter.small_project(), meter.folder("start-state")
    ours, curl = [], []
    for _ in range(60):
        with Session(meter, project, state=state) as session:
            ours.append(session.first_request)
        process = meter.start([shutil.which("curl"), "-s", "-d", "{}", meter.url], {})
        curl.append(meter.receive() - meter.spawned)
        meter.send(response(b""))
        process.wait()
    ratio("Start to the first request", median(ours), "`curl`", median(curl), 2)


def request(meter: Meter) -> None:
    project = meter.folder("repository")
    subprocess.run(["git", "init", "-q", project], check=True)
    with Session(meter, project, ["model gpt-5"]):
        size = meter.request_size
    row("The first request, with all default tools", f"{size:,} bytes", "", size, 10000)


def toolchains(meter: Meter) -> None:
    home = meter.folder("home-with-toolchains")
    for folder in INSTALLS:
        (home / folder).mkdir(parents=True)
    env = {"HOME": str(home), "PATH": f"{home}/.cargo/bin:{home}/.pyenv/shims:/usr/bin:/bin"}
    runs = [subprocess.check_output([BUILD / "toolchains/detect"], cwd=meter.small_project(),
                                    env=env, text=True).strip().split(" ", 1) for _ in range(51)]
    took = median(int(microseconds) for microseconds, _ in runs) / 1e6
    assert len(runs[0][1].split(", ")) >= 6, runs[0]
    row("Toolchain detection", duration(took), runs[0][1], took * 1000, 2)


def runner_of(root: pathlib.Path) -> int:
    """Under an engine, the runner is not agentd's descendant."""
    return next(pid for pid, name in family(1) if name == "agentd-runner"
                and str(root) in pathlib.Path(f"/proc/{pid}/mountinfo").read_text())


def memory(meter: Meter) -> None:
    if os.getuid() != 0:
        return skipped("Memory", "it needs root")
    for name in ENGINES:
        if (why := engines.available()[name]) is not None:
            skipped(f"Memory (PSS), {name}", why)
            continue
        settings = engines.settings(name)
        with Session(meter, meter.small_project(), settings.statements, settings.env) as session:
            meter.run("true")
            time.sleep(0.2)  # for the processes that start late
            ours = pss(session.process.pid)
            if name != "bwrap":
                ours += pss(runner_of(session.state))
            client = pss(session.process.pid, lambda name: not is_ours(name))
        row(f"Memory (PSS), {name}", f"{ours:.1f} MiB",
            f"the engine's client has {client:.1f} MiB", ours, 15)


def size(meter: Meter) -> None:
    stage = meter.root / "stage"
    subprocess.run(["make", "-sC", SOURCE, "install", f"BUILD={BUILD}", f"DESTDIR={stage}"],
                   check=True)
    total = sum(file.lstat().st_size for file in stage.rglob("*") if not file.is_dir()) / 2**20
    row("Installed size", f"{total:.2f} MiB", "", total, 6)


def idle(meter: Meter) -> None:
    def switches() -> int:
        return sum(proc_number(pid, "status", label) for pid, _ in family(session.process.pid)
                   for label in ("voluntary_ctxt_switches:", "nonvoluntary_ctxt_switches:"))

    session = Session(meter, meter.small_project())
    with session.at_terminal() as terminal:
        terminal.enter("go")
        meter.receive()
        meter.run("true")
        meter.send(say())
        terminal.prompt()
        time.sleep(1)
        before = switches()
        time.sleep(10)
        woken = switches() - before
    row("Idle at the prompt for 10 s", f"{woken} wake-ups", "", woken, 0)


def growth(meter: Meter) -> None:
    def many(count: int) -> tuple[float, int, float]:
        with Session(meter, meter.small_project(), ["limit context 8000"]) as session:
            began, handled, n = now(), 0, 0
            while n < count:
                summary = b"replaced by your summary" in meter.request
                meter.exchange(say(50) if summary else call(n, "read_file", path="small.c"))
                handled += meter.request_size
                n += not summary
            return now() - began, handled, memory_of(session)

    def output(megabytes: int) -> tuple[float, int, float]:
        with Session(meter, meter.small_project()) as session:
            meter.run("true")
            took = meter.exchange(call(1, "run_bash", command=f"yes | head -c {megabytes}M"))
            return took, megabytes, memory_of(session)

    def reply(words: int) -> tuple[float, int, float]:
        text = say(words).partition(b"\r\n\r\n")[2].rsplit(b"data: ", 2)[0]
        both = response(text + call(1, "read_file", path="small.c").partition(b"\r\n\r\n")[2])
        with Session(meter, meter.small_project()) as session:
            meter.run("true")
            return meter.exchange(both), words, memory_of(session)

    def memory_of(session: Session) -> float:
        return pss(session.process.pid) if os.getuid() == 0 else float("nan")

    for what, measure, small in [("2,000 calls against 200", many, 200),
                                 ("100 MiB of output against 10", output, 10),
                                 ("A reply of 50,000 words against 5,000", reply, 5000)]:
        # A run's pace varies twofold with where the scheduler puts the processes.
        less, more = map(min, zip(*((measure(small), measure(10 * small)) for _ in range(9))))
        slower, larger = more[0] / less[0], more[1] / less[1]
        row(what, f"{slower:.1f} × the time for {larger:.1f} × the bytes",
            f"memory {less[2]:.1f} to {more[2]:.1f} MiB", slower / larger, 1.1)
