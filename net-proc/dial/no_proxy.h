/* The exceptions to the workstation's proxy.  Pure. */
#ifndef NET_DIAL_NO_PROXY_H
#define NET_DIAL_NO_PROXY_H

#include "lib/net/url.h"

/*
 * Whether a list, as in NO_PROXY, names this destination.  Commas or spaces
 * separate its entries: "*", a domain with all beneath it, or an address, each
 * with an optional port; or an address block.  Any other matches nothing.
 */
bool no_proxy_matches(struct str list, const struct authority *);

#endif
