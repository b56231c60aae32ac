/* Parsing HTML with gumbo.  A hostile page may end the process. */
#ifndef PARSE_HTML_DOM_H
#define PARSE_HTML_DOM_H

#include <gumbo.h>

#include "lib/base/buf.h"

#define DOM_MEMORY_MAX (256 * MIB)

struct dom;

/* The tree points into html, and lasts until dom_free(). */
struct dom *dom_parse(struct str html);
/* The html element. */
const GumboNode *dom_root(const struct dom *);
void dom_free(struct dom *);

#endif
