/* The statements that say where requests to the model go, and with what key. */
#include <string.h>

#include "lib/conf/conf_private.h"

/*
 * Azure has a host for each customer, so the next url statement supplies it.
 * This is not a valid URL, so that a key cannot go to a pasted copy of it.
 */
#define AZURE_URL "https://<resource>.openai.azure.com/openai/v1"

const char *const conf_provider_names[] = { "none", "openai", "anthropic",
	"openrouter", "gemini", "deepseek", "mistral", "groq", "azure",
	"ollama", "llama.cpp", NULL };

static const struct {
	const char *url;
	enum conf_api api;
	const char *variable;
	const char *key_header;
} providers[PROVIDER_COUNT] = {
	[PROVIDER_NONE] = { CONF_DEFAULT_URL, API_CHAT, CONF_DEFAULT_KEY_ENV,
	    NULL },
	[PROVIDER_OPENAI] = { "https://api.openai.com/v1", API_RESPONSES,
	    "OPENAI_API_KEY", NULL },
	[PROVIDER_ANTHROPIC] = { "https://api.anthropic.com/v1", API_ANTHROPIC,
	    "ANTHROPIC_API_KEY", NULL },
	[PROVIDER_OPENROUTER] = { "https://openrouter.ai/api/v1", API_CHAT,
	    "OPENROUTER_API_KEY", NULL },
	[PROVIDER_GEMINI] = { "https://generativelanguage.googleapis.com/v1beta/openai",
	    API_CHAT, "GEMINI_API_KEY", NULL },
	[PROVIDER_DEEPSEEK] = { "https://api.deepseek.com/v1", API_CHAT,
	    "DEEPSEEK_API_KEY", NULL },
	[PROVIDER_MISTRAL] = { "https://api.mistral.ai/v1", API_CHAT,
	    "MISTRAL_API_KEY", NULL },
	[PROVIDER_GROQ] = { "https://api.groq.com/openai/v1", API_CHAT,
	    "GROQ_API_KEY", NULL },
	[PROVIDER_AZURE] = { AZURE_URL, API_RESPONSES, "AZURE_OPENAI_API_KEY",
	    "api-key" },
	[PROVIDER_OLLAMA] = { CONF_DEFAULT_URL, API_CHAT, NULL, NULL },
	[PROVIDER_LLAMA_CPP] = { "http://localhost:8080/v1", API_CHAT,
	    "LLAMA_API_KEY", NULL },
};

/* What "provider" stands for. */
static const enum conf_keyword implied[] = { CONF_URL, CONF_API, CONF_KEY,
	CONF_KEY_HEADER };

/* These frame a request or belong to the proxy, or agentd sends its own. */
static const char *const reserved_headers[] = { "Accept", "Accept-Encoding",
	"Anthropic-Version", "Connection", "Content-Encoding", "Content-Length",
	"Content-Type", "Expect", "Host", "Keep-Alive", "Proxy-Authorization",
	"Proxy-Connection", "TE", "Trailer", "Transfer-Encoding", "Upgrade",
	"User-Agent", NULL };

const char *
conf_provider_variable(enum conf_provider provider)
{
	return providers[provider].variable;
}

static void
use_variable(struct conf *conf, const char *variable)
{
	conf->key_env = variable;
	conf->key_file = conf->key_command[0] = NULL;
}

/* An earlier key is replaced too, since it was meant for another server. */
bool
conf_set_provider(struct conf_line *line)
{
	struct conf *conf = line->conf;
	unsigned index;

	if (!conf_choose(
		line, "provider", line->words[1], conf_provider_names, &index))
		return false;
	conf->provider = index;
	conf->url = providers[index].url;
	conf->url_query = "";
	conf->api = providers[index].api;
	conf->key_header = providers[index].key_header;
	use_variable(conf, providers[index].variable);
	for (size_t i = 0; i < NITEMS(implied); i++)
		conf->origins[implied[i]] = index != PROVIDER_NONE ?
		    line->origin :
		    (struct conf_origin){ 0 };
	/* No key is asked for where a local server may have none. */
	if (index == PROVIDER_LLAMA_CPP)
		conf->origins[CONF_KEY] = (struct conf_origin){ 0 };
	conf->key_is_implied = index != PROVIDER_NONE;
	return true;
}

static bool
lacks_url(const struct conf *conf)
{
	return strcmp(conf->url, AZURE_URL) == 0;
}

/*
 * Under a provider, the key stays behind when url moves to another origin,
 * unless a key statement in the same file, or among the same flags, chose it.
 */
static bool
leaves_key_behind(const struct conf_line *line, const char *url)
{
	const struct conf *conf = line->conf;
	struct url old, new;

	if (conf->provider == PROVIDER_NONE || lacks_url(conf) ||
	    (!conf->key_is_implied &&
		conf->origins[CONF_KEY].layer == line->origin.layer))
		return false;
	return url_parse(&old, str_from(conf->url)) != NULL ||
	    url_parse(&new, str_from(url)) != NULL ||
	    !url_same_origin(&old, &new);
}

bool
conf_set_url(struct conf_line *line)
{
	struct conf *conf = line->conf;
	const char *url, *query;

	if (!conf_url(line, line->words[1], &url, &query))
		return false;
	if (leaves_key_behind(line, url)) {
		use_variable(conf,
		    conf_is_locked(conf, CONF_KEY) ? NULL :
						     CONF_DEFAULT_KEY_ENV);
		conf->origins[CONF_KEY] = (struct conf_origin){ 0 };
		conf->key_is_implied = false;
	}
	conf->url = url;
	conf->url_query = query;
	if (query[0] != '\0')
		conf_log_as(line, "url %s", url);
	return true;
}

static bool
set_key_command(struct conf_line *line)
{
	const char *words[CONF_WORDS_MAX] = { 0 };

	if (line->origin.layer > LAYER_USER)
		return conf_fail(line,
		    "\"key command\" is only for a file; move it to your agentd.conf");
	if (line->words[2][0] == '\0')
		return conf_usage(line);
	for (size_t i = 0; i + 2 < line->count; i++) {
		const char *word = words[i] = line->words[i + 2];
		bool is_path = i == 0 ? strchr(word, '/') != NULL :
					str_starts(str_from(word), "~/");

		if (is_path && !conf_path(line, word, &words[i]))
			return false;
	}
	use_variable(line->conf, NULL);
	memcpy(line->conf->key_command, words, sizeof(words));
	conf_log_as(line, "key command %s", words[0]);
	return true;
}

bool
conf_set_key(struct conf_line *line)
{
	const char *file;

	if (line->count == 3 && conf_word_is(line, 1, "env")) {
		if (!conf_variable(line, line->words[2]))
			return false;
		use_variable(line->conf, line->words[2]);
	} else if (line->count == 3 && conf_word_is(line, 1, "file")) {
		if (!conf_path(line, line->words[2], &file))
			return false;
		use_variable(line->conf, NULL);
		line->conf->key_file = file;
	} else if (line->count >= 3 && conf_word_is(line, 1, "command")) {
		if (!set_key_command(line))
			return false;
	} else if (line->count == 2 && conf_word_is(line, 1, "none")) {
		use_variable(line->conf, NULL);
	} else {
		return conf_usage(line);
	}
	line->conf->key_is_implied = false;
	return true;
}

/* A bad name is not shown: it may be a whole header, value and all. */
static bool
check_header_name(struct conf_line *line, const char *name)
{
	if (!conf_is_name(name, "-_."))
		return conf_fail(line,
		    "bad header name; use letters, digits and \"-_.\", with no colon");
	if (conf_is_among(name, reserved_headers))
		return conf_fail(line,
		    "agentd controls the header \"%s\" itself; remove this statement",
		    name);
	return true;
}

bool
conf_set_key_header(struct conf_line *line)
{
	if (!check_header_name(line, line->words[1]))
		return false;
	line->conf->key_header =
	    conf_word_is(line, 1, "default") ? NULL : line->words[1];
	return true;
}

/* conf_split() has refused every control character in the value but the tab. */
bool
conf_add_header(struct conf_line *line)
{
	struct conf *conf = line->conf;
	struct conf_header header = { line->words[1], line->words[2] };
	size_t i = 0;

	if (!check_header_name(line, header.name))
		return false;
	if (conf_is_among(
		header.name, CHOICES("Authorization", "X-Api-Key", "Api-Key")))
		return conf_fail(line,
		    "the header \"%s\" carries the key; use \"key\", and \"key-header\" if need be",
		    header.name);
	if (str_trim(str_from(header.value)).len == 0)
		return conf_fail(line, "the header has no value; give it one");
	while (i < conf->header_count &&
	    strcasecmp(conf->headers[i].name, header.name) != 0)
		i++;
	if (!conf_claim(line, i, &conf->header_count, CONF_HEADERS_MAX))
		return false;
	conf->headers[i] = header;
	conf_log_as(line, "header %s", header.name);
	return true;
}

bool
conf_check_endpoint(struct conf_line *line)
{
	const struct conf *conf = line->conf;

	line->origin = conf->origins[CONF_PROVIDER];
	if (lacks_url(conf))
		return conf_fail(line,
		    "Azure needs your resource's address; after this, add: url " AZURE_URL);
	if (conf->provider != PROVIDER_NONE && !conf_is_set(conf, CONF_MODEL) &&
	    !conf_is_loopback(conf))
		return conf_fail(line,
		    "this provider needs a model; add: model NAME, or give --model");
	line->origin = conf->origins[CONF_KEY];
	if ((conf->key_file != NULL || conf->key_command[0] != NULL) &&
	    !conf_may_send_key(conf))
		return conf_fail(line,
		    "the key is never sent over plain HTTP to %s; use https, or key none",
		    conf->url);
	line->origin = conf->origins[CONF_KEY_HEADER];
	for (size_t i = 0; conf->key_header != NULL && i < conf->header_count;
	     i++)
		if (strcasecmp(conf->headers[i].name, conf->key_header) == 0)
			return conf_fail(line,
			    "a header statement also sets \"%s\"; remove it",
			    conf->key_header);
	return true;
}
