"""An instant scripted model that notes when each reply left and each request came."""
import contextlib
import json
import os
import pathlib
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from harness.terminal import Terminal

SOURCE = pathlib.Path(__file__).resolve().parents[1]
BUILD = pathlib.Path(os.environ["AGENTD_BUILD"])
now = time.perf_counter


def response(body: bytes, status: str = "200 OK") -> bytes:
    return (f"HTTP/1.1 {status}\r\nContent-Type: text/event-stream\r\n"
            f"Content-Length: {len(body)}\r\n\r\n").encode() + body


def chat(deltas: Sequence[dict], finish: str) -> bytes:
    chunks = [{"delta": delta} for delta in deltas] + [{"delta": {}, "finish_reason": finish}]
    events = "".join(f"data: {json.dumps({'choices': [chunk]})}\n\n" for chunk in chunks)
    return response(f"{events}data: [DONE]\n\n".encode())


def say(words: int = 1) -> bytes:
    return chat([{"content": "word "}] * words, "stop")


def calls(number: int, tool: str, each: Sequence[dict]) -> bytes:
    """One reply that calls a tool once for each set of arguments."""
    return chat([{"tool_calls": [{"index": index, "id": f"c{number}_{index}",
                                  "function": {"name": tool, "arguments": json.dumps(arguments)}}
                                 for index, arguments in enumerate(each)]}], "tool_calls")


def call(number: int, tool: str, **arguments: object) -> bytes:
    return calls(number, tool, [arguments])


class Meter:
    """The server runs in the caller's thread, so nothing but the client is timed."""

    def __init__(self, root: pathlib.Path) -> None:
        self.root = root
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.listener.settimeout(300)
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}/v1"
        self.connection: socket.socket | None = None
        self.space = bytearray(64 << 20)
        self.request = b""
        self.request_size = 0
        self.spawned = 0.0

    def start(self, command: Sequence[object], env: dict[str, str],
              stdin: int = subprocess.DEVNULL) -> subprocess.Popen:
        self.connection = None
        self.spawned = now()
        return subprocess.Popen([str(word) for word in command], env=env, stdin=stdin,
                                stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def receive(self) -> float:
        """Read one request, and return when its first byte came."""
        view = memoryview(self.space)
        while self.connection is None or not (size := self.connection.recv_into(view)):
            self.connection = self.listener.accept()[0]
            self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        came = now()
        while (end := self.space.find(b"\r\n\r\n", 0, size)) < 0:
            size += self.connection.recv_into(view[size:])
        head = bytes(view[:end]).lower().partition(b"content-length:")[2]
        self.request_size = int(head.split()[0]) if head else 0
        while size < end + 4 + self.request_size:
            size += self.connection.recv_into(view[size:])
        self.request = bytes(view[:size])
        return came

    def send(self, reply: bytes) -> float:
        assert self.connection is not None
        left = now()
        self.connection.sendall(reply)
        return left

    def exchange(self, reply: bytes) -> float:
        """Seconds from this reply to the next request."""
        left = self.send(reply)
        return self.receive() - left

    def run(self, command: str) -> float:
        """Likewise for a run_bash, which must succeed and print nothing."""
        took = self.exchange(call(self.request_size, "run_bash", command=command))
        result = self.request[self.request.rindex(b'"role":"tool"'):]
        assert rb"(no output)\n[exit status 0]" in result, result
        return took

    def folder(self, name: str) -> pathlib.Path:
        (self.root / name).mkdir(exist_ok=True)
        return self.root / name

    def small_project(self) -> pathlib.Path:
        project = self.folder("project")
        (project / "small.c").write_text("int x;\n" * 20)
        return project


class Session:
    """agentd -p in a project, up to its first request."""

    def __init__(self, meter: Meter, project: pathlib.Path, statements: Sequence[str] = (),
                 env: dict[str, str] | None = None, state: pathlib.Path | None = None) -> None:
        self.meter = meter
        self.state = state or pathlib.Path(tempfile.mkdtemp(dir=meter.root))
        self.env = {"PATH": os.environ["PATH"], "HOME": str(meter.root / "home"),
                    "XDG_STATE_HOME": str(self.state), **(env or {})}
        lines = [f"url {meter.url}", "mode contained", "engine bwrap", "limit turns none",
                 "limit tool-calls none", "limit context 128000", *statements]
        self.command = [BUILD / "bin/agentd", "-C", project,
                        *(word for line in lines for word in ("-o", line))]

    def __enter__(self) -> "Session":
        self.process = self.meter.start([*self.command, "-p", "go"], self.env)
        self.first_request = self.meter.receive() - self.meter.spawned
        return self

    def __exit__(self, kind: type | None, *rest: object) -> None:
        if kind is not None:
            self.process.terminate()
        else:
            self.meter.send(say())
        assert self.process.wait() == 0 or kind is not None, "agentd failed"

    @contextlib.contextmanager
    def at_terminal(self) -> Iterator[Terminal]:
        """In place of -p: agentd at its first prompt."""
        def popen(prefix: list[str], **options: Any) -> subprocess.Popen:
            return subprocess.Popen([*prefix, *self.command], env={**self.env, "TERM": "xterm"},
                                    **options)

        self.meter.connection = None
        terminal = Terminal(popen)
        self.process = terminal.process
        try:
            terminal.prompt()
            yield terminal
            assert terminal.leave() == 0, terminal.text
        finally:
            self.process.terminate()
            self.process.wait()
            terminal.close()


def family(root: int) -> Iterator[tuple[int, str]]:
    """The pid and name of a process and of each of its descendants."""
    known = {}
    for stat in pathlib.Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            name, _, rest = stat.read_text().partition("(")[2].rpartition(")")
            known[int(stat.parent.name)] = name, int(rest.split()[1])
    waiting = [root]
    while waiting:
        pid = waiting.pop()
        yield pid, known[pid][0]
        waiting += [child for child, (_, parent) in known.items() if parent == pid]


def proc_number(pid: int, file: str, label: str) -> int:
    lines = pathlib.Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.split()[0] == label)


def is_ours(name: str) -> bool:
    return name.startswith("agentd")


def pss(root: int, wanted: Callable[[str], bool] = is_ours) -> float:
    """In MiB.  Reading it from a non-dumpable process needs root."""
    return sum(proc_number(pid, "smaps_rollup", "Pss:")
               for pid, name in family(root) if wanted(name)) / 1024


def timed(command: Sequence[object], cwd: pathlib.Path | None = None) -> float:
    """Seconds that a command takes, its output drained."""
    began = now()
    subprocess.run([str(word) for word in command], cwd=cwd, stdin=subprocess.DEVNULL,
                   stdout=subprocess.PIPE, check=True)
    return now() - began


def bare_bash(bash: str = shutil.which("bash") or "/bin/bash") -> float:
    began = now()
    os.waitpid(os.posix_spawn(bash, ["bash", "-c", "true"], {"LANG": "C.UTF-8"}), 0)
    return now() - began
