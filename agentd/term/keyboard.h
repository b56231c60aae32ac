/* Standard input: the terminal's modes, and what has been typed ahead. */
#ifndef AGENTD_TERM_KEYBOARD_H
#define AGENTD_TERM_KEYBOARD_H

#include "agentd/front.h"
#include "agentd/term/screen.h"

struct keyboard {
	bool tty;
	bool raw;               /* keys come one by one, unechoed */
	struct event *readable; /* NULL for a file, which is always ready */
	struct buf typed;
	bool ended;
	uint64_t last_key; /* io_now_ms(); 0 once a whole line has been read */
	uint64_t heard_at; /* the same, but never reset */
};

void keyboard_init(struct keyboard *, struct event_base *);
/* Take over the terminal, until keyboard_restore() or a fatal error. */
void keyboard_take(struct keyboard *, const struct screen *);
/* Set our modes again, after the line editor has set its own. */
void keyboard_quiet(const struct keyboard *);
void keyboard_restore(void);
/* Stop this process, as for Ctrl-Z, with the terminal as we found it. */
void keyboard_suspend(struct keyboard *, int self_pidfd);

/* Arrange for more input.  True if it has come, with no need to wait. */
bool keyboard_request(struct keyboard *);
/* Move everything typed so far out of the way, into ahead. */
void keyboard_set_aside(struct keyboard *, struct buf *ahead);

#endif
