/* agentctl rules: list and remove what "always" has permitted in a project. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "agentd/always.h"
#include "agentd/ctl/ctl.h"
#include "lib/base/io.h"
#include "sandbox/confine.h"

#define ALL UINT64_MAX

/* The number of the rule to remove, ALL, or 0 to remove none. */
static uint64_t
parse_request(char **words)
{
	uint64_t number;

	if (words[0] == NULL)
		return 0;
	if (strcmp(words[0], "remove") == 0 && words[1] != NULL) {
		if (strcmp(words[1], "all") == 0)
			return ALL;
		if (str_number(str_from(words[1]), &number) && number > 0 &&
		    number < ALL)
			return number;
	}
	fatal_status(
	    STATUS_USAGE, "usage: agentctl rules [remove N | remove all]");
}

/*
 * A rule's number is its line, and a removed one leaves its line blank.  So the
 * numbers that a listing or a running session has shown stay true.
 */
static size_t
go_through(struct ctl *ctl, struct str text, uint64_t removed, struct buf *kept)
{
	struct str line;
	size_t count = 0;

	for (unsigned number = 1; str_split(&text, '\n', &line); number++) {
		struct str rule = str_trim(line);
		bool goes = removed == ALL || removed == number;

		if (rule.len > 0 && (goes || removed == 0)) {
			count++;
			ctl_printf(ctl, CTL_PLAIN, "%s%u  %.*s\n",
			    goes ? "removed " : "", number, STR_ARG(rule));
		}
		if (removed != ALL)
			buf_printf(
			    kept, "%.*s\n", STR_ARG(goes ? STR("") : line));
	}
	return count;
}

/* In place, since running sessions have the file open to add to it. */
static void
rewrite(const char *path, struct str text)
{
	int fd = open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0 || !io_write_all(fd, text) ||
	    ftruncate(fd, (off_t)text.len) < 0)
		fatal("%s: %m", path);
	close(fd);
}

int
ctl_rules(struct ctl *ctl)
{
	uint64_t removed = parse_request(ctl->arguments);
	struct buf text = { 0 }, kept = { 0 };
	struct conf conf;

	settings_load(&ctl->settings, &ctl->places, &conf);
	conf_free(&conf);
	confine_paths(CONFINE_AGENTCTL_FILES,
	    &(struct confine_path){ ctl->places.rules, removed != 0 }, 1);
	always_read(&ctl->places, &text);
	if (go_through(ctl, buf_str(&text), removed, &kept) > 0) {
		if (removed != 0)
			rewrite(ctl->places.rules, buf_str(&kept));
	} else if (removed == 0 || removed == ALL) {
		ctl_warn(ctl, "this project has no \"always\" rules");
	} else {
		fatal_status(STATUS_USAGE,
		    "there is no rule %s; agentctl rules lists them",
		    ctl->arguments[1]);
	}
	buf_free(&text);
	buf_free(&kept);
	return STATUS_OK;
}
