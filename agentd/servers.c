/* A server runs only if it is pinned, or while agentctl lists its tools. */
#include <stdlib.h>
#include <string.h>

#include "agentd/home.h"
#include "agentd/servers.h"

uint64_t
servers_load(struct server servers[SERVERS_MAX], const struct launch *launch)
{
	const struct conf *conf = launch->conf;
	uint64_t procs = 0;

	if ((launch->procs & P(POLICY)) == 0 || conf == NULL)
		return 0;
	for (unsigned i = 0; i < conf->server_count; i++) {
		struct server *server = &servers[i];
		char *folder, *cache, *name;

		if (launch->job == JOB_MCP &&
		    launch->listed != &conf->servers[i])
			continue;
		server->conf = &conf->servers[i];
		if (launch->job != JOB_MCP &&
		    (server->untrusted = pin_load(&server->pin, launch->places,
			 conf, server->conf)) != NULL)
			continue;
		procs |= launch->job == JOB_MCP ? 0 : P(SCHEMA);
		if (launch->job == JOB_CHECK)
			continue;
		procs |= PEER_BIT(PROC_OF(PROC_MCP, i));
		if (server->conf->url != NULL)
			continue;
		procs |= PEER_BIT(PROC_OF(PROC_MCP_TOOL, i));
		folder = pin_folder(launch->places, conf, server->conf);
		cache = xasprintf("%s/cache", folder);
		name =
		    xasprintf("the home of MCP server %s", server->conf->name);
		server->home = home_keep(launch->places, conf, cache, name);
		server->stand_in = xasprintf("%s/project", folder);
		free(name);
		free(cache);
		free(folder);
	}
	return procs;
}

/* A list of what it gets, so that a new way to widen a sandbox is not on it. */
bool
servers_need(const struct server *server, enum proc_id kind,
    const struct conf_statement *statement)
{
	bool sandboxed = server->conf->url == NULL;

	if (kind == PROC_MCP && sandboxed)
		return false;
	switch (statement->keyword) {
	case CONF_MCP:
		return strcmp(statement->server, server->conf->name) == 0;
	case CONF_CREDENTIAL:
		return server->conf->credential_count > 0;
	case CONF_CA_FILE:
		return true;
	case CONF_ENGINE:
	case CONF_RUNTIME:
	case CONF_IMAGE:
	case CONF_NETWORK:
	case CONF_LIMIT:
	case CONF_LOCK:
	case CONF_UNLOCK:
		return sandboxed;
	default:
		return false;
	}
}

void
servers_announce(struct server servers[SERVERS_MAX], struct hub *hub)
{
	for (unsigned i = 0; i < SERVERS_MAX; i++) {
		struct server *server = &servers[i];
		struct buf hash = { 0 };
		const struct imsg *message;

		if (server->conf == NULL)
			continue;
		if (server->untrusted == NULL)
			pin_hash(&hash, &server->pin);
		message = IMSG(mcp_pin, .server = i, .hash = buf_str(&hash),
		    .tools = buf_str(&server->pin.tools),
		    .untrusted = str_from(server->untrusted));
		channel_send(hub, PROC_POLICY, message);
		channel_send(hub, PROC_OF(PROC_MCP, i), message);
		buf_free(&hash);
		pin_free(&server->pin);
		free(server->home);
		free(server->stand_in);
	}
}
