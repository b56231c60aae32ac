/* Keeping credentials, engines and agentd's own files out of the sandbox. */
#ifndef AGENTD_EXPOSURE_H
#define AGENTD_EXPOSURE_H

#include "agentd/settings.h"

/* Exit with 2 if the project or a mount would bring one of them in. */
void exposure_check(
    const struct places *, const struct settings *, const struct conf *);
void exposure_check_mounts(
    const struct places *, const struct settings *, const struct conf *);

#endif
