/* "image host": an almost empty root, on which the host's /usr is mounted. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tar.h>
#include <unistd.h>

#include "tool-proc/launch/image.h"
#include "tool-proc/launch/path.h"

#define TAR_BLOCK 512
#define TAR_NAME 100
#define TAR_CHECKSUM_AT 148

/* Links into /usr on most systems, and folders on the rest. */
static const char *const top_folders[] = { "/bin", "/sbin", "/lib", "/lib32",
	"/lib64", "/libx32" };

/* None of it says anything about the user or the machine. */
static const char *const host_patterns[] = { "/usr", "/etc/alternatives",
	"/etc/ld.so.cache", "/etc/ssl/certs", "/etc/ssl/openssl.cnf",
	"/etc/ca-certificates/extracted", "/etc/pki/ca-trust",
	"/etc/pki/tls/certs", "/etc/crypto-policies", "/etc/java-*-openjdk",
	"/etc/protocols", "/etc/services" };

/*
 * /var/tmp is normally a link to /tmp.  Whatever was mounted beneath the link
 * would get another path than the host's, so it is then a tmpfs of its own.
 */
static void
add_var_tmp(struct mounts *mounts)
{
	if (mounts_covering(mounts, IMAGE_VAR_TMP) != NULL)
		return;
	for (size_t i = 0; i < mounts->count; i++)
		if (path_within(mounts->list[i].target, IMAGE_VAR_TMP)) {
			mounts_add(mounts, MOUNT_PRIVATE, NULL, IMAGE_VAR_TMP);
			return;
		}
}

void
image_add_mounts(struct mounts *mounts)
{
	struct stat status;
	glob_t found;

	add_var_tmp(mounts);
	for (size_t i = 0; i < NITEMS(top_folders); i++)
		if (path_stat_direct(top_folders[i], &status))
			mounts_add(mounts, MOUNT_READ_ONLY, top_folders[i],
			    top_folders[i]);
	for (size_t i = 0; i < NITEMS(host_patterns); i++) {
		if (glob(host_patterns[i], 0, NULL, &found) != 0)
			continue;
		for (size_t j = 0; j < found.gl_pathc; j++) {
			char *source = realpath(found.gl_pathv[j], NULL);

			if (source != NULL)
				mounts_add(mounts, MOUNT_READ_ONLY, source,
				    found.gl_pathv[j]);
			free(source);
		}
		globfree(&found);
	}
}

static void
add(struct image *image, enum image_type type, const char *path, char *content)
{
	if (image->count == IMAGE_ENTRIES_MAX)
		fatal("the host image has too many entries");
	image->entries[image->count++] =
	    (struct image_entry){ type, path, content };
}

void
image_init(struct image *image, const struct layout *layout, unsigned uid,
    unsigned gid)
{
	char target[TAR_NAME];

	image->count = 0;
	add(image, IMAGE_FOLDER, "/etc", NULL);
	add(image, IMAGE_FOLDER, "/var", NULL);
	if (mounts_covering(&layout->mounts, IMAGE_VAR_TMP) == NULL)
		add(image, IMAGE_LINK, IMAGE_VAR_TMP, xstrdup("../tmp"));
	add(image, IMAGE_LINK, "/etc/os-release",
	    xstrdup("../usr/lib/os-release"));
	for (size_t i = 0; i < NITEMS(top_folders); i++) {
		ssize_t length =
		    readlink(top_folders[i], target, sizeof(target) - 1);

		if (length > 0)
			add(image, IMAGE_LINK, top_folders[i],
			    str_dup((struct str){ target, (size_t)length }));
	}
	add(image, IMAGE_FILE, "/etc/passwd",
	    xasprintf("%s:x:%u:%u::%s:/bin/sh\n"
		      "nobody:x:65534:65534::/nonexistent:/bin/false\n",
		layout->user, uid, gid, layout->home));
	add(image, IMAGE_FILE, "/etc/group",
	    xasprintf("%s:x:%u:\nnogroup:x:65534:\n", layout->user, gid));
	add(image, IMAGE_FILE, "/etc/hosts",
	    xstrdup("127.0.0.1 localhost " LAYOUT_HOSTNAME "\n"
		    "::1 localhost\n"));
}

/* Append text, then NULs up to a multiple of width. */
static void
add_padded(struct buf *out, const char *text, size_t width)
{
	size_t length = strlen(text);

	buf_add(out, text, length);
	for (; length == 0 || length % width != 0; length++)
		buf_add_byte(out, '\0');
}

static void
archive_entry(const struct image_entry *entry, struct buf *out)
{
	static const char types[] = { [IMAGE_FOLDER] = DIRTYPE,
		[IMAGE_LINK] = SYMTYPE,
		[IMAGE_FILE] = REGTYPE };
	bool is_file = entry->type == IMAGE_FILE;
	size_t start = out->len;
	unsigned sum = 0;

	add_padded(out, entry->path + 1, TAR_NAME);
	/* Mode, owner, group, size, time, a blank checksum and the type. */
	buf_printf(out, "%07o %07o %07o %011zo %011o %8s%c",
	    is_file ? 0644U : 0755U, 0U, 0U,
	    is_file ? strlen(entry->content) : 0, 0U, "", types[entry->type]);
	add_padded(
	    out, entry->type == IMAGE_LINK ? entry->content : "", TAR_NAME);
	add_padded(out, TMAGIC, TMAGLEN);
	add_padded(out, TVERSION, TAR_BLOCK - (out->len - start));
	for (size_t i = start; i < out->len; i++)
		sum += (unsigned char)out->ptr[i];
	snprintf(out->ptr + start + TAR_CHECKSUM_AT, 7, "%06o", sum & 0777777);
	if (is_file)
		add_padded(out, entry->content, TAR_BLOCK);
}

void
image_archive(const struct image *image, struct buf *out)
{
	for (size_t i = 0; i < image->count; i++)
		archive_entry(&image->entries[i], out);
	add_padded(out, "", 2 * TAR_BLOCK);
}

void
image_free(struct image *image)
{
	while (image->count > 0)
		free(image->entries[--image->count].content);
}
