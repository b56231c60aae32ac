/* Build a seccomp allowlist from named groups, and report what it stops. */
#include <signal.h>
#include <string.h>

#include "lib/base/buf.h"
#include "sandbox/filter.h"
#include "sandbox/groups.h"

#define GROUPS_MAX 8

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SANITIZED
#endif
#endif
#if defined(SANITIZED) || defined(__SANITIZE_ADDRESS__)
/* Only in a build with AddressSanitizer: what its runtime calls. */
#define BUILD_GROUPS "sanitizer"
static const struct syscall_rule group_sanitizer[] = {
	ALLOW(madvise),
	ALLOW(sched_getaffinity),
	ALLOW(sched_yield),
	ALLOW(sigaltstack),
	END,
};

const char *__asan_default_options(void);

/* LeakSanitizer needs ptrace. */
const char *
__asan_default_options(void)
{
	return "detect_leaks=0:symbolize=0";
}
#else
#define BUILD_GROUPS ""
#endif

static const struct {
	const char *name;
	const struct syscall_rule *rules;
} groups[] = {
	{ "stdio", group_stdio },
	{ "sockio", group_sockio },
	{ "tty", group_tty },
	{ "children", group_children },
	{ "append", group_append },
	{ "curl", group_curl },
	{ "files", group_files },
	{ "dial", group_dial },
#if defined(SANITIZED) || defined(__SANITIZE_ADDRESS__)
	{ "sanitizer", group_sanitizer },
#endif
};

struct selection {
	const struct syscall_rule *groups[GROUPS_MAX];
	size_t count;
};

static void
select_groups(struct selection *chosen, const char *names)
{
	struct str rest = str_from(names), name;

	while (str_split(&rest, ' ', &name)) {
		size_t i = 0;

		while (i < NITEMS(groups) && !str_is(name, groups[i].name))
			i++;
		if (i == NITEMS(groups) || chosen->count == GROUPS_MAX)
			fatal(
			    "cannot confine to group \"%.*s\"", STR_ARG(name));
		chosen->groups[chosen->count++] = groups[i].rules;
	}
}

/* An answer gives way to any rule that allows the call, or to a later answer.
 */
static bool
gives_way(const struct selection *chosen, size_t group,
    const struct syscall_rule *answer)
{
	for (size_t i = 0; i < chosen->count && answer->conditions[0].mask == 0;
	     i++)
		for (const struct syscall_rule *rule = chosen->groups[i];
		     rule->kind != RULE_END; rule++)
			if (rule->number == answer->number &&
			    (rule->kind == RULE_ALLOW || i > group))
				return true;
	return false;
}

static void
add_rule(scmp_filter_ctx filter, const struct syscall_rule *rule)
{
	struct scmp_arg_cmp tests[NITEMS(rule->conditions)];
	uint32_t action = rule->kind == RULE_ALLOW ?
	    SCMP_ACT_ALLOW :
	    SCMP_ACT_ERRNO((uint32_t)rule->error);
	unsigned count = 0;
	int result;

	for (size_t i = 0; i < NITEMS(tests); i++) {
		const struct condition *one = &rule->conditions[i];

		tests[i] = SCMP_CMP(
		    one->argument, SCMP_CMP_MASKED_EQ, one->mask, one->value);
		count += one->mask != 0;
	}
	result =
	    seccomp_rule_add_array(filter, action, rule->number, count, tests);
	if (result < 0)
		fatal("cannot filter %s: %s", rule->name, strerror(-result));
}

/* The call has not run.  With SIGSYS blocked, the kernel itself kills. */
static void
on_forbidden(int signal UNUSED, siginfo_t *info, void *context UNUSED)
{
	const char *name =
	    seccomp_syscall_resolve_num_arch(info->si_arch, info->si_syscall);

	fatal("forbidden system call %s (%d)",
	    name != NULL ? name : "of unknown name", info->si_syscall);
}

void
filter_load(const char *names)
{
	struct sigaction action = { .sa_sigaction = on_forbidden,
		.sa_flags = SA_SIGINFO };
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_TRAP);
	struct selection chosen = { 0 };
	int result;

	if (filter == NULL || sigaction(SIGSYS, &action, NULL) < 0 ||
	    seccomp_attr_set(
		filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS) < 0 ||
	    seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1) < 0)
		fatal(
		    "cannot make a seccomp filter; agentd needs a kernel with CONFIG_SECCOMP_FILTER");
	select_groups(&chosen, names);
	select_groups(&chosen, BUILD_GROUPS);
	for (size_t i = 0; i < chosen.count; i++)
		for (const struct syscall_rule *rule = chosen.groups[i];
		     rule->kind != RULE_END; rule++)
			if (rule->number >= 0 &&
			    (rule->kind == RULE_ALLOW ||
				!gives_way(&chosen, i, rule)))
				add_rule(filter, rule);
	if ((result = seccomp_load(filter)) < 0)
		fatal("cannot load the seccomp filter: %s", strerror(-result));
	seccomp_release(filter);
}
