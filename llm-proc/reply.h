/* One reply as it arrives, in a form common to all providers.  No I/O. */
#ifndef LLM_REPLY_H
#define LLM_REPLY_H

#include "llm-proc/failure.h"

#define REPLY_MAX (6 * MIB) /* text, reasoning, calls and parts together */
#define REPLY_NATIVE_MAX (4 * MIB)
#define REPLY_CALLS_MAX 128
#define REPLY_PARTS_MAX 512
#define REPLY_NAME_MAX 256 /* a call's id, or its tool's name */
#define REPLY_ID_LENGTH 9  /* of the ids that we make: every server takes it */

enum stop {
	STOP_NONE, /* not yet told */
	STOP_END,
	STOP_LENGTH,
	STOP_FILTERED,
	STOP_PAUSED, /* the model has more to say if it is asked again */
	STOP_CANCELLED,
	STOP_COUNT
};

struct reply_call {
	int64_t index; /* the provider's, or -1 */
	struct buf id;
	struct buf tool;
	struct buf arguments; /* as the model wrote them */
	struct buf extra;     /* JSON that the provider wants back */
	bool came_whole;      /* in one fragment */
	bool is_freeform;     /* it came as plain text, not as JSON */
	/* After reply_settle(), one or the other. */
	struct buf fields;
	struct buf error;
};

/* A block or item that goes back to the provider whole. */
struct reply_part {
	int64_t index;
	struct buf head; /* JSON: the object as it first came */
	struct buf text; /* and its signature, while they come in fragments */
	struct buf signature;
	unsigned kind; /* the provider's own */
	size_t call;   /* if it is one: its place in calls */
};

struct usage {
	uint64_t input;  /* those read from or written to a cache included */
	uint64_t output; /* thinking included */
	uint64_t cached;
	uint64_t cache_written;
	bool has_cost;
	uint64_t cost; /* the server's figure, in millionths of a dollar */
};

/* Zeroed at the start of a request. */
struct reply {
	struct buf text;
	struct buf reasoning;
	const char *echo; /* the name under which reasoning goes back, if any */
	struct reply_call *calls;
	size_t call_count;
	struct reply_part *parts;
	size_t part_count;
	struct buf native; /* the parts, as JSON values between commas */
	size_t size;

	struct usage usage;
	enum stop stop;
	bool ended; /* the provider's last event has come */
	struct failure failure;
};

/*
 * Past its limit, each of these fails the reply and adds nothing.  A call or a
 * part stays where it is only until the next is added.
 */
bool reply_has_room(struct reply *, size_t more); /* counts them in size */
void reply_append(struct reply *, struct buf *, struct str);
struct reply_call *reply_add_call(struct reply *, int64_t index);
struct reply_part *reply_add_part(struct reply *, int64_t index, json_object *);
/* Arguments are a fragment of text, or else a whole object. */
void reply_add_arguments(struct reply *, struct reply_call *, json_object *);
/* Append a value to native. */
void reply_add_native(struct reply *, json_object *);

/* Start a new paragraph of reasoning, unless there is none yet. */
void reply_break_reasoning(struct reply *);
/* The parts go too, since they repeat the calls. */
void reply_drop_calls(struct reply *);

/* Scrub the key, give each call a usable id, and decode its arguments. */
void reply_settle(struct reply *, struct str key);
/* It has not failed, and the provider has said that it is over. */
bool reply_is_whole(const struct reply *);
bool reply_is_empty(const struct reply *);
/* Spell a number as an id of REPLY_ID_LENGTH letters and digits. */
void reply_make_id(struct buf *, uint64_t);

/* To and from the fields of an llm_response record. */
void reply_to_record(struct buf *, const struct reply *, struct str key);
void reply_from_record(struct reply *, struct str fields);
void reply_free(struct reply *);

#endif
