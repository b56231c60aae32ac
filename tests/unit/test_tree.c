/* What agentd-tree decides by the clock, and what it refuses to read back. */
#include <fcntl.h>

#include "tests/unit/unit.h"
#include "tree-proc/guard.h"
#include "tree-proc/journal.h"
#include "tree-proc/restore.h"
#include "tree-proc/snapshot.h"

static void
test_a_recent_ctime_is_not_trusted(void **state UNUSED)
{
	uint64_t whole = 1000 * FOLDER_SECOND, fine = whole + 7;

	assert_false(folder_is_settled(fine, fine + FOLDER_SECOND / 100));
	assert_true(folder_is_settled(fine, fine + FOLDER_SECOND / 10));
	assert_false(folder_is_settled(whole, whole + 2 * FOLDER_SECOND));
	assert_true(folder_is_settled(whole, whole + 4 * FOLDER_SECOND));
	assert_false(folder_is_settled(fine, 1));
}

static bool
decodes(struct str first, struct str second)
{
	struct listing listing = { 0 };
	bool ok;

	node_encode(&listing.bytes, &(struct node){ .name = first });
	node_encode(&listing.bytes, &(struct node){ .name = second });
	ok = listing_decode(&listing);
	listing_free(&listing);
	return ok;
}

static void
test_a_listing_cannot_leave_its_folder(void **state UNUSED)
{
	assert_true(decodes(STR("..."), STR("z")));
	assert_false(decodes(STR(".."), STR("z")));
	assert_false(decodes(STR("."), STR("z")));
	assert_false(decodes(STR(""), STR("z")));
	assert_false(decodes(STR(".git"), STR("z")));
	assert_false(decodes(STR("a/b"), STR("z")));
	assert_false(decodes(STR("..\0x"), STR("z")));
	assert_false(decodes(STR("z"), STR("z")));
}

static void
test_only_a_journals_last_record_may_be_torn(void **state UNUSED)
{
	struct journal journal = JOURNAL_CLOSED;
	struct buf bytes = { 0 };

	journal_encode(
	    &bytes, &(struct journal_record){ .kind = JOURNAL_BEGIN });
	journal_encode(&bytes, &(struct journal_record){ .kind = JOURNAL_END });
	bytes.ptr[JOURNAL_RECORD + 1] ^= 1;
	assert_true(journal_decode(&journal, buf_str(&bytes)));
	assert_true(journal.is_open);
	assert_int_equal(journal.size, JOURNAL_RECORD);
	journal_close(&journal);
	bytes.ptr[1] ^= 1;
	assert_false(journal_decode(&journal, buf_str(&bytes)));
	buf_free(&bytes);
}

static void
count(void *found, const struct survey_item *item UNUSED,
    const struct known *original UNUSED)
{
	++*(int *)found;
}

static void
test_the_guard_knows_the_users_files(void **state UNUSED)
{
	char path[] = "/tmp/agentd-unit-XXXXXX";
	int project, found = 0;
	struct buf filter = { 0 };
	struct guard guard;
	struct node node = { .hash = hash_of(STR("text")) };

	assert_non_null(mkdtemp(path));
	project = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	pathfilter_begin(&filter, VERDICT_PERMIT);
	pathfilter_add(
	    &filter, PATHFILTER_RULES, VERDICT_DENY, NAMED_HOST_RUN, STR(""));
	assert_true(guard_init(&guard, buf_str(&filter), false));
	assert_true(folder_replace(project, ".envrc", STR("text"), false));

	/* No checkpoint takes it in, and it is swept unless it came too late.
	 */
	assert_true(guard_admits(&guard, STR("file"), &node));
	assert_false(guard_admits(&guard, STR(".envrc"), &node));
	guard.deadline = folder_clock() - 60 * FOLDER_SECOND;
	assert_true(guard_sweep(&guard, project, true, count, &found));
	assert_int_equal(found, 0);
	guard.deadline = folder_clock() + GUARD_GRACE;
	assert_true(guard_sweep(&guard, project, true, count, &found));
	assert_int_equal(found, 1);

	assert_true(
	    guard_learn(&guard, project, &(struct identities){ 0 }, NULL));
	assert_true(guard_admits(&guard, STR(".envrc"), &node));
	assert_true(guard_sweep(&guard, project, true, count, &found));
	assert_int_equal(found, 1);

	guard_free(&guard);
	buf_free(&filter);
	close(project);
	assert_true(folder_remove(AT_FDCWD, path));
}

/* A project whose folder "a" becomes a link, after it is seen to be a folder.
 */
struct race {
	char path[32];
	int top, project;
	atomic_bool cancel;
	struct store store;
	bool swapped;
};

static int
race_begin(void **state)
{
	struct race *race = *state = xmalloc(sizeof(*race));

	*race = (struct race){ .path = "/tmp/agentd-unit-XXXXXX" };
	assert_non_null(mkdtemp(race->path));
	race->top = open(race->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	race->project = folder_ensure(race->top, "project");
	assert_int_equal(mkdirat(race->top, "outside", 0700), 0);
	assert_true(
	    folder_replace(race->top, "outside/file", STR("private"), false));
	assert_int_equal(mkdirat(race->project, "a", 0700), 0);
	store_init(&race->store, folder_ensure(race->top, "store"), MIB,
	    &race->cancel);
	assert_true(store_lock(&race->store, STORE_WRITE));
	return 0;
}

static int
race_end(void **state)
{
	struct race *race = *state;

	store_unlock(&race->store);
	store_free(&race->store);
	close(race->store.root);
	close(race->project);
	close(race->top);
	assert_true(folder_remove(AT_FDCWD, race->path));
	free(race);
	return 0;
}

static void
swap(struct race *race)
{
	assert_int_equal(unlinkat(race->project, "a", AT_REMOVEDIR), 0);
	assert_int_equal(symlinkat("../outside", race->project, "a"), 0);
	race->swapped = true;
}

static bool
swap_in_snapshot(
    const void *race, struct str path, const struct node *node UNUSED)
{
	if (str_is(path, "b"))
		swap(*(struct race *const *)race);
	return true;
}

static void
swap_in_restore(void *race, enum restore_outcome outcome,
    struct str path UNUSED, const char *detail UNUSED)
{
	if (outcome == RESTORE_DONE && !((struct race *)race)->swapped)
		swap(race);
}

static struct hash
take(struct race *race)
{
	struct exclude exclude;
	struct snapshot snapshot = { .store = &race->store,
		.exclude = &exclude,
		.admits = swap_in_snapshot,
		.context = &race };

	exclude_init(&exclude, NULL, NULL);
	assert_true(snapshot_take(&snapshot, race->project));
	exclude_free(&exclude);
	snapshot_free(&snapshot);
	return snapshot.root;
}

static void
test_contained_a_snapshot_follows_no_link_swapped_in(void **state)
{
	struct race *race = *state;
	struct hash private = hash_of(STR("private"));
	struct file_status status;

	assert_true(folder_replace(race->project, "b", STR("later"), false));
	take(race);
	assert_true(race->swapped);
	assert_false(store_find(&race->store, &private, NULL));
	assert_int_equal(symlinkat("../outside/file", race->project, "c"), 0);
	assert_int_equal(folder_open_file(race->project, "c", &status), -1);
}

static void
test_contained_a_restore_follows_no_link_swapped_in(void **state)
{
	struct race *race = *state;
	struct restore restore = { .store = &race->store,
		.report = swap_in_restore,
		.context = race };
	struct file_status status;
	struct hash before, after;

	assert_int_equal(fchmodat(race->project, "a", 0777, 0), 0);
	before = take(race);
	assert_true(folder_remove(race->project, "a"));
	after = take(race);
	assert_false(
	    restore_snapshot(&restore, race->project, &after, &before));
	assert_true(race->swapped);
	assert_true(folder_status(race->top, "outside", &status));
	assert_int_equal(status.mode & FOLDER_MODE_BITS, 0700);
}

int
main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_recent_ctime_is_not_trusted),
		cmocka_unit_test(test_a_listing_cannot_leave_its_folder),
		cmocka_unit_test(test_only_a_journals_last_record_may_be_torn),
		cmocka_unit_test(test_the_guard_knows_the_users_files),
		cmocka_unit_test_setup_teardown(
		    test_contained_a_snapshot_follows_no_link_swapped_in,
		    race_begin, race_end),
		cmocka_unit_test_setup_teardown(
		    test_contained_a_restore_follows_no_link_swapped_in,
		    race_begin, race_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
