/* Published and forwarded ports, and what the user and model hear of them. */
#ifndef TOOL_RELAY_PORTS_H
#define TOOL_RELAY_PORTS_H

#include "tool-proc/relay/streams.h"

struct ports;

/* Once the runner is up: have it listen on each port that is forwarded. */
struct ports *ports_start(
    struct hub *, struct conf *, const struct setup *, struct streams *);
/* If a command found its port taken, say which ones are forwarded. */
void ports_explain(struct ports *, struct str output);
/* A statement, a listener, port_listening or port_failed. */
void ports_message(struct ports *, const struct imsg *);

#endif
