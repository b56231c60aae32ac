/* Print the microseconds that a new process takes to find the toolchains. */
#include <sodium.h>
#include <stdio.h>
#include <time.h>

#include "agentd/toolchains.h"
#include "lib/base/fields.h"

static long long
now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

int
main(void)
{
	static struct places places;
	static struct conf conf;
	static struct buf found;
	long long start;

	if (sodium_init() == -1)
		return 1;
	places_init(&places, NULL);
	conf_init(&conf, places.home);
	start = now_us();
	toolchains_find(&found, &places, &conf);
	printf("%lld %.*s\n", now_us() - start,
	    STR_ARG(fields_string(buf_str(&found), "names")));
	return 0;
}
