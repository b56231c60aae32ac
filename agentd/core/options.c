/* Parse the command line. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agentd/core/options.h"

#define SYNOPSIS                                                                         \
	"usage: agentd [-cjnv] [-C dir] [-f file] [-i image] [-m mode] [-o statement]\n" \
	"              [-p prompt] [-r session] [task]\n"

static const char help[] = SYNOPSIS
    "\n"
    "  -C dir        the project; default: the current directory\n"
    "  -c            continue this project's latest session\n"
    "  -f file       read this in place of your agentd.conf\n"
    "  -i image      attach an image to the first message\n"
    "  -j            with -p: print the log's records in place of the answer\n"
    "  -m mode       default, acceptEdits, contained, plan, dangerouslySkipPermissions\n"
    "  -n            check the configuration and exit; with -v, print it whole\n"
    "  -o statement  one more line of configuration\n"
    "  -p prompt     do one task and exit; - reads it from standard input\n"
    "  -r session    resume a session; last is this project's latest\n"
    "  -v            show the model's reasoning\n"
    "  --replay log  run a log's prompts and replies through today's rules\n"
    "  task          start at the prompt, with this as the first message\n"
    "\n"
    "Each of these stands for one statement of agentd.conf(5):\n"
    "  --url URL  --model NAME  --mode MODE  --tools A,B  --approve-plan\n"
    "  --engine NAME  --image NAME  --network proxy|none|bridge\n"
    "  --tool-timeout S  --llm-timeout S  --max-turns N  --max-tool-calls N\n"
    "  --max-context-tokens N  --max-cost-usd USD\n"
    "\n"
    "The manual is agentd(1).\n";

/* Flags whose argument is the last word of a statement. */
static const struct {
	const char *flag;
	const char *statement;
} shorthands[] = {
	{ "--mode", "mode" },
	{ "--model", "model" },
	{ "--url", "url" },
	{ "--engine", "engine" },
	{ "--image", "image" },
	{ "--network", "network" },
	{ "--tool-timeout", "limit tool-time" },
	{ "--llm-timeout", "limit model-time" },
	{ "--max-turns", "limit turns" },
	{ "--max-tool-calls", "limit tool-calls" },
	{ "--max-context-tokens", "limit context" },
	{ "--max-cost-usd", "limit cost" },
};

enum {
	OPTION_VERSION = 256,
	OPTION_REPLAY,
	OPTION_TOOLS,
	OPTION_APPROVE_PLAN,
	OPTION_SHORTHAND
};

static const struct option others[] = {
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, OPTION_VERSION },
	{ "replay", required_argument, NULL, OPTION_REPLAY },
	{ "tools", required_argument, NULL, OPTION_TOOLS },
	{ "approve-plan", no_argument, NULL, OPTION_APPROVE_PLAN },
	{ NULL, 0, NULL, 0 },
};

static void
add_tools(struct settings *settings, const char *list)
{
	struct str rest = str_from(list), name;
	struct buf line = { 0 };

	buf_add_text(&line, "tools");
	while (str_split(&rest, ',', &name)) {
		buf_add_byte(&line, ' ');
		conf_quote(&line, str_trim(name));
	}
	settings_add_line(settings, "--tools", line.ptr);
	buf_free(&line);
}

static void
apply(struct options *options, int option)
{
	struct settings *settings = &options->settings;

	switch (option) {
	case 'C':
		options->project = optarg;
		break;
	case 'c':
		options->resume = "last";
		break;
	case 'i':
		if (options->image_count == OPTIONS_IMAGES_MAX)
			fatal_status(STATUS_USAGE, "-i: more than %d images",
			    OPTIONS_IMAGES_MAX);
		options->images[options->image_count++] = optarg;
		break;
	case 'f':
		settings->file = optarg;
		break;
	case 'j':
		options->stream = true;
		break;
	case 'm':
		settings_add(settings, "-m", "mode", optarg);
		break;
	case 'n':
		options->check = true;
		break;
	case 'o':
		settings_add_line(settings, "-o", optarg);
		break;
	case 'p':
		options->prompt = optarg;
		break;
	case 'r':
		options->resume = optarg;
		break;
	case 'v':
		options->verbose = true;
		break;
	case 'h':
		fputs(help, stdout);
		exit(STATUS_OK);
	case OPTION_VERSION:
		puts("agentd " VERSION);
		exit(STATUS_OK);
	case OPTION_REPLAY:
		options->replay = optarg;
		break;
	case OPTION_TOOLS:
		add_tools(settings, optarg);
		break;
	case OPTION_APPROVE_PLAN:
		settings_add(settings, "--approve-plan", "approve-plan", "yes");
		break;
	case '?':
		fputs(SYNOPSIS, stderr);
		exit(STATUS_USAGE);
	default:
		settings_add(settings,
		    shorthands[option - OPTION_SHORTHAND].flag,
		    shorthands[option - OPTION_SHORTHAND].statement, optarg);
	}
}

void
options_parse(struct options *options, int argc, char **argv)
{
	struct option table[NITEMS(shorthands) + NITEMS(others)];
	int option;

	for (size_t i = 0; i < NITEMS(shorthands); i++)
		table[i] = (struct option){ shorthands[i].flag + 2,
			required_argument, NULL, OPTION_SHORTHAND + (int)i };
	memcpy(table + NITEMS(shorthands), others, sizeof(others));
	while ((option = getopt_long(
		    argc, argv, "C:cf:hi:jm:no:p:r:v", table, NULL)) != -1)
		apply(options, option);

	/* Without a terminal, what is piped in would count as typed. */
	if (optind == argc - 1 && options->prompt == NULL &&
	    options->replay == NULL && !options->check && isatty(STDIN_FILENO))
		options->task = argv[optind++];
	if (optind < argc)
		fatal_status(STATUS_USAGE,
		    "unexpected argument \"%s\"; give a task with -p, or alone at a terminal, in quotes",
		    argv[optind]);
	if (options->replay != NULL &&
	    (options->prompt != NULL || options->resume != NULL))
		fatal_status(STATUS_USAGE,
		    "--replay takes its prompts from the log; leave out -p and -r");
	if (options->stream && options->prompt == NULL &&
	    options->replay == NULL)
		fatal_status(STATUS_USAGE, "-j needs -p or --replay");
}
