/* Fatal errors, and allocation that cannot fail. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/diag.h"
#include "lib/base/io.h"

void (*fatal_hook)(void);

/* Allocates nothing, since memory may be what ran out. */
PRINTF(1, 0) static void report(const char *format, va_list arguments)
{
	void (*hook)(void) = fatal_hook;
	char text[8 * KIB], line[4 * sizeof(text) + 128];
	size_t len;

	vsnprintf(text, sizeof(text), format, arguments);
	fatal_hook = NULL;
	if (hook != NULL)
		hook();
	len = (size_t)snprintf(
	    line, sizeof(line), "%.100s: ", program_invocation_short_name);
	/* A path in the message must not drive the supervisor's terminal. */
	for (const unsigned char *at = (unsigned char *)text; *at != '\0';
	     at++) {
		bool c1 = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0;

		at += c1;
		if (c1 || *at == 0x7f ||
		    (*at < ' ' && *at != '\n' && *at != '\t'))
			len += (size_t)snprintf(
			    line + len, sizeof(line) - len, "\\x%02x", *at);
		else
			line[len++] = (char)*at;
	}
	line[len++] = '\n';
	io_write_all(STDERR_FILENO, (struct str){ line, len });
}

void
fatal(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	report(format, arguments);
	va_end(arguments);
	_exit(STATUS_FAILED);
}

void
fatal_status(enum status status, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	report(format, arguments);
	va_end(arguments);
	_exit(status);
}

static void *
checked(void *memory)
{
	if (memory == NULL)
		fatal("out of memory");
	return memory;
}

void *
xmalloc(size_t size)
{
	return checked(malloc(size > 0 ? size : 1));
}

void *
xcalloc(size_t count, size_t size)
{
	return checked(calloc(count > 0 ? count : 1, size > 0 ? size : 1));
}

void *
xreallocarray(void *memory, size_t count, size_t size)
{
	return checked(
	    reallocarray(memory, count > 0 ? count : 1, size > 0 ? size : 1));
}

char *
xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *
xasprintf(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	return checked(text);
}
