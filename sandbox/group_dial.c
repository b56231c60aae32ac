/* What agentd-dial may do: resolve names on threads, and connect. */
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/diag.h"
#include "sandbox/confine.h"
#include "sandbox/dial.h"
#include "sandbox/groups.h"

const struct syscall_rule group_dial[] = {
	/* The resolver does without netlink. */
	ALLOW_IF(socket, 0, AF_INET),
	ALLOW_IF(socket, 0, AF_INET6),
	ANSWER_IF(socket, 0, AF_UNIX, EAFNOSUPPORT),
	ANSWER_IF(socket, 0, AF_NETLINK, EAFNOSUPPORT),
	/* Unlike a datagram pair, this one cannot be pointed elsewhere. */
	ALLOW_IF(socketpair, 1, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC),
	ALLOW(connect),
	ALLOW(setsockopt),
	ALLOW(getsockopt),
	ALLOW(getsockname),
	ALLOW(sendmsg), /* to pass sockets on */
	ALLOW(sendmmsg),
	ALLOW_IF(ioctl, 1, FIONREAD),
	ALLOW_IF(ioctl, 1, SIOCGIFINDEX), /* a name server at fe80::1%eth0 */

	/* The resolver's files, which Landlock narrows; its default domain. */
	ALLOW_WITHOUT(openat, 2, O_ACCMODE | O_CREAT | O_TRUNC),
	ALLOW(newfstatat),
	ALLOW(fstat),
	ALLOW(lseek),
	ALLOW(uname),
	ANSWER(access, EACCES),
	ANSWER(faccessat, EACCES),
	ANSWER(statx, EACCES),

	ALLOW(pipe2),
	END,
};

/* A published port: agentd-dial listens, and only agentd-tool can accept. */
const struct syscall_rule group_listen[] = {
	ALLOW(bind),
	ALLOW(listen),
	END,
};

const struct syscall_rule group_accept[] = {
	ALLOW(accept4),
	END,
};

/*
 * A Landlock rule on a file is lost when the file is replaced, and all of /etc
 * is too much to expose.  But where resolv.conf links into a folder that a
 * network manager keeps for the purpose, a rule on that folder follows it.
 */
static const struct {
	const char *path;
	bool has_secrets; /* which only root can read */
} managed_folders[] = {
	{ "/run/systemd/resolve", false },
	{ "/run/resolvconf", false },
	{ "/run/netconfig", false },
	{ "/run/connman", false },
	{ "/run/NetworkManager", true },
};

static const char *
resolver_configuration(void)
{
	static const char path[] = "/etc/resolv.conf";
	char folder[PATH_MAX];

	if (realpath(path, folder) == NULL)
		return path;
	*strrchr(folder, '/') = '\0';
	for (size_t i = 0; i < NITEMS(managed_folders); i++)
		if (strcmp(folder, managed_folders[i].path) == 0 &&
		    (geteuid() != 0 || !managed_folders[i].has_secrets))
			return managed_folders[i].path;
	return path;
}

static void
confine_resolver(const char *groups)
{
	const struct confine_path paths[] = {
		{ resolver_configuration(), false },
		{ "/etc/hosts", false },
		{ "/etc/host.conf", false },
		{ "/etc/gai.conf", false },
	};

	confine_paths(groups, paths, NITEMS(paths));
}

void
confine_dial(void)
{
	confine_resolver(CONFINE_DIAL);
}

void
confine_dial_to_publish(void)
{
	confine_resolver(CONFINE_DIAL " listen");
}
