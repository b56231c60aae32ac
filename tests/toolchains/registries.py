"""Each function has the test's server offer "greet" 1.0.0 as one kind of registry does."""
import base64
import hashlib
import io
import json
import pathlib
import tarfile
import zipfile

from harness.net import page

MAVEN_REPOSITORY = pathlib.Path("/usr/share/maven-repo")


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as out:
        for name, content in files.items():
            out.writestr(name, content)
    return archive.getvalue()


def tarred(files):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as out:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mtime = len(content), 1_700_000_000
            out.addfile(entry, io.BytesIO(content.encode()))
    return archive.getvalue()


def as_json(value):
    return page(json.dumps(value), Content_Type="application/json")


def pypi(routes):
    wheel, info = "greet-1.0.0-py3-none-any.whl", "greet-1.0.0.dist-info"
    routes["/simple/greet/"] = page(
        f'<!DOCTYPE html><a href="https://files.pythonhosted.org/{wheel}">{wheel}</a>',
        Content_Type="text/html")
    routes[f"/{wheel}"] = page(zipped({
        "greet.py": "def hello(name):\n    return 'hello, ' + name\n",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: greet\nVersion: 1.0.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": ""}))


def crates(routes):
    crate = tarred({
        "greet-1.0.0/Cargo.toml":
            '[package]\nname = "greet"\nversion = "1.0.0"\nedition = "2021"\n',
        "greet-1.0.0/src/lib.rs":
            'pub fn hello(name: &str) -> String { format!("hello, {name}") }'})
    routes["/config.json"] = as_json({"dl": "https://static.crates.io/crates"})
    routes["/gr/ee/greet"] = as_json({
        "name": "greet", "vers": "1.0.0", "deps": [], "features": {}, "yanked": False,
        "cksum": hashlib.sha256(crate).hexdigest()})
    routes["/crates/greet/1.0.0/download"] = page(crate)


def go_proxy(routes):
    """Returns the lines of go.sum."""
    def checksum(files):
        lines = "".join(f"{hashlib.sha256(content.encode()).hexdigest()}  {name}\n"
                        for name, content in sorted(files.items()))
        return "h1:" + base64.b64encode(hashlib.sha256(lines.encode()).digest()).decode()

    name, mod = "example.com/greet", "module example.com/greet\n\ngo 1.19\n"
    files = {f"{name}@v1.0.0/go.mod": mod, f"{name}@v1.0.0/greet.go":
             'package greet\n\nfunc Hello(name string) string { return "hello, " + name }\n'}
    routes[f"/{name}/@v/v1.0.0.info"] = as_json({"Version": "v1.0.0"})
    routes[f"/{name}/@v/v1.0.0.mod"] = page(mod)
    routes[f"/{name}/@v/v1.0.0.zip"] = page(zipped(files))
    return f"{name} v1.0.0 {checksum(files)}\n{name} v1.0.0/go.mod {checksum({'go.mod': mod})}\n"


def npm(routes):
    manifest = {"name": "greet", "version": "1.0.0"}
    package = tarred({"package/package.json": json.dumps(manifest),
                      "package/index.js": "exports.hello = name => 'hello, ' + name;\n"})
    routes["/greet/-/greet-1.0.0.tgz"] = page(package)
    routes["/greet"] = as_json({"name": "greet", "dist-tags": {"latest": "1.0.0"}, "versions": {
        "1.0.0": {**manifest, "dist": {
            "tarball": "https://registry.npmjs.org/greet/-/greet-1.0.0.tgz",
            "shasum": hashlib.sha1(package).hexdigest()}}}})


def github(routes):
    routes["/example/greet/archive/v1.0.0.tar.gz"] = page(tarred({
        "greet/CMakeLists.txt": "add_library(greet greet.c)\n",
        "greet/greet.c": 'const char *hello(void) { return "hello"; }\n'}))


def maven(routes):
    """Unlike the others, this offers what Debian has installed: Maven's plugins, and JUnit."""
    def serve(handler):
        name = handler.path.removeprefix("/maven2/")
        file = MAVEN_REPOSITORY / name.removesuffix(".sha1")
        if not file.is_file():
            return handler.answer("", 404)
        content = file.read_bytes()
        handler.answer(hashlib.sha1(content).hexdigest() if name.endswith(".sha1") else content)

    routes["/maven2/*"] = serve
