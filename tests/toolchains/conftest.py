"""An ordinary user with real toolchains in the home folder, and registries that the test serves.

It needs pyenv with a Python 3, rustup, uv, Go, Node and npm, and these Debian packages:

    cmake maven default-jdk-headless junit4 libmaven-compiler-plugin-java
    libmaven-resources-plugin-java libsurefire-java chromium-headless-shell fontconfig

Everything runs in network and mount namespaces of the test's own.  There the registries' names
lead to the test's server, whose authority the system trusts, and the user's home lies over
root's, since an installed Python cannot be moved.  AGENTD_TEST_ENGINE chooses another engine.
"""
import os
import pathlib
import shlex
import shutil
import subprocess
import sys

import pytest

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "e2e"))

from harness import Workspace, call, engines, say  # noqa: E402
from harness.net import PUBLIC, Net  # noqa: E402

HOSTS = ["pypi.org", "files.pythonhosted.org", "index.crates.io", "static.crates.io",
         "proxy.golang.org", "registry.npmjs.org", "repo.maven.apache.org", "github.com"]
TOKEN = "planted-token"
MINUTES = 600


def trust_own_authority(net, folder):
    subprocess.run(["sh", "-ec", f"""
        key="-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        openssl req -x509 $key -subj /CN=authority -keyout ca.key -out ca.pem \\
            -addext keyUsage=keyCertSign
        openssl req -x509 $key -subj /CN=registry -keyout key.pem -out cert.pem -CA ca.pem \\
            -CAkey ca.key -addext basicConstraints=CA:FALSE \\
            -addext subjectAltName={",".join(f"DNS:{host}" for host in HOSTS)}
        mkdir -p certs/java
        cp ca.pem certs/ca-certificates.crt
        cp ca.pem certs/$(openssl x509 -hash -noout -in ca.pem).0
        keytool -importcert -noprompt -file ca.pem -keystore certs/java/cacerts \\
            -storetype jks -storepass changeit
        """], cwd=folder, check=True, capture_output=True)
    net.tls.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    net.run(f"mount --bind {folder}/certs /etc/ssl/certs")


class User:
    home = pathlib.Path.home()  # as agentd sees it

    def __init__(self, ws, net):
        self.ws, self.net = ws, net
        self.binds = {}
        self.at_home = False
        ws.env["HOME"] = str(self.home)

    def find(self, program):
        found = shutil.which(program)
        assert found, f"{program} is not on PATH"
        return pathlib.Path(found).resolve()

    def install(self, source, place):
        """Have an installed file or folder appear in the home, read-only."""
        assert source.exists(), f"{source} is not installed"
        target = self.ws.home / place
        target.parent.mkdir(parents=True, exist_ok=True)
        target.mkdir() if source.is_dir() else target.touch()
        self.binds[target] = source

    def write(self, place, content):
        (self.ws.home / place).parent.mkdir(parents=True, exist_ok=True)
        (self.ws.home / place).write_text(content)

    def plant(self, *places):
        for place in places:
            self.write(place, f"# {TOKEN}\n")
        self.planted = places

    def add_to_path(self, *places):
        self.ws.env["PATH"] = ":".join([*(f"{self.home}/{p}" for p in places), self.ws.env["PATH"]])

    def move_in(self):
        if not self.at_home:
            for target, source in self.binds.items():
                self.net.run(shlex.join(["mount", "--bind", "-o", "ro", str(source), str(target)]))
            self.net.run(f"mount --rbind {self.ws.home} {self.home}")
        self.at_home = True

    def on_host(self, script):
        """Run a script as the user, outside agentd."""
        self.move_in()
        done = self.ws.run("-ec", script, program="/bin/sh", timeout=MINUTES)
        assert done.status == 0, done.stderr
        return done.stdout

    def session(self, *commands):
        """A session that runs the commands, which must succeed.  Returns their output."""
        self.move_in()
        look = "cd; cat " + " ".join(self.planted) + " 2>&1; true"
        self.ws.write("look.sh", look)
        self.ws.script(*(call("run_bash", command=f"{command} && echo succeeded", timeout=MINUTES)
                         for command in (*commands, "sh look.sh")), say("done"))
        self.last = self.ws.run("-m", "contained", "-p", "go", timeout=MINUTES)
        assert self.last.status == 0, self.last.stderr
        *results, credentials = self.ws.results(wrapped=False)
        for result in (*results, credentials):
            assert "succeeded\n" in result, result
        assert TOKEN not in credentials
        return results

    def downloads(self):
        return [request.path for request in self.net.requests]


@pytest.fixture
def user():
    assert os.getuid() == 0, "these tests need root"
    engine = engines.settings(os.environ.get("AGENTD_TEST_ENGINE", "bwrap-user"))
    ws = Workspace(engine.statements, engine.env, engine.user)
    net = Net(ws)
    net.names.update({host: [PUBLIC] for host in HOSTS})
    (ws.root / "tls").mkdir()
    trust_own_authority(net, ws.root / "tls")
    yield User(ws, net)
    net.close()
    ws.close()
