"""The machine that Alloy sees: no network, an empty root in memory, and a few sample files."""

import http.server
import json
import os
import shutil
import socket
import subprocess
import threading
from pathlib import Path

UNSHARE = ("unshare", "--net", "--mount", "--pid", "--ipc", "--uts", "--fork", "--kill-child")
NOBODY = 65534
MODULE = 'declare "sample" { }\n'
ACCOUNT = "var/run/secrets/kubernetes.io/serviceaccount"
FILES = {
    "etc/hosts": "127.0.0.1 localhost\n",
    "etc/passwd": f"nobody:x:{NOBODY}:{NOBODY}::/tmp:/bin/false\n",
    "etc/gitconfig": "[safe]\ndirectory = *\n",
    "sample/text": "text",
    "sample/empty.json": "{}",
    "sample/module.alloy": MODULE,
    "sample/repository/module.alloy": MODULE,
    "sample/kubeconfig": """
        current-context: a
        contexts: [{name: a, context: {cluster: a}}]
        clusters: [{name: a, cluster: {server: "http://127.0.0.1:8999"}}]
    """,
    f"{ACCOUNT}/token": "token",
    f"{ACCOUNT}/namespace": "default",
}


def enter(root: Path, alloy: Path) -> dict[str, str]:
    """Make `root` this process's root, with Alloy at /alloy. Returns Alloy's environment."""
    if os.getpid() != 1 or [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise SystemExit("oracle: not in namespaces of its own")
    _run("ip", "link", "set", "lo", "up")
    socket.sethostname("localhost")
    _run("mount", "-t", "tmpfs", "-o", "mode=755,size=1g", "tmpfs", root)
    os.chdir(root)
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    for name in ("dev", "proc", "sys", "tmp", "var/log/journal"):
        Path(name).mkdir(parents=True)
    os.chown("tmp", NOBODY, NOBODY)
    _run("mount", "-t", "proc", "proc", "proc")
    for name in ("usr", "bin", "lib", "lib64", "dev/null", "dev/urandom"):
        _lend(Path("/", name), Path(name))
    _lend(alloy, Path("alloy"))
    _make_samples()
    os.chroot(".")
    os.chdir("/tmp")
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 8999), _Backend)
    threading.Thread(target=server.serve_forever, args=(60,), daemon=True).start()
    return {
        "HOME": "/tmp",
        "PATH": "/usr/bin",
        "GOGC": "400",
        "GOMAXPROCS": "1",
        "CERT": Path("/sample/cert.pem").read_text(),
        "KEY": Path("/sample/key.pem").read_text(),
        "KUBERNETES_SERVICE_HOST": "127.0.0.1",
        "KUBERNETES_SERVICE_PORT": "1",
        # Libraries in Alloy would otherwise look for a cloud, whatever the config.
        "AWS_EC2_METADATA_DISABLED": "true",
        "SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true",
    }


def clean() -> None:
    """Remove what the last config left."""
    for path in Path("/tmp").iterdir():
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True, capture_output=True)


def _lend(source: Path, target: Path) -> None:
    if source.is_dir():
        target.mkdir()
    elif source.exists():
        target.touch()
    else:
        return
    _run("mount", "--bind", "-o", "ro", source, target)


def _make_samples() -> None:
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout sample/key.pem"
    _run(*f"openssl req -x509 {key} -subj /CN=localhost -out sample/cert.pem".split())
    Path("sample/key.pem").chmod(0o644)
    shutil.copyfile("sample/cert.pem", f"{ACCOUNT}/ca.crt")
    git = ("git", "-C", "sample/repository", "-c", "user.name=a", "-c", "user.email=a@localhost")
    for step in ("init -b main", "add .", "commit -m sample"):
        _run(*git, *step.split())


class _Backend(http.server.BaseHTTPRequestHandler):
    """Answers the components that fetch something as they load."""

    def answer(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        kind, body = "application/json", MODULE
        if "/v1/namespaces/" in self.path:
            body = "{}"
        elif "/v1/" in self.path:  # Vault, and OAuth 2.0.
            tokens = {"access_token": "token", "auth": {"client_token": "token"}}
            body = json.dumps({**tokens, "data": {"data": {}}})
        elif "CollectorService" in self.path:
            kind, body = "application/proto", ""
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    do_GET = do_POST = do_PUT = answer  # noqa: N815

    def handle(self) -> None:
        try:
            super().handle()
        except (OSError, ValueError):
            self.close_connection = True

    def log_message(self, format: str, *args: object) -> None:
        pass
