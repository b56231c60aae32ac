/* How full the context is, from our estimate and the server's counts.  No I/O.
 */
#ifndef LLM_GAUGE_H
#define LLM_GAUGE_H

#include "lib/buf.h"

#define GAUGE_LIMIT_MAX 4000000 /* tokens; bounds memory under "none" */

/* Every weight below is the history's, in bytes. */
struct gauge {
	uint64_t limit;  /* tokens, from policy */
	uint64_t window; /* tokens that overflowed the server, or 0 */
	size_t fixed;    /* bytes of the system prompt and the tools */
	/* The last count that we believe, or 0, and the weight that it was of.
	 */
	uint64_t counted;
	size_t counted_weight;
};

uint64_t gauge_limit(const struct gauge *);
uint64_t gauge_tokens(const struct gauge *, size_t weight);
/* At 80% of the limit. */
bool gauge_is_high(const struct gauge *, size_t weight);
/* The weight at which it would be. */
size_t gauge_room(const struct gauge *, size_t weight);
/* Take the server's count of a prompt.  False if it must have cut the prompt.
 */
bool gauge_count(struct gauge *, size_t weight, uint64_t tokens);
/* Whether a count is below the last, though much has been added since. */
bool gauge_has_fallen(const struct gauge *, size_t weight, uint64_t tokens);
void gauge_overflowed(struct gauge *, size_t weight);

#endif
