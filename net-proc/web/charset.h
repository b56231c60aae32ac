/* Turning a page's bytes into UTF-8.  Pure. */
#ifndef NET_WEB_CHARSET_H
#define NET_WEB_CHARSET_H

#include "lib/base/buf.h"

#define CHARSET_TRAIL_MIN 0x40

/*
 * What each byte from 0x80 stands for, alone or before a second one; 0 for
 * nothing.  iconv(3) cannot load its modules under confinement, and loading
 * them all beforehand is costly, so tables/generate.c asks it at build time.
 */
struct charset {
	const char *labels; /* in lower case, each between spaces */
	uint16_t single[128];
	const uint16_t (*pairs)[256 - CHARSET_TRAIL_MIN]; /* or NULL */
};

/* Ends with NULL labels.  The first is windows-1252. */
extern const struct charset charset_tables[];

/* The value of charset= in a Content-Type or a tag, or the empty string. */
struct str charset_parameter(struct str);
/* What a meta tag near the start declares, likewise. */
struct str charset_of_html(struct str);

/*
 * Append valid UTF-8.  A byte order mark overrides the label; without either,
 * text that is not UTF-8 is taken for windows-1252.  False if the label is
 * unknown, and was passed over.
 */
bool charset_decode(struct buf *, struct str bytes, struct str label);

#endif
