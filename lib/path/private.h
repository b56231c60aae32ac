/* The host's files and folders that no sandbox may be shown. */
#ifndef LIB_PATH_PRIVATE_H
#define LIB_PATH_PRIVATE_H

#include "lib/base/buf.h"

#define PRIVATE_CREDENTIALS "credentials"
#define PRIVATE_CONFIGURATION "agentd's configuration"
#define PRIVATE_STATE "agentd's logs and checkpoints"

struct private_visitor {
	const char *home;
	/* The value of an environment variable, or NULL. */
	const char *(*variable)(void *context, const char *name);
	/* The path may not exist.  what says what it holds. */
	void (*visit)(void *context, const char *path, const char *what);
	void *context;
};

void private_each(const struct private_visitor *);
/* Whether a folder holds or lies in one of them, or in own. */
bool private_overlaps(const char *folder, const char *home,
    struct str environment, const char *own);

#endif
