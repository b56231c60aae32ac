/*
 * A signal that ends the session must do so even if the terminal, or whoever
 * reads our output, has stopped.  Once one has come, nothing waits for them.
 */
#ifndef AGENTD_TERM_HURRY_H
#define AGENTD_TERM_HURRY_H

#include "lib/buf.h"

/* Let a signal that libevent already catches interrupt a blocked call. */
void hurry_on(int number);
bool hurry_has_begun(void);
/* As io_write_all(), but in a hurry it drops what nobody takes. */
bool hurry_write(int fd, struct str);

#endif
