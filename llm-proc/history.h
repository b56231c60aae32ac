/*
 * A conversation's entries, in a form common to all providers.  Each change is
 * made from its log record, so a resume rebuilds just what was there.  No I/O.
 *
 * Invariant: a reply is followed by one result for each of its calls, in order,
 * before anything else.
 */
#ifndef LLM_HISTORY_H
#define LLM_HISTORY_H

#include "lib/base/buf.h"

#define BYTES_PER_TOKEN 4

enum entry_kind {
	ENTRY_NONE,
	ENTRY_USER,  /* content */
	ENTRY_REPLY, /* the fields of llm_response */
	ENTRY_RESULT /* call, is_error, content */
};

struct entry {
	enum entry_kind kind;
	struct buf fields;
	size_t weight;   /* bytes that the model is sure to read */
	uint64_t serial; /* a reply's number in the session */
	bool is_request; /* from the user, rather than from agentd */
	/* Why a reply's reasoning may no longer go back. */
	bool prefix_changed;
	bool refused;
};

struct history {
	struct entry *entries;
	size_t count;
	size_t weight;
	uint64_t serial;
	struct str unanswered; /* calls, within the last reply's fields */

	/* What outlives the entries. */
	struct buf first_request;
	struct buf last_request; /* empty while there is only the first */
	struct buf summary;
	struct buf prefix; /* the system prompt, and the names of the tools */
};

void history_add_request(struct history *, struct str content);
/* An empty reply is left out.  Its note, if it has one, follows it. */
void history_add_reply(struct history *, struct str record);
void history_add_result(struct history *, bool is_error, struct str content);
/* Answer the calls that a crash left open. */
void history_close_calls(struct history *);

/* Apply the fields of a context_trimmed record. */
void history_compact(struct history *, struct str record);
void history_clear(struct history *);
/* Apply any record of the log, as a resume does. */
void history_apply(struct history *, struct str event, struct str fields);
/* False if there was no reasoning left to forget. */
bool history_forget_reasoning(struct history *);

#endif
