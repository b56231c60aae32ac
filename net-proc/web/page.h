/* From a response's body to text, and from text to parts.  Pure. */
#ifndef NET_WEB_PAGE_H
#define NET_WEB_PAGE_H

#include "lib/base/buf.h"

#define PAGE_BYTES_MAX (2 * MIB) /* of a body, once decompressed */
#define PAGE_PART_MAX (30 * KIB)

/* Whether a body of this Content-Type might be text. */
bool page_type_is_readable(struct str type);

/*
 * Each appends the text as UTF-8, and returns NULL or a phrase that says why
 * there is none.  A converter gets HTML that has been decoded to UTF-8.
 */
typedef const char *page_converter(
    void *context, struct buf *, struct str html);
const char *page_text(struct buf *, struct str body, struct str type,
    page_converter *, void *context);

/*
 * Append the part of text that starts at offset, and how to get the next.
 * Returns where that one starts.
 */
size_t page_part(struct buf *, struct str text, size_t offset);

#endif
