/*
 * The runner's pure parts, its way without openat2, and the sandbox's filter.
 */
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/fields.h"
#include "lib/base/io.h"
#include "lib/tools/tools.h"
#include "sandbox/command.h"
#include "sandbox/confine.h"
#include "tests/unit/unit.h"
#include "tool-proc/runner/beneath.h"
#include "tool-proc/runner/files.h"
#include "tool-proc/runner/needles.h"

static struct reply
capture_in_pieces(struct str whole, size_t piece)
{
	struct capture capture = { 0 };
	struct reply reply = { 0 };

	for (size_t at = 0; at < whole.len; at += piece)
		capture_add(&capture, str_slice(whole, at, at + piece));
	assert_true(capture.kept.cap <= 256 * KIB);
	capture_reply(&capture, &reply, "advice");
	capture_free(&capture);
	return reply;
}

static void
a_cut_does_not_depend_on_how_output_came(void **state UNUSED)
{
	static const size_t pieces[] = { 1, 4093, CAPTURE_MAX, CAPTURE_MAX + 1,
		70001 };
	struct buf text = { 0 };
	struct reply whole, other;

	for (int i = 0; i < 40000; i++)
		buf_printf(&text, "\xc3\xa9 %d\n", i);
	whole = capture_in_pieces(buf_str(&text), text.len);
	assert_int_equal(whole.full_size, text.len);
	for (size_t i = 0; i < NITEMS(pieces); i++) {
		other = capture_in_pieces(buf_str(&text), pieces[i]);
		assert_string_equal(other.content.ptr, whole.content.ptr);
		assert_string_equal(other.full_hash, whole.full_hash);
		buf_free(&other.content);
	}
	other =
	    capture_in_pieces(str_slice(buf_str(&text), 0, CAPTURE_MAX), 999);
	assert_int_equal(other.content.len, CAPTURE_MAX);
	assert_int_equal(other.full_size, 0);
	buf_free(&other.content);
	buf_free(&whole.content);
	buf_free(&text);
}

static void
needles_are_what_every_match_holds(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "plain", "plain," },
		{ "\\w+_suspend\\(", "_suspend(," },
		{ "colou?r|gr[ae]y", "colo,gr," },
		{ "ab{0,2}cd", "cd," },
		{ "caf\xc3\xa9*", "caf," },
		{ "(optional)?ab", "ab," },
		{ "(?!never)ab", "ab," },
		{ "\\w+=\\w+", "=," },
		{ "a\\w+ \\d", "" },
		{ "[a-z]{24,}\\(", "24 [a-z]" },
		{ "\\d{16}.{17,20}", "17 ." },
		{ "id=\\d{16}", "id=," },
		{ "\\d{16}|\\s", "" },
		{ "(\\d{16})?\\s", "" },
		{ "\\d{16}{0}", "" },
		{ "\\d{16,,}", "" },
		{ "word|.", "" },
		{ "\\x41BC", "" },
		{ "(?x) a b c", "" },
		{ "[[:alpha:]|]ab", "" },
	};
	struct needles needles;

	for (size_t i = 0; i < NITEMS(cases); i++) {
		struct buf found = { 0 };

		needles_find(&needles, str_from(cases[i][0]));
		for (size_t n = 0; n < needles.count; n++)
			buf_printf(&found, "%s,", needles.texts[n].ptr);
		if (needles.row_length > 0)
			buf_printf(&found, "%zu %.*s", needles.row_length,
			    STR_ARG(needles.row_class));
		assert_string_equal(buf_text(&found), cases[i][1]);
		needles_free(&needles);
		buf_free(&found);
	}
}

static void
contained_without_openat2(void **state UNUSED)
{
	static const char *const refused[][2] = {
		{ "link", "link: a symbolic link to real" },
		{ "link/.", "link: a symbolic link to real" },
		{ "real/../..", "not a path in normal form" },
		{ "/proc/self/cwd", "/proc/self: a symbolic link" },
		{ "real/absent", "real/absent: No such file" },
	};
	char folder[] = "/tmp/agentd-beneath-XXXXXX";
	int project = open(mkdtemp(folder), O_PATH), fd;

	assert_int_equal(mkdirat(project, "real", 0700), 0);
	assert_int_equal(symlinkat("real", project, "link"), 0);
	fd = beneath_walk(
	    project, STR("real/."), O_RDONLY, &(struct reply){ 0 });
	assert_true(fd != -1);
	close(fd);
	for (size_t i = 0; i < NITEMS(refused); i++) {
		struct reply reply = { 0 };

		assert_int_equal(beneath_walk(project, str_from(refused[i][0]),
				     O_RDONLY, &reply),
		    -1);
		assert_non_null(strstr(reply.content.ptr, refused[i][1]));
		reply_clear(&reply);
	}
	unlinkat(project, "link", 0);
	unlinkat(project, "real", AT_REMOVEDIR);
	close(project);
	rmdir(folder);
}

static int rival_folder = -1;

static void
append_to_f(int folder, struct str text)
{
	int fd = openat(folder, "f", O_WRONLY | O_CREAT | O_APPEND, 0600);

	assert_true(io_write_all(fd, text));
	close(fd);
}

/* A write names its temporary file by this, once it has read the old one. */
ssize_t
getrandom(void *bytes, size_t size, unsigned flags)
{
	if (rival_folder != -1)
		append_to_f(rival_folder, STR("rival"));
	rival_folder = -1;
	return syscall(SYS_getrandom, bytes, size, flags);
}

static void
mediated_a_write_loses_to_one_made_meanwhile(void **state UNUSED)
{
	static const char *const kept[] = { "rival", "rivalrival" };
	char folder[] = "/tmp/agentd-write-XXXXXX";
	int project = open(mkdtemp(folder), O_PATH);
	struct buf arguments = { 0 }, target = { 0 }, targets = { 0 };
	uint64_t tool = 0;

	while (strcmp(tools_name(tool), "write_file") != 0)
		tool++;
	fields_add_text(&arguments, "content", "ours");
	fields_add_text(&target, "path", "f");
	fields_add_text(&target, "source", "f");
	fields_add_object(&targets, "", buf_str(&target));
	/* First there is no file, and then there is the rival's. */
	for (size_t i = 0; i < NITEMS(kept); i++) {
		struct reply reply = { 0 };
		struct buf now = { 0 };
		int fd;

		rival_folder = project;
		files_change(&reply,
		    &(struct request){ .project = project,
			.tool = tool,
			.targets = buf_str(&targets),
			.arguments = buf_str(&arguments) });
		assert_non_null(strstr(reply.content.ptr, "changed since"));
		fd = openat(project, "f", O_RDONLY);
		assert_true(io_read_all(fd, &now, KIB));
		assert_string_equal(now.ptr, kept[i]);
		close(fd);
		buf_free(&now);
		buf_free(&reply.content);
	}
	buf_free(&arguments);
	buf_free(&target);
	buf_free(&targets);
	unlinkat(project, "f", 0);
	close(project);
	assert_int_equal(rmdir(folder), 0);
}

/* With these arguments the kernel itself would give some other answer. */
static void
try_refused_calls(void)
{
	static const struct {
		long number, first, second;
		int error;
	} calls[] = {
		{ SYS_unshare, CLONE_NEWUSER | 1, 0, EPERM },
		{ SYS_clone, CLONE_NEWUSER | CLONE_FS, 0, EPERM },
		{ SYS_clone3, 0, 0, ENOSYS },
		{ SYS_setns, -1, 0, EPERM },
		{ SYS_mount, 0, 0, EPERM },
		{ SYS_keyctl, -1, 0, EPERM },
		{ SYS_add_key, 0, 0, EPERM },
		{ SYS_bpf, -1, 0, EPERM },
		{ SYS_io_uring_setup, 0, 0, ENOSYS },
		{ SYS_perf_event_open, 0, 0, EPERM },
		{ SYS_ioctl, -1, TIOCSTI, EPERM },
		{ SYS_ioctl, -1, (long)(TIOCSTI | UINT64_C(1) << 32), EPERM },
		{ SYS_socket, AF_VSOCK, -1, EAFNOSUPPORT },
		{ SYS_socket, (long)(AF_VSOCK | UINT64_C(1) << 32), -1,
		    EAFNOSUPPORT },
		{ SYS_socket, AF_APPLETALK, -1, EAFNOSUPPORT },
		{ SYS_socket, AF_INET, -1, EINVAL },
		{ SYS_socket, AF_UNIX, -1, EINVAL },
	};

	command_confine();
	for (size_t i = 0; i < NITEMS(calls); i++) {
		if (syscall(calls[i].number, calls[i].first, calls[i].second, 0,
			0, 0, 0) != -1 ||
		    errno != calls[i].error)
			fatal("call %zu: %m", i);
	}
	fputs("all refused", stderr);
}

static void
contained_by_the_filter(void **state UNUSED)
{
	assert_exits(try_refused_calls, 0, "all refused");
}

static int
connect_to(const struct sockaddr_un *address)
{
	return connect(socket(AF_UNIX, SOCK_STREAM, 0),
	    (const struct sockaddr *)address, sizeof(*address));
}

static void
try_a_socket_from_outside(void)
{
	const struct sockaddr_un address = { AF_UNIX, "\0outside" };
	int fd;

	if (unshare(CLONE_NEWUSER | CLONE_NEWNET) == -1)
		fatal("unshare: %m");
	fd = socket(AF_UNIX, SOCK_STREAM, 0);
	if (bind(fd, (const struct sockaddr *)&address, sizeof(address)) ==
		-1 ||
	    listen(fd, 4) == -1 || connect_to(&address) == -1)
		fatal("control: %m");
	command_confine();
	if (connect_to(&address) == -1 && errno == EPERM)
		fputs("hidden", stderr);
}

static void
contained_from_abstract_sockets(void **state UNUSED)
{
	if (confine_landlock_abi() < 6) {
		print_message("Landlock cannot scope sockets on this kernel\n");
		skip();
	}
	assert_exits(try_a_socket_from_outside, 0, "hidden");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cut_does_not_depend_on_how_output_came),
		cmocka_unit_test(needles_are_what_every_match_holds),
		cmocka_unit_test(contained_without_openat2),
		cmocka_unit_test(mediated_a_write_loses_to_one_made_meanwhile),
		cmocka_unit_test(contained_by_the_filter),
		cmocka_unit_test(contained_from_abstract_sockets),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
