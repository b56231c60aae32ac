/* What a confined process can no longer do, and how it is told. */
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

#include "sandbox/confine.h"
#include "tests/unit/unit.h"

static const char *groups;

static void
make_socket(void)
{
	confine(groups);
	socket(AF_INET, SOCK_STREAM, 0);
}

static void
run_program(void)
{
	confine(groups);
	execl("/bin/true", "true", (char *)NULL);
}

static void
signal_parent(void)
{
	pid_t parent = getppid();

	confine(groups);
	kill(parent, 0);
}

static void
ignore_the_trap(void)
{
	confine(groups);
	signal(SIGSYS, SIG_IGN);
}

static void
map_code(void)
{
	confine(groups);
	_exit(mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
	    MAP_FAILED);
}

static void
a_forbidden_call_is_named(void **state UNUSED)
{
	static const char *const all[] = { CONFINE_AGENTD, CONFINE_AGENTCTL,
		CONFINE_AUDIT, CONFINE_POLICY, CONFINE_LLM, CONFINE_TOOL,
		CONFINE_TREE, CONFINE_DIAL, CONFINE_WEB, CONFINE_BROKER };

	for (size_t i = 0; i < NITEMS(all); i++) {
		groups = all[i];
		assert_exits(run_program, 1,
		    "test_confine: forbidden system call execve");
		assert_exits(signal_parent, 1, "forbidden system call kill");
		assert_exits(
		    ignore_the_trap, 1, "forbidden system call rt_sigaction");
	}
	groups = CONFINE_POLICY;
	assert_exits(make_socket, 1, "forbidden system call socket");
	assert_exits(map_code, 1, "forbidden system call mmap");
}

/* The descriptor is not open, so a broken guard reaches nothing. */
static void
reconnect(void)
{
	confine(CONFINE_TOOL);
	sendto(-1, "", 0, MSG_FASTOPEN, NULL, 0);
}

static void
type_into_terminal(void)
{
	confine(CONFINE_AGENTD);
	ioctl(-1, TIOCSTI, "x");
}

static void
stop_appending(void)
{
	confine(CONFINE_AUDIT);
	fcntl(-1, F_SETFL, 0);
}

static void
map_the_log(void)
{
	confine(CONFINE_AUDIT);
	_exit(mmap(NULL, 1, PROT_READ, MAP_SHARED, -1, 0) != MAP_FAILED);
}

static void
test_recorded_audit_can_only_append(void **state UNUSED)
{
	assert_exits(stop_appending, 1, "forbidden system call fcntl");
	assert_exits(map_the_log, 1, "forbidden system call mmap");
}

static void
open_descriptors_cannot_be_abused(void **state UNUSED)
{
	assert_exits(reconnect, 1, "forbidden system call sendto");
	assert_exits(type_into_terminal, 1, "forbidden system call ioctl");
}

static void
open_beyond_paths(void)
{
	confine_paths(CONFINE_TREE, &(struct confine_path){ "/usr", false }, 1);
	if (open("/usr/bin/env", O_RDONLY) < 0)
		_exit(10);
	_exit(open("/etc/passwd", O_RDONLY) < 0 && errno == EACCES ? 0 : 11);
}

static void
name_no_group(void)
{
	confine("stdio everything");
}

static void
paths_are_all_that_opens(void **state UNUSED)
{
	assert_exits(open_beyond_paths, 0, "");
	assert_exits(
	    name_no_group, 1, "cannot confine to group \"everything\"");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_forbidden_call_is_named),
		cmocka_unit_test(open_descriptors_cannot_be_abused),
		cmocka_unit_test(test_recorded_audit_can_only_append),
		cmocka_unit_test(paths_are_all_that_opens),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
