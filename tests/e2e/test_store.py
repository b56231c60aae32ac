"""The store of checkpoints: its limit, a full disk, damage, sharing, pruning and crashes."""
import fcntl
import mmap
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
from harness.trees import bash, copy_of, ctl, picture, sh, store, store_size, turn, typed_turn

SAMPLES = pathlib.Path(__file__).parent / "data"
KIB = 1024


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def test_the_store_holds_only_what_changed_and_holds_it_once(ws):
    ws.write("one", noise(600 * KIB))
    ws.write("untouched", noise(600 * KIB, 1))
    turn(ws, "echo a > small")
    assert store_size(ws) < 4 * KIB
    turn(ws, "cp one copy; mv one renamed")
    assert 600 * KIB < store_size(ws) < 604 * KIB


def test_fail_closed_what_cannot_be_stored_does_not_cross_and_is_not_lost(ws):
    ws.configure("limit store 64K")
    ws.write("large", noise(100 * KIB))
    said = turn(ws, "echo short > large; echo new > small; truncate -s 1T added")
    assert "waits, as it cannot be stored for undo: added, large" in said
    assert "could not be stored is still in" in said
    assert (ws.project / "large").read_bytes() == noise(100 * KIB) and ws.read("small") == "new\n"
    first = ws.session
    assert ws.task(bash("wc -c < large"))[0].startswith("102400")
    turn(ws, "rm added", "-r", first, "-o", "limit store 1M")
    assert ws.read("large") == "short\n"
    ctl(ws, "undo", first, "all")
    assert (ws.project / "large").read_bytes() == noise(100 * KIB)


def test_a_build_larger_than_the_store_crosses_and_can_be_undone(ws):
    ws.configure("limit store 64K")
    ws.write(".gitignore", "build/\n")
    turn(ws, "mkdir build; head -c 1M /dev/urandom > build/out; truncate -s 200M build/image")
    assert (ws.project / "build/out").read_bytes() == (copy_of(ws) / "build/out").read_bytes()
    assert (ws.project / "build/image").stat().st_blocks < 1000
    ctl(ws, "undo", "last")
    assert os.listdir(ws.project) == [".gitignore"]


def test_only_ended_sessions_give_way_in_a_full_store(ws):
    ws.configure("limit store 250K")
    for number in range(3):
        ws.write(str(number), noise(100 * KIB, number))
    turn(ws, "rm 0; head -c 1K /dev/urandom > .envrc")
    oldest = ws.session
    turn(ws, "rm 1")
    newer = ws.session
    assert f"the turns of session {oldest} can no longer be undone" in turn(ws, "rm 2")
    assert "made room in the store" in ctl(ws, "undo", oldest, status=1).stderr
    ctl(ws, "apply", oldest, ".envrc")
    ctl(ws, "undo", newer)
    assert sorted(os.listdir(ws.project)) == [".envrc", "1"]


def test_a_question_does_not_wait_for_the_store(ws):
    turn(ws, "touch file")
    lock = os.open(store(ws) / "packs", os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    ws.write("file", "text")
    assert "text" in ws.task(call("read_file", path="file"))[0]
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
    said = turn(ws, "head -c 2M /dev/urandom > file")
    assert "the disk is full" in said and picture(ws.project) == before
    turn(ws, "test $(wc -c < file) = 2097152 && echo smaller > file", "-r", "last")
    assert ws.read("file") == "smaller\n"
    fill(next(disk.iterdir()) / "filler")
    ctl(ws, "undo", "last")
    assert picture(ws.project) == before
    assert "freed" in ctl(ws, "prune", "0").stdout
    assert list(disk.glob("*/packs/*")) == []


def test_a_full_disk_under_the_workspace_stops_commands_and_says_so(ws, small_disk):
    ws.state.mkdir(mode=0o700, parents=True)
    small_disk(ws.state / "workspaces", "1m")
    ws.write("file", noise(2048 * KIB))
    before = picture(ws.project)
    assert "at file: the disk is full" in ws.task(bash("touch ran"))[0]
    assert picture(ws.project) == before


def test_work_waits_if_the_project_is_on_a_full_disk(ws, small_disk):
    disk = small_disk(ws.project, "1m")
    (disk / "file").write_text("old")
    fill(disk / "filler")
    said = turn(ws, "head -c 300K /dev/urandom > file")
    assert "the disk is full" in said and "waits, as it could not be written: file" in said
    assert sorted(os.listdir(disk)) == ["file", "filler"] and (disk / "file").read_text() == "old"
    (disk / "filler").unlink()
    ctl(ws, "apply", "last")
    assert (disk / "file").stat().st_size == 300 * KIB


def test_an_undo_that_frees_the_room_it_needs_takes_one_run(ws, small_disk):
    disk = small_disk(ws.project, "1m")
    (disk / "a").write_bytes(noise(300 * KIB))
    turn(ws, "rm a; head -c 400K /dev/urandom > z")
    fill(disk / "filler")
    ctl(ws, "undo", "last")
    assert sorted(os.listdir(disk)) == ["a", "filler"]


def test_a_write_through_mmap_on_tmpfs_is_seen(ws, small_disk):
    disk = small_disk(ws.project, "1m")
    (disk / "file").write_text("one\n")
    with open(disk / "file", "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        assert memory[:3] == b"one"
        ws.task(bash("cat file"))
        memory[:3] = b"two"
        assert ws.task(bash("cat file"))[0].startswith("two")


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
    (store(ws) / "format").write_text("agentd store 3\n")
    assert "another version" in turn(ws, "touch ran")
    assert os.listdir(ws.project) == []


def adopt(ws, sample):
    """Give a new session the store of a sample.  Returns the session's folder in it."""
    ws.task()
    folder = store(ws)
    shutil.rmtree(folder)
    folder.mkdir(mode=0o700)
    sh(ws, f"cp -r {SAMPLES / sample}/* .; mv sessions/sample sessions/{ws.session}", cwd=folder)
    return folder / "sessions" / ws.session


@pytest.mark.parametrize("sample", ["store-1", "store-2"])
def test_a_kept_store_of_each_version_still_works(ws, sample):
    """In each sample, one turn changed text, added link and removed bin/run."""
    ws.write("text", "new\n", 0o644)
    sh(ws, "ln -s text link")
    adopt(ws, sample)
    assert "@@ -1 +1 @@\n-old\n+new\n" in ctl(ws, "diff", "last").stdout
    ctl(ws, "undo", "last")
    assert sh(ws, "ls; cat text; bin/run") == "bin\ntext\nold\nran\n"
    ctl(ws, "redo", "last")
    turn(ws, "echo newer > text", "-r", "last")
    ctl(ws, "undo", "last", "all")
    assert sh(ws, "ls; cat text; bin/run") == "bin\ntext\nold\nran\n"


def test_the_work_that_waits_in_a_kept_store_of_version_2_can_be_applied(ws):
    adopt(ws, "store-2")
    ctl(ws, "apply", "last", ".envrc")
    assert ws.read(".envrc") == "use nix\n"


def test_a_session_of_version_1_keeps_its_turns_and_what_it_set_aside(ws):
    ws.write("text", "new\n", 0o644)
    session = adopt(ws, "store-1")
    (session / "aside/1").mkdir(parents=True)
    ws.write("large", noise(63 * KIB))
    assert "no longer" not in turn(ws, "head -c 63K /dev/urandom > large", "-o", "limit store 64K")
    diff = ctl(ws, "diff", session.name)
    assert "-old\n+new\n" in diff.stdout and f"set aside is in {session}/aside" in diff.stderr


def test_a_turn_of_version_1_that_a_crash_left_open_can_be_undone(ws):
    ws.write("text", "newest\n")
    ws.write("planted/.envrc", "evil")
    journal = adopt(ws, "store-1") / "journal"
    journal.write_bytes(journal.read_bytes()[:2 * 57])
    (store(ws) / "guards").mkdir()
    (store(ws) / "guards" / ws.session).touch()
    diff = ctl(ws, "diff", "last")
    assert "of an earlier release, crashed" in diff.stderr and "+evil" in diff.stdout
    ctl(ws, "undo", "last")
    assert sh(ws, "ls; cat text") == "bin\ntext\nold\n"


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


def test_sessions_at_the_same_time_undo_only_their_own_work(ws):
    terminals = [ws.terminal("-m", "contained") for _ in range(3)]
    for terminal in terminals:
        terminal.prompt()
    for number, terminal in enumerate(terminals):
        terminal.enter(f"!for n in $(seq 100); do echo $n > {number}.$n; done")
    for terminal in terminals:
        terminal.prompt()
    assert len(list(ws.state.glob("workspaces/*/*/tree"))) == 3
    terminals[1].enter("/undo")
    terminals[1].expect("undid turn 1")
    assert [terminal.leave() for terminal in terminals] == [0, 0, 0]
    assert sorted(name[0] for name in os.listdir(ws.project)) == ["0"] * 100 + ["2"] * 100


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


def test_what_a_command_does_after_agentd_is_killed_is_not_lost(ws):
    """The stand-in is an engine whose sandbox takes a moment to stop."""
    ws.write("late", "mine")
    stand_in(ws, "bwrap", f"""PATH={engines.PATH}
        setsid sh -c 'until [ -e {ws.root}/killed ]; do sleep 0.02; done
            sleep 0.5; rm {ws.state}/workspaces/*/1/tree/late' <&- >&- 2>&- &
        exec bwrap "$@" """)
    ws.script(bash("touch started; sleep 600"))
    process = ws.popen("-m", "contained", "-p", "go")
    try:
        wait_until(lambda: list(ws.state.glob("workspaces/*/1/tree/started")))
        children = ws.children(process)
        process.kill()
    finally:
        (ws.root / "killed").touch()
    wait_until(lambda: not any(map(is_alive, children.values())) and not survivors(ws))
    ctl(ws, "apply", "last")
    assert os.listdir(ws.project) == ["started"]
    ctl(ws, "undo", "last")
    assert ws.read("late") == "mine"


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
        assert not (ws.project / ".envrc").exists()
    turn(ws, "true", "-r", "last")
    assert "left alone" not in ctl(ws, "undo", "last", "all").stdout
    assert picture(ws.project) == before
