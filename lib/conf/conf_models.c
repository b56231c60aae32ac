/* What a model costs and how much it holds, if the configuration is silent. */
#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "lib/conf/conf_private.h"

#define MICRO(dollars) ((uint32_t)((dollars)*MILLION + 0.5))
#define MODEL(name, context, above, input, output, cached, cache_write)     \
	{ name, context, above, MICRO(input), MICRO(output), MICRO(cached), \
		MICRO(cache_write) },

static const struct model {
	char name[32];
	uint32_t context, above, input, output, cached, cache_write;
} models[] = {
#include "lib/conf/models.def"
};

const char conf_models_date[] = MODELS_DATE;

/* Above most models' prices, so that the cost limit errs on the safe side. */
static const struct model guess = {
	.input = MICRO(15), .output = MICRO(75), .cached = MICRO(1.5)
};

/* Under any other prefix, a model may be someone's own variant. */
static const char *const vendors[] = { "anthropic/", "azure/", "deepseek/",
	"deepseek-ai/", "gemini/", "google/", "mistral/", "mistralai/",
	"models/", "moonshotai/", "openai/", "x-ai/", "xai/", "z-ai/" };

static const char *const dates[] = {
	"[-@]20[0-9][0-9][01][0-9][0-3][0-9]",
	"-20[0-9][0-9]-[01][0-9]-[0-3][0-9]",
};

/* OpenRouter's claude-opus-4.5 is Anthropic's claude-opus-4-5. */
static int
fold(char c)
{
	return c == '.' ? '-' : tolower((unsigned char)c);
}

/* What follows the known name in name, or NULL if it starts otherwise. */
static const char *
after(const char *name, const char *known)
{
	for (; *known != '\0'; name++, known++)
		if (fold(*name) != fold(*known))
			return NULL;
	return name;
}

static bool
names_model(const char *name, const struct model *model)
{
	const char *rest = after(name, model->name);

	for (size_t i = 0; rest != NULL && i < NITEMS(dates); i++)
		if (*rest == '\0' || fnmatch(dates[i], rest, 0) == 0)
			return true;
	return false;
}

/*
 * The last row that fits wins: a dated name's own row, and the row for long
 * requests, come after the plain one.  A server on loopback may give any name
 * to any model, and chooses the context itself, so no row is for it.
 */
static const struct model *
find_model(const struct conf *conf, uint64_t input_tokens)
{
	const struct model *found = NULL;
	const char *name = conf->model, *rest;

	if (conf_is_loopback(conf))
		return NULL;
	for (size_t i = 0; i < NITEMS(vendors); i++)
		if ((rest = after(conf->model, vendors[i])) != NULL)
			name = rest;
	for (size_t i = 0; i < NITEMS(models); i++)
		if (names_model(name, &models[i]) &&
		    (models[i].above == 0 || input_tokens > models[i].above))
			found = &models[i];
	return found;
}

uint64_t
conf_table_context(const struct conf *conf)
{
	const struct model *model = find_model(conf, 0);

	return model != NULL ? model->context : 0;
}

enum figure_source
conf_price(
    const struct conf *conf, uint64_t input_tokens, struct conf_price *price)
{
	const struct model *model;

	*price = conf->price;
	if (price->known)
		return FIGURE_CONFIGURED;
	if (conf_is_loopback(conf))
		return FIGURE_LOCAL;
	if ((model = find_model(conf, input_tokens)) == NULL)
		model = &guess;
	price->input = model->input;
	price->output = model->output;
	price->cached = model->cached > 0 ? model->cached : model->input;
	price->cache_write = model->cache_write > 0 ?
	    model->cache_write :
	    price->input + price->input / 4;
	return model == &guess ? FIGURE_GUESSED : FIGURE_TABLE;
}
