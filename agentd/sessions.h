/* The folders under state/sessions: making, finding and locking one. */
#ifndef AGENTD_SESSIONS_H
#define AGENTD_SESSIONS_H

#include <sys/types.h>

#include <time.h>

#include "agentd/places.h"
#include "lib/base/buf.h"

#define SESSIONS_LOG "audit.jsonl"
#define SESSIONS_LOCK "lock"
/* In the state folder: a session's id is added each time that it is used. */
#define SESSIONS_ORDER "order"

struct session_entry {
	char *id;
	struct timespec written; /* its log's last change */
	size_t order;            /* 0 if the file of order does not name it */
};

/* Among which sessions "last" is the latest. */
enum session_scope {
	SESSIONS_RESUMABLE, /* the project's; if possible, one with a prompt */
	SESSIONS_HERE,      /* the project's, and those started in its folder */
	SESSIONS_ANYWHERE   /* those, or if there are none, all */
};

/* Every session that has a log, the latest first.  Returns how many. */
size_t sessions_list(const struct places *, struct session_entry **);
void sessions_free(struct session_entry *, size_t count);
/* The id that an id, a unique prefix or "last" names; or exit with 2. */
char *sessions_find(
    const struct places *, const char *name, enum session_scope);
/* Whether it is this project's, under its present name or an earlier one. */
bool sessions_in_project(const struct places *, const char *id);
/* That, or it was started in this folder of a larger project. */
bool sessions_are_here(const struct places *, const char *id);
/* The id of the store that holds its turns, to be freed; or NULL. */
char *sessions_store(const struct places *, const char *id);
/*
 * Use the session's own store and workspaces, if it is this project's or its
 * project is gone.  Otherwise false.
 */
bool sessions_adopt(struct places *, const char *id);

char *sessions_create(const struct places *);
/*
 * Note where a locked session runs, and make it the latest.  Returns the
 * descriptor with which sessions_touch() makes it the latest again.
 */
int sessions_begin(const struct places *, const char *id);
void sessions_touch(int order, const char *id);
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
