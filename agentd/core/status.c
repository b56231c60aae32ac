/* What /status and the line after each turn say. */
#include <inttypes.h>
#include <string.h>

#include "agentd/core/session.h"
#include "agentd/core/status.h"
#include "lib/base/fields.h"

#define PROJECT_CONTEXT "limit context "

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

bool
status_advice(const struct session *session, struct buf *text)
{
	const struct conf *conf = &session->conf;
	const struct imsg *end = &session->turn_end;

	if (conf_is_set(conf, CONF_URL) || conf_is_locked(conf, CONF_URL) ||
	    end->turn_end.outcome != OUTCOME_FAILED ||
	    end->turn_end.output_tokens > 0 ||
	    session->turn_kind != TURN_MESSAGE)
		return false;
	buf_printf(text,
	    "for a hosted model, put \"provider NAME\" and \"model NAME\" in %s/agentd.conf",
	    session->places.config);
	for (enum conf_provider i = 0; i < PROVIDER_COUNT; i++)
		if ((conf->providers_with_key & 1U << i) != 0)
			buf_printf(text, "; %s is set, for \"provider %s\"",
			    conf_provider_variable(i),
			    conf_choice_name(CONF_PROVIDER, i));
	return true;
}

static void
add_source(struct buf *items, enum figure_source source)
{
	if (source == FIGURE_CONFIGURED)
		status_add(items, "from the configuration");
	else if (source == FIGURE_SERVER)
		status_add(items, "from the server");
	else if (source == FIGURE_TABLE)
		status_add(items, "from the table of %s", conf_models_date);
	else
		status_add(items,
		    source == FIGURE_LOCAL ? "a local endpoint" : "a guess");
}

/*
 * The latest turn's figures hold unless /model has been used since.  Before
 * that, only agentd-policy knows what the server and the project have said.
 */
static bool
has_figures(const struct session *session)
{
	return session->had_turn && session->turn_model == session->conf.model;
}

static void
add_price(struct buf *items, const struct session *session)
{
	struct conf_price price;
	enum figure_source source = conf_price(&session->conf, 0, &price);

	if (has_figures(session) &&
	    session->turn_end.turn_end.price_source == FIGURE_SERVER) {
		source = FIGURE_SERVER;
		status_add(items, "as billed for each request");
	} else if (source == FIGURE_LOCAL) {
		status_add(items, "free");
	} else {
		status_add(items, "$%g in, $%g cached, $%g out per million",
		    (double)price.input / 1e6, (double)price.cached / 1e6,
		    (double)price.output / 1e6);
	}
	add_source(items, source);
}

static void
add_context(struct buf *items, const struct session *session)
{
	const struct imsg *end = &session->turn_end;
	uint64_t tokens = end->turn_end.context_limit;
	enum figure_source source = end->turn_end.context_source;

	if (!has_figures(session)) {
		struct conf conf = session->conf;
		struct str rest = buf_str(&session->project_rules), line;
		uint64_t lower;

		while (str_split(&rest, '\n', &line))
			if (str_starts(line, PROJECT_CONTEXT) &&
			    str_number(str_slice(line, strlen(PROJECT_CONTEXT),
					   line.len),
				&lower))
				conf_lower_limit(&conf, LIMIT_CONTEXT, lower);
		tokens = conf_limit(&conf, LIMIT_CONTEXT);
		source = conf_context_source(&conf);
	}
	if (tokens == CONF_UNLIMITED)
		status_add(items, "no limit");
	else
		status_add(items, "%" PRIu64 " tokens", tokens);
	add_source(items, source);
}

static void
add_ports(struct buf *items, const char *verb, const struct conf_ports *ports)
{
	for (size_t i = 0; i < ports->count; i++)
		status_add(items, "%s %u", verb, ports->ports[i]);
}

static void
add_servers(struct buf *items, const char *label, const struct conf *conf)
{
	for (size_t i = 0; i < conf->server_count; i++)
		status_add(items, "%s%s", label, conf->servers[i].name);
}

void
status_extras(const struct session *session, struct buf *items)
{
	const struct conf *conf = &session->conf;

	if (conf->apply != APPLY_ALL)
		status_add(items, "apply %s",
		    conf_choice_name(CONF_APPLY, conf->apply));
	add_ports(items, "publish", &conf->published);
	add_ports(items, "forward", &conf->forwarded);
	add_servers(items, "mcp ", conf);
}

static void
add_mounts(struct buf *items, struct str toolchains)
{
	struct field field;

	while (fields_next(&toolchains, &field))
		if (str_is(field.name, "mount") ||
		    str_is(field.name, "program"))
			status_add(items, "%.*s", STR_ARG(field.bytes));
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
	struct str toolchains = buf_str(&session->children.toolchains);
	struct str names = fields_string(toolchains, "names");
	struct buf *items;
	size_t count = 0;

	status_add(add_row(rows, &count, "session"), "%s", session->id);
	status_add(
	    add_row(rows, &count, "project"), "%s", session->places.project);

	items = add_row(rows, &count, "model");
	status_add(items, "%s at %s", conf->model, conf->url);
	status_add(items, "api %s", conf_choice_name(CONF_API, conf->api));
	add_price(add_row(rows, &count, "price"), session);
	add_context(add_row(rows, &count, "context"), session);

	status_add(add_row(rows, &count, "mode"), "%s",
	    conf_choice_name(CONF_MODE, conf->mode));

	items = add_row(rows, &count, "sandbox");
	status_add(items, "%s", session->engine);
	status_add(
	    items, "image %s", conf->image != NULL ? conf->image : "host");
	status_add(
	    items, "network %s", conf_choice_name(CONF_NETWORK, conf->network));

	if (names.len > 0) {
		status_add(add_row(rows, &count, "toolchains"), "%.*s",
		    STR_ARG(names));
		add_mounts(add_row(rows, &count, "read-only"), toolchains);
	}

	items = add_row(rows, &count, "gate");
	status_add(
	    items, "apply %s", conf_choice_name(CONF_APPLY, conf->apply));
	status_add(items, "git %s", conf_choice_name(CONF_GIT, conf->git));

	if (conf->published.count + conf->forwarded.count > 0) {
		items = add_row(rows, &count, "ports");
		add_ports(items, "publish", &conf->published);
		add_ports(items, "forward", &conf->forwarded);
	}
	if (conf->server_count > 0)
		add_servers(add_row(rows, &count, "mcp"), "", conf);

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
