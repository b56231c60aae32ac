/* Everything that agentd-tree reads back from its store. */
#include <stdlib.h>
#include <string.h>

#include "lib/path/normal.h"
#include "tree-proc/changes.h"
#include "tree-proc/gate/agreed.h"
#include "tree-proc/journal.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

/* Seal each piece, or hardly any input would get past the checksums. */
static struct buf
sealed(struct str input, size_t record)
{
	struct buf out = { 0 };

	for (size_t at = 0; at < input.len; at += record - SEAL_BYTES) {
		size_t start = out.len;

		buf_add_str(
		    &out, str_slice(input, at, at + record - SEAL_BYTES));
		seal_add(&out, start);
	}
	return out;
}

static void
try_listing(struct str input)
{
	struct listing listing = { 0 };
	struct buf again = { 0 };

	buf_add_str(&listing.bytes, input);
	if (listing_decode(&listing)) {
		for (size_t i = 0; i < listing.count; i++) {
			const char *name = listing.nodes[i].name.ptr;

			if (strchr(name, '/') != NULL ||
			    strcmp(name, "..") == 0)
				abort();
			node_encode(&again, &listing.nodes[i]);
		}
		if (!str_equal(buf_str(&again), input))
			abort();
	}
	listing_free(&listing);
	buf_free(&again);
}

static void
try_index(struct str input)
{
	struct buf records = sealed(input, INDEX_RECORD);
	struct index index = { 0 };

	index_decode(&index, input);
	index_decode(&index, buf_str(&records));
	index_truncate(&index, (index.count + 1) / 2);
	for (size_t i = 0; i < index.count; i++)
		if (index_find(&index, &index.objects[i].hash) !=
		    &index.objects[i])
			abort();
	index_free(&index);
	buf_free(&records);
}

static void
try_journal(struct str input)
{
	struct buf records = sealed(input, JOURNAL_RECORD);
	struct journal journal = JOURNAL_CLOSED;

	journal_decode(&journal, input);
	journal_decode(&journal, buf_str(&records));
	journal_close(&journal);
	buf_free(&records);
}

static void
try_agreed(struct str input)
{
	struct buf bytes = { 0 }, again = { 0 };
	struct agreed agreed = { 0 };

	buf_add_text(&bytes, "agentd workspace 1\n");
	buf_add_str(&bytes, input);
	seal_add(&bytes, 0);
	if (agreed_decode(&agreed, buf_str(&bytes))) {
		agreed_encode(&again, &agreed);
		if (!str_equal(buf_str(&again), buf_str(&bytes)))
			abort();
	}
	agreed_free(&agreed);
	buf_free(&bytes);
	buf_free(&again);
}

static void
try_waiting(struct str input)
{
	struct changes changes = { 0 };

	changes_decode(&changes, input);
	changes_merge(&changes);
	for (size_t i = 0; i < changes.count; i++) {
		changes_is_notable(&changes, i);
		if (!path_is_normal(str_from(changes.each[i].path)))
			abort();
	}
	changes_free(&changes);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str input = { (const char *)data, size };

	try_listing(input);
	try_index(input);
	try_journal(input);
	try_agreed(input);
	try_waiting(input);
	return 0;
}
