/*
 * Reading a server's JSON, in which anything may be missing or of the wrong
 * type.  A path is member names joined by dots; "" is the value itself.
 */
#ifndef LIB_TEXT_VALUE_H
#define LIB_TEXT_VALUE_H

#include <json.h>

#include "lib/base/buf.h"

/* A parsed value takes far more memory than its text. */
#define VALUE_ITEMS_MAX 50000

/* NULL unless text is one object or array.  Free it with json_object_put(). */
json_object *value_parse(struct str text);
json_object *value_parse_within(struct str text, size_t items, int depth);

/* NULL, empty or 0 if there is no such thing.  The value may be NULL. */
json_object *value_at(json_object *, const char *path);
json_object *value_object(json_object *, const char *path);
struct str value_string(json_object *, const char *path);
uint64_t value_count(json_object *, const char *path); /* below 2^32 */
/* False unless it is a finite number, and not negative. */
bool value_amount(json_object *, const char *path, double *);
json_object *value_item(json_object *, const char *path, size_t index);
size_t value_length(json_object *, const char *path);
/* The member "index", or -1. */
int64_t value_index(json_object *);

void value_set_string(json_object *, const char *name, struct str);
void value_print(struct buf *, json_object *);

#endif
