/* Reading the system's and the user's configuration. */
#ifndef AGENTD_SETTINGS_H
#define AGENTD_SETTINGS_H

#include "agentd/places.h"
#include "lib/conf/conf.h"

/* What the command line says.  A zeroed one says nothing. */
struct settings {
	const char *file; /* -f */
	struct setting {
		const char *flag;
		char *text;
	} * lines;
	size_t count;
	bool keep_project; /* it is a session's, so "root" has had its say */
};

/* -o: a whole statement. */
void settings_add_line(struct settings *, const char *flag, const char *text);
/* A flag that stands for a statement: settings_add(s, "-m", "mode", optarg). */
void settings_add(struct settings *, const char *flag, const char *keyword,
    const char *value);
/*
 * The system's file, the user's, then the flags.  An error exits with 2.  Under
 * "root repository", the project in places becomes the whole repository.
 */
void settings_load(const struct settings *, struct places *, struct conf *);

#endif
