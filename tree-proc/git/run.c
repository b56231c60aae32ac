/* Have agentd-door run git, with the rights of one side. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/path/normal.h"
#include "lib/text/utf8.h"
#include "sandbox/confine.h"
#include "tree-proc/git/private.h"

#define QUICK_SECONDS 30
#define SLOW_SECONDS 600
#define ERROR_SHOWN 300

/* Never the user's PATH: a wrapper there could not run, confined as it is. */
static const char *const programs[] = { "/usr/bin/git", "/bin/git",
	"/usr/local/bin/git", "/run/current-system/sw/bin/git" };

/* Nothing could start these anyway, but git would stop at the failure. */
static const char *const overrides[] = { "core.hooksPath=/dev/null",
	"core.fsmonitor=false", "core.commitGraph=false",
	"core.quotePath=false", "log.showSignature=false", "pack.threads=1",
	"core.warnAmbiguousRefs=false" };

struct command {
	struct buf arguments, environment, folder, readable, writable;
};

static bool
is_there(const char *folder, const char *name, unsigned type)
{
	char *path = xasprintf("%s%s", folder, name);
	struct stat status;
	bool found =
	    stat(path, &status) == 0 && (status.st_mode & S_IFMT) == type;

	free(path);
	return found;
}

/* The nearest folder with a .git, from the project up; or NULL. */
static char *
find_top(const char *project)
{
	char *top = xstrdup(project), *slash;

	while (!is_there(top, "/.git/HEAD", S_IFREG) &&
	    !is_there(top, "/.git", S_IFREG)) {
		if ((slash = strrchr(top, '/')) == NULL || slash == top) {
			free(top);
			return NULL;
		}
		*slash = '\0';
	}
	return top;
}

static char *
or_null(struct str text)
{
	return text.len > 0 ? str_dup(text) : NULL;
}

bool
git_open(struct tree *tree, struct confine_path *outside)
{
	struct git *git = tree->git = xcalloc(1, sizeof(*git));
	const struct setup *setup = &tree->setup;
	struct imsg answer;

	git->tree = tree;
	child_helper(&git->door, setup, PROC_DOOR);
	for (size_t i = 0; git->program == NULL && i < NITEMS(programs); i++)
		if (is_there("", programs[i], S_IFREG))
			git->program = programs[i];
	if (tree->project >= 0)
		git->top = find_top(setup->project);
	/* Left open, it would let a later message choose what git may write. */
	if (git->program == NULL || tree->project < 0)
		helper_drop(&git->door, "is not needed");
	if (!helper_ask(&git->door,
		IMSG(door_open, .program = str_from(git->program),
		    .project = str_from(setup->project),
		    .home = str_from(setup->home),
		    .store = str_from(setup->store),
		    .workspaces = str_from(setup->workspaces),
		    .environment = setup->environment,
		    .top = str_from(git->top)),
		MSG_door_opened, &answer))
		return false;
	git->top_folder = or_null(answer.door_opened.folder);
	git->top_common = or_null(answer.door_opened.common);
	git->top_objection = or_null(answer.door_opened.objection);
	if (git->top_common == NULL || git->top_objection != NULL)
		return false;
	*outside = (struct confine_path){ git->top_common,
		setup->job != JOB_CHECK &&
		    strcmp(git->top, setup->project) == 0 };
	return !path_within(git->top_common, setup->project);
}

bool
git_fail(struct git *git, const char *format, ...)
{
	struct buf text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buf_vprintf(&text, format, arguments);
	va_end(arguments);
	buf_free(&git->error);
	git->error = text;
	return false;
}

bool
git_lacked_means(const struct git *git)
{
	const char *error = buf_text(&git->error);

	return git->door.fault != NULL ||
	    strstr(error, strerror(ENOSPC)) != NULL ||
	    strstr(error, strerror(EDQUOT)) != NULL ||
	    strstr(error, "Out of diskspace") != NULL;
}

void
git_warn(struct repo *repo, const char *what)
{
	struct git *git = repo->git;
	uint64_t hash =
	    str_hash(str_hash(0, str_from(what)), buf_str(&git->error));

	if (hash != repo->told)
		worker_notice(&git->tree->worker, NOTICE_WARNING,
		    "%s%s%.200s: %s", what, repo->path[0] != '\0' ? " in " : "",
		    repo->path, buf_text(&git->error));
	repo->told = hash;
}

/* The last line that says what is wrong, rather than what to do. */
static struct str
complaint(struct str text)
{
	struct str line, found = str_trim(text);
	bool is_error = false;

	while (str_split(&text, '\n', &line))
		if (str_find(line, STR(GIT_MOUNT_PREFIX)) != STR_NONE)
			continue;
		else if (!is_error && str_starts(line, "error: object ")) {
			found = str_slice(line, strlen("error: "), line.len);
			is_error = true;
		} else if (!is_error && str_starts(line, "fatal: "))
			found = str_slice(line, strlen("fatal: "), line.len);
	return utf8_head(found, ERROR_SHOWN);
}

static bool
ask(struct git *git, const struct imsg *request)
{
	struct imsg answer;

	git->status = -1;
	git->output = STR("");
	if (git->program == NULL)
		return git_fail(git, "git is not installed");
	git->door.wait_ms =
	    (unsigned)request->door_run.seconds * 1000 + HELPER_WAIT_MS;
	if (!helper_ask(&git->door, request, MSG_door_result, &answer))
		return git_fail(git, "agentd-door %s", git->door.fault);
	git->status = (int)(answer.door_result.status & 0xff);
	git->output = answer.door_result.output;
	if (git->status == 0)
		return true;
	if (answer.door_result.error.len == 0)
		return git_fail(git, "git ended with status %d", git->status);
	return git_fail(
	    git, "%.*s", STR_ARG(complaint(answer.door_result.error)));
}

bool
git_read_file(struct git *git, const char *path)
{
	return ask(git,
	    IMSG(door_run, .seconds = QUICK_SECONDS,
		.readable = { path, strlen(path) + 1 },
		.input_file = str_from(path)));
}

static void add(struct buf *, const char *, ...) PRINTF(2, 3);

static void
add(struct buf *list, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	buf_vprintf(list, format, arguments);
	va_end(arguments);
	buf_add_byte(list, '\0');
}

static void
as_user(struct command *command, const struct repo *repo, bool writes)
{
	buf_add_str(&command->environment, repo->git->tree->setup.environment);
	add(&command->environment, "HOME=%s", repo->git->tree->setup.home);
	add(&command->environment, "GIT_DIR=%s/.git", repo->worktree);
	/* The folder of a new repository may not have crossed yet. */
	buf_add_text(&command->folder,
	    repo->has_user ? repo->worktree : repo->git->tree->setup.project);
	add(&command->readable, "/");
	if (writes && repo->common != NULL) {
		add(&command->writable, "%s", repo->common);
		add(&command->writable, "%s", repo->folder);
	}
}

/* A command can swap anything in the workspace for a link, but not its root. */
static void
as_agent(struct command *command, const struct repo *repo, bool writes)
{
	const struct tree *tree = repo->git->tree;
	char *root = xasprintf("%s/%llu/tree", tree->setup.workspaces,
	    (unsigned long long)tree->workspace.number);

	buf_printf(&command->folder, "%s/%s", root, repo->path);
	add(&command->environment, "GIT_DIR=%s/%s", root,
	    repo->agent_folder != NULL ? repo->agent_folder : ".git/none");
	add(&command->environment, "GIT_WORK_TREE=%s", command->folder.ptr);
	add(writes ? &command->writable : &command->readable, "%s", root);
	free(root);
}

static void
as_kept(struct command *command, const struct repo *repo, const char *name)
{
	char *folder = keep_path(repo->git, name != NULL ? name : repo->key);

	buf_add_text(&command->folder, folder);
	add(&command->environment, "GIT_DIR=%s", folder);
	add(&command->readable, "%s", folder);
	add(&command->writable, "%s/objects", folder);
	free(folder);
}

static void
borrow_objects(struct command *command, const struct repo *repo)
{
	struct buf *out = &command->environment;

	if (repo->objects.len == 0)
		return;
	buf_add_str(&command->readable, buf_str(&repo->objects));
	buf_add_text(out, "GIT_ALTERNATE_OBJECT_DIRECTORIES=\"");
	settings_add_quoted(out, str_from(repo->objects.ptr));
	add(out, "\"");
}

/* Writing an index can make git look into a file, through its filter. */
static void
waive_filters(struct command *command, const struct repo *repo)
{
	struct str rest = buf_str(&repo->config.filters), name = STR("lfs");

	do {
		add(&command->arguments, "-c");
		add(&command->arguments, "filter.%s.required=false", name.ptr);
	} while (str_split(&rest, '\0', &name));
}

static void
prepare(struct command *command, const struct repo *repo, const struct run *run)
{
	add(&command->environment, "GIT_NO_REPLACE_OBJECTS=1");
	add(&command->environment, "GIT_OPTIONAL_LOCKS=0");
	add(&command->environment, "GIT_LITERAL_PATHSPECS=1");
	if (run->index != NULL)
		add(&command->environment, "GIT_INDEX_FILE=%s", run->index);
	for (size_t i = 0; !run->plain && i < NITEMS(overrides); i++) {
		add(&command->arguments, "-c");
		add(&command->arguments, "%s", overrides[i]);
	}
	if (run->side == ON_USER_WRITE)
		waive_filters(command, repo);
	if (run->side == ON_USER || run->side == ON_USER_WRITE) {
		as_user(command, repo, run->side == ON_USER_WRITE);
		return;
	}
	add(&command->environment, "GIT_CONFIG_NOSYSTEM=1");
	add(&command->environment, "GIT_ATTR_NOSYSTEM=1");
	if (run->side == ON_KEPT)
		as_kept(command, repo, run->folder);
	else
		as_agent(command, repo, run->side == ON_AGENT_WRITE);
	if (run->input_file != NULL)
		add(&command->readable, "%s", run->input_file);
	if (!run->alone)
		borrow_objects(command, repo);
}

bool
git_run(struct repo *repo, const struct run *run, const char *const *arguments)
{
	struct command command = { 0 };
	bool ok;

	if (run->input.len > 2 * GIT_TEXT_MAX)
		return git_fail(repo->git, "there is too much to check");
	prepare(&command, repo, run);
	for (; *arguments != NULL; arguments++)
		add(&command.arguments, "%s", *arguments);
	ok = ask(repo->git,
	    IMSG(door_run, .seconds = run->slow ? SLOW_SECONDS : QUICK_SECONDS,
		.may_chmod = run->side == ON_USER_WRITE,
		.arguments = buf_str(&command.arguments),
		.environment = buf_str(&command.environment),
		.folder = buf_str(&command.folder),
		.readable = buf_str(&command.readable),
		.writable = buf_str(&command.writable), .input = run->input,
		.input_file = str_from(run->input_file),
		.output_file = str_from(run->output_file)));
	buf_free(&command.arguments);
	buf_free(&command.environment);
	buf_free(&command.folder);
	buf_free(&command.readable);
	buf_free(&command.writable);
	return ok;
}
