/* A repository's refs and HEAD, and lists of changes to them. */
#include <stdlib.h>
#include <string.h>

#include "lib/path/normal.h"
#include "tree-proc/git/private.h"

#define REF_NAME_MAX 1000
#define REFS_MAX 500000
#define STASHES_MAX "--max-count=256"

bool
is_id(struct str text)
{
	for (size_t i = 0; i < text.len; i++)
		if (!str_has_byte(STR("0123456789abcdef"), text.ptr[i]))
			return false;
	return text.len == 40 || text.len == 64;
}

/* As in git-check-ref-format(1). */
static bool
is_ref(struct str name)
{
	struct str rest = name, part;

	for (size_t i = 0; i < name.len; i++)
		if ((unsigned char)name.ptr[i] <= ' ' ||
		    str_has_byte(STR("~^:?*[\\\x7f"), name.ptr[i]))
			return false;
	while (str_split(&rest, '/', &part))
		if (part.len == 0 || str_starts(part, ".") ||
		    str_ends(part, ".lock"))
			return false;
	return str_starts(name, "refs/") && name.len <= REF_NAME_MAX &&
	    !str_ends(name, "/") && !str_ends(name, ".") &&
	    str_find(name, STR("..")) == STR_NONE &&
	    str_find(name, STR("@{")) == STR_NONE;
}

static bool
is_branch(struct str name)
{
	return str_starts(name, "refs/heads/") && is_ref(name) &&
	    !str_starts(name, "refs/heads/-") &&
	    !str_is(name, "refs/heads/HEAD");
}

bool
is_shared_ref(struct str name)
{
	return is_branch(name) ||
	    (str_starts(name, "refs/tags/") && is_ref(name) &&
		!str_starts(name, "refs/tags/-") &&
		!str_is(name, "refs/tags/HEAD"));
}

bool
is_tree_path(struct str path)
{
	struct str rest = path, part;

	while (str_split(&rest, '/', &part))
		if (str_is_nocase(part, ".git"))
			return false;
	return path_is_normal(path) && path.len <= FOLDER_PATH_MAX;
}

static int
order(const char *known, struct str name)
{
	int result = strncmp(known, name.ptr, name.len);

	return result != 0 ? result : known[name.len] != '\0';
}

/* Where it is, or would be.  Names mostly come in order. */
static size_t
search(const struct state *state, struct str name, bool *found)
{
	size_t low = 0, high = state->count;

	if (high > 0 && order(state->pairs[high - 1].name, name) < 0)
		low = high;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (order(state->pairs[middle].name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	*found = low < state->count && order(state->pairs[low].name, name) == 0;
	return low;
}

const char *
state_get(const struct state *state, struct str name)
{
	bool found = false;
	size_t at = name.len > 0 ? search(state, name, &found) : 0;

	return found ? state->pairs[at].value : "";
}

void
state_set(struct state *state, struct str name, struct str value)
{
	bool found;
	size_t at = search(state, name, &found);
	struct pair pair = { str_dup(name), str_dup(value) };

	if (found) {
		free(state->pairs[at].name);
		free(state->pairs[at].value);
	} else if (value.len > 0) {
		if (state->count == state->room)
			state->pairs = xreallocarray(state->pairs,
			    state->room = 2 * state->room + 8, sizeof(pair));
		memmove(&state->pairs[at + 1], &state->pairs[at],
		    (state->count++ - at) * sizeof(pair));
	}
	if (value.len > 0) {
		state->pairs[at] = pair;
		return;
	}
	if (found)
		memmove(&state->pairs[at], &state->pairs[at + 1],
		    (--state->count - at) * sizeof(pair));
	free(pair.name);
	free(pair.value);
}

void
state_free(struct state *state)
{
	for (size_t i = 0; i < state->count; i++) {
		free(state->pairs[i].name);
		free(state->pairs[i].value);
	}
	free(state->pairs);
	*state = (struct state){ 0 };
}

void
state_copy(struct state *to, const struct state *from)
{
	state_free(to);
	for (size_t i = 0; i < from->count; i++)
		state_set(to, str_from(from->pairs[i].name),
		    str_from(from->pairs[i].value));
}

void
state_encode(struct buf *out, const struct state *state)
{
	for (size_t i = 0; i < state->count; i++)
		buf_printf(out, "%s %s\n", state->pairs[i].name,
		    state->pairs[i].value);
}

void
state_decode(struct state *state, struct str text)
{
	struct str line, name;

	state_free(state);
	while (str_split(&text, '\n', &line))
		if (!str_has_byte(line, '\0') && str_split(&line, ' ', &name) &&
		    name.len > 0)
			state_set(state, name, line);
}

const char *
state_commit(const struct state *state)
{
	const char *head = STATE(state, "HEAD");

	if (!is_id(str_from(head)))
		head = STATE(state, head);
	return is_id(str_from(head)) ? head : "";
}

void
state_add_ids(struct buf *out, const struct state *state, const char *mark)
{
	for (size_t i = 0; i < state->count; i++)
		if (is_id(str_from(state->pairs[i].value)))
			buf_printf(out, "%s%s\n", mark, state->pairs[i].value);
}

void
state_compare(struct buf *out, const struct state *old, const struct state *new)
{
	for (size_t i = 0; i < new->count; i++) {
		struct str name = str_from(new->pairs[i].name);
		struct str was = str_from(state_get(old, name));

		if (is_shared_ref(name) && (was.len == 0 || is_id(was)) &&
		    !str_is(was, new->pairs[i].value))
			update_add(
			    out, name, was, str_from(new->pairs[i].value));
	}
	for (size_t i = 0; i < old->count; i++) {
		struct str name = str_from(old->pairs[i].name);
		struct str was = str_from(old->pairs[i].value);

		if (is_shared_ref(name) && is_id(was) &&
		    state_get(new, name)[0] == '\0')
			update_add(out, name, was, STR(""));
	}
}

/* What is not a ref by our own rules is passed over, on either side. */
static bool
read_refs(struct repo *repo, enum git_side side, struct state *state)
{
	struct str rest, line, name, id;

	if (!RUN(repo, ON(side), "for-each-ref",
		"--format=%(refname) %(objectname) %(symref)", "refs/heads/",
		"refs/tags/", side == ON_USER ? "refs/remotes/" : NULL,
		"refs/notes/"))
		return false;
	for (rest = repo->git->output; str_split(&rest, '\n', &line);) {
		if (!str_split(&line, ' ', &name) ||
		    !str_split(&line, ' ', &id) || !is_ref(name) || !is_id(id))
			continue;
		if (state->count == REFS_MAX ||
		    (state->count > 0 &&
			order(state->pairs[state->count - 1].name, name) >= 0))
			return git_fail(repo->git,
			    "its refs are out of order, or more than %d",
			    REFS_MAX);
		if (side == ON_USER ? line.len == 0 || is_ref(line) :
				      line.len == 0 && is_shared_ref(name))
			state_set(state, name, line.len > 0 ? line : id);
	}
	return true;
}

static bool
read_head(struct repo *repo, enum git_side side, struct state *state)
{
	struct str head;

	if (!RUN(repo, ON(side), "symbolic-ref", "-q", "HEAD") &&
	    (repo->git->status != 1 ||
		!RUN(repo, ON(side), "rev-parse", "--verify", "HEAD")))
		return false;
	head = str_trim(repo->git->output);
	if (!is_id(head) && !(side == ON_USER ? is_ref : is_branch)(head))
		return git_fail(repo->git, "HEAD names no branch or commit");
	state_set(state, STR("HEAD"), head);
	return true;
}

static void
read_stashes(struct repo *repo, struct state *state)
{
	struct buf ids = { 0 };
	struct str rest, id;

	if (!RUN(repo, ON(ON_AGENT), "rev-list", "-g", STASHES_MAX,
		"refs/stash", "--"))
		return;
	for (rest = repo->git->output;
	     str_split(&rest, '\n', &id) && is_id(id) && ids.len < 64 * KIB;) {
		struct buf later = ids;

		ids = (struct buf){ 0 };
		buf_printf(&ids, "%.*s,%s", STR_ARG(id), buf_text(&later));
		buf_free(&later);
	}
	state_set(state, STR(STATE_STASH), buf_str(&ids));
	buf_free(&ids);
}

bool
state_read(struct repo *repo, enum git_side side, struct state *state)
{
	struct state found = { 0 };

	if (!read_refs(repo, side, &found) || !read_head(repo, side, &found)) {
		state_free(&found);
		return false;
	}
	if (side == ON_AGENT)
		read_stashes(repo, &found);
	state_free(state);
	*state = found;
	return true;
}

bool
state_set_head(struct repo *repo, enum git_side side, struct str value)
{
	return is_id(value) ? RUN(repo, ON(side), "update-ref", "-m", "agentd",
				  "--no-deref", "HEAD", value.ptr) :
			      RUN(repo, ON(side), "symbolic-ref", "-m",
				  "agentd", "HEAD", value.ptr);
}

void
update_add(struct buf *list, struct str name, struct str old, struct str new)
{
	list_add(list, name);
	list_add(list, old);
	list_add(list, new);
}

bool
update_next(struct str *list, struct update *change)
{
	return str_split(list, '\0', &change->name) &&
	    str_split(list, '\0', &change->old) &&
	    str_split(list, '\0', &change->new);
}

static bool
add_entry(struct buf *out, struct str mode, struct str id)
{
	if (!str_is(mode, "000000"))
		buf_printf(out, "%.*s %.*s", STR_ARG(mode), STR_ARG(id));
	buf_add_byte(out, '\0');
	return mode.len == 6 && is_id(id);
}

/* Each is ":MODE MODE ID ID LETTER", then its path. */
bool
update_parse(struct buf *out, struct str text)
{
	struct str head, path, field[4];

	while (str_split(&text, '\0', &head)) {
		if (!str_starts(head, ":") || !str_split(&text, '\0', &path) ||
		    !is_tree_path(path))
			return false;
		head = str_slice(head, 1, head.len);
		for (size_t i = 0; i < NITEMS(field); i++)
			if (!str_split(&head, ' ', &field[i]))
				return false;
		list_add(out, path);
		if (!add_entry(out, field[0], field[2]) ||
		    !add_entry(out, field[1], field[3]))
			return false;
	}
	return true;
}
