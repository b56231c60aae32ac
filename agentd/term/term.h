/* The terminal's side of agentd/front.h: the state that its files share. */
#ifndef AGENTD_TERM_TERM_H
#define AGENTD_TERM_TERM_H

#include "agentd/front.h"
#include "agentd/term/editor.h"
#include "agentd/term/spans.h"
#include "imsg/helper.h"

/* Someone who has pressed no key for so long is called by the bell. */
#define AWAY_QUESTION_MS 5000
#define AWAY_TURN_MS 10000

/* What the spinner's line shows. */
struct activity {
	struct event *tick;
	const char *doing; /* NULL while idle */
	uint64_t since;    /* io_now_ms() when it began */
	struct buf tool;   /* of the running call */
	struct buf subject;
	struct buf tail; /* of the call's output, or of the model's reasoning */
	bool diff_shown; /* by a question about the running call */
	struct buf copying; /* how far a long copy has got */
};

/* The latest results, oldest first; see result.c. */
struct results {
	struct buf kept;
	uint64_t count; /* of all so far, and so the latest one's number */
};

struct reply {
	bool open;
	/* With answers_apart: until we know if it is the answer. */
	struct buf held;
	struct buf fresh;  /* raw text that is still to be escaped and drawn */
	bool begun;        /* some text has been drawn, or sent to the helper */
	uint64_t drawn_at; /* io_now_ms() */
	struct spans spans;
	struct margin reasoning; /* when it is shown in full */
	struct buf thought;      /* otherwise, the end of the reasoning */
	bool spoke;              /* there was more than reasoning */
};

struct front {
	struct front_setup setup;
	bool interactive;
	bool answers_apart; /* the answer goes to standard output, unstyled */
	int self_pidfd;

	struct screen screen;
	struct keyboard keyboard;
	struct editor editor;
	struct draft draft;
	struct buf hint;
	struct activity activity;
	struct results results;
	struct reply reply;
	struct event *gather_timer;
	struct helper markdown;
	struct buf todo; /* the list as it was last shown */

	struct buf notices; /* waiting for the end of the model's line */
	struct event *notice_timer;

	uint64_t rang_at; /* io_now_ms() */
	bool asking;
	bool rang;      /* for this question */
	bool ask_again; /* the shell has had the screen since it was shown */
	/* Typed before the question, and kept for the prompt. */
	struct buf ahead;
};

/* front.c: the screen, once the reply so far is on it.  Draw through this. */
struct screen *term_screen(struct front *);
/* Ring the bell, if no key has been pressed for so long.  True if it did. */
bool term_ring(struct front *, uint64_t away_ms);

/* activity.c */
void activity_pause(struct front *);
void activity_add_tail(struct front *, struct str);

/* reply.c */
void reply_draw(struct front *);
void reply_draw_soon(struct front *);
/* The event loop is about to run, so the helper may be waited for afresh. */
void reply_renew_wait(struct front *);

/* notice.c */
void notice_printf(struct front *, enum notice_level, const char *, ...)
    PRINTF(3, 4);
void notice_release(struct front *);

#endif
