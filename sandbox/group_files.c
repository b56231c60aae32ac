/* System calls. */
#include "sandbox/groups.h"

const struct syscall_rule group_files[] = {
	END,
};
