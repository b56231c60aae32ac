/* The named classes that follow from what a command does to which files. */
#include <string.h>

#include "lib/text/wild.h"
#include "parse-proc/shell/internal.h"

enum operands {
	WRITES_NONE,
	WRITES_ALL,
	WRITES_LAST, /* unless an option names the target */
	WRITES_REST  /* all but the first */
};

static const struct writer {
	const char *programs;
	enum operands operands;
	const char *letters; /* as for shell_options() */
	const char *names;
	const char *target; /* options whose value is written */
	const char *needs;  /* options without which it writes nothing */
	const char *unless; /* and with which it writes nothing */
} writers[] = {
	/* clang-format off */
	{ "tee rm rmdir unlink blkdiscard", .operands = WRITES_ALL },
	{ "mkdir", WRITES_ALL, "m:", .names = "mode=m" },
	{ "touch", WRITES_ALL, "d:r:t:", .names = "date=d reference=r" },
	{ "truncate shred", WRITES_ALL, "n:r:s:", .names = "reference=r size=s" },
	{ "mv", WRITES_ALL, "S:t:", "target-directory=t", .target = "t" },
	{ "cp ln", WRITES_LAST, "S:t:", "target-directory=t", .target = "t" },
	{ "install", WRITES_LAST, "g:m:o:S:t:",
	  "group=g mode=m owner=o target-directory=t", .target = "t" },
	{ "rsync", WRITES_LAST, "e:f:", .names = "exclude=: include=: filter=f" },
	{ "chmod chown chgrp chattr", WRITES_REST, "", .names = "reference=:" },
	{ "sed", WRITES_ALL, "e:f:i::", "expression=e file=f in-place=i",
	  .needs = "i" },
	{ "perl", WRITES_ALL, "e:E:i::", .needs = "i" },
	{ "sort", WRITES_NONE, "k:o:t:", "output=o", .target = "o" },
	{ "curl", WRITES_NONE, "d:H:o:u:X:", "output=o", .target = "o" },
	{ "wget", WRITES_NONE, "O:P:", "output-document=O directory-prefix=P",
	  .target = "OP" },
	{ "tar", WRITES_NONE, "C:f:", "directory=C extract=x", "C", .needs = "x" },
	{ "unzip", WRITES_NONE, "d:", .target = "d" },
	{ "fdisk sfdisk cfdisk gdisk sgdisk parted wipefs", WRITES_ALL, "",
	  "list=l dump=l", .unless = "l" },
	/* clang-format on */
};

static const char *const disks[] = { "/dev/[shv]d[a-z]*", "/dev/xvd*",
	"/dev/nvme*", "/dev/mmcblk*", "/dev/loop*", "/dev/md*", "/dev/dm-*",
	"/dev/nbd*", "/dev/disk*", "/dev/rdisk*", "/dev/mapper/*",
	"/dev/block/*", "/dev/root", "/dev/mem", "/dev/[shv]d[[?*]*" };

static const char system_folders[] =
    "/bin /boot /dev /etc /home /lib /lib64 /opt "
    "/root /sbin /usr /var";

/* Whether path is folder, or lies beneath it.  The root is the empty path. */
static bool
is_within(struct str path, struct str folder)
{
	return str_equal(str_slice(path, 0, folder.len), folder) &&
	    (path.len == folder.len || path.ptr[folder.len] == '/');
}

/* The folder that a word starts from, and how many bytes say so. */
static size_t
word_origin(const struct shell_analysis *analysis, struct shell_word word,
    struct str *origin)
{
	struct str first =
	    str_slice(word.text, 0, str_find(word.text, STR("/")));

	if (str_starts(word.text, "/"))
		*origin = STR("");
	else if (word.marks[0] == SHELL_PLAIN && word.text.ptr[0] == '~') {
		if (!str_is(first, "~+"))
			*origin = analysis->home;
		return first.len;
	} else if (word.marks[0] > SHELL_GLOB) {
		if (shell_listed(first, "$HOME ${HOME}") ||
		    str_starts(first, "${HOME:"))
			*origin = analysis->home;
		else if (!shell_listed(first, "$PWD ${PWD} $(pwd) `pwd`"))
			return STR_NONE;
		return first.len;
	}
	return 0;
}

/* A wildcard for all that a folder holds, or for all that is hidden in it. */
static bool
is_everything(struct shell_word name)
{
	return shell_has_mark(name, SHELL_GLOB) &&
	    shell_listed(name.text, "* ** ?* .* .?* .??* .[!.]* .[^.]*");
}

/*
 * The absolute path that a word names from folder, by its spelling alone.  All
 * of a folder's contents count as the folder.  False if it is not known.
 */
static bool
resolve(const struct shell_analysis *analysis, struct shell_word word,
    struct str folder, struct buf *path)
{
	size_t at =
	    word.text.len > 0 ? word_origin(analysis, word, &folder) : STR_NONE;
	size_t named;

	if (at == STR_NONE)
		return false;
	buf_set(path, str_slice(folder, 0, folder.len - str_ends(folder, "/")));
	named = path->len;
	for (size_t end; at < word.text.len; at = end + 1) {
		struct shell_word name;

		for (end = at;
		     end < word.text.len && word.text.ptr[end] != '/';)
			end++;
		name = shell_slice(word, at, end);
		if (name.text.len == 0 || shell_word_is(name, "."))
			continue;
		if (shell_word_is(name, "..")) {
			const char *slash =
			    memrchr(buf_text(path), '/', path->len);

			buf_truncate(path,
			    slash != NULL ? (size_t)(slash - path->ptr) : 0);
		} else
			buf_printf(path, "/%.*s", STR_ARG(name.text));
		if (!is_everything(name))
			named = path->len;
	}
	buf_truncate(path, named);
	return true;
}

bool
shell_resolve(const struct shell_analysis *analysis, struct shell_word word,
    struct buf *path)
{
	return resolve(analysis, word,
	    analysis->folder.len > 0 ? analysis->folder : analysis->start,
	    path);
}

static unsigned
classes_of_write(const struct shell_analysis *analysis, struct str path)
{
	if (is_within(path, analysis->project))
		return 0;
	for (size_t i = 0; i < NITEMS(disks); i++)
		if (wild_match(str_from(disks[i]), path))
			return NAMED_BIT(NAMED_DISK);
	return is_within(path, STR("/etc")) ? NAMED_BIT(NAMED_ETC) : 0;
}

static unsigned
classes_of_removal(const struct shell_analysis *analysis, struct str path)
{
	if (str_equal(path, analysis->project))
		return NAMED_BIT(NAMED_REMOVE_ALL);
	if (is_within(analysis->project, path) ||
	    is_within(analysis->home, path) ||
	    shell_listed(path, system_folders))
		return NAMED_BIT(NAMED_REMOVE_ROOT);
	return 0;
}

/* A cd may have failed or been in a subshell, so both folders are tried. */
static void
check_path(struct shell_analysis *analysis, struct shell_command *command,
    struct shell_word word,
    unsigned (*classes_of)(const struct shell_analysis *, struct str))
{
	struct buf path = { 0 };

	if (resolve(analysis, word, analysis->start, &path))
		command->classes |= classes_of(analysis, buf_str(&path));
	if (analysis->folder.len > 0 &&
	    shell_spend(analysis, analysis->folder.len) &&
	    resolve(analysis, word, analysis->folder, &path))
		command->classes |= classes_of(analysis, buf_str(&path));
	buf_free(&path);
}

void
shell_track_folder(
    struct shell_analysis *analysis, const struct shell_command *command)
{
	struct str folder = STR("");
	struct shell_word last;
	struct buf path = { 0 };

	if (!shell_listed(command->program, "cd pushd popd"))
		return;
	last = command->words[command->word_count - 1];
	if (command->word_count == 1 && str_is(command->program, "cd"))
		folder = analysis->home;
	else if (command->word_count > 1 && !str_starts(last.text, "-") &&
	    shell_resolve(analysis, last, &path)) {
		buf_add_byte(&path, '/');
		folder = shell_keep(analysis, buf_str(&path));
	}
	analysis->folder = folder;
	buf_free(&path);
}

static void
check_writer(struct shell_analysis *analysis, struct shell_command *command,
    const struct writer *writer)
{
	struct shell_options options =
	    shell_options(command, 1, writer->letters, writer->names);
	enum operands operands = writer->operands;
	struct shell_word last = { 0 };
	size_t count = 0;

	if ((writer->needs != NULL &&
		!shell_has_option(options, writer->needs)) ||
	    (writer->unless != NULL &&
		shell_has_option(options, writer->unless)))
		return;
	/* Without -e, the first operand is the script: "/etc/d" is no file. */
	if (str_is(command->program, "sed") && !shell_has_option(options, "ef"))
		operands = WRITES_REST;
	while (shell_option(&options)) {
		if (options.letter == 0) {
			last = options.value;
			if (operands == WRITES_ALL ||
			    (operands == WRITES_REST && count > 0))
				check_path(
				    analysis, command, last, classes_of_write);
			count++;
		} else if (str_has_byte(
			       str_from(writer->target), options.letter)) {
			check_path(
			    analysis, command, options.value, classes_of_write);
			if (operands == WRITES_LAST)
				operands = WRITES_NONE;
		}
	}
	if (operands == WRITES_LAST && count > 1)
		check_path(analysis, command, last, classes_of_write);
}

static void
check_rm(struct shell_analysis *analysis, struct shell_command *command)
{
	struct shell_options options =
	    shell_options(command, 1, "", "recursive=r");

	if (!shell_has_option(options, "rR"))
		return;
	while (shell_option(&options))
		if (options.letter == 0)
			check_path(analysis, command, options.value,
			    classes_of_removal);
}

/* Whether find's expression, from at on, removes every file that it meets. */
static bool
find_removes_all(const struct shell_command *command, size_t at)
{
	for (; at < command->word_count; at++) {
		struct str word = command->words[at].text;
		struct str next = at + 1 < command->word_count ?
		    command->words[at + 1].text :
		    STR("");

		if (str_is(word, "-delete"))
			return true;
		if (shell_listed(word, "-exec -execdir"))
			return shell_listed(next, "rm /bin/rm /usr/bin/rm");
		if (str_is(word, "-mindepth") ||
		    (str_is(word, "-type") && str_is(next, "f")) ||
		    (str_is(word, "-name") && str_is(next, "*")))
			at++;
		else if (!shell_listed(word, "-depth -xdev -mount -print"))
			return false;
	}
	return false;
}

static void
check_find(struct shell_analysis *analysis, struct shell_command *command)
{
	size_t first = 1, end;

	while (first < command->word_count &&
	    shell_listed(command->words[first].text, "-H -L -P"))
		first++;
	for (end = first; end < command->word_count; end++)
		if (str_starts(command->words[end].text, "-") ||
		    shell_listed(command->words[end].text, "! ("))
			break;
	if (!find_removes_all(command, end))
		return;
	if (end == first)
		shell_add_class(command, NAMED_REMOVE_ALL);
	for (; first < end; first++)
		check_path(analysis, command, command->words[first],
		    classes_of_removal);
}

/* One clause of a mode, such as "go+w" or "4755". */
static bool
clause_opens(struct str clause)
{
	bool owner = false, others = false, adding = false;
	unsigned octal = 0;
	size_t at = 0;

	for (; at < clause.len && str_has_byte(STR("ugoa"), clause.ptr[at]);
	     at++) {
		owner |= clause.ptr[at] == 'u' || clause.ptr[at] == 'a';
		others |= clause.ptr[at] == 'o' || clause.ptr[at] == 'a';
	}
	/* With no one named, the umask holds back w but not s. */
	if (at == 0)
		owner = adding = true;
	for (; at < clause.len; at++) {
		char byte = clause.ptr[at];

		if (byte >= '0' && byte <= '7')
			octal = octal << 3 | (unsigned)(byte - '0');
		else if (str_has_byte(STR("+-="), byte))
			adding = byte != '-';
		else if (!str_has_byte(STR("rwxXstugo"), byte))
			return false;
		else if (adding &&
		    ((owner && byte == 's') ||
			(others && (byte == 'w' || byte == 'u'))))
			return true;
	}
	return adding && (octal & 04002) != 0;
}

static void
check_mode(struct shell_command *command, struct str mode)
{
	struct str clause;

	while (str_split(&mode, ',', &clause))
		if (clause_opens(clause))
			shell_add_class(command, NAMED_OPEN_PERMISSIONS);
}

static void
check_modes(struct shell_command *command)
{
	struct shell_options options =
	    shell_options(command, 1, "m:", "mode=m reference=:");
	bool is_chmod = str_is(command->program, "chmod");

	while (shell_option(&options)) {
		if (options.letter == (is_chmod ? 0 : 'm')) {
			check_mode(command, options.value.text);
			return;
		}
	}
}

void
shell_classify_files(
    struct shell_analysis *analysis, struct shell_command *command)
{
	struct str program = command->program;

	for (size_t i = 0; i < command->redirect_count; i++)
		if (shell_redirect_writes(&command->redirects[i]))
			check_path(analysis, command,
			    command->redirects[i].target, classes_of_write);
	for (size_t i = 0; i < NITEMS(writers); i++)
		if (shell_listed(program, writers[i].programs))
			check_writer(analysis, command, &writers[i]);
	for (size_t i = 1; i < command->word_count && str_is(program, "dd");
	     i++)
		if (str_starts(command->words[i].text, "of="))
			check_path(analysis, command,
			    shell_slice(command->words[i], 3, SIZE_MAX),
			    classes_of_write);
	if (str_is(program, "rm"))
		check_rm(analysis, command);
	else if (str_is(program, "find"))
		check_find(analysis, command);
	else if (shell_listed(program, "chmod install mkdir mkfifo"))
		check_modes(command);
}
