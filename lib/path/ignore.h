/*
 * Patterns as in gitignore(5).  Every path here is normal and relative to the
 * project: "src/main.c".  The project itself is the empty path.
 */
#ifndef LIB_PATH_IGNORE_H
#define LIB_PATH_IGNORE_H

#include "lib/base/buf.h"

#define IGNORE_FILE_MAX MIB /* lines past this are not read */

/*
 * The ignore files in force in one folder, innermost first.  NULL is the empty
 * stack.  A stack never changes and is counted, so threads may share it.
 */
struct ignore;

/*
 * A new stack: outer, and above it the file with this text, found in folder.
 * The caller keeps its hold on outer, and releases the result as well.
 */
struct ignore *ignore_push(
    struct ignore *outer, struct str folder, struct str text);
struct ignore *ignore_hold(struct ignore *);
void ignore_release(struct ignore *);

/*
 * For walkers, which enter no ignored folder: only the entry itself is judged,
 * not its parents.  ".git" is not special here.
 */
bool ignore_entry(const struct ignore *, struct str path, bool is_folder);

/* One pattern, for rules: does it match the path, or a folder above it? */
bool ignore_pattern_covers(struct str pattern, struct str path, bool is_folder);

#endif
