/*
 * The named classes of paths: secret files, and files that the host would run.
 */
#include <string.h>
#include <strings.h>

#include "lib/path/pathclass.h"

/* clang-format off */
#define NAME(literal) { literal, sizeof(literal) - 1 }

static const struct str secret_names[] = {
	NAME(".netrc"), NAME("_netrc"), NAME(".git-credentials"), NAME(".pgpass"),
};

static const struct str ssh_keys[] = {
	NAME("id_rsa"), NAME("id_dsa"), NAME("id_ecdsa"), NAME("id_ed25519"),
	NAME("id_xmss"),
};

/* As any dotted part of a name, these say that it holds no real value. */
static const struct str example_parts[] = {
	NAME("example"), NAME("examples"), NAME("sample"), NAME("template"),
	NAME("tmpl"), NAME("tpl"), NAME("dist"), NAME("defaults"), NAME("schema"),
	NAME("pub"),
};

/* Programs and documents that are merely named after a secret file. */
static const struct str source_endings[] = {
	NAME("c"), NAME("h"), NAME("go"), NAME("rs"), NAME("py"), NAME("java"),
	NAME("md"), NAME("rst"), NAME("html"),
};

/*
 * What the host runs, or takes commands from, with no one asking for it: on
 * entering the folder, opening it in an editor or agent, or using git there.
 * Makefiles and the like are not here: building them is the user's own act.
 */
static const struct str host_run_names[] = {
	/* Version control, and its hook managers. */
	NAME(".git"), NAME(".hg"), NAME(".jj"), NAME(".sl"), NAME(".githooks"),
	NAME(".git-hooks"), NAME(".husky"), NAME(".huskyrc"),
	NAME(".pre-commit-config.yaml"), NAME(".pre-commit-config.yml"),
	NAME("lefthook.yml"), NAME("lefthook.yaml"), NAME("lefthook.toml"),
	NAME("lefthook-local.yml"), NAME(".lefthook.yml"), NAME(".lefthook.yaml"),
	NAME(".lefthook.toml"), NAME(".lefthook-local.yml"), NAME(".lefthook"),
	NAME(".lefthook-local"), NAME(".overcommit.yml"),
	/* Shells and debuggers. */
	NAME(".envrc"), NAME(".envrc.local"), NAME(".direnv"), NAME(".autoenv"),
	NAME(".autoenv.zsh"), NAME(".mise"), NAME(".rvmrc"), NAME(".gdbinit"),
	NAME(".lldbinit"),
	/* These choose what runs even for "cargo --version", as prompts ask it. */
	NAME("rust-toolchain"), NAME("rust-toolchain.toml"), NAME(".npmrc"),
	NAME(".yarnrc"), NAME(".yarnrc.yml"), NAME(".pnpmfile.cjs"),
	/* Editors. */
	NAME(".vscode"), NAME(".idea"), NAME(".zed"), NAME(".helix"), NAME(".fleet"),
	NAME(".devcontainer"), NAME(".devcontainer.json"), NAME(".exrc"),
	NAME(".nvimrc"), NAME(".nvim.lua"), NAME(".lazy.lua"), NAME(".lvimrc"),
	NAME(".vimrc"), NAME(".dir-locals.el"), NAME(".dir-locals-2.el"),
	NAME(".ycm_extra_conf.py"),
	/* Agents. */
	NAME(".agentd.conf"), NAME(".claude"), NAME(".codex"), NAME(".cursor"),
	NAME(".gemini"), NAME(".qwen"), NAME(".opencode"), NAME("opencode.json"),
	NAME("opencode.jsonc"), NAME(".windsurf"), NAME(".continue"), NAME(".roo"),
	NAME(".kiro"), NAME(".amazonq"), NAME(".openhands"), NAME(".crush.json"),
	NAME(".aider.conf.yml"), NAME(".mcp.json"),
};

/* The same, in folders that also hold ordinary files. */
static const struct str host_run_paths[] = {
	NAME(".github/hooks"), NAME(".clinerules/hooks"), NAME(".config/mise"),
	NAME(".config/mise.toml"), NAME("mise/config.toml"), NAME("mise/conf.d"),
	NAME(".cargo/config.toml"), NAME(".cargo/config"), NAME(".yarn/plugins"),
	NAME(".yarn/releases"),
};

static const struct str host_run_endings[] = {
	NAME(".code-workspace"), NAME(".sublime-project"),
};
/* clang-format on */

static bool
starts_with(struct str text, struct str head)
{
	return text.len >= head.len &&
	    (text.ptr[0] | 0x20) == (head.ptr[0] | 0x20) &&
	    strncasecmp(text.ptr, head.ptr, head.len) == 0;
}

static bool
ends_with(struct str text, struct str tail)
{
	return text.len >= tail.len &&
	    starts_with(
		(struct str){ text.ptr + text.len - tail.len, tail.len }, tail);
}

static bool
is_listed(struct str name, const struct str *list, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (name.len == list[i].len && starts_with(name, list[i]))
			return true;
	return false;
}

/* What follows the last separator; all of the text if it has none. */
static struct str
after_last(struct str text, int separator)
{
	const char *found =
	    text.len > 0 ? memrchr(text.ptr, separator, text.len) : NULL;

	if (found == NULL)
		return text;
	return str_slice(text, (size_t)(found - text.ptr) + 1, text.len);
}

static bool
is_example(struct str name)
{
	struct str part;

	if (is_listed(
		after_last(name, '.'), source_endings, NITEMS(source_endings)))
		return true;
	while (str_split(&name, '.', &part))
		if (is_listed(part, example_parts, NITEMS(example_parts)))
			return true;
	return false;
}

/* The name itself, or with something added: "id_rsa.old", "id_rsa_work". */
static bool
is_variant(struct str name, struct str base, const char *joiners)
{
	return starts_with(name, base) &&
	    (name.len == base.len ||
		strchr(joiners, name.ptr[base.len]) != NULL);
}

static bool
is_ssh_key(struct str name)
{
	for (size_t i = 0; i < NITEMS(ssh_keys); i++)
		if (is_variant(name, ssh_keys[i], "._-~"))
			return true;
	return starts_with(name, STR("ssh_host_")) &&
	    ends_with(name, STR("_key"));
}

bool
pathclass_secret(struct str path, bool is_folder)
{
	struct str name = after_last(path, '/');

	if (is_folder)
		return false;
	if (is_listed(name, secret_names, NITEMS(secret_names)))
		return true;
	return (is_variant(name, STR(".env"), ".~") || is_ssh_key(name)) &&
	    !is_example(name);
}

bool
pathclass_host_run_entry(struct str path)
{
	struct str name = after_last(path, '/');

	if (is_listed(name, host_run_names, NITEMS(host_run_names)))
		return true;
	/* mise.toml, and one for each environment: mise.dev.toml. */
	if ((starts_with(name, STR("mise.")) ||
		starts_with(name, STR(".mise."))) &&
	    ends_with(name, STR(".toml")))
		return true;
	for (size_t i = 0; i < NITEMS(host_run_paths); i++) {
		size_t len = host_run_paths[i].len;

		if (ends_with(path, host_run_paths[i]) &&
		    (path.len == len || path.ptr[path.len - len - 1] == '/'))
			return true;
	}
	for (size_t i = 0; i < NITEMS(host_run_endings); i++)
		if (ends_with(name, host_run_endings[i]))
			return true;
	return false;
}

bool
pathclass_host_run(struct str path)
{
	for (size_t end = 1; end <= path.len; end++)
		if ((end == path.len || path.ptr[end] == '/') &&
		    pathclass_host_run_entry(str_slice(path, 0, end)))
			return true;
	return false;
}

bool
pathclass_host_run_folder(struct str path)
{
	struct str name = after_last(path, '/');

	for (size_t i = 0; name.len > 0 && i < NITEMS(host_run_paths); i++)
		if (starts_with(host_run_paths[i], name) &&
		    host_run_paths[i].ptr[name.len] == '/')
			return true;
	return false;
}

bool
pathclass_in_git(struct str path)
{
	struct str part;

	while (str_split(&path, '/', &part))
		if (str_is_nocase(part, ".git"))
			return true;
	return false;
}
