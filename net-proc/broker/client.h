/* The broker's clients: each makes one request, and gets one reply. */
#ifndef NET_BROKER_CLIENT_H
#define NET_BROKER_CLIENT_H

#include <sys/queue.h>

#include "imsg/channel.h"
#include "net-proc/broker/use.h"

#define CLIENTS_MAX 256
#define CLIENTS_ACTIVE_MAX 32 /* being decided or forwarded; the rest wait */

/*
 * A client goes through these in order, except that it is PERMITTED or
 * CONNECTED, depending on whether policy's or dial's message comes first.  A
 * bad request, a refusal or a failure takes it straight to CLIENT_CLOSING.
 */
enum client_phase {
	CLIENT_NONE,       /* the message names no client that exists */
	CLIENT_HEAD,       /* its request line and headers are being read */
	CLIENT_QUEUED,     /* it waits until fewer clients are active */
	CLIENT_DECIDING,   /* agentd-policy has been asked */
	CLIENT_PERMITTED,  /* it has the permit, and waits for the socket */
	CLIENT_CONNECTED,  /* it has the socket, and waits for the permit */
	CLIENT_FORWARDING, /* the request goes upstream and the reply back */
	CLIENT_CLOSING     /* only its output is left to write */
};

struct broker {
	struct hub hub;
	struct http *http;
	struct vault vault;
	TAILQ_HEAD(, client) clients; /* the oldest first */
	size_t count;
	size_t active;
	uint64_t last_id;
};

/* The phase of the client that a message names. */
unsigned client_phase(void *broker, const struct imsg *);
/* The handlers of broker_client, use_permit, socket and refusal. */
imsg_handler client_on_new, client_on_permit, client_on_socket,
    client_on_refusal;

#endif
