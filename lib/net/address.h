/* Which addresses are public.  Nothing here resolves a name. */
#ifndef LIB_NET_ADDRESS_H
#define LIB_NET_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#define ADDRESS_TEXT 46 /* with the NUL */

/* An IPv6 address; an IPv4 one is held in its mapped form, ::ffff:a.b.c.d. */
struct address {
	uint8_t bytes[16];
};

union address_socket {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* A canonical host (lib/net/url.h); false if it is a name. */
bool address_parse(struct address *, const char *host);
bool address_from_sockaddr(struct address *, const struct sockaddr *);
/* Returns the length to give connect(2). */
socklen_t address_to_socket(
    union address_socket *, const struct address *, unsigned port);
bool address_is_ipv4(const struct address *);
void address_format(char text[static ADDRESS_TEXT], const struct address *);

/*
 * NULL if the address is public, or else a word or two for what it is:
 * "loopback", "private", "link-local".  A translated address is judged by the
 * IPv4 address within it.
 */
const char *address_not_public(const struct address *);
bool address_is_loopback(const struct address *);

/*
 * The same for a canonical host, as far as its spelling tells: an address,
 * localhost, or a name beneath localhost.  Any other name counts as public
 * until agentd-dial has resolved it.
 */
const char *address_host_not_public(const char *host);
bool address_host_is_loopback(const char *host);
/* Both are the same address, or both are ways to reach loopback. */
bool address_hosts_are_one(const char *, const char *);

#endif
