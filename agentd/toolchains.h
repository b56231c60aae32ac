/*
 * The user's own toolchains, found on the host before any sandbox starts.
 *
 * The result is a list of fields, all strings, which goes to the children in
 * their setup.  Only "names" and "venv" do not repeat.
 *
 *	names		what was found, for people: "rustup, cargo, uv"
 *	mount		a path to show read-only; it may lead through links
 *	hide		a real path within one of those, which is masked
 *	program		a file to put on PATH by itself
 *	path		a folder of the user's PATH, in order
 *	bin		a folder for the end of PATH
 *	variable	NAME=VALUE; a value that starts with "~/" is in the home
 *	venv		the active virtual environment, if it is in the project
 */
#ifndef AGENTD_TOOLCHAINS_H
#define AGENTD_TOOLCHAINS_H

#include "agentd/places.h"
#include "lib/conf/conf.h"

#define TOOLCHAINS_MOUNTS_MAX 128

void toolchains_find(struct buf *, const struct places *, const struct conf *);

/* Whether the sandbox gets the variable that names a toolchain's root. */
enum toolchain_export {
	EXPORT_NEVER, /* the tool also writes there, so it keeps its default */
	EXPORT_IF_SET,
	EXPORT_ALWAYS
};

/*
 * Lists are of globs with spaces between.  "~/" is the home folder, "%/" is
 * $XDG_DATA_HOME, and any other relative path is within the root.
 */
struct toolchain {
	const char *name;
	/* Its root is at each of these that exists. */
	const char *variable;
	const char *places;
	/* And above any folder of PATH, if this is there. */
	const char *marker;
	/* What is mounted.  With none, the whole root, if it has the marker. */
	const char *parts;
	const char *installs; /* those within it that may hold credentials */
	const char *bins;     /* for PATH, if the user's has none of it */
	const char *programs; /* that need no file but themselves */
	const char *sets;     /* NAME=VALUE */
	enum toolchain_export export;
};

/* Each ends with a NULL name. */
extern const struct toolchain toolchains_table[];
extern const char *const toolchains_hidden[];

#endif
