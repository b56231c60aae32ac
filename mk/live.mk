# A real model fixes a failing test.  Not part of "make test", nor of CI.
#
#   make test-live URL=http://localhost:8080/v1 MODEL=name [API=chat]
#       [LIVE_FLAGS='-o "effort low"']
#
# The key, if one is needed, comes from AGENTD_API_KEY.
API = chat

test-live: all
	@test -n "$(URL)" && test -n "$(MODEL)" || \
	    { echo "usage: make test-live URL=... MODEL=... [API=chat|responses|anthropic]" >&2; exit 2; }
	$(PYTHON) tests/live/fix_a_test.py $(BUILD)/bin/agentd \
	    --url '$(URL)' --model '$(MODEL)' -o 'api $(API)' $(LIVE_FLAGS)

.PHONY: test-live
