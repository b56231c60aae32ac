/* Running the user's "key command". */
#ifndef AGENTD_KEY_COMMAND_H
#define AGENTD_KEY_COMMAND_H

#include "lib/conf/conf.h"

#define KEY_COMMAND_SECONDS 60 /* or "limit model-time", if that is less */

/* Run it to its end, and return a pipe with its unread output.  Or exit. */
int key_command_run(const struct conf *);

#endif
