/* What the files of the configuration grammar share. */
#ifndef LIB_CONF_CONF_PRIVATE_H
#define LIB_CONF_CONF_PRIVATE_H

#include "lib/conf/conf.h"

#define CONF_NAME_MAX 255
#define CONF_DEFAULT_URL "http://localhost:11434/v1"
#define CONF_DEFAULT_KEY_ENV "AGENTD_API_KEY"
#define MILLION 1000000
#define KEYWORD_BIT(keyword) ((uint64_t)1 << (keyword))
#define CHOICES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* A statement on its way in. */
struct conf_line {
	struct conf *conf;
	struct conf_origin origin;
	const struct conf_syntax *syntax;
	enum conf_keyword keyword;
	unsigned needed_by;
	const char *words[CONF_WORDS_MAX]; /* the keyword, then its arguments */
	bool quoted[CONF_WORDS_MAX];
	const char *starts[CONF_WORDS_MAX]; /* of each word, as written */
	size_t count;
	struct str text;    /* as written, less any comment */
	const char *server; /* set by the mcp statement */
	/* Set by a handler if the text may hold a secret. */
	const char *forwarded; /* in its place everywhere */
	const char *logged;    /* in its place in the log */
	struct buf *error;
};

/* Check a whole statement, and only then change line->conf. */
typedef bool conf_handler(struct conf_line *);

struct conf_syntax {
	const char *name;
	conf_handler *handler;
	size_t min_arguments;
	size_t max_arguments;
	unsigned needed_by;
	const char *usage;
	const char *const *choices;
};

extern const struct conf_syntax conf_syntax[CONF_KEYWORD_COUNT];

/* conf.c */
void conf_origin_format(struct buf *, const struct conf_origin *);
/* Give the text to log in place of a statement that may hold a secret. */
void conf_log_as(struct conf_line *, const char *, ...) PRINTF(2, 3);
/* These report an error, and return false. */
bool conf_fail(struct conf_line *, const char *, ...) PRINTF(2, 3);
bool conf_usage(struct conf_line *);

/* conf_words.c: each of these that returns false has reported why. */
bool conf_split(struct conf_line *, struct str text);
bool conf_word_is(const struct conf_line *, size_t index, const char *);
/* The statement as written, from that word on. */
struct str conf_words_from(const struct conf_line *, size_t index);
/* Whether a list that ends with NULL has the word, in any case. */
bool conf_is_among(const char *word, const char *const *names);
/* A query is refused if there is no place for it. */
bool conf_url(
    struct conf_line *, const char *word, const char **url, const char **query);
/* Make room for entry number index, which is *count if it is a new one. */
bool conf_claim(struct conf_line *, size_t index, size_t *count, size_t max);
/* Find a word in a list that ends with NULL, or suggest the nearest. */
bool conf_choose(struct conf_line *, const char *what, const char *word,
    const char *const *names, unsigned *index);
bool conf_path(struct conf_line *, const char *word, const char **path);
/* Only letters, digits and the extra characters?  This reports nothing. */
bool conf_is_name(const char *word, const char *extra);
/* Letters, digits and the extra characters, none of which may come first. */
bool conf_name(
    struct conf_line *, const char *what, const char *word, const char *extra);
bool conf_variable(struct conf_line *, const char *word);
/* "2.5" in units of 1/scale, a power of ten.  These two report nothing. */
bool conf_decimal(struct str, uint64_t scale, uint64_t *);
void conf_decimal_format(struct buf *, uint64_t, uint64_t scale);

/* conf_endpoint.c */
extern const char *const conf_provider_names[];
conf_handler conf_set_provider, conf_set_url, conf_set_key, conf_set_key_header,
    conf_add_header;
bool conf_check_endpoint(struct conf_line *);

/* conf_models.c: the context by the table of models, or 0. */
uint64_t conf_table_context(const struct conf *);

/* conf_proxy.c */
conf_handler conf_set_proxy;
/* Append a proxy statement, with no login.  scheme may be SCHEME_COUNT. */
void conf_proxy_format(struct buf *, const struct conf *, enum conf_scheme);

/* conf_limits.c */
extern const uint64_t conf_terminal_limits[LIMIT_COUNT]; /* 0: as elsewhere */
conf_handler conf_set_limit;
bool conf_limit_find(struct conf_line *, const char *word, enum conf_limit *);
bool conf_restrict_limit(struct conf_line *, enum conf_limit, uint64_t value);
void conf_limit_defaults(struct conf *);

/* conf_rules.c */
conf_handler conf_add_rule;
/* A permit for the host pattern or registry in that word. */
bool conf_connect_rule(struct conf_line *, size_t index, struct conf_rule *);
/* Add the rule that "forward" stands for. */
void conf_add_forward_rule(struct conf_line *, unsigned port);

/* conf_sandbox.c.  The two that put read their words from index on. */
conf_handler conf_add_mount, conf_add_env, conf_add_port, conf_add_hook;
bool conf_put_mount(struct conf_line *, size_t index, struct conf_mount *,
    size_t *count, size_t max);
bool conf_put_env(struct conf_line *, size_t index, struct conf_env *,
    size_t *count, size_t max, const char **name);
/* That no credential needs one of these variables. */
bool conf_check_env(struct conf_line *, const struct conf_env *, size_t count);
bool conf_check_ports(struct conf_line *);

/* conf_mcp.c */
extern const char *const conf_access_names[];
conf_handler conf_add_mcp;
bool conf_check_servers(struct conf_line *);

/* conf_locks.c: the checks refuse the line if such a lock binds its layer. */
conf_handler conf_set_lock;
bool conf_check_locks(struct conf_line *, uint64_t keywords);
bool conf_check_limit_lock(struct conf_line *, enum conf_limit);

/* conf_derive.c: add what a rule says of the project, seen from above it. */
bool conf_derive_rules(struct conf *, struct conf_rule, struct buf *error);

/* conf_match.c */
conf_handler conf_set_match;

#endif
