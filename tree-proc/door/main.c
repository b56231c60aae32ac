/*
 * agentd-door: runs the system's git for agentd-tree, which can start no
 * program itself.  The door looks at nothing that git reads or writes.  Its
 * first message fixes what any git may write; each later one narrows that.
 */
#include <link.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "tree-proc/door/door.h"

#define READ_SIZE (256 * KIB)

static void
answer(const struct imsg *message)
{
	struct buf frame = { 0 };

	imsg_encode(&frame, PROC_DOOR, PROC_TREE, message);
	io_write_all(STDIN_FILENO, buf_str(&frame));
	buf_free(&frame);
}

/* The system's programs share one loader, so ours is git's. */
static int
find_loader(struct dl_phdr_info *self, size_t size UNUSED, void *context)
{
	struct door *door = context;

	for (size_t i = 0; i < self->dlpi_phnum; i++)
		if (self->dlpi_phdr[i].p_type == PT_INTERP)
			door->loader = xstrdup(/* NOLINTNEXTLINE */
			    (const char *)(self->dlpi_addr +
				self->dlpi_phdr[i].p_vaddr));
	return 1;
}

static void
on_open(struct door *door, const struct imsg *request)
{
	struct confine_path paths[DOOR_SYSTEM_PATHS + 5];
	struct location found = { 0 };
	size_t count;

	door->program = str_dup(request->door_open.program);
	dl_iterate_phdr(find_loader, door);
	confine_privileges();
	if (request->door_open.top.len > 0)
		door_locate(door, request, &found);
	count = door_system_paths(paths);
	/* The user's configuration can include a file from anywhere. */
	paths[count++] = (struct confine_path){ "/", false };
	paths[count++] =
	    (struct confine_path){ request->door_open.project.ptr, true };
	paths[count++] =
	    (struct confine_path){ request->door_open.store.ptr, true };
	paths[count++] =
	    (struct confine_path){ request->door_open.workspaces.ptr, true };
	if (found.objection == NULL && found.common != NULL &&
	    str_equal(request->door_open.top, request->door_open.project))
		paths[count++] = (struct confine_path){ found.common, true };
	confine_for_program(
	    CONFINE_DOOR, paths, count, door->program, door->loader);
	answer(IMSG(door_opened, .folder = str_from(found.folder),
	    .common = str_from(found.common),
	    .objection = str_from(found.objection)));
	free(found.folder);
	free(found.common);
}

static void
on_run(const struct door *door, const struct imsg *request)
{
	struct door_result result = { 0 };

	door_run(door, request, &result);
	answer(IMSG(door_result, .status = (uint64_t)result.status,
	    .output = buf_str(&result.output),
	    .error = buf_str(&result.error)));
	buf_free(&result.output);
	buf_free(&result.error);
}

int
main(void)
{
	static struct door door;
	struct buf frame = { 0 };
	ssize_t count;

	/* If the supervisor dies, agentd-tree still has work to store. */
	signal(SIGTERM, SIG_IGN);
	while ((count = read(STDIN_FILENO, buf_reserve(&frame, READ_SIZE),
		    READ_SIZE)) > 0) {
		struct imsg request;
		struct str rest;
		const char *error = "a message out of turn";
		enum imsg_result result;

		buf_commit(&frame, (size_t)count);
		rest = buf_str(&frame);
		result =
		    imsg_decode(&rest, PROC_TREE, PROC_DOOR, &request, &error);
		if (result == IMSG_PARTIAL)
			continue;
		if (result == IMSG_BAD ||
		    (request.type == MSG_door_open) != (door.program == NULL))
			fatal("only agentd starts this program: it got %s",
			    error);
		if (request.type == MSG_door_open)
			on_open(&door, &request);
		else
			on_run(&door, &request);
		buf_free(&frame);
	}
	buf_free(&frame);
	return STATUS_OK;
}
