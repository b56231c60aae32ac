"""The store of checkpoints: its limit, a full disk, damage, sharing, pruning and crashes."""
import fcntl
import os
import pathlib
import random
import shutil
import signal
import subprocess
import time

import pytest

from harness import call, engines, say, wait_until
from harness.sandbox import stand_in
from harness.trees import bash, ctl, picture, sh, store, store_size, turn, typed_turn

SAMPLE = pathlib.Path(__file__).parent / "data/store-1"
KIB = 1024


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def test_checkpoints_are_incremental_and_shared(ws):
    ws.write("one", noise(600 * KIB))
    ws.write("copy", noise(600 * KIB))
    turn(ws, "echo a > small")
    first = store_size(ws)
    assert 600 * KIB < first < 604 * KIB
    turn(ws, "echo b > small; mv one renamed")
    assert store_size(ws) < first + 4 * KIB


def test_fail_closed_when_the_store_is_full(ws):
    ws.configure("limit store 64K")
    ws.write("large", noise(100 * KIB))
    results = ws.task(call("write_file", path="a", content=""), bash("touch b"),
                      call("glob_files", pattern="*"))
    for result in results[:2]:
        assert "at large: the store is full (limit store 64K)" in result and "prune" in result
    assert results[2] == "large" and store_size(ws) == 0
    ws.task(bash("touch b"), flags=["-o", "limit store 1M"])
    assert (ws.project / "b").exists()


def test_a_turn_that_overfills_the_store_can_still_be_undone(ws):
    ws.configure("limit store 64K")
    ws.write("grown", "old")
    ws.write("small", "old")
    assert "too large" in turn(ws, "echo new > small; truncate -s 1T grown added")
    said = ctl(ws, "undo", "last").stdout
    assert "not covered: added" in said and ".agentd-kept" in said
    assert ws.read("grown") == ws.read("small") == "old"
    assert (ws.project / "grown.agentd-kept").stat().st_size == 2 ** 40


def test_a_question_does_not_wait_for_a_checkpoint(ws):
    turn(ws, "true")
    lock = os.open(store(ws) / "packs", os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    ws.write("file", "text")
    assert "text" in ws.task(call("read_file", path="file"))[0]
    assert ws.log("checkpoint") == [] and os.listdir(store(ws) / "guards") == []
    os.close(lock)


@pytest.fixture
def small_disk(ws):
    """Mounts a tmpfs in a namespace of its own, in which ws then runs everything."""
    holders = []

    def mount(folder, size):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        user = [] if os.geteuid() == 0 else ["-U"]
        holder = subprocess.Popen(
            ["unshare", "-m", *(["-c", "--keep-caps"] if user else []), "sh", "-c",
             f'mount -t tmpfs -o size={size},mode=700 none "$0" && echo mounted && exec cat',
             folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        holders.append(holder)
        if holder.stdout.readline() != b"mounted\n":
            pytest.skip("cannot mount a tmpfs in a mount namespace")
        popen = ws.popen
        enter = ["nsenter", "-t", str(holder.pid), "-m", *user, "--preserve-credentials",
                 "env", "-C", ws.project]
        ws.popen = lambda *arguments, **options: popen(*arguments, prefix=enter, **options)
        return pathlib.Path(f"/proc/{holder.pid}/root{folder}")

    yield mount
    for holder in holders:
        holder.communicate()


def fill(path):
    with pytest.raises(OSError), open(path, "wb", buffering=0) as file:
        while True:
            file.write(bytes(4 * KIB))


def test_fail_closed_and_nothing_lost_with_the_store_on_a_full_disk(ws, small_disk):
    ws.state.mkdir(mode=0o700, parents=True)
    disk = small_disk(ws.state / "stores", "1m")
    ws.write("file", noise(200 * KIB))
    before = picture(ws.project)
    said = turn(ws, "head -c 2M /dev/urandom > file; echo evil > .envrc")
    assert "the disk is full" in said and "set aside .envrc" in said
    first = ws.session
    fill(next(disk.iterdir()) / "filler")
    assert "the disk is full" in ws.task(bash("touch ran"))[0]
    assert "the disk is full" in ctl(ws, "undo", first, status=1).stderr
    (next(disk.iterdir()) / "filler").unlink()
    ws.write("file", "smaller")
    ctl(ws, "undo", first)
    assert picture(ws.project) == before
    fill(next(disk.iterdir()) / "filler")
    assert "freed" in ctl(ws, "prune", "0").stdout
    assert list(disk.glob("*/packs/*")) == []


def test_a_restore_onto_a_full_disk_loses_nothing(ws, small_disk):
    disk = small_disk(ws.project, "1m")
    (disk / "file").write_bytes(noise(300 * KIB))
    turn(ws, "echo new > file")
    fill(disk / "filler")
    assert "No space" in ctl(ws, "undo", "last", status=1).stdout
    assert sorted(os.listdir(disk)) == ["file", "filler"] and (disk / "file").read_text() == "new\n"
    (disk / "filler").unlink()
    ctl(ws, "undo", "last")
    assert (disk / "file").read_bytes() == noise(300 * KIB)


@pytest.mark.parametrize("damaged", [b"the old text", b"the new text"])
def test_a_damaged_object_is_never_relied_on(ws, damaged):
    ws.write("file", "the old text")
    turn(ws, "printf 'the new text' > file; touch other")
    pack = store(ws) / "packs/1"
    pack.write_bytes(pack.read_bytes().replace(damaged, damaged.upper()))
    assert "cannot restore: file (the store's copy" in ctl(ws, "undo", "last", status=1).stdout
    assert os.listdir(ws.project) == ["file"] and ws.read("file") == "the new text"


def test_torn_records_are_passed_over(ws):
    turn(ws, "touch one")
    for file in (store(ws) / "index", store(ws) / "packs/1", *store(ws).glob("sessions/*/journal")):
        file.write_bytes(file.read_bytes() + b"torn")
    turn(ws, "echo x > two", "-r", "last")
    ctl(ws, "undo", "last", "all")
    assert os.listdir(ws.project) == []


def test_fail_closed_with_a_store_of_another_version(ws):
    turn(ws, "true")
    (store(ws) / "format").write_text("agentd store 2\n")
    assert "another version" in ws.task(bash("touch ran"))[0]
    assert os.listdir(ws.project) == []


def test_a_kept_store_of_version_1_still_works(ws):
    """In the sample, one turn changed text, added link and removed bin/run."""
    ws.write("text", "new\n", 0o644)
    sh(ws, "ln -s text link")
    ws.task()
    folder = store(ws)
    shutil.rmtree(folder)
    folder.mkdir(mode=0o700)
    sh(ws, f"cp -r {SAMPLE}/* .; mv sessions/sample sessions/{ws.session}", cwd=folder)
    assert "@@ -1 +1 @@\n-old\n+new\n" in ctl(ws, "diff", "last").stdout
    ctl(ws, "undo", "last")
    assert sh(ws, "ls; cat text; bin/run") == "bin\ntext\nold\nran\n"


def test_sessions_share_a_store_while_it_is_pruned(ws):
    ws.write("dropped", noise(300 * KIB, 1))
    ws.write("kept", noise(100 * KIB, 2))
    turn(ws, "rm dropped")
    terminal = ws.terminal("-m", "contained")
    typed_turn(ws, terminal, bash("mv kept moved"))
    terminal.prompt()
    live = ws.session
    turn(ws, "touch elsewhere")
    assert "removed 2 sessions, kept 1" in ctl(ws, "prune", "0").stdout
    assert os.listdir(store(ws) / "sessions") == [live]
    assert 100 * KIB < store_size(ws) < 104 * KIB
    ws.write("dropped", noise(300 * KIB, 1))
    typed_turn(ws, terminal, bash("rm dropped"))
    assert terminal.leave() == 0
    ctl(ws, "undo", live, "all")
    assert (ws.project / "kept").read_bytes() == noise(100 * KIB, 2)
    assert (ws.project / "dropped").read_bytes() == noise(300 * KIB, 1)


def test_checkpoints_at_the_same_moment(ws):
    for number in range(600):
        ws.write(f"{number % 30}/{number}", noise(2 * KIB, number))
    before = picture(ws.project)
    ws.script(*[say("done")] * 3)
    terminals = [ws.terminal("-m", "contained") for _ in range(3)]
    for terminal in terminals:
        terminal.prompt()
    for terminal in terminals:
        terminal.enter("!true")
    assert [terminal.leave() for terminal in terminals] == [0, 0, 0]
    assert store_size(ws) < 1.5 * 600 * 2 * KIB
    ws.model.steps.clear()
    turn(ws, "rm -r [0-9] [0-9][0-9]")
    ctl(ws, "undo", "last")
    assert picture(ws.project) == before


def survivors(ws):
    """The processes whose command line or working folder is in the workspace."""
    found = []
    for process in pathlib.Path("/proc").glob("[0-9]*"):
        try:
            if str(ws.root) in os.readlink(process / "cwd") + (process / "cmdline").read_text():
                found.append(process.name)
        except (OSError, ValueError):
            pass
    return found


def is_alive(pid):
    try:
        return pathlib.Path(f"/proc/{pid}/cmdline").read_bytes() != b""
    except OSError:
        return False


def test_reversible_what_a_command_does_after_agentd_is_killed(ws):
    """The stand-in is an engine whose sandbox takes a moment to stop."""
    ws.write("late", "mine")
    before = picture(ws.project)
    stand_in(ws, "bwrap", f"""PATH={engines.PATH}
        setsid sh -c 'until [ -e {ws.root}/killed ]; do sleep 0.02; done
            sleep 0.5; rm {ws.project}/late' <&- >&- 2>&- &
        exec bwrap "$@" """)
    ws.script(bash("touch started; sleep 600"))
    process = ws.popen("-m", "contained", "-p", "go")
    try:
        wait_until((ws.project / "started").exists)
        children = ws.children(process)
        process.kill()
    finally:
        (ws.root / "killed").touch()
    wait_until(lambda: not any(map(is_alive, children.values())) and not survivors(ws))
    assert not (ws.project / "late").exists()
    ctl(ws, "undo", "last")
    assert picture(ws.project) == before


def test_no_orphans_recorded_and_reversible_when_killed_at_random(ws):
    rng = random.Random(1)
    for number in range(40):
        ws.write(f"src/{number}", noise(KIB, number))
    before = picture(ws.project)
    started = time.monotonic()
    turn(ws, "touch first")
    span = time.monotonic() - started
    for number in range(int(os.environ.get("AGENTD_KILLS", 16))):
        ws.script(call("write_file", path=f"new/{number}", content="x"),
                  bash(f"echo {number} | tee -a src/* > .envrc; sleep 600 &"),
                  bash(f"rm src/{number}"), say("done"))
        process = ws.popen("-m", "contained", "-r", "last", "-p", "go")
        time.sleep(rng.uniform(0, 2 * span))
        children = ws.children(process)
        victims = [process.pid, *([children.get("agentd-tree")] if number % 2 else [])]
        for pid in filter(None, reversed(victims)):
            try:
                os.kill(pid, signal.SIGKILL)
            except ProcessLookupError:
                pass
        ws.finish(process)
        wait_until(lambda: not any(map(is_alive, children.values())) and not survivors(ws),
                   "the last process to end")
        ws.model.steps.clear()
        verified = ws.ctl("verify", "last")
        assert verified.status == 0, verified
    turn(ws, "test ! -e .envrc", "-r", "last")
    assert "left alone" not in ctl(ws, "undo", "last", "all").stdout
    assert picture(ws.project) == before
