/* Cutting text between words. */
#include "lib/text/excerpt.h"
#include "lib/text/utf8.h"

/* Not ":", "=" or "@", which lie within tokens and within URLs. */
static bool
parts_words(char byte)
{
	return (unsigned char)byte <= ' ' ||
	    str_has_byte(STR("\"'`,;()[]{}<>"), byte);
}

struct str
excerpt_head(struct str text, size_t size)
{
	for (size_t end = size; end <= size + EXCERPT_REACH; end++)
		if (end >= text.len || parts_words(text.ptr[end]))
			return str_slice(text, 0, end);
	return utf8_head(text, size);
}

struct str
excerpt_tail(struct str text, size_t size)
{
	for (size_t len = size; len <= size + EXCERPT_REACH; len++) {
		if (len >= text.len)
			return text;
		if (parts_words(text.ptr[text.len - len - 1]))
			return str_slice(text, text.len - len, text.len);
	}
	return utf8_tail(text, size);
}
