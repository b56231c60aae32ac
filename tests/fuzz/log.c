/* Any bytes as a log; and any fields that a peer may write must read back. */
#include <stdlib.h>

#include "audit-proc/chain.h"
#include "lib/text/json.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

static void
check_reads_back(struct str fields)
{
	struct record record = {
		.seq = 1, .from = STR("f"), .event = STR("e")
	};
	struct buf line = { 0 }, storage = { 0 };

	if (record_check(fields) != NULL)
		return;
	record.fields = fields;
	record_format(&line, &record);
	if (str_has_byte(buf_str(&line), '\n') ||
	    !record_parse(&record, &storage, buf_str(&line)) ||
	    record.seq != 1 || !str_is(record.from, "f"))
		abort();
	buf_free(&line);
	buf_free(&storage);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str rest = { (const char *)data, size }, line;
	struct record record;
	struct chain chain;

	check_reads_back(rest);
	chain_init(&chain, STR(""));
	while (str_split(&rest, '\n', &line)) {
		if (chain_check(&chain, line, rest.len > 0, &record))
			check_reads_back(record.fields);
	}
	chain_finish(&chain);
	chain_free(&chain);
	return 0;
}
