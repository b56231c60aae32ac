/* The headers in which a request over HTTP repeats parts of its body.  Pure. */
#ifndef MCP_HEADERS_H
#define MCP_HEADERS_H

#include "lib/text/value.h"

/* Append "NAME: VALUE\n", with a value that is not plain ASCII in base64. */
void headers_add(struct buf *, const char *name, struct str value);
/* Whether each x-mcp-header of a schema is one that the protocol allows. */
bool headers_are_valid(json_object *schema);
/* Append the headers that such a schema asks for.  Both are JSON text. */
void headers_add_arguments(struct buf *, struct str schema, struct str);

#endif
