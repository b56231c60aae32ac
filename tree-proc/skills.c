/*
 * Find the project's and the user's skills.  Their front matter is only cut
 * out here; agentd-llm parses it.
 */
#include <stdlib.h>

#include "tree-proc/documents.h"

#define DEPTH_MAX 4
#define FOLDERS_MAX 2000
#define FOUND_MAX 200
#define MATTER_MAX (8 * KIB)
#define CATALOGUE_MAX (384 * KIB)

struct search {
	struct tree *tree;
	struct buf *catalogue;
	size_t folders;
	size_t found;
	bool is_cut;
};

/* The lines between the first two of "---", each after a tab. */
static void
add_front_matter(struct buf *out, struct str text)
{
	struct str line;

	text = str_trim(text);
	if (!str_split(&text, '\n', &line) || !str_is(str_trim(line), "---"))
		return;
	while (str_split(&text, '\n', &line) && !str_starts(line, "---"))
		buf_printf(out, "\t%.*s\n", STR_ARG(line));
}

static bool
has_control_byte(struct str text)
{
	for (size_t i = 0; i < text.len; i++)
		if ((unsigned char)text.ptr[i] < ' ')
			return true;
	return false;
}

/* False if the folder is not a skill's. */
static bool
add_skill(struct search *search, const char *folder)
{
	struct buf path = { 0 }, text = { 0 };
	const char *why;
	bool is_cut;

	buf_printf(&path, "%s/" SKILL_FILE, folder);
	why = document_read(
	    search->tree, buf_str(&path), MATTER_MAX, &text, &is_cut);
	if (why == NULL && has_control_byte(buf_str(&path)))
		why = "its path has a control character";
	if (why == NULL) {
		search->found++;
		buf_printf(search->catalogue, "%s\n", path.ptr);
		add_front_matter(search->catalogue, buf_str(&text));
	} else if (why != document_absent) {
		child_notice(&search->tree->hub, NOTICE_WARNING,
		    "%s is not read: %s", path.ptr, why);
	}
	buf_free(&path);
	buf_free(&text);
	return why != document_absent;
}

static void
search_folder(
    struct search *search, const char *parent, const char *name, int depth)
{
	struct folder_list list = { 0 };
	struct buf path = { 0 };
	const char *why;

	search->is_cut |= ++search->folders > FOLDERS_MAX ||
	    search->found == FOUND_MAX ||
	    search->catalogue->len > CATALOGUE_MAX;
	if (search->is_cut)
		return;
	buf_add_text(&path, parent);
	folder_join(&path, name);
	if ((why = document_follow(search->tree, &path)) != NULL)
		child_notice(&search->tree->hub, NOTICE_WARNING,
		    "%s%s%s is not searched for skills: %s", parent,
		    parent[0] != '\0' ? "/" : "", name, why);
	else if (document_list(search->tree, buf_str(&path), &list) &&
	    !add_skill(search, path.ptr) && depth < DEPTH_MAX)
		for (size_t i = 0; i < list.count; i++)
			if (list.entries[i].name[0] != '.' &&
			    (S_ISDIR(list.entries[i].type) ||
				S_ISLNK(list.entries[i].type)))
				search_folder(search, path.ptr,
				    list.entries[i].name, depth + 1);
	folder_list_free(&list);
	buf_free(&path);
}

/* The nearest come first, since the first of a name wins. */
void
skills_find(struct buf *catalogue, struct tree *tree)
{
	struct search search = { .tree = tree, .catalogue = catalogue };
	struct str start = str_from(tree->setup.folder);

	for (size_t end = start.len + 1; end-- > 0;) {
		char *folder;

		if (end > 0 && end < start.len && start.ptr[end] != '/')
			continue;
		folder = str_dup(str_slice(start, 0, end));
		search_folder(&search, folder, ".agents/skills", 0);
		search_folder(&search, folder, ".claude/skills", 0);
		free(folder);
	}
	for (size_t i = 0; i < tree->conf.mount_count; i++)
		if (tree->conf.mounts[i].skills)
			search_folder(
			    &search, "", tree->conf.mounts[i].path, 0);
	if (search.is_cut)
		child_notice(&tree->hub, NOTICE_WARNING,
		    "some skills may be left out: the search ends after %d of them, %d folders or %zu KiB of front matter",
		    FOUND_MAX, FOLDERS_MAX, CATALOGUE_MAX / KIB);
}
