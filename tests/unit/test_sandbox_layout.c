/* The pure parts of agentd-tool's start: paths, mounts and git's settings. */
#include <sys/wait.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

#include "tool-proc/launch/engine.h"
#include "tool-proc/launch/path.h"

static void
test_only_plain_paths_are_shown(UNUSED void **state)
{
	const struct str bad[] = { STR(""), STR("/a"), STR("a/"), STR("a//b"),
		STR("."), STR(".."), STR("a/../b"), STR("a/./b"), STR("a/.."),
		STR("a\0b") };

	for (size_t i = 0; i < NITEMS(bad); i++)
		assert_false(path_is_normal(bad[i]));
	assert_true(path_is_normal(STR("..a/.git/... \n")));
}

static void
test_within_compares_whole_names(UNUSED void **state)
{
	assert_true(path_within("/a", "/a"));
	assert_true(path_within("/a/b", "/a"));
	assert_true(path_within("/a", "/"));
	assert_false(path_within("/ab", "/a"));
	assert_false(path_within("/a", "/a/b"));
}

static void
test_the_stricter_mount_wins_and_nothing_pierces_a_mask(UNUSED void **state)
{
	struct mounts mounts = { 0 };
	struct buf order = { 0 };

	mounts_add(&mounts, MOUNT_READ_ONLY, "x", "/p/vault/.git");
	mounts_add(&mounts, MOUNT_READ_ONLY, "x", "/p/vault-2");
	mounts_add(&mounts, MOUNT_MASK_FILE, "x", "/p/.env");
	mounts_add(&mounts, MOUNT_WRITABLE, "x", "/p/.env");
	mounts_add(&mounts, MOUNT_MASK_FOLDER, NULL, "/p/vault");
	mounts_add(&mounts, MOUNT_WRITABLE, "x", "/p");
	mounts_add(&mounts, MOUNT_PRIVATE, NULL, "/p");
	assert_int_equal(
	    mounts_covering(&mounts, "/p/.env")->kind, MOUNT_MASK_FILE);
	assert_int_equal(
	    mounts_covering(&mounts, "/p/a")->kind, MOUNT_WRITABLE);
	assert_null(mounts_covering(&mounts, "/pp"));
	mounts_settle(&mounts);
	for (size_t i = 0; i < mounts.count; i++)
		buf_printf(&order, "%s=%d ", mounts.list[i].target,
		    (int)mounts.list[i].kind);
	assert_string_equal(
	    buf_text(&order), "/p=1 /p/.env=3 /p/vault=4 /p/vault-2=2 ");
	buf_free(&order);
	mounts_free(&mounts);
}

static void
test_a_path_cannot_add_a_mount_option(UNUSED void **state)
{
	struct buf word = { 0 };

	container_quote(&word, "dst", "/a\",src=/,\"b");
	assert_string_equal(buf_text(&word), ",\"dst=/a\"\",src=/,\"\"b\"");
	buf_free(&word);
}

/* Whether a process survives being told to mount a path so many times. */
static bool
survives(uint64_t kind, struct str path, int times)
{
	struct setup setup = { .project = (char *)"/dev" };
	struct layout layout = { .setup = &setup, .access = ACCESS_WRITABLE };
	int status;
	pid_t pid;

	fflush(NULL);
	if ((pid = fork()) == 0) {
		close(STDERR_FILENO);
		while (times-- > 0)
			layout_add_mount(&layout,
			    IMSG(workspace_mount, .kind = kind, .path = path));
		_exit(0);
	}
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_true(WIFEXITED(status));
	return WEXITSTATUS(status) == 0;
}

static void
test_fail_closed_on_paths_to_show_that_are_out_of_bounds(UNUSED void **state)
{
	assert_true(survives(WORKSPACE_SHOWN, STR("pts"), LAYOUT_SHOWN_MAX));
	assert_false(
	    survives(WORKSPACE_SHOWN, STR("pts"), LAYOUT_SHOWN_MAX + 1));
	assert_false(survives(WORKSPACE_SHOWN, STR("../usr"), 1));
	assert_false(survives(WORKSPACE_SHOWN, STR("fd"), 1)); /* a link */
	assert_false(survives(WORKSPACE_SHOWN, STR("null"), 1));
	assert_false(survives(WORKSPACE_OBJECTS + 1, STR("pts"), 1));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_only_plain_paths_are_shown),
		cmocka_unit_test(test_within_compares_whole_names),
		cmocka_unit_test(
		    test_the_stricter_mount_wins_and_nothing_pierces_a_mask),
		cmocka_unit_test(test_a_path_cannot_add_a_mount_option),
		cmocka_unit_test(
		    test_fail_closed_on_paths_to_show_that_are_out_of_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
