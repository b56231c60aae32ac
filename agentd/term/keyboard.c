/* Standard input: the terminal's modes, and what has been typed ahead. */
#include <sys/stat.h>
#include <sys/syscall.h>

#include <errno.h>
#include <event2/event.h>
#include <poll.h>
#include <signal.h>
#include <termios.h>
#include <unistd.h>

#include "agentd/shutdown.h"
#include "agentd/term/keyboard.h"
#include "lib/base/io.h"

#define PASTE_ON "\033[?2004h"
#define PASTE_OFF "\033[?2004l"

/* Global, because a fatal error anywhere must restore the terminal. */
static const struct screen *taken;
static struct termios original;

static void
read_some(struct keyboard *keyboard)
{
	char *end = buf_reserve(&keyboard->typed, 16 * KIB);
	ssize_t n = read(STDIN_FILENO, end, 16 * KIB);

	if (n > 0) {
		buf_commit(&keyboard->typed, (size_t)n);
		keyboard->heard_at = keyboard->last_key = io_now_ms();
	} else if (n == 0 || (errno != EINTR && errno != EAGAIN)) {
		keyboard->ended = true;
	}
}

static bool
is_ready(void)
{
	return poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1,
		   0) > 0;
}

/* Standard input is shared with the shell, so it is left blocking. */
static void
on_readable(int fd UNUSED, short events UNUSED, void *context)
{
	struct keyboard *keyboard = context;

	if (is_ready())
		read_some(keyboard);
	if (keyboard->tty && !keyboard->ended &&
	    keyboard->typed.len <= FRONT_INPUT_MAX)
		event_add(keyboard->readable, NULL);
}

void
keyboard_init(struct keyboard *keyboard, struct event_base *base)
{
	struct stat status;

	*keyboard = (struct keyboard){ .tty = isatty(STDIN_FILENO),
		.heard_at = io_now_ms() };
	if (keyboard->tty ||
	    (fstat(STDIN_FILENO, &status) == 0 &&
		(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))))
		keyboard->readable = event_new(
		    base, STDIN_FILENO, EV_READ, on_readable, keyboard);
}

void
keyboard_take(struct keyboard *keyboard, const struct screen *screen)
{
	if (!keyboard->tty || !screen->cursor ||
	    tcgetattr(STDIN_FILENO, &original) < 0)
		return;
	keyboard->raw = true;
	taken = screen;
	fatal_hook = keyboard_restore;
	screen_control(screen, PASTE_ON);
}

void
keyboard_quiet(const struct keyboard *keyboard)
{
	struct termios quiet = original;

	if (!keyboard->raw)
		return;
	quiet.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	quiet.c_lflag |= ISIG;
	quiet.c_cc[VMIN] = 1;
	quiet.c_cc[VTIME] = 0;
	tcsetattr(STDIN_FILENO, TCSANOW, &quiet);
}

void
keyboard_restore(void)
{
	if (taken == NULL)
		return;
	screen_control(taken, PASTE_OFF);
	tcsetattr(STDIN_FILENO, TCSANOW, &original);
}

/*
 * The shell has the terminal, so to read it or to set its modes would stop us
 * again.  Closing it keeps libedit from doing so too.
 */
static void
abandon_terminal(struct keyboard *keyboard)
{
	if (!keyboard->tty)
		return;
	event_del(keyboard->readable);
	close(STDIN_FILENO);
	keyboard->ended = true;
	keyboard->tty = keyboard->raw = false;
	taken = NULL;
}

void
keyboard_suspend(struct keyboard *keyboard, int self_pidfd)
{
	struct termios current;
	bool saved = taken != NULL && tcgetattr(STDIN_FILENO, &current) == 0;

	keyboard_restore();
	syscall(SYS_pidfd_send_signal, self_pidfd, SIGSTOP, NULL, 0);
	/* After bg, this stops us until fg, or until we are told to end. */
	if (saved && !shutdown_has_begun())
		tcsetattr(STDIN_FILENO, TCSANOW, &current);
	if (shutdown_has_begun())
		abandon_terminal(keyboard);
	else if (saved)
		screen_control(taken, PASTE_ON);
}

bool
keyboard_request(struct keyboard *keyboard)
{
	if (keyboard->readable == NULL) {
		read_some(keyboard);
		return true;
	}
	if (!keyboard->ended)
		event_add(keyboard->readable, NULL);
	return keyboard->ended;
}

void
keyboard_set_aside(struct keyboard *keyboard, struct buf *ahead)
{
	while (!keyboard->ended && keyboard->typed.len <= FRONT_INPUT_MAX &&
	    is_ready())
		read_some(keyboard);
	/* Without raw mode, an unfinished line cannot be read, only dropped. */
	tcflush(STDIN_FILENO, TCIFLUSH);
	if (ahead->len <= FRONT_INPUT_MAX)
		buf_add_str(ahead, buf_str(&keyboard->typed));
	buf_truncate(&keyboard->typed, 0);
}
