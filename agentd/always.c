/* The permits that the user has given one project for good, at a question. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "agentd/always.h"
#include "lib/base/io.h"

void
always_read(const struct places *places, struct buf *text)
{
	int fd = open(places->rules, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);

	if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
		return;
	if (fd < 0 || !io_read_all(fd, text, CONF_FILE_MAX))
		fatal_status(STATUS_USAGE, "%s: %m", places->rules);
	close(fd);
}

void
always_load(const struct places *places, struct conf *conf)
{
	struct buf text = { 0 }, error = { 0 };
	struct str rest, rule;

	always_read(places, &text);
	rest = buf_str(&text);
	if (rest.len > 0 && conf_is_locked(conf, CONF_PERMIT)) {
		warnx(
		    "ignoring this project's \"always\" rules, since permit is locked; agentctl rules remove all deletes them");
		rest.len = 0;
	}
	for (unsigned number = 1; str_split(&rest, '\n', &rule); number++) {
		if (!conf_apply(
			conf, LAYER_ALWAYS, "always", number, rule, &error))
			warnx("ignoring %s; see agentctl rules",
			    buf_text(&error));
		buf_free(&error);
	}
	buf_free(&text);
}

int
always_open(const struct places *places)
{
	char *path = xstrdup(places->rules);

	places_make_private(places, dirname(path));
	free(path);
	return open(places->rules,
	    O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
}

/* In one write, so that the rules of two sessions cannot mingle. */
bool
always_add(int fd, struct str rule)
{
	char *line = xasprintf("%.*s\n", STR_ARG(rule));
	bool written = io_write_all(fd, str_from(line));

	free(line);
	return written;
}
