/*
 * Output for the terminal: its size, styles and symbols, and what has gathered.
 */
#include <sys/ioctl.h>

#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#include "agentd/shutdown.h"
#include "agentd/term/screen.h"
#include "lib/text/escape.h"
#include "lib/text/utf8.h"

#define WIDTH_MIN 12
#define DEFERRED_MAX MIB

static const char *const styles[] = {
	[STYLE_PLAIN] = "\033[0m",
	[STYLE_BOLD] = "\033[0;1m",
	[STYLE_DIM] = "\033[0;2m",
	[STYLE_CODE] = "\033[0;36m",
	[STYLE_GOOD] = "\033[0;32m",
	[STYLE_BAD] = "\033[0;31m",
	[STYLE_WARNING] = "\033[0;33m",
	[STYLE_QUESTION] = "\033[0;1;7;33m",
};

static const char *const glyphs[][2] = {
	[GLYPH_CALL] = { "* ", "\u25cf " },
	[GLYPH_FAILED] = { "x ", "\u2717 " },
	[GLYPH_BAR] = { "| ", "\u2502 " },
	[GLYPH_FOLD] = { "\\ ", "\u21aa " },
	[GLYPH_BULLET] = { "- ", "\u2022 " },
	[GLYPH_DOT] = { ", ", " \u00b7 " },
	[GLYPH_MORE] = { "~", "\u2026" },
};

/* Text is UTF-8 whatever the locale; only our own symbols follow it. */
static bool
choose_locale(void)
{
	bool unicode = setlocale(LC_CTYPE, "") != NULL &&
	    strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
	wchar_t wide;

	if (!unicode)
		setlocale(LC_CTYPE, "C.UTF-8");
	/* The converter is loaded on first use. */
	mbrtowc(&wide, "\u00e9", 2, &(mbstate_t){ 0 });
	return unicode;
}

void
screen_init(struct screen *screen, int fd)
{
	struct str term = str_from(getenv("TERM"));

	*screen = (struct screen){ .fd = fd };
	if (!isatty(fd))
		return;
	screen->cursor = term.len > 0 && !str_is(term, "dumb");
	screen->colour =
	    screen->cursor && str_from(getenv("NO_COLOR")).len == 0;
	screen_wrap_for(screen, fd);
}

void
screen_wrap_for(struct screen *screen, int fd)
{
	screen->unicode = choose_locale();
	screen->size_fd = fd;
	screen->width = 80;
	screen->height = 24;
	screen_measure(screen);
}

void
screen_measure(struct screen *screen)
{
	struct winsize size;

	if (screen->width == 0 ||
	    ioctl(screen->size_fd, TIOCGWINSZ, &size) < 0 || size.ws_col == 0)
		return;
	screen->width = size.ws_col > WIDTH_MIN ? size.ws_col : WIDTH_MIN;
	screen->height = size.ws_row > 0 ? size.ws_row : 24;
}

const char *
screen_glyph(const struct screen *screen, enum glyph glyph)
{
	return glyphs[glyph][screen->unicode];
}

unsigned
screen_columns(uint32_t code)
{
	int columns = code < 0x80 ? 1 : wcwidth((wchar_t)code);

	/* The emoji selector widens the symbol before it in some terminals. */
	if (code == 0xfe0f)
		return 1;
	return columns < 0 ? 2 : (unsigned)columns;
}

/* The longest start of the text that fits, and how wide that is. */
static size_t
fit(struct str text, unsigned room, unsigned *used)
{
	size_t at = 0, len;
	uint32_t code;

	*used = 0;
	while ((len = utf8_decode(str_slice(text, at, text.len), &code)) > 0 &&
	    screen_columns(code) <= room - *used) {
		*used += screen_columns(code);
		at += len;
	}
	return at;
}

unsigned
screen_text_columns(struct str inert)
{
	unsigned used;

	fit(inert, UINT32_MAX, &used);
	return used;
}

void
screen_clip(const struct screen *screen, struct buf *out, struct str text,
    unsigned columns)
{
	struct buf inert = { 0 };
	unsigned used;

	escape_line(&inert, text);
	if (columns > 0 && fit(buf_str(&inert), columns, &used) < inert.len) {
		buf_truncate(&inert, fit(buf_str(&inert), columns - 1, &used));
		buf_add_text(&inert, screen_glyph(screen, GLYPH_MORE));
	}
	buf_add_str(out, buf_str(&inert));
	buf_free(&inert);
}

const char *
screen_style(const struct screen *screen, enum style style)
{
	return screen->colour ? styles[style] : "";
}

void
screen_set_style(struct screen *screen, enum style style)
{
	if (screen->colour && style != screen->style)
		buf_add_text(&screen->out, styles[style]);
	screen->style = style;
}

void
screen_put(struct screen *screen, enum style style, struct str inert)
{
	if (inert.len == 0)
		return;
	screen_set_style(screen, style);
	buf_add_str(&screen->out, inert);
	screen->midline = inert.ptr[inert.len - 1] != '\n';
}

void
screen_printf(struct screen *screen, enum style style, const char *format, ...)
{
	struct buf text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buf_vprintf(&text, format, arguments);
	va_end(arguments);
	screen_put(screen, style, buf_str(&text));
	buf_free(&text);
}

void
screen_end_line(struct screen *screen)
{
	if (screen->midline)
		screen_put(screen, STYLE_PLAIN, STR("\n"));
}

void
screen_control(const struct screen *screen, const char *sequence)
{
	if (screen->cursor)
		shutdown_write(screen->fd, str_from(sequence));
}

void
screen_defer(struct screen *screen, void (*work)(void *), void *context)
{
	bool held = screen->held, midline;

	screen_flush(screen);
	midline = screen->midline;
	screen->held = true;
	screen->midline = false;
	work(context);
	screen_end_line(screen);
	screen_set_style(screen, STYLE_PLAIN);
	if (screen->deferred.len <= DEFERRED_MAX)
		buf_add_str(&screen->deferred, buf_str(&screen->out));
	buf_free(&screen->out);
	screen->held = held;
	screen->midline = midline;
}

void
screen_release(struct screen *screen)
{
	screen_end_line(screen);
	screen_put(screen, STYLE_PLAIN, buf_str(&screen->deferred));
	if (screen->deferred.len > DEFERRED_MAX)
		screen_put(screen, STYLE_DIM,
		    STR("agentd: the rest of what came meanwhile is not shown\n"));
	buf_free(&screen->deferred);
}
