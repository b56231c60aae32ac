/* From a response's body to text, and from text to parts.  Pure. */
#ifndef NET_WEB_PAGE_H
#define NET_WEB_PAGE_H

#include "lib/net/url.h"

#define PAGE_BYTES_MAX (2 * MIB) /* of a body, once decompressed */
#define PAGE_PART_MAX (30 * KIB)

/* Whether a body of this Content-Type might be text. */
bool page_type_is_readable(struct str type);

/* Append the text as UTF-8.  NULL, or a phrase that says why there is none. */
const char *page_text(
    struct buf *, struct str body, struct str type, const struct url *);

/*
 * Append the part of text that starts at offset, and how to get the next.
 * Returns where that one starts.
 */
size_t page_part(struct buf *, struct str text, size_t offset);

#endif
