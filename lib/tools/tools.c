/* A session's tools, and what a descriptor says about a call. */
#include "lib/tools/tools.h"
#include "lib/base/fields.h"
#include "lib/conf/conf.h"

/* The longest timeout that may be asked for under "limit tool-time none". */
#define SECONDS_UNLIMITED 999999

const char *
tools_name(uint64_t id)
{
	return tools_row(id) != NULL ? tools_row(id)->name : NULL;
}

unsigned
tools_usual(void)
{
	unsigned tools = 0;

	for (unsigned id = 0; tools_row(id) != NULL; id++)
		if (tools_row(id)->suits == NULL)
			tools |= TOOL_BIT(id);
	return tools;
}

uint64_t
tools_seconds_max(const struct conf *conf)
{
	uint64_t limit = conf_limit(conf, LIMIT_TOOL_TIME);

	if (limit == CONF_UNLIMITED)
		return SECONDS_UNLIMITED;
	if (conf_limit_is_set(conf, LIMIT_TOOL_TIME) ||
	    conf_limit_is_locked(conf, LIMIT_TOOL_TIME))
		return limit;
	return TOOL_SECONDS_MAX;
}

static void
bound_seconds(struct tool_argument *argument, const struct conf *conf)
{
	uint64_t limit = conf_limit(conf, LIMIT_TOOL_TIME);

	argument->preset = limit != CONF_UNLIMITED ? (int64_t)limit : 0;
	argument->max = (int64_t)tools_seconds_max(conf);
}

void
toolset_init(struct toolset *set, const struct conf *conf)
{
	struct tool_spec *tool;

	*set = (struct toolset){ .offered = conf->tools };
	for (; tools_row(set->count) != NULL; set->count++) {
		tool = &set->tools[set->count];
		*tool = *tools_row(set->count);
		tool->id = (unsigned)set->count;
		for (size_t i = 0; tool->arguments[i].name != NULL; i++)
			if (tool->arguments[i].type == TOOL_TYPE_SECONDS)
				bound_seconds(&tool->arguments[i], conf);
	}
	for (tool = set->tools; tool < set->tools + set->count; tool++)
		if (tool->suits != NULL && tool->suits(set, conf))
			set->offered |= TOOL_BIT(tool->id);
}

const struct tool_spec *
toolset_find(const struct toolset *set, struct str name)
{
	for (size_t i = 0; i < set->count; i++)
		if (str_is(name, set->tools[i].name))
			return &set->tools[i];
	return NULL;
}

const struct tool_spec *
toolset_executed_by(const struct toolset *set, enum tool_executor executor)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->tools[i].executor == executor)
			return &set->tools[i];
	return NULL;
}

const struct tool_argument *
tools_list(const struct tool_spec *tool)
{
	for (size_t i = 0; tool->arguments[i].name != NULL; i++)
		if (tool->arguments[i].type == TOOL_TYPE_LIST)
			return &tool->arguments[i];
	return NULL;
}

void
tools_items(struct buf *out, const struct tool_spec *tool, struct str arguments)
{
	const struct tool_argument *list = tools_list(tool);

	if (list != NULL && fields_list(arguments, list->name).len > 0)
		buf_add_str(out, fields_list(arguments, list->name));
	else
		fields_add_object(out, "", arguments);
}

size_t
tools_targets(const struct tool_spec *tool, struct str arguments,
    struct tool_target targets[TOOL_TARGETS_MAX], struct buf *error)
{
	if (tool->targets != NULL)
		return tool->targets(
		    fields_string(arguments, tool->subject), targets, error);
	targets[0] = (struct tool_target){
		.path = fields_string(arguments, "path"),
		.quotes = tool->quotes,
	};
	return 1;
}

static void
summarise_targets(
    struct buf *out, const struct tool_spec *tool, struct str arguments)
{
	struct tool_target targets[TOOL_TARGETS_MAX];
	struct buf error = { 0 };
	size_t count = tools_targets(tool, arguments, targets, &error);

	for (size_t i = 0; i < count; i++) {
		buf_add_text(out, i > 0 ? ", " : "");
		buf_add_str(out, targets[i].path);
	}
	buf_free(&error);
}

static void
summarise_items(
    struct buf *out, const struct tool_spec *tool, struct str arguments)
{
	struct str items = fields_list(arguments, tools_list(tool)->name);
	struct field item;

	for (size_t i = 0; fields_next(&items, &item); i++) {
		buf_add_text(out, i > 0 ? ", " : "");
		buf_add_str(out, fields_string(item.bytes, tool->subject));
	}
}

void
tools_summarise(
    struct buf *out, const struct tool_spec *tool, struct str arguments)
{
	if (tool->subject == NULL)
		return;
	if (tool->targets != NULL)
		summarise_targets(out, tool, arguments);
	else if (fields_string(arguments, tool->subject).len == 0 &&
	    tools_list(tool) != NULL)
		summarise_items(out, tool, arguments);
	else
		buf_add_str(out, fields_string(arguments, tool->subject));
}
