/* Frames, descriptor passing, ordering and back-pressure. */
#include <sys/socket.h>

#include <event2/event.h>

#include "imsg/channel.h"
#include "imsg/child.h"
#include "imsg/stream.h"
#include "lib/conf/conf.h"
#include "tests/unit/unit.h"

static enum imsg_result
decode(struct str frame, enum proc_id from, const char **error)
{
	struct imsg message;

	return imsg_decode(&frame, from, PROC_POLICY, &message, error);
}

static void
a_message_survives_its_frame(void **state UNUSED)
{
	struct buf frame = { 0 };
	struct imsg message;
	const char *error;
	struct str input;

	imsg_encode(&frame, PROC_AGENTD, PROC_POLICY,
	    IMSG(
		answer, .id = UINT64_MAX, .answer = 2, .comment = STR("a\0b")));
	for (size_t len = 0; len < frame.len; len++)
		assert_int_equal(decode(str_slice(buf_str(&frame), 0, len),
				     PROC_AGENTD, &error),
		    IMSG_PARTIAL);
	input = buf_str(&frame);
	assert_int_equal(
	    imsg_decode(&input, PROC_AGENTD, PROC_POLICY, &message, &error),
	    IMSG_COMPLETE);
	assert_true(message.answer.id == UINT64_MAX);
	assert_int_equal(message.answer.answer, 2);
	assert_str(message.answer.comment, "a\0b");
	assert_int_equal(input.len, 0);

	/* Only the supervisor may answer a question. */
	for (enum proc_id from = PROC_AGENTD + 1; from < PROC_COUNT; from++)
		assert_int_equal(
		    decode(buf_str(&frame), from, &error), IMSG_BAD);
	buf_free(&frame);
}

static void
bad_frames_are_named(void **state UNUSED)
{
	const struct {
		uint64_t len, type;
		struct str payload;
		const char *error;
	} cases[] = {
		{ 0, MSG_COUNT, STR(""), "a message of unknown type" },
		{ UINT32_MAX, MSG_request, STR(""),
		    "a message that is too long" },
		{ 7, MSG_request, STR("1234567"), "a malformed message" },
		{ 9, MSG_request, STR("123456789"), "a malformed message" },
		{ 0, MSG_run, STR(""), "a message that is not its own" },
	};

	for (size_t i = 0; i < NITEMS(cases); i++) {
		struct buf frame = { 0 };
		const char *error = NULL;

		buf_add_uint(&frame, cases[i].len, 4);
		buf_add_uint(&frame, cases[i].type, 4);
		buf_add_str(&frame, cases[i].payload);
		assert_int_equal(
		    decode(buf_str(&frame), PROC_LLM, &error), IMSG_BAD);
		assert_string_equal(error, cases[i].error);
		buf_free(&frame);
	}
}

/* Four processes in one: agentd-llm between the supervisor, dial and policy. */
static struct hub front, llm, dial, policy;
static uint64_t seen[512];
static size_t seen_count;
static int dial_socket;

static void
on_socket(void *context UNUSED, const struct imsg *message)
{
	char byte = 0;

	assert_int_equal(read(message->fd, &byte, 1), 1);
	assert_int_equal(byte, message->socket.id);
	close(message->fd);
	seen[seen_count++] = message->socket.id;
}

static void
on_failed(void *context UNUSED, const struct imsg *message)
{
	seen[seen_count++] = message->dial_failed.id;
}

static void
on_call(void *context UNUSED, const struct imsg *message)
{
	seen[seen_count++] = message->call.arguments.len;
}

static const struct handler handlers[MSG_COUNT] = { [MSG_socket] = { on_socket,
							ANY_PHASE, MANY },
	[MSG_dial_failed] = { on_failed, ANY_PHASE, MANY },
	[MSG_call] = { on_call, ANY_PHASE, MANY } };

static int
join(struct hub *a, struct hub *b)
{
	int pair[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
	channel_open(a, b->self, pair[0]);
	channel_open(b, a->self, pair[1]);
	return pair[0];
}

/* A hub lasts as long as its process, so these stay within the leak check's
 * reach. */
static int
tear_down(void **state UNUSED)
{
	static volatile struct hub retired[32];
	static size_t count;

	retired[count++] = front;
	retired[count++] = llm;
	retired[count++] = dial;
	retired[count++] = policy;
	return retired[0].base == NULL;
}

static int
set_up(void **state UNUSED)
{
	hub_init(&front, PROC_AGENTD, handlers, NULL);
	hub_init(&llm, PROC_LLM, handlers, NULL);
	hub_init(&dial, PROC_DIAL, handlers, NULL);
	hub_init(&policy, PROC_POLICY, handlers, NULL);
	join(&front, &llm);
	join(&policy, &llm);
	dial_socket = join(&dial, &llm);
	seen_count = 0;
	return 0;
}

static void
run(struct hub *hub)
{
	event_base_loop(hub->base, EVLOOP_NONBLOCK);
}

static int
pipe_holding(char byte)
{
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	assert_int_equal(write(ends[1], &byte, 1), 1);
	close(ends[1]);
	return ends[0];
}

static void
descriptors_stay_with_their_messages(void **state UNUSED)
{
	static char filler[4000];

	/* More than the socket holds, so that writes are partial and queued. */
	for (uint64_t id = 0; id < 120; id++) {
		if (id % 4 == 3)
			channel_send_fd(&dial, PROC_LLM, IMSG(socket, .id = id),
			    pipe_holding((char)id));
		else
			SEND(&dial, PROC_LLM, dial_failed, .id = id,
			    .error = { filler, sizeof(filler) });
	}
	assert_true(channel_queued(&dial, PROC_LLM) > 0);
	for (int round = 0; round < 1000 && seen_count < 120; round++) {
		run(&llm);
		run(&dial);
	}
	assert_int_equal(seen_count, 120);
	for (size_t i = 0; i < seen_count; i++)
		assert_int_equal(seen[i], i);
}

static void
a_slow_reader_holds_the_others_back(void **state UNUSED)
{
	static char big[2 * MIB];

	SEND(&llm, PROC_POLICY, call, .arguments = { big, sizeof(big) });
	SEND(&dial, PROC_LLM, dial_failed, .id = 7);
	run(&llm);
	assert_int_equal(seen_count, 0);
	for (int round = 0; round < 1000 && seen_count < 2; round++) {
		run(&policy);
		run(&llm);
	}
	assert_int_equal(seen_count, 2);
	assert_int_equal(seen[0] + seen[1], sizeof(big) + 7);
}

static void
pausing_and_awaiting_lose_nothing(void **state UNUSED)
{
	struct imsg message;

	SEND(&dial, PROC_LLM, dial_failed, .id = 1);
	channel_send_fd(
	    &dial, PROC_LLM, IMSG(socket, .id = 2), pipe_holding(2));
	SEND(&dial, PROC_LLM, dial_failed, .id = 3);
	channel_pause(&llm, PROC_DIAL, true);
	run(&llm);
	channel_drain(&llm, PROC_DIAL);
	assert_int_equal(seen_count, 0);
	assert_true(channel_await(&llm, PROC_DIAL, MSG_socket, &message));
	close(message.fd);
	assert_int_equal(seen_count, 1);
	channel_pause(&llm, PROC_DIAL, false);
	channel_drain(&llm, PROC_DIAL);
	assert_int_equal(seen_count, 2);
	assert_int_equal(seen[1], 3);
}

static void
end_of_file_stops_a_child(void **state UNUSED)
{
	struct imsg message;

	channel_close(&dial, PROC_LLM);
	assert_false(channel_await(&llm, PROC_DIAL, MSG_socket, &message));
	SEND(&llm, PROC_DIAL, dial_model, .id = 1);
	assert_int_equal(channel_queued(&llm, PROC_DIAL), 0);
	channel_close(&front, PROC_LLM);
	assert_int_equal(hub_loop(&llm), STATUS_OK);
	assert_false(channel_is_open(&llm, PROC_AGENTD));
}

/* Send a frame with or without a descriptor, whatever the table says. */
static void
forge(const struct imsg *message, int fd)
{
	struct imsg_passing passing = { 0, fd };
	struct imsg_stream stream = {
		.fd = dial_socket, .fds_out = &passing, .fds_out_count = fd >= 0
	};

	imsg_encode(&stream.out, PROC_DIAL, PROC_LLM, message);
	imsg_stream_write(&stream);
	buf_free(&stream.out);
	channel_drain(&llm, PROC_DIAL);
}

static void
send_stray(void)
{
	forge(IMSG(dial_failed, 0), pipe_holding(0));
}

static void
send_bare(void)
{
	forge(IMSG(socket, 0), -1);
}

static void
send_unhandled(void)
{
	SEND(&policy, PROC_LLM, cancel, 0);
	channel_drain(&llm, PROC_POLICY);
}

static void
send_not_ours(void)
{
	SEND(&llm, PROC_POLICY, answer, 0);
}

static void
send_without_end(void)
{
	static char big[MIB];

	for (int i = 0; i < 64; i++)
		SEND(
		    &llm, PROC_POLICY, call, .arguments = { big, sizeof(big) });
}

static void
configure_as_the_user(void)
{
	SEND(&policy, PROC_LLM, statement, .layer = LAYER_USER);
}

static void
a_broken_protocol_is_fatal(void **state UNUSED)
{
	assert_exits(send_stray, 1, "agentd-dial sent a stray descriptor");
	assert_exits(
	    send_bare, 1, "agentd-dial sent a message without its descriptor");
	assert_exits(
	    send_unhandled, 1, "agentd-policy sent cancel: unexpected");
	assert_exits(send_not_ours, 1, "may not send answer");
	assert_exits(send_without_end, 1, "agentd-policy has stopped reading");
	assert_exits(configure_as_the_user, 1, "may not send statement");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_message_survives_its_frame),
		cmocka_unit_test(bad_frames_are_named),
		cmocka_unit_test_setup_teardown(
		    descriptors_stay_with_their_messages, set_up, tear_down),
		cmocka_unit_test_setup_teardown(
		    a_slow_reader_holds_the_others_back, set_up, tear_down),
		cmocka_unit_test_setup_teardown(
		    pausing_and_awaiting_lose_nothing, set_up, tear_down),
		cmocka_unit_test_setup_teardown(
		    end_of_file_stops_a_child, set_up, tear_down),
		cmocka_unit_test_setup_teardown(
		    a_broken_protocol_is_fatal, set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
