/* HTML as text that reads like Markdown.  Pure. */
#ifndef NET_WEB_HTML_H
#define NET_WEB_HTML_H

#include "lib/net/url.h"

#define HTML_DEPTH_MAX 400
#define HTML_TEXT_MAX (4 * MIB) /* no element is begun past this */

/* html is UTF-8, and so is what is appended.  False if it cannot be parsed. */
bool html_to_text(
    struct buf *, struct str html, const struct url *, unsigned budget_ms);

#endif
