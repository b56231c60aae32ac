/* Words for the user: why something failed, and short lists of paths. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "lib/text/escape.h"
#include "lib/text/utf8.h"
#include "tree-proc/tree.h"

#define MENTIONED_MAX 10
#define PATH_SHOWN 256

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
		    "); run \"agentctl prune DAYS\", raise \"limit store\", or put large folders in .gitignore and start a new session");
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
