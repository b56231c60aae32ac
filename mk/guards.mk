# Take each guard out in turn, and see that its test fails.  GUARDS=WORD chooses some.
test-guards:
	$(PYTHON) tests/guards/run.py $(GUARDS)

.PHONY: test-guards
