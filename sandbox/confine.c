/* Give up capabilities, then the file system, then system calls. */
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cap-ng.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <stdint.h>
#include <unistd.h>

#include "lib/base/diag.h"
#include "sandbox/confine.h"
#include "sandbox/filter.h"

/* Rights that are newer than some systems' headers, and the ABI of each. */
#define ACCESS_ABI_1 ((1ULL << 13) - 1)
#define ACCESS_REFER (1ULL << 13)     /* 2 */
#define ACCESS_TRUNCATE (1ULL << 14)  /* 3 */
#define ACCESS_IOCTL_DEV (1ULL << 15) /* 5 */

#define ACCESS_READ (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define ACCESS_FILE                                                     \
	(LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | \
	    LANDLOCK_ACCESS_FS_EXECUTE | ACCESS_TRUNCATE)
#define ACCESS_NEVER                                                 \
	(LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_MAKE_CHAR | \
	    LANDLOCK_ACCESS_FS_MAKE_BLOCK | ACCESS_IOCTL_DEV)

/* Without CAP_SETPCAP the bounding set stays, but nothing can raise it. */
void
confine_privileges(void)
{
	capng_select_t sets = CAPNG_SELECT_CAPS | CAPNG_SELECT_AMBIENT;

	if (capng_get_caps_process() < 0)
		fatal("cannot read capabilities");
	if (capng_have_capability(CAPNG_EFFECTIVE, CAP_SETPCAP)) {
		if (capng_lock() < 0)
			fatal("cannot lock capabilities: %m");
		sets = CAPNG_SELECT_ALL;
	}
	capng_clear(CAPNG_SELECT_ALL);
	if (capng_apply(sets) < 0)
		fatal("cannot drop capabilities: %m");
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    prctl(PR_SET_DUMPABLE, 0) < 0)
		fatal("cannot give up privileges: %m");
}

int
confine_landlock_abi(void)
{
	long abi = syscall(SYS_landlock_create_ruleset, NULL, 0,
	    LANDLOCK_CREATE_RULESET_VERSION);

	return abi < 0 ? 0 : (int)abi;
}

static void
allow_path(int ruleset, const char *path, uint64_t access)
{
	struct landlock_path_beneath_attr rule = {
		.parent_fd = open(path, O_PATH | O_CLOEXEC),
		.allowed_access = access,
	};
	struct stat status;

	if (rule.parent_fd < 0 && errno == ENOENT)
		return;
	if (rule.parent_fd < 0 || fstat(rule.parent_fd, &status) < 0)
		fatal("%s: %m", path);
	if (!S_ISDIR(status.st_mode))
		rule.allowed_access &= ACCESS_FILE;
	if (syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH,
		&rule, 0) < 0)
		fatal("cannot confine to %s: %m", path);
	close(rule.parent_fd);
}

/* programs may be run.  It ends in NULL. */
static void
restrict_paths(
    const struct confine_path *paths, size_t count, const char *const *programs)
{
	int abi = confine_landlock_abi(), ruleset;
	struct landlock_ruleset_attr rights = {
		.handled_access_fs = ACCESS_ABI_1 |
		    (abi >= 2 ? ACCESS_REFER : 0) |
		    (abi >= 3 ? ACCESS_TRUNCATE : 0) |
		    (abi >= 5 ? ACCESS_IOCTL_DEV : 0),
	};

	if (abi == 0)
		fatal(
		    "this kernel has no Landlock; agentd needs Linux 5.13 or later, with \"landlock\" in its lsm= list");
	ruleset = (int)syscall(
	    SYS_landlock_create_ruleset, &rights, sizeof(rights), 0);
	if (ruleset < 0)
		fatal("cannot make a Landlock ruleset: %m");
	for (size_t i = 0; i < count; i++)
		allow_path(ruleset, paths[i].path,
		    paths[i].writable ?
			rights.handled_access_fs & ~ACCESS_NEVER :
			ACCESS_READ);
	for (; *programs != NULL; programs++)
		allow_path(ruleset, *programs,
		    LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_EXECUTE);
	if (syscall(SYS_landlock_restrict_self, ruleset, 0) < 0)
		fatal("cannot apply Landlock: %m");
	close(ruleset);
}

void
confine_paths(
    const char *groups, const struct confine_path *paths, size_t count)
{
	confine_privileges();
	restrict_paths(paths, count, (const char *[]){ NULL });
	filter_name_forbidden_calls();
	filter_load(groups);
}

void
confine(const char *groups)
{
	confine_paths(groups, NULL, 0);
}

void
confine_further(const char *groups)
{
	filter_load(groups);
}

void
confine_for_program(const char *groups, const struct confine_path *paths,
    size_t count, const char *program, const char *loader)
{
	restrict_paths(paths, count, (const char *[]){ program, loader, NULL });
	filter_load_refusing(groups);
}
