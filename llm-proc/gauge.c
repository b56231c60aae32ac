/* Estimate tokens from bytes, and correct the estimate by reported usage. */
#include "llm-proc/gauge.h"
#include "llm-proc/history.h"

#define HIGH_PERCENT 80
#define ROOM_MIN (4 * KIB)
/* Tokens by which a count must fall short, besides being under half. */
#define CUT_MARGIN 2000
/* Tokens by which one that has fallen must fall short. */
#define FALL_MARGIN 500
/* An overflow below this says more about one request than about the window. */
#define WINDOW_MIN 6000

static uint64_t
estimate(const struct gauge *gauge, size_t weight)
{
	return (gauge->fixed + weight) / BYTES_PER_TOKEN;
}

uint64_t
gauge_limit(const struct gauge *gauge)
{
	uint64_t limit = gauge->limit;

	if (limit == 0 || limit > GAUGE_LIMIT_MAX)
		limit = GAUGE_LIMIT_MAX;
	return gauge->window > 0 && gauge->window < limit ? gauge->window :
							    limit;
}

uint64_t
gauge_tokens(const struct gauge *gauge, size_t weight)
{
	if (gauge->counted == 0 || weight < gauge->counted_weight)
		return estimate(gauge, weight);
	return gauge->counted +
	    (weight - gauge->counted_weight) / BYTES_PER_TOKEN;
}

bool
gauge_is_high(const struct gauge *gauge, size_t weight)
{
	return gauge_tokens(gauge, weight) * 100 >=
	    gauge_limit(gauge) * HIGH_PERCENT;
}

size_t
gauge_room(const struct gauge *gauge, size_t weight)
{
	uint64_t tokens = gauge_tokens(gauge, weight);
	uint64_t bytes =
	    gauge_limit(gauge) * HIGH_PERCENT / 100 * BYTES_PER_TOKEN;

	/* This conversation's text may be denser than the estimate assumes. */
	if (tokens > estimate(gauge, weight))
		bytes = bytes * estimate(gauge, weight) / tokens;
	return bytes < gauge->fixed + ROOM_MIN ? ROOM_MIN :
						 (size_t)bytes - gauge->fixed;
}

bool
gauge_count(struct gauge *gauge, size_t weight, uint64_t tokens)
{
	uint64_t expected = estimate(gauge, weight);
	bool is_low = tokens < expected / 2;

	gauge->counted = is_low ? 0 : tokens;
	gauge->counted_weight = weight;
	return tokens == 0 || !is_low || expected - tokens < CUT_MARGIN;
}

bool
gauge_has_fallen(const struct gauge *gauge, size_t weight, uint64_t tokens)
{
	return tokens > 0 && tokens < gauge->counted &&
	    gauge_tokens(gauge, weight) >= tokens + FALL_MARGIN;
}

void
gauge_overflowed(struct gauge *gauge, size_t weight)
{
	if (gauge_tokens(gauge, weight) >= WINDOW_MIN)
		gauge->window = gauge_tokens(gauge, weight);
}
