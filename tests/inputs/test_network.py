"""An id or an SBOM with nothing else given, in a company's network: a proxy, a private CA and a private repository.

One local HTTPS server plays OSV.dev and the forge. The proxy leads to that server and nowhere else.
"""

import base64
import contextlib
import json
import os
import select
import socket
import ssl
import subprocess
import tempfile
import threading
import unittest
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ID = "CVE-2031-1001"


class Site(SimpleHTTPRequestHandler):
    def __init__(self, request, address, server):
        super().__init__(request, address, server, directory=server.folder)

    def log_message(self, *_):
        pass

    def reply(self, status, body, headers=()):
        content = json.dumps(body).encode()
        self.send_response(status)
        for name, value in [("Content-Length", len(content)), *headers]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def do_GET(self):
        if self.path == f"/v1/vulns/{ID}":
            self.reply(200, self.server.record)
        elif self.headers["Authorization"] == "Basic " + base64.b64encode(b"me:word").decode():
            super().do_GET()
        else:
            self.reply(401, {}, [("WWW-Authenticate", 'Basic realm="git"')])

    def do_POST(self):
        self.server.posted = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.reply(200, {"results": [{"vulns": [{"id": ID}]} for _ in self.server.posted["queries"]]})


class Proxy(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        self.server.asked.append(self.path)
        with socket.create_connection(self.server.site) as site, contextlib.suppress(OSError):
            self.send_response(200)
            self.end_headers()
            other = {site: self.connection, self.connection: site}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


class Network(unittest.TestCase):
    def call(self, *command, **variables):
        environment = self.environment | variables
        return subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)

    def must(self, *command, **variables):
        done = self.call(*command, **variables)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.strip()

    def serve(self, handler, context=None):
        server = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), handler))
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        self.addCleanup(server.shutdown)
        return server

    def certificate(self, name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        self.must("openssl", "req", "-x509", *key, "-out", f"{name}.pem", "-subj", f"/CN={name}", *options)

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(self.folder)}
        self.certificate("ca")
        leaf = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
        self.certificate("site", "-CA", "ca.pem", "-CAkey", "ca.key", *leaf)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.folder / "site.pem", self.folder / "site.key")
        self.site, self.proxy = self.serve(Site, context), self.serve(Proxy)
        self.site.folder, self.proxy.site, self.proxy.asked = self.folder, self.site.server_address, []
        url = f"https://127.0.0.1:{self.site.server_port}"

        (self.folder / ".gitconfig").write_text(
            "[user]\nname = Test\nemail = test@example.invalid\n[credential]\nhelper = store\n"
        )
        (self.folder / ".git-credentials").write_text(url.replace("//", "//me:word@") + "\n")
        self.must("git", "init", "work")
        guard = "    if '..' in name:\n        raise ValueError('path traversal')\n"
        for version, code in [("1.1.0", ""), ("1.2.0", guard)]:
            (self.folder / "work/pages.py").write_text(f"def read_page(name):\n{code}    return open(name).read()\n")
            for step in [["add", "."], ["commit", "-m", f"Read pages, {version}"], ["tag", f"v{version}"]]:
                self.must("git", "-C", "work", *step)
        self.fix = self.must("git", "-C", "work", "rev-parse", "HEAD")
        self.must("git", "clone", "--bare", "work", "shelf.git")
        self.must("git", "-C", "shelf.git", "update-server-info")

        ranges = [
            {"type": "GIT", "repo": f"{url}/shelf.git", "events": [{"introduced": "0"}, {"fixed": self.fix}]},
            {"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": "1.2.0"}]},
        ]
        affected = [{"package": {"ecosystem": "PyPI", "name": "shelf"}, "ranges": ranges}]
        self.site.record = {"id": ID, "details": "Path traversal in read_page.", "affected": affected}
        self.environment |= {
            "PATCHSLEUTH_SOURCES": "osv",
            "PATCHSLEUTH_OSV_URL": url,
            "PATCHSLEUTH_CA_FILE": "ca.pem",
            "GIT_SSL_CAINFO": str(self.folder / "ca.pem"),
            "HTTPS_PROXY": f"http://127.0.0.1:{self.proxy.server_port}",
        }

    def test_an_id_alone(self):
        find = [os.environ["PATCHSLEUTH"], "find", ID, "--format", "json"]
        self.assertEqual(self.call(*find, PATCHSLEUTH_OFFLINE="1").returncode, 2)
        self.assertEqual(self.proxy.asked, [])
        self.certificate("other")
        self.assertIn("PATCHSLEUTH_CA_FILE", self.call(*find, PATCHSLEUTH_CA_FILE="other.pem").stderr)
        self.assertEqual(len(self.proxy.asked), 1)
        self.assertEqual(json.loads(self.must(*find))["candidates"][0]["commit"], self.fix)

        self.proxy.asked.clear()
        self.assertEqual(json.loads(self.must(*find, PATCHSLEUTH_OFFLINE="1"))["candidates"][0]["commit"], self.fix)
        self.assertEqual(self.proxy.asked, [])

    def test_an_sbom_alone(self):
        component = {"name": "shelf", "purl": "pkg:pypi/shelf@1.1.0", "description": "not for others"}
        (self.folder / "sbom.json").write_text(json.dumps({"bomFormat": "CycloneDX", "components": [component]}))
        scan = [os.environ["PATCHSLEUTH"], "scan", "sbom.json", "--format", "json"]
        self.assertEqual(json.loads(self.must(*scan, "--dry-run"))["steps"][0]["action"], "look_up")
        self.assertEqual(self.proxy.asked, [])
        [row] = json.loads(self.must(*scan))["rows"]
        self.assertEqual([row["status"], row["commit"]], ["affected", self.fix])
        queries = [{"package": {"ecosystem": "PyPI", "name": "shelf"}, "version": v} for v in ["1.1.0", "1.1.0.dev0"]]
        self.assertEqual(self.site.posted, {"queries": queries})
