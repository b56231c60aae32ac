/* The toolchains that agentd knows, and where they keep credentials. */
#include "agentd/toolchains.h"

/* clang-format off */
const struct toolchain toolchains_table[] = {
	{ "rustup", "RUSTUP_HOME", "~/.rustup",
	    .parts = "toolchains settings.toml", .export = EXPORT_ALWAYS },
	{ "cargo", "CARGO_HOME", "~/.cargo",
	    .parts = "bin", .installs = ".", .bins = "bin",
	    .sets = "CARGO_INSTALL_ROOT=~/.local" },
	{ "pyenv", "PYENV_ROOT", "~/.pyenv", .marker = "libexec/pyenv",
	    .parts = "bin libexec plugins pyenv.d shims version versions",
	    .installs = "versions/* versions/*/envs/*", .bins = "shims bin",
	    .export = EXPORT_ALWAYS },
	/* Its cache and the project are two mounts, which no hard link joins. */
	{ "uv", "UV_PYTHON_INSTALL_DIR", "%/uv/python",
	    .parts = "cpython-* pypy-* graalpy-*",
	    .installs = "cpython-* pypy-* graalpy-*", .programs = "uv uvx",
	    .sets = "UV_LINK_MODE=copy", .export = EXPORT_ALWAYS },
	{ "conda", "CONDA_PREFIX",
	    "~/miniconda3 ~/anaconda3 ~/miniforge3 ~/mambaforge ~/miniconda "
	    "~/micromamba /opt/conda", .marker = "conda-meta",
	    .installs = "envs/*", .bins = "condabin", .export = EXPORT_IF_SET },
	{ "conda", "MAMBA_ROOT_PREFIX", "~/.conda ~/micromamba %/mamba",
	    .parts = "envs", .installs = "envs/*", .programs = "micromamba",
	    .export = EXPORT_IF_SET },
	{ "pixi", "PIXI_HOME", "~/.pixi",
	    .parts = "bin envs", .installs = "envs/*", .bins = "bin",
	    .export = EXPORT_IF_SET },
	{ "nvm", "NVM_DIR", "~/.nvm ~/.config/nvm",
	    .parts = "versions alias nvm.sh", .installs = "versions/node/*",
	    .bins = "versions/node/*/bin", .sets = "NPM_CONFIG_PREFIX=~/.local",
	    .export = EXPORT_ALWAYS },
	{ "fnm", "FNM_DIR", "%/fnm ~/.fnm",
	    .parts = "node-versions aliases",
	    .installs = "node-versions/*/installation",
	    .bins = "aliases/default/bin", .programs = "fnm",
	    .sets = "NPM_CONFIG_PREFIX=~/.local", .export = EXPORT_ALWAYS },
	{ "node", .marker = "include/node/node.h", .bins = "bin",
	    .sets = "NPM_CONFIG_PREFIX=~/.local" },
	{ "bun", "BUN_INSTALL", "~/.bun", .parts = "bin", .bins = "bin" },
	{ "deno", "DENO_INSTALL", "~/.deno",
	    .parts = "bin/deno", .bins = "bin" },
	{ "go", "GOROOT", "/usr/local/go ~/.local/go ~/sdk/go1*",
	    .marker = "pkg/tool", .bins = "bin", .export = EXPORT_IF_SET },
	{ "go", "GOPATH", "~/go",
	    .parts = "bin", .bins = "bin", .sets = "GOBIN=~/.local/bin" },
	{ "sdkman", "SDKMAN_DIR", "~/.sdkman",
	    .parts = "candidates", .installs = "candidates/*/*",
	    .bins = "candidates/*/current/bin", .export = EXPORT_ALWAYS },
	{ "java", "JAVA_HOME", .marker = "lib/jvm.cfg", .bins = "bin",
	    .export = EXPORT_IF_SET },
	{ "rbenv", "RBENV_ROOT", "~/.rbenv", .marker = "libexec/rbenv",
	    .parts = "bin libexec plugins rbenv.d shims version versions",
	    .installs = "versions/*", .bins = "shims bin",
	    .export = EXPORT_ALWAYS },
	/* Its own settings stay out, since they often hold secrets. */
	{ "mise", "MISE_DATA_DIR", "%/mise",
	    .parts = "installs shims ~/.local/bin/mise",
	    .installs = "installs/*/*", .bins = "installs/*/latest/bin",
	    .programs = "mise", .sets = "MISE_TRUSTED_CONFIG_PATHS=/",
	    .export = EXPORT_ALWAYS },
	{ "asdf", "ASDF_DATA_DIR", "~/.asdf",
	    .parts = "installs shims plugins bin lib ~/.tool-versions",
	    .installs = "installs/*/*", .bins = "shims bin", .programs = "asdf",
	    .export = EXPORT_ALWAYS },
	{ "nix", .places = "/nix", .parts = "store",
	    .bins = "~/.nix-profile/bin var/nix/profiles/default/bin" },
	{ "homebrew", "HOMEBREW_PREFIX",
	    "/home/linuxbrew/.linuxbrew ~/.linuxbrew", .marker = "Cellar",
	    .parts = "Cellar bin sbin include lib opt share "
		"etc/ca-certificates etc/openssl@*/cert.pem",
	    .installs = "Cellar/maven/*/libexec Cellar/gradle/*/libexec",
	    .bins = "bin", .export = EXPORT_ALWAYS },
	{ 0 }
};

/*
 * Within any root or install: the settings that a login is put into, and the
 * folders of servers' data and sockets.
 */
const char *const toolchains_hidden[] = {
	"pip.conf", "etc/npmrc", ".npmrc", "etc/gemrc",
	"credentials", "credentials.toml",
	".condarc", "condarc", "condarc.d", ".mambarc", "pkgs", "conda-meta/state",
	"etc/conda/activate.d/env_vars.sh",
	"conf/settings.xml", "init.d", "gradle.properties",
	".env", ".netrc", ".git", "var",
	NULL
};
/* clang-format on */
