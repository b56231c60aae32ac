/*
 * Strict JSON (RFC 8259) to and from lists of fields.  Nothing is repaired.
 * Only json_to_fields() needs a JSON library.
 */
#ifndef LIB_TEXT_JSON_H
#define LIB_TEXT_JSON_H

#include "lib/base/buf.h"

#define JSON_VALUES_MAX 65536 /* in one text, at every depth together */
/* In a record of the log.  Each costs its reader a comma and a bracket. */
#define JSON_RECORD_VALUES_MAX (JSON_VALUES_MAX / 2 - 16)

/*
 * Append the members of text, which must be exactly one object, to a list.  On
 * failure the list is left as it was, and a message is appended to error.
 *
 * Refused: trailing bytes, invalid UTF-8, a lone surrogate, a NUL in a name, a
 * repeated name, and nesting that fields_valid() would refuse.  A whole number
 * that fits (1, 1.0, 1e3) is a FIELD_INTEGER, and any other a FIELD_NUMBER.
 */
bool json_to_fields(struct buf *list, struct str text, struct buf *error);

bool json_is_number(struct str);

/* Append a valid list as an object; or as its members, each after a comma. */
void json_from_fields(struct buf *, struct str list);
void json_add_members(struct buf *, struct str list);
/*
 * Append a string in quotes.  Controls, and bidirectional and other hidden
 * characters, are escaped.  Each byte that is not UTF-8 becomes U+FFFD.
 */
void json_add_string(struct buf *, struct str);

#endif
