/* agentctl mcp: list, show, trust and import MCP servers. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "agentd/ctl/mcp.h"
#include "lib/base/io.h"
#include "sandbox/confine.h"

#define IMPORT_MAX (4 * MIB)

static int
list(struct ctl *ctl, const struct conf *conf)
{
	struct pin pins[SERVERS_MAX] = { 0 };
	const char *untrusted[SERVERS_MAX];

	for (size_t i = 0; i < conf->server_count; i++)
		untrusted[i] =
		    pin_load(&pins[i], &ctl->places, conf, &conf->servers[i]);
	confine(CONFINE_AGENTCTL);
	for (size_t i = 0; i < conf->server_count; i++) {
		const struct conf_server *server = &conf->servers[i];
		size_t count = mcp_count_tools(&pins[i]);

		ctl_printf(ctl, CTL_PLAIN, "%s\t%s\t", server->name,
		    server->url != NULL ? "http" : "stdio");
		if (untrusted[i] != NULL)
			ctl_printf(ctl, CTL_YELLOW, "%s\n", untrusted[i]);
		else
			ctl_printf(ctl, CTL_PLAIN, "trusted, with %zu tool%s\n",
			    count, count == 1 ? "" : "s");
		pin_free(&pins[i]);
	}
	if (conf->server_count == 0)
		ctl_warn(ctl, "no MCP server is configured; see agentd-mcp(7)");
	return STATUS_OK;
}

static int
show(struct ctl *ctl, const struct conf *conf, const struct conf_server *server)
{
	struct pin pin = { 0 }, none = { 0 };
	const char *untrusted = pin_load(&pin, &ctl->places, conf, server);
	char *folder = pin_folder(&ctl->places, conf, server);
	struct buf hash = { 0 };

	confine(CONFINE_AGENTCTL);
	if (untrusted != NULL)
		pin_describe(&pin.statements, conf, server);
	mcp_show_statements(ctl, &none, &pin);
	mcp_show_tools(ctl, &none, &pin);
	pin_hash(&hash, &pin);
	if (untrusted != NULL)
		ctl_printf(ctl, CTL_YELLOW,
		    "\nNot started, since %s; run: agentctl mcp trust %s\n",
		    untrusted, server->name);
	else
		ctl_printf(
		    ctl, CTL_PLAIN, "\npin %s\nfolder %s\n", hash.ptr, folder);
	buf_free(&hash);
	pin_free(&pin);
	free(folder);
	return STATUS_OK;
}

static int
import(struct ctl *ctl, const char *path)
{
	struct buf file = { 0 }, statements = { 0 }, error = { 0 };
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		fatal_status(STATUS_USAGE, "%s: %m", path);
	confine_paths(CONFINE_AGENTCTL_FILES, NULL, 0);
	if (!io_read_all(fd, &file, IMPORT_MAX))
		fatal_status(STATUS_USAGE, "%s: %m", path);
	if (mcp_import(&statements, buf_str(&file), &error))
		ctl_put(ctl, CTL_PLAIN, buf_str(&statements));
	else
		ctl_warn(ctl, "%s: %s", path, buf_text(&error));
	buf_free(&file);
	buf_free(&statements);
	return error.len > 0 ? STATUS_USAGE : STATUS_OK;
}

int
ctl_mcp(struct ctl *ctl)
{
	static struct conf conf;
	struct str command = str_from(ctl->arguments[0]);
	const char *name = ctl->arguments[1];
	const struct conf_server *server;

	if (name != NULL && str_is(command, "import"))
		return import(ctl, name);
	if (name == NULL ?
		!str_is(command, "list") :
		!str_is(command, "show") && !str_is(command, "trust"))
		fatal_status(STATUS_USAGE,
		    "usage: agentctl mcp list | show NAME | trust NAME | import FILE");
	settings_load(&ctl->settings, &ctl->places, &conf);
	if (name == NULL)
		return list(ctl, &conf);
	if ((server = conf_server(&conf, str_from(name))) == NULL) {
		ctl_warn(ctl,
		    "no MCP server is named \"%s\"; agentctl mcp list shows them",
		    name);
		return STATUS_USAGE;
	}
	return str_is(command, "show") ? show(ctl, &conf, server) :
					 mcp_trust(ctl, &conf, server);
}
