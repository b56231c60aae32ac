/* Requests to the proxy and the broker, scrubbing, and stream windows. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include <sys/socket.h>
#include <unistd.h>

#include "lib/net/flow.h"
#include "net-proc/broker/use.h"
#include "net-proc/dial/tunnel.h"
#include "tool-proc/runner/proxy_request.h"

#define SECRET "s3cret/value+1"
#define MARK "[redacted:secret]"
#define AUTH "Authorization: Bearer placeholder\r\n"

static const struct conf_credential api = { .name = "api",
	.url = "https://a.test/v1",
	.header = "X-Key",
	.prefix = "",
	.env = "API" };
static struct credential credential;
static struct use use;
static struct buf out;

static unsigned
parse(const char *line, const char *headers)
{
	const struct vault vault = { &credential, 1, STR("placeholder") };
	struct buf head = { 0 }, why = { 0 };
	unsigned status;

	use_free(&use);
	credential_free(&credential);
	assert_true(credential_init(&credential, &api, STR(SECRET)));
	buf_printf(&head, "%s HTTP/1.1\r\n%s\r\n", line, headers);
	status = use_parse(&use, &vault, buf_str(&head), &why);
	assert_int_equal(status != 0, why.len > 0);
	buf_free(&head);
	buf_free(&why);
	return status;
}

static void
expect_out(const char *text)
{
	assert_string_equal(buf_text(&out), text);
	buf_free(&out);
}

static void
test_plain_request_is_rebuilt_for_its_origin(void **state UNUSED)
{
	struct proxy_request request;

	assert_null(proxy_request_parse(&request, &out,
	    STR("GET http://A.test:81?%7e HTTP/1.1\r\nHost: b.test\r\nA: b\r\n"
		"Proxy-Authorization: x\r\nConnection: keep-alive\r\n\r\n")));
	assert_string_equal(request.to.host, "a.test");
	assert_int_equal(request.to.port, 81);
	expect_out(
	    "GET /?%7e HTTP/1.1\r\nHost: A.test:81\r\nA: b\r\nConnection: close\r\n\r\n");
}

static void
test_bad_proxy_requests(void **state UNUSED)
{
	static const char *const heads[] = { "CONNECT a.test HTTP/1.1\r\n\r\n",
		"CONNECT a.test:1 HTTP/2\r\n\r\n",
		"CONNECT a.test:1 HTTP/1.1\n\n", "GET / HTTP/1.1\r\n\r\n",
		"GET https://a.test/ HTTP/1.1\r\n\r\n",
		"GET http://a.test@b.test/ HTTP/1.1\r\n\r\n",
		"GET http://a.test/ HTTP/1.1\r\nA : b\r\n\r\n",
		"GET http://a.test/ HTTP/1.1\r\nA: b\r\n c\r\n\r\n",
		"GET http://a.test/ HTTP/1.1\r\nA: b\nC: d\r\n\r\n" };
	struct proxy_request request;

	for (size_t i = 0; i < NITEMS(heads); i++)
		assert_non_null(
		    proxy_request_parse(&request, &out, str_from(heads[i])));
	expect_out("");
}

static void
test_tunnel_status(void **state UNUSED)
{
	assert_int_equal(tunnel_status(STR("HTTP/1.0 200 OK\r\n\r\n")), 200);
	assert_int_equal(tunnel_status(STR("HTTP/1.1 407\r\n\r\n")), 407);
	assert_int_equal(tunnel_status(STR("HTTP/1.1 2000\r\n\r\n")), 0);
	assert_int_equal(tunnel_status(STR("SSH-2.0 200 \n\n")), 0);
}

static void
test_secrets_placeholder_is_required(void **state UNUSED)
{
	static const char *const good[] = { AUTH, "x-key: placeholder\r\n",
		"Authorization: token placeholder\r\n",
		"Authorization: Basic eDpwbGFjZWhvbGRlcg==\r\n",
		"Authorization: basic cGxhY2Vob2xkZXI6\r\n" };
	static const char *const bad[] = { "", "X-Key: placeholde\r\n",
		"X-Key: placeholders\r\n", "X-Key:\r\n",
		"Authorization: Basic eDp5\r\n" };

	for (size_t i = 0; i < NITEMS(good); i++) {
		assert_int_equal(parse("GET /api", good[i]), 0);
		assert_string_equal(
		    use.headers.ptr, "Accept-Encoding: identity\n");
	}
	for (size_t i = 0; i < NITEMS(bad); i++)
		assert_int_equal(parse("GET /api", bad[i]), 401);
}

static void
test_mediated_upstream_gets_what_was_decided(void **state UNUSED)
{
	assert_int_equal(
	    parse("GET /api/a/..//%62?c=/../d",
		AUTH
		"Host: b.test\r\nX_HTTP_Method_Override: DELETE\r\nX-Key: mine\r\n"
		"X-Forwarded-Host: b.test\r\nRange: bytes=0-3\r\nAccept: a/b\r\n"),
	    0);
	assert_string_equal(use.path.ptr, "/b");
	assert_string_equal(use.url.ptr, "https://a.test/v1/b?c=/../d");
	assert_string_equal(
	    use.headers.ptr, "Accept: a/b\nAccept-Encoding: identity\n");
	assert_int_equal(parse("GET /api/../v2", AUTH), 400);
	assert_int_equal(parse("POST /api/a?x&%5fmethod=DELETE", AUTH), 400);
	assert_int_equal(parse("GET /api@b.test/", AUTH), 404);
	assert_int_equal(parse("GET https://b.test/api", AUTH), 404);
	assert_int_equal(parse("TRACE /api", AUTH), 405);
}

static void
test_mediated_ambiguous_framing_is_refused(void **state UNUSED)
{
	static const char *const framings[] = { AUTH
		"Content-Length: 1\r\nContent-Length: 2\r\n",
		AUTH "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n",
		AUTH "Transfer-Encoding: chunked\r\nContent-Length: 1\r\n",
		AUTH "Transfer-Encoding: gzip, chunked\r\n",
		AUTH "Transfer-Encoding : chunked\r\n",
		AUTH "Content-Length: +1\r\n",
		AUTH "A: b\rContent-Length: 1\r\n" };

	for (size_t i = 0; i < NITEMS(framings); i++)
		assert_int_equal(parse("POST /api", framings[i]), 400);
}

/* The bytes arrive one at a time. */
static enum body_state
unchunk(const char *text)
{
	struct body body = { .state = BODY_SIZE };
	struct str input = { text, 0 };

	for (size_t i = strlen(text); i > 0; i--) {
		input.len++;
		buf_add_str(&out, body_take(&body, &input, 100));
	}
	return body.state;
}

static void
test_chunks(void **state UNUSED)
{
	assert_int_equal(
	    unchunk("2;x=y\r\nab\r\nA\r\n0123456789\r\n0\r\nT: v\r\n\r\nGET /"),
	    BODY_NONE);
	expect_out("ab0123456789");
	assert_int_equal(unchunk("1\r\nab\r\n"), BODY_BAD);
	assert_int_equal(unchunk("0x1\r\nb\r\n"), BODY_BAD);
	assert_int_equal(unchunk("-1\r\n"), BODY_BAD);
	assert_int_equal(unchunk("10000000000000001\r\n"), BODY_BAD);
	expect_out("a");
}

static void
test_secrets_are_scrubbed_wherever_a_reply_is_cut(void **state UNUSED)
{
	struct str reply = STR(
	    "s3" SECRET SECRET
	    " s3cret%2Fvalue%2B1 s3cret\\/value+1 czNjcmV0L3ZhbHVlKzE= s3cr");

	parse("GET /api", AUTH);
	for (size_t step = 1; step <= reply.len; step++) {
		struct scrubber scrubber = { 0 };

		for (size_t at = 0; at < reply.len; at += step)
			credential_scrub_part(&out, &credential, &scrubber,
			    str_slice(reply, at, at + step),
			    at + step >= reply.len);
		expect_out("s3" MARK MARK " " MARK " " MARK " " MARK "= s3cr");
		credential_scrubber_free(&scrubber);
	}
}

/* Or an upstream that echoes would confirm a guess, a byte at a time. */
static void
test_secrets_what_is_held_back_does_not_depend_on_them(void **state UNUSED)
{
	const struct str guesses[] = { STR("line\ns3c"), STR("line\nxyz") };

	parse("GET /api", AUTH);
	for (size_t i = 0; i < NITEMS(guesses); i++) {
		struct scrubber scrubber = { 0 };

		credential_scrub_part(
		    &out, &credential, &scrubber, guesses[i], false);
		expect_out("line\n");
		credential_scrubber_free(&scrubber);
	}
}

static void
test_secrets_basic_password_is_scrubbed(void **state UNUSED)
{
	struct conf_credential basic = api;

	basic.prefix = "Basic ";
	credential_free(&credential);
	assert_true(credential_init(
	    &credential, &basic, STR("Ym9iOmxvbmdwYXNzd29yZA==")));
	credential_scrub(&out, &credential, STR("bob longpassword"));
	expect_out("bob " MARK);
}

static void
test_secrets_reply_headers(void **state UNUSED)
{
	parse("GET /api/a/b", AUTH);
	use_reply_header(&out, &use, STR("Set-Cookie"), STR("session=1"));
	use_reply_header(&out, &use, STR("X-Echo"), STR(SECRET));
	use_reply_header(&out, &use, STR("Location"), STR("c?d"));
	use_reply_header(&out, &use, STR("Location"), STR("/v10"));
	use_reply_header(
	    &out, &use, STR("Location"), STR("https://b.test/v1/?" SECRET));
	expect_out("X-Echo: " MARK "\r\nLocation: /api/a/c?d\r\n"
		   "Location: https://a.test/v10\r\n"
		   "Location: https://b.test/v1/?" MARK "\r\n");
}

static void
test_windows_bound_both_directions(void **state UNUSED)
{
	static char space[FLOW_CHUNK];
	struct str chunk = { space, sizeof(space) }, got;
	struct flow flow = { 0 };
	size_t total = 0;
	int pair[2];

	assert_int_equal(
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair), 0);
	flow.fd = pair[0];
	for (size_t i = 0; i < FLOW_WINDOW / FLOW_CHUNK; i++)
		assert_true(flow_take_data(&flow, chunk));
	assert_false(flow_take_data(&flow, STR("x")));
	assert_true(flow_write(&flow) > 0);
	assert_true(flow_take_data(&flow, STR("")));
	assert_false(flow_take_data(&flow, STR("x")));

	while (write(pair[1], space, sizeof(space)) > 0 && total <= FLOW_WINDOW)
		while (flow_read(&flow, space, &got))
			total += got.len;
	assert_int_equal(total, FLOW_WINDOW);
	assert_false(flow_take_credit(&flow, FLOW_WINDOW + 1));
	assert_true(flow_take_credit(&flow, 1));
	assert_true(flow_read(&flow, space, &got));
	assert_int_equal(got.len, 1);
	flow_close(&flow);
	close(pair[1]);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_plain_request_is_rebuilt_for_its_origin),
		cmocka_unit_test(test_bad_proxy_requests),
		cmocka_unit_test(test_tunnel_status),
		cmocka_unit_test(test_secrets_placeholder_is_required),
		cmocka_unit_test(test_mediated_upstream_gets_what_was_decided),
		cmocka_unit_test(test_mediated_ambiguous_framing_is_refused),
		cmocka_unit_test(test_chunks),
		cmocka_unit_test(
		    test_secrets_are_scrubbed_wherever_a_reply_is_cut),
		cmocka_unit_test(
		    test_secrets_what_is_held_back_does_not_depend_on_them),
		cmocka_unit_test(test_secrets_basic_password_is_scrubbed),
		cmocka_unit_test(test_secrets_reply_headers),
		cmocka_unit_test(test_windows_bound_both_directions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
