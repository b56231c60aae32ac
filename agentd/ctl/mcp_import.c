/*
 * Turn another agent's mcpServers file into statements.
 *
 * The file may be a stranger's.  So each statement is tried before it is
 * printed, none grants more than running the command needs, and whatever may be
 * a secret is left out.
 */
#include <sys/stat.h>

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "agentd/ctl/mcp.h"
#include "lib/base/fields.h"
#include "lib/text/escape.h"
#include "lib/text/json.h"
#include "lib/text/redact.h"

#define LEFT_OUT "LEFT-OUT"
#define COMMENT_MAX KIB
#define RANDOM_MIN 16 /* letters and digits in a row */

static const char *const secret_words[] = { "key", "token", "secret", "pass",
	"pwd", "credential", "auth", "bearer", "cookie", "session" };

static const struct {
	const char *program;
	const char *registry;
} installers[] = { { "uvx", "@pypi" }, { "uv", "@pypi" }, { "pipx", "@pypi" },
	{ "npx", "@npm" }, { "pnpm", "@npm" }, { "pnpx", "@npm" },
	{ "yarn", "@npm" }, { "bunx", "@npm" } };

struct import {
	struct buf *out;
	struct conf trial;
	struct redactor redactor;
	struct buf name; /* of the server in hand */
};

static void PRINTF(2, 3) comment(struct import *import, const char *format, ...)
{
	struct buf text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buf_vprintf(&text, format, arguments);
	va_end(arguments);
	buf_add_text(import->out, "# ");
	escape_line(import->out, str_slice(buf_str(&text), 0, COMMENT_MAX));
	buf_add_byte(import->out, '\n');
	buf_free(&text);
}

/* words are quoted already. */
static bool
state(struct import *import, const char *form, struct str words)
{
	struct buf line = { 0 }, shown = { 0 }, error = { 0 };
	bool good;

	buf_printf(&line, "mcp %s %s ", import->name.ptr, form);
	buf_add_str(&line, words);
	escape_line(&shown, buf_str(&line));
	if (shown.len != line.len)
		buf_add_text(&error, "it has a control or invisible character");
	good = error.len == 0 &&
	    conf_apply(
		&import->trial, LAYER_USER, form, 0, buf_str(&line), &error);
	if (good)
		buf_printf(import->out, "%s\n", line.ptr);
	else
		comment(import, "%s: a statement is left out: %s",
		    import->name.ptr, buf_text(&error));
	buf_free(&line);
	buf_free(&shown);
	buf_free(&error);
	return good;
}

static bool
state_word(struct import *import, const char *form, struct str word)
{
	struct buf quoted = { 0 };
	bool good;

	conf_quote(&quoted, word);
	good = state(import, form, buf_str(&quoted));
	buf_free(&quoted);
	return good;
}

static bool
names_a_secret(struct str name)
{
	char *text = str_dup(name);
	bool found = false;

	for (size_t i = 0; i < NITEMS(secret_words); i++)
		found |= strcasestr(text, secret_words[i]) != NULL;
	free(text);
	return found;
}

/* A long run of letters and digits together, or a UUID. */
static bool
looks_random(struct str text)
{
	size_t run = 0, digits = 0, hex = 0;

	for (size_t i = 0; i < text.len; i++) {
		int c = (unsigned char)text.ptr[i];

		run = isalnum(c) ? run + 1 : 0;
		digits = run == 0 ? 0 : digits + (isdigit(c) != 0);
		hex = isxdigit(c) || c == '-' ? hex + 1 : 0;
		if ((run >= RANDOM_MIN && digits > 0) || hex >= 2 * RANDOM_MIN)
			return true;
	}
	return false;
}

static bool
may_hold_secret(const struct import *import, struct str text)
{
	size_t scheme = str_find(text, STR("://"));
	size_t colon = str_find(text, STR(":"));
	size_t equals = str_find(text, STR("="));
	struct buf redacted = { 0 };
	bool found;

	redact_text(&import->redactor, &redacted, text);
	found = !str_equal(buf_str(&redacted), text) || looks_random(text) ||
	    (scheme != STR_NONE &&
		str_has_byte(str_slice(text, scheme, text.len), '@')) ||
	    ((colon != STR_NONE || equals != STR_NONE) && names_a_secret(text));
	buf_free(&redacted);
	return found;
}

static bool
exists(const char *folder, const char *name)
{
	char *path = xasprintf("%s%s", folder, name);
	struct stat status;
	bool found = stat(path, &status) == 0;

	free(path);
	return found;
}

/* What the program needs in order to start at all. */
static void
add_needs(struct import *import, struct str program)
{
	char *path = str_dup(program), *slash = strrchr(path, '/');
	struct str base = str_from(slash != NULL ? slash + 1 : path);

	for (size_t i = 0; i < NITEMS(installers); i++)
		if (str_is(base, installers[i].program))
			state(import, "connect",
			    str_from(installers[i].registry));
	if (str_is(base, "docker") || str_is(base, "podman"))
		comment(import,
		    "%s: a sandbox has no container engine; run the server's own program instead",
		    import->name.ptr);
	if (path[0] == '/') {
		*slash = '\0';
		if (str_ends(str_from(path), "/bin") &&
		    exists(path, "/../pyvenv.cfg"))
			state_word(import, "mount",
			    str_slice(str_from(path), 0, strlen(path) - 4));
	}
	free(path);
}

static void
add_variables(struct import *import, struct str list)
{
	struct field variable;

	while (fields_next(&list, &variable)) {
		struct buf pair = { 0 };

		buf_printf(&pair, "%s=", variable.name.ptr);
		if (variable.type == FIELD_INTEGER)
			buf_printf(&pair, "%lld", (long long)variable.integer);
		else if (variable.type == FIELD_BOOL)
			buf_add_text(
			    &pair, variable.integer ? "true" : "false");
		else if (variable.type <= FIELD_STRING)
			buf_add_str(&pair, variable.bytes);
		if (may_hold_secret(import, buf_str(&pair)) ||
		    str_find(buf_str(&pair), STR("${")) != STR_NONE)
			comment(import, "mcp %s env %s=" LEFT_OUT,
			    import->name.ptr, variable.name.ptr);
		else
			state_word(import, "env", buf_str(&pair));
		buf_free(&pair);
	}
}

static void
add_command(struct import *import, struct str server)
{
	struct str program = fields_string(server, "command");
	struct str list = fields_list(server, "args");
	struct buf words = { 0 };
	struct field word;
	bool follows_flag = false, has_secret = false, has_path = false;

	conf_quote(&words, program);
	while (fields_next(&list, &word)) {
		bool secret =
		    follows_flag || may_hold_secret(import, word.bytes);

		buf_add_byte(&words, ' ');
		if (word.type == FIELD_INTEGER && !secret)
			buf_printf(&words, "%lld", (long long)word.integer);
		else
			conf_quote(&words, secret ? STR(LEFT_OUT) : word.bytes);
		has_secret |= secret;
		has_path |= str_starts(word.bytes, "/");
		follows_flag = !secret && str_starts(word.bytes, "-") &&
		    names_a_secret(word.bytes);
	}
	if (may_hold_secret(import, program)) {
		comment(import,
		    "%s is left out, since its program's name may hold a secret",
		    import->name.ptr);
	} else if (state(import, "command", buf_str(&words))) {
		if (has_secret)
			comment(import,
			    "%s: each " LEFT_OUT " may be a secret; fill it in",
			    import->name.ptr);
		if (str_find(buf_str(&words), STR("${")) != STR_NONE)
			comment(import, "%s: agentd does not expand ${...}",
			    import->name.ptr);
		if (has_path)
			comment(import,
			    "%s: a path in its arguments needs: mcp %s mount PATH",
			    import->name.ptr, import->name.ptr);
		add_needs(import, program);
		add_variables(import, fields_list(server, "env"));
	}
	buf_free(&words);
}

static void
suggest_credential(
    struct import *import, const struct url *url, struct str name)
{
	const char *server = import->name.ptr;
	struct buf origin = { 0 };

	url_format_origin(&origin, url);
	comment(import,
	    "%s: put the value of its header %.*s in a file, and add:", server,
	    STR_ARG(name));
	comment(import,
	    "credential %s url %s header \"%.*s:%s\" file ~/.config/agentd/%s.token env MCP_TOKEN_%zu",
	    server, origin.ptr, STR_ARG(name),
	    str_is_nocase(name, "Authorization") ? " Bearer" : "", server,
	    import->trial.server_count);
	comment(import, "mcp %s credential %s", server, server);
	buf_free(&origin);
}

static void
add_url(struct import *import, struct str server, struct str text)
{
	struct str headers = fields_list(server, "headers");
	struct buf kept = { 0 };
	struct field header;
	struct url url;
	const char *why = url_parse(&url, text);

	if (why != NULL) {
		comment(import, "%s is left out, for its URL: %s",
		    import->name.ptr, why);
		return;
	}
	url_format_origin(&kept, &url);
	buf_add_text(&kept,
	    may_hold_secret(import, str_from(url.path)) ? "/" LEFT_OUT :
							  url.path);
	buf_add_text(&kept, url.query[0] != '\0' ? "?" LEFT_OUT : "");
	if (state_word(import, "url", buf_str(&kept)) &&
	    strstr(kept.ptr, LEFT_OUT) != NULL)
		comment(import,
		    "%s: each " LEFT_OUT " may be a secret; fill it in",
		    import->name.ptr);
	while (fields_next(&headers, &header))
		suggest_credential(import, &url, header.name);
	buf_free(&kept);
}

static void
add_server(struct import *import, const struct field *entry)
{
	struct str server = entry->bytes, url = fields_string(server, "url");
	struct buf *name = &import->name;

	buf_set(name, str_slice(entry->name, 0, CONF_SERVER_NAME_MAX));
	for (size_t i = 0; i < name->len; i++)
		if (!isalnum((unsigned char)name->ptr[i]))
			name->ptr[i] = '-';
	if (name->len == 0)
		buf_add_text(name, "unnamed");
	if (conf_server(&import->trial, buf_str(name)) != NULL)
		comment(import, "a second %s is left out", name->ptr);
	else if (fields_bool(server, "disabled"))
		comment(
		    import, "%s is left out, since it is disabled", name->ptr);
	else if (str_is(fields_string(server, "type"), "sse"))
		comment(import,
		    "%s is left out: the HTTP+SSE transport is not supported",
		    name->ptr);
	else if (url.len > 0)
		add_url(import, server, url);
	else if (fields_string(server, "command").len > 0)
		add_command(import, server);
	else
		comment(import,
		    "%s is left out, since it has no command or url",
		    name->ptr);
}

bool
mcp_import(struct buf *out, struct str json, struct buf *error)
{
	static const char key[SECRET_KEY_BYTES];
	struct import *import = xcalloc(1, sizeof(*import));
	struct buf fields = { 0 };
	struct field entry;
	struct str servers;

	import->out = out;
	conf_init(&import->trial, "/home");
	redact_init(
	    &import->redactor, STR("import"), (struct str){ key, sizeof(key) });
	if (str_starts(json, "\xef\xbb\xbf"))
		json = str_slice(json, 3, json.len);
	/* Editors' own files may have comments. */
	if (!json_to_fields(&fields, json, error))
		buf_add_text(error,
		    "; it must be plain JSON, with no comments or code fence");
	if ((servers = fields_list(buf_str(&fields), "mcpServers")).len == 0)
		servers = fields_list(buf_str(&fields), "servers");
	if (servers.len == 0 && error->len == 0)
		buf_add_text(error, "it has no server under \"mcpServers\"");
	while (fields_next(&servers, &entry))
		if (entry.type == FIELD_OBJECT)
			add_server(import, &entry);
	if (import->trial.server_count > 0)
		comment(import,
		    "Grant each what else it needs (see agentd-mcp(7)), then run: agentctl mcp trust NAME");
	conf_free(&import->trial);
	buf_free(&import->name);
	buf_free(&fields);
	free(import);
	return error->len == 0;
}
