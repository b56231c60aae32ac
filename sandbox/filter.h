/* The seccomp half of confine(). */
#ifndef SANDBOX_FILTER_H
#define SANDBOX_FILTER_H

/* groups is a list of names, separated by spaces. */
void filter_load(const char *groups);

#endif
