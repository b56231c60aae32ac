/* The limits on memory and processes, where no cgroup holds them. */
#include <sys/resource.h>
#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "tool-proc/runner/quota.h"

#define CGROUP "/sys/fs/cgroup/"

/* Fields of /proc/PID/stat, counted from the one after the name. */
#define STAT_THREADS 17
#define STAT_RESIDENT 21

#define FAMILIES_COUNTED 256
#define CROWDED_MARGIN 3 /* the runner, a shell and its child */

struct census {
	const struct families *families;
	bool exact; /* count a shared page once, and files not at all: slower */
	uint64_t tasks, memory;
	uint64_t largest_size, most_tasks;
	pid_t largest, most_numerous;
	struct {
		uint64_t mark, tasks;
	} by_family[FAMILIES_COUNTED]; /* any more share the last */
	struct buf text;
};

/* A small file's text; empty if it cannot be read. */
static struct str
quota_read(struct buf *text, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	buf_truncate(text, 0);
	if (fd != -1) {
		if (!io_read_all(fd, text, 64 * KIB))
			buf_truncate(text, 0);
		close(fd);
	}
	return buf_str(text);
}

/* The word of that index as a number, or 0. */
static uint64_t
quota_word(struct str text, size_t index)
{
	struct str word;
	uint64_t number;

	while (str_split(&text, ' ', &word)) {
		if (word.len > 0 && index-- == 0)
			return str_number(str_trim(word), &number) ? number : 0;
	}
	return 0;
}

static bool
quota_in_cgroup(const char *version2, const char *version1, uint64_t limit)
{
	struct buf text = { 0 };
	uint64_t value = quota_word(quota_read(&text, version2), 0);

	if (value == 0)
		value = quota_word(quota_read(&text, version1), 0);
	buf_free(&text);
	return value > 0 && value <= limit;
}

/*
 * RLIMIT_NPROC counts all of a user's processes, so it is of use only in a user
 * namespace.  It does not bind the host's root, as a trial shows.
 */
static bool
quota_rlimit_binds(void)
{
	struct buf text = { 0 };
	uint64_t users = quota_word(quota_read(&text, "/proc/self/uid_map"), 2);
	struct rlimit saved;
	bool refused;
	pid_t pid;

	buf_free(&text);
	if (users == 0 || users == UINT32_MAX ||
	    getrlimit(RLIMIT_NPROC, &saved) == -1 ||
	    setrlimit(RLIMIT_NPROC, &(struct rlimit){ 1, saved.rlim_max }) ==
		-1)
		return false;
	if ((pid = fork()) == 0)
		_exit(0);
	refused = pid == -1 && errno == EAGAIN;
	if (pid > 0)
		waitpid(pid, NULL, 0);
	if (setrlimit(RLIMIT_NPROC, &saved) == -1)
		fatal("cannot restore the limit on processes: %m");
	return refused;
}

void
quota_init(struct quota *quota, uint64_t memory, uint64_t processes)
{
	*quota = (struct quota){ .memory = memory, .processes = processes };
	if (quota_in_cgroup(CGROUP "memory.max",
		CGROUP "memory/memory.limit_in_bytes", memory))
		quota->memory_by = ENFORCER_CGROUP;
	else if (memory > 0)
		quota->memory_by = ENFORCER_RUNNER;
	if (quota_in_cgroup(
		CGROUP "pids.max", CGROUP "pids/pids.max", processes))
		quota->processes_by = ENFORCER_CGROUP;
	else if (processes > 0)
		quota->processes_by =
		    quota_rlimit_binds() ? ENFORCER_RLIMIT : ENFORCER_RUNNER;
	if (quota_in_cgroup(
		CGROUP "cpu.max", CGROUP "cpu/cpu.cfs_quota_us", UINT64_MAX))
		quota->cpus_by = ENFORCER_CGROUP;
}

bool
quota_is_watched(const struct quota *quota)
{
	return quota->memory_by == ENFORCER_RUNNER ||
	    quota->processes_by == ENFORCER_RUNNER;
}

static struct str
census_read(struct census *census, pid_t pid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", (int)pid, name);
	return quota_read(&census->text, path);
}

static uint64_t
census_share(struct census *census, pid_t pid, uint64_t resident)
{
	struct str rest = census_read(census, pid, "smaps_rollup"), line;
	uint64_t share = 0;
	bool known = false;

	while (str_split(&rest, '\n', &line)) {
		if (str_starts(line, "Pss_Anon:") ||
		    str_starts(line, "Pss_Shmem:")) {
			share += quota_word(line, 1) * KIB;
			known = true;
		}
	}
	return known ? share : resident;
}

static void
census_add_tasks(struct census *census, pid_t pid, uint64_t tasks)
{
	uint64_t mark = family_mark(census->families, pid);
	size_t i = 0;

	if (mark == 0)
		return;
	while (i < FAMILIES_COUNTED - 1 && census->by_family[i].mark != 0 &&
	    census->by_family[i].mark != mark)
		i++;
	census->by_family[i].mark = mark;
	census->by_family[i].tasks += tasks;
	census->tasks += tasks;
	if (census->by_family[i].tasks > census->most_tasks) {
		census->most_tasks = census->by_family[i].tasks;
		census->most_numerous = pid;
	}
}

static void
census_count(void *context, pid_t pid)
{
	struct census *census = context;
	struct str stat = census_read(census, pid, "stat");
	size_t name_end = stat.len;
	uint64_t size;

	while (name_end > 0 && stat.ptr[name_end - 1] != ')')
		name_end--;
	stat = str_slice(stat, name_end, stat.len);
	census_add_tasks(census, pid, quota_word(stat, STAT_THREADS));
	size = quota_word(stat, STAT_RESIDENT) * (uint64_t)getpagesize();
	if (census->exact)
		size = census_share(census, pid, size);
	census->memory += size;
	if (size > census->largest_size) {
		census->largest_size = size;
		census->largest = pid;
	}
}

static struct census
census_take(const struct families *families, bool exact)
{
	struct census census = { .families = families, .exact = exact };

	family_each(census_count, &census);
	buf_free(&census.text);
	return census;
}

enum quota_state
quota_check(
    const struct quota *quota, const struct families *families, pid_t *culprit)
{
	struct census census = census_take(families, false);

	if (quota->processes_by == ENFORCER_RUNNER &&
	    census.tasks > quota->processes) {
		*culprit = census.most_numerous;
		return QUOTA_PROCESSES;
	}
	if (quota->memory_by != ENFORCER_RUNNER ||
	    census.memory <= quota->memory)
		return QUOTA_KEPT;
	census = census_take(families, true);
	*culprit = census.largest;
	return census.memory > quota->memory ? QUOTA_MEMORY : QUOTA_KEPT;
}

bool
quota_is_crowded(
    const struct quota *quota, const struct families *families, pid_t *culprit)
{
	struct census census = census_take(families, false);

	*culprit = census.most_numerous;
	return quota->processes > 0 && census.tasks > 0 &&
	    census.tasks + CROWDED_MARGIN + quota->processes / 32 >=
	    quota->processes;
}
