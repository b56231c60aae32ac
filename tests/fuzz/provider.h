/*
 * Take a stream through one provider into the history, and write the next
 * request in every provider's format, before and after a compaction.  Each must
 * be JSON, and the record must not hold the key.
 */
#ifndef TESTS_FUZZ_PROVIDER_H
#define TESTS_FUZZ_PROVIDER_H

#include <stdlib.h>

#include "lib/net/sse.h"
#include "llm-proc/provider.h"
#include "llm-proc/summary.h"
#include "llm-proc/textcall.h"

#define KEY STR("sk-12345")

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

struct reading {
	const struct provider *provider;
	struct reply reply;
};

static void
on_event(void *argument, struct str data)
{
	struct reading *reading = argument;

	provider_feed(reading->provider, &reading->reply, data);
}

static void
check_requests(const struct history *history)
{
	for (enum conf_api api = API_CHAT; api <= API_ANTHROPIC; api++) {
		struct conf conf = { .api = api, .model = "m" };
		struct wire wire = { .provider = provider_for(api),
			.conf = &conf,
			.toolset = &(struct toolset){ .count = 0 } };
		json_tokener *tokener = json_tokener_new_ex(100);
		json_object *value;

		wire_update(&wire, history, history->count);
		wire.provider->close(&wire, 0);
		value = json_tokener_parse_ex(
		    tokener, wire.body.ptr, (int)wire.body.len);
		if (value == NULL ||
		    json_tokener_get_parse_end(tokener) != wire.body.len)
			abort();
		json_object_put(value);
		json_tokener_free(tokener);
		wire_reset(&wire);
	}
}

static void
check_history(struct str record)
{
	static struct history history;
	struct summary_plan plan;
	struct buf trim = { 0 };

	history_add_request(&history, 0, STR("go"));
	history_add_reply(&history, record);
	history_add_result(&history, false, STR("result"));
	history_add_request(&history, 0, STR("more"));
	check_requests(&history);
	if (summary_plan(&plan, &history, 4 * KIB, 64)) {
		summary_record(&trim, &plan, &history, STR("todo"), STR(""));
		history_compact(&history, buf_str(&trim));
		check_requests(&history);
	}
	history_free(&history);
	buf_free(&trim);
}

static int
fuzz_provider(enum conf_api api, const uint8_t *data, size_t size)
{
	struct reading reading = { .provider = provider_for(api) };
	struct buf record = { 0 };
	struct sse sse = { 0 };

	sse_feed(
	    &sse, (struct str){ (const char *)data, size }, on_event, &reading);
	sse_finish(&sse, on_event, &reading);
	if (reply_is_whole(&reading.reply))
		textcall_convert(&reading.reply, size % 2 == 0);
	provider_finish(reading.provider, &reading.reply, 100, KEY);
	if (reading.reply.failure.kind == FAILURE_NONE) {
		fields_add_text(
		    &record, "api", conf_choice_name(CONF_API, api));
		fields_add_text(&record, "model", "m");
		reply_to_record(&record, &reading.reply, KEY);
		if (str_find(buf_str(&record), KEY) != STR_NONE)
			abort();
		check_history(buf_str(&record));
	}
	reply_free(&reading.reply);
	sse_free(&sse);
	buf_free(&record);
	return 0;
}

#endif
