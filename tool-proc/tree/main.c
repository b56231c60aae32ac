/* agentd-tree: the protocol alone.  It protects and records nothing yet. */
#include <fcntl.h>
#include <unistd.h>

#include "imsg/child.h"
#include "lib/edit.h"
#include "lib/fields.h"
#include "lib/io.h"
#include "lib/tools.h"
#include "sandbox/confine.h"

static int project;

static bool
slurp(const char *path, struct buf *out)
{
	int fd = openat(project, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
	bool ok = fd >= 0 && io_read_all(fd, out, EDIT_FILE_MAX);

	close(fd);
	return ok;
}

static void
on_preview(void *hub, const struct imsg *m)
{
	struct buf file = { 0 }, expect = { 0 };
	struct edit edit = { 0 };
	struct str arguments = m->preview_get.arguments;
	bool exists = slurp(fields_string(arguments, "path").ptr, &file);
	struct str old = buf_str(&file);

	(m->preview_get.tool == TOOL_EDIT_FILE ? edit_replace : edit_write)(
	    &edit, exists ? &old : NULL, arguments);
	edit_expect(&expect, exists ? &old : NULL);
	SEND(hub, PROC_POLICY, preview, .old_size = old.len,
	    .new_size = edit.content.len, .diff = buf_str(&edit.content),
	    .expect = buf_str(&expect), .error = buf_str(&edit.error));
}

static void
on_other(void *hub, const struct imsg *m)
{
	if (m->type == MSG_scan)
		SEND(hub, PROC_POLICY, protect_end, 0);
	if (m->type == MSG_checkpoint_begin)
		SEND(hub, PROC_POLICY, checkpoint_ready, .turn = m->first);
	if (m->type == MSG_checkpoint_end)
		SEND(hub, PROC_POLICY, checkpoint_ended, 0);
	if (m->type == MSG_tree_job)
		SEND(hub, PROC_AGENTD, job_done, 0);
}

static imsg_handler *const handlers[MSG_COUNT] = {
	[MSG_preview_get] = on_preview,
	[MSG_scan] = on_other,
	[MSG_checkpoint_begin] = on_other,
	[MSG_checkpoint_end] = on_other,
	[MSG_sweep] = on_other,
	[MSG_tree_job] = on_other,
};

int
main(void)
{
	struct hub hub;
	struct setup setup;
	struct buf agents = { 0 }, conf = { 0 };

	child_init(&hub, &setup, NULL, PROC_TREE, handlers, &hub);
	project = open(setup.project, O_RDONLY | O_DIRECTORY);
	confine_paths(CONFINE_TREE, &(struct confine_path){ setup.project, false }, 1);
	slurp("AGENTS.md", &agents);
	slurp(".agentd.conf", &conf);
	SEND(&hub, PROC_POLICY, document, DOCUMENT_PROJECT_INSTRUCTIONS, buf_str(&agents));
	SEND(&hub, PROC_POLICY, document, DOCUMENT_PROJECT_CONF, buf_str(&conf));
	return hub_loop(&hub);
}
