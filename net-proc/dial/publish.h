/* Listening on the host's loopback for the ports that the user publishes. */
#ifndef NET_DIAL_PUBLISH_H
#define NET_DIAL_PUBLISH_H

#include "imsg/child.h"
#include "lib/conf/conf.h"

/*
 * For each wanted port that is not yet open: listen, log that, and hand the
 * sockets to agentd-tool.  A failure is a warning.  False if all were open.
 */
bool publish_ports(
    struct hub *, const struct conf_ports *wanted, struct conf_ports *open);

#endif
