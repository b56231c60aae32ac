/* HTML as text that reads like Markdown.  Pure. */
#ifndef PARSE_HTML_HTML_H
#define PARSE_HTML_HTML_H

#include "lib/net/url.h"

#define HTML_DEPTH_MAX 400
#define HTML_TEXT_MAX (4 * MIB) /* no element is begun past this */

/* html is UTF-8, and so is what is appended.  It may not return; see dom.h. */
void html_to_text(struct buf *, struct str html, const struct url *);

#endif
