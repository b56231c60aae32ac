/*
 * Parse with gumbo.  It has no limit on memory, and frees a tree by recursion,
 * so it allocates from an arena that has a limit and is freed as a whole.
 */
#include <stdalign.h>
#include <stdlib.h>

#include "parse-proc/html/dom.h"

#define BLOCK_SIZE MIB

struct block {
	struct block *next;
	size_t size;
	size_t used;
	alignas(void *) char bytes[];
};

struct dom {
	struct block *blocks;
	size_t memory;
	const GumboNode *root;
};

static void *
allocate(void *context, size_t size)
{
	struct dom *dom = context;
	struct block *block = dom->blocks;

	size = (size + alignof(void *) - 1) & ~(alignof(void *) - 1);
	if (block == NULL || block->size - block->used < size) {
		size_t room = size > BLOCK_SIZE ? size : BLOCK_SIZE;

		if (room > DOM_MEMORY_MAX - dom->memory)
			fatal("the page takes too much memory");
		dom->memory += room;
		block = xmalloc(sizeof(*block) + room);
		block->next = dom->blocks;
		block->size = room;
		block->used = 0;
		dom->blocks = block;
	}
	block->used += size;
	return block->bytes + block->used - size;
}

static void
keep(void *context UNUSED, void *memory UNUSED)
{
}

struct dom *
dom_parse(struct str html)
{
	struct dom *dom = xcalloc(1, sizeof(*dom));
	GumboOptions options = kGumboDefaultOptions;
	const char *bytes = html.len > 0 ? html.ptr : "";

	options.allocator = allocate;
	options.deallocator = keep;
	options.userdata = dom;
	options.max_errors = 0;
	dom->root = gumbo_parse_with_options(&options, bytes, html.len)->root;
	return dom;
}

const GumboNode *
dom_root(const struct dom *dom)
{
	return dom->root;
}

void
dom_free(struct dom *dom)
{
	while (dom->blocks != NULL) {
		struct block *block = dom->blocks;

		dom->blocks = block->next;
		free(block);
	}
	free(dom);
}
