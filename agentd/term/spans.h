/*
 * Draw text as agentd-markdown's spans say, trusting none of them.  They can
 * choose among four styles, indent, and leave out Markdown's marks.  They
 * cannot add, drop or move anything else, nor hold it back for long.
 */
#ifndef AGENTD_TERM_SPANS_H
#define AGENTD_TERM_SPANS_H

#include "agentd/term/margin.h"
#include "imsg/spans.h"

struct spans {
	struct margin margin;
	struct buf waiting; /* inert text that no span has covered yet */
	bool midline;       /* some of the text's current line is covered */
};

/*
 * Draw what the answer covers of the waiting text.  False at the first span
 * that breaks the rules, or if too much is left; the rest is then still
 * waiting.
 */
bool spans_draw(struct spans *, struct str answer, bool last);
/* Draw all the waiting text as it is. */
void spans_draw_plain(struct spans *);

#endif
