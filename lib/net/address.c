/* Classify addresses by IANA's special-purpose registries. */
#include <arpa/inet.h>
#include <netinet/in.h>
#include <string.h>

#include "lib/base/buf.h"
#include "lib/net/address.h"

struct range {
	uint8_t prefix[16];
	unsigned bits;
	const char *what;
};

static const char loopback[] = "loopback";
static const uint8_t mapped[12] = { [10] = 0xff, [11] = 0xff };

static const struct range ipv4_ranges[] = {
	{ { 0 }, 8, "unspecified" },
	{ { 10 }, 8, "private" },
	{ { 100, 64 }, 10, "carrier-private" },
	{ { 127 }, 8, loopback },
	{ { 168, 63, 129, 16 }, 32, "cloud-internal" }, /* Azure's host agent */
	{ { 169, 254 }, 16, "link-local" },
	{ { 172, 16 }, 12, "private" },
	{ { 192, 0, 0 }, 24, "reserved" },
	{ { 192, 0, 2 }, 24, "documentation" },
	{ { 192, 88, 99 }, 24, "reserved" },
	{ { 192, 168 }, 16, "private" },
	{ { 198, 18 }, 15, "benchmarking" },
	{ { 198, 51, 100 }, 24, "documentation" },
	{ { 203, 0, 113 }, 24, "documentation" },
	{ { 224 }, 4, "multicast" },
	{ { 240 }, 4, "reserved" },
};

/* The first match counts.  Only 2000::/3 has been given out for public use. */
static const struct range ipv6_ranges[] = {
	{ { 0 }, 128, "unspecified" },
	{ { [15] = 1 }, 128, loopback },
	{ { 0xfc }, 7, "private" },
	{ { 0xfe, 0x80 }, 10, "link-local" },
	{ { 0xff }, 8, "multicast" },
	{ { 0x20, 0x01 }, 23, "reserved" }, /* Teredo is among these */
	{ { 0x20, 0x01, 0x0d, 0xb8 }, 32, "documentation" },
	{ { 0x20, 0x02 }, 16, "tunnelled" }, /* 6to4 */
	{ { 0x3f, 0xff }, 20, "documentation" },
	{ { 0x20 }, 3, NULL },
	{ { 0 }, 0, "reserved" },
};

static const uint8_t nat64[12] = { 0x00, 0x64, 0xff, 0x9b };

static const char *
classify(const uint8_t *bytes, const struct range *ranges, size_t count)
{
	for (const struct range *r = ranges; r < ranges + count; r++) {
		size_t whole = r->bits / 8;
		unsigned part = r->bits % 8;

		if (memcmp(bytes, r->prefix, whole) != 0)
			continue;
		if (part == 0 ||
		    (bytes[whole] ^ r->prefix[whole]) >> (8 - part) == 0)
			return r->what;
	}
	return NULL;
}

bool
address_is_ipv4(const struct address *address)
{
	return memcmp(address->bytes, mapped, sizeof(mapped)) == 0;
}

/* ISATAP names an IPv4 tunnel endpoint in the interface identifier. */
static bool
is_isatap(const struct address *address)
{
	return (address->bytes[8] & ~0x03) == 0 &&
	    memcmp(address->bytes + 9, "\x00\x5e\xfe", 3) == 0;
}

bool
address_parse(struct address *address, const char *host)
{
	memcpy(address->bytes, mapped, sizeof(mapped));
	return inet_pton(AF_INET, host, address->bytes + 12) == 1 ||
	    inet_pton(AF_INET6, host, address->bytes) == 1;
}

bool
address_from_sockaddr(struct address *address, const struct sockaddr *from)
{
	const char *bytes = (const char *)from;

	if (from->sa_family == AF_INET6) {
		memcpy(address->bytes,
		    bytes + offsetof(struct sockaddr_in6, sin6_addr), 16);
		return true;
	}
	if (from->sa_family != AF_INET)
		return false;
	memcpy(address->bytes, mapped, sizeof(mapped));
	memcpy(address->bytes + 12,
	    bytes + offsetof(struct sockaddr_in, sin_addr), 4);
	return true;
}

socklen_t
address_to_socket(
    union address_socket *to, const struct address *address, unsigned port)
{
	memset(to, 0, sizeof(*to));
	if (address_is_ipv4(address)) {
		to->v4.sin_family = AF_INET;
		to->v4.sin_port = htons((uint16_t)port);
		memcpy(&to->v4.sin_addr, address->bytes + 12, 4);
		return sizeof(to->v4);
	}
	to->v6.sin6_family = AF_INET6;
	to->v6.sin6_port = htons((uint16_t)port);
	memcpy(&to->v6.sin6_addr, address->bytes, 16);
	return sizeof(to->v6);
}

void
address_format(char text[static ADDRESS_TEXT], const struct address *address)
{
	if (address_is_ipv4(address))
		inet_ntop(AF_INET, address->bytes + 12, text, ADDRESS_TEXT);
	else
		inet_ntop(AF_INET6, address->bytes, text, ADDRESS_TEXT);
}

const char *
address_not_public(const struct address *address)
{
	const char *inner =
	    classify(address->bytes + 12, ipv4_ranges, NITEMS(ipv4_ranges));

	if (address_is_ipv4(address) ||
	    memcmp(address->bytes, nat64, sizeof(nat64)) == 0)
		return inner;
	if (is_isatap(address) && inner != NULL)
		return "tunnelled";
	return classify(address->bytes, ipv6_ranges, NITEMS(ipv6_ranges));
}

bool
address_is_loopback(const struct address *address)
{
	if (address_is_ipv4(address))
		return address->bytes[12] == 127;
	return memcmp(address->bytes, &in6addr_loopback, 16) == 0;
}

static bool
is_localhost(const char *host)
{
	return strcmp(host, "localhost") == 0 ||
	    str_ends(str_from(host), ".localhost");
}

const char *
address_host_not_public(const char *host)
{
	struct address address;

	if (address_parse(&address, host))
		return address_not_public(&address);
	return is_localhost(host) ? loopback : NULL;
}

bool
address_host_is_loopback(const char *host)
{
	struct address address;

	if (address_parse(&address, host))
		return address_is_loopback(&address);
	return is_localhost(host);
}

/* A connection to the unspecified address goes to loopback too. */
static bool
is_this_machine(const char *host)
{
	return address_host_is_loopback(host) || strcmp(host, "0.0.0.0") == 0 ||
	    strcmp(host, "::") == 0;
}

bool
address_hosts_are_one(const char *a, const char *b)
{
	struct address address;

	return (is_this_machine(a) && is_this_machine(b)) ||
	    (address_parse(&address, a) && strcmp(a, b) == 0);
}
