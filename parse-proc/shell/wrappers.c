/* Programs that run a command given in their arguments. */
#include <string.h>

#include "parse-proc/shell/internal.h"

#define PURE 0x1    /* running the command is all that it does */
#define ASSIGNS 0x2 /* NAME=VALUE may come before the command */
#define JOINS 0x4   /* its operands, joined, are a script */
#define APPENDS 0x8 /* it adds arguments of its own */

struct wrapper {
	const char *programs;
	unsigned flags;
	const char *letters; /* as for shell_options() */
	const char *names;
	unsigned operands;  /* how many come before the command */
	const char *verb;   /* what the first of them must be */
	const char *script; /* options whose value is a script */
	const char *hole;   /* options whose value it replaces in the command */
	const char *inert;  /* options under which it runs nothing */
	const char *impure; /* options under which it does more */
};

/* clang-format off */
static const struct wrapper wrappers[] = {
	{ "command", PURE, .inert = "vV" },
	{ "builtin nohup setsid", .flags = PURE },
	{ "exec", PURE, "a:", .impure = "acl" },
	{ "eval", .flags = PURE | JOINS },
	{ "env", PURE | ASSIGNS, "a:C:S:u:",
	  "argv0=a chdir=C split-string=S unset=u ignore-environment=i",
	  .impure = "aCiSu" },
	{ "timeout", PURE, "k:s:",
	  "kill-after=k signal=s foreground=f preserve-status=p verbose=v",
	  .operands = 1 },
	{ "time", PURE, "f:o:", "format=f output=o", .impure = "o" },
	{ "nice", PURE, "n:", .names = "adjustment=n" },
	{ "ionice", PURE, "c:n:", "class=c classdata=n pid=p", .inert = "pPu" },
	{ "stdbuf", PURE, "e:i:o:", .names = "error=e input=i output=o" },
	{ "taskset", PURE, "", "pid=p cpu-list=c", 1, .inert = "p" },
	{ "chrt", PURE, "D:P:T:", "pid=p", 1, .inert = "mp" },
	{ "xargs", PURE | APPENDS, "a:d:E:e::I:i::L:l::n:P:s:",
	  "arg-file=a delimiter=d replace=i max-args=n max-procs=P max-chars=s "
	  "null=0 no-run-if-empty=r verbose=t process-slot-var=:",
	  .hole = "Ii", .impure = "a:" },
	{ "parallel", JOINS, "a:C:d:E:I:j:L:N:n:P:S:s:",
	  .names = "arg-file=a colsep=C delimiter=d jobs=j max-args=n sshlogin=S "
	  "halt=: joblog=: results=: timeout=:" },
	{ "watch", JOINS, "d::n:q:", .names = "interval=n equexit=q" },
	{ "flock", 0, "c:E:w:", "command=c timeout=w wait=w conflict-exit-code=E",
	  1, .script = "c" },
	{ "script", 0, "B:c:E:I:m:O:o:T:", "command=c", 1, .script = "c" },
	{ "sudo", ASSIGNS, "C:D:g:h:p:R:r:T:t:U:u:",
	  "chdir=D group=g host=h prompt=p chroot=R user=u", .inert = "elvV" },
	{ "doas pkexec run0", 0, "C:u:", .names = "user=u" },
	{ "su runuser", 0, "c:G:g:s:u:w:", "command=c group=g shell=s user=u", 1,
	  .script = "c" },
	{ "sg", JOINS, .operands = 1 },
	{ "chroot", 0, "", "groups=: userspec=:", .operands = 1 },
	{ "unshare", 0, "G:R:S:w:", .names = "root=R wd=w setuid=S setgid=G" },
	{ "nsenter", 0, "G:S:t:", .names = "target=t setuid=S setgid=G" },
	{ "setpriv", 0, "", .names = "reuid=: regid=: groups=: inh-caps=:" },
	{ "strace ltrace", .letters = "a:b:E:e:I:O:o:P:p:S:s:u:X:" },
	{ "fakeroot", .letters = "b:i:l:s:" },
	{ "xvfb-run", .letters = "e:f:n:p:s:w:" },
	{ "busybox toybox valgrind prlimit unbuffer chronic ccache sccache "
	  "eatmydata torsocks proxychains proxychains4 rlwrap dbus-run-session",
	  .flags = 0 },
	{ "npx", 0, "c:p:", "call=c package=p", .script = "c" },
	{ "uv poetry pipenv pdm hatch conda micromamba", 0, "n:p:",
	  "name=n python=p with=: extra=: group=: project=:", 1, .verb = "run" },
	{ "bundle npm pnpm yarn", 0, "c:", "call=c", 1, "exec", .script = "c" },
};
/* clang-format on */

/* What a wrapper's own arguments say. */
struct wrapping {
	size_t first; /* of the command's words */
	struct str hole;
	bool pure;
};

static bool
is_among(const char *letters, int letter)
{
	return letters != NULL && strchr(letters, letter) != NULL;
}

/* The word with each copy of hole marked as an expansion. */
static struct shell_word
mark_holes(
    struct shell_analysis *analysis, struct shell_word word, struct str hole)
{
	struct shell_builder builder = { 0 };
	size_t at = 0, found;

	while (hole.len > 0 &&
	    (found = str_find(str_slice(word.text, at, SIZE_MAX), hole)) !=
		STR_NONE) {
		shell_put_word(&builder, shell_slice(word, at, at + found));
		shell_put(&builder, hole, SHELL_VALUE);
		at += found + hole.len;
	}
	if (at == 0)
		return word;
	shell_put_word(&builder, shell_slice(word, at, SIZE_MAX));
	return shell_finish(analysis, &builder);
}

static struct shell_node *
inner_node(struct shell_analysis *analysis, const struct shell_node *node,
    size_t from, size_t to, struct str hole)
{
	struct shell_node *inner = shell_node_within(analysis, node);

	for (size_t i = from; i < to; i++)
		shell_add_word(analysis, &inner->command,
		    mark_holes(analysis, node->command.words[i], hole));
	return inner;
}

void
shell_unwrap_words(struct shell_analysis *analysis, struct shell_node *node,
    size_t from, size_t to, struct str hole)
{
	if (from < to && !analysis->exhausted)
		shell_examine(
		    analysis, inner_node(analysis, node, from, to, hole));
}

/* env -S splits its value much as a shell would, then reads on. */
static void
unwrap_split(struct shell_analysis *analysis, struct shell_node *node,
    const struct shell_options *options)
{
	struct shell_builder builder = { 0 };

	shell_put(&builder, STR("env "), SHELL_QUOTED);
	shell_put_word(&builder, options->value);
	shell_put_byte(&builder, ' ', SHELL_QUOTED);
	shell_put_word(&builder,
	    shell_join(analysis, node->command.words + options->next,
		node->command.word_count - options->next, ' '));
	analysis->altered = true;
	shell_examine_script(analysis, node, shell_finish(analysis, &builder));
}

/* Read up to the wrapped command.  False if there is none left to examine. */
static bool
read_wrapping(struct shell_analysis *analysis, struct shell_node *node,
    const struct wrapper *wrapper, struct wrapping *wrapping)
{
	const struct shell_command *command = &node->command;
	struct shell_options options =
	    shell_options(command, 1, wrapper->letters, wrapper->names);
	unsigned operands = 0;

	while (shell_option(&options)) {
		struct shell_word value = options.value;

		if (options.letter == 0) {
			if (shell_word_is(value, "-")) {
				wrapping->pure = false;
				continue;
			}
			wrapping->first = options.next - 1;
			if (operands++ == wrapper->operands)
				return true;
			if (wrapper->verb != NULL &&
			    !shell_word_is(value, wrapper->verb))
				return false;
		} else if (is_among(wrapper->inert, options.letter))
			return false;
		else if (is_among(wrapper->script, options.letter)) {
			shell_examine_script(analysis, node, value);
			return false;
		} else if (options.letter == 'S' &&
		    str_is(command->program, "env")) {
			unwrap_split(analysis, node, &options);
			return false;
		} else if (is_among(wrapper->hole, options.letter))
			wrapping->hole =
			    value.text.len > 0 ? value.text : STR("{}");
		else if (options.letter == '?' ||
		    is_among(wrapper->impure, options.letter))
			wrapping->pure = false;
	}
	return false;
}

static void
unwrap_joined(
    struct shell_analysis *analysis, struct shell_node *node, size_t first)
{
	const struct shell_command *command = &node->command;
	size_t end = first;

	if (!str_is(command->program, "parallel"))
		end = command->word_count;
	else
		analysis->altered = true; /* it has a language of its own */
	while (end < command->word_count &&
	    !str_starts(command->words[end].text, ":::"))
		end++;
	shell_examine_script(analysis, node,
	    shell_join(analysis, command->words + first, end - first, ' '));
}

static bool
is_setting(struct shell_word word)
{
	size_t equals = str_find(word.text, STR("="));

	return equals != STR_NONE && word.marks[equals] <= SHELL_PLAIN;
}

static void
unwrap(struct shell_analysis *analysis, struct shell_node *node,
    const struct wrapper *wrapper)
{
	struct shell_command *command = &node->command;
	struct wrapping wrapping = { .pure = (wrapper->flags & PURE) != 0 };
	struct shell_builder more = { 0 };
	struct shell_node *inner;
	size_t first;

	if (!read_wrapping(analysis, node, wrapper, &wrapping))
		return;
	first = wrapping.first;
	while ((wrapper->flags & ASSIGNS) != 0 && first < command->word_count &&
	    is_setting(command->words[first]))
		first++;
	/* An expansion among its own words could move the command's start. */
	for (size_t i = 1; i < first; i++)
		if (shell_has_mark(command->words[i], SHELL_FIELDS) ||
		    (i < wrapping.first && !command->words[i].literal) ||
		    shell_has_mark(command->words[i], SHELL_GLOB))
			analysis->altered = true;
	if (first == command->word_count)
		return;
	command->transparent = wrapping.pure;
	if ((wrapper->flags & JOINS) != 0) {
		unwrap_joined(analysis, node, first);
		return;
	}
	inner = inner_node(
	    analysis, node, first, command->word_count, wrapping.hole);
	for (size_t i = wrapping.first; i < first; i++)
		shell_add_assignment(
		    analysis, &inner->command, command->words[i]);
	if ((wrapper->flags & APPENDS) != 0 && wrapping.hole.len == 0) {
		shell_put(&more, STR("$@"), SHELL_FIELDS);
		shell_add_word(
		    analysis, &inner->command, shell_finish(analysis, &more));
	}
	shell_examine(analysis, inner);
}

static void
unwrap_find(struct shell_analysis *analysis, struct shell_node *node)
{
	const struct shell_word *words = node->command.words;
	size_t count = node->command.word_count;

	for (size_t i = 1; i < count; i++) {
		size_t first = i + 1;

		/* It could hold an -exec, or end one. */
		if (shell_has_mark(words[i], SHELL_FIELDS))
			analysis->altered = true;
		if (!shell_listed(words[i].text, "-exec -execdir -ok -okdir"))
			continue;
		for (i = first; i < count && !shell_word_is(words[i], ";");
		     i++) {
			if (shell_word_is(words[i], "+") &&
			    str_is(words[i - 1].text, "{}"))
				break;
			analysis->altered |=
			    shell_has_mark(words[i], SHELL_FIELDS);
		}
		shell_unwrap_words(analysis, node, first, i, STR("{}"));
	}
}

static void
unwrap_trap(struct shell_analysis *analysis, struct shell_node *node)
{
	struct shell_options options =
	    shell_options(&node->command, 1, "", NULL);

	if (shell_option(&options) && options.letter == 0 &&
	    options.next < node->command.word_count &&
	    !shell_word_is(options.value, "-"))
		shell_examine_script(analysis, node, options.value);
}

void
shell_unwrap(struct shell_analysis *analysis, struct shell_node *node)
{
	struct str program = node->command.program;

	if (str_is(program, "find"))
		unwrap_find(analysis, node);
	else if (str_is(program, "trap"))
		unwrap_trap(analysis, node);
	for (size_t i = 0; i < NITEMS(wrappers); i++)
		if (shell_listed(program, wrappers[i].programs))
			unwrap(analysis, node, &wrappers[i]);
}
