/*
 * cmocka with the headers that it needs, and running code that may not return.
 */
#ifndef TESTS_UNIT_UNIT_H
#define TESTS_UNIT_UNIT_H

#include <sys/wait.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#include "lib/base/io.h"

#define assert_str(s, literal) assert_true(str_equal(s, STR(literal)))

/* Run body in a child, and check how it exits and what it says. */
static inline void
assert_exits(void (*body)(void), int expected, const char *words)
{
	struct buf said = { 0 };
	int ends[2], status;
	pid_t child;

	assert_int_equal(pipe(ends), 0);
	if ((child = fork()) == 0) {
		dup2(ends[1], STDERR_FILENO);
		body();
		_exit(0);
	}
	close(ends[1]);
	assert_true(io_read_all(ends[0], &said, MIB));
	close(ends[0]);
	assert_int_equal(waitpid(child, &status, 0), child);
	if (!WIFEXITED(status) || WEXITSTATUS(status) != expected ||
	    str_find(buf_str(&said), str_from(words)) == STR_NONE)
		fail_msg("wanted %d and \"%s\"; got %#x and \"%s\"", expected,
		    words, status, buf_text(&said));
	buf_free(&said);
}

#endif
