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
 * A large home takes a second to measure.  So if that took more than QUICK_MS,
 * the size is noted, and stands for a second for each millisecond that it took.
 */
#define SIZE_NAME "size"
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
is_due(int folder)
{
	uint64_t cost = disk_read_number(folder, COST_NAME);
	struct stat status;

	return cost <= QUICK_MS || fstatat(folder, COST_NAME, &status, 0) < 0 ||
	    (uint64_t)(time(NULL) - status.st_mtime) >= cost;
}

uint64_t
home_size(int folder)
{
	uint64_t start = io_now_ms(), size, cost;

	if (!is_due(folder))
		return disk_read_number(folder, SIZE_NAME);
	size = disk_measure(folder, HOME_NAME);
	if ((cost = io_now_ms() - start) > QUICK_MS) {
		write_number(folder, SIZE_NAME, size);
		write_number(folder, COST_NAME, cost);
	}
	return size;
}

/* Commands wrote what is there, so a confined child removes it. */
static void
empty(const char *path, int folder)
{
	pid_t pid = fork();

	if (pid < 0)
		fatal("cannot empty %s: %m", path);
	if (pid == 0) {
		fatal_hook = NULL;
		confine_paths(CONFINE_AGENTCTL_FILES,
		    &(struct confine_path){ path, true }, 1);
		if (!disk_empty(folder))
			warn("cannot empty %s", path);
		_exit(STATUS_OK);
	}
	while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
		continue;
}

static void
enforce_limit(const char *name, const char *path, int folder, uint64_t limit)
{
	uint64_t size = limit != CONF_UNLIMITED ? home_size(folder) : 0;
	struct buf text = { 0 };
	bool alone;

	if (size <= limit)
		return;
	alone = flock(folder, LOCK_EX | LOCK_NB) == 0;
	disk_format(&text, size);
	buf_add_text(&text, ", which passes \"limit home ");
	conf_limit_format(&text, LIMIT_HOME, limit);
	warnx("%s holds %s\"; %s", name, text.ptr,
	    alone ? "emptying it" :
		    "it will be emptied once no other session uses it");
	if (alone)
		empty(path, folder);
	buf_free(&text);
}

char *
home_keep(const struct places *places, const struct conf *conf,
    const char *path, const char *name)
{
	char *home = xasprintf("%s/" HOME_NAME, path);
	int folder;

	places_make_private(places, path);
	if ((folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		fatal("%s: %m", path);
	enforce_limit(name, path, folder, conf_limit(conf, LIMIT_HOME));
	/* The folder's time tells agentctl prune when it was last used. */
	if (flock(folder, LOCK_SH) < 0 || futimens(folder, NULL) < 0)
		fatal("cannot hold %s: %m", path);
	places_make_private(places, home);
	/* A command may have taken the owner's rights away. */
	if (chmod(home, S_IRWXU) < 0)
		fatal("%s: %m", home);
	return home;
}

void
home_prepare(struct places *places, const struct conf *conf)
{
	if (conf->home_kind == HOME_PROJECT)
		places->private_home = home_keep(
		    places, conf, places->homes, "the project's private home");
}
