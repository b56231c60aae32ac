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
#define BELL_CHECK_MS 1000

struct screen *
term_screen(struct front *front)
{
	reply_draw(front);
	return &front->screen;
}

bool
term_ring(struct front *front, uint64_t away_ms)
{
	uint64_t now = io_now_ms();

	if (!front->interactive || now - front->keyboard.heard_at < away_ms)
		return false;
	/* A turn that ends in a question rings once. */
	if (now - front->rang_at >= BELL_CHECK_MS)
		screen_control(&front->screen, "\a");
	front->rang_at = now;
	return true;
}

static void
on_signal(int number, short events UNUSED, void *context)
{
	struct front *front = context;
	struct screen *screen = term_screen(front);

	if (number == SIGTSTP) {
		screen_end_line(screen);
		screen->footer.hidden = true;
		screen_flush(screen);
		keyboard_suspend(&front->keyboard, front->self_pidfd);
		screen->footer.hidden = false;
		screen_forget(screen);
		front->ask_again = front->asking;
	}
	screen_measure(screen);
	screen->footer.stale = true;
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

struct wait {
	struct front *front;
	uint64_t most_ms;
};

static void
wait_once(void *context)
{
	const struct wait *wait = context;

	wait->front->setup.wait(wait->front->setup.context, wait->most_ms);
}

static void
wait_and_draw(void *context)
{
	const struct wait *wait = context;

	wait_once(context);
	reply_draw(wait->front);
}

/* Nothing comes between a question and its answer, or scrolls it away. */
static void
editor_wait(void *context, uint64_t most_ms)
{
	struct front *front = context;
	struct wait wait = { front, most_ms };
	const struct buf *copying = &front->activity.copying;

	if (front->editor.use == EDITOR_PROMPT)
		buf_set(&front->screen.footer.status,
		    buf_str(copying->len > 0 ? copying : &front->hint));
	if (!front->asking) {
		wait_once(&wait);
		return;
	}
	front->rang = front->rang || term_ring(front, AWAY_QUESTION_MS);
	if (!front->rang && most_ms > BELL_CHECK_MS)
		wait.most_ms = BELL_CHECK_MS;
	screen_defer(&front->screen, wait_and_draw, &wait);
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
		.setup = &front->setup };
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
	front->screen.footer.hidden = true;
	screen_flush(&front->screen);
	keyboard_restore();
}

static enum front_input
read_draft(struct front *front, enum editor_use use, struct buf *line)
{
	enum front_input input =
	    editor_read(&front->editor, use, ">", &front->draft);

	if (input == FRONT_LINE) {
		buf_set(line, buf_str(&front->draft.text));
		editor_expand(&front->editor, line);
		front_set_draft(front, STR(""));
	}
	return input;
}

enum front_input
front_read_line(struct front *front, struct str hint, struct buf *line)
{
	enum front_input input;

	screen_end_line(term_screen(front));
	buf_set(&front->hint, hint);
	input = read_draft(front, EDITOR_PROMPT, line);
	buf_truncate(&front->screen.footer.status, 0);
	return input;
}

enum front_input
front_read_ahead(struct front *front, struct buf *line)
{
	return read_draft(front, EDITOR_AHEAD, line);
}

bool
front_set_draft(struct front *front, struct str text)
{
	bool had = front->draft.text.len > 0;

	buf_set(&front->draft.text, text);
	front->draft.after = 0;
	return had;
}

void
front_queued(struct front *front, struct str lines)
{
	struct buf *queued = &front->screen.footer.queued;
	struct cursor cursor = { .rest = lines };

	buf_truncate(queued, 0);
	while (cursor.rest.len > 0) {
		buf_add_text(queued, "queued: ");
		screen_clip(&front->screen, queued, cursor_counted(&cursor),
		    front->screen.width);
		buf_add_byte(queued, '\n');
	}
}

bool
front_remember(struct front *front, struct str line)
{
	return editor_history_add(&front->editor, line);
}

void
front_save(struct front *front, struct str line)
{
	editor_history_save(&front->editor, line);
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
