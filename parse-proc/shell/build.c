/* Making words and commands, and expanding braces. */
#include <string.h>

#include "parse-proc/shell/internal.h"

void
shell_put(struct shell_builder *builder, struct str text, enum shell_mark mark)
{
	if (text.len == 0)
		return;
	buf_add_str(&builder->text, text);
	memset(buf_reserve(&builder->marks, text.len), (int)mark, text.len);
	buf_commit(&builder->marks, text.len);
}

void
shell_put_byte(struct shell_builder *builder, int byte, enum shell_mark mark)
{
	buf_add_byte(&builder->text, byte);
	buf_add_byte(&builder->marks, (int)mark);
}

void
shell_put_word(struct shell_builder *builder, struct shell_word word)
{
	buf_add_str(&builder->text, word.text);
	buf_add_str(&builder->marks, (struct str){ word.marks, word.text.len });
	if (word.scope != NULL &&
	    (builder->scope == NULL || word.scope->downloads))
		builder->scope = word.scope;
}

bool
shell_has_mark(struct shell_word word, enum shell_mark mark)
{
	return str_has_byte(
	    (struct str){ word.marks, word.text.len }, (int)mark);
}

struct shell_word
shell_slice(struct shell_word word, size_t from, size_t to)
{
	if (from > word.text.len)
		from = word.text.len;
	word.marks += from;
	word.text = str_slice(word.text, from, to);
	word.literal = !shell_has_mark(word, SHELL_GLOB) &&
	    !shell_has_mark(word, SHELL_VALUE) &&
	    !shell_has_mark(word, SHELL_FIELDS);
	return word;
}

void
shell_discard(struct shell_builder *builder)
{
	buf_free(&builder->text);
	buf_free(&builder->marks);
	*builder = (struct shell_builder){ 0 };
}

struct shell_word
shell_finish(struct shell_analysis *analysis, struct shell_builder *builder)
{
	struct shell_word word = {
		.text = shell_keep(analysis, buf_str(&builder->text)),
		.marks = shell_keep(analysis, buf_str(&builder->marks)).ptr,
		.scope = builder->scope,
	};

	shell_discard(builder);
	return shell_slice(word, 0, word.text.len);
}

struct shell_word
shell_join(struct shell_analysis *analysis, const struct shell_word *words,
    size_t count, int separator)
{
	struct shell_builder builder = { 0 };

	for (size_t i = 0; i < count; i++) {
		if (i > 0)
			shell_put_byte(&builder, separator, SHELL_QUOTED);
		shell_put_word(&builder, words[i]);
	}
	return shell_finish(analysis, &builder);
}

bool
shell_word_is(struct shell_word word, const char *text)
{
	return word.literal && str_is(word.text, text);
}

bool
shell_listed(struct str name, const char *list)
{
	for (const char *at = list; name.len > 0 && *at != '\0';) {
		size_t len = strcspn(at, " ");

		if (len == name.len && memcmp(at, name.ptr, len) == 0)
			return true;
		at += len + (at[len] == ' ');
	}
	return false;
}

void
shell_add_word(struct shell_analysis *analysis, struct shell_command *command,
    struct shell_word word)
{
	command->words = shell_grow(
	    analysis, command->words, command->word_count, sizeof(word));
	command->words[command->word_count++] = word;
}

void
shell_add_assignment(struct shell_analysis *analysis,
    struct shell_command *command, struct shell_word word)
{
	command->assignments = shell_grow(analysis, command->assignments,
	    command->assignment_count, sizeof(word));
	command->assignments[command->assignment_count++] = word;
}

struct shell_scope *
shell_scope_new(struct shell_analysis *analysis, struct shell_scope *parent)
{
	struct shell_scope *scope = shell_alloc(analysis, sizeof(*scope));

	scope->parent = parent;
	return scope;
}

struct shell_node *
shell_node_within(
    struct shell_analysis *analysis, const struct shell_node *outer)
{
	struct shell_node *node = shell_alloc(analysis, sizeof(*node));

	node->scope = outer->scope;
	node->depth = outer->depth + 1;
	node->guessed = outer->guessed;
	node->command.wrapped = true;
	for (size_t i = 0; i < outer->command.assignment_count; i++)
		shell_add_assignment(
		    analysis, &node->command, outer->command.assignments[i]);
	return node;
}

static bool
is_plain(struct shell_word word, size_t at, char byte)
{
	return at < word.text.len && word.text.ptr[at] == byte &&
	    word.marks[at] == SHELL_PLAIN;
}

/* The word with its wildcards marked, and any sequence such as {1..9}. */
static struct shell_word
mark_wildcards(struct shell_analysis *analysis, struct shell_word word)
{
	char *marks = shell_alloc(analysis, word.text.len);
	size_t set = STR_NONE, braces = STR_NONE, dots = 0;

	memcpy(marks, word.marks, word.text.len);
	for (size_t i = 0; i < word.text.len; i++) {
		size_t from = i + 1;

		if (is_plain(word, i, '*') || is_plain(word, i, '?'))
			from = i;
		else if (is_plain(word, i, '[') && set == STR_NONE)
			set = i;
		else if (is_plain(word, i, '{') && braces == STR_NONE)
			braces = i;
		else if (is_plain(word, i, '.') && is_plain(word, i + 1, '.'))
			dots = i;
		else if (is_plain(word, i, ']') && set < i - 1 && i > 0) {
			from = set;
			set = STR_NONE;
		} else if (is_plain(word, i, '}') && braces < dots) {
			from = braces;
			braces = STR_NONE;
		}
		for (; from <= i; from++)
			if (marks[from] < SHELL_GLOB)
				marks[from] = SHELL_GLOB;
	}
	word.marks = marks;
	return shell_slice(word, 0, word.text.len);
}

/* The next ',' or '}' that no inner braces hold, or the word's length. */
static size_t
choice_end(struct shell_analysis *analysis, struct shell_word word, size_t at)
{
	size_t depth = 0;

	for (; at < word.text.len && shell_spend(analysis, 1); at++) {
		if (depth == 0 &&
		    (is_plain(word, at, ',') || is_plain(word, at, '}')))
			return at;
		depth += is_plain(word, at, '{');
		depth -= is_plain(word, at, '}');
	}
	return word.text.len;
}

/* Find the first braces that hold a choice. */
static bool
find_braces(struct shell_analysis *analysis, struct shell_word word,
    size_t *open, size_t *close)
{
	for (*open = 0; *open < word.text.len; ++*open) {
		if (!is_plain(word, *open, '{'))
			continue;
		*close = choice_end(analysis, word, *open + 1);
		if (!is_plain(word, *close, ','))
			continue;
		while (is_plain(word, *close, ','))
			*close = choice_end(analysis, word, *close + 1);
		if (*close < word.text.len)
			return true;
	}
	return false;
}

static void
expand(struct shell_analysis *analysis, struct shell_command *command,
    struct shell_word word, size_t *room, unsigned depth)
{
	size_t open, close;

	if (!find_braces(analysis, word, &open, &close)) {
		if (word.text.len > 0 || depth == 0)
			shell_add_word(
			    analysis, command, mark_wildcards(analysis, word));
		--*room;
		return;
	}
	for (size_t at = open; at < close;) {
		struct shell_builder builder = { 0 };
		size_t end = choice_end(analysis, word, at + 1);

		if (*room == 0 || depth == SHELL_DEPTH_MAX) {
			shell_unanalysed(
			    analysis, "braces stand for too many words");
			return;
		}
		shell_put_word(&builder, shell_slice(word, 0, open));
		shell_put_word(&builder, shell_slice(word, at + 1, end));
		shell_put_word(
		    &builder, shell_slice(word, close + 1, SIZE_MAX));
		expand(analysis, command, shell_finish(analysis, &builder),
		    room, depth + 1);
		at = end;
	}
}

void
shell_add_expanded(struct shell_analysis *analysis,
    struct shell_command *command, struct shell_word word)
{
	size_t room = SHELL_BRACES_MAX;

	expand(analysis, command, word, &room, 0);
}
