/* Whole reads and writes, and the clock. */
#ifndef LIB_BASE_IO_H
#define LIB_BASE_IO_H

#include "lib/base/buf.h"

/* Append up to end of file.  False with errno set; EFBIG past max bytes. */
bool io_read_all(int fd, struct buf *, size_t max);
/* Write everything, waiting if fd does not block.  False with errno set. */
bool io_write_all(int fd, struct str);
void io_nonblock(int fd);
uint64_t io_now_ms(void); /* monotonic */

#endif
