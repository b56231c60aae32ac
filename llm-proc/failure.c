/* Sort the many forms of a server's complaint into the few that we act on. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include <curl/curl.h>

#include "lib/base/secret.h"
#include "lib/text/utf8.h"
#include "llm-proc/failure.h"

#define DELAY_SECONDS_MAX 1e7

/* Where servers put their message and their code, best first. */
static const char *const message_paths[] = { "error.message",
	"response.error.message", "error", "message", "detail", NULL };
static const char *const code_paths[] = { "error.code", "response.error.code",
	"code", "error.type", NULL };

static const char *const image_words[] = { "image", " vision", "multimodal",
	"multi-modal", NULL };
static const char *const tool_words[] = { "tools", "function", "schema",
	"grammar", NULL };

/* The first that appears in an error decides its kind. */
static const struct sign {
	const char *words;
	const char *also; /* or NULL */
	enum failure_kind kind;
} signs[] = {
	/* These may quote the model's output, which can hold any other sign. */
	{ "tool_use_failed", NULL, FAILURE_BAD_CALL },
	{ "output_parse_failed", NULL, FAILURE_BAD_CALL },
	{ "parsing tool call", NULL, FAILURE_BAD_CALL },
	{ "parse tool call", NULL, FAILURE_BAD_CALL },
	{ "policy_violation", NULL, FAILURE_POLICY },
	{ "bio_policy", NULL, FAILURE_POLICY },
	{ "cyber_policy", NULL, FAILURE_POLICY },
	{ "content management policy", NULL, FAILURE_POLICY },
	{ "usage policy", "flagged", FAILURE_POLICY },
	{ "moderation", "flagged", FAILURE_POLICY },
	{ "insufficient_quota", NULL, FAILURE_QUOTA },
	{ "_spend_limit_reached", NULL, FAILURE_QUOTA },
	{ "usage_limit_reached", NULL, FAILURE_QUOTA },
	{ "credit balance", NULL, FAILURE_QUOTA },
	{ "credit_balance", NULL, FAILURE_QUOTA },
	{ "rate_limit", NULL, FAILURE_BUSY },
	{ "rate limit", NULL, FAILURE_BUSY },
	{ "throttl", NULL, FAILURE_BUSY },
	{ "overloaded", NULL, FAILURE_BUSY },
	{ "slow_down", NULL, FAILURE_BUSY },
	{ "resource_exhausted", NULL, FAILURE_BUSY },
	{ "context_length", "exceed", FAILURE_OVERFLOW },
	{ "context length", NULL, FAILURE_OVERFLOW },
	{ "context window", NULL, FAILURE_OVERFLOW },
	{ "context size", NULL, FAILURE_OVERFLOW },
	{ "context limit", NULL, FAILURE_OVERFLOW },
	{ "prompt length", NULL, FAILURE_OVERFLOW },
	{ "input length", NULL, FAILURE_OVERFLOW },
	{ "model length", NULL, FAILURE_OVERFLOW },
	{ "max_model_len", NULL, FAILURE_OVERFLOW },
	{ "prompt is too long", NULL, FAILURE_OVERFLOW },
	{ "prompt too long", NULL, FAILURE_OVERFLOW },
	{ "input is too long", NULL, FAILURE_OVERFLOW },
	{ "too long", "tokens", FAILURE_OVERFLOW },
	{ "too many tokens", NULL, FAILURE_OVERFLOW },
	{ "token count", "exceed", FAILURE_OVERFLOW },
	{ "token limit", "exceed", FAILURE_OVERFLOW },
	{ "input tokens", "exceed", FAILURE_OVERFLOW },
	{ "`inputs` tokens", "must be", FAILURE_OVERFLOW },
	{ "`inputs` must have less than", NULL, FAILURE_OVERFLOW },
	{ "prompt exceeds", NULL, FAILURE_OVERFLOW },
	{ "reduce the length", NULL, FAILURE_OVERFLOW },
	{ "request_too_large", NULL, FAILURE_OVERFLOW },
	{ "authentication_error", NULL, FAILURE_KEY },
	{ "invalid_api_key", NULL, FAILURE_KEY },
	{ "API key not valid", NULL, FAILURE_KEY },
	{ "/v1/responses", "tools", FAILURE_USE_RESPONSES },
	{ "reasoning_effort", NULL, FAILURE_EFFORT },
	{ "reasoning.effort", NULL, FAILURE_EFFORT },
	{ "output_config", NULL, FAILURE_EFFORT },
	{ "does not support thinking", NULL, FAILURE_EFFORT },
	{ "adaptive", "thinking", FAILURE_EFFORT },
	{ "max_tokens", NULL, FAILURE_MAX_OUTPUT },
	{ "max_output_tokens", NULL, FAILURE_MAX_OUTPUT },
	{ "max_completion_tokens", NULL, FAILURE_MAX_OUTPUT },
	{ "does not support tools", NULL, FAILURE_NO_TOOLS },
	{ "support tool use", NULL, FAILURE_NO_TOOLS },
	{ "model", "not_found", FAILURE_MODEL },
	{ "model", "not found", FAILURE_MODEL },
	{ "model", "does not exist", FAILURE_MODEL },
	{ "invalid model", NULL, FAILURE_MODEL },
	{ "not a valid model", NULL, FAILURE_MODEL },
	{ "invalid_request", NULL, FAILURE_OTHER },
	{ "invalid_prompt", NULL, FAILURE_OTHER },
	{ "permission_error", NULL, FAILURE_OTHER },
};

/* A refused request that names one of these is sent again, changed. */
static const struct remedy {
	const char *words;
	const char *also;
	enum quirk quirk;
} remedies[] = {
	{ "prompt_cache_key", NULL, QUIRK_NO_CACHE_KEY },
	{ "stream_options", NULL, QUIRK_NO_STREAM_OPTIONS },
	{ "max_tokens", "max_completion_tokens", QUIRK_MAX_COMPLETION_TOKENS },
	{ "reasoning_content", NULL, QUIRK_REASONING_ALWAYS },
	{ "thought_signature", NULL, QUIRK_SIGN_CALLS },
	{ "role 'user' after role 'tool'", NULL, QUIRK_ALTERNATE },
	{ "tool call id", "length of 9", QUIRK_SHORT_IDS },
	{ "cache_control", NULL, QUIRK_NO_CACHE_CONTROL },
	{ "anthropic-version", NULL, QUIRK_OLD_VERSION },
	{ "reasoning", "summar", QUIRK_NO_SUMMARY },
	{ "reasoning", "support", QUIRK_NO_SUMMARY },
	{ "thinking", "support", QUIRK_NO_SUMMARY },
	{ "thinking", "adaptive", QUIRK_NO_SUMMARY },
	{ "thinking", "display", QUIRK_NO_SUMMARY },
	{ "thinking", "not permitted", QUIRK_NO_SUMMARY },
	{ "custom", "tool", QUIRK_NO_CUSTOM_TOOLS },
	{ "tool", "must be 'function'", QUIRK_NO_CUSTOM_TOOLS },
	{ "temperature", NULL, QUIRK_NO_SAMPLING },
	{ "top_p", NULL, QUIRK_NO_SAMPLING },
	{ "encrypted content is not supported", NULL, QUIRK_NO_INCLUDE },
	{ "invalid_encrypted_content", NULL, QUIRK_FORGET_REASONING },
	{ "signature", "thinking", QUIRK_FORGET_REASONING },
};

static bool
mentions(const char *text, const char *words, const char *also)
{
	return strcasestr(text, words) != NULL &&
	    (also == NULL || strcasestr(text, also) != NULL);
}

static bool
mentions_any(const char *text, const char *const *words)
{
	while (*words != NULL && !mentions(text, *words, NULL))
		words++;
	return *words != NULL;
}

static enum failure_kind
kind_of_words(const char *text, enum failure_kind otherwise)
{
	for (size_t i = 0; i < NITEMS(signs); i++)
		if (mentions(text, signs[i].words, signs[i].also))
			return signs[i].kind;
	return otherwise;
}

static enum failure_kind
kind_of(int status, const char *text)
{
	enum failure_kind kind = kind_of_words(text, FAILURE_NONE);

	if (kind == FAILURE_POLICY || kind == FAILURE_BAD_CALL)
		return kind;
	if (kind == FAILURE_QUOTA || status == 402)
		return FAILURE_QUOTA;
	if (status == 413 || (kind == FAILURE_OVERFLOW && status != 429))
		return FAILURE_OVERFLOW;
	if (status == 429 || status == 529 ||
	    (status >= 502 && status <= 504) ||
	    (kind == FAILURE_BUSY && status >= 500))
		return FAILURE_BUSY;
	if (status == 408 || status == 409 || status >= 500)
		return FAILURE_TRANSIENT;
	if (status == 401 || status == 403)
		return kind == FAILURE_MODEL ? kind : FAILURE_KEY;
	if (kind != FAILURE_NONE && kind != FAILURE_OTHER)
		return kind;
	if (status == 404 || status == 405 || (status >= 300 && status < 400))
		return FAILURE_URL;
	/* An unknown error within a stream is taken to be a passing one. */
	return status == 0 && kind == FAILURE_NONE ? FAILURE_TRANSIENT :
						     FAILURE_OTHER;
}

static void
classify(struct failure *failure, int status, struct str detail)
{
	char *text = str_dup(str_slice(detail, 0, FAILURE_DETAIL_MAX));
	enum failure_kind kind = failure->kind = kind_of(status, text);
	/* With no status, "transient" is only a guess. */
	bool is_explained = kind == FAILURE_TRANSIENT ? status != 0 :
							kind == FAILURE_BUSY ||
		kind == FAILURE_OVERFLOW || kind == FAILURE_BAD_CALL;

	for (size_t i = 0; i < NITEMS(remedies) && !is_explained; i++)
		if (mentions(text, remedies[i].words, remedies[i].also))
			failure->remedies |= remedies[i].quirk;
	/*
	 * Local servers answer 500 to what they cannot do, and OpenRouter 404.
	 */
	if (kind == FAILURE_OTHER || kind == FAILURE_TRANSIENT ||
	    kind == FAILURE_URL) {
		failure->blames_image = mentions_any(text, image_words);
		failure->blames_tool = mentions_any(text, tool_words);
	}
	failure->blames_image |= status == 413;
	free(text);
}

static int64_t
milliseconds(double seconds)
{
	if (!(seconds > 0))
		return 0;
	if (seconds > DELAY_SECONDS_MAX)
		seconds = DELAY_SECONDS_MAX;
	return seconds < 0.001 ? 1 : (int64_t)(seconds * 1000 + 0.5);
}

/* A duration such as "20.4s", "1m26s", "250ms" or "3 seconds", in seconds. */
static double
read_duration(const char *text)
{
	double seconds = 0;
	char *end;

	while (isdigit((unsigned char)*text)) {
		double number = strtod(text, &end);

		text = end + strspn(end, " ");
		if (strncmp(text, "ms", 2) == 0 || strncmp(text, "mil", 3) == 0)
			seconds += number / 1000;
		else if (*text == 's' || *text == 'm' || *text == 'h')
			seconds += number *
			    (*text == 's'        ? 1 :
				    *text == 'm' ? 60 :
						   3600);
		else
			break;
		while (isalpha((unsigned char)*text) || *text == ' ')
			text++;
	}
	return seconds;
}

/* Gemini has a field for the wait.  Others put it in their message. */
static int64_t
read_delay(json_object *error, const char *message)
{
	static const char *const leads[] = { "try again in ",
		"try again after ", "retry in ", "retry after " };
	const char *at;

	for (size_t i = 0; i < value_length(error, "error.details"); i++) {
		struct str delay = value_string(
		    value_item(error, "error.details", i), "retryDelay");

		if (delay.len > 0)
			return milliseconds(read_duration(delay.ptr));
	}
	for (size_t i = 0; i < NITEMS(leads); i++)
		if ((at = strcasestr(message, leads[i])) != NULL)
			return milliseconds(
			    read_duration(at + strlen(leads[i])));
	return 0;
}

/* Gemini sends a list of errors. */
static json_object *
first_error(json_object *value)
{
	return value_length(value, "") > 0 ? value_item(value, "", 0) : value;
}

static struct str
first_string(json_object *value, const char *const *paths)
{
	while (*paths != NULL && value_string(value, *paths).len == 0)
		paths++;
	return *paths != NULL ? value_string(value, *paths) : STR("");
}

/* OpenRouter passes on the upstream's own error, as text or as an object. */
static void
add_upstream(struct buf *quote, json_object *raw)
{
	struct str text = value_string(raw, ""), message;
	json_object *parsed = value_parse(text);

	message = first_string(
	    first_error(parsed != NULL ? parsed : raw), message_paths);
	if (message.len > 0 || text.len > 0) {
		buf_add_text(quote, ": ");
		buf_add_str(quote, message.len > 0 ? message : text);
	}
	json_object_put(parsed);
}

/* After classify(). */
static void
read_details(struct failure *failure, json_object *error, struct str whole)
{
	struct str message = first_string(error, message_paths);
	struct str code = first_string(error, code_paths);

	if (str_ends(code, "_policy") || str_is(code, "content_filter"))
		failure->kind = FAILURE_POLICY;
	if (failure->kind == FAILURE_POLICY) {
		buf_set(&failure->what,
		    STR("the provider stopped the request under its usage policy"));
		if (code.len > 0 && message.len > 0)
			buf_printf(&failure->quote, "%.*s: ", STR_ARG(code));
	}
	buf_add_str(&failure->quote, message.len > 0 ? message : whole);
	add_upstream(&failure->quote, value_at(error, "error.metadata.raw"));
	failure->delay_ms = read_delay(error, buf_text(&failure->quote));
}

void
failure_set(
    struct failure *failure, enum failure_kind kind, const char *format, ...)
{
	va_list arguments;

	if (failure->kind != FAILURE_NONE)
		return;
	failure->kind = kind;
	va_start(arguments, format);
	buf_vprintf(&failure->what, format, arguments);
	va_end(arguments);
}

void
failure_from_body(struct failure *failure, int status, struct str body)
{
	json_object *value;
	bool is_page = str_starts(str_trim(body), "<");

	if (failure->kind != FAILURE_NONE)
		return;
	value = value_parse(body);
	failure->status = status;
	buf_printf(&failure->what, "the model server answered %d", status);
	classify(failure, status, is_page ? STR("") : body);
	read_details(failure, first_error(value), is_page ? STR("") : body);
	json_object_put(value);
}

void
failure_from_event(struct failure *failure, json_object *event)
{
	json_object *inner = value_at(event, "response.error");
	uint64_t code = value_count(event, "error.code");
	struct buf detail = { 0 };

	if (failure->kind != FAILURE_NONE)
		return;
	/* The rest of an event may echo our request, with misleading words. */
	if (inner == NULL)
		inner = value_at(event, "error");
	if (inner == NULL && value_at(event, "response") == NULL)
		inner = event;
	if (inner != NULL)
		value_print(&detail, inner);
	buf_add_text(&failure->what, "the model server reported an error");
	classify(failure, code >= 400 && code < 600 ? (int)code : 0,
	    buf_str(&detail));
	read_details(failure, event, buf_str(&detail));
	buf_free(&detail);
}

void
failure_from_stop(struct failure *failure, struct str reason)
{
	bool is_call = strcasestr(reason.ptr, "_call") != NULL ||
	    str_is(reason, "schema_enforcement_failed");

	if (failure->kind != FAILURE_NONE)
		return;
	failure_set(failure, is_call ? FAILURE_BAD_CALL : FAILURE_UNFINISHED,
	    "the model's reply ended early");
	buf_set(&failure->quote, reason);
}

int64_t
failure_retry_after(struct str value, time_t now)
{
	char *text = str_dup(value), *end;
	double seconds = strtod(text, &end);

	if (end == text || *end != '\0') {
		time_t when = curl_getdate(text, NULL);

		seconds = when < 0 ? -1 : when < now ? 0 : (double)(when - now);
	}
	free(text);
	return seconds == 0 ? 1 : milliseconds(seconds);
}

void
failure_describe(struct buf *out, const struct failure *failure, struct str key)
{
	struct buf clean = { 0 };
	struct str whole, shown;

	secret_scrub(out, buf_str(&failure->what), key);
	/* Scrub before cutting, or the cut could leave most of the key. */
	secret_scrub(&clean, buf_str(&failure->quote), key);
	whole = str_trim(buf_str(&clean));
	if (str_ends(whole, "."))
		whole.len--;
	shown = utf8_head(whole, FAILURE_QUOTE_MAX);
	if (shown.len > 0)
		buf_add_text(out, ": ");
	for (size_t i = 0; i < shown.len; i++)
		buf_add_byte(out,
		    (unsigned char)shown.ptr[i] < ' ' ? ' ' : shown.ptr[i]);
	if (shown.len < whole.len)
		buf_add_text(out, "...");
	buf_free(&clean);
}

static void
advise_on_key(struct buf *out, const struct conf *conf, bool sent_key)
{
	if (!conf_may_send_key(conf))
		buf_add_text(out,
		    "; a key is never sent over plain HTTP, so use an https url");
	else if (conf->key_command[0] != NULL)
		buf_printf(out,
		    "; check the key that \"key command %s\" prints",
		    conf->key_command[0]);
	else if (conf->key_file != NULL)
		buf_printf(out, "; check the key in %s", conf->key_file);
	else if (conf->key_env != NULL && sent_key)
		buf_printf(out, "; check the key in $%s", conf->key_env);
	else if (conf->key_env != NULL)
		buf_printf(out, "; no key was sent, so set $%s", conf->key_env);
	else
		buf_add_text(out, "; set \"key\" in agentd.conf");
}

void
failure_advise(struct buf *out, const struct failure *failure,
    const struct conf *conf, bool sent_key)
{
	static const char *const advice[FAILURE_COUNT] = {
		[FAILURE_TRANSIENT] = "try again later",
		[FAILURE_BUSY] = "try again later",
		[FAILURE_UNFINISHED] =
		    "ask again, or try another model with --model",
		[FAILURE_BAD_CALL] =
		    "ask again, or try another model with --model",
		[FAILURE_POLICY] =
		    "it is not tried again; review what the model did before you go on",
		[FAILURE_OVERFLOW] =
		    "give the server a larger context, lower \"limit context\" to match it, or send less",
		[FAILURE_QUOTA] =
		    "check the account's credit and spending limit",
		[FAILURE_NO_TOOLS] =
		    "name a model that can call tools with --model",
		[FAILURE_USE_RESPONSES] = "set \"api responses\"",
		[FAILURE_EFFORT] = "change or remove \"effort\"",
		[FAILURE_MAX_OUTPUT] =
		    "set \"max-output\" to what the model allows",
		[FAILURE_CERTIFICATE] =
		    "check the host in \"url\", or name the server's authority with \"ca-file\"",
		[FAILURE_TLS] = "check that the server at \"url\" speaks HTTPS",
		[FAILURE_TOO_SLOW] =
		    "check the server, or raise \"limit model-time\"",
		[FAILURE_SILENCE] =
		    "check the server, or raise \"limit model-time\"",
	};
	bool is_ollama =
	    conf->provider == PROVIDER_OLLAMA || !conf_is_set(conf, CONF_URL);
	/* agentd-llm is not given "proxy", but agentd-dial's error names it. */
	bool is_proxied = str_find(buf_str(&failure->what),
			      STR(" through the proxy ")) != STR_NONE;

	if (failure->kind == FAILURE_KEY)
		advise_on_key(out, conf, sent_key);
	else if (failure->kind == FAILURE_MODEL && is_ollama)
		buf_printf(out,
		    "; fetch it with \"ollama pull %s\", or name one from \"ollama list\" with --model",
		    conf->model);
	else if (failure->kind == FAILURE_MODEL)
		buf_printf(out,
		    "; check that the server has \"%s\", or name another model with --model",
		    conf->model);
	else if (failure->kind == FAILURE_URL)
		buf_printf(out,
		    "; check \"url %s\", which usually ends in /v1, and \"api %s\"",
		    conf->url, conf_choice_name(CONF_API, conf->api));
	else if (failure->kind == FAILURE_NO_SERVER && is_proxied)
		buf_printf(out,
		    "; check \"url %s\" and the proxy, or go round the proxy with NO_PROXY or \"proxy none\"",
		    conf->url);
	else if (failure->kind == FAILURE_NO_SERVER && is_ollama)
		buf_add_text(out,
		    "; start Ollama with \"ollama serve\", or name another server with --url and --model (examples: man agentd)");
	else if (failure->kind == FAILURE_NO_SERVER)
		buf_printf(out,
		    "; check \"url %s\", and that the server is running",
		    conf->url);
	else if (advice[failure->kind] != NULL)
		buf_printf(out, "; %s", advice[failure->kind]);
}

void
failure_free(struct failure *failure)
{
	buf_free(&failure->what);
	buf_free(&failure->quote);
	*failure = (struct failure){ 0 };
}
