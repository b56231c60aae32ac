"""A program at a pseudo-terminal, and the screen that a person would see there."""
import fcntl
import os
import pty
import re
import select
import struct
import termios
import time

import pyte

TIMEOUT = int(os.environ.get("AGENTD_TEST_TIMEOUT", 60))
HINT = re.compile(r"^(\w+ mode|copying the project): .*\n(?=>\Z)", re.M)  # it will be erased


class Terminal:
    def __init__(self, popen, columns=100, rows=40):
        """popen(**options) starts the program."""
        self.master, self.slave = pty.openpty()
        self.screen = pyte.HistoryScreen(columns, rows, history=10000)
        self._stream = pyte.ByteStream(self.screen)
        self.output = b""
        self.rewind()
        self.resize(columns, rows)
        self.modes_before = self.modes()
        self.process = popen(stdin=self.slave, stdout=self.slave, stderr=self.slave,
                             prefix=["setsid", "--ctty"], start_new_session=False)

    def modes(self):
        return termios.tcgetattr(self.slave)

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def read(self, wait=0.0):
        """Take in what the program has written; False if that was nothing."""
        if not select.select([self.master], [], [], wait)[0]:
            return False
        data = os.read(self.master, 65536)
        self.output += data
        self._stream.feed(data)
        return True

    def send(self, keys):
        data = keys.encode() if isinstance(keys, str) else keys
        self._used = self._prompt
        while data:
            self.read()
            if select.select([], [self.master], [], 0.05)[1]:
                data = data[os.write(self.master, data[:512]):]

    def enter(self, line=""):
        self.send(line + "\r")

    @property
    def lines(self):
        """The scrollback and the screen."""
        width = range(self.screen.columns)
        rows = ["".join(row[x].data for x in width) for row in self.screen.history.top]
        return "\n".join(row.rstrip() for row in rows + self.screen.display).rstrip().split("\n")

    @property
    def text(self):
        return "\n".join(self.lines)

    def until(self, condition, what):
        deadline = time.monotonic() + TIMEOUT
        while True:
            ended = self.process.poll() is not None
            while self.read():
                pass
            found = condition()
            if found:
                return found
            assert not ended and time.monotonic() < deadline, f"no {what} in:\n{self.text}"
            self.read(0.05)

    def expect(self, text):
        """Wait for text, or a compiled pattern, after the last thing expected."""
        pattern = re.compile(re.escape(text)) if isinstance(text, str) else text

        def search():
            # What was seen last may have been in the footer, and so erased since.
            now = self.text
            return pattern.search(now, len(os.path.commonprefix([self._seen, now])))

        match = self.until(search, repr(text))
        self._seen = match.string[:match.end()]
        return match

    def rewind(self):
        """Let the next expectation match anywhere, since the screen was redrawn."""
        self._seen = ""
        self._prompt = self._used = 0

    def prompt(self):
        """Wait for an empty prompt on the last line, which has not been typed at."""
        self.until(lambda: self.lines[-1] == ">" and len(HINT.sub("", self.text)) > self._used,
                   "prompt")
        self._prompt = len(HINT.sub("", self.text))
        self._seen = self.text[:self._prompt - 1]

    def answer(self, line):
        """Wait for a question, and answer it."""
        self.expect(re.compile(r"^\? (Allow|Your answer):\Z", re.M))
        self.enter(line)

    def wait(self):
        """The exit status."""
        self.until(lambda: self.process.poll() is not None, "exit")
        while self.read():
            pass
        return self.process.returncode

    def leave(self):
        self.prompt()
        self.send("\x04")
        return self.wait()

    def close(self):
        for fd in (self.master, self.slave):
            if fd is not None:
                os.close(fd)
        self.master = self.slave = None
