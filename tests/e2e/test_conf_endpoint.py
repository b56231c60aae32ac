"""Providers, keys and prices, as configured.  Hosted names lead to the test's own namespace."""
import json
import os
import pathlib
import signal

import pytest

from harness import call, say
from harness.model import raw, reply
from harness.net import HOSTED, PUBLIC
from harness.net import net_fixture  # noqa: F401
from harness.workspace import wait_until
from test_conf import statements, with_system_file

KEY = "sk-0123456789abcdef"


def printed(ws, *flags, **options):
    result = ws.run("-nv", *flags, **options)
    assert result.status == 0, result.stderr
    return statements(result.stdout)


def keys_sent(ws):
    return [headers["Authorization"] for headers in ws.model.headers]


def program(ws, body, folder="bin", name="vault"):
    path = ws.root / folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("name, url, api, key", [
    ("openai", "https://api.openai.com/v1", "responses", "env OPENAI_API_KEY"),
    ("anthropic", "https://api.anthropic.com/v1", "anthropic", "env ANTHROPIC_API_KEY"),
    ("openrouter", "https://openrouter.ai/api/v1", "chat", "env OPENROUTER_API_KEY"),
    ("gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "chat",
     "env GEMINI_API_KEY"),
    ("deepseek", "https://api.deepseek.com/v1", "chat", "env DEEPSEEK_API_KEY"),
    ("mistral", "https://api.mistral.ai/v1", "chat", "env MISTRAL_API_KEY"),
    ("groq", "https://api.groq.com/openai/v1", "chat", "env GROQ_API_KEY"),
    ("ollama", "http://localhost:11434/v1", "chat", "none"),
    ("llama.cpp", "http://localhost:8080/v1", "chat", "env LLAMA_API_KEY")])
def test_a_provider_sets_url_api_and_key(ws, name, url, api, key):
    ws.configure("key file /meant/for/another")
    assert {f"url {url}", f"api {api}", f"key {key}"} <= set(printed(ws, "-o", f"provider {name}"))


def test_azure_needs_its_url(ws):
    ws.configure("provider azure")
    assert "add: url https://<resource>.openai.azure.com" in ws.run("-n").stderr
    ws.configure("url https://mine.openai.azure.com/openai/v1?api-version=preview")
    assert {"key env AZURE_OPENAI_API_KEY", "key-header api-key"} <= set(printed(ws))
    assert "key env AGENTD_API_KEY" in printed(ws, "--url", "https://other.openai.azure.com/v1")


def test_a_provider_gets_its_own_key_and_is_priced_by_the_table(ws, net):
    net.names[HOSTED] = [PUBLIC]
    net.speak = lambda connection, port: net.serve_model(
        net.tls.wrap_socket(connection, server_side=True))
    net.trust()
    ws.configure("provider groq", "model openai/gpt-oss-120b", "limit cost 0.5")
    ws.env.update(GROQ_API_KEY=KEY, AGENTD_API_KEY="another-servers-key")
    step = reply("", call("glob_files", pattern="*"), usage=(100000, 100000))
    ws.task(*[step] * 6, status=3)
    # Each request costs $0.033 + $0.071, where the guess would be $9.
    assert keys_sent(ws) == [f"Bearer {KEY}"] * 5 and "limit cost" in ws.last.stderr
    assert {headers["Host"] for headers in ws.model.headers} == {HOSTED}


def test_a_provider_names_its_missing_variable(ws, net):
    result = ws.run("-o", "provider groq", "-p", "go", env={"AGENTD_API_KEY": KEY})
    assert result.status == 2 and "provider groq: GROQ_API_KEY is not set" in result.stderr


@pytest.mark.parametrize("lines, sent", [
    (["provider groq"], None),
    (["provider groq", "key env MINE"], None),
    (["provider groq", "url {url}"], None),
    (["provider groq", "url {url}", "key env MINE"], f"Bearer {KEY}"),
    (["provider groq", "key env MINE", "url {url}"], f"Bearer {KEY}"),
    (["key env MINE"], f"Bearer {KEY}")])
def test_secrets_a_providers_key_does_not_follow_another_url(ws, net, lines, sent):
    ws.configure(*(line.format(url=ws.model.url) for line in lines))
    ws.env.update(GROQ_API_KEY="gsk-not-for-this-server", MINE=KEY)
    ws.task(flags=["--url", ws.model.url])
    assert keys_sent(ws) == [sent]


@pytest.mark.parametrize("lock", ["url", "api", "key", "key-header"])
def test_a_lock_binds_provider(ws, lock):
    prefix = with_system_file(ws, f"provider mistral\nlock {lock}\n")
    result = ws.run("-n", "-f", "/dev/null", "-o", "provider groq", prefix=prefix)
    assert result.status == 2 and f'"{lock}" is locked by /etc/agentd.conf:2' in result.stderr


def test_a_locked_provider_binds_url(ws):
    result = ws.run("-n", prefix=with_system_file(ws, "provider mistral\nlock provider\n"))
    assert result.status == 2 and '"url" is locked by /etc/agentd.conf:2' in result.stderr


def test_with_nothing_configured_the_error_names_the_keys_at_hand(ws, net):
    result = ws.run("-f", "/dev/null", "-o", "engine bwrap", "-p", "go",
                    env={"ANTHROPIC_API_KEY": KEY, "GROQ_API_KEY": KEY, "OPENAI_API_KEY": ""})
    said = " ".join(result.stderr.split())
    assert result.status == 1 and "ollama serve" in said
    assert 'ANTHROPIC_API_KEY is set, for "provider anthropic"' in said
    assert '"provider groq"' in said and "OPENAI" not in said and KEY not in said
    assert net.queries == [] and net.connections == []


def test_secrets_the_log_has_no_value_that_may_be_secret(ws):
    ws.configure(f"url {ws.model.url}?sig=hunter2", "header X-Team hunter2", "env A=hunter2",
                 "key command printf hunter2%s 345678")
    ws.task()
    assert {f"url {ws.model.url}", "header X-Team", "env A", "key command printf"} <= set(
        ws.log("config")[0]["statements"])
    assert "hunter2" not in ws.logs()[-1].read_text() + ws.last.stderr


def test_secrets_variables_that_hold_secrets_are_zeroed(ws):
    if os.geteuid() != 0:
        pytest.skip("only root can read the environment of a process that is not dumpable")
    terminal = ws.terminal(env={"OPENAI_API_KEY": KEY, "AGENTD_API_KEY": KEY, "OTHER": "kept",
                                "https_proxy": f"http://me:{KEY}@127.0.0.1:1"})
    terminal.prompt()
    environment = pathlib.Path(f"/proc/{terminal.process.pid}/environ").read_text()
    assert "OTHER=kept" in environment and KEY not in environment


def test_key_command_gives_its_first_line(ws):
    program(ws, f'echo "$PWD $* $(cat)" >{ws.root}/seen; printf "{KEY}\\r\\nlogin: me\\n"')
    ws.configure('key command vault "a b" $HOME; ~/x')
    ws.script(call("run_bash", command=f"echo {KEY[:5]}''{KEY[5:]}"), say("done"))
    result = ws.run("-m", "contained", "-p", "-", input="the task",
                    env={"PATH": f"{ws.root}/bin:{ws.env['PATH']}"})
    assert result.status == 0, result.stderr
    assert keys_sent(ws) == [f"Bearer {KEY}"] * 2 and KEY not in ws.results()[0]
    assert (ws.root / "seen").read_text() == f"/ a b $HOME; {ws.home}/x \n"
    assert "the task" in json.loads(ws.model.bodies[0])["messages"][-1]["content"]


def test_key_command_comes_only_from_a_file_and_is_not_run_by_a_check(ws):
    line = f"key command touch {ws.root}/ran"
    assert "only for a file" in ws.run("-o", line, "-p", "go").stderr
    ws.write(".agentd.conf", line)
    assert "not allowed in a project file" in ws.run("-p", "go").stderr
    ws.write(".agentd.conf")
    ws.configure(line)
    assert ws.run("-n").status == 0 and not (ws.root / "ran").exists()


@pytest.mark.parametrize("words, error", [
    ("vault", "not found in PATH"), ("./vault", "is relative"),
    ("{project}/vault", "tools can write"), ("link", "tools can write"),
    ("sh {project}/vault", "tools can write"), ("sh -c vault", "status 127"),
    ("{root}/shared/vault", "tools can write")])
def test_key_command_runs_nothing_that_tools_can_write(ws, words, error):
    for folder in ("project", "shared"):
        program(ws, f"touch {ws.root}/ran; echo {KEY}", folder)
    (ws.home / "link").symlink_to(ws.project / "vault")
    ws.configure(f"mount {ws.root}/shared writable",
                 "key command " + words.format(project=ws.project, root=ws.root))
    result = ws.run("-p", "go", env={
        "PATH": f".::{ws.project}:{ws.root}/shared:{ws.home}:{ws.env['PATH']}"})
    assert result.status == 2 and error in result.stderr and not (ws.root / "ran").exists()


@pytest.mark.parametrize("body, error", [
    (f"echo {KEY}; echo no such entry >&2; exit 3", "no such entry\nagentd: key command"),
    ("exit 3", "failed with status 3"), ("kill -9 $$", "killed by signal 9"),
    ("true", '"key command" is empty'), ("sleep 100", "did not finish in 1 seconds")])
def test_key_command_that_fails_is_named(ws, body, error):
    ws.configure(f"key command {program(ws, body)}", "limit model-time 1")
    result = ws.run("-p", "go")
    assert result.status == 2 and error in result.stderr and KEY not in result.stderr
    assert ws.model.bodies == []


@pytest.mark.parametrize("ending", [None, signal.SIGKILL, signal.SIGINT])
def test_key_command_leaves_no_process(ws, ending):
    pids = ws.root / "pids"
    ws.configure("key command %s" % program(
        ws, f"setsid sleep 60 & echo $$ $! >{pids}; " + ("wait" if ending else f"printf {KEY}")))
    ws.script(say("done"))
    process = ws.popen("-p", "go")
    started = wait_until(lambda: pids.exists() and pids.read_text().split())
    if ending:
        process.send_signal(ending)
    assert ws.finish(process).status == (-ending if ending else 0)
    assert [pid for pid in started if os.path.exists(f"/proc/{pid}")] == []


def test_key_command_can_prompt_at_the_terminal(ws):
    ws.configure("key command %s" % program(
        ws, 'stty -echo; echo Passphrase: >/dev/tty; read -r word </dev/tty; echo "sk-$word"'))
    ws.script(say("finished"))
    terminal = ws.terminal("-p", "go")
    terminal.expect("Passphrase:")
    terminal.enter("open-sesame")
    terminal.expect("finished")
    assert keys_sent(ws) == ["Bearer sk-open-sesame"] and "sesame" not in terminal.text
    terminal.wait()
    assert terminal.modes() == terminal.modes_before


def status(terminal, *rows):
    terminal.enter("/status")
    for row in rows:
        terminal.expect(row)
    terminal.prompt()


def test_status_says_where_each_figure_came_from(ws, net):
    net.names["api.test"] = ["127.0.0.1"]
    (ws.config / "agentd.conf").write_text(
        f"engine bwrap\nurl http://api.test:{ws.model.port}/v1\nmodel anthropic/claude-opus-5.5\n")
    ws.write(".agentd.conf", "limit context 127000\n")
    ws.script(say("finished"))
    terminal = ws.terminal()
    terminal.prompt()
    terminal.enter("go")
    terminal.expect("finished")
    terminal.prompt()
    status(terminal, "$4 in, $0.2 cached, $20 out", "from the table of 20", "127000 tokens",
           "from the configuration")
    terminal.enter("/model unheard-of")
    terminal.prompt()
    status(terminal, "$15 in", "a guess", "127000 tokens")


def test_status_has_the_servers_cost_until_the_model_changes(ws):
    chunk = {"choices": [{"delta": {"content": "finished"}, "finish_reason": "stop"}],
             "usage": {"prompt_tokens": 9, "completion_tokens": 1, "cost": 0.25}}
    ws.script(raw(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()))
    terminal = ws.terminal()
    terminal.prompt()
    status(terminal, "free", "a local endpoint", "1000000 tokens", "from the configuration")
    terminal.enter("go")
    terminal.expect("finished")
    terminal.prompt()
    status(terminal, "from the server", "$0.25")
    terminal.enter("/model other")
    terminal.prompt()
    status(terminal, "free")


def test_only_an_unattended_run_stops_at_forty_turns(ws):
    steps = [call("glob_files", pattern=f"*{i}") for i in range(41)]
    ws.write(".agentd.conf", "limit turns 100\n")
    ws.script(*steps, say("finished"))
    terminal = ws.terminal()
    terminal.prompt()
    terminal.enter("go")
    terminal.expect("finished")
    ws.task(*steps, status=3)
    assert "limit turns 40 is reached" in ws.last.stderr


def test_key_command_follows_no_chain_of_links_through_the_project(ws):
    (ws.project / "hop").symlink_to("/bin/echo")
    (ws.home / "getkey").symlink_to(ws.project / "hop")
    ws.configure(f"key command {ws.home}/getkey {KEY}")
    result = ws.run("-p", "go")
    assert result.status == 2 and "tools can write" in result.stderr


def test_a_hosted_provider_needs_a_model(ws):
    (ws.config / "agentd.conf").write_text("provider groq\n")
    result = ws.run("-n", env={"GROQ_API_KEY": KEY})
    assert result.status == 2 and "needs a model" in result.stderr
