/*
 * A signal that ends the session must do so even if the terminal, or whoever
 * reads our output, has stopped reading.  Such a signal begins the shutdown,
 * and from then on a write that blocks is given up.
 */
#ifndef AGENTD_SHUTDOWN_H
#define AGENTD_SHUTDOWN_H

#include "lib/base/buf.h"

/* Make this signal begin the shutdown.  libevent must already catch it. */
void shutdown_on_signal(int number);
bool shutdown_has_begun(void);
/* As io_write_all(), but during the shutdown it waits a second at most. */
bool shutdown_write(int fd, struct str);

#endif
