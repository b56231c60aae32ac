/* Fatal errors, exit statuses, and allocation that cannot fail. */
#ifndef LIB_BASE_DIAG_H
#define LIB_BASE_DIAG_H

#include <stddef.h>

#define PRINTF(f, a) __attribute__((format(printf, f, a)))
#define UNUSED __attribute__((unused))
#define NITEMS(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

enum status {
	STATUS_OK = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,   /* bad usage or configuration */
	STATUS_LIMIT = 3,   /* stopped by a limit */
	STATUS_REFUSED = 4, /* a call was refused for want of an approval */
	STATUS_PEER = 5     /* children only: another process died first */
};

/*
 * Write "program: message" to standard error and exit.  A child's standard
 * error is a pipe to the supervisor, which shows it escaped.  Use %m for errno.
 */
_Noreturn void fatal(const char *, ...) PRINTF(1, 2);
_Noreturn void fatal_status(enum status, const char *, ...) PRINTF(2, 3);

/* Called once before a fatal exit.  It must be safe in a signal handler. */
extern void (*fatal_hook)(void);

void *xmalloc(size_t);
void *xcalloc(size_t, size_t);
void *xreallocarray(void *, size_t, size_t);
char *xstrdup(const char *);
char *xasprintf(const char *, ...) PRINTF(1, 2);

#endif
