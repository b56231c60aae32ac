/* Write git's patch format: modes, links, quoted names and binary files. */
#include <errno.h>
#include <inttypes.h>
#include <sha1.h>
#include <stdlib.h>
#include <string.h>

#include "tree-proc/changes.h"
#include "tree-proc/folder.h"
#include "tree-proc/patch.h"

#define TEXT_MAX (16 * MIB) /* a larger file is taken as binary */
#define LITERAL_LINE 52
#define STORED_BLOCK_MAX 0xffff
#define ADLER_BASE 65521

/* A file as a zlib stream of uncompressed blocks, in lines of base 85. */
struct literal {
	struct patch *patch;
	struct buf pending;
	uint32_t low, high; /* the two sums of Adler-32 */
};

static void
drain(struct patch *patch, size_t leave)
{
	struct str rest = buf_str(&patch->out);

	for (; rest.len > leave; rest = str_slice(rest, PATCH_PIECE, rest.len))
		patch->emit(patch->context, str_slice(rest, 0, PATCH_PIECE));
	buf_consume(&patch->out, patch->out.len - rest.len);
}

static void
put_base85(struct buf *out, struct str bytes)
{
	static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
				     "abcdefghijklmnopqrstuvwxyz"
				     "!#$%&()*+-;<=>?@^_`{|}~";

	/* The line's length is a letter: A for 1. */
	buf_add_byte(out, digits[9 + bytes.len]);
	for (size_t at = 0; at < bytes.len; at += 4) {
		uint32_t word = 0;
		char group[5];

		for (size_t i = at; i < at + 4; i++)
			word = word << 8 |
			    (i < bytes.len ? (unsigned char)bytes.ptr[i] : 0U);
		for (size_t i = sizeof(group); i-- > 0; word /= 85)
			group[i] = digits[word % 85];
		buf_add(out, group, sizeof(group));
	}
	buf_add_byte(out, '\n');
}

static void
put_lines(struct literal *literal, size_t leave)
{
	struct str rest = buf_str(&literal->pending);

	for (; rest.len > leave; rest = str_slice(rest, LITERAL_LINE, rest.len))
		put_base85(
		    &literal->patch->out, str_slice(rest, 0, LITERAL_LINE));
	buf_consume(&literal->pending, literal->pending.len - rest.len);
	drain(literal->patch, PATCH_PIECE);
}

static void
put_block(struct literal *literal, struct str bytes, bool is_last)
{
	buf_add_byte(&literal->pending, is_last);
	buf_add_uint(&literal->pending, bytes.len, 2);
	buf_add_uint(&literal->pending, STORED_BLOCK_MAX - bytes.len, 2);
	buf_add_str(&literal->pending, bytes);
	for (size_t i = 0; i < bytes.len; i++) {
		literal->low =
		    (literal->low + (unsigned char)bytes.ptr[i]) % ADLER_BASE;
		literal->high = (literal->high + literal->low) % ADLER_BASE;
	}
}

static bool
add_to_literal(void *context, struct str bytes)
{
	struct literal *literal = context;

	for (size_t at = 0; at < bytes.len; at += STORED_BLOCK_MAX)
		put_block(literal, str_slice(bytes, at, at + STORED_BLOCK_MAX),
		    false);
	put_lines(literal, LITERAL_LINE);
	errno = ECANCELED;
	return !literal->patch->tree->cancel;
}

static bool
put_literal(struct patch *patch, const struct node *node)
{
	struct literal literal = { .patch = patch, .low = 1 };
	bool ok;

	buf_printf(&patch->out, "literal %" PRIu64 "\n",
	    node != NULL ? node->size : 0);
	buf_add_text(&literal.pending, "\x78\x01");
	ok = node == NULL ||
	    store_stream(
		&patch->tree->store, &node->hash, add_to_literal, &literal);
	put_block(&literal, STR(""), true);
	buf_add_uint(&literal.pending,
	    __builtin_bswap32(literal.high << 16 | literal.low), 4);
	put_lines(&literal, 0);
	buf_add_byte(&patch->out, '\n');
	buf_free(&literal.pending);
	return ok;
}

static bool
add_to_sha1(void *sha1, struct str bytes)
{
	SHA1Update(sha1, (const uint8_t *)bytes.ptr, bytes.len);
	return true;
}

/* git applies a binary patch only if it names both blobs by their SHA-1. */
static bool
put_git_name(struct patch *patch, const char *lead, const struct node *node)
{
	char hex[SHA1_DIGEST_STRING_LENGTH], *header;
	SHA1_CTX sha1;

	buf_add_text(&patch->out, lead);
	if (node == NULL) {
		buf_printf(&patch->out, "%040d", 0);
		return true;
	}
	header = xasprintf("blob %" PRIu64, node->size);
	SHA1Init(&sha1);
	add_to_sha1(&sha1, (struct str){ header, strlen(header) + 1 });
	free(header);
	if (!store_stream(&patch->tree->store, &node->hash, add_to_sha1, &sha1))
		return false;
	buf_add_text(&patch->out, SHA1End(&sha1, hex));
	return true;
}

static bool
put_binary(struct patch *patch, const struct node *old, const struct node *new)
{
	if (patch->brief) {
		buf_add_text(&patch->out, "Binary files differ\n");
		return true;
	}
	if (!put_git_name(patch, "index ", old) ||
	    !put_git_name(patch, "..", new))
		return false;
	buf_add_text(&patch->out, "\nGIT binary patch\n");
	return put_literal(patch, new) && put_literal(patch, old);
}

static bool
read_side(struct patch *patch, const struct node *node, struct buf *text)
{
	return node == NULL ||
	    store_read(&patch->tree->store, &node->hash, text, TEXT_MAX);
}

static bool
put_contents(struct patch *patch, struct str path, const struct node *old,
    const struct node *new)
{
	struct buf before = { 0 }, after = { 0 };
	bool ok =
	    read_side(patch, old, &before) && read_side(patch, new, &after);

	if (ok ? str_has_byte(buf_str(&before), '\0') ||
		    str_has_byte(buf_str(&after), '\0') :
		 errno == EFBIG) {
		ok = put_binary(patch, old, new);
	} else if (ok && before.len + after.len > 0) {
		diff_header(&patch->out, old != NULL ? path : STR(""),
		    new != NULL ? path : STR(""));
		/* agentd-diff must not see a hidden file. */
		helpers_diff(
		    tree_may_read(patch->tree, path) == VERDICT_PERMIT ?
			&patch->tree->diff :
			NULL,
		    &patch->out, buf_str(&before), buf_str(&after));
	}
	buf_free(&before);
	buf_free(&after);
	return ok;
}

static unsigned
git_mode(const struct node *node)
{
	if (node->kind == NODE_LINK)
		return S_IFLNK;
	return S_IFREG | ((node->mode & S_IXUSR) != 0 ? 0755 : 0644);
}

/* Each node is a leaf or NULL, and two are of one kind. */
static bool
put_leaf(struct patch *patch, struct str path, const struct node *old,
    const struct node *new)
{
	struct buf *out = &patch->out;
	bool both = old != NULL && new != NULL;
	bool same = both && hash_equal(&old->hash, &new->hash);

	if (old == NULL && new == NULL)
		return true;
	if (new != NULL && (new->mode &(S_ISUID | S_ISGID)) != 0)
		patch->omit(patch->context, path, "a setuid or setgid bit");
	else if (both &&
	    old->mode != new->mode &&git_mode(old) == git_mode(new))
		patch->omit(patch->context, path, "a change of mode");
	if (same && git_mode(old) == git_mode(new))
		return true;
	buf_add_text(out, "diff --git ");
	diff_name(out, "a/", path);
	buf_add_byte(out, ' ');
	diff_name(out, "b/", path);
	if (old == NULL)
		buf_printf(out, "\nnew file mode %o", git_mode(new));
	else if (new == NULL)
		buf_printf(out, "\ndeleted file mode %o", git_mode(old));
	else if (git_mode(old) != git_mode(new))
		buf_printf(out, "\nold mode %o\nnew mode %o", git_mode(old),
		    git_mode(new));
	buf_add_byte(out, '\n');
	return same || put_contents(patch, path, old, new);
}

static bool
put_change(struct patch *patch, const struct changes *changes, size_t index)
{
	const struct change *change = &changes->each[index];
	const struct node *old = change_old(change), *new = change_new(change);
	struct str path = str_from(change->path);
	bool old_leaf = node_is_leaf(old), new_leaf = node_is_leaf(new);

	if ((new != NULL ? new : old)->ignored) {
		patch->ignored += changes_is_notable(changes, index);
		return true;
	}
	if (node_is_uncovered(old) || node_is_uncovered(new))
		patch->omit(patch->context, path,
		    node_reason((node_is_uncovered(new) ? new : old)->kind));
	else if (node_is_folder(old) && node_is_folder(new) &&
	    old->mode != new->mode)
		patch->omit(patch->context, path, "a folder's mode");
	else if ((old == NULL || new == NULL) && !old_leaf && !new_leaf &&
	    changes_is_notable(changes, index))
		patch->omit(patch->context, path, "an empty folder");
	if (node_is_unknown(old) || node_is_unknown(new))
		return true;
	if (old_leaf && new_leaf && old->kind == new->kind)
		return put_leaf(patch, path, old, new);
	return put_leaf(patch, path, old_leaf ? old : NULL, NULL) &&
	    put_leaf(patch, path, NULL, new_leaf ? new : NULL);
}

bool
patch_write(struct patch *patch, const struct changes *changes)
{
	bool ok = true;

	for (size_t i = 0; ok && i < changes->count; i++) {
		errno = ECANCELED;
		ok = !patch->tree->cancel && put_change(patch, changes, i);
		drain(patch, PATCH_PIECE);
	}
	if (ok)
		drain(patch, 0);
	buf_free(&patch->out);
	return ok;
}
