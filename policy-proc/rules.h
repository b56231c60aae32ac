/* Matching rules against one action.  Pure. */
#ifndef POLICY_RULES_H
#define POLICY_RULES_H

#include "lib/conf/conf.h"
#include "lib/net/url.h"
#include "lib/path/pathfilter.h"
#include "policy-proc/line.h"

/* One thing to be decided.  A call may amount to several. */
struct action {
	enum action_class class;
	struct str path;  /* read, write: normal, and relative; use */
	const char *root; /* read, write: /tmp or a mount, where path starts at
	                     /; or NULL */
	bool is_folder;
	bool empties;                  /* write */
	const struct command *command; /* run; NULL if not analysed */
	const struct authority *at;    /* fetch, connect */
	bool typed;                    /* fetch: the user typed the URL */
	struct str credential;         /* use */
	struct str method;
	struct str server; /* call */
	struct str tool;
};

/* Everything that a verdict depends on, besides the action. */
struct rules {
	const struct conf *conf;
	bool tainted;
};

/* Undo does not cover a mount, so this needs as much as a command does. */
bool rules_writes_mount(const struct action *);
/* The last rule of that list which matches, or NULL. */
const struct conf_rule *rules_last_match(
    const struct rules *, enum pathfilter_list, const struct action *);
/* A permit that the user gave for good, and that matches; or NULL. */
const struct conf_rule *rules_always(
    const struct rules *, const struct action *);
/* Whether some list's last match asks or denies. */
bool rules_object(const struct rules *, const struct action *);
/* Whether the file that is to be read is kept out of the workspace. */
bool rules_hide(const struct conf *, const struct action *);
/* Whether a read rule is in force that binds only the file tools. */
bool rules_limit_reading_by_taint(const struct rules *);
/* Whether a permit names the action's very host, and if asked its port. */
bool rules_name_host(const struct rules *, const struct action *, bool port);
/* The built-in rule against addresses that are not public, if it matches. */
const struct conf_rule *rules_address_guard(
    const struct rules *, const struct action *);
/* A run rule of the system's or the project's, or NULL. */
const struct conf_rule *rules_floor_on_commands(const struct rules *);

/*
 * Append the read or write rules as a filter.  If the user has approved an
 * action, the rules that asked about it permit.
 */
void rules_filter(const struct rules *, enum action_class,
    const struct action *approved, struct buf *);

#endif
