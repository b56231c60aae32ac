# Unit tests (cmocka) and end-to-end tests (pytest).
ALL_LIBS = -lcurl -ljson-c -lgumbo -lpcre2-8 -ledit -lmd -lm $(COMMON_LIBS) -pthread
UNIT_TESTS = $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/*.c))
JOBS = $(shell nproc)

# cmocka 2 deprecates macros whose replacements cmocka 1 lacks.
$(BUILD)/obj/tests/unit/%.o: SOURCE_FLAGS += -DCMOCKA_DISABLE_DEPRECATION_WARNINGS

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(BUILD)/modules.a
	@mkdir -p $(@D)
	$(LINK) -pie $(INSTRUMENT) -o $@ $^ -lcmocka $(ALL_LIBS)

test: test-unit test-e2e

test-unit: $(UNIT_TESTS)
	@failed=; for test in $(UNIT_TESTS); do echo "$$test"; $$test || failed="$$failed $$test"; done; \
		[ -z "$$failed" ] || { echo "failed:$$failed" >&2; exit 1; }

# Other makefiles add the programs that end-to-end tests need as prerequisites.
test-e2e: all
	AGENTD_BUILD=$(abspath $(BUILD)) AGENTD_DYNAMIC_RUNNER=$(DYNAMIC_RUNNER) \
		$(PYTHON) -m pytest -n $(JOBS) tests/e2e $(TESTFLAGS)

.PHONY: test test-unit test-e2e
