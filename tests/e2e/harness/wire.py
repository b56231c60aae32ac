"""imsg from outside: for tests that play a peer, and stand-ins that an attacker owns.

A stand-in gets this file's text and the table, since it may run where the source is not.
"""
import functools
import pathlib
import re
import select
import socket
import struct

PROCS = ["agentd", "audit", "policy", "llm", "tool", "tree", "dial", "web", "broker", "runner",
         "shell", "conf", "diff", "door", "markdown", "html", "schema", "mcp", "mcp_tool"]


def read_table():
    """Each message's name and fields, in the order of their types."""
    text = (pathlib.Path(__file__).resolve().parents[3] / "imsg/messages.def").read_text()
    rows = re.sub(r"/\*.*?\*/", "", text, flags=re.S).split("MSG(")[1:]
    return [(row.split(",")[0], re.findall(r"(NUM|BYTES)\((\w+)\)", row)) for row in rows]


TABLE = globals().get("TABLE") or read_table()


def counted(value):
    value = value.encode() if isinstance(value, str) else value
    return struct.pack("<I", len(value)) + value + b"\0"


def fields(**strings):
    return b"".join(b"\4" + counted(name) + counted(value) for name, value in strings.items())


def type_of(name):
    return [row[0] for row in TABLE].index(name)


def frame(name, /, **values):
    payload = b"".join(struct.pack("<Q", values.get(field, 0)) if kind == "NUM"
                       else counted(values.get(field, b""))
                       for kind, field in TABLE[type_of(name)][1])
    return struct.pack("<II", len(payload), type_of(name)) + payload


def receive(read):
    """The next message's name and fields, by read(count); None for a name at end of file."""
    if not (header := read(8)):
        return None, {}
    size, number = struct.unpack("<II", header)
    payload, values = read(size) if size else b"", {}
    for kind, field in TABLE[number][1]:
        if kind == "NUM":
            values[field], payload = struct.unpack_from("<Q", payload)[0], payload[8:]
        else:
            end = 4 + struct.unpack_from("<I", payload)[0]
            values[field], payload = payload[4:end], payload[end + 1:]
    return TABLE[number][0], values


class Channel:
    def __init__(self, fd):
        self.socket = socket.socket(fileno=fd)

    def write(self, data, fds=()):
        """The real process may share the socket, and needs it not to block."""
        while data:
            select.select([], [self.socket], [])
            try:
                sent = socket.send_fds(self.socket, [data], fds) if fds else self.socket.send(data)
            except BlockingIOError:
                continue
            data, fds = data[sent:], ()

    def send(self, name, /, **values):
        self.write(frame(name, **values))

    def flood(self, name, /, **values):
        data = frame(name, **values)
        data *= 1 + 65536 // len(data)
        for _ in range(100 * 2**20 // len(data)):
            self.write(data)

    def expect(self, name):
        """Skip to the next message of that name, and return its fields."""
        while True:
            got, values = receive(lambda count: self.socket.recv(count, socket.MSG_WAITALL))
            if got in (name, None):
                return values


@functools.cache
def to(peer):
    return Channel(3 + PROCS.index(peer))
