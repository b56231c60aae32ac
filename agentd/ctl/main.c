/* agentctl: read, check, stop and undo agentd's sessions. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agentd/ctl/ctl.h"
#include "agentd/ctl/mcp.h"
#include "agentd/ctl/selftest.h"

#define SETTINGS "[-f file] [-m mode] [-o statement]"

static const struct command {
	const char *name;
	ctl_command *run;
	const char *flags;
	int min_arguments;
	int max_arguments;
	const char *usage;
	const char *summary;
} commands[] = {
	{ "setup", ctl_setup, ":f:", 0, 0, "[-f file]",
	    "write a first configuration" },
	{ "list", ctl_list, ":C:s:", 0, 0, "[-C dir] [-s text]",
	    "the sessions, the latest last, and the disk in use" },
	{ "show", ctl_show, ":C:v", 1, 1, "[-v] SESSION",
	    "a timeline of what happened" },
	{ "verify", ctl_verify, ":C:", 1, 2, "SESSION [HASH]",
	    "check that the log is unchanged" },
	{ "abort", ctl_abort, ":C:", 1, 1, "SESSION", "end a running session" },
	{ "prune", ctl_prune, ":", 1, 1, "DAYS",
	    "delete older sessions, and idle workspaces and homes" },
	{ "diff", ctl_diff, ":C:", 1, 2, "SESSION [TURN]",
	    "what changed, as a patch" },
	{ "apply", ctl_apply, ":C:f:o:", 1, INT_MAX, "SESSION [PATH ...]",
	    "take work that waits into the project" },
	{ "discard", ctl_discard, ":C:", 1, INT_MAX, "SESSION [PATH ...]",
	    "drop work that waits" },
	{ "undo", ctl_undo, ":C:", 1, 2, "SESSION [TURN]",
	    "take changes back" },
	{ "redo", ctl_redo, ":C:", 1, 1, "SESSION", "take the last undo back" },
	{ "rules", ctl_rules, ":C:f:o:", 0, 2, "[remove N | remove all]",
	    "what \"always\" has permitted in this project" },
	{ "home", ctl_home, ":C:f:o:", 0, 1, "[clear]",
	    "this project's private home, with its caches" },
	{ "mcp", ctl_mcp, ":C:f:o:", 1, 2,
	    "list | show NAME | trust NAME | import FILE",
	    "MCP servers; see agentd-mcp(7)" },
	{ "check", ctl_check, ":f:m:o:", 0, 0, SETTINGS,
	    "the verdict on each call on standard input" },
	{ "selftest", ctl_selftest, ":f:m:o:", 0, 0, SETTINGS,
	    "try what the processes and the sandbox must not do" },
};

static void
print_help(FILE *to)
{
	fputs("usage: agentctl COMMAND ...\n\n", to);
	for (size_t i = 0; i < NITEMS(commands); i++) {
		int used =
		    fprintf(to, "  %s %s", commands[i].name, commands[i].usage);

		if (used > 24) {
			fputc('\n', to);
			used = 0;
		}
		fprintf(to, "%*s%s\n", 26 - used, "", commands[i].summary);
	}
	fputs("\nSESSION is an id, a unique prefix of one, or last.\n"
	      "TURN is a number or all; the default is the last.\n"
	      "-C dir names the project, in place of the current folder.\n"
	      "The manual is agentctl(1).\n",
	    to);
}

_Noreturn static void
usage(const struct command *command)
{
	fatal_status(STATUS_USAGE, "usage: agentctl %s%s%s", command->name,
	    command->usage[0] != '\0' ? " " : "", command->usage);
}

static int
run(const struct command *command, int argc, char **argv)
{
	static struct ctl ctl;
	int option;

	while ((option = getopt(argc, argv, command->flags)) != -1) {
		if (option == 'f')
			ctl.settings.file = optarg;
		else if (option == 'm')
			settings_add(&ctl.settings, "-m", "mode", optarg);
		else if (option == 'o')
			settings_add_line(&ctl.settings, "-o", optarg);
		else if (option == 'C')
			ctl.folder = optarg;
		else if (option == 's')
			ctl.search = optarg;
		else if (option == 'v')
			ctl.verbose = true;
		else
			usage(command);
	}
	if (argc - optind < command->min_arguments ||
	    argc - optind > command->max_arguments)
		usage(command);
	ctl.arguments = argv + optind;
	ctl_init(&ctl);
	return ctl_finish(&ctl, command->run(&ctl));
}

static bool
asks_for_help(int argc, char **argv)
{
	return strcmp(argv[argc - 1], "--help") == 0 ||
	    strcmp(argv[argc - 1], "-h") == 0 || strcmp(argv[1], "help") == 0;
}

int
main(int argc, char **argv)
{
	if (argc < 2) {
		print_help(stderr);
		return STATUS_USAGE;
	}
	if (asks_for_help(argc, argv)) {
		print_help(stdout);
		return STATUS_OK;
	}
	if (strcmp(argv[1], "--version") == 0) {
		puts("agentctl " VERSION);
		return STATUS_OK;
	}
	for (size_t i = 0; i < NITEMS(commands); i++) {
		if (strcmp(argv[1], commands[i].name) == 0)
			return run(&commands[i], argc - 1, argv + 1);
	}
	fatal_status(STATUS_USAGE,
	    "unknown command \"%s\"; agentctl --help lists them", argv[1]);
}
