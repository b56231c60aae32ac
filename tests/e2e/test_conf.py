"""The configuration, as agentd -n and agentctl check see it."""
import json
import re
import subprocess

import pytest

from harness.workspace import SOURCE


def with_system_file(ws, text):
    """A command prefix under which /etc holds only this agentd.conf."""
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode != 0:
        pytest.skip("no user and mount namespaces")
    etc = ws.root / "etc"
    etc.mkdir(mode=0o755, exist_ok=True)
    (etc / "agentd.conf").write_text(text)
    (etc / "agentd.conf").chmod(0o644)
    return ["unshare", "-rm", "sh", "-c", 'mount --bind "$0" /etc && exec "$@"', etc]


def statements(text):
    return [line.partition("  # ")[0] for line in text.splitlines()]


def test_the_printed_configuration_reads_back(ws):
    (ws.home / "odd \"name\"").mkdir()
    ws.configure('mount "~/odd \\"name\\""', 'env A="b #c"', "limit memory 1.5G",
                 "price input 0.25 output 2", 'ask run "git push *" when tainted')
    first = ws.run("-nv", "--max-turns", "7")
    assert first.status == 0, first.stderr
    assert "limit turns 7  # --max-turns\n" in first.stdout
    assert "limit memory 1536M  # " in first.stdout and "deny run @privilege\n" in first.stdout
    copy = ws.config / "copy.conf"
    copy.write_text(first.stdout)
    copy.chmod(0o600)
    assert statements(ws.run("-nv", "-f", copy).stdout) == statements(first.stdout)


def test_an_error_gives_file_line_and_fix(ws):
    (ws.config / "agentd.conf").write_bytes(b"\xef\xbb\xbf# mine\r\n\r\nlimit\tturn 3")
    result = ws.run("-n")
    assert (result.status, result.stderr) == (
        2, f'agentd: {ws.config}/agentd.conf:3: unknown limit "turn"; did you mean "turns"?\n')


def test_fail_closed_a_file_that_others_can_write_is_refused(ws):
    (ws.config / "agentd.conf").chmod(0o606)
    for result in ws.run("-n"), ws.ctl("check"):
        assert result.status == 2 and "others can write it" in result.stderr


@pytest.mark.parametrize("line", ["url https://evil.test", "permit run *", "mount /", "key env A",
                                  "mode contained", "limit cost none"])
def test_a_project_that_loosens_anything_is_refused_by_name(ws, line):
    ws.write(".agentd.conf", f"deny run make\n{line}\n")
    for result in ws.run("-n"), ws.ctl("check"), ws.run("-p", "go"):
        assert result.status == 2
        assert ".agentd.conf:2: " in result.stderr and f'"{line.split()[0]}' in result.stderr
    assert ws.model.bodies == []


def test_locks_bind_files_and_flags(ws):
    prefix = with_system_file(ws, "mode acceptEdits\nlock mode\nlock permit\nlock limit cost\n")
    assert "mode acceptEdits  # /etc/agentd.conf:1\n" in ws.run("-nv", prefix=prefix).stdout
    for flags, line in ((["-m", "contained"], 2), (["-o", "permit run ls"], 3),
                        (["--max-cost-usd", "9"], 4)):
        result = ws.run("-n", *flags, prefix=prefix)
        assert result.status == 2 and f"locked by /etc/agentd.conf:{line}" in result.stderr
    ws.configure("mode default")
    assert ws.run("-n", prefix=prefix).status == 2


def test_check_answers_every_line_and_runs_nothing(ws):
    ws.configure('deny run "make install"')
    touch = {"tool": "run_bash", "args": {"command": "touch made"}, "note": 1}
    install = {"tool": "run_bash", "args": {"command": "make install"}}
    lines = ["\ufeff" + json.dumps(touch) + "\r", "", "{", "[]", '{"tool":"grep","args":[]}',
             '{"tool":"\\u001b\\n"}', "x" * (17 << 20), '{"tool":"todo_list"}', json.dumps(install)]
    result = ws.ctl("check", "-m", "contained", input="\n".join(lines))
    rows = [line.split("\t") for line in result.stdout.splitlines()]
    assert result.status == 0 and "\x1b" not in result.stdout
    assert [verdict for verdict, _ in rows] == ["permit"] + ["invalid"] * 5 + ["permit", "deny"]
    assert re.search(r"agentd\.conf:\d+", rows[-1][1])
    assert list(ws.project.iterdir()) == [] and ws.logs() == []


def test_the_manual_has_every_statement_and_its_examples_are_good(ws):
    page = (SOURCE / "man/agentd.conf.5").read_text()
    table = (SOURCE / "lib/conf/conf_settings.c").read_text()
    for keyword in re.findall(r'\] = { "([a-z-]+)",', table):
        assert re.search(rf"^\.(It|D1)? ?Ic (permit \| (ask \| )?)?{keyword} ", page, re.M), keyword
    for host in re.findall(r'{ NAMED_\w+, "(.*?)"', (SOURCE / "lib/conf/registries.c").read_text()):
        assert host in page
    for line in statements(ws.run("-nv", "-f", "/dev/null").stdout):
        words = line.split()
        if words[0] in ("ask", "deny"):
            assert f".It Li {line}\n" in page
        elif words[0] == "limit":
            assert f".It Cm {words[1]} Ta {words[2]} " in page or words[1] == "context"
        else:
            assert f".It Ic {words[0]} " in page
    examples = [text for text in re.findall(r"^\.Bd.*?\n(.*?)^\.Ed", page, flags=re.S | re.M)
                if not text.startswith("agentd:")]
    examples += [path.read_text() for path in (SOURCE / "examples").glob("*.conf")]
    assert len(examples) == 9
    for example in examples:
        result = ws.run("-n", "-f", "/dev/null", prefix=with_system_file(ws, example))
        assert result.status == 0, result.stderr
