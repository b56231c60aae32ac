/* The table of statements, and the handlers of the simple settings. */
#include <string.h>

#include "lib/base/procs.h"
#include "lib/conf/conf_private.h"
#include "lib/tools/tools.h"

#define ANY (CONF_WORDS_MAX - 1)
#define OUTPUT_MAX (10 * MILLION)
#define PRICE_MAX ((uint64_t)MILLION * MILLION)

static bool
set_choice(struct conf_line *line)
{
	struct conf *conf = line->conf;
	unsigned value;

	if (!conf_choose(line, line->syntax->name, line->words[1],
		line->syntax->choices, &value))
		return false;
	switch (line->keyword) {
	case CONF_API:
		conf->api = value;
		break;
	case CONF_MODE:
		conf->mode = value;
		break;
	case CONF_APPROVE_PLAN:
		conf->approve_plan = value;
		break;
	case CONF_TOOLCHAINS:
		conf->toolchains = value;
		break;
	case CONF_HOME:
		conf->home_kind = value;
		break;
	case CONF_ROOT:
		conf->root = value;
		break;
	case CONF_NETWORK:
		conf->network = value;
		break;
	case CONF_APPLY:
		conf->apply = value;
		break;
	case CONF_GIT:
		conf->git = value;
		break;
	case CONF_ON_ABORT:
		conf->on_abort = value;
		break;
	case CONF_EDITOR:
		conf->editor = value;
		break;
	case CONF_EFFORT:
		conf->effort = value > 0 ? line->words[1] : NULL;
		break;
	default:
		fatal("%s is not a choice", line->syntax->name);
	}
	return true;
}

static bool
set_model(struct conf_line *line)
{
	const char *name = line->words[1];

	if (name[0] == '\0' || strlen(name) > CONF_NAME_MAX)
		return conf_fail(
		    line, "a model's name has 1 to %d bytes", CONF_NAME_MAX);
	line->conf->model = name;
	line->conf->server_context = 0;
	return true;
}

static bool
set_fraction(struct conf_line *line, const char **number, unsigned max)
{
	struct buf text = { 0 };
	uint64_t value;

	if (conf_word_is(line, 1, "default")) {
		*number = NULL;
		return true;
	}
	if (!conf_decimal(str_from(line->words[1]), MILLION, &value) ||
	    value > max * MILLION)
		return conf_fail(line,
		    "bad %s \"%.80s\"; use a number from 0 to %u, such as 0.7, or default",
		    line->syntax->name, line->words[1], max);
	conf_decimal_format(&text, value, MILLION);
	*number = conf_keep(line->conf, buf_str(&text));
	buf_free(&text);
	return true;
}

static bool
set_temperature(struct conf_line *line)
{
	return set_fraction(line, &line->conf->temperature, 2);
}

static bool
set_top_p(struct conf_line *line)
{
	return set_fraction(line, &line->conf->top_p, 1);
}

static bool
set_max_output(struct conf_line *line)
{
	uint64_t tokens = 0;

	if (!conf_word_is(line, 1, "default") &&
	    (!str_number(str_from(line->words[1]), &tokens) || tokens == 0 ||
		tokens > OUTPUT_MAX))
		return conf_fail(line,
		    "bad max-output \"%.80s\"; use a number of tokens from 1 to %d, or default",
		    line->words[1], OUTPUT_MAX);
	line->conf->max_output = tokens;
	return true;
}

/* These reach a header or an engine's arguments, so none can start with "-". */
static bool
set_name(struct conf_line *line, const char **name, const char *unset,
    const char *extra)
{
	if (!conf_name(line, line->syntax->name, line->words[1], extra))
		return false;
	*name = conf_word_is(line, 1, unset) ? NULL : line->words[1];
	return true;
}

static bool
set_api_version(struct conf_line *line)
{
	return set_name(line, &line->conf->api_version, "default", "-._");
}

static bool
set_image(struct conf_line *line)
{
	return set_name(line, &line->conf->image, "host", "-._/:@");
}

static bool
set_engine(struct conf_line *line)
{
	const char *path = NULL;
	unsigned engine;

	if (!conf_choose(
		line, "engine", line->words[1], line->syntax->choices, &engine))
		return false;
	if (line->count == 3 && engine == ENGINE_AUTO)
		return conf_fail(line,
		    "a path needs the engine's name, as in: engine bwrap /usr/bin/bwrap");
	/* Another program in the engine's place could undo any of these. */
	if (line->count == 3 &&
	    (!conf_check_locks(line,
		 KEYWORD_BIT(CONF_NETWORK) | KEYWORD_BIT(CONF_MOUNT) |
		     KEYWORD_BIT(CONF_IMAGE) | KEYWORD_BIT(CONF_RUNTIME)) ||
		!conf_path(line, line->words[2], &path)))
		return false;
	line->conf->engine = engine;
	line->conf->engine_path = path;
	return true;
}

static bool
set_runtime(struct conf_line *line)
{
	if (line->words[1][0] == '/' || line->words[1][0] == '~')
		return conf_path(line, line->words[1], &line->conf->runtime);
	return set_name(line, &line->conf->runtime, "default", "-._");
}

static bool
set_ca_file(struct conf_line *line)
{
	if (!conf_word_is(line, 1, "default"))
		return conf_path(line, line->words[1], &line->conf->ca_file);
	line->conf->ca_file = NULL;
	return true;
}

/* Pairs of a name and a value, in any order, from words[first] on. */
static bool
parse_pairs(struct conf_line *line, size_t first, const char *const *names,
    const char **values)
{
	unsigned index;

	if ((line->count - first) % 2 != 0)
		return conf_usage(line);
	for (size_t i = first; i < line->count; i += 2) {
		if (!conf_choose(line, "word", line->words[i], names, &index))
			return false;
		if (values[index] != NULL)
			return conf_usage(line);
		values[index] = line->words[i + 1];
	}
	return true;
}

static bool
parse_dollars(struct conf_line *line, const char *word, uint64_t *value)
{
	if (word == NULL)
		return conf_usage(line);
	if (conf_decimal(str_from(word), MILLION, value) && *value <= PRICE_MAX)
		return true;
	return conf_fail(line,
	    "bad price \"%.80s\"; use dollars per million tokens, such as 2.5",
	    word);
}

static bool
set_price(struct conf_line *line)
{
	struct conf_price price = { 0 };
	const char *given[3] = { 0 };

	price.known = line->count != 2 || !conf_word_is(line, 1, "default");
	if (price.known &&
	    (!parse_pairs(
		 line, 1, CHOICES("input", "output", "cached"), given) ||
		!parse_dollars(line, given[0], &price.input) ||
		!parse_dollars(line, given[1], &price.output) ||
		!parse_dollars(line, given[2] != NULL ? given[2] : given[0],
		    &price.cached)))
		return false;
	price.cache_write = price.input + price.input / 4;
	line->conf->price = price;
	return true;
}

static bool
set_tools(struct conf_line *line)
{
	const char *names[TOOLS_MAX + 1] = { 0 };
	unsigned tools = 0, index;

	if (line->count == 2 &&
	    (conf_word_is(line, 1, "all") || conf_word_is(line, 1, "none"))) {
		line->conf->tools =
		    conf_word_is(line, 1, "all") ? TOOLS_ALL : 0;
		return true;
	}
	for (unsigned i = 0; tools_name(i) != NULL; i++)
		names[i] = tools_name(i);
	for (size_t i = 1; i < line->count; i++) {
		struct str rest = str_from(line->words[i]), name;

		while (str_split(&rest, ',', &name)) {
			if (!conf_choose(line, "tool",
				conf_keep(line->conf, name), names, &index))
				return false;
			tools |= TOOL_BIT(index);
		}
	}
	if (tools == 0)
		return conf_usage(line);
	line->conf->tools = tools;
	return true;
}

/* "Name: prefix".  A prefix is followed by a space, unless it ends in "=". */
static bool
parse_header(struct conf_line *line, const char *word,
    struct conf_credential *credential)
{
	struct str text = str_from(word);
	size_t colon = str_find(text, STR(":"));
	struct buf prefix = { 0 };

	if (colon == STR_NONE)
		return conf_fail(line,
		    "the header has no colon; use \"Authorization: Bearer\" or \"X-Api-Key:\"");
	credential->header = conf_keep(line->conf, str_slice(text, 0, colon));
	buf_add_str(&prefix, str_trim(str_slice(text, colon + 1, text.len)));
	if (prefix.len > 0 && !str_ends(buf_str(&prefix), "="))
		buf_add_byte(&prefix, ' ');
	credential->prefix = conf_keep(line->conf, buf_str(&prefix));
	buf_free(&prefix);
	return conf_name(line, "header name", credential->header, "-_");
}

static bool
add_credential(struct conf_line *line)
{
	struct conf *conf = line->conf;
	struct conf_credential credential = { .name = line->words[1] };
	const char *given[4] = { 0 };
	size_t i = 0;

	/* The number of words is fixed, so each of the four is there. */
	if (!conf_name(line, "credential name", credential.name, "-_") ||
	    !parse_pairs(
		line, 2, CHOICES("url", "header", "file", "env"), given) ||
	    !conf_url(line, given[0], &credential.url, NULL) ||
	    !parse_header(line, given[1], &credential) ||
	    !conf_path(line, given[2], &credential.file) ||
	    !conf_variable(line, given[3]))
		return false;
	if (!str_starts(str_from(credential.url), "https://"))
		return conf_fail(line,
		    "a credential is sent only over TLS; use an https URL");
	credential.env = given[3];
	while (i < conf->credential_count &&
	    strcmp(conf->credentials[i].name, credential.name) != 0)
		i++;
	if (!conf_claim(line, i, &conf->credential_count, CONF_CREDENTIALS_MAX))
		return false;
	conf->credentials[i] = credential;
	return true;
}

#define RULE_USAGE "CLASS PATTERN [when tainted]"
#define PORT_READERS (P(POLICY) | P(TOOL) | P(DIAL) | P(LLM))
#define LOCK_READERS (P(POLICY) | P(LLM) | P(TOOL) | P(TREE))

/* Name, handler, least and most arguments, who needs it, usage, choices. */
const struct conf_syntax conf_syntax[CONF_KEYWORD_COUNT] = {
	[CONF_PROVIDER] = { "provider", conf_set_provider, 1, 1,
	    P(LLM) | P(POLICY) | P(DIAL), NULL, conf_provider_names },
	[CONF_API] = { "api", set_choice, 1, 1, P(LLM) | P(POLICY), NULL,
	    CHOICES("chat", "responses", "anthropic") },
	[CONF_URL] = { "url", conf_set_url, 1, 1, P(LLM) | P(POLICY) | P(DIAL),
	    "URL", NULL },
	[CONF_MODEL] = { "model", set_model, 1, 1, P(LLM) | P(POLICY), "NAME",
	    NULL },
	[CONF_KEY] = { "key", conf_set_key, 1, ANY, P(LLM),
	    "env NAME | file PATH | command WORD ... | none", NULL },
	[CONF_KEY_HEADER] = { "key-header", conf_set_key_header, 1, 1, P(LLM),
	    "NAME | default", NULL },
	[CONF_EFFORT] = { "effort", set_choice, 1, 1, P(LLM), NULL,
	    CHOICES("default", "none", "minimal", "low", "medium", "high",
		"xhigh", "max") },
	[CONF_TEMPERATURE] = { "temperature", set_temperature, 1, 1, P(LLM),
	    "NUMBER | default", NULL },
	[CONF_TOP_P] = { "top-p", set_top_p, 1, 1, P(LLM), "NUMBER | default",
	    NULL },
	[CONF_MAX_OUTPUT] = { "max-output", set_max_output, 1, 1, P(LLM),
	    "TOKENS | default", NULL },
	[CONF_API_VERSION] = { "api-version", set_api_version, 1, 1, P(LLM),
	    "VERSION | default", NULL },
	[CONF_PRICE] = { "price", set_price, 1, 6, P(POLICY),
	    "input USD output USD [cached USD]", NULL },
	[CONF_PROXY] = { "proxy", conf_set_proxy, 1, 5, P(DIAL) | P(TOOL),
	    "none | URL [for https | http] [except HOST,...]", NULL },
	[CONF_CA_FILE] = { "ca-file", set_ca_file, 1, 1,
	    P(LLM) | P(WEB) | P(BROKER) | P(TOOL), "PATH | default", NULL },
	[CONF_MODE] = { "mode", set_choice, 1, 1, P(POLICY) | P(LLM) | P(TREE),
	    NULL,
	    CHOICES("default", "acceptEdits", "contained",
		"dangerouslySkipPermissions", "plan") },
	[CONF_APPROVE_PLAN] = { "approve-plan", set_choice, 1, 1,
	    P(POLICY) | P(LLM), NULL, CHOICES("no", "yes") },
	[CONF_TOOLS] = { "tools", set_tools, 1, ANY, P(POLICY) | P(LLM),
	    "NAME ... | all | none", NULL },
	[CONF_ENGINE] = { "engine", set_engine, 1, 2, P(TOOL), NULL,
	    CHOICES("auto", "podman", "docker", "bwrap") },
	[CONF_RUNTIME] = { "runtime", set_runtime, 1, 1, P(TOOL),
	    "NAME | default", NULL },
	[CONF_IMAGE] = { "image", set_image, 1, 1, P(TOOL) | P(LLM),
	    "host | NAME", NULL },
	[CONF_NETWORK] = { "network", set_choice, 1, 1,
	    P(POLICY) | P(TOOL) | P(LLM) | P(DIAL), NULL,
	    CHOICES("proxy", "none", "bridge") },
	[CONF_TOOLCHAINS] = { "toolchains", set_choice, 1, 1,
	    P(TOOL) | P(TREE) | P(POLICY) | P(LLM), NULL,
	    CHOICES("none", "auto") },
	[CONF_HOME] = { "home", set_choice, 1, 1, P(TOOL) | P(LLM), NULL,
	    CHOICES("project", "session") },
	[CONF_ROOT] = { "root", set_choice, 1, 1, 0, NULL,
	    CHOICES("ask", "here", "repository") },
	[CONF_APPLY] = { "apply", set_choice, 1, 1, P(TREE) | P(LLM), NULL,
	    CHOICES("all", "source", "ask", "never") },
	[CONF_GIT] = { "git", set_choice, 1, 1,
	    P(POLICY) | P(TOOL) | P(TREE) | P(LLM), NULL,
	    CHOICES("ask", "read-only", "writable") },
	[CONF_ON_ABORT] = { "on-abort", set_choice, 1, 1, 0, NULL,
	    CHOICES("ask", "undo", "keep") },
	[CONF_EDITOR] = { "editor", set_choice, 1, 1, 0, NULL,
	    CHOICES("emacs", "vi") },
	[CONF_LIMIT] = { "limit", conf_set_limit, 2, 2, P(POLICY),
	    "NAME VALUE | none", NULL },
	[CONF_HEADER] = { "header", conf_add_header, 2, 2, P(LLM),
	    "NAME VALUE, with a value that has spaces in quotes", NULL },
	[CONF_MOUNT] = { "mount", conf_add_mount, 1, 2,
	    P(POLICY) | P(TOOL) | P(LLM) | P(TREE),
	    "PATH [writable] | PATH skills", NULL },
	[CONF_ENV] = { "env", conf_add_env, 1, 1, P(TOOL), "NAME=VALUE", NULL },
	[CONF_CREDENTIAL] = { "credential", add_credential, 9, 9,
	    P(POLICY) | P(TOOL) | P(BROKER) | P(LLM),
	    "NAME url URL header \"Name: prefix\" file PATH env VARIABLE",
	    NULL },
	[CONF_PUBLISH] = { "publish", conf_add_port, 1, 1, PORT_READERS, "PORT",
	    NULL },
	[CONF_FORWARD] = { "forward", conf_add_port, 1, 1, PORT_READERS, "PORT",
	    NULL },
	[CONF_MCP] = { "mcp", conf_add_mcp, 3, ANY,
	    P(POLICY) | P(TOOL) | P(LLM) | P(BROKER) | P(DIAL),
	    "NAME command WORD ... | url URL | project read-only|writable | mount PATH [writable] | connect HOST | env NAME=VALUE | credential NAME",
	    NULL },
	[CONF_HOOK] = { "hook", conf_add_hook, 2, ANY, P(POLICY) | P(LLM),
	    "after-edit | before-finish COMMAND", NULL },
	[CONF_PERMIT] = { "permit", conf_add_rule, 2, ANY, P(POLICY),
	    RULE_USAGE, NULL },
	[CONF_ASK] = { "ask", conf_add_rule, 2, ANY, P(POLICY), RULE_USAGE,
	    NULL },
	[CONF_DENY] = { "deny", conf_add_rule, 2, ANY, P(POLICY), RULE_USAGE,
	    NULL },
	[CONF_LOCK] = { "lock", conf_set_lock, 1, 2, LOCK_READERS,
	    "all | KEYWORD | limit NAME", NULL },
	[CONF_UNLOCK] = { "unlock", conf_set_lock, 1, 2, LOCK_READERS,
	    "KEYWORD | limit NAME", NULL },
	[CONF_MATCH] = { "match", conf_set_match, 1, 2, 0,
	    "project PATTERN | all", NULL },
};
