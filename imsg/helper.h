/*
 * Helpers: the parsers in parse-proc/.  A helper has one channel, to its one
 * client, and answers each request with one message.
 *
 * The client trusts nothing of it.  A helper that dies, stalls or breaks the
 * protocol is dropped for the rest of the session, and the client goes on
 * with that input, and all later ones, as not analysed.
 */
#ifndef IMSG_HELPER_H
#define IMSG_HELPER_H

#include "imsg/imsg.h"

#define HELPER_WAIT_MS 10000 /* for one answer */
#define HELPER_CHILD_SECONDS 5

struct helper {
	enum proc_id id;
	int fd;            /* -1 once it is dropped, or if it was not started */
	const char *fault; /* why it was dropped, or NULL */
	unsigned wait_ms;  /* HELPER_WAIT_MS, unless the client lowers it */
	struct buf frame;  /* the latest answer */
};

/* The client owns fd from here on.  It is -1 if the helper was not started. */
void helper_open(struct helper *, enum proc_id, int fd);
/*
 * Send a request and wait for an answer of that type, which lasts until the
 * next request.  False if the helper is dropped, now or earlier.
 */
bool helper_ask(struct helper *, const struct imsg *request, enum imsg_type,
    struct imsg *answer);
/* Drop a helper whose answer failed the client's checks.  Returns false. */
bool helper_drop(struct helper *, const char *fault);

/* In the helper: answer each request with exactly one helper_answer(). */
typedef void helper_handler(const struct imsg *request);
/* Confine, then serve until the client closes.  Returns the exit status. */
int helper_serve(enum proc_id self, helper_handler *);
void helper_answer(const struct imsg *request, const struct imsg *answer);

/*
 * In agentd-html and agentd-schema: do the work in a new child, which has no
 * channel, can only compute, and is killed after HELPER_CHILD_SECONDS.  False
 * unless it appended at most max bytes, and returned true.
 */
typedef bool helper_work(const struct imsg *request, struct buf *output);
bool helper_isolate(
    helper_work *, const struct imsg *request, struct buf *output, size_t max);

#endif
