/* agentd-dial's confinement, which agentctl selftest also enters. */
#ifndef SANDBOX_DIAL_H
#define SANDBOX_DIAL_H

/* CONFINE_DIAL, with the resolver's files readable and no others. */
void confine_dial(void);
/* Likewise, in a session where the user may publish a port. */
void confine_dial_to_publish(void);

#endif
