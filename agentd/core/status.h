/* What /status and the line after each turn say.  These only build text. */
#ifndef AGENTD_CORE_STATUS_H
#define AGENTD_CORE_STATUS_H

#include "lib/base/buf.h"

#define STATUS_ROWS_MAX 16

struct session;

/* A label of up to 10 characters, and a few short items. */
struct status_row {
	const char *label;
	struct buf items; /* each ends with a NUL; the caller frees it */
};

/* Append one item to a list. */
void status_add(struct buf *items, const char *, ...) PRINTF(2, 3);
/* Fill in zeroed rows, and return how many. */
size_t status_rows(const struct session *, struct status_row[STATUS_ROWS_MAX]);
/* Append the items for the banner that most sessions do not have. */
void status_extras(const struct session *, struct buf *items);
/* After a failed turn with no endpoint configured: append what to set up. */
bool status_advice(const struct session *, struct buf *text);
/* Append the items that sum up the turn that has just ended. */
void status_turn(const struct session *, struct buf *items);

#endif
