/*
 * The intent check: does a call reach for something that the user never asked
 * for?  Only what the user typed counts as asking.  Pure.
 */
#ifndef POLICY_INTENT_H
#define POLICY_INTENT_H

#include "lib/net/url.h"
#include "policy-proc/line.h"

#define INTENT_TYPED_MAX (128 * KIB) /* older words are forgotten */
#define INTENT_FILTER_BITS (4 * MIB)
#define INTENT_KNOWN_MAX 1024
#define INTENT_COMMAND_MIN 10 /* anything shorter is common, not copied */

/* A zeroed intent has seen nothing.  Forgetting only ever makes it ask more. */
struct intent {
	struct buf typed;
	uint8_t *network; /* a Bloom filter of pairs of words; or NULL */
	uint64_t known[INTENT_KNOWN_MAX]; /* hashes of commands that have run */
};

void intent_note_typed(struct intent *, struct str);
void intent_note_network(struct intent *, struct str);
void intent_note_ran(struct intent *, const struct line *);

bool intent_typed_url(const struct intent *, const struct url *);

/* True, with a reason appended, if the user should be asked. */
bool intent_doubts_place(
    const struct intent *, struct str path_or_host, struct buf *reason);
bool intent_doubts_line(const struct intent *, const struct line *,
    struct str text, struct buf *reason);

#endif
