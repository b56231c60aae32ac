/*
 * Wildcards.  Matching takes at most pattern length times text length steps,
 * and is safe from several threads.
 */
#ifndef LIB_TEXT_WILD_H
#define LIB_TEXT_WILD_H

#include "lib/base/buf.h"

#define WILD_PATTERN_MAX 4096
/* How many patterns the braces of one may stand for. */
#define WILD_CHOICES_MAX 256

/* '*', '?', [set] and backslash, over bytes; '/' is like any other. */
bool wild_match(struct str pattern, struct str text);
/* Likewise, but only '/' matches '/', and a part that is "**" spans folders. */
bool wild_match_path(struct str pattern, struct str path);
/* What is wrong with a pattern, or NULL.  A wrong one matches nothing. */
const char *wild_error(struct str pattern);
/*
 * For other matchers: test a byte against the element at offset at, which is
 * not a star.  Returns the next element's offset, or 0 if this is malformed.
 */
size_t wild_step(struct str pattern, size_t at, unsigned char, bool *matches);

/*
 * The pattern of glob_files, or grep's include: a path pattern with {a,b}.  It
 * matches at any depth, unless it starts with "./".
 */
struct wild;

/* NULL, with *error set, if it is malformed or past a limit. */
struct wild *wild_compile(struct str pattern, const char **error);
bool wild_test(const struct wild *, struct str relative_path);
void wild_free(struct wild *);

#endif
