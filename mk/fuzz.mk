# libFuzzer targets, tests/fuzz/NAME.c, built by clang with ASan and UBSan.
#
#   make fuzz [FUZZ_TIME=seconds] [FUZZ_TARGETS="a b"]  search; -j runs several
#   make test-fuzz [FUZZ_TARGETS="a b"]                 replay tests/fuzz/corpus/
#
# A search adds to its own corpus under $(FUZZ_BUILD), and leaves any input that
# fails in $(FUZZ_BUILD)/findings/.  tests/fuzz/NAME.dict is used if it is there.
FUZZ_TIME = 300
FUZZ_ALL = $(patsubst tests/fuzz/%.c,%,$(wildcard tests/fuzz/*.c))
FUZZ_TARGETS = $(FUZZ_ALL)
FUZZ_CC = clang
FUZZ_BUILD = $(BUILD)/fuzz
FUZZ_FLAGS = -timeout=25 -rss_limit_mb=2048
FUZZ_SANITIZERS = -fsanitize=fuzzer-no-link,address,undefined \
	-fno-sanitize-recover=all -fno-omit-frame-pointer

# Made only by the make below, whose BUILD is $(FUZZ_BUILD).
$(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/modules.a
	@mkdir -p $(@D)
	$(LINK) $(INSTRUMENT) -fsanitize=fuzzer -o $@ $^ $(ALL_LIBS)

# Fortified functions would hide their accesses from ASan.
fuzz-build:
	@$(MAKE) --no-print-directory BUILD=$(FUZZ_BUILD) CC=$(FUZZ_CC) \
	    CFLAGS='-O1 -g' HARDENING='-fPIE -U_FORTIFY_SOURCE' \
	    INSTRUMENT='$(FUZZ_SANITIZERS)' \
	    $(addprefix $(FUZZ_BUILD)/fuzzers/,$(FUZZ_TARGETS))

fuzz: $(addprefix fuzz-search-,$(FUZZ_TARGETS))
test-fuzz: $(addprefix fuzz-replay-,$(FUZZ_TARGETS))

$(addprefix fuzz-search-,$(FUZZ_ALL)): fuzz-search-%: fuzz-build
	@mkdir -p $(FUZZ_BUILD)/corpus/$* $(FUZZ_BUILD)/findings
	@$(FUZZ_BUILD)/fuzzers/$* $(FUZZ_FLAGS) -max_total_time=$(FUZZ_TIME) \
	    -artifact_prefix=$(FUZZ_BUILD)/findings/$*- \
	    $(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) \
	    $(FUZZ_BUILD)/corpus/$* $(wildcard tests/fuzz/corpus/$*) \
	    >$(FUZZ_BUILD)/$*.log 2>&1 || \
	    { grep -av '^#[0-9]' $(FUZZ_BUILD)/$*.log | tail -n 80; exit 1; }
	@echo "$*: $$(grep -a '^Done' $(FUZZ_BUILD)/$*.log)"

$(addprefix fuzz-replay-,$(FUZZ_ALL)): fuzz-replay-%: fuzz-build
	@test -n "$(wildcard tests/fuzz/corpus/$*/*)" || \
	    { echo "tests/fuzz/corpus/$*/ has no input to replay" >&2; exit 1; }
	@$(FUZZ_BUILD)/fuzzers/$* $(FUZZ_FLAGS) tests/fuzz/corpus/$*/* \
	    >$(FUZZ_BUILD)/$*.replay 2>&1 || \
	    { tail -n 80 $(FUZZ_BUILD)/$*.replay; exit 1; }
	@echo "$*: $(words $(wildcard tests/fuzz/corpus/$*/*)) inputs replayed"

.PHONY: fuzz fuzz-build test-fuzz $(addprefix fuzz-search-,$(FUZZ_ALL)) \
	$(addprefix fuzz-replay-,$(FUZZ_ALL))
