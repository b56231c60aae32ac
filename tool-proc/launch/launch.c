/* Running an engine's client, always as the child of an agentd-reaper. */
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "imsg/reaper.h"
#include "lib/base/io.h"
#include "tool-proc/launch/launch.h"
#include "tool-proc/launch/path.h"

#define COMPLAINT_MAX (4 * KIB)
#define FRONT_END_FD (CHILD_FD_BASE + PROC_AGENTD)
#define FD_COUNT (REAPER_ERRORS_FD + 1)

static void
words_take(struct words *words, char *word)
{
	words->list =
	    xreallocarray(words->list, words->count + 2, sizeof(*words->list));
	words->list[words->count++] = word;
	words->list[words->count] = NULL;
}

void
words_add(struct words *words, ...)
{
	const char *word;
	va_list rest;

	va_start(rest, words);
	while ((word = va_arg(rest, const char *)) != NULL)
		words_take(words, xstrdup(word));
	va_end(rest);
}

void
words_printf(struct words *words, const char *format, ...)
{
	struct buf word = { 0 };
	va_list rest;

	va_start(rest, format);
	buf_vprintf(&word, format, rest);
	va_end(rest);
	words_add(words, buf_text(&word), NULL);
	buf_free(&word);
}

void
words_append(struct words *words, const struct words *more)
{
	for (size_t i = 0; i < more->count; i++)
		words_add(words, more->list[i], NULL);
}

void
words_free(struct words *words)
{
	for (size_t i = 0; i < words->count; i++)
		free(words->list[i]);
	free(words->list);
	*words = (struct words){ 0 };
}

void
invocation_free(struct invocation *invocation)
{
	words_free(&invocation->reaper);
	words_free(&invocation->client);
}

/*
 * The supervisor has taken the folders that commands can write out of PATH, but
 * a link may still lead into one.
 */
bool
launch_can_run(const struct layout *layout, const char *program)
{
	char *real = realpath(program, NULL);
	bool runnable = real != NULL && access(real, X_OK) == 0 &&
	    !path_within(real, layout->setup->project) &&
	    !mounts_writable(&layout->mounts, real);

	free(real);
	return runnable;
}

char *
launch_find(const struct layout *layout, const char *name)
{
	struct str rest = str_from(layout_variable(layout, "PATH")), folder;

	while (str_split(&rest, ':', &folder)) {
		char *program = xasprintf("%.*s/%s", STR_ARG(folder), name);

		if (launch_can_run(layout, program))
			return program;
		free(program);
	}
	return NULL;
}

/*
 * Bubblewrap shows the host's own /dev/null and the like, and their owner needs
 * no capability to change their modes.  On a read-only mount they still work.
 */
static void
guard_devices(void)
{
	static const char *const devices[] = { "/dev/null", "/dev/zero",
		"/dev/full", "/dev/random", "/dev/urandom", "/dev/tty" };
	struct mount_attr read_only = { .attr_set = MOUNT_ATTR_RDONLY };
	bool guarded = unshare(CLONE_NEWNS) == 0 &&
	    mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0;

	for (size_t i = 0; guarded && i < NITEMS(devices); i++)
		guarded =
		    mount(devices[i], devices[i], NULL, MS_BIND, NULL) == 0 &&
		    mount_setattr(AT_FDCWD, devices[i], 0, &read_only,
			sizeof(read_only)) == 0;
	if (!guarded) {
		dprintf(REAPER_ERRORS_FD,
		    "cannot guard the host's device files: %m\n");
		_exit(126);
	}
}

/* Give each descriptor its index as its number, and close all others. */
static bool
arrange(int *fds, int count)
{
	for (int i = 0; i < count; i++)
		if ((fds[i] = fcntl(fds[i], F_DUPFD, count)) == -1)
			return false;
	for (int i = 0; i < count; i++)
		if (dup2(fds[i], i) == -1)
			return false;
	return close_range((unsigned)count, ~0U, 0) == 0;
}

/* In a session of its own, so that no signal from the terminal reaches it. */
static _Noreturn void
become_reaper(
    const struct layout *layout, const struct invocation *invocation, int *fds)
{
	struct words argv = { 0 }, environment = { 0 };
	struct str rest = layout->setup->environment, variable;
	sigset_t none;

	words_printf(&argv, "%s/agentd-reaper", layout->setup->libexec);
	words_append(&argv, &invocation->reaper);
	words_add(&argv, "--", NULL);
	words_append(&argv, &invocation->client);
	while (str_split(&rest, '\0', &variable))
		words_take(&environment, str_dup(variable));
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	if (sigprocmask(SIG_SETMASK, &none, NULL) == -1 || setsid() == -1 ||
	    chdir("/") == -1 || !arrange(fds, FD_COUNT))
		fatal("cannot prepare agentd-reaper: %m");
	if (invocation->guard_devices)
		guard_devices();
	execve(argv.list[0], argv.list, environment.list);
	dprintf(REAPER_ERRORS_FD, "%s: %m\n", argv.list[0]);
	_exit(127);
}

void
launch_start(struct launch *launch, const struct layout *layout,
    const struct invocation *invocation)
{
	int stream[2], errors[2], lifeline[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, stream) == -1 ||
	    pipe2(errors, O_CLOEXEC) == -1 ||
	    pipe2(lifeline, O_CLOEXEC) == -1 || (pid = fork()) == -1)
		fatal("cannot start agentd-reaper: %m");
	if (pid == 0) {
		int fds[FD_COUNT] = { stream[1], stream[1],
			STDERR_FILENO, [REAPER_LIFELINE_FD] = lifeline[0],
			[REAPER_ERRORS_FD] = errors[1] };

		become_reaper(layout, invocation, fds);
	}
	close(stream[1]);
	close(errors[1]);
	close(lifeline[0]);
	*launch = (struct launch){ .reaper = pid,
		.lifeline = lifeline[1],
		.stream = stream[0],
		.errors = errors[0] };
	io_nonblock(launch->stream);
	io_nonblock(launch->errors);
}

/* Read once, and keep the last max bytes.  False if nothing more will come. */
static bool
collect(int fd, struct buf *text, size_t max)
{
	ssize_t count = read(fd, buf_reserve(text, 4 * KIB), 4 * KIB);

	buf_commit(text, count > 0 ? (size_t)count : 0);
	if (text->len > max)
		buf_consume(text, text->len - max);
	return count > 0;
}

/* False if the client takes no more. */
static bool
feed(int fd, struct str *input)
{
	ssize_t count = send(fd, input->ptr, input->len, MSG_NOSIGNAL);

	if (count > 0)
		*input = str_slice(*input, (size_t)count, input->len);
	return count > 0 || errno == EAGAIN;
}

enum launch_event
launch_wait(struct launch *launch, struct str *input, uint64_t deadline_ms)
{
	enum {
		FRONT,
		LIFELINE,
		OUTPUT,
		ERRORS,
		INPUT
	};
	struct pollfd fds[] = {
		[FRONT] = { .fd = FRONT_END_FD, .events = POLLRDHUP },
		[LIFELINE] = { .fd = launch->lifeline },
		[OUTPUT] = { .fd = launch->stream, .events = POLLIN },
		[ERRORS] = { .fd = launch->errors, .events = POLLIN },
		[INPUT] = { .fd = launch->stream, .events = POLLOUT },
	};
	uint64_t now;

	while ((now = io_now_ms()) < deadline_ms) {
		if (input->len == 0)
			fds[INPUT].fd = -1;
		if (poll(fds, NITEMS(fds), (int)(deadline_ms - now)) <= 0)
			continue;
		if (fds[FRONT].revents != 0)
			exit(STATUS_OK);
		if (fds[INPUT].revents != 0 && !feed(launch->stream, input))
			*input = STR("");
		if (fds[ERRORS].revents != 0 &&
		    !collect(launch->errors, &launch->complaint, COMPLAINT_MAX))
			fds[ERRORS].fd = -1;
		if (fds[OUTPUT].revents != 0) {
			if (collect(launch->stream, &launch->output,
				LAUNCH_OUTPUT_MAX))
				return LAUNCH_OUTPUT;
			fds[OUTPUT].fd = -1;
		}
		if (fds[LIFELINE].revents != 0)
			return LAUNCH_ENDED;
	}
	return LAUNCH_LATE;
}

int
launch_stop(struct launch *launch)
{
	int status = 0;

	close(launch->stream);
	close(launch->lifeline);
	while (waitpid(launch->reaper, &status, 0) == -1)
		if (errno != EINTR)
			fatal("cannot wait for agentd-reaper: %m");
	for (int i = 0; i < 16; i++)
		collect(launch->errors, &launch->complaint, COMPLAINT_MAX);
	close(launch->errors);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void
launch_free(struct launch *launch)
{
	buf_free(&launch->output);
	buf_free(&launch->complaint);
}

bool
launch_run(const struct layout *layout, const struct words *client,
    struct str input, unsigned seconds, struct buf *answer)
{
	struct invocation invocation = { .client = *client };
	uint64_t deadline = io_now_ms() + seconds * 1000ULL;
	struct launch launch;
	enum launch_event event;
	bool succeeded;

	launch_start(&launch, layout, &invocation);
	/* Input is small enough for the socket to take at once. */
	feed(launch.stream, &input);
	shutdown(launch.stream, SHUT_WR);
	do
		event = launch_wait(&launch, &input, deadline);
	while (event == LAUNCH_OUTPUT);
	succeeded = launch_stop(&launch) == 0 && event == LAUNCH_ENDED;
	if (event == LAUNCH_LATE)
		buf_printf(
		    &launch.complaint, "\nno answer in %u seconds", seconds);
	buf_set(answer,
	    str_trim(buf_str(succeeded ? &launch.output : &launch.complaint)));
	launch_free(&launch);
	return succeeded;
}
