/* Giving up every right that a process does not need, for good. */
#ifndef SANDBOX_CONFINE_H
#define SANDBOX_CONFINE_H

#include <stdbool.h>
#include <stddef.h>

/* Each process's groups of system calls; see sandbox/groups.h. */
#define CONFINE_AGENTD "stdio events nofiles tty children"
#define CONFINE_AGENTCTL "stdio events nofiles notty children"
/* agentctl, where it changes files in agentd's own folders. */
#define CONFINE_AGENTCTL_FILES "stdio events files lock children"
#define CONFINE_AUDIT "stdio events nofiles notty append"
#define CONFINE_POLICY "stdio events nofiles notty"
#define CONFINE_LLM "stdio events nofiles notty sockio curl"
#define CONFINE_TOOL "stdio events nofiles notty sockio accept"
#define CONFINE_TREE "stdio events files threads"
#define CONFINE_DIAL "stdio events sockio dial threads"
#define CONFINE_WEB "stdio events nofiles notty sockio curl"
#define CONFINE_BROKER "stdio events nofiles notty sockio curl"
#define CONFINE_MCP "stdio events nofiles notty sockio curl"
#define CONFINE_MCP_TOOL "stdio events nofiles notty sockio"
#define CONFINE_HELPER "stdio nofiles"
/* Its children go on to CONFINE_HELPER before they parse. */
#define CONFINE_HTML "stdio nofiles fork"
/* For confine_for_program().  The door's children keep a part of its groups. */
#define CONFINE_DOOR "git chmod door"
#define CONFINE_GIT_USER "git chmod"
#define CONFINE_GIT "git"

/* A file or folder that stays within reach.  A missing one is passed over. */
struct confine_path {
	const char *path;
	bool writable;
};

/*
 * Drop all capabilities, set no_new_privs, become non-dumpable, restrict the
 * file system to paths with Landlock, and load a seccomp filter that allows
 * the named groups.  Any other system call ends the process with a message
 * that names it.  Any failure is fatal.
 */
void confine(const char *groups);
void confine_paths(const char *groups, const struct confine_path *, size_t);
/* Once confined with the group "fork": keep only the calls of these groups. */
void confine_further(const char *groups);

/*
 * The same in two steps, for a process that runs one of the system's programs.
 * That cannot name a forbidden call, and its versions differ in what they try,
 * so such a call fails with ENOSYS.  A child can take the second step again.
 */
void confine_privileges(void);
void confine_for_program(const char *groups, const struct confine_path *,
    size_t, const char *program, const char *loader);

/* The kernel's Landlock ABI version, or 0. */
int confine_landlock_abi(void);

#endif
