# The README's commands in fresh roots of other Debian releases.  Needs root.
#
#   make test-systems [SYSTEMS=testing] [TESTFLAGS='-k terminal'] [KEEP=1] [MIRROR=URL]
#
# It is not part of .ci/run, since testing changes from day to day.
SYSTEMS = bookworm trixie testing
SYSTEMS_DIR = /var/cache/agentd-systems

test-systems:
	@MAKEFLAGS=-j$(JOBS) tests/systems/run $(SYSTEMS_DIR) $(SYSTEMS)

.PHONY: test-systems
