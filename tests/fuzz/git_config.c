/* What git prints: settings, refs and lists of changes. */
#include <stdlib.h>
#include <string.h>

#include "tree-proc/git/private.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str input = { (const char *)data, size }, value = input,
		   key = { 0 };
	struct state state = { 0 };
	struct buf out = { 0 };
	struct update change;

	/* One setting makes one section and one line, or nothing. */
	str_split(&value, '\n', &key);
	if (!str_has_byte(input, '\0'))
		settings_add_harmless(&out, key, value);
	if (out.len > 0 && str_count_lines(buf_str(&out)) != 2)
		abort();
	settings_add_words(&out, input);
	buf_truncate(&out, 0);
	if (update_parse(&out, input))
		for (value = buf_str(&out); update_next(&value, &change);)
			if (!is_tree_path(change.name))
				abort();
	state_decode(&state, input);
	for (size_t i = 1; i < state.count; i++)
		if (strcmp(state.pairs[i - 1].name, state.pairs[i].name) >= 0)
			abort();
	lfs_pointer(input);
	state_free(&state);
	buf_free(&out);
	return 0;
}
