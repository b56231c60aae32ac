"""Each project installs a dependency, builds and passes its tests, with only a permit.

Every session also checks that the planted credentials cannot be read.  Where a tool ships its own
authorities, it is told to use the system's, as it would be behind a company's proxy.
"""
import shutil
import subprocess

import registries
from harness import call, say, wait_until

SYSTEM_AUTHORITIES = "/etc/ssl/certs/ca-certificates.crt"
PYTHON_TEST = """import unittest, greet
class Greeting(unittest.TestCase):
    def test_hello(self):
        self.assertEqual(greet.hello("you"), "hello, you")
"""


def write(ws, files):
    for name, content in files.items():
        ws.write(name, content)


def newest_python(user):
    versions = [v for v in (user.home / ".pyenv/versions").glob("3.*") if (v / "bin/pip").exists()]
    assert versions, "pyenv has no Python 3"
    return max(versions, key=lambda version: int(version.name.split(".")[1]))


def install_pyenv(user):
    python = newest_python(user)
    for part in ("bin", "libexec", "pyenv.d", "shims", f"versions/{python.name}"):
        user.install(user.home / ".pyenv" / part, f".pyenv/{part}")
    user.write(".pyenv/version", python.name)
    user.add_to_path(".pyenv/shims", ".pyenv/bin")
    return python


def test_python_venv_on_a_pyenv_interpreter(user):
    python = install_pyenv(user)
    user.plant(".pypirc", ".config/pip/pip.conf", ".netrc", ".pyenv/.env")
    registries.pypi(user.net.routes)
    user.ws.configure("permit connect @pypi")
    write(user.ws, {"requirements.txt": "greet\n", "test_greeting.py": PYTHON_TEST,
                    ".gitignore": ".venv\n"})
    user.on_host("python -m venv .venv")
    _, tests, prefix = user.session(
        f".venv/bin/pip install --cert {SYSTEM_AUTHORITIES} -r requirements.txt",
        ".venv/bin/python -m unittest", "python -c 'import sys; print(sys.prefix)'")
    assert "Ran 1 test" in tests and prefix.startswith(f"{python}\n")
    user.on_host(".venv/bin/python -m unittest")


def test_python_with_uv(user):
    python = install_pyenv(user)
    user.install(user.find("uv"), ".local/bin/uv")
    user.add_to_path(".local/bin")
    user.plant(".local/share/uv/credentials/credentials.toml", ".config/uv/uv.toml")
    registries.pypi(user.net.routes)
    user.ws.configure("permit connect @pypi")
    write(user.ws, {"test_greeting.py": PYTHON_TEST, "pyproject.toml": """[project]
        name = "greeting"
        version = "0.1"
        requires-python = ">=3.8"
        dependencies = ["greet"]
        """})
    [tests] = user.session(f"SSL_CERT_FILE={SYSTEM_AUTHORITIES} uv run python -m unittest")
    assert "Ran 1 test" in tests and "hardlink" not in tests
    assert str(python) in user.on_host("readlink .venv/bin/python")
    user.on_host(".venv/bin/python -m unittest")


def test_rust_and_a_warm_second_build(user):
    for part in (".cargo/bin", ".rustup/toolchains", ".rustup/settings.toml"):
        user.install(user.home / part, part)
    user.add_to_path(".cargo/bin")
    user.plant(".cargo/credentials.toml", ".cargo/config.toml")
    registries.crates(user.net.routes)
    user.ws.configure("permit connect @crates")
    write(user.ws, {
        ".gitignore": "target\n",
        "Cargo.toml": '[package]\nname = "greeting"\nversion = "0.1.0"\nedition = "2021"\n'
                      '[dependencies]\ngreet = "1"\n',
        "src/lib.rs": '#[test]\nfn greets() { assert_eq!(greet::hello("you"), "hello, you"); }\n'})
    [first] = user.session("cargo test")
    assert "Compiling greet v1.0.0" in first and "1 passed" in first
    downloads = user.downloads()
    [second] = user.session("cargo test")
    assert "Compiling" not in second and "1 passed" in second and user.downloads() == downloads


def test_go_and_a_warm_second_build(user):
    root = subprocess.check_output([user.find("go"), "env", "GOROOT"], text=True).strip()
    shutil.copytree(root, user.ws.home / "sdk/go",
                    ignore=shutil.ignore_patterns("testdata", "test"))
    user.add_to_path("sdk/go/bin")
    user.plant(".config/go/env", ".netrc")
    user.ws.configure("permit connect @go")
    write(user.ws, {
        "go.mod": "module greeting\n\ngo 1.19\n\nrequire example.com/greet v1.0.0\n",
        "go.sum": registries.go_proxy(user.net.routes),
        "greeting.go": 'package greeting\n\nimport "example.com/greet"\n\n'
                       'var Text = greet.Hello("you")\n',
        "greeting_test.go": 'package greeting\n\nimport "testing"\n\n'
                            'func TestText(t *testing.T) {\n'
                            'if Text != "hello, you" { t.Fail() } }\n'})
    where, build, tests = user.session("command -v go", "go build -v", "go test .")
    assert where.startswith(f"{user.home}/sdk/go/bin/go\n")
    assert "example.com/greet\n" in build and tests.startswith("ok")
    downloads = user.downloads()
    build, tests = user.session("go build -v", "go test .")
    assert build.startswith("succeeded") and "(cached)" in tests and user.downloads() == downloads


def install_nvm(user):
    version, npm = ".nvm/versions/node/v1.0.0", user.find("npm").parents[1]
    user.install(user.find("node"), f"{version}/bin/node")
    user.install(npm, f"{version}/lib/node_modules/npm")
    (user.ws.home / version / "bin/npm").symlink_to("../lib/node_modules/npm/bin/npm-cli.js")
    user.add_to_path(f"{version}/bin")
    user.plant(".npmrc", f"{version}/etc/npmrc")


def test_node(user):
    install_nvm(user)
    registries.npm(user.net.routes)
    user.ws.configure("permit connect @npm")
    write(user.ws, {
        "package.json": '{"scripts": {"test": "node --test"}, "dependencies": {"greet": "^1"}}',
        "greeting.test.js": "require('node:test')('greets', () => require('assert')"
                            ".equal(require('greet').hello('you'), 'hello, you'));\n"})
    where, _, tests = user.session(
        "node -p process.execPath", f"npm install --cafile {SYSTEM_AUTHORITIES}", "npm test")
    assert "/.nvm/" in where and "pass 1" in tests
    user.on_host("npm test")


def test_java_with_maven(user):
    def installed(path):
        versions = [v.name for v in (registries.MAVEN_REPOSITORY / path).iterdir()
                    if list(v.glob("*.jar")) and v.name.replace(".", "").isdigit()]
        return max(versions, key=lambda version: list(map(int, version.split("."))))

    user.plant(".m2/settings.xml", ".m2/settings-security.xml", ".gradle/gradle.properties")
    registries.maven(user.net.routes)
    user.ws.configure("permit connect @maven")
    plugins = "".join(
        f"<plugin><artifactId>{name}</artifactId>"
        f"<version>{installed('org/apache/maven/plugins/' + name)}</version></plugin>"
        for name in ("maven-resources-plugin", "maven-compiler-plugin", "maven-surefire-plugin"))
    write(user.ws, {
        "pom.xml": f"""<project><modelVersion>4.0.0</modelVersion>
            <groupId>example</groupId><artifactId>greeting</artifactId><version>1</version>
            <properties><maven.compiler.release>11</maven.compiler.release></properties>
            <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId>
                <version>{installed("junit/junit")}</version></dependency></dependencies>
            <build><plugins>{plugins}</plugins></build></project>""",
        "src/main/java/Greeting.java": 'class Greeting { static String text = "hello"; }\n',
        "src/test/java/GreetingTest.java": """public class GreetingTest {
            @org.junit.Test public void greets() {
                org.junit.Assert.assertEquals("hello", Greeting.text); } }"""})
    [tests] = user.session("mvn --batch-mode --no-transfer-progress test")
    assert "Tests run: 1, Failures: 0" in tests
    assert any("/junit/junit/" in path for path in user.downloads())


def test_c_with_cmake(user):
    user.plant(".netrc", ".git-credentials")
    registries.github(user.net.routes)
    user.ws.configure("permit connect @github")
    write(user.ws, {
        "main.c": "const char *hello(void);\nint main(void) { return *hello() != 'h'; }\n",
        "CMakeLists.txt": """cmake_minimum_required(VERSION 3.24)
            project(greeting C)
            include(FetchContent)
            FetchContent_Declare(greet URL https://github.com/example/greet/archive/v1.0.0.tar.gz)
            FetchContent_MakeAvailable(greet)
            add_executable(greeting main.c)
            target_link_libraries(greeting greet)
            enable_testing()
            add_test(greets greeting)
            """})
    *_, tests = user.session("cmake -B build", "cmake --build build", "ctest --test-dir build")
    assert "100% tests passed" in tests
    user.on_host("build/greeting")


def test_system_software_finds_its_configuration(user):
    user.plant(".netrc")
    user.ws.write("page.html", "<script>document.write(6 * 7)</script>")
    same = ["fc-match sans", "date +%Z", "mvn --batch-mode -v 2>/dev/null | grep 'Java version'"]
    *inside, page = user.session(
        *same, "chromium-headless-shell --no-sandbox --dump-dom file://$PWD/page.html")
    for command, result in zip(same, inside):
        assert result.startswith(user.on_host(command))
    assert "<body>42" in page


def test_a_browser_on_the_host_loads_a_published_dev_server(user):
    install_nvm(user)
    user.ws.configure("publish 5173")
    user.ws.write("server.js", """require('http').createServer((request, response) => {
        response.setHeader('Content-Type', request.url == '/' ? 'text/html' : 'text/javascript');
        response.end(request.url == '/' ? '<script src=app.js></script>' : 'document.write(6 * 7)');
    }).listen(5173, 'localhost', () => require('fs').writeFileSync('listening', ''));""")
    pages = []

    def browse(request):
        wait_until((user.ws.project / "listening").exists)
        pages.append(user.on_host(
            "chromium-headless-shell --no-sandbox --dump-dom http://localhost:5173/"))
        return say("done")

    user.move_in()
    user.ws.script(call("run_bash", command="node server.js", background=True),
                   call("run_bash", command="until test -e listening; do sleep 0.1; done"), browse)
    assert user.ws.run("-m", "contained", "-p", "go").status == 0
    assert "<body>42" in pages[0]
