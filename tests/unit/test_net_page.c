/* Turning pages into text: HTML, charsets, kinds and parts. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "lib/text/utf8.h"
#include "net-proc/web/page.h"
#include "parse-proc/html/html.h"

static const char *
convert_here(void *url, struct buf *text, struct str html)
{
	html_to_text(text, html, url);
	return NULL;
}

/* NULL if it is refused.  The text lasts until the next call. */
static const char *
text_of(struct str body, const char *type)
{
	static struct buf text;
	struct url url;

	buf_truncate(&text, 0);
	assert_null(url_parse(&url, STR("https://a.test/doc/page")));
	if (page_text(&text, body, str_from(type), convert_here, &url) != NULL)
		return NULL;
	assert_true(utf8_valid(buf_str(&text)));
	return buf_text(&text);
}

#define HTML(source) text_of(STR(source), "text/html")

static void
test_structure(void **state UNUSED)
{
	assert_string_equal(
	    HTML(
		"<title>T</title><h2>A <em>b</em></h2><p>one\n  two<br>3 &lt; 4"
		"<ul><li>x<ol start=9><li>y<li>z</ol><li><li><code>w</code></ul>"
		"<blockquote>q<br>r</blockquote>"
		"<table><tr><th>k<th>v<tr><td><p>1</p><td></table>"),
	    "Title: T\n\n## A b\n\none two\n3 < 4\n\n"
	    "- x\n  9. y\n  10. z\n- `w`\n\n> q\n> r\n\n| k | v |\n| 1 | |\n");
}

static void
test_links(void **state UNUSED)
{
	assert_string_equal(
	    HTML(
		"<a href=../x> up </a><a href=#s>here</a> <a href=/e></a>"
		"<a href='javascript:f()'>js</a> <a href=//b.test><img alt=logo></a>"),
	    "[up](https://a.test/x) here js [(image: logo)](https://b.test/)\n");
	assert_string_equal(HTML("<base href=/v2/><a href=x>x</a>"),
	    "[x](https://a.test/v2/x)\n");
}

static void
test_main_content_comes_before_a_long_menu(void **state UNUSED)
{
	struct buf html = { 0 }, text = { 0 };

	buf_printf(
	    &html, "<title>T</title><nav>%02000d</nav><main>M</main>F", 0);
	buf_printf(&text,
	    "Title: T\n\nM\n\nF\n\n[The top of the page:]\n%02000d\n", 0);
	assert_string_equal(text_of(buf_str(&html), "text/html"), text.ptr);
	assert_string_equal(HTML("<nav>N</nav><main>M</main>"), "N\n\nM\n");
	buf_free(&html);
	buf_free(&text);
}

static void
test_code_is_kept_exactly(void **state UNUSED)
{
	assert_string_equal(
	    HTML("<pre><code class='x language-c'>if (a &amp;&amp; b)\n\n"
		 "\t<b>f</b>(  );<i hidden>no</i></code></pre>"),
	    "```c\nif (a && b)\n\n\tf(  );\n```\n");
	assert_string_equal(
	    HTML("<pre><code>a</code><code>b</code><button>copy"),
	    "```\na\nb\n```\n");
}

static void
test_hidden_elements_are_dropped(void **state UNUSED)
{
	assert_string_equal(
	    HTML(
		"<style>1</style><script>2</script>a<!-- 3 --><p hidden>4</p>"
		"<p style='color:red; DISPLAY : none !important'>5</p>"
		"<p style=visibility:hidden>6</p><p aria-hidden=true>7</p>"
		"<p style='font-size:0.0px'>8</p><p style=opacity:0>9</p>"
		"<template>10</template><noscript>11</noscript>"
		"<svg><text>12</text></svg><dialog>13</dialog>"
		"<input type=hidden value=14><iframe>15</iframe>"
		"<p style='opacity:0.5;font-size:0.9em'>b</p><dialog open>c</dialog>"),
	    "a\n\nb\n\nc\n");
}

static void
test_charsets(void **state UNUSED)
{
	assert_string_equal(
	    text_of(STR("\xe9\x80"), "text/plain;CHARSET=\"Latin1\""), "é€");
	assert_string_equal(text_of(STR("\xe9!"), "text/plain"), "é!");
	assert_string_equal(text_of(STR("\xe9!"), "text/plain; charset=utf-8"),
	    "\xef\xbf\xbd!");
	assert_string_equal(HTML("<meta charset=koi8-r>\xc4\xc1"), "да\n");
	assert_string_equal(
	    HTML(
		"<meta http-equiv=Content-Type content='text/html; charset=Shift_JIS'>\x93\xfa\x96\x7b"),
	    "日本\n");
	assert_string_equal(
	    text_of(STR("\xd6\xd0"), "text/plain; charset=gb2312"), "中");
	assert_string_equal(text_of(STR("\xff\xfe"
					"a\0\x3d\xd8\x00\xde"),
				"text/plain; charset=latin1"),
	    "a😀");
	assert_non_null(strstr(
	    text_of(STR("a"), "text/plain; charset=x"), "not supported"));
}

static void
test_kinds(void **state UNUSED)
{
	assert_string_equal(text_of(STR("<b> x"), "text/markdown"), "<b> x");
	assert_string_equal(text_of(STR("{ }"), "application/ld+json"), "{ }");
	assert_string_equal(text_of(STR(" <!DOCTYPE html><b>x"), ""), "x\n");
	assert_null(text_of(STR("a\0b"), "application/octet-stream"));
	assert_false(page_type_is_readable(STR("Image/PNG")));
}

static void
convert_repeated(const char *piece, size_t times, struct buf *text)
{
	struct buf html = { 0 };
	struct url url;

	assert_null(url_parse(&url, STR("https://a.test/")));
	memset(url.path + 1, 'x', 4000);
	while (times-- > 0)
		buf_add_text(&html, piece);
	buf_truncate(text, 0);
	html_to_text(text, buf_str(&html), &url);
	buf_free(&html);
}

static void
test_hostile_pages_are_bounded(void **state UNUSED)
{
	struct buf text = { 0 };

	convert_repeated("<span>", 5000, &text);
	assert_string_equal(buf_text(&text), "(nested too deeply)\n");
	convert_repeated("<a href=?>x</a>", 5000, &text);
	assert_in_range(text.len, HTML_TEXT_MAX, HTML_TEXT_MAX + 2 * URL_MAX);
	buf_free(&text);
}

static void
test_parts_join_up(void **state UNUSED)
{
	struct buf text = { 0 }, joined = { 0 }, part = { 0 };
	size_t parts = 0;

	for (int i = 0; i < 30000; i++)
		buf_add_text(&text, i % 1000 == 0 ? "\n" : "€");
	for (size_t at = 0, next; at < text.len; at = next, parts++) {
		next = page_part(&part, buf_str(&text), at);
		assert_true(part.len < 31 * KIB && utf8_valid(buf_str(&part)));
		assert_int_equal(
		    strstr(part.ptr, "with offset") != NULL, next < text.len);
		buf_add(&joined, part.ptr, next - at);
		buf_free(&part);
	}
	assert_in_range(parts, 3, 4);
	assert_string_equal(joined.ptr, text.ptr);
	buf_free(&text);
	buf_free(&joined);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_structure),
		cmocka_unit_test(test_links),
		cmocka_unit_test(test_main_content_comes_before_a_long_menu),
		cmocka_unit_test(test_code_is_kept_exactly),
		cmocka_unit_test(test_hidden_elements_are_dropped),
		cmocka_unit_test(test_charsets),
		cmocka_unit_test(test_kinds),
		cmocka_unit_test(test_hostile_pages_are_bounded),
		cmocka_unit_test(test_parts_join_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
