/* agentd-llm's pure parts, where a scripted server cannot reach them. */
#include <string.h>

#include "lib/net/sse.h"
#include "llm-proc/estimate.h"
#include "llm-proc/provider.h"
#include "llm-proc/server.h"
#include "llm-proc/summary.h"
#include "tests/unit/unit.h"

static void
collect(void *events, struct str data)
{
	buf_printf(events, "[%.*s]", STR_ARG(data));
}

static void
events_do_not_depend_on_where_the_bytes_are_split(void **state UNUSED)
{
	struct str text = STR("\xef\xbb\xbf"
			      "data: a\r\ndata:b\r\n\r\n: data: no\revent: x\r"
			      "data:  c\r\rid: 1\n\ndata: d");

	for (size_t at = 0; at <= text.len; at++) {
		struct buf events = { 0 };
		struct sse sse = { 0 };

		sse_feed(&sse, str_slice(text, 0, at), collect, &events);
		sse_feed(&sse, str_slice(text, at, text.len), collect, &events);
		sse_finish(&sse, collect, &events);
		assert_string_equal(buf_text(&events), "[a\nb][ c][d]");
		sse_free(&sse);
		buf_free(&events);
	}
}

static void
an_event_of_too_many_values_is_not_parsed(void **state UNUSED)
{
	struct buf text = { 0 };
	json_object *value;

	buf_add_text(&text, "[\"\\\"");
	for (size_t i = 0; i <= VALUE_ITEMS_MAX; i++)
		buf_add_text(&text, ",{}");
	buf_add_text(&text, "\"]");
	assert_non_null(value = value_parse(buf_str(&text)));
	json_object_put(value);

	text.ptr[2] = 'x'; /* now the string ends at once */
	buf_truncate(&text, text.len - 2);
	buf_add_text(&text, "]");
	assert_null(value_parse(buf_str(&text)));
	buf_free(&text);
}

/* A request in which another model's call was answered, then interrupted. */
static bool
request_has(const char *url, const char *model, const char *words)
{
	static struct history history;
	struct conf conf = { .url = url, .model = model };
	struct wire wire = { .provider = &provider_chat,
		.conf = &conf,
		.toolset = &(struct toolset){ .count = 0 },
		.quirks = provider_quirks(&conf) };
	struct buf call = { 0 }, calls = { 0 }, record = { 0 };
	bool found;

	fields_add_text(&call, "id", "toolu_1");
	fields_add_text(&call, "tool", "todo_list");
	fields_add_object(&calls, "", buf_str(&call));
	fields_add_array(&record, "calls", buf_str(&calls));
	history_add_request(&history, 0, STR("go"));
	history_add_reply(&history, buf_str(&record));
	history_add_request(&history, 0, STR("more"));
	wire_update(&wire, &history, history.count);
	provider_chat.close(&wire, 100);
	found = strstr(wire.body.ptr, words) != NULL;
	wire_reset(&wire);
	history_free(&history);
	buf_free(&call);
	buf_free(&calls);
	buf_free(&record);
	return found;
}

static void
known_servers_get_their_own_fields(void **state UNUSED)
{
	static const struct {
		const char *url, *model, *words;
		bool wanted;
	} rows[] = {
		{ "https://api.openai.com/v1", "m", "max_completion_tokens",
		    true },
		{ "https://api.mistral.ai/v1", "m", "stream_options", false },
		{ "https://api.mistral.ai/v1", "m", "\"...\"},{\"role\":\"user",
		    true },
		{ "https://generativelanguage.googleapis.com/v1beta/openai",
		    "gemini-3", "skip_thought_signature_validator", true },
		{ "https://api.deepseek.com", "m", "reasoning_content", true },
		{ "https://openrouter.ai/api/v1", "anthropic/m",
		    "cache_control", true },
	};

	assert_true(
	    request_has("https://api.mistral.ai/v1", "m", "prompt_cache_key"));
	for (size_t i = 0; i < NITEMS(rows); i++) {
		assert_int_equal(
		    request_has(rows[i].url, rows[i].model, rows[i].words),
		    rows[i].wanted);
		assert_int_equal(request_has("https://other.test",
				     rows[i].model, rows[i].words),
		    !rows[i].wanted);
	}
}

static void
the_estimate_trusts_counts_but_not_those_of_a_cut_prompt(void **state UNUSED)
{
	struct estimate estimate = { .limit = 10000, .fixed = 4000 };

	assert_false(estimate_is_high(&estimate, 27996));
	assert_true(estimate_is_high(&estimate, 28000));
	assert_true(estimate_count(&estimate, 16000, 7000));
	assert_int_equal(estimate_tokens(&estimate, 20000), 8000);
	assert_false(estimate_count(&estimate, 36000, 4096));
	assert_int_equal(estimate_tokens(&estimate, 36000), 10000);
	estimate_overflowed(&estimate, 24000);
	assert_int_equal(estimate_limit(&estimate), 7000);
}

static void
a_long_request_is_cut_inside_its_delimiters(void **state UNUSED)
{
	static struct history history;
	struct buf request = { 0 }, record = { 0 };
	struct summary_plan plan;
	struct str content;

	buf_add_text(&request, "<agentd:external_document source=\"stdin\">\n");
	for (int i = 0; i < 5000; i++)
		buf_add_text(&request, "attached\n");
	buf_add_text(&request,
	    "</agentd:external_document>\n"
	    "<agentd:user_input>\nreview\n</agentd:user_input>");
	history_add_request(&history, 0, buf_str(&request));
	assert_false(summary_plan(&plan, &history, 8 * KIB, 2 * KIB));
	fields_add_text(&record, "text", "Looking.");
	history_add_reply(&history, buf_str(&record));
	assert_true(summary_plan(&plan, &history, 8 * KIB, 2 * KIB));

	buf_free(&record);
	summary_record(&record, &plan, &history, STR(""), STR("Summary."));
	content = fields_string(buf_str(&record), "content");
	assert_true(content.len < 2 * KIB);
	assert_true(str_ends(content,
	    "cut to fit the context]\n</agentd:external_document>\n"
	    "<agentd:user_input>\nreview\n</agentd:user_input>\n"));
	history_free(&history);
	buf_free(&request);
	buf_free(&record);
}

static void
only_a_local_server_is_asked_about_itself(void **state UNUSED)
{
	assert_int_not_equal(server_first_question(&(struct conf){
				 .url = "http://127.0.0.1:11434/v1" }),
	    QUESTION_NONE);
	assert_int_equal(server_first_question(&(struct conf){
			     .url = "http://other.test:11434/v1" }),
	    QUESTION_NONE);
}

static void
print_history(struct buf *out, const struct history *history)
{
	buf_printf(out, "%zu|%s|%s|%s", history->weight,
	    buf_text(&history->gist.first_request),
	    buf_text(&history->gist.last_request),
	    buf_text(&history->gist.summary));
	for (size_t i = 0; i < history->count; i++)
		buf_add_counted(out, buf_str(&history->entries[i].fields));
}

/* A reply, steering words, a compaction or /clear. */
static void
take_a_step(struct history *history, unsigned *seed)
{
	struct buf record = { 0 }, text = { 0 };
	int choice = rand_r(seed) % 16;

	buf_printf(&text, "<agentd:user_input>%d", rand_r(seed));
	fields_add_string(&record, "text", buf_str(&text));
	fields_add_string(&record, "content", buf_str(&text));
	fields_add_string(&record, "summary", buf_str(&text));
	fields_add_integer(&record, "kept", rand_r(seed) % 8);
	if (choice == 0)
		history_clear(history);
	else if (choice < 5)
		history_compact(history, buf_str(&record));
	else if (choice < 8 && history->count > 0)
		history_add_request(history, history->turn, buf_str(&text));
	else
		history_add_reply(history, buf_str(&record));
	buf_free(&record);
	buf_free(&text);
}

#define TURNS 60

static void
a_rewind_gives_the_history_as_it_was_before_that_turn(void **state UNUSED)
{
	for (unsigned first_seed = 0; first_seed < 200; first_seed++) {
		struct history history = { 0 };
		struct buf before[TURNS] = { 0 }, now = { 0 };
		unsigned seed = first_seed;

		for (uint64_t turn = 1; turn < TURNS; turn++) {
			uint64_t to = 1 + (uint64_t)rand_r(&seed) % turn;

			print_history(&before[turn], &history);
			history_add_request(&history, turn, STR("go"));
			for (int n = rand_r(&seed) % 8; n > 0; n--)
				take_a_step(&history, &seed);
			if (rand_r(&seed) % 4 != 0 || before[to].len == 0)
				continue;
			assert_true(history_rewind(&history, to));
			print_history(&now, &history);
			assert_true(
			    str_equal(buf_str(&now), buf_str(&before[to])));
			buf_free(&now);
			while (to <= turn)
				buf_free(&before[to++]);
		}
		for (size_t i = 0; i < TURNS; i++)
			buf_free(&before[i]);
		history_free(&history);
	}
}

static void
a_rewind_past_what_is_kept_changes_nothing(void **state UNUSED)
{
	struct history history = { 0 };
	struct buf large = { 0 };

	buf_printf(&large, "%*s", (int)(HISTORY_PAST_MAX / 3), "");
	for (uint64_t turn = 1; turn <= 3; turn++) {
		history_add_request(&history, turn, buf_str(&large));
		history_clear(&history);
	}
	history_add_request(&history, 4, STR("go"));
	assert_false(history_rewind(&history, 1));
	assert_int_equal(history.count, 1);
	assert_true(history_rewind(&history, 2));
	history_free(&history);
	buf_free(&large);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
		    events_do_not_depend_on_where_the_bytes_are_split),
		cmocka_unit_test(an_event_of_too_many_values_is_not_parsed),
		cmocka_unit_test(
		    a_rewind_gives_the_history_as_it_was_before_that_turn),
		cmocka_unit_test(a_rewind_past_what_is_kept_changes_nothing),
		cmocka_unit_test(known_servers_get_their_own_fields),
		cmocka_unit_test(only_a_local_server_is_asked_about_itself),
		cmocka_unit_test(
		    the_estimate_trusts_counts_but_not_those_of_a_cut_prompt),
		cmocka_unit_test(a_long_request_is_cut_inside_its_delimiters),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
