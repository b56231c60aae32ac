/* The limit statement: each limit's unit, range and default. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "lib/base/procs.h"
#include "lib/conf/conf_private.h"

#define GIB ((uint64_t)1 << 30)
#define BILLION ((uint64_t)1000 * MILLION)
#define IN_BYTES 0 /* as a scale: takes K, M or G */
#define LOOPBACK_CONTEXT 24000

static const struct limit {
	const char *name;
	uint64_t scale;
	uint64_t initial;
	uint64_t min;
	uint64_t max;
	unsigned needed_by; /* besides policy */
	const char *unit;
} limits[LIMIT_COUNT] = {
	[LIMIT_TURNS] = { "turns", 1, 40, 1, BILLION, P(LLM),
	    "a whole number" },
	[LIMIT_TOOL_CALLS] = { "tool-calls", 1, 200, 0, BILLION, 0,
	    "a whole number" },
	[LIMIT_CONTEXT] = { "context", 1, 128000, 1, BILLION, P(LLM),
	    "a number of tokens" },
	[LIMIT_COST] = { "cost", MILLION, 5 * MILLION, 0, BILLION * 1000, 0,
	    "a number of dollars" },
	[LIMIT_TOOL_TIME] = { "tool-time", 1, 120, 1, MILLION,
	    P(LLM) | P(TOOL) | P(WEB), "whole seconds" },
	[LIMIT_MODEL_TIME] = { "model-time", 1, 300, 1, MILLION,
	    P(LLM) | P(DIAL), "whole seconds" },
	[LIMIT_MEMORY] = { "memory", IN_BYTES, 8 * GIB, 16 * MIB, MIB *GIB,
	    P(TOOL), "a size with K, M or G" },
	[LIMIT_STORE] = { "store", IN_BYTES, 8 * GIB, KIB, MIB *GIB, P(TREE),
	    "a size with K, M or G" },
	[LIMIT_PROCESSES] = { "processes", 1, 2048, 8, 4 * MILLION, P(TOOL),
	    "a whole number" },
	[LIMIT_CPUS] = { "cpus", 1000, CONF_UNLIMITED, 10, 4096000, P(TOOL),
	    "a number" },
	[LIMIT_WORKSPACE] = { "workspace", IN_BYTES, 8 * GIB, KIB, MIB *GIB,
	    P(TREE), "a size with K, M or G" },
	[LIMIT_HOME] = { "home", IN_BYTES, 8 * GIB, KIB, MIB *GIB, 0,
	    "a size with K, M or G" },
};

/* At a terminal the user can interrupt, so these allow for hours of work. */
const uint64_t conf_terminal_limits[LIMIT_COUNT] = {
	[LIMIT_TURNS] = 2000,
	[LIMIT_TOOL_CALLS] = 10000,
};

static const char suffixes[] = { 'K', 'M', 'G' };

const char *
conf_limit_name(enum conf_limit limit)
{
	return limits[limit].name;
}

void
conf_limit_defaults(struct conf *conf)
{
	for (size_t i = 0; i < LIMIT_COUNT; i++)
		conf->limits[i] = limits[i].initial;
}

bool
conf_limit_is_set(const struct conf *conf, enum conf_limit limit)
{
	return conf->limit_origins[limit].layer != LAYER_DEFAULT &&
	    !(limit == LIMIT_CONTEXT && conf->context_is_ceiling);
}

static enum figure_source
find_context(const struct conf *conf, uint64_t *tokens)
{
	enum figure_source source = FIGURE_SERVER;

	if ((*tokens = conf->server_context) == 0) {
		*tokens = conf_table_context(conf);
		source = FIGURE_TABLE;
	}
	if (*tokens == 0) {
		*tokens = conf_is_loopback(conf) ?
		    LOOPBACK_CONTEXT :
		    limits[LIMIT_CONTEXT].initial;
		source = FIGURE_GUESSED;
	}
	if (*tokens > limits[LIMIT_CONTEXT].max)
		*tokens = limits[LIMIT_CONTEXT].max;
	if (conf_limit_is_set(conf, LIMIT_CONTEXT) ||
	    (conf->context_is_ceiling &&
		conf->limits[LIMIT_CONTEXT] <= *tokens)) {
		*tokens = conf->limits[LIMIT_CONTEXT];
		source = FIGURE_CONFIGURED;
	}
	return source;
}

enum figure_source
conf_context_source(const struct conf *conf)
{
	return find_context(conf, &(uint64_t){ 0 });
}

uint64_t
conf_limit(const struct conf *conf, enum conf_limit limit)
{
	uint64_t value = conf->limits[limit];

	if (limit == LIMIT_CONTEXT)
		find_context(conf, &value);
	else if (conf->interactive && conf_terminal_limits[limit] > 0 &&
	    !conf_limit_is_set(conf, limit))
		value = conf_terminal_limits[limit];
	return value;
}

bool
conf_lower_limit(struct conf *conf, uint64_t limit, uint64_t value)
{
	uint64_t now;

	if (limit >= LIMIT_COUNT || value < limits[limit].min)
		return false;
	now = conf_limit(conf, limit);
	/* An unset context may still grow, with the server's word or /model. */
	if (limit == LIMIT_CONTEXT && !conf_limit_is_set(conf, limit)) {
		now = conf->context_is_ceiling ? conf->limits[limit] :
						 CONF_UNLIMITED;
		conf->context_is_ceiling = true;
	}
	if (value <= now) {
		conf->limits[limit] = value;
		conf->limit_origins[limit] =
		    (struct conf_origin){ LAYER_PROJECT, CONF_PROJECT_FILE, 0 };
	}
	return true;
}

void
conf_limit_format(struct buf *out, enum conf_limit limit, uint64_t value)
{
	size_t power = 0;

	if (value == CONF_UNLIMITED) {
		buf_add_text(out, "none");
	} else if (limits[limit].scale != IN_BYTES) {
		conf_decimal_format(out, value, limits[limit].scale);
	} else {
		for (;
		     power < sizeof(suffixes) && value > 0 && value % KIB == 0;
		     power++)
			value /= KIB;
		buf_printf(out, "%" PRIu64, value);
		if (power > 0)
			buf_add_byte(out, suffixes[power - 1]);
	}
}

bool
conf_limit_find(
    struct conf_line *line, const char *word, enum conf_limit *limit)
{
	const char *names[LIMIT_COUNT + 1] = { 0 };
	unsigned index;

	for (size_t i = 0; i < LIMIT_COUNT; i++)
		names[i] = limits[i].name;
	if (!conf_choose(line, "limit", word, names, &index))
		return false;
	*limit = index;
	return true;
}

static bool
parse_size(struct str text, uint64_t *value)
{
	const char *suffix = NULL;
	uint64_t unit;

	if (text.len > 0)
		suffix = memchr(suffixes,
		    toupper((unsigned char)text.ptr[text.len - 1]),
		    sizeof(suffixes));
	if (suffix == NULL)
		return str_number(text, value);
	unit = (uint64_t)KIB << (10 * (suffix - suffixes));
	if (!conf_decimal(str_slice(text, 0, text.len - 1), 1000, value) ||
	    __builtin_mul_overflow(*value, unit, value))
		return false;
	*value /= 1000;
	return true;
}

static bool
parse_value(struct conf_line *line, enum conf_limit which, uint64_t *value)
{
	const struct limit *limit = &limits[which];
	struct str text = str_from(line->words[2]);
	struct buf range = { 0 };

	*value = CONF_UNLIMITED;
	if (str_is(text, "none"))
		return true;
	if ((limit->scale == IN_BYTES ?
		    parse_size(text, value) :
		    conf_decimal(text, limit->scale, value)) &&
	    *value >= limit->min && *value <= limit->max)
		return true;
	conf_limit_format(&range, which, limit->min);
	buf_add_text(&range, " to ");
	conf_limit_format(&range, which, limit->max);
	conf_fail(line, "bad limit %s \"%.80s\"; use %s from %s, or none",
	    limit->name, line->words[2], limit->unit, range.ptr);
	buf_free(&range);
	return false;
}

static bool
refuse_raise(struct conf_line *line, enum conf_limit limit, uint64_t ceiling)
{
	struct buf text = { 0 };

	conf_limit_format(&text, limit, ceiling);
	conf_fail(line,
	    "a project file may not raise \"limit %s\" above %s; lower it, or set it in your own configuration",
	    limits[limit].name, text.ptr);
	buf_free(&text);
	return false;
}

bool
conf_set_limit(struct conf_line *line)
{
	struct conf *conf = line->conf;
	enum conf_limit limit;
	uint64_t value;

	if (!conf_limit_find(line, line->words[1], &limit) ||
	    !parse_value(line, limit, &value) ||
	    !conf_check_limit_lock(line, limit))
		return false;
	conf->limits[limit] = value;
	conf->limit_origins[limit] = line->origin;
	conf->context_is_ceiling &= limit != LIMIT_CONTEXT;
	line->needed_by |= limits[limit].needed_by;
	return true;
}

bool
conf_restrict_limit(
    struct conf_line *line, enum conf_limit limit, uint64_t value)
{
	uint64_t now = conf_limit(line->conf, limit);
	uint64_t initial = conf_terminal_limits[limit] > 0 ?
	    conf_terminal_limits[limit] :
	    limits[limit].initial;

	if (!conf_check_limit_lock(line, limit))
		return false;
	/* It is not the project's fault if the user is stricter still. */
	if (value > now && value > initial)
		return refuse_raise(line, limit, now > initial ? now : initial);
	return conf_lower_limit(line->conf, limit, value) ||
	    conf_fail(line, "limit %s is too low", limits[limit].name);
}
