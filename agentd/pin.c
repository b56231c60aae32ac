/* Reading and writing the pins of MCP servers. */
#include <sys/stat.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agentd/pin.h"
#include "lib/base/fields.h"
#include "lib/base/io.h"
#include "lib/text/redact.h"

#define MAGIC "agentd-mcp-pin 1\n"
#define PIN_MAX (4 * MIB - KIB) /* within the bound of mcp_pin */
#define SHORT_HASH 16           /* bytes */

static const char *const parts[] = { "name", "description", "schema" };

static void
add_hash(struct buf *out, struct str bytes, size_t size)
{
	unsigned char hash[crypto_hash_sha256_BYTES];

	crypto_hash_sha256(hash, (const unsigned char *)bytes.ptr, bytes.len);
	buf_add_hex(out, hash, size);
}

static void
add_line(struct buf *out, const char *form, const char *word, const char *more)
{
	buf_printf(out, "%s ", form);
	conf_quote(out, str_from(word));
	buf_printf(out, "%s%s\n", more[0] != '\0' ? " " : "", more);
}

static void
spell(
    struct buf *out, const struct conf *conf, const struct conf_server *server)
{
	buf_add_text(out, server->url != NULL ? "url " : "command");
	buf_add_str(out, str_from(server->url));
	for (size_t i = 0; server->command[i] != NULL; i++) {
		buf_add_byte(out, ' ');
		conf_quote(out, str_from(server->command[i]));
	}
	buf_add_byte(out, '\n');
	if (server->project != ACCESS_NONE)
		add_line(out, "project",
		    server->project == ACCESS_WRITABLE ? "writable" :
							 "read-only",
		    "");
	for (size_t i = 0; i < server->mount_count; i++)
		add_line(out, "mount", server->mounts[i].path,
		    server->mounts[i].writable ? "writable" : "");
	for (size_t i = 0; i < server->connect_count; i++)
		buf_printf(out, "connect %s\n",
		    server->connects[i].named != NAMED_NONE ?
			named_class_name(server->connects[i].named) :
			server->connects[i].pattern);
	/* A value may be a secret. */
	for (size_t i = 0; i < server->env_count; i++) {
		buf_printf(
		    out, "env %s, whose value's hash is ", server->env[i].name);
		add_hash(out, str_from(server->env[i].value), SHORT_HASH);
		buf_add_byte(out, '\n');
	}
	for (size_t i = 0; i < server->credential_count; i++)
		add_line(out, "credential", server->credentials[i],
		    conf_credential(conf, str_from(server->credentials[i]))
			->url);
}

/* The name of the pin's folder covers what this leaves out. */
void
pin_describe(
    struct buf *out, const struct conf *conf, const struct conf_server *server)
{
	struct buf statements = { 0 };

	spell(&statements, conf, server);
	redact_well_known(out, buf_str(&statements));
	buf_free(&statements);
}

char *
pin_folder(const struct places *places, const struct conf *conf,
    const struct conf_server *server)
{
	struct buf statements = { 0 }, path = { 0 };

	spell(&statements, conf, server);
	buf_printf(&path, "%s/mcp/%s/", places->state, server->name);
	add_hash(&path, buf_str(&statements), SHORT_HASH);
	buf_free(&statements);
	return path.ptr;
}

static void
encode(struct buf *out, const struct pin *pin)
{
	struct str rest = buf_str(&pin->tools);
	struct field tool;

	buf_add_text(out, MAGIC);
	buf_add_counted(out, buf_str(&pin->statements));
	while (fields_next(&rest, &tool))
		for (size_t i = 0; i < NITEMS(parts); i++)
			buf_add_counted(
			    out, fields_string(tool.bytes, parts[i]));
}

static bool
decode(struct pin *pin, struct str file)
{
	struct cursor cursor = { .rest = file };

	if (!str_is(cursor_bytes(&cursor, sizeof(MAGIC) - 1), MAGIC))
		return false;
	buf_set(&pin->statements, cursor_counted(&cursor));
	while (!cursor.failed && cursor.rest.len > 0) {
		struct buf tool = { 0 };

		for (size_t i = 0; i < NITEMS(parts); i++)
			fields_add_string(
			    &tool, parts[i], cursor_counted(&cursor));
		fields_add_object(&pin->tools, "", buf_str(&tool));
		buf_free(&tool);
	}
	return !cursor.failed && pin->tools.len <= PIN_MAX;
}

/* False with errno set. */
static bool
read_pin(struct pin *pin, const char *folder)
{
	char *path = xasprintf("%s/pin", folder);
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	int error = fd < 0 ? errno : EINVAL;
	struct buf file = { 0 };
	bool good;

	pin_free(pin);
	good = fd >= 0 && io_read_all(fd, &file, PIN_MAX) &&
	    decode(pin, buf_str(&file));
	if (!good)
		pin_free(pin);
	if (fd >= 0)
		close(fd);
	buf_free(&file);
	free(path);
	errno = error;
	return good;
}

bool
pin_load_latest(struct pin *pin, const struct places *places, const char *name)
{
	char *parent = xasprintf("%s/mcp/%s", places->state, name);
	DIR *folders = opendir(parent);
	const struct dirent *entry;
	struct buf latest = { 0 };
	double latest_time = 0;
	bool found;

	while (folders != NULL && (entry = readdir(folders)) != NULL) {
		char *path = xasprintf("%s/pin", entry->d_name);
		struct stat status;
		double time;

		if (fstatat(dirfd(folders), path, &status, 0) == 0 &&
		    (time = (double)status.st_mtim.tv_sec +
			    (double)status.st_mtim.tv_nsec / 1e9) >
			latest_time) {
			latest_time = time;
			buf_truncate(&latest, 0);
			buf_printf(&latest, "%s/%s", parent, entry->d_name);
		}
		free(path);
	}
	found = latest.len > 0 && read_pin(pin, latest.ptr);
	if (folders != NULL)
		closedir(folders);
	buf_free(&latest);
	free(parent);
	return found;
}

const char *
pin_load(struct pin *pin, const struct places *places, const struct conf *conf,
    const struct conf_server *server)
{
	char *folder = pin_folder(places, conf, server);
	struct pin other = { 0 };
	const char *why;

	if (read_pin(pin, folder))
		why = NULL;
	else if (errno != ENOENT)
		why = "its pin is unreadable, damaged or of a later agentd";
	else if (pin_load_latest(&other, places, server->name))
		why = "its statements have changed since it was trusted";
	else
		why = "it is not trusted yet";
	pin_free(&other);
	free(folder);
	return why;
}

void
pin_save(const struct pin *pin, const char *folder)
{
	char *path = xasprintf("%s/pin", folder);
	char *next = xasprintf("%s.%d", path, (int)getpid());
	int fd = open(
	    next, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
	struct buf file = { 0 };

	encode(&file, pin);
	if (fd < 0 || !io_write_all(fd, buf_str(&file)) || fsync(fd) < 0 ||
	    renameat(AT_FDCWD, next, AT_FDCWD, path) < 0)
		fatal("%s: %m", path);
	close(fd);
	buf_free(&file);
	free(next);
	free(path);
}

void
pin_hash(struct buf *out, const struct pin *pin)
{
	struct buf file = { 0 };

	encode(&file, pin);
	add_hash(out, buf_str(&file), crypto_hash_sha256_BYTES);
	buf_free(&file);
}

void
pin_free(struct pin *pin)
{
	buf_free(&pin->statements);
	buf_free(&pin->tools);
}
