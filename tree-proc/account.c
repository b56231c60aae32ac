/*
 * The account of a turn: what crossed, what waits and why, and what settles it.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/fields.h"
#include "lib/text/escape.h"
#include "lib/text/json.h"
#include "lib/text/utf8.h"
#include "tree-proc/gate/gate.h"

#define FILES_BYTES (128 * KIB)
#define LINES_BYTES (64 * KIB)
#define LINE_BYTES (4 * KIB)
/* For one record, which may have only so many values. */
#define LOGGED_BYTES MIB
#define LOGGED_FILES 4000
_Static_assert(
    LOGGED_FILES * 4 + 64 < JSON_RECORD_VALUES_MAX, "each file has four");
#define FOLDERS_SHOWN 6
#define NAMES_SHOWN 3
#define NAME_BYTES 200

struct account {
	struct tree *tree;
	bool skips_waiting;
	struct buf lines;
	struct buf note; /* for the model */
};

/* The changes in one ignored folder. */
struct group {
	const struct change *first;
	size_t count;
	bool runs_unseen;
};

static const char *
verb_of(const struct change *change)
{
	return !change->has_old ? "added" :
	    !change->has_new    ? "deleted" :
				  "modified";
}

static bool
is_folder(const struct change *change)
{
	return node_is_folder(change->has_new ? &change->new : &change->old);
}

static void
add_file(struct buf *files, const struct change *change, bool with_reason)
{
	char *path =
	    xasprintf("%s%s", change->path, is_folder(change) ? "/" : "");
	struct buf item = { 0 };

	fields_add_text(&item, "path", path);
	fields_add_text(&item, "change", verb_of(change));
	if (with_reason && change->hold != HOLD_NONE)
		fields_add_text(&item, "reason", holds_reason(change->hold));
	fields_add_object(files, "", buf_str(&item));
	buf_free(&item);
	free(path);
}

/* A long list takes several records, so that the log names every change. */
bool
account_log(struct tree *tree, const char *event, const struct changes *changes,
    bool chosen)
{
	size_t i = 0;
	bool ok;

	do {
		struct buf fields = { 0 }, files = { 0 };

		for (size_t count = 0; i < changes->count &&
		     count < LOGGED_FILES && files.len < LOGGED_BYTES;
		     i++) {
			if ((!chosen || changes->each[i].chosen) &&
			    changes_is_notable(changes, i)) {
				add_file(&files, &changes->each[i], true);
				count++;
			}
		}
		fields_add_integer(&fields, "turn", (int64_t)tree->turn);
		fields_add_array(&fields, "files", buf_str(&files));
		buf_free(&files);
		ok = worker_log(&tree->worker, event, &fields);
	} while (ok && i < changes->count);
	errno = EPIPE;
	return ok;
}

/* Add a line.  words are what follows the verb in its command. */
static void
add_line(struct account *account, bool waits, const char *verb,
    const char *words, struct str text)
{
	const struct tree *tree = account->tree;
	struct buf item = { 0 }, command = { 0 };

	text = utf8_head(text, LINE_BYTES);
	if (waits)
		buf_printf(&account->note, "%.*s\n", STR_ARG(text));
	if (waits && account->skips_waiting)
		return;
	if (verb != NULL && (tree->setup.flags & FLAG_INTERACTIVE) != 0 &&
	    !tree->is_finished)
		buf_printf(&command, "/%s%s", verb, words);
	else if (verb != NULL)
		buf_printf(
		    &command, "agentctl %s %s%s", verb, tree->session, words);
	fields_add_string(&item, "text", text);
	fields_add_bool(&item, "waits", waits);
	if (verb != NULL)
		fields_add_string(&item, "command", buf_str(&command));
	if (account->lines.len < LINES_BYTES)
		fields_add_object(&account->lines, "", buf_str(&item));
	buf_free(&item);
	buf_free(&command);
}

void
account_add(struct account *account, bool waits, const char *verb,
    const char *words, const char *format, ...)
{
	struct buf text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buf_vprintf(&text, format, arguments);
	va_end(arguments);
	add_line(account, waits, verb, words, buf_str(&text));
	buf_free(&text);
}

/* Python reads these as it starts, and PATH often has such a folder in it. */
static bool
runs_unseen(const struct change *change)
{
	struct str path = str_from(change->path), name = path_name(path);
	struct str folder = path_name(path_parent(path));

	return change->has_new && !is_folder(change) &&
	    (str_ends(name, ".pth") || str_starts(name, "sitecustomize") ||
		str_starts(name, "usercustomize") ||
		str_is(name, "pyvenv.cfg") || str_is(folder, ".bin") ||
		str_is(folder, "bin"));
}

void
account_folder(struct buf *out, const struct change *first, size_t count)
{
	struct changes all = { (struct change *)first, count, count };
	size_t total = 0, unseen = 0, named = 0;

	for (size_t i = 0; i < count; i++) {
		total += changes_is_notable(&all, i);
		unseen += runs_unseen(&first[i]);
	}
	escape_line(out,
	    utf8_head((struct str){ first->path, first->ignored }, NAME_BYTES));
	buf_printf(out, "/, %zu change%s", total, total == 1 ? "" : "s");
	if (unseen > 0)
		buf_printf(out, ", of which %zu can run unseen", unseen);
	/* .pth files come before the programs of the many packages. */
	for (int round = 0; round < 3; round++) {
		for (size_t i = 0; i < count && named < NAMES_SHOWN; i++) {
			struct str name = str_slice(str_from(first[i].path),
			    first->ignored + 1, SIZE_MAX);
			int rank = !runs_unseen(&first[i])     ? 2 :
			    str_ends(path_parent(name), "bin") ? 1 :
								 0;

			if (rank != round || name.len == 0 ||
			    !changes_is_notable(&all, i))
				continue;
			buf_add_text(out, named++ == 0 ? ": " : ", ");
			escape_line(out, utf8_head(name, NAME_BYTES));
		}
	}
	if (named > 0 && named < total)
		buf_add_text(out, ", ...");
}

static int
compare_groups(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	if (a->runs_unseen != b->runs_unseen)
		return a->runs_unseen ? -1 : 1;
	return a->first < b->first ? -1 : 1;
}

static void
describe_ignored(struct account *account, const struct changes *crossed)
{
	struct group *groups = xcalloc(crossed->count + 1, sizeof(*groups));
	struct mention files = { 0 }, rest = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < crossed->count; i++) {
		const struct change *change = &crossed->each[i];
		struct group *last = &groups[count > 0 ? count - 1 : 0];

		if (change->ignored == 0)
			continue;
		if (change->path[change->ignored] == '\0' &&
		    !is_folder(change)) {
			mention_add(&files, str_from(change->path), "");
			continue;
		}
		if (count == 0 || last->first + last->count != change ||
		    !path_under(change->path,
			(struct str){
			    last->first->path, last->first->ignored }))
			(last = &groups[count++])->first = change;
		last->count++;
		last->runs_unseen |= runs_unseen(change);
	}
	qsort(groups, count, sizeof(*groups), compare_groups);
	for (size_t i = 0; i < count; i++) {
		const struct change *first = groups[i].first;
		struct buf text = { 0 };

		if (i >= FOLDERS_SHOWN) {
			mention_add(&rest,
			    (struct str){ first->path, first->ignored }, "");
			continue;
		}
		account_folder(&text, first, groups[i].count);
		account_add(
		    account, false, NULL, "", "in ignored %s", text.ptr);
		buf_free(&text);
	}
	if (rest.count > 0)
		account_add(account, false, NULL, "",
		    "in other ignored folders: %s", mention_end(&rest));
	if (files.count > 0)
		account_add(account, false, NULL, "", "ignored files: %s",
		    mention_end(&files));
	mention_free(&rest);
	mention_free(&files);
	free(groups);
}

bool
account_is_plain_word(struct str word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyz"
				    "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._/+-";

	return word.len > 0 && word.len < NAME_BYTES && word.ptr[0] != '-' &&
	    strspn(word.ptr, plain) >= word.len;
}

/* Files that go with commits are settled by the command on git's line. */
static const char *
settling_verb(enum hold hold)
{
	if (hold == HOLD_WHOLE)
		return NULL;
	return hold == HOLD_UNSTORED ? "discard" : "apply";
}

static void
describe_hold(struct account *account, enum hold hold)
{
	const struct changes *waiting = &account->tree->waiting;
	struct mention names = { 0 };
	struct buf words = { 0 }, text = { 0 };
	struct str last = { 0 };
	bool fits = true;

	for (size_t i = 0; i < waiting->count; i++) {
		const struct change *change = &waiting->each[i];
		struct str name = str_from(change->path);
		bool is_named = hold != HOLD_NONE && hold <= HOLD_NOT_COPIED;
		size_t len = is_named ? change->unit : change->ignored;

		if (change->hold != hold || !changes_is_notable(waiting, i))
			continue;
		name.len = len > 0 ? len : name.len;
		if (str_equal(name, last))
			continue;
		last = name;
		mention_add(&names,
		    (struct str){
			name.ptr, name.len + (name.ptr[name.len] == '/') },
		    "");
		fits = fits && account_is_plain_word(name) &&
		    names.count <= NAMES_SHOWN;
		if (fits)
			buf_printf(&words, " %.*s", STR_ARG(name));
	}
	if (hold == HOLD_NONE)
		buf_printf(&text, "not applied yet: %s", mention_end(&names));
	else
		buf_printf(&text, "waits, as %s: %s", holds_reason(hold),
		    mention_end(&names));
	if (names.count > 0)
		add_line(account, true, settling_verb(hold),
		    hold == HOLD_NONE || hold == HOLD_FAILED ? "" :
			fits ? buf_text(&words) :
			       " PATH",
		    buf_str(&text));
	mention_free(&names);
	buf_free(&words);
	buf_free(&text);
}

/* Only when it is not what the model last heard. */
static void
tell_model(struct tree *tree, const struct buf *waiting)
{
	uint64_t digest = waiting->len > 0 ? str_hash(0, buf_str(waiting)) : 0;
	char *text = xasprintf(
	    "This work of yours has not reached the user's tree, though it works in your copy. The user was told:\n%s",
	    buf_text(waiting));

	if (digest != tree->waiting_told)
		explain_to_model(tree,
		    digest != 0 ?
			str_from(text) :
			STR("None of your work waits any longer: it was applied or discarded."));
	tree->waiting_told = digest;
	free(text);
}

void
account_send(struct tree *tree, bool with_waiting)
{
	struct changes *crossed = &tree->crossed;
	struct account account = { .tree = tree,
		.skips_waiting = !with_waiting };
	struct buf files = { 0 };
	uint64_t total = 0;

	changes_merge(crossed);
	for (size_t i = 0; i < crossed->count; i++) {
		if (crossed->each[i].ignored > 0 ||
		    !changes_is_notable(crossed, i))
			continue;
		total++;
		if (files.len < FILES_BYTES)
			add_file(&files, &crossed->each[i], false);
	}
	describe_ignored(&account, crossed);
	git_describe(tree, &account);
	for (enum hold hold = 0; hold < HOLD_CONTENTS; hold++)
		describe_hold(&account, hold);
	if (crossed->count > 0 || account.lines.len > 0)
		worker_send(&tree->worker, PROC_AGENTD,
		    IMSG(show_changes, .turn = tree->turn, .total = total,
			.crossed = tree->journal.count > tree->accounted,
			.files = buf_str(&files),
			.lines = buf_str(&account.lines)));
	tree->accounted = tree->journal.count;
	tell_model(tree, &account.note);
	changes_free(crossed);
	buf_free(&files);
	buf_free(&account.lines);
	buf_free(&account.note);
}
