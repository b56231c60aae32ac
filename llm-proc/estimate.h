/*
 * An estimate of a request's size in tokens.  It starts from the size in bytes,
 * and is corrected by the counts that the server reports.  No I/O.
 */
#ifndef LLM_ESTIMATE_H
#define LLM_ESTIMATE_H

#include "lib/base/buf.h"

#define ESTIMATE_LIMIT_MAX 4000000 /* tokens; bounds memory under "none" */

/* A weight is the size of the history, in bytes that the model reads. */
struct estimate {
	uint64_t limit;  /* tokens, from policy */
	uint64_t window; /* tokens that overflowed the server, or 0 */
	size_t fixed;    /* bytes of the system prompt and the tools */
	/* The last believable count of tokens, or 0, and the weight then. */
	uint64_t counted;
	size_t counted_weight;
};

/* The lower of the limit and the window. */
uint64_t estimate_limit(const struct estimate *);
uint64_t estimate_tokens(const struct estimate *, size_t weight);
/* Whether it is time to compact: at 80% of the limit. */
bool estimate_is_high(const struct estimate *, size_t weight);
/* The weight at which the estimate would be high. */
size_t estimate_room(const struct estimate *, size_t weight);
/* Take the server's count.  False if it is so low that the prompt was cut. */
bool estimate_count(struct estimate *, size_t weight, uint64_t tokens);
/* Whether a count is below the last, though much has been added since. */
bool estimate_has_fallen(
    const struct estimate *, size_t weight, uint64_t tokens);
/* The server refused a request of this weight as too long. */
void estimate_overflowed(struct estimate *, size_t weight);

#endif
