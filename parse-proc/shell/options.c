/* Reading a command's options as getopt_long(3) would. */
#include <string.h>

#include "parse-proc/shell/internal.h"

enum takes {
	TAKES_NOTHING,
	TAKES_VALUE,
	TAKES_ATTACHED /* "x::": a value only if it is in the same word */
};

struct shell_options
shell_options(const struct shell_command *command, size_t first,
    const char *letters, const char *names)
{
	return (struct shell_options){ .command = command,
		.next = first,
		.letters = letters != NULL ? letters : "",
		.names = names };
}

static enum takes
letter_takes(const struct shell_options *options, int letter)
{
	const char *found =
	    letter != '\0' ? strchr(options->letters, letter) : NULL;

	if (letter == ':')
		return TAKES_VALUE;
	if (found == NULL || found[1] != ':')
		return TAKES_NOTHING;
	return found[2] == ':' ? TAKES_ATTACHED : TAKES_VALUE;
}

/* The letter of a long option, which may be abbreviated. */
static int
name_letter(const struct shell_options *options, struct str name)
{
	struct str rest = str_from(options->names), entry;
	int letter = '?';

	while (name.len > 0 && str_split(&rest, ' ', &entry)) {
		if (name.len > entry.len - 2 ||
		    memcmp(entry.ptr, name.ptr, name.len) != 0)
			continue;
		if (name.len == entry.len - 2 || letter == '?')
			letter = (unsigned char)entry.ptr[entry.len - 1];
	}
	return letter;
}

static void
take_value(struct shell_options *options)
{
	if (options->next < options->command->word_count)
		options->value = options->command->words[options->next++];
}

static void
read_long(struct shell_options *options, struct shell_word word)
{
	size_t equals = str_find(word.text, STR("="));

	options->next++;
	options->letter = name_letter(options, str_slice(word.text, 2, equals));
	if (equals != STR_NONE)
		options->value = shell_slice(word, equals + 1, SIZE_MAX);
	else if (letter_takes(options, options->letter) == TAKES_VALUE)
		take_value(options);
}

static void
read_letter(struct shell_options *options, struct shell_word word)
{
	size_t at = options->offset > 0 ? options->offset : 1;
	enum takes takes;

	options->letter = (unsigned char)word.text.ptr[at];
	if (word.marks[at] > SHELL_PLAIN || options->letter == ':' ||
	    options->letter == '\0') {
		options->letter = '?';
		at = word.text.len - 1;
	}
	takes = letter_takes(options, options->letter);
	options->offset = at + 1;
	if (takes == TAKES_NOTHING && options->offset < word.text.len)
		return;
	options->offset = 0;
	options->next++;
	if (at + 1 < word.text.len)
		options->value = shell_slice(word, at + 1, SIZE_MAX);
	else if (takes == TAKES_VALUE)
		take_value(options);
}

bool
shell_option(struct shell_options *options)
{
	const struct shell_command *command = options->command;
	struct shell_word word;

	if (!options->ended && options->next < command->word_count &&
	    shell_word_is(command->words[options->next], "--")) {
		options->ended = true;
		options->next++;
	}
	if (options->next >= command->word_count)
		return false;
	word = command->words[options->next];
	options->value = shell_slice(word, 0, 0);
	if (options->ended || word.text.len < 2 || word.text.ptr[0] != '-') {
		options->letter = 0;
		take_value(options);
	} else if (word.text.ptr[1] == '-')
		read_long(options, word);
	else
		read_letter(options, word);
	return true;
}

bool
shell_has_option(struct shell_options options, const char *letters)
{
	while (shell_option(&options))
		if (options.letter != 0 &&
		    strchr(letters, options.letter) != NULL)
			return true;
	return false;
}
