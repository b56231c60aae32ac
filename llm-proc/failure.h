/* Why a request failed, and what to do about it.  No I/O. */
#ifndef LLM_FAILURE_H
#define LLM_FAILURE_H

#include <time.h>

#include "lib/conf/conf.h"
#include "lib/text/value.h"

#define FAILURE_DETAIL_MAX (64 * KIB) /* of an error's body that is read */
#define FAILURE_QUOTE_MAX 400         /* and that is shown */

enum failure_kind {
	FAILURE_NONE,
	FAILURE_TRANSIENT, /* worth another try */
	FAILURE_BUSY, /* a rate limit or an overload, which waiting will end */
	FAILURE_UNFINISHED, /* an unknown finish reason */
	FAILURE_BAD_CALL,   /* the server could not read the model's call */
	FAILURE_POLICY,     /* the provider's usage policy; never tried again */
	FAILURE_OVERFLOW,   /* the prompt is too long for the model */
	FAILURE_KEY,
	FAILURE_QUOTA,
	FAILURE_MODEL,
	FAILURE_NO_TOOLS,
	FAILURE_URL,
	FAILURE_USE_RESPONSES,
	FAILURE_EFFORT,
	FAILURE_MAX_OUTPUT,
	FAILURE_NO_SERVER,
	FAILURE_CERTIFICATE,
	FAILURE_TLS,
	FAILURE_SILENCE,
	FAILURE_TOO_SLOW,
	FAILURE_OTHER,
	FAILURE_COUNT
};

/* Ways in which a server wants its requests to differ. */
enum quirk {
	QUIRK_NO_CACHE_KEY = 1 << 0,
	QUIRK_NO_STREAM_OPTIONS = 1 << 1,
	QUIRK_MAX_COMPLETION_TOKENS = 1 << 2,
	QUIRK_REASONING_ALWAYS = 1 << 3, /* reasoning_content on every reply */
	QUIRK_SIGN_CALLS = 1 << 4,    /* a thought signature on every reply */
	QUIRK_ALTERNATE = 1 << 5,     /* no user message after a result */
	QUIRK_SHORT_IDS = 1 << 6,     /* ids of 9 letters and digits */
	QUIRK_CACHE_CONTROL = 1 << 7, /* Chat Completions: ask for caching */
	QUIRK_NO_CACHE_CONTROL = 1 << 8,
	QUIRK_OLD_VERSION = 1 << 9,
	QUIRK_NO_SUMMARY = 1 << 10, /* of reasoning */
	QUIRK_NO_INCLUDE = 1 << 11,
	QUIRK_NO_CUSTOM_TOOLS = 1 << 12,
	QUIRK_NO_SAMPLING = 1 << 13, /* temperature and top_p */
	QUIRK_GEMINI_SCHEMAS = 1 << 14,
	QUIRK_FORGET_REASONING = 1 << 15 /* once: what was kept is refused */
};

struct failure {
	enum failure_kind kind;
	int status;        /* HTTP's, or 0 */
	struct buf what;   /* our words */
	struct buf quote;  /* the server's; may hold the key */
	unsigned remedies; /* quirks that the server's words point to */
	bool blames_image;
	bool blames_tool;
	int64_t delay_ms; /* that the server asked for, or 0 */
};

/* Each keeps the first failure, if there already is one. */
void failure_set(struct failure *, enum failure_kind, const char *, ...)
    PRINTF(3, 4);
void failure_from_body(struct failure *, int status, struct str body);
void failure_from_event(struct failure *, json_object *event);
/* From a finish reason that is none of the ordinary ones. */
void failure_from_stop(struct failure *, struct str reason);

/* Retry-After, in seconds or as a date, as milliseconds; 0 if unusable. */
int64_t failure_retry_after(struct str value, time_t now);
/* One line: what failed and the server's words, without the key. */
void failure_describe(struct buf *, const struct failure *, struct str key);
/* The fix, after a semicolon, if one is known. */
void failure_advise(
    struct buf *, const struct failure *, const struct conf *, bool sent_key);
void failure_free(struct failure *);

#endif
