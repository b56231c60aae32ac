/* agentd-git: parses git's files for agentd-tree. */
#include "imsg/helper.h"
#include "imsg/tree_helpers.h"
#include "parse-proc/git/git.h"

static void
on_parse(const struct imsg *request)
{
	struct str bytes = request->git_parse.bytes;
	struct buf names = { 0 };
	bool understood = false, plain = false;

	switch (request->git_parse.kind) {
	case GIT_INDEX:
		understood = git_index(&names, bytes);
		break;
	case GIT_CONFIG:
		understood = git_config(&names, &plain, bytes);
		break;
	case GIT_FILE:
		understood = git_file(&names, bytes);
		break;
	case GIT_HEAD:
		understood = git_head(&names, bytes);
		break;
	}
	helper_answer(request,
	    IMSG(git_facts, .understood = understood, .is_plain = plain,
		.names = buf_str(&names)));
	buf_free(&names);
}

int
main(void)
{
	return helper_serve(PROC_GIT, on_parse);
}
