/* agentctl mcp trust: run a server as a session would, show it, and pin it. */
#include <sys/stat.h>

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "agentd/ctl/mcp.h"
#include "agentd/exposure.h"
#include "agentd/secrets.h"
#include "imsg/mcp.h"
#include "lib/base/fields.h"
#include "lib/base/io.h"
#include "sandbox/confine.h"

struct trust {
	struct pin pin;
	struct buf left_out;
	struct buf error;
};

/* Only what is shown is pinned, whatever else agentd-mcp may have sent. */
static void
keep_tools(struct buf *kept, const struct imsg *message)
{
	static const char *const parts[] = { "name", "description", "schema" };
	struct str rest = message->mcp_listed.tools;
	struct field tool;

	while (fields_next(&rest, &tool)) {
		struct str name = fields_string(tool.bytes, "name");
		struct buf item = { 0 };

		if (!mcp_is_tool_name(name) ||
		    mcp_find_tool(buf_str(kept), name).len > 0)
			channel_violation(message, "a bad or repeated name");
		for (size_t i = 0; i < NITEMS(parts); i++) {
			struct str text = fields_string(tool.bytes, parts[i]);

			if (str_has_byte(text, '\0'))
				channel_violation(message, "a NUL");
			fields_add_string(&item, parts[i], text);
		}
		fields_add_object(kept, "", buf_str(&item));
		buf_free(&item);
	}
}

static void
on_listed(void *context, const struct imsg *message)
{
	struct ctl *ctl = context;
	struct trust *trust = ctl->command;

	keep_tools(&trust->pin.tools, message);
	buf_set(&trust->left_out, message->mcp_listed.left_out);
	buf_set(&trust->error, message->mcp_listed.error);
	ctl->phase = CTL_ANSWERED;
}

static const struct handler trust_handlers[MSG_COUNT] = {
	[MSG_notice] = { ctl_notice, ANY_PHASE, MANY },
	[MSG_mcp_listed] = { on_listed, IN(CTL_WAITING), ONCE },
};

static void
on_server_closed(void *context, enum proc_id peer)
{
	struct ctl *ctl = context;

	ctl->lost |= proc_kind(peer) == PROC_MCP;
}

/*
 * A server that is not trusted yet sees an empty repository in the project's
 * place.  It can write there, so the folder is filled only while it is new.
 */
static void
make_stand_in(const char *path)
{
	int folder, head;

	if (mkdir(path, 0700) < 0)
		return;
	if ((folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0 ||
	    mkdirat(folder, ".git", 0700) < 0 ||
	    mkdirat(folder, ".git/objects", 0700) < 0 ||
	    mkdirat(folder, ".git/refs", 0700) < 0 ||
	    (head = openat(folder, ".git/HEAD",
		 O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) < 0 ||
	    !io_write_all(head, STR("ref: refs/heads/main\n")))
		fatal("cannot fill %s: %m", path);
	close(head);
	close(folder);
}

static void
start_server(struct ctl *ctl, const struct conf *conf,
    const struct conf_server *server, const char *folder)
{
	char *stand_in = xasprintf("%s/project", folder);
	struct buf error = { 0 };
	struct secrets secrets;

	places_make_private(&ctl->places, folder);
	if (server->project != ACCESS_NONE)
		make_stand_in(stand_in);
	/*
	 * Trust is for every project, so it may be given from the home folder.
	 */
	if (!exposure_allows_project(ctl->places.project, &ctl->places,
		&ctl->settings, conf, &error))
		places_set_project(&ctl->places, "/project");
	exposure_check_mounts(&ctl->places, &ctl->settings, conf);
	secrets_open(&secrets, conf, false);
	ctl_start(ctl, trust_handlers,
	    (struct launch){ .job = JOB_MCP,
		.procs = P(POLICY) | P(DIAL) |
		    (server->credential_count > 0 ? P(BROKER) : 0),
		.conf = conf,
		.listed = server });
	ctl->hub.server_closed = on_server_closed;
	secrets_send(&secrets, conf, &ctl->hub);
	channel_flush(&ctl->hub, PROC_BROKER);
	buf_free(&error);
	free(stand_in);
}

static void
warn_by_line(
    struct ctl *ctl, const char *name, const char *lead, struct str rest)
{
	struct str line;

	while (str_split(&rest, '\n', &line))
		ctl_warn(
		    ctl, "MCP server %s: %s%.*s", name, lead, STR_ARG(line));
}

static bool
user_agrees(struct ctl *ctl, const char *name, size_t count)
{
	struct buf answer = { 0 };
	bool agrees;

	ctl_printf(ctl, CTL_BOLD,
	    "\nThe model will read these words.  Trust %s, with %zu tool%s? [y/N] ",
	    name, count, count == 1 ? "" : "s");
	agrees = ctl_read_line(ctl, &answer) &&
	    (str_is_nocase(buf_str(&answer), "y") ||
		str_is_nocase(buf_str(&answer), "yes"));
	if (!ctl->terminal)
		ctl_put(ctl, CTL_PLAIN, STR("\n"));
	buf_free(&answer);
	return agrees;
}

static int
decide(struct ctl *ctl, const char *name, const struct pin *old,
    const char *folder)
{
	struct trust *trust = ctl->command;
	struct buf hash = { 0 }, old_hash = { 0 };
	int status = STATUS_OK;

	pin_hash(&hash, &trust->pin);
	pin_hash(&old_hash, old);
	mcp_show_tools(ctl, old, &trust->pin);
	warn_by_line(ctl, name, "left out: ", buf_str(&trust->left_out));
	if (str_equal(buf_str(&hash), buf_str(&old_hash))) {
		ctl_printf(ctl, CTL_PLAIN, "%s is still trusted: pin %s\n",
		    name, hash.ptr);
	} else if (user_agrees(ctl, name, mcp_count_tools(&trust->pin))) {
		pin_save(&trust->pin, folder);
		ctl_printf(
		    ctl, CTL_PLAIN, "%s is trusted: pin %s\n", name, hash.ptr);
	} else {
		ctl_warn(ctl, "nothing was pinned");
		status = STATUS_FAILED;
	}
	buf_free(&hash);
	buf_free(&old_hash);
	return status;
}

int
mcp_trust(
    struct ctl *ctl, const struct conf *conf, const struct conf_server *server)
{
	static struct trust trust;
	char *folder = pin_folder(&ctl->places, conf, server);
	struct pin old = { 0 };
	int status;

	if (pin_load(&old, &ctl->places, conf, server) != NULL)
		pin_load_latest(&old, &ctl->places, server->name);
	pin_describe(&trust.pin.statements, conf, server);
	mcp_show_statements(ctl, &old, &trust.pin);
	ctl_flush(ctl);
	ctl->command = &trust;
	start_server(ctl, conf, server, folder);
	confine_paths(
	    CONFINE_AGENTCTL_FILES, &(struct confine_path){ folder, true }, 1);
	ctl_wait(ctl);
	/* The server is gone before the user reads a word of it. */
	status =
	    ctl_finish(ctl, trust.error.len > 0 ? STATUS_FAILED : STATUS_OK);
	warn_by_line(ctl, server->name, "", buf_str(&trust.error));
	if (status == STATUS_OK)
		status = decide(ctl, server->name, &old, folder);
	pin_free(&old);
	free(folder);
	return status;
}
