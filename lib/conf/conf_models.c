/* What a model costs and how much it holds, when the configuration is silent.
 */
#include "lib/conf/conf_private.h"

/* Higher than nearly any model's, so that the cost limit errs on the safe side.
 */
static const struct conf_price guess = { .input = 15 * MILLION,
	.output = 75 * MILLION,
	.cached = 1500000,
	.cache_write = 18750000 };

uint64_t
conf_table_context(const struct conf *conf UNUSED)
{
	return 0;
}

enum figure_source
conf_price(const struct conf *conf, uint64_t input_tokens UNUSED,
    struct conf_price *price)
{
	*price = conf->price;
	if (price->known)
		return FIGURE_CONFIGURED;
	if (conf_is_loopback(conf))
		return FIGURE_LOCAL;
	*price = guess;
	return FIGURE_GUESSED;
}
