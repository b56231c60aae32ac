/*
 * Commands.  One is over when its shell exits, whoever still holds its pipe;
 * the pipe is then kept drained, so that what it left running is not hurt.
 */
#include <sys/ioctl.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/text/utf8.h"
#include "tool-proc/runner/jobs.h"

#define READ_SIZE (64 * KIB)
#define TAIL_PERIOD_MS 100
#define TAIL_MAX 400
/* A background call waits this long, in case its command ends at once. */
#define EARLY_OUTPUT_MS 500
#define COMMAND_KEPT 200
#define DRAINED_MAX 64

static void
job_close(struct task *job)
{
	if (job->output.fd == -1)
		return;
	loop_unwatch(job->jobs->loop, &job->output);
	close(job->output.fd);
	job->output.fd = -1;
}

static void
job_free(struct task *job)
{
	job_close(job);
	TAILQ_REMOVE(&job->jobs->all, job, entry);
	capture_free(&job->capture);
	free(job->command);
	free(job);
}

static bool
job_keeps_output(const struct task *job)
{
	return job->number != 0 || job == job->jobs->awaited;
}

static size_t
job_read(struct task *job)
{
	char bytes[READ_SIZE];
	ssize_t n = read(job->output.fd, bytes, sizeof(bytes));

	if (n > 0 && job_keeps_output(job))
		capture_add(&job->capture, (struct str){ bytes, (size_t)n });
	if (n == 0 || (n == -1 && errno != EAGAIN))
		job_close(job);
	return n > 0 ? (size_t)n : 0;
}

/* Take what is in the pipe now, however fast more is coming. */
static void
job_drain(struct task *job)
{
	size_t taken = 0, n;
	int waiting;

	if (job->output.fd == -1 ||
	    ioctl(job->output.fd, FIONREAD, &waiting) == -1)
		return;
	while (taken <= (size_t)waiting && (n = job_read(job)) > 0)
		taken += n;
}

static void
job_ready(void *context, short revents UNUSED)
{
	struct task *job = context;
	struct jobs *jobs = job->jobs;

	job_read(job);
	if (job == jobs->awaited && jobs->timer.deadline == 0)
		jobs->timer.deadline = io_now_ms() + TAIL_PERIOD_MS;
	if (job->output.fd == -1 && !job_keeps_output(job))
		job_free(job);
}

void
jobs_output(const struct task *job, struct reply *reply)
{
	capture_reply(&job->capture, reply,
	    "to see all, run it with its output sent to a file under /tmp, "
	    "then read or search that");
}

/* Answer the call that is waiting. */
static void
jobs_answer(struct jobs *jobs, enum outcome outcome)
{
	struct task *job = jobs->awaited;
	struct reply reply = { .outcome = outcome, .exit_status = job->status };

	job_drain(job);
	jobs_output(job, &reply);
	if (outcome == OUTCOME_DONE && job->number == 0 && job->status == 0 &&
	    reply.content.len == 0)
		buf_add_text(&reply.content, "(no output)");
	if (outcome == OUTCOME_CANCELLED)
		reply.exit_status = 128 + SIGKILL;
	else if (job->number != 0 && job->shell != 0)
		reply_remark(&reply,
		    "running as job %" PRIu64
		    "; in run_bash: agentd-job output %" PRIu64
		    ", agentd-job wait %" PRIu64 ", agentd-job stop %" PRIu64,
		    job->number, job->number, job->number, job->number);
	else if (job->number != 0)
		reply_remark(&reply,
		    "job %" PRIu64 " has ended with exit status %d",
		    job->number, job->status);
	else if (job->status == 128 + SIGKILL &&
	    jobs->spawner.quota.memory_by == ENFORCER_CGROUP)
		reply_remark(&reply,
		    "exit status %d: killed, perhaps by \"limit memory\"",
		    job->status);
	else
		reply_remark(&reply, "exit status %d", job->status);
	if (outcome == OUTCOME_DONE && job->number != 0 && job->shell == 0)
		reply_summarise(&reply, "exit %d", job->status);
	jobs->lingering = !family_is_empty();
	jobs->awaited = NULL;
	jobs->timer.deadline = 0;
	jobs->answer(jobs->context, &reply);
	job->capture.unhashed = true;
	if (job->number == 0)
		capture_free(&job->capture);
	if (job->number == 0 && job->output.fd == -1)
		job_free(job);
}

static void
jobs_tick(void *context, short revents UNUSED)
{
	struct jobs *jobs = context;
	struct str line = capture_last_line(&jobs->awaited->capture);

	if (jobs->awaited->number != 0)
		jobs_answer(jobs, OUTCOME_DONE);
	else if (line.len > 0 && !loop_congested(jobs->loop))
		loop_send(jobs->loop,
		    IMSG(show_tail, .line = utf8_head(line, TAIL_MAX)));
}

/* The running job whose shell leads the process's session, if any. */
static const struct task *
jobs_by_session(const struct jobs *jobs, pid_t pid)
{
	pid_t session = getsid(pid);
	const struct task *job;

	TAILQ_FOREACH (job, &jobs->all, entry) {
		if (job->shell != 0 &&
		    (job->shell == session || job->shell == pid))
			return job;
	}
	return NULL;
}

/* A process can shed the mark of its job, but cannot join another session. */
static bool
job_owns(void *context, pid_t pid)
{
	const struct task *job = context;
	const struct task *leader = jobs_by_session(job->jobs, pid);
	uint64_t mark = family_mark(&job->jobs->spawner.families, pid);

	if (leader != NULL)
		return leader == job;
	return mark == job->mark ||
	    (job == job->jobs->awaited && mark != 0 && mark < job->mark);
}

void
jobs_stop(struct task *job)
{
	job->stopped |= job->shell != 0;
	family_kill(job_owns, job, job->shell);
}

void
jobs_cancel(struct jobs *jobs)
{
	if (jobs->awaited == NULL)
		return;
	jobs_stop(jobs->awaited);
	jobs_answer(jobs, OUTCOME_CANCELLED);
}

/* Kill the culprit, or for too many processes its family, and tell its job. */
static void
jobs_enforce(struct jobs *jobs, enum quota_state state, pid_t culprit)
{
	struct task forgotten = { .jobs = jobs }, *owner = &forgotten, *job;

	if (culprit == 0 ||
	    (forgotten.mark = family_mark(&jobs->spawner.families, culprit)) ==
		0)
		return;
	TAILQ_FOREACH (job, &jobs->all, entry) {
		if (job_owns(job, culprit))
			owner = job;
	}
	if (job_keeps_output(owner)) {
		job_drain(owner);
		capture_add(&owner->capture,
		    state == QUOTA_MEMORY ?
			STR("[a process was killed: over \"limit memory\"]\n") :
			STR("[killed: over \"limit processes\"]\n"));
	}
	if (state == QUOTA_MEMORY)
		kill(culprit, SIGKILL);
	else
		jobs_stop(owner);
}

static void
jobs_check_quota(void *context, short revents UNUSED)
{
	struct jobs *jobs = context;
	pid_t culprit;
	enum quota_state state = quota_check(
	    &jobs->spawner.quota, &jobs->spawner.families, &culprit);
	uint64_t pause = QUOTA_PERIOD_MS;

	if (state != QUOTA_KEPT) {
		jobs_enforce(jobs, state, culprit);
		pause /= 5; /* there may be more to kill */
	}
	jobs->quota_timer.deadline = io_now_ms() + pause;
}

bool
jobs_fail_if_crowded(struct jobs *jobs, struct reply *reply)
{
	pid_t culprit;

	if (!jobs->lingering ||
	    !quota_is_crowded(
		&jobs->spawner.quota, &jobs->spawner.families, &culprit))
		return false;
	jobs_enforce(jobs, QUOTA_PROCESSES, culprit);
	reply_fail(reply,
	    "not run: earlier commands had filled \"limit processes\". The one "
	    "with the most processes has been killed; try again");
	return true;
}

void
jobs_idle(struct jobs *jobs)
{
	jobs->lingering = false;
	jobs->quota_timer.deadline = 0;
}

void
jobs_reaped(struct jobs *jobs, pid_t pid, int wait_status)
{
	struct task *job;

	TAILQ_FOREACH (job, &jobs->all, entry) {
		if (job->shell != pid)
			continue;
		job->shell = 0;
		job->status = spawn_status(wait_status);
		if (job->number != 0)
			job_drain(job);
		if (job->is_brief && !family_is_empty())
			jobs_stop(job);
		if (job == jobs->awaited)
			jobs_answer(jobs, OUTCOME_DONE);
		return;
	}
}

/* Forget the oldest of a kind if there are too many.  False if all is full. */
static bool
jobs_make_room(struct jobs *jobs, bool background)
{
	struct task *job, *oldest = NULL;
	size_t kept = 0, running = 0;

	TAILQ_FOREACH (job, &jobs->all, entry) {
		if ((job->number != 0) != background)
			continue;
		kept++;
		running += job->shell != 0;
		if (oldest == NULL && job->shell == 0)
			oldest = job;
	}
	if (oldest != NULL &&
	    kept >= (background ? JOBS_KEPT_MAX : DRAINED_MAX))
		job_free(oldest);
	return !background || running < JOBS_RUNNING_MAX;
}

/* NULL with errno set on failure. */
static struct task *
jobs_launch(struct jobs *jobs, struct str command, enum job_kind kind)
{
	struct task *job;
	int ends[2], error;
	char *text;

	if (pipe2(ends, O_CLOEXEC) == -1)
		return NULL;
	job = xcalloc(1, sizeof(*job));
	job->jobs = jobs;
	job->mark = jobs->spawner.families.next_mark--;
	text = str_dup(command);
	job->is_brief = kind >= JOB_BRIEF;
	job->shell = spawn_start(&jobs->spawner,
	    &(struct spawn){ .command = text,
		.fds = { STDIN_FILENO, ends[1], ends[1] },
		.mark = job->mark,
		.read_only = kind == JOB_READ_ONLY });
	error = errno;
	free(text);
	close(ends[1]);
	io_nonblock(ends[0]);
	job->command = str_dup(utf8_head(command, COMMAND_KEPT));
	job->output = (struct watch){ .fd = ends[0],
		.events = POLLIN,
		.ready = job_ready,
		.context = job };
	loop_watch(jobs->loop, &job->output);
	TAILQ_INSERT_TAIL(&jobs->all, job, entry);
	if (job->shell != -1)
		return job;
	job_free(job);
	errno = error;
	return NULL;
}

void
jobs_watch_quota(struct jobs *jobs)
{
	if (jobs->quota_timer.deadline == 0 &&
	    quota_is_watched(&jobs->spawner.quota))
		jobs->quota_timer.deadline = io_now_ms() + QUOTA_PERIOD_MS;
}

void
jobs_start(struct jobs *jobs, struct str command, enum job_kind kind)
{
	bool background = kind == JOB_BACKGROUND;
	struct reply reply = { 0 };

	if (jobs->spawner.shell == NULL)
		reply_fail(
		    &reply, "the sandbox's image has neither bash nor sh");
	else if (!jobs_make_room(jobs, background))
		reply_fail(&reply,
		    "%d background jobs are running, which is the limit; see "
		    "agentd-job list, and end one with agentd-job stop N",
		    JOBS_RUNNING_MAX);
	else if ((jobs->awaited = jobs_launch(jobs, command, kind)) == NULL)
		reply_fail(&reply,
		    "cannot start a shell: %m; the sandbox may be at its limit of "
		    "processes");
	if (jobs->awaited == NULL) {
		jobs->answer(jobs->context, &reply);
		return;
	}
	if (background) {
		jobs->awaited->number = ++jobs->last_number;
		jobs->timer.deadline = io_now_ms() + EARLY_OUTPUT_MS;
	}
	jobs_watch_quota(jobs);
}

void
jobs_init(struct jobs *jobs)
{
	TAILQ_INIT(&jobs->all);
	jobs->timer =
	    (struct watch){ .fd = -1, .ready = jobs_tick, .context = jobs };
	jobs->quota_timer = (struct watch){
		.fd = -1, .ready = jobs_check_quota, .context = jobs
	};
	loop_watch(jobs->loop, &jobs->timer);
	loop_watch(jobs->loop, &jobs->quota_timer);
}
