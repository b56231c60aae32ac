/* Build a seccomp allowlist from named groups, and report what it stops. */
#include <signal.h>
#include <string.h>

#include "lib/base/buf.h"
#include "sandbox/filter.h"
#include "sandbox/groups.h"

#define RULES_MAX 256

static const struct {
	const char *name;
	const struct syscall_rule *rules;
} groups[] = {
	{ "stdio", group_stdio },
	{ "events", group_events },
	{ "nofiles", group_nofiles },
	{ "notty", group_notty },
	{ "threads", group_threads },
	{ "fork", group_fork },
	{ "sockio", group_sockio },
	{ "tty", group_tty },
	{ "children", group_children },
	{ "append", group_append },
	{ "lock", group_lock },
	{ "curl", group_curl },
	{ "files", group_files },
	{ "git", group_git },
	{ "chmod", group_chmod },
	{ "door", group_door },
	{ "dial", group_dial },
	{ "listen", group_listen },
	{ "accept", group_accept },
};

/* The rules of one process's groups. */
struct selection {
	const struct syscall_rule *rules[RULES_MAX];
	size_t count;
};

/* Of two rules that disagree, libseccomp would drop one without a word. */
static void
select_rule(struct selection *chosen, const struct syscall_rule *rule)
{
	for (size_t i = 0; i < chosen->count; i++)
		if (rule_contradicts(rule, chosen->rules[i]))
			fatal(
			    "cannot filter %s: two rules disagree", rule->name);
	if (chosen->count == RULES_MAX)
		fatal("cannot filter %s: too many rules", rule->name);
	chosen->rules[chosen->count++] = rule;
}

static void
select_rules(struct selection *chosen, const struct syscall_rule *group)
{
	for (; group->kind != RULE_END; group++)
		select_rule(chosen, group);
}

static void
select_groups(struct selection *chosen, const char *names)
{
	struct str rest = str_from(names), name;

	while (str_split(&rest, ' ', &name)) {
		size_t i = 0;

		while (i < NITEMS(groups) && !str_is(name, groups[i].name))
			i++;
		if (i == NITEMS(groups))
			fatal(
			    "cannot confine to group \"%.*s\"", STR_ARG(name));
		select_rules(chosen, groups[i].rules);
	}
}

/*
 * The call has not run.  Before it prints, fatal() restores the supervisor's
 * terminal, which may take a forbidden call too.  The handler is then entered
 * again, and this time fatal() only prints.
 */
static void
on_forbidden(int signal UNUSED, siginfo_t *info, void *context UNUSED)
{
	static siginfo_t first;
	const char *name;

	if (first.si_signo == 0)
		first = *info;
	name =
	    seccomp_syscall_resolve_num_arch(first.si_arch, first.si_syscall);
	fatal("forbidden system call %s (%d)",
	    name != NULL ? name : "of unknown name", first.si_syscall);
}

/* While SIGSYS is blocked, the kernel kills without running the handler. */
void
filter_name_forbidden_calls(void)
{
	struct sigaction action = { .sa_sigaction = on_forbidden,
		.sa_flags = SA_SIGINFO | SA_NODEFER };
	sigset_t trap;

	sigemptyset(&trap);
	sigaddset(&trap, SIGSYS);
	if (sigaction(SIGSYS, &action, NULL) < 0 ||
	    sigprocmask(SIG_UNBLOCK, &trap, NULL) < 0)
		fatal("cannot handle SIGSYS: %m");
}

static void
load(const char *names, uint32_t otherwise)
{
	scmp_filter_ctx filter = seccomp_init(otherwise);
	struct selection chosen = { 0 };
	int result;

	if (filter == NULL ||
	    seccomp_attr_set(
		filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS) < 0 ||
	    seccomp_attr_set(filter, SCMP_FLTATR_CTL_NNP, 0) < 0 ||
	    seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1) < 0)
		fatal(
		    "cannot make a seccomp filter; agentd needs a kernel with CONFIG_SECCOMP_FILTER");
	select_groups(&chosen, names);
	select_rules(&chosen, group_sanitizer);
	for (size_t i = 0; i < chosen.count; i++)
		if (chosen.rules[i]->number >= 0)
			rule_add(filter, chosen.rules[i]);
	if ((result = seccomp_load(filter)) < 0)
		fatal("cannot load the seccomp filter: %s", strerror(-result));
	seccomp_release(filter);
}

void
filter_load(const char *names)
{
	load(names, SCMP_ACT_TRAP);
}

void
filter_load_refusing(const char *names)
{
	load(names, SCMP_ACT_ERRNO(ENOSYS));
}
