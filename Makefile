# GNU make.  Run ./configure first; HACKING.md lists the targets.
VERSION = 0.1.0
BUILD = build

ifeq ($(filter clean dist,$(MAKECMDGOALS)),)
ifeq ($(wildcard config.mk),)
$(error run ./configure first)
endif
endif
-include config.mk

WARNINGS = -Wall -Wextra -Wformat=2 -Wshadow -Wvla -Wundef -Wpointer-arith \
	-Wstrict-prototypes -Wmissing-prototypes -Wold-style-definition \
	-Wwrite-strings -Wimplicit-fallthrough $(WERROR)
HARDENING = -fPIE -fstack-protector-strong -fstack-clash-protection \
	-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 $(ARCH_CFLAGS)
SOURCE_FLAGS = -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	-DVERSION='"$(VERSION)"' -I. $(DEP_CFLAGS)
# INSTRUMENT is for sanitizers and coverage, which a static runner cannot take.
COMPILE = $(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(WARNINGS) $(HARDENING) \
	-ffunction-sections -fdata-sections $(CFLAGS) -MMD -MP
LINK = $(CC) $(CFLAGS) $(LDFLAGS) $(DEP_LDFLAGS) \
	-Wl,-z,relro,-z,now,-z,noexecstack,--as-needed,--gc-sections

LIBEXEC = $(BUILD)/libexec/agentd
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(addsuffix /*.c,$(1))))
static = $(patsubst $(BUILD)/obj/%,$(BUILD)/static/%,$(1))

COMMON = $(call objects,lib/* imsg sandbox)
COMMON_LIBS = -levent_core -lseccomp -lcap-ng -lsodium

.DEFAULT_GOAL = all
PROGRAMS =
MODULES = $(COMMON)

# $(call program,path,folders,libraries): each links only what it names.
define program
PROGRAMS += $(if $(wildcard $(firstword $(2))/main.c),$(1))
MODULES += $(filter-out %/main.o,$(call objects,$(2)))
$(1): $(call objects,$(2)) $(BUILD)/common.a
	@mkdir -p $$(@D)
	$$(LINK) -pie $$(INSTRUMENT) -o $$@ $$^ $(3) $$(COMMON_LIBS)
endef

$(eval $(call program,$(BUILD)/bin/agentd,agentd/core agentd/term agentd,-ledit))
$(eval $(call program,$(BUILD)/bin/agentctl,agentd/ctl agentd,-ljson-c))
$(eval $(call program,$(LIBEXEC)/agentd-audit,audit-proc,-ljson-c))
$(eval $(call program,$(LIBEXEC)/agentd-policy,policy-proc,))
$(eval $(call program,$(LIBEXEC)/agentd-llm,llm-proc,-lcurl -ljson-c))
$(eval $(call program,$(LIBEXEC)/agentd-tool,tool-proc tool-proc/launch tool-proc/relay,-lmd))
$(eval $(call program,$(LIBEXEC)/agentd-reaper,tool-proc/reaper,))
$(eval $(call program,$(LIBEXEC)/agentd-tree,tree-proc tree-proc/gate tree-proc/git,-lmd))
$(eval $(call program,$(LIBEXEC)/agentd-door,tree-proc/door,))
$(eval $(call program,$(LIBEXEC)/agentd-mcp,mcp-proc,-lcurl -ljson-c))
$(eval $(call program,$(LIBEXEC)/agentd-mcp-tool,mcp-proc/tool tool-proc/launch tool-proc/relay,-lmd))
$(eval $(call program,$(LIBEXEC)/agentd-schema,parse-proc/schema,-ljson-c -lpcre2-8 -lm))
$(foreach helper,shell conf diff markdown,\
    $(eval $(call program,$(LIBEXEC)/agentd-$(helper),parse-proc/$(helper),)))
$(eval $(call program,$(LIBEXEC)/agentd-html,parse-proc/html,-lgumbo))
$(eval $(call program,$(LIBEXEC)/agentd-dial,net-proc/dial,))
$(eval $(call program,$(LIBEXEC)/agentd-web,net-proc/wait,))
$(eval $(call program,$(LIBEXEC)/agentd-fetch,net-proc/web net-proc,-lcurl))
$(eval $(call program,$(LIBEXEC)/agentd-broker,net-proc/broker net-proc,-lcurl))

RUNNER = $(call objects,tool-proc/runner)
PROGRAMS += $(if $(wildcard tool-proc/runner/main.c),$(LIBEXEC)/agentd-runner)
MODULES += $(filter-out %/main.o,$(RUNNER))
RUNNER_LIBS = -lpcre2-8 -lseccomp -lsodium -pthread
# It is static so that it runs in any image.  DYNAMIC_RUNNER is for the
# sanitizers, and for systems without static libraries.
ifeq ($(DYNAMIC_RUNNER),)
$(LIBEXEC)/agentd-runner: $(call static,$(RUNNER)) $(BUILD)/common-static.a
	@mkdir -p $(@D)
	$(LINK) -static-pie -o $@ $^ $(RUNNER_LIBS)
else
$(LIBEXEC)/agentd-runner: $(RUNNER) $(BUILD)/obj/sandbox/sanitizer.o $(BUILD)/common.a
	@mkdir -p $(@D)
	$(LINK) -pie $(INSTRUMENT) -o $@ $^ $(RUNNER_LIBS)
endif

all: $(PROGRAMS)

$(BUILD)/common.a: $(COMMON)
$(BUILD)/common-static.a: $(call static,$(COMMON))
$(BUILD)/modules.a: $(sort $(MODULES))
$(BUILD)/%.a:
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/obj/%.o: %.c config.mk
	@mkdir -p $(@D)
	$(COMPILE) $(INSTRUMENT) -c -o $@ $<

ifeq ($(INSTRUMENT),)
$(BUILD)/static/%.o: $(BUILD)/obj/%.o
	@mkdir -p $(@D)
	ln -f $< $@
else
$(BUILD)/static/%.o: %.c config.mk
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<
endif

clean:
	rm -rf $(BUILD)

include $(wildcard mk/*.mk)
-include $(shell find $(BUILD)/obj $(BUILD)/static -name '*.d' 2>/dev/null)

.PHONY: all clean
.SECONDARY:
.DELETE_ON_ERROR:
