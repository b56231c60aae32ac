/* The command line of bubblewrap. */
#include <inttypes.h>
#include <unistd.h>

#include "imsg/runner.h"
#include "tool-proc/launch/engine.h"
#include "tool-proc/launch/image.h"

static void
add_image(struct attempt *attempt)
{
	struct words *argv = &attempt->invocation.client;
	struct image image;

	image_init(&image, attempt->layout);
	for (size_t i = 0; i < image.count; i++) {
		const struct image_entry *entry = &image.entries[i];

		if (entry->type == IMAGE_FOLDER)
			words_add(argv, "--dir", entry->path, NULL);
		else if (entry->type == IMAGE_LINK)
			words_add(argv, "--symlink", entry->content,
			    entry->path, NULL);
	}
	image_free(&image);
}

static void
add_private(struct words *argv, const struct layout *layout, const char *target)
{
	uint64_t size = layout_tmpfs_size(layout, target);

	if (size != 0) {
		words_add(argv, "--size", NULL);
		words_printf(argv, "%" PRIu64, size);
	}
	words_add(argv, "--perms", "1777", "--tmpfs", target, NULL);
}

static void
add_mount(
    struct words *argv, const struct layout *layout, const struct mount *mount)
{
	if (mount->kind == MOUNT_PRIVATE)
		add_private(argv, layout, mount->target);
	else if (mount->kind == MOUNT_MASK_FOLDER)
		words_add(argv, "--tmpfs", mount->target, "--remount-ro",
		    mount->target, NULL);
	else
		words_add(argv,
		    mount->kind == MOUNT_WRITABLE ? "--bind" : "--ro-bind",
		    mount->source, mount->target, NULL);
}

/* The statement that only a container engine can honour, or NULL. */
static const char *
unsupported(const struct conf *conf)
{
	if (conf->image != NULL)
		return "a named image";
	if (conf->runtime != NULL)
		return "\"runtime\"";
	/* It could only share the host's loopback and abstract sockets. */
	if (conf->network == NETWORK_BRIDGE)
		return "\"network bridge\"";
	return NULL;
}

bool
bwrap_prepare(struct attempt *attempt)
{
	const struct layout *layout = attempt->layout;
	struct invocation *invocation = &attempt->invocation;
	struct words *argv = &invocation->client;
	const char *setting = unsupported(layout->conf);

	if (setting != NULL) {
		attempt->bad_settings = true;
		return attempt_fail(attempt,
		    "it cannot honour %s; use Podman or Docker, or remove "
		    "that statement",
		    setting);
	}
	invocation->guard_devices = getuid() == 0;
	words_add(&invocation->reaper, "-a", NULL);
	words_append(argv, &attempt->prefix);
	words_add(argv, "--unshare-all", "--unshare-user", "--disable-userns",
	    "--as-pid-1", "--die-with-parent", "--new-session", "--cap-drop",
	    "ALL", "--clearenv", "--hostname", LAYOUT_HOSTNAME, "--proc",
	    "/proc", "--dev", "/dev", NULL);
	add_private(argv, layout, "/dev/shm");
	add_image(attempt);
	for (size_t i = 0; i < layout->mounts.count; i++)
		add_mount(argv, layout, &layout->mounts.list[i]);
	words_add(argv, "--remount-ro", "/dev", "--remount-ro", "/", "--chdir",
	    "/", "--", RUNNER_PATH, NULL);
	return true;
}
