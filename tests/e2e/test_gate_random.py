"""Random changes by the user and the agent, interleaved, with kills at random moments.

Every write has content of its own, which names its writer.  So whose bytes are where can be told
from the trees alone, with no model of the gate.
"""
import itertools
import os
import random
import shutil
import time

import pytest

from harness.trees import Tree, picture

NAMES = ["a", "b", "c", "d e", "build", ".envrc", ".env"]
HELD = (b".envrc", b".env")


class Writer:
    def __init__(self, name, rng):
        self.name, self.rng, self.count = name, rng, itertools.count()

    def path(self, root):
        parts = [self.rng.choice(NAMES[:5]) for _ in range(self.rng.choice([0, 0, 1, 1, 2]))]
        return root.joinpath(*parts, self.rng.choice(NAMES))

    def change(self, root):
        """Returns the path that it changed, if it could."""
        path, text = self.path(root), f"{self.name}-{next(self.count)}"
        kind = self.rng.choice(["write"] * 5 + ["remove", "remove", "link", "folder"])
        try:
            if kind != "write" or path.is_symlink():
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else \
                    path.unlink(missing_ok=True)
            if kind != "remove":
                path.parent.mkdir(parents=True, exist_ok=True)
            if kind == "write":
                path.write_text(text)
            elif kind == "link":
                path.symlink_to(text)
            elif kind == "folder" and path.name not in (".env", ".envrc"):
                path.mkdir()
        except OSError:
            pass
        return path.relative_to(root)


def leaves(root):
    return {name: content for name, (_, content) in picture(root).items()
            if content is not None and not name.endswith(b".agentd-restore")}


def owner(content):
    return content.partition(b"-")[0]


class Trial:
    def __init__(self, ws, seed):
        self.ws, self.rng, self.turn = ws, random.Random(seed), 0
        self.user, self.agent = Writer("user", self.rng), Writer("agent", self.rng)
        ws.write(".gitignore", "build/\n")
        self.seen = set()     # what the agent had in its copy, and so could replace knowingly
        self.written = {}     # the user's files, less those that the user has since changed
        self.crossed = False
        self.user_acts(30)
        self.open(resume=False)

    def open(self, resume):
        self.tree = Tree(self.ws, resume=resume)
        self.tree.start()

    def user_acts(self, count):
        for _ in range(count):
            touched = b"./" + bytes(self.user.change(self.ws.project))
            self.written = {name: content for name, content in self.written.items()
                            if name != touched and not name.startswith(touched + b"/")}
            self.written.update((name, content) for name, content in leaves(self.ws.project).items()
                                if name == touched and owner(content) == b"user")

    def agent_acts(self):
        self.seen.update(leaves(self.tree.copy).values())
        path = self.agent.change(self.tree.copy)
        return self.rng.choice(["", "", str(path)])

    def check(self):
        found = leaves(self.ws.project)
        self.crossed |= b"agent" in map(owner, found.values())
        for name, content in found.items():
            assert not (name.endswith(HELD) and owner(content) == b"agent"), name
        for name, content in self.written.items():
            unseen = content not in self.seen or name.endswith(HELD)
            assert found.get(name) == content or not unseen, name

    def play_turn(self):
        """The user writes only while the gate rests, so that the test knows what was written."""
        self.turn += 1
        self.user_acts(self.rng.randrange(4))
        self.tree.begin(self.turn)
        self.user_acts(self.rng.randrange(4))
        sweeps = [self.agent_acts() for _ in range(self.rng.randrange(12))]
        for path in sweeps:
            self.tree.policy.send("sweep", path=path)
        if self.rng.random() < 0.4:
            self.tree.policy.send("checkpoint_end", turn=self.turn, changed=1)
            time.sleep(self.rng.random() ** 2 * 0.03)
            self.tree.process.kill()
            self.tree.close()
            self.check()
            self.user_acts(self.rng.randrange(3))
            self.open(resume=True)
        else:
            self.tree.end()
            self.check()


@pytest.mark.parametrize("seed", range(int(os.environ.get("AGENTD_SEEDS", 6))))
def test_gated_and_reversible_whatever_both_sides_do_and_whenever_it_is_killed(ws, seed):
    trial = Trial(ws, seed)
    for _ in range(12):
        trial.play_turn()
    trial.tree.begin(trial.turn + 1)
    trial.tree.end()
    assert trial.tree.job(Tree.FINISH) == ""
    trial.check()
    assert trial.crossed

    assert trial.tree.job(Tree.UNDO, 2**64 - 1) == ""
    trial.tree.close()
    found = leaves(ws.project)
    assert b"agent" not in map(owner, found.values())
    for name, content in trial.written.items():
        # The user may since have put a file where its folder was, or the other way round.
        assert found.get(name) == content or content in stored(ws), name


def stored(ws):
    return b"".join(pack.read_bytes() for pack in (ws.root / "store/packs").iterdir())
