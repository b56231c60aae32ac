/* Writing to syslog from a confined process. */
#include <sys/socket.h>
#include <sys/un.h>

#include <errno.h>
#include <paths.h>
#include <syslog.h>
#include <unistd.h>

#include "lib/base/buf.h"
#include "lib/base/system_log.h"

static int
connect_as(int type)
{
	static const struct sockaddr_un address = { AF_UNIX, _PATH_LOG };
	int fd = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 ||
	    connect(fd, (const struct sockaddr *)&address, sizeof(address)) ==
		0)
		return fd;
	close(fd);
	return -1;
}

int
system_log_connect(void)
{
	int fd = connect_as(SOCK_DGRAM);

	return fd < 0 && errno == EPROTOTYPE ? connect_as(SOCK_STREAM) : fd;
}

bool
system_log(int fd, const char *program, const char *format, ...)
{
	struct buf text = { 0 };
	va_list arguments;
	bool written;

	buf_printf(&text, "<%d>%s[%d]: ", LOG_AUTHPRIV | LOG_INFO, program,
	    (int)getpid());
	va_start(arguments, format);
	buf_vprintf(&text, format, arguments);
	va_end(arguments);
	buf_add_byte(&text, '\n');
	written = write(fd, text.ptr, text.len) >= 0;
	buf_free(&text);
	return written;
}
