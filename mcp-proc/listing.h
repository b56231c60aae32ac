/* A server's tools, from the pages of tools/list to a list of fields.  Pure. */
#ifndef MCP_LISTING_H
#define MCP_LISTING_H

#include "lib/text/value.h"

#define LISTING_TOOLS_MAX 2000
#define LISTING_SIZE_MAX (3 * MIB)
#define LISTING_DESCRIPTION_MAX (4 * KIB) /* the rest is cut */
#define LISTING_SCHEMA_MAX (64 * KIB)

struct listing {
	struct buf tools;    /* as in messages.def */
	struct buf left_out; /* "NAME: why", a line each */
	size_t count;        /* of both */
};

/* False once there are too many tools, or they are too large. */
bool listing_add_page(struct listing *, json_object *result, bool over_http);
void listing_clear(struct listing *);

/* A tool's schema, as text; or the empty string. */
struct str listing_schema(struct str tools, struct str name);
/* If the lists differ in more than order, append which tool does. */
bool listing_differs(struct str pinned, struct str tools, struct buf *how);

#endif
