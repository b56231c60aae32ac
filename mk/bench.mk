# See bench/README.md.  BENCH="calls start" chooses parts.
bench: all
	@AGENTD_BUILD=$(abspath $(BUILD)) $(PYTHON) -B bench/run.py $(BENCH)

.PHONY: bench
