/* Telling a secret from what stands in for one in templates and examples. */
#ifndef LIB_TEXT_PLACEHOLDER_H
#define LIB_TEXT_PLACEHOLDER_H

#include "lib/base/buf.h"

/* Such as ${DB_PASS}, {password}, %s, xxxx or your-key-here. */
bool placeholder_is(struct str value);

#endif
