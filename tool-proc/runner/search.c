/*
 * grep and glob_files.  Threads take batches of files from one walk, and what
 * they find is put back into the walk's order, so a result never varies.
 */
#include <dirent.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "lib/base/fields.h"
#include "lib/path/pathfilter.h"
#include "lib/text/wild.h"
#include "tool-proc/runner/files.h"
#include "tool-proc/runner/grep.h"
#include "tool-proc/runner/walk.h"

#define NO_MATCHES "No matches."
#define THREADS_MAX 8
#define AHEAD_MAX 1024   /* batches begun but not yet in the result */
#define SLOW_FILES_MAX 8 /* the search stops after this many */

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
	struct buf lines;
	size_t skipped[SKIP_COUNT];
};

struct search {
	/* Not changed once the threads start. */
	struct pathfilter *filter;
	struct wild *names;      /* or NULL for all */
	struct matcher *matcher; /* NULL for glob_files */
	size_t base;

	pthread_mutex_t lock; /* for all that follows */
	pthread_cond_t progress;
	struct walk walk;
	struct findings ahead[AHEAD_MAX];
	size_t begun, ended; /* batches */
	size_t bytes_ahead;
	struct capture capture;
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

static void
search_file(const struct search *search, struct grep *grep,
    const struct walk_folder *folder, const struct walk_entry *entry,
    struct str path, struct findings *findings)
{
	enum grep_result result;

	if (!search_wants(search, path))
		return;
	findings->named = true;
	if (ignore_entry(folder->ignore, path, false)) {
		findings->skipped[SKIP_IGNORED]++;
	} else if (pathfilter_decide(search->filter, path, false) !=
	    VERDICT_PERMIT) {
		findings->skipped[SKIP_BY_RULE]++;
	} else if (search->matcher == NULL) {
		buf_add_str(&findings->lines, path);
		buf_add_byte(&findings->lines, '\n');
	} else if (entry->type == DT_REG) {
		result = grep_file(
		    grep, folder->fd, entry->name, path, &findings->lines);
		findings->skipped[SKIP_BINARY] += result == GREP_BINARY;
		findings->skipped[SKIP_UNREADABLE] += result == GREP_UNREADABLE;
		findings->skipped[SKIP_TOO_SLOW] += result == GREP_TOO_SLOW;
	}
}

static void
search_batch(const struct search *search, struct grep *grep,
    const struct walk_batch *batch, struct findings *findings)
{
	const struct walk_folder *folder = batch->folder;
	struct buf path = { 0 };

	buf_add_str(&path, buf_str(&folder->path));
	for (size_t i = batch->first; i < batch->end; i++) {
		buf_truncate(&path, folder->path.len);
		buf_add_text(&path, folder->entries[i].name);
		search_file(search, grep, folder, &folder->entries[i],
		    buf_str(&path), findings);
	}
	buf_free(&path);
}

/* Locked: move into the result each batch whose turn has come. */
static void
search_collect(struct search *search)
{
	struct findings *next;

	while ((next = &search->ahead[search->ended % AHEAD_MAX])->ready) {
		if (!search->stopped) {
			capture_add(&search->capture, buf_str(&next->lines));
			search->named |= next->named;
			for (size_t i = 0; i < SKIP_COUNT; i++)
				search->skipped[i] += next->skipped[i];
		}
		search->stopped = search->capture.size > GREP_OUTPUT_MAX ||
		    search->skipped[SKIP_TOO_SLOW] >= SLOW_FILES_MAX;
		search->bytes_ahead -= next->lines.len;
		buf_free(&next->lines);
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
	    search->bytes_ahead > GREP_OUTPUT_MAX)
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
	struct grep grep = { 0 };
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
		search->bytes_ahead += findings.lines.len;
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

static void
search_reply(struct search *search, struct reply *reply)
{
	bool found = search->capture.size > 0;

	capture_reply(&search->capture, reply,
	    "narrow the pattern or the path to see them");
	if (!found)
		buf_add_text(&reply->content, NO_MATCHES);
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
search_project(struct reply *reply, const struct request *request,
    struct str names, struct matcher *matcher)
{
	struct search *search = xcalloc(1, sizeof(*search));
	const char *error;

	search->matcher = matcher;
	if ((search->filter = pathfilter_load(request->read_filter)) == NULL) {
		reply_fail(reply, "the read rules did not come with the call");
	} else if (names.len > 0 &&
	    (search->names = wild_compile(names, &error)) == NULL) {
		reply_fail(reply, "bad file pattern: %s", error);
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

void
files_glob(struct reply *reply, const struct request *request)
{
	search_project(
	    reply, request, fields_string(request->arguments, "pattern"), NULL);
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

void
files_grep(struct reply *reply, const struct request *request)
{
	struct str pattern = fields_string(request->arguments, "pattern");
	struct matcher *matcher = matcher_compile(pattern, &reply->content);

	if (matcher == NULL)
		reply->outcome = OUTCOME_FAILED;
	else
		search_project(reply, request,
		    fields_string(request->arguments, "include"), matcher);
	if (str_starts(buf_str(&reply->content), NO_MATCHES))
		grep_advise(reply, pattern);
	matcher_free(matcher);
}
