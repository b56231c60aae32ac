/*
 * grep and glob_files.  Threads take batches of files from one walk, and what
 * they find is put back into the walk's order, so a result never varies.
 */
#include <dirent.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/fields.h"
#include "lib/path/pathfilter.h"
#include "lib/text/wild.h"
#include "lib/tools/tools.h"
#include "tool-proc/runner/files.h"
#include "tool-proc/runner/grep.h"
#include "tool-proc/runner/walk.h"

#define NOTHING_FOUND "no match" /* the summary */
#define THREADS_MAX 8
#define AHEAD_MAX 1024            /* batches begun but not yet in the result */
#define BYTES_AHEAD_MAX (4 * MIB) /* of entries in those batches */
#define SLOW_FILES_MAX 8          /* the search stops after this many */

enum skip {
	SKIP_IGNORED,
	SKIP_BINARY,
	SKIP_BY_RULE,
	SKIP_UNREADABLE,
	SKIP_TOO_SLOW,
	SKIP_COUNT
};

static const struct {
	const char *why;
	bool always; /* else it is mentioned only if nothing was found */
} skips[SKIP_COUNT] = {
	[SKIP_IGNORED] = { "git ignores them; to look in one, give it as path",
	    false },
	[SKIP_BINARY] = { "they are binary or UTF-16", false },
	[SKIP_BY_RULE] = { "the read rules do not permit them", false },
	[SKIP_UNREADABLE] = { "they cannot be read, or are too deep", true },
	[SKIP_TOO_SLOW] = { "the pattern is too slow on them; simplify it",
	    true },
};

struct findings {
	bool ready;
	bool named; /* some file's name was wanted */
	struct grep_found found;
	size_t skipped[SKIP_COUNT];
};

struct search {
	/* Not changed once the threads start. */
	struct pathfilter *filter;
	struct wild *names;      /* or NULL for all */
	struct matcher *matcher; /* NULL for glob_files */
	struct grep_options options;
	struct str project; /* its absolute path */
	bool outside;       /* the walk's paths start from "/" */
	size_t base;

	pthread_mutex_t lock; /* for all that follows */
	pthread_cond_t progress;
	struct walk walk;
	struct findings ahead[AHEAD_MAX];
	size_t begun, ended; /* batches */
	size_t bytes_ahead;
	struct capture capture; /* the entries that are shown */
	size_t room;            /* left for more of them */
	size_t shown, count, files;
	size_t skipped[SKIP_COUNT];
	bool named;
	bool stopped;
};

/* A pattern may be meant from the folder searched, or from the project. */
static bool
search_wants(const struct search *search, struct str path)
{
	return search->names == NULL ||
	    wild_test(search->names, str_slice(path, search->base, path.len)) ||
	    (search->base > 0 && wild_test(search->names, path));
}

/*
 * The path as a result shows it: relative in the project, even if the walk came
 * into it from a folder above, and otherwise absolute.
 */
static struct str
search_shown_path(const struct search *search, struct str slashed)
{
	size_t length = search->project.len;

	if (!search->outside)
		return str_slice(slashed, 1, slashed.len);
	if (slashed.len > length && slashed.ptr[length] == '/' &&
	    str_equal(str_slice(slashed, 0, length), search->project))
		return str_slice(slashed, length + 1, slashed.len);
	return slashed;
}

static void
findings_count(struct findings *findings, enum grep_result result)
{
	findings->skipped[SKIP_BINARY] += result == GREP_BINARY;
	findings->skipped[SKIP_UNREADABLE] += result == GREP_UNREADABLE;
	findings->skipped[SKIP_TOO_SLOW] += result == GREP_TOO_SLOW;
}

/* slashed is the file's path in the walk, after a slash. */
static void
search_file(const struct search *search, struct grep *grep,
    const struct walk_folder *folder, const struct walk_entry *entry,
    struct str slashed, struct findings *findings)
{
	struct str path = str_slice(slashed, 1, slashed.len);
	struct str shown = search_shown_path(search, slashed);

	if (!search_wants(search, path))
		return;
	findings->named = true;
	if (ignore_entry(folder->ignore, path, false)) {
		findings->skipped[SKIP_IGNORED]++;
	} else if (pathfilter_decide(search->filter,
		       str_slice(shown, str_starts(shown, "/"), shown.len),
		       false) != VERDICT_PERMIT) {
		findings->skipped[SKIP_BY_RULE]++;
	} else if (search->matcher == NULL) {
		grep_add_name(&findings->found, shown);
	} else if (entry->type == DT_REG) {
		findings_count(findings,
		    grep_file(grep, folder->fd, entry->name, shown,
			&findings->found));
	}
}

static void
search_batch(const struct search *search, struct grep *grep,
    const struct walk_batch *batch, struct findings *findings)
{
	const struct walk_folder *folder = batch->folder;
	struct buf path = { 0 };

	buf_add_byte(&path, '/');
	buf_add_str(&path, buf_str(&folder->path));
	for (size_t i = batch->first; i < batch->end; i++) {
		buf_truncate(&path, 1 + folder->path.len);
		buf_add_text(&path, folder->entries[i].name);
		search_file(search, grep, folder, &folder->entries[i],
		    buf_str(&path), findings);
	}
	buf_free(&path);
}

/* Locked: show whole entries, up to the limit or the first that has no room. */
static void
search_add(struct search *search, const struct findings *findings)
{
	struct str entries = buf_str(&findings->found.entries), entry;
	bool showing = search->shown == search->count;

	entries = str_slice(entries, 1, entries.len);
	while (showing && search->shown < search->options.limit &&
	    str_split(&entries, '\0', &entry)) {
		if (search->shown == 0 && str_starts(entry, GREP_SEPARATOR))
			entry =
			    str_slice(entry, strlen(GREP_SEPARATOR), entry.len);
		showing = reply_fits(&search->room, entry);
		if (showing || search->shown == 0) {
			capture_add(&search->capture, entry);
			search->shown++;
		}
		if (!showing)
			search->room = 0;
	}
	search->count += findings->found.count;
	search->files += findings->found.files;
	search->named |= findings->named;
	for (size_t i = 0; i < SKIP_COUNT; i++)
		search->skipped[i] += findings->skipped[i];
}

/* Locked: move into the result each batch whose turn has come. */
static void
search_collect(struct search *search)
{
	struct findings *next;

	while ((next = &search->ahead[search->ended % AHEAD_MAX])->ready) {
		if (!search->stopped)
			search_add(search, next);
		search->stopped = search->count > GREP_COUNT_MAX ||
		    search->skipped[SKIP_TOO_SLOW] >= SLOW_FILES_MAX;
		search->bytes_ahead -= next->found.entries.len;
		buf_free(&next->found.entries);
		next->ready = false;
		search->ended++;
		pthread_cond_broadcast(&search->progress);
	}
}

/* Locked: false when there is no more to do. */
static bool
search_take(struct search *search, struct walk_batch *batch, size_t *number)
{
	while (search->begun - search->ended == AHEAD_MAX ||
	    search->bytes_ahead > BYTES_AHEAD_MAX)
		pthread_cond_wait(&search->progress, &search->lock);
	if (search->stopped || !walk_next(&search->walk, batch))
		return false;
	*number = search->begun++;
	return true;
}

static void *
search_thread(void *context)
{
	struct search *search = context;
	struct grep grep = { .options = search->options };
	struct walk_batch batch;
	size_t number;

	if (search->matcher != NULL)
		grep.matching = matching_new(search->matcher);
	pthread_mutex_lock(&search->lock);
	while (search_take(search, &batch, &number)) {
		struct findings findings = { .ready = true };

		pthread_mutex_unlock(&search->lock);
		search_batch(search, &grep, &batch, &findings);
		walk_release(batch.folder);
		pthread_mutex_lock(&search->lock);
		search->ahead[number % AHEAD_MAX] = findings;
		search->bytes_ahead += findings.found.entries.len;
		search_collect(search);
	}
	pthread_mutex_unlock(&search->lock);
	if (grep.matching != NULL)
		matching_free(grep.matching);
	buf_free(&grep.window);
	return NULL;
}

/* At the limit of processes, it makes do with the threads that it gets. */
static void
search_run(struct search *search)
{
	pthread_t threads[THREADS_MAX - 1];
	size_t count = 0, wanted = 0;
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) == 0)
		wanted = (size_t)CPU_COUNT(&cpus) - 1;
	pthread_mutex_init(&search->lock, NULL);
	pthread_cond_init(&search->progress, NULL);
	while (count < wanted && count < NITEMS(threads) &&
	    pthread_create(&threads[count], NULL, search_thread, search) == 0)
		count++;
	search_thread(search);
	while (count > 0)
		pthread_join(threads[--count], NULL);
}

/* Search the one file that came with the call. */
static void
search_given(
    struct search *search, const struct request *request, struct reply *reply)
{
	struct grep grep = { .options = search->options };
	struct findings findings = { .named = true };
	struct stat status;
	int fd = request_open(request, &status, reply);

	if (fd == -1)
		return;
	if (search->matcher == NULL) {
		grep_add_name(&findings.found, request->path);
	} else {
		grep.matching = matching_new(search->matcher);
		findings_count(&findings,
		    grep_descriptor(&grep, fd, request->path, &findings.found));
		matching_free(grep.matching);
	}
	search_add(search, &findings);
	buf_free(&findings.found.entries);
	buf_free(&grep.window);
	close(fd);
}

static void
search_summarise(const struct search *search, struct reply *reply)
{
	const char *least = search->stopped ? "at least " : "";
	const char *files = search->files == 1 ? "file" : "files";

	if (search->count == 0)
		reply_summarise(reply, NOTHING_FOUND);
	else if (search->matcher == NULL || search->options.files_only)
		reply_summarise(reply, "%s%zu %s", least, search->files, files);
	else
		reply_summarise(reply, "%s%zu %s in %zu %s", least,
		    search->count, search->count == 1 ? "match" : "matches",
		    search->files, files);
}

static void
search_reply(struct search *search, struct reply *reply)
{
	bool found = search->count > 0;

	capture_reply(&search->capture, reply, "ask for less context");
	search_summarise(search, reply);
	if (!found)
		buf_add_text(&reply->content, "No matches.");
	if (search->shown < search->count)
		reply_remark(reply,
		    "the first %zu of %s; narrow the pattern or the path%s",
		    search->shown, reply->summary,
		    search->shown == search->options.limit &&
			    search->shown < TOOL_MATCHES_MAX ?
			", or raise limit" :
			"");
	if (search->matcher != NULL && search->names != NULL && !search->named)
		reply_remark(reply,
		    "no file's name matches \"include\", which is one glob, like *.{c,h}");
	if (search->stopped) {
		reply_remark(reply, "the search stopped early; narrow it");
	} else {
		search->skipped[SKIP_IGNORED] += search->walk.ignored;
		search->skipped[SKIP_UNREADABLE] += search->walk.unreadable;
	}
	for (size_t i = 0; i < SKIP_COUNT; i++) {
		if (search->skipped[i] > 0 && (skips[i].always || !found))
			reply_remark(reply, "paths skipped: %zu, as %s",
			    search->skipped[i], skips[i].why);
	}
	if (!found && search->skipped[SKIP_TOO_SLOW] > 0)
		reply->outcome = OUTCOME_FAILED;
}

static void
search_files(struct reply *reply, const struct request *request,
    struct str names, struct matcher *matcher, struct grep_options options)
{
	struct search *search = xcalloc(1, sizeof(*search));
	const char *error;

	search->matcher = matcher;
	search->options = options;
	search->project = request->project_path;
	search->outside = str_starts(request->path, "/");
	search->room = CAPTURE_MAX;
	if ((search->filter = pathfilter_load(request->read_filter)) == NULL) {
		reply_fail(reply, "the read rules did not come with the call");
	} else if (names.len > 0 &&
	    (search->names = wild_compile(names, &error)) == NULL) {
		reply_fail(reply, "bad file pattern: %s", error);
	} else if (request->has_given) {
		search_given(search, request, reply);
		if (reply->outcome == OUTCOME_DONE)
			search_reply(search, reply);
	} else if (walk_open(
		       &search->walk, request->project, request->path, reply)) {
		search->base = search->walk.base;
		search_run(search);
		search_reply(search, reply);
		walk_close(&search->walk);
	}
	pathfilter_free(search->filter);
	wild_free(search->names);
	capture_free(&search->capture);
	free(search);
}

static bool
found_nothing(const struct reply *reply)
{
	return strcmp(reply->summary, NOTHING_FOUND) == 0;
}

void
files_glob(struct reply *reply, const struct request *request)
{
	struct str pattern = fields_string(request->arguments, "pattern");

	search_files(reply, request, pattern, NULL,
	    (struct grep_options){ .limit = SIZE_MAX });
	if (found_nothing(reply) && !str_has_byte(pattern, '*'))
		reply_remark(reply,
		    "a pattern matches a file's whole name; try *NAME*, or NAME/ for a folder");
}

/* Habits from other tools that find nothing here. */
static void
grep_advise(struct reply *reply, struct str pattern)
{
	if (str_find(pattern, STR("\\|")) != STR_NONE)
		reply_remark(reply, "in PCRE, \\| is a plain bar; \"or\" is |");
	if (str_find(pattern, STR("\\n")) != STR_NONE ||
	    str_has_byte(pattern, '\n'))
		reply_remark(reply, "a match cannot span lines");
}

/* False, with a message appended to error, if the pattern is not valid. */
static bool
grep_search(struct reply *reply, const struct request *request, bool literally,
    struct buf *error)
{
	struct str arguments = request->arguments;
	struct grep_options options = {
		.context = (size_t)fields_integer(arguments, "context", 0),
		.limit = (size_t)fields_integer(
		    arguments, "limit", TOOL_MATCHES_DEFAULT),
		.files_only = fields_bool(arguments, "files_only"),
	};
	struct buf pattern = { 0 };
	struct matcher *matcher;

	buf_add_text(
	    &pattern, fields_bool(arguments, "ignore_case") ? "(?i)" : "");
	buf_add_text(&pattern, literally ? "\\Q" : "");
	buf_add_str(&pattern, fields_string(arguments, "pattern"));
	matcher = matcher_compile(buf_str(&pattern), error);
	buf_free(&pattern);
	if (matcher == NULL)
		return false;
	search_files(reply, request, fields_string(arguments, "include"),
	    matcher, options);
	matcher_free(matcher);
	return true;
}

/* A pattern that is not valid, like "main(", is usually meant as plain text. */
void
files_grep(struct reply *reply, const struct request *request)
{
	struct buf error = { 0 };

	if (grep_search(reply, request, false, &error)) {
		if (found_nothing(reply))
			grep_advise(reply,
			    fields_string(request->arguments, "pattern"));
	} else if (!grep_search(reply, request, true, NULL) ||
	    found_nothing(reply)) {
		reply_clear(reply);
		reply_fail(reply, "%s", buf_text(&error));
	} else if (reply->outcome == OUTCOME_DONE) {
		reply_remark(reply,
		    "the pattern is not valid PCRE, so it was taken as plain text");
	}
	buf_free(&error);
}
