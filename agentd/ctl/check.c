/* agentctl check: ask agentd-policy for verdicts, and run nothing. */
#include <errno.h>
#include <unistd.h>

#include "agentd/ctl/ctl.h"
#include "lib/base/fields.h"
#include "lib/text/escape.h"
#include "lib/text/json.h"
#include "sandbox/confine.h"

#define INPUT_LINE_MAX (16 * MIB)
#define CALL_MAX (4 * MIB - KIB) /* within the call message's bound */
#define READ_SIZE (64 * KIB)

static void
put_verdict(struct ctl *ctl, struct str verdict, struct str reason)
{
	escape_line(&ctl->out, verdict);
	buf_add_byte(&ctl->out, '\t');
	escape_line(&ctl->out, reason);
	buf_add_byte(&ctl->out, '\n');
}

static void
on_ready(void *context, const struct imsg *message UNUSED)
{
	struct ctl *ctl = context;

	ctl->phase = CTL_ANSWERED;
}

static void
on_verdict(void *context, const struct imsg *message)
{
	struct ctl *ctl = context;

	put_verdict(
	    ctl, message->call_verdict.verdict, message->call_verdict.reason);
	ctl->phase = CTL_ANSWERED;
}

static const struct handler check_handlers[MSG_COUNT] = {
	[MSG_notice] = { ctl_notice, ANY_PHASE, MANY },
	[MSG_ready] = { on_ready, IN(CTL_STARTING), ONCE },
	[MSG_call_verdict] = { on_verdict, IN(CTL_WAITING), MANY },
};

static const char *
check_shape(struct str call)
{
	struct field field;

	if (call.len > CALL_MAX)
		return "the call is larger than 4 MiB";
	if (fields_string(call, "tool").len == 0)
		return "no tool is named; give {\"tool\":NAME,\"args\":{...}}";
	if (fields_find(call, "args", &field) && field.type != FIELD_OBJECT)
		return "\"args\" must be an object";
	return NULL;
}

static void
check_line(struct ctl *ctl, struct str line)
{
	struct buf call = { 0 }, error = { 0 };
	const char *why;

	if (line.len > INPUT_LINE_MAX)
		why = "the line is longer than 16 MiB";
	else if (str_trim(line).len == 0)
		return;
	else if (!json_to_fields(&call, line, &error))
		why = buf_text(&error);
	else
		why = check_shape(buf_str(&call));
	if (why != NULL) {
		put_verdict(ctl, STR("invalid"), str_from(why));
	} else {
		SEND(&ctl->hub, PROC_POLICY, call, .id = STR("check"),
		    .tool = fields_string(buf_str(&call), "tool"),
		    .arguments = fields_list(buf_str(&call), "args"));
		ctl->phase = CTL_WAITING;
		ctl_wait(ctl);
	}
	buf_free(&call);
	buf_free(&error);
}

/* Answers go out before each wait for input, so a script can converse. */
static bool
read_input(struct ctl *ctl, struct buf *input)
{
	ssize_t n;

	ctl_flush(ctl);
	buf_truncate(input, 0);
	do
		n = read(
		    STDIN_FILENO, buf_reserve(input, READ_SIZE), READ_SIZE);
	while (n < 0 && errno == EINTR);
	if (n < 0)
		fatal("standard input: %m");
	buf_commit(input, (size_t)n);
	return n > 0;
}

static void
check_input(struct ctl *ctl)
{
	struct buf input = { 0 }, line = { 0 };

	for (bool first = true; read_input(ctl, &input); first = false) {
		struct str rest = buf_str(&input), piece;

		if (first && str_starts(rest, "\xef\xbb\xbf"))
			rest = str_slice(rest, 3, rest.len);
		while (str_split(&rest, '\n', &piece)) {
			if (line.len <= INPUT_LINE_MAX)
				buf_add_str(&line, piece);
			if (piece.ptr + piece.len == input.ptr + input.len)
				break;
			check_line(ctl, buf_str(&line));
			buf_truncate(&line, 0);
		}
	}
	check_line(ctl, buf_str(&line));
	buf_free(&input);
	buf_free(&line);
}

int
ctl_check(struct ctl *ctl)
{
	struct conf conf;

	settings_load(&ctl->settings, &ctl->places, &conf);
	ctl_start(ctl, check_handlers,
	    (struct launch){ .job = JOB_CHECK,
		.procs = P(POLICY) | P(TREE),
		.conf = &conf });
	ctl->phase = CTL_STARTING;
	conf_free(&conf);
	confine(CONFINE_AGENTCTL);
	SEND(&ctl->hub, PROC_POLICY, document,
	    .kind = DOCUMENT_USER_INSTRUCTIONS);
	ctl_wait(ctl);
	check_input(ctl);
	return STATUS_OK;
}
