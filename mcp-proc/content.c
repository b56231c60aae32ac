/* Each kind of content becomes text, an image, or a line that names it. */
#include <sodium.h>

#include "imsg/mcp.h"
#include "lib/base/fields.h"
#include "lib/image/image.h"
#include "lib/text/excerpt.h"
#include "mcp-proc/content.h"

static void
begin_line(struct buf *text)
{
	if (text->len > 0 && !str_ends(buf_str(text), "\n"))
		buf_add_byte(text, '\n');
}

static bool
decode(struct buf *out, struct str base64)
{
	size_t length;

	if (sodium_base642bin((unsigned char *)buf_reserve(out, base64.len + 1),
		base64.len + 1, base64.ptr, base64.len, "\r\n =", &length, NULL,
		sodium_base64_VARIANT_ORIGINAL_NO_PADDING) != 0)
		return false;
	buf_commit(out, length);
	return true;
}

static void
add_image(struct content *content, struct str base64)
{
	struct buf file = { 0 }, why = { 0 };
	struct image_header header;

	if (!decode(&file, base64)) {
		buf_add_text(&why, "it is not base64");
	} else if (content->image_count == MCP_IMAGES_MAX ||
	    content->images.len + file.len > IMAGE_MAX) {
		buf_printf(&why, "a result has at most %d, of %zu MiB together",
		    MCP_IMAGES_MAX, IMAGE_MAX / MIB);
	} else if (image_check(&header, buf_str(&file), &why)) {
		fields_add_string(&content->images, "", buf_str(&file));
		buf_printf(&content->text, "[image %zu: %s]",
		    ++content->image_count, header.type);
	}
	if (why.len > 0)
		buf_printf(
		    &content->text, "[an image is left out: %s]", why.ptr);
	buf_free(&file);
	buf_free(&why);
}

static void
add_resource(struct content *content, json_object *resource)
{
	struct str type = value_string(resource, "mimeType");

	buf_printf(&content->text, "[resource %.*s]\n",
	    STR_ARG(value_string(resource, "uri")));
	if (value_at(resource, "blob") == NULL)
		buf_add_str(&content->text, value_string(resource, "text"));
	else if (str_starts(type, "image/"))
		add_image(content, value_string(resource, "blob"));
	else
		buf_printf(&content->text, "[binary content is left out: %.*s]",
		    STR_ARG(type));
}

static void
add_block(struct content *content, json_object *block)
{
	struct str type = value_string(block, "type");

	begin_line(&content->text);
	if (str_is(type, "text"))
		buf_add_str(&content->text, value_string(block, "text"));
	else if (str_is(type, "image"))
		add_image(content, value_string(block, "data"));
	else if (str_is(type, "resource"))
		add_resource(content, value_at(block, "resource"));
	else if (str_is(type, "resource_link"))
		buf_printf(&content->text, "[link %.*s: %.*s]",
		    STR_ARG(value_string(block, "name")),
		    STR_ARG(value_string(block, "uri")));
	else
		buf_printf(&content->text, "[%.*s content is left out]",
		    STR_ARG(type));
}

static void
cut_middle(struct content *content)
{
	unsigned char hash[crypto_hash_sha256_BYTES];
	struct str whole = buf_str(&content->text);
	struct str head = excerpt_head(whole, CONTENT_TEXT_MAX / 4);
	struct str tail = excerpt_tail(whole, CONTENT_TEXT_MAX / 4);
	struct buf cut = { 0 };

	crypto_hash_sha256(hash, (const unsigned char *)whole.ptr, whole.len);
	buf_add_hex(&content->full_hash, hash, sizeof(hash));
	content->full_size = whole.len;
	buf_add_str(&cut, head);
	buf_add_byte(&cut, '\n');
	buf_add_str(&cut, tail);
	buf_printf(&cut, "\n[the whole result has %zu bytes]", whole.len);
	buf_free(&content->text);
	content->text = cut;
}

void
content_from_result(struct content *content, json_object *result)
{
	json_object *structured = value_at(result, "structuredContent");
	bool has_text = false;

	content->failed = json_object_get_boolean(value_at(result, "isError"));
	for (size_t i = 0; i < value_length(result, "content"); i++) {
		json_object *block = value_item(result, "content", i);

		has_text |= value_string(block, "text").len > 0;
		add_block(content, block);
	}
	/* Where there is text, this only repeats it. */
	if (structured != NULL && !has_text) {
		begin_line(&content->text);
		value_print(&content->text, structured);
	}
	if (content->text.len > CONTENT_TEXT_MAX)
		cut_middle(content);
}

void
content_free(struct content *content)
{
	buf_free(&content->text);
	buf_free(&content->images);
	buf_free(&content->full_hash);
}
