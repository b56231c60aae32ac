/*
 * A signal that ends the session must do so even if the terminal, or whoever
 * reads our output, has stopped.  Once one has come, nothing waits for them.
 */
#ifndef AGENTD_TERM_SHUTDOWN_H
#define AGENTD_TERM_SHUTDOWN_H

#include "lib/base/buf.h"

/* Let a signal that libevent already catches interrupt a blocked call. */
void shutdown_on(int number);
bool shutdown_has_begun(void);
/* As io_write_all(), but during a shutdown it drops what nobody takes. */
bool shutdown_write(int fd, struct str);

#endif
