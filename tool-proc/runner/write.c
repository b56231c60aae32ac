/*
 * The tools that write.  Only the targets that agentd-policy has decided are
 * touched, and all of them are staged before any is changed.
 */
#include <stdlib.h>

#include "lib/base/fields.h"
#include "lib/text/utf8.h"
#include "lib/tools/edit.h"
#include "lib/tools/tools.h"
#include "tool-proc/runner/files.h"
#include "tool-proc/runner/stage.h"

/* A call's report must fit in one result, however many files it names. */
#define REPORT_MAX (16 * KIB)

struct target {
	struct stage stage;
	struct edit edit;      /* its content is freed once it is staged */
	size_t size;           /* of that content */
	struct target *source; /* itself, or the one before if this is a move */
	bool is_moved_away;
};

static const struct str *
old_content(const struct target *target, struct str *store)
{
	*store = buf_str(&target->stage.old);
	return target->stage.exists ? store : NULL;
}

/* Work out the new file.  expect is empty if there was no preview. */
static bool
target_compute(struct target *target, size_t index, struct str expect,
    const struct request *request, struct reply *reply)
{
	struct str path = target->stage.path, old;
	struct edit *edit = &target->edit;
	struct buf state = { 0 };

	edit_expect(&state, old_content(target, &old));
	if (expect.len > 0 && !str_starts(expect, buf_text(&state))) {
		reply_fail_at(reply, path, STAGE_CHANGED);
	} else if (target->source != target && target->stage.exists) {
		reply_fail_at(reply, path,
		    "it exists, and a move replaces no file; delete it first, in a call of its own");
	} else if (!edit_apply(edit, request->tool, index,
		       old_content(target->source, &old), request->arguments)) {
		reply_fail_at(reply, target->source->stage.path, "%s",
		    buf_text(&edit->error));
	} else {
		edit_expect_result(&state, edit);
		if (expect.len > 0 && !str_equal(expect, buf_str(&state)))
			reply_fail_at(reply, path,
			    "the result is not what was previewed; read the file again, and change only a part of it");
	}
	buf_free(&state);
	return reply->outcome == OUTCOME_DONE;
}

static void
target_stage(struct target *targets, size_t index, struct str fields,
    const struct request *request, struct reply *reply)
{
	struct target *target = &targets[index];
	struct str path = fields_string(fields, "path");
	struct str source = fields_string(fields, "source");

	target->source = target;
	if (!str_equal(source, path)) {
		if (index == 0 ||
		    !str_equal(source, targets[index - 1].stage.path))
			fatal("a target's source is not the target before it");
		target->source = &targets[index - 1];
		target->source->is_moved_away = true;
	}
	reply->target = index;
	if (!stage_load(&target->stage, request->project, path, reply) ||
	    !target_compute(
		target, index, fields_string(fields, "expect"), request, reply))
		return;
	if (target->edit.removes)
		stage_prepare_deletion(&target->stage, reply);
	else
		stage_prepare(&target->stage, &target->source->stage,
		    buf_str(&target->edit.content), reply);
	target->size = target->edit.content.len;
	buf_free(&target->edit.content);
	if (index > 0)
		stage_unload(&targets[index - 1].stage);
}

static void
target_report(const struct target *target, struct reply *report)
{
	const struct stage *stage = &target->stage,
			   *source = &target->source->stage;
	const struct edit *edit = &target->edit;
	struct str remarks = buf_str(&edit->remarks), remark;
	struct buf *out = &report->content;

	if (out->len > 0 && !str_ends(buf_str(out), "\n"))
		buf_add_byte(out, '\n');
	if (edit->removes)
		buf_printf(out, "Deleted %.*s.", STR_ARG(stage->path));
	else if (source != stage)
		buf_printf(out, "Moved %.*s to %.*s%s.", STR_ARG(source->path),
		    STR_ARG(stage->path),
		    edit->line > 0 ? ", and edited it" : "");
	else if (edit->replaced == 1)
		buf_printf(out, "Edited %.*s at line %zu.",
		    STR_ARG(stage->path), edit->line);
	else if (edit->replaced > 1)
		buf_printf(out, "Edited %.*s in %zu places, from line %zu.",
		    STR_ARG(stage->path), edit->replaced, edit->line);
	else
		buf_printf(out, "%s %.*s (%zu bytes).",
		    stage->exists ? "Replaced" : "Created",
		    STR_ARG(stage->path), target->size);
	if (!edit->removes && source->exists && source->status.st_nlink > 1)
		reply_remark(report,
		    "the file had %ju hard links; its other names keep the old content",
		    (uintmax_t)source->status.st_nlink);
	while (str_split(&remarks, '\n', &remark))
		reply_remark(report, "%.*s", STR_ARG(remark));
	if (stage->lost_owner)
		reply_remark(report, "its owner or group could not be kept");
}

/* A moved file's old name goes only once it has its new one. */
static void
commit(struct target *targets, size_t count, struct reply *reply)
{
	struct reply report = { 0 };

	for (size_t i = 0; i < count && reply->outcome == OUTCOME_DONE; i++) {
		struct target *target = &targets[i];

		if (target->is_moved_away ||
		    !stage_commit(&target->stage, reply))
			continue;
		target_report(target, &report);
		if (target->source != target)
			stage_commit(&target->source->stage, reply);
	}
	if (reply->outcome != OUTCOME_DONE && report.content.len > 0)
		buf_add_text(
		    &reply->content, "\nBefore that failed, this was done:\n");
	buf_add_str(
	    &reply->content, utf8_head(buf_str(&report.content), REPORT_MAX));
	if (report.content.len > REPORT_MAX)
		reply_remark(reply, "the rest of this list is cut");
	reply_clear(&report);
}

void
files_change(struct reply *reply, const struct request *request)
{
	struct target *targets = xcalloc(TOOL_TARGETS_MAX, sizeof(*targets));
	struct str rest = request->targets;
	struct field field;
	size_t count = 0;

	while (reply->outcome == OUTCOME_DONE && fields_next(&rest, &field)) {
		if (count == TOOL_TARGETS_MAX)
			fatal("a write came with too many targets");
		target_stage(targets, count++, field.bytes, request, reply);
	}
	if (count == 0)
		fatal("a write came with no target");
	for (size_t i = 0; i < count && reply->outcome == OUTCOME_DONE; i++)
		stage_verify(&targets[i].stage, reply);
	if (reply->outcome == OUTCOME_DONE)
		commit(targets, count, reply);
	else if (count > 1 || rest.len > 0)
		reply_remark(reply, "no file was changed");
	/* Backwards, so that a folder is empty when its maker removes it. */
	while (count-- > 0) {
		stage_free(&targets[count].stage);
		edit_free(&targets[count].edit);
	}
	free(targets);
}
