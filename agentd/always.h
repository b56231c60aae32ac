/* The permits that the user has given one project for good, at a question. */
#ifndef AGENTD_ALWAYS_H
#define AGENTD_ALWAYS_H

#include "agentd/places.h"
#include "lib/conf/conf.h"

/* Append the project's file, a rule on each line.  There need not be one. */
void always_read(const struct places *, struct buf *);
/* Apply its rules.  One that is locked or bad is left out, with a warning. */
void always_load(const struct places *, struct conf *);
/* Before confinement: the file, to add to.  -1 with errno set. */
int always_open(const struct places *);
/* A rule that conf_apply() has accepted.  False with errno set. */
bool always_add(int fd, struct str rule);

#endif
