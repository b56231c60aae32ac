"""The user's toolchains, the kept home and the system's public files, as commands see them.

The toolchains here are a few scripts in the right places.  tests/toolchains has the real ones.
"""
import hashlib
import os
import subprocess

import pytest

from harness import call, engines, say
from harness.sandbox import probe, stand_in, succeeded
from harness.workspace import wait_until

# By the name in the banner: a program, and any other file that marks the install.
INSTALLS = {
    "cargo": [".cargo/bin/from-cargo"],
    "pyenv": [".pyenv/shims/from-pyenv", ".pyenv/libexec/pyenv", ".pyenv/versions/3.12/bin/python"],
    "uv": [".local/bin/uv", ".local/share/uv/python/cpython-3.12/bin/python"],
    "conda": ["miniforge3/condabin/from-conda", "miniforge3/conda-meta/history"],
    "pixi": [".pixi/bin/from-pixi"],
    "nvm": [".nvm/versions/node/v22.1.0/bin/from-nvm"],
    "fnm": [".local/share/fnm/aliases/default/bin/from-fnm"],
    "go": ["sdk/go1.22/bin/from-go", "sdk/go1.22/pkg/tool/compile"],
    "sdkman": [".sdkman/candidates/maven/current/bin/from-sdkman"],
    "mise": [".local/share/mise/installs/node/latest/bin/from-mise"],
    "asdf": [".asdf/shims/from-asdf"],
    "homebrew": [".linuxbrew/bin/from-homebrew", ".linuxbrew/Cellar/x/1/file"],
}
CREDENTIALS = [
    ".cargo/credentials.toml", ".cargo/config.toml", ".pyenv/versions/3.12/pip.conf",
    ".local/share/uv/credentials/credentials.toml", ".local/share/uv/python/cpython-3.12/pip.conf",
    ".local/bin/other", "miniforge3/.condarc", "miniforge3/pkgs/urls.txt",
    "miniforge3/envs/work/.condarc", ".nvm/versions/node/v22.1.0/etc/npmrc", ".nvm/.npmrc",
    ".sdkman/candidates/maven/current/conf/settings.xml", ".config/mise/config.toml",
    ".linuxbrew/etc/npmrc", ".config/go/env", ".m2/settings.xml", ".npmrc", ".pypirc"]


def plant(path, content="#!/bin/sh\necho ran\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    path.chmod(0o755)
    return path


def install_all(ws):
    ws.env.pop("XDG_DATA_HOME", None)
    for files in INSTALLS.values():
        for file in files:
            plant(ws.home / file)


def toolchains(ws):
    return set(ws.log("sandbox")[0]["toolchains"].split(", ")) - {"", "/opt", "nix"}


def test_secrets_toolchains_run_read_only_and_without_their_credentials(ws, engine):
    install_all(ws)
    for file in CREDENTIALS:
        plant(ws.home / file, "planted-token")
    programs = {name: os.path.basename(files[0]) for name, files in INSTALLS.items()}
    got = probe(ws, **programs, credentials="grep -rl planted-token ~/ /run/agentd/bin",
                write="touch ~/.cargo/bin/new || touch ~/miniforge3/new", cache="mkdir ~/.cargo/x")
    assert succeeded(got) == [*INSTALLS, "cache"], got
    assert got["credentials"] == (1, "")
    assert toolchains(ws) == set(INSTALLS)


def test_toolchains_none_mounts_none(ws):
    install_all(ws)
    ws.configure("toolchains none")
    assert probe(ws, home="ls -A ~")["home"] == (0, "")


def test_the_users_order_of_path_and_links_to_a_toolchain_are_kept(ws):
    """As fnm makes for each shell, and as a home on another disk needs."""
    plant(ws.root / "disk/fnm/node-versions/v20/installation/bin/sort", "#!/bin/sh\necho mine\n")
    plant(ws.home / ".cargo/bin/cat", "#!/bin/sh\necho mine\n")
    (ws.home / ".fnm").symlink_to(ws.root / "disk/fnm")
    (ws.root / "shell").symlink_to(ws.home / ".fnm/node-versions/v20/installation")
    ws.env["PATH"] = f"{ws.root}/shell/bin:{engines.PATH}:{ws.home}/.cargo/bin"
    got = probe(ws, before="sort </dev/null", after="cat /dev/null",
                spelled="~/.fnm/node-versions/v20/installation/bin/sort")
    assert got == {"before": (0, "mine"), "after": (0, ""), "spelled": (0, "mine")}


def test_an_active_venv_on_a_toolchains_interpreter_works(ws):
    install_all(ws)
    (ws.project / ".venv/bin").mkdir(parents=True)
    (ws.project / ".venv/bin/python").symlink_to(ws.home / ".pyenv/versions/3.12/bin/python")
    ws.env.update(VIRTUAL_ENV=f"{ws.project}/.venv", PATH=f"{ws.project}/.venv/bin:{engines.PATH}")
    assert probe(ws, python="python")["python"] == (0, "ran")


@pytest.mark.parametrize("way", ["link in the project", "writable mount", "the home", "~/.ssh"])
def test_contained_no_toolchain_is_chosen_by_the_project_or_holds_private_files(ws, way):
    victim = {"the home": ws.home, "~/.ssh": ws.home / ".ssh"}.get(way, ws.root / "victim")
    plant(victim / "conda-meta/history", "private")
    link = ws.project / "env"
    if way == "writable mount":
        link = plant(ws.root / "scratch/file").with_name("env")
        ws.configure(f"mount {link.parent} writable")
    link.symlink_to(victim)
    ws.env["CONDA_PREFIX"] = str(link if victim.name == "victim" else victim)
    assert succeeded(probe(ws, read=f"cat {victim}/conda-meta/history")) == []
    assert toolchains(ws) == set()


def test_a_missing_command_is_explained_by_lines_that_bring_it(ws):
    plant(ws.home / "apps/my tool/bin/frob")
    plant(ws.home / "apps/my tool/lib/library")
    (ws.home / "bin").mkdir()
    (ws.home / "bin/frob").symlink_to(ws.home / "apps/my tool/bin/frob")
    ws.env["PATH"] += f":{ws.home}/bin"
    ws.write("Makefile", "all:\n\tfrob\n")
    *known, unknown, file = ws.task(*(call("run_bash", command=command) for command in (
        "frob", "sh -c frob", "env frob", "make", "nowhere", "cat frob")))
    lines = ["mount ~/bin", 'mount "~/apps/my tool"']
    for said in (*known, ws.last.stderr):
        assert f"`{lines[0]}` and `{lines[1]}`" in said
    assert "PATH" not in unknown + file and ws.last.stderr.count("is on your PATH") == 1
    ws.configure(*lines)
    assert probe(ws, frob="frob")["frob"] == (0, "ran")


def test_env_wins_and_understands_the_home_and_path(ws):
    install_all(ws)
    ws.configure("env PATH=~/first:$PATH", "env PYENV_ROOT=~/other", "env LANG=C")
    ws.env["TZ"] = "Asia/Tokyo"
    got = probe(ws, values="echo ${PATH%%:*} $PYENV_ROOT $LANG $TZ", rest="from-cargo | tail")
    assert got == {"values": (0, f"{ws.home}/first {ws.home}/other C Asia/Tokyo"),
                   "rest": (0, "ran")}


def test_the_home_lasts_for_its_project_only(ws, engine):
    assert succeeded(probe(ws, write="mkdir ~/.cache && echo kept >~/.cache/file")) == ["write"]
    assert probe(ws, read="cat ~/.cache/file")["read"] == (0, "kept")
    assert not (ws.home / ".cache/file").exists()
    ws.project = ws.root / "other"
    assert succeeded(probe(ws, read="cat ~/.cache/file")) == []


def test_home_session_keeps_nothing(ws):
    ws.configure("home session")
    assert succeeded(probe(ws, write="touch ~/file")) == ["write"]
    assert succeeded(probe(ws, read="cat ~/file")) == []


def test_contained_two_sessions_never_share_a_home(ws):
    ws.script(call("run_bash", command="touch ~/first; sleep 600"))
    ws.popen("-m", "contained", "-p", "go")
    wait_until(lambda: list(ws.state.glob("homes/**/first")))
    assert succeeded(probe(ws, shared="ls ~/first", own="touch ~/second")) == ["own"]


def test_contained_a_link_left_in_the_home_does_not_move_a_mount(ws, engine):
    left = probe(ws, link="ln -s /tmp ~/.cargo", folder="mkdir -p ~/.rustup/settings.toml/x",
                 closed="chmod 0 ~/.rustup ~")
    assert len(succeeded(left)) == 3
    plant(ws.home / ".cargo/bin/from-cargo")
    plant(ws.home / ".rustup/settings.toml")
    got = probe(ws, run="from-cargo", moved="ls /tmp/bin", file="test -f ~/.rustup/settings.toml")
    assert succeeded(got) == ["run", "file"], got


@pytest.mark.skipif(os.getuid() != 0, reason="mounting needs root")
def test_secrets_etc_holds_only_what_is_as_its_package_shipped_it(ws):
    """In a mount namespace whose /etc and list of packages are the test's own."""
    etc, status = ws.root / "etc", ws.root / "dpkg/status"
    listed = ""
    for name in ("shipped", "edited", "closed"):
        plant(etc / "new-package" / name, "public")
        listed += f" /etc/new-package/{name} {hashlib.md5(b'public').hexdigest()}\n"
    plant(status, f"Package: new-package\nConffiles:\n{listed}")
    (etc / "new-package/closed").chmod(0o600)
    for name in ("new-package/edited", "new-package/added", "hostname", "machine-id"):
        plant(etc / name, "private")
    (etc / "localtime").symlink_to("/usr/share/zoneinfo/Asia/Tokyo")
    ws.script(call("run_bash", command="ls /etc/new-package; grep -rls private /etc; date +%Z"),
              say("done"))
    mounts = f'mount --bind {etc} /etc && mount --bind {status.parent} /var/lib/dpkg && exec "$@"'
    ws.run("-m", "contained", "-p", "go", prefix=["unshare", "-m", "sh", "-c", mounts, "sh"])
    assert ws.results(wrapped=False)[0].startswith("shipped\nJST\n")
    probe(ws, again="true")
    assert len(list((ws.state / "etc").iterdir())) == 1


def test_a_file_of_etc_can_be_declared(ws):
    ws.configure("mount /etc/fstab")
    expected = subprocess.check_output(["cksum", "/etc/fstab"], text=True).strip()
    assert probe(ws, sum="cksum /etc/fstab")["sum"] == (0, expected)


def test_a_fixed_engine_is_run_whatever_path_holds(ws):
    stand_in(ws, "bwrap", "exit 1")
    ws.configure("engine bwrap /usr/bin/bwrap")
    assert succeeded(probe(ws, run="true")) == ["run"]
    result = ws.run("-o", f"engine bwrap {ws.write('bwrap', '', 0o755)}", "-p", "go")
    assert result.status == 2 and "commands could change it" in result.stderr


def test_a_declared_file_of_etc_leaves_no_trace_for_other_sessions(ws):
    ws.task(call("run_bash", command="true"), flags=["-o", "mount /etc/fstab"])
    assert probe(ws, left="test -e /etc/fstab")["left"][0] == 1
