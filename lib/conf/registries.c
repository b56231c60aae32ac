/* The hosts of the package registries that rules can name, such as @pypi. */
#include <string.h>

#include "lib/conf/registries.h"

/* Each is reached on ports 80 and 443.  No host is in two registries. */
static const struct {
	enum named_class registry;
	const char *host;
	bool ssh; /* and on port 22 */
} hosts[] = {
	{ NAMED_PYPI, "pypi.org", false },
	{ NAMED_PYPI, "files.pythonhosted.org", false },
	{ NAMED_PYPI, "pypi.python.org", false },
	{ NAMED_NPM, "registry.npmjs.org", false },
	{ NAMED_NPM, "registry.yarnpkg.com", false },
	{ NAMED_CRATES, "crates.io", false },
	{ NAMED_CRATES, "index.crates.io", false },
	{ NAMED_CRATES, "static.crates.io", false },
	{ NAMED_GO, "proxy.golang.org", false },
	{ NAMED_GO, "sum.golang.org", false },
	{ NAMED_MAVEN, "repo.maven.apache.org", false },
	{ NAMED_MAVEN, "repo1.maven.org", false },
	{ NAMED_MAVEN, "plugins.gradle.org", false },
	{ NAMED_MAVEN, "plugins-artifacts.gradle.org", false },
	{ NAMED_GITHUB, "github.com", true },
	{ NAMED_GITHUB, "api.github.com", false },
	{ NAMED_GITHUB, "codeload.github.com", false },
	{ NAMED_GITHUB, "ssh.github.com", false },
	{ NAMED_GITHUB, "raw.githubusercontent.com", false },
	{ NAMED_GITHUB, "objects.githubusercontent.com", false },
	{ NAMED_GITHUB, "release-assets.githubusercontent.com", false },
};

enum named_class
registry_find(const struct authority *at)
{
	for (size_t i = 0; i < NITEMS(hosts); i++)
		if (strcmp(at->host, hosts[i].host) == 0 &&
		    (at->port == 80 || at->port == 443 ||
			(at->port == 22 && hosts[i].ssh)))
			return hosts[i].registry;
	return NAMED_NONE;
}

void
registry_hosts(struct buf *out, enum named_class registry)
{
	const char *separator = "";

	for (size_t i = 0; i < NITEMS(hosts); i++)
		if (hosts[i].registry == registry) {
			buf_printf(out, "%s%s", separator, hosts[i].host);
			separator = ", ";
		}
}
