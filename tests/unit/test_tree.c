/* What agentd-tree decides by the clock, and what it refuses to read back. */
#include <fcntl.h>

#include "tests/unit/unit.h"
#include "tool-proc/tree/guard.h"
#include "tool-proc/tree/journal.h"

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

int
main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_recent_ctime_is_not_trusted),
		cmocka_unit_test(test_a_listing_cannot_leave_its_folder),
		cmocka_unit_test(test_only_a_journals_last_record_may_be_torn),
		cmocka_unit_test(test_the_guard_knows_the_users_files),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
