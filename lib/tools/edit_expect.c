/* Describing a file's bytes.  agentd-tree links this, and no matching code. */
#include <sodium.h>

#include "lib/tools/edit.h"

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
