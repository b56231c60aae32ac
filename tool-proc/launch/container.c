/* What the command lines of Docker and Podman have in common, and images. */
#include <inttypes.h>
#include <mntent.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "imsg/reaper.h"
#include "imsg/runner.h"
#include "lib/text/utf8.h"
#include "tool-proc/launch/engine.h"
#include "tool-proc/launch/image.h"
#include "tool-proc/launch/path.h"

#define IMPORT_SECONDS 60
#define PULL_SECONDS 3600

/* The host image is named for its content, so it is imported only once. */
static void
name_image(struct attempt *attempt)
{
	unsigned char hash[crypto_generichash_BYTES_MIN];
	struct buf name = { 0 };
	struct image image;

	if (attempt->layout->conf->image != NULL) {
		attempt->image = xstrdup(attempt->layout->conf->image);
		return;
	}
	image_init(&image, attempt->layout);
	image_archive(&image, &attempt->archive);
	image_free(&image);
	crypto_generichash(hash, sizeof(hash),
	    (const unsigned char *)attempt->archive.ptr, attempt->archive.len,
	    NULL, 0);
	buf_add_text(&name, "localhost/agentd-host:");
	buf_add_hex(&name, hash, sizeof(hash) / 2);
	attempt->image = name.ptr;
}

/* The label is shared by containers whose owners' process ids mean the same. */
static void
name_container(struct attempt *attempt)
{
	struct words *reaper = &attempt->invocation.reaper;
	struct words *argv = &attempt->invocation.client;
	struct stat namespace = { 0 };
	char *label;

	stat("/proc/self/ns/pid", &namespace);
	label = xasprintf(
	    "agentd.owner=%u-%ju", getuid(), (uintmax_t) namespace.st_ino);
	attempt->container = xasprintf(
	    REAPER_NAME_PREFIX "%d-%08x", getpid(), randombytes_random());
	words_add(reaper, "-c", attempt->container, "-l", label, "-n", NULL);
	words_printf(reaper, "%zu", attempt->prefix.count);
	words_add(argv, "--name", attempt->container, "--label", label, NULL);
	words_printf(
	    argv, "--label=agentd.session=%s", attempt->layout->setup->session);
	free(label);
}

/*
 * SELinux lets a container use only what has its label, and /usr.  Our own
 * folders are labelled, but the user's and the system's are never changed.
 */
static bool
can_run_labelled(const struct layout *layout)
{
	for (size_t i = 0; i < layout->mounts.count; i++) {
		const struct mount *mount = &layout->mounts.list[i];

		if (mount->source != NULL && mount->origin != ORIGIN_STATE &&
		    !path_within(mount->source, "/usr"))
			return false;
	}
	return true;
}

void
container_begin(struct attempt *attempt)
{
	struct words *argv = &attempt->invocation.client;

	words_append(argv, &attempt->prefix);
	words_add(argv, "run", "--interactive", "--rm", "--pull=never",
	    "--cap-drop=all", "--read-only", "--security-opt=no-new-privileges",
	    "--log-driver=none", "--stop-timeout=0", "--sig-proxy=false",
	    "--init=false", "--no-healthcheck", "--ipc=private", "--workdir=/",
	    "--hostname=" LAYOUT_HOSTNAME, "--entrypoint=" RUNNER_PATH, NULL);
	if (!can_run_labelled(attempt->layout))
		words_add(argv, "--security-opt=label=disable", NULL);
	words_printf(argv, "--user=%u:%u", attempt->uid, attempt->gid);
	if (attempt->layout->conf->network != NETWORK_BRIDGE)
		words_add(argv, "--network=none", NULL);
	name_container(attempt);
	name_image(attempt);
}

void
container_limit(struct attempt *attempt, enum conf_limit limit)
{
	struct words *argv = &attempt->invocation.client;
	uint64_t value = layout_limit(attempt->layout, limit);

	if (limit == LIMIT_MEMORY && value != 0) {
		words_printf(argv, "--memory=%" PRIu64, value);
		words_printf(argv, "--memory-swap=%" PRIu64, value);
	} else if (limit == LIMIT_PROCESSES && value != 0) {
		words_printf(argv, "--pids-limit=%" PRIu64, value);
	} else if (limit == LIMIT_PROCESSES) {
		words_add(argv, "--pids-limit=-1", NULL);
	} else if (limit == LIMIT_CPUS && value != 0) {
		/* Unlike --cpus, this may exceed what the machine has. */
		words_add(argv, "--cpu-period=100000", NULL);
		words_printf(argv, "--cpu-quota=%" PRIu64, value * 100);
	}
}

void
container_quote(struct buf *out, const char *key, const char *path)
{
	buf_printf(out, ",\"%s=", key);
	for (; *path != '\0'; path++) {
		if (*path == '"')
			buf_add_byte(out, '"');
		buf_add_byte(out, *path);
	}
	buf_add_byte(out, '"');
}

/*
 * The engines read --mount as CSV, which turns CR LF into LF, and some trim the
 * values.  Either would make them mount another path, perhaps through a link.
 */
static bool
survives_csv(const char *path)
{
	struct str text = str_from(path);
	uint32_t last = 0;
	size_t length;

	while ((length = utf8_decode(text, &last)) != 0 && length < text.len)
		text = str_slice(text, length, text.len);
	if (last <= ' ' || last == 0x85 || last == 0xa0 || last == 0x1680 ||
	    (last >= 0x2000 && last <= 0x205f) || last == 0x3000)
		return false;
	return strstr(path, "\r\n") == NULL;
}

static bool
add_mount(struct attempt *attempt, const struct mount *mount)
{
	struct words *argv = &attempt->invocation.client;
	const char *source = mount->source != NULL ? mount->source : "/";
	bool writable = mount->kind == MOUNT_WRITABLE;
	bool csv = survives_csv(source) && survives_csv(mount->target);
	bool volume = mount->source != NULL && strchr(source, ':') == NULL &&
	    strchr(mount->target, ':') == NULL;
	bool label = mount->origin == ORIGIN_STATE;
	struct buf word = { 0 };

	/* Their JSON would replace the bytes that are not UTF-8. */
	if (!utf8_valid(str_from(source)) ||
	    !utf8_valid(str_from(mount->target)) || (!csv && !volume))
		return attempt_fail(attempt,
		    "its command line cannot spell the path %s; rename that, "
		    "or use \"engine bwrap\"",
		    mount->target);
	/* Docker's --mount cannot ask for a label. */
	if (!csv || (label && volume)) {
		words_printf(argv, "--volume=%s:%s:%s%s", source, mount->target,
		    writable ? "rw" : "ro", label ? ",z" : "");
		return true;
	}
	if (mount->source != NULL) {
		buf_add_text(&word, "--mount=type=bind");
		container_quote(&word, "src", source);
	} else {
		buf_add_text(&word, "--mount=type=tmpfs");
		/* Podman would copy in what is to be hidden. */
		if (attempt->engine == ENGINE_PODMAN)
			buf_add_text(&word, ",notmpcopyup");
	}
	container_quote(&word, "dst", mount->target);
	words_printf(argv, "%s%s", buf_text(&word), writable ? "" : ",ro");
	buf_free(&word);
	return true;
}

static void
add_private(struct attempt *attempt, const char *target)
{
	uint64_t size = layout_tmpfs_size(attempt->layout, target);
	struct buf options = { 0 };

	if (attempt->engine == ENGINE_PODMAN)
		buf_add_text(&options, "notmpcopyup,U");
	else
		buf_printf(
		    &options, "uid=%u,gid=%u", attempt->uid, attempt->gid);
	if (size != 0)
		buf_printf(&options, ",size=%" PRIu64, size);
	words_printf(&attempt->invocation.client,
	    "--tmpfs=%s:rw,exec,nosuid,nodev,mode=1777,%s", target,
	    buf_text(&options));
	buf_free(&options);
}

/* These engines leave writable whatever is mounted within a read-only mount. */
static void
add_submounts(const struct mounts *outer, struct mounts *all)
{
	FILE *table = setmntent("/proc/self/mounts", "re");
	const struct mntent *entry;

	if (table == NULL)
		fatal("/proc/self/mounts: %m");
	while ((entry = getmntent(table)) != NULL) {
		for (size_t i = 0; i < outer->count; i++) {
			const struct mount *mount = &outer->list[i];
			char *target;

			if (mount->kind != MOUNT_READ_ONLY ||
			    mount->origin == ORIGIN_STATE ||
			    !path_within(entry->mnt_dir, mount->source) ||
			    access(entry->mnt_dir, F_OK) == -1)
				continue;
			target = xasprintf("%s%s", mount->target,
			    entry->mnt_dir + strlen(mount->source));
			if (mounts_covering(outer, target) == mount)
				mounts_add(all, MOUNT_READ_ONLY, entry->mnt_dir,
				    target);
			free(target);
		}
	}
	endmntent(table);
}

bool
container_finish(struct attempt *attempt)
{
	const struct layout *layout = attempt->layout;
	struct mounts all = { 0 };
	bool spelled = true;

	for (size_t i = 0; i < layout->mounts.count; i++) {
		const struct mount *mount = &layout->mounts.list[i];

		mounts_add(&all, mount->kind, mount->source, mount->target)
		    ->origin = mount->origin;
	}
	add_submounts(&layout->mounts, &all);
	/* The engine would copy in the host's name servers and domains. */
	if (layout->conf->network != NETWORK_BRIDGE)
		mounts_add(
		    &all, MOUNT_MASK_FILE, layout->empty, "/etc/resolv.conf");
	mounts_settle(&all);
	for (size_t i = 0; spelled && i < all.count; i++) {
		if (all.list[i].kind == MOUNT_PRIVATE)
			add_private(attempt, all.list[i].target);
		else
			spelled = add_mount(attempt, &all.list[i]);
	}
	mounts_free(&all);
	words_add(&attempt->invocation.client, "--", attempt->image, NULL);
	return spelled;
}

static bool
is_missing(struct attempt *attempt)
{
	const char *error = buf_text(&attempt->error);

	return strcasestr(error, "no such image") != NULL ||
	    strcasestr(error, "image not known") != NULL;
}

bool
container_fetch_image(struct attempt *attempt)
{
	const struct layout *layout = attempt->layout;
	bool named = layout->conf->image != NULL, fetched;
	struct words argv = { 0 };
	struct buf answer = { 0 };

	if (attempt->image == NULL || !is_missing(attempt))
		return false;
	words_append(&argv, &attempt->prefix);
	if (named) {
		child_notice(layout->hub, NOTICE_INFO, "pulling the image %s",
		    attempt->image);
		channel_flush(layout->hub, PROC_AGENTD);
		words_add(&argv, "pull", "--quiet", "--", attempt->image, NULL);
	} else {
		words_add(&argv, "import", "--change=LABEL agentd.image=host",
		    "-", attempt->image, NULL);
	}
	fetched = launch_run(layout, &argv, buf_str(&attempt->archive),
	    named ? PULL_SECONDS : IMPORT_SECONDS, &answer);
	if (!fetched)
		attempt_fail(attempt, "cannot %s %s: %s; %s",
		    named ? "pull" : "import", attempt->image,
		    buf_text(&answer),
		    named ? "check the name, or use \"image host\"" :
			    "check the engine's storage");
	words_free(&argv);
	buf_free(&answer);
	return fetched;
}
