/* Hosts, ports, and the patterns that rules match them with. */
#include <arpa/inet.h>
#include <string.h>

#include "lib/net/address.h"
#include "lib/net/url.h"

#define LABEL_MAX 63
#define PORT_MAX 65535

static int
digit_value(int c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

/* One part of an IPv4 address, in lower case: decimal, 0octal or 0xhex. */
static bool
parse_part(struct str text, uint64_t *value)
{
	int base = 10;

	if (str_starts(text, "0x")) {
		base = 16;
		text = str_slice(text, 2, text.len);
	} else if (str_starts(text, "0")) {
		base = 8;
	}
	*value = 0;
	for (size_t i = 0; i < text.len; i++) {
		int digit = digit_value(text.ptr[i]);

		if (digit < 0 || digit >= base || *value > UINT32_MAX)
			return false;
		*value = *value * (unsigned)base + (unsigned)digit;
	}
	return true;
}

/* One to four parts; the last fills the bytes that are left. */
static const char *
canonical_ipv4(char *host)
{
	struct str rest = str_from(host), part;
	uint32_t address = 0;
	uint64_t value;

	for (unsigned bits = 32; str_split(&rest, '.', &part); bits -= 8) {
		unsigned width = rest.len == 0 ? bits : 8;

		if (bits == 0 || !parse_part(part, &value) ||
		    value >> width != 0)
			return "its host is not a valid IPv4 address";
		address |= (uint32_t)value << (bits - width);
	}
	address = htonl(address);
	inet_ntop(AF_INET, &address, host, URL_HOST_MAX);
	return NULL;
}

static const char *
canonical_ipv6(char *host)
{
	struct address address;

	if (strchr(host, ':') == NULL || !address_parse(&address, host))
		return "its host is not a valid IPv6 address";
	address_format(host, &address);
	return NULL;
}

/* A resolver may take any host that ends in a number for an address. */
static bool
is_number(const char *label)
{
	if (strncmp(label, "0x", 2) == 0)
		return label[2 + strspn(label + 2, "0123456789abcdef")] == '\0';
	return label[strspn(label, "0123456789")] == '\0';
}

static const char *
canonical_name(char *host)
{
	for (const char *label = host;;) {
		size_t len =
		    strspn(label, "abcdefghijklmnopqrstuvwxyz0123456789-_");

		if (label[len] != '.' && label[len] != '\0')
			return "its host may hold only letters, digits, dots, - and _";
		if (len == 0 || len > LABEL_MAX)
			return "its host has a label that is empty or over 63 bytes";
		if (label[len] == '\0')
			return is_number(label) ? canonical_ipv4(host) : NULL;
		label += len + 1;
	}
}

static const char *
canonical_host(char *host, struct str text)
{
	bool bracketed = str_starts(text, "[") && str_ends(text, "]");
	bool ipv6 = bracketed || str_has_byte(text, ':');

	if (bracketed)
		text = str_slice(text, 1, text.len - 1);
	else if (!ipv6 && str_ends(text, "."))
		text.len--;
	if (text.len == 0)
		return "it has no host";
	if (text.len > URL_HOST_MAX)
		return "its host is longer than 253 bytes";
	for (size_t i = 0; i < text.len; i++) {
		unsigned char c = (unsigned char)text.ptr[i];

		if (c >= 0x80)
			return "its host is not ASCII; use the xn-- form";
		if (c <= ' ')
			return "its host has a space or a control character";
		host[i] = (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
	}
	host[text.len] = '\0';
	return ipv6 ? canonical_ipv6(host) : canonical_name(host);
}

/* Take :port off the end of *text, if it is there. */
static bool
split_port(struct str *text, struct str *port)
{
	size_t from = 0, colon;

	if (str_starts(*text, "["))
		from = str_find(*text, STR("]"));
	colon = str_find(str_slice(*text, from, text->len), STR(":"));
	if (colon == STR_NONE)
		return false;
	*port = str_slice(*text, from + colon + 1, text->len);
	text->len = from + colon;
	return true;
}

const char *
authority_set(struct authority *at, struct str host, uint64_t port)
{
	memset(at, 0, sizeof(*at));
	if (port == 0 || port > PORT_MAX)
		return "its port is not a number from 1 to 65535";
	at->port = (unsigned)port;
	return canonical_host(at->host, host);
}

const char *
authority_parse(struct authority *at, struct str text, unsigned default_port)
{
	uint64_t port = default_port;
	struct str digits;

	if (str_has_byte(text, '@'))
		return "it has a user name or password";
	if (!split_port(&text, &digits)) {
		if (default_port == 0)
			return "it has no port";
	} else if (str_has_byte(digits, ':')) {
		return "an IPv6 address needs brackets, as in [::1]:80";
	} else if (!str_number(digits, &port)) {
		port = 0;
	}
	return authority_set(at, text, port);
}

void
authority_format(struct buf *out, const struct authority *at)
{
	if (strchr(at->host, ':') != NULL)
		buf_printf(out, "[%s]:%u", at->host, at->port);
	else
		buf_printf(out, "%s:%u", at->host, at->port);
}

bool
authority_equal(const struct authority *a, const struct authority *b)
{
	return a->port == b->port && strcmp(a->host, b->host) == 0;
}

const char *
host_pattern_parse(struct host_pattern *pattern, struct str text)
{
	struct str host = text, port = { 0 };
	bool has_port = split_port(&host, &port);
	struct address address;
	const char *error;
	uint64_t number = 80;

	memset(pattern, 0, sizeof(*pattern));
	if (str_has_byte(text, '/'))
		return "it must be a host, with no scheme or path";
	if (str_has_byte(port, ':'))
		return "an IPv6 address needs brackets, as in [::1]:80";
	pattern->any_port = str_is(port, "*");
	if (has_port && !pattern->any_port && !str_number(port, &number))
		number = 0;
	if (str_is(host, "*")) {
		pattern->kind = HOST_ANY;
		host = STR("any");
	} else if (str_starts(host, "*.")) {
		pattern->kind = HOST_BELOW;
		host = str_slice(host, 2, host.len);
	}
	if (str_has_byte(host, '*'))
		return "a * may only stand alone, or first as in *.example.com";
	if ((error = authority_set(&pattern->at, host, number)) != NULL)
		return error;
	if (pattern->kind == HOST_BELOW &&
	    address_parse(&address, pattern->at.host))
		return "a * cannot stand for part of an address";
	if (!has_port || pattern->any_port)
		pattern->at.port = 0;
	return NULL;
}

static bool
is_below(const char *host, const char *domain)
{
	size_t len = strlen(host), tail = strlen(domain);

	return len > tail && host[len - tail - 1] == '.' &&
	    strcmp(host + len - tail, domain) == 0;
}

bool
host_pattern_match(
    const struct host_pattern *pattern, const struct authority *at)
{
	bool port_matches = pattern->at.port == 0 ?
	    at->port == 80 || at->port == 443 :
	    at->port == pattern->at.port;

	if (!port_matches && !pattern->any_port)
		return false;
	if (pattern->kind == HOST_BELOW)
		return is_below(at->host, pattern->at.host);
	return pattern->kind == HOST_ANY ||
	    strcmp(at->host, pattern->at.host) == 0;
}

bool
host_pattern_is_exact(const struct host_pattern *pattern)
{
	return pattern->kind == HOST_EXACT && pattern->at.port != 0;
}
