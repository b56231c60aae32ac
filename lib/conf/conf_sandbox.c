/* The statements that furnish a sandbox: mounts, variables, ports and hooks. */
#include <string.h>

#include "lib/conf/conf_private.h"

static const char *const hook_names[] = { "after-edit", "before-finish", NULL };

bool
conf_put_mount(struct conf_line *line, size_t first, struct conf_mount *mounts,
    size_t *count, size_t max)
{
	struct conf_mount mount = { .layer = line->origin.layer };
	size_t i = 0;

	mount.writable = conf_word_is(line, first + 1, "writable");
	mount.skills = conf_word_is(line, first + 1, "skills");
	if (line->count != first + 1 + mount.writable + mount.skills)
		return conf_usage(line);
	if (!conf_path(line, line->words[first], &mount.path))
		return false;
	while (i < *count && strcmp(mounts[i].path, mount.path) != 0)
		i++;
	if (!conf_claim(line, i, count, max))
		return false;
	mounts[i] = mount;
	return true;
}

bool
conf_add_mount(struct conf_line *line)
{
	struct conf *conf = line->conf;

	return conf_put_mount(
	    line, 1, conf->mounts, &conf->mount_count, CONF_MOUNTS_MAX);
}

/*
 * "~/" is the home folder at the start of a value and, in a list such as
 * PYTHONPATH, after each colon.  Anywhere else it is literal.
 */
static const char *
expand_home(struct conf *conf, const struct conf_env *env)
{
	bool is_list = str_ends(str_from(env->name), "PATH");
	struct buf value = { 0 };
	const char *kept;

	for (const char *at = env->value; *at != '\0'; at++) {
		if (at[0] == '~' && at[1] == '/' && conf->home[0] == '/' &&
		    (at == env->value || (is_list && at[-1] == ':')))
			buf_add_text(&value, conf->home);
		else
			buf_add_byte(&value, *at);
	}
	kept = conf_keep(conf, buf_str(&value));
	buf_free(&value);
	return kept;
}

/* A later PATH builds on an earlier one. */
static bool
extend_path(struct conf_line *line, struct conf_env *env, const char *earlier)
{
	struct buf value = { 0 };

	conf_expand_path(&value, str_from(env->value), str_from(earlier));
	env->value = conf_keep(line->conf, buf_str(&value));
	buf_free(&value);
	return strlen(env->value) <= CONF_LINE_MAX ||
	    conf_fail(line, "PATH is longer than %zu bytes", CONF_LINE_MAX);
}

bool
conf_put_env(struct conf_line *line, size_t index, struct conf_env *variables,
    size_t *count, size_t max, const char **name)
{
	struct str word = str_from(line->words[index]);
	size_t equals = str_find(word, STR("=")), i = 0;
	struct conf_env env;

	if (equals == STR_NONE || line->count != index + 1)
		return conf_usage(line);
	*name = env.name = conf_keep(line->conf, str_slice(word, 0, equals));
	env.value = word.ptr + equals + 1;
	if (!conf_variable(line, env.name))
		return false;
	if (conf_is_among(
		env.name, CHOICES("AGENTD_SESSION_TOKEN", "AGENTD_JOBS")))
		return conf_fail(line,
		    "agentd sets %s itself; remove this statement", env.name);
	env.value = expand_home(line->conf, &env);
	while (i < *count && strcmp(variables[i].name, env.name) != 0)
		i++;
	if (i < *count && strcmp(env.name, "PATH") == 0 &&
	    !extend_path(line, &env, variables[i].value))
		return false;
	if (!conf_claim(line, i, count, max))
		return false;
	variables[i] = env;
	return true;
}

bool
conf_add_env(struct conf_line *line)
{
	struct conf *conf = line->conf;
	const char *name = "";

	if (!conf_put_env(
		line, 1, conf->env, &conf->env_count, CONF_ENV_MAX, &name))
		return false;
	conf_log_as(line, "env %s", name);
	return true;
}

bool
conf_check_env(
    struct conf_line *line, const struct conf_env *variables, size_t count)
{
	const struct conf *conf = line->conf;

	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < conf->credential_count; j++) {
			const struct conf_credential *one =
			    &conf->credentials[j];

			if (strcmp(variables[i].name, one->env) == 0)
				return conf_fail(line,
				    "credential \"%s\" and an env statement both set %s; remove the env statement",
				    one->name, one->env);
		}
	return true;
}

bool
conf_has_port(const struct conf_ports *list, unsigned port)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->ports[i] == port)
			return true;
	return false;
}

static bool
refuse_port(struct conf_line *line, enum conf_keyword keyword)
{
	return conf_fail(line,
	    "\"network none\" lets no port through; remove \"%s\", or use network proxy",
	    conf_keyword_name(keyword));
}

bool
conf_check_ports(struct conf_line *line)
{
	const struct conf *conf = line->conf;
	enum conf_keyword keyword =
	    conf->published.count > 0 ? CONF_PUBLISH : CONF_FORWARD;

	line->origin = conf->origins[keyword];
	return conf->network != NETWORK_NONE || !conf_is_set(conf, keyword) ||
	    refuse_port(line, keyword);
}

bool
conf_add_port(struct conf_line *line)
{
	struct conf *conf = line->conf;
	bool publishes = line->keyword == CONF_PUBLISH;
	struct conf_ports *list =
	    publishes ? &conf->published : &conf->forwarded;
	uint64_t port;

	if (!str_number(str_from(line->words[1]), &port) || port == 0 ||
	    port > UINT16_MAX)
		return conf_fail(line,
		    "bad port \"%.80s\"; use one number from 1 to %d, which is the same on both sides",
		    line->words[1], UINT16_MAX);
	if (conf_has_port(publishes ? &conf->forwarded : &conf->published,
		(unsigned)port))
		return conf_fail(line,
		    "port %u is already %s, and cannot go both ways",
		    (unsigned)port, publishes ? "forwarded" : "published");
	/* In a file, a later statement may yet change the network. */
	if (conf->network == NETWORK_NONE && line->origin.layer == LAYER_PROMPT)
		return refuse_port(line, line->keyword);
	if (!conf_has_port(list, (unsigned)port)) {
		if (!conf_claim(
			line, list->count, &list->count, CONF_PORTS_MAX))
			return false;
		list->ports[list->count - 1] = (unsigned)port;
	}
	if (!publishes)
		conf_add_forward_rule(line, (unsigned)port);
	return true;
}

const char *
conf_hook_name(enum conf_hook_event event)
{
	return hook_names[event];
}

/* Several words are taken as they were written, for the shell to split. */
bool
conf_add_hook(struct conf_line *line)
{
	struct conf *conf = line->conf;
	const char *command = line->count == 3 ?
	    line->words[2] :
	    conf_keep(conf, conf_words_from(line, 2));
	unsigned event;

	if (!conf_choose(line, "hook", line->words[1], hook_names, &event))
		return false;
	if (str_trim(str_from(command)).len == 0)
		return conf_usage(line);
	if (!conf_claim(
		line, conf->hook_count, &conf->hook_count, CONF_HOOKS_MAX))
		return false;
	conf->hooks[conf->hook_count - 1] =
	    (struct conf_hook){ event, command };
	conf_log_as(line, "hook %s", hook_names[event]);
	return true;
}
