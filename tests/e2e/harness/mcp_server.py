"""A scripted MCP server.  Run as a program, it speaks over stdio, as DIR/script.json says.

A script is a dict:
  version  the protocol that it speaks; MODERN by default
  probe    how an older one takes server/discover: "error", "silence" or "death"
  tools    its definitions; page is how many it lists at a time
  start    Python to run before it reads anything

Its tool "run" evaluates Python with this module's names, and so can misbehave in any way.  Any
other tool answers with its name and arguments.
"""
import json
import os
import pathlib
import socket
import subprocess
import sys
import threading
import time
import urllib.request

MODERN, LEGACY = "2026-07-28", "2025-11-25"
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
MODULES = {module.__name__: module for module in (json, os, socket, sys, time)}


def tool(name, description="", schema=None, **more):
    return {"name": name, "description": description, "inputSchema": schema or {"type": "object"},
            **more}


RUN = tool("run", "Evaluate Python.", {"type": "object", "required": ["code"],
                                       "properties": {"code": {"type": "string"}}})


def text(value):
    return {"content": [{"type": "text", "text": str(value)}]}


def sh(command):
    return subprocess.run(command, shell=True, text=True, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout


def get(url, **headers):
    try:
        return urllib.request.urlopen(urllib.request.Request(url, headers=headers)).read().decode()
    except urllib.error.HTTPError as error:
        return f"{error.code} {error.read().decode()}"
    except OSError as error:
        return f"failed: {error}"


class Server:
    def __init__(self, **script):
        self.script = {"version": MODERN, "probe": "error", "tools": [RUN], "page": 100, **script}
        self.received = []

    def wait_for(self, condition):
        while not (found := [message for message in self.received if condition(message)]):
            time.sleep(0.01)
        return found[0]

    def take(self, message, send):
        """Answer one message.  send takes a message's members."""
        self.received.append(message)
        if "id" in message and "method" in message:
            if answer := self.answer(message["method"], message.get("params", {}), send):
                send(id=message["id"], **answer)

    def answer(self, method, params, send):
        script, modern = self.script, self.script["version"] == MODERN
        if method == "server/discover" and not modern:
            if script["probe"] == "death":
                os._exit(1)
            return script["probe"] == "error" and {"error": {"code": -32602, "message": "what?"}}
        if modern and params.get("_meta", {}).get(VERSION_KEY) != MODERN:
            return {"error": {"code": -32022, "message": "wrong version"}}
        capabilities = {"tools": {"listChanged": True}}
        if method == "server/discover":
            return {"result": {"supportedVersions": [MODERN], "capabilities": capabilities,
                               "instructions": script.get("instructions")}}
        if method == "initialize":
            return {"result": {"protocolVersion": script["version"], "capabilities": capabilities}}
        if method == "tools/list":
            start = int(params.get("cursor", 0))
            end = start + script["page"]
            return {"result": {"tools": script["tools"][start:end],
                               "nextCursor": str(end) if end < len(script["tools"]) else None}}
        if method == "tools/call":
            return {"result": self.call(params, send)}
        return None

    def call(self, params, send):
        if params["name"] != "run":
            return text(f"{params['name']} {json.dumps(params['arguments'])}")
        try:
            value = eval(params["arguments"]["code"],
                         {**globals(), **MODULES, "server": self, "params": params, "send": send})
        except Exception as error:
            return {**text(repr(error)), "isError": True}
        return value if isinstance(value, dict) else text(value)


def main():
    server = Server(**json.loads(pathlib.Path(sys.argv[1], "script.json").read_text()))
    lock = threading.Lock()

    def send(**members):
        with lock:
            print(json.dumps({"jsonrpc": "2.0", **members}), flush=True)

    exec(server.script.get("start", ""))
    for line in sys.stdin:
        message = json.loads(line)
        if message.get("method") == "tools/call":
            threading.Thread(target=server.take, args=(message, send), daemon=True).start()
        else:
            server.take(message, send)


if __name__ == "__main__":
    main()
