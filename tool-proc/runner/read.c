/* read_file: numbered lines in bounded memory and time, or an image whole. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/fields.h"
#include "lib/image/image.h"
#include "lib/text/excerpt.h"
#include "lib/tools/edit.h"
#include "lib/tools/tools.h"
#include "tool-proc/runner/beneath.h"
#include "tool-proc/runner/files.h"

#define CHUNK (64 * KIB)
#define SNIFFED (8 * KIB) /* a NUL this early means a binary file */
#define SMALL_FILE MIB    /* read to its end, to count its lines */
#define SCAN_MAX (1024 * MIB)
#define SHOWN_LINE_MAX (8 * KIB)

struct reader {
	uint64_t first, end; /* the lines wanted: first <= n < end */
	uint64_t number;     /* of the line being read */
	uint64_t length;     /* of that line so far */
	struct buf line;     /* its start, if it is wanted */
	bool saw_crlf;
	struct buf *out;
	size_t room; /* left in the result */
};

static bool
reader_wants(const struct reader *reader)
{
	return reader->number >= reader->first && reader->number < reader->end;
}

/* Append the line with its number, or at most its first max bytes. */
static void
reader_add_line(struct reader *reader, size_t max, bool ended)
{
	struct str line = excerpt_head(buf_str(&reader->line), max);
	char text[32], *digit = text + sizeof(text);
	bool cut = line.len < reader->length;

	*--digit = '\t';
	for (uint64_t n = reader->number; n > 0; n /= 10)
		*--digit = (char)('0' + n % 10);
	buf_add(reader->out, digit, (size_t)(text + sizeof(text) - digit));
	if (!cut && ended && str_ends(line, "\r")) {
		reader->saw_crlf = true;
		line.len--;
	}
	buf_add_str(reader->out, line);
	if (cut)
		buf_printf(reader->out,
		    " [%" PRIu64 " more bytes in this line]",
		    reader->length - line.len);
	buf_add_byte(reader->out, '\n');
}

/* The first line that does not fit is where the next call should start. */
static void
reader_show(struct reader *reader, bool ended)
{
	size_t start = reader->out->len;

	reader_add_line(reader, SHOWN_LINE_MAX, ended);
	if (reply_fits(&reader->room,
		str_slice(buf_str(reader->out), start, reader->out->len)))
		return;
	buf_truncate(reader->out, start);
	reader->end = reader->number;
	/* Every call shows a line.  Half fits even if each byte is escaped. */
	if (reader->number == reader->first) {
		reader_add_line(reader, SHOWN_LINE_MAX / 2, ended);
		reader->end++;
	}
}

static void
reader_end_line(struct reader *reader, bool ended)
{
	if (reader_wants(reader)) {
		reader_show(reader, ended);
		buf_truncate(&reader->line, 0);
	}
	reader->number++;
	reader->length = 0;
}

static void
reader_feed(struct reader *reader, struct str bytes)
{
	while (bytes.len > 0) {
		const char *end = memchr(bytes.ptr, '\n', bytes.len);
		size_t length =
		    end != NULL ? (size_t)(end - bytes.ptr) : bytes.len;

		if (reader_wants(reader) &&
		    reader->line.len <= SHOWN_LINE_MAX + EXCERPT_REACH)
			buf_add(&reader->line, bytes.ptr, length);
		reader->length += length;
		if (end != NULL)
			reader_end_line(reader, true);
		bytes = str_slice(bytes, length + 1, bytes.len);
	}
}

/*
 * Take the rest of an image.  One byte past the limit is enough to refuse it.
 */
static void
read_image(int fd, struct str start, struct str path, struct reply *reply)
{
	struct buf bytes = { 0 }, error = { 0 };
	struct image_header header;
	ssize_t count = 0;

	buf_add_str(&bytes, start);
	while (bytes.len <= IMAGE_MAX &&
	    (count = read(fd, buf_reserve(&bytes, CHUNK), CHUNK)) > 0)
		buf_commit(&bytes, (size_t)count);
	if (count == -1) {
		beneath_explain(reply, path);
	} else if (!image_check(&header, buf_str(&bytes), &error)) {
		reply_fail_at(reply, path, "%s", buf_text(&error));
	} else {
		reply_remark(reply,
		    "an image: %s, %" PRIu64 " by %" PRIu64
		    " pixels, %zu bytes",
		    header.type, header.width, header.height, bytes.len);
		reply_summarise(reply, "image, %" PRIu64 "x%" PRIu64,
		    header.width, header.height);
		buf_add_str(&reply->image, buf_str(&bytes));
	}
	buf_free(&bytes);
	buf_free(&error);
}

/* Refuse a binary or UTF-16 file, and step over a byte order mark. */
static bool
reader_begin(
    struct str *bytes, struct str path, off_t size, struct reply *reply)
{
	if (edit_is_utf16(*bytes))
		reply_fail_at(reply, path, EDIT_UTF16_ADVICE);
	else if (str_has_byte(str_slice(*bytes, 0, SNIFFED), '\0'))
		reply_fail_at(reply, path,
		    "a binary file of %jd bytes; examine it with run_bash",
		    (intmax_t)size);
	else if (str_starts(*bytes, EDIT_BOM))
		*bytes = str_slice(*bytes, strlen(EDIT_BOM), bytes->len);
	return reply->outcome == OUTCOME_DONE;
}

/* True if it reached the end of the file. */
static bool
reader_scan(struct reader *reader, int fd, struct str path, off_t size,
    struct reply *reply)
{
	char chunk[CHUNK];
	size_t scanned = 0;
	ssize_t n;

	while ((n = read(fd, chunk, sizeof(chunk))) > 0) {
		struct str bytes = { chunk, (size_t)n };

		if (scanned >= SCAN_MAX ||
		    (scanned >= SMALL_FILE && reader->number >= reader->end))
			break;
		if (scanned == 0 && image_type(bytes) != NULL) {
			read_image(fd, bytes, path, reply);
			break;
		}
		if (scanned == 0 && !reader_begin(&bytes, path, size, reply))
			break;
		reader_feed(reader, bytes);
		scanned += (size_t)n;
	}
	if (n == -1) {
		reply_clear(reply);
		beneath_explain(reply, path);
		return false;
	}
	if (reader->length > 0)
		reader_end_line(reader, false);
	return n == 0;
}

static void
reader_reply(const struct reader *reader, bool whole, struct reply *reply)
{
	uint64_t lines = reader->number - 1;
	uint64_t shown = edit_count_lines(buf_str(reader->out));

	if (!whole && reader->number < reader->end)
		reply_remark(reply,
		    "only the first %zu MiB are read; use run_bash for the rest",
		    SCAN_MAX / MIB);
	else if (!whole)
		reply_remark(reply,
		    "more lines follow; continue with offset=%" PRIu64,
		    reader->end);
	else if (lines >= reader->end)
		reply_remark(reply,
		    "%" PRIu64 " lines in all; continue with offset=%" PRIu64,
		    lines, reader->end);
	else if (lines == 0)
		reply_remark(reply, "the file is empty");
	else if (lines < reader->first)
		reply_fail(reply,
		    "offset %" PRIu64
		    " is past the last line, which is %" PRIu64,
		    reader->first, lines);
	if (reader->saw_crlf)
		reply_remark(reply, "lines end in CRLF, which edit_file keeps");
	if (reply->outcome == OUTCOME_DONE)
		reply_summarise(
		    reply, "%" PRIu64 " line%s", shown, shown == 1 ? "" : "s");
}

void
files_read_lines(struct reply *reply, const struct request *request)
{
	struct reader reader = {
		.number = 1, .out = &reply->content, .room = CAPTURE_MAX
	};
	struct stat status;
	bool whole;
	int fd;

	fd = request_open(request, &status, reply);
	if (fd == -1)
		return;
	reader.first =
	    (uint64_t)fields_integer(request->arguments, "offset", 1);
	reader.end = reader.first +
	    (uint64_t)fields_integer(
		request->arguments, "limit", TOOL_LINES_DEFAULT);
	whole = reader_scan(&reader, fd, request->path, status.st_size, reply);
	if (reply->outcome == OUTCOME_DONE && reply->image.len == 0)
		reader_reply(&reader, whole, reply);
	close(fd);
	buf_free(&reader.line);
}

/* Only a hint, so it does not matter that this lookup may follow a link. */
bool
files_read_is_slow(const struct request *request)
{
	char *path = str_dup(request->path);
	struct stat status;
	bool slow = fstatat(request->project, path, &status, 0) == 0 &&
	    status.st_size > (off_t)SMALL_FILE;

	free(path);
	return slow;
}
