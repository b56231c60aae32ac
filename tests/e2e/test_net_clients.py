"""Clients that ignore the proxy variables, each against a server in a network namespace.

A test is skipped unless its client is under /usr, or in the folder that AGENTD_CLIENTS names.
"""
import os
import shutil
import subprocess

import pytest

from harness import call
from harness.net import PUBLIC, page, three_engines
from harness.net import net_fixture  # noqa: F401
from harness.net_origins import serve_git

FOLDER = os.environ.get("AGENTD_CLIENTS")
POM = ("<project><modelVersion>4.0.0</modelVersion>{}<artifactId>{}</artifactId>"
       "<packaging>pom</packaging></project>")
GROUP = "<groupId>test</groupId><version>1</version>"


def bash(command):
    return call("run_bash", command=command, timeout=300)


def client(ws, name):
    path = f"{FOLDER}/bin:{FOLDER}/sbin:" * bool(FOLDER) + "/usr/bin:/usr/sbin"
    if (found := shutil.which(name, path=path)) is None:
        pytest.skip(f"no {name}")
    if FOLDER:
        ws.configure(f"mount {FOLDER}", f"env PATH={FOLDER}/bin:$PATH")
    ws.configure("permit connect site.test")
    return found


def test_java_uses_the_proxy_but_not_for_its_own_servers(ws, net):
    client(ws, "javac")
    net.routes["/"] = page("got it")
    net.trust()
    ws.configure("env JAVA_TOOL_OPTIONS=-Dmine=kept")
    ws.write("Get.java", """
        import java.net.*;
        class Get { public static void main(String[] words) throws Exception {
            var stream = URI.create("http://site.test/").toURL().openStream();
            System.out.println(new String(stream.readAllBytes()) + System.getProperty("mine"));
            for (var url : words)
                System.out.println(ProxySelector.getDefault().select(URI.create(url)).get(0).type());
        }}""")
    [result] = ws.task(bash("java Get.java https://a.test http://localhost:1 'http://[::1]:1'"))
    assert "got itkept\nHTTP\nDIRECT\nDIRECT\n" in result


def test_maven(ws, net):
    client(ws, "mvn")
    net.routes["/test/parent/1/parent-1.pom"] = page(POM.format(GROUP, "parent"))
    ws.write("pom.xml", POM.format(f"<parent>{GROUP}<artifactId>parent</artifactId></parent>", "a"))
    ws.write("settings.xml", "<settings><mirrors><mirror><id>m</id><url>http://site.test</url>"
                             "<mirrorOf>central</mirrorOf></mirror></mirrors></settings>")
    [result] = ws.task(bash("mvn -B -s settings.xml validate"))
    assert "Downloaded from m" in result and "BUILD SUCCESS" in result


def test_gradle(ws, net):
    client(ws, "gradle")
    net.routes["/test/parent/1/parent-1.pom"] = page(POM.format(GROUP, "parent"))
    ws.write("build.gradle", """
        repositories { maven { url = "http://site.test"; allowInsecureProtocol = true } }
        configurations { wanted }
        dependencies { wanted "test:parent:1" }""")
    [result] = ws.task(bash("gradle --no-daemon dependencies"))
    assert "--- test:parent:1\n" in result and "BUILD SUCCESSFUL" in result


def test_nodes_own_fetch(ws, net):
    if "--use-env-proxy" not in subprocess.check_output([client(ws, "node"), "--help"], text=True):
        pytest.skip("this Node cannot be told of a proxy")
    net.routes["/"] = page("got it")
    net.trust()
    [result] = ws.task(bash(
        "node -e 'fetch(\"https://site.test/\").then(r => r.text()).then(console.log)'"))
    assert result.startswith("got it\n")


@three_engines
def test_secrets_ssh_goes_through_the_proxy_without_the_users_keys(ws, net, engine):
    client(ws, "ssh")
    heard = []

    def serve(connection):
        connection.sendall(b"SSH-2.0-scripted\r\n")
        heard.append(connection.makefile("rb").readline())

    net.listen(PUBLIC, 22, serve)
    (ws.home / ".ssh").mkdir()
    (ws.home / ".ssh/id_ed25519").write_text("private")
    ws.env["SSH_AUTH_SOCK"] = str(ws.home / "agent")
    ws.configure("permit connect site.test:22")
    permitted, other, keys = ws.task(
        bash("GIT_SSH_COMMAND='ssh -v' git ls-remote git@site.test:team/repo.git"),
        bash("git ls-remote git@other.test:team/repo.git"),
        bash("echo ${SSH_AUTH_SOCK-no agent}; find ~ -name 'id_*' | wc -l"), status=4)
    assert "remote software version scripted" in permitted
    assert [line[:15] for line in heard] == [b"SSH-2.0-OpenSSH"]
    assert "403" in other and "permit connect other.test:22" in ws.results()[1]
    assert keys.startswith("no agent\n0\n")


def test_git_clones_and_pushes_with_a_real_sshd(ws, net):
    sshd, repository, key = client(ws, "sshd"), serve_git(net), ws.root / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    ws.write("deploy", key.read_text(), mode=0o600)
    options = [f"-o{option}" for option in (
        f"HostKey={key}", f"AuthorizedKeysFile={key}.pub", "StrictModes=no", "PermitUserRC=no",
        f"SetEnv=HOME={ws.home}")]
    enter = [*net.enter]
    if os.geteuid() == 0:  # it wants a folder and a user for its own unprivileged part
        (ws.root / "passwd").write_text(
            f"root:*:0:0::{ws.home}:/bin/sh\nsshd:*:99:99::/:/bin/false\n")
        enter += ["unshare", "-m", "sh", "-c", "mount -t tmpfs -o mode=755 run /run; "
                  'mkdir /run/sshd; mount --bind "$0" /etc/passwd; exec "$@"', ws.root / "passwd"]
    net.listen(PUBLIC, 22, lambda socket: subprocess.run(
        [*enter, sshd, "-i", "-e", "-f", "/dev/null", *options], stdin=socket, stdout=socket))
    ws.configure("permit connect site.test:22", 'permit run "git push *"')
    [result] = ws.task(bash(
        f"git clone -q -c core.sshCommand=\"ssh -i $PWD/deploy\" site.test:{repository} /tmp/r && "
        "cd /tmp/r && cat hello.txt && git push -q origin main:copy"))
    assert "hello from git" in result and (repository / "refs/heads/copy").exists(), result
