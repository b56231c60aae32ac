# Small real projects, with the toolchains of whoever runs this.  Needs root, and
# so is not part of .ci/run.  tests/toolchains/conftest.py lists what it uses.
#
#   make test-toolchains [TESTFLAGS='-k rust']
test-toolchains: all $(BUILD)/toolchains/detect
	AGENTD_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -q -rfE -p no:cacheprovider \
		tests/toolchains $(TESTFLAGS)

$(BUILD)/toolchains/detect: $(BUILD)/obj/tests/toolchains/detect.o $(BUILD)/modules.a
	@mkdir -p $(@D)
	$(LINK) -pie $(INSTRUMENT) -o $@ $^ $(ALL_LIBS)

.PHONY: test-toolchains
