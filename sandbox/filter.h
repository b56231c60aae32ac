/* The seccomp half of confine(). */
#ifndef SANDBOX_FILTER_H
#define SANDBOX_FILTER_H

/* From here on, a call that a filter traps ends the process with its name. */
void filter_name_forbidden_calls(void);
/* groups is a list of names, separated by spaces.  Needs no_new_privs. */
void filter_load(const char *groups);
/* Any other call fails with ENOSYS, and the process goes on. */
void filter_load_refusing(const char *groups);

#endif
