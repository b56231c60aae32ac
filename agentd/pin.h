/*
 * What the user has trusted of an MCP server: its statements and its tools.
 *
 * STATE/mcp/NAME/HASH/ is named for the statements, so other statements have
 * neither its pin nor its home.  agentd-mcp(7) gives the file's format.
 */
#ifndef AGENTD_PIN_H
#define AGENTD_PIN_H

#include "agentd/places.h"
#include "lib/conf/conf.h"

struct pin {
	struct buf statements; /* one on each line */
	struct buf tools;      /* as in messages.def */
};

/* Append the statements that decide what the server is and may do. */
void pin_describe(
    struct buf *, const struct conf *, const struct conf_server *);
char *pin_folder(
    const struct places *, const struct conf *, const struct conf_server *);

/* Load the server's pin.  Returns NULL, or a phrase on why it has none. */
const char *pin_load(struct pin *, const struct places *, const struct conf *,
    const struct conf_server *);
/* The latest pin of that name, whatever its statements.  False if none. */
bool pin_load_latest(struct pin *, const struct places *, const char *name);
/* Replace the folder's pin, or exit. */
void pin_save(const struct pin *, const char *folder);
/* Append the SHA-256 of the file, in hex. */
void pin_hash(struct buf *, const struct pin *);
void pin_free(struct pin *);

#endif
