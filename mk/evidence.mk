# The tests again, in builds with sanitizers and with coverage.  Filters stay on.
SANITIZE = -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

test-sanitize:
	AGENTD_SANITIZED=1 $(MAKE) BUILD=$(BUILD)/sanitize CFLAGS='-O1 -g' \
		INSTRUMENT='$(SANITIZE)' DYNAMIC_RUNNER=1 test

# A confined process cannot write a profile as it exits, so the counters are
# mapped from their file at the start (%c).  Any user's process must reach it.
PROFILES = /tmp/agentd-profiles-$(shell id -u)
COVERED = $(BUILD)/coverage
LLVM = $(shell clang -print-prog-name=llvm-$(1))

coverage:
	rm -rf $(PROFILES) && mkdir -m 1777 $(PROFILES)
	$(MAKE) BUILD=$(COVERED) CC=clang CFLAGS='-O1' INSTRUMENT='-fcoverage-mapping \
		-fprofile-instr-generate=$(PROFILES)/%c%m.profraw \
		-mllvm -runtime-counter-relocation -Qunused-arguments' test
	$(MAKE) coverage-report

coverage-report:
	$(call LLVM,profdata) merge -o $(COVERED)/all.profdata $(PROFILES)/*.profraw
	$(call LLVM,cov) export -summary-only -instr-profile $(COVERED)/all.profdata \
		$(COVERED)/bin/agentd $$(printf -- '-object %s ' $(COVERED)/bin/agentctl \
		$$(ls $(COVERED)/libexec/agentd/agentd-* | grep -v runner) $(COVERED)/unit/*) | \
		$(PYTHON) tests/coverage.py

.PHONY: test-sanitize coverage coverage-report
