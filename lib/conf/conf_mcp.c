/* The mcp statement: each line says one thing about one server. */
#include <string.h>

#include "lib/base/procs.h"
#include "lib/conf/conf_private.h"

#define FIRST 3 /* the word after "mcp NAME FORM" */

const char *const conf_access_names[] = { "none", "read-only", "writable",
	NULL };

/* Change a copy of the server, which is kept if this returns true. */
typedef bool form_handler(struct conf_line *, struct conf_server *);

static bool
set_command(struct conf_line *line, struct conf_server *server)
{
	if (line->words[FIRST][0] == '\0')
		return conf_usage(line);
	memset(server->command, 0, sizeof(server->command));
	for (size_t i = FIRST; i < line->count; i++) {
		const char **word = &server->command[i - FIRST];

		*word = line->words[i];
		if (str_starts(str_from(*word), "~/") &&
		    !conf_path(line, *word, word))
			return false;
	}
	server->url = NULL;
	conf_log_as(
	    line, "mcp %s command %s", server->name, server->command[0]);
	return true;
}

/* A final slash is kept, since servers tell /mcp from /mcp/. */
static bool
set_url(struct conf_line *line, struct conf_server *server)
{
	struct buf text = { 0 };
	struct url url;
	const char *why = url_parse(&url, str_from(line->words[FIRST]));

	if (why != NULL)
		return conf_fail(
		    line, "bad URL: %s; use http[s]://HOST[:PORT][/PATH]", why);
	url_format(&text, &url);
	server->url = conf_keep(line->conf, buf_str(&text));
	server->command[0] = NULL;
	buf_truncate(&text, 0);
	url_format_origin(&text, &url);
	conf_log_as(line, "mcp %s url %s", server->name, text.ptr);
	buf_free(&text);
	return true;
}

static bool
set_project(struct conf_line *line, struct conf_server *server)
{
	unsigned access;

	if (!conf_choose(
		line, "access", line->words[FIRST], conf_access_names, &access))
		return false;
	server->project = access;
	return true;
}

static bool
add_mount(struct conf_line *line, struct conf_server *server)
{
	return conf_put_mount(line, FIRST, server->mounts, &server->mount_count,
	    NITEMS(server->mounts));
}

static bool
add_connect(struct conf_line *line, struct conf_server *server)
{
	size_t i = server->connect_count;

	return conf_claim(
		   line, i, &server->connect_count, NITEMS(server->connects)) &&
	    conf_connect_rule(line, FIRST, &server->connects[i]);
}

static bool
add_env(struct conf_line *line, struct conf_server *server)
{
	const char *name;

	if (!conf_put_env(line, FIRST, server->env, &server->env_count,
		NITEMS(server->env), &name))
		return false;
	line->needed_by = P(POLICY) | P(TOOL);
	conf_log_as(line, "mcp %s env %s", server->name, name);
	return true;
}

static bool
add_credential(struct conf_line *line, struct conf_server *server)
{
	const char *name = line->words[FIRST];
	size_t i = 0;

	/* The word is not shown: it may be the secret, in its name's place. */
	if (!conf_is_name(name, "-_"))
		return conf_fail(
		    line, "give the name of a credential statement");
	while (i < server->credential_count &&
	    strcmp(server->credentials[i], name) != 0)
		i++;
	if (!conf_claim(line, i, &server->credential_count,
		NITEMS(server->credentials)))
		return false;
	server->credentials[i] = name;
	return true;
}

#define NETWORK (KEYWORD_BIT(CONF_NETWORK) | KEYWORD_BIT(CONF_PERMIT))

static const struct {
	const char *name;
	form_handler *handler;
	size_t max_arguments;
	uint64_t like; /* the statements whose locks bind this form too */
} forms[] = {
	{ "command", set_command, CONF_WORDS_MAX, 0 },
	{ "url", set_url, 1, NETWORK },
	{ "project", set_project, 1, 0 },
	{ "mount", add_mount, 2, KEYWORD_BIT(CONF_MOUNT) },
	{ "connect", add_connect, 1, NETWORK },
	{ "env", add_env, 1, KEYWORD_BIT(CONF_ENV) },
	{ "credential", add_credential, 1, KEYWORD_BIT(CONF_CREDENTIAL) },
};

/* The model sees mcp__NAME__TOOL, which must split in only one way. */
static bool
check_name(struct conf_line *line, const char *name)
{
	if (!conf_name(line, "server name", name, "-_"))
		return false;
	if (strlen(name) > CONF_SERVER_NAME_MAX || strstr(name, "__") != NULL ||
	    str_ends(str_from(name), "_"))
		return conf_fail(line,
		    "bad server name \"%.80s\"; use at most %d characters, with no \"__\" and no final \"_\"",
		    name, CONF_SERVER_NAME_MAX);
	return true;
}

bool
conf_add_mcp(struct conf_line *line)
{
	struct conf *conf = line->conf;
	const struct conf_server *known =
	    conf_server(conf, str_from(line->words[1]));
	struct conf_server server = { .name = line->words[1],
		.origin = line->origin };
	const char *names[NITEMS(forms) + 1] = { 0 };
	size_t index = conf->server_count;
	unsigned form;

	for (size_t i = 0; i < NITEMS(forms); i++)
		names[i] = forms[i].name;
	if (!check_name(line, server.name) ||
	    !conf_choose(line, "word", line->words[2], names, &form) ||
	    !conf_check_locks(line, forms[form].like))
		return false;
	if (line->count - FIRST > forms[form].max_arguments)
		return conf_usage(line);
	if (known != NULL) {
		server = *known;
		index = (size_t)(known - conf->servers);
	}
	/* Or a user could put any program behind the system's grants. */
	if (server.origin.layer == LAYER_SYSTEM &&
	    line->origin.layer != LAYER_SYSTEM)
		return conf_fail(line,
		    "server \"%s\" belongs to %s; give yours another name",
		    server.name, server.origin.file);
	if (!forms[form].handler(line, &server) ||
	    !conf_claim(line, index, &conf->server_count, CONF_SERVERS_MAX))
		return false;
	conf->servers =
	    xreallocarray(conf->servers, conf->server_count, sizeof(server));
	conf->servers[index] = server;
	line->server = server.name;
	return true;
}

const struct conf_server *
conf_server(const struct conf *conf, struct str name)
{
	for (size_t i = 0; i < conf->server_count; i++)
		if (str_is(name, conf->servers[i].name))
			return &conf->servers[i];
	return NULL;
}

/* The broker sends a credential nowhere else. */
static bool
is_beneath(const char *url, const struct conf_credential *credential)
{
	return str_starts(str_from(url), credential->url) &&
	    strchr("/?", url[strlen(credential->url)]) != NULL;
}

static bool
check_credential(
    struct conf_line *line, const struct conf_server *server, const char *name)
{
	const struct conf_credential *credential =
	    conf_credential(line->conf, str_from(name));

	if (credential == NULL)
		return conf_fail(line,
		    "server \"%s\" names a credential that no credential statement defines",
		    server->name);
	if (server->url != NULL && !is_beneath(server->url, credential))
		return conf_fail(line,
		    "the url of server \"%s\" must be at or beneath that of its credential, %s",
		    server->name, credential->url);
	return true;
}

static bool
check_server(struct conf_line *line, const struct conf_server *server)
{
	size_t grants =
	    server->mount_count + server->connect_count + server->env_count;

	line->origin = server->origin;
	if (server->command[0] == NULL && server->url == NULL)
		return conf_fail(line,
		    "server \"%s\" has no command or url; add: mcp %s command WORD ...",
		    server->name, server->name);
	if (server->url != NULL &&
	    (grants > 0 || server->project != ACCESS_NONE ||
		server->credential_count > 1))
		return conf_fail(line,
		    "server \"%s\" has a url, so it takes one credential and nothing else",
		    server->name);
	if (server->url != NULL && line->conf->network == NETWORK_NONE)
		return conf_fail(line,
		    "\"network none\" cannot reach server \"%s\"; remove it, or use network proxy",
		    server->name);
	for (size_t i = 0; i < server->credential_count; i++)
		if (!check_credential(line, server, server->credentials[i]))
			return false;
	return conf_check_env(line, server->env, server->env_count);
}

bool
conf_check_servers(struct conf_line *line)
{
	for (size_t i = 0; i < line->conf->server_count; i++)
		if (!check_server(line, &line->conf->servers[i]))
			return false;
	return true;
}
