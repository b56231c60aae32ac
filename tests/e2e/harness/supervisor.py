"""agentd or agentctl by itself, with the test in the place of each of its children."""
import fcntl
import shutil
import socket
import termios

from .audit import PROCS, Peer
from .workspace import BUILD, TIMEOUT, wait_until

SESSION = ["audit", "policy", "llm", "tool", "tree", "dial"]  # under "network none"

# It hands its channel to the test, and ends when the supervisor closes the other end.
CHILD = """#!/usr/bin/python3 -IS
import select, socket
test = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
test.connect({address!r})
socket.send_fds(test, [{name!r}.encode()], [3])
closed = select.poll()
closed.register(3, select.POLLRDHUP)
closed.poll()
"""


class Supervisor:
    """It has an attribute for each of the children that it is expected to start."""

    def __init__(self, ws, children, *arguments, program="agentd", terminal=False, **options):
        ws.programs = ws.root / "programs"
        libexec, address = ws.programs / "libexec/agentd", str(ws.root / "children")
        libexec.mkdir(parents=True)
        (ws.programs / "bin").mkdir()
        shutil.copy(BUILD / "bin" / program, ws.programs / "bin")
        for real in (BUILD / "libexec/agentd").iterdir():
            path, name = libexec / real.name, real.name.removeprefix("agentd-")
            if name in PROCS:
                path.write_text(CHILD.format(address=address, name=name))
                path.chmod(0o755)
            else:
                path.symlink_to(real)
        self.ws, self.peers = ws, []
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
            listener.bind(address)
            listener.settimeout(TIMEOUT)
            if terminal:
                self.terminal = ws.terminal(*arguments, program=program, **options)
                self.process = self.terminal.process
            else:
                self.process = ws.popen(*arguments, program=program, **options)
            for _ in children:
                name, [fd], _, _ = socket.recv_fds(listener, 64, 1)
                assert name.decode() in children
                self.peers.append(Peer(socket.socket(fileno=fd)))
                setattr(self, name.decode(), self.peers[-1])

    def close(self):
        """Returns what it wrote to standard error."""
        for peer in self.peers:
            peer.channel.shutdown(socket.SHUT_RDWR)  # the stand-in holds it too
            peer.close()
        return self.ws.finish(self.process).stderr


def skip_to(peer, name):
    """The fields of the next message of that name."""
    while (message := peer.receive())[0] != name:
        assert message[0] is not None, f"no {name} came"
    return message[1]


def deliver(peer, name, /, **values):
    """Send a message, and wait until it has been read."""
    peer.send(name, **values)
    wait_until(lambda: fcntl.ioctl(peer.channel, termios.TIOCOUTQ, bytes(4)) == bytes(4))


def at_the_prompt(ws, *arguments, **options):
    agentd = Supervisor(ws, SESSION, "--network", "none", "-o", "toolchains none", *arguments,
                        terminal=True, **options)
    agentd.policy.send("ready")
    agentd.tool.send("sandbox_ready", engine="none")
    agentd.terminal.prompt()
    return agentd


def in_a_reply(ws, text):
    """agentd at a terminal, which has shown this much of the model's reply."""
    agentd = at_the_prompt(ws)
    agentd.terminal.enter("go")
    skip_to(agentd.policy, "turn_start")
    agentd.llm.send("reply_begin")
    agentd.llm.send("reply_text", text=text)
    agentd.terminal.expect(text.strip())
    return agentd


def in_workspace(ws, name):
    """A file as the running command has it, before the gate has carried anything over."""
    return wait_until(lambda: list(ws.state.glob("workspaces/*/*/tree")))[0] / name
