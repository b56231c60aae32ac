/* How full the context is, from our estimate and the server's counts.  No I/O.
 */
#ifndef LLM_ESTIMATE_H
#define LLM_ESTIMATE_H

#include "lib/base/buf.h"

#define ESTIMATE_LIMIT_MAX 4000000 /* tokens; bounds memory under "none" */

/* Every weight below is the history's, in bytes. */
struct estimate {
	uint64_t limit;  /* tokens, from policy */
	uint64_t window; /* tokens that overflowed the server, or 0 */
	size_t fixed;    /* bytes of the system prompt and the tools */
	/* The last count that we believe, or 0, and the weight that it was of.
	 */
	uint64_t counted;
	size_t counted_weight;
};

uint64_t estimate_limit(const struct estimate *);
uint64_t estimate_tokens(const struct estimate *, size_t weight);
/* At 80% of the limit. */
bool estimate_is_high(const struct estimate *, size_t weight);
/* The weight at which it would be. */
size_t estimate_room(const struct estimate *, size_t weight);
/* Take the server's count of a prompt.  False if it must have cut the prompt.
 */
bool estimate_count(struct estimate *, size_t weight, uint64_t tokens);
/* Whether a count is below the last, though much has been added since. */
bool estimate_has_fallen(
    const struct estimate *, size_t weight, uint64_t tokens);
void estimate_overflowed(struct estimate *, size_t weight);

#endif
