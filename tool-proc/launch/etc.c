/*
 * The sandbox's /etc: a copy of each file that anyone may read and that is
 * still exactly as its package shipped it.  Such a file is as public as /usr,
 * while a password or a host name is there only because someone has put it in.
 *
 * The copy is kept in STATE/etc, under a hash of what it depends on.  A session
 * holds a shared lock on the one that it uses.
 */
#include <sys/file.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <md5.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "tool-proc/launch/etc.h"
#include "tool-proc/launch/path.h"
#include "tool-proc/relay/streams.h"

#define PACKAGES "/var/lib/dpkg/status"
#define PACKAGES_MAX (64 * MIB)
#define FILE_MAX (4 * MIB)
#define UNFINISHED "new"

/* These are copied even if they were changed, or there is no dpkg. */
static const char *const always[] = { "localtime", "timezone", "os-release",
	"protocols", "services", "mime.types", "shells", "ssl/openssl.cnf",
	"pki/tls/openssl.cnf", "m2.conf", "maven/m2.conf",
	"maven/logging/simplelogger.properties", "papersize" };

/* The user of a rootless Docker's container is its root. */
char *
etc_passwd(const struct layout *layout)
{
	return xasprintf("%s:x:%u:%u::%s:/bin/sh\n"
			 "root:x:0:0::%s:/bin/sh\n"
			 "nobody:x:65534:65534::/nonexistent:/bin/false\n",
	    layout->user, getuid(), getgid(), layout->home, layout->home);
}

char *
etc_group(const struct layout *layout)
{
	return xasprintf(
	    "%s:x:%u:\nroot:x:0:\nnogroup:x:65534:\n", layout->user, getgid());
}

static void
put_file(int copy, const char *name, struct str content, mode_t mode)
{
	int fd = path_make(copy, name, false) ?
	    openat(copy, name, O_WRONLY | O_TRUNC | O_CLOEXEC) :
	    -1;

	if (fd == -1 || !io_write_all(fd, content) || fchmod(fd, mode) == -1)
		fatal("cannot make the sandbox's /etc/%s: %m", name);
	close(fd);
}

/* With a checksum, only if the content has it. */
static void
copy_file(int copy, const char *name, const struct str *checksum)
{
	char *path = xasprintf("/etc/%s", name);
	char actual[MD5_DIGEST_STRING_LENGTH];
	struct buf content = { 0 };
	struct stat status;

	if (stat(path, &status) == 0 && (status.st_mode & S_IROTH) != 0 &&
	    path_read("/etc", name, FILE_MAX, &content) &&
	    (checksum == NULL ||
		str_is(*checksum,
		    MD5Data((const uint8_t *)buf_text(&content), content.len,
			actual))))
		put_file(copy, name, buf_str(&content), status.st_mode & 0755);
	buf_free(&content);
	free(path);
}

/* dpkg lists them under "Conffiles:", each as " /etc/NAME MD5 [FLAG]". */
static void
copy_packaged(int copy)
{
	struct buf packages = { 0 };
	struct str rest, line, name, checksum;

	path_read("", PACKAGES, PACKAGES_MAX, &packages);
	rest = buf_str(&packages);
	while (str_split(&rest, '\n', &line)) {
		if (!str_starts(line, " /etc/"))
			continue;
		line = str_slice(line, strlen(" /etc/"), line.len);
		if (str_split(&line, ' ', &name) && path_is_normal(name) &&
		    str_split(&line, ' ', &checksum)) {
			char *text = str_dup(name);

			copy_file(copy, text, &checksum);
			free(text);
		}
	}
	buf_free(&packages);
}

static void
fill(int copy, const char *passwd, const char *group, const char *zone)
{
	/* Programs take the zone's name from the link. */
	bool is_linked = zone != NULL && path_within(zone, "/usr") &&
	    symlinkat(zone, copy, always[0]) == 0;

	copy_packaged(copy);
	for (size_t i = is_linked ? 1 : 0; i < NITEMS(always); i++)
		copy_file(copy, always[i], NULL);
	put_file(copy, "passwd", str_from(passwd), 0644);
	put_file(copy, "group", str_from(group), 0644);
	put_file(copy, "hostname", STR(LAYOUT_HOSTNAME "\n"), 0644);
	put_file(copy, "hosts",
	    STR("127.0.0.1 localhost " LAYOUT_HOSTNAME "\n::1 localhost\n"),
	    0644);
	put_file(copy, "resolv.conf", STR(""), 0644);
	put_file(copy, "ssh/ssh_config", STR(STREAMS_SSH_CONFIG), 0644);
}

/*
 * The boot counts too, since a crash may have left the copy incomplete.  So do
 * declared mounts, whose empty mount points other sessions must not see.
 */
static char *
name_copy(const struct conf *conf, const char *passwd, const char *zone)
{
	struct stat packages = { 0 };
	struct buf facts = { 0 };
	uint64_t hash;

	stat(PACKAGES, &packages);
	path_read("/proc/sys/kernel/random", "boot_id", KIB, &facts);
	buf_printf(&facts, "%s %s %s %jd.%ld", VERSION, passwd,
	    zone != NULL ? zone : "", (intmax_t)packages.st_ctim.tv_sec,
	    packages.st_ctim.tv_nsec);
	for (size_t i = 0; i < conf->mount_count; i++)
		if (path_within(conf->mounts[i].path, "/etc"))
			buf_printf(&facts, " %s", conf->mounts[i].path);
	hash = str_hash(0, buf_str(&facts));
	buf_free(&facts);
	return xasprintf("%016" PRIx64, hash);
}

static int
remove_entry(const char *path, UNUSED const struct stat *status,
    UNUSED int type, UNUSED struct FTW *place)
{
	return remove(path);
}

static void
remove_unused(const char *copies)
{
	DIR *listing = opendir(copies);
	const struct dirent *entry;

	if (listing == NULL)
		return;
	while ((entry = readdir(listing)) != NULL) {
		int copy = entry->d_name[0] != '.' ?
		    path_open_folder(dirfd(listing), entry->d_name) :
		    -1;
		char *path;

		if (copy == -1)
			continue;
		path = xasprintf("%s/%s", copies, entry->d_name);
		if (flock(copy, LOCK_EX | LOCK_NB) == 0)
			nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
		free(path);
		close(copy);
	}
	closedir(listing);
}

void
etc_mount(struct layout *layout)
{
	char *passwd = etc_passwd(layout), *group = etc_group(layout);
	char *zone = realpath("/etc/localtime", NULL);
	char *copies = xasprintf("%s/etc", layout->setup->state);
	char *name = name_copy(layout->conf, passwd, zone);
	char *path = xasprintf("%s/%s", copies, name);
	int all, copy;

	if (layout->setup->state[0] != '/' ||
	    (mkdir(copies, 0700) == -1 && errno != EEXIST) ||
	    (all = path_open_folder(AT_FDCWD, copies)) == -1 ||
	    flock(all, LOCK_EX) == -1)
		fatal("cannot use %s: %m", copies);
	if ((copy = path_open_folder(all, name)) == -1) {
		remove_unused(copies);
		if (mkdirat(all, UNFINISHED, 0755) == -1 ||
		    (copy = path_open_folder(all, UNFINISHED)) == -1)
			fatal("cannot make %s: %m", path);
		fill(copy, passwd, group, zone);
		if (renameat(all, UNFINISHED, all, name) == -1)
			fatal("cannot make %s: %m", path);
	}
	if (flock(copy, LOCK_SH) == -1)
		fatal("cannot lock %s: %m", path);
	close(all);
	mounts_add(&layout->mounts, MOUNT_READ_ONLY, path, "/etc")->origin =
	    ORIGIN_STATE;
	free(passwd);
	free(group);
	free(zone);
	free(copies);
	free(name);
	free(path);
}
