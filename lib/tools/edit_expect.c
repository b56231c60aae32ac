/* Describing a file's bytes.  agentd-tree links this, and no matching code. */
#include <sodium.h>
#include <string.h>

#include "lib/tools/edit.h"

void
edit_free(struct edit *edit)
{
	buf_free(&edit->content);
	buf_free(&edit->error);
	buf_free(&edit->remarks);
}

void
edit_expect(struct buf *out, const struct str *old)
{
	unsigned char hash[crypto_generichash_BYTES];

	if (old == NULL) {
		buf_add_text(out, "absent");
		return;
	}
	crypto_generichash(hash, sizeof(hash), (const unsigned char *)old->ptr,
	    old->len, NULL, 0);
	buf_add_hex(out, hash, sizeof(hash));
}

void
edit_expect_result(struct buf *out, const struct edit *edit)
{
	struct str content = buf_str(&edit->content);

	buf_add_byte(out, ' ');
	edit_expect(out, edit->removes ? NULL : &content);
}

bool
edit_is_utf16(struct str file)
{
	return (str_starts(file, "\xff\xfe") || str_starts(file, "\xfe\xff")) &&
	    str_has_byte(file, '\0');
}

/* Sixteen bytes at a time, since grep counts whole source trees. */
size_t
edit_count_lines(struct str text)
{
	typedef unsigned char lanes __attribute__((vector_size(16)));
	size_t count = 0, at = 0;

	while (text.len - at >= sizeof(lanes)) {
		lanes sums = { 0 }, block;

		for (int i = 0; i < 255 && text.len - at >= sizeof(block);
		     i++) {
			memcpy(&block, text.ptr + at, sizeof(block));
			sums -= (lanes)(block == '\n');
			at += sizeof(block);
		}
		for (size_t lane = 0; lane < sizeof(sums); lane++)
			count += sums[lane];
	}
	for (; at < text.len; at++)
		count += text.ptr[at] == '\n';
	return count;
}
