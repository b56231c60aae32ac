"""agentctl mcp."""
import json
import pathlib
import shutil

import pytest

from harness import mcp
from harness.mcp import run
from harness.mcp_server import RUN, tool

SAMPLE = pathlib.Path(__file__).with_name("data") / "mcp-pin-1"


def listed(ws):
    return ws.ctl("mcp", "list").stdout


def test_only_a_yes_pins_a_server(ws):
    mcp.add(ws, "s", "env PASSWORD=never-on-disk", trusted=False)
    for answer in ("", "n\n", "yellow\n"):
        assert "nothing was pinned" in mcp.trust(ws, "s", answer, status=1).stderr
    assert listed(ws) == "s\tstdio\tit is not trusted yet\n"
    shown = mcp.trust(ws, "s", "y\r\n", cwd=ws.home).stdout
    assert "  command python3 -IS " in shown
    assert "\ntool run\n  | Evaluate Python.\n  schema {" in shown
    assert listed(ws) == "s\tstdio\ttrusted, with 1 tool\n"
    pin = shown.split()[-1]
    assert f"still trusted: pin {pin}" in mcp.trust(ws, "s", "").stdout
    assert f"\npin {pin}\n" in ws.ctl("mcp", "show", "s").stdout
    assert ws.task(run("1")) == ["1"] and ws.log("mcp_server")[0]["pin"] == pin
    assert not [file for file in ws.state.rglob("*")
                if file.is_file() and b"never-on-disk" in file.read_bytes()]


def test_a_change_shows_what_changed(ws):
    mcp.add(ws, "s", tools=[RUN, tool("edited", "One.\nTwo."), tool("old")])
    mcp.rewrite(ws, "s", tools=[tool("edited", "One.\nThree."), tool("added", "New."), RUN])
    shown = mcp.trust(ws, "s").stdout
    schema = 'schema {"type":"object"}'
    assert shown[shown.index("\nchanged"):shown.index("\nThe model")] == (
        f"\nchanged tool edited\n- | Two.\n  | One.\n+ | Three.\n  {schema}\n"
        f"\nnew tool added\n+ | New.\n+ {schema}\n\nremoved tool old\n- {schema}\n"
        "\n1 tool is unchanged.\n")


@pytest.mark.parametrize("grant",
                         ["connect site.test", "project writable", "env A=1", "mount /usr/share"])
def test_a_changed_statement_needs_trust_again_and_gets_a_new_home(ws, grant):
    mcp.add(ws, "s", start="open(os.path.expanduser('~/starts'), 'a').write('x')")
    ws.configure(f"mcp s {grant}")
    ws.task()
    assert "its statements have changed since it was trusted" in ws.last.stderr
    assert not mcp.offered(ws)
    assert f"\n+ {grant.partition('=')[0]}" in mcp.trust(ws, "s").stdout
    assert [path.read_text() for path in ws.state.rglob("starts")] == ["x", "x"]


def test_a_pin_of_the_first_format_opens_and_a_damaged_one_starts_nothing(ws):
    ws.configure("mcp clock command clock-server --utc", "mcp clock connect @pypi")
    shutil.copytree(SAMPLE, ws.state / "mcp/clock")
    assert "\ntool now\n  | The time.\n" in ws.ctl("mcp", "show", "clock").stdout
    ws.task()
    assert mcp.states(ws)[0] == ("clock", "started")
    [pin] = ws.state.glob("mcp/clock/*/pin")
    pin.write_bytes(pin.read_bytes()[:-2])
    ws.task()
    assert "damaged" in ws.last.stderr and mcp.states(ws) == [("clock", "untrusted")]


def test_a_server_that_cannot_run_says_why(ws):
    ws.configure("mcp s command no-such-program")
    said = mcp.trust(ws, "s", status=1).stderr
    assert "status 127" in said and "no-such-program" in said and "mcp NAME mount" in said
    assert ws.ctl("mcp", "trust", "t").status == ws.ctl("mcp", "trust").status == 2


def imported(ws, servers, status=0):
    text = servers if isinstance(servers, str) else json.dumps({"mcpServers": servers}, indent=1)
    file = ws.write("servers.json", "\ufeff" + text.replace("\n", "\r\n"))
    result = ws.ctl("mcp", "import", file)
    assert result.status == status, result.stderr
    return result


def statements(result):
    return [line for line in result.stdout.splitlines() if not line.startswith("#")]


def test_secrets_import_prints_statements_without_them(ws):
    venv = ws.root / "venv"
    (venv / "bin").mkdir(parents=True)
    (venv / "pyvenv.cfg").touch()
    result = imported(ws, {
        "time": {"command": "uvx", "args": ["mcp-server-time", "--local-timezone=Europe/Oslo"],
                 "env": {"LEVEL": "very high", "API_KEY": "hunter1",
                         "OPAQUE": "hunter2abcdefgh99999"}},
        "my db": {"command": f"{venv}/bin/db", "args": [
            "postgres://me:hunter3@db/x", "--token", "hunter4", "--api-key=hunter5", "-v"]},
        "docs": {"type": "http", "url": "https://api.test/mcp?key=hunter6",
                 "headers": {"Authorization": "Bearer hunter7"}},
        "old": {"type": "sse", "url": "https://api.test/sse"}})
    assert "hunter" not in result.stdout and statements(result) == [
        "mcp time command uvx mcp-server-time --local-timezone=Europe/Oslo",
        "mcp time connect @pypi", 'mcp time env "LEVEL=very high"',
        f"mcp my-db command {venv}/bin/db LEFT-OUT --token LEFT-OUT LEFT-OUT -v",
        f"mcp my-db mount {venv}", "mcp docs url https://api.test/mcp?LEFT-OUT"]
    assert "# mcp docs credential docs" in result.stdout and "HTTP+SSE" in result.stdout
    ws.configure(result.stdout)
    assert [line.split()[0] for line in listed(ws).splitlines()] == ["time", "my-db", "docs"]


def test_import_cannot_be_made_to_print_another_statement(ws):
    more = "\npermit run *"
    result = imported(ws, {"a" + more: {"command": "x", "env": {"A" + more: "1", "KEY" + more: ""}},
                           "b": {"command": "x", "args": [more]},
                           "c": {"url": "https://api.test/", "headers": {more: ""}}})
    assert statements(result) == ["mcp a-permit-run-- command x", "mcp c url https://api.test/"]
    assert "mcpServers" in imported(ws, "{}", 2).stderr
    for text in ("{ // a comment\n}", "// a comment\n{}"):
        error = imported(ws, text, 2).stderr
        assert "servers.json" in error and "no comments" in error
