/* Replacing secrets in text with a marker, before the model or log sees it. */
#ifndef LIB_TEXT_REDACT_H
#define LIB_TEXT_REDACT_H

#include "lib/base/secret.h"

#define REDACT_FINGERPRINTS_MAX 256
#define REDACT_LEAD 3 /* the bytes of a format's prefix that are indexed */

struct redactor {
	/* How every marker starts.  It is particular to the session. */
	char marker[sizeof("[REDACTED:123456")];
	struct str key;
	struct fingerprint fingerprints[REDACT_FINGERPRINTS_MAX];
	size_t count;
	/* lead[i][c]: the formats whose prefix has byte c at position i. */
	uint64_t lead[REDACT_LEAD][256];
};

/* key is the key of fingerprints, and is borrowed. */
void redact_init(struct redactor *, struct str session, struct str key);
/* False if there is no room, or the length is not that of a secret. */
bool redact_learn(struct redactor *, const struct fingerprint *);

/* Append text without its configured secrets and well-known formats. */
void redact_text(const struct redactor *, struct buf *, struct str text);
/* Likewise, in a process that knows no secret: only the formats. */
void redact_well_known(struct buf *, struct str text);
bool redact_has_secret(const struct redactor *, struct str text);
bool redact_has_marker(const struct redactor *, struct str text);

#endif
