/* agentctl home: show or empty this project's private home. */
#include <sys/file.h>

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "agentd/ctl/ctl.h"
#include "agentd/disk.h"
#include "agentd/home.h"
#include "sandbox/confine.h"

int
ctl_home(struct ctl *ctl)
{
	const char *word = ctl->arguments[0], *path;
	struct buf size = { 0 };
	struct conf conf;
	int folder;

	if (word != NULL && strcmp(word, "clear") != 0)
		fatal_status(STATUS_USAGE, "usage: agentctl home [clear]");
	settings_load(&ctl->settings, &ctl->places, &conf);
	path = ctl->places.homes;
	confine_paths(CONFINE_AGENTCTL_FILES,
	    &(struct confine_path){ path, word != NULL }, 1);
	folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0 && errno != ENOENT)
		fatal("%s: %m", path);
	disk_format(&size, disk_measure(folder, HOME_NAME));
	if (folder < 0) {
		ctl_warn(ctl, "this project has no private home");
	} else if (word == NULL) {
		buf_add_text(&size, ", limit ");
		conf_limit_format(
		    &size, LIMIT_HOME, conf_limit(&conf, LIMIT_HOME));
		ctl_printf(
		    ctl, CTL_PLAIN, "%s/" HOME_NAME "\t%s\n", path, size.ptr);
	} else if (flock(folder, LOCK_EX | LOCK_NB) < 0) {
		fatal("a session is using the home; end it first");
	} else if (!disk_empty(folder)) {
		fatal("cannot empty %s: %m", path);
	} else {
		ctl_printf(ctl, CTL_PLAIN, "freed %s\n", size.ptr);
	}
	buf_free(&size);
	conf_free(&conf);
	return STATUS_OK;
}
