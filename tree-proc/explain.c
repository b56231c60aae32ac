/* Words for the user: why something failed, and short lists of paths. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "lib/text/escape.h"
#include "lib/text/utf8.h"
#include "tree-proc/tree.h"

#define MENTIONED_MAX 10
#define PATH_SHOWN 256
#define LINE_MAX_BYTES (64 * KIB)
#define NOTE_MAX (12 * KIB)

static void
add_cause(struct tree *tree, int error)
{
	struct buf *out = &tree->error;
	const char *store = tree->setup.store;

	switch (error) {
	case E2BIG:
		buf_add_text(out, "the store is full (limit store ");
		conf_limit_format(out, LIMIT_STORE, tree->store.limit);
		buf_add_text(out,
		    "); raise \"limit store\", or run \"agentctl prune DAYS\"");
		break;
	case ENOSPC:
	case EDQUOT:
		buf_add_text(out,
		    "the disk is full; free some space, for example with \"agentctl prune DAYS\", and try again");
		break;
	case EBADMSG:
		buf_printf(out,
		    "the store is damaged; move %s away to start a new one",
		    store);
		break;
	case EPROTO:
		buf_printf(out,
		    "the store is of another version of agentd; use that version, or move %s away",
		    store);
		break;
	case EFBIG:
		buf_add_text(
		    out, "the file is larger than \"limit workspace\"");
		break;
	case EPIPE:
		buf_add_text(out, "the log cannot be written");
		break;
	case EBUSY:
		buf_add_text(out,
		    "another agentd is using this project's store; try again when it has finished");
		break;
	default:
		buf_printf(out, "%s; check the project, and its store in %s",
		    strerror(error), store);
	}
}

bool
explain_failure(struct tree *tree, const char *what, struct str path)
{
	int error = errno;

	buf_set(&tree->error, str_from(what));
	if (path.len > 0) {
		buf_add_text(&tree->error, " at ");
		escape_line(&tree->error, utf8_head(path, PATH_SHOWN));
	}
	buf_add_text(&tree->error, ": ");
	add_cause(tree, error);
	tree->status = STATUS_FAILED;
	errno = error;
	return false;
}

void
explain_warn(struct tree *tree)
{
	if (tree->error.len > 0 && !tree->cancel)
		worker_notice(&tree->worker, NOTICE_WARNING, "%s",
		    buf_text(&tree->error));
	buf_truncate(&tree->error, 0);
	tree->status = STATUS_OK;
}

void
explain_say(struct tree *tree, const char *format, ...)
{
	struct buf line = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buf_vprintf(&line, format, arguments);
	va_end(arguments);
	worker_send(&tree->worker, PROC_AGENTD,
	    IMSG(
		output, .bytes = str_slice(buf_str(&line), 0, LINE_MAX_BYTES)));
	buf_free(&line);
}

bool
explain_to_model(struct tree *tree, struct str text)
{
	return tree->setup.job == JOB_SESSION && !tree->is_finished &&
	    worker_send(&tree->worker, PROC_POLICY,
		IMSG(note, .text = utf8_head(text, NOTE_MAX)));
}

void
mention_add(struct mention *mention, struct str path, const char *detail)
{
	if (mention->count++ >= MENTIONED_MAX)
		return;
	buf_add_text(&mention->text, mention->count > 1 ? ", " : "");
	escape_line(&mention->text, utf8_head(path, PATH_SHOWN));
	if (detail[0] != '\0')
		buf_printf(&mention->text, " (%s)", detail);
}

const char *
mention_end(struct mention *mention)
{
	if (mention->count > MENTIONED_MAX)
		buf_printf(&mention->text, " and %" PRIu64 " more",
		    mention->count - MENTIONED_MAX);
	return buf_text(&mention->text);
}

void
mention_free(struct mention *mention)
{
	buf_free(&mention->text);
	mention->count = 0;
}
