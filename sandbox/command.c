/*
 * The filter of everything in the sandbox.  Commands are arbitrary programs, so
 * this one lists what is refused, and a refusal is an error, not a death.
 */
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <linux/capability.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/diag.h"
#include "sandbox/command.h"
#include "sandbox/groups.h"

#define RUNNER_PID 1
#define LANDLOCK_SCOPE_ABSTRACT_SOCKETS 1

/* clang-format off */
#define REFUSE(call) ANSWER(call, EPERM)
#define REFUSE_IF(call, argument, value) ANSWER_IF(call, argument, value, EPERM)
#define REFUSE_FLAG(call, flag) \
	RULE(RULE_ANSWER, call, EPERM, { 0, flag, flag })
#define REFUSE_NAMESPACES(call) \
	REFUSE_FLAG(call, CLONE_NEWUSER), REFUSE_FLAG(call, CLONE_NEWNS), \
	REFUSE_FLAG(call, CLONE_NEWPID), REFUSE_FLAG(call, CLONE_NEWNET), \
	REFUSE_FLAG(call, CLONE_NEWIPC), REFUSE_FLAG(call, CLONE_NEWUTS), \
	REFUSE_FLAG(call, CLONE_NEWCGROUP)

static const struct syscall_rule refusals[] = {
	/* Namespaces.  A filter cannot read clone3's flags; libc falls back. */
	REFUSE_NAMESPACES(clone), REFUSE_NAMESPACES(unshare), REFUSE(setns),
	ANSWER(clone3, ENOSYS),

	/* Mounts, and ways around them. */
	REFUSE(mount), REFUSE(umount), REFUSE(umount2), REFUSE(pivot_root),
	REFUSE(chroot), REFUSE(open_tree), REFUSE(move_mount), REFUSE(fsopen),
	REFUSE(fsconfig), REFUSE(fsmount), REFUSE(fspick), REFUSE(mount_setattr),
	REFUSE(open_by_handle_at), REFUSE(fanotify_init),

	/* Large parts of the kernel that builds and tests do without. */
	REFUSE(add_key), REFUSE(keyctl), REFUSE(request_key), REFUSE(bpf),
	REFUSE(perf_event_open), REFUSE(userfaultfd), REFUSE(modify_ldt),
	REFUSE(vm86), REFUSE(vm86old), REFUSE(uselib),
	ANSWER(io_uring_setup, ENOSYS), ANSWER(io_uring_enter, ENOSYS),
	ANSWER(io_uring_register, ENOSYS),

	/* The machine itself. */
	REFUSE(init_module), REFUSE(finit_module), REFUSE(delete_module),
	REFUSE(kexec_load), REFUSE(kexec_file_load), REFUSE(reboot),
	REFUSE(swapon), REFUSE(swapoff), REFUSE(acct), REFUSE(quotactl),
	REFUSE(syslog), REFUSE(iopl), REFUSE(ioperm), REFUSE(settimeofday),
	REFUSE(clock_settime), REFUSE(vhangup),

	/* Typing into a terminal. */
	REFUSE_IF(ioctl, 1, TIOCSTI), REFUSE_IF(ioctl, 1, TIOCLINUX),

	/* The runner.  Linux shields it from most of these, but gVisor does not. */
	REFUSE_IF(kill, 0, RUNNER_PID), REFUSE_IF(tkill, 0, RUNNER_PID),
	REFUSE_IF(tgkill, 0, RUNNER_PID), REFUSE_IF(pidfd_open, 0, RUNNER_PID),
	REFUSE_IF(rt_sigqueueinfo, 0, RUNNER_PID),
	REFUSE_IF(rt_tgsigqueueinfo, 0, RUNNER_PID),
	REFUSE_IF(ptrace, 1, RUNNER_PID), REFUSE(pidfd_getfd),
	REFUSE_IF(process_vm_readv, 0, RUNNER_PID),
	REFUSE_IF(process_vm_writev, 0, RUNNER_PID),
	REFUSE_IF(setpriority, 1, RUNNER_PID),
	REFUSE_IF(sched_setaffinity, 0, RUNNER_PID),
	REFUSE_IF(sched_setscheduler, 0, RUNNER_PID),
	REFUSE_IF(sched_setattr, 0, RUNNER_PID),
	REFUSE_IF(prlimit64, 0, RUNNER_PID),
	END
};
/* clang-format on */

static void
command_check(int result, const char *what)
{
	if (result < 0)
		fatal("cannot filter the sandbox's system calls: %s: %s", what,
		    strerror(-result));
}

/*
 * Only UNIX, IP and netlink sockets: vsock, for one, ignores network
 * namespaces.  A filter cannot read the arguments of i386's socketcall(2), so
 * libseccomp refuses every socket that is made that way.
 */
static void
command_refuse_families(scmp_filter_ctx filter)
{
	const uint32_t action = SCMP_ACT_ERRNO(EAFNOSUPPORT);

	for (unsigned family = AF_INET + 1; family < AF_NETLINK; family++) {
		if (family != AF_INET6)
			rule_add(filter,
			    &(struct syscall_rule)ANSWER_IF(
				socket, 0, family, EAFNOSUPPORT));
	}
	command_check(seccomp_rule_add(filter, action, SCMP_SYS(socket), 1,
			  SCMP_A0(SCMP_CMP_GT, AF_NETLINK, 0)),
	    "socket");
}

static void
command_filter(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	uint32_t native = seccomp_arch_native();

	if (filter == NULL)
		fatal("cannot filter the sandbox's system calls: no seccomp");
	command_check(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH,
			  SCMP_ACT_ERRNO(ENOSYS)),
	    "other architectures");
	if (native == SCMP_ARCH_X86_64)
		command_check(seccomp_arch_add(filter, SCMP_ARCH_X86), "i386");
	if (native == SCMP_ARCH_AARCH64)
		command_check(seccomp_arch_add(filter, SCMP_ARCH_ARM), "arm");
	for (size_t i = 0; refusals[i].kind != RULE_END; i++)
		rule_add(filter, &refusals[i]);
	command_refuse_families(filter);
	command_check(seccomp_load(filter), "loading");
	seccomp_release(filter);
}

/*
 * Abstract sockets belong to a network namespace, which may be the host's under
 * "network bridge".  Since Linux 6.12, Landlock can hide the host's.
 */
static void
command_scope_sockets(void)
{
	const uint64_t ruleset[] = { 0, 0, LANDLOCK_SCOPE_ABSTRACT_SOCKETS };
	int fd = (int)syscall(
	    SYS_landlock_create_ruleset, ruleset, sizeof(ruleset), 0);

	if (fd == -1)
		return;
	if (syscall(SYS_landlock_restrict_self, fd, 0) == -1)
		fatal("cannot hide the host's abstract sockets: %m");
	close(fd);
}

/* Not through libcap-ng, which would bring NSS into a static program. */
static void
command_drop_capabilities(void)
{
	struct __user_cap_header_struct header = {
		.version = _LINUX_CAPABILITY_VERSION_3
	};
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	/* This needs CAP_SETPCAP; without it, no_new_privs is enough. */
	for (int i = 0; prctl(PR_CAPBSET_DROP, i, 0, 0, 0) == 0; i++)
		continue;
	if (syscall(SYS_capset, &header, none) == -1)
		fatal("cannot drop capabilities in the sandbox: %m");
}

void
command_confine(void)
{
	command_drop_capabilities();
	/* Not even root then regains a capability by running a program. */
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == -1 ||
	    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == -1)
		fatal("cannot give up privileges in the sandbox: %m");
	command_scope_sockets();
	command_filter();
}
