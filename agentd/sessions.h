/* The folders under state/sessions: making, finding and locking one. */
#ifndef AGENTD_SESSIONS_H
#define AGENTD_SESSIONS_H

#include <sys/types.h>

#include <time.h>

#include "agentd/places.h"
#include "lib/base/buf.h"

struct session_entry {
	char *id;
	struct timespec written; /* its log's last change */
};

/* Every session that has a log, the latest first.  Returns how many. */
size_t sessions_list(const struct places *, struct session_entry **);
/*
 * The id that an id, a unique prefix or "last" names; or exit with 2.  "last"
 * is this project's latest, and with anywhere, failing that, any project's.
 */
char *sessions_find(const struct places *, const char *name, bool anywhere);
/* Whether its log starts with this project's id, or has no first line yet. */
bool sessions_in_project(const struct places *, const char *id);

char *sessions_create(const struct places *);
/* state/sessions/id/file, to be freed. */
char *sessions_path(const struct places *, const char *id, const char *file);
/* To append, or only to read.  Failure is fatal. */
int sessions_open_log(const struct places *, const char *id, bool append);

/* Hold the session until this process ends; fatal if another one does. */
void sessions_lock(const struct places *, const char *id);
/* The holder's pid; 0 for none; -1 if it is in another pid namespace. */
pid_t sessions_holder(const struct places *, const char *id);

/* Random bytes in hex, to be freed. */
char *random_hex(size_t bytes);

#endif
