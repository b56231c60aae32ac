/* Opening the file that a call names. */
#include <sys/mman.h>

#include <unistd.h>

#include "lib/base/io.h"
#include "tool-proc/runner/beneath.h"
#include "tool-proc/runner/files.h"

/* Given content has no name, and no command may look into the runner. */
int
request_open(
    const struct request *request, struct stat *status, struct reply *reply)
{
	int fd;

	if (!request->has_given)
		return beneath_open_file(
		    request->project, request->path, status, reply);
	fd = memfd_create("given", MFD_CLOEXEC);
	if (fd != -1 && io_write_all(fd, request->given) &&
	    lseek(fd, 0, SEEK_SET) == 0 && fstat(fd, status) == 0)
		return fd;
	beneath_explain(reply, request->path);
	close(fd);
	return -1;
}
