/* File names that look the same and are not, such as NFC and NFD. */
#ifndef TOOL_RUNNER_TWIN_H
#define TOOL_RUNNER_TWIN_H

#include "tool-proc/runner/capture.h"

/*
 * name, a part of path, is not in the folder.  If one that looks the same is,
 * fail the reply with its spelling, set errno to EEXIST and return true.
 */
bool twin_explain(int folder, struct str name, struct str path, struct reply *);

#endif
