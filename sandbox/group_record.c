/* System calls. */
#include "sandbox/groups.h"

const struct syscall_rule group_append[] = {
	END,
};

const struct syscall_rule group_records[] = {
	END,
};
