/* Keep a project's private home, and keep it within its limit. */
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "agentd/disk.h"
#include "agentd/home.h"
#include "lib/base/io.h"
#include "sandbox/confine.h"

/*
 * A large home takes a second to measure.  So a start passes over that if the
 * last measuring took more than QUICK_MS, and has rested for less than a second
 * for each of its milliseconds.
 */
#define COST_NAME "size-ms"
#define QUICK_MS 50

static void
write_number(int folder, const char *name, uint64_t number)
{
	int fd = openat(folder, name,
	    O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	char *text = xasprintf("%llu\n", (unsigned long long)number);

	if (fd >= 0) {
		io_write_all(fd, str_from(text));
		close(fd);
	}
	free(text);
}

static bool
is_due(int folder, uint64_t limit)
{
	uint64_t cost = disk_read_number(folder, COST_NAME);
	struct stat status;

	return cost <= QUICK_MS ||
	    disk_read_number(folder, HOME_SIZE_NAME) > limit ||
	    fstatat(folder, COST_NAME, &status, 0) < 0 ||
	    (uint64_t)(time(NULL) - status.st_mtime) >= cost;
}

static void
enforce(int folder, uint64_t limit, bool alone)
{
	uint64_t start = io_now_ms(), size = disk_measure(folder, HOME_NAME);
	struct buf text = { 0 };

	write_number(folder, HOME_SIZE_NAME, size);
	write_number(folder, COST_NAME, io_now_ms() - start);
	if (size <= limit)
		return;
	disk_format(&text, size);
	buf_add_text(&text, ", which passes \"limit home ");
	conf_limit_format(&text, LIMIT_HOME, limit);
	warnx("the project's private home holds %s\"; %s", text.ptr,
	    alone ? "emptying it" :
		    "it will be emptied once no other session uses it");
	if (alone && !disk_empty(folder))
		warn("cannot empty the private home");
	buf_free(&text);
}

/* Commands wrote what is there, so a confined child looks at it. */
static void
check_limit(const char *path, int folder, uint64_t limit, bool alone)
{
	pid_t pid;

	if ((alone &&
		(unlinkat(folder, HOME_NAME, AT_REMOVEDIR) == 0 ||
		    errno == ENOENT)) ||
	    !is_due(folder, limit))
		return;
	if ((pid = fork()) < 0)
		fatal("cannot measure %s: %m", path);
	if (pid == 0) {
		fatal_hook = NULL;
		confine_paths(CONFINE_AGENTCTL_FILES,
		    &(struct confine_path){ path, true }, 1);
		enforce(folder, limit, alone);
		_exit(STATUS_OK);
	}
	while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
		continue;
}

void
home_prepare(struct places *places, const struct conf *conf)
{
	int folder;
	bool alone;

	if (conf->home_kind != HOME_PROJECT)
		return;
	places_make_private(places, places->homes);
	if ((folder = open(places->homes, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) <
	    0)
		fatal("%s: %m", places->homes);
	alone = flock(folder, LOCK_EX | LOCK_NB) == 0;
	check_limit(places->homes, folder, conf_limit(conf, LIMIT_HOME), alone);
	/* The folder's time tells agentctl prune when it was last used. */
	if (flock(folder, LOCK_SH) < 0 || futimens(folder, NULL) < 0)
		fatal("cannot hold %s: %m", places->homes);
	places->private_home = xasprintf("%s/" HOME_NAME, places->homes);
	places_make_private(places, places->private_home);
	/* A command may have taken the owner's rights away. */
	if (chmod(places->private_home, S_IRWXU) < 0)
		fatal("%s: %m", places->private_home);
}
