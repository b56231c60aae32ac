#include <inttypes.h>

#include "agentd/core/session.h"
#include "agentd/core/status.h"

void
status_add(struct buf *items, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	buf_vprintf(items, format, arguments);
	va_end(arguments);
	buf_add_byte(items, '\0');
}

static void
add_tokens(struct buf *items, uint64_t tokens, const char *what)
{
	if (tokens < 1000)
		status_add(items, "%" PRIu64 " %s", tokens, what);
	else
		status_add(items, "%.1fk %s", (double)tokens / 1000, what);
}

static void
add_spending(struct buf *items, const struct imsg *end)
{
	uint64_t limit = end->turn_end.context_limit, cost = end->turn_end.cost;

	if (limit > 0 && limit != CONF_UNLIMITED)
		status_add(items, "context %.0f%%",
		    100 * (double)end->turn_end.context_tokens / (double)limit);
	status_add(items, "$%.*f%s", cost > 0 && cost < 100000 ? 4 : 2,
	    (double)cost / 1e6,
	    end->turn_end.estimated && cost > 0 ? " (estimate)" : "");
	if (end->turn_end.tainted)
		status_add(items, "tainted");
}

void
status_turn(const struct session *session, struct buf *items)
{
	const struct imsg *end = &session->turn_end;

	status_add(items, "%" PRIu64, end->turn_end.turn);
	add_tokens(items, end->turn_end.input_tokens, "tokens in");
	if (end->turn_end.cached_tokens > 0)
		add_tokens(items, end->turn_end.cached_tokens, "cached");
	add_tokens(items, end->turn_end.output_tokens, "out");
	add_spending(items, end);
}

/* Begin the next row, and return its list. */
static struct buf *
add_row(struct status_row *rows, size_t *count, const char *label)
{
	rows[*count].label = label;
	return &rows[(*count)++].items;
}

size_t
status_rows(
    const struct session *session, struct status_row rows[STATUS_ROWS_MAX])
{
	const struct conf *conf = &session->conf;
	struct buf *items;
	size_t count = 0;

	status_add(add_row(rows, &count, "session"), "%s", session->id);
	status_add(
	    add_row(rows, &count, "project"), "%s", session->places.project);

	items = add_row(rows, &count, "model");
	status_add(items, "%s at %s", conf->model, conf->url);
	status_add(items, "api %s", conf_choice_name(CONF_API, conf->api));

	status_add(add_row(rows, &count, "mode"), "%s",
	    conf_choice_name(CONF_MODE, conf->mode));

	items = add_row(rows, &count, "sandbox");
	status_add(items, "%s", session->engine);
	status_add(
	    items, "image %s", conf->image != NULL ? conf->image : "host");
	status_add(
	    items, "network %s", conf_choice_name(CONF_NETWORK, conf->network));

	if (session->had_turn) {
		items = add_row(rows, &count, "used");
		add_tokens(items, session->input_tokens, "tokens in");
		add_tokens(items, session->output_tokens, "out");
		status_add(items, "%" PRIu64 " tool calls",
		    session->turn_end.turn_end.tool_calls);
		add_spending(items, &session->turn_end);
	}
	return count;
}
