/* Keep what leaves the conversation, so that /rewind can go back past that. */
#include <stdlib.h>
#include <string.h>

#include "llm-proc/history.h"

void
history_set_gist(struct gist *gist, const struct gist *from)
{
	buf_free(&gist->first_request);
	buf_free(&gist->last_request);
	buf_free(&gist->summary);
	if (from == NULL)
		return;
	buf_set(&gist->first_request, buf_str(&from->first_request));
	buf_set(&gist->last_request, buf_str(&from->last_request));
	buf_set(&gist->summary, buf_str(&from->summary));
}

static void
remove_past(struct past **link)
{
	struct past *past = *link;

	*link = past->earlier;
	history_free_entries(past->entries, 0, past->count);
	history_set_gist(&past->gist, NULL);
	free(past->entries);
	free(past);
}

void
history_forget_past(struct history *history, struct past **from)
{
	if (*from != NULL)
		history->lost_turn = (*from)->turn;
	while (*from != NULL)
		remove_past(from);
}

/*
 * A rewind that undoes this compaction also undoes the whole of its turn.  So
 * nothing after the turn's first entry is worth keeping.
 */
static void
add_past(struct history *history, struct entry *entries, size_t count)
{
	struct past *past = xcalloc(1, sizeof(*past));

	*past = (struct past){ .earlier = history->past,
		.turn = history->turn,
		.bytes = sizeof(*past) + history->gist.first_request.len +
		    history->gist.last_request.len +
		    history->gist.summary.len };
	while (past->count < count && !past->has_start) {
		const struct entry *entry = &entries[past->count++];

		past->bytes += entry->fields.len + entry->images.bytes;
		past->has_start =
		    entry->begins_turn && entry->turn == past->turn;
	}
	history_free_entries(entries, past->count, count);
	past->entries =
	    xreallocarray(entries, past->count + 1, sizeof(*entries));
	history->past = past;
}

/* It takes over the entries.  The latest past stays, whatever its size. */
void
history_keep_past(struct history *history, struct entry *entries, size_t count,
    size_t replacements)
{
	struct past *past = history->past, **link;
	size_t total;

	if (past != NULL && past->has_start && past->turn == history->turn) {
		history_free_entries(entries, 0, count);
		free(entries);
	} else {
		add_past(history, entries, count);
		past = history->past;
	}
	past->replacements = replacements;
	past->left = history->count;
	history_set_gist(&past->gist, &history->gist);

	total = past->bytes;
	link = &past->earlier;
	while (*link != NULL && (total += (*link)->bytes) <= HISTORY_PAST_MAX)
		link = &(*link)->earlier;
	history_forget_past(history, link);
}

/* Put back what the latest compaction or /clear took out. */
static void
restore(struct history *history)
{
	struct past *past = history->past;
	size_t kept = history->count - past->replacements;
	size_t count = past->count + kept;
	/* As much room as adding them one by one could have left. */
	struct entry *entries =
	    xreallocarray(past->entries, 2 * count + 1, sizeof(*entries));

	history_free_entries(history->entries, 0, past->replacements);
	if (kept > 0)
		memcpy(entries + past->count,
		    history->entries + past->replacements,
		    kept * sizeof(*entries));
	past->entries = history->entries;
	past->count = 0;
	history->entries = entries;
	history->count = count;
	remove_past(&history->past);
}

bool
history_rewind(struct history *history, uint64_t turn)
{
	size_t end;

	if (turn <= history->lost_turn)
		return false;
	history_settle(history);
	while (history->past != NULL && history->past->turn >= turn)
		restore(history);
	history_set_gist(&history->gist,
	    history->past != NULL ? &history->past->gist : NULL);
	end = history->past != NULL ? history->past->left : 0;
	for (; end < history->count && history->entries[end].turn < turn; end++)
		if (history->entries[end].is_request)
			history_note_request(
			    &history->gist, &history->entries[end]);
	history_free_entries(history->entries, end, history->count);
	history->count = end;
	history->turn = turn - 1;
	history_revise(history);
	history_bound_images(history);
	return true;
}
