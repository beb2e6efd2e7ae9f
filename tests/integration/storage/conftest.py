"""A mock of the Hugging Face hub, on loopback."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants, hf_hub_url

COMMIT = "ab" * 20
ERRORS = {"test/gated": (401, "GatedRepo"), "test/forbidden": (403, "")}


class HubHandler(BaseHTTPRequestHandler):
    """Serves each directory in `server.repositories`, and `ERRORS` for other names."""

    def do_GET(self):
        match = re.match(r"(?:/api/models)?/([^/]+/[^/?]+)(?:/(\w+)/[^/?]+/?([^?]*))?", self.path)
        name, action, file = match.groups() if match else (None, None, None)
        if (directory := self.server.repositories.get(name)) is None:
            status, code = ERRORS.get(name, (401, "RepoNotFound"))
            return self.send_body(status, b"", {"X-Error-Code": code})
        files = {
            str(path.relative_to(directory)): path.read_bytes()
            for path in directory.rglob("*")
            if path.is_file()
        }
        etags = {path: hashlib.sha1(content).hexdigest() for path, content in files.items()}
        if action == "resolve":
            if file not in files:
                return self.send_body(404, b"", {"X-Error-Code": "EntryNotFound"})
            return self.send_body(200, files[file], {"ETag": etags[file]})
        tree = [{"type": "file", "path": p, "size": len(files[p]), "oid": etags[p]} for p in files]
        info = {"id": name, "sha": COMMIT, "siblings": [{"rfilename": path} for path in files]}
        return self.send_body(200, json.dumps(tree if action == "tree" else info).encode(), {})

    do_HEAD = do_GET

    def send_body(self, status, body, headers):
        self.send_response(status)
        for key, value in {**headers, "X-Repo-Commit": COMMIT, "Content-Length": len(body)}.items():
            self.send_header(key, value)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Point huggingface_hub at the mock and an empty cache. Return its directories, by name."""
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.repositories = {}
        endpoint = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub-cache"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        # The environment may set a timeout above epoll's maximum, which httpcore2 does not clamp.
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", constants.DEFAULT_ETAG_TIMEOUT)
        monkeypatch.delenv("HF_HUB_CACHE", raising=False)
        assert hf_hub_url("test/model", "file").startswith(endpoint)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server.repositories
        server.shutdown()
