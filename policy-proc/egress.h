/*
 * A command's connections through the proxy, and its requests with a
 * credential.  They come at any time and many at once.
 *
 * Each is decided as it comes.  If the verdict is ask, it is waiting until the
 * user answers; once permitted, it is dialing until agentd-dial reports.  It
 * gets one grant or one refusal, and the user is asked and told once for each
 * destination in a command; but each request with a credential needs its own
 * yes.
 */
#ifndef POLICY_EGRESS_H
#define POLICY_EGRESS_H

#include "policy-proc/call.h"

#define EGRESS_WAITING_MAX 320
#define EGRESS_DIALING_MAX 320
#define EGRESS_SEEN_MAX 256 /* destinations asked or refused, in a command */

struct egress {
	struct session *session;
	struct turn *turn;
	struct call *command; /* the one that is running, or NULL */
	struct connection *waiting[EGRESS_WAITING_MAX];
	size_t waiting_count;
	struct connection *dialing[EGRESS_DIALING_MAX];
	size_t dialing_count;
	struct {
		char *subject;
		enum approval approval;
	} seen[EGRESS_SEEN_MAX];
	size_t seen_count;
	bool granted; /* ever, in this session */
};

void egress_connect(struct egress *, const struct imsg *);
void egress_use(struct egress *, const struct imsg *);
void egress_take_socket(struct egress *, const struct imsg *grant_done);
/* Ask about the first that is waiting, or act on the answer. */
void egress_advance(struct egress *);
/* Refuse all that are waiting. */
void egress_withdraw(struct egress *);
void egress_begin_command(struct egress *, struct call *);
void egress_end_command(struct egress *);
/* Have agentd-dial connect the holder, if the address too passes the rules. */
void egress_grant(struct hub *, const struct rules *, const struct action *,
    const struct decision *, enum proc_id holder, uint64_t id);
/* Append why a grant gave no socket, and what would allow one. */
void egress_explain_failure(struct buf *, const struct rules *,
    const struct action *, const struct imsg *grant_done);

#endif
