/* agentd-diff: applies edits and compares texts for agentd-tree. */
#include "imsg/helper.h"
#include "lib/tools/edit.h"
#include "parse-proc/diff/compare.h"

static void
on_apply(const struct imsg *request)
{
	struct edit edit = { 0 };
	bool ok = edit_apply(&edit, request->edit_apply.tool,
	    request->edit_apply.target,
	    request->edit_apply.exists != 0 ? &request->edit_apply.old : NULL,
	    request->edit_apply.arguments);

	helper_answer(request,
	    IMSG(edit_result, .removes = ok && edit.removes,
		.content =
		    ok && !edit.removes ? buf_str(&edit.content) : STR(""),
		.error = str_slice(buf_str(&edit.error), 0, MIB)));
	edit_free(&edit);
}

static void
on_compare(const struct imsg *request)
{
	struct buf ranges = { 0 };

	compare_lines(
	    &ranges, request->diff_compare.old, request->diff_compare.new);
	helper_answer(request, IMSG(diff_ranges, .ranges = buf_str(&ranges)));
	buf_free(&ranges);
}

static void
on_request(const struct imsg *request)
{
	if (request->type == MSG_edit_apply)
		on_apply(request);
	else
		on_compare(request);
}

int
main(void)
{
	return helper_serve(PROC_DIFF, on_request);
}
