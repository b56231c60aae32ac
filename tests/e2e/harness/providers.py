"""Streams in each provider's format, and servers that misbehave, as steps of a script."""
import json
import socket
import ssl
import struct
import subprocess

from .model import Step, raw

APIS = ["chat", "responses", "anthropic"]
STREAM_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n"


def events(*items):
    """Objects become events, and bytes are sent as they are."""
    def one(item):
        if isinstance(item, bytes):
            return item
        name = f"event: {item['type']}\n" if "type" in item else ""
        return f"{name}data: {json.dumps(item)}\n\n".encode()
    return b"".join(map(one, items))


def chunk(finish=None, **delta):
    return {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "scripted",
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def _halves(text):
    return [text[:len(text) // 2], text[len(text) // 2:]]


def _chat(text, calls, thought, cut):
    yield chunk(role="assistant")
    if thought:
        yield chunk(reasoning_content=thought)
    yield from (chunk(content=piece) for piece in _halves(text) if text)
    for index, (id, name, arguments) in enumerate(calls):
        yield chunk(tool_calls=[{"index": index, "id": id, "type": "function",
                                 "function": {"name": name, "arguments": ""}}])
        for piece in _halves(arguments):
            yield chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}])
    yield chunk("length" if cut else "tool_calls" if calls else "stop")
    yield {**chunk(), "choices": [], "usage": {
        "prompt_tokens": 1500, "completion_tokens": 20, "total_tokens": 1520,
        "prompt_tokens_details": {"cached_tokens": 1000}}}
    yield b"data: [DONE]\n\n"


def _responses(text, calls, thought, cut):
    items = []
    if thought:
        items.append({"type": "reasoning", "id": "rs_1", "encrypted_content": "SIGNED",
                      "summary": [{"type": "summary_text", "text": thought}]})
    if text:
        items.append({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed",
                      "phase": "commentary" if calls else "final_answer",
                      "content": [{"type": "output_text", "text": text, "annotations": []}]})
    items += [{"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name,
               "arguments": arguments} for id, name, arguments in calls]
    response = {"id": "resp_1", "object": "response", "model": "scripted", "output": []}
    yield {"type": "response.created", "response": response}
    for index, item in enumerate(items):
        at = {"output_index": index, "item_id": item["id"]}
        blank = {"reasoning": {"summary": [], "encrypted_content": "EARLY"},
                 "message": {"content": []}, "function_call": {"arguments": ""}}[item["type"]]
        yield {"type": "response.output_item.added", **at, "item": {**item, **blank}}
        if item["type"] == "message":
            at["content_index"] = 0
            yield {"type": "response.content_part.added", **at,
                   "part": {"type": "output_text", "text": "", "annotations": []}}
        name, whole = {"reasoning": ("reasoning_summary_text", thought),
                       "message": ("output_text", text),
                       "function_call": ("function_call_arguments", item.get("arguments"))
                       }[item["type"]]
        for piece in _halves(whole):
            yield {"type": f"response.{name}.delta", **at, "delta": piece, "logprobs": []}
        yield {"type": "response.output_item.done", **at, "item": item}
    yield {"type": "response.incomplete" if cut else "response.completed", "response": {
        **response, "output": items,
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "usage": {"input_tokens": 1500, "output_tokens": 20,
                  "input_tokens_details": {"cached_tokens": 1000}}}}


def _anthropic(text, calls, thought, cut):
    blocks = []
    if thought:
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""},
                       [{"type": "thinking_delta", "thinking": p} for p in _halves(thought)]
                       + [{"type": "signature_delta", "signature": "SIGNED"}]))
        blocks.append(({"type": "redacted_thinking", "data": "HIDDEN"}, []))
    if text:
        blocks.append(({"type": "text", "text": ""},
                       [{"type": "text_delta", "text": p} for p in _halves(text)]))
    blocks += [({"type": "tool_use", "id": id, "name": name, "input": {}},
                [{"type": "input_json_delta", "partial_json": p} for p in _halves(arguments)])
               for id, name, arguments in calls]
    yield {"type": "message_start", "message": {
        "id": "msg_1", "type": "message", "role": "assistant", "model": "scripted", "content": [],
        "usage": {"input_tokens": 300, "cache_creation_input_tokens": 200,
                  "cache_read_input_tokens": 1000, "output_tokens": 1}}}
    yield {"type": "ping"}
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "usage": {"output_tokens": 20}, "delta": {
        "stop_reason": "max_tokens" if cut else "tool_use" if calls else "end_turn"}}
    yield {"type": "message_stop"}


def stream(api, text="", calls=(), thought="", cut=False):
    """A reply's events.  Each call is (id, tool, the text of its arguments)."""
    make = {"chat": _chat, "responses": _responses, "anthropic": _anthropic}[api]
    return list(make(text, calls, thought, cut))


def speak(api, *arguments, **options):
    return raw(events(*stream(api, *arguments, **options)))


def unframed(play):
    """A stream with no length: play(handler) writes it, and then the connection closes."""
    def step(handler):
        handler.close_connection = True
        handler.wfile.write(STREAM_HEAD)
        play(handler)
    return Step(step)


def reset_after(body):
    def play(handler):
        handler.wfile.write(body)
        handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        socket.close(handler.connection.detach())
    return unframed(play)


def serve_pages(model, pages):
    """Answer every GET, and a POST outside /v1, from pages: a path's JSON, or a step.

    Returns a list that gains (method, path, headers, body) for each such request.
    """
    asked = []

    class Handler(model._server.RequestHandlerClass):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            asked.append((self.command, self.path, self.headers, body))
            page = pages.get(self.path, raw(b"404 page not found", 404, "text/plain"))
            (page if isinstance(page, Step) else raw(json.dumps(page).encode())).play(self)

        def do_POST(self):
            super().do_POST() if self.path.startswith("/v1/") else self.do_GET()
    model._server.RequestHandlerClass = Handler
    return asked


def serve_tls(model, folder, name="IP:127.0.0.1"):
    """Make the scripted model speak HTTPS.  Returns its URL and its certificate's path."""
    key, certificate = folder / "server.key", folder / "server.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:prime256v1", "-nodes", "-days", "2", "-subj", "/CN=test",
                    "-addext", f"subjectAltName={name}", "-keyout", key, "-out", certificate],
                   check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    accept = model._server.get_request

    def get_request():
        connection, address = accept()
        return context.wrap_socket(connection, server_side=True), address
    model._server.get_request = get_request
    return model.url.replace("http:", "https:"), certificate
