/*
 * A conversation's entries, in a form common to all providers.  Each change is
 * made from its log record, so a resume rebuilds just what was there.  No I/O.
 *
 * Invariant: a reply is followed by one result for each of its calls, in order,
 * before anything else.
 */
#ifndef LLM_HISTORY_H
#define LLM_HISTORY_H

#include "llm-proc/images.h"

#define BYTES_PER_TOKEN 4
/* Of what compaction and /clear have taken out, and /rewind can bring back. */
#define HISTORY_PAST_MAX (64 * MIB)

enum entry_kind {
	ENTRY_NONE,
	ENTRY_USER,  /* content; and path, if it is a file of instructions */
	ENTRY_REPLY, /* the fields of llm_response */
	ENTRY_RESULT /* call, is_error, content */
};

struct entry {
	enum entry_kind kind;
	struct buf fields;
	struct images images;
	size_t weight;    /* bytes that the model is sure to read */
	uint64_t serial;  /* a reply's number in the session */
	uint64_t turn;    /* a request's */
	bool is_request;  /* from the user, rather than from agentd */
	bool begins_turn; /* it is not one that steers a turn under way */
	/* Why a reply's reasoning may no longer go back. */
	bool prefix_changed;
	bool refused;
};

/* What outlives the entries, for the next summary. */
struct gist {
	struct buf first_request;
	struct buf last_request; /* empty while there is only the first */
	struct buf summary;
};

/* What one compaction or /clear took out. */
struct past {
	struct past *earlier;
	uint64_t turn; /* the latest that had begun */
	struct entry *entries;
	size_t count;
	size_t bytes;
	bool has_start;      /* the last of the entries is that turn's first */
	size_t replacements; /* entries that it put at the start */
	/*
	 * As it left the history: the gist, and how many entries that covers.
	 */
	struct gist gist;
	size_t left;
};

struct history {
	struct entry *entries;
	size_t count;
	size_t weight;
	uint64_t serial;
	uint64_t turn;
	/* Counts the changes that did more than add an entry. */
	uint64_t revision;
	struct str unanswered; /* calls, within the last reply's fields */

	/* For the next request or result: its images, and notes of others. */
	struct images waiting;
	struct buf waiting_notes;

	struct gist gist;
	struct buf prefix;  /* the system prompt, and the names of the tools */
	struct past *past;  /* the latest first */
	uint64_t lost_turn; /* no rewind can go back to before this one */
};

/* A turn's first begins it.  Any others are words that steer it, or notes. */
void history_add_request(struct history *, uint64_t turn, struct str content);
/* An empty reply is left out.  Its note, if it has one, follows it. */
void history_add_reply(struct history *, struct str record);
void history_add_result(struct history *, bool is_error, struct str content);
/* Answer the calls that a crash left open. */
void history_close_calls(struct history *);
/* Likewise, and drop any image whose message or result never came. */
void history_settle(struct history *);
/* What was last added from that file of instructions, or the empty string. */
struct str history_instructions(const struct history *, struct str path);

/* Apply the fields of a context_trimmed record. */
void history_compact(struct history *, struct str record);
void history_clear(struct history *);
/* Apply any record of the log, as a resume does. */
void history_apply(struct history *, struct str event, struct str fields);
/* False if there was no reasoning left to forget. */
bool history_forget_reasoning(struct history *);
void history_free(struct history *);

/* history_images.c */
/* For the next request or result.  False, with an error, if it is no use. */
bool history_add_image(
    struct history *, struct str source, struct str base64, struct buf *error);
/* Of all, or of those that the model has not replied to yet. */
size_t history_count_images(const struct history *, bool only_new);
void history_reject_images(struct history *, bool only_new);

/* history_past.c: forget that turn and all later ones.  False if it cannot. */
bool history_rewind(struct history *, uint64_t turn);

/* Between those three files. */
void history_revise(struct history *); /* after entries have changed */
void history_set_content(struct entry *, struct str);
void history_take_images(struct history *, struct entry *);
void history_bound_images(struct history *);
void history_drop_images(struct entry *, size_t count, const char *why);
void history_note_request(struct gist *, const struct entry *);
void history_keep_past(
    struct history *, struct entry *, size_t count, size_t replacements);
void history_free_entries(struct entry *, size_t from, size_t to);
void history_forget_past(struct history *, struct past **from);
void history_set_gist(struct gist *, const struct gist *from); /* or NULL */

#endif
