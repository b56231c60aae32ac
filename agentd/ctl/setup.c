/* agentctl setup: ask a few questions, and write a first configuration. */
#include <sys/stat.h>

#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agentd/ctl/ctl.h"
#include "lib/base/io.h"

struct setup_state {
	struct ctl *ctl;
	struct conf conf; /* the system's file, and the answers so far */
	struct buf file;
};

/* A model to suggest, where the provider has an obvious one. */
static const char *const models[PROVIDER_COUNT] = {
	[PROVIDER_OPENAI] = "gpt-6-sol",
	[PROVIDER_ANTHROPIC] = "claude-sonnet-5-5",
	[PROVIDER_OPENROUTER] = "anthropic/claude-sonnet-5-5",
	[PROVIDER_GEMINI] = "gemini-pro-latest",
	[PROVIDER_DEEPSEEK] = "deepseek-chat",
	[PROVIDER_MISTRAL] = "devstral-latest",
	[PROVIDER_OLLAMA] = "gemma4",
};

struct question {
	enum conf_keyword keyword;
	const char *explanation; /* or NULL */
	const char *label;
	const char *comment; /* above the statement, in the file */
};

static const struct question provider = { CONF_PROVIDER,
	"Providers: openai, anthropic, openrouter, gemini, deepseek, mistral, groq,\n"
	"azure, ollama, llama.cpp; or none, for any other OpenAI-compatible server.\n",
	"Provider", "Who serves the model." };
static const struct question url = { CONF_URL, NULL, "The server's URL", NULL };
static const struct question model = { CONF_MODEL, NULL, "Model", NULL };
static const struct question key = { CONF_KEY,
	"Say where the API key is kept.  Do not type the key itself.\n"
	"  env NAME       in this variable\n"
	"  file PATH      in a file that only you can read\n"
	"  command WORDS  printed by a command, such as: command pass show openai\n"
	"  none           the server needs no key\n",
	"Key",
	"Where the API key is: env NAME, file PATH, command WORDS or none." };
static const struct question mode = {
	CONF_MODE,
	"The model always works in a sandbox, on a copy of your project.\n"
	"  contained    edits and commands run unasked; the network still asks\n"
	"  acceptEdits  edits run unasked; commands that can change things ask\n"
	"  default      edits ask too\n",
	"Mode",
	"contained asks nothing within the sandbox; acceptEdits and default ask more."
};
static const struct question apply = { CONF_APPLY,
	"Which changes in the copy should reach your project?  They can be undone,\n"
	"and files that your machine would run by itself always wait for you.\n"
	"  all     all others, as they are made\n"
	"  source  the same, but builds and packages that git ignores stay in the copy\n"
	"  ask     those that you take after seeing each turn's diff\n"
	"  never   none, until you type /apply\n",
	"Apply",
	"Which changes reach the project: all, source, ask or never." };

/* A refused key is not repeated, since it may be the key itself. */
static bool
accept_answer(struct setup_state *state, const struct question *question,
    struct str answer)
{
	const char *keyword = conf_keyword_name(question->keyword);
	char *line = xasprintf("%s %.*s", keyword, STR_ARG(answer));
	struct buf error = { 0 };
	bool ok = !str_has_byte(answer, '\0') &&
	    conf_apply(
		&state->conf, LAYER_USER, "setup", 0, str_from(line), &error);

	if (ok && question->comment != NULL)
		buf_printf(&state->file, "\n# %s\n", question->comment);
	if (ok)
		buf_printf(&state->file, "%s\n", line);
	else if (question->keyword == CONF_KEY)
		ctl_warn(state->ctl,
		    "answer env NAME, file PATH (absolute, or from ~/), command WORDS or none");
	else
		ctl_warn(state->ctl, "%s", buf_text(&error));
	buf_free(&error);
	free(line);
	return ok;
}

static void
ask(struct setup_state *state, const struct question *question,
    const char *usual)
{
	struct ctl *ctl = state->ctl;
	struct buf answer = { 0 };

	if (conf_is_locked(&state->conf, question->keyword)) {
		ctl_printf(ctl, CTL_PLAIN,
		    "\n\"%s\" is locked by " SYSTEM_CONF ".\n",
		    conf_keyword_name(question->keyword));
		return;
	}
	if (question->explanation != NULL)
		ctl_printf(ctl, CTL_PLAIN, "\n%s", question->explanation);
	do {
		ctl_put(ctl, CTL_BOLD, str_from(question->label));
		ctl_printf(ctl, CTL_PLAIN, usual != NULL ? " [%s]: " : "%s: ",
		    usual != NULL ? usual : "");
		if (!ctl_read_line(ctl, &answer))
			fatal("no answer; nothing was written");
		if (answer.len == 0)
			buf_set(&answer, str_from(usual));
	} while (!accept_answer(state, question, buf_str(&answer)));
	buf_free(&answer);
}

/* The first whose key is in the environment, or else a local one. */
static const char *
likely_provider(const struct conf *conf)
{
	enum conf_provider found = PROVIDER_NONE + 1;

	while (found < PROVIDER_COUNT &&
	    (conf->providers_with_key & 1U << found) == 0)
		found++;
	return conf_choice_name(
	    CONF_PROVIDER, found < PROVIDER_COUNT ? found : PROVIDER_OLLAMA);
}

static void
ask_all(struct setup_state *state)
{
	const struct conf *conf = &state->conf;
	char *source;

	ask(state, &provider, likely_provider(conf));
	if (conf->provider == PROVIDER_NONE || conf->provider == PROVIDER_AZURE)
		ask(state, &url, NULL);
	ask(state, &model, models[conf->provider]);
	source = conf->key_env == NULL || conf_is_loopback(conf) ?
	    xstrdup("none") :
	    xasprintf("env %s", conf->key_env);
	if (conf->provider != PROVIDER_OLLAMA)
		ask(state, &key, source);
	free(source);
	ask(state, &mode, "contained");
	ask(state, &apply, "all");
}

static void
write_file(const char *path, struct str text)
{
	char *folder = xstrdup(path);
	int fd = path_make_folders(dirname(folder)) ?
	    open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) :
	    -1;

	if (fd < 0)
		fatal("%s: %m", path);
	if (!io_write_all(fd, text) || close(fd) < 0) {
		unlink(path);
		fatal("%s: %m", path);
	}
	free(folder);
}

int
ctl_setup(struct ctl *ctl)
{
	static struct setup_state state;
	const struct conf *conf = &state.conf;
	char *path = ctl->settings.file != NULL ?
	    xstrdup(ctl->settings.file) :
	    xasprintf("%s/agentd.conf", ctl->places.config);
	struct buf error = { 0 };
	struct stat status;

	if (lstat(path, &status) == 0)
		fatal(
		    "%s exists already, and is left as it is; edit it, or name another file with -f",
		    path);
	state.ctl = ctl;
	settings_load(
	    &(struct settings){ .file = "/dev/null", .keep_project = true },
	    &ctl->places, &state.conf);
	ctl_printf(ctl, CTL_PLAIN,
	    "This writes %s.  Enter takes the answer in brackets.\n", path);
	buf_add_text(&state.file,
	    "# See agentd.conf(5).  \"agentd -n\" checks this file.\n");
	ask_all(&state);
	if (!conf_finish(&state.conf, &error))
		fatal_status(
		    STATUS_USAGE, "%s; nothing was written", error.ptr);
	buf_add_text(&state.file,
	    "\n# Let commands reach a registry unasked.  Its hosts also take uploads.\n"
	    "#permit connect @pypi\n");
	write_file(path, buf_str(&state.file));
	ctl_printf(ctl, CTL_PLAIN, "\nWrote %s.\n", path);
	if (conf_is_set(conf, CONF_KEY) && conf->key_env != NULL &&
	    str_from(getenv(conf->key_env)).len == 0)
		ctl_printf(ctl, CTL_YELLOW, "%s is not set; export it first.\n",
		    conf->key_env);
	ctl_printf(ctl, CTL_PLAIN, "To start, run agentd%s%s in a project.\n",
	    ctl->settings.file != NULL ? " -f " : "",
	    ctl->settings.file != NULL ? path : "");
	free(path);
	return STATUS_OK;
}
