/*
 * A log's records as a timeline.  A record's heading is one line, and any text
 * under it is behind a gutter, so that no text can pass for a record.
 */
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "agentd/ctl/timeline.h"
#include "lib/base/fields.h"
#include "lib/text/escape.h"
#include "lib/text/json.h"
#include "lib/text/utf8.h"
#include "lib/tools/tools.h"

#define GUTTER "         | "
#define SUBJECT_SHOWN 100
#define ERROR_LINES 6
#define FILES_SHOWN 20

struct entry {
	struct timeline *timeline;
	const struct imsg *record;
	const struct view *view;
	struct str fields;
};

/*
 * In a heading, {name} is a field, {$name} millionths of a dollar and {?name}
 * nothing.  A [part] is left out if a field in it is absent, empty or false.
 */
struct view {
	const char *event;
	const char *label;
	enum ctl_style style;
	const char *heading;
	const char *body;                   /* the field to show under it */
	void (*show)(const struct entry *); /* if that is not enough */
};

static bool
add_field(struct buf *out, struct str fields, struct str name)
{
	bool dollars = str_starts(name, "$"), silent = str_starts(name, "?");
	struct field field;
	bool found = false;

	name = str_slice(name, dollars || silent, name.len);
	while (!found && fields_next(&fields, &field))
		found = str_equal(field.name, name);
	if (!found)
		return false;
	if (field.type == FIELD_INTEGER && dollars)
		buf_printf(out, "$%.4f", (double)field.integer / 1e6);
	else if (field.type == FIELD_INTEGER && !silent)
		buf_printf(out, "%" PRId64, field.integer);
	else if (field.type < FIELD_ARRAY && !silent)
		buf_add_str(out, field.bytes);
	if (field.type == FIELD_INTEGER && !silent)
		return true;
	return field.integer != 0 || field.bytes.len > 0;
}

static void
expand(struct buf *out, const char *template, struct str fields)
{
	size_t part = 0;
	bool complete = true;

	for (const char *at = template; *at != '\0'; at++) {
		if (*at == '[') {
			part = out->len;
			complete = true;
		} else if (*at == ']') {
			buf_truncate(out, complete ? out->len : part);
		} else if (*at == '{') {
			struct str name = { at + 1, strcspn(at + 1, "}") };

			complete &= add_field(out, fields, name);
			at += name.len + 1;
		} else {
			buf_add_byte(out, *at);
		}
	}
}

static void
put_time(struct timeline *timeline, const char *ts)
{
	char day[sizeof(timeline->day)] = "", clock[16] = "??:??:??";
	struct tm parts = { 0 };
	time_t when;

	if (strptime(ts, "%Y-%m-%dT%H:%M:%S", &parts) != NULL) {
		when = timegm(&parts);
		localtime_r(&when, &parts);
		strftime(day, sizeof(day), "%Y-%m-%d", &parts);
		strftime(clock, sizeof(clock), "%H:%M:%S", &parts);
	}
	if (day[0] != '\0' && strcmp(day, timeline->day) != 0) {
		ctl_printf(timeline->ctl, CTL_BOLD, "%s\n", day);
		memcpy(timeline->day, day, sizeof(day));
	}
	ctl_printf(timeline->ctl, CTL_DIM, "%s ", clock);
}

static void
put_heading(const struct entry *entry, enum ctl_style style, const char *label,
    struct str text)
{
	struct ctl *ctl = entry->timeline->ctl;
	int64_t delegate = fields_integer(entry->fields, "conversation", 0);
	struct buf line = { 0 };

	put_time(entry->timeline, entry->record->record.ts.ptr);
	if (delegate != 0)
		ctl_printf(ctl, CTL_DIM, "[%" PRId64 "] ", delegate);
	escape_line(&line, str_from(label));
	ctl_printf(ctl, style, "%-*s", text.len > 0 ? 10 : 0, buf_text(&line));
	buf_set(&line, text.len > 0 ? STR(" ") : STR(""));
	escape_line(&line, text);
	ctl_printf(ctl, CTL_PLAIN, "%s\n", buf_text(&line));
	buf_free(&line);
}

static void
put_body(const struct entry *entry, struct str text, size_t max_lines)
{
	struct ctl *ctl = entry->timeline->ctl;
	struct str line;

	for (size_t n = 0; str_split(&text, '\n', &line); n++) {
		ctl_put(ctl, CTL_DIM, STR(GUTTER));
		if (n == max_lines && !ctl->verbose) {
			ctl_put(ctl, CTL_DIM, STR("... (-v shows all)\n"));
			return;
		}
		ctl_put(ctl, CTL_PLAIN, line);
		ctl_put(ctl, CTL_PLAIN, STR("\n"));
	}
}

/* A short line fits beside its label. */
static bool
is_short(struct str text)
{
	return text.len <= SUBJECT_SHOWN && !str_has_byte(text, '\n');
}

static void
put_text(const struct entry *entry, enum ctl_style style, const char *label,
    struct str text)
{
	text = str_trim(text);
	if (text.len == 0)
		return;
	put_heading(entry, style, label, is_short(text) ? text : STR(""));
	if (!is_short(text))
		put_body(entry, text, SIZE_MAX);
}

static void
show_plain(const struct entry *entry)
{
	const struct view *view = entry->view;
	struct buf heading = { 0 };

	expand(&heading, view->heading, entry->fields);
	put_heading(entry, view->style, view->label, buf_str(&heading));
	if (view->body != NULL)
		put_body(
		    entry, fields_string(entry->fields, view->body), SIZE_MAX);
	buf_free(&heading);
}

static void
show_fields(const struct entry *entry)
{
	struct buf json = { 0 };

	json_from_fields(&json, entry->fields);
	put_heading(
	    entry, CTL_DIM, entry->record->record.event.ptr, buf_str(&json));
	buf_free(&json);
}

/* Without the lines that delimit it for the model. */
static struct str
unwrap(struct str content)
{
	struct str first;

	if (!str_starts(content, "<agentd:"))
		return content;
	str_split(&content, '\n', &first);
	return str_slice(content, 0, str_find(content, STR("</agentd:")));
}

static void
show_prompt(const struct entry *entry)
{
	struct str kind = fields_string(entry->fields, "kind");

	if (str_is(kind, "steer")) {
		put_text(entry, CTL_BOLD, "steer",
		    fields_string(entry->fields, "text"));
	} else if (str_is(kind, "note")) {
		put_text(entry, CTL_DIM, "note",
		    unwrap(fields_string(entry->fields, "content")));
	} else {
		entry->timeline->turns++;
		ctl_put(entry->timeline->ctl, CTL_PLAIN, STR("\n"));
		show_plain(entry);
	}
}

/* Each of "files" is a path, or an object with one. */
static void
show_files(const struct entry *entry)
{
	struct str files = fields_list(entry->fields, "files");
	struct buf lines = { 0 }, line = { 0 };
	struct field file;

	show_plain(entry);
	while (fields_next(&files, &file)) {
		buf_truncate(&line, 0);
		if (file.type == FIELD_OBJECT)
			expand(
			    &line, "[{change} ]{path}[: {reason}]", file.bytes);
		else if (file.type == FIELD_STRING)
			buf_set(&line, file.bytes);
		escape_line(&lines, buf_str(&line));
		buf_add_byte(&lines, '\n');
	}
	put_body(entry, buf_str(&lines), FILES_SHOWN);
	buf_free(&lines);
	buf_free(&line);
}

static void
show_response(const struct entry *entry)
{
	put_text(entry, CTL_DIM, "reasoning",
	    fields_string(entry->fields, "reasoning"));
	put_text(entry, CTL_CYAN,
	    fields_bool(entry->fields, "summary") ? "summary" : "reply",
	    fields_string(entry->fields, "text"));
}

static struct str
find_subject(struct str name, struct str arguments)
{
	const struct tool_spec *tool;

	for (size_t i = 0; (tool = tools_row(i)) != NULL; i++)
		if (str_is(name, tool->name) && tool->subject != NULL)
			return fields_string(arguments, tool->subject);
	return STR("");
}

static void
show_call(const struct entry *entry)
{
	struct str tool = fields_string(entry->fields, "tool");
	struct str arguments = fields_list(entry->fields, "args");
	struct str subject = fields_string(entry->fields, "subject");
	struct buf heading = { 0 };

	if (subject.len == 0)
		subject = find_subject(tool, arguments);
	buf_add_str(&heading,
	    tool.len > 0 ? tool : fields_string(entry->fields, "class"));
	if (subject.len > 0 && is_short(subject)) {
		buf_add_byte(&heading, ' ');
		buf_add_str(&heading, subject);
	}
	expand(&heading,
	    "[ (hook {hook})][ (server {server})][{?mention} (mentioned)]",
	    entry->fields);
	put_heading(entry, CTL_BOLD, "call", buf_str(&heading));
	if (!is_short(subject))
		put_body(entry, subject, SIZE_MAX);
	if (arguments.len > 0 &&
	    (entry->timeline->ctl->verbose || str_starts(tool, "mcp__"))) {
		buf_truncate(&heading, 0);
		json_from_fields(&heading, arguments);
		put_body(entry, buf_str(&heading), SIZE_MAX);
	}
	buf_free(&heading);
}

static void
show_decision(const struct entry *entry)
{
	struct str reason = fields_string(entry->fields, "reason");
	struct str rule = fields_string(entry->fields, "rule");
	struct buf heading = { 0 };

	show_call(entry);
	expand(&heading, "{verdict}[: {reason}]", entry->fields);
	if (str_find(reason, rule) == STR_NONE)
		expand(&heading, "[ ({rule})]", entry->fields);
	expand(&heading, "[; answer: {answer}]", entry->fields);
	put_heading(entry,
	    fields_bool(entry->fields, "permitted") ? CTL_GREEN : CTL_RED,
	    entry->view->label, buf_str(&heading));
	buf_free(&heading);
}

static void
show_result(const struct entry *entry)
{
	struct str content = fields_string(entry->fields, "content");

	entry->timeline->calls++;
	show_plain(entry);
	if (entry->timeline->ctl->verbose)
		put_body(entry, content, SIZE_MAX);
	else if (fields_bool(entry->fields, "is_error"))
		put_body(entry, unwrap(content), ERROR_LINES);
}

static void
show_usage(const struct entry *entry)
{
	entry->timeline->cost = fields_integer(entry->fields, "total_cost", 0);
	entry->timeline->estimated |= fields_bool(entry->fields, "estimated");
	show_plain(entry);
}

/* An event that is not here is shown only under -v, with its fields. */
static const struct view views[] = {
	{ "session_start", "session", CTL_BOLD,
	    "[{?resumed}resumed ][{?replay}replaying ]in {project}, agentd {version}",
	    NULL, NULL },
	{ "config", "config", CTL_DIM,
	    "{model} at {url}, mode {mode}, network {network}", NULL, NULL },
	{ "sandbox", "sandbox", CTL_DIM,
	    "{engine}[, image {image}][, runtime {runtime}][, with {toolchains}]",
	    NULL, NULL },
	{ "user_message", "prompt", CTL_BOLD,
	    "turn {turn}[{?attachment}, with an attachment]", "text",
	    show_prompt },
	{ "user_command", "command", CTL_BOLD, "turn {turn}", "command",
	    show_prompt },
	{ "llm_response", "", CTL_PLAIN, "", NULL, show_response },
	{ "llm_call_error", "error", CTL_RED, "{error}[{?retry}; trying again]",
	    NULL, NULL },
	{ "usage", "usage", CTL_DIM,
	    "{input_tokens} tokens in[{?cached_tokens} ({cached_tokens} cached)], {output_tokens} out[{?cost}, {$cost}]",
	    NULL, show_usage },
	{ "intent_drift_suspected", "intent", CTL_YELLOW, "{reason}", NULL,
	    NULL },
	{ "permission_decision", "verdict", CTL_PLAIN, "", NULL,
	    show_decision },
	{ "approval", "approval", CTL_YELLOW, "{kind}: the user said {answer}",
	    NULL, NULL },
	{ "tool_result", "result", CTL_DIM,
	    "[{?is_error}failed: ]{summary}[ ({ms} ms)][{?full_size}, cut from {full_size} bytes]",
	    NULL, show_result },
	{ "tool_timeout", "timeout", CTL_RED, "{tool} after {seconds} s", NULL,
	    NULL },
	{ "connection", "connection", CTL_DIM,
	    "[{?published}in through ]{host}:{port} {outcome}, {sent} bytes sent, {received} received",
	    NULL, NULL },
	{ "taint", "tainted", CTL_YELLOW, "by {source}", NULL, NULL },
	{ "todo", "to-do", CTL_DIM, "{id} {status}: {content}", NULL, NULL },
	{ "plan_approved", "plan", CTL_GREEN, "approved", "plan", NULL },
	{ "plan_rejected", "plan", CTL_RED, "rejected[: {comment}]", "plan",
	    NULL },
	{ "iteration_cap_hit", "limit", CTL_YELLOW,
	    "{limit} reached {value}[{?extended}; extended]", NULL, NULL },
	{ "cost_limit_hit", "limit", CTL_YELLOW,
	    "cost reached {$value}[{?extended}; extended]", NULL, NULL },
	{ "context_trimmed", "compacted", CTL_DIM,
	    "from {tokens_before} to {tokens_after} tokens ({reason}, {method})",
	    NULL, NULL },
	{ "context_cleared", "cleared", CTL_DIM, "the conversation", NULL,
	    NULL },
	{ "context_rewound", "rewound", CTL_YELLOW, "to before turn {to}", NULL,
	    NULL },
	{ "image", "image", CTL_DIM, "{source}", NULL, NULL },
	{ "image_dropped", "image", CTL_YELLOW, "{count} refused and dropped",
	    NULL, NULL },
	{ "instructions", "loaded", CTL_DIM, "{path}", NULL, NULL },
	{ "delegate_start", "delegate", CTL_BOLD, "{kind}, started", NULL,
	    NULL },
	{ "delegate_end", "delegate", CTL_BOLD, "{kind}, {outcome}", NULL,
	    NULL },
	{ "mcp_server", "server", CTL_DIM,
	    "{server} {state}[ in {engine}][: {reason}]", NULL, NULL },
	{ "publish", "published", CTL_YELLOW, "port {port}", NULL, NULL },
	{ "crossed", "crossed", CTL_GREEN, "[turn {turn}]", NULL, show_files },
	{ "waiting", "waiting", CTL_YELLOW, "[turn {turn}]", NULL, show_files },
	{ "discarded", "discarded", CTL_YELLOW, "", NULL, show_files },
	{ "checkpoint", "checkpoint", CTL_DIM,
	    "{when} turn {turn}[, {changed} changed][{?uncovered}, {uncovered} not covered]",
	    NULL, NULL },
	{ "restore", "restore", CTL_YELLOW,
	    "{action} of turn {turn}, {restored} restored[{?left_alone}, {left_alone} left alone][{?failed}, {failed} failed]",
	    NULL, NULL },
	{ "set_aside", "set aside", CTL_YELLOW,
	    "{path}[, kept at {kept_at}][{?put_back}, now put back]", NULL,
	    NULL },
	{ "torn_line", "torn", CTL_YELLOW, "a crash cut a record short", NULL,
	    NULL },
	{ "session_abort", "aborted", CTL_RED, "{reason}", NULL, NULL },
	{ "session_end", "end", CTL_BOLD, "status {status}", NULL, NULL },
};

void
timeline_add(struct timeline *timeline, const struct imsg *record)
{
	struct entry entry = { timeline, record, NULL, record->record.fields };

	if (!fields_valid(entry.fields))
		channel_violation(record, "malformed fields");
	for (size_t i = 0; i < NITEMS(views); i++) {
		if (str_is(record->record.event, views[i].event))
			entry.view = &views[i];
	}
	if (entry.view != NULL && entry.view->show != NULL)
		entry.view->show(&entry);
	else if (entry.view != NULL)
		show_plain(&entry);
	else if (timeline->ctl->verbose)
		show_fields(&entry);
}

void
timeline_end(struct timeline *timeline)
{
	ctl_printf(timeline->ctl, CTL_BOLD,
	    "\n%" PRId64 " turn%s, %" PRId64 " tool call%s, $%.4f%s\n",
	    timeline->turns, timeline->turns == 1 ? "" : "s", timeline->calls,
	    timeline->calls == 1 ? "" : "s", (double)timeline->cost / 1e6,
	    timeline->estimated && timeline->cost > 0 ? " (estimate)" : "");
}
