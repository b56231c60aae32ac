/* Which entries have images, and when an image leaves the conversation. */
#include "lib/base/fields.h"
#include "llm-proc/history.h"

#define TOO_MANY "later images have taken its place"

bool
history_add_image(struct history *history, struct str source, struct str base64,
    struct buf *error)
{
	struct images *waiting = &history->waiting;

	if (!images_add(waiting, source, base64, error)) {
		images_note_absence(
		    &history->waiting_notes, source, buf_text(error));
		return false;
	}
	while (waiting->count > IMAGES_COUNT_MAX ||
	    waiting->bytes > IMAGES_BYTES_MAX)
		images_drop_first(waiting, &history->waiting_notes, TOO_MANY);
	return true;
}

void
history_take_images(struct history *history, struct entry *entry)
{
	struct buf content = { 0 };

	entry->images = history->waiting;
	history->waiting = (struct images){ 0 };
	if (history->waiting_notes.len == 0)
		return;
	buf_set(&content, fields_string(buf_str(&entry->fields), "content"));
	buf_printf(&content, "\n%s", buf_text(&history->waiting_notes));
	history_set_content(entry, buf_str(&content));
	buf_free(&history->waiting_notes);
	buf_free(&content);
}

void
history_drop_images(struct entry *entry, size_t count, const char *why)
{
	struct buf content = { 0 };

	if (count == 0)
		return;
	buf_set(&content, fields_string(buf_str(&entry->fields), "content"));
	while (count-- > 0)
		images_drop_first(&entry->images, &content, why);
	history_set_content(entry, buf_str(&content));
	buf_free(&content);
}

static size_t
after_last_reply(const struct history *history)
{
	size_t at = history->count;

	while (at > 0 && history->entries[at - 1].kind != ENTRY_REPLY)
		at--;
	return at;
}

/*
 * The oldest go.  Any change spoils the server's cache, so those that the model
 * has seen go until half of the room is free.
 */
void
history_bound_images(struct history *history)
{
	size_t count = 0, bytes = 0, seen = after_last_reply(history);

	for (size_t i = 0; i < history->count; i++) {
		count += history->entries[i].images.count;
		bytes += history->entries[i].images.bytes;
	}
	if (count <= IMAGES_COUNT_MAX && bytes <= IMAGES_BYTES_MAX)
		return;
	for (size_t i = 0; i < history->count; i++) {
		struct entry *entry = &history->entries[i];
		size_t share = i < seen ? 2 : 1;

		while (entry->images.count > 0 &&
		    (count > IMAGES_COUNT_MAX / share ||
			bytes > IMAGES_BYTES_MAX / share)) {
			count--;
			bytes -= entry->images.each[0].data.len;
			history_drop_images(entry, 1, TOO_MANY);
		}
	}
	history_revise(history);
}

size_t
history_count_images(const struct history *history, bool only_new)
{
	size_t count = 0;

	for (size_t i = only_new ? after_last_reply(history) : 0;
	     i < history->count; i++)
		count += history->entries[i].images.count;
	return count;
}

void
history_reject_images(struct history *history, bool only_new)
{
	for (size_t i = only_new ? after_last_reply(history) : 0;
	     i < history->count; i++)
		history_drop_images(&history->entries[i],
		    history->entries[i].images.count,
		    "the model server refused it");
	history_revise(history);
}
