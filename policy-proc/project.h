/* The project's .agentd.conf, which agentd-conf parses and which only tightens.
 */
#ifndef POLICY_PROJECT_H
#define POLICY_PROJECT_H

#include "imsg/helper.h"
#include "lib/conf/conf.h"

/* Apply the file's text.  On failure an inert message is appended to error. */
bool project_restrict(
    struct conf *, struct helper *parser, struct str text, struct buf *error);

#endif
