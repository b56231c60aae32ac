/* The match statement, which confines what follows it to some projects. */
#include <stdlib.h>
#include <string.h>

#include "lib/conf/conf_private.h"
#include "lib/path/normal.h"
#include "lib/text/wild.h"

#define WILDCARDS "*?[\\"

/* Whether the pattern matches the path, or a folder above it. */
static bool
covers(struct str pattern, struct str path)
{
	if (pattern.len == 0)
		return true;
	for (size_t end = 1; end <= path.len; end++)
		if ((end == path.len || path.ptr[end] == '/') &&
		    wild_match_path(pattern, str_slice(path, 0, end)))
			return true;
	return false;
}

/*
 * A project's path has no link in it, so the folders before the first wildcard
 * are resolved and compared as they are.  Only the rest is a pattern.
 */
static bool
matches_project(const struct conf *conf, const char *folder, struct str rest)
{
	char *resolved =
	    conf->resolve != NULL ? conf->resolve(folder) : xstrdup(folder);
	struct str path = str_from(conf->project);
	size_t length = strcmp(resolved, "/") == 0 ? 0 : strlen(resolved);
	bool matches = path.len > 0 && path_within(path.ptr, resolved) &&
	    covers(rest, str_slice(path, length + 1, path.len));

	free(resolved);
	return matches;
}

bool
conf_set_match(struct conf_line *line)
{
	struct conf *conf = line->conf;
	const char *word = line->words[line->count - 1], *folder = "/", *why;
	size_t end = strcspn(word, WILDCARDS);
	struct buf pattern = { 0 };

	if (line->origin.layer > LAYER_USER)
		return conf_fail(line,
		    "\"match\" is only for a file; move it to your agentd.conf");
	if (line->count == 2 && conf_word_is(line, 1, "all")) {
		conf->unmatched = false;
		return true;
	}
	if (line->count != 3 || !conf_word_is(line, 1, "project"))
		return conf_usage(line);
	while (word[end] != '\0' && end > 0 && word[end - 1] != '/')
		end--;
	if (word[0] != '*' &&
	    !conf_path(line,
		end > 0 ? conf_keep(conf, (struct str){ word, end }) : word,
		&folder))
		return false;
	if ((why = wild_error(str_from(word + end))) != NULL)
		return conf_fail(line, "bad pattern \"%.200s\": %s", word, why);
	buf_printf(&pattern, "%s%s", word[0] == '*' ? "**/" : "", word + end);
	while (str_ends(buf_str(&pattern), "/"))
		buf_truncate(&pattern, pattern.len - 1);
	conf->unmatched = !matches_project(conf, folder, buf_str(&pattern));
	buf_free(&pattern);
	return true;
}
