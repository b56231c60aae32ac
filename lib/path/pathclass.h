/*
 * The named classes of paths.  A path is normal and relative to the project,
 * and case is ignored, as some file systems ignore it.
 */
#ifndef LIB_PATH_PATHCLASS_H
#define LIB_PATH_PATHCLASS_H

#include "lib/base/buf.h"

/*
 * @secret-files.  A folder called .env is a virtual environment, not a secret.
 */
bool pathclass_secret(struct str path, bool is_folder);

/* @host-run: the path, or a folder above it, is one that the host would run. */
bool pathclass_host_run(struct str path);
/* For walkers: the same, but for the entry itself and not the folders above. */
bool pathclass_host_run_entry(struct str path);
/*
 * Whether it is named as a folder, such as .cargo, that can hold such a file.
 */
bool pathclass_host_run_folder(struct str path);
/* Whether it is a .git, or in one. */
bool pathclass_in_git(struct str path);

#endif
