/*
 * Add to the user's conversation what the system prompt cannot hold, since that
 * is fixed: a change of mode, a skill once it is used, and a folder's
 * instructions once the model works there.  Each is added only if the
 * conversation does not already have it, so it comes back after /clear too.
 */
#include <string.h>

#include "lib/path/normal.h"
#include "lib/text/wrap.h"
#include "llm-proc/conversation.h"
#include "llm-proc/system_prompt.h"

#define MODE_PATH "(mode)"     /* stands for a file in the history */
#define WANTED_MAX (256 * KIB) /* of the list, in one turn */
#define ROOM_SHARE 4           /* one file may take this part of the context */
#define TEXT_MIN KIB
#define WORDS_MAX 16 /* of one command, taken for paths */

void
guidance_begin_turn(struct conversation *conv)
{
	buf_free(&conv->wanted.list);
	conv->wanted.loaded = 0;
}

static void
want(struct conversation *conv, struct str path, bool is_skill, struct str call)
{
	struct str rest = buf_str(&conv->wanted.list);
	struct buf item = { 0 };
	struct field earlier;

	if (conversation_is_delegate(conv) || rest.len > WANTED_MAX ||
	    path.len > TOOL_PATH_MAX)
		return;
	while (fields_next(&rest, &earlier))
		if (str_equal(fields_string(earlier.bytes, "path"), path))
			return;
	fields_add_string(&item, "path", path);
	fields_add_bool(&item, "is_skill", is_skill);
	fields_add_string(&item, "call", call);
	fields_add_object(&conv->wanted.list, "", buf_str(&item));
	buf_free(&item);
}

/* No other block can hold the line that opens the user's own. */
void
guidance_see_words(struct conversation *conv, struct str content)
{
	struct str line;
	bool is_first = false;

	while (str_split(&content, '\n', &line)) {
		const struct skill *skill =
		    is_first ? skills_invoked(conv->skills, line) : NULL;

		if (skill != NULL)
			want(conv, buf_str(&skill->path), true, STR(""));
		is_first = str_is(line, "<agentd:user_input>");
	}
}

/* Each folder on a path in the project, from the top down. */
static void
want_folders(struct conversation *conv, struct str path, bool may_be_folder)
{
	for (size_t at = 0; at < path.len; at++)
		if (path.ptr[at] == '/')
			want(conv, str_slice(path, 0, at), false, STR(""));
	if (may_be_folder && !str_is(path, "."))
		want(conv, path, false, STR(""));
}

static void
see_path(struct conversation *conv, const struct tool_spec *tool,
    const struct reply_call *call, struct str spelt)
{
	struct str arguments = buf_str(&call->fields);
	struct buf path = { 0 };
	bool is_inside =
	    path_normalise(&path, str_from(conv->setup->project), spelt);
	struct field field;

	if (tool->class == CLASS_READ && tool->search == SEARCH_NONE &&
	    skills_at(conv->skills, buf_str(&path)) != NULL) {
		want(conv, buf_str(&path), true,
		    fields_find(arguments, "offset", &field) ?
			STR("") :
			buf_str(&call->id));
	} else if (is_inside) {
		want_folders(conv, buf_str(&path), tool->search != SEARCH_NONE);
	}
	buf_free(&path);
}

/* A guess: the word after cd, and any word with a slash, may be a folder. */
static void
see_command(struct conversation *conv, struct str command)
{
	const struct setup *setup = conv->setup;
	struct buf spelt = { 0 }, path = { 0 };
	struct str word = { 0 };

	for (size_t at = 0, seen = 0; at < command.len && seen < WORDS_MAX;
	     at++) {
		bool follows_cd = str_is(word, "cd");
		size_t length = strcspn(command.ptr + at, " \t\n\"'`;&|()<>=");

		if (length == 0)
			continue;
		word = str_slice(command, at, at + length);
		at += length;
		if (!follows_cd && !str_has_byte(word, '/'))
			continue;
		seen++;
		buf_truncate(&spelt, 0);
		if (!str_starts(word, "/"))
			buf_printf(&spelt, "./%s/", setup->folder);
		buf_add_str(&spelt, word);
		if (path_normalise(
			&path, str_from(setup->project), buf_str(&spelt)))
			want_folders(conv, buf_str(&path), true);
	}
	buf_free(&spelt);
	buf_free(&path);
}

void
guidance_see_call(struct conversation *conv, const struct reply_call *call)
{
	const struct tool_spec *tool =
	    toolset_find(&conv->toolset, buf_str(&call->tool));
	struct tool_target targets[TOOL_TARGETS_MAX];
	struct buf normal = { 0 }, error = { 0 };
	size_t count = 0;

	if (tool != NULL && tool->executor == EXECUTOR_SHELL)
		see_command(
		    conv, fields_string(buf_str(&call->fields), tool->subject));
	if (tool != NULL && tool->executor == EXECUTOR_FILES &&
	    tools_check(tool, buf_str(&call->fields), &normal, &error))
		count = tools_targets(tool, buf_str(&normal), targets, &error);
	for (size_t i = 0; i < count; i++)
		see_path(conv, tool, call, targets[i].path);
	buf_free(&normal);
	buf_free(&error);
}

/* The fields of the first that is not loaded yet; and where the next begins. */
static struct str
next_wanted(const struct wanted *wanted, size_t *end)
{
	struct str rest =
	    str_slice(buf_str(&wanted->list), wanted->loaded, wanted->list.len);
	struct field item;

	fields_next(&rest, &item);
	*end = wanted->list.len - rest.len;
	return item.bytes;
}

bool
guidance_is_wanted(const struct conversation *conv)
{
	return conv->wanted.loaded < conv->wanted.list.len;
}

bool
guidance_load_next(struct conversation *conv)
{
	struct str item;
	size_t end;

	if (!guidance_is_wanted(conv))
		return false;
	item = next_wanted(&conv->wanted, &end);
	SEND(conv->hub, PROC_POLICY, instructions_get,
	    .is_skill = fields_bool(item, "is_skill"),
	    .path = fields_string(item, "path"));
	return true;
}

/* False if the conversation has it already. */
static bool
add(struct conversation *conv, struct str path, struct str content,
    struct str call)
{
	struct buf fields = { 0 };

	if (str_equal(history_instructions(&conv->history, path), content))
		return false;
	fields_add_string(&fields, "path", path);
	fields_add_string(&fields, "content", content);
	if (call.len > 0)
		fields_add_string(&fields, "call", call);
	conversation_apply(conv, "instructions", &fields);
	return true;
}

void
guidance_found(struct conversation *conv, const struct imsg *message)
{
	struct str item = next_wanted(&conv->wanted, &conv->wanted.loaded);
	struct str path = message->instructions_found.path;
	size_t room =
	    estimate_room(&conv->estimate, conv->history.weight) / ROOM_SHARE;
	struct buf text = { 0 }, content = { 0 };
	bool is_cut;

	buf_set(&text, str_trim(message->instructions_found.content));
	if (text.len == 0 || path.len == 0) {
		buf_free(&text);
		return;
	}
	is_cut = wrap_cap(&text, room > TEXT_MIN ? room : TEXT_MIN);
	wrap_block(&content, WRAP_INSTRUCTIONS, path, buf_str(&text));
	if (add(conv, path, buf_str(&content),
		is_cut ? STR("") : fields_string(item, "call")))
		conversation_notice(conv, is_cut ? NOTICE_WARNING : NOTICE_INFO,
		    "the model follows %.*s%s", STR_ARG(path),
		    is_cut ? ", whose middle is cut to fit the context" : "");
	buf_free(&text);
	buf_free(&content);
}

void
guidance_tell_mode(struct conversation *conv)
{
	struct buf text = { 0 }, content = { 0 };

	if (conv->conf->mode == conv->first_mode &&
	    history_instructions(&conv->history, STR(MODE_PATH)).len == 0)
		return;
	buf_add_text(&text, "This replaces what you were told of the mode.\n");
	system_prompt_mode(&text, conv->conf);
	wrap_block(&content, WRAP_NOTE, STR(""), buf_str(&text));
	add(conv, STR(MODE_PATH), buf_str(&content), STR(""));
	buf_free(&text);
	buf_free(&content);
}
