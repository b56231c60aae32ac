/* Reading a log from a descriptor, one line in memory at a time. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "audit-proc/scan.h"

#define READ_SIZE (64 * KIB)
#define TAIL_SIZE (4 * KIB) /* more than any session_end */

off_t
scan_size(int fd)
{
	off_t size = lseek(fd, 0, SEEK_END);

	if (size < 0)
		fatal_status(STATUS_USAGE, "a log must be a regular file: %m");
	return size;
}

void
scan_init(struct scan *scan, int fd, off_t end, struct str session)
{
	*scan = (struct scan){ .fd = fd, .end = end };
	chain_init(&scan->chain, session);
}

void
scan_free(struct scan *scan)
{
	buf_free(&scan->pending);
	chain_free(&scan->chain);
}

static bool
read_more(struct scan *scan)
{
	off_t left = scan->end - scan->offset;
	size_t wanted = left < (off_t)READ_SIZE ? (size_t)left : READ_SIZE;
	ssize_t n;

	buf_consume(&scan->pending, scan->taken);
	scan->taken = 0;
	n = pread(scan->fd, buf_reserve(&scan->pending, wanted), wanted,
	    scan->offset);
	if (n < 0)
		fatal("cannot read the log: %m");
	buf_commit(&scan->pending, (size_t)n);
	scan->offset += n;
	return n > 0;
}

static bool
next_line(struct scan *scan, struct str *line, bool *terminated)
{
	const char *newline = NULL;
	size_t searched = 0;

	do {
		*line =
		    str_slice(buf_str(&scan->pending), scan->taken, SIZE_MAX);
		if (line->len > searched)
			newline = memchr(
			    line->ptr + searched, '\n', line->len - searched);
		searched = line->len;
	} while (
	    newline == NULL && searched <= RECORD_LINE_MAX && read_more(scan));
	*line = str_slice(buf_str(&scan->pending), scan->taken, SIZE_MAX);
	*terminated = newline != NULL;
	if (*terminated)
		line->len = (size_t)(newline - line->ptr);
	if (line->len > RECORD_LINE_MAX) {
		chain_fail(&scan->chain,
		    "altered at line %" PRIu64 ": it is longer than %zu MiB",
		    scan->chain.lines + 1, RECORD_LINE_MAX / MIB);
		return false;
	}
	scan->taken += line->len + *terminated;
	return *terminated || line->len > 0;
}

bool
scan_next(struct scan *scan, struct record *record)
{
	struct str line;
	bool terminated;

	while (next_line(scan, &line, &terminated)) {
		if (chain_check(&scan->chain, line, terminated, record))
			return true;
	}
	chain_finish(&scan->chain);
	return false;
}

void
scan_verify(struct scan *scan)
{
	struct record record;

	while (scan->chain.problem.len == 0 && scan_next(scan, &record))
		continue;
}

bool
scan_has_ended(int fd)
{
	struct scan scan;
	struct record record;
	bool ended;

	scan_init(&scan, fd, scan_size(fd), STR(""));
	if (scan.end > (off_t)TAIL_SIZE)
		scan.offset = scan.end - (off_t)TAIL_SIZE;
	while (scan_next(&scan, &record))
		continue;
	ended = scan.chain.ended && scan.chain.torn == 0;
	scan_free(&scan);
	return ended;
}
