"""agentd-audit by itself, with the test in the place of each of its peers."""
import fcntl
import hashlib
import json
import os
import socket
import subprocess
import termios

from . import wire
from .wire import counted
from .workspace import BUILD, TIMEOUT, wait_until

PROCS = wire.PROCS[:wire.PROCS.index("runner")]  # those with a channel to agentd
RESUME, REPLAY, STREAM = 2, 4, 8


def fields(*pairs):
    """A list of fields, from pairs of a name and a string or a list of more pairs."""
    return b"".join(b"\6" + counted(name) + counted(fields(*value)) if isinstance(value, list)
                    else b"\4" + counted(name) + counted(value) for name, value in pairs)


def sha256(line):
    return hashlib.sha256(line).hexdigest()


def chained(session, *records):
    """A log's lines, written from agentd-log(5) alone.  Each record is (from, event, fields)."""
    lines, prev = [], "0" * 64
    for seq, (writer, event, rest) in enumerate(records, 1):
        line = json.dumps({"v": 1, "seq": seq, "ts": "2026-01-02T03:04:05.000000Z",
                           "session": session, "from": writer, "event": event, "prev": prev,
                           **rest}, separators=(",", ":")).encode()
        prev = sha256(line)
        lines.append(line + b"\n")
    return lines


class Peer:
    def __init__(self, channel):
        self.channel = channel
        channel.settimeout(TIMEOUT)
        self.reader = channel.makefile("rb")

    def send(self, name, /, fd=None, **values):
        frame = wire.frame(name, **values)
        if fd is None:
            self.channel.sendall(frame)
        else:
            socket.send_fds(self.channel, [frame], [fd])

    def receive(self):
        """The next message's name and fields; None for a name at end of file."""
        try:
            return wire.receive(self.reader.read)
        except ConnectionResetError:
            return None, {}

    def wait_until_read(self):
        """Until the process has taken all that was sent, so that it is handled first."""
        wait_until(lambda: fcntl.ioctl(self.channel, termios.TIOCOUTQ, bytes(4)) == bytes(4))

    def log(self, event, *pairs):
        """Whether the record was acknowledged."""
        self.send("log", event=event, fields=fields(*pairs))
        while (name := self.receive()[0]) == "notice":
            pass
        return name == "log_ack"

    def records(self):
        self.send("records_get")
        events = []
        while (message := self.receive())[0] == "record":
            events.append(message[1]["event"].decode())
        return events if message[0] == "records_end" else None

    def close(self):
        self.reader.close()
        self.channel.close()


class Audit:
    """Has an attribute for each peer: audit.agentd, audit.policy and so on."""

    def __init__(self, path, flags=0, prefix=()):
        self.peers, far = [], {}
        for number, name in enumerate(PROCS):
            if name != "audit":
                ours, theirs = socket.socketpair()
                with theirs:
                    far[3 + number] = fcntl.fcntl(theirs, fcntl.F_DUPFD_CLOEXEC, 32)
                self.peers.append(Peer(ours))
                setattr(self, name, self.peers[-1])
        moves = " ".join(f"{to}<&{fd} {fd}<&-" for to, fd in far.items())
        self.process = subprocess.Popen(
            ["bash", "-c", f'exec "$@" {moves}', "-", *prefix,
             BUILD / "libexec/agentd/agentd-audit"],
            pass_fds=far.values(), stdin=subprocess.DEVNULL, stderr=subprocess.PIPE)
        for fd in far.values():
            os.close(fd)
        self.agentd.send("setup", flags=flags, session="s1",
                         peers=sum(1 << fd - 3 for fd in far))
        self.agentd.send("start")
        with open(path, "ab+") as log:
            self.agentd.send("log_open", fd=log.fileno())

    def end(self):
        """Close the log as agentd does.  Returns the final hash."""
        assert self.agentd.log("session_end")
        self.agentd.send("log_close")
        final = self.agentd.receive()[1]["hash"].decode()
        assert self.stop() == "" and self.process.returncode == 0
        return final

    def stop(self):
        """Returns what it wrote to standard error."""
        for peer in self.peers:
            peer.close()
        return self.process.communicate(timeout=TIMEOUT)[1].decode()
