# agentd-tool masks a toolchain's credentials by mounting this empty one over it.
all: $(LIBEXEC)/empty
$(LIBEXEC)/agentd-tool: | $(LIBEXEC)/empty

$(LIBEXEC)/empty:
	@mkdir -p $(@D)
	install -m 644 /dev/null $@
