/* The hosts of the package registries that rules can name, such as @pypi. */
#ifndef LIB_CONF_REGISTRIES_H
#define LIB_CONF_REGISTRIES_H

#include "lib/conf/classes.h"
#include "lib/net/url.h"

/* The registry that this host and port belong to, or NAMED_NONE. */
enum named_class registry_find(const struct authority *);
/* Append its hosts, with commas between them. */
void registry_hosts(struct buf *, enum named_class);

#endif
