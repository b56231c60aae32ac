/*
 * Which paths git ignores.  The workspace's ignore files count, so that a new
 * project's do too.  That decides how a change is listed, never whether it is.
 */
#include <stdlib.h>
#include <string.h>

#include "tree-proc/gate/gate.h"

/* The rules take paths from the top of the repository. */
static struct str
from_top(const struct ignored *ignored, struct buf *out, struct str path)
{
	buf_set(out, buf_str(&ignored->prefix));
	if (out->len > 0 && path.len > 0)
		buf_add_byte(out, '/');
	buf_add_str(out, path);
	return buf_str(out);
}

static bool
matches(const struct ignored *ignored, const struct ignore *rules,
    struct str path, bool is_folder)
{
	struct buf whole = { 0 };
	bool found = rules != NULL &&
	    ignore_entry(rules, from_top(ignored, &whole, path), is_folder);

	buf_free(&whole);
	return found;
}

static void
push(struct ignore **rules, struct str folder, struct buf *text)
{
	struct ignore *outer = *rules;

	if (text->len > 0) {
		*rules = ignore_push(outer, folder, buf_str(text));
		ignore_release(outer);
	}
	buf_free(text);
}

static void
read_rules(const struct ignored *ignored, struct str folder, struct buf *text)
{
	const struct tree *tree = ignored->tree;
	const struct side *sides[] = { &tree->agent, &tree->user };
	struct buf path = { 0 };
	bool found = false;

	buf_set(&path, folder);
	folder_join(&path, ".gitignore");
	for (size_t i = ignored->by_user; !found && i < NITEMS(sides); i++) {
		struct position position = { .side = sides[i] };

		found = side_seek(&position, path.ptr) &&
		    folder_read_file(position.folder.fd, position.name, text,
			IGNORE_FILE_MAX);
		side_leave(&position);
	}
	buf_free(&path);
}

static struct ignore *
rules_above(struct ignored *ignored)
{
	struct tree *tree = ignored->tree;
	struct ignore *rules = NULL;
	struct buf text = { 0 };
	size_t top = strlen(tree->above[0]) + 1;

	git_excludes(tree, STR(""), &text);
	push(&rules, STR(""), &text);
	buf_set(&ignored->prefix,
	    str_slice(str_from(tree->setup.project), top, SIZE_MAX));
	for (size_t i = 0; i < tree->above_count; i++) {
		char *file = xasprintf("%s/.gitignore", tree->above[i]);

		folder_read_file(AT_FDCWD, file, &text, IGNORE_FILE_MAX);
		push(&rules, str_slice(str_from(tree->above[i]), top, SIZE_MAX),
		    &text);
		free(file);
	}
	/* A repository that ignores the project has nothing to say about it. */
	if (matches(ignored, rules, STR(""), true)) {
		ignore_release(rules);
		return NULL;
	}
	return rules;
}

/* As a virtual environment or a cache does, with a .gitignore of "*". */
static bool
ignores_itself(struct str text)
{
	struct str line;
	bool found = false;

	while (str_split(&text, '\n', &line)) {
		if (str_starts(line, "!"))
			return false;
		found = found || str_is(line, "*") || str_is(line, "*\r");
	}
	return found;
}

static void
enter(struct ignored *ignored, struct str folder)
{
	struct tree *tree = ignored->tree;
	struct ignored_level *level = &ignored->levels[ignored->depth++];
	struct buf text = { 0 }, whole = { 0 };
	bool is_whole;

	*level = folder.len > 0 ? level[-1] : (struct ignored_level){ 0 };
	level->len = folder.len;
	level->rules = ignore_hold(level->rules);
	buf_set(&ignored->folder, folder);
	if (level->ignored > 0)
		return;
	if (folder.len == 0 && tree->above_count > 0)
		level->rules = rules_above(ignored);
	level->matched |=
	    folder.len > 0 && matches(ignored, level->rules, folder, true);
	from_top(ignored, &whole, folder);
	if (path_find(tree->places, tree->place_count, sizeof(*tree->places),
		folder) != NULL) {
		ignore_release(level->rules);
		level->rules = NULL;
		git_excludes(tree, folder, &text);
		push(&level->rules, buf_str(&whole), &text);
	}
	read_rules(ignored, folder, &text);
	is_whole = level->matched ||
	    (folder.len > 0 && ignores_itself(buf_str(&text)));
	push(&level->rules, buf_str(&whole), &text);
	if (is_whole && !git_is_tracked(tree, folder))
		level->ignored = folder.len;
	buf_free(&whole);
}

size_t
ignored_length(struct ignored *ignored, struct str path, bool is_folder)
{
	struct str folder = is_folder ? path : path_parent(path);
	const struct ignored_level *level;

	while (ignored->depth > 1 &&
	    !(ignored->folder.len <= folder.len &&
		path_under(path.ptr, buf_str(&ignored->folder)))) {
		ignore_release(ignored->levels[--ignored->depth].rules);
		buf_truncate(
		    &ignored->folder, ignored->levels[ignored->depth - 1].len);
	}
	if (ignored->depth == 0)
		enter(ignored, STR(""));
	for (size_t end = ignored->folder.len + 1;
	     end <= folder.len && ignored->depth < NITEMS(ignored->levels);
	     end++)
		if (end == folder.len || path.ptr[end] == '/')
			enter(ignored, str_slice(path, 0, end));
	level = &ignored->levels[ignored->depth - 1];
	if (level->ignored > 0 || is_folder)
		return level->ignored;
	return (level->matched ||
		   matches(ignored, level->rules, path, false)) &&
		!git_is_tracked(ignored->tree, path) ?
	    path.len :
	    0;
}

void
ignored_free(struct ignored *ignored)
{
	while (ignored->depth > 0)
		ignore_release(ignored->levels[--ignored->depth].rules);
	buf_free(&ignored->prefix);
	buf_free(&ignored->folder);
}
