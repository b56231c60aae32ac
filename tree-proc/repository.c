/* Read just enough of a repository to tell what git would run there. */
#include <string.h>
#include <strings.h>

#include "tree-proc/folder.h"
#include "tree-proc/repository.h"

#define CONFIG_MAX MIB

/* Zero it, but for rest. */
struct config {
	struct str rest;
	struct str section, key, value;
	bool odd; /* git may read some line so far in another way */
};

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

/* These hold more configuration, or commands. */
static const char *const unplain_names[] = { "commondir", "config.worktree",
	"modules", "worktrees", "rebase-merge" };

/* A key can follow the bracket on the same line. */
static void
take_section(struct config *config, struct str line)
{
	struct str inside = str_slice(line, 1, line.len - 1);

	config->odd |= str_find(line, STR("]")) != line.len - 1;
	if (!str_split(&inside, ' ', &config->section))
		config->section = STR("");
}

static bool
next_setting(struct config *config)
{
	struct str line;

	while (str_split(&config->rest, '\n', &line)) {
		size_t equals;

		line = str_trim(line);
		equals = str_find(line, STR("="));
		config->odd |= str_has_byte(line, '\\');
		if (line.len > 1 && line.ptr[0] == '[') {
			take_section(config, line);
		} else if (equals != STR_NONE) {
			config->key = str_trim(str_slice(line, 0, equals));
			config->value =
			    str_trim(str_slice(line, equals + 1, line.len));
			return true;
		} else {
			config->odd |= line.len > 0;
		}
	}
	return false;
}

static bool
is_setting(const struct config *config, const char *section, const char *key)
{
	return str_is_nocase(config->section, section) &&
	    str_is_nocase(config->key, key);
}

bool
repository_config_is_plain(struct str text)
{
	struct config config = { .rest = text };

	while (next_setting(&config)) {
		size_t i = 0;

		while (i < NITEMS(plain_keys) &&
		    !is_setting(
			&config, plain_keys[i].section, plain_keys[i].key))
			i++;
		/* NAME:: in an address chooses a helper program. */
		if (i == NITEMS(plain_keys) ||
		    str_has_byte(config.value, '"') ||
		    str_find(config.value, STR("::")) != STR_NONE)
			return false;
	}
	return !config.odd;
}

static bool
has_only_samples(int at, const char *name)
{
	struct folder_list list = { 0 };
	struct folder hooks;
	bool ok = folder_open(&hooks, at, name) && folder_list(hooks.fd, &list);

	for (size_t i = 0; ok && i < list.count; i++)
		ok = str_ends(str_from(list.entries[i].name), ".sample");
	folder_list_free(&list);
	folder_close(&hooks);
	return ok;
}

static bool
is_plain_entry(int at, const struct folder_entry *entry)
{
	struct buf text = { 0 };
	bool ok = !S_ISLNK(entry->type);

	for (size_t i = 0; ok && i < NITEMS(unplain_names); i++)
		ok = strcasecmp(entry->name, unplain_names[i]) != 0;
	if (ok && strcasecmp(entry->name, "hooks") == 0)
		ok = has_only_samples(at, entry->name);
	if (ok && strcasecmp(entry->name, "config") == 0)
		ok = folder_read_file(at, entry->name, &text, CONFIG_MAX) &&
		    repository_config_is_plain(buf_str(&text));
	buf_free(&text);
	return ok;
}

bool
repository_is_plain(int at, const char *name)
{
	struct folder_list list = { 0 };
	struct folder git;
	bool ok = folder_open(&git, at, name) && folder_list(git.fd, &list);

	for (size_t i = 0; ok && i < list.count; i++)
		ok = is_plain_entry(git.fd, &list.entries[i]);
	folder_list_free(&list);
	folder_close(&git);
	return ok;
}

void
repository_config_paths(struct buf *out, struct str text)
{
	struct config config = { .rest = text };

	while (next_setting(&config)) {
		struct str path = config.value;
		bool included = is_setting(&config, "include", "path") ||
		    is_setting(&config, "includeIf", "path");

		if (path.len > 1 && path.ptr[0] == '"' && str_ends(path, "\""))
			path = str_slice(path, 1, path.len - 1);
		if (path.len == 0 || path.ptr[0] == '~' ||
		    !(included || is_setting(&config, "core", "hooksPath")))
			continue;
		buf_printf(out, "%s%.*s",
		    included && path.ptr[0] != '/' ? ".git/" : "",
		    STR_ARG(path));
		buf_add_byte(out, '\0');
	}
}

void
repository_paths(struct buf *out, int at, const char *name)
{
	struct buf text = { 0 };
	struct folder git;

	if (folder_open(&git, at, name) &&
	    folder_read_file(git.fd, "config", &text, CONFIG_MAX))
		repository_config_paths(out, buf_str(&text));
	folder_close(&git);
	buf_free(&text);
}
