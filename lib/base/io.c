/* Whole reads and writes, and the clock. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <time.h>
#include <unistd.h>

#include "lib/base/io.h"

/* After a failed read or write: should it be tried again? */
static bool
retry(int fd, short event)
{
	if (errno == EAGAIN) {
		poll(&(struct pollfd){ .fd = fd, .events = event }, 1, -1);
		return true;
	}
	return errno == EINTR;
}

bool
io_read_all(int fd, struct buf *out, size_t max)
{
	size_t start = out->len;

	for (;;) {
		char *end = buf_reserve(out, 16 * KIB);
		ssize_t n = read(fd, end, out->cap - out->len - 1);

		if (n == 0)
			return true;
		if (n < 0 && !retry(fd, POLLIN))
			return false;
		if (n > 0)
			buf_commit(out, (size_t)n);
		if (out->len - start > max) {
			buf_truncate(out, start + max);
			errno = EFBIG;
			return false;
		}
	}
}

bool
io_write_all(int fd, struct str rest)
{
	while (rest.len > 0) {
		ssize_t n = write(fd, rest.ptr, rest.len);

		if (n < 0 && !retry(fd, POLLOUT))
			return false;
		if (n > 0)
			rest = str_slice(rest, (size_t)n, rest.len);
	}
	return true;
}

void
io_nonblock(int fd)
{
	int flags = fcntl(fd, F_GETFL);

	if (flags < 0 || fcntl(fd, F_SETFL, flags | O_NONBLOCK) < 0)
		fatal("descriptor %d: %m", fd);
}

uint64_t
io_now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}
