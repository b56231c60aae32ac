# See bench/README.md.  BENCH="calls start" chooses parts.
bench: all $(BUILD)/toolchains/detect
	+@AGENTD_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/e2e \
		$(PYTHON) -B bench/run.py $(BENCH)

.PHONY: bench
