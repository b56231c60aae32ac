# Programs through which tests compare our parsers with git's and shfmt's.
ORACLE_TOOLS = $(BUILD)/tools/shell_dump $(BUILD)/tools/ignore_walk

$(BUILD)/tools/shell_dump: $(filter-out %/main.o,$(call objects,parse-proc/shell))
$(ORACLE_TOOLS): $(BUILD)/tools/%: $(BUILD)/obj/tests/tools/%.o $(BUILD)/common.a
	@mkdir -p $(@D)
	$(LINK) -pie $(INSTRUMENT) -o $@ $(filter %.o,$^) $(BUILD)/common.a $(COMMON_LIBS)

test-e2e: $(ORACLE_TOOLS)
