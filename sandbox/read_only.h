/* Confining what may only read: above all a command that only looks. */
#ifndef SANDBOX_READ_ONLY_H
#define SANDBOX_READ_ONLY_H

#include "lib/base/buf.h"

/* False where the kernel, or the engine in front of it, offers no Landlock. */
bool read_only_is_possible(void);
/*
 * From here on this process and its children can change no file, open no
 * socket, and affect no other process.  Nor can they read a file in the closed
 * folders, which each end in NUL, unless it is in the project.  Or fatal.
 */
void read_only_confine(const char *project, struct str closed);
/*
 * For a process that reads no input until it has run another program, which is
 * to confine itself fully: no writing, no socket and no new process.  Or fatal.
 */
void read_only_confine_waiting(void);

#endif
