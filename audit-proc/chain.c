/*
 * The hash chain.  A line that a crash cut short may have lost its link, so the
 * torn_line record that follows it links to both it and the record before.
 */
#include <inttypes.h>
#include <string.h>

#include "audit-proc/chain.h"
#include "audit-proc/events.h"
#include "lib/base/fields.h"

#define ALTERED "altered at line %" PRIu64 ": "

void
chain_init(struct chain *chain, struct str session)
{
	memset(chain, 0, sizeof(*chain));
	memset(chain->prev, '0', CHAIN_HASH_SIZE - 1);
	memset(chain->hash, '0', CHAIN_HASH_SIZE - 1);
	buf_set(&chain->session, session);
}

void
chain_free(struct chain *chain)
{
	buf_free(&chain->session);
	buf_free(&chain->problem);
	buf_free(&chain->storage);
}

void
chain_fail(struct chain *chain, const char *format, ...)
{
	va_list arguments;

	if (chain->problem.len > 0)
		return;
	va_start(arguments, format);
	buf_vprintf(&chain->problem, format, arguments);
	va_end(arguments);
}

static void
pass_line(struct chain *chain, struct str line)
{
	unsigned char hash[crypto_hash_sha256_BYTES];

	crypto_hash_sha256(hash, (const unsigned char *)line.ptr, line.len);
	sodium_bin2hex(chain->prev, CHAIN_HASH_SIZE, hash, sizeof(hash));
	chain->lines++;
}

void
chain_extend(struct chain *chain, struct str line, struct str event)
{
	pass_line(chain, line);
	memcpy(chain->hash, chain->prev, CHAIN_HASH_SIZE);
	chain->records++;
	chain->ended = str_is(event, "session_end");
	chain->unterminated = false;
	chain->torn = 0;
}

void
chain_torn_fields(const struct chain *chain, struct buf *fields)
{
	crypto_hash_sha256_state state = chain->torn_hash;
	unsigned char hash[crypto_hash_sha256_BYTES];
	char hex[CHAIN_HASH_SIZE];

	crypto_hash_sha256_final(&state, hash);
	sodium_bin2hex(hex, sizeof(hex), hash, sizeof(hash));
	fields_add_integer(fields, "lines", (int64_t)chain->torn);
	fields_add_text(fields, "hash", hex);
	fields_add_text(fields, "after", chain->hash);
}

static void
fail_torn(struct chain *chain)
{
	chain_fail(chain, ALTERED "it is not a record",
	    chain->lines - chain->torn + 1);
}

/* It begins as the next record would.  After a power cut, NULs may follow. */
static bool
could_be_torn(const struct chain *chain, struct str line)
{
	struct str kept = str_slice(line, 0, str_find(line, STR("\0")));
	struct buf start = { 0 };
	bool alike;

	record_format_start(&start, chain->records + 1);
	alike = str_equal(str_slice(kept, 0, start.len),
	    str_slice(buf_str(&start), 0, kept.len));
	buf_free(&start);
	return alike && line.len > 0;
}

static void
check_torn(struct chain *chain, struct str line, bool terminated)
{
	if (chain->torn++ == 0)
		crypto_hash_sha256_init(&chain->torn_hash);
	crypto_hash_sha256_update(
	    &chain->torn_hash, (const unsigned char *)line.ptr, line.len);
	crypto_hash_sha256_update(
	    &chain->torn_hash, (const unsigned char *)"\n", 1);
	chain->torn_looks_whole = terminated && str_ends(line, "}");
	pass_line(chain, line);
	if (!could_be_torn(chain, line))
		fail_torn(chain);
}

static void
check_mend(struct chain *chain, const struct record *record)
{
	struct buf expected = { 0 };
	struct str fields = record->fields;

	chain_torn_fields(chain, &expected);
	if (!str_is(record->event, "torn_line") ||
	    !str_equal(fields_string(fields, "hash"),
		fields_string(buf_str(&expected), "hash")))
		fail_torn(chain);
	if (!str_is(fields_string(fields, "after"), chain->hash))
		chain_fail(chain,
		    ALTERED "line %" PRIu64 " has another hash for it",
		    chain->lines > chain->torn ? chain->lines - chain->torn : 1,
		    chain->lines + 1);
	buf_free(&expected);
}

static void
check_record(struct chain *chain, const struct record *record)
{
	const struct log_event *event = events_find(record->event);
	uint64_t line = chain->lines + 1;

	if (chain->torn > 0)
		check_mend(chain, record);
	if (record->version != RECORD_VERSION)
		chain_fail(chain,
		    "unreadable at line %" PRIu64 ": it is in version %" PRId64
		    " of the format, and this program knows %d",
		    line, record->version, RECORD_VERSION);
	if (record->seq != chain->records + 1)
		chain_fail(chain,
		    ALTERED "it is record %" PRId64 ", where %" PRId64
			    " belongs",
		    line, record->seq, chain->records + 1);
	if (line == 1 && !str_is(record->prev, chain->prev))
		chain_fail(chain, ALTERED "it does not begin a chain", line);
	if (!str_is(record->prev, chain->prev))
		chain_fail(chain,
		    ALTERED "line %" PRIu64 " has another hash for it",
		    line - 1, line);
	if (chain->session.len == 0)
		buf_set(&chain->session, record->session);
	if (!str_equal(record->session, buf_str(&chain->session)))
		chain_fail(chain, ALTERED "it is from another session", line);
	if (event != NULL && !str_is(record->from, proc_name(event->writer)))
		chain_fail(chain, ALTERED "only %s writes %s", line,
		    proc_name(event->writer), event->name);
}

bool
chain_check(struct chain *chain, struct str line, bool terminated,
    struct record *record)
{
	bool whole = record_parse(record, &chain->storage, line);

	if (whole) {
		check_record(chain, record);
		chain_extend(chain, line, record->event);
	} else {
		check_torn(chain, line, terminated);
	}
	chain->unterminated = !terminated;
	return whole;
}

/* A torn line ends in a newline only if the torn_line record was cut too. */
void
chain_finish(struct chain *chain)
{
	if (chain->torn > 0 && chain->torn_looks_whole)
		fail_torn(chain);
}
