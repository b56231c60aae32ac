/* A configuration as text that reads back, noting where each line came from. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/conf/conf_private.h"
#include "lib/tools/tools.h"

static void
add_word(struct buf *out, const char *word)
{
	buf_add_byte(out, ' ');
	conf_quote(out, str_from(word));
}

static void
end_line(struct buf *out, const struct conf_origin *origin)
{
	if (origin->layer != LAYER_DEFAULT) {
		buf_add_text(out, "  # ");
		conf_origin_format(out, origin);
	}
	buf_add_byte(out, '\n');
}

static const char *
either(const char *word, const char *otherwise)
{
	return word != NULL ? word : otherwise;
}

static void
add_key(const struct conf *conf, struct buf *out)
{
	if (conf->key_command[0] != NULL) {
		add_word(out, "command");
		for (size_t i = 0; conf->key_command[i] != NULL; i++)
			add_word(out, conf->key_command[i]);
		return;
	}
	if (conf->key_env != NULL || conf->key_file != NULL)
		add_word(out, conf->key_env != NULL ? "env" : "file");
	add_word(out, either(conf->key_env, either(conf->key_file, "none")));
}

static void
add_price(const struct conf *conf, struct buf *out)
{
	if (!conf->price.known) {
		add_word(out, "default");
		return;
	}
	buf_add_text(out, " input ");
	conf_decimal_format(out, conf->price.input, MILLION);
	buf_add_text(out, " output ");
	conf_decimal_format(out, conf->price.output, MILLION);
	buf_add_text(out, " cached ");
	conf_decimal_format(out, conf->price.cached, MILLION);
}

static void
add_tools(const struct conf *conf, struct buf *out)
{
	if (conf->tools == 0)
		add_word(out, "none");
	for (unsigned i = 0; tools_name(i) != NULL; i++) {
		if (conf->tools & TOOL_BIT(i))
			add_word(out, tools_name(i));
	}
}

static void
print_proxies(const struct conf *conf, struct buf *out)
{
	bool alike = str_is(str_from(conf->proxies[SCHEME_HTTPS].url),
	    either(conf->proxies[SCHEME_HTTP].url, ""));

	for (enum conf_scheme i = 0; i <= SCHEME_COUNT; i++) {
		if (alike != (i == SCHEME_COUNT))
			continue;
		conf_proxy_format(out, conf, i);
		end_line(out, &conf->origins[CONF_PROXY]);
	}
}

static void
print_settings(const struct conf *conf, struct buf *out)
{
	char *url = xasprintf("%s%s", conf->url, conf->url_query);
	const char *const words[CONF_LIMIT] = {
		[CONF_URL] = url,
		[CONF_KEY_HEADER] = either(conf->key_header, "default"),
		[CONF_TEMPERATURE] = either(conf->temperature, "default"),
		[CONF_TOP_P] = either(conf->top_p, "default"),
		[CONF_MODEL] = conf->model,
		[CONF_EFFORT] = either(conf->effort, "default"),
		[CONF_MAX_OUTPUT] = conf->max_output == 0 ? "default" : NULL,
		[CONF_API_VERSION] = either(conf->api_version, "default"),
		[CONF_CA_FILE] = either(conf->ca_file, "default"),
		[CONF_RUNTIME] = either(conf->runtime, "default"),
		[CONF_IMAGE] = either(conf->image, "host"),
	};
	const unsigned choices[CONF_LIMIT] = {
		[CONF_PROVIDER] = conf->provider,
		[CONF_API] = conf->api,
		[CONF_MODE] = conf->mode,
		[CONF_APPROVE_PLAN] = conf->approve_plan,
		[CONF_ENGINE] = conf->engine,
		[CONF_NETWORK] = conf->network,
		[CONF_TOOLCHAINS] = conf->toolchains,
		[CONF_HOME] = conf->home_kind,
		[CONF_ROOT] = conf->root,
		[CONF_APPLY] = conf->apply,
		[CONF_GIT] = conf->git,
		[CONF_ON_ABORT] = conf->on_abort,
		[CONF_EDITOR] = conf->editor,
	};

	for (unsigned i = 0; i < CONF_LIMIT; i++) {
		if (i == CONF_PROXY) {
			print_proxies(conf, out);
			continue;
		}
		buf_add_text(out, conf_keyword_name(i));
		if (words[i] != NULL)
			add_word(out, words[i]);
		else if (i == CONF_KEY)
			add_key(conf, out);
		else if (i == CONF_MAX_OUTPUT)
			buf_printf(out, " %" PRIu64, conf->max_output);
		else if (i == CONF_PRICE)
			add_price(conf, out);
		else if (i == CONF_TOOLS)
			add_tools(conf, out);
		else
			add_word(out, conf_choice_name(i, choices[i]));
		if (i == CONF_ENGINE && conf->engine_path != NULL)
			add_word(out, conf->engine_path);
		end_line(out, &conf->origins[i]);
	}
	free(url);
}

static void
print_limits(const struct conf *conf, struct buf *out)
{
	for (unsigned i = 0; i < LIMIT_COUNT; i++) {
		buf_printf(out, "limit %s ", conf_limit_name(i));
		conf_limit_format(out, i, conf_limit(conf, i));
		if (!conf_limit_is_set(conf, i) && conf_terminal_limits[i] > 0)
			buf_printf(out, "  # %" PRIu64 " at a terminal",
			    conf_terminal_limits[i]);
		end_line(out, &conf->limit_origins[i]);
	}
}

static void
print_credential(const struct conf_credential *credential, struct buf *out)
{
	struct buf header = { 0 };

	buf_printf(&header, "%s: %s", credential->header, credential->prefix);
	buf_printf(out, "credential %s url", credential->name);
	add_word(out, credential->url);
	buf_add_text(out, " header ");
	conf_quote(out, str_trim(buf_str(&header)));
	buf_add_text(out, " file");
	add_word(out, credential->file);
	buf_printf(out, " env %s\n", credential->env);
	buf_free(&header);
}

static void
print_mount(const struct conf_mount *mount, struct buf *out)
{
	buf_add_text(out, "mount");
	add_word(out, mount->path);
	if (mount->writable || mount->skills)
		add_word(out, mount->writable ? "writable" : "skills");
	buf_add_byte(out, '\n');
}

static void
print_env(const struct conf_env *env, struct buf *out)
{
	buf_printf(out, "env %s=", env->name);
	conf_quote(out, str_from(env->value));
	buf_add_byte(out, '\n');
}

static void
print_server(const struct conf_server *server, struct buf *out)
{
	const char *name = server->name;

	buf_printf(
	    out, "mcp %s %s", name, server->url != NULL ? "url" : "command");
	if (server->url != NULL)
		add_word(out, server->url);
	for (size_t i = 0; server->command[i] != NULL; i++)
		add_word(out, server->command[i]);
	end_line(out, &server->origin);
	if (server->project != ACCESS_NONE)
		buf_printf(out, "mcp %s project %s\n", name,
		    conf_access_names[server->project]);
	for (size_t i = 0; i < server->mount_count; i++) {
		buf_printf(out, "mcp %s ", name);
		print_mount(&server->mounts[i], out);
	}
	for (size_t i = 0; i < server->connect_count; i++)
		buf_printf(out, "%s\n", server->connects[i].text);
	for (size_t i = 0; i < server->env_count; i++) {
		buf_printf(out, "mcp %s ", name);
		print_env(&server->env[i], out);
	}
	for (size_t i = 0; i < server->credential_count; i++)
		buf_printf(out, "mcp %s credential %s\n", name,
		    server->credentials[i]);
}

/* A forwarded port is printed among the rules, as it is one. */
static void
print_lists(const struct conf *conf, struct buf *out)
{
	for (size_t i = 0; i < conf->header_count; i++) {
		buf_printf(out, "header %s", conf->headers[i].name);
		add_word(out, conf->headers[i].value);
		buf_add_byte(out, '\n');
	}
	for (size_t i = 0; i < conf->mount_count; i++)
		print_mount(&conf->mounts[i], out);
	for (size_t i = 0; i < conf->env_count; i++)
		print_env(&conf->env[i], out);
	for (size_t i = 0; i < conf->credential_count; i++)
		print_credential(&conf->credentials[i], out);
	for (size_t i = 0; i < conf->published.count; i++)
		buf_printf(out, "publish %u\n", conf->published.ports[i]);
	for (size_t i = 0; i < conf->server_count; i++)
		print_server(&conf->servers[i], out);
	for (size_t i = 0; i < conf->hook_count; i++) {
		buf_printf(
		    out, "hook %s", conf_hook_name(conf->hooks[i].event));
		add_word(out, conf->hooks[i].command);
		buf_add_byte(out, '\n');
	}
}

/* A built-in rule that is said again later can never be the last match. */
static bool
is_restated(const struct conf *conf, size_t index)
{
	if (conf->rules[index].layer != LAYER_DEFAULT)
		return false;
	for (size_t i = index + 1; i < conf->rule_count; i++) {
		if (conf->rules[i].layer < LAYER_PROJECT &&
		    strcmp(conf->rules[i].text, conf->rules[index].text) == 0)
			return true;
	}
	return false;
}

static void
print_rules(const struct conf *conf, struct buf *out)
{
	for (size_t i = 0; i < conf->rule_count; i++) {
		const struct conf_rule *rule = &conf->rules[i];

		if (is_restated(conf, i))
			continue;
		/* Read back as an ordinary permit, it would lift far more. */
		if (rule->layer == LAYER_ALWAYS)
			buf_add_text(out, "# always: ");
		if (rule->derived)
			buf_add_text(out, "# in this project: ");
		buf_add_text(out, rule->text);
		end_line(out,
		    &(struct conf_origin){
			rule->layer, rule->file, rule->line });
	}
}

/* As comments, because only the system's file may hold a lock. */
static void
print_locks(const struct conf *conf, struct buf *out)
{
	for (size_t i = 0; i < conf->statement_count; i++) {
		const struct conf_statement *line = &conf->statements[i];

		if (line->keyword != CONF_LOCK && line->keyword != CONF_UNLOCK)
			continue;
		buf_printf(out, "# %s", line->text);
		end_line(out,
		    &(struct conf_origin){
			line->layer, line->file, line->line });
	}
}

void
conf_print(const struct conf *conf, struct buf *out)
{
	print_settings(conf, out);
	print_limits(conf, out);
	print_lists(conf, out);
	print_rules(conf, out);
	print_locks(conf, out);
}
