/* The lock and unlock statements, and which statements a lock binds. */
#include <string.h>

#include "lib/conf/conf_private.h"

#define BIT(name) KEYWORD_BIT(CONF_##name)

_Static_assert(CONF_KEYWORD_COUNT <= 64, "a bit for each keyword");

/*
 * Other ways to the same effect: a lock on any statement at the right binds the
 * one at the left too.  The forms of mcp have theirs in conf_mcp.c.
 */
static const uint64_t bound_by[CONF_KEYWORD_COUNT] = {
	[CONF_PROVIDER] = BIT(URL) | BIT(API) | BIT(KEY) | BIT(KEY_HEADER),
	[CONF_URL] = BIT(PROVIDER),
	[CONF_KEY_HEADER] = BIT(KEY) | BIT(HEADER),
	[CONF_PRICE] = BIT(LIMIT), /* and by "lock limit cost" */
	[CONF_TOOLCHAINS] = BIT(MOUNT),
	[CONF_PUBLISH] = BIT(NETWORK) | BIT(PERMIT),
	[CONF_FORWARD] = BIT(NETWORK) | BIT(PERMIT),
	[CONF_MCP] = BIT(TOOLS),
	[CONF_HOOK] = BIT(TOOLS) | BIT(PERMIT),
};

/* Each of these gives the lock in force, or NULL. */
static const struct conf_lock *
if_locked(const struct conf_lock *lock)
{
	return lock->state == LOCK_LOCKED ? lock : NULL;
}

/* What names the statement decides; then a lock on its like; then "all". */
static const struct conf_lock *
find_lock(const struct conf *conf, enum conf_keyword keyword)
{
	if (conf->locks[keyword].state != LOCK_UNSAID)
		return if_locked(&conf->locks[keyword]);
	if (keyword == CONF_PRICE && if_locked(&conf->limit_locks[LIMIT_COST]))
		return &conf->limit_locks[LIMIT_COST];
	for (enum conf_keyword i = 0; i < CONF_KEYWORD_COUNT; i++)
		if ((bound_by[keyword] & KEYWORD_BIT(i)) != 0 &&
		    if_locked(&conf->locks[i]))
			return &conf->locks[i];
	return if_locked(&conf->lock_all);
}

static const struct conf_lock *
find_limit_lock(const struct conf *conf, enum conf_limit limit)
{
	return conf->limit_locks[limit].state != LOCK_UNSAID ?
	    if_locked(&conf->limit_locks[limit]) :
	    find_lock(conf, CONF_LIMIT);
}

bool
conf_is_locked(const struct conf *conf, enum conf_keyword keyword)
{
	return find_lock(conf, keyword) != NULL;
}

bool
conf_limit_is_locked(const struct conf *conf, enum conf_limit limit)
{
	return find_limit_lock(conf, limit) != NULL;
}

bool
conf_engine_is_fixed(const struct conf *conf)
{
	return conf_is_locked(conf, CONF_ENGINE) &&
	    (if_locked(&conf->lock_all) || conf->engine_path != NULL);
}

bool
conf_rule_is_floor(const struct conf *conf, const struct conf_rule *rule)
{
	return rule->layer == LAYER_SYSTEM ||
	    (rule->layer == LAYER_DEFAULT && rule->verdict == VERDICT_DENY &&
		conf_is_locked(conf, CONF_PERMIT));
}

/* "lock all" is about users.  It leaves a project free to tighten. */
static bool
check(struct conf_line *line, const char *what, const struct conf_lock *lock)
{
	enum conf_layer layer = line->origin.layer;

	if (lock == NULL || layer <= LAYER_SYSTEM ||
	    (layer == LAYER_PROJECT && lock == &line->conf->lock_all))
		return true;
	if (lock != &line->conf->lock_all &&
	    lock != &line->conf->locks[CONF_PROVIDER] &&
	    strcmp(what, lock->name) != 0)
		return conf_fail(line,
		    "\"%s\" is locked by %s:%u, and \"%s\" with it; remove it, or ask the administrator",
		    lock->name, lock->origin.file, lock->origin.line, what);
	return conf_fail(line,
	    "\"%s\" is locked by %s:%u; remove it, or ask the administrator",
	    what, lock->origin.file, lock->origin.line);
}

bool
conf_check_locks(struct conf_line *line, uint64_t keywords)
{
	for (enum conf_keyword i = 0; i < CONF_LOCK; i++)
		if ((keywords & KEYWORD_BIT(i)) != 0 &&
		    !check(
			line, conf_keyword_name(i), find_lock(line->conf, i)))
			return false;
	return true;
}

bool
conf_check_limit_lock(struct conf_line *line, enum conf_limit limit)
{
	return check(
	    line, conf_limit_name(limit), find_limit_lock(line->conf, limit));
}

/* The lock that the statement's arguments name, or NULL after an error. */
static struct conf_lock *
named_lock(struct conf_line *line)
{
	const char *names[CONF_LOCK + 1] = { 0 };
	enum conf_limit limit;
	unsigned keyword;

	if (line->keyword == CONF_LOCK && line->count == 2 &&
	    conf_word_is(line, 1, "all"))
		return &line->conf->lock_all;
	for (size_t i = 0; i < CONF_LOCK; i++)
		names[i] = conf_syntax[i].name;
	if (!conf_choose(line, "statement", line->words[1], names, &keyword))
		return NULL;
	if (line->count == 2)
		return &line->conf->locks[keyword];
	if (keyword != CONF_LIMIT) {
		conf_usage(line);
		return NULL;
	}
	return conf_limit_find(line, line->words[2], &limit) ?
	    &line->conf->limit_locks[limit] :
	    NULL;
}

bool
conf_set_lock(struct conf_line *line)
{
	struct conf *conf = line->conf;
	struct conf_lock *lock;

	if (line->origin.layer != LAYER_SYSTEM)
		return conf_fail(line,
		    "\"%s\" is only for the system's file; move it to /etc/agentd.conf",
		    line->syntax->name);
	if ((lock = named_lock(line)) == NULL)
		return false;
	lock->state = line->keyword == CONF_LOCK ? LOCK_LOCKED : LOCK_UNLOCKED;
	lock->name = line->words[line->count - 1];
	lock->origin = line->origin;
	/* A lock keeps in force what was the default when it was written. */
	if (!conf_is_set(conf, CONF_GIT))
		conf->git =
		    if_locked(&conf->locks[CONF_GIT]) ? GIT_READ_ONLY : GIT_ASK;
	if (!conf_is_set(conf, CONF_TOOLCHAINS))
		conf->toolchains = !conf_is_locked(conf, CONF_MOUNT);
	return true;
}
