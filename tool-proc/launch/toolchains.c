/*
 * Mount the toolchains that the supervisor found, and mask their credentials.
 */
#include <stdlib.h>
#include <string.h>

#include "lib/base/fields.h"
#include "tool-proc/launch/path.h"
#include "tool-proc/launch/toolchains.h"

const char *
toolchains_next(struct str *rest, const char *name)
{
	struct field field;

	while (fields_next(rest, &field))
		if (field.type == FIELD_STRING && str_is(field.name, name))
			return field.bytes.ptr;
	return NULL;
}

static void
show(struct mounts *mounts, const char *path, const char *target)
{
	char *real = realpath(path, NULL);

	if (target == NULL)
		target = real;
	if (real != NULL && !mounts_show(mounts, target))
		mounts_add(mounts, MOUNT_READ_ONLY, real, target)->origin =
		    ORIGIN_TOOLCHAIN;
	free(real);
}

/* Wherever it is seen, but for where the user has asked for it. */
static void
hide(struct layout *layout, const char *real)
{
	struct mounts *mounts = &layout->mounts;
	struct stat status;

	if (stat(real, &status) == -1)
		return;
	for (size_t i = 0, count = mounts->count; i < count; i++) {
		const struct mount *mount = &mounts->list[i];
		char *target;

		if (mount->kind != MOUNT_READ_ONLY ||
		    mount->origin == ORIGIN_DECLARED ||
		    !path_within(real, mount->source))
			continue;
		target = xasprintf(
		    "%s%s", mount->target, real + strlen(mount->source));
		if (mounts_covering(mounts, target)->origin != ORIGIN_DECLARED)
			mounts_add(mounts,
			    S_ISDIR(status.st_mode) ? MOUNT_MASK_FOLDER :
						      MOUNT_MASK_FILE,
			    S_ISDIR(status.st_mode) ? NULL : layout->empty,
			    target);
		free(target);
	}
}

void
toolchains_mount(struct layout *layout)
{
	struct str all = layout->setup->toolchains, rest;
	const char *path;

	/* Real paths first: a link that one of them holds needs no mount. */
	for (rest = all; (path = toolchains_next(&rest, "mount")) != NULL;)
		show(&layout->mounts, path, NULL);
	for (rest = all; (path = toolchains_next(&rest, "mount")) != NULL;)
		show(&layout->mounts, path, path);
	for (rest = all; (path = toolchains_next(&rest, "program")) != NULL;) {
		char *target =
		    xasprintf(LAYOUT_PROGRAMS "%s", strrchr(path, '/'));

		show(&layout->mounts, path, target);
		free(target);
	}
	for (rest = all; (path = toolchains_next(&rest, "hide")) != NULL;)
		hide(layout, path);
}
