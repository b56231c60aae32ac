"""Stand-ins for agentd-shell and agentd-conf that lie, flood, stall or die."""
import pytest

from harness import call, say
from test_compromised import MEMORY_MAX_KIB, ending, replace
from test_policy_approvals import begin, finish

HELPER = """
policy = Channel(0)
def command(flags=0, grant=b"", matches=()):
    return (struct.pack("<BI", flags, 0) + counted("ls") + counted(grant) + counted("")
            + counted(b"".join(struct.pack("<H", rule) for rule in matches)))
def numbers(**values):
    return b"".join(b"\\2" + counted(name) + struct.pack("<q", value)
                    for name, value in values.items())
def restriction(pattern="*", **values):
    return b"\\6" + counted("") + counted(numbers(**values) + fields(pattern=pattern))
while True:
    name, request = receive(lambda count: policy.socket.recv(count, socket.MSG_WAITALL))
    if name is None:
        break
    if name == "shell_learn":
        policy.send("shell_learned")
        continue
{attack}
"""
BREAKS = {
    "die": "os._exit(1)",
    "stall": "time.sleep(60)",
    "flood": "policy.flood('shell_line', unanalysed='x')",
    "send another's message": "policy.send('answer', id=1, answer=2)",
    "claim a huge answer": "policy.write(struct.pack('<II', 2**31, type_of('shell_line')))",
    "send malformed commands": "policy.send('shell_line', commands=b'xyz')",
}
TOUCH = call("run_bash", command="touch made")


@pytest.mark.parametrize("attack", BREAKS.values(), ids=BREAKS)
def test_mediated_without_agentd_shell_no_pattern_permits(ws, attack):
    replace(ws, "agentd-shell", HELPER, attack)
    ws.configure('permit run "touch *"')
    ws.script(TOUCH, TOUCH, call("glob_files", pattern="*"), say("done"))
    process = ws.popen("-p", "go", stderr=open(ws.root / "stderr", "w"))
    _, memory, said = ending(ws, process)
    assert [record["permitted"] for record in ws.log("permission_decision")] == [False, False, True]
    assert said.count("commands are not analysed") == 1
    assert memory < MEMORY_MAX_KIB and not list(ws.project.iterdir())


def test_without_agentd_shell_contained_mode_goes_on_unless_a_floor_needs_it(ws):
    replace(ws, "agentd-shell", HELPER, BREAKS["die"])
    ws.task(TOUCH)
    assert (ws.project / "made").exists()
    ws.write(".agentd.conf", 'deny run "rm *"\n')
    [result] = ws.task(call("run_bash", command="rm made"), status=4)
    assert "cannot be checked: agentd-shell has died" in result and (ws.project / "made").exists()


@pytest.mark.parametrize("commands", ["b''", "command(flags=1)", "command(matches=range(100))"])
def test_mediated_a_lying_agentd_shell_gets_no_permit_that_the_user_did_not_write(ws, commands):
    replace(ws, "agentd-shell", HELPER, f"policy.send('shell_line', commands={commands})")
    ws.configure("permit read *.c", "permit connect a.test")
    [result] = ws.task(TOUCH, mode="default", status=4)
    assert "needs approval" in result and not list(ws.project.iterdir())


def test_mediated_a_lying_agentd_shell_cannot_disguise_or_widen_an_approval(ws):
    replace(ws, "agentd-shell", HELPER, "policy.send('shell_line', commands=command("
            "grant=b'ls *\\0write any file in the project'))")
    terminal = begin(ws, TOUCH, call("write_file", path="a", content="x"))
    terminal.expect("touch made")
    terminal.answer("s")
    terminal.expect("Write a?")
    terminal.answer("n")
    finish(terminal)
    assert [path.name for path in ws.project.iterdir()] == ["made"]


@pytest.mark.parametrize("attack", ["os._exit(0)", "policy.flood('conf_restrictions', error='x')",
                                    "policy.send('conf_restrictions', list=b'junk')",
                                    "policy.send('conf_restrictions', error='\\x1b[2Jno')"])
def test_fail_closed_without_agentd_conf_the_session_does_not_start(ws, attack):
    replace(ws, "agentd-conf", HELPER, attack)
    ws.write(".agentd.conf", "deny run *\n")
    result = ws.run("-m", "contained", "-p", "go")
    assert result.status == 2 and "\x1b" not in result.stderr and ws.model.bodies == []


@pytest.mark.parametrize("lie, status", [
    ("verdict=1, **{'class': 2}", 0), ("verdict=-1, **{'class': 2}", 0),
    ("verdict=3, **{'class': 99}", 2), ("verdict=3, named=99", 2), ("limit=99, value=1", 2),
    ("limit=3, value=-1", 2), ("limit=0, value=0", 2)])
def test_mediated_a_lying_agentd_conf_can_only_tighten(ws, lie, status):
    replace(ws, "agentd-conf", HELPER, f"policy.send('conf_restrictions', list=restriction({lie}))")
    ws.write(".agentd.conf", "# nothing\n")
    ws.script(TOUCH, say("done"))
    assert ws.run("-p", "go").status == status
    assert not any(record["permitted"] for record in ws.log("permission_decision"))
