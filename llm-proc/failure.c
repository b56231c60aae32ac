/* Sort the many forms of a server's complaint into the few that we act on. */
#include <stdlib.h>
#include <string.h>

#include <curl/curl.h>

#include "lib/base/secret.h"
#include "lib/text/utf8.h"
#include "llm-proc/failure.h"

#define DELAY_SECONDS_MAX 1e7

/* Where servers put their message, best first. */
static const char *const message_paths[] = { "error.message",
	"response.error.message", "error", "message", "detail" };

/* The first that appears in an error decides its kind. */
static const struct sign {
	const char *words;
	const char *also; /* or NULL */
	enum failure_kind kind;
} signs[] = {
	{ "insufficient_quota", NULL, FAILURE_QUOTA },
	{ "_spend_limit_reached", NULL, FAILURE_QUOTA },
	{ "credit balance", NULL, FAILURE_QUOTA },
	{ "rate_limit", NULL, FAILURE_TRANSIENT },
	{ "context_length_exceeded", NULL, FAILURE_OVERFLOW },
	{ "prompt is too long", NULL, FAILURE_OVERFLOW },
	{ "maximum context length", NULL, FAILURE_OVERFLOW },
	{ "exceeds the available context size", NULL, FAILURE_OVERFLOW },
	{ "context size has been exceeded", NULL, FAILURE_OVERFLOW },
	{ "exceeds the context window", NULL, FAILURE_OVERFLOW },
	{ "exceed context limit", NULL, FAILURE_OVERFLOW },
	{ "greater than the context length", NULL, FAILURE_OVERFLOW },
	{ "input token count", NULL, FAILURE_OVERFLOW },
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
	{ "reasoning.summary", NULL, QUIRK_NO_SUMMARY },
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

	if (kind == FAILURE_QUOTA || status == 402)
		return FAILURE_QUOTA;
	if (status == 413 || (kind == FAILURE_OVERFLOW && status != 429))
		return FAILURE_OVERFLOW;
	if (status == 408 || status == 409 || status == 429 || status >= 500)
		return FAILURE_TRANSIENT;
	if (status == 401 || status == 403)
		return kind == FAILURE_MODEL ? kind : FAILURE_KEY;
	if (kind != FAILURE_NONE && kind != FAILURE_OTHER)
		return kind;
	if (status == 404 || status == 405 || (status >= 300 && status < 400))
		return FAILURE_URL;
	/* Within a stream, what we cannot place is the server's own trouble. */
	return status == 0 && kind == FAILURE_NONE ? FAILURE_TRANSIENT :
						     FAILURE_OTHER;
}

static void
classify(struct failure *failure, int status, struct str detail)
{
	char *text = str_dup(str_slice(detail, 0, FAILURE_DETAIL_MAX));

	failure->kind = kind_of(status, text);
	/* With no status, "transient" is only a guess. */
	if ((failure->kind != FAILURE_TRANSIENT || status == 0) &&
	    failure->kind != FAILURE_OVERFLOW)
		for (size_t i = 0; i < NITEMS(remedies); i++)
			if (mentions(text, remedies[i].words, remedies[i].also))
				failure->remedies |= remedies[i].quirk;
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

static void
read_details(struct failure *failure, json_object *error, struct str whole)
{
	struct str message = { 0 };

	for (size_t i = 0; i < NITEMS(message_paths) && message.len == 0; i++)
		message = value_string(error, message_paths[i]);
	buf_set(&failure->quote, message.len > 0 ? message : whole);

	for (size_t i = 0; i < value_length(error, "error.details"); i++) {
		struct str delay = value_string(
		    value_item(error, "error.details", i), "retryDelay");

		if (delay.len > 0)
			failure->delay_ms =
			    milliseconds(strtod(delay.ptr, NULL));
	}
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
	read_details(failure,
	    value_length(value, "") > 0 ? value_item(value, "", 0) : value,
	    is_page ? STR("") : body);
	classify(failure, status, is_page ? STR("") : body);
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
	read_details(failure, event, buf_str(&detail));
	classify(failure, code >= 400 && code < 600 ? (int)code : 0,
	    buf_str(&detail));
	buf_free(&detail);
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
	static const char *const advice[FAILURE_OTHER + 1] = {
		[FAILURE_TRANSIENT] = "try again later",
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
		[FAILURE_SILENCE] =
		    "check the server, or raise \"limit model-time\"",
	};

	if (failure->kind == FAILURE_KEY)
		advise_on_key(out, conf, sent_key);
	else if (failure->kind == FAILURE_MODEL && !conf_is_set(conf, CONF_URL))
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
	else if (failure->kind == FAILURE_NO_SERVER &&
	    !conf_is_set(conf, CONF_URL))
		buf_add_text(out,
		    "; start Ollama with \"ollama serve\", or name another server with --url and --model (examples: man agentd)");
	else if (failure->kind == FAILURE_NO_SERVER)
		buf_printf(out,
		    "; check \"url %s\"%s, and that the server is running",
		    conf->url, conf->proxy != NULL ? " and \"proxy\"" : "");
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
