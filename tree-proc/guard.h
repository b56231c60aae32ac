/*
 * The files that the host would run and that are the user's own, as noted when
 * no command could be running.  Any other such file is a command's.
 */
#ifndef TREE_GUARD_H
#define TREE_GUARD_H

#include "tree-proc/listing.h"
#include "tree-proc/survey.h"

/* How long a sandbox may outlive its supervisor. */
#define GUARD_GRACE (10 * FOLDER_SECOND)

/* A file, under whatever name. */
struct identity {
	uint64_t inode;
	uint64_t born;
};

/* Zero it before use. */
struct identities {
	struct identity *each;
	size_t count;
};

void identities_add(struct identities *, const struct file_status *);
bool identities_have(const struct identities *, const struct file_status *);

struct known {
	char *path;
	struct identity identity;
	unsigned mode; /* with its type */
	uint64_t size;
	bool
	    mounted; /* read-only in the sandbox, so any change is the user's */
	struct hash digest;
	struct buf body; /* a small file's contents, or a link's target */
	bool seen;       /* by the sweep under way */
	bool displaced;  /* that sweep found something else at its path */
};

/* Zero it before use. */
struct guard {
	bool git_writable;
	struct buf filter_bytes;
	struct pathfilter *filter;
	struct buf targets;                       /* as in struct survey */
	struct shared_helper *spare_repositories; /* likewise */
	struct known *known;                      /* sorted by inode */
	size_t count;
	size_t body_bytes;
	uint64_t deadline; /* if not 0, what is newer is the user's */
	struct survey_memory memory;
	struct buf untold; /* lines that no supervisor was left to show */
};

/* Called for what is not the user's.  original is what it replaced, or NULL. */
typedef void guard_intruder(
    void *context, const struct survey_item *, const struct known *original);

/* False if the filter is malformed. */
bool guard_init(struct guard *, struct str write_filter, bool git_writable);
void guard_free(struct guard *);

/* Take all that is there now as the user's.  False with errno set. */
bool guard_learn(struct guard *, int project, const struct identities *mounted,
    const atomic_bool *cancel);
/* Take name, and all beneath it, as what the user wants at path. */
void guard_adopt(struct guard *, int at, const char *name, struct str path);
/* Find intruders, and then put back the small files that they replaced. */
bool guard_sweep(struct guard *, int project, bool thorough, guard_intruder *,
    void *context);
/* Whether a repository of the user's, which no checkpoint has, lies beneath. */
bool guard_holds_repository(const struct guard *, int at, const char *name);
/* For snapshot.admits. */
bool guard_admits(const void *guard, struct str path, const struct node *);
/* The hash of a file's contents or a link's target; else zeros. */
struct hash guard_digest(int at, const char *name, const struct file_status *);

void guard_encode(struct buf *, const struct guard *);
bool guard_decode(struct guard *, struct str);

#endif
