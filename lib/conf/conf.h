/*
 * The grammar of agentd.conf(5).  Pure: text in, values out, no I/O.
 *
 * The supervisor parses every file and flag, then forwards to each child the
 * statements that it needs; a child sees the defaults for everything else.
 */
#ifndef LIB_CONF_CONF_H
#define LIB_CONF_CONF_H

#include "imsg/protocol.h"
#include "lib/base/buf.h"
#include "lib/conf/classes.h"
#include "lib/net/url.h"

#define CONF_PROJECT_FILE ".agentd.conf"

#define CONF_LINE_MAX (8 * KIB)
#define CONF_FILE_MAX (256 * KIB)
#define CONF_STATEMENTS_MAX 4096
#define CONF_MOUNTS_MAX 64
#define CONF_ENV_MAX 256
#define CONF_CREDENTIALS_MAX 16
#define CONF_HEADERS_MAX 16
#define CONF_WORDS_MAX 32
#define CONF_PORTS_MAX 16 /* published, and as many forwarded */
#define CONF_HOOKS_MAX 16
#define CONF_SERVERS_MAX 16
#define CONF_SERVER_NAME_MAX 24

#define CONF_UNLIMITED UINT64_MAX /* a limit of "none" */

enum conf_layer {
	LAYER_DEFAULT,
	LAYER_SYSTEM,
	LAYER_USER,
	LAYER_OPTION,
	LAYER_PROMPT,
	LAYER_PROJECT,
	LAYER_ALWAYS /* permits that the user gave for good, at a question */
};

/* A statement's first word.  The settings come first. */
enum conf_keyword {
	CONF_PROVIDER,
	CONF_API,
	CONF_URL,
	CONF_MODEL,
	CONF_KEY,
	CONF_KEY_HEADER,
	CONF_EFFORT,
	CONF_TEMPERATURE,
	CONF_TOP_P,
	CONF_MAX_OUTPUT,
	CONF_API_VERSION,
	CONF_PRICE,
	CONF_PROXY,
	CONF_CA_FILE,
	CONF_MODE,
	CONF_APPROVE_PLAN,
	CONF_TOOLS,
	CONF_ENGINE,
	CONF_RUNTIME,
	CONF_IMAGE,
	CONF_NETWORK,
	CONF_TOOLCHAINS,
	CONF_HOME,
	CONF_ROOT,
	CONF_APPLY,
	CONF_GIT,
	CONF_ON_ABORT,
	CONF_EDITOR,
	CONF_LIMIT,
	CONF_HEADER,
	CONF_MOUNT,
	CONF_ENV,
	CONF_CREDENTIAL,
	CONF_PUBLISH,
	CONF_FORWARD,
	CONF_MCP,
	CONF_HOOK,
	CONF_PERMIT,
	CONF_ASK,
	CONF_DENY,
	CONF_LOCK, /* this and the rest cannot be locked */
	CONF_UNLOCK,
	CONF_MATCH,
	CONF_KEYWORD_COUNT
};

enum conf_provider {
	PROVIDER_NONE,
	PROVIDER_OPENAI,
	PROVIDER_ANTHROPIC,
	PROVIDER_OPENROUTER,
	PROVIDER_GEMINI,
	PROVIDER_DEEPSEEK,
	PROVIDER_MISTRAL,
	PROVIDER_GROQ,
	PROVIDER_AZURE,
	PROVIDER_OLLAMA,
	PROVIDER_LLAMA_CPP,
	PROVIDER_COUNT
};

enum conf_api {
	API_CHAT,
	API_RESPONSES,
	API_ANTHROPIC
};

enum conf_mode {
	MODE_DEFAULT,
	MODE_ACCEPT_EDITS,
	MODE_CONTAINED,
	MODE_SKIP_PERMISSIONS,
	MODE_PLAN /* unlike the others, it does not permit more than the last */
};

enum conf_engine {
	ENGINE_AUTO,
	ENGINE_PODMAN,
	ENGINE_DOCKER,
	ENGINE_BWRAP
};

enum conf_network {
	NETWORK_PROXY,
	NETWORK_NONE,
	NETWORK_BRIDGE
};

enum conf_home {
	HOME_PROJECT,
	HOME_SESSION
};

enum conf_root {
	ROOT_ASK,
	ROOT_HERE,
	ROOT_REPOSITORY
};

enum conf_apply {
	APPLY_ALL,
	APPLY_SOURCE,
	APPLY_ASK,
	APPLY_NEVER
};

enum conf_git {
	GIT_ASK,
	GIT_READ_ONLY,
	GIT_WRITABLE
};

enum conf_on_abort {
	ON_ABORT_ASK,
	ON_ABORT_UNDO,
	ON_ABORT_KEEP
};

enum conf_editor {
	EDITOR_EMACS,
	EDITOR_VI
};

enum conf_limit {
	LIMIT_TURNS,
	LIMIT_TOOL_CALLS,
	LIMIT_CONTEXT,    /* tokens; read it with conf_limit() */
	LIMIT_COST,       /* millionths of a dollar */
	LIMIT_TOOL_TIME,  /* seconds */
	LIMIT_MODEL_TIME, /* seconds */
	LIMIT_MEMORY,     /* bytes */
	LIMIT_STORE,      /* bytes */
	LIMIT_PROCESSES,
	LIMIT_CPUS,      /* thousandths of a CPU */
	LIMIT_WORKSPACE, /* bytes */
	LIMIT_HOME,      /* bytes */
	LIMIT_COUNT
};

/* Where something was said.  file is a flag's name if line is 0. */
struct conf_origin {
	enum conf_layer layer;
	const char *file;
	unsigned line;
};

struct conf_lock {
	enum {
		LOCK_UNSAID,
		LOCK_LOCKED,
		LOCK_UNLOCKED
	} state;
	const char *name; /* its statement's last word */
	struct conf_origin origin;
};

/* Millionths of a dollar per million tokens. */
struct conf_price {
	bool known;
	uint64_t input;
	uint64_t output;
	uint64_t cached; /* the input price, unless given */
	uint64_t cache_write;
};

/* For requests to the model.  The value may be a secret: never show it. */
struct conf_header {
	const char *name;
	const char *value;
};

/* Which connections a proxy is for. */
enum conf_scheme {
	SCHEME_HTTPS, /* all but the next */
	/* Those to port 80, and to an endpoint whose url is http. */
	SCHEME_HTTP,
	SCHEME_COUNT
};

struct conf_proxy {
	const char *url; /* http://HOST:PORT, or NULL for none */
	/* USER:PASSWORD, percent-encoded, or NULL.  It is in no statement's
	 * text. */
	char *login;
};

struct conf_mount {
	const char *path;
	bool writable;
	bool skills; /* it holds the user's skills, and is read-only */
	enum conf_layer layer;
};

struct conf_env {
	const char *name;
	const char *value; /* of PATH: see conf_expand_path() */
};

struct conf_ports {
	size_t count;
	unsigned ports[CONF_PORTS_MAX];
};

struct conf_hook {
	enum conf_hook_event {
		HOOK_AFTER_EDIT,
		HOOK_BEFORE_FINISH
	} event;
	const char *command; /* a shell line */
};

struct conf_credential {
	const char *name;
	const char *url;    /* no trailing slash */
	const char *header; /* "Authorization" */
	/* "Bearer ", to go right before the secret; or "". */
	const char *prefix;
	const char *file;
	const char *env;
};

struct conf_rule {
	enum verdict verdict;
	enum action_class class;
	enum named_class named; /* NAMED_NONE: match by the pattern */
	const char *pattern;    /* unquoted */
	bool when_tainted;
	bool derived; /* from a system rule, for this project */
	enum conf_layer layer;
	const char *file;
	unsigned line;
	const char *text; /* the whole rule, spelled as conf_print() does */
	struct host_pattern host; /* fetch and connect: the pattern, parsed */
	/* use: the pattern's three words, each a glob. */
	const char *credential;
	const char *method;
	const char *path;
	/* call: the pattern's two words, each a glob. */
	const char *server;
	const char *tool;
};

/* An MCP server.  It has either a command or a url, and only these grants. */
struct conf_server {
	const char *name;
	struct conf_origin origin;           /* of its first statement */
	const char *command[CONF_WORDS_MAX]; /* ends with NULL */
	const char *url;                     /* whole, with any query */
	enum conf_access {
		ACCESS_NONE,
		ACCESS_READ_ONLY,
		ACCESS_WRITABLE
	} project;
	struct conf_mount mounts[16];
	size_t mount_count;
	struct conf_rule connects[32]; /* each a permit */
	size_t connect_count;
	struct conf_env env[64];
	size_t env_count;
	const char *credentials[4]; /* their names */
	size_t credential_count;
};

/* An accepted line.  The built-in ones are not listed. */
struct conf_statement {
	enum conf_keyword keyword;
	enum conf_layer layer;
	const char *file;
	unsigned line;
	const char *text;
	const char *logged; /* text, less any part that may be a secret */
	unsigned needed_by; /* PROC_BIT() of each child to forward it to */
	const char *server; /* the one that an mcp statement names, or NULL */
};

/* Paths are absolute and normal.  Every string lasts until conf_free(). */
struct conf {
	const char *home;
	/* The caller sets these; all but the first only in the supervisor. */
	bool interactive; /* someone is at the terminal */
	const char *project;
	const char *repository; /* the nearest top above it, or "" */
	char *(*resolve)(const char *path); /* its links, for "match" */
	unsigned providers_with_key; /* a bit for each whose variable is set */

	enum conf_provider provider; /* a later url or api leaves it as it is */
	enum conf_api api;
	const char *url;       /* no trailing slash, and no query */
	const char *url_query; /* "" or "?...", to follow the API's path */
	const char *model;
	/* At most one of these three is not NULL. */
	const char *key_env;
	const char *key_file;
	const char *key_command[CONF_WORDS_MAX]; /* ends with NULL */
	/*
	 * Send "NAME: key", with "Bearer " for Authorization.  NULL: the API's.
	 */
	const char *key_header;
	/* JSON numbers, such as "0.7"; NULL if unset. */
	const char *temperature;
	const char *top_p;
	const char *effort;      /* NULL: the provider's default */
	uint64_t max_output;     /* tokens; 0: the provider's default */
	const char *api_version; /* NULL: agentd-llm's default */
	struct conf_price price;
	struct conf_proxy proxies[SCHEME_COUNT];
	const char *proxy;            /* the url of either, or NULL */
	const char *proxy_exceptions; /* a list as in NO_PROXY, or NULL */
	const char *ca_file;          /* or NULL */

	enum conf_mode mode;
	bool approve_plan;
	unsigned tools; /* TOOL_BIT() of each that is offered */

	enum conf_engine engine;
	const char *engine_path; /* NULL: search for it */
	const char *runtime;     /* NULL: the engine's own */
	const char *image;       /* NULL: "image host" */
	enum conf_network network;
	bool toolchains;
	enum conf_home home_kind;
	enum conf_root root;
	enum conf_apply apply;
	enum conf_git git;
	enum conf_on_abort on_abort;
	enum conf_editor editor;

	uint64_t limits[LIMIT_COUNT];
	/* The window that the server reported, or 0.  "model" resets it. */
	uint64_t server_context;

	/* A later one of the same name or path replaces the earlier. */
	struct conf_header headers[CONF_HEADERS_MAX];
	size_t header_count;
	struct conf_mount mounts[CONF_MOUNTS_MAX];
	size_t mount_count;
	struct conf_env env[CONF_ENV_MAX];
	size_t env_count;
	struct conf_credential credentials[CONF_CREDENTIALS_MAX];
	size_t credential_count;
	struct conf_ports published;
	struct conf_ports forwarded; /* each has its "permit connect" too */
	struct conf_server *servers;
	size_t server_count;
	struct conf_hook hooks[CONF_HOOKS_MAX];
	size_t hook_count;

	struct conf_rule *rules; /* in the order read, built-in ones first */
	size_t rule_count;
	struct conf_statement *statements;
	size_t statement_count;

	/* Read these through the functions below. */
	struct conf_origin origins[CONF_KEYWORD_COUNT];
	struct conf_origin limit_origins[LIMIT_COUNT];
	struct conf_lock locks[CONF_KEYWORD_COUNT];
	struct conf_lock limit_locks[LIMIT_COUNT];
	struct conf_lock lock_all;
	bool unmatched;          /* the latest "match" is for other projects */
	bool key_is_implied;     /* by "provider" */
	bool context_is_ceiling; /* only the project has limited the context */
	struct conf_string *strings;
};

/* Load the defaults and the built-in rules.  home may be NULL. */
void conf_init(struct conf *, const char *home);
void conf_free(struct conf *);
char *conf_keep(struct conf *, struct str); /* a copy that conf owns */

/*
 * Apply one line; a blank or a comment is fine.  On failure nothing changes,
 * and "file:line: cause; suggestion" is appended to error ("file: ..." if line
 * is 0).  The message is inert and has no newline.
 */
bool conf_apply(struct conf *, enum conf_layer, const char *file, unsigned line,
    struct str text, struct buf *error);
/* Apply a file's lines, up to the first bad one. */
bool conf_parse(struct conf *, enum conf_layer, const char *file,
    struct str whole, struct buf *error);
/* A statement of the project's file, as a value: a rule, or else a limit. */
struct conf_restriction {
	unsigned line;
	enum verdict verdict; /* VERDICT_NONE for a limit */
	enum action_class class;
	enum named_class named;
	struct str pattern;
	bool when_tainted;
	enum conf_limit limit;
	uint64_t value;
};

/* Apply one, whatever its fields hold, if it only tightens and no lock forbids
 * it. */
bool conf_restrict(
    struct conf *, const struct conf_restriction *, struct buf *error);
/* Check the statements against each other, once all have been applied. */
bool conf_finish(struct conf *, struct buf *error);

/* Everything, defaults included, in a form that reads back. */
void conf_print(const struct conf *, struct buf *);
/* Append one word, in quotes if it needs them. */
void conf_quote(struct buf *, struct str word);

/* Whether a file or flag said so, rather than the defaults. */
bool conf_is_set(const struct conf *, enum conf_keyword);
bool conf_limit_is_set(const struct conf *, enum conf_limit);
/* By its own lock, by one on another way to the same effect, or by "all". */
bool conf_is_locked(const struct conf *, enum conf_keyword);
bool conf_limit_is_locked(const struct conf *, enum conf_limit);
/* Whether the user's PATH and variables have no say in which engine runs. */
bool conf_engine_is_fixed(const struct conf *);
/* The system's rules, and built-in denials once "permit" is locked. */
bool conf_rule_is_floor(const struct conf *, const struct conf_rule *);
/* For a fetch or connect rule, whether it has a pattern or a named class. */
bool conf_rule_matches_host(const struct conf_rule *, const struct authority *);

/*
 * The limit in force, or CONF_UNLIMITED.  The context is that of "limit
 * context", the server, the table of models, or else a guess; a project's lower
 * limit holds over each.
 */
uint64_t conf_limit(const struct conf *, enum conf_limit);
enum figure_source conf_context_source(const struct conf *);
extern const char conf_models_date[]; /* of the table of models */
/* The price of a request that has this many input tokens, and its source. */
enum figure_source conf_price(
    const struct conf *, uint64_t input_tokens, struct conf_price *);
/* Lower a limit on the project's behalf.  False if either is out of range. */
bool conf_lower_limit(struct conf *, uint64_t limit, uint64_t value);
/* Append a value as the statement would spell it: "8G", "2.5", "none". */
void conf_limit_format(struct buf *, enum conf_limit, uint64_t value);
/* The variable that usually holds this provider's key, or NULL. */
const char *conf_provider_variable(enum conf_provider);
bool conf_is_loopback(const struct conf *);
/* False where the key would travel in the clear: plain HTTP, not loopback. */
bool conf_may_send_key(const struct conf *);
/* NULL if there is none of that name. */
const struct conf_credential *conf_credential(
    const struct conf *, struct str name);
const struct conf_server *conf_server(const struct conf *, struct str name);
bool conf_has_port(const struct conf_ports *, unsigned port);
/* Append a value of PATH, with earlier in place of each element "$PATH". */
void conf_expand_path(struct buf *, struct str value, struct str earlier);

const char *conf_keyword_name(enum conf_keyword);
const char *conf_scheme_name(enum conf_scheme);
const char *conf_hook_name(enum conf_hook_event);
const char *conf_limit_name(enum conf_limit);
/* conf_choice_name(CONF_MODE, MODE_CONTAINED); NULL past the last choice. */
const char *conf_choice_name(enum conf_keyword, unsigned value);

#endif
