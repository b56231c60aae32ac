/*
 * gumbo has no limits of its own: deep nesting takes quadratic time, freeing a
 * tree recurses, and some malformed pages trip its assertions.  So it allocates
 * from an arena, which can stop it with a jump and is freed as a whole.
 */
#include <assert.h>
#include <setjmp.h>
#include <stdalign.h>
#include <stdlib.h>
#include <time.h>

#include "net-proc/web/dom.h"

#define BLOCK_SIZE MIB
#define ALLOCATIONS_PER_CHECK 1024

struct block {
	struct block *next;
	size_t size;
	size_t used;
	alignas(void *) char bytes[];
};

struct dom {
	struct block *blocks;
	size_t memory;
	unsigned allocations;
	uint64_t deadline;
	jmp_buf stop;
	const GumboNode *root;
};

/* The parse under way, for the sake of a failed assertion. */
static struct dom *parsing;

static uint64_t
cpu_ms(void)
{
	struct timespec now = { 0 };

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static void *
allocate(void *context, size_t size)
{
	struct dom *dom = context;
	struct block *block = dom->blocks;

	if (size > DOM_MEMORY_MAX ||
	    (++dom->allocations % ALLOCATIONS_PER_CHECK == 0 &&
		cpu_ms() > dom->deadline))
		longjmp(dom->stop, 1);
	size = (size + alignof(void *) - 1) & ~(alignof(void *) - 1);
	if (block == NULL || block->size - block->used < size) {
		size_t room = size > BLOCK_SIZE ? size : BLOCK_SIZE;

		if ((dom->memory += room) > DOM_MEMORY_MAX)
			longjmp(dom->stop, 1);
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

/* In place of the C library's, so that a page cannot end the session. */
void
__assert_fail(const char *assertion, const char *file, unsigned line,
    const char *function UNUSED)
{
	if (parsing != NULL)
		longjmp(parsing->stop, 1);
	fatal("%s:%u: assertion failed: %s", file, line, assertion);
}

static void
run_parser(struct dom *dom, struct str html)
{
	GumboOptions options = kGumboDefaultOptions;

	options.allocator = allocate;
	options.deallocator = keep;
	options.userdata = dom;
	options.max_errors = 0;
	if (setjmp(dom->stop) == 0)
		dom->root = gumbo_parse_with_options(
		    &options, html.len > 0 ? html.ptr : "", html.len)
				->root;
}

struct dom *
dom_parse(struct str html, unsigned budget_ms)
{
	struct dom *dom = xcalloc(1, sizeof(*dom));

	dom->deadline = cpu_ms() + budget_ms;
	parsing = dom;
	run_parser(dom, html);
	parsing = NULL;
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
