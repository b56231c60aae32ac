/* A local server's answers.  What goes from them into a request is a number. */
#include <stdlib.h>

#include "lib/text/json.h"
#include "llm-proc/server.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

static bool
is_number_or_empty(const char *text)
{
	return text[0] == '\0' || json_is_number(str_from(text));
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct conf conf = { .model = "m" };
	struct server server = { .must_know = true };
	enum question question = QUESTION_OLLAMA_LOADED;

	while (question != QUESTION_NONE)
		question = server_read_answer(&server, question, &conf,
		    (struct str){ (const char *)data, size });
	if (server.context > UINT32_MAX ||
	    !is_number_or_empty(server.temperature) ||
	    !is_number_or_empty(server.top_p))
		abort();
	return 0;
}
