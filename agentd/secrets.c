/* Hand each secret to its one holder, as a descriptor that we never read. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agentd/key_command.h"
#include "agentd/secrets.h"
#include "lib/base/secret.h"

static const char *const secret_words[] = { "KEY", "TOKEN", "SECRET", "PASSW",
	"CREDENTIAL", "AUTH" };

size_t
secrets_withheld(void)
{
	size_t count = 0;

	for (char **entry = environ; *entry != NULL; entry++) {
		char *name =
		    str_dup((struct str){ *entry, strcspn(*entry, "=") });
		size_t i = 0;

		while (i < NITEMS(secret_words) &&
		    strcasestr(name, secret_words[i]) == NULL)
			i++;
		count += i < NITEMS(secret_words);
		free(name);
	}
	return count;
}

static int
open_file(const char *what, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		fatal_status(STATUS_USAGE, "%s %s: %m", what, path);
	return fd;
}

/* unsetenv() would leave the bytes in /proc/self/environ. */
static void
wipe_variable(const char *name)
{
	size_t len = strlen(name);

	for (char **entry = environ; *entry != NULL; entry++)
		if (strncmp(*entry, name, len) == 0 && (*entry)[len] == '=')
			explicit_bzero(
			    *entry + len + 1, strlen(*entry + len + 1));
}

static void
wipe_variables(const struct conf *conf)
{
	static const char *const proxies[] = { "https_proxy", "HTTPS_PROXY",
		"http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY" };

	if (conf->key_env != NULL)
		wipe_variable(conf->key_env);
	for (enum conf_provider i = 0; i < PROVIDER_COUNT; i++)
		if (conf_provider_variable(i) != NULL)
			wipe_variable(conf_provider_variable(i));
	for (size_t i = 0; i < NITEMS(proxies); i++)
		wipe_variable(proxies[i]);
}

static int
pipe_secret(struct str secret)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0 ||
	    write(ends[1], secret.ptr, secret.len) != (ssize_t)secret.len)
		fatal("cannot pass a secret on: %m");
	close(ends[1]);
	return ends[0];
}

static int
pipe_variable(const struct conf *conf)
{
	struct str key = str_from(getenv(conf->key_env));

	if (key.len > SECRET_MAX)
		fatal_status(STATUS_USAGE, "%s is longer than %d bytes",
		    conf->key_env, SECRET_MAX);
	if (key.len > 0)
		return pipe_secret(key);
	if (!conf_is_set(conf, CONF_KEY))
		return -1;
	if (conf->key_is_implied)
		fatal_status(STATUS_USAGE,
		    "provider %s: %s is not set; export it, or add a \"key\" statement after \"provider\"",
		    conf_choice_name(CONF_PROVIDER, conf->provider),
		    conf->key_env);
	fatal_status(STATUS_USAGE,
	    "key env %s: that variable is not set; export it", conf->key_env);
}

void
secrets_open(struct secrets *secrets, const struct conf *conf, bool want_key)
{
	*secrets = (struct secrets){ .key = -1 };
	if (want_key && conf->key_file != NULL)
		secrets->key = open_file("key file", conf->key_file);
	else if (want_key && conf->key_env != NULL)
		secrets->key = pipe_variable(conf);
	else if (want_key && conf->key_command[0] != NULL)
		secrets->key = key_command_run(conf);
	wipe_variables(conf);
	for (enum conf_scheme i = 0; i < SCHEME_COUNT; i++) {
		char *login = conf->proxies[i].login;

		secrets->proxy_logins[i] = -1;
		if (login != NULL) {
			secrets->proxy_logins[i] = pipe_secret(str_from(login));
			explicit_bzero(login, strlen(login));
		}
	}
	for (size_t i = 0; i < conf->credential_count; i++)
		secrets->credentials[secrets->credential_count++] =
		    open_file("credential file", conf->credentials[i].file);
}

void
secrets_send(
    const struct secrets *secrets, const struct conf *conf, struct hub *hub)
{
	if (secrets->key >= 0)
		channel_send_fd(hub, PROC_LLM, IMSG(secret, .name = STR("key")),
		    secrets->key);
	SEND(hub, PROC_LLM, secrets_end, 0);
	for (size_t i = 0; i < secrets->credential_count; i++)
		channel_send_fd(hub, PROC_BROKER,
		    IMSG(secret, .name = str_from(conf->credentials[i].name)),
		    secrets->credentials[i]);
	SEND(hub, PROC_BROKER, secrets_end, 0);
	for (enum conf_scheme i = 0; i < SCHEME_COUNT; i++)
		if (secrets->proxy_logins[i] >= 0)
			channel_send_fd(hub, PROC_DIAL,
			    IMSG(secret, .name = str_from(conf_scheme_name(i))),
			    secrets->proxy_logins[i]);
	SEND(hub, PROC_DIAL, secrets_end, 0);
	channel_flush(hub, PROC_DIAL);
}
