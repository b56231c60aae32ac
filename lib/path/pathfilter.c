/*
 * The read or write rules, serialised: a byte for the fallback, then for each
 * rule a byte each for its list, verdict and class, and its counted pattern.
 */
#include <stdlib.h>

#include "lib/conf/conf.h"
#include "lib/path/ignore.h"
#include "lib/path/pathclass.h"
#include "lib/path/pathfilter.h"

struct path_rule {
	enum pathfilter_list list;
	enum verdict verdict;
	enum named_class named;
	struct str pattern;
};

struct pathfilter {
	struct buf bytes;
	enum verdict fallback;
	struct path_rule *rules;
	size_t count;
};

void
pathfilter_begin(struct buf *out, enum verdict fallback)
{
	buf_add_uint(out, fallback - VERDICT_PERMIT, 1);
}

void
pathfilter_add(struct buf *out, enum pathfilter_list list, enum verdict verdict,
    enum named_class named, struct str pattern)
{
	buf_add_uint(out, list, 1);
	buf_add_uint(out, verdict - VERDICT_PERMIT, 1);
	buf_add_uint(out, named, 1);
	buf_add_counted(out, pattern);
}

static unsigned
take_below(struct cursor *cursor, unsigned limit)
{
	unsigned value = (unsigned)cursor_uint(cursor, 1);

	if (value < limit)
		return value;
	cursor->failed = true;
	return 0;
}

static enum verdict
take_verdict(struct cursor *cursor)
{
	return VERDICT_PERMIT +
	    take_below(cursor, VERDICT_DENY - VERDICT_PERMIT + 1);
}

struct pathfilter *
pathfilter_load(struct str bytes)
{
	struct pathfilter *filter = xcalloc(1, sizeof(*filter));
	struct cursor cursor = { 0 };
	size_t room = 0;

	buf_add_str(&filter->bytes, bytes);
	cursor.rest = buf_str(&filter->bytes);
	filter->fallback = take_verdict(&cursor);
	while (cursor.rest.len > 0 && !cursor.failed) {
		struct path_rule *rule;

		if (filter->count == room) {
			room = 2 * room + 8;
			filter->rules =
			    xreallocarray(filter->rules, room, sizeof(*rule));
		}
		rule = &filter->rules[filter->count++];
		rule->list = take_below(&cursor, PATHFILTER_LISTS);
		rule->verdict = take_verdict(&cursor);
		rule->named = take_below(&cursor, NAMED_COUNT);
		rule->pattern = cursor_counted(&cursor);
	}
	if (!cursor.failed)
		return filter;
	pathfilter_free(filter);
	return NULL;
}

void
pathfilter_free(struct pathfilter *filter)
{
	if (filter == NULL)
		return;
	buf_free(&filter->bytes);
	free(filter->rules);
	free(filter);
}

void
pathfilter_from_conf(
    struct buf *out, const struct conf *conf, enum action_class class)
{
	pathfilter_begin(out, VERDICT_PERMIT);
	for (enum pathfilter_list list = 0; list < PATHFILTER_LISTS; list++) {
		for (size_t i = 0; i < conf->rule_count; i++) {
			const struct conf_rule *rule = &conf->rules[i];

			if (rule->class == class && !rule->when_tainted &&
			    rule->layer != LAYER_ALWAYS &&
			    (list == PATHFILTER_SYSTEM_FLOOR ?
				    conf_rule_is_floor(conf, rule) :
				    pathfilter_has_layer(list, rule->layer)))
				pathfilter_add(out, list, rule->verdict,
				    rule->named, str_from(rule->pattern));
		}
	}
}

bool
pathfilter_has_layer(enum pathfilter_list list, unsigned layer)
{
	if (list == PATHFILTER_SYSTEM_FLOOR)
		return layer == LAYER_SYSTEM;
	return (layer == LAYER_PROJECT) == (list == PATHFILTER_PROJECT_FLOOR);
}

bool
pathfilter_rule_matches(
    enum named_class named, struct str pattern, struct str path, bool is_folder)
{
	switch (named) {
	case NAMED_NONE:
		return ignore_pattern_covers(pattern, path, is_folder);
	case NAMED_SECRET_FILES:
		return pathclass_secret(path, is_folder);
	case NAMED_HOST_RUN:
		return pathclass_host_run(path);
	default:
		return false;
	}
}

static enum verdict
decide(const struct pathfilter *filter, struct str path, bool is_folder,
    enum verdict fallback)
{
	bool matched[PATHFILTER_LISTS] = { false };
	enum verdict strictest = VERDICT_PERMIT;

	for (size_t i = filter->count; i-- > 0;) {
		const struct path_rule *rule = &filter->rules[i];

		if (matched[rule->list] ||
		    !pathfilter_rule_matches(
			rule->named, rule->pattern, path, is_folder))
			continue;
		matched[rule->list] = true;
		if (rule->verdict > strictest)
			strictest = rule->verdict;
	}
	if (!matched[PATHFILTER_RULES] && fallback > strictest)
		return fallback;
	return strictest;
}

enum verdict
pathfilter_decide(
    const struct pathfilter *filter, struct str path, bool is_folder)
{
	return decide(filter, path, is_folder, filter->fallback);
}

enum verdict
pathfilter_by_rule(
    const struct pathfilter *filter, struct str path, bool is_folder)
{
	return decide(filter, path, is_folder, VERDICT_PERMIT);
}

bool
pathfilter_permits_by_rule(
    const struct pathfilter *filter, struct str path, bool is_folder)
{
	return decide(filter, path, is_folder, VERDICT_DENY) == VERDICT_PERMIT;
}
