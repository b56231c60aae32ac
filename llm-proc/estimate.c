/* Estimate tokens from bytes, and correct the estimate by reported usage. */
#include "llm-proc/estimate.h"
#include "llm-proc/history.h"

#define HIGH_PERCENT 80
#define ROOM_MIN (4 * KIB)
/* A prompt was cut if its count is under half ours, and lower by this. */
#define CUT_MARGIN 2000
/* Or if its count is below the last one, and lower than ours by this. */
#define FALL_MARGIN 500
/* A smaller request that overflows is not taken as the size of the window. */
#define WINDOW_MIN 6000

static uint64_t
tokens_for(const struct estimate *estimate, size_t weight)
{
	return (estimate->fixed + weight) / BYTES_PER_TOKEN;
}

uint64_t
estimate_limit(const struct estimate *estimate)
{
	uint64_t limit = estimate->limit;

	if (limit == 0 || limit > ESTIMATE_LIMIT_MAX)
		limit = ESTIMATE_LIMIT_MAX;
	return estimate->window > 0 && estimate->window < limit ?
	    estimate->window :
	    limit;
}

uint64_t
estimate_tokens(const struct estimate *estimate, size_t weight)
{
	if (estimate->counted == 0 || weight < estimate->counted_weight)
		return tokens_for(estimate, weight);
	return estimate->counted +
	    (weight - estimate->counted_weight) / BYTES_PER_TOKEN;
}

bool
estimate_is_high(const struct estimate *estimate, size_t weight)
{
	return estimate_tokens(estimate, weight) * 100 >=
	    estimate_limit(estimate) * HIGH_PERCENT;
}

size_t
estimate_room(const struct estimate *estimate, size_t weight)
{
	uint64_t tokens = estimate_tokens(estimate, weight);
	uint64_t bytes =
	    estimate_limit(estimate) * HIGH_PERCENT / 100 * BYTES_PER_TOKEN;

	/* This conversation's text may be denser than the estimate assumes. */
	if (tokens > tokens_for(estimate, weight))
		bytes = bytes * tokens_for(estimate, weight) / tokens;
	return bytes < estimate->fixed + ROOM_MIN ?
	    ROOM_MIN :
	    (size_t)bytes - estimate->fixed;
}

bool
estimate_count(struct estimate *estimate, size_t weight, uint64_t tokens)
{
	uint64_t expected = tokens_for(estimate, weight);
	bool is_low = tokens < expected / 2;

	estimate->counted = is_low ? 0 : tokens;
	estimate->counted_weight = weight;
	return tokens == 0 || !is_low || expected - tokens < CUT_MARGIN;
}

bool
estimate_has_fallen(
    const struct estimate *estimate, size_t weight, uint64_t tokens)
{
	return tokens > 0 && tokens < estimate->counted &&
	    estimate_tokens(estimate, weight) >= tokens + FALL_MARGIN;
}

void
estimate_overflowed(struct estimate *estimate, size_t weight)
{
	if (estimate_tokens(estimate, weight) >= WINDOW_MIN)
		estimate->window = estimate_tokens(estimate, weight);
}
