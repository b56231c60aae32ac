/* What a confined process can no longer do, and how it is told. */
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>

#include "sandbox/confine.h"
#include "sandbox/groups.h"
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
		CONFINE_TREE, CONFINE_DIAL, CONFINE_WEB, CONFINE_BROKER,
		CONFINE_HELPER, CONFINE_HTML };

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

static void
confine_to_groups(void)
{
	confine(groups);
}

static void
add_impossible_rule(void)
{
	rule_add(seccomp_init(SCMP_ACT_TRAP),
	    &(struct syscall_rule)ALLOW_MASKED(mmap, 2, PROT_READ, PROT_EXEC));
}

static void
test_fail_closed_on_a_rule_that_cannot_take_effect(void **state UNUSED)
{
	groups = "stdio nofiles files";
	assert_exits(confine_to_groups, 1, "openat: two rules disagree");
	groups = "stdio tty notty";
	assert_exits(confine_to_groups, 1, "ioctl: two rules disagree");
	groups = "stdio curl threads";
	assert_exits(confine_to_groups, 1, "clone: two rules disagree");
	assert_exits(add_impossible_rule, 1, "mmap: a rule can never match");
}

static void
make_another_forbidden_call(void)
{
	getppid();
}

static void
fail_while_restoring_the_terminal(void)
{
	fatal_hook = make_another_forbidden_call;
	make_socket();
}

static void
fail_with_signals_blocked(void)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	make_socket();
}

static void
test_the_supervisors_forbidden_call_is_named(void **state UNUSED)
{
	groups = CONFINE_AGENTD;
	assert_exits(fail_while_restoring_the_terminal, 1,
	    "forbidden system call socket");
	assert_exits(
	    fail_with_signals_blocked, 1, "forbidden system call socket");
}

static void *
do_nothing(void *argument)
{
	return argument;
}

/* The advice is MADV_GUARD_INSTALL.  Its address is not mapped. */
static void
start_thread(void)
{
	pthread_t thread;

	confine(groups);
	if (madvise(NULL, 1, 102) != -1 || errno != EINVAL ||
	    pthread_create(&thread, NULL, do_nothing, NULL) != 0 ||
	    pthread_join(thread, NULL) != 0)
		_exit(10);
}

static void
ask_for_huge_pages(void)
{
	confine(CONFINE_HELPER);
	_exit(madvise(NULL, 1, MADV_HUGEPAGE) != -1 || errno != EINVAL);
}

/* TCGETS2, TCSETS2, TCSETSW2 and TCSETSF2, whose struct has 44 bytes. */
static void
use_termios2(void)
{
	confine(CONFINE_AGENTD);
	ioctl(-1, _IOR('T', 0x2a, char[44]), NULL);
	for (unsigned number = 0x2b; number <= 0x2d; number++)
		ioctl(-1, _IOW('T', number, char[44]), NULL);
	_exit(errno != EBADF);
}

static void
test_the_calls_of_newer_c_libraries_are_survived(void **state UNUSED)
{
	groups = CONFINE_TREE;
	assert_exits(start_thread, 0, "");
	groups = CONFINE_DIAL;
	assert_exits(start_thread, 0, "");
	assert_exits(ask_for_huge_pages, 0, "");
	assert_exits(use_termios2, 0, "");
}

static void
receive_descriptor(void)
{
	confine(CONFINE_HELPER);
	_exit(recvmsg(-1, NULL, 0) != -1);
}

static void
fork_after_confining_further(void)
{
	confine(CONFINE_HTML);
	confine_further(CONFINE_HELPER);
	/*
	 * Newer glibc's fork() blocks SIGSYS, so the call would not be named.
	 */
	syscall(SYS_clone, CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | SIGCHLD,
	    0, 0, 0, 0);
}

static void
fork_in_web(void)
{
	confine(CONFINE_WEB);
	_exit(fork() != -1);
}

static void
test_a_parser_can_only_compute(void **state UNUSED)
{
	assert_exits(receive_descriptor, 1, "forbidden system call recvmsg");
	assert_exits(
	    fork_after_confining_further, 1, "forbidden system call clone");
	assert_exits(fork_in_web, 0, "");
}

static void
expect_refusal(long result, int error, int status)
{
	if (result >= 0 || errno != error)
		_exit(status);
}

static void
misbehave_as_git(void)
{
	pid_t parent = getppid();

	confine_privileges();
	confine_for_program(CONFINE_GIT,
	    &(struct confine_path){ "/usr", false }, 1, "/usr/bin/git", NULL);
	expect_refusal(fork(), ENOSYS, 10);
	expect_refusal(socket(AF_UNIX, SOCK_STREAM, 0), ENOSYS, 11);
	expect_refusal(kill(parent, 0), ENOSYS, 12);
	expect_refusal(fchmod(-1, 0), ENOSYS, 13);
	expect_refusal(open("/etc/passwd", O_RDONLY), EACCES, 14);
	expect_refusal(
	    execl("/usr/bin/false", "false", (char *)NULL), EACCES, 15);
	_exit(open("/usr/bin/false", O_RDONLY) < 0);
}

static void
test_git_can_start_nothing_and_reach_only_its_files(void **state UNUSED)
{
	assert_exits(misbehave_as_git, 0, "");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_forbidden_call_is_named),
		cmocka_unit_test(open_descriptors_cannot_be_abused),
		cmocka_unit_test(test_recorded_audit_can_only_append),
		cmocka_unit_test(paths_are_all_that_opens),
		cmocka_unit_test(
		    test_fail_closed_on_a_rule_that_cannot_take_effect),
		cmocka_unit_test(test_the_supervisors_forbidden_call_is_named),
		cmocka_unit_test(
		    test_the_calls_of_newer_c_libraries_are_survived),
		cmocka_unit_test(test_a_parser_can_only_compute),
		cmocka_unit_test(
		    test_git_can_start_nothing_and_reach_only_its_files),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
