/* Light Markdown styling of a reply as it streams in. */
#ifndef AGENTD_TERM_MARKDOWN_H
#define AGENTD_TERM_MARKDOWN_H

#include "agentd/term/margin.h"

struct markdown {
	struct margin margin;
	struct buf raw;   /* an unfinished character */
	struct buf inert; /* escaped, and waiting for more to be understood */
	enum style style; /* this line's */
	bool begun;       /* blank lines at the start are dropped */
	bool midline;
	bool fenced;
};

void markdown_begin(struct markdown *, struct screen *);
void markdown_feed(struct markdown *, struct str);
void markdown_end(struct markdown *);

#endif
