"""Check our reading of each format against what we did not write: real servers and SDKs."""
import json
import os
import pathlib
import subprocess
import sys

import pytest

from harness.model import raw
from harness.providers import APIS, events, speak, stream

STREAMS = pathlib.Path(__file__).parents[1] / "fixtures/streams"
READER = pathlib.Path(__file__).parent / "harness/sdk_reader.py"
RECORDED = sorted(path.name for path in STREAMS.glob("*.sse"))


def read_with_agentd(ws, api, body):
    ws.write("add.sh", "the file's text\n")
    ws.write("greet.py", "Helo\n")
    ws.configure(f"api {api}", "mode acceptEdits")
    ws.script(raw(body), speak(api, "done"))
    result = ws.run("-p", "go")
    assert result.status == 0 and not ws.log("llm_call_error"), result.stderr
    return ws.log("llm_response")[0]


@pytest.mark.parametrize("name", RECORDED)
def test_a_real_servers_stream(ws, name):
    _, api, what = name.removesuffix(".sse").split("-")
    reply = read_with_agentd(ws, api, (STREAMS / name).read_bytes())
    assert reply["input_tokens"] > 400 and reply["output_tokens"] > 20
    results = ws.log("tool_result")
    if what == "text":
        assert len(reply["text"]) > 50 and not results
    elif what == "empty":
        assert not results and b"it was malformed" in ws.model.bodies[1]
    elif what == "edit":
        assert ws.read("greet.py") == "Hello\n"
    else:
        [result] = results
        assert ("the file's text" if what == "call" else "cut off") in result["content"]


def scripted(api):
    calls = [("a", "read_file", '{"path": "add.sh"}'), ("b", "grep", '{"pattern": "\\u00e9\\""}')]
    return events(*stream(api, "Let me look.", calls, "hmm"))


@pytest.mark.parametrize("name", [*APIS, *(name for name in RECORDED if "-cut" not in name)])
def test_the_vendors_sdk_reads_a_stream_as_we_do(ws, name, sdk_python):
    api = name if name in APIS else name.split("-")[1]
    body = scripted(api) if name in APIS else (STREAMS / name).read_bytes()
    ws.script(raw(body))
    theirs = json.loads(subprocess.check_output([sdk_python, READER, api, ws.model.url], env={}))
    ours = read_with_agentd(ws, api, body)
    assert theirs == {
        "text": ours["text"], "usage": [ours["input_tokens"], ours["output_tokens"]],
        "calls": [[c["id"], c["tool"], json.loads(c["arguments"])] for c in ours["calls"]]}


@pytest.fixture(scope="module")
def sdk_python():
    """$AGENTD_SDK_PYTHON may name an interpreter that has the SDKs; then nothing is skipped."""
    if "AGENTD_SDK_PYTHON" in os.environ:
        return os.environ["AGENTD_SDK_PYTHON"]
    if subprocess.run([sys.executable, "-c", "import openai, anthropic"],
                      capture_output=True).returncode:
        pytest.skip("the openai and anthropic packages are not installed")
    return sys.executable
