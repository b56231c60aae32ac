/* The memory and the steps that one analysis may take. */
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "parse-proc/shell/internal.h"

#define BLOCK_SIZE (8 * KIB)

struct shell_arena {
	struct shell_arena *older;
	size_t used;
	size_t size;
	alignas(max_align_t) char bytes[];
};

void
shell_unanalysed(struct shell_analysis *analysis, const char *why)
{
	if (analysis->line->unanalysed == NULL)
		analysis->line->unanalysed = why;
}

void
shell_exhaust(struct shell_analysis *analysis, const char *why)
{
	if (!analysis->exhausted)
		analysis->line->unanalysed = why;
	analysis->exhausted = true;
}

bool
shell_spend(struct shell_analysis *analysis, size_t steps)
{
	analysis->steps += steps;
	if (analysis->steps > SHELL_STEPS_MAX)
		shell_exhaust(analysis, "it is too intricate");
	return !analysis->exhausted;
}

/* Zeroed memory.  Past the limit it still succeeds, but the analysis stops. */
void *
shell_alloc(struct shell_analysis *analysis, size_t size)
{
	struct shell_arena *block = analysis->line->arena;

	size += -size % alignof(max_align_t);
	if (block == NULL || size > block->size - block->used) {
		size_t room = size > BLOCK_SIZE ? size : BLOCK_SIZE;

		block = xcalloc(1, sizeof(*block) + room);
		block->size = room;
		block->older = analysis->line->arena;
		analysis->line->arena = block;
		analysis->memory += room;
		if (analysis->memory > SHELL_MEMORY_MAX)
			shell_exhaust(analysis, "it is too intricate");
	}
	block->used += size;
	return block->bytes + block->used - size;
}

void *
shell_grow(
    struct shell_analysis *analysis, void *array, size_t count, size_t size)
{
	void *larger;

	/* An array is full whenever its count is a power of two. */
	if ((count & (count - 1)) != 0)
		return array;
	larger = shell_alloc(analysis, (count > 0 ? 2 * count : 1) * size);
	if (count > 0)
		memcpy(larger, array, count * size);
	return larger;
}

struct str
shell_keep(struct shell_analysis *analysis, struct str text)
{
	char *copy = shell_alloc(analysis, text.len + 1);

	if (text.len > 0)
		memcpy(copy, text.ptr, text.len);
	return (struct str){ copy, text.len };
}

void
shell_arena_free(struct shell_arena *block)
{
	while (block != NULL) {
		struct shell_arena *older = block->older;

		free(block);
		block = older;
	}
}
