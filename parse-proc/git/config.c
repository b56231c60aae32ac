/* git's configuration, with the syntax of git-config(1). */
#include <ctype.h>

#include "parse-proc/git/git.h"

struct config {
	struct cursor cursor; /* failed: git would refuse the file */
	struct str section, key;
	bool has_value;
	struct buf value;
};

/* What "git init" and "git clone" write.  None of it starts a program. */
static const struct {
	const char *section, *key;
} plain_keys[] = {
	{ "core", "repositoryformatversion" },
	{ "core", "filemode" },
	{ "core", "bare" },
	{ "core", "logallrefupdates" },
	{ "core", "ignorecase" },
	{ "core", "symlinks" },
	{ "extensions", "objectformat" },
	{ "extensions", "refstorage" },
	{ "remote", "url" },
	{ "remote", "fetch" },
	{ "remote", "tagopt" },
	{ "branch", "remote" },
	{ "branch", "merge" },
	{ "user", "name" },
	{ "user", "email" },
};

/* The next byte.  CRLF and the end of the file both read as a newline. */
static int
take(struct config *config)
{
	struct cursor *cursor = &config->cursor;

	if (str_starts(cursor->rest, "\r\n"))
		cursor_bytes(cursor, 1);
	return cursor->rest.len > 0 ? (int)cursor_uint(cursor, 1) : '\n';
}

static void
skip_line(struct config *config)
{
	while (take(config) != '\n')
		continue;
}

static bool
is_blank(int byte)
{
	return byte == ' ' || byte == '\t' || byte == '\r';
}

/* Take a name, and return the first byte after it that is not blank. */
static int
take_name(struct config *config, struct str *name, bool with_dots)
{
	struct str rest = config->cursor.rest;
	size_t len = 0;
	int byte;

	while (len < rest.len &&
	    (isalnum((unsigned char)rest.ptr[len]) || rest.ptr[len] == '-' ||
		(with_dots && rest.ptr[len] == '.')))
		len++;
	*name = cursor_bytes(&config->cursor, len);
	while (is_blank(byte = take(config)))
		continue;
	return byte;
}

/* What follows "[": name] or name "subsection"].  The subsection is dropped. */
static bool
take_section(struct config *config)
{
	int byte = take_name(config, &config->section, true);

	if (byte != '"')
		return byte == ']';
	while ((byte = take(config)) != '"')
		if (byte == '\n' || (byte == '\\' && take(config) == '\n'))
			return false;
	return take(config) == ']';
}

static bool
take_escape(struct config *config)
{
	int byte = take(config);

	if (byte == 'n' || byte == 't' || byte == 'b')
		buf_add_byte(&config->value,
		    byte == 'n'     ? '\n' :
			byte == 't' ? '\t' :
				      '\b');
	else if (byte == '"' || byte == '\\')
		buf_add_byte(&config->value, byte);
	else
		return byte == '\n';
	return true;
}

static bool
take_value(struct config *config)
{
	size_t end = 0; /* of the value without its trailing blanks */
	bool quoted = false;
	int byte;

	while ((byte = take(config)) != '\n') {
		if (!quoted && (byte == '#' || byte == ';')) {
			skip_line(config);
			break;
		}
		if (!quoted && is_blank(byte)) {
			if (config->value.len > 0)
				buf_add_byte(&config->value, byte);
			continue;
		}
		if (byte == '"')
			quoted = !quoted;
		else if (byte != '\\')
			buf_add_byte(&config->value, byte);
		else if (!take_escape(config))
			return false;
		end = config->value.len;
	}
	buf_truncate(&config->value, end);
	return !quoted;
}

static bool
take_setting(struct config *config)
{
	int byte = take_name(config, &config->key, false);

	buf_truncate(&config->value, 0);
	config->has_value = byte == '=';
	return config->has_value ? take_value(config) : byte == '\n';
}

static bool
next_setting(struct config *config)
{
	struct cursor *cursor = &config->cursor;

	while (!cursor->failed && cursor->rest.len > 0) {
		int byte;

		if (isalpha((unsigned char)cursor->rest.ptr[0])) {
			cursor->failed = !take_setting(config);
			return !cursor->failed;
		}
		if ((byte = take(config)) == '[')
			cursor->failed = !take_section(config);
		else if (byte == '#' || byte == ';')
			skip_line(config);
		else
			cursor->failed = byte != '\n' && !is_blank(byte);
	}
	return false;
}

static bool
is_setting(const struct config *config, const char *section, const char *key)
{
	return str_is_nocase(config->section, section) &&
	    str_is_nocase(config->key, key);
}

static bool
is_plain(const struct config *config)
{
	/* NAME:: in an address chooses a program for git to run. */
	if (!config->has_value ||
	    str_find(buf_str(&config->value), STR("::")) != STR_NONE)
		return false;
	for (size_t i = 0; i < NITEMS(plain_keys); i++)
		if (is_setting(
			config, plain_keys[i].section, plain_keys[i].key))
			return true;
	return false;
}

static void
add_path(struct buf *names, const struct config *config)
{
	const char *path = buf_text(&config->value);
	bool included = is_setting(config, "include", "path") ||
	    is_setting(config, "includeIf", "path");

	if (path[0] == '\0' || path[0] == '~' ||
	    config->value.len > GIT_PATH_MAX - sizeof(".git") ||
	    !(included || is_setting(config, "core", "hooksPath")))
		return;
	buf_printf(
	    names, "%s%s", included && path[0] != '/' ? ".git/" : "", path);
	buf_add_byte(names, '\0');
}

bool
git_config(struct buf *names, bool *plain, struct str text)
{
	struct config config = { .cursor.rest = text };

	if (str_starts(text, "\xef\xbb\xbf"))
		cursor_bytes(&config.cursor, 3);
	/* git writes no escape or continued line in a new repository. */
	*plain = !str_has_byte(text, '\\') && !str_has_byte(text, '\0');
	while (next_setting(&config)) {
		*plain = *plain && is_plain(&config);
		add_path(names, &config);
	}
	buf_free(&config.value);
	*plain = *plain && !config.cursor.failed;
	return !config.cursor.failed;
}
