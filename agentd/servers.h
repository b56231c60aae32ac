/* Which MCP servers a job starts, and what their processes are told. */
#ifndef AGENTD_SERVERS_H
#define AGENTD_SERVERS_H

#include "agentd/children.h"
#include "agentd/pin.h"

/* One for each of the configuration's servers, in its order. */
struct server {
	const struct conf_server *conf;
	struct pin pin;
	const char *untrusted; /* why, or NULL */
	char *home;            /* its own, which is kept */
	char *stand_in;        /* for the project, while its tools are listed */
};

/* Load the pins.  Returns the PEER_BIT() of each process that they call for. */
uint64_t servers_load(struct server[SERVERS_MAX], const struct launch *);
/* Whether a server's process of this kind gets a statement. */
bool servers_need(
    const struct server *, enum proc_id kind, const struct conf_statement *);
/* Send the pins, once the processes have had their statements; and free. */
void servers_announce(struct server[SERVERS_MAX], struct hub *);

#endif
