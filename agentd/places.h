/* Where things are on the host. */
#ifndef AGENTD_PLACES_H
#define AGENTD_PLACES_H

#include "lib/path/normal.h"

#define SYSTEM_CONF "/etc/agentd.conf"
#define PROJECT_ID_DIGITS 32

/* Absolute paths.  None of them is made here. */
struct places {
	char *home;
	char *config;       /* $XDG_CONFIG_HOME/agentd */
	char *state;        /* $XDG_STATE_HOME/agentd */
	char *sessions;     /* state/sessions */
	char *libexec;      /* ../libexec/agentd, from this executable */
	char *project;      /* with no link in it */
	char *project_id;   /* hex; a hash of the project's first path */
	char *folder;       /* where commands start, within it; or NULL */
	char *repository;   /* a top above it, if the user has yet to choose */
	char *store;        /* state/stores/project_id */
	char *workspaces;   /* state/workspaces/project_id */
	char *homes;        /* state/homes/project_id */
	char *private_home; /* within that, once home_prepare() has made it */
	char *rules; /* state/rules/project_id: what "always" has added */
};

/* Everything, with this folder, or else the current one, as the project. */
void places_init(struct places *, const char *project);
/* Change the project to this resolved path, which need not exist. */
void places_set_project(struct places *, const char *project);
/* Use the store and workspaces that a project had under another path. */
void places_set_store(struct places *, const char *project_id);
/* Make a folder of the state, and any parents, private to the user. */
void places_make_private(const struct places *, const char *folder);
/* Make any folder and its parents, with mode 700.  False with errno set. */
bool path_make_folders(const char *);

/* An absolute path with its links resolved, as far as it exists. */
char *path_resolve(const char *);

#endif
