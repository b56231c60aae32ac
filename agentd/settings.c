/* Read the system's and the user's configuration, and the flags' statements. */
#include <sys/stat.h>

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agentd/always.h"
#include "agentd/environment.h"
#include "agentd/exposure.h"
#include "agentd/root.h"
#include "lib/base/io.h"

void
settings_add_line(struct settings *settings, const char *flag, const char *text)
{
	settings->lines = xreallocarray(
	    settings->lines, settings->count + 1, sizeof(*settings->lines));
	settings->lines[settings->count++] =
	    (struct setting){ flag, xstrdup(text) };
}

void
settings_add(struct settings *settings, const char *flag, const char *keyword,
    const char *value)
{
	struct buf text = { 0 };

	buf_printf(&text, "%s ", keyword);
	conf_quote(&text, str_from(value));
	settings_add_line(settings, flag, text.ptr);
	buf_free(&text);
}

static bool
is_trusted(const struct stat *status)
{
	return status->st_uid == 0 || status->st_uid == geteuid();
}

/* Whoever can write the file, or replace it, decides where the key is sent. */
static void
check_writers(const char *path, const struct stat *file)
{
	char *resolved = path_resolve(path);
	const char *name = dirname(resolved);
	struct stat folder;

	if (!is_trusted(file))
		fatal_status(STATUS_USAGE,
		    "%s: another user owns it; it must belong to you or to root",
		    path);
	if ((file->st_mode & 022) != 0)
		fatal_status(STATUS_USAGE,
		    "%s: others can write it; run chmod go-w on it", path);
	if (stat(name, &folder) == 0 && (folder.st_mode & S_IWOTH) != 0 &&
	    (folder.st_mode & S_ISVTX) == 0)
		fatal_status(STATUS_USAGE,
		    "%s: others can write its folder; run chmod o-w on %s",
		    path, name);
	free(resolved);
}

/* A file is read once, since it may be a pipe, and may be parsed twice. */
struct file {
	const char *path;
	struct buf text;
	bool is_pipe;
};

static void
read_file(struct file *file, bool required)
{
	const char *path = file->path;
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stat status;

	if (fd < 0 && errno == ENOENT && !required)
		return;
	if (fd < 0 || fstat(fd, &status) < 0)
		fatal_status(STATUS_USAGE, "%s: %m", path);
	if (S_ISREG(status.st_mode))
		check_writers(path, &status);
	file->is_pipe = S_ISFIFO(status.st_mode);
	if (!io_read_all(fd, &file->text, CONF_FILE_MAX)) {
		if (errno == EFBIG)
			fatal_status(STATUS_USAGE, "%s: larger than %zu KiB",
			    path, CONF_FILE_MAX / KIB);
		fatal_status(STATUS_USAGE, "%s: %m", path);
	}
	close(fd);
}

/* It may hold a proxy's password. */
static void
forget_file(struct file *file)
{
	if (file->text.len > 0)
		explicit_bzero(file->text.ptr, file->text.len);
	buf_free(&file->text);
}

static void
parse(struct conf *conf, const struct settings *settings,
    const struct places *places, const struct file *system,
    const struct file *user)
{
	char *repository = root_find_above(places->project);
	struct buf error = { 0 };

	conf_init(conf, places->home);
	conf->project = conf_keep(conf, str_from(places->project));
	conf->repository = conf_keep(conf, str_from(repository));
	conf->resolve = path_resolve;
	free(repository);
	if (!conf_parse(conf, LAYER_SYSTEM, system->path,
		buf_str(&system->text), &error) ||
	    !conf_parse(
		conf, LAYER_USER, user->path, buf_str(&user->text), &error))
		fatal_status(STATUS_USAGE, "%s", buf_text(&error));
	for (size_t i = 0; i < settings->count; i++)
		if (!conf_apply(conf, LAYER_OPTION, settings->lines[i].flag, 0,
			str_from(settings->lines[i].text), &error))
			fatal_status(STATUS_USAGE, "%s", buf_text(&error));
}

/* Or the user would be left to wonder why nothing works. */
static void
warn_if_covered(const struct conf *conf)
{
	for (size_t i = 0; i < conf->rule_count; i++) {
		const struct conf_rule *rule = &conf->rules[i];

		if (rule->derived && strcmp(rule->pattern, "*") == 0)
			warnx(
			    "the rule at %s:%u covers this whole project, as \"%s\"",
			    rule->file, rule->line, rule->text);
	}
}

/* The folders of the user's skills, whose scripts run in the sandbox. */
static void
mount_skills(struct conf *conf, const struct settings *settings,
    const struct places *places)
{
	const char *const folders[][2] = { { places->home, ".agents" },
		{ places->home, ".claude" }, { places->config, "." } };

	if (conf_is_locked(conf, CONF_MOUNT))
		return;
	for (size_t i = 0; i < NITEMS(folders); i++) {
		char *named =
		    xasprintf("%s/%s/skills", folders[i][0], folders[i][1]);
		char *path = realpath(named, NULL);
		struct buf text = { 0 }, error = { 0 };

		if (path != NULL && !path_within(places->project, path) &&
		    !environment_tools_can_write(
			named, places->project, conf)) {
			buf_add_text(&text, "mount ");
			conf_quote(&text, str_from(path));
			buf_add_text(&text, " skills");
			if (!exposure_allows_mount(
				&(struct conf_mount){ .path = path }, places,
				settings, conf, &error) ||
			    !conf_apply(conf, LAYER_USER, "skills", 0,
				buf_str(&text), &error))
				warnx("ignoring your skills: %s", error.ptr);
		}
		buf_free(&text);
		buf_free(&error);
		free(named);
		free(path);
	}
}

static const char *
variable(const char *name)
{
	const char *value = getenv(name);

	return value != NULL && value[0] != '\0' ? value : NULL;
}

/* False, with a warning, if agentd cannot use the proxy that it names. */
static bool
load_proxy(struct conf *conf, const char *name, const char *scheme)
{
	const char *exceptions = variable("no_proxy");
	struct str url = str_trim(str_from(getenv(name)));
	struct buf text = { 0 }, error = { 0 };
	bool ok;

	if (exceptions == NULL)
		exceptions = variable("NO_PROXY");
	/* With room enough, no copy of a password is left behind by growing. */
	buf_reserve(&text, 2 * CONF_LINE_MAX);
	buf_add_text(&text, "proxy ");
	if (str_find(url, STR("://")) == STR_NONE)
		buf_add_text(&text, "http://");
	conf_quote(&text, url);
	buf_printf(&text, " for %s", scheme);
	if (exceptions != NULL) {
		buf_add_text(&text, " except ");
		conf_quote(&text, str_trim(str_from(exceptions)));
	}
	ok = conf_apply(conf, LAYER_USER, name, 0, buf_str(&text), &error);
	if (!ok)
		warnx("ignoring %s", buf_text(&error));
	explicit_bzero(text.ptr, text.len);
	buf_free(&text);
	buf_free(&error);
	return ok;
}

/* As curl does: lower case first, and all_proxy for a scheme that has none. */
static void
load_proxies(struct conf *conf)
{
	static const char *const names[SCHEME_COUNT][5] = {
		{ "https", "https_proxy", "HTTPS_PROXY", "all_proxy",
		    "ALL_PROXY" },
		{ "http", "http_proxy", "HTTP_PROXY", "all_proxy",
		    "ALL_PROXY" },
	};
	const char *bad = NULL;

	if (conf_is_set(conf, CONF_PROXY) || conf_is_locked(conf, CONF_PROXY))
		return;
	for (enum conf_scheme i = 0; i < SCHEME_COUNT; i++)
		for (size_t j = 1; j < NITEMS(names[i]); j++) {
			const char *value = variable(names[i][j]);

			if (value == NULL)
				continue;
			if (value != bad &&
			    !load_proxy(conf, names[i][j], names[i][0]))
				bad = value;
			break;
		}
}

void
settings_load(
    const struct settings *settings, struct places *places, struct conf *conf)
{
	char *usual = xasprintf("%s/agentd.conf", places->config);
	struct file system = { .path = SYSTEM_CONF };
	struct file user = { .path = settings->file != NULL ? settings->file :
							      usual };
	struct buf error = { 0 };

	read_file(&system, false);
	read_file(&user, settings->file != NULL);
	parse(conf, settings, places, &system, &user);
	if (!settings->keep_project &&
	    root_settle(places, settings, conf, !user.is_pipe)) {
		conf_free(conf);
		parse(conf, settings, places, &system, &user);
	}
	forget_file(&system);
	forget_file(&user);
	free(usual);
	warn_if_covered(conf);
	mount_skills(conf, settings, places);
	always_load(places, conf);
	load_proxies(conf);
	for (enum conf_provider i = PROVIDER_NONE + 1; i < PROVIDER_COUNT; i++)
		if (conf_provider_variable(i) != NULL &&
		    variable(conf_provider_variable(i)) != NULL)
			conf->providers_with_key |= 1U << i;
	if (!conf_finish(conf, &error))
		fatal_status(STATUS_USAGE, "%s", buf_text(&error));
}
