/* Work that ended sessions have left waiting, as agentd-tree has named it. */
#ifndef AGENTD_WAITING_H
#define AGENTD_WAITING_H

#include "agentd/places.h"
#include "lib/base/buf.h"

/* Append a session's paths, one a line, and return how many there are. */
size_t waiting_read(const struct places *, const char *project_id,
    const char *session, struct buf *paths);
/* Append a line for each of the project's other sessions that has some. */
void waiting_mention(const struct places *, const char *session, struct buf *);

#endif
