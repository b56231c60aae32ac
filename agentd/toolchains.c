/*
 * Find the user's toolchains.  Only the user's environment and the names of
 * files outside the project are looked at, and nothing is run.
 */
#include <sys/stat.h>

#include <dirent.h>
#include <glob.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agentd/environment.h"
#include "agentd/exposure.h"
#include "agentd/toolchains.h"
#include "lib/base/fields.h"
#include "lib/path/private.h"

/* Each path ends in a NUL. */
#define EACH_PATH(path, list)                   \
	for (const char *path = buf_text(list); \
	     path < buf_text(list) + (list)->len; path += strlen(path) + 1)

struct search {
	const struct places *places;
	const struct conf *conf;
	struct buf *out;
	struct buf names;
	struct buf folders;  /* of the user's PATH */
	struct buf prefixes; /* the folders above those, but for the system's */
	struct buf private;  /* filled when it is first needed */
	struct buf mounted;  /* real paths */
	size_t mount_count;
};

static void
add_path(struct buf *list, const char *path)
{
	buf_add(list, path, strlen(path) + 1);
}

static bool
any_holds(const struct buf *list, const char *path)
{
	EACH_PATH(folder, list)
	if (path_within(path, folder))
		return true;
	return false;
}

static bool
any_within(const struct buf *list, const char *folder)
{
	EACH_PATH(path, list)
	if (path_within(path, folder))
		return true;
	return false;
}

static bool
has_entry(const char *folder, const char *name)
{
	char *path = xasprintf("%s/%s", folder, name);
	bool found = access(path, F_OK) == 0;

	free(path);
	return found;
}

static void
note_private(void *context, const char *path, const char *what UNUSED)
{
	struct search *search = context;
	char *real;

	if (path == NULL)
		return;
	add_path(&search->private, path);
	/* Most are missing, and that is quicker to learn this way. */
	if (access(path, F_OK) == -1 || (real = realpath(path, NULL)) == NULL)
		return;
	add_path(&search->private, real);
	free(real);
}

static const char *
host_variable(void *context UNUSED, const char *name)
{
	return getenv(name);
}

static void
list_private(struct search *search)
{
	const struct conf *conf = search->conf;
	char *home = path_resolve(search->places->home);
	const char *file = NULL;

	private_each(&(struct private_visitor){
	    home, host_variable, note_private, search });
	free(home);
	note_private(search, search->places->state, NULL);
	note_private(search, search->places->config, NULL);
	note_private(search, search->places->project, NULL);
	note_private(search, conf->key_file, NULL);
	for (size_t i = 0; i < conf->credential_count; i++)
		note_private(search, conf->credentials[i].file, NULL);
	for (size_t i = 0; i < conf->statement_count; i++)
		if (conf->statements[i].line != 0 &&
		    conf->statements[i].file != file) {
			char *real =
			    realpath(file = conf->statements[i].file, NULL);

			note_private(search, real, NULL);
			free(real);
		}
}

/* It holds nothing private, and no command can have chosen where it leads. */
static bool
is_harmless(struct search *search, const char *path, const char *real)
{
	if (search->private.len == 0)
		list_private(search);
	return !any_within(&search->private, real) &&
	    !any_holds(&search->private, real) &&
	    exposure_system_hides(search->conf, real) == NULL &&
	    !environment_tools_can_write(
		path, search->places->project, search->conf);
}

static void
add_name(struct search *search, const char *name)
{
	if (!str_ends(buf_str(&search->names), name))
		buf_printf(&search->names, "%s%s",
		    search->names.len > 0 ? ", " : "", name);
}

/* Have a path mounted, if it may be.  True if the sandbox will see it. */
static bool
show(struct search *search, const char *name, const char *path)
{
	char *real = realpath(path, NULL);
	bool shown = real != NULL;

	if (shown && (!path_within(path, "/usr") || !path_within(real, "/usr")))
		shown = search->mount_count < TOOLCHAINS_MOUNTS_MAX &&
		    is_harmless(search, path, real);
	if (shown && !path_within(path, "/usr") &&
	    (strcmp(path, real) != 0 || !any_holds(&search->mounted, real))) {
		fields_add_text(search->out, "mount", path);
		if (!any_holds(&search->mounted, real))
			add_name(search, name);
		add_path(&search->mounted, real);
		search->mount_count++;
	}
	free(real);
	return shown;
}

static void
add_literal(struct buf *pattern, const char *text)
{
	for (; *text != '\0'; text++)
		buf_printf(pattern, "%s%c",
		    strchr("*?[\\", *text) != NULL ? "\\" : "", *text);
}

static int
newest_first(const void *a, const void *b)
{
	return strverscmp(*(char *const *)b, *(char *const *)a);
}

/* Append what matches a list of the table's. */
static void
expand(const struct search *search, const char *root, const char *list,
    struct buf *matches)
{
	const char *data = getenv("XDG_DATA_HOME");
	struct str rest = str_from(list), word;
	struct buf pattern = { 0 };
	glob_t found;

	while (str_split(&rest, ' ', &word)) {
		bool is_data = str_starts(word, "%/");

		buf_truncate(&pattern, 0);
		if (is_data && data != NULL && data[0] == '/') {
			add_literal(&pattern, data);
		} else if (is_data || str_starts(word, "~/")) {
			add_literal(&pattern, search->places->home);
			buf_add_text(&pattern, is_data ? "/.local/share" : "");
		} else if (!str_starts(word, "/")) {
			add_literal(&pattern, root);
			buf_printf(&pattern, "/%c", word.ptr[0]);
		} else {
			buf_add_byte(&pattern, '/');
		}
		buf_add_str(&pattern, str_slice(word, 1, word.len));
		if (glob(buf_text(&pattern), GLOB_NOSORT, NULL, &found) != 0)
			continue;
		qsort(found.gl_pathv, found.gl_pathc, sizeof(char *),
		    newest_first);
		for (size_t i = 0; i < found.gl_pathc; i++)
			add_path(matches, found.gl_pathv[i]);
		globfree(&found);
	}
	buf_free(&pattern);
}

static void
hide(struct search *search, const char *install, const char *name)
{
	char *path = xasprintf("%s/%s", install, name);
	char *real = access(path, F_OK) == 0 ? realpath(path, NULL) : NULL;

	if (real != NULL)
		fields_add_text(search->out, "hide", real);
	free(real);
	free(path);
}

/* One listing is quicker than a look for each name. */
static void
hide_credentials(struct search *search, const char *install)
{
	DIR *listing = opendir(install);
	const struct dirent *entry;

	if (listing == NULL)
		return;
	while ((entry = readdir(listing)) != NULL)
		for (const char *const *name = toolchains_hidden; *name != NULL;
		     name++)
			if (path_is_within(
				str_from(*name), str_from(entry->d_name)))
				hide(search, install, *name);
	closedir(listing);
}

static void
add_variable(struct search *search, const char *name, const char *value)
{
	char *entry = xasprintf("%s=%s", name, value);

	fields_add_text(search->out, "variable", entry);
	free(entry);
}

static bool
show_root(struct search *search, const struct toolchain *row, const char *root)
{
	struct buf paths = { 0 };
	bool shown = false;

	if (row->parts != NULL)
		expand(search, root, row->parts, &paths);
	else if (has_entry(root, row->marker))
		add_path(&paths, root);
	EACH_PATH(part, &paths)
	shown |= show(search, row->name, part);
	if (shown) {
		buf_truncate(&paths, 0);
		if (row->parts == NULL)
			add_path(&paths, root);
		expand(search, root, row->installs, &paths);
		EACH_PATH(install, &paths)
		hide_credentials(search, install);
		buf_truncate(&paths, 0);
		expand(search, root, row->bins, &paths);
		EACH_PATH(bin, &paths)
		fields_add_text(search->out, "bin", bin);
	}
	buf_free(&paths);
	return shown;
}

/* The first of that name on PATH, or else where its installer puts it. */
static bool
add_program(struct search *search, const char *name, struct str program)
{
	char *path = NULL, *real = NULL;
	bool added;

	EACH_PATH(folder, &search->folders)
	{
		free(path);
		path = xasprintf("%s/%.*s", folder, STR_ARG(program));
		if (access(path, X_OK) == 0 &&
		    (real = realpath(path, NULL)) != NULL)
			break;
	}
	added = real != NULL && !path_within(path, "/usr") &&
	    !path_within(path, "/bin") && !any_holds(&search->mounted, path) &&
	    is_harmless(search, path, real);
	if (added) {
		fields_add_text(search->out, "program", path);
		add_name(search, name);
	}
	free(path);
	free(real);
	return added || real != NULL;
}

/* A path from the environment, made normal; or false if it is not absolute. */
static bool
add_normal(struct buf *list, struct str path)
{
	struct buf normal = { 0 };

	if (!str_starts(path, "/"))
		return false;
	path_normalise(&normal, STR("/nonexistent"), path);
	add_path(list, buf_text(&normal));
	buf_free(&normal);
	return true;
}

static void
list_roots(
    const struct search *search, const struct toolchain *row, struct buf *roots)
{
	expand(search, "", row->places, roots);
	EACH_PATH(prefix, &search->prefixes)
	if (row->marker != NULL && has_entry(prefix, row->marker))
		add_path(roots, prefix);
}

static void
find_toolchain(struct search *search, const struct toolchain *row)
{
	struct str programs = str_from(row->programs), program;
	struct buf roots = { 0 }, seen = { 0 };
	bool is_set = row->variable != NULL &&
	    add_normal(&roots, str_from(getenv(row->variable)));
	bool found = false;

	list_roots(search, row, &roots);
	EACH_PATH(root, &roots)
	{
		if (any_holds(&seen, root) || !show_root(search, row, root))
			continue;
		if (!found &&
		    (row->export == EXPORT_ALWAYS ||
			(row->export == EXPORT_IF_SET && is_set &&
			    root == roots.ptr)))
			add_variable(search, row->variable, root);
		add_path(&seen, root);
		found = true;
	}
	while (str_split(&programs, ' ', &program))
		found |= add_program(search, row->name, program);
	if (found && row->sets != NULL)
		fields_add_text(search->out, "variable", row->sets);
	buf_free(&roots);
	buf_free(&seen);
}

/* What root has installed for everyone; not other users' folders there. */
static void
find_optional(struct search *search)
{
	struct buf folders = { 0 };
	struct stat status;

	expand(search, "", "/opt/*", &folders);
	EACH_PATH(folder, &folders)
	if (stat(folder, &status) == 0 && S_ISDIR(status.st_mode) &&
	    status.st_uid == 0 &&
	    (status.st_mode & S_IRWXO) == (S_IROTH | S_IXOTH) &&
	    show(search, "/opt", folder))
		hide_credentials(search, folder);
	buf_free(&folders);
}

/* Only a locale that is installed, and in UTF-8, as the model's text is. */
static bool
is_usable_locale(const char *name)
{
	locale_t locale;

	if (name == NULL ||
	    (strcasestr(name, ".utf-8") == NULL &&
		strcasestr(name, ".utf8") == NULL) ||
	    strchr(name, '/') != NULL ||
	    (locale = newlocale(LC_CTYPE_MASK, name, 0)) == 0)
		return false;
	freelocale(locale);
	return true;
}

static void
find_locale(struct search *search)
{
	static const char *const categories[] = { "LANG", "LC_CTYPE",
		"LC_COLLATE", "LC_MONETARY", "LC_NUMERIC", "LC_PAPER",
		"LC_TIME" };
	const char *all = getenv("LC_ALL"), *zone = getenv("TZ");
	bool has_all = all != NULL && all[0] != '\0';

	for (size_t i = 0; i < (has_all ? 1 : NITEMS(categories)); i++) {
		const char *name = has_all ? all : getenv(categories[i]);

		if (is_usable_locale(name))
			add_variable(search, categories[i], name);
	}
	if (zone != NULL)
		add_variable(search, "TZ", zone);
}

/* WSL adds dozens to PATH, and each look there takes milliseconds. */
static bool
is_windows_drive(struct str folder)
{
	return str_starts(folder, "/mnt/") && folder.len > 6 &&
	    folder.ptr[6] == '/';
}

static void
list_folders(struct search *search)
{
	struct str rest = str_from(getenv("PATH")), folder;
	char *usual = xasprintf("%s/.local/bin", search->places->home);

	while (str_split(&rest, ':', &folder))
		if (!is_windows_drive(folder) &&
		    !path_is_within(folder, str_from(search->places->project)))
			add_normal(&search->folders, folder);
	EACH_PATH(normal, &search->folders)
	{
		char *above = xstrdup(normal);

		*strrchr(above, '/') = '\0';
		if (above[0] != '\0' && !path_within(above, "/usr"))
			add_path(&search->prefixes, above);
		fields_add_text(search->out, "path", normal);
		free(above);
	}
	add_path(&search->folders, usual);
	free(usual);
}

static void
find_venv(struct search *search)
{
	struct buf venv = { 0 };

	if (search->places->project != NULL &&
	    add_normal(&venv, str_from(getenv("VIRTUAL_ENV"))) &&
	    path_within(venv.ptr, search->places->project))
		fields_add_text(search->out, "venv", venv.ptr);
	buf_free(&venv);
}

void
toolchains_find(
    struct buf *out, const struct places *places, const struct conf *conf)
{
	struct search search = { .places = places, .conf = conf, .out = out };

	/* The host's programs and locales may not suit another image. */
	if (conf->image != NULL)
		return;
	find_locale(&search);
	list_folders(&search);
	if (conf->toolchains) {
		for (const struct toolchain *row = toolchains_table;
		     row->name != NULL; row++)
			find_toolchain(&search, row);
		find_optional(&search);
		find_venv(&search);
	}
	fields_add_string(out, "names", buf_str(&search.names));
	buf_free(&search.names);
	buf_free(&search.folders);
	buf_free(&search.prefixes);
	buf_free(&search.private);
	buf_free(&search.mounted);
}
