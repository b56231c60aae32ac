"""What real clients expect to find on a web server: a git remote, and pip's and npm's indexes."""
import io
import json
import subprocess
import tarfile
import zipfile

from .net import page


def git(ws, *arguments):
    return subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@site.test",
                           "-c", "safe.directory=*", *arguments],
                          env=ws.env, check=True, capture_output=True, text=True).stdout


def serve_git(net, authorization=None):
    """Serve /team/repo.git, which holds hello.txt, by the smart protocol."""
    root, seed = net.ws.root / "remotes", net.ws.root / "seed"
    git(net.ws, "init", "-b", "main", seed)
    (seed / "hello.txt").write_text("hello from git\n")
    git(net.ws, "-C", seed, "add", ".")
    git(net.ws, "-C", seed, "commit", "-m", "first")
    git(net.ws, "clone", "--bare", seed, root / "team/repo.git")
    (net.ws.root / "gitconfig").write_text("[safe]\n\tdirectory = *\n")

    def backend(handler):
        if handler.headers["Authorization"] != authorization:
            return handler.answer("who are you?", 401)
        path, _, query = handler.path.partition("?")
        env = {
            **net.ws.env, "GIT_CONFIG_GLOBAL": str(net.ws.root / "gitconfig"),
            "GIT_PROJECT_ROOT": str(root), "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "t",
            "REQUEST_METHOD": handler.command, "PATH_INFO": path, "QUERY_STRING": query,
            "CONTENT_TYPE": handler.headers["Content-Type"] or "",
            "HTTP_CONTENT_ENCODING": handler.headers["Content-Encoding"] or "",
            "GIT_PROTOCOL": handler.headers["Git-Protocol"] or ""}
        output = subprocess.run(["git", "http-backend"], input=handler.body, env=env,
                                capture_output=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        handler.answer(body, int(headers.get("Status", "200")[:3]),
                       Content_Type=headers.get("Content-Type", "text/plain"))

    net.routes["/team/repo.git/*"] = backend
    return root / "team/repo.git"


def serve_pip(net):
    """Serve /simple/ with the package tiny, which prints a greeting when it is imported."""
    wheel, name = io.BytesIO(), "tiny-1.0-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("tiny.py", "print('hello from pip')\n")
        archive.writestr("tiny-1.0.dist-info/METADATA",
                         "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        archive.writestr("tiny-1.0.dist-info/WHEEL",
                         "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("tiny-1.0.dist-info/RECORD", "")
    net.routes["/simple/tiny/"] = page(f'<!DOCTYPE html><a href="/{name}">{name}</a>',
                                       Content_Type="text/html")
    net.routes[f"/{name}"] = page(wheel.getvalue())


def serve_npm(net):
    """Serve /npm/ with the package tiny, likewise."""
    manifest, tarball = {"name": "tiny", "version": "1.0.0"}, io.BytesIO()
    with tarfile.open(fileobj=tarball, mode="w:gz") as archive:
        for name, text in [("package.json", json.dumps(manifest)),
                           ("index.js", "console.log('hello from npm')\n")]:
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    version = {**manifest, "dist": {"tarball": "https://site.test/npm/tiny.tgz"}}
    index = {"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    net.routes["/npm/tiny"] = page(json.dumps(index), Content_Type="application/json")
    net.routes["/npm/tiny.tgz"] = page(tarball.getvalue())
