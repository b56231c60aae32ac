/* What a server may send, and how long it may take. */
#ifndef MCP_LIMITS_H
#define MCP_LIMITS_H

#include "lib/base/diag.h"

#define MESSAGE_MAX (16 * MIB)
#define MESSAGE_ITEMS_MAX 500000 /* values in one */
#define MESSAGE_DEPTH_MAX 64

/* From one call to the next.  A message counts for at least MESSAGE_COST. */
#define FLOOD_MAX (64 * MIB)
#define MESSAGE_COST 256

#define PAGES_MAX 2000
#define ROUNDS_MAX 8 /* times that one call is sent */

#define PROBE_SECONDS 3   /* until the older handshake is tried as well */
#define START_SECONDS 180 /* until it has listed its tools */

#endif
