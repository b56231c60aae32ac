/* The sandbox's /etc under "image host". */
#ifndef TOOL_LAUNCH_ETC_H
#define TOOL_LAUNCH_ETC_H

#include "tool-proc/launch/layout.h"

void etc_mount(struct layout *);
/* The contents of those files.  The caller frees them. */
char *etc_passwd(const struct layout *);
char *etc_group(const struct layout *);

#endif
