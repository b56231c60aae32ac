/*
 * The project's earlier prompts: a private file of entries, each ending in NUL.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "agentd/term/editor.h"
#include "lib/base/io.h"

#define ENTRIES_MAX 1000
#define ENTRY_MAX (4 * KIB)
#define FILE_MAX (256 * KIB) /* past this, the older half is dropped */

static void
remember(struct editor *editor, struct str entry)
{
	char *text = str_dup(entry);
	HistEvent event;

	history(editor->history, &event, H_ENTER, text);
	free(text);
}

/* History is a convenience, so trouble with its file is passed over. */
void
editor_history_load(struct editor *editor, const char *path)
{
	struct buf file = { 0 };
	struct str rest, entry;
	HistEvent event;
	int fd;

	history(editor->history, &event, H_SETSIZE, ENTRIES_MAX);
	history(editor->history, &event, H_SETUNIQUE, 1);
	if (path == NULL ||
	    (fd = open(path,
		 O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)) <
		0)
		return;
	editor->history_fd = fd;
	io_read_all(fd, &file, 16 * FILE_MAX);
	rest = buf_str(&file);
	if (file.len > FILE_MAX && ftruncate(fd, 0) == 0) {
		while (rest.len > FILE_MAX / 2)
			str_split(&rest, '\0', &entry);
		io_write_all(fd, rest);
	}
	while (str_split(&rest, '\0', &entry))
		remember(editor, entry);
	buf_free(&file);
}

/* As in shells, a line that starts with a space is kept out. */
bool
editor_history_add(struct editor *editor, struct str line)
{
	if (editor->line == NULL || line.len > ENTRY_MAX ||
	    str_trim(line).len == 0 || str_starts(line, " "))
		return false;
	remember(editor, line);
	return true;
}

void
editor_history_save(const struct editor *editor, struct str line)
{
	struct buf entry = { 0 };

	buf_set(&entry, line);
	buf_add_byte(&entry, '\0');
	if (editor->line != NULL && editor->history_fd >= 0)
		io_write_all(editor->history_fd, buf_str(&entry));
	buf_free(&entry);
}
