/* The broker's clients: each makes one request, and gets one reply. */
#ifndef NET_BROKER_CLIENT_H
#define NET_BROKER_CLIENT_H

#include <sys/queue.h>

#include "imsg/channel.h"
#include "net-proc/broker/use.h"

#define CLIENTS_MAX 256
#define CLIENTS_ACTIVE_MAX 32 /* being decided or forwarded; the rest wait */

struct broker {
	struct hub hub;
	struct http *http;
	struct vault vault;
	TAILQ_HEAD(, client) clients; /* the oldest first */
	size_t count;
	size_t active;
	uint64_t last_id;
};

/* The handlers of broker_client, socket and refusal. */
imsg_handler client_on_new, client_on_socket, client_on_refusal;

#endif
