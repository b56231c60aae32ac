/* Questions about the nodes of a parsed page. */
#ifndef PARSE_HTML_ELEMENT_H
#define PARSE_HTML_ELEMENT_H

#include "parse-proc/html/dom.h"

/* For any node. */
bool element_is_text(const GumboNode *);
bool element_is_shown(const GumboNode *); /* an element, and not hidden */

/* For an element. */
bool element_is(const GumboNode *, const char *tag);
const char *element_attribute(
    const GumboNode *, const char *name); /* or NULL */

#endif
