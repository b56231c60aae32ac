# Checks of the source.  Each takes FILES="a.c b.py" to check only those.
#
#   make lint       layout, clang-tidy, shellcheck, flake8, mandoc, includes
#   make typecheck  every C file under gcc and clang, with warnings as errors
#   make format     rewrite the layout of the C files
FILES = $(shell find . -name .git -prune -o -name 'build*' -type d -prune -o \
	-path ./$(BUILD) -prune -o -name corpus -prune -o -name fixtures -prune -o \
	-name data -prune -o -type f -printf '%P\n' | sort)
CLANG_FORMAT = clang-format
CLANG_TIDY = clang-tidy
TYPECHECKERS = gcc clang

LINT_C = $(filter %.c,$(FILES))
LINT_C_AND_H = $(filter %.c %.h,$(FILES))
LINT_PYTHON = $(filter %.py,$(FILES))
LINT_MANUAL = $(filter %.1 %.5 %.7,$(FILES))
LINT_SHELL = $(shell awk 'FNR == 1 && /^.!.*[\/ ](ba)?sh$$/ { print FILENAME } \
	{ nextfile }' $(FILES) </dev/null) $(filter %.bash,$(FILES))
# Run a command on a list of files, unless it is empty.
on_files = $(if $(strip $(2)),$(1) $(2),true)
in_parallel = printf '%s\n' $(2) | xargs -r -P $(JOBS) -I {} $(1)

lint:
	@$(MAKE) --no-print-directory -k lint-format lint-includes lint-shell \
	    lint-python lint-manual lint-tidy

lint-format:
	@$(call on_files,$(CLANG_FORMAT) --dry-run -Werror,$(LINT_C_AND_H))

lint-includes:
	@$(call on_files,awk -f mk/includes.awk,$(filter-out tests/%,$(LINT_C_AND_H)))

lint-shell:
	@$(call on_files,shellcheck,$(LINT_SHELL))

lint-python:
	@$(call on_files,flake8 --max-line-length 100,$(LINT_PYTHON))

# "style" would also complain of pages that are not installed on this machine.
lint-manual:
	@$(call on_files,mandoc -Tlint -Wwarning,$(LINT_MANUAL))

lint-tidy:
	@$(call in_parallel,$(CLANG_TIDY) --quiet {} -- $(SOURCE_FLAGS) \
	    $(CPPFLAGS) -fno-caret-diagnostics,$(LINT_C))

typecheck: $(addprefix typecheck-,$(TYPECHECKERS))

$(addprefix typecheck-,$(TYPECHECKERS)): typecheck-%:
	@$(call in_parallel,$* $(SOURCE_FLAGS) $(CPPFLAGS) $(WARNINGS) -Werror \
	    -O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 -fsyntax-only {},$(LINT_C))

format:
	@$(call on_files,$(CLANG_FORMAT) -i,$(LINT_C_AND_H))

.PHONY: lint lint-format lint-includes lint-shell lint-python lint-manual \
	lint-tidy typecheck $(addprefix typecheck-,$(TYPECHECKERS)) format
