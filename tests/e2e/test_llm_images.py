"""Images in requests: on each API, within bounds, refused, and after a resume."""
import base64
import json

import pytest

from harness import call, error, images, reply, say
from harness.providers import APIS, speak

ONE, TWO = images.png(padding=b"one"), images.jpeg()


def part(api, kind, content):
    data = base64.b64encode(content).decode()
    url = f"data:image/{kind};base64,{data}"
    return {"chat": {"type": "image_url", "image_url": {"url": url}},
            "responses": {"type": "input_image", "image_url": url, "detail": "auto"},
            "anthropic": {"type": "image", "source": {
                "type": "base64", "media_type": f"image/{kind}", "data": data}}}[api]


def has(body, content):
    return base64.b64encode(content) in body


def run(ws, *flags):
    result = ws.run(*flags)
    assert result.status == 0, result.stderr
    return result


@pytest.mark.parametrize("api", APIS)
def test_an_attached_image_and_a_read_one_reach_the_model_and_survive_a_resume(ws, api):
    ws.configure(f"api {api}")
    ws.write("one.png", ONE)
    ws.write("two.jpg", TWO)
    ws.write("text", "words\n")
    ws.script(speak(api, calls=[("a", "read_file", '{"path": "two.jpg"}'),
                                ("b", "read_file", '{"path": "text"}')]),
              speak(api, "Seen."), speak(api, "Still."))
    run(ws, "-i", "one.png", "-p", "look")
    run(ws, "-r", "last", "-p", "again")
    _, second, resumed = (r.get("messages") or r["input"] for r in ws.model.requests)
    assert resumed[:len(second)] == second
    assert part(api, "png", ONE) in next(m for m in second if m.get("role") == "user")["content"]
    if api == "chat":
        assert [m["role"] for m in second[-3:]] == ["tool", "tool", "user"]
        parts = second[-1]["content"]
    elif api == "responses":
        parts = second[-2]["output"]
    else:
        parts = second[-1]["content"][0]["content"]
    assert "two.jpg" in parts[0]["text"] and parts[1] == part(api, "jpeg", TWO)


def test_each_format_is_known_by_its_header_and_measured(ws):
    makers = [images.png, images.jpeg, images.gif, images.webp]
    for make in makers:
        ws.write(make.__name__, make(640, 480))
        ws.write(make.__name__ + "-wide", make(8001, 1))
    results = ws.task(reply("", *(call("read_file", path=make.__name__ + end)
                                  for make in makers for end in ("", "-wide"))))
    assert all("640 by 480" in good and "8001x1" in wide
               for good, wide in zip(results[::2], results[1::2]))
    assert [p for p in ws.model.requests[-1]["messages"][-1]["content"] if p["type"] != "text"] == [
        part("chat", make.__name__, make(640, 480)) for make in makers]


@pytest.mark.parametrize("status, words", [
    (400, "Invalid request"), (500, "image input is not supported"), (413, "Too large")])
def test_a_refused_image_is_dropped_for_good_and_an_accepted_one_stays(ws, status, words):
    ws.write("one.png", ONE)
    ws.write("two.jpg", TWO)
    ws.script(call("read_file", path="two.jpg"), error(status, words), say("Blind."), say("ok"))
    result = run(ws, "-i", "one.png", "-p", "look")
    assert words in result.stderr and "going on without 1 image" in result.stderr
    run(ws, "-r", "last", "-p", "again")
    assert has(ws.model.bodies[1], TWO)
    for body in ws.model.bodies[2:]:
        assert has(body, ONE) and not has(body, TWO)
        assert b"You cannot see the image from two.jpg: the model server refused it" in body


def test_an_old_image_goes_only_if_the_server_blames_images(ws):
    ws.write("one.png", ONE)
    ws.script(say("Seen."), error(400, "Something else"),
              error(404, "No endpoints found that support image input"), say("ok"))
    run(ws, "-i", "one.png", "-p", "look")
    assert ws.run("-r", "last", "-p", "again").status == 1
    run(ws, "-r", "last", "-p", "again")
    assert [has(body, ONE) for body in ws.model.bodies] == [True, True, True, False]


def test_the_oldest_images_give_way_past_twenty(ws):
    files = [images.png(padding=b"%03d" % n) for n in range(21)]
    for n, content in enumerate(files):
        ws.write(f"{n}.png", content)
    ws.task(reply("", *(call("read_file", path=f"{n}.png") for n in range(20))),
            call("read_file", path="20.png"))
    assert all(has(ws.model.bodies[1], content) for content in files[:20])
    assert [has(ws.model.bodies[2], content) for content in files] == [False] * 11 + [True] * 10
    assert "image from 0.png: later images" in json.dumps(ws.model.requests[2])


def test_large_images_that_wait_behind_a_slow_search_all_arrive(ws):
    ws.write("a.png", images.png(padding=bytes(7 * 2**20 - 100)))
    ws.write("slow.txt", ("a" * 200 + "\n") * 15000)
    results = ws.task(reply("", call("grep", pattern=r"(a)\w*\1\d", path="slow.txt"),
                            *(call("read_file", path="a.png") for _ in range(7))))
    assert len(results) == 8 and len(ws.log("image")) == 7


def test_more_is_not_attached_than_a_request_can_carry(ws):
    ws.write("a.png", images.png(padding=bytes(6 * 2**20 - 100)))
    flags = ["-p", "look", *["-i", str(ws.project / "a.png")] * 3]
    ws.script(say("seen"))
    run(ws, *flags)
    assert ws.model.bodies[0].count(b"data:image/png") == 3
    refused = ws.run(*flags, *flags[-2:])
    assert refused.status == 2 and "more than 18 MiB together" in refused.stderr
