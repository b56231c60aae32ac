/* What the three wire formats have in common.  No I/O. */
#ifndef LLM_PROVIDER_H
#define LLM_PROVIDER_H

#include "lib/base/fields.h"
#include "lib/tools/tools.h"
#include "llm-proc/extra_tools.h"
#include "llm-proc/history.h"
#include "llm-proc/reply.h"

/*
 * A request's body, up to its last message.  Messages are only ever appended,
 * so a request costs what is new in it, and the server's cache stays good.
 */
struct wire {
	const struct provider *provider;
	const struct conf *conf;
	const struct toolset *toolset;
	struct extra_tools *extra; /* or NULL */
	const char *session;
	struct str system;
	unsigned quirks;
	/* JSON numbers, or NULL. */
	const char *temperature;
	const char *top_p;

	struct buf body;
	size_t count;      /* entries in it */
	uint64_t revision; /* of the history that they came from */
	enum entry_kind last;
	size_t user_content; /* where the last user message's begins */
	/* Of the last reply in it. */
	bool is_own; /* this api and model made it */
	uint64_t serial;
	struct str unanswered; /* its calls; they point into the history */
};

/* A tool, as a request describes it. */
struct wire_tool {
	struct str name;
	struct str description;
	struct str schema;
	bool is_freeform;
};

struct provider {
	const char *path; /* after the url */
	/* Its reasoning is void once anything before it changes. */
	bool signs_prefix;
	unsigned quirks;          /* those that change its requests */
	bool results_hold_images; /* or else a user message follows them */
	const char *text_part;    /* such a part of a message, up to its text */

	const char *key_header;
	void (*headers)(struct buf *, const struct wire *); /* or NULL */
	/* Up to the first message. */
	void (*open)(struct wire *);
	void (*add_user)(
	    struct wire *, struct str content, const struct images *);
	void (*add_image)(struct wire *, const struct image *); /* as a part */
	/* native is empty unless it may be sent back. */
	void (*add_reply)(struct wire *, struct str record, struct str native);
	/* call is the fields of the call that it answers. */
	void (*add_result)(struct wire *, struct str call, bool is_error,
	    struct str content, const struct images *);
	/* From the last message on.  max_output is 0 if the user set none. */
	void (*close)(struct wire *, uint64_t max_output);

	void (*event)(struct reply *, json_object *);
	/* After reply_settle(): put the parts into native. */
	void (*seal)(struct reply *);
};

extern const struct provider provider_chat;
extern const struct provider provider_responses;
extern const struct provider provider_anthropic;

const struct provider *provider_for(enum conf_api);
/* What the server and the model are known to want. */
unsigned provider_quirks(const struct conf *);
/* Give one event's data to the provider. */
void provider_feed(const struct provider *, struct reply *, struct str data);
/* The stream is over: fail a reply that is not whole, or settle and seal it. */
void provider_finish(const struct provider *, struct reply *,
    uint64_t max_output, struct str key);

/* Bring the body up to the first count entries. */
void wire_update(struct wire *, const struct history *, size_t count);
/* Start again, after a change to the settings. */
void wire_reset(struct wire *);

/* For the providers: append to the body. */
void wire_text(struct wire *, const char *);
/* Literal text, then a JSON string. */
void wire_string(struct wire *, const char *before, struct str);
/* A comma, unless a list has just been opened. */
void wire_comma(struct wire *);
/* Literal text, then the id as a JSON string that this provider will take. */
void wire_id(struct wire *, const char *before, struct str id);
/* The list of the offered tools, each written by add. */
void wire_tools(
    struct wire *, void (*add)(struct wire *, const struct wire_tool *));
/* Literal text, then a tool's members.  No schema if schema_name is NULL. */
void wire_tool(struct wire *, const char *before, const struct wire_tool *,
    const char *schema_name);
/* Whether temperature or top_p is to be sent; and the members for them. */
bool wire_has_sampling(const struct wire *);
void wire_sampling(struct wire *);
/* Images and then any text, as the items of a list that is open. */
void wire_parts(struct wire *, struct str content, const struct images *);
/* A string; or with images, a list of parts. */
void wire_content(struct wire *, struct str content, const struct images *);
/* Start a user message in OpenAI's form, or extend one that ends the body. */
void wire_user(struct wire *, struct str content, const struct images *);

/* The text of a reply's record.  It is blank only if there are calls. */
struct str wire_reply_text(struct str record);
/* A call's name and arguments, in a form that no server refuses. */
struct str wire_tool_name(struct str name);
struct str wire_call_tool(struct str call);
struct str wire_call_arguments(struct str call);

/* For the providers: hand an event to the row for its type, if there is one. */
struct provider_event {
	const char *type; /* NULL ends the table */
	void (*handle)(struct reply *, json_object *);
};

void provider_dispatch(
    const struct provider_event *, struct reply *, json_object *event);
/* Take the cost from a usage object, if the server put one there. */
void provider_read_cost(struct usage *, json_object *counts);
/* Take a finish reason, unless it is empty.  An unknown one fails the reply. */
void provider_read_stop(struct reply *, struct str reason);

#endif
