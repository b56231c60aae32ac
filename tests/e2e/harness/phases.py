"""Tests generated from the rows of a process's table of handlers.

A test file names the table and says how to bring the real program into each phase:

    TABLE = phases.Table("tree-proc/main.c", "handlers", "tree", ["PHASE_IDLE", "PHASE_TURN"])

    @pytest.mark.parametrize("phase, name", TABLE.wrong_phase())
    def test_mediated_a_message_in_the_wrong_phase_ends_the_session(tree, phase, name):
        enter(tree, phase)
        TABLE.assert_refused(tree, name, "out of order")

Table.once() likewise lists the messages that may come only once.  Alone runs a program with the
test in the place of each of its peers.
"""
import fcntl
import os
import re
import socket
import subprocess

from . import wire
from .audit import PROCS, Peer
from .workspace import BUILD, SOURCE, TIMEOUT


def route(name):
    """Who may send a message, and whether it carries a descriptor."""
    text = (SOURCE / "imsg/messages.def").read_text()
    senders, rest = re.search(rf"^MSG\({name},([^,]*),[^,]*,[^,]*,\s*(\w+)", text, re.M).groups()
    names = [sender.lower() for sender in re.findall(r"P\((\w+)\)", senders)]
    names += ["mcp", "mcp_tool"] if "P_MCP" in senders else []
    return names + (PROCS[1:] if "P_CHILDREN" in senders else []), rest == "WITH_FD"


class Table:
    """phases are all those that the process has, as the source spells them."""

    def __init__(self, path, variable, proc, phases):
        source = (SOURCE / path).read_text()
        body = re.search(rf"struct handler {variable}\[MSG_COUNT\] = \{{(.*?)\n\}};", source, re.S)
        rows = re.findall(r"\[MSG_(\w+)\]\s*=\s*\{\s*\w+,([^{}]*),\s*(ONCE|MANY)\s*\}", body[1])
        assert len(rows) == body[1].count("[MSG_"), "a row is not in the usual form"
        self.proc, self.phases = proc, phases
        self.rows = {name: (phases if "ANY_PHASE" in allowed else
                            re.findall(r"IN\(\s*(\w+)\)", allowed), times == "ONCE")
                     for name, allowed, times in rows}
        unknown = {phase for allowed, _ in self.rows.values() for phase in allowed} - set(phases)
        assert not unknown, f"the test does not know {unknown}"

    def wrong_phase(self):
        """(phase, name) for each phase in which each message may not come."""
        return [(phase, name) for name, (allowed, _) in self.rows.items()
                for phase in self.phases if phase not in allowed]

    def once(self):
        """(phase, name) for each message that may come only once, with a phase that allows it."""
        return [(allowed[0], name) for name, (allowed, once) in self.rows.items() if once]

    def send(self, program, name, sender=None, **values):
        """Send it from its first possible sender, with a descriptor if it needs one."""
        senders, has_fd = route(name)
        sender = sender or next(s for s in senders if s != self.proc and hasattr(program, s))
        with open(os.devnull) as null:
            getattr(program, sender).send(name, fd=null.fileno() if has_fd else None, **values)

    def assert_refused(self, program, name, why, sender=None, **values):
        self.send(program, name, sender, **values)
        assert program.process.wait(TIMEOUT) == 1
        assert f"sent {name}: {why}" in program.close()


class Alone:
    """A child of agentd, which has had its setup.  It has an attribute for each peer.

    The real program is started for each of the helpers.  The test sends statements and start.
    """

    def __init__(self, proc, peers, helpers=(), prefix=(), **setup):
        self.peers, self.helpers, far = [], [], {}
        for name in [*peers, *helpers]:
            ours, theirs = socket.socketpair()
            with theirs:
                far[3 + wire.PROCS.index(name)] = fcntl.fcntl(theirs, fcntl.F_DUPFD_CLOEXEC, 32)
            if name in helpers:
                with ours:
                    self.helpers.append(
                        subprocess.Popen([BUILD / f"libexec/agentd/agentd-{name}"], stdin=ours))
            else:
                self.peers.append(Peer(ours))
                setattr(self, name, self.peers[-1])
        moves = " ".join(f"{to}<&{fd} {fd}<&-" for to, fd in far.items())
        self.process = subprocess.Popen(
            ["bash", "-c", f'exec "$@" {moves}', "-", *prefix,
             BUILD / f"libexec/agentd/agentd-{proc}"],
            pass_fds=far.values(), stdin=subprocess.DEVNULL, stderr=subprocess.PIPE)
        for fd in far.values():
            os.close(fd)
        self.agentd.send("setup", peers=sum(1 << fd - 3 for fd in far), **setup)

    def close(self):
        """Returns what it wrote to standard error."""
        for peer in self.peers:
            peer.close()
        said = self.process.communicate(timeout=TIMEOUT)[1].decode()
        for helper in self.helpers:
            helper.wait(TIMEOUT)
        return said
