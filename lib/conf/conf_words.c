/* The words of a statement: splitting, quoting, and their common kinds. */
#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "lib/conf/conf_private.h"
#include "lib/text/utf8.h"

#define SUGGEST_MAX 32 /* no name is longer */
#define LISTED_MAX 14  /* more choices than this are left to the manual */

static bool
is_blank(int c)
{
	return c == ' ' || c == '\t';
}

/* What a reader of the file cannot see must not change its meaning. */
static bool
check_visible(struct conf_line *line, struct str word)
{
	while (word.len > 0) {
		uint32_t code;
		size_t size = utf8_decode(word, &code);

		/* A path need not be UTF-8. */
		if (size > 0 && code != '\t' && utf8_is_hidden(code))
			return conf_fail(line,
			    "a control or invisible character, U+%04" PRIX32
			    "; remove it",
			    code);
		word = str_slice(word, size > 0 ? size : 1, word.len);
	}
	return true;
}

/* Read up to a blank that is outside quotes. */
static bool
read_word(struct conf_line *line, struct str *rest, struct buf *word)
{
	bool inside = false;
	size_t i;

	for (i = 0; i < rest->len && (inside || !is_blank(rest->ptr[i])); i++) {
		char c = rest->ptr[i];

		if (c == '"') {
			inside = !inside;
			continue;
		}
		if (c == '\\' && inside && i + 1 < rest->len) {
			c = rest->ptr[++i];
			if (c != '"' && c != '\\')
				return conf_fail(line,
				    "unknown escape in quotes; write \\\\ for a backslash and \\\" for a quote");
		}
		buf_add_byte(word, c);
	}
	if (inside)
		return conf_fail(line, "a quote is not closed; add a \"");
	*rest = str_slice(*rest, i, rest->len);
	return check_visible(line, buf_str(word));
}

bool
conf_split(struct conf_line *line, struct str rest)
{
	struct buf word = { 0 };
	bool ok = true;

	line->text = rest;
	while (ok && rest.len > 0 && rest.ptr[0] != '#') {
		if (is_blank(rest.ptr[0])) {
			rest = str_slice(rest, 1, rest.len);
		} else if (line->count == CONF_WORDS_MAX) {
			ok = conf_fail(line,
			    "more than %d words; put a pattern or value that has spaces in quotes",
			    CONF_WORDS_MAX);
		} else {
			line->starts[line->count] = rest.ptr;
			line->quoted[line->count] = rest.ptr[0] == '"';
			buf_truncate(&word, 0);
			ok = read_word(line, &rest, &word);
			line->words[line->count++] =
			    conf_keep(line->conf, buf_str(&word));
		}
	}
	if (word.cap > 0)
		explicit_bzero(word.ptr, word.cap);
	buf_free(&word);
	line->text.len -= rest.len;
	line->text = str_trim(line->text);
	return ok;
}

bool
conf_word_is(const struct conf_line *line, size_t index, const char *text)
{
	return index < line->count && strcmp(line->words[index], text) == 0;
}

struct str
conf_words_from(const struct conf_line *line, size_t index)
{
	return str_slice(line->text,
	    (size_t)(line->starts[index] - line->text.ptr), line->text.len);
}

bool
conf_is_among(const char *word, const char *const *names)
{
	while (*names != NULL && strcasecmp(word, *names) != 0)
		names++;
	return *names != NULL;
}

void
conf_quote(struct buf *out, struct str word)
{
	bool plain = word.len > 0 && word.ptr[0] != '@';

	for (size_t i = 0; plain && i < word.len; i++)
		plain = strchr(" \t\"\\#", word.ptr[i]) == NULL;
	if (plain) {
		buf_add_str(out, word);
		return;
	}
	buf_add_byte(out, '"');
	for (size_t i = 0; i < word.len; i++) {
		if (word.ptr[i] == '"' || word.ptr[i] == '\\')
			buf_add_byte(out, '\\');
		buf_add_byte(out, word.ptr[i]);
	}
	buf_add_byte(out, '"');
}

static size_t
smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* Levenshtein's distance, ignoring case. */
static size_t
distance(const char *word, const char *name)
{
	size_t row[SUGGEST_MAX + 1];
	size_t length = strnlen(name, SUGGEST_MAX);

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *word != '\0'; word++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			bool same = tolower((unsigned char)*word) ==
			    tolower((unsigned char)name[j - 1]);
			size_t best = smaller(
			    diagonal + !same, smaller(row[j], row[j - 1]) + 1);

			diagonal = row[j];
			row[j] = best;
		}
	}
	return row[length];
}

/* What people bring from other programs, spelled as we would. */
static const char *
translate(const char *word)
{
	static const char *const words[][2] = { { "allow", "permit" },
		{ "block", "deny" }, { "openai", "chat" },
		{ "google", "gemini" }, { "claude", "anthropic" },
		{ "bubblewrap", "bwrap" }, { "bash", "run_bash" },
		{ "exec", "run" }, { "edit", "write" }, { "true", "yes" },
		{ "false", "no" } };

	for (size_t i = 0; i < NITEMS(words); i++) {
		if (strcmp(word, words[i][0]) == 0)
			return words[i][1];
	}
	return word;
}

static const char *
nearest(const char *word, const char *const *names)
{
	size_t length = strlen(word);
	size_t best = length < 4 ? 2 : 3;
	const char *found = NULL;

	for (; *names != NULL; names++) {
		size_t edits = distance(word, *names);

		if (length >= 4 && strncmp(word, *names, length) == 0)
			edits = smaller(edits, 2);
		if (edits < best) {
			best = edits;
			found = *names;
		}
	}
	return found;
}

bool
conf_choose(struct conf_line *line, const char *what, const char *word,
    const char *const *names, unsigned *index)
{
	struct buf hint = { 0 };
	const char *suggestion;
	unsigned count;

	for (count = 0; names[count] != NULL; count++) {
		if (strcmp(word, names[count]) == 0) {
			*index = count;
			return true;
		}
	}
	suggestion = nearest(translate(word), names);
	if (suggestion != NULL) {
		buf_printf(&hint, "did you mean \"%s\"?", suggestion);
	} else if (count > LISTED_MAX) {
		buf_add_text(&hint, "see agentd.conf(5)");
	} else {
		for (unsigned i = 0; i < count; i++) {
			const char *joint = i + 1 < count ? ", " : " or ";

			buf_printf(
			    &hint, "%s%s", i == 0 ? "use " : joint, names[i]);
		}
	}
	/* After "=" may come a secret, as in "key=sk-...". */
	conf_fail(line, "unknown %s \"%.*s\"; %s", what,
	    (int)smaller(strcspn(word, "=") + 1, 80), word, buf_text(&hint));
	buf_free(&hint);
	return false;
}

/* False at "..": where that leads depends on links, which we cannot see. */
static bool
add_components(struct buf *path, struct str rest)
{
	struct str part;

	while (str_split(&rest, '/', &part)) {
		if (str_is(part, ".."))
			return false;
		if (part.len > 0 && !str_is(part, "."))
			buf_printf(path, "/%.*s", STR_ARG(part));
	}
	return true;
}

bool
conf_path(struct conf_line *line, const char *word, const char **out)
{
	bool in_home = word[0] == '~' && (word[1] == '/' || word[1] == '\0');
	const char *home = in_home ? line->conf->home : "/";
	struct buf path = { 0 };
	bool ok = true;

	if (!in_home && word[0] != '/')
		return conf_fail(line,
		    "the path \"%.200s\" is relative; start it with / or ~/",
		    word);
	if (home[0] != '/')
		return conf_fail(line,
		    "~ has no meaning, since HOME is not set; give the whole path");
	if (!add_components(&path, str_from(home)) ||
	    !add_components(&path, str_from(word + in_home)))
		ok = conf_fail(line,
		    "the path \"%.200s\" has \"..\" in it; give it directly",
		    word);
	else if (path.len >= PATH_MAX)
		ok = conf_fail(
		    line, "the path is longer than %d bytes", PATH_MAX - 1);
	else
		*out =
		    path.len > 0 ? conf_keep(line->conf, buf_str(&path)) : "/";
	buf_free(&path);
	return ok;
}

/* The word is not shown, since it may hold a password. */
bool
conf_url(struct conf_line *line, const char *word, const char **out,
    const char **query)
{
	struct url url;
	struct buf text = { 0 };
	const char *why = url_parse(&url, str_from(word));

	if (why == NULL && query == NULL && url.query[0] != '\0')
		why = "it has a query";
	if (why != NULL)
		return conf_fail(
		    line, "bad URL: %s; use http[s]://HOST[:PORT][/PATH]", why);
	if (query != NULL)
		*query = conf_keep(line->conf, str_from(url.query));
	url.query[0] = '\0';
	url_format(&text, &url);
	while (str_ends(buf_str(&text), "/"))
		buf_truncate(&text, text.len - 1);
	*out = conf_keep(line->conf, buf_str(&text));
	buf_free(&text);
	return true;
}

bool
conf_claim(struct conf_line *line, size_t index, size_t *count, size_t max)
{
	if (index == max)
		return conf_fail(line, "more than %zu of \"%s\"; remove some",
		    max, line->syntax->name);
	if (index == *count)
		++*count;
	return true;
}

static bool
is_alphanumeric(int c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
	    (c >= '0' && c <= '9');
}

bool
conf_is_name(const char *word, const char *extra)
{
	size_t i = 0;

	while (is_alphanumeric(word[i]) ||
	    (word[i] != '\0' && strchr(extra, word[i]) != NULL))
		i++;
	return word[i] == '\0' && i > 0 && i <= CONF_NAME_MAX;
}

bool
conf_name(struct conf_line *line, const char *what, const char *word,
    const char *extra)
{
	if (conf_is_name(word, extra) && is_alphanumeric(word[0]))
		return true;
	return conf_fail(line,
	    "bad %s \"%.80s\"; use a letter or digit, then up to %d of those or of \"%s\"",
	    what, word, CONF_NAME_MAX - 1, extra);
}

/* The word is not shown: it may be a secret, pasted in its variable's place. */
bool
conf_variable(struct conf_line *line, const char *word)
{
	if (conf_is_name(word, "_") && !isdigit((unsigned char)word[0]))
		return true;
	return conf_fail(line,
	    "not a variable's name; use letters, digits and _, with no $ and no digit first");
}

bool
conf_decimal(struct str text, uint64_t scale, uint64_t *value)
{
	size_t point = str_find(text, STR("."));

	if (!str_number(str_slice(text, 0, point), value) ||
	    __builtin_mul_overflow(*value, scale, value) || *value > INT64_MAX)
		return false;
	if (point == STR_NONE)
		return true;
	for (size_t i = point + 1; i < text.len; i++) {
		scale /= 10;
		if (scale == 0 || !isdigit((unsigned char)text.ptr[i]))
			return false;
		*value += scale * (uint64_t)(text.ptr[i] - '0');
	}
	return point + 1 < text.len;
}

void
conf_decimal_format(struct buf *out, uint64_t value, uint64_t scale)
{
	buf_printf(out, "%" PRIu64, value / scale);
	if (value % scale != 0)
		buf_add_byte(out, '.');
	while ((value %= scale) != 0) {
		scale /= 10;
		buf_add_byte(out, (int)('0' + value / scale));
	}
}
