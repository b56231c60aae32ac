/* Telling agentd-tool of the ports on which commands begin to listen. */
#ifndef TOOL_RUNNER_LISTENING_H
#define TOOL_RUNNER_LISTENING_H

#include "tool-proc/runner/proxy.h"

#define LISTENING_MAX 64 /* ports that are followed at once */

struct listening_port {
	unsigned number;
	uint64_t since; /* when it was first seen */
	bool told;
};

struct listening {
	struct loop *loop;
	const struct proxy *proxy;
	struct watch timer;
	bool in_call; /* a command is running that the model waits for */
	struct listening_port ports[LISTENING_MAX];
	size_t count;
};

void listening_init(struct listening *, struct loop *, const struct proxy *);
/* A call's command starts.  Look now and then, for as long as anything runs. */
void listening_begin_call(struct listening *);
/* The call is about to be answered.  lingering: it left something running. */
void listening_end_call(struct listening *, bool lingering);

#endif
