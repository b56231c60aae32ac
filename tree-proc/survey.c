/* Decide, entry by entry, what the host would run. */
#include <errno.h>
#include <string.h>
#include <strings.h>

#include "lib/path/pathclass.h"
#include "tree-proc/repository.h"
#include "tree-proc/survey.h"

#define MEMORY_MAX (16 * MIB)

enum zone {
	ZONE_PLAIN,
	ZONE_HOST_RUN, /* within a folder that the host would run */
	ZONE_GIT_TOP,  /* directly in a .git that commands can write */
	ZONE_GIT       /* further down */
};

struct walk {
	const struct survey *survey;
	struct buf path;
	int error;
};

/* What makes git run programs, in a folder that it takes for a repository. */
static const char *const git_controls[] = { "config", "config.worktree",
	"hooks", "commondir" };
/* What is large there, and only data. */
static const char *const git_data[] = { "objects", "refs", "logs", "lfs" };
/* Last parts of host-run paths whose folder a link could stand in for. */
static const char *const beyond_links[] = { "hooks", "mise" };

/* Plain files that are harmless only in some places, or in some company. */
static const char *const suspects[] = { "HEAD", "objects", "refs", "mise" };

static bool
is_among(const char *name, const char *const *list, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strcasecmp(name, list[i]) == 0)
			return true;
	return false;
}

bool
survey_is_installed(struct str path)
{
	struct str part;

	while (str_split(&path, '/', &part))
		if (str_is(part, "node_modules") ||
		    str_is(part, "site-packages"))
			return true;
	return false;
}

static bool
holds(const struct folder_list *list, const char *name)
{
	size_t len = strlen(name);

	for (size_t i = 0; i < list->count; i++)
		if (list->entries[i].len == len &&
		    strcasecmp(list->entries[i].name, name) == 0)
			return true;
	return false;
}

static bool
is_repository(const struct folder_list *list)
{
	return holds(list, "HEAD") &&
	    (holds(list, "commondir") ||
		(holds(list, "objects") && holds(list, "refs")));
}

static bool
is_denied(const struct walk *walk, unsigned type)
{
	return pathfilter_by_rule(walk->survey->write_filter,
		   buf_str(&walk->path), S_ISDIR(type)) == VERDICT_DENY;
}

static bool
link_leads_to_host_run(struct walk *walk)
{
	bool found = false;

	for (size_t i = 0; i < NITEMS(beyond_links) && !found; i++) {
		size_t len = folder_join(&walk->path, beyond_links[i]);

		found = pathclass_host_run_entry(buf_str(&walk->path)) &&
		    is_denied(walk, S_IFDIR);
		buf_truncate(&walk->path, len);
	}
	return found;
}

/* If a rule lets the model write a file, its folder is checked by file. */
static bool
holds_permitted(struct walk *walk, const struct survey_item *item)
{
	struct folder folder;
	struct folder_list list = { 0 };
	bool found = false;

	if (folder_open(&folder, item->at, item->name))
		folder_list(folder.fd, &list);
	for (size_t i = 0; i < list.count && !found; i++) {
		size_t len = folder_join(&walk->path, list.entries[i].name);

		found = !is_denied(walk, list.entries[i].type);
		buf_truncate(&walk->path, len);
	}
	folder_list_free(&list);
	folder_close(&folder);
	return found;
}

/* Set item->host_run, and return the zone of what the item holds. */
static enum zone
classify(struct walk *walk, struct survey_item *item, enum zone zone,
    bool in_repository)
{
	bool is_folder = S_ISDIR(item->type);

	if (in_repository &&
	    (is_among(item->name, git_controls, NITEMS(git_controls)) ||
		(zone == ZONE_PLAIN && strcasecmp(item->name, "HEAD") == 0))) {
		item->host_run = true;
		return ZONE_HOST_RUN;
	}
	if (zone >= ZONE_GIT_TOP) {
		item->host_run = S_ISLNK(item->type);
		return ZONE_GIT;
	}
	if (item->is_git) {
		item->host_run = !is_folder ||
		    (!walk->survey->git_writable &&
			is_denied(walk, item->type));
		return ZONE_GIT_TOP;
	}
	if (zone == ZONE_HOST_RUN &&
	    !pathclass_host_run(buf_str(&walk->path))) {
		item->host_run = true; /* a bare repository's hook */
		return zone;
	}
	if (zone == ZONE_HOST_RUN ||
	    pathclass_host_run_entry(buf_str(&walk->path))) {
		item->host_run = is_denied(walk, item->type) &&
		    !(is_folder && holds_permitted(walk, item));
		return ZONE_HOST_RUN;
	}
	item->host_run = S_ISLNK(item->type) && link_leads_to_host_run(walk);
	return ZONE_PLAIN;
}

/* Commands run as the same user, so what cannot be opened is shut to them. */
static void
note_failure(struct walk *walk)
{
	if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP &&
	    errno != EACCES && errno != EPERM && errno != ENOTCONN)
		walk->error = errno;
}

static void
remember(struct survey_memory *memory, struct object *folder,
    const struct folder_list *list)
{
	folder->offset = memory->lists.len;
	for (size_t i = 0; i < list->count; i++) {
		const struct folder_entry *entry = &list->entries[i];

		if (!S_ISREG(entry->type) ||
		    pathclass_host_run_entry(
			(struct str){ entry->name, entry->len }) ||
		    is_among(entry->name, git_controls, NITEMS(git_controls)) ||
		    is_among(entry->name, suspects, NITEMS(suspects)))
			folder_list_encode(&memory->lists, entry);
	}
	folder->size = memory->lists.len - folder->offset;
	index_add(&memory->folders, folder);
}

/* List a plain folder, or reuse its remembered entries if it is unchanged. */
static bool
list_plain(const struct survey *survey, int fd, struct folder_list *list)
{
	struct survey_memory *memory = survey->memory;
	uint64_t now = folder_clock();
	struct object folder = { 0 };
	const struct object *known;
	struct file_status status;

	if (!folder_status(fd, "", &status))
		return false;
	memcpy(folder.hash.bytes,
	    (uint64_t[]){
		status.inode, status.born, status.changed, status.modified },
	    HASH_BYTES);
	known = index_find(&memory->folders, &folder.hash);
	if (known != NULL && !survey->thorough) {
		folder_list_decode(list,
		    str_slice(buf_str(&memory->lists), known->offset,
			known->offset + known->size));
		return true;
	}
	if (!folder_list(fd, list))
		return false;
	if (known == NULL && folder_is_settled(status.changed, now))
		remember(memory, &folder, list);
	return true;
}

static void
walk_folder(
    struct walk *walk, int at, const char *name, enum zone zone, unsigned depth)
{
	const struct survey *survey = walk->survey;
	struct folder folder;
	struct folder_list list = { 0 };
	bool repository;

	if (survey->cancel != NULL && *survey->cancel) {
		walk->error = ECANCELED;
		return;
	}
	if (!folder_open(&folder, at, name) ||
	    !(zone == ZONE_PLAIN ? list_plain(survey, folder.fd, &list) :
				   folder_list(folder.fd, &list)))
		note_failure(walk);
	repository = zone == ZONE_GIT_TOP || is_repository(&list);
	for (size_t i = 0; i < list.count; i++) {
		const struct folder_entry *entry = &list.entries[i];
		size_t len = folder_join(&walk->path, entry->name);
		struct survey_item item = { .at = folder.fd,
			.name = entry->name,
			.type = entry->type,
			.is_git = strcasecmp(entry->name, ".git") == 0 };
		enum zone inner = classify(walk, &item, zone, repository);
		bool enter = S_ISDIR(item.type);

		if (enter && depth == FOLDER_DEPTH_MAX) {
			item.host_run = true;
			enter = false;
		} else if (enter && item.is_git && zone == ZONE_PLAIN &&
		    survey->spare_repositories != NULL &&
		    repository_is_plain(
			survey->spare_repositories, folder.fd, item.name)) {
			item.host_run = enter = false;
		}
		if (inner == ZONE_GIT && repository &&
		    is_among(item.name, git_data, NITEMS(git_data)))
			enter = false;
		item.path = buf_str(&walk->path);
		if ((item.host_run || survey->everything) &&
		    !survey->visit(survey->context, &item))
			enter = false;
		if (enter)
			walk_folder(
			    walk, folder.fd, item.name, inner, depth + 1);
		buf_truncate(&walk->path, len);
	}
	folder_list_free(&list);
	folder_close(&folder);
}

/* Visit a target, or the link that stands in for a folder above it. */
static void
walk_target(struct walk *walk, int project, const char *path)
{
	struct survey_item item = { .host_run = true };
	struct file_status status;
	struct folder folder;
	bool found = folder_open_parent(&folder, project, path, &item.name);

	buf_set(&walk->path, str_from(path));
	if (!found && errno == ELOOP) {
		buf_truncate(
		    &walk->path, (size_t)(strchr(item.name, '/') - path));
		found = folder_open_parent(
		    &folder, project, buf_text(&walk->path), &item.name);
	}
	if (found && folder_status(folder.fd, item.name, &status)) {
		item.at = folder.fd;
		item.path = buf_str(&walk->path);
		item.type = status.mode & S_IFMT;
		if (walk->survey->visit(walk->survey->context, &item) &&
		    S_ISDIR(item.type))
			walk_folder(
			    walk, folder.fd, item.name, ZONE_HOST_RUN, 0);
	} else if (errno != ENAMETOOLONG) {
		note_failure(walk);
	}
	folder_close(&folder);
}

bool
survey_project(const struct survey *survey, int project)
{
	struct walk walk = { .survey = survey };
	struct str rest = survey->targets, target;

	if (survey->memory->lists.len +
		survey->memory->folders.count * sizeof(struct object) >
	    MEMORY_MAX) {
		index_free(&survey->memory->folders);
		buf_free(&survey->memory->lists);
	}
	walk_folder(&walk, project, ".", ZONE_PLAIN, 0);
	while (str_split(&rest, '\0', &target))
		walk_target(&walk, project, target.ptr);
	buf_free(&walk.path);
	errno = walk.error;
	return walk.error == 0;
}
