/* The log's chain, under every change of one byte and every crash. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "audit-proc/chain.h"
#include "lib/base/fields.h"

static void
read_log(struct chain *chain, struct str rest)
{
	struct record record;
	struct str line;

	chain_init(chain, STR("s"));
	for (const char *end = rest.ptr + rest.len;
	     str_split(&rest, '\n', &line);)
		chain_check(chain, line, line.ptr + line.len < end, &record);
	chain_finish(chain);
}

static void
append(struct buf *log, const char *from, const char *event)
{
	struct buf fields = { 0 };
	struct chain chain;

	read_log(&chain, buf_str(log));
	assert_string_equal(buf_text(&chain.problem), "");
	if (chain.torn > 0) {
		chain_torn_fields(&chain, &fields);
		from = "agentd-audit";
		event = "torn_line";
	}
	if (chain.unterminated)
		buf_add_byte(log, '\n');
	record_format(log,
	    &(struct record){ .seq = chain.records + 1,
		.ts = STR("t"),
		.session = STR("s"),
		.from = str_from(from),
		.event = str_from(event),
		.prev = str_from(chain.prev),
		.fields = buf_str(&fields) });
	buf_add_byte(log, '\n');
	buf_free(&fields);
	chain_free(&chain);
}

static void
test_recorded_any_changed_byte_is_exposed(void **state UNUSED)
{
	struct buf log = { 0 };
	struct chain good, chain;
	size_t last;

	append(&log, "agentd", "session_start");
	append(&log, "agentd-policy", "taint");
	buf_truncate(&log, log.len - 20);
	append(&log, "agentd", "session_start");
	append(&log, "agentd-policy", "taint");
	last = log.len;
	append(&log, "agentd", "session_end");
	read_log(&good, buf_str(&log));
	assert_int_equal(good.lines, 5);
	assert_int_equal(good.records, 4);
	for (size_t i = 0; i < log.len; i++) {
		log.ptr[i] ^= 1;
		read_log(&chain, buf_str(&log));
		/* Only the final hash can speak for the last line. */
		if (chain.problem.len == 0) {
			assert_true(i >= last - 1);
			assert_string_not_equal(chain.hash, good.hash);
		}
		chain_free(&chain);
		log.ptr[i] ^= 1;
	}
	chain_free(&good);
	buf_free(&log);
}

static void
test_recorded_a_crash_at_any_byte_can_be_mended(void **state UNUSED)
{
	struct buf whole = { 0 }, once = { 0 }, twice = { 0 };

	append(&whole, "agentd", "session_start");
	append(&whole, "agentd-policy", "taint");
	for (size_t cut = 0; cut <= whole.len; cut++) {
		buf_set(&once, str_slice(buf_str(&whole), 0, cut));
		append(&once, "agentd", "session_start");
		/* And a second crash while the first is being recorded. */
		for (size_t again = cut + 1; again <= once.len;
		     again += again < cut + 3 ? 1 : 97) {
			buf_set(&twice, str_slice(buf_str(&once), 0, again));
			append(&twice, "agentd", "session_start");
			append(&twice, "agentd", "session_end");
		}
	}
	buf_free(&whole);
	buf_free(&once);
	buf_free(&twice);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_recorded_any_changed_byte_is_exposed),
		cmocka_unit_test(
		    test_recorded_a_crash_at_any_byte_can_be_mended),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
