"""agentd-policy by itself, with the test in the place of each peer.  Nothing is dialed or run."""
import graphlib
import select
import subprocess

import pytest

from harness.audit import PROCS, fields
from harness.phases import Alone, Table
from harness.workspace import BUILD, SOURCE, TIMEOUT

TOOL, WEB, BROKER = (PROCS.index(name) for name in ("tool", "web", "broker"))
FAILED, CANCELLED = 1, 2
NO, ONCE, SESSION, ALWAYS = range(4)
CREDENTIAL = 'credential api url https://api.test/v1 header "Authorization: Bearer" file /k env API'


class Policy(Alone):
    """With no channel to audit, it keeps no log."""

    def __init__(self):
        super().__init__("policy", [name for name in PROCS if name not in ("audit", "policy")],
                         ["shell"], flags=1, session="s1", project="/p", home="/h",
                         hash_key="k" * 32)

    def configure(self, *statements, system=()):
        for layer, lines in [(1, system), (2, ["mode contained", CREDENTIAL, *statements])]:
            for line in lines:
                self.agentd.send("statement", layer=layer, line=1, file="test", text=line)
        self.agentd.send("start")

    def get_ready(self, sandbox=True):
        self.agentd.send("document", kind=0)
        for kind in (1, 2, 3, 4):
            self.tree.send("document", kind=kind)
        for holder in (self.llm, self.broker):
            holder.send("fingerprints_end")
        expect(self.agentd, "ready")
        if sandbox:
            self.tool.send("sandbox_ready", can_read_only=sandbox != "cannot confine")

    def start(self, *statements, system=(), sandbox=True):
        self.configure(*statements, system=system)
        self.get_ready(sandbox)
        self.agentd.send("turn_start", text="go")
        expect(self.llm, "prompt")
        expect(self.tree, "checkpoint_begin")

    def work(self, *statements, **options):
        self.start(*statements, **options)
        self.tree.send("checkpoint_ready", turn=1)

    def propose(self, tool="run_bash", conversation=0, **arguments):
        self.llm.send("call", conversation=conversation, id="c", tool=tool,
                      arguments=fields(*arguments.items()))

    def run_command(self, *statements):
        self.work(*statements)
        self.propose(command="work")
        return expect(self.tool, "run")["id"]

    def file_run(self):
        """The next run of a file tool, whose file is brought up to date first."""
        self.tree.send("file_ready", id=expect(self.tree, "file_refresh")["id"])
        return expect(self.tool, "run")

    def answer(self, answer, comment=""):
        question = expect(self.agentd, "ask")
        self.agentd.send("answer", id=question["id"], answer=answer, comment=comment)
        return question

    def result(self):
        return expect(self.llm, "call_result")["content"].decode()


def expect(peer, wanted):
    """Skip to the next message of that name; but never past one that lets something happen."""
    while (message := peer.receive())[0] != wanted:
        assert message[0] not in (None, "run", "grant", "fetch", "ask", "refusal"), message
    return message[1]


@pytest.fixture
def policy():
    process = Policy()
    yield process
    if process.process.returncode is None:
        assert process.close() == ""


IDLE = [("llm", "usage", {}), ("llm", "fingerprint", {"length": 9}),
        ("llm", "fingerprints_end", {}), ("llm", "prompt_done", {"outcome": 9}),
        ("llm", "call", {"id": "x" * 2000}), ("agentd", "call", {}), ("agentd", "turn_start", {}),
        ("agentd", "answer", {"id": 1, "answer": ONCE}), ("tool", "cancel", {}),
        ("tool", "run_result", {}), ("tool", "plan", {}), ("tool", "sandbox_ready", {}),
        ("tool", "connect", {"host": "a.test", "port": 80}), ("web", "page", {}),
        ("tree", "document", {"kind": 2}), ("tree", "file_ready", {}),
        ("tree", "instructions_found", {}), ("llm", "request", {"conversation": 1}),
        ("tree", "preview", {}),
        ("tree", "checkpoint_ended", {}), ("dial", "grant_done", {"holder": TOOL})]
BUSY = [("llm", "call", {"conversation": 1}), ("llm", "request", {}), ("llm", "prompt_done", {}),
        ("tool", "run_result", {"id": 99}), ("tree", "checkpoint_ready", {"turn": 1}),
        ("broker", "use", {"name": "other", "method": "GET", "path": "/"}),
        ("broker", "use", {"name": "api", "method": "GET /x", "path": "/"})]


@pytest.mark.parametrize("peer, name, values, busy",
                         [(*row, False) for row in IDLE] + [(*row, True) for row in BUSY])
def test_mediated_a_message_out_of_order_ends_the_session(policy, peer, name, values, busy):
    (policy.run_command if busy else policy.start)()
    getattr(policy, peer).send(name, **values)
    assert policy.process.wait(TIMEOUT) == 1
    assert f"{peer} sent {name}" in policy.close()


def enter(policy, phase):
    """Bring it into the phase, and see that it is there."""
    if phase in ("PHASE_STARTING", "PHASE_IDLE", "PHASE_COMMAND", "PHASE_ATTACHING"):
        policy.configure()
        if phase != "PHASE_STARTING":
            policy.get_ready()
        if phase == "PHASE_COMMAND":
            policy.agentd.send("turn_start", kind=1, text="ls")
            expect(policy.agentd, "show_call")
        if phase == "PHASE_ATTACHING":
            policy.agentd.send("turn_start", text="@a", mentions="a\0")
            expect(policy.tree, "checkpoint_begin")
        return
    hooks = ["hook before-finish true"] if phase == "PHASE_FINISHING" else []
    policy.start("limit turns 1", *hooks, sandbox=phase != "PHASE_CLOSED")
    if phase == "PHASE_FINISHING":
        policy.llm.send("prompt_done")
        expect(policy.agentd, "show_call")
    if phase in ("PHASE_REPLYING", "PHASE_REQUESTING"):
        policy.llm.send("request")
        expect(policy.llm, "request_answer")
    if phase == "PHASE_REQUESTING":
        policy.llm.send("usage", output_tokens=1)
        policy.llm.send("request")
        expect(policy.agentd, "ask")
    if phase == "PHASE_CALLING":
        policy.propose(command="ls")
        expect(policy.agentd, "show_call")
    if phase in ("PHASE_CLOSING", "PHASE_CLOSED"):
        policy.llm.send("prompt_done")
        expect(policy.tree, "checkpoint_end")
    if phase == "PHASE_CLOSED":
        policy.tree.send("checkpoint_ended")
        policy.tree.send("note")
        policy.tree.wait_until_read()


TABLE = Table("policy-proc/main.c", "handlers", "policy", [
    f"PHASE_{name}" for name in ("STARTING", "IDLE", "WORKING", "REQUESTING", "REPLYING",
                                 "CALLING", "COMMAND", "ATTACHING", "FINISHING", "CLOSING",
                                 "CLOSED")])


@pytest.mark.parametrize("phase, name", TABLE.wrong_phase())
def test_mediated_a_message_in_the_wrong_phase_ends_the_session(policy, phase, name):
    enter(policy, phase)
    TABLE.assert_refused(policy, name, "out of order")


@pytest.mark.parametrize("name", [name for _, name in TABLE.once()])
def test_mediated_a_message_that_comes_twice_ends_the_session(policy, name):
    if name == "fingerprints_end":
        policy.configure()
        TABLE.send(policy, name)
    else:
        policy.start()
    TABLE.assert_refused(policy, name, "twice")


def is_silent(peer):
    return not select.select([peer.channel], [], [], 0)[0]


def test_reading_calls_run_together_and_answer_in_order(policy):
    policy.work("deny read private")
    for path in ("a", "private", "b"):
        policy.propose("read_file", path=path)
    policy.propose(command="work")
    policy.propose("read_file", path="c")
    first, second = (policy.file_run()["id"] for _ in range(2))
    policy.tool.send("run_result", id=second, content="of b")
    policy.tool.wait_until_read()
    policy.tool.send("run_result", id=first, content="of a")
    assert [words in policy.result() for words in ("of a", "Denied", "of b")] == [True] * 3
    command = expect(policy.tool, "run")
    assert b"work" in command["arguments"]
    policy.tool.send("run_result", id=command["id"])
    assert b"path" in policy.file_run()["arguments"]
    shown = [policy.agentd.receive() for _ in range(9)]
    assert [name for name, _ in shown] == ["show_call", "show_result"] * 4 + ["show_call"]
    assert [values["subject"] for _, values in shown[::2]] == [
        b"a", b"private", b"b", b"work", b"c"]


def test_mediated_a_read_that_needs_approval_waits_for_those_before_it(policy):
    policy.work("ask read private")
    for path in ("a", "private", "b"):
        policy.propose("read_file", path=path)
    first = policy.file_run()["id"]
    policy.tree.send("file_ready", id=expect(policy.tree, "file_refresh")["id"])
    policy.llm.wait_until_read()
    policy.tool.send("run_result", id=first)
    assert [policy.agentd.receive()[0] for _ in range(3)] == [
        "show_call", "show_result", "show_call"]
    assert policy.answer(NO)["body"] == b"private"
    assert b"private" not in policy.file_run()["arguments"]


def test_a_cancel_stops_each_running_read(policy):
    policy.work()
    for path in "abc":
        policy.propose("grep", pattern=path)
    runs = [policy.file_run()["id"] for _ in range(3)]
    policy.agentd.send("cancel")
    assert [expect(policy.tool, "cancel")["id"] for _ in range(3)] == runs
    for run in reversed(runs):
        policy.tool.send("run_result", id=run, outcome=CANCELLED)
    assert all("cancelled" in policy.result() for _ in runs)


def test_too_many_calls_at_once_end_the_session(policy):
    policy.start()
    for _ in range(9):
        policy.propose("read_file", path="a")
    assert policy.process.wait(TIMEOUT) == 1 and "too many" in policy.close()


@pytest.mark.parametrize("link, words", [
    (".env", "@secret-files"), ("/p/sub/../.env", "@secret-files"), ("../x", "outside the project"),
    ("/etc/passwd", "outside the project"), ("/tmp/.env", "@secret-files")])
def test_contained_a_link_that_the_runner_reports_is_decided_anew(policy, link, words):
    policy.work()
    policy.propose("read_file", path="a")
    policy.tool.send("run_result", id=policy.file_run()["id"], outcome=FAILED, link=link)
    assert words in policy.result()
    assert is_silent(policy.tool)


def test_a_loop_of_links_ends(policy):
    policy.work()
    policy.propose("read_file", path="a")
    for _ in range(17):
        policy.tool.send("run_result", id=policy.file_run()["id"], outcome=FAILED,
                         link="a", content="a is a link")
    assert "a is a link" in policy.result()


@pytest.mark.parametrize("name", ["request", "call"])
def test_a_granted_request_must_be_paid_for(policy, name):
    policy.start()
    policy.llm.send("request")
    assert expect(policy.llm, "request_answer")["granted"] == 1
    policy.llm.send(name)
    assert policy.process.wait(TIMEOUT) == 1 and "usage" in policy.close()


def test_a_locked_limit_is_not_offered_for_extension(policy):
    policy.start(system=["limit turns 1", "lock limit turns"])
    for granted in (1, 0):
        policy.llm.send("request")
        assert expect(policy.llm, "request_answer")["granted"] == granted
        policy.llm.send("usage" if granted else "prompt_done", output_tokens=1)
    assert b"is locked" in expect(policy.agentd, "notice")["text"]


def test_fail_closed_nothing_runs_until_there_is_a_checkpoint(policy):
    policy.start()
    policy.propose(command="first")
    policy.tree.send("checkpoint_ready", turn=1, error="the store is full")
    assert "the store is full" in policy.result()
    policy.propose(command="second")
    expect(policy.tree, "checkpoint_begin")
    assert is_silent(policy.tool)
    policy.tree.send("checkpoint_ready", turn=1)
    assert b"second" in expect(policy.tool, "run")["arguments"]


def test_no_egress_one_answer_settles_a_destination_for_one_command(policy):
    serial = policy.run_command()
    for number, host in enumerate(["a.test", "b.test", "A.test.", "b.test", "not a host"]):
        policy.tool.send("connect", id=number, host=host, port=443)
    assert expect(policy.tool, "refusal")["id"] == 4
    assert policy.answer(ONCE)["body"] == b"a.test:443"
    assert policy.answer(NO, "use the mirror")["body"] == b"b.test:443"
    grants = [expect(policy.dial, "grant") for _ in range(2)]
    assert [(g["id"], g["host"], g["allow_private"]) for g in grants] == [
        (0, b"a.test", 0), (2, b"a.test", 0)]
    assert [expect(policy.tool, "refusal")["id"] for _ in range(2)] == [1, 3]
    policy.dial.send("grant_done", holder=TOOL, id=2, not_public=1, error="it is private")
    assert b"permit connect a.test:443" in expect(policy.tool, "refusal")["reason"]
    policy.tool.send("run_result", id=serial)
    result = policy.result()
    assert result.count("permit connect b.test:443") == 1 and "use the mirror" in result

    policy.propose(command="more")
    serial = expect(policy.tool, "run")["id"]
    policy.tool.send("connect", id=5, host="a.test", port=443)
    assert policy.answer(SESSION)["grant"] == b"connect a.test:443"
    expect(policy.dial, "grant")
    policy.tool.send("run_result", id=serial, lingering=1)
    policy.result()
    policy.tool.send("connect", id=6, host="a.test", port=443)
    assert expect(policy.dial, "grant")["id"] == 6


def test_no_egress_taint_reaches_requests_that_are_already_waiting(policy):
    policy.run_command('deny use "api POST *" when tainted')
    policy.broker.send("use", id=1, name="api", method="GET", path="/a")
    question = expect(policy.agentd, "ask")
    policy.broker.send("use", id=2, name="api", method="POST", path="/a")
    policy.agentd.send("answer", id=question["id"], answer=SESSION)
    assert question["grant"] == b"use api GET *"
    assert expect(policy.dial, "grant") == {
        "holder": BROKER, "id": 1, "port": 443, "allow_private": 1, "host": b"api.test",
        "forbidden": b""}
    assert b"when tainted" in expect(policy.broker, "refusal")["reason"]


def test_no_egress_a_cancel_refuses_a_bounded_queue_and_a_late_answer_is_void(policy):
    serial = policy.run_command()
    for number in range(321):
        policy.tool.send("connect", id=number, host=f"h{number}.test", port=80)
    assert b"too many" in expect(policy.tool, "refusal")["reason"]
    question = expect(policy.agentd, "ask")
    policy.agentd.send("cancel")
    policy.agentd.send("answer", id=question["id"], answer=SESSION)
    assert [expect(policy.tool, "refusal")["id"] for _ in range(320)] == list(range(320))
    expect(policy.tool, "cancel")
    policy.tool.send("run_result", id=serial, outcome=CANCELLED)
    assert "cancelled" in policy.result()
    assert is_silent(policy.dial)


def test_the_time_limit_stands_still_during_a_question(policy):
    policy.start("limit tool-time 2")
    policy.tree.send("checkpoint_ready", turn=1)
    policy.propose(command="work")
    serial = expect(policy.tool, "run")["id"]
    policy.tool.send("connect", id=1, host="a.test", port=80)
    question = expect(policy.agentd, "ask")
    assert not select.select([policy.tool.channel], [], [], 2.5)[0]
    policy.agentd.send("answer", id=question["id"], answer=ONCE)
    expect(policy.tool, "cancel")
    policy.tool.send("run_result", id=serial, outcome=CANCELLED)
    assert "timed out after 2 s" in policy.result()


@pytest.mark.parametrize("locations, words", [
    (["http://a.test/"] * 6, "more than 5 times"), (["file:///x"], "cannot be used"),
    (["http://10.0.0.1/"], "@non-public")])
def test_no_egress_an_owned_web_process_cannot_redirect_at_will(policy, locations, words):
    policy.start("permit fetch *")
    policy.propose("webfetch", url="http://a.test/")
    for location in locations:
        serial = expect(policy.dial, "grant")["id"]
        policy.dial.send("grant_done", holder=WEB, id=serial)
        expect(policy.web, "fetch")
        policy.web.send("page", id=serial, location=location)
    assert words in policy.result()
    assert is_silent(policy.dial)


def test_a_cancelled_fetch_does_not_wait_for_its_socket(policy):
    policy.start("permit fetch *")
    policy.propose("webfetch", url="http://a.test/")
    serial = expect(policy.dial, "grant")["id"]
    policy.agentd.send("cancel")
    assert "cancelled" in policy.result()
    policy.dial.send("grant_done", holder=WEB, id=serial)
    policy.llm.send("prompt_done")
    expect(policy.tree, "checkpoint_end")
    policy.tree.send("checkpoint_ended")
    assert expect(policy.agentd, "turn_end")["outcome"] == CANCELLED
    assert is_silent(policy.web)


def test_a_note_from_the_tree_reaches_the_model_once(policy):
    serial = policy.run_command()
    policy.tree.send("note", text="a file waits")
    policy.tool.send("run_result", id=serial)
    seen = policy.result()
    for _ in range(2):
        policy.propose("nothing")
        seen += policy.result()
    assert seen.count("<agentd:note>\na file waits\n") == 1


def test_a_bridge_taints_from_the_start(policy):
    policy.start("network bridge", "deny run * when tainted")
    policy.propose(command="ls")
    assert "when tainted" in policy.result()


def test_fail_closed_a_tool_that_ignores_a_cancel_ends_the_session(policy):
    policy.run_command()
    policy.agentd.send("cancel")
    expect(policy.tool, "cancel")
    assert policy.process.wait(30 + TIMEOUT) == 1
    assert "the sandbox did not stop within 30 seconds" in policy.close()


def test_an_approval_of_a_search_shows_its_pattern(policy):
    policy.work("ask read private")
    policy.propose("grep", pattern="pass.*", path="private")
    policy.tree.send("file_ready", id=expect(policy.tree, "file_refresh")["id"])
    question = policy.answer(NO)
    assert b"private" in question["title"] and question["body"] == b"pass.*"


def grant_request(policy, conversation=0):
    policy.llm.send("request", conversation=conversation)
    answer = expect(policy.llm, "request_answer")
    if answer["granted"]:
        policy.llm.send("usage", conversation=conversation, output_tokens=1)
    return answer


def test_notes_and_typed_words_go_with_the_next_request_once(policy):
    policy.start()
    policy.tree.send("note", text="a file waits")
    for text in ("use tabs", "and be brief"):
        policy.agentd.send("steer", text=text)
    policy.tree.wait_until_read()
    policy.agentd.wait_until_read()
    assert grant_request(policy)["content"] == (
        b"<agentd:note>\na file waits\n</agentd:note>\n"
        b"<agentd:user_input>\nuse tabs\n\nand be brief\n</agentd:user_input>")
    assert expect(policy.agentd, "steer_taken")["count"] == 2
    assert grant_request(policy)["content"] == b""


@pytest.mark.parametrize("sandbox, runs", [(True, True), ("cannot confine", False)])
def test_contained_looking_is_unasked_only_where_the_kernel_holds_it(policy, sandbox, runs):
    policy.work("mode default", sandbox=sandbox)
    policy.propose(command="git status && ls | sort")
    if runs:
        assert expect(policy.tool, "run")["read_only"] == 1
    else:
        policy.answer(ONCE)
        assert expect(policy.tool, "run")["read_only"] == 0


def test_a_look_that_had_to_write_is_put_to_the_user_the_next_time(policy):
    policy.work("mode default")
    policy.propose(command="git diff")
    policy.tool.send("run_result", id=expect(policy.tool, "run")["id"], exit_status=128,
                     content="lfs/tmp: Permission denied")
    assert "make the same call again" in policy.result()
    policy.propose(command="git diff")
    policy.answer(ONCE)
    assert expect(policy.tool, "run")["read_only"] == 0


def test_secrets_a_hidden_file_is_asked_for_only_once_it_is_approved(policy):
    policy.work("ask read private")
    for answer in (NO, ONCE):
        policy.propose("read_file", path="private")
        refresh = expect(policy.tree, "file_refresh")
        assert refresh["give"] == 0
        policy.tree.send("file_ready", id=refresh["id"], given=1, content="unasked")
        policy.answer(answer)
    give = expect(policy.tree, "file_refresh")
    assert (give["give"], give["path"]) == (1, b"private")
    policy.tree.send("file_ready", id=give["id"], given=1, content="approved")
    run = expect(policy.tool, "run")
    assert (run["has_given"], run["given"]) == (1, b"approved")


def start_delegates(policy, kind, count=1):
    for _ in range(count):
        policy.propose("delegate", task="look", kind=kind)
    return [expect(policy.llm, "prompt")["conversation"] for _ in range(min(count, 4))]


def test_a_fifth_delegate_waits_and_results_keep_their_order(policy):
    policy.work()
    assert start_delegates(policy, "explore", 5) == [1, 2, 3, 4]
    assert grant_request(policy, 4)["conversation"] == 4
    policy.llm.send("prompt_done", conversation=2, answer="of 2")
    name, prompt = policy.llm.receive()
    assert (name, prompt["conversation"]) == ("prompt", 5)
    for number in (5, 4, 3, 1):
        policy.llm.send("prompt_done", conversation=number, answer=f"of {number}")
    assert [f"of {number}\n" in policy.result() for number in range(1, 6)] == [True] * 5


def test_delegates_share_the_runner_and_the_fetcher(policy):
    policy.work("permit fetch *")
    for number in start_delegates(policy, "explore", 2):
        for _ in range(5):
            policy.propose("read_file", number, path="a")
    for _ in range(10):
        policy.tree.send("file_ready", id=expect(policy.tree, "file_refresh")["id"])
    runs = [expect(policy.tool, "run")["id"] for _ in range(8)]
    for number in start_delegates(policy, "web", 2):
        policy.propose("webfetch", number, url=f"http://h{number}.test/")
    first = expect(policy.dial, "grant")
    policy.agentd.send("history_redact")
    policy.llm.wait_until_read()
    expect(policy.agentd, "history_entry")
    assert is_silent(policy.tool) and is_silent(policy.dial)
    policy.tool.send("run_result", id=runs[0])
    expect(policy.tool, "run")
    policy.dial.send("grant_done", holder=WEB, id=first["id"], error="no such host")
    assert expect(policy.dial, "grant")["host"] == b"h4.test"


def test_a_web_delegate_gets_no_notes(policy):
    policy.work()
    [number] = start_delegates(policy, "web")
    policy.tree.send("note", text="a file waits")
    policy.tree.wait_until_read()
    assert grant_request(policy, number)["content"] == b""
    policy.propose("nothing", number)
    assert "a file waits" not in policy.result()


def test_secrets_instructions_are_redacted_on_their_way(policy):
    policy.start()
    policy.llm.send("instructions_get", path="src")
    assert expect(policy.tree, "instructions_get")["path"] == b"src"
    policy.tree.send("instructions_found", path="src/AGENTS.md", content="use ghp_" + "a1B2" * 9)
    assert expect(policy.llm, "instructions_found")["content"].startswith(b"use [REDACTED")


@pytest.mark.parametrize("system, offered",
                         [((), b'permit run "make *"\n'), (["lock permit"], b"")])
def test_always_is_not_offered_or_kept_under_a_lock(policy, system, offered):
    policy.work("mode default", system=system)
    policy.propose(command="make")
    assert policy.answer(ALWAYS)["rules"] == offered
    policy.tool.send("run_result", id=expect(policy.tool, "run")["id"])
    policy.propose(command="make")
    expect(*((policy.tool, "run") if offered else (policy.agentd, "ask")))


def test_no_egress_always_covers_a_registry_and_opens_no_private_address(policy):
    policy.run_command()
    for number, (host, rule) in enumerate([("pypi.org", "@pypi"), ("a.test", "a.test:443")]):
        policy.tool.send("connect", id=number, host=host, port=443)
        assert policy.answer(ALWAYS)["rules"].decode() == f"permit connect {rule}\n"
        expect(policy.dial, "grant")
    for number, host in enumerate(["files.pythonhosted.org", "a.test"], 2):
        policy.tool.send("connect", id=number, host=host, port=443)
        assert expect(policy.dial, "grant")["allow_private"] == 0


def test_a_lock_keeps_a_built_in_denial_from_being_softened(policy):
    policy.work("ask read @secret-files", system=["lock permit"])
    policy.propose("read_file", path=".env")
    result = policy.result()
    assert "Denied" in result and "can allow" not in result


def test_the_files_of_the_policy_process_call_one_way():
    defined, used = {}, {}
    for source in (SOURCE / "policy-proc").glob("*.c"):
        symbols = subprocess.check_output(
            ["nm", "-gP", BUILD / f"obj/policy-proc/{source.stem}.o"], text=True).splitlines()
        used[source.name] = [line.split()[0] for line in symbols if line.split()[1] == "U"]
        defined.update({line.split()[0]: source.name for line in symbols if line.split()[1] == "T"})
    calls = {name: {defined[symbol] for symbol in symbols if symbol in defined}
             for name, symbols in used.items()}
    assert list(graphlib.TopologicalSorter(calls).static_order())[-1] == "main.c"


def test_a_steered_mention_is_asked_about_before_a_limit_is(policy):
    policy.work("ask read private", "limit cost 1", "price input 1000000 output 0")
    policy.llm.send("request")
    expect(policy.llm, "request_answer")
    policy.llm.send("usage", input_tokens=2)
    policy.llm.send("request")
    assert b"as much again" in expect(policy.agentd, "ask")["title"]
    policy.agentd.send("steer", text="see @private", mentions="private\0")
    policy.tree.send("file_ready", id=expect(policy.tree, "file_refresh")["id"])
    assert b"private" in policy.answer(NO)["body"]
    assert b"as much again" in policy.answer(ONCE)["title"]
    assert b"see @private" in expect(policy.llm, "request_answer")["content"]
