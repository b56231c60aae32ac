"""What is built and installed: hardening, what each program links, and the completions."""
import os
import re
import shutil
import subprocess

import pytest

from harness import say
from harness.engines import STATIC_RUNNER
from harness.workspace import BUILD, SOURCE

EVERYWHERE = {"c", "event_core", "seccomp", "cap-ng", "sodium"}
# Beyond those.  A program that is not listed links nothing more.
LIBRARIES = {"agentd": {"edit"}, "agentctl": {"json-c"}, "agentd-audit": {"json-c"},
             "agentd-llm": {"curl", "json-c"}, "agentd-html": {"gumbo"},
             "agentd-fetch": {"curl"},
             "agentd-broker": {"curl"}, "agentd-tree": {"md"}, "agentd-tool": {"md"},
             "agentd-mcp-tool": {"md"}, "agentd-mcp": {"curl", "json-c"},
             "agentd-schema": {"json-c", "pcre2", "m"}}
PROGRAMS = sorted(path.name for pattern in ("bin/*", "libexec/agentd/agentd-*")
                  for path in BUILD.glob(pattern))
plain_build = pytest.mark.skipif(BUILD != SOURCE / "build", reason="an instrumented build")


def output(*command, **options):
    return subprocess.run(command, check=True, text=True, capture_output=True, **options).stdout


@plain_build
@pytest.mark.parametrize("name", sorted({*LIBRARIES, *PROGRAMS}))
def test_each_program_is_hardened_and_links_only_what_it_needs(name):
    path = BUILD / ("libexec/agentd" if "-" in name else "bin") / name
    elf = output("readelf", "-Whlds", path, env={**os.environ, "LC_ALL": "C"})
    if name == "agentd-runner" and not STATIC_RUNNER:
        pytest.skip("the runner was linked dynamically")
    assert re.search(r"Type: +DYN", elf) and re.search(r"FLAGS_1.*NOW.*PIE", elf)
    assert "GNU_RELRO" in elf and re.search(r"GNU_STACK.* RW ", elf)
    assert "__stack_chk_fail" in elf and "__vsnprintf_chk" in elf
    needed = set(re.findall(r"NEEDED.*\[lib([\w-]+?)(?:-[\d.]+)?\.so", elf))
    assert needed - EVERYWHERE == LIBRARIES.get(name, set())
    if name == "agentd-runner":
        assert not needed and "INTERP" not in elf


@plain_build
def test_an_installed_copy_works_and_uninstalls(ws):
    stage = ws.root / "stage area"
    make = ["make", "-C", SOURCE, f"DESTDIR={stage}", "PREFIX=/opt/x"]
    env = {"PATH": os.environ["PATH"]}
    output(*make, "install", env=env)
    ws.programs = stage / "opt/x"
    assert sorted(path.name for path in ws.programs.glob("[bl]*/**/agent[cd]*")
                  if path.is_file()) == PROGRAMS
    ws.write(".env", "masked")
    ws.script(say("installed"))
    assert ws.run("-p", "go").stdout == "installed\n"
    assert len(list(stage.glob("opt/x/share/man/man[157]/*"))) == 6
    output(*make, "uninstall", env=env)
    assert [path for path in stage.rglob("*") if not path.is_dir()] == []


@pytest.mark.parametrize("line, offered", [
    ("agentd -m con", "contained"), ("agentd --max-co", "--max-context-tokens --max-cost-usd"),
    ("agentctl un", "undo"), ("agentctl undo la", "last"), ("agentctl check -m acc", "acceptEdits"),
])
def test_bash_completion(ws, line, offered):
    script = (f'. "$0"; COMP_WORDS=({line}); COMP_CWORD={line.count(" ")};'
              f' _{line.split()[0]}; echo "${{COMPREPLY[*]}}"')
    assert output("bash", "-c", script, SOURCE / "completions/agentd.bash",
                  env=ws.env) == offered + "\n"


@pytest.mark.skipif(shutil.which("zsh") is None, reason="zsh is not installed")
def test_zsh_completion(ws):
    shutil.copy(SOURCE / "completions/agentd.zsh", ws.home / "_agentd")
    (ws.home / ".zshrc").write_text("PS1='> '; fpath=(~ $fpath); autoload compinit; compinit -uD\n")
    terminal = ws.terminal(program=shutil.which("zsh"))
    terminal.prompt()
    terminal.send("agentd -m con\t")
    terminal.expect("agentd -m contained")
    terminal.send("\x15agentctl un\tla\t")
    terminal.until(lambda: "agentctl undo last" in terminal.text, "completion")
    terminal.send("\x15exit\r")


def test_every_flag_is_in_the_manual_and_both_completions(ws):
    flags = set(re.findall(r"--[a-z-]+", ws.run("--help").stdout))
    manual = (SOURCE / "man/agentd.1").read_text().replace("Fl -", "--")
    for text in (manual, *(path.read_text() for path in (SOURCE / "completions").iterdir())):
        assert flags <= set(re.findall(r"--[a-z-]+", text))
