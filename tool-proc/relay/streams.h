/*
 * The host side of the sandbox's proxy.  Each connection that a command makes
 * is a stream: the runner opens it, policy decides it, dial connects it, and
 * its bytes are relayed here without being read.
 */
#ifndef TOOL_RELAY_STREAMS_H
#define TOOL_RELAY_STREAMS_H

#include "imsg/child.h"
#include "imsg/runner.h"

/* Where the configuration's ca-file, if any, is mounted in the sandbox. */
#define STREAMS_CA_FILE "/run/agentd-ca.pem"

/*
 * ssh reads no proxy variable.  This is /etc/ssh/ssh_config in the host image.
 */
#define STREAMS_SSH_CONFIG                               \
	"Match exec \"printenv https_proxy\"\n"          \
	"\tProxyCommand " RUNNER_PATH " connect %h %p\n" \
	"\tStrictHostKeyChecking accept-new\n"

struct conf_rule;
struct streams;

struct streams *streams_new(
    struct hub *, const struct conf *, const struct setup *);

/*
 * Fill in runner_setup.  proxy says what the runner listens for, and stays
 * empty if nothing.  environment gains the placeholders and the variables that
 * name ca-file; the runner adds those that hold its ports.
 */
void streams_setup(
    const struct streams *, struct buf *proxy, struct buf *environment);

/* A socket or a refusal, or one of the runner's messages about a stream. */
void streams_message(struct streams *, const struct imsg *);

/* Relay a client of a published port.  False if there is no room for now. */
bool streams_accept(struct streams *, int listener, unsigned port);

/* The port of the host's own localhost that the rule permits, or NULL. */
const struct authority *streams_local_permit(const struct conf_rule *);

/* The session is ending: close and log every stream that is still open. */
void streams_free(struct streams *);

#endif
