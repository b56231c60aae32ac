/* A log's records as a timeline for people to read. */
#ifndef AGENTD_CTL_TIMELINE_H
#define AGENTD_CTL_TIMELINE_H

#include "agentd/ctl/ctl.h"

struct timeline {
	struct ctl *ctl;
	char day[16]; /* of the last record shown */
	int64_t turns;
	int64_t calls;
	int64_t cost;
	bool estimated;
};

void timeline_add(struct timeline *, const struct imsg *record);
void timeline_end(struct timeline *); /* the totals */

#endif
