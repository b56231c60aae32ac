# agentd-web's charset tables, made by a program that runs on the build machine.
CC_FOR_BUILD ?= cc
CHARSETS = $(BUILD)/charsets

$(CHARSETS)/generate: net-proc/web/tables/generate.c net-proc/web/charset.h
	@mkdir -p $(@D)
	$(CC_FOR_BUILD) -I. -o $@ $<

$(CHARSETS)/tables.c: $(CHARSETS)/generate
	$< >$@

$(CHARSETS)/tables.o: $(CHARSETS)/tables.c config.mk
	$(COMPILE) -c -o $@ $<

$(LIBEXEC)/agentd-fetch $(BUILD)/modules.a: $(CHARSETS)/tables.o
