/* The groups that every process, the relays and the front ends share. */
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <fcntl.h>
#include <signal.h>

#include "sandbox/groups.h"

/* Compute, and use the descriptors that are already open. */
const struct syscall_rule group_stdio[] = {
	ALLOW(read),
	ALLOW(write),
	ALLOW(readv),
	ALLOW(writev),
	ALLOW(recvmsg),
	ALLOW(close),
	ALLOW_IF(fcntl, 1, F_GETFD),
	ALLOW_IF(fcntl, 1, F_SETFD),
	ALLOW_IF(fcntl, 1, F_GETFL),
	ALLOW(poll),
	ALLOW(ppoll),
	ALLOW(epoll_ctl),
	ALLOW(epoll_wait),
	ALLOW(epoll_pwait),

	ALLOW(brk),
	ALLOW_WITH_NEITHER(mmap, 2, PROT_EXEC, 3, MAP_SHARED),
	ALLOW_WITHOUT(mprotect, 2, PROT_EXEC),
	ALLOW(mremap),
	ALLOW(munmap),
	ALLOW_IF(madvise, 2, MADV_DONTNEED),
	ALLOW_IF(madvise, 2, MADV_DONTDUMP),
	ALLOW_IF(madvise, 2, MADV_DODUMP),
	ALLOW(mlock),
	ALLOW(munlock),
	ALLOW(futex),
	ALLOW(sysinfo), /* qsort asks how much memory there is */

	ALLOW(clock_gettime),
	ALLOW(gettimeofday),
	ALLOW(time),
	ALLOW(getrandom),
	ALLOW(getpid),
	ALLOW(gettid),

	/* Any signal's handler but that of SIGSYS, whose five bits are set. */
	ALLOW_WITHOUT(rt_sigaction, 0, 0x01),
	ALLOW_WITHOUT(rt_sigaction, 0, 0x02),
	ALLOW_WITHOUT(rt_sigaction, 0, 0x04),
	ALLOW_WITHOUT(rt_sigaction, 0, 0x08),
	ALLOW_WITHOUT(rt_sigaction, 0, 0x10),
	ALLOW(rt_sigprocmask),
	ALLOW(rt_sigreturn),
	ALLOW(restart_syscall),
	ALLOW(exit),
	ALLOW(exit_group),

	/* Libraries look for time zones, locales and settings, and do without.
	 */
	ANSWER(open, EACCES),
	ANSWER(openat, EACCES),
	ANSWER(access, EACCES),
	ANSWER(faccessat, EACCES),
	ANSWER(stat, EACCES),
	ANSWER(fstat, EACCES),
	ANSWER(newfstatat, EACCES),
	ANSWER(statx, EACCES),
	ANSWER(ioctl, ENOTTY),
	END,
};

_Static_assert(SIGSYS == 0x1f, "the rules for rt_sigaction need another mask");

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
