/* Any configuration prints as one that reads back; any error is inert. */
#include <stdlib.h>

#include "lib/conf/conf.h"
#include "lib/text/utf8.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

static void
check_reads_back(const struct conf *conf)
{
	static struct conf again;
	struct buf text = { 0 }, error = { 0 };

	conf_print(conf, &text);
	conf_init(&again, "/home/u");
	if (!conf_parse(&again, LAYER_USER, "f", buf_str(&text), &error) ||
	    !str_is(str_from(conf->model), again.model) ||
	    !str_is(str_from(conf->url), again.url) ||
	    !str_equal(str_from(conf->key_env), str_from(again.key_env)) ||
	    !str_equal(str_from(conf->proxy), str_from(again.proxy)) ||
	    again.header_count != conf->header_count ||
	    again.env_count != conf->env_count ||
	    !str_is(str_from(conf->rules[conf->rule_count - 1].pattern),
		again.rules[again.rule_count - 1].pattern))
		abort();
	for (unsigned i = 0; i < LIMIT_COUNT; i++) {
		if (conf_limit(conf, i) != conf_limit(&again, i))
			abort();
	}
	conf_free(&again);
	buf_free(&text);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct conf conf;
	struct str text = { (const char *)data, size };
	struct buf error = { 0 };

	conf_init(&conf, "/home/u");
	conf_parse(&conf, LAYER_PROJECT, "p", text, &error);
	if (conf.mode != MODE_DEFAULT || conf.key_command[0] != NULL ||
	    conf.rules[conf.rule_count - 1].verdict == VERDICT_PERMIT)
		abort();
	conf_parse(&conf, LAYER_SYSTEM, "s", text, &error);
	/* Quoting a longer one could take a line past its limit. */
	if (conf_finish(&conf, &error) && size < CONF_LINE_MAX / 4)
		check_reads_back(&conf);
	if (!utf8_valid(buf_str(&error)) || str_has_byte(buf_str(&error), 033))
		abort();
	conf_free(&conf);
	buf_free(&error);
	return 0;
}
