/* Whether a reader would see an element, as far as its own attributes tell. */
#include <ctype.h>
#include <string.h>

#include "parse-proc/html/element.h"

static const char *const unseen_tags[] = { "script", "style", "noscript",
	"template", "svg", "iframe", "noembed", "noframes", "object", "canvas",
	"audio", "video", "select", "datalist", "annotation", "rp" };

static const char *const hiding_styles[] = { "display:none",
	"visibility:hidden", "visibility:collapse", "content-visibility:hidden",
	"opacity:0", "font-size:0", "color:transparent" };

const char *
element_attribute(const GumboNode *node, const char *name)
{
	const GumboAttribute *found =
	    gumbo_get_attribute(&node->v.element.attributes, name);

	return found != NULL ? found->value : NULL;
}

/* gumbo has no number for the tags that are newer than it is. */
bool
element_is(const GumboNode *node, const char *name)
{
	struct str tag = { node->v.element.original_tag.data,
		node->v.element.original_tag.length };
	size_t end = 1 + strlen(name);

	if (node->v.element.tag != GUMBO_TAG_UNKNOWN)
		return strcmp(gumbo_normalized_tagname(node->v.element.tag),
			   name) == 0;
	return tag.len > end && str_is_nocase(str_slice(tag, 1, end), name) &&
	    !isalnum((unsigned char)tag.ptr[end]) && tag.ptr[end] != '-';
}

/* A zero may have a unit or more zeros after it, but no other digit. */
static bool
declaration_hides(struct str declaration)
{
	for (size_t i = 0; i < NITEMS(hiding_styles); i++) {
		size_t at = strlen(hiding_styles[i]);

		if (!str_starts(declaration, hiding_styles[i]))
			continue;
		while (at < declaration.len &&
		    (declaration.ptr[at] < '1' || declaration.ptr[at] > '9'))
			at++;
		return at == declaration.len;
	}
	return false;
}

static bool
style_hides(const char *style)
{
	struct buf plain = { 0 };
	struct str rest, declaration;
	bool hides = false;

	for (; style != NULL && *style != '\0'; style++)
		if (!isspace((unsigned char)*style))
			buf_add_byte(&plain, tolower((unsigned char)*style));
	rest = buf_str(&plain);
	while (!hides && str_split(&rest, ';', &declaration))
		hides = declaration_hides(declaration);
	buf_free(&plain);
	return hides;
}

static bool
is_hidden(const GumboNode *node)
{
	for (size_t i = 0; i < NITEMS(unseen_tags); i++)
		if (element_is(node, unseen_tags[i]))
			return true;
	return element_attribute(node, "hidden") != NULL ||
	    str_is_nocase(
		str_from(element_attribute(node, "aria-hidden")), "true") ||
	    style_hides(element_attribute(node, "style")) ||
	    (element_is(node, "dialog") &&
		element_attribute(node, "open") == NULL);
}

bool
element_is_text(const GumboNode *node)
{
	return node->type == GUMBO_NODE_TEXT ||
	    node->type == GUMBO_NODE_WHITESPACE;
}

bool
element_is_shown(const GumboNode *node)
{
	return node->type == GUMBO_NODE_ELEMENT && !is_hidden(node);
}
