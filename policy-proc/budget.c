/* Counting replies, calls, money and repeated failures against limits. */
#include <string.h>

#include "policy-proc/budget.h"

#define MILLION 1000000

static const enum conf_limit limit_of[] = {
	[METER_COST] = LIMIT_COST,
	[METER_TOOL_CALLS] = LIMIT_TOOL_CALLS,
	[METER_TURNS] = LIMIT_TURNS,
};

static uint64_t
least(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

/* Sums and products stop at a size that the log can hold, and never wrap. */
static uint64_t
sum(uint64_t a, uint64_t b)
{
	return least(least(a, INT64_MAX) + least(b, INT64_MAX), INT64_MAX);
}

static uint64_t
product(uint64_t a, uint64_t b)
{
	return b != 0 && a > INT64_MAX / b ? INT64_MAX : a * b;
}

void
budget_begin_turn(struct budget *budget)
{
	budget->turn = (struct usage){ .context = budget->turn.context };
	budget->used[METER_TURNS] = budget->extended[METER_TURNS] = 0;
	budget_forget_failures(budget);
}

void
budget_count_request(struct budget *budget, struct requests *requests)
{
	requests->is_due = ++requests->uncounted <= BUDGET_UNCOUNTED_MAX;
	if (!requests->is_due)
		budget->used[METER_TURNS]++;
}

void
budget_count_reply(struct budget *budget, struct requests *requests)
{
	if (requests->is_due)
		budget->used[METER_TURNS]++;
	*requests = (struct requests){ 0 };
}

uint64_t
budget_spend(
    struct budget *budget, const struct conf *conf, struct usage *usage)
{
	struct conf_price price;
	uint64_t cost, fresh;

	usage->input = least(usage->input, BUDGET_TOKENS_MAX);
	usage->output = least(usage->output, BUDGET_TOKENS_MAX);
	usage->cached = least(usage->cached, usage->input);
	fresh = usage->input - usage->cached;
	usage->cache_write = least(usage->cache_write, fresh);
	usage->context = least(usage->context, BUDGET_TOKENS_MAX);
	budget->price_source = conf_price(conf, usage->input, &price);
	cost = sum(sum(product(fresh - usage->cache_write, price.input),
		       product(usage->cache_write, price.cache_write)),
	    sum(product(usage->cached, price.cached),
		product(usage->output, price.output)));
	cost = (cost + MILLION - 1) / MILLION;
	if (usage->has_cost && budget->price_source != FIGURE_CONFIGURED) {
		budget->price_source = FIGURE_SERVER;
		cost = least(usage->cost, INT64_MAX);
	}
	budget->estimated |= budget->price_source == FIGURE_GUESSED && cost > 0;

	budget->used[METER_COST] = sum(budget->used[METER_COST], cost);
	budget->turn.input = sum(budget->turn.input, usage->input);
	budget->turn.output = sum(budget->turn.output, usage->output);
	budget->turn.cached = sum(budget->turn.cached, usage->cached);
	if (usage->context > 0)
		budget->turn.context = usage->context;
	return cost;
}

uint64_t
budget_count_failure(struct budget *budget, uint64_t hash)
{
	size_t i = 0;

	while (i < BUDGET_FAILURES && budget->failures[i].hash != hash)
		i++;
	if (i == BUDGET_FAILURES) {
		i = budget->next_failure++ % BUDGET_FAILURES;
		budget->failures[i].hash = hash;
		budget->failures[i].count = 0;
	}
	budget->used[METER_REPEATS] = ++budget->failures[i].count;
	return budget->failures[i].count;
}

void
budget_forget_failures(struct budget *budget)
{
	memset(budget->failures, 0, sizeof(budget->failures));
	budget->used[METER_REPEATS] = budget->extended[METER_REPEATS] = 0;
}

static uint64_t
configured(const struct conf *conf, enum meter meter)
{
	return meter == METER_REPEATS ? BUDGET_REPEATS_MAX :
					conf_limit(conf, limit_of[meter]);
}

uint64_t
budget_limit(
    const struct budget *budget, const struct conf *conf, enum meter meter)
{
	uint64_t limit = configured(conf, meter);

	return limit == CONF_UNLIMITED ? limit :
					 sum(limit, budget->extended[meter]);
}

enum meter
budget_exhausted(
    const struct budget *budget, const struct conf *conf, bool is_call)
{
	enum meter meter;

	for (meter = 0; meter < METER_COUNT; meter++) {
		/* The last reply's calls run; the last call gets a reply. */
		if (meter == (is_call ? METER_TURNS : METER_TOOL_CALLS))
			continue;
		if (budget->used[meter] >= budget_limit(budget, conf, meter))
			break;
	}
	return meter;
}

bool
budget_is_locked(const struct conf *conf, enum meter meter)
{
	return meter != METER_REPEATS &&
	    (conf_limit_is_locked(conf, limit_of[meter]) ||
		configured(conf, meter) == 0);
}

void
budget_extend(struct budget *budget, enum meter meter)
{
	budget->extended[meter] = budget->used[meter];
}

const char *
budget_meter_name(enum meter meter)
{
	return meter == METER_REPEATS ? "repeats" :
					conf_limit_name(limit_of[meter]);
}
