/* A server's JSON Schema, as a model's provider will take it.  No I/O. */
#ifndef LLM_SCHEMA_H
#define LLM_SCHEMA_H

#include "lib/base/buf.h"

#define SCHEMA_MAX (64 * KIB) /* once its references are written out */
#define SCHEMA_DEPTH_MAX 8    /* below this, anything goes */
#define SCHEMA_OPEN \
	"{\"type\":\"object\",\"properties\":{},\"additionalProperties\":true}"

enum dialect {
	DIALECT_OPENAI,
	DIALECT_ANTHROPIC, /* arguments have plain names */
	DIALECT_GEMINI     /* enums are of strings; no additionalProperties */
};

/*
 * Append the schema of a tool's arguments in the few keywords that every
 * provider knows.  It only guides the model: a call is checked against the
 * original.  False, with nothing appended, if it cannot be said that way.
 */
bool schema_adapt(struct buf *, struct str schema, enum dialect);

#endif
