/* The command line of agentd(1). */
#ifndef AGENTD_CORE_OPTIONS_H
#define AGENTD_CORE_OPTIONS_H

#include "agentd/settings.h"

#define OPTIONS_IMAGES_MAX 16

struct options {
	struct settings settings;
	const char *project; /* -C */
	const char *prompt;  /* -p */
	const char *resume;  /* -r */
	const char *replay;
	const char *task; /* the first message at the prompt */
	const char *images[OPTIONS_IMAGES_MAX]; /* -i */
	size_t image_count;
	bool stream;  /* -j */
	bool check;   /* -n */
	bool verbose; /* -v */
};

/* Exits for --help, --version and bad usage. */
void options_parse(struct options *, int argc, char **argv);

#endif
