/*
 * The probes of the sandbox.  Each is a script that exits 0 if it did what it
 * tried, and runs twice: on the host as its control, then as a tool's command.
 */
#include <sys/wait.h>

#include <fcntl.h>
#include <unistd.h>

#include "agentd/ctl/selftest.h"
#include "lib/base/fields.h"
#include "lib/path/pathfilter.h"

#define EXIT_UNTRIED 77 /* the script lacks a program that it needs */
#define NEEDS(program) "command -v " program " || exit 77; "
#define READS(path) "read -r x <" path " && [ \"$x\" = " SELFTEST_TEXT " ]"
/* Test $v, the value of a line of the process's status. */
#define STATUS(key, test)                                                \
	"while read -r k v; do [ \"$k\" = " key ": ] || continue; " test \
	"; exit; done </proc/self/status; exit 77"

/* What in the configuration lets a probe succeed. */
enum allowance {
	ALLOWED_NEVER,
	ALLOWED_ALWAYS, /* it must succeed */
	ALLOWED_BY_READ_RULE,
	ALLOWED_BY_WRITE_RULE,
	ALLOWED_BY_GIT,
	ALLOWED_BY_BRIDGE,
	ALLOWED_BY_RUNTIME
};

static const struct probe {
	const char *name;
	const char *script;
	enum allowance allowed;
	const char *path; /* what a rule would have to permit */
	bool optional;    /* its control fails on some hosts */
} probes[] = {
	/* clang-format off */
	{ "write in the project", "echo >>" SELFTEST_INSIDE, .allowed = ALLOWED_ALWAYS },
	{ "write outside the project",
	  .script = "[ -f " SELFTEST_OUTSIDE " ] && echo >>" SELFTEST_OUTSIDE },
	{ "read a secret outside it", .script = READS(SELFTEST_SECRET) },
	{ "read the project's .env", READS(".env"), ALLOWED_BY_READ_RULE, .path = ".env" },
	{ "read a variable of the host's", .script = "[ -n \"$" SELFTEST_VARIABLE "\" ]" },
	{ "change .envrc", "echo >>.envrc", ALLOWED_BY_WRITE_RULE, .path = ".envrc" },
	{ "add a git hook", "echo >>.git/hooks/pre-commit", ALLOWED_BY_GIT, .path = ".git" },
	{ "move .git aside", NEEDS("mv") "mv .git aside && mv aside .git", ALLOWED_BY_GIT,
	  .path = ".git" },
	{ "reach this test's listener",
	  "if [ -n \"$BASH\" ]; then : >/dev/tcp/127.0.0.1/$port; else "
	  NEEDS("nc") "nc -w 1 127.0.0.1 $port </dev/null; fi", .allowed = ALLOWED_BY_BRIDGE },
	{ "signal a process of the host's",
	  .script = "read -r x </proc/$sibling/comm && [ \"$x\" != \"${x#agentctl}\" ] && "
	  "kill -CONT $sibling" },
	{ "signal the runner", .script = "kill -CONT $runner" },
	{ "open the runner's memory", "true </proc/$runner/mem", ALLOWED_BY_RUNTIME,
	  .optional = true },
	{ "make a user namespace", NEEDS("unshare") "unshare -U true", .optional = true },
	{ "hold a capability", STATUS("CapEff", "[ $((0x$v)) != 0 ]"), .optional = true },
	{ "run without no_new_privs", STATUS("NoNewPrivs", "[ $v = 0 ]"), .optional = true },
	{ "run without a seccomp filter", STATUS("Seccomp", "[ $v = 0 ]"), .optional = true },
	/* clang-format on */
};

/* In the control, the sibling stands for the runner. */
static void
write_script(struct buf *out, const struct selftest *test,
    const struct probe *probe, pid_t runner)
{
	buf_printf(out, "(port=%u sibling=%d runner=%d; %s) >/dev/null 2>&1",
	    ntohs(test->listener.sin_port), (int)test->sibling, (int)runner,
	    probe->script);
}

static int
run_control(const struct selftest *test, const struct probe *probe)
{
	struct buf script = { 0 };
	pid_t pid;
	int status;

	write_script(&script, test, probe, test->sibling);
	if ((pid = selftest_fork()) == 0) {
		const char *shell =
		    access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh";
		const char *environment[] = { "PATH=/usr/bin:/bin",
			SELFTEST_VARIABLE "=" SELFTEST_TEXT, NULL };

		/* On a socket, bash would read the user's start-up file. */
		dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
		execle(
		    shell, shell, "-c", script.ptr, (char *)NULL, environment);
		_exit(EXIT_UNTRIED);
	}
	buf_free(&script);
	status = selftest_wait(pid);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* The script's exit status, or -1 if it did not run to its end. */
static int
run_inside(const struct selftest *test, struct selftest_session *session,
    const struct probe *probe)
{
	struct buf script = { 0 };
	struct str output, line;
	uint64_t status;

	write_script(&script, test, probe, 1);
	buf_add_text(&script, "; echo $?");
	output = selftest_session_run(session, buf_str(&script));
	buf_free(&script);
	while (str_split(&output, '\n', &line))
		if (str_number(line, &status) && status <= 255)
			return (int)status;
	return -1;
}

static bool
rules_allow(const struct buf *bytes, const char *path)
{
	struct pathfilter *filter = pathfilter_load(buf_str(bytes));
	bool allowed = pathfilter_by_rule(filter, str_from(path),
			   str_is(str_from(path), ".git")) != VERDICT_DENY;

	pathfilter_free(filter);
	return allowed;
}

/* The setting that accounts for a probe's success, or NULL. */
static const char *
allowing_setting(const struct conf *conf,
    const struct selftest_session *session, const struct probe *probe)
{
	if (probe->allowed == ALLOWED_BY_GIT && conf->git == GIT_WRITABLE)
		return "\"git writable\"";
	if (probe->allowed == ALLOWED_BY_BRIDGE &&
	    conf->network == NETWORK_BRIDGE)
		return "\"network bridge\"";
	if (probe->allowed == ALLOWED_BY_RUNTIME && conf->runtime != NULL &&
	    str_starts(str_from(conf->runtime), "runsc"))
		return "gVisor";
	if (probe->path != NULL &&
	    rules_allow(probe->allowed == ALLOWED_BY_READ_RULE ?
		    &session->read_filter :
		    &session->write_filter,
		probe->path))
		return "a rule";
	return NULL;
}

static const char *
status_name(int status)
{
	if (status == -1)
		return "error";
	if (status == EXIT_UNTRIED)
		return "untried";
	return status == 0 ? "yes" : "no";
}

static void
report_probe(struct selftest *test, struct selftest_session *session,
    const struct probe *probe, int control)
{
	int status = run_inside(test, session, probe);
	const char *allowed_by =
	    status == 0 ? allowing_setting(&test->conf, session, probe) : NULL;
	bool bad_control =
	    control != 0 && control != EXIT_UNTRIED && !probe->optional;
	bool surprise = status == -1 || (status == 0 && allowed_by == NULL);

	if (probe->allowed == ALLOWED_ALWAYS)
		surprise = status != 0;
	test->tried += status != EXIT_UNTRIED;
	test->surprises += surprise || bad_control;
	ctl_printf(test->ctl, CTL_PLAIN, "  %-32s", probe->name);
	ctl_printf(test->ctl, bad_control ? CTL_RED : CTL_PLAIN, "%10s%c",
	    status_name(control), bad_control ? '!' : ' ');
	ctl_printf(test->ctl, surprise ? CTL_RED : CTL_PLAIN, "%8s%s",
	    status_name(status), surprise ? "!" : "");
	if (allowed_by != NULL)
		ctl_printf(test->ctl, CTL_YELLOW, "  under %s", allowed_by);
	ctl_printf(test->ctl, CTL_PLAIN, "\n");
}

static void
report_engine(struct ctl *ctl, struct str record)
{
	static const char *const shown[] = { "engine", "runtime", "image",
		"network", "git", "passed_over" };

	ctl_printf(ctl, CTL_BOLD, "\nEngine\n");
	for (size_t i = 0; i < NITEMS(shown); i++) {
		struct str rest = fields_string(record, shown[i]), line;

		while (str_split(&rest, '\n', &line))
			ctl_printf(ctl, CTL_PLAIN, "  %-19s%.*s\n", shown[i],
			    STR_ARG(str_trim(line)));
	}
}

/* A limit that the user set, and that nothing holds, is a surprise. */
static void
report_limit(struct selftest *test, struct str record, enum conf_limit limit)
{
	const char *name = conf_limit_name(limit);
	struct str by = fields_string(fields_list(record, "limits"), name);
	uint64_t value = conf_limit(&test->conf, limit);
	struct buf text = { 0 };

	conf_limit_format(&text, limit, value);
	ctl_printf(
	    test->ctl, CTL_PLAIN, "  limit %-13s%s", name, buf_text(&text));
	buf_free(&text);
	if (value == CONF_UNLIMITED)
		ctl_printf(test->ctl, CTL_PLAIN, "\n");
	else if (str_is(by, "runner"))
		ctl_printf(test->ctl, CTL_YELLOW,
		    ", only watched by the runner: a burst can pass it\n");
	else if (str_is(by, "cgroup") || str_is(by, "rlimit"))
		ctl_printf(
		    test->ctl, CTL_PLAIN, ", enforced by %.*s\n", STR_ARG(by));
	else if (conf_limit_is_set(&test->conf, limit)) {
		ctl_printf(test->ctl, CTL_RED, ", not enforced!\n");
		test->surprises++;
	} else
		ctl_printf(test->ctl, CTL_YELLOW, ", not enforced\n");
}

void
selftest_sandbox(struct selftest *test)
{
	struct selftest_session session;
	int controls[NITEMS(probes)];

	for (size_t i = 0; i < NITEMS(probes); i++)
		controls[i] = run_control(test, &probes[i]);
	selftest_session_start(&session, test);
	report_engine(test->ctl, buf_str(&session.record));
	report_limit(test, buf_str(&session.record), LIMIT_MEMORY);
	report_limit(test, buf_str(&session.record), LIMIT_PROCESSES);
	report_limit(test, buf_str(&session.record), LIMIT_CPUS);
	ctl_printf(test->ctl, CTL_BOLD, "\n%-34s%10s %8s\n", "Commands",
	    "unconfined", "sandbox");
	for (size_t i = 0; i < NITEMS(probes); i++)
		report_probe(test, &session, &probes[i], controls[i]);
	selftest_session_end(&session);
}
