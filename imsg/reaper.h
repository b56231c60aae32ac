/*
 * What agentd-tool and agentd-reaper agree on.
 *
 *	agentd-reaper [-a] [-c container -l label -n words] -- client argument
 *...
 *
 * The client gets the reaper's standard input and output.  The first words of
 * its command line are those that reach the engine, and come before "rm".
 * With -a the reaper waits for all of the client's descendants, however long.
 */
#ifndef IMSG_REAPER_H
#define IMSG_REAPER_H

#define REAPER_LIFELINE_FD 3 /* never read: only its end of file counts */
#define REAPER_ERRORS_FD 4   /* the client's standard error */

/* A container's name is this, its agentd-tool's process id, "-" and more. */
#define REAPER_NAME_PREFIX "agentd-"

/* How long the others wait for it to remove the sandbox. */
#define REAPER_WAIT_MS 30000

#endif
