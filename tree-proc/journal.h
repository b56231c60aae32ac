/* A session's checkpoints, and which of them are undone. */
#ifndef TREE_JOURNAL_H
#define TREE_JOURNAL_H

#include "tree-proc/index.h"

#define JOURNAL_RECORD (1 + 8 + 8 + HASH_BYTES + SEAL_BYTES)

/* These numbers are stored. */
enum journal_kind {
	JOURNAL_RULES,   /* hash: version 1's ignore rules */
	JOURNAL_BEGIN,   /* number: the turn; value: step_kind; hash: before */
	JOURNAL_END,     /* value: how many changes; hash: after */
	JOURNAL_UNDOING, /* number: a step; value: the command's number */
	JOURNAL_UNDONE,  /* number: a step, here and below */
	JOURNAL_REDOING,
	JOURNAL_REDONE,
	JOURNAL_TOLD,    /* the model has heard of every undo and redo */
	JOURNAL_WAITING, /* value: how many changes wait; hash: their list */
	JOURNAL_EVICTED  /* the steps so far have made room in the store */
};

/* These too. */
enum step_kind {
	STEP_FILES,
	STEP_GAP, /* version 1: between turns, while a command ran on */
	STEP_GIT  /* before and after are both git's record */
};

struct journal_record {
	enum journal_kind kind;
	uint64_t number;
	uint64_t value;
	struct hash hash;
};

/*
 * A step begins applied.  An undo makes it partial, and then undone; a redo
 * makes it partial, and then applied.  Either can go on from partial.
 */
enum step_state {
	STEP_APPLIED,
	STEP_PARTIAL, /* an undo or redo was interrupted */
	STEP_UNDONE
};

/* From one snapshot to the next.  A step that changed nothing is not kept. */
struct step {
	uint64_t turn;
	enum step_kind kind;
	struct hash before, after;
	enum step_state state;
	uint64_t undo; /* which undo command took it back */
	bool untold;
};

struct journal {
	int folder; /* the session's, or -1 */
	int fd;
	uint64_t size;

	bool has_rules; /* version 1 began it */
	struct hash rules;
	struct step *steps;
	size_t count;
	bool is_open;
	struct step open; /* begun, and not yet ended */
	uint64_t undos;
	bool has_waiting;
	struct hash waiting;
	bool evicted;
};

enum journal_access {
	JOURNAL_READ,
	JOURNAL_TRY,  /* to write; EBUSY at once if another process does */
	JOURNAL_WRITE /* likewise after a wait; it is made if need be */
};

#define JOURNAL_CLOSED ((struct journal){ .folder = -1, .fd = -1 })

/* Apply records, up to a torn last one.  False if they make no sense. */
bool journal_decode(struct journal *, struct str records);
void journal_encode(struct buf *, const struct journal_record *);

/* False with errno set, as in store.h.  ENOENT: it has no checkpoints. */
bool journal_open(
    struct journal *, int store, const char *session, enum journal_access);
/* Put a record on disk, and apply it. */
bool journal_add(struct journal *, const struct journal_record *);
/* Likewise for the two records of a step. */
bool journal_add_step(struct journal *, const struct step *, uint64_t changes);
void journal_close(struct journal *);

#endif
