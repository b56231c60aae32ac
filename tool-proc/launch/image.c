/* "image host": an almost empty root, on which the host's /usr is mounted. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tar.h>
#include <unistd.h>

#include "tool-proc/launch/etc.h"
#include "tool-proc/launch/image.h"
#include "tool-proc/launch/path.h"

#define TAR_BLOCK 512
#define TAR_NAME 100
#define TAR_CHECKSUM_AT 148

/* Links into /usr on most systems, and folders on the rest. */
static const char *const top_folders[] = { "/bin", "/sbin", "/lib", "/lib32",
	"/lib64", "/libx32" };

/*
 * What packages generate, and so etc.c would not copy; and, for systems without
 * dpkg, what the usual packages need.  None of it names the user or the
 * machine.
 */
static const char *const host_patterns[] = { "/usr", "/etc/alternatives",
	"/etc/ld.so.cache", "/etc/ssl/certs", "/etc/ca-certificates/extracted",
	"/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/crypto-policies",
	"/etc/fonts", "/var/cache/fontconfig", "/etc/java-*-openjdk",
	"/etc/java[0-9]*-openjdk", "/etc/java", "/etc/jvm",
	"/etc/php/*/mods-available", "/etc/php/*/cli/conf.d", "/etc/R/Renviron",
	"/etc/texmf", "/var/lib/texmf", "/var/lib/ghc" };

/*
 * /var/tmp is normally a link to /tmp.  Whatever was mounted beneath the link
 * would get another path than the host's, so it is then a tmpfs of its own.
 */
void
image_add_var_tmp(struct mounts *mounts)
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
image_init(struct image *image, const struct layout *layout)
{
	char target[TAR_NAME];

	image->count = 0;
	add(image, IMAGE_FOLDER, "/etc", NULL);
	add(image, IMAGE_FOLDER, "/var", NULL);
	if (mounts_covering(&layout->mounts, IMAGE_VAR_TMP) == NULL)
		add(image, IMAGE_LINK, IMAGE_VAR_TMP, xstrdup("../tmp"));
	for (size_t i = 0; i < NITEMS(top_folders); i++) {
		ssize_t length =
		    readlink(top_folders[i], target, sizeof(target) - 1);

		if (length > 0)
			add(image, IMAGE_LINK, top_folders[i],
			    str_dup((struct str){ target, (size_t)length }));
	}
	/* Podman would cover these with its own if the image lacked them. */
	add(image, IMAGE_FILE, "/etc/passwd", etc_passwd(layout));
	add(image, IMAGE_FILE, "/etc/group", etc_group(layout));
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
