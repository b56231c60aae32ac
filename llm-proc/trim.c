/* Decide that the conversation is to be compacted, and then carry that out. */
#include <inttypes.h>

#include "llm-proc/llm.h"

#define KEEP_SHARE \
	4 /* recent work, as a divisor of the room or of what is there */

bool
trim_plan(struct llm *llm, const char *reason)
{
	size_t weight = llm->history.weight;
	size_t room = estimate_room(&llm->estimate, weight);

	if (!compact_plan(&llm->turn.plan, &llm->history, room,
		(weight < room ? weight : room) / KEEP_SHARE))
		return false;
	llm->turn.compacting = reason;
	llm->turn.retries = 0;
	return true;
}

bool
trim_can_ask(const struct llm *llm)
{
	size_t weight = 0;

	for (size_t i = 0; i < llm->turn.plan.cut; i++)
		weight += llm->history.entries[i].weight;
	return estimate_tokens(&llm->estimate, weight) <
	    estimate_limit(&llm->estimate) &&
	    llm->turn.overflows < OVERFLOWS_MAX;
}

void
trim_apply(struct llm *llm, struct str summary)
{
	struct history *history = &llm->history;
	uint64_t before = estimate_tokens(&llm->estimate, history->weight),
		 after;
	struct buf fields = { 0 };

	fields_add_text(&fields, "reason", llm->turn.compacting);
	compact_record(&fields, &llm->turn.plan, history, summary);
	history_trim(history, buf_str(&fields));
	wire_reset(&llm->wire);
	llm->estimate.counted = 0;
	after = estimate_tokens(&llm->estimate, history->weight);
	fields_add_integer(&fields, "tokens_before", (int64_t)before);
	fields_add_integer(&fields, "tokens_after", (int64_t)after);
	child_log(&llm->hub, "context_trimmed", &fields);
	child_notice(&llm->hub, NOTICE_INFO,
	    "compacted the conversation from about %" PRIu64 " to %" PRIu64
	    " tokens",
	    before, after);

	llm->turn.compacting = NULL;
	llm->turn.compacted = true;
	llm->turn.retries = 0;
}
