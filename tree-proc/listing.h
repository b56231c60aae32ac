/*
 * A folder as the store keeps it: its entries, sorted by name.  A snapshot is
 * a listing whose one entry is the project.  A step's two snapshots hold only
 * what it changed, and the folders above; in version 1 they held everything.
 */
#ifndef TREE_LISTING_H
#define TREE_LISTING_H

#include "tree-proc/store.h"

#define LISTING_MAX (256 * MIB)

/* These numbers are stored. */
enum node_kind {
	NODE_FILE,
	NODE_LINK,
	NODE_FOLDER,
	/* Not covered: only the name is kept.  Version 1 made these. */
	NODE_GIT,
	NODE_IGNORED,
	NODE_SPECIAL,
	/* Likewise, though it may be a file or folder that was covered once. */
	NODE_UNREADABLE,
	NODE_DEEP,
	NODE_UNSAVED,
	NODE_UNAPPROVED,
	NODE_KINDS
};

struct node {
	struct str name; /* followed by a NUL */
	enum node_kind kind;
	unsigned mode;
	uint64_t size;
	bool ignored; /* it is in an ignored folder */
	/*
	 * Version 1 kept a file's inode and times, and a folder's time of birth
	 * as changed.  Now the first two are 0, and modified is the file's
	 * place when those of its step are ordered by time.
	 */
	uint64_t inode;
	uint64_t changed;
	uint64_t modified;
	/* Of the contents, the link's target or the listing. */
	struct hash hash;
};

/* Zero it before use. */
struct listing {
	struct buf bytes;
	struct node *nodes;
	size_t count;
};

/* Two listings, read side by side.  Zero it before use. */
struct listing_pair {
	struct listing old, new;
	size_t old_at, new_at;
};

/* These take NULL for "nothing there". */
static inline bool
node_is_folder(const struct node *node)
{
	return node != NULL && node->kind == NODE_FOLDER;
}

static inline bool
node_is_leaf(const struct node *node)
{
	return node != NULL && node->kind < NODE_FOLDER;
}

static inline bool
node_is_uncovered(const struct node *node)
{
	return node != NULL && node->kind > NODE_FOLDER;
}

static inline bool
node_is_unknown(const struct node *node)
{
	return node != NULL && node->kind >= NODE_UNREADABLE;
}

/* A folder's hash covers times and inodes, so equal contents can differ. */
bool node_same(const struct node *, const struct node *);
/* Why a kind is not covered. */
const char *node_reason(enum node_kind);
void node_encode(struct buf *, const struct node *);
/* The cursor fails if the fields make no sense.  The name is not checked. */
void node_decode(struct cursor *, struct node *);

/* Fill nodes from bytes.  False unless all names are plain and in order. */
bool listing_decode(struct listing *);
/* Anything but a folder has an empty listing. */
bool listing_load(struct listing *, struct store *, const struct node *);
void listing_free(struct listing *);
/* The project's own entry in a snapshot.  Its name is ".". */
bool listing_top(struct store *, const struct hash *snapshot, struct node *);

bool listing_pair_load(struct listing_pair *, struct store *,
    const struct node *old, const struct node *new);
/* The next name whose nodes are not the same.  Either may be NULL. */
bool listing_pair_next(
    struct listing_pair *, const struct node **old, const struct node **new);
void listing_pair_free(struct listing_pair *);

#endif
