/* Finding the name that the model saw in a listing, but spelt differently. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "lib/text/fold.h"
#include "lib/text/utf8.h"
#include "tool-proc/runner/twin.h"

#define ENTRIES_MAX 100000

/* As a JSON string would have it, with no character beyond ASCII. */
static void
add_spelling(struct buf *out, struct str name)
{
	uint32_t code;

	for (size_t len; (len = utf8_decode(name, &code)) > 0;
	     name = str_slice(name, len, name.len)) {
		if (code >= 0x10000)
			buf_printf(out, "\\u%04x\\u%04x", 0xd7c0 + (code >> 10),
			    0xdc00 + (code & 0x3ff));
		else if (code < ' ' || code > '~' || code == '"' ||
		    code == '\\')
			buf_printf(out, "\\u%04x", code);
		else
			buf_add_byte(out, (int)code);
	}
}

static void
explain(struct str twin, struct str name, struct str path, struct reply *reply)
{
	reply_fail_at(
	    reply, path, "no such name, but one that looks the same exists");
	if (!fold_name_missing(&reply->content, ", which has ", twin, name))
		fold_name_missing(
		    &reply->content, ", which lacks ", name, twin);
	if (utf8_valid(twin)) {
		buf_add_text(&reply->content, "; in JSON it is spelt \"");
		add_spelling(&reply->content, twin);
		buf_add_byte(&reply->content, '"');
	} else {
		buf_add_text(&reply->content,
		    "; it is not UTF-8, so reach it with run_bash");
	}
}

bool
twin_explain(int folder, struct str name, struct str path, struct reply *reply)
{
	struct dirent *entry;
	bool found = false;
	DIR *list = NULL;
	int fd = -1;

	if (fold_may_have_twin(name))
		fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd != -1 && (list = fdopendir(fd)) == NULL)
		close(fd);
	for (size_t i = 0; list != NULL && !found && i < ENTRIES_MAX &&
	     (entry = readdir(list)) != NULL;
	     i++) {
		struct str other = str_from(entry->d_name);

		if ((found =
			    fold_equal(other, name) && !str_equal(other, name)))
			explain(other, name, path, reply);
	}
	if (list != NULL)
		closedir(list);
	errno = found ? EEXIST : ENOENT;
	return found;
}
