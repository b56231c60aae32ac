# Real MCP servers from PyPI.  Not part of "make test", nor of CI.
#
#   make test-mcp [MCP_SERVERS=folder] [TESTFLAGS=...]
#
# The folder is filled once, which needs pip to reach an index.
MCP_SERVERS = $(BUILD)/mcp-servers

$(MCP_SERVERS)/installed:
	$(PYTHON) -m venv $(@D)/new
	$(PYTHON) -m venv $(@D)/old
	$(@D)/new/bin/pip -q install mcp-server-time mcp-server-git mcp-server-fetch uv
	$(@D)/old/bin/pip -q install 'mcp<2' 'mcp-server-time<2026.8'
	$(@D)/new/bin/pip -q download -d $(@D)/wheels mcp-server-time
	touch $@

test-mcp: all $(MCP_SERVERS)/installed
	AGENTD_BUILD=$(abspath $(BUILD)) MCP_SERVERS=$(abspath $(MCP_SERVERS)) \
	    $(PYTHON) -m pytest -p no:cacheprovider $(TESTFLAGS) tests/e2e/real_mcp.py

.PHONY: test-mcp
