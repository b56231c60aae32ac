/* Learn a local server's context size, and an Ollama model's sampling. */
#include <stdio.h>
#include <string.h>

#include "lib/text/json.h"
#include "lib/text/value.h"
#include "llm-proc/server.h"

#define OLLAMA_PORT 11434
/*
 * Ollama's defaults for a model that sets none.  Its /v1 uses 1.0 for both,
 * over the model's own values too, unless the request has them.
 */
#define OLLAMA_TEMPERATURE "0.8"
#define OLLAMA_TOP_P "0.9"
#define CONTEXT_MIN 256 /* a smaller figure is not believed */

static bool
wants_context(const struct conf *conf)
{
	return !conf_limit_is_set(conf, LIMIT_CONTEXT) ||
	    conf->context_is_ceiling;
}

static bool
wants_sampling(const struct conf *conf)
{
	struct url url;

	return (conf->temperature == NULL || conf->top_p == NULL) &&
	    (conf->provider == PROVIDER_OLLAMA ||
		(url_parse(&url, str_from(conf->url)) == NULL &&
		    url.at.port == OLLAMA_PORT));
}

enum question
server_first_question(const struct conf *conf)
{
	return conf_is_loopback(conf) &&
		(wants_context(conf) || wants_sampling(conf)) ?
	    QUESTION_OLLAMA_LOADED :
	    QUESTION_NONE;
}

void
server_write_question(struct buf *url, struct buf *body, enum question question,
    const struct conf *conf)
{
	static const char *const paths[] = {
		[QUESTION_OLLAMA_LOADED] = "/api/ps",
		[QUESTION_LLAMA_CPP] = "/props",
		[QUESTION_MODELS] = "/models",
		[QUESTION_OLLAMA_MODEL] = "/api/show",
		[QUESTION_OLLAMA_LOAD] = "/api/generate",
		[QUESTION_OLLAMA_WINDOW] = "/api/ps",
	};
	struct str base = str_from(conf->url);

	if (question != QUESTION_MODELS && str_ends(base, "/v1"))
		base.len -= STR("/v1").len;
	buf_printf(url, "%.*s%s", STR_ARG(base), paths[question]);
	if (question == QUESTION_OLLAMA_MODEL ||
	    question == QUESTION_OLLAMA_LOAD) {
		buf_add_text(body, "{\"model\":");
		json_add_string(body, str_from(conf->model));
		buf_add_text(body, "}");
	}
}

/* The first figure that is believable stands. */
static void
take_context(struct server *server, uint64_t tokens)
{
	if (server->context == 0 && tokens >= CONTEXT_MIN &&
	    tokens <= UINT32_MAX)
		server->context = tokens;
}

/* The item that names the model.  Ollama adds ":latest" to a bare name. */
static json_object *
find_model(json_object *answer, const char *list, const char *member,
    const char *model)
{
	for (size_t i = 0; i < value_length(answer, list); i++) {
		json_object *item = value_item(answer, list, i);
		struct str name = value_string(item, member);

		if (str_is_nocase(name, model) ||
		    (str_ends(name, ":latest") &&
			str_is_nocase(
			    str_slice(name, 0, name.len - STR(":latest").len),
			    model)))
			return item;
	}
	return NULL;
}

/* The window that a model was loaded with is often far below its maximum. */
static void
read_loaded(struct server *server, json_object *answer, const char *model)
{
	take_context(server,
	    value_count(
		find_model(answer, "models", "name", model), "context_length"));
}

static void
take_number(char to[SERVER_NUMBER_MAX], struct str number)
{
	if (number.len < SERVER_NUMBER_MAX && json_is_number(number))
		snprintf(to, SERVER_NUMBER_MAX, "%.*s", STR_ARG(number));
}

/* Its parameters are lines of a name, spaces and a value. */
static void
read_model(struct server *server, json_object *answer)
{
	struct str lines = value_string(answer, "parameters"), line, name;
	json_object *info = value_object(answer, "model_info");
	uint64_t tokens;

	if (server->temperature[0] == '\0') {
		take_number(server->temperature, STR(OLLAMA_TEMPERATURE));
		take_number(server->top_p, STR(OLLAMA_TOP_P));
	}
	while (str_split(&lines, '\n', &line)) {
		if (!str_split(&line, ' ', &name))
			continue;
		if (str_is(name, "temperature"))
			take_number(server->temperature, str_trim(line));
		else if (str_is(name, "top_p"))
			take_number(server->top_p, str_trim(line));
		else if (str_is(name, "num_ctx") &&
		    str_number(str_trim(line), &tokens))
			take_context(server, tokens);
	}
	/* A cloud model is never loaded here, and has its whole window. */
	if (info != NULL && value_string(answer, "remote_host").len > 0) {
		json_object_object_foreach (info, key, value) {
			if (str_ends(str_from(key), ".context_length"))
				take_context(server, value_count(value, ""));
		}
	}
}

static void
read_models(struct server *server, json_object *answer, const char *model)
{
	json_object *item = find_model(answer, "data", "id", model);

	/* A server of one model may take any name for it. */
	if (item == NULL && value_length(answer, "data") == 1)
		item = value_item(answer, "data", 0);
	take_context(server, value_count(item, "max_model_len"));
	take_context(server, value_count(item, "meta.n_ctx"));
}

enum question
server_read_answer(struct server *server, enum question question,
    const struct conf *conf, struct str text)
{
	json_object *answer = value_parse(text);
	enum question next = QUESTION_NONE;

	switch (question) {
	case QUESTION_OLLAMA_LOADED:
		server->context = 0;
		read_loaded(server, answer, conf->model);
		if (json_object_is_type(
			value_at(answer, "models"), json_type_array))
			server->is_ollama = true;
		if (server->is_ollama)
			next = QUESTION_OLLAMA_MODEL;
		else if (wants_context(conf))
			next = QUESTION_LLAMA_CPP;
		break;
	case QUESTION_LLAMA_CPP:
		take_context(server,
		    value_count(answer, "default_generation_settings.n_ctx"));
		if (server->context == 0)
			next = QUESTION_MODELS;
		break;
	case QUESTION_MODELS:
		read_models(server, answer, conf->model);
		break;
	case QUESTION_OLLAMA_MODEL:
		read_model(server, answer);
		if (server->context == 0 && server->must_know &&
		    wants_context(conf))
			next = QUESTION_OLLAMA_LOAD;
		break;
	case QUESTION_OLLAMA_LOAD:
		next = QUESTION_OLLAMA_WINDOW;
		break;
	case QUESTION_OLLAMA_WINDOW:
		read_loaded(server, answer, conf->model);
		break;
	case QUESTION_NONE:
		break;
	}
	json_object_put(answer);
	return next;
}
