/* "agentd-runner connect HOST PORT", which is ssh's ProxyCommand. */
#ifndef TOOL_RUNNER_CONNECT_H
#define TOOL_RUNNER_CONNECT_H

/* Returns the exit status. */
int connect_main(const char *host, const char *port);

#endif
