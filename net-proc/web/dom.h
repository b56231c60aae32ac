/* Parsing hostile HTML with gumbo, within a budget of time and memory. */
#ifndef NET_WEB_DOM_H
#define NET_WEB_DOM_H

#include <gumbo.h>

#include "lib/base/buf.h"

#define DOM_MEMORY_MAX (256 * MIB)
#define DOM_CPU_MS 5000

struct dom;

/* The tree points into html, and lasts until dom_free(). */
struct dom *dom_parse(struct str html, unsigned budget_ms);
/* The html element; NULL if the budget ran out or the parser gave up. */
const GumboNode *dom_root(const struct dom *);
void dom_free(struct dom *);

#endif
