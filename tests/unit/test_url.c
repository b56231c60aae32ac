/* URLs, hosts, host patterns, paths and the classes of addresses. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "lib/net/address.h"
#include "lib/net/url.h"

/* A NULL result stands for a refusal. */
struct example {
	const char *given;
	const char *result;
};

static void
expect(const struct example *example, const char *error, struct buf *got)
{
	if (example->result == NULL && error == NULL)
		fail_msg("%s gave %s", example->given, buf_text(got));
	if (example->result != NULL && error != NULL)
		fail_msg("%s: %s", example->given, error);
	if (example->result != NULL)
		assert_string_equal(buf_text(got), example->result);
	buf_free(got);
}

static void
check_urls(const struct example *examples, size_t count, const char *base_text)
{
	struct url base, url;
	struct buf got = { 0 };

	if (base_text != NULL)
		assert_null(url_parse(&base, str_from(base_text)));
	for (size_t i = 0; i < count; i++) {
		struct str given = str_from(examples[i].given);
		const char *error = base_text != NULL ?
		    url_resolve(&url, &base, given) :
		    url_parse(&url, given);

		if (error == NULL)
			url_format(&got, &url);
		expect(&examples[i], error, &got);
	}
}

static void
test_canonical_form(void **state UNUSED)
{
	static const struct example examples[] = {
		{ "HTTP://Example.COM.:80", "http://example.com/" },
		{ "https://a.test:443?q#f", "https://a.test/?q" },
		{ "https://a.test:80/a/./b/../c", "https://a.test:80/a/c" },
		{ "http://a.test/%2e%2E/x//y/..", "http://a.test/x//" },
		{ "http://a.test/a b/\xc3\xa9%7e%2f%",
		    "http://a.test/a%20b/%C3%A9~%2F%25" },
		{ "http://a.test#@b.test/", "http://a.test/" },
		{ "http://a.test?@b.test/", "http://a.test/?@b.test/" },
		{ "http://[2606:4700:0::01]:8080",
		    "http://[2606:4700::1]:8080/" },
	};

	check_urls(examples, NITEMS(examples), NULL);
}

static void
test_no_egress_every_numeric_spelling_is_one_address(void **state UNUSED)
{
	static const char *const hosts[] = { "127.0.0.1", "127.0.0.1.", "127.1",
		"127.0.1", "2130706433", "0x7f000001", "0X7F.1", "0177.0.0.01",
		"017700000001", "0x7f.0x.0x0.1", "000000000177.1",
		"[::ffff:127.0.0.1]", "[0:0:0:0:0:FFFF:7f00:1]" };
	struct authority at;

	for (size_t i = 0; i < NITEMS(hosts); i++) {
		assert_null(authority_parse(&at, str_from(hosts[i]), 80));
		assert_string_equal(at.host, "127.0.0.1");
	}
}

static void
test_no_egress_ambiguous_urls_are_refused(void **state UNUSED)
{
	static const char *const urls[] = { "", "a.test", "//a.test",
		"file:///etc/passwd", "ftp://a.test/", "http:/a.test",
		"http:///a.test", " http://a.test", "http://a.test@b.test/",
		"http://a.test\\@b.test/", "http://a.test\\.b.test/",
		"http://a.test%2eb.test/", "http://a..test/", "http://.a.test/",
		"http://a.test../", "http://a.test :80/", "http://a.test:/",
		"http://a.test:0/", "http://a.test:65536/",
		"http://a.test:+80/", "http://a.test:80:80/",
		"http://a.test/\r\nHost: b", "http://\xef\xbd\x81.test/",
		"http://256.1.1.1/", "http://1.2.3.4.5/", "http://1.2.65536/",
		"http://4294967296/", "http://18446744073709551617/",
		"http://08.1.1.1/", "http://a.1/", "http://a.0x1/",
		"http://::1/", "http://[::1/", "http://[::1]x/",
		"http://[1.2.3.4]/", "http://[fe80::1%25lo]/", "http://[]/" };
	struct url url;

	for (size_t i = 0; i < NITEMS(urls); i++)
		if (url_parse(&url, str_from(urls[i])) == NULL)
			fail_msg("accepted %s", urls[i]);
	assert_non_null(url_parse(&url, STR("http://b.test\0.a.test/")));
	assert_non_null(authority_set(&url.at, STR("b.test\0.a.test"), 80));
	assert_non_null(
	    authority_set(&url.at, STR("a.test"), (1ULL << 32) + 80));
}

static void
test_length_limit(void **state UNUSED)
{
	struct buf text = { 0 };
	struct url url;

	buf_printf(&text, "http://a.test/%0*d", URL_MAX - 14, 0);
	assert_null(url_parse(&url, buf_str(&text)));
	text.ptr[20] = ' '; /* longer once it is escaped */
	assert_non_null(url_parse(&url, buf_str(&text)));
	buf_free(&text);
}

static void
test_resolve(void **state UNUSED)
{
	static const struct example examples[] = {
		{ "g", "https://a.test/b/c/g" },
		{ "./", "https://a.test/b/c/" },
		{ "../../../g", "https://a.test/g" },
		{ "/g?y#s", "https://a.test/g?y" },
		{ "?y", "https://a.test/b/c/d?y" },
		{ "#s", "https://a.test/b/c/d?q" },
		{ "g/x:y", "https://a.test/b/c/g/x:y" },
		{ "//b.test", "https://b.test/" },
		{ "/\\b.test", "https://a.test/%5Cb.test" },
		{ " http://0x7f.1:81 ", "http://127.0.0.1:81/" },
		{ "javascript:alert(1)", NULL },
		{ "//u@b.test/", NULL },
	};

	check_urls(examples, NITEMS(examples), "https://a.test/b/c/d?q");
}

static bool
matches(const char *text, const char *host)
{
	struct host_pattern pattern;
	struct authority at;

	assert_null(host_pattern_parse(&pattern, str_from(text)));
	assert_null(authority_parse(&at, str_from(host), 443));
	return host_pattern_match(&pattern, &at);
}

static void
test_no_egress_patterns_match_whole_labels(void **state UNUSED)
{
	assert_true(matches("A.test", "a.TEST."));
	assert_true(matches("a.test", "a.test:80"));
	assert_false(matches("a.test", "a.test:8080"));
	assert_false(matches("a.test", "xa.test"));
	assert_false(matches("a.test", "x.a.test"));
	assert_false(matches("a.test", "a.test.b.test"));
	assert_true(matches("*.a.test", "x.y.a.test"));
	assert_false(matches("*.a.test", "a.test"));
	assert_false(matches("*.a.test", "xa.test"));
	assert_false(matches("*", "a.test:22"));
	assert_true(matches("*:22", "a.test:22"));
	assert_true(matches("a.test:*", "a.test:22"));
	assert_false(matches("a.test:22", "a.test"));
	assert_true(matches("127.1:81", "[::ffff:7f00:1]:81"));
}

static void
test_exact_and_bad_patterns(void **state UNUSED)
{
	static const char *const inexact[] = { "a.test", "a.test:*", "*:80",
		"*.a.test:80" };
	static const char *const bad[] = { "", "*a.test", "a.*", "*.*", "*.1",
		"http://a.test", "::1", "a.test:x", "*." };
	struct host_pattern pattern;

	assert_null(host_pattern_parse(&pattern, STR("[::1]:80")));
	assert_true(host_pattern_is_exact(&pattern));
	for (size_t i = 0; i < NITEMS(inexact); i++) {
		assert_null(host_pattern_parse(&pattern, str_from(inexact[i])));
		assert_false(host_pattern_is_exact(&pattern));
	}
	for (size_t i = 0; i < NITEMS(bad); i++)
		assert_non_null(host_pattern_parse(&pattern, str_from(bad[i])));
}

static void
test_normal_path(void **state UNUSED)
{
	static const struct example examples[] = {
		{ "/", "/" },
		{ "//a///b/", "/a/b/" },
		{ "/pub/../%61dmin", "/admin" },
		{ "/pub/%2e%2E/admin", "/admin" },
		{ "/@scope%2fname", "/@scope%2Fname" },
		{ "/a...b/.c", "/a...b/.c" },
		{ "/..", NULL },
		{ "/a/../../b", NULL },
		{ "/pub/..%2fadmin", NULL },
		{ "/pub/%252e%252e/admin", NULL },
		{ "/pub/%25%32%65./admin", NULL },
		{ "/pub/..;/admin", NULL },
		{ "/pub/..%20/admin", NULL },
		{ "/pub/..%5cadmin", NULL },
		{ "/pub%00", NULL },
		{ "/a?b", NULL },
		{ "a", NULL },
	};
	struct buf got = { 0 };

	for (size_t i = 0; i < NITEMS(examples); i++)
		expect(&examples[i],
		    url_normal_path(&got, str_from(examples[i].given)), &got);
}

static void
test_no_egress_addresses_that_are_not_public(void **state UNUSED)
{
	static const char *const refused[] = { "0.0.0.0", "10.255.255.255",
		"100.64.0.0", "100.127.255.255", "127.255.0.1", "169.254.0.7",
		"172.16.0.0", "172.31.255.255", "192.0.0.8", "192.0.2.1",
		"192.168.0.1", "198.19.255.255", "198.51.100.1", "203.0.113.1",
		"224.0.0.1", "255.255.255.255", "::", "::1", "::8.8.8.8",
		"::ffff:10.0.0.1", "::ffff:0:10.0.0.1", "64:ff9b::127.0.0.1",
		"64:ff9b:1::8.8.8.8", "100::1", "2001::1", "2001:db8::1",
		"2002:7f00:1::", "2600::5efe:10.0.0.1", "3fff::1", "fd00::2",
		"fe80::1", "fec0::1", "ff02::1", "localhost", "a.localhost" };
	static const char *const public[] = { "1.1.1.1", "9.255.255.255",
		"11.0.0.0", "100.63.255.255", "100.128.0.0", "172.15.255.255",
		"172.32.0.0", "198.20.0.0", "223.255.255.255", "::ffff:8.8.8.8",
		"64:ff9b::8.8.8.8", "2001:200::1", "2606:4700::1",
		"notlocalhost", "localhost.test" };

	for (size_t i = 0; i < NITEMS(refused); i++)
		if (address_host_not_public(refused[i]) == NULL)
			fail_msg("%s counts as public", refused[i]);
	for (size_t i = 0; i < NITEMS(public); i++)
		assert_null(address_host_not_public(public[i]));
}

static void
test_loopback(void **state UNUSED)
{
	assert_true(address_host_is_loopback("127.9.9.9"));
	assert_true(address_host_is_loopback("::1"));
	assert_true(address_host_is_loopback("localhost"));
	assert_false(address_host_is_loopback("0.0.0.0"));
	assert_false(address_host_is_loopback("64:ff9b::7f00:1"));
	assert_false(address_host_is_loopback("127.0.0.1.test"));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_canonical_form),
		cmocka_unit_test(
		    test_no_egress_every_numeric_spelling_is_one_address),
		cmocka_unit_test(test_no_egress_ambiguous_urls_are_refused),
		cmocka_unit_test(test_length_limit),
		cmocka_unit_test(test_resolve),
		cmocka_unit_test(test_no_egress_patterns_match_whole_labels),
		cmocka_unit_test(test_exact_and_bad_patterns),
		cmocka_unit_test(test_normal_path),
		cmocka_unit_test(test_no_egress_addresses_that_are_not_public),
		cmocka_unit_test(test_loopback),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
