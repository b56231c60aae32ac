/* The named classes that follow from a command's program, or from its place. */
#include "lib/text/wild.h"
#include "parse-proc/shell/internal.h"

static const char downloaders[] =
    "curl wget wget2 fetch aria2c http https xh lynx w3m "
    "lwp-request GET nc ncat netcat socat";

static const struct {
	enum named_class named;
	const char *programs;
} by_program[] = {
	{ NAMED_PRIVILEGE,
	    "sudo sudo-rs sudoedit su doas pkexec run0 runuser gksu gksudo kdesudo" },
	{ NAMED_CONTAINERS,
	    "docker docker-compose dockerd podman podman-compose podman-remote "
	    "buildah nerdctl ctr crictl runc crun lxc incus machinectl systemd-nspawn" },
	{ NAMED_DISK, "mkfs mke2fs mkdosfs mkntfs mkswap" },
	{ NAMED_SYSTEM,
	    "shutdown reboot halt poweroff kexec telinit systemctl systemd-run crontab" },
	{ NAMED_NETWORK_CLIENTS, downloaders },
	{ NAMED_NETWORK_CLIENTS,
	    "ssh scp sftp telnet ftp lftp tftp ping ping6 traceroute "
	    "dig host nslookup whois nmap sendmail" },
};

bool
shell_is_system_program(const struct shell_command *command)
{
	struct str path = command->words[0].text;
	struct str folder = str_slice(path, 0, path.len - command->program.len);

	return !command->opaque &&
	    (folder.len == 0 ||
		shell_listed(folder, "/bin/ /sbin/ /usr/bin/ /usr/sbin/"));
}

/*
 * Whether the program is listed, or is a wildcard such as su?o that could be.
 */
static bool
program_listed(const struct shell_command *command, const char *list)
{
	struct str rest = str_from(list), program = command->program, name;

	if (!command->opaque)
		return shell_listed(program, list);
	while (program.len > 1 && str_split(&rest, ' ', &name))
		if (wild_match(program, name))
			return true;
	return false;
}

/* Names that a project might also give to a program of its own. */
static bool
controls_services(const struct shell_command *command)
{
	if (command->word_count < 2 || !shell_is_system_program(command))
		return false;
	if (str_is(command->program, "init"))
		return shell_listed(command->words[1].text, "0 1 6");
	return str_is(command->program, "service") && command->word_count > 2;
}

static bool
reaches_network(const struct shell_command *command)
{
	for (size_t i = 0; i < command->redirect_count; i++) {
		const struct shell_redirect *redirect = &command->redirects[i];

		if (redirect->kind != SHELL_FEEDS &&
		    (str_starts(redirect->target.text, "/dev/tcp/") ||
			str_starts(redirect->target.text, "/dev/udp/")))
			return true;
	}
	for (size_t i = 1; i < command->word_count; i++) {
		struct str word = command->words[i].text;

		if (str_is(command->program, "rsync") &&
		    str_has_byte(word, ':'))
			return true;
		if (str_is(command->program, "openssl") &&
		    str_is(word, "s_client"))
			return true;
	}
	return false;
}

/*
 * A function, or a script, that starts itself alongside itself.  Recursion that
 * passes a value down, as a walk of a tree does, is taken to end.
 */
static bool
is_fork_bomb(const struct shell_node *node)
{
	const struct shell_command *command = &node->command;
	bool piped = node->scope->piped, background = false;

	for (size_t i = 1; i < command->word_count; i++)
		if (!command->words[i].literal &&
		    !shell_listed(command->words[i].text, "$@ $*"))
			return false;
	for (const struct shell_scope *scope = node->scope; scope != NULL;
	     scope = scope->parent) {
		if (scope->function.len > 0 &&
		    str_equal(scope->function, command->words[0].text))
			return piped || background;
		background |= scope->background;
	}
	return str_is(command->program, "$0") && piped && background;
}

void
shell_classify(struct shell_analysis *analysis, struct shell_node *node)
{
	struct shell_command *command = &node->command;

	if (reaches_network(command)) {
		shell_add_class(command, NAMED_NETWORK_CLIENTS);
		command->transparent = false;
	}
	if (command->word_count == 0)
		return;
	if (!command->opaque ||
	    shell_spend(analysis, 64 * command->program.len))
		for (size_t i = 0; i < NITEMS(by_program); i++)
			if (program_listed(command, by_program[i].programs))
				shell_add_class(command, by_program[i].named);
	if (str_starts(command->program, "mkfs."))
		shell_add_class(command, NAMED_DISK);
	if (controls_services(command))
		shell_add_class(command, NAMED_SYSTEM);
	if (is_fork_bomb(node))
		shell_add_class(command, NAMED_FORK_BOMB);
	if (!shell_listed(command->program, downloaders))
		return;
	for (struct shell_scope *scope = node->scope; scope != NULL;
	     scope = scope->parent)
		scope->downloads = true;
	if (node->scope->feeds_script)
		shell_add_class(command, NAMED_PIPE_TO_SHELL);
}
