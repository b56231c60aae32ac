"""Putting scripted MCP servers into a workspace's configuration."""
import json
import pathlib
import shutil

from . import mcp_server
from .model import call


def rewrite(ws, name, **script):
    """Change what a stdio server will do when it next starts."""
    (ws.root / "servers" / name / "script.json").write_text(json.dumps(script))


def trust(ws, name, answer="y\n", status=0, **options):
    result = ws.ctl("mcp", "trust", name, input=answer, **options)
    assert result.status == status, result.stderr
    return result


def add(ws, name, *grants, trusted=True, permitted=True, **script):
    """A stdio server.  Each grant is what follows "mcp NAME"."""
    folder = ws.root / "servers" / name
    folder.mkdir(parents=True)
    shutil.copy(mcp_server.__file__, folder / "server.py")
    rewrite(ws, name, **script)
    command = f"command python3 -IS {folder}/server.py {folder} ."
    ws.configure(*(f"mcp {name} {words}" for words in [command, f"mount {folder}", *grants]))
    if permitted:
        ws.configure(f'permit call "{name} *"')
    return trust(ws, name) if trusted else None


def run(code, name="s"):
    return call(f"mcp__{name}__run", code=code)


def offered(ws, request=-1):
    """The tools of servers in one of the model's requests, by name."""
    functions = [entry["function"] for entry in ws.model.requests[request]["tools"]]
    return {entry["name"]: entry for entry in functions if entry["name"].startswith("mcp_")}


def states(ws):
    return [(record["server"], record["state"]) for record in ws.log("mcp_server")]


def processes(word):
    """The command lines that have this word."""
    found = []
    for path in pathlib.Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [line for line in [path.read_bytes()] if word.encode() in line]
        except OSError:
            pass
    return found


class Remote(mcp_server.Server):
    """The same server as a route of the fixture net: Streamable HTTP."""

    def __init__(self, stream=True, token=None, **script):
        super().__init__(**script)
        self.stream, self.token = stream, token
        self.sessions = []
        self.live = None  # the session that has not expired

    def __call__(self, handler):
        if self.token is not None and handler.headers["Authorization"] != f"Bearer {self.token}":
            return handler.answer("who are you?", 401)
        if handler.command == "DELETE":
            return handler.answer()
        message, headers = json.loads(handler.body), {}
        self.handler = handler
        if message.get("method") == "initialize":
            self.sessions.append(f"session-{len(self.sessions)}")
            self.live = headers["Mcp_Session_Id"] = self.sessions[-1]
        elif self.script["version"] != mcp_server.MODERN:
            if handler.headers["Mcp-Session-Id"] is None:
                return handler.answer("no session", 400)
            if handler.headers["Mcp-Session-Id"] != self.live:
                return handler.answer("no such session", 404)
        if "id" not in message or "method" not in message:
            self.take(message, None)
            return handler.answer(status=202)
        sent = []
        if not self.stream:
            self.take(message, lambda **members: sent.append({"jsonrpc": "2.0", **members}))
            return handler.answer(json.dumps(sent[-1] if sent else {}),
                                  Content_Type="application/json", **headers)
        handler.begin(Content_Type="text/event-stream", Connection="close", **headers)
        self.take(message, lambda **members: handler.wfile.write(
            b"event: message\r\ndata: %s\r\n\r\n"
            % json.dumps({"jsonrpc": "2.0", **members}).encode()))
