/* What agentd-tree refuses to read back, and links that are swapped in. */
#include <fcntl.h>

#include "tests/unit/unit.h"
#include "tree-proc/journal.h"
#include "tree-proc/restore.h"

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

/*
 * A project whose folder "a" becomes a link, after it is seen to be a folder.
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
swap_in_scan(const void *race, struct str path, bool is_folder UNUSED)
{
	if (str_is(path, "a"))
		swap(*(struct race *const *)race);
	return false;
}

static void
swap_in_restore(void *race, enum restore_outcome outcome,
    struct str path UNUSED, const char *detail UNUSED)
{
	if (outcome == RESTORE_DONE && !((struct race *)race)->swapped)
		swap(race);
}

static void
test_contained_a_scan_follows_no_link_swapped_in(void **state)
{
	struct race *race = *state;
	struct side side;
	struct scan scan = { .side = &side,
		.scope = "",
		.hides = swap_in_scan,
		.context = &race,
		.stop = &race->cancel };
	struct position position = { .side = &side };
	struct entry entry;

	side_init(&side, race->project, true);
	side_scan(&scan);
	assert_true(race->swapped);
	assert_int_equal(scan.inventory.count, 1);
	assert_true(paths_has(&scan.inventory.unknown, STR("a")));
	assert_int_equal(side_open(&position, "a/file", &entry), -1);
	assert_int_equal(symlinkat("../outside/file", race->project, "c"), 0);
	assert_int_equal(side_open(&position, "c", &entry), -1);
	side_leave(&position);
	inventory_free(&scan.inventory);
}

/* Store a folder that holds one other, or nothing. */
static struct node
folder_of(struct race *race, const char *name, const struct node *child)
{
	struct store_writer writer = { .store = &race->store };
	struct node node = { str_from(name), NODE_FOLDER, .mode = 0777 };
	struct buf bytes = { 0 };

	if (child != NULL)
		node_encode(&bytes, child);
	assert_true(store_put(&writer, buf_str(&bytes), &node.hash));
	assert_true(store_writer_end(&writer));
	buf_free(&bytes);
	return node;
}

static void
test_contained_a_restore_follows_no_link_swapped_in(void **state)
{
	struct race *race = *state;
	struct restore restore = { .store = &race->store,
		.report = swap_in_restore,
		.context = race };
	struct file_status status;
	struct node a = folder_of(race, "a", NULL);
	struct node with = folder_of(race, "project", &a);
	struct node without = folder_of(race, "project", NULL);
	struct hash from = folder_of(race, "", &without).hash;
	struct hash to = folder_of(race, "", &with).hash;

	assert_true(folder_remove(race->project, "a"));
	assert_false(restore_snapshot(&restore, race->project, &from, &to));
	assert_true(race->swapped);
	assert_true(folder_status(race->top, "outside", &status));
	assert_int_equal(status.mode & FOLDER_MODE_BITS, 0700);
}

int
main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_listing_cannot_leave_its_folder),
		cmocka_unit_test(test_only_a_journals_last_record_may_be_torn),
		cmocka_unit_test_setup_teardown(
		    test_contained_a_scan_follows_no_link_swapped_in,
		    race_begin, race_end),
		cmocka_unit_test_setup_teardown(
		    test_contained_a_restore_follows_no_link_swapped_in,
		    race_begin, race_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
