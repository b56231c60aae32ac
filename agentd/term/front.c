/* Open and close the terminal, follow its signals, and read from it. */
#include <sys/stat.h>
#include <sys/syscall.h>

#include <event2/event.h>
#include <signal.h>
#include <unistd.h>

#include "agentd/shutdown.h"
#include "agentd/term/term.h"
#include "lib/base/io.h"

#define SILENT_INPUT_MS 3000

struct screen *
term_screen(struct front *front)
{
	reply_draw(front);
	return &front->screen;
}

static void
on_signal(int number, short events UNUSED, void *context)
{
	struct front *front = context;
	struct screen *screen = term_screen(front);

	if (number == SIGTSTP) {
		screen_end_line(screen);
		screen_status(screen, STR(""));
		keyboard_suspend(&front->keyboard, front->self_pidfd);
		front->editor.at_line_start = true;
		front->ask_again = front->asking;
	}
	screen_measure(screen);
	front->editor.resized = true;
}

static void
catch_signal(struct front *front, int number)
{
	struct event *event =
	    evsignal_new(front->setup.base, number, on_signal, front);

	if (event == NULL || event_add(event, NULL) < 0)
		fatal("cannot catch signal %d", number);
}

static bool
editor_interrupted(void *context)
{
	const struct front *front = context;

	return front->ask_again ||
	    front->setup.should_stop(front->setup.context);
}

static void
wait_once(void *context)
{
	struct front *front = context;

	front->setup.wait(front->setup.context, FRONT_FOREVER);
	reply_draw(front);
}

/* Nothing comes between a question and its answer, or scrolls it away. */
static void
editor_wait(void *context)
{
	struct front *front = context;

	if (front->asking)
		screen_defer(&front->screen, wait_once, front);
	else
		wait_once(front);
}

static bool
is_same_terminal(int a, int b)
{
	struct stat first, second;

	return isatty(a) && isatty(b) && fstat(a, &first) == 0 &&
	    fstat(b, &second) == 0 && first.st_rdev == second.st_rdev;
}

/*
 * Without a prompt, standard output gets only the answer, and progress goes to
 * standard error, unless both are one terminal.
 */
static bool
keeps_answers_apart(const struct front_setup *setup)
{
	return setup->use != FRONT_PROMPT &&
	    (setup->use == FRONT_CHECK || setup->log_stream ||
		!is_same_terminal(STDOUT_FILENO, STDERR_FILENO));
}

struct front *
front_open(const struct front_setup *setup)
{
	struct front *front = xcalloc(1, sizeof(*front));

	front->setup = *setup;
	front->answers_apart = keeps_answers_apart(setup);
	screen_init(&front->screen,
	    front->answers_apart ? STDERR_FILENO : STDOUT_FILENO);
	keyboard_init(&front->keyboard, setup->base);
	front->interactive = setup->use != FRONT_TASK && front->keyboard.tty &&
	    !front->answers_apart;
	if (front->interactive && front->screen.width == 0)
		screen_wrap_for(&front->screen, STDIN_FILENO);
	front->editor = (struct editor){ .screen = &front->screen,
		.keyboard = &front->keyboard,
		.context = front,
		.interrupted = editor_interrupted,
		.wait = editor_wait,
		.completion = setup->completion,
		.vi = setup->vi };
	helper_open(&front->markdown, PROC_MARKDOWN, -1);
	if ((front->self_pidfd = (int)syscall(SYS_pidfd_open, getpid(), 0)) < 0)
		fatal("pidfd_open: %m");
	catch_signal(front, SIGTSTP);
	catch_signal(front, SIGWINCH);
	return front;
}

bool
front_is_interactive(const struct front *front)
{
	return front->interactive;
}

/* Even without colour, a wrapped list is indented and code keeps its blanks. */
bool
front_needs_markdown(const struct front *front)
{
	return front->screen.width > 0;
}

void
front_start(struct front *front, int markdown_fd, const char *history)
{
	helper_open(&front->markdown, PROC_MARKDOWN, markdown_fd);
	reply_renew_wait(front);
	if (!front->interactive)
		return;
	keyboard_take(&front->keyboard, &front->screen);
	editor_init(&front->editor, history);
}

void
front_flush(struct front *front)
{
	reply_draw_soon(front);
	screen_flush(&front->screen);
	reply_renew_wait(front);
}

void
front_close(struct front *front)
{
	screen_end_line(term_screen(front));
	screen_flush(&front->screen);
	keyboard_restore();
}

enum front_input
front_read_line(struct front *front, struct buf *line)
{
	enum front_input input;

	reply_draw(front);
	input = editor_read(&front->editor, ">", line);
	if (input == FRONT_LINE && str_trim(buf_str(line)).len > 0)
		editor_history_add(&front->editor, buf_str(line));
	return input;
}

void
front_line_done(struct front *front)
{
	if (front->keyboard.tty)
		screen_put(term_screen(front), STYLE_PLAIN, STR("\n"));
}

struct str
front_read_all(struct front *front, bool even_a_terminal)
{
	struct keyboard *keyboard = &front->keyboard;
	uint64_t remind_at = io_now_ms() + SILENT_INPUT_MS;
	bool reminded = keyboard->tty;

	if (keyboard->tty && !even_a_terminal)
		return STR("");
	while (!keyboard->ended && keyboard->typed.len <= FRONT_INPUT_MAX &&
	    !editor_interrupted(front)) {
		if (!reminded && keyboard->typed.len == 0 &&
		    io_now_ms() >= remind_at) {
			front_notice(front, NOTICE_INFO,
			    STR("waiting for standard input; if there is none, add </dev/null"));
			reminded = true;
		}
		if (!keyboard_request(keyboard))
			front->setup.wait(
			    front->setup.context, SILENT_INPUT_MS + 10);
	}
	return buf_str(&keyboard->typed);
}

/* Otherwise a line that was typed ahead would start the next turn at once. */
void
front_interrupt(struct front *front)
{
	if (front->keyboard.tty)
		buf_truncate(&front->keyboard.typed, 0);
	buf_truncate(&front->ahead, 0);
	if (front->screen.width > 0 && !front->keyboard.raw)
		term_screen(front)->midline = true; /* the terminal echoed ^C */
}

const char *
front_how_to_interrupt(const struct front *front UNUSED)
{
	return "Ctrl-C";
}

const char *
front_how_to_leave(const struct front *front UNUSED)
{
	return "Ctrl-D";
}

bool
front_log_line(struct front *front, struct str line)
{
	screen_status(term_screen(front), STR(""));
	return shutdown_write(STDOUT_FILENO, line);
}
