/* What a confined process needs in a build with AddressSanitizer. */
#include <sys/mman.h>

#include "sandbox/groups.h"

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SANITIZED
#endif
#endif

#if defined(SANITIZED) || defined(__SANITIZE_ADDRESS__)
/* The calls of its runtime. */
const struct syscall_rule group_sanitizer[] = {
	ALLOW_IF(madvise, 2, MADV_NOHUGEPAGE),
	ALLOW_IF(madvise, 2, MADV_DONTDUMP),
	ALLOW(sched_getaffinity),
	ALLOW(sched_yield),
	ALLOW(sigaltstack),
	ALLOW(getpid),
	ALLOW(gettid),
	ALLOW_WITHOUT(mprotect, 2, PROT_EXEC),
	END,
};

const char *__asan_default_options(void); /* NOLINT */

/* LeakSanitizer needs ptrace. */
const char *
__asan_default_options(void) /* NOLINT */
{
	return "detect_leaks=0:symbolize=0";
}
#else
const struct syscall_rule group_sanitizer[] = { END };
#endif
