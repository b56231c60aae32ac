"""The fixtures: ws, a workspace; and engine, which repeats a test on each engine."""
import collections
import os
import signal

import pytest

from harness import Workspace, engines
from harness.runner import starter

ENGINES = ["bwrap", "docker", "podman", "podman-rootless"]

# Under nohup, or in a script's background, the programs would inherit these as ignored.
signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.signal(signal.SIGINT, signal.default_int_handler)


def require(name):
    """Skip, naming the engine and the cause, unless it works here."""
    reason = engines.available()[name]
    if reason is not None:
        give_up = pytest.fail if os.environ.get("AGENTD_REQUIRE_ENGINES") == "1" else pytest.skip
        give_up(f"engine {name}: {reason}")


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture
def ws(request):
    name = request.getfixturevalue("engine") if "engine" in request.fixturenames else "bwrap"
    require(name)
    settings = engines.settings(name)
    workspace = Workspace(settings.statements, settings.env, settings.user)
    yield workspace
    workspace.close()


@pytest.fixture
def start(ws):
    """Starts an agentd-runner by itself."""
    yield from starter(ws.project)


@pytest.fixture
def runner(start):
    return start()


def pytest_terminal_summary(terminalreporter):
    """One line for each reason, however many tests it skipped."""
    reasons = collections.Counter(report.longrepr[2].removeprefix("Skipped: ")
                                  for report in terminalreporter.stats.get("skipped", []))
    for reason, count in sorted(reasons.items()):
        terminalreporter.write_line(f"SKIPPED [{count}] {reason}")
