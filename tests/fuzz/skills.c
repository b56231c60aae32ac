/* Skills' front matter.  Each skill stays on its own line, within bounds. */
#include <stdlib.h>

#include "llm-proc/skills.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct skills skills = { 0 };
	struct buf warnings = { 0 }, list = { 0 };
	size_t listed = 0;

	skills_parse(
	    &skills, (struct str){ (const char *)data, size }, &warnings);
	for (size_t i = 0; i < skills.count; i++) {
		if (skills.each[i].name.len - 1 >= SKILL_NAME_MAX ||
		    skills.each[i].description.len > SKILL_DESCRIPTION_MAX)
			abort();
		listed += skills.each[i].is_for_model;
	}
	skills_describe(&list, &skills);
	if (str_count_lines(buf_str(&list)) != listed)
		abort();
	skills_free(&skills);
	buf_free(&warnings);
	buf_free(&list);
	return 0;
}
