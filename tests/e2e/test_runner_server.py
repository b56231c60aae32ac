"""The runner relays an MCP server's standard streams."""
import random


def start(runner, *words):
    runner.send("server_start", words="".join(word + "\0" for word in words))


def until_the_end(runner):
    output = b""
    while (message := runner.receive()).type == "server_data":
        output += message.bytes
    assert message.type == "server_ended"
    return output, message.status, message.errors


def test_bytes_pass_whole_and_the_end_comes_last(runner):
    data = random.Random(1).randbytes(2 << 20)
    start(runner, "sh", "-c", 'cat; seq 9999 >&2; echo "$0" >&2; exit 3', "two words")
    for at in range(0, len(data) + 1, 65536):
        runner.send("server_data", bytes=data[at:at + 65536])
    output, status, errors = until_the_end(runner)
    assert output == data and status == 3
    assert len(errors) == 4096 and errors.endswith(b"9999\ntwo words\n")


def test_a_server_that_has_ended_can_be_started_again(runner):
    start(runner, "sh", "-c", "sleep 600 & echo first")
    assert until_the_end(runner) == (b"first\n", 0, b"")
    runner.send("server_data", bytes="late")
    start(runner, "sh", "-c", "while pgrep sleep >&2; do :; done; cat; echo second")
    runner.send("server_data")
    assert until_the_end(runner)[:2] == (b"second\n", 0)


def test_a_missing_program_is_named(runner):
    start(runner, "no-such-server")
    _, status, errors = until_the_end(runner)
    assert status == 127 and b"cannot run no-such-server" in errors


def test_a_server_that_does_not_read_is_killed(runner):
    start(runner, "sleep", "600")
    for _ in range(140):
        runner.send("server_data", bytes=b"x" * 65536)
    _, status, errors = until_the_end(runner)
    assert status == 137 and b"does not read" in errors
