/*
 * Unified diffs: agentd-diff's ranges, as agentd-tree checks and prints them.
 */
#include "imsg/tree_helpers.h"
#include "parse-proc/diff/compare.h"
#include "tests/unit/apply.h"
#include "tests/unit/unit.h"
#include "tree-proc/diff.h"

static struct diff_counts
add_hunks(struct buf *out, struct str old, struct str new)
{
	struct buf ranges = { 0 };
	struct diff_counts counts;
	struct diff diff;

	diff_init(&diff, old, new);
	compare_lines(&ranges, diff.old_middle, diff.new_middle);
	assert_true(diff_narrow(&diff, buf_str(&ranges)));
	counts = diff_hunks(out, &diff);
	diff_free(&diff);
	buf_free(&ranges);
	return counts;
}

static void
expect_hunks(const char *old, const char *new, const char *hunks)
{
	struct buf out = { 0 };

	add_hunks(&out, str_from(old), str_from(new));
	assert_string_equal(buf_text(&out), hunks);
	buf_free(&out);
}

static void
test_hunks(void **state UNUSED)
{
	expect_hunks("a\n", "a\n", "");
	expect_hunks("", "a\n", "@@ -0,0 +1 @@\n+a\n");
	expect_hunks("a\nb\n", "", "@@ -1,2 +0,0 @@\n-a\n-b\n");
	expect_hunks(
	    "a", "a\n", "@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+a\n");
	expect_hunks("1\n2\n3\n4\n5\n6\n7\n8\n9\n",
	    "1\n2\n3\n4\nx\n6\n7\n8\n9\n",
	    "@@ -2,7 +2,7 @@\n 2\n 3\n 4\n-5\n+x\n 6\n 7\n 8\n");
	expect_hunks("a\n1\n2\n3\n4\n5\n6\n7\nb\n", "1\n2\n3\n4\n5\n6\n7\n",
	    "@@ -1,4 +1,3 @@\n-a\n 1\n 2\n 3\n@@ -6,4 +5,3 @@\n 5\n 6\n 7\n-b\n");
}

static void
add_random_lines(struct buf *out, size_t count, unsigned kinds, uint64_t *seed)
{
	while (count-- > 0) {
		*seed = *seed * 6364136223846793005U + 1442695040888963407U;
		buf_printf(out, "%u\n", (unsigned)(*seed >> 40) % kinds);
	}
}

/* The longest common subsequence of one-digit lines, the slow way. */
static size_t
longest_common(struct str a, struct str b)
{
	size_t table[32][32] = { 0 };

	for (size_t i = 0; i < a.len / 2; i++) {
		for (size_t j = 0; j < b.len / 2; j++) {
			size_t up = table[i][j + 1], left = table[i + 1][j];

			table[i + 1][j + 1] = a.ptr[2 * i] == b.ptr[2 * j] ?
			    table[i][j] + 1 :
			    (up > left ? up : left);
		}
	}
	return table[a.len / 2][b.len / 2];
}

static void
test_small_diffs_are_exact_and_shortest(void **state UNUSED)
{
	uint64_t seed = 1;

	for (unsigned i = 0; i < 3000; i++) {
		struct buf old = { 0 }, new = { 0 }, out = { 0 };
		struct diff_counts counts;

		add_random_lines(&old, i % 31, 2 + i % 7, &seed);
		add_random_lines(&new, i % 29, 2 + i % 7, &seed);
		counts = add_hunks(&out, buf_str(&old), buf_str(&new));
		assert_true(
		    apply_gives(buf_str(&old), buf_str(&out), buf_str(&new)));
		assert_int_equal(counts.removed,
		    old.len / 2 - longest_common(buf_str(&old), buf_str(&new)));
		buf_free(&old);
		buf_free(&new);
		buf_free(&out);
	}
}

/* A full search would take some 10^11 steps. */
static void
test_a_hopeless_search_gives_up_and_stays_exact(void **state UNUSED)
{
	struct buf old = { 0 }, new = { 0 }, out = { 0 };
	uint64_t seed = 2;

	add_random_lines(&old, 400000, 9, &seed);
	add_random_lines(&new, 400000, 9, &seed);
	add_hunks(&out, buf_str(&old), buf_str(&new));
	assert_true(apply_gives(buf_str(&old), buf_str(&out), buf_str(&new)));
	buf_free(&old);
	buf_free(&new);
	buf_free(&out);
}

static void
test_names_are_quoted(void **state UNUSED)
{
	struct buf out = { 0 };

	diff_header(&out, STR(""), STR("a b"));
	diff_header(&out, STR("\"\n\xff"), STR(""));
	assert_string_equal(buf_text(&out),
	    "--- /dev/null\n+++ b/a b\t\n"
	    "--- \"a/\\042\\012\\377\"\n+++ /dev/null\n");
	buf_free(&out);
}

/* Try every answer of up to two ranges with counts of up to four. */
static void
test_inert_no_ranges_make_a_diff_false(void **state UNUSED)
{
	struct str old = STR("top\na\nb\nc"), new = STR("top\nb\nx\nc\n");
	size_t taken = 0, tried = 0;

	for (size_t numbers = 0; numbers <= 6; numbers++) {
		size_t answers = 1;

		for (size_t i = 0; i < numbers; i++)
			answers *= 5;
		for (size_t answer = 0; answer < answers; answer++, tried++) {
			struct buf ranges = { 0 }, out = { 0 };
			struct diff diff;

			for (size_t i = 0, rest = answer; i < numbers;
			     i++, rest /= 5)
				buf_add_uint(
				    &ranges, rest % 5, RANGE_COUNT_BYTES);
			diff_init(&diff, old, new);
			taken += diff_narrow(&diff, buf_str(&ranges));
			diff_hunks(&out, &diff);
			assert_true(apply_gives(old, buf_str(&out), new));
			diff_free(&diff);
			buf_free(&ranges);
			buf_free(&out);
		}
	}
	assert_in_range(taken, 2, tried / 100);
}

int
main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_hunks),
		cmocka_unit_test(test_small_diffs_are_exact_and_shortest),
		cmocka_unit_test(
		    test_a_hopeless_search_gives_up_and_stays_exact),
		cmocka_unit_test(test_names_are_quoted),
		cmocka_unit_test(test_inert_no_ranges_make_a_diff_false),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
