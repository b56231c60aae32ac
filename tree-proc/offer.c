/* Put work that waits to the user.  An approval covers what it showed. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/text/escape.h"
#include "lib/text/utf8.h"
#include "tree-proc/gate/gate.h"
#include "tree-proc/patch.h"

#define BODY_MAX (7 * MIB)
#define SPLIT_MAX 200
#define REASON_MAX (16 * KIB)

struct offer {
	uint64_t id;
	struct buf token; /* git's; or else the rest */
	struct paths paths;
	struct hash digest;
};

struct body {
	struct buf text;
	struct buf notes; /* what a diff cannot say */
};

/* What a build or CI runs, and what says which packages to fetch. */
static const char *const pointed_out[] = { "Makefile", "GNUmakefile", ".mk",
	"CMakeLists.txt", ".cmake", "meson.build", "configure", "configure.ac",
	"build.rs", "setup.py", "setup.cfg", "conftest.py", "tox.ini",
	"noxfile.py", "pom.xml", ".gradle", ".gradle.kts", "gradlew",
	"Dockerfile", "Containerfile", "justfile", "Rakefile", "Jenkinsfile",
	".gitlab-ci.yml", ".travis.yml", "azure-pipelines.yml", "package.json",
	"package-lock.json", "pnpm-lock.yaml", "pyproject.toml", "Pipfile",
	"Cargo.toml", "go.mod", "go.sum", "Gemfile", "composer.json", ".lock",
	".gitmodules" };

static bool
is_pointed_out(struct str path)
{
	for (size_t i = 0; i < NITEMS(pointed_out); i++)
		if (str_ends(path, pointed_out[i]))
			return true;
	return str_starts(path_name(path), "requirements") ||
	    str_starts(path, ".github/") || str_starts(path, ".circleci/") ||
	    str_starts(path, ".ci/");
}

static void
add_node(struct buf *out, const struct node *node)
{
	buf_add_uint(out, node != NULL ? node->kind + 1 : 0, 1);
	if (node != NULL) {
		buf_add_uint(out, node->mode, 2);
		buf_add(out, node->hash.bytes, HASH_BYTES);
	}
}

static struct hash
digest_chosen(const struct changes *waiting)
{
	struct buf bytes = { 0 };
	struct hash digest;

	for (size_t i = 0; i < waiting->count; i++) {
		const struct change *change = &waiting->each[i];

		if (change->chosen) {
			buf_add_counted(&bytes, str_from(change->path));
			add_node(&bytes, change_old(change));
			add_node(&bytes, change_new(change));
		}
	}
	digest = hash_of(buf_str(&bytes));
	buf_free(&bytes);
	return digest;
}

static struct offer *
add_offer(struct tree *tree)
{
	tree->offers = xreallocarray(
	    tree->offers, tree->offer_count + 1, sizeof(struct offer));
	tree->offers[tree->offer_count] =
	    (struct offer){ .id = ++tree->offer_id };
	return &tree->offers[tree->offer_count++];
}

void
offer_withdraw(struct tree *tree)
{
	while (tree->offer_count > 0) {
		struct offer *offer = &tree->offers[--tree->offer_count];

		buf_free(&offer->token);
		paths_free(&offer->paths);
	}
}

static void
emit(void *context, struct str bytes)
{
	struct body *body = context;

	if (body->text.len <= BODY_MAX)
		buf_add_str(&body->text, bytes);
}

static void
omit(void *context, struct str path, const char *what)
{
	struct body *body = context;

	escape_line(&body->notes, path);
	buf_printf(&body->notes, ": %s\n", what);
}

/* Unless files cross by themselves, those that go with a switch are shown. */
static bool
show_whole(struct tree *tree, struct body *body)
{
	struct patch patch = { .tree = tree,
		.brief = true,
		.emit = emit,
		.omit = omit,
		.context = body };
	struct changes shown = { 0 };
	bool ok;

	if (tree->conf.apply == APPLY_ALL || tree->conf.apply == APPLY_SOURCE)
		return true;
	for (size_t i = 0; i < tree->waiting.count; i++)
		if (tree->waiting.each[i].hold == HOLD_WHOLE)
			changes_add(&shown, &tree->waiting.each[i]);
	ok =
	    store_lock(&tree->store, STORE_READ) && patch_write(&patch, &shown);
	store_unlock(&tree->store);
	if (patch.ignored > 0)
		buf_printf(&body->notes, "changes in ignored folders: %llu\n",
		    (unsigned long long)patch.ignored);
	changes_free(&shown);
	return ok;
}

void
offer_git(struct tree *tree, struct str token, const char *title,
    struct str commits, const char *reason)
{
	struct body body = { 0 };

	buf_set(&body.notes, commits);
	if (!show_whole(tree, &body)) {
		explain_failure(
		    tree, "cannot show the work that waits", STR(""));
		explain_warn(tree);
	} else if (body.notes.len + body.text.len > BODY_MAX) {
		worker_notice(&tree->worker, NOTICE_WARNING,
		    "the commits that wait are too large to show in a question");
	} else {
		struct offer *offer = add_offer(tree);

		buf_set(&offer->token, token);
		buf_add_str(&body.notes, buf_str(&body.text));
		worker_send(&tree->worker, PROC_AGENTD,
		    IMSG(offer, .id = offer->id, .is_diff = true,
			.title = str_from(title), .body = buf_str(&body.notes),
			.reason = utf8_head(str_from(reason), REASON_MAX)));
	}
	buf_free(&body.text);
	buf_free(&body.notes);
}

/*
 * The index of the first change past those that are offered as one with this.
 */
static size_t
unit_end(const struct changes *changes, size_t start)
{
	const struct change *first = &changes->each[start];
	struct str unit = { first->path,
		first->hold != HOLD_NONE ? first->unit : first->ignored };
	size_t end = start + 1;

	while (unit.len > 0 && end < changes->count &&
	    changes->each[end].hold == first->hold &&
	    path_under(changes->each[end].path, unit))
		end++;
	return end;
}

/* Name what the diff leaves out, and say what deserves a second look. */
static size_t
annotate(const struct changes *shown, struct body *body, struct buf *reason)
{
	struct mention pointed = { 0 }, held = { 0 };
	size_t units = 0;

	for (size_t i = 0, end; i < shown->count; i = end) {
		const struct change *change = &shown->each[i];
		struct str path = str_from(change->path);

		end = unit_end(shown, i);
		units += end > i + 1 || changes_is_notable(shown, i);
		if (change->old.ignored || change->new.ignored) {
			buf_add_text(&body->notes, "in ignored ");
			account_folder(&body->notes, change, end - i);
			buf_add_byte(&body->notes, '\n');
		} else if (change->hold != HOLD_NONE) {
			mention_add(&held,
			    str_slice(path, 0,
				change->unit > 0 ? change->unit : path.len),
			    holds_reason(change->hold));
		} else if (is_pointed_out(path) &&
		    changes_is_notable(shown, i)) {
			mention_add(&pointed, path, "");
		}
	}
	if (held.count > 0)
		buf_printf(reason, "held: %s", mention_end(&held));
	if (pointed.count > 0)
		buf_printf(reason, "a build, CI or installer will obey: %s",
		    mention_end(&pointed));
	mention_free(&held);
	mention_free(&pointed);
	return units;
}

/* Offer what is chosen, as one question. */
static void
offer_chosen(struct tree *tree, const char *title, bool may_split)
{
	struct body body = { 0 };
	struct patch patch = { .tree = tree,
		.brief = true,
		.emit = emit,
		.omit = omit,
		.context = &body };
	struct changes shown = { 0 };
	struct buf reason = { 0 };
	struct offer *offer;
	size_t units;

	for (size_t i = 0; i < tree->waiting.count; i++)
		if (tree->waiting.each[i].chosen)
			changes_add(&shown, &tree->waiting.each[i]);
	if ((units = annotate(&shown, &body, &reason)) > 0 &&
	    !(store_lock(&tree->store, STORE_READ) &&
		patch_write(&patch, &shown))) {
		explain_failure(
		    tree, "cannot show the work that waits", STR(""));
		explain_warn(tree);
	} else if (body.notes.len + body.text.len > BODY_MAX) {
		worker_notice(&tree->worker, NOTICE_INFO,
		    "the work that waits is too large to show in a question; see its diff, and apply it by name");
	} else if (units > 0) {
		offer = add_offer(tree);
		offer->digest = digest_chosen(&tree->waiting);
		for (size_t i = 0; i < shown.count; i++)
			paths_add(&offer->paths, str_from(shown.each[i].path));
		buf_add_str(&body.notes, buf_str(&body.text));
		worker_send(&tree->worker, PROC_AGENTD,
		    IMSG(offer, .id = offer->id, .is_diff = true,
			.can_split =
			    may_split && units > 1 && units <= SPLIT_MAX,
			.title = str_from(title), .body = buf_str(&body.notes),
			.reason = utf8_head(buf_str(&reason), REASON_MAX)));
	}
	store_unlock(&tree->store);
	changes_free(&shown);
	buf_free(&body.text);
	buf_free(&body.notes);
	buf_free(&reason);
}

/*
 * A conflict, or what the user's own rule denies, is not pressed on the user.
 */
void
offer_waiting(struct tree *tree, bool all)
{
	struct changes *waiting = &tree->waiting;
	bool is_news = false;

	for (size_t i = 0; i < waiting->count; i++) {
		struct change *change = &waiting->each[i];

		change->chosen = change->hold == HOLD_NONE;
		is_news |= change->chosen && change->turn == tree->turn;
	}
	if (is_news && !all)
		offer_chosen(tree, "Apply these changes to your tree?", true);
	for (size_t i = 0; i < waiting->count; i++) {
		struct change *change = &waiting->each[i];

		change->chosen = change->hold != HOLD_NONE &&
		    change->hold < HOLD_RULE &&
		    (all || change->turn == tree->turn);
	}
	offer_chosen(tree, "Let these into your tree?", true);
	git_offer(tree, all);
}

static void
split(struct tree *tree, const struct paths *paths)
{
	struct changes *waiting = &tree->waiting;

	for (size_t i = 0, end; i < waiting->count; i = end) {
		end = unit_end(waiting, i);
		if (!paths_has(paths, str_from(waiting->each[i].path)) ||
		    (end == i + 1 && !changes_is_notable(waiting, i)))
			continue;
		for (size_t j = 0; j < waiting->count; j++)
			waiting->each[j].chosen = j >= i && j < end &&
			    paths_has(paths, str_from(waiting->each[j].path));
		offer_chosen(tree, "Apply this?", false);
	}
}

void
offer_answer(struct tree *tree, uint64_t id, bool splits)
{
	struct changes *waiting = &tree->waiting;
	struct offer offer = { 0 };

	for (size_t i = 0; i < tree->offer_count; i++) {
		if (tree->offers[i].id == id) {
			offer = tree->offers[i];
			tree->offers[i] = (struct offer){ 0 };
		}
	}
	for (size_t i = 0; i < waiting->count; i++)
		waiting->each[i].chosen =
		    paths_has(&offer.paths, str_from(waiting->each[i].path));
	if (offer.token.len > 0) {
		git_accept(tree, buf_str(&offer.token));
	} else if (offer.id == 0 ||
	    !hash_equal(
		&offer.digest, (struct hash[]){ digest_chosen(waiting) })) {
		tree->status = STATUS_FAILED;
		buf_add_text(
		    &tree->error, "that is no longer what waits; see the diff");
	} else if (splits) {
		split(tree, &offer.paths);
	} else {
		waiting_apply(tree);
	}
	buf_free(&offer.token);
	paths_free(&offer.paths);
}
