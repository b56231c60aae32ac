"""agentd-llm by itself: messages in the wrong phase, and the order of its calls."""
import socket

import pytest

from harness import phases
from harness.model import ScriptedModel, call, error, reply

ORDER = ["PHASE_KEYING", "PHASE_STARTING", "PHASE_IDLE", "PHASE_CLOSED", "PHASE_PROBING",
         "PHASE_LOADING", "PHASE_ASKING", "PHASE_REQUESTING", "PHASE_WAITING", "PHASE_CALLING"]
TABLE = phases.Table("llm-proc/main.c", "handlers", "llm", ORDER)
CONVERSATION = 0


@pytest.fixture
def llm():
    program = phases.Alone("llm", ["agentd", "policy", "dial"], hash_key=bytes(32), project="/p")
    program.model = ScriptedModel()
    yield program
    program.process.kill()
    program.process.wait()
    program.model.close()


def expect(peer, wanted):
    while (message := peer.receive())[0] != wanted:
        assert message[0] is not None
    return message[1]


def enter(llm, phase, step=None):
    lines = [f"url {llm.model.url}", *["limit context 9000"] * (phase != "PHASE_PROBING")]
    for line in lines:
        llm.agentd.send("statement", layer=2, line=1, file="conf", text=line)
    llm.agentd.send("start")
    if phase == "PHASE_KEYING":
        return
    llm.agentd.send("secrets_end")
    expect(llm.policy, "fingerprints_end")
    if phase == "PHASE_STARTING":
        return
    llm.policy.send("instructions", skills="s/SKILL.md\n\tdescription: A skill.\n")
    if phase in ("PHASE_IDLE", "PHASE_CLOSED"):
        llm.policy.send("prompt", kind=3)  # /clear, whose answer shows that it is ready
        expect(llm.policy, "prompt_done")
        return
    if phase == "PHASE_LOADING":
        llm.policy.send("prompt", content="<agentd:user_input>\n/s\n</agentd:user_input>")
        expect(llm.policy, "instructions_get")
        return
    llm.policy.send("prompt", conversation=CONVERSATION, content="go")
    if phase == "PHASE_PROBING":
        expect(llm.dial, "dial_model")
        return
    assert expect(llm.policy, "request")["conversation"] == CONVERSATION
    if phase == "PHASE_ASKING":
        return
    llm.policy.send("request_answer", conversation=CONVERSATION, granted=1)
    dialed = expect(llm.dial, "dial_model")
    if phase == "PHASE_REQUESTING":
        return
    llm.model.steps.append(step or (call("todo_list") if phase == "PHASE_CALLING" else
                                    error(429, "Busy", {"Retry-After": 100})))
    with socket.create_connection(("127.0.0.1", llm.model.port)) as connection:
        llm.dial.send("socket", fd=connection.fileno(), id=dialed["id"])
    assert expect(llm.policy, "usage")["conversation"] == CONVERSATION


# Until it has the key it reads only the supervisor, so policy's messages wait.
WRONG = [(phase, name) for phase, name in TABLE.wrong_phase() if phase != "PHASE_KEYING"]


@pytest.mark.parametrize("phase, name", WRONG)
def test_mediated_a_message_in_the_wrong_phase_ends_the_session(llm, phase, name):
    enter(llm, phase)
    conversation = 7 if phase == "PHASE_CLOSED" else CONVERSATION
    TABLE.assert_refused(llm, name, "out of order", conversation=conversation)


def test_secrets_a_second_key_ends_the_session(llm, tmp_path):
    enter(llm, "PHASE_KEYING")
    (tmp_path / "key").write_text("a key of some length")
    with open(tmp_path / "key") as key:
        llm.agentd.send("secret", fd=key.fileno())
    TABLE.assert_refused(llm, "secret", "twice")


@pytest.mark.parametrize("phase, name", [
    ("PHASE_ASKING", "request_answer"), ("PHASE_CALLING", "call_result")])
def test_mediated_an_answer_for_another_conversation_ends_the_session(llm, phase, name):
    enter(llm, phase)
    TABLE.assert_refused(llm, name, "out of order", conversation=CONVERSATION + 1)


def test_a_probe_can_be_cancelled(llm):
    enter(llm, "PHASE_PROBING")
    llm.policy.send("cancel")
    assert llm.policy.receive() == ("prompt_done", {"conversation": CONVERSATION, "outcome": 2,
                                                    "answer": b""})


def test_eight_calls_are_proposed_ahead_of_their_results(llm):
    enter(llm, "PHASE_CALLING", reply("", *(call(f"tool{i}") for i in range(10))))
    proposed = [expect(llm.policy, "call") for _ in range(8)]
    # It reads this only after it has sent all that it is going to.
    llm.policy.send("call_result", conversation=CONVERSATION)
    llm.policy.send("prompt")
    proposed += [values for _, values in iter(llm.policy.receive, (None, {}))]
    assert [(c["conversation"], c["tool"]) for c in proposed] == [
        (CONVERSATION, b"tool%d" % i) for i in range(9)]
