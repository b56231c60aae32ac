/* Collect the replies of a log, and give them out again turn by turn. */
#include "llm-proc/replay.h"
#include "lib/base/fields.h"

static void
add_conversation(struct replays *replays, uint64_t id)
{
	replays->each = xreallocarray(
	    replays->each, replays->count + 1, sizeof(*replays->each));
	replays->each[replays->count++] = (struct replay){ .conversation = id };
}

static struct buf *
script_of(struct replays *replays, uint64_t id)
{
	if (replays->count == 0)
		add_conversation(replays, 0);
	for (size_t i = 0; i < replays->count; i++)
		if (replays->each[i].conversation == id)
			return &replays->each[i].script;
	add_conversation(replays, id);
	return &replays->each[replays->count - 1].script;
}

void
replays_add_record(struct replays *replays, struct str event, struct str fields)
{
	uint64_t id = (uint64_t)fields_integer(fields, "conversation", 0);
	struct buf *script = script_of(replays, id);

	if (script->len == 0 && id != 0)
		buf_add_counted(script, STR(""));
	if (str_is(event, "user_message") && id == 0 &&
	    str_is(fields_string(fields, "kind"), "message"))
		buf_add_counted(script, STR(""));
	else if (str_is(event, "llm_response") && fields.len > 0 &&
	    !fields_bool(fields, "summary") &&
	    !str_is(fields_string(fields, "stop"), "cancelled"))
		buf_add_counted(script, fields);
}

struct replay *
replays_take(struct replays *replays)
{
	return replays->taken < replays->count ?
	    &replays->each[replays->taken++] :
	    &replays->none;
}

struct str
replay_next_reply(struct replay *replay)
{
	struct cursor cursor = { .rest = str_slice(buf_str(&replay->script),
				     replay->played, replay->script.len) };
	struct str fields = cursor_counted(&cursor);

	replay->played = replay->script.len - cursor.rest.len;
	return fields;
}

void
replay_next_turn(struct replay *replay)
{
	while (replay_next_reply(replay).len > 0)
		continue;
}

bool
replay_has_reply(const struct replay *replay)
{
	struct replay ahead = *replay;

	return replay_next_reply(&ahead).len > 0;
}
