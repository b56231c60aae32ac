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
 * Under "home project": make it, empty it if it has passed its limit, hold it
 * until this process ends, and set places->private_home.
 */
void home_prepare(struct places *, const struct conf *);
/* The bytes of the home within this open folder, as lately measured. */
uint64_t home_size(int folder);

#endif
