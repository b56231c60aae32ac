/* The names of verdicts and classes. */
#include "lib/conf/classes.h"

#define FILES (1U << CLASS_READ | 1U << CLASS_WRITE)
#define HOSTS (1U << CLASS_FETCH | 1U << CLASS_CONNECT)
#define RUN (1U << CLASS_RUN)

static const struct {
	const char *name;
	unsigned actions;
	const char *meaning;
} named_classes[NAMED_COUNT] = {
	[NAMED_NONE] = { "", 0, "" },
	[NAMED_SECRET_FILES] = { "@secret-files", FILES,
	    "a file that holds secrets" },
	[NAMED_HOST_RUN] = { "@host-run", FILES,
	    "a file that the host would run" },
	[NAMED_TRUNCATE] = { "@truncate", 1U << CLASS_WRITE,
	    "emptying an existing file" },
	[NAMED_NON_PUBLIC] = { "@non-public", HOSTS,
	    "an address that is not public" },
	[NAMED_MUTATING] = { "@mutating", 1U << CLASS_USE,
	    "a request other than GET or HEAD" },
	[NAMED_PRIVILEGE] = { "@privilege", RUN,
	    "a tool that gains privileges" },
	[NAMED_CONTAINERS] = { "@containers", RUN, "a container client" },
	[NAMED_DISK] = { "@disk", RUN, "formatting or writing to a disk" },
	[NAMED_ETC] = { "@etc", RUN, "writing to /etc" },
	[NAMED_SYSTEM] = { "@system", RUN,
	    "controlling the system or its services" },
	[NAMED_FORK_BOMB] = { "@fork-bomb", RUN, "a fork bomb" },
	[NAMED_REMOVE_ROOT] = { "@remove-root", RUN,
	    "recursive removal of /, the home folder or .." },
	[NAMED_GIT_FORCE] = { "@git-force", RUN,
	    "a git command that discards work" },
	[NAMED_REMOVE_ALL] = { "@remove-all", RUN,
	    "recursive removal of . or *" },
	[NAMED_OPEN_PERMISSIONS] = { "@open-permissions", RUN,
	    "making files world-writable or setuid" },
	[NAMED_PIPE_TO_SHELL] = { "@pipe-to-shell", RUN,
	    "a download piped into a shell" },
	[NAMED_NETWORK_CLIENTS] = { "@network-clients", RUN,
	    "a network client under \"network bridge\"" },
	[NAMED_PYPI] = { "@pypi", HOSTS, "the Python Package Index" },
	[NAMED_NPM] = { "@npm", HOSTS, "the npm registry" },
	[NAMED_CRATES] = { "@crates", HOSTS, "the registry of Rust crates" },
	[NAMED_GO] = { "@go", HOSTS, "the Go module proxy" },
	[NAMED_MAVEN] = { "@maven", HOSTS, "Maven Central and Gradle plugins" },
	[NAMED_GITHUB] = { "@github", HOSTS, "GitHub" },
};

const char *
verdict_name(enum verdict verdict)
{
	static const char *const names[] = { "none", "permit", "ask", "deny" };

	return names[verdict];
}

const char *action_class_name(enum action_class class)
{
	static const char *const names[] = { "read", "write", "run", "fetch",
		"connect", "use", "call", "none" };

	return names[class];
}

const char *
named_class_name(enum named_class named)
{
	return named_classes[named].name;
}

const char *
named_class_meaning(enum named_class named)
{
	return named_classes[named].meaning;
}

unsigned
named_class_actions(enum named_class named)
{
	return named_classes[named].actions;
}
