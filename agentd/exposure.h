/* Keeping credentials, engines and agentd's own files out of the sandbox. */
#ifndef AGENTD_EXPOSURE_H
#define AGENTD_EXPOSURE_H

#include "agentd/settings.h"

/* Exit with 2 if the project or a mount would bring one of them in. */
void exposure_check(
    const struct places *, const struct settings *, const struct conf *);
void exposure_check_mounts(
    const struct places *, const struct settings *, const struct conf *);
/* The same for one path.  error begins empty, and gets the reason. */
bool exposure_allows_project(const char *path, const struct places *,
    const struct settings *, const struct conf *, struct buf *error);
bool exposure_allows_mount(const struct conf_mount *, const struct places *,
    const struct settings *, const struct conf *, struct buf *error);
/* The system's rule that keeps this real path from the model, or NULL. */
const struct conf_rule *exposure_system_hides(
    const struct conf *, const char *path);

/* Call say with a sentence for each setting that weakens a promise. */
void exposure_weakenings(const struct conf *,
    void (*say)(void *context, const char *text), void *context);

#endif
