/* A schema on the first line, and an instance after it.  A no has a reason. */
#include <stdlib.h>

#include "parse-proc/schema/schema.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str instance = { (const char *)data, size }, schema = { 0 };
	struct buf error = { 0 };

	str_split(&instance, '\n', &schema);
	if (schema_validate(schema, instance, &error) != (error.len == 0) ||
	    error.len > SCHEMA_ERROR_MAX)
		abort();
	buf_free(&error);
	return 0;
}
