/* Ask agentd-diff, and check what it answers. */
#include "tree-proc/helpers.h"
#include "lib/text/utf8.h"
#include "tree-proc/links.h"

#define ERROR_MAX (16 * KIB)
#define FALSE_ANSWER "gave an answer that cannot be right"

void
helpers_open(
    struct shared_helper *shared, const struct setup *setup, enum proc_id id)
{
	*shared = (struct shared_helper){ .mutex = PTHREAD_MUTEX_INITIALIZER };
	child_helper(&shared->helper, setup, id);
}

void
helpers_report(
    struct shared_helper *shared, struct hub *hub, const char *effect)
{
	const char *fault;

	pthread_mutex_lock(&shared->mutex);
	fault = shared->helper.fault;
	pthread_mutex_unlock(&shared->mutex);
	if (fault == NULL || shared->reported)
		return;
	shared->reported = true;
	child_notice(hub, NOTICE_WARNING,
	    "%s %s; until agentd is restarted, %s",
	    proc_name(shared->helper.id), fault, effect);
}

/* At most one of the three outcomes, and no file past the limit. */
static bool
is_sound_edit(const struct imsg *answer)
{
	int outcomes = (answer->edit_result.removes != 0) +
	    (answer->edit_result.content.len > 0) +
	    (answer->edit_result.error.len > 0);

	return outcomes <= 1 &&
	    answer->edit_result.content.len <= EDIT_FILE_MAX;
}

const char *
helpers_edit(
    struct shared_helper *shared, const struct imsg *request, struct edit *edit)
{
	struct imsg answer;
	const char *fault;

	pthread_mutex_lock(&shared->mutex);
	if (helper_ask(&shared->helper, request, MSG_edit_result, &answer) &&
	    (is_sound_edit(&answer) ||
		helper_drop(&shared->helper, FALSE_ANSWER))) {
		edit->removes = answer.edit_result.removes != 0;
		buf_set(&edit->content, answer.edit_result.content);
		buf_set(&edit->error,
		    utf8_head(answer.edit_result.error, ERROR_MAX));
	}
	fault = shared->helper.fault;
	pthread_mutex_unlock(&shared->mutex);
	return fault;
}

static bool
is_worth_comparing(const struct diff *diff)
{
	size_t old = str_count_lines(diff->old_middle);
	size_t new = str_count_lines(diff->new_middle);

	return old > 0 && new > 0 && old + new > 2 &&
	    old + new <= COMPARE_LINES_MAX;
}

struct diff_counts
helpers_diff(struct shared_helper *shared, struct buf *out, struct str old,
    struct str new)
{
	struct diff_counts counts;
	struct imsg answer;
	struct diff diff;

	diff_init(&diff, old, new);
	if (shared != NULL && is_worth_comparing(&diff)) {
		pthread_mutex_lock(&shared->mutex);
		if (helper_ask(&shared->helper,
			IMSG(diff_compare, .old = diff.old_middle,
			    .new = diff.new_middle),
			MSG_diff_ranges, &answer) &&
		    !diff_narrow(&diff, answer.diff_ranges.ranges))
			helper_drop(&shared->helper, FALSE_ANSWER);
		pthread_mutex_unlock(&shared->mutex);
	}
	counts = diff_hunks(out, &diff);
	diff_free(&diff);
	return counts;
}
