/* agentd-dial's confinement, which agentctl selftest also enters. */
#ifndef SANDBOX_DIAL_H
#define SANDBOX_DIAL_H

/* CONFINE_DIAL, with the resolver's files readable and no others. */
void confine_dial(void);

#endif
