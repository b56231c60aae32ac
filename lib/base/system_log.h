/*
 * Writing to syslog from a confined process.  syslog(3) would connect again
 * after a failure, which the filters forbid.
 */
#ifndef LIB_BASE_SYSTEM_LOG_H
#define LIB_BASE_SYSTEM_LOG_H

#include <stdbool.h>

#include "lib/base/diag.h"

/* Before confinement.  -1 if the system has no syslog. */
int system_log_connect(void);
/* One line, as LOG_AUTHPRIV.  It never waits.  False with errno set. */
bool system_log(int fd, const char *program, const char *, ...) PRINTF(3, 4);

#endif
