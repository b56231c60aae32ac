/* Say which statement would bring a command of the user's into the sandbox. */
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/tools/tools.h"
#include "tool-proc/launch/missing.h"
#include "tool-proc/launch/path.h"
#include "tool-proc/launch/toolchains.h"

/* What bash, dash, env and make say after the name. */
static const char *const complaints[] = { ": command not found", ": not found",
	"': No such file or directory", "’: No such file or directory",
	": No such file or directory" };

/*
 * PREFIX/bin usually needs PREFIX/lib, unless PREFIX is the home or ~/.local.
 */
static void
add_statement(struct buf *out, const struct layout *layout, const char *folder)
{
	const char *home = layout->setup->home;
	char *prefix = path_real(folder, ".."),
	     *lib = path_real(folder, "../lib");
	struct buf path = { 0 };

	if (prefix != NULL && lib != NULL &&
	    str_ends(str_from(folder), "/bin") && !path_within(home, prefix) &&
	    !str_ends(str_from(prefix), "/.local"))
		folder = prefix;
	if (home[0] == '/' && home[1] != '\0' && path_within(folder, home))
		buf_printf(&path, "~%s", folder + strlen(home));
	else
		buf_add_text(&path, folder);
	buf_add_text(out, "`mount ");
	conf_quote(out, buf_str(&path));
	buf_add_byte(out, '`');
	buf_free(&path);
	free(prefix);
	free(lib);
}

/* A link, such as pipx makes, needs its target too. */
static void
add_command(struct missing *missing, const struct layout *layout,
    const char *folder, const char *statement, const struct dirent *entry)
{
	char *real =
	    entry->d_type != DT_REG ? path_real(folder, entry->d_name) : NULL;
	struct buf statements = { 0 }, second = { 0 };

	buf_add_text(&statements, statement);
	if (real != NULL && !mounts_show(&layout->mounts, real)) {
		*strrchr(real, '/') = '\0';
		add_statement(&second, layout, real);
		if (!str_is(buf_str(&second), statement))
			buf_printf(&statements, " and %s", second.ptr);
	}
	missing->list = xreallocarray(
	    missing->list, missing->count + 1, sizeof(*missing->list));
	missing->list[missing->count++] =
	    (struct missing_command){ xstrdup(entry->d_name), statements.ptr,
		    false };
	buf_free(&second);
	free(real);
}

static void
add_folder(
    struct missing *missing, const struct layout *layout, const char *folder)
{
	DIR *listing = opendir(folder);
	const struct dirent *entry;
	struct buf statement = { 0 };

	if (listing == NULL)
		return;
	add_statement(&statement, layout, folder);
	while (
	    missing->count < MISSING_MAX && (entry = readdir(listing)) != NULL)
		if (entry->d_type != DT_DIR &&
		    faccessat(dirfd(listing), entry->d_name, X_OK, 0) == 0)
			add_command(
			    missing, layout, folder, statement.ptr, entry);
	closedir(listing);
	buf_free(&statement);
}

void
missing_init(struct missing *missing, const struct layout *layout)
{
	struct str rest = layout->setup->toolchains;
	const char *folder;

	while ((folder = toolchains_next(&rest, "path")) != NULL) {
		char *real = realpath(folder, NULL);

		if (real != NULL && !mounts_show(&layout->mounts, real) &&
		    !mounts_show(&layout->mounts, folder) &&
		    !path_within(real, layout->setup->project))
			add_folder(missing, layout, real);
		free(real);
	}
}

/* The word of a line that comes right before a complaint, or nothing. */
static struct str
complained_of(struct str line)
{
	for (size_t i = 0; i < NITEMS(complaints); i++) {
		size_t end, start;

		if (!str_ends(line, complaints[i]))
			continue;
		/* Any other program means a file by "No such file". */
		if (strstr(complaints[i], "No such") != NULL &&
		    !str_starts(line, "make") && !str_starts(line, "env: ") &&
		    !str_starts(line, "/usr/bin/env: "))
			break;
		start = end = line.len - strlen(complaints[i]);
		while (start > 0 && line.ptr[start - 1] != ' ' &&
		    line.ptr[start - 1] != '\'' &&
		    !str_ends(str_slice(line, 0, start), "‘"))
			start--;
		return str_slice(line, start, end);
	}
	return STR("");
}

static struct missing_command *
find_complaint(const struct missing *missing, struct str output)
{
	struct str line;

	while (missing->count > 0 && str_split(&output, '\n', &line)) {
		struct str name = complained_of(line);

		for (size_t i = 0; name.len > 0 && i < missing->count; i++)
			if (str_is(name, missing->list[i].name))
				return &missing->list[i];
	}
	return NULL;
}

bool
missing_explain(struct missing *missing, struct hub *hub, struct str output,
    struct buf *explained)
{
	struct missing_command *command = find_complaint(missing, output);

	if (command == NULL)
		return false;
	if (!command->told)
		child_notice(hub, NOTICE_INFO,
		    "%s is on your PATH, but not in the sandbox; to bring it, add %s to agentd.conf and start again",
		    command->name, command->statements);
	command->told = true;
	buf_printf(explained,
	    "[%s is on the user's PATH, but not in the sandbox. The user can bring it with %s in agentd.conf, and a restart.]\n",
	    command->name, command->statements);
	buf_add_str(explained, output);
	return explained->len <= TOOL_RESULT_MAX;
}
