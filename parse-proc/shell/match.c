/* Matching the glob of a run rule against a command. */
#include "lib/text/wild.h"
#include "parse-proc/shell/internal.h"

/* Past the marks of a word's own bytes: the space between two words. */
#define GAP (SHELL_FIELDS + 1)

/* Test one byte against the element at *at, and move past that. */
static bool
step(struct str pattern, size_t *at, char byte, char mark, bool strict)
{
	bool is_space = pattern.ptr[*at] == ' ', matches;
	size_t next = wild_step(pattern, *at, (unsigned char)byte, &matches);

	*at = next > 0 ? next : pattern.len;
	if (next == 0 || !matches)
		return false;
	return !strict || (is_space ? mark == GAP : mark <= SHELL_PLAIN);
}

/* As wild_match(), but if strict, only a star matches an expansion. */
static bool
match(struct str pattern, struct str text, const char *marks, bool strict)
{
	size_t at = 0, after_star = 0, resume = 0;

	for (size_t i = 0; i < text.len;) {
		if (at < pattern.len && pattern.ptr[at] == '*') {
			after_star = ++at;
			resume = i;
		} else if (at < pattern.len &&
		    step(pattern, &at, text.ptr[i], marks[i], strict))
			i++;
		else if (after_star > 0) {
			at = after_star;
			i = ++resume;
		} else
			return false;
	}
	while (at < pattern.len && pattern.ptr[at] == '*')
		at++;
	return at == pattern.len;
}

/* Match the program, and the words from first on. */
static bool
match_words(const struct shell_command *command, struct str pattern,
    size_t first, bool strict)
{
	struct str name = str_slice(pattern, 0, str_find(pattern, STR(" ")));
	struct shell_builder subject = { 0 };
	bool matches;

	if (command->word_count > 0) {
		struct shell_word word = command->words[0];

		/* If the pattern has a slash, the program's folder must match
		 * too. */
		shell_put_word(&subject,
		    str_has_byte(name, '/') ?
			word :
			shell_slice(word, word.text.len - command->program.len,
			    SIZE_MAX));
	}
	for (size_t i = first; i < command->word_count; i++) {
		buf_add_byte(&subject.text, ' ');
		buf_add_byte(&subject.marks, GAP);
		shell_put_word(&subject, command->words[i]);
	}
	matches = match(pattern, buf_str(&subject.text),
		      buf_text(&subject.marks), strict) ||
	    (str_ends(pattern, " *") &&
		match(str_slice(pattern, 0, pattern.len - 2),
		    buf_str(&subject.text), buf_text(&subject.marks), strict));
	shell_discard(&subject);
	return matches;
}

/* Take the NAME=GLOB words from the start of a pattern. */
static struct str
take_settings(struct str *pattern)
{
	struct str all = *pattern, setting;

	for (;;) {
		size_t name = shell_name_length(*pattern);

		if (name == 0 ||
		    !str_starts(str_slice(*pattern, name, SIZE_MAX), "="))
			return str_slice(all, 0, all.len - pattern->len);
		str_split(pattern, ' ', &setting);
	}
}

static bool
any_setting_matches(
    struct str settings, struct shell_word assignment, bool strict)
{
	struct str setting;

	while (str_split(&settings, ' ', &setting))
		if (match(setting, assignment.text, assignment.marks, strict))
			return true;
	return false;
}

static bool
has_settings(
    const struct shell_command *command, struct str settings, bool strict)
{
	struct str setting;

	while (str_split(&settings, ' ', &setting)) {
		bool found = false;

		for (size_t i = 0; i < command->assignment_count; i++)
			found |= any_setting_matches(
			    setting, command->assignments[i], strict);
		if (!found)
			return false;
	}
	return true;
}

bool
shell_matches(const struct shell_command *command, struct str pattern)
{
	if (!has_settings(command, take_settings(&pattern), false))
		return false;
	return match_words(command, pattern, 1, false) ||
	    (str_is(command->program, "git") &&
		match_words(
		    command, pattern, shell_git_subcommand(command), false));
}

bool
shell_surely_matches(const struct shell_command *command, struct str pattern)
{
	struct str settings;

	if (command->opaque)
		return false;
	if (str_is(pattern, "*"))
		return true;
	settings = take_settings(&pattern);
	if (command->altered || !has_settings(command, settings, true))
		return false;
	for (size_t i = 0; i < command->assignment_count; i++)
		if (!shell_assignment_harmless(command->assignments[i]) &&
		    !any_setting_matches(
			settings, command->assignments[i], true))
			return false;
	return match_words(command, pattern, 1, true);
}
