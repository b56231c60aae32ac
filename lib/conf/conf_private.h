/* What the files of the configuration grammar share. */
#ifndef LIB_CONF_CONF_PRIVATE_H
#define LIB_CONF_CONF_PRIVATE_H

#include "lib/conf/conf.h"

#define CONF_WORDS_MAX 32
#define CONF_NAME_MAX 255
#define MILLION 1000000

/* A statement on its way in. */
struct conf_line {
	struct conf *conf;
	struct conf_origin origin;
	const struct conf_syntax *syntax;
	enum conf_keyword keyword;
	unsigned needed_by;
	const char *words[CONF_WORDS_MAX]; /* the keyword, then its arguments */
	bool quoted[CONF_WORDS_MAX];
	size_t count;
	size_t comment_len;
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
const char *conf_keep(struct conf *, struct str); /* a copy that conf owns */
void conf_origin_format(struct buf *, const struct conf_origin *);
/* These report an error, and return false. */
bool conf_fail(struct conf_line *, const char *, ...) PRINTF(2, 3);
bool conf_usage(struct conf_line *);
bool conf_refuse_locked(
    struct conf_line *, const char *what, const struct conf_origin *lock);

/* conf_words.c: each of these that returns false has reported why. */
bool conf_split(struct conf_line *, struct str text);
/* Find a word in a list that ends with NULL, or suggest the nearest. */
bool conf_choose(struct conf_line *, const char *what, const char *word,
    const char *const *names, unsigned *index);
bool conf_path(struct conf_line *, const char *word, const char **path);
/* Letters, digits and the extra characters, none of which may come first. */
bool conf_name(
    struct conf_line *, const char *what, const char *word, const char *extra);
bool conf_variable(struct conf_line *, const char *word);
/* "2.5" in units of 1/scale, a power of ten.  These two report nothing. */
bool conf_decimal(struct str, uint64_t scale, uint64_t *);
void conf_decimal_format(struct buf *, uint64_t, uint64_t scale);

/* conf_limits.c */
conf_handler conf_set_limit;
bool conf_limit_find(struct conf_line *, const char *word, enum conf_limit *);
bool conf_restrict_limit(struct conf_line *, enum conf_limit, uint64_t value);
void conf_limit_defaults(struct conf *);

/* conf_rules.c */
conf_handler conf_add_rule;

#endif
