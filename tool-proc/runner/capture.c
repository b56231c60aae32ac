/* Keeping the head and the tail of output of any length. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "lib/text/escape.h"
#include "lib/text/excerpt.h"
#include "lib/text/utf8.h"
#include "lib/tools/edit.h"
#include "tool-proc/runner/capture.h"

#define HALF (CAPTURE_MAX / 2)
#define KEPT_MAX (2 * CAPTURE_MAX)
/* The most that is given up so as to cut at a line's end. */
#define LINE_END_REACH (4 * KIB)

static void
capture_hash(struct capture *capture, struct str bytes)
{
	if (!capture->unhashed && bytes.len > 0)
		crypto_hash_sha256_update(&capture->hash,
		    (const unsigned char *)bytes.ptr, bytes.len);
}

/* Each half keeps a margin, so that a cut can see what lies beyond it. */
static void
capture_drop_middle(struct capture *capture)
{
	struct buf *kept = &capture->kept;
	size_t half = HALF + 8, end = kept->len - half;

	capture->dropped_lines +=
	    edit_count_lines(str_slice(buf_str(kept), half, end));
	memmove(kept->ptr + half, kept->ptr + end, half);
	buf_truncate(kept, 2 * half);
}

void
capture_add(struct capture *capture, struct str bytes)
{
	if (capture->size + bytes.len > CAPTURE_MAX) {
		if (capture->size <= CAPTURE_MAX) {
			crypto_hash_sha256_init(&capture->hash);
			capture_hash(capture, buf_str(&capture->kept));
		}
		capture_hash(capture, bytes);
	}
	capture->size += bytes.len;
	for (size_t at = 0; at < bytes.len; at += KEPT_MAX) {
		buf_add_str(
		    &capture->kept, str_slice(bytes, at, at + KEPT_MAX));
		if (capture->kept.len > KEPT_MAX)
			capture_drop_middle(capture);
	}
}

void
capture_free(struct capture *capture)
{
	buf_free(&capture->kept);
	*capture = (struct capture){ 0 };
}

static struct str
capture_head(const struct capture *capture)
{
	struct str kept = buf_str(&capture->kept);
	const char *end =
	    memrchr(kept.ptr + HALF - LINE_END_REACH, '\n', LINE_END_REACH);

	return end == NULL ? excerpt_head(kept, HALF - EXCERPT_REACH) :
			     str_slice(kept, 0, (size_t)(end - kept.ptr) + 1);
}

static struct str
capture_tail(const struct capture *capture)
{
	struct str kept = buf_str(&capture->kept), tail = utf8_tail(kept, HALF);
	size_t end = str_find(str_slice(tail, 0, LINE_END_REACH), STR("\n"));

	return end == STR_NONE ? excerpt_tail(kept, HALF - EXCERPT_REACH) :
				 str_slice(tail, end + 1, tail.len);
}

struct str
capture_last_line(const struct capture *capture)
{
	struct str text = str_trim(utf8_tail(buf_str(&capture->kept), HALF));
	size_t start = text.len;

	while (start > 0 && text.ptr[start - 1] != '\n' &&
	    text.ptr[start - 1] != '\r')
		start--;
	return str_slice(text, start, text.len);
}

void
capture_reply(
    const struct capture *capture, struct reply *reply, const char *advice)
{
	unsigned char hash[crypto_hash_sha256_BYTES];
	struct str kept = buf_str(&capture->kept), head, tail;
	crypto_hash_sha256_state state;

	if (capture->size <= CAPTURE_MAX) {
		buf_add_str(&reply->content, kept);
		return;
	}
	head = capture_head(capture);
	tail = capture_tail(capture);
	buf_add_str(&reply->content, head);
	reply_remark(reply,
	    "%" PRIu64 " bytes (%" PRIu64 " lines) cut here; %s",
	    capture->size - head.len - tail.len,
	    capture->dropped_lines +
		edit_count_lines(
		    str_slice(kept, head.len, kept.len - tail.len)),
	    advice);
	buf_add_str(&reply->content, tail);
	if (capture->unhashed)
		return;
	state = capture->hash;
	crypto_hash_sha256_final(&state, hash);
	sodium_bin2hex(
	    reply->full_hash, sizeof(reply->full_hash), hash, sizeof(hash));
	reply->full_size = capture->size;
}

bool
reply_fits(size_t *room, struct str text)
{
	struct buf escaped = { 0 };
	bool fits;

	escape_reveal(&escaped, text);
	if ((fits = escaped.len <= *room))
		*room -= escaped.len;
	buf_free(&escaped);
	return fits;
}

void
reply_clear(struct reply *reply)
{
	buf_free(&reply->content);
	buf_free(&reply->image);
	buf_free(&reply->link);
	*reply = (struct reply){ 0 };
}

void
reply_summarise(struct reply *reply, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reply->summary, sizeof(reply->summary), format, arguments);
	va_end(arguments);
}

void
reply_remark(struct reply *reply, const char *format, ...)
{
	struct buf *content = &reply->content;
	va_list arguments;

	if (content->len > 0 && content->ptr[content->len - 1] != '\n')
		buf_add_byte(content, '\n');
	buf_add_byte(content, '[');
	va_start(arguments, format);
	buf_vprintf(content, format, arguments);
	va_end(arguments);
	buf_add_text(content, "]\n");
}

void
reply_fail(struct reply *reply, const char *format, ...)
{
	va_list arguments;

	reply->outcome = OUTCOME_FAILED;
	va_start(arguments, format);
	buf_vprintf(&reply->content, format, arguments);
	va_end(arguments);
}

void
reply_fail_at(struct reply *reply, struct str path, const char *format, ...)
{
	va_list arguments;

	reply_fail(reply, "%.*s: ", STR_ARG(path.len > 0 ? path : STR(".")));
	va_start(arguments, format);
	buf_vprintf(&reply->content, format, arguments);
	va_end(arguments);
}
