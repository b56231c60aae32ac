/*
 * Keep what a reader of the page would see: headings, links, code, lists and
 * tables.  Scripts, and what is hidden by its own attributes, are dropped.
 */
#include <stdio.h>
#include <string.h>

#include "parse-proc/html/element.h"
#include "parse-proc/html/html.h"
#include "parse-proc/html/writer.h"

#define LANGUAGE_MAX 20
#define PREAMBLE_MAX KIB

struct render {
	struct writer writer;
	const struct url *page;
	struct url base;
	struct url link; /* scratch; too large for a recursive frame */
	unsigned depth;
	unsigned *counter; /* of the numbered list that we are in */
	bool in_code;
	bool in_item;
	size_t title_end; /* offsets in the text */
	size_t main_start;
};

typedef void renderer(struct render *, const GumboNode *);

static renderer render_children;

static void
render_line(struct render *render, const GumboNode *node)
{
	writer_break(&render->writer, 1);
	render_children(render, node);
	writer_break(&render->writer, 1);
}

static void
render_paragraph(struct render *render, const GumboNode *node)
{
	writer_break(&render->writer, 2);
	render_children(render, node);
	writer_break(&render->writer, 2);
}

static void
render_heading(struct render *render, const GumboNode *node)
{
	static const char marks[] = "###### ";
	size_t opened = writer_open(
	    &render->writer, marks + (GUMBO_TAG_H6 - node->v.element.tag));

	render_paragraph(render, node);
	writer_close(&render->writer, opened, "");
}

static void
render_title(struct render *render, const GumboNode *node)
{
	size_t opened = writer_open(&render->writer, "Title: ");

	render_paragraph(render, node);
	writer_close(&render->writer, opened, "");
	if (node->parent->v.element.tag == GUMBO_TAG_HEAD)
		render->title_end = render->writer.out->len;
}

static void
render_base(struct render *render, const GumboNode *node)
{
	if (url_resolve(&render->link, render->page,
		str_from(element_attribute(node, "href"))) == NULL)
		render->base = render->link;
}

/* The address is shown only if it is of another page that can be fetched. */
static void
render_link(struct render *render, const GumboNode *node)
{
	struct str href = str_trim(str_from(element_attribute(node, "href")));
	struct buf mark = { 0 };
	size_t opened;

	if (href.len == 0 || href.ptr[0] == '#' || render->in_code ||
	    url_resolve(&render->link, &render->base, href) != NULL) {
		render_children(render, node);
		return;
	}
	buf_add_text(&mark, "](");
	url_format(&mark, &render->link);
	buf_add_text(&mark, ")");
	opened = writer_open(&render->writer, "[");
	render_children(render, node);
	writer_close(&render->writer, opened, buf_text(&mark));
	buf_free(&mark);
}

static void
render_image(struct render *render, const GumboNode *node)
{
	size_t opened = writer_open(&render->writer, "(image: ");

	writer_words(&render->writer, str_from(element_attribute(node, "alt")));
	writer_close(&render->writer, opened, ")");
}

static void
render_code(struct render *render, const GumboNode *node)
{
	bool nested = render->in_code;
	size_t opened = writer_open(&render->writer, nested ? "" : "`");

	render->in_code = true;
	render_children(render, node);
	render->in_code = nested;
	if (!nested)
		writer_close(&render->writer, opened, "`");
}

static void
render_struck(struct render *render, const GumboNode *node)
{
	size_t opened = writer_open(&render->writer, "~~");

	render_children(render, node);
	writer_close(&render->writer, opened, "~~");
}

static void
render_superscript(struct render *render, const GumboNode *node)
{
	size_t opened = writer_open(&render->writer, "^");

	render_children(render, node);
	writer_close(&render->writer, opened, "");
}

static struct str
language_of(const GumboNode *node)
{
	const char *class = element_attribute(node, "class");
	const char *name = class != NULL ? strstr(class, "language-") : NULL;
	size_t len;

	if (name == NULL)
		return STR("");
	name += strlen("language-");
	len = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789+#-");
	return (struct str){ name, len <= LANGUAGE_MAX ? len : 0 };
}

static bool
is_code(const GumboNode *node)
{
	return element_is_shown(node) && element_is(node, "code");
}

/* Buttons, such as "Copy", are left out of a listing. */
static void
gather_code(struct buf *code, struct str *language, const GumboNode *node,
    unsigned depth)
{
	const GumboVector *children = &node->v.element.children;

	if (element_is_text(node))
		buf_add_text(code, node->v.text.text);
	if (depth >= HTML_DEPTH_MAX || !element_is_shown(node) ||
	    element_is(node, "button"))
		return;
	if (language->len == 0)
		*language = language_of(node);
	for (unsigned i = 0; i < children->length; i++) {
		if (i > 0 && is_code(children->data[i - 1]) &&
		    is_code(children->data[i]))
			buf_add_byte(code, '\n');
		gather_code(code, language, children->data[i], depth + 1);
	}
	if (element_is(node, "br") ||
	    (element_is(node, "div") && !str_ends(buf_str(code), "\n")))
		buf_add_byte(code, '\n');
}

static void
render_preformatted(struct render *render, const GumboNode *node)
{
	struct buf code = { 0 }, block = { 0 };
	struct str language = { 0 };
	const char *fence;

	gather_code(&code, &language, node, render->depth);
	fence = strstr(buf_text(&code), "```") == NULL ? "```" : "``````";
	if (str_trim(buf_str(&code)).len > 0) {
		buf_printf(&block, "%s%.*s\n%s%s%s", fence, STR_ARG(language),
		    buf_text(&code), str_ends(buf_str(&code), "\n") ? "" : "\n",
		    fence);
		render->writer.joined = false;
		writer_break(&render->writer, 2);
		writer_verbatim(&render->writer, buf_str(&block));
		writer_break(&render->writer, 2);
	}
	buf_free(&code);
	buf_free(&block);
}

static void
render_list(struct render *render, const GumboNode *node)
{
	unsigned *outer = render->counter, counter = 1;
	uint64_t start;

	if (str_number(str_from(element_attribute(node, "start")), &start))
		counter = (unsigned)start;
	render->counter = element_is(node, "ol") ? &counter : NULL;
	if (render->in_item)
		render_line(render, node);
	else
		render_paragraph(render, node);
	render->counter = outer;
}

static void
render_item(struct render *render, const GumboNode *node)
{
	struct writer *writer = &render->writer;
	bool outer = render->in_item;
	char first[16] = "- ", others[16];
	size_t indented;

	if (render->counter != NULL)
		snprintf(first, sizeof(first), "%u. ", (*render->counter)++);
	snprintf(others, sizeof(others), "%*s", (int)strlen(first), "");
	writer->joined = false;
	indented = writer_indent(writer, first, others);
	render->in_item = true;
	render_line(render, node);
	render->in_item = outer;
	writer_outdent(writer, indented);
}

static void
render_quote(struct render *render, const GumboNode *node)
{
	const char *mark = element_is(node, "dd") ? "  " : "> ";
	size_t indented = writer_indent(&render->writer, mark, mark);

	if (element_is(node, "dd"))
		render_line(render, node);
	else
		render_paragraph(render, node);
	writer_outdent(&render->writer, indented);
}

static void
render_cell(struct render *render, const GumboNode *node)
{
	writer_words(&render->writer, STR(" | "));
	render->writer.joined = true;
	render_children(render, node);
	render->writer.joined = false;
	render->writer.breaks = 0;
}

static void
render_row(struct render *render, const GumboNode *node)
{
	render->writer.joined = false;
	writer_break(&render->writer, 1);
	render_children(render, node);
	writer_words(&render->writer, STR(" |"));
	writer_break(&render->writer, 1);
}

static renderer *const renderers[GUMBO_TAG_LAST + 1] = {
	[GUMBO_TAG_TITLE] = render_title,
	[GUMBO_TAG_BASE] = render_base,
	[GUMBO_TAG_H1] = render_heading,
	[GUMBO_TAG_H2] = render_heading,
	[GUMBO_TAG_H3] = render_heading,
	[GUMBO_TAG_H4] = render_heading,
	[GUMBO_TAG_H5] = render_heading,
	[GUMBO_TAG_H6] = render_heading,
	[GUMBO_TAG_A] = render_link,
	[GUMBO_TAG_IMG] = render_image,
	[GUMBO_TAG_CODE] = render_code,
	[GUMBO_TAG_KBD] = render_code,
	[GUMBO_TAG_SAMP] = render_code,
	[GUMBO_TAG_TT] = render_code,
	[GUMBO_TAG_DEL] = render_struck,
	[GUMBO_TAG_S] = render_struck,
	[GUMBO_TAG_SUP] = render_superscript,
	[GUMBO_TAG_PRE] = render_preformatted,
	[GUMBO_TAG_LISTING] = render_preformatted,
	[GUMBO_TAG_XMP] = render_preformatted,
	[GUMBO_TAG_TEXTAREA] = render_preformatted,
	[GUMBO_TAG_UL] = render_list,
	[GUMBO_TAG_OL] = render_list,
	[GUMBO_TAG_MENU] = render_list,
	[GUMBO_TAG_LI] = render_item,
	[GUMBO_TAG_BLOCKQUOTE] = render_quote,
	[GUMBO_TAG_DD] = render_quote,
	[GUMBO_TAG_TR] = render_row,
	[GUMBO_TAG_TD] = render_cell,
	[GUMBO_TAG_TH] = render_cell,
	[GUMBO_TAG_P] = render_paragraph,
	[GUMBO_TAG_HR] = render_paragraph,
	[GUMBO_TAG_DL] = render_paragraph,
	[GUMBO_TAG_TABLE] = render_paragraph,
	[GUMBO_TAG_FIGURE] = render_paragraph,
	[GUMBO_TAG_SECTION] = render_paragraph,
	[GUMBO_TAG_ARTICLE] = render_paragraph,
	[GUMBO_TAG_MAIN] = render_paragraph,
	[GUMBO_TAG_NAV] = render_paragraph,
	[GUMBO_TAG_ASIDE] = render_paragraph,
	[GUMBO_TAG_HEADER] = render_paragraph,
	[GUMBO_TAG_FOOTER] = render_paragraph,
	[GUMBO_TAG_BR] = render_line,
	[GUMBO_TAG_DIV] = render_line,
	[GUMBO_TAG_DT] = render_line,
	[GUMBO_TAG_CAPTION] = render_line,
	[GUMBO_TAG_FIGCAPTION] = render_line,
	[GUMBO_TAG_DETAILS] = render_line,
	[GUMBO_TAG_SUMMARY] = render_line,
	[GUMBO_TAG_ADDRESS] = render_line,
	[GUMBO_TAG_CENTER] = render_line,
	[GUMBO_TAG_FORM] = render_line,
	[GUMBO_TAG_FIELDSET] = render_line,
	[GUMBO_TAG_LEGEND] = render_line,
	[GUMBO_TAG_BUTTON] = render_line,
};

static void
render_node(struct render *render, const GumboNode *node)
{
	renderer *special;

	if (element_is_text(node))
		writer_words(&render->writer, str_from(node->v.text.text));
	if (!element_is_shown(node))
		return;
	if (render->depth == HTML_DEPTH_MAX) {
		writer_words(&render->writer, STR(" (nested too deeply) "));
		return;
	}
	if (render->main_start == 0 &&
	    (element_is(node, "main") ||
		str_is(str_from(element_attribute(node, "role")), "main")))
		render->main_start = render->writer.out->len;
	special = renderers[node->v.element.tag];
	render->depth++;
	(special != NULL ? special : render_children)(render, node);
	render->depth--;
}

static void
render_children(struct render *render, const GumboNode *node)
{
	const GumboVector *children = &node->v.element.children;

	for (unsigned i = 0;
	     i < children->length && render->writer.out->len < HTML_TEXT_MAX;
	     i++)
		render_node(render, children->data[i]);
}

/* A long menu could fill the first part, so it goes after the main content. */
static void
move_preamble(struct buf *out, size_t from, size_t to)
{
	struct buf whole = *out;
	struct str text = buf_str(&whole);

	if (to < from + PREAMBLE_MAX)
		return;
	*out = (struct buf){ 0 };
	buf_add_str(out, str_slice(text, 0, from));
	buf_add_str(out, str_slice(text, to, text.len));
	buf_add_text(out, "\n\n[The top of the page:]\n");
	buf_add_str(out, str_trim(str_slice(text, from, to)));
	buf_free(&whole);
}

void
html_to_text(struct buf *out, struct str html, const struct url *url)
{
	struct dom *dom = dom_parse(html);
	struct render render = { .writer.out = out,
		.page = url,
		.base = *url,
		.title_end = out->len };

	render_children(&render, dom_root(dom));
	move_preamble(out, render.title_end, render.main_start);
	if (render.writer.started)
		buf_add_byte(out, '\n');
	writer_free(&render.writer);
	dom_free(dom);
}
