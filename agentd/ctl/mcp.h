/* agentctl mcp: what its files share. */
#ifndef AGENTD_CTL_MCP_H
#define AGENTD_CTL_MCP_H

#include "agentd/ctl/ctl.h"
#include "agentd/pin.h"

ctl_command ctl_mcp;

/* mcp_show.c: print how a pin differs from an older one, which may be empty. */
void mcp_show_statements(
    struct ctl *, const struct pin *old, const struct pin *);
void mcp_show_tools(struct ctl *, const struct pin *old, const struct pin *);
size_t mcp_count_tools(const struct pin *);

/* mcp_trust.c */
int mcp_trust(struct ctl *, const struct conf *, const struct conf_server *);

/* mcp_import.c: append the statements for a file, or else an error.  Pure, but
 * for a look at the paths that the file names. */
bool mcp_import(struct buf *statements, struct str json, struct buf *error);

#endif
