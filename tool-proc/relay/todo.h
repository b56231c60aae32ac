/* The model's to-do list.  No I/O. */
#ifndef TOOL_RELAY_TODO_H
#define TOOL_RELAY_TODO_H

#include "lib/base/buf.h"

#define TODO_ITEMS_MAX 200
#define TODO_RETRIES_MAX 3

/* In the order of tools_statuses. */
enum todo_status {
	TODO_PENDING,
	TODO_IN_PROGRESS,
	TODO_DONE,
	TODO_CANCELLED,
	TODO_FAILED
};

struct todo_item {
	struct buf id;
	struct buf content;
	enum todo_status status;
	unsigned retries;
};

struct todo {
	struct todo_item items[TODO_ITEMS_MAX];
	size_t count;
};

/*
 * Given one valid item of a call, each appends its answer for the model, and
 * returns the item that it changed, or NULL if it failed.
 */
typedef const struct todo_item *todo_change(
    struct todo *, struct str arguments, struct buf *answer);
todo_change todo_append, todo_update;

/* Append the list as text, in about max bytes at most. */
void todo_print(
    const struct todo *, bool with_finished, size_t max, struct buf *);
/* Append as many items as fit in about max bytes, the open ones first. */
void todo_brief(const struct todo *, size_t max, struct buf *);

/* An item as a list of fields, for the log and the screen; and back. */
void todo_encode(const struct todo_item *, struct buf *fields);
bool todo_restore(struct todo *, struct str fields);
void todo_free(struct todo *);

#endif
