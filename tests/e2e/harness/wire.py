"""imsg from outside, for stand-ins that play a process which an attacker owns.

A stand-in gets this file's text and the table, since it may run where the source is not.
"""
import functools
import re
import select
import socket
import struct

PROCS = ["agentd", "audit", "policy", "llm", "tool", "tree", "dial", "web", "broker", "runner"]
TABLE = []  # (name, senders, [(kind, field)]), in the order of the types


def read_table(source):
    text = (source / "imsg/messages.def").read_text()
    text = re.sub(r'#include "(.*)"', lambda m: (source / m[1]).read_text(), text)
    rows = re.sub(r"/\*.*?\*/", "", text, flags=re.S).split("MSG(")[1:]
    return [(row.split(",")[0], row.split(",")[1], re.findall(r"(NUM|BYTES)\((\w+)\)", row))
            for row in rows]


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
                       for kind, field in TABLE[type_of(name)][2])
    return struct.pack("<II", len(payload), type_of(name)) + payload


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
            size, kind = struct.unpack("<II", self.socket.recv(8, socket.MSG_WAITALL))
            payload = self.socket.recv(size, socket.MSG_WAITALL) if size else b""
            if kind == type_of(name):
                break
        values = {}
        for kind, field in TABLE[kind][2]:
            if kind == "NUM":
                values[field], payload = struct.unpack_from("<Q", payload)[0], payload[8:]
            else:
                size = struct.unpack_from("<I", payload)[0]
                values[field], payload = payload[4:4 + size], payload[5 + size:]
        return values


@functools.cache
def to(peer):
    return Channel(3 + PROCS.index(peer))
