/* The exceptions to the workstation's proxy. */
#include <string.h>

#include "lib/net/address.h"
#include "net-proc/dial/no_proxy.h"

/* Only a destination that is written as an address is in a block. */
static bool
is_in_block(const char *host, struct str first, struct str length)
{
	struct address address, block;
	struct authority at;
	uint64_t bits;

	if (!address_parse(&address, host) ||
	    authority_set(&at, first, 1) != NULL ||
	    !address_parse(&block, at.host) || !str_number(length, &bits) ||
	    bits > (address_is_ipv4(&block) ? 32 : 128) ||
	    address_is_ipv4(&block) != address_is_ipv4(&address))
		return false;
	bits += address_is_ipv4(&block) ? 96 : 0;
	for (size_t i = 0; i < bits; i++)
		if ((address.bytes[i / 8] ^ block.bytes[i / 8]) & 0x80 >> i % 8)
			return false;
	return true;
}

static bool
entry_matches(struct str entry, const struct authority *to)
{
	size_t slash = str_find(entry, STR("/"));
	struct str host = str_from(to->host);
	struct authority at;

	if (str_is(entry, "*"))
		return true;
	if (slash != STR_NONE)
		return is_in_block(to->host, str_slice(entry, 0, slash),
		    str_slice(entry, slash + 1, entry.len));
	if (str_starts(entry, "*."))
		entry = str_slice(entry, 1, entry.len);
	if (str_starts(entry, "."))
		entry = str_slice(entry, 1, entry.len);
	/*
	 * The first takes an IPv6 address with no brackets, the second a port.
	 */
	if (authority_set(&at, entry, to->port) != NULL &&
	    authority_parse(&at, entry, to->port) != NULL)
		return false;
	return at.port == to->port && str_ends(host, at.host) &&
	    (host.len == strlen(at.host) ||
		host.ptr[host.len - strlen(at.host) - 1] == '.');
}

bool
no_proxy_matches(struct str list, const struct authority *to)
{
	struct str piece, entry;

	while (str_split(&list, ',', &piece))
		while (str_split(&piece, ' ', &entry))
			if (entry_matches(str_trim(entry), to))
				return true;
	return false;
}
