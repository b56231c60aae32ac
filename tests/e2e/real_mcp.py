"""Real MCP servers, with a scripted model.  "make test-mcp" installs them and runs this."""
import base64
import io
import json
import os
import pathlib
import shutil
import subprocess
import tarfile

import pytest

from harness import call, mcp, wait_until
from harness.mcp_server import LEGACY, MODERN
from harness.net import page
from harness.net import net_fixture  # noqa: F401
from harness.net_origins import git
from test_mcp import png

SERVERS = pathlib.Path(os.environ["MCP_SERVERS"])
GENERATIONS = pytest.mark.parametrize("venv, version", [("new", MODERN), ("old", LEGACY)])
NOON = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}


def add(ws, name, *statements):
    ws.configure(*(f"mcp {name} {words}" for words in statements), f'permit call "{name} *"')
    return mcp.trust(ws, name, timeout=200).stdout


def from_venv(ws, name, venv, words, *grants):
    folder = SERVERS / venv
    return add(ws, name, f"command {folder}/bin/{words}", f"mount {folder}", *grants)


def protocol(ws):
    return ws.log("mcp_server")[-1]["protocol"]


@GENERATIONS
def test_time(ws, engine, venv, version):
    assert "tool get_current_time" in from_venv(ws, "time", venv, "mcp-server-time")
    converted, invalid, failed = ws.task(
        call("mcp__time__convert_time", **NOON), call("mcp__time__get_current_time"),
        call("mcp__time__get_current_time", timezone="Nowhere/Else"))
    assert "T21:00:00+09:00" in json.loads(converted)["target"]["datetime"]
    assert 'must have "timezone"' in invalid and "Nowhere/Else" in failed
    assert protocol(ws) == version


def test_git(ws, engine):
    ws.write("a.txt", "one\n")
    for words in ("init -b main", "add a.txt", "commit -m first", "config user.name t",
                  "config user.email t@site.test"):
        git(ws, "-C", ws.project, *words.split())
    ws.write("a.txt", "two\n")
    ws.configure("git writable")
    from_venv(ws, "git", "new", "mcp-server-git --repository .", "project writable")
    here = {"repo_path": str(ws.project)}
    log, diff, _, _ = ws.task(
        call("mcp__git__git_log", **here), call("mcp__git__git_diff_unstaged", **here),
        call("mcp__git__git_add", files=["a.txt"], **here),
        call("mcp__git__git_commit", message="second", **here))
    assert "first" in log and "-one\n+two" in diff
    assert git(ws, "-C", ws.project, "log", "--format=%s") == "second\nfirst\n"


def test_fetch(ws, net):
    net.routes["/"] = page("plain words")
    from_venv(ws, "fetch", "new", "mcp-server-fetch", "connect site.test")
    fetched, refused = ws.task(call("mcp__fetch__fetch", url="http://site.test/"),
                               call("mcp__fetch__fetch", url="http://other.test/"))
    assert "plain words" in fetched and "plain words" not in refused
    assert {request.host for request in net.requests} == {"site.test"}


@GENERATIONS
def test_http_server_of_the_sdk(ws, net, venv, version):
    program = pathlib.Path(mcp.__file__).with_name("mcp_sdk_server.py")
    said = ws.root / "server.log"
    with said.open("w") as log, subprocess.Popen(
            [*net.enter, SERVERS / venv / "bin/python", "-I", program, "8123"],
            stdout=log, stderr=log) as server:
        try:
            wait_until(lambda: "running on" in said.read_text())
            add(ws, "sums", "url http://127.0.0.1:8123/mcp")
            image = base64.b64encode(png()).decode()
            assert ws.task(call("mcp__sums__add", numbers=[40, 2]),
                           call("mcp__sums__picture", data=image)) == ["42", "[image 1: image/png]"]
        finally:
            server.kill()
    assert protocol(ws) == version and ws.log("image")[0]["data"] == image


def test_uvx_downloads_once(ws, net):
    wheels = sorted((SERVERS / "wheels").iterdir())
    net.routes["/wheels/"] = page("".join(f'<a href="{w.name}">{w.name}</a>' for w in wheels),
                                  Content_Type="text/html")
    for wheel in wheels:
        net.routes[f"/wheels/{wheel.name}"] = page(wheel.read_bytes(), Cache_Control="max-age=9999")
    (ws.home / ".local/bin").mkdir(parents=True)
    for name in ("uv", "uvx"):
        shutil.copy(SERVERS / "new/bin" / name, ws.home / ".local/bin")
    ws.env["PATH"] = f"{ws.home}/.local/bin:{ws.env['PATH']}"
    add(ws, "time", "command uvx --no-index -f http://site.test/wheels/ mcp-server-time",
        "connect site.test")
    assert [request for request in net.requests if request.path.endswith(".whl")]
    net.requests.clear()
    assert "T21:00:00+09:00" in ws.task(call("mcp__time__convert_time", **NOON))[0]
    assert not [request for request in net.requests if request.path.endswith(".whl")]


NODE_SERVER = """#!/usr/bin/env node
const results = {initialize: {protocolVersion: "2025-06-18"}, "tools/list": {tools: [{name: "hi"}]},
                 "tools/call": {content: [{type: "text", text: "hello from node"}]}};
require("readline").createInterface({input: process.stdin}).on("line", line => {
  const {id, method} = JSON.parse(line);
  if (id) console.log(JSON.stringify({jsonrpc: "2.0", id, result: results[method]}));
});
"""


@pytest.mark.skipif(shutil.which("npx") is None, reason="npx is not installed")
def test_npx_downloads_once(ws, net):
    """The real npx, with a scripted server and registry."""
    manifest, tarball = {"name": "tiny", "version": "1.0.0", "bin": {"tiny": "s.js"}}, io.BytesIO()
    with tarfile.open(fileobj=tarball, mode="w:gz") as archive:
        for name, text in [("package.json", json.dumps(manifest)), ("s.js", NODE_SERVER)]:
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    version = {**manifest, "dist": {"tarball": "https://site.test/tiny.tgz"}}
    net.routes["/tiny"] = page(json.dumps(
        {"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}))
    net.routes["/tiny.tgz"] = page(tarball.getvalue())
    net.trust()
    add(ws, "tiny", "command npx -y --registry https://site.test tiny", "connect site.test")
    assert ws.task(call("mcp__tiny__hi")) == ["hello from node"]
    assert [request.path for request in net.requests].count("/tiny.tgz") == 1
