# The demonstration, installation, and the source tarball.
BINDIR = $(DESTDIR)$(PREFIX)/bin
LIBEXECDIR = $(DESTDIR)$(PREFIX)/libexec/agentd
SHAREDIR = $(DESTDIR)$(PREFIX)/share
DOCDIR = $(SHAREDIR)/doc/agentd
BASHDIR = $(SHAREDIR)/bash-completion/completions
ZSHDIR = $(SHAREDIR)/zsh/site-functions
MANUALS = $(notdir $(wildcard man/*.[157]))
manual_path = "$(SHAREDIR)/man/man$(subst .,,$(suffix $(1)))/$(1)"
DIST = agentd-$(VERSION)
# STRIP= installs the debugging symbols too.
STRIP = $(shell $(CC) -print-prog-name=strip)

demo: all
	@demo/run $(abspath $(BUILD))/bin/agentd

# agentd finds its helpers at ../libexec/agentd, so the layout is fixed.
install: all
	install -D -t "$(BINDIR)" $(filter $(BUILD)/bin/%,$(PROGRAMS))
	install -D -t "$(LIBEXECDIR)" $(filter $(LIBEXEC)/agentd-%,$(PROGRAMS))
	install -m 644 $(LIBEXEC)/empty "$(LIBEXECDIR)"
	$(foreach page,$(MANUALS),install -D -m 644 man/$(page) $(call manual_path,$(page)) &&) true
	install -D -m 644 -t "$(DOCDIR)/examples" examples/*
	install -D -m 644 completions/agentd.bash "$(BASHDIR)/agentd"
	ln -sf agentd "$(BASHDIR)/agentctl"
	install -D -m 644 completions/agentd.zsh "$(ZSHDIR)/_agentd"
ifneq ($(STRIP),)
	$(STRIP) "$(BINDIR)/agentd" "$(BINDIR)/agentctl" "$(LIBEXECDIR)"/agentd-*
endif

uninstall:
	rm -f "$(BINDIR)/agentd" "$(BINDIR)/agentctl" "$(ZSHDIR)/_agentd"
	rm -f "$(BASHDIR)/agentd" "$(BASHDIR)/agentctl"
	rm -f $(foreach page,$(MANUALS),$(call manual_path,$(page)))
	rm -rf "$(LIBEXECDIR)" "$(DOCDIR)"

# The committed tree, so that the same commit gives the same tarball.
dist:
	git archive --prefix=$(DIST)/ -o $(DIST).tar.gz HEAD

.PHONY: demo install uninstall dist
