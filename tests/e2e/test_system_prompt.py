"""What the first request tells the model."""
import datetime
import os
import re
import subprocess

import pytest

from harness import say
from harness.providers import APIS, speak


def prompt(ws, *flags):
    ws.script(say("ok"))
    assert ws.run(*flags, "-p", "go").status == 0
    return ws.model.requests[-1]["messages"][0]["content"]


@pytest.mark.parametrize("api", APIS)
def test_the_first_request_is_small_with_every_tool(ws, api):
    subprocess.run(["git", "init", "-q", ws.project], check=True)
    ws.script(speak(api, "ok"))
    assert ws.run("-o", f"api {api}", "--model", "gpt-5", "-m", "plan", "-p", "go").status == 0
    assert len(ws.model.requests[0]["tools"]) == 15 and len(ws.model.bodies[0]) < 10_000


def test_it_says_what_waits_for_the_user_and_how_ports_work(ws):
    text = prompt(ws)
    assert "All of git works; commits wait" in text and "reach the user as you go, but" in text
    assert "/publish PORT" in text and "/forward PORT" in text
    text = prompt(ws, "-o", "apply never", "-o", "git read-only", "-o", "forward 5432")
    assert "wait for the user's /apply" in text and "commits never reach the user" in text
    assert "Forwarded: 5432." in text


def test_it_leads_with_the_tools_at_hand(ws):
    assert prompt(ws, "--tools", "grep,edit_file,write_file").split("\n\n")[0].endswith(
        "You can:\n- read and search files: grep\n- create and edit files: write_file, edit_file")


def test_it_gives_the_date_mode_limits_and_programs(ws):
    text = prompt(ws, "-m", "acceptEdits", "--max-turns", "7", "--tool-timeout", "45")
    date = datetime.datetime.strptime(re.search(r"Today is (.*)\.", text)[1], "%A %Y-%m-%d")
    assert abs(date - datetime.datetime.now()) < datetime.timedelta(days=2)
    assert "Mode: acceptEdits." in text and "7 replies" in text
    assert "45 seconds for a command." in text
    assert "120 seconds for a command, or up to 1800" in prompt(ws)
    programs = re.search(r"Installed, among others: (.*)\.", text)[1].split(", ")
    assert "python3" in programs and all(
        os.path.exists(f"/usr/bin/{name}") or os.path.exists(f"/usr/local/bin/{name}")
        for name in programs)


def test_what_varies_by_project_or_day_comes_last(ws):
    ws.write("other/AGENTS.md", "Use tabs.")
    first, second = prompt(ws), prompt(ws, "-C", ws.project / "other")
    shared = os.path.commonprefix([first, second])
    assert shared.endswith(f"\nThe project is {ws.project}") and "Today" not in shared
