/* Starting the other processes, hearing their last words, and ending them. */
#ifndef AGENTD_CHILDREN_H
#define AGENTD_CHILDREN_H

#include <sys/types.h>

#include "agentd/places.h"
#include "imsg/channel.h"
#include "lib/conf/conf.h"

struct launch {
	enum job job;
	unsigned flags;
	unsigned procs; /* the PROC_BIT() of each to start */
	/* Peers that are not started: see children.fds. */
	unsigned absent;
	const struct places *places;
	const struct conf *conf;          /* or NULL */
	const char *session;              /* or NULL */
	const struct conf_server *listed; /* JOB_MCP's one server */
};

struct child {
	struct children *all;
	char *server; /* the name of the MCP server that it is for, or NULL */
	pid_t pid;    /* 0 before it starts and once it is collected */
	int pidfd;
	int status;         /* as from wait(2) */
	bool killed;        /* by us, for not ending */
	struct event *said; /* its standard error, until that closes */
	struct buf line;
	size_t heard; /* bytes */
};

struct children {
	struct hub *hub;
	struct child each[PEER_COUNT];
	bool holding; /* some wait for hold to be closed before they run */
	int hold;
	struct buf toolchains; /* see toolchains.h; found when tool starts */
	/*
	 * Each channel's ends, by [owner][peer].  Those of absent peers, and
	 * ours to a helper, stay open for the caller.
	 */
	int fds[PROC_COUNT][PROC_COUNT];
	/*
	 * Given the hub's context and a raw line of a child's standard error.
	 * If NULL, the line is escaped and written to ours.
	 */
	void (*complaint)(void *context, struct str line);
};

/*
 * Start the processes, open a channel to each, and send each its setup, its
 * statements and start.  The struct begins zeroed, but for complaint, and may
 * be used again for other processes.  Those of the MCP servers come and go with
 * agentd-policy, and their endings never count.
 */
void children_start(struct children *, struct hub *, const struct launch *);
/* The first request is on its way: let those that it did not need run. */
void children_release(struct children *);
/*
 * Close these processes' channels and wait until they, and whatever holds their
 * standard error, are gone.  One that lingers is killed, and so are their
 * helpers, which keep nothing.
 */
void children_stop(struct children *, unsigned procs);
/*
 * Once stopped: the exit status that their endings call for.  A child that was
 * killed is named in a complaint; the others have spoken for themselves.
 */
enum status children_verdict(struct children *, unsigned procs);

#endif
