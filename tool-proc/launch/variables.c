/* The runner's set-up, with the variables that commands get. */
#include <stdlib.h>
#include <string.h>

#include "imsg/runner.h"
#include "lib/base/fields.h"
#include "lib/path/normal.h"
#include "tool-proc/launch/toolchains.h"
#include "tool-proc/relay/streams.h"

/* Nobody is there to answer a prompt or to quit a pager. */
static const char *const fixed_variables[] = { "LANG=C.UTF-8", "TERM=dumb",
	"PAGER=cat", "GIT_PAGER=cat", "GIT_EDITOR=true",
	"GIT_TERMINAL_PROMPT=0" };

static void
add_folder(struct buf *path, struct str folder)
{
	struct str rest = buf_str(path), earlier;

	while (str_split(&rest, ':', &earlier))
		if (str_equal(earlier, folder))
			return;
	if (!str_has_byte(folder, ':'))
		buf_printf(
		    path, "%s%.*s", path->len > 0 ? ":" : "", STR_ARG(folder));
}

static bool
is_read_only(const struct layout *layout, const char *folder)
{
	return folder != NULL && mounts_show(&layout->mounts, folder) &&
	    !mounts_writable(&layout->mounts, folder);
}

/*
 * A link on the way may be missing in the sandbox, so the real path is safer.
 */
static void
add_mounted(struct buf *path, const struct layout *layout, const char *name)
{
	struct str rest = layout->setup->toolchains;
	const char *folder;

	while ((folder = toolchains_next(&rest, name)) != NULL) {
		char *real = realpath(folder, NULL);

		if (is_read_only(layout, real))
			add_folder(path, str_from(real));
		else if (real != NULL &&
		    !mounts_writable(&layout->mounts, real) &&
		    is_read_only(layout, folder))
			add_folder(path, str_from(folder));
		free(real);
	}
}

/*
 * The mounted part of the user's PATH, in its order; the system's folders; the
 * toolchains that the user's PATH lacks; and what commands have installed.
 */
static void
add_search_path(struct buf *path, const struct layout *layout, struct str venv)
{
	struct str rest = STR(LAYOUT_SYSTEM_PATH), folder;
	struct field program;

	if (venv.len > 0 && !str_has_byte(venv, ':'))
		buf_printf(path, "%.*s/bin", STR_ARG(venv));
	if (fields_find(layout->setup->toolchains, "program", &program))
		add_folder(path, STR(LAYOUT_PROGRAMS));
	add_mounted(path, layout, "path");
	while (str_split(&rest, ':', &folder))
		add_folder(path, folder);
	add_mounted(path, layout, "bin");
	buf_printf(path, ":%s/.local/bin", layout->home);
}

static void
add_variable(struct buf *out, const char *name, const char *value)
{
	buf_printf(out, "%s=%s", name, value);
	buf_add_byte(out, '\0');
}

static void
add_toolchain_variables(struct buf *out, const struct layout *layout)
{
	struct str rest = layout->setup->toolchains;
	const char *entry;

	while ((entry = toolchains_next(&rest, "variable")) != NULL) {
		int name = (int)strcspn(entry, "=");

		if (str_starts(str_from(entry + name), "=~/"))
			buf_printf(out, "%.*s=%s%s", name, entry, layout->home,
			    entry + name + strlen("=~"));
		else
			buf_add_text(out, entry);
		buf_add_byte(out, '\0');
	}
}

/* A named image has a PATH of its own, which only the runner knows. */
static void
add_path_and_venv(struct buf *out, const struct layout *layout)
{
	const struct conf *conf = layout->conf;
	struct str venv = layout->access != ACCESS_NONE ?
	    fields_string(layout->setup->toolchains, "venv") :
	    STR("");
	struct buf usual = { 0 }, path = { 0 };
	const char *wanted = NULL;

	if (venv.len > 0)
		add_variable(out, "VIRTUAL_ENV", venv.ptr);
	for (size_t i = 0; i < conf->env_count; i++)
		if (strcmp(conf->env[i].name, "PATH") == 0)
			wanted = conf->env[i].value;
	if (conf->image == NULL) {
		add_search_path(&usual, layout, venv);
		conf_expand_path(&path,
		    str_from(wanted != NULL ? wanted : "$PATH"),
		    buf_str(&usual));
		wanted = buf_text(&path);
	}
	if (wanted != NULL)
		add_variable(out, "PATH", wanted);
	buf_free(&usual);
	buf_free(&path);
}

static void
list_declared(struct buf *out, const struct mounts *mounts)
{
	for (size_t i = 0; i < mounts->count; i++)
		if (mounts->list[i].origin == ORIGIN_DECLARED &&
		    !path_within(mounts->list[i].target, "/usr"))
			buf_printf(out, "%s%c", mounts->list[i].target, '\0');
}

/* Of two variables with one name, the runner keeps the later. */
void
layout_runner_setup(const struct layout *layout, const struct streams *streams,
    struct buf *frame)
{
	const struct conf *conf = layout->conf;
	const struct setup *setup = layout->setup;
	struct buf environment = { 0 }, proxy = { 0 }, *out = &environment;
	struct buf mounts = { 0 };
	bool has_project = layout->access != ACCESS_NONE;

	add_path_and_venv(out, layout);
	add_variable(out, "HOME", layout->home);
	add_variable(out, "USER", layout->user);
	add_variable(out, "LOGNAME", layout->user);
	for (size_t i = 0; i < NITEMS(fixed_variables); i++)
		buf_add(
		    out, fixed_variables[i], strlen(fixed_variables[i]) + 1);
	if (mounts_covering(&layout->mounts, LAYOUT_GIT_SETTINGS) != NULL)
		add_variable(
		    out, "GIT_CONFIG_SYSTEM", LAYOUT_GIT_SETTINGS "/config");
	add_toolchain_variables(out, layout);
	streams_setup(streams, &proxy, out);
	for (size_t i = 0; i < conf->env_count; i++)
		if (strcmp(conf->env[i].name, "PATH") != 0)
			add_variable(
			    out, conf->env[i].name, conf->env[i].value);
	add_variable(out, "AGENTD_SESSION_TOKEN", setup->token);
	list_declared(&mounts, &layout->mounts);
	imsg_encode(frame, PROC_TOOL, PROC_RUNNER,
	    IMSG(runner_setup, .version = RUNNER_VERSION,
		.memory = layout_limit(layout, LIMIT_MEMORY),
		.processes = layout_limit(layout, LIMIT_PROCESSES),
		.project =
		    str_from(has_project ? setup->project : layout->home),
		.folder = str_from(has_project ? setup->folder : NULL),
		.environment = buf_str(out), .proxy = buf_str(&proxy),
		.mounts = buf_str(&mounts)));
	buf_free(&mounts);
	buf_free(&environment);
	buf_free(&proxy);
}
