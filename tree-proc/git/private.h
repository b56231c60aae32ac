/*
 * What the files of this folder share.  Each repository has three states: the
 * user's, the agent's, and the base, on which the two last agreed.
 *
 * agentd-tree parses none of git's binary formats.  agentd-door runs git on
 * one of these sides:
 *
 *	user	the user's git folder.  It is given only checked names and ids.
 *	agent	the workspace's.  It can do no more than a command could, and
 *		all that it says is hostile.
 *	kept	a quarantine in the session's store, with our own configuration.
 *		It checks the agent's objects, and can write nothing else.
 */
#ifndef TREE_GIT_PRIVATE_H
#define TREE_GIT_PRIVATE_H

#include "tree-proc/tree.h"

#define GIT_MOUNT_PREFIX "/run/agentd-git" /* of the user's objects */
#define GIT_TEXT_MAX (64 * MIB)
#define GIT_KEY_SIZE 33
/* In a git folder that we made in an ignored one: its refs as we left them. */
#define GIT_MADE_FILE "agentd-made"

/*
 * Names and values, sorted.  A ref has an object's id, or the name of another
 * ref.  So has HEAD.  The other names are below.
 */
struct state {
	struct pair {
		char *name, *value;
	} * pairs;
	size_t count, room;
};

#define STATE_STASH "STASH"         /* agent: ids, the oldest first */
#define STATE_REMOVED "REMOVED"     /* agent: the whole folder is deleted */
#define STATE_IGNORED "IGNORED"     /* agent: it is in an ignored folder */
#define STATE_NEW "NEW"             /* base: the user had no repository */
#define STATE_CONTESTED "CONTESTED" /* base: both sides moved HEAD */

/* A list of these is three fields for each, and each field ends in NUL. */
struct update {
	struct str name, old, new; /* empty: absent */
};

/* What crosses as one, or not at all. */
struct item {
	struct buf refs; /* changes; one is HEAD's if it goes with the index */
	struct buf staged; /* changes, from and to "MODE ID" */
	enum {
		ITEM_REFS,
		ITEM_NEW,
		ITEM_REMOVAL
	} kind;
	bool whole;          /* the files go with it */
	bool by_itself;      /* it goes with the files of an ignored folder */
	struct buf touched;  /* if whole: the files */
	struct buf held;     /* the paths in it that need the user */
	struct buf versions; /* every change to those */
	bool needs_naming;   /* something besides those does */
	struct buf reason;   /* why it needs the user; or empty */
	struct buf obstacle; /* why it could not cross when it was tried */
	struct buf links;    /* the submodules whose commits it names */
	/* Under another name, since the user moved the ref too. */
	bool is_aside;
	size_t commit_count;
	uint64_t lost_count; /* commits that a branch would no longer have */
	struct buf summary, details;
	/* The details lack a held path, so no question covers it. */
	bool is_cut;
	bool crossed, mentioned;
};

struct git_config {
	uint64_t stamp;
	bool known;
	struct buf files;    /* to be watched */
	struct buf paths;    /* what it would run or include */
	struct buf hooks;    /* folders */
	struct buf harmless; /* as a configuration file */
	/* The part of that which is not the repository's. */
	struct buf personal;
	struct buf filters;  /* the names of those that the workspace lacks */
	struct buf excludes; /* the path of core.excludesFile */
	bool has_lfs, is_sha256, is_sparse;
};

/* Lists in a buf have a NUL after each item.  Paths in them are absolute. */
struct repo {
	struct git *git;
	char *path; /* within the project */
	char key[GIT_KEY_SIZE];
	char *worktree;
	char *prefix; /* of the project, in the repository above it; or NULL */
	bool ignored, removed;
	uint64_t told; /* the hash of the last warning */

	bool has_user;
	char *folder, *common; /* the user's git folders, if they can be used */
	struct buf objects; /* the user's folder of them, and its alternates */
	uint64_t mounted;   /* the inode of that folder, if it is mounted */
	bool lfs_is_mounted;
	struct git_config config;
	struct state user;
	uint64_t user_stamp;
	char *turn_head; /* the user's HEAD when the turn began */
	struct buf tracked;
	const char **tracked_paths;
	size_t tracked_count;
	uint64_t tracked_stamp;

	bool has_base;
	struct state base;
	uint64_t base_stamp, base_index_stamp; /* the user's, at that time */
	uint64_t config_hash;                  /* of the workspace's file */
	/* The stamp of the configuration that it is from. */
	uint64_t configured;
	uint64_t hidden_told; /* the hash of the hidden files that were named */

	char *agent_folder; /* within the workspace; NULL if it has none */
	struct state agent;
	uint64_t agent_stamp, agent_index_stamp;
	bool agent_is_read;
	struct buf staged; /* changes from the base's index to the agent's */

	/* What git_look() found. */
	bool user_busy, agent_busy, switched;
	uint64_t look_stamp;
	struct state whole, stashed, parked; /* by path within the repository */
	struct state origins; /* by path within the project; see stash.c */

	/* What the store has. */
	bool is_kept;
	bool is_unstored;   /* the workspace has more, for want of means */
	uint64_t kept_turn; /* when the earliest of it was first kept */
	uint64_t kept_hash;
	struct state kept_base, kept;
	struct buf kept_staged;

	uint64_t plan_stamp;
	struct item *items;
	size_t item_count;
};

struct git {
	struct tree *tree;
	struct helper door;
	const char *program; /* NULL if the machine has no git */
	/* The .git of the project or above it, as the door found it. */
	char *top, *top_folder, *top_common, *top_objection;
	struct repo **repos; /* sorted by path */
	size_t count;
	struct repo *above;
	uint64_t settings_hash; /* of the sandbox's system-wide file */
	uint64_t offered;       /* the hash of the last offer */
	bool in_turn;
	bool kept_is_loaded;
	struct buf crossed; /* lines for the next account */

	/* Of the last run.  output lasts until the next. */
	int status;
	struct str output;
	struct buf error;
};

/* run.c */
enum git_side {
	ON_USER,
	ON_USER_WRITE,
	ON_AGENT,
	ON_AGENT_WRITE,
	ON_KEPT
};

struct run {
	enum git_side side;
	struct str input;
	const char *input_file, *output_file;
	const char *index;  /* in place of the side's own */
	const char *folder; /* ON_KEPT: in place of the repository's own */
	bool alone;         /* without the user's objects */
	bool slow;
	bool plain; /* with the configuration just as it is */
};

/* The arguments end in NULL.  True if git exits with 0; else error is set. */
bool git_run(struct repo *, const struct run *, const char *const *arguments);
#define RUN(repo, run, ...) \
	git_run(repo, run, (const char *const[]){ __VA_ARGS__, NULL })
#define ON(...) (&(struct run){ .side = __VA_ARGS__ })
/* Set output to a file that may be out of agentd-tree's own reach. */
bool git_read_file(struct git *, const char *path);
/* Set error.  False. */
bool git_fail(struct git *, const char *format, ...) PRINTF(2, 3);
/* Whether the last failure was for want of space, or of the door. */
bool git_lacked_means(const struct git *);
/* Tell the user what could not be done and, from error, why; but only once. */
void git_warn(struct repo *, const char *what);

/* files.c.  Failure is false or -1, with errno set. */
void list_add(struct buf *, struct str);
bool list_has(struct str list, struct str item);
/* Open a folder by a normal path, following no link. */
int files_open(int at, const char *path, bool make);
bool files_exist(const char *folder, const char *name);
void files_remove_empty(int at, const char *path);
bool files_read(int at, const char *path, struct buf *);
bool files_write(int at, const char *path, struct str);
enum copy {
	COPY_DATED,   /* keep its time */
	COPY_DURABLE, /* it is on disk afterwards */
	COPY_LFS      /* likewise, and its name must be its SHA-256 */
};
bool files_copy(int from, int to, const char *path, enum copy);
/* Copy what the second folder lacks, to that depth. */
bool files_fill(int from, int to, const char *path, unsigned depth, enum copy);
bool files_copy_all(int from, const char *name, int to, const char *new_name);
uint64_t files_size(int at, const char *path, unsigned depth);
/*
 * Go on from an earlier stamp.  It differs once the file, or any in it, does.
 */
uint64_t files_stamp(uint64_t, int at, const char *name, unsigned depth);
#define BLOB_ABSENT "absent"
#define BLOB_UNKNOWN "unknown"
/* The id that git would give a small file, if no filter changed it. */
void files_add_blob_id(struct buf *, int root, struct str path);

/* state.c */
const char *state_get(const struct state *, struct str name); /* or "" */
#define STATE(state, name) state_get(state, str_from(name))
void state_set(struct state *, struct str name, struct str value);
void state_copy(struct state *, const struct state *);
void state_free(struct state *);
void state_encode(struct buf *, const struct state *);
void state_decode(struct state *, struct str);
/* The id of HEAD's commit, or "". */
const char *state_commit(const struct state *);
/* Add a line for each id that it names, with this before it. */
void state_add_ids(struct buf *, const struct state *, const char *mark);
/* Add a change for each branch and tag that differs. */
void state_compare(struct buf *, const struct state *, const struct state *);
bool state_read(struct repo *, enum git_side, struct state *);
bool state_set_head(struct repo *, enum git_side, struct str value);
bool is_id(struct str);
bool is_empty_blob(struct str entry);
bool is_shared_ref(struct str); /* a branch or tag, with a sound name */
bool is_tree_path(struct str);
void update_add(struct buf *, struct str name, struct str old, struct str new);
bool update_next(struct str *list, struct update *);
/* The same for what diff-tree -z prints. */
bool update_parse(struct buf *, struct str);

/* repos.c */
struct repo *repos_get(struct git *, struct str path);
/* Add the gate's places, and look at where each side's git folder is. */
void repos_update(struct git *);
void repo_locate(struct repo *);
/* The innermost that holds a path, which becomes relative to it; or NULL. */
struct repo *repos_holding(struct git *, struct str *path);
/* Whether the read rules keep its .git from the model. */
bool repo_is_hidden(const struct repo *);
bool repo_read_user(struct repo *);
bool repo_read_agent(struct repo *);
/* The same without asking, for a git folder that has just been made. */
void repo_assume_agent(struct repo *);
uint64_t repo_index_stamp(const struct repo *, enum git_side);
int repo_open_user(const struct repo *, bool common);
int repo_open_agent(const struct repo *);
/* Its folder beside the workspace, which has the base. */
int repo_open_base(const struct repo *, bool make);
char *repo_base_path(const struct repo *, const char *name);
bool repo_load_base(struct repo *);
bool repo_save_base(struct repo *);
void repo_add_path(struct buf *, const struct repo *, struct str path);

/* config.c */
void config_update(struct repo *);
void config_free(struct git_config *);

/* settings.c: pure. */
void settings_add_harmless(struct buf *, struct str key, struct str value);
/* For use between double quotes. */
void settings_add_quoted(struct buf *, struct str);
void settings_add_format(struct buf *, bool is_sha256, bool is_bare);
bool settings_is_command(struct str key, struct str value);
/* Add to a list each word of a command that could name a file. */
void settings_add_words(struct buf *, struct str command);

/* index.c */
bool index_read_tracked(struct repo *);
bool index_read_staged(struct repo *);
/* Leave only the changes whose old entry, or else new one, that side has. */
bool index_filter(
    struct repo *, enum git_side, struct buf *changes, bool backward);
bool index_change(struct repo *, enum git_side, struct str, bool backward);
void index_keep_sparse(struct repo *, struct str changes, bool backward);

/* inward.c */
bool inward_make(struct repo *);
bool inward_take_index(struct repo *);
/* The base takes the user's index, and the agent's stays as it is. */
bool inward_take_base_index(struct repo *);
bool inward_configure(struct repo *, int git_folder);
void inward_configure_all(struct git *);
bool inward_add_objects(struct repo *, int git_folder);
/* Set refs and HEAD in the workspace. */
bool inward_set(struct repo *, struct str changes);
void inward_remove(struct repo *);

/* follow.c */
/* A name for the agent's side of a ref that the user has moved too. */
void follow_aside(
    struct buf *, const struct repo *, struct str name, struct str value);

/* look.c */
void look_at(struct repo *);
/* "A rebase" or the like, if one is under way; or NULL. */
const char *look_operation(int git_folder);
bool look_is_busy(const struct repo *, enum git_side);
void look_note_head(struct repo *);
/* Set touched to the files of a switch or rewrite, if that is what it is. */
bool look_for_switch(struct repo *, enum git_side, const struct state *base,
    const struct state *agent, struct state *touched);

/* Add the paths that differ, for each line of "COMMIT [PARENT]". */
bool look_for_differences(
    struct repo *, enum git_side, struct str lines, struct state *);

/* stash.c */
void stash_look(struct repo *);
/* For each change, before it crosses.  within is relative to the repository. */
bool stash_holds(struct repo *, struct str path, struct str within);

/* keep.c */
char *keep_path(const struct git *, const char *name);
int keep_open(const struct git *, const char *name, bool make);
bool keep_store(struct repo *);
bool keep_save(struct repo *);
void keep_load(struct git *);
void keep_drop(struct repo *);
/* Add a line for each object that these changes lead to. */
void keep_add_wanted(struct buf *, struct str refs, struct str staged);

/* lfs.c */
/* The id in a pointer file, or the empty string. */
struct str lfs_pointer(struct str content);
bool lfs_keep(struct repo *, const char *folder, int kept);
/* Set blobs to the content of each of these, or of any, that is small. */
bool lfs_read_small(
    struct repo *, struct run, struct str ids, struct state *blobs);

/* plan.c */
bool plan_make(struct repo *);
/* After some items have crossed, the others still hold. */
void plan_renew(struct repo *);
void plan_free(struct repo *);
/* List the branches that the user's worktrees have checked out. */
bool plan_checked_out(struct repo *, struct buf *);

/* inspect.c */
void inspect_item(struct repo *, struct item *);
/* Whether we made it, and it has no commit or ref of the user's. */
bool inspect_is_as_made(struct repo *);
/* The item needs the user, whatever paths are named. */
void inspect_object(struct item *, const char *format, ...) PRINTF(2, 3);
/* Add the lines that choose its new commits, if it moves any ref. */
void inspect_add_range(struct buf *, const struct repo *, const struct item *);

/* summary.c */
void summary_make(struct repo *, struct item *);
const char *summary_name(struct str ref);

/* cross.c */
bool cross_item(struct repo *, struct item *);

#endif
