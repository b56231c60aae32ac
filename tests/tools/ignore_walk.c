/*
 * For tests that compare lib/ignore with git.  Prints each file beneath the
 * current folder that is not ignored, followed by a NUL.
 */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/path/ignore.h"

static void
walk(struct ignore *outer, int fd, const char *folder)
{
	int file = openat(fd, ".gitignore", O_RDONLY);
	DIR *listing = fdopendir(fd);
	struct buf text = { 0 };
	struct ignore *ignore;
	struct dirent *entry;

	if (listing == NULL || (file != -1 && !io_read_all(file, &text, MIB)))
		fatal("%s: %m", folder);
	ignore = file != -1 ?
	    ignore_push(outer, str_from(folder), buf_str(&text)) :
	    ignore_hold(outer);
	while ((entry = readdir(listing)) != NULL) {
		struct str name = str_from(entry->d_name);
		char *path;

		if (str_is(name, ".") || str_is(name, "..") ||
		    str_is(name, ".git"))
			continue;
		path = xasprintf(
		    "%s%s%s", folder, *folder != '\0' ? "/" : "", name.ptr);
		if (!ignore_entry(
			ignore, str_from(path), entry->d_type == DT_DIR)) {
			if (entry->d_type == DT_DIR)
				walk(ignore, openat(fd, name.ptr, O_RDONLY),
				    path);
			else
				printf("%s%c", path, '\0');
		}
		free(path);
	}
	ignore_release(ignore);
	buf_free(&text);
	closedir(listing);
	if (file != -1)
		close(file);
}

int
main(void)
{
	walk(NULL, open(".", O_RDONLY), "");
	return 0;
}
