/* Applying statements: the defaults, layers, locks and cross-checks. */
#include <stdlib.h>
#include <string.h>

#include "lib/conf/conf_private.h"
#include "lib/net/address.h"
#include "lib/text/escape.h"
#include "lib/tools/tools.h"

struct conf_string {
	struct conf_string *next;
	char text[];
};

static const char builtin_rules[] = "deny read @secret-files\n"
				    "ask write @truncate\n"
				    "deny write @host-run\n"
				    "ask run @git-force\n"
				    "ask run @remove-all\n"
				    "ask run @open-permissions\n"
				    "ask run @pipe-to-shell\n"
				    "ask run @network-clients\n"
				    "deny run @privilege\n"
				    "deny run @containers\n"
				    "deny run @disk\n"
				    "deny run @etc\n"
				    "deny run @system\n"
				    "deny run @fork-bomb\n"
				    "deny run @remove-root\n"
				    "deny fetch @non-public\n"
				    "deny connect @non-public\n"
				    "ask use @mutating when tainted\n";

char *
conf_keep(struct conf *conf, struct str text)
{
	struct conf_string *string = xcalloc(1, sizeof(*string) + text.len + 1);

	if (text.len > 0)
		memcpy(string->text, text.ptr, text.len);
	string->next = conf->strings;
	conf->strings = string;
	return string->text;
}

/* Free the strings that were kept after mark. */
static void
release(struct conf *conf, const struct conf_string *mark)
{
	while (conf->strings != mark) {
		struct conf_string *string = conf->strings;

		conf->strings = string->next;
		free(string);
	}
}

void
conf_init(struct conf *conf, const char *home)
{
	struct buf error = { 0 };

	*conf = (struct conf){
		.url = CONF_DEFAULT_URL,
		.url_query = "",
		.model = "gemma4",
		.key_env = CONF_DEFAULT_KEY_ENV,
		.tools = TOOLS_ALL,
		.toolchains = true,
	};
	conf->home = conf_keep(conf, str_from(home));
	conf_limit_defaults(conf);
	if (!conf_parse(conf, LAYER_DEFAULT, "built-in",
		str_from(builtin_rules), &error))
		fatal("%s", buf_text(&error));
}

void
conf_free(struct conf *conf)
{
	release(conf, NULL);
	free(conf->rules);
	free(conf->servers);
	free(conf->statements);
	memset(conf, 0, sizeof(*conf));
}

void
conf_origin_format(struct buf *out, const struct conf_origin *origin)
{
	escape_line(out, str_from(origin->file));
	if (origin->line > 0)
		buf_printf(out, ":%u", origin->line);
}

void
conf_log_as(struct conf_line *line, const char *format, ...)
{
	struct buf text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buf_vprintf(&text, format, arguments);
	va_end(arguments);
	line->logged = conf_keep(line->conf, buf_str(&text));
	buf_free(&text);
}

bool
conf_fail(struct conf_line *line, const char *format, ...)
{
	struct buf message = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buf_vprintf(&message, format, arguments);
	va_end(arguments);
	conf_origin_format(line->error, &line->origin);
	buf_add_text(line->error, ": ");
	escape_line(line->error, buf_str(&message));
	buf_free(&message);
	return false;
}

bool
conf_usage(struct conf_line *line)
{
	const struct conf_syntax *syntax = line->syntax;

	conf_fail(
	    line, "bad \"%s\" statement; use: %s ", syntax->name, syntax->name);
	if (syntax->choices == NULL)
		buf_add_text(line->error, syntax->usage);
	for (size_t i = 0;
	     syntax->choices != NULL && syntax->choices[i] != NULL; i++)
		buf_printf(line->error, "%s%s", i > 0 ? " | " : "",
		    syntax->choices[i]);
	return false;
}

static bool
find_keyword(struct conf_line *line)
{
	const char *names[CONF_KEYWORD_COUNT + 1] = { 0 };
	unsigned index;

	for (size_t i = 0; i < CONF_KEYWORD_COUNT; i++)
		names[i] = conf_syntax[i].name;
	if (!conf_choose(line, "statement", line->words[0], names, &index))
		return false;
	line->keyword = index;
	line->syntax = &conf_syntax[index];
	line->needed_by = line->syntax->needed_by;
	return true;
}

/* May this layer make this kind of statement at all? */
static bool
check_layer(struct conf_line *line)
{
	enum conf_keyword keyword = line->keyword;

	if (line->origin.layer == LAYER_PROJECT && keyword != CONF_ASK &&
	    keyword != CONF_DENY && keyword != CONF_LIMIT)
		return conf_fail(line,
		    "\"%s\" is not allowed in a project file, which may hold only ask, deny and lower limits; move it to your own configuration",
		    line->syntax->name);
	if (line->origin.layer == LAYER_ALWAYS && keyword != CONF_PERMIT)
		return conf_fail(line,
		    "only permit rules belong in this file; move \"%s\" to your own configuration",
		    line->syntax->name);
	/* Each limit has a lock of its own. */
	return keyword == CONF_LIMIT ||
	    conf_check_locks(line, KEYWORD_BIT(keyword));
}

static void
record(const struct conf_line *line, struct str text)
{
	struct conf *conf = line->conf;
	const char *kept;

	conf->origins[line->keyword] = line->origin;
	if (line->origin.layer == LAYER_DEFAULT)
		return;
	kept =
	    line->forwarded != NULL ? line->forwarded : conf_keep(conf, text);
	conf->statements = xreallocarray(conf->statements,
	    conf->statement_count + 1, sizeof(*conf->statements));
	conf->statements[conf->statement_count++] = (struct conf_statement){
		.keyword = line->keyword,
		.layer = line->origin.layer,
		.file = line->origin.file,
		.line = line->origin.line,
		.text = kept,
		.logged = line->logged != NULL ? line->logged : kept,
		.needed_by = line->needed_by,
		.server = line->server,
	};
}

static bool
apply(struct conf_line *line, struct str text)
{
	if (text.len > CONF_LINE_MAX)
		return conf_fail(
		    line, "the line is longer than %zu bytes", CONF_LINE_MAX);
	if (str_has_byte(text, '\0'))
		return conf_fail(line, "a NUL byte; save the file as UTF-8");
	/* A comment must not swallow what looks like the next line. */
	if (str_has_byte(text, '\n') || str_has_byte(text, '\r'))
		return conf_fail(line,
		    "a line break within the line; give one statement a line, ending in LF or CRLF");
	if (!conf_split(line, text))
		return false;
	if (line->count == 0)
		return true;
	if (!find_keyword(line) || !check_layer(line))
		return false;
	if (line->count - 1 < line->syntax->min_arguments ||
	    line->count - 1 > line->syntax->max_arguments)
		return conf_usage(line);
	if (line->conf->statement_count == CONF_STATEMENTS_MAX)
		return conf_fail(line, "more than %d statements; remove some",
		    CONF_STATEMENTS_MAX);
	if (!line->syntax->handler(line))
		return false;
	/* Statements are logged, and a comment may hold anything. */
	record(line, line->text);
	return true;
}

bool
conf_apply(struct conf *conf, enum conf_layer layer, const char *file,
    unsigned number, struct str text, struct buf *error)
{
	const struct conf_string *mark = conf->strings;
	struct conf_line line = {
		.conf = conf,
		.origin = { layer, conf_keep(conf, str_from(file)), number },
		.error = error,
	};
	bool ok = apply(&line, str_trim(text));

	if (!ok || line.count == 0)
		release(conf, mark);
	return ok;
}

/*
 * A statement for other projects is still checked, in a configuration that is
 * thrown away.
 */
static bool
apply_unmatched(struct conf *conf, const struct conf_origin *origin,
    struct str text, struct buf *error)
{
	struct conf *other = xmalloc(sizeof(*other));
	bool ok;

	*other = (struct conf){ .home = conf->home,
		.project = conf->project,
		.resolve = conf->resolve,
		.url = conf->url,
		.unmatched = true };
	ok = conf_apply(
	    other, origin->layer, origin->file, origin->line, text, error);
	conf->unmatched = other->unmatched;
	for (size_t i = 0; i < SCHEME_COUNT; i++)
		if (other->proxies[i].login != NULL)
			explicit_bzero(other->proxies[i].login,
			    strlen(other->proxies[i].login));
	conf_free(other);
	free(other);
	return ok;
}

bool
conf_parse(struct conf *conf, enum conf_layer layer, const char *file,
    struct str whole, struct buf *error)
{
	struct conf_line start = { .origin = { layer, file, 0 },
		.error = error };
	struct str text;
	bool ok = true;

	if (whole.len > CONF_FILE_MAX)
		return conf_fail(&start, "the file is larger than %zu KiB",
		    CONF_FILE_MAX / KIB);
	if (str_starts(whole, "\xef\xbb\xbf"))
		whole = str_slice(whole, 3, whole.len);
	while (ok && str_split(&whole, '\n', &text)) {
		size_t rules = conf->rule_count;

		start.origin.line++;
		ok = conf->unmatched ?
		    apply_unmatched(conf, &start.origin, text, error) :
		    conf_apply(
			conf, layer, file, start.origin.line, text, error);
		if (ok && layer == LAYER_SYSTEM && conf->rule_count > rules)
			ok = conf_derive_rules(conf, conf->rules[rules], error);
	}
	conf->unmatched = false;
	return ok;
}

static bool
restrict_by_rule(struct conf_line *line, const struct conf_restriction *rule,
    struct buf *text)
{
	struct conf *conf = line->conf;

	if (rule->class >= CLASS_NONE || rule->named >= NAMED_COUNT ||
	    rule->pattern.len > CONF_LINE_MAX ||
	    str_has_byte(rule->pattern, '\0') ||
	    str_has_byte(rule->pattern, '\n'))
		return conf_fail(line, "not a rule");
	line->words[1] = action_class_name(rule->class);
	line->quoted[2] = rule->named == NAMED_NONE;
	line->words[2] = line->quoted[2] ? conf_keep(conf, rule->pattern) :
					   named_class_name(rule->named);
	line->words[3] = "when";
	line->words[4] = "tainted";
	line->count = rule->when_tainted ? 5 : 3;
	if (!conf_add_rule(line))
		return false;
	buf_add_text(text, conf->rules[conf->rule_count - 1].text);
	return true;
}

static bool
restrict_by_limit(struct conf_line *line, const struct conf_restriction *limit,
    struct buf *text)
{
	if (limit->limit >= LIMIT_COUNT)
		return conf_fail(line, "not a limit");
	buf_printf(text, "limit %s ", conf_limit_name(limit->limit));
	conf_limit_format(text, limit->limit, limit->value);
	return conf_restrict_limit(line, limit->limit, limit->value);
}

bool
conf_restrict(struct conf *conf, const struct conf_restriction *restriction,
    struct buf *error)
{
	enum verdict verdict = restriction->verdict;
	struct conf_line line = {
		.conf = conf,
		.origin = { LAYER_PROJECT, CONF_PROJECT_FILE,
		    restriction->line },
		.keyword = verdict == VERDICT_NONE ? CONF_LIMIT :
		    verdict == VERDICT_ASK         ? CONF_ASK :
						     CONF_DENY,
		.error = error,
	};
	struct buf text = { 0 };
	bool ok;

	line.syntax = &conf_syntax[line.keyword];
	if (conf->statement_count == CONF_STATEMENTS_MAX)
		return conf_fail(&line, "more than %d statements; remove some",
		    CONF_STATEMENTS_MAX);
	ok = check_layer(&line) &&
	    (line.keyword == CONF_LIMIT ? restrict_by_limit : restrict_by_rule)(
		&line, restriction, &text);
	if (ok)
		record(&line, buf_str(&text));
	buf_free(&text);
	return ok;
}

static bool
check_credentials(struct conf_line *line)
{
	const struct conf *conf = line->conf;

	line->origin = conf->origins[CONF_CREDENTIAL];
	for (size_t i = 0; i < conf->credential_count; i++) {
		const struct conf_credential *one = &conf->credentials[i];

		for (size_t j = 0; j < i; j++) {
			if (strcmp(one->env, conf->credentials[j].env) == 0)
				return conf_fail(line,
				    "credentials \"%s\" and \"%s\" both use %s; give each its own variable",
				    conf->credentials[j].name, one->name,
				    one->env);
		}
	}
	return conf_check_env(line, conf->env, conf->env_count);
}

bool
conf_finish(struct conf *conf, struct buf *error)
{
	struct conf_line line = { .conf = conf, .error = error };

	line.origin = conf->origins[CONF_RUNTIME];
	if (conf->runtime != NULL && conf->engine == ENGINE_BWRAP)
		return conf_fail(&line,
		    "bubblewrap takes no runtime; use engine podman or docker, or runtime default");
	line.origin = conf->origins[CONF_IMAGE];
	if (conf->image != NULL && conf->engine == ENGINE_BWRAP)
		return conf_fail(&line,
		    "bubblewrap runs no image; use engine podman or docker, or image host");
	return conf_check_endpoint(&line) && check_credentials(&line) &&
	    conf_check_ports(&line) && conf_check_servers(&line);
}

bool
conf_is_set(const struct conf *conf, enum conf_keyword keyword)
{
	return conf->origins[keyword].layer != LAYER_DEFAULT;
}

bool
conf_is_loopback(const struct conf *conf)
{
	struct url url;

	return url_parse(&url, str_from(conf->url)) == NULL &&
	    address_host_is_loopback(url.at.host);
}

bool
conf_may_send_key(const struct conf *conf)
{
	return str_starts(str_from(conf->url), "https://") ||
	    conf_is_loopback(conf);
}

const struct conf_credential *
conf_credential(const struct conf *conf, struct str name)
{
	for (size_t i = 0; i < conf->credential_count; i++) {
		if (str_is(name, conf->credentials[i].name))
			return &conf->credentials[i];
	}
	return NULL;
}

const char *
conf_keyword_name(enum conf_keyword keyword)
{
	return conf_syntax[keyword].name;
}

const char *
conf_choice_name(enum conf_keyword keyword, unsigned value)
{
	const char *const *choice = conf_syntax[keyword].choices;

	if (choice == NULL)
		return NULL;
	for (; *choice != NULL && value > 0; value--)
		choice++;
	return *choice;
}
