/* Hand each secret to its one holder, as a descriptor that we never read. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agentd/core/secrets.h"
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

static int
pipe_variable(const struct conf *conf)
{
	struct str key = str_from(getenv(conf->key_env));
	int ends[2];

	if (key.len == 0 && conf_is_set(conf, CONF_KEY))
		fatal_status(STATUS_USAGE,
		    "key env %s: that variable is not set; export it",
		    conf->key_env);
	if (key.len == 0)
		return -1;
	if (key.len > SECRET_MAX)
		fatal_status(STATUS_USAGE, "%s is longer than %d bytes",
		    conf->key_env, SECRET_MAX);
	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0 ||
	    write(ends[1], key.ptr, key.len) != (ssize_t)key.len)
		fatal("cannot pass the key on: %m");
	close(ends[1]);
	return ends[0];
}

void
secrets_open(struct secrets *secrets, const struct conf *conf, bool want_key)
{
	*secrets = (struct secrets){ .key = -1 };
	if (want_key && conf->key_file != NULL)
		secrets->key = open_file("key file", conf->key_file);
	else if (want_key && conf->key_env != NULL)
		secrets->key = pipe_variable(conf);
	if (conf->key_env != NULL)
		wipe_variable(conf->key_env);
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
}
