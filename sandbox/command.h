/* The confinement of everything in the sandbox: the runner and its commands. */
#ifndef SANDBOX_COMMAND_H
#define SANDBOX_COMMAND_H

/*
 * Drop all capabilities, set no_new_privs, become non-dumpable, and load the
 * sandbox's seccomp filter.  Children inherit all but the third.  Or fatal.
 */
void command_confine(void);

#endif
