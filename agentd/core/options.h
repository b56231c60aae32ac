/* The command line of agentd(1). */
#ifndef AGENTD_CORE_OPTIONS_H
#define AGENTD_CORE_OPTIONS_H

#include "agentd/settings.h"

struct options {
	struct settings settings;
	const char *project; /* -C */
	const char *prompt;  /* -p */
	const char *resume;  /* -r */
	const char *replay;
	bool stream;  /* -j */
	bool check;   /* -n */
	bool verbose; /* -v */
};

/* Exits for --help, --version and bad usage. */
void options_parse(struct options *, int argc, char **argv);

#endif
