/* What git's settings mean for us.  Pure.  Keys come as git prints them. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "tree-proc/git/private.h"

/* These start no program and hold no secret, once addresses are cleaned. */
static const char *const harmless[] = { "user.name", "user.email",
	"author.name", "author.email", "committer.name", "committer.email",
	"core.abbrev", "core.autocrlf", "core.commentchar", "core.eol",
	"core.filemode", "core.ignorecase", "core.precomposeunicode",
	"core.quotepath", "core.safecrlf", "core.sparsecheckout",
	"core.sparsecheckoutcone", "core.symlinks", "core.whitespace",
	"branch.*.merge", "branch.*.rebase", "branch.*.remote",
	"diff.algorithm", "diff.renames", "diff.submodule",
	"i18n.commitencoding", "index.sparse", "init.defaultbranch",
	"lfs.fetchexclude", "lfs.fetchinclude", "merge.conflictstyle",
	"merge.ff", "pull.ff", "pull.rebase", "push.default",
	"rebase.autosquash", "rebase.autostash", "rebase.updaterefs",
	"remote.*.fetch", "remote.*.partialclonefilter", "remote.*.promisor",
	"remote.*.url", "rerere.enabled", "status.showuntrackedfiles",
	"submodule.active", "submodule.recurse", "submodule.*.active",
	"submodule.*.branch", "submodule.*.ignore", "submodule.*.url" };

static const char *const commands[] = { "*.cmd", "*command", "*.program",
	"*.helper", "core.askpass", "core.editor", "core.fsmonitor",
	"core.gitproxy", "core.pager", "browser.*.path", "diff.external",
	"diff.*.textconv", "difftool.*.path", "filter.*.clean",
	"filter.*.process", "filter.*.smudge", "imap.tunnel", "instaweb.httpd",
	"interactive.difffilter", "lfs.*.args", "lfs.*.clean", "lfs.*.path",
	"lfs.*.smudge", "man.*.path", "merge.*.driver", "mergetool.*.path",
	"pager.*", "remote.*.receivepack", "remote.*.uploadpack",
	"sendemail.*cmd", "sendemail.*smtpserver", "sequence.editor",
	"uploadpack.packobjectshook" };

static bool
matches(struct str key, const char *const *patterns, size_t count)
{
	char *text = str_dup(key);
	size_t i = 0;

	while (i < count && fnmatch(patterns[i], text, 0) != 0)
		i++;
	free(text);
	return i < count;
}

bool
settings_is_command(struct str key, struct str value)
{
	return str_starts(value, "!") || str_starts(value, "ext::") ||
	    matches(key, commands, NITEMS(commands));
}

void
settings_add_quoted(struct buf *out, struct str text)
{
	for (size_t i = 0; i < text.len; i++) {
		if (str_has_byte(STR("\"\\\n"), text.ptr[i]))
			buf_add_byte(out, '\\');
		buf_add_byte(out, text.ptr[i] == '\n' ? 'n' : text.ptr[i]);
	}
}

/* A token can stand for the user's name too, except with ssh; or be a query. */
static void
add_address(struct buf *out, struct str url)
{
	size_t start = str_find(url, STR("://")), end = url.len;
	struct str login, name = { 0 };

	start = start != STR_NONE ? start + strlen("://") : 0;
	while (end > start && url.ptr[end - 1] != '@')
		end--;
	login = str_slice(url, start, end > start ? end - 1 : start);
	settings_add_quoted(out, str_slice(url, 0, start));
	if ((start == 0 || str_starts(url, "ssh://")) &&
	    str_split(&login, ':', &name)) {
		settings_add_quoted(out, name);
		buf_add_byte(out, '@');
	}
	url = str_slice(url, end, url.len);
	settings_add_quoted(out, str_slice(url, 0, str_find(url, STR("?"))));
}

void
settings_add_harmless(struct buf *out, struct str key, struct str value)
{
	bool is_address = str_ends(key, ".url") || str_ends(key, ".remote");
	struct str section;
	size_t dot;

	if (!matches(key, harmless, NITEMS(harmless)) ||
	    str_find(key, STR("://")) != STR_NONE ||
	    (is_address && str_find(value, STR("::")) != STR_NONE))
		return;
	str_split(&key, '.', &section);
	for (dot = key.len; dot > 0 && key.ptr[dot - 1] != '.';)
		dot--;
	buf_printf(out, "[%.*s", STR_ARG(section));
	if (dot > 0) {
		buf_add_text(out, " \"");
		settings_add_quoted(out, str_slice(key, 0, dot - 1));
		buf_add_byte(out, '"');
	}
	buf_printf(
	    out, "]\n\t%.*s = \"", STR_ARG(str_slice(key, dot, key.len)));
	(is_address ? add_address : settings_add_quoted)(out, value);
	buf_add_text(out, "\"\n");
}

void
settings_add_format(struct buf *out, bool is_sha256, bool is_bare)
{
	buf_printf(out,
	    "[core]\n\trepositoryformatversion = %d\n\tbare = %s\n%s",
	    is_sha256, is_bare ? "true" : "false",
	    is_sha256 ? "[extensions]\n\tobjectformat = sha256\n" : "");
}

static void
add_pieces(struct buf *out, struct str text, struct str separators)
{
	for (size_t start = 0, end = 0; end <= text.len; end++) {
		if (end < text.len && !str_has_byte(separators, text.ptr[end]))
			continue;
		if (end > start)
			list_add(out, str_slice(text, start, end));
		start = end + 1;
	}
}

/* Too many words do no harm, so it is cut both with and without its blanks. */
void
settings_add_words(struct buf *out, struct str command)
{
	add_pieces(out, command, STR("!\"'"));
	add_pieces(out, command, STR("!\"'`;&|<>(){}= \t\n"));
}
