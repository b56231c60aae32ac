/* Validating JSON against a JSON Schema, of draft 4 to 2020-12.  Pure. */
#ifndef PARSE_SCHEMA_SCHEMA_H
#define PARSE_SCHEMA_SCHEMA_H

#include "lib/base/buf.h"

#define SCHEMA_STEPS_MAX 1000000 /* subschemas tried and values compared */
#define SCHEMA_DEPTH_MAX 200     /* subschemas within each other */
#define SCHEMA_ERROR_MAX (2 * KIB)

/*
 * Both are the text of a JSON object.  On failure, appends where the first
 * fault is and what would be right.
 *
 * What cannot be judged here is left to the server: format, the unevaluated
 * keywords, a pattern that PCRE2 does not take, and a $ref that is not a
 * pointer into the same schema.  Nothing is ever fetched.
 */
bool schema_validate(struct str schema, struct str instance, struct buf *error);

#endif
