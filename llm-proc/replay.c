/* Collect the replies of a log, and give them out again turn by turn. */
#include "llm-proc/replay.h"
#include "lib/base/fields.h"

void
replay_add_record(struct replay *replay, struct str event, struct str fields)
{
	if (str_is(event, "user_message") &&
	    str_is(fields_string(fields, "kind"), "message"))
		buf_add_counted(&replay->script, STR(""));
	else if (str_is(event, "llm_response") && fields.len > 0 &&
	    !fields_bool(fields, "summary") &&
	    !str_is(fields_string(fields, "stop"), "cancelled"))
		buf_add_counted(&replay->script, fields);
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
