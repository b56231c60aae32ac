/* Giving up every right that a process does not need, for good. */
#ifndef SANDBOX_CONFINE_H
#define SANDBOX_CONFINE_H

#include <stdbool.h>
#include <stddef.h>

/* Each process's groups of system calls; see sandbox/groups.h. */
#define CONFINE_AGENTD "stdio tty children"
#define CONFINE_AGENTCTL "stdio children"
#define CONFINE_AUDIT "stdio append"
#define CONFINE_POLICY "stdio"
#define CONFINE_HELPER "stdio"
#define CONFINE_HTML "stdio"
#define CONFINE_LLM "stdio sockio curl"
#define CONFINE_TOOL "stdio sockio"
#define CONFINE_TREE "stdio files"
#define CONFINE_DIAL "stdio sockio dial"
#define CONFINE_WEB "stdio sockio curl"
#define CONFINE_BROKER "stdio sockio curl"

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

/* The kernel's Landlock ABI version, or 0. */
int confine_landlock_abi(void);

#endif
