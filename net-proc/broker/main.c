/*
 * agentd-broker: the only holder of the configured credentials.  It adds one to
 * a request from the sandbox if agentd-policy permits that use.
 */
#include <stdlib.h>

#include "imsg/child.h"
#include "lib/base/secret.h"
#include "lib/net/http.h"
#include "net-proc/broker/client.h"
#include "sandbox/confine.h"

static const struct handler handlers[MSG_COUNT] = {
	[MSG_broker_client] = { client_on_new, ANY_PHASE, MANY },
	[MSG_use_permit] = { client_on_permit,
	    IN(CLIENT_DECIDING) | IN(CLIENT_CONNECTED), MANY },
	[MSG_socket] = { client_on_socket,
	    IN(CLIENT_DECIDING) | IN(CLIENT_PERMITTED), MANY },
	[MSG_refusal] = { client_on_refusal,
	    IN(CLIENT_DECIDING) | IN(CLIENT_PERMITTED), MANY },
};

static void
take_secret(
    struct vault *vault, const struct conf *conf, const struct imsg *message)
{
	const struct conf_credential *named =
	    conf_credential(conf, message->secret.name);
	struct str secret;
	char *what;

	if (named == NULL || vault->count == conf->credential_count)
		channel_violation(message, "no such credential");
	what = xasprintf("credential %s's file %s", named->name, named->file);
	secret = secret_read(message->fd, what);
	if (secret.len < SECRET_REDACT_MIN)
		fatal_status(STATUS_USAGE,
		    "%s holds fewer than %d bytes, too few to scrub from replies; use a longer secret",
		    what, SECRET_REDACT_MIN);
	if (!credential_init(
		&vault->credentials[vault->count++], named, secret))
		channel_violation(message, "its URL is not https");
	free(what);
}

static void
take_secrets(struct broker *broker, const struct conf *conf)
{
	struct imsg message;

	broker->vault.credentials =
	    xcalloc(conf->credential_count + 1, sizeof(struct credential));
	for (;;) {
		if (!channel_receive(&broker->hub, PROC_AGENTD, &message))
			exit(STATUS_PEER);
		if (message.type == MSG_secrets_end)
			return;
		if (message.type != MSG_secret)
			channel_violation(&message, "in place of a secret");
		take_secret(&broker->vault, conf, &message);
	}
}

static void
send_fingerprint(struct hub *hub, struct str secret, struct str key)
{
	struct fingerprint print = secret_fingerprint(secret, key);

	if (secret.len > 0)
		SEND(hub, PROC_POLICY, fingerprint, .length = print.length,
		    .rolling = print.rolling, .hash = print.hash);
}

int
main(void)
{
	static struct broker broker;
	struct setup setup;
	struct conf conf;

	child_init(&broker.hub, &setup, &conf, PROC_BROKER, handlers, &broker);
	broker.hub.phase = client_phase;
	TAILQ_INIT(&broker.clients);
	broker.vault.token = str_from(setup.token);
	take_secrets(&broker, &conf);
	broker.http = http_new(broker.hub.base);
	http_trust(broker.http, conf.ca_file);
	confine(CONFINE_BROKER);

	for (size_t i = 0; i < broker.vault.count; i++) {
		const struct credential *one = &broker.vault.credentials[i];

		send_fingerprint(&broker.hub, one->secret, setup.hash_key);
		send_fingerprint(&broker.hub,
		    buf_str(&one->forms[CREDENTIAL_PASSWORD]), setup.hash_key);
	}
	SEND(&broker.hub, PROC_POLICY, fingerprints_end, 0);
	return hub_loop(&broker.hub);
}
