/* Read and append to a session's journal.  Its folder is its writer's lock. */
#include <sys/file.h>

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "tree-proc/folder.h"
#include "tree-proc/journal.h"

#define JOURNAL_MAX (64 * MIB)
#define LOCK_WAIT_MS 60000
#define LOCK_RETRY_MS 5

static bool
end_step(struct journal *journal, const struct journal_record *record)
{
	if (!journal->is_open)
		return false;
	journal->is_open = false;
	journal->open.after = record->hash;
	if (record->value > 0) {
		journal->steps = xreallocarray(
		    journal->steps, journal->count + 1, sizeof(struct step));
		journal->steps[journal->count++] = journal->open;
	}
	return true;
}

static bool
move_step(struct journal *journal, const struct journal_record *record,
    enum step_state state)
{
	struct step *step;

	if (record->number >= journal->count)
		return false;
	step = &journal->steps[record->number];
	step->state = state;
	step->untold = true;
	if (record->kind == JOURNAL_UNDOING)
		journal->undos = step->undo = record->value;
	return true;
}

static bool
apply(struct journal *journal, const struct journal_record *record)
{
	switch (record->kind) {
	case JOURNAL_RULES:
		journal->rules = record->hash;
		return journal->has_rules = true;
	case JOURNAL_BEGIN:
		journal->open = (struct step){ .turn = record->number,
			.kind = (enum step_kind)record->value,
			.before = record->hash };
		return journal->is_open = record->value <= STEP_GIT;
	case JOURNAL_END:
		return end_step(journal, record);
	case JOURNAL_UNDOING:
	case JOURNAL_REDOING:
		return move_step(journal, record, STEP_PARTIAL);
	case JOURNAL_UNDONE:
		return move_step(journal, record, STEP_UNDONE);
	case JOURNAL_REDONE:
		return move_step(journal, record, STEP_APPLIED);
	case JOURNAL_TOLD:
		for (size_t i = 0; i < journal->count; i++)
			journal->steps[i].untold = false;
		return true;
	case JOURNAL_WAITING:
		journal->has_waiting = record->value > 0;
		journal->waiting = record->hash;
		return true;
	case JOURNAL_EVICTED:
		journal->count = 0;
		return journal->evicted = true;
	}
	return false;
}

bool
journal_decode(struct journal *journal, struct str records)
{
	struct cursor all = { .rest = records };

	while (all.rest.len >= JOURNAL_RECORD) {
		struct cursor one = { .rest =
					  cursor_bytes(&all, JOURNAL_RECORD) };
		struct journal_record record;

		if (!seal_check(&one.rest))
			return all.rest.len == 0;
		record.kind = (enum journal_kind)cursor_uint(&one, 1);
		record.number = cursor_uint(&one, 8);
		record.value = cursor_uint(&one, 8);
		record.hash = hash_take(&one);
		if (!apply(journal, &record))
			return false;
		journal->size += JOURNAL_RECORD;
	}
	return true;
}

void
journal_encode(struct buf *out, const struct journal_record *record)
{
	size_t start = out->len;

	buf_add_uint(out, record->kind, 1);
	buf_add_uint(out, record->number, 8);
	buf_add_uint(out, record->value, 8);
	buf_add(out, record->hash.bytes, HASH_BYTES);
	seal_add(out, start);
}

/* Wait, since the agentd-tree of a killed session may still hold the lock. */
static bool
lock(int folder, uint64_t wait_ms)
{
	uint64_t deadline = io_now_ms() + wait_ms;

	while (flock(folder, LOCK_EX | LOCK_NB) < 0) {
		if (errno != EWOULDBLOCK)
			return false;
		if (io_now_ms() >= deadline) {
			errno = EBUSY;
			return false;
		}
		poll(NULL, 0, LOCK_RETRY_MS);
	}
	return true;
}

static bool
open_files(struct journal *journal, int sessions, const char *session,
    enum journal_access access)
{
	int flags = O_NOFOLLOW | O_CLOEXEC;

	journal->folder = access == JOURNAL_WRITE ?
	    folder_ensure(sessions, session) :
	    openat(sessions, session, O_RDONLY | O_DIRECTORY | flags);
	if (journal->folder < 0 ||
	    (access != JOURNAL_READ &&
		!lock(journal->folder,
		    access == JOURNAL_WRITE ? LOCK_WAIT_MS : 0)))
		return false;
	journal->fd = openat(journal->folder, "journal",
	    flags | (access == JOURNAL_READ ? O_RDONLY : O_RDWR | O_CREAT),
	    0600);
	return journal->fd >= 0;
}

bool
journal_open(struct journal *journal, int store, const char *session,
    enum journal_access access)
{
	struct buf records = { 0 };
	int sessions = access == JOURNAL_WRITE ?
	    folder_ensure(store, "sessions") :
	    openat(store, "sessions", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	bool ok;

	*journal = JOURNAL_CLOSED;
	ok = sessions >= 0 && open_files(journal, sessions, session, access) &&
	    io_read_all(journal->fd, &records, JOURNAL_MAX);
	if (ok && !journal_decode(journal, buf_str(&records))) {
		errno = EBADMSG;
		ok = false;
	}
	if (!ok)
		journal_close(journal);
	folder_release(sessions);
	buf_free(&records);
	return ok;
}

static bool
add_records(
    struct journal *journal, const struct journal_record *records, size_t count)
{
	struct buf bytes = { 0 };
	bool ok;

	for (size_t i = 0; i < count; i++)
		journal_encode(&bytes, &records[i]);
	ok = folder_write_at(journal->fd, buf_str(&bytes), journal->size) &&
	    fdatasync(journal->fd) == 0 &&
	    (journal->size > 0 || fsync(journal->folder) == 0) &&
	    journal_decode(journal, buf_str(&bytes));
	buf_free(&bytes);
	return ok;
}

bool
journal_add(struct journal *journal, const struct journal_record *record)
{
	return add_records(journal, record, 1);
}

bool
journal_add_step(
    struct journal *journal, const struct step *step, uint64_t changes)
{
	struct journal_record records[] = {
		{ JOURNAL_BEGIN, step->turn, step->kind, step->before },
		{ JOURNAL_END, step->turn, changes, step->after },
	};

	return add_records(journal, records, NITEMS(records));
}

void
journal_close(struct journal *journal)
{
	folder_release(journal->fd);
	folder_release(journal->folder);
	free(journal->steps);
	*journal = JOURNAL_CLOSED;
}
