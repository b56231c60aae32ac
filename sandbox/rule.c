/* One rule of a seccomp filter. */
#include <string.h>

#include "lib/base/diag.h"
#include "sandbox/groups.h"

/* Whether some arguments meet the conditions of both rules. */
static bool
overlap(const struct syscall_rule *a, const struct syscall_rule *b)
{
	for (size_t i = 0; i < NITEMS(a->conditions); i++)
		for (size_t j = 0; j < NITEMS(b->conditions); j++) {
			const struct condition *x = &a->conditions[i];
			const struct condition *y = &b->conditions[j];

			if (x->argument == y->argument &&
			    ((x->value ^ y->value) & x->mask & y->mask) != 0)
				return false;
		}
	return a->number == b->number;
}

bool
rule_contradicts(const struct syscall_rule *a, const struct syscall_rule *b)
{
	return (a->kind != b->kind || a->error != b->error) && overlap(a, b);
}

void
rule_add(scmp_filter_ctx filter, const struct syscall_rule *rule)
{
	struct scmp_arg_cmp tests[NITEMS(rule->conditions)];
	uint32_t action = rule->kind == RULE_ALLOW ?
	    SCMP_ACT_ALLOW :
	    SCMP_ACT_ERRNO((uint32_t)rule->error);
	unsigned count = 0;
	int result;

	for (size_t i = 0; i < NITEMS(tests); i++) {
		const struct condition *one = &rule->conditions[i];

		if ((one->value & ~one->mask) != 0)
			fatal("cannot filter %s: a rule can never match",
			    rule->name);
		if (one->mask != 0)
			tests[count++] = SCMP_CMP(one->argument,
			    SCMP_CMP_MASKED_EQ, one->mask, one->value);
	}
	result =
	    seccomp_rule_add_array(filter, action, rule->number, count, tests);
	if (result < 0)
		fatal("cannot filter %s: %s", rule->name, strerror(-result));
}
