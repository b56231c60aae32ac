/*
 * The read or write rules, in a form that can be sent to a process that walks
 * the project.  Within each list the last match wins; the strictest list wins.
 */
#ifndef LIB_PATH_PATHFILTER_H
#define LIB_PATH_PATHFILTER_H

#include "lib/base/buf.h"
#include "lib/conf/classes.h"

enum pathfilter_list {
	PATHFILTER_RULES, /* if none matches, the fallback decides */
	PATHFILTER_SYSTEM_FLOOR,
	PATHFILTER_PROJECT_FLOOR,
	PATHFILTER_LISTS
};

/*
 * Building: begin in an empty buf, then add each list's rules in order.  With
 * NAMED_NONE, pattern is as for ignore_pattern_covers().  A class that is not
 * one of paths, such as NAMED_TRUNCATE, matches nothing.
 */
void pathfilter_begin(struct buf *, enum verdict fallback);
void pathfilter_add(struct buf *, enum pathfilter_list, enum verdict,
    enum named_class, struct str pattern);

struct conf;

/* Build the filter of a class's rules, less those that need taint. */
void pathfilter_from_conf(struct buf *, const struct conf *, enum action_class);

/* Whether a list takes the rules of this enum conf_layer. */
bool pathfilter_has_layer(enum pathfilter_list, unsigned layer);

/* Whether one such rule matches a path. */
bool pathfilter_rule_matches(
    enum named_class, struct str pattern, struct str path, bool is_folder);

struct pathfilter;

/* NULL if the bytes are malformed or empty.  They are copied. */
struct pathfilter *pathfilter_load(struct str);
void pathfilter_free(struct pathfilter *);

/*
 * path is normal and relative to the project.  A later rule may permit a file
 * in a folder that is denied.  Both are safe from several threads.
 */
enum verdict pathfilter_decide(
    const struct pathfilter *, struct str path, bool is_folder);
/* The same without the fallback: what no rule matches is permitted. */
enum verdict pathfilter_by_rule(
    const struct pathfilter *, struct str path, bool is_folder);
/* Whether a rule matches it, and the verdict is permit. */
bool pathfilter_permits_by_rule(
    const struct pathfilter *, struct str path, bool is_folder);

#endif
