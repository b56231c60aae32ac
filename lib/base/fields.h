/*
 * A list of named, typed values in a buf.  Tool arguments and log records
 * travel in this form, so that most processes need no JSON parser.
 */
#ifndef LIB_BASE_FIELDS_H
#define LIB_BASE_FIELDS_H

#include "lib/base/buf.h"

#define FIELDS_DEPTH_MAX 8

enum field_type {
	FIELD_NULL,
	FIELD_BOOL,    /* integer is 0 or 1 */
	FIELD_INTEGER, /* integer */
	FIELD_NUMBER,  /* bytes spell a JSON number */
	FIELD_STRING,  /* bytes */
	FIELD_ARRAY,   /* bytes are a list with empty names */
	FIELD_OBJECT   /* bytes are a list */
};

/* name and bytes point into the list, and each is followed by a NUL. */
struct field {
	struct str name;
	enum field_type type;
	int64_t integer;
	struct str bytes;
};

void fields_add(struct buf *, const struct field *);
void fields_add_bool(struct buf *, const char *name, bool);
void fields_add_integer(struct buf *, const char *name, int64_t);
void fields_add_string(struct buf *, const char *name, struct str);
void fields_add_text(struct buf *, const char *name, const char *);
void fields_add_array(struct buf *, const char *name, struct str list);
void fields_add_object(struct buf *, const char *name, struct str list);

/* Take the next field; false at the end, or where the list is malformed. */
bool fields_next(struct str *rest, struct field *);
/* Well formed throughout, and no deeper than FIELDS_DEPTH_MAX. */
bool fields_valid(struct str list);

/* The first field of that name.  If absent or of another type: the default. */
bool fields_find(struct str list, const char *name, struct field *);
bool fields_bool(struct str list, const char *name);
int64_t fields_integer(struct str list, const char *name, int64_t otherwise);
struct str fields_string(struct str list, const char *name);
struct str fields_list(struct str list, const char *name);

#endif
