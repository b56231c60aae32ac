"""agentd-mcp by itself, with the test in the place of its peers."""
import pytest

from harness import phases

PHASES = ["PHASE_WAITING", "PHASE_IDLE", "PHASE_CALLING"]
TABLE = phases.Table("mcp-proc/main.c", "handlers", "mcp", PHASES)


@pytest.mark.parametrize("phase, name", TABLE.wrong_phase())
def test_mediated_a_message_in_the_wrong_phase_ends_the_process(phase, name):
    client = phases.Alone("mcp", ["agentd", "policy", "dial", "mcp_tool"])
    client.agentd.send("start")
    client.agentd.send("mcp_pin")
    for step in ["mcp_start", "mcp_call"][:PHASES.index(phase)]:
        client.policy.send(step, tool="t", arguments="{}")
    TABLE.assert_refused(client, name, "out of order")
