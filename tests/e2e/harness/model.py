"""A scripted model behind the Chat Completions API, on a loopback port of its own.

A script is a list of steps, one for each request.  A step is what say(), call(), reply(),
raw(), error(), stall() or pause() returns, or a function from the request's body to one of those.
"""
import http.server
import itertools
import json
import socket
import threading
import time

_ids = itertools.count(1)


class Step:
    def __init__(self, play, calls=()):
        self.play = play
        self.calls = list(calls)


def _chunk(delta=None, finish=None, **more):
    choices = [{"index": 0, "delta": delta or {}, "finish_reason": finish}]
    return b"data: " + json.dumps({"choices": choices, **more}).encode() + b"\n\n"


def reply(text="", *calls, reasoning="", usage=None, pieces=1):
    """Text, then the calls of other steps.  usage is (input tokens, output tokens)."""
    calls = [c for step in calls for c in step.calls]

    def play(handler):
        size = max(1, -(-len(text) // pieces))
        body = [_chunk({"reasoning_content": reasoning})] if reasoning else []
        body += [_chunk({"content": text[i:i + size]}) for i in range(0, len(text), size)]
        body += [_chunk({"tool_calls": [{"index": i, "id": f"call_{next(_ids)}",
                                         "type": "function", "function": function}]})
                 for i, function in enumerate(calls)]
        tokens = usage or (handler.request_size // 4, 10)
        body.append(_chunk(finish="tool_calls" if calls else "stop",
                           usage={"prompt_tokens": tokens[0], "completion_tokens": tokens[1]}))
        handler.answer(200, "text/event-stream", b"".join(body) + b"data: [DONE]\n\n")
    return Step(play, calls)


def say(text, **options):
    return reply(text, **options)


def call(tool, raw_arguments=None, /, **arguments):
    """One call.  raw_arguments, if given, is sent as it is."""
    text = json.dumps(arguments) if raw_arguments is None else raw_arguments
    return reply("", Step(None, [{"name": tool, "arguments": text}]))


def raw(body, status=200, content_type="text/event-stream", headers=()):
    return Step(lambda handler: handler.answer(status, content_type, body, headers))


def error(status, message, headers=()):
    body = json.dumps({"error": {"message": message}}).encode()
    return raw(body, status, "application/json", headers)


def stall(text=""):
    """Start a reply, and say no more until the client goes away."""
    def play(handler):
        handler.begin_stream(text)
        handler.rfile.read(1)
    return Step(play)


def pause(before, wait, after):
    """An answer in two pieces, with a call of wait() between them."""
    def play(handler):
        handler.begin_stream(before)
        wait()
        handler.wfile.write(_chunk({"content": after}, "stop") + b"data: [DONE]\n\n")
    return Step(play)


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self, status, content_type, body, headers=()):
        lines = [f"HTTP/1.1 {status} Scripted", f"Content-Type: {content_type}",
                 f"Content-Length: {len(body)}", *(f"{k}: {v}" for k, v in dict(headers).items())]
        self.wfile.write("\r\n".join(lines + ["", ""]).encode() + body)

    def begin_stream(self, text):
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
                         b"Connection: close\r\n\r\n" + _chunk({"content": text}))
        self.close_connection = True

    def do_POST(self):
        self.request_size = int(self.headers["Content-Length"])
        body = self.rfile.read(self.request_size)
        if len(body) == self.request_size:
            self.server.model.take(body, self.headers).play(self)

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            pass

    def log_message(self, *arguments):
        pass


class ScriptedModel:
    def __init__(self):
        self.steps = []
        self.bodies = []
        self.headers = []
        self.times = []
        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.port = self._server.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}/v1"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    @property
    def requests(self):
        return [json.loads(body) for body in self.bodies]

    def take(self, body, headers):
        self.times.append(time.monotonic())
        self.headers.append(headers)
        self.bodies.append(body)
        step = self.steps.pop(0) if self.steps else error(400, "the script has ended")
        return step if isinstance(step, Step) else step(json.loads(body))

    def close(self):
        self._server.socket.shutdown(socket.SHUT_RDWR)  # wakes serve_forever at once
        self._server.shutdown()
        self._server.server_close()
