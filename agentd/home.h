/*
 * A project's private home, in which the sandbox's caches last.  A session
 * holds a shared flock on places->homes, which has the home and a note of its
 * size.
 */
#ifndef AGENTD_HOME_H
#define AGENTD_HOME_H

#include "agentd/places.h"
#include "lib/conf/conf.h"

#define HOME_NAME "home"

/*
 * Make the home within a folder, empty it if it has passed its limit, and hold
 * it until this process ends.  name is for a notice.  Returns the home's path.
 */
char *home_keep(const struct places *, const struct conf *, const char *folder,
    const char *name);
/* Under "home project": keep one, and set places->private_home. */
void home_prepare(struct places *, const struct conf *);
/* The bytes of the home within this open folder, as lately measured. */
uint64_t home_size(int folder);

#endif
