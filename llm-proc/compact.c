/* Decide that the conversation is to be compacted, and then carry that out. */
#include <inttypes.h>

#include "llm-proc/conversation.h"

/* Recent work that stays: a quarter of the room, or of what is there. */
#define KEEP_SHARE 4

bool
compact_begin(struct conversation *conv, const char *reason)
{
	size_t weight = conv->history.weight;
	size_t room = estimate_room(&conv->estimate, weight);

	if (!summary_plan(&conv->turn.plan, &conv->history, room,
		(weight < room ? weight : room) / KEEP_SHARE))
		return false;
	conv->turn.compacting = reason;
	conv->turn.retries = (struct retries){ 0 };
	return true;
}

bool
compact_can_ask_model(const struct conversation *conv)
{
	size_t weight = 0;

	for (size_t i = 0; i < conv->turn.plan.cut; i++)
		weight += conv->history.entries[i].weight;
	return estimate_tokens(&conv->estimate, weight) <
	    estimate_limit(&conv->estimate) &&
	    conv->turn.overflows < OVERFLOWS_MAX;
}

void
compact_finish(struct conversation *conv, struct str summary)
{
	struct history *history = &conv->history;
	uint64_t before = estimate_tokens(&conv->estimate, history->weight),
		 after;
	struct buf fields = { 0 };

	fields_add_text(&fields, "reason", conv->turn.compacting);
	summary_record(
	    &fields, &conv->turn.plan, history, buf_str(&conv->todo), summary);
	history_compact(history, buf_str(&fields));
	request_refresh(conv);
	after = estimate_tokens(&conv->estimate, history->weight);
	fields_add_integer(&fields, "tokens_before", (int64_t)before);
	fields_add_integer(&fields, "tokens_after", (int64_t)after);
	conversation_log(conv, "context_trimmed", &fields);
	conversation_notice(conv, NOTICE_INFO,
	    "compacted the conversation from about %" PRIu64 " to %" PRIu64
	    " tokens",
	    before, after);

	conv->turn.compacting = NULL;
	conv->turn.compacted = true;
	conv->turn.retries = (struct retries){ 0 };
}
