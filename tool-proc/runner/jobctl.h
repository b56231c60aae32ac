/*
 * agentd-job, and the socket by which it reaches the runner.  A request is one
 * packet of words; the answer is one packet, an exit status and then text.
 */
#ifndef TOOL_RUNNER_JOBCTL_H
#define TOOL_RUNNER_JOBCTL_H

#include "tool-proc/runner/jobs.h"

/* Listen, and append the variable that names the socket.  Or fatal. */
void jobctl_listen(struct jobs *, struct buf *environment);
int jobctl_main(int argc, char **argv);

#endif
