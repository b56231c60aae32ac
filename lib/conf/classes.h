/* What rules speak of: verdicts, classes of action, and the named classes. */
#ifndef LIB_CONF_CLASSES_H
#define LIB_CONF_CLASSES_H

/* In rising order of strictness.  Zero never permits. */
enum verdict {
	VERDICT_NONE, /* nothing has decided */
	VERDICT_PERMIT,
	VERDICT_ASK,
	VERDICT_DENY
};

enum action_class {
	CLASS_READ,
	CLASS_WRITE,
	CLASS_RUN,
	CLASS_FETCH,
	CLASS_CONNECT,
	CLASS_USE,
	CLASS_CALL, /* a tool of an MCP server */
	CLASS_NONE  /* a tool that is always permitted */
};

/* What a glob cannot say.  A rule spells it @name, in a pattern's place. */
enum named_class {
	NAMED_NONE,
	NAMED_SECRET_FILES, /* read, write */
	NAMED_HOST_RUN,     /* read, write: files that the host would run */
	NAMED_TRUNCATE,     /* write: emptying an existing file */
	NAMED_NON_PUBLIC,   /* fetch, connect */
	NAMED_MUTATING,     /* use: any method but GET and HEAD */
	/* These are for run. */
	NAMED_PRIVILEGE,
	NAMED_CONTAINERS,
	NAMED_DISK,
	NAMED_ETC,
	NAMED_SYSTEM,
	NAMED_FORK_BOMB,
	NAMED_REMOVE_ROOT,
	NAMED_GIT_FORCE,
	NAMED_REMOVE_ALL,
	NAMED_OPEN_PERMISSIONS,
	NAMED_PIPE_TO_SHELL,
	NAMED_NETWORK_CLIENTS, /* matches only under "network bridge" */
	/* The rest are for fetch and connect; see registries.h. */
	NAMED_PYPI,
	NAMED_NPM,
	NAMED_CRATES,
	NAMED_GO,
	NAMED_MAVEN,
	NAMED_GITHUB,
	NAMED_COUNT
};

#define NAMED_BIT(named) (1U << (named))

const char *verdict_name(enum verdict);           /* "permit" */
const char *action_class_name(enum action_class); /* "read"; "none" */
const char *named_class_name(enum named_class);   /* "@privilege" */
/* A phrase for a verdict's reason: "a tool that gains privileges". */
const char *named_class_meaning(enum named_class);
/* The action classes that it can be used with, as bits. */
unsigned named_class_actions(enum named_class);

#endif
