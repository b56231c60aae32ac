/* The groups that several processes share. */
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <asm/termbits.h>
#include <fcntl.h>
#include <signal.h>

#include "sandbox/groups.h"

/* Compute, and read and write the descriptors that are already open. */
const struct syscall_rule group_stdio[] = {
	ALLOW(read),
	ALLOW(write),
	ALLOW(writev),
	ALLOW(close),

	ALLOW(brk),
	ALLOW_WITH_NEITHER(mmap, 2, PROT_EXEC, 3, MAP_SHARED),
	ALLOW(mremap),
	ALLOW(munmap),
	ALLOW_IF(madvise, 2, MADV_DONTNEED),
	/* On aarch64, glibc 2.43's malloc asks for huge pages by default. */
	ANSWER_IF(madvise, 2, MADV_HUGEPAGE, EINVAL),
	/* It names its mappings if the user's GLIBC_TUNABLES says so. */
	ANSWER_IF(prctl, 0, PR_SET_VMA, EINVAL),
	ALLOW(futex),
	ALLOW(sysinfo), /* qsort asks how much memory there is */

	ALLOW(clock_gettime),
	ALLOW(getrandom),
	ALLOW(rt_sigprocmask), /* glibc 2.41's getrandom blocks signals */
	ALLOW(restart_syscall),
	ALLOW(exit_group),
	END,
};

/* Run an event loop on several channels, handle signals, and hold secrets. */
const struct syscall_rule group_events[] = {
	ALLOW(readv),
	ALLOW(recvmsg),
	ALLOW_IF(fcntl, 1, F_GETFD),
	ALLOW_IF(fcntl, 1, F_SETFD),
	ALLOW_IF(fcntl, 1, F_GETFL),
	ALLOW(poll),
	ALLOW(ppoll),
	ALLOW(epoll_ctl),
	ALLOW(epoll_wait),
	ALLOW(epoll_pwait),

	ALLOW_WITHOUT(mprotect, 2, PROT_EXEC),
	ALLOW_IF(madvise, 2, MADV_DONTDUMP),
	ALLOW_IF(madvise, 2, MADV_DODUMP),
	ALLOW(mlock),
	ALLOW(munlock),

	ALLOW(gettimeofday),
	ALLOW(time),
	ALLOW(getpid),
	ALLOW(gettid),

	/*
	 * The handler of any signal but SIGSYS.  Its number is 31, and every
	 * other standard signal's has a zero among the low five bits.
	 */
	ALLOW_WITHOUT(rt_sigaction, 0, 0x01),
	ALLOW_WITHOUT(rt_sigaction, 0, 0x02),
	ALLOW_WITHOUT(rt_sigaction, 0, 0x04),
	ALLOW_WITHOUT(rt_sigaction, 0, 0x08),
	ALLOW_WITHOUT(rt_sigaction, 0, 0x10),
	ALLOW(rt_sigreturn),
	END,
};

_Static_assert(SIGSYS == 0x1f, "the rules for rt_sigaction need another mask");

/* Libraries look for time zones, locales and settings, and can do without. */
const struct syscall_rule group_nofiles[] = {
	ANSWER(open, EACCES),
	ANSWER(openat, EACCES),
	ANSWER(access, EACCES),
	ANSWER(faccessat, EACCES),
	ANSWER(faccessat2, EACCES),
	ANSWER(stat, EACCES),
	ANSWER(fstat, EACCES),
	ANSWER(newfstatat, EACCES),
	ANSWER(statx, EACCES),
	END,
};

/* They also ask whether a descriptor is a terminal. */
const struct syscall_rule group_notty[] = {
	ANSWER(ioctl, ENOTTY),
	END,
};

/* Use a socket that is already connected.  Fast Open would connect it anew. */
const struct syscall_rule group_sockio[] = {
	ALLOW(recvfrom),
	ALLOW_WITHOUT(sendto, 3, MSG_FASTOPEN),
	ALLOW(shutdown),
	ALLOW_IF(fcntl, 1, F_SETFL),
	END,
};

/* Set the terminal's modes, but never type into it. */
const struct syscall_rule group_tty[] = {
	ALLOW_IF(ioctl, 1, TCGETS),
	ALLOW_IF(ioctl, 1, TCSETS),
	ALLOW_IF(ioctl, 1, TCSETSW),
	ALLOW_IF(ioctl, 1, TCSETSF),
	/* glibc 2.42 and later use these instead. */
	ALLOW_IF(ioctl, 1, TCGETS2),
	ALLOW_IF(ioctl, 1, TCSETS2),
	ALLOW_IF(ioctl, 1, TCSETSW2),
	ALLOW_IF(ioctl, 1, TCSETSF2),
	ALLOW_IF(ioctl, 1, TCFLSH),
	ALLOW_IF(ioctl, 1, TIOCGWINSZ),
	ALLOW_IF(ioctl, 1, FIONREAD),
	END,
};

/* End and collect the children, through the pidfds that are already open. */
const struct syscall_rule group_children[] = {
	ALLOW(pidfd_send_signal),
	ALLOW(wait4),
	END,
};
