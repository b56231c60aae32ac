/* Make a list of changes into a step: record it, and only then carry it out. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "tree-proc/gate/gate.h"
#include "tree-proc/restore.h"

/* The two snapshots of a step, made from its changes in one walk. */
struct builder {
	struct store_writer writer;
	struct position target;
	struct change **each; /* the chosen ones */
	size_t count, next;
	bool ok;
};

static void build_entry(struct builder *, size_t len, struct buf[2]);

static void
build_folder(struct builder *builder, struct str path, struct node *nodes[2])
{
	struct buf listings[2] = { 0 };

	while (builder->next < builder->count &&
	    path_under(builder->each[builder->next]->path, path)) {
		const char *next = builder->each[builder->next]->path;
		size_t start = path.len + (path.len > 0);

		build_entry(
		    builder, start + strcspn(next + start, "/"), listings);
	}
	for (size_t i = 0; i < 2; i++) {
		if (node_is_folder(nodes[i]) && builder->ok)
			builder->ok = store_put(&builder->writer,
			    buf_str(&listings[i]), &nodes[i]->hash);
		buf_free(&listings[i]);
	}
}

/* A folder above a change is as the tree has it now, or is to be made. */
static void
build_entry(struct builder *builder, size_t len, struct buf listings[2])
{
	struct change change = *builder->each[builder->next];
	char *path = str_dup((struct str){ change.path, len });
	struct node *nodes[2];
	struct entry entry;

	if (change.path[len] == '\0') {
		builder->next++;
	} else {
		side_look(&builder->target, path, &entry);
		change.has_old = S_ISDIR(entry.mode);
		change.has_new = true;
		change.old = change.new = (struct node){ .kind = NODE_FOLDER,
			.mode = change.has_old ? entry.mode & FOLDER_MODE_BITS :
						 0755 };
	}
	nodes[0] = change.has_old ? &change.old : NULL;
	nodes[1] = change.has_new ? &change.new : NULL;
	build_folder(builder, str_from(path), nodes);
	for (size_t i = 0; i < 2; i++) {
		if (nodes[i] != NULL) {
			nodes[i]->name = path_name(str_from(path));
			node_encode(&listings[i], nodes[i]);
		}
	}
	free(path);
}

static int
compare_times(const void *left, const void *right)
{
	const struct node *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->modified > b->modified) - (a->modified < b->modified);
}

/* They will all get the present time, yet make must see which was newer. */
static void
order_by_time(struct builder *builder)
{
	struct node **nodes = xcalloc(2 * builder->count + 1, sizeof(void *));
	size_t count = 0;

	for (size_t i = 0; i < builder->count; i++) {
		if (builder->each[i]->has_old)
			nodes[count++] = &builder->each[i]->old;
		if (builder->each[i]->has_new)
			nodes[count++] = &builder->each[i]->new;
	}
	qsort(nodes, count, sizeof(void *), compare_times);
	for (size_t i = 0; i < count; i++)
		nodes[i]->modified = i;
	free(nodes);
}

static bool
build(struct tree *tree, const struct side *target, struct changes *changes,
    struct step *step, size_t *count)
{
	struct builder builder = { .writer.store = &tree->store,
		.target.side = target,
		.each = xcalloc(changes->count + 1, sizeof(void *)) };
	struct hash *snapshots[] = { &step->before, &step->after };
	struct file_status status = { 0 };
	struct node tops[2];

	for (size_t i = 0; i < changes->count; i++) {
		if (changes->each[i].chosen) {
			builder.each[builder.count++] = &changes->each[i];
			if (changes->each[i].turn > step->turn)
				step->turn = changes->each[i].turn;
		}
	}
	order_by_time(&builder);
	builder.ok = folder_status(target->root, "", &status);
	tops[0] = tops[1] = (struct node){ STR("project"), NODE_FOLDER,
		.mode = status.mode & FOLDER_MODE_BITS };
	build_folder(
	    &builder, STR(""), (struct node *[]){ &tops[0], &tops[1] });
	for (size_t i = 0; i < 2; i++) {
		struct buf listing = { 0 };

		node_encode(&listing, &tops[i]);
		builder.ok = builder.ok &&
		    store_put(&builder.writer, buf_str(&listing), snapshots[i]);
		buf_free(&listing);
	}
	side_leave(&builder.target);
	free(builder.each);
	*count = builder.count;
	return store_writer_end(&builder.writer) && builder.ok;
}

static void
note_failure(void *context, enum restore_outcome outcome, struct str path,
    const char *detail UNUSED)
{
	if (outcome == RESTORE_FAILED)
		paths_add(context, path);
}

/*
 * Whether what is there is what was written, and not something that the user
 * has saved since.  If so, the change gets its stamp.
 */
static bool
has_arrived(struct tree *tree, struct position *user, struct change *change,
    uint64_t present)
{
	struct store_writer none = { .store = &tree->store };
	const struct node *new = change_new(change);
	struct entry entry;
	struct node now;
	bool exists;

	if (change->has_new && new->kind == NODE_FILE &&
	    side_look(user, change->path, &entry) &&
	    entry.size == change->new.size &&entry.modified ==
		present + change->new.modified) {
		change->user = entry.stamp;
		return true;
	}
	if (!outward_capture(
		&none, user, change->path, false, &exists, &now, &entry.stamp))
		return false;
	/* A file system may not keep every bit of a mode. */
	if (exists && new != NULL)
		now.mode = new->mode;
	if (!node_same(new, exists ? &now : NULL))
		return false;
	change->user = entry.stamp;
	return true;
}

bool
cross_changes(struct tree *tree, struct changes *changes)
{
	struct position user = { .side = &tree->user };
	struct position agent = { .side = &tree->agent };
	struct paths failed = { 0 };
	struct restore restore = { .store = &tree->store,
		.source = &agent,
		.report = note_failure,
		.context = &failed };
	struct step step = { .kind = STEP_FILES };
	size_t count;
	bool recorded = build(tree, &tree->user, changes, &step, &count) &&
	    (count == 0 ||
		(store_commit(&tree->store) &&
		    account_log(tree, "crossed", changes, true) &&
		    journal_add_step(&tree->journal, &step, count)));
	bool ok = recorded ||
	    explain_failure(tree,
		"cannot record changes for undo, so they do not cross",
		STR(""));

	restore.present = folder_clock() + 1;
	if (ok && count > 0 &&
	    !restore_snapshot(
		&restore, tree->project, &step.before, &step.after))
		ok = explain_failure(tree, "cannot write to the project",
		    str_from(failed.count > 0 ? failed.each[0] : ""));
	for (size_t i = 0; i < changes->count; i++) {
		struct change *change = &changes->each[i];

		if (!change->chosen)
			continue;
		change->chosen = recorded &&
		    has_arrived(tree, &user, change, restore.present);
		if (change->chosen)
			changes_add(&tree->crossed, change);
		else if (change->hold == HOLD_NONE)
			change->hold = ok ? HOLD_CHANGING : HOLD_FAILED;
	}
	side_leave(&user);
	side_leave(&agent);
	paths_free(&failed);
	return ok;
}

bool
cross_back(struct tree *tree, struct changes *changes)
{
	struct paths failed = { 0 };
	struct restore restore = { .store = &tree->store,
		.overwrites = true,
		.present = folder_clock() + 1,
		.report = note_failure,
		.context = &failed };
	struct step step = { 0 };
	size_t count;
	bool ok = (build(tree, &tree->agent, changes, &step, &count) &&
		      restore_snapshot(&restore, tree->workspace.root,
			  &step.before, &step.after)) ||
	    explain_failure(tree,
		"cannot put the work that waits back into the workspace",
		str_from(failed.count > 0 ? failed.each[0] : ""));

	paths_free(&failed);
	return ok;
}

bool
gate_record_git(struct tree *tree, struct str record)
{
	struct store_writer writer = { .store = &tree->store };
	struct step step = { .turn = tree->turn, .kind = STEP_GIT };
	bool ok = turn_open_journal(tree) &&
	    store_lock(&tree->store, STORE_WRITE) &&
	    store_put(&writer, record, &step.before);

	step.after = step.before;
	ok = store_writer_end(&writer) && ok && store_commit(&tree->store) &&
	    journal_add_step(&tree->journal, &step, 1);
	store_unlock(&tree->store);
	return ok ||
	    explain_failure(tree,
		"cannot record commits for undo, so they do not cross",
		STR(""));
}
