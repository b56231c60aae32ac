/* The confinement of a command that may only look, on top of command.h. */
#ifndef SANDBOX_READ_ONLY_H
#define SANDBOX_READ_ONLY_H

#include <stdbool.h>

/* False where the kernel, or the engine in front of it, offers no Landlock. */
bool read_only_is_possible(void);
/*
 * From here on this process and its children can change no file, open no
 * socket, and affect no other process.  Or fatal.
 */
void read_only_confine(void);

#endif
