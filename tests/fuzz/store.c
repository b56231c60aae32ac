/* Everything that agentd-tree reads back from its store. */
#include <stdlib.h>
#include <string.h>

#include "tree-proc/exclude.h"
#include "tree-proc/guard.h"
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
try_guard(struct str input)
{
	struct buf bytes = sealed(input, input.len + SEAL_BYTES);
	struct guard guard;

	if (guard_decode(&guard, buf_str(&bytes)))
		guard_admits(&guard, STR("a/.envrc"), &(struct node){ 0 });
	guard_free(&guard);
	buf_free(&bytes);
}

static void
try_rules(struct str input)
{
	struct exclude exclude;
	struct exclude_scope scope = { 0 };

	if (exclude_init(&exclude, &input, NULL)) {
		exclude_enter(&exclude, &scope, NULL, STR(""), -1, NULL);
		exclude_folder(&exclude, &scope, STR("build"));
		exclude_leave(&scope);
	}
	exclude_free(&exclude);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str input = { (const char *)data, size };

	try_listing(input);
	try_index(input);
	try_journal(input);
	try_guard(input);
	try_rules(input);
	return 0;
}
