/*
 * A command that may only look.  Landlock keeps it from opening a file for
 * writing, or changing a folder.  Landlock does not cover modes, times, sockets
 * or signals, so a filter allows only the calls that are listed here.
 */
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/diag.h"
#include "lib/path/normal.h"
#include "sandbox/groups.h"
#include "sandbox/read_only.h"

/* Every right of Landlock's first version, less those to read and to run. */
#define ACCESS_CHANGE                                                     \
	(((1ULL << 13) - 1) &                                             \
	    ~(LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | \
		LANDLOCK_ACCESS_FS_READ_DIR))

/* clang-format off */
/* O_RDONLY with O_TRUNC empties a file, and older Landlock lets it. */
#define ALLOW_OPEN(call, flags) \
	ALLOW_WITHOUT(call, flags, O_TRUNC), \
	ALLOW_MASKED(call, flags, O_ACCMODE, O_WRONLY), \
	ALLOW_MASKED(call, flags, O_ACCMODE, O_RDWR)

static const struct syscall_rule permitted[] = {
	/* Files.  What makes or removes one is left to Landlock to refuse. */
	ALLOW_OPEN(open, 1), ALLOW_OPEN(openat, 2), ALLOW(stat), ALLOW(lstat),
	ALLOW(fstat), ALLOW(newfstatat), ALLOW(statx), ALLOW(statfs),
	ALLOW(fstatfs), ALLOW(access), ALLOW(faccessat), ALLOW(faccessat2),
	ALLOW(readlink), ALLOW(readlinkat), ALLOW(getdents), ALLOW(getdents64),
	ALLOW(getxattr), ALLOW(lgetxattr), ALLOW(fgetxattr), ALLOW(listxattr),
	ALLOW(llistxattr), ALLOW(flistxattr), ALLOW(getcwd), ALLOW(chdir),
	ALLOW(fchdir), ALLOW(umask), ALLOW(mkdir), ALLOW(mkdirat),

	/* Descriptors that it has.  F_SETOWN and F_SETLEASE would send signals. */
	ALLOW(read), ALLOW(readv), ALLOW(pread64), ALLOW(preadv), ALLOW(write),
	ALLOW(writev), ALLOW(lseek), ALLOW(fadvise64), ALLOW(splice),
	ALLOW(sendfile), ALLOW(copy_file_range), ALLOW(close),
	ALLOW(close_range), ALLOW(dup), ALLOW(dup2), ALLOW(dup3), ALLOW(pipe),
	ALLOW(pipe2), ALLOW(eventfd2), ALLOW(poll), ALLOW(ppoll), ALLOW(select),
	ALLOW(pselect6), ALLOW(epoll_create1), ALLOW(epoll_ctl),
	ALLOW(epoll_wait), ALLOW(epoll_pwait),
	ALLOW_IF(fcntl, 1, F_DUPFD), ALLOW_IF(fcntl, 1, F_DUPFD_CLOEXEC),
	ALLOW_IF(fcntl, 1, F_GETFD), ALLOW_IF(fcntl, 1, F_SETFD),
	ALLOW_IF(fcntl, 1, F_GETFL), ALLOW_IF(fcntl, 1, F_SETFL),
	ALLOW_IF(ioctl, 1, TCGETS), ALLOW_IF(ioctl, 1, TIOCGWINSZ),
	ALLOW_IF(ioctl, 1, FIONREAD), ALLOW_IF(ioctl, 1, FIONBIO),
	ALLOW_IF(ioctl, 1, FIOCLEX),

	/* Its own memory, threads, children and signal handlers. */
	ALLOW(brk), ALLOW(mmap), ALLOW(munmap), ALLOW(mremap), ALLOW(mprotect),
	ALLOW(madvise), ALLOW(futex), ALLOW(rseq), ALLOW(set_robust_list),
	ALLOW(set_tid_address), ALLOW(arch_prctl), ALLOW(clone), ALLOW(fork),
	ALLOW(vfork), ALLOW(execve), ALLOW(wait4), ALLOW(waitid), ALLOW(exit),
	ALLOW(exit_group), ALLOW(rt_sigaction), ALLOW(rt_sigprocmask),
	ALLOW(rt_sigreturn), ALLOW(rt_sigsuspend), ALLOW(sigaltstack),
	ALLOW(restart_syscall), ALLOW(alarm), ALLOW(setitimer),
	ALLOW(sched_yield), ALLOW(nanosleep), ALLOW(clock_nanosleep),
	ALLOW_IF(prctl, 0, PR_SET_NAME), ALLOW_IF(prlimit64, 0, 0),

	/* Facts. */
	ALLOW(getpid), ALLOW(getppid), ALLOW(gettid), ALLOW(getpgrp),
	ALLOW(getpgid), ALLOW(getsid), ALLOW(getuid), ALLOW(geteuid),
	ALLOW(getgid), ALLOW(getegid), ALLOW(getresuid), ALLOW(getresgid),
	ALLOW(getgroups), ALLOW(getrlimit), ALLOW(getrusage), ALLOW(times),
	ALLOW(sched_getaffinity), ALLOW(uname), ALLOW(sysinfo), ALLOW(time),
	ALLOW(gettimeofday), ALLOW(clock_gettime), ALLOW(clock_getres),
	ALLOW(getrandom),

	/* A filter cannot read their flags.  Callers fall back on the old ones. */
	ANSWER(clone3, ENOSYS), ANSWER(openat2, ENOSYS),
	END
};

/* What a process that has yet to start surely does not need. */
static const struct syscall_rule refused_while_waiting[] = {
	ANSWER(socket, EACCES), ANSWER(socketpair, EACCES), ANSWER(clone, EAGAIN),
	ANSWER(clone3, ENOSYS), ANSWER(fork, EAGAIN), ANSWER(vfork, EAGAIN),
	ANSWER(kill, EPERM), ANSWER(ptrace, EPERM), ANSWER(io_uring_setup, ENOSYS),
	END
};
/* clang-format on */

bool
read_only_is_possible(void)
{
	return syscall(SYS_landlock_create_ruleset, NULL, 0,
		   LANDLOCK_CREATE_RULESET_VERSION) > 0;
}

/* A path that cannot be permitted stays closed. */
static void
permit(int ruleset, const char *path, uint64_t access)
{
	struct landlock_path_beneath_attr rule = { .allowed_access = access,
		.parent_fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC) };

	syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH,
	    &rule, 0);
	close(rule.parent_fd);
}

/*
 * Landlock has no exceptions, so this permits what is beside each closed one.
 */
static void
permit_reading(int ruleset, const char *path, struct str closed)
{
	bool holds_one = false, is_one = false;
	struct str rest = closed, folder;
	const struct dirent *entry;
	DIR *listing;

	while (str_split(&rest, '\0', &folder)) {
		holds_one |= path_within(folder.ptr, path);
		is_one |= str_is(folder, path);
	}
	if (!holds_one || (listing = opendir(path)) == NULL) {
		if (!holds_one || errno == ENOTDIR)
			permit(ruleset, path, LANDLOCK_ACCESS_FS_READ_FILE);
		return;
	}
	while (!is_one && (entry = readdir(listing)) != NULL) {
		char *inner = xasprintf(
		    "%s/%s", path[1] != '\0' ? path : "", entry->d_name);

		if (strcmp(entry->d_name, ".") != 0 &&
		    strcmp(entry->d_name, "..") != 0)
			permit_reading(ruleset, inner, closed);
		free(inner);
	}
	closedir(listing);
}

static void
restrict_files(const char *project, struct str closed)
{
	struct landlock_ruleset_attr rights = { .handled_access_fs =
						    ACCESS_CHANGE |
		    LANDLOCK_ACCESS_FS_READ_FILE };
	int ruleset = (int)syscall(
	    SYS_landlock_create_ruleset, &rights, sizeof(rights), 0);

	permit(ruleset, "/dev/null", LANDLOCK_ACCESS_FS_WRITE_FILE);
	permit(ruleset, project, LANDLOCK_ACCESS_FS_READ_FILE);
	permit_reading(ruleset, "/", closed);
	if (syscall(SYS_landlock_restrict_self, ruleset, 0) == -1)
		fatal("cannot give up writing: Landlock: %m");
	close(ruleset);
}

static void
restrict_calls(const struct syscall_rule *rules, uint32_t otherwise)
{
	scmp_filter_ctx filter = seccomp_init(otherwise);

	if (filter == NULL)
		fatal("cannot make a seccomp filter");
	for (; rules->kind != RULE_END; rules++)
		if (rules->number >= 0)
			rule_add(filter, rules);
	if (seccomp_load(filter) < 0)
		fatal("cannot load the seccomp filter");
	seccomp_release(filter);
}

/* A refusal reads like Landlock's.  A program of another architecture fails. */
void
read_only_confine(const char *project, struct str closed)
{
	restrict_files(project, closed);
	restrict_calls(permitted, SCMP_ACT_ERRNO(EACCES));
}

void
read_only_confine_waiting(void)
{
	restrict_files("/", STR(""));
	restrict_calls(refused_while_waiting, SCMP_ACT_ALLOW);
}
