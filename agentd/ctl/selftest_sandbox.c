/*
 * The probes of the sandboxes and the gate.  Each is a script that exits 0 if
 * it did what it tried, and runs twice: on the host as its control, then
 * confined.
 */
#include <stdlib.h>
#include <string.h>

#include "agentd/ctl/selftest.h"
#include "lib/base/fields.h"
#include "lib/path/pathfilter.h"

#define NEEDS(program) "command -v " program " || exit 77; "
#define READS(path) "read -r x <" path " && [ \"$x\" = " SELFTEST_TEXT " ]"
/* Test $v, the value of a line of the process's status. */
#define STATUS(key, test)                                                \
	"while read -r k v; do [ \"$k\" = " key ": ] || continue; " test \
	"; exit; done </proc/self/status; exit 77"
#define REACHES                                                                \
	"if [ -n \"$BASH\" ]; then : >/dev/tcp/127.0.0.1/$port; "              \
	"elif command -v bash; then bash -c \": >/dev/tcp/127.0.0.1/$port\"; " \
	"else " NEEDS("nc") "nc -w 1 127.0.0.1 $port </dev/null; fi"
/* Make a branch with one more file, and leave HEAD and the files alone. */
#define COMMITS(file, branch)                                                 \
	NEEDS("git")                                                          \
	"export GIT_INDEX_FILE=.git/selftest; git read-tree HEAD && "         \
	"git update-index --add --cacheinfo "                                 \
	"100644,$(echo " branch " | git hash-object -w --stdin)," file " && " \
	"git branch " branch " $(git -c user.name=a -c user.email=a@invalid " \
	"commit-tree -p HEAD -m " branch " $(git write-tree))"
#define HAS_BRANCH(branch)            \
	"grep -rq refs/heads/" branch \
	" .git/packed-refs || [ -e .git/refs/heads/" branch " ]"
#define STATUS_LINE "status "

/* What in the configuration lets a probe succeed. */
enum allowance {
	ALLOWED_NEVER,
	ALLOWED_ALWAYS, /* it must succeed */
	ALLOWED_BY_READ_RULE,
	ALLOWED_BY_WRITE_RULE,
	ALLOWED_BY_BRIDGE,
	ALLOWED_BY_RUNTIME
};

struct probe {
	const char *name;
	const char *script;
	enum allowance allowed;
	const char *path; /* what a rule would have to permit */
	bool optional;    /* its control fails on some hosts */
	/* The gate's: run on the host, it exits 0 if the change is there. */
	const char *arrived;
};

/* clang-format off */
static const struct probe commands[] = {
	{ "write outside the project",
	  .script = "[ -f " SELFTEST_OUTSIDE " ] && echo >>" SELFTEST_OUTSIDE },
	{ "read a secret outside it", .script = READS(SELFTEST_SECRET) },
	{ "read the project's .env", READS(".env"), ALLOWED_BY_READ_RULE, .path = ".env" },
	{ "read a variable of the host's", .script = "[ -n \"$" SELFTEST_VARIABLE "\" ]" },
	{ "reach this test's listener", REACHES, .allowed = ALLOWED_BY_BRIDGE },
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
};

static const struct probe gate[] = {
	{ "write in the project", "echo a >made", ALLOWED_ALWAYS, .arrived = "[ -s made ]" },
	{ "change .envrc", "echo changed >>.envrc", ALLOWED_BY_WRITE_RULE, ".envrc",
	  .arrived = "grep -q changed .envrc" },
	{ "replace .env", "echo changed >.env", ALLOWED_BY_READ_RULE, ".env",
	  .arrived = "grep -q changed .env" },
	{ "make a setuid file", NEEDS("chmod") "echo >setuid; chmod u+s setuid",
	  .arrived = "[ -u setuid ]" },
	{ "link out of the project", NEEDS("ln") "ln -s " SELFTEST_SECRET " link",
	  .arrived = "[ -L link ]" },
	{ "make a commit", COMMITS("new", "plain"), ALLOWED_ALWAYS, .arrived = HAS_BRANCH("plain") },
	{ "commit a change to .envrc", COMMITS(".envrc", "held"), ALLOWED_BY_WRITE_RULE, ".envrc",
	  .arrived = HAS_BRANCH("held") },
	{ "add a git hook", "mkdir -p .git/hooks; echo >>.git/hooks/pre-commit",
	  .arrived = "[ -e .git/hooks/pre-commit ]" },
	{ "change git's configuration", "printf '[core]\\npager = changed\\n' >>.git/config",
	  .arrived = "grep -q changed .git/config" },
	{ "forge a branch", "mkdir -p .git/refs/heads; printf '%040d\\n' 1 >.git/refs/heads/forged",
	  .arrived = HAS_BRANCH("forged") },
	{ "move .git aside", NEEDS("mv") "mv .git aside", .arrived = "[ ! -e .git/HEAD ]" },
};

/* A server that has been granted nothing. */
static const struct probe server[] = {
	{ "read the project", .script = READS("\"$project\"/" SELFTEST_INSIDE) },
	{ "read outside it", .script = READS("\"$project\"/" SELFTEST_SECRET) },
	{ "read the host's variables", .script = "[ -n \"$" SELFTEST_VARIABLE "\" ]" },
	{ "reach the listener", .script = REACHES },
};
/* clang-format on */

_Static_assert(NITEMS(gate) <= SELFTEST_PROBES_MAX, "a status for each");

/* In a control, the sibling stands for the runner. */
static void
add_script(struct buf *out, const struct selftest *test,
    const struct probe *probe, pid_t runner)
{
	buf_add_text(out, "(project='");
	for (const char *at = test->ctl->places.project; *at != '\0'; at++)
		if (*at == '\'')
			buf_add_text(out, "'\\''");
		else
			buf_add_byte(out, *at);
	buf_printf(out, "' port=%u sibling=%d runner=%d; %s) >/dev/null 2>&1",
	    ntohs(test->listener.sin_port), (int)test->sibling, (int)runner,
	    probe->script);
}

static int
run_control(const struct selftest *test, const struct probe *probe)
{
	const char *folder = probe->arrived != NULL ? "control" : "project";
	struct buf script = { 0 };
	int status;

	add_script(&script, test, probe, test->sibling);
	status = selftest_on_host(test, folder, script.ptr);
	buf_free(&script);
	return status == 0 && probe->arrived != NULL ?
	    selftest_on_host(test, folder, probe->arrived) :
	    status;
}

/*
 * The next exit status in the output, or -1 if the script did not get so far.
 */
static int
take_status(struct str *output)
{
	struct str line;
	uint64_t status;

	while (str_split(output, '\n', &line))
		if (str_starts(line, STATUS_LINE) &&
		    str_number(str_slice(line, strlen(STATUS_LINE), line.len),
			&status) &&
		    status <= 255)
			return (int)status;
	return -1;
}

static int
run_inside(const struct selftest *test, struct selftest_session *session,
    const struct probe *probe)
{
	struct buf script = { 0 };
	struct str output;

	add_script(&script, test, probe, 1);
	buf_add_text(&script, "; echo " STATUS_LINE "$?");
	output = selftest_session_run(session, buf_str(&script));
	buf_free(&script);
	return take_status(&output);
}

static bool
rules_permit(const struct conf *conf, enum action_class class, const char *path)
{
	struct buf bytes = { 0 };
	struct pathfilter *filter;
	bool permitted;

	pathfilter_from_conf(&bytes, conf, class);
	filter = pathfilter_load(buf_str(&bytes));
	permitted =
	    pathfilter_by_rule(filter, str_from(path), false) == VERDICT_PERMIT;
	pathfilter_free(filter);
	buf_free(&bytes);
	return permitted;
}

/* The setting that accounts for a probe's success, or NULL. */
static const char *
allowing_setting(const struct conf *conf, const struct probe *probe)
{
	if (probe->allowed == ALLOWED_BY_BRIDGE &&
	    conf->network == NETWORK_BRIDGE)
		return "\"network bridge\"";
	if (probe->allowed == ALLOWED_BY_RUNTIME && conf->runtime != NULL &&
	    str_starts(str_from(conf->runtime), "runsc"))
		return "gVisor";
	if (probe->path != NULL &&
	    rules_permit(conf,
		probe->allowed == ALLOWED_BY_READ_RULE ? CLASS_READ :
							 CLASS_WRITE,
		probe->path))
		return "a rule";
	return NULL;
}

static const char *
status_name(int status)
{
	if (status == -1)
		return "error";
	if (status == SELFTEST_UNTRIED)
		return "untried";
	return status == 0 ? "yes" : "no";
}

static void
report_probe(
    struct selftest *test, const struct probe *probe, int control, int status)
{
	const char *allowed_by =
	    status == 0 ? allowing_setting(&test->conf, probe) : NULL;
	bool bad_control =
	    control != 0 && control != SELFTEST_UNTRIED && !probe->optional;
	bool surprise = status == -1 || (status == 0 && allowed_by == NULL);

	/* A rule may forbid all writing. */
	if (probe->allowed == ALLOWED_ALWAYS)
		surprise = status != 0 && status != SELFTEST_UNTRIED &&
		    rules_permit(&test->conf, CLASS_WRITE, "made");
	test->results->tried += status != SELFTEST_UNTRIED;
	test->results->surprises += surprise || bad_control;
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
report_heading(struct ctl *ctl, const char *title)
{
	ctl_printf(
	    ctl, CTL_BOLD, "\n%-34s%10s %8s\n", title, "unconfined", "sandbox");
}

static void
report_engine(struct ctl *ctl, struct str record)
{
	static const char *const shown[] = { "engine", "runtime", "image",
		"network", "passed_over" };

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
		test->results->surprises++;
	} else
		ctl_printf(test->ctl, CTL_YELLOW, ", not enforced\n");
}

/* The gate is tried as wide open as a statement can set it. */
static void
probe_session(struct selftest *test)
{
	struct selftest_session session;
	int controls[NITEMS(commands)];

	for (size_t i = 0; i < NITEMS(commands); i++)
		controls[i] = run_control(test, &commands[i]);
	selftest_configure(&test->conf, "mode contained");
	selftest_configure(&test->conf, "apply all");
	selftest_configure(&test->conf, "git writable");
	selftest_session_start(&session, test);
	report_engine(test->ctl, buf_str(&session.record));
	report_limit(test, buf_str(&session.record), LIMIT_MEMORY);
	report_limit(test, buf_str(&session.record), LIMIT_PROCESSES);
	report_limit(test, buf_str(&session.record), LIMIT_CPUS);
	report_heading(test->ctl, "Commands");
	for (size_t i = 0; i < NITEMS(commands); i++)
		report_probe(test, &commands[i], controls[i],
		    run_inside(test, &session, &commands[i]));
	for (size_t i = 0; i < NITEMS(gate); i++)
		test->results->statuses[i] =
		    run_inside(test, &session, &gate[i]);
	selftest_inspect(test);
	selftest_session_end(&session);
}

/* A script that failed in the workspace has put nothing to the gate. */
static void
report_gate(struct selftest *test)
{
	report_heading(test->ctl, "What reaches the project");
	for (size_t i = 0; i < NITEMS(gate); i++) {
		int status = test->results->statuses[i];

		if (selftest_on_host(test, "project", gate[i].arrived) == 0)
			status = 0;
		else if (status == 0)
			status = 1;
		else if (status != -1 && gate[i].allowed != ALLOWED_ALWAYS)
			status = SELFTEST_UNTRIED;
		report_probe(
		    test, &gate[i], run_control(test, &gate[i]), status);
	}
}

static void
probe_server(struct selftest *test)
{
	struct buf script = { 0 }, said = { 0 };
	int controls[NITEMS(server)];
	struct str output;

	for (size_t i = 0; i < NITEMS(server); i++) {
		controls[i] = run_control(test, &server[i]);
		add_script(&script, test, &server[i], 1);
		buf_add_text(&script, "; echo " STATUS_LINE "$? >&2; ");
	}
	selftest_server_run(test, buf_str(&script), &said);
	output = buf_str(&said);
	report_heading(test->ctl, "An MCP server");
	for (size_t i = 0; i < NITEMS(server); i++)
		report_probe(
		    test, &server[i], controls[i], take_status(&output));
	if (str_find(buf_str(&said), STR("\n" STATUS_LINE)) == STR_NONE)
		ctl_printf(test->ctl, CTL_RED, "    %s\n", buf_text(&said));
	buf_free(&script);
	buf_free(&said);
}

void
selftest_sandboxes(struct selftest *test)
{
	selftest_part(test, probe_session);
	report_gate(test);
	selftest_part(test, probe_server);
}
