/*
 * The one parser of URLs, hosts and host patterns.  It is pure and strict.
 * What it gives back is canonical, so that what is decided is what is dialed.
 *
 * Functions that return a string return NULL on success, or else a constant
 * phrase that says what is wrong, such as "it has no host".
 */
#ifndef LIB_NET_URL_H
#define LIB_NET_URL_H

#include "lib/base/buf.h"

#define URL_MAX 4096 /* as given, and once canonical */
#define URL_HOST_MAX 253

/*
 * A host is a name in lower case with no final dot, or an address as
 * inet_ntop(3) spells it, without brackets.  Every numeric spelling becomes
 * that one, and an IPv4-mapped IPv6 address becomes the IPv4 address.
 */
struct authority {
	char host[URL_HOST_MAX + 1];
	unsigned port;
};

/* An http or https URL, with no user, password or fragment. */
struct url {
	bool tls;
	struct authority at;
	char path[URL_MAX + 1];  /* starts with /, and has no dot segment */
	char query[URL_MAX + 1]; /* empty, or starts with ? */
};

const char *url_parse(struct url *, struct str);
/* A link or a redirect's Location.  The result must not be base itself. */
const char *url_resolve(struct url *, const struct url *base, struct str);
/* Append it.  The text parses to the same URL. */
void url_format(struct buf *, const struct url *);
/* Append scheme://host[:port], leaving out the scheme's own port. */
void url_format_origin(struct buf *, const struct url *);
bool url_same_origin(const struct url *, const struct url *);

/* A host and port that came apart, as in a message.  Brackets are optional. */
const char *authority_set(struct authority *, struct str host, uint64_t port);
/* host[:port].  If default_port is 0, the port must be there. */
const char *authority_parse(
    struct authority *, struct str, unsigned default_port);
/* Append host:port, with brackets around an IPv6 address. */
void authority_format(struct buf *, const struct authority *);
bool authority_equal(const struct authority *, const struct authority *);

/* host, *.domain or *, then an optional :port or :*. */
struct host_pattern {
	enum {
		HOST_EXACT,
		HOST_BELOW, /* any name that ends in a dot and at.host */
		HOST_ANY
	} kind;
	struct authority at; /* port 0 stands for 80 and 443 */
	bool any_port;
};

const char *host_pattern_parse(struct host_pattern *, struct str);
bool host_pattern_match(const struct host_pattern *, const struct authority *);
/* It spells out one host and one port, and so may lift the address guard. */
bool host_pattern_is_exact(const struct host_pattern *);

/*
 * Append the form of a path, without its query, on which a use is decided and
 * which is then sent: needless escapes decoded, the others in upper case, and
 * no empty or dot segment.  A path that servers might read as leading
 * elsewhere is refused: one that climbs above /, or has a backslash, a
 * control, or a dot segment behind an escaped slash, a second escaping or a
 * semicolon.
 */
const char *url_normal_path(struct buf *, struct str path);

#endif
