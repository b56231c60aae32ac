/* Counting replies, calls, money and repeated failures against limits. */
#ifndef POLICY_BUDGET_H
#define POLICY_BUDGET_H

#include "lib/conf/conf.h"

#define BUDGET_TOKENS_MAX 100000000 /* in one report */
/* Retries and summaries in a row that are not counted as replies. */
#define BUDGET_UNCOUNTED_MAX 32
/* Failures of one call, with no change between them. */
#define BUDGET_REPEATS_MAX 4
#define BUDGET_FAILURES 8 /* different failing calls that are remembered */

enum meter {
	METER_COST, /* millionths of a dollar, in the session */
	METER_TOOL_CALLS,
	METER_TURNS, /* replies to this message */
	METER_REPEATS,
	METER_COUNT
};

struct usage {
	uint64_t input; /* those read from or written to a cache included */
	uint64_t output;
	uint64_t cached;
	uint64_t cache_write;
	uint64_t context;
	bool has_cost;
	uint64_t cost; /* the server's, in millionths of a dollar */
};

/* One conversation's requests since its last reply. */
struct requests {
	bool is_due; /* the latest has yet to be counted as a reply */
	unsigned uncounted;
};

/* A zeroed budget has spent nothing. */
struct budget {
	uint64_t used[METER_COUNT];
	uint64_t extended[METER_COUNT]; /* what the user has added to a limit */
	struct usage turn;              /* context is the latest */
	enum figure_source price_source; /* of the latest report */
	bool estimated;                  /* some price was a guess */
	struct {
		uint64_t hash;
		uint64_t count;
	} failures[BUDGET_FAILURES];
	size_t next_failure;
};

void budget_begin_turn(struct budget *);
void budget_count_request(struct budget *, struct requests *);
/* At most once for each request. */
void budget_count_reply(struct budget *, struct requests *);
/* Make the report plausible, add it, and return its cost. */
uint64_t budget_spend(struct budget *, const struct conf *, struct usage *);
/* How often this call has now failed since anything last changed. */
uint64_t budget_count_failure(struct budget *, uint64_t hash);
void budget_forget_failures(struct budget *);

/* The limit that forbids another request, or call; METER_COUNT if none does. */
enum meter budget_exhausted(
    const struct budget *, const struct conf *, bool is_call);
uint64_t budget_limit(const struct budget *, const struct conf *, enum meter);
bool budget_is_locked(const struct conf *, enum meter);
/* Allow as much again as the configuration does. */
void budget_extend(struct budget *, enum meter);
const char *budget_meter_name(enum meter);

#endif
