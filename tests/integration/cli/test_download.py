"""`sauqe download`, against a server that each test starts on the loopback interface."""

import hashlib
import random
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from comet_sauqe.data.download import DATASETS, Dataset
from comet_sauqe.data.qe_data import read_corpus
from tests.commands import call_command, get_error_message

NAME = "dev/a.tar.gz"
CONTENT = random.Random(0).randbytes(1000)


class MirrorHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, content = self.server, self.server.files.get(self.path[1:])
        offset = int(self.headers.get("Range", "bytes=0-")[6:-1])
        server.offsets.append(offset)
        offset *= server.supports_ranges
        if content is None or offset >= len(content):
            self.send_error(404 if content is None else 416)
            return
        self.send_response(206 if offset else 200)
        self.send_header("Content-Length", str(len(content) - offset))
        self.end_headers()
        self.wfile.write(content[offset:][: server.max_response_bytes])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    with HTTPServer(("127.0.0.1", 0), MirrorHandler) as server:
        server.files, server.offsets = {NAME: CONTENT}, []
        server.supports_ranges, server.max_response_bytes = True, None
        server.url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def command(server, monkeypatch):
    """The arguments that download a one-file data set, whose own URL is the test server."""
    dataset = Dataset(server.url, {NAME: hashlib.sha256(CONTENT).hexdigest()}, "")
    monkeypatch.setitem(DATASETS, "mlqe-pe", dataset)
    return "sauqe", "download", "mlqe-pe"


def read_downloaded_files(tmp_path):
    files = filter(lambda path: path.is_file(), tmp_path.rglob("*"))
    return {str(path.relative_to(tmp_path / "data/mlqe-pe")): path.read_bytes() for path in files}


def test_a_verified_file_is_not_downloaded_again_but_a_corrupt_one_is(command, server, tmp_path):
    call_command(*command)
    call_command(*command)
    assert server.offsets == [0]
    (tmp_path / "data/mlqe-pe" / NAME).write_bytes(b"corrupt")
    assert "does not match its checksum" in call_command(*command).stderr
    assert read_downloaded_files(tmp_path) == {NAME: CONTENT}


def test_an_interrupted_download_resumes(command, server, tmp_path):
    server.max_response_bytes = 300
    assert "closed early; run the command again" in get_error_message(*command)
    assert read_downloaded_files(tmp_path) == {"dev/.a.tar.gz.part": CONTENT[:900]}
    call_command(*command)
    assert server.offsets == [0, 300, 600, 900]
    assert read_downloaded_files(tmp_path) == {NAME: CONTENT}


@pytest.mark.parametrize(
    ("partial", "supports_ranges", "expected_offsets"),
    [(CONTENT[:10], False, [10]), (CONTENT, True, [1000]), (b"corrupt", True, [7, 0])],
    ids=["no ranges", "complete", "corrupt"],
)
def test_any_partial_file_leads_to_the_right_content(
    command, server, write, tmp_path, partial, supports_ranges, expected_offsets
):
    write("data/mlqe-pe/dev/.a.tar.gz.part", partial)
    server.supports_ranges = supports_ranges
    call_command(*command)
    assert server.offsets == expected_offsets
    assert read_downloaded_files(tmp_path) == {NAME: CONTENT}


@pytest.mark.parametrize(("files", "message"), [({NAME: b"<html>"}, "SHA-256"), ({}, "404")])
def test_a_failed_download_writes_no_file(command, server, tmp_path, files, message):
    server.files = files
    assert message in get_error_message(*command)
    assert read_downloaded_files(tmp_path) == {}


def test_a_base_url_needs_an_http_scheme(command):
    assert "--base-url must be" in get_error_message(*command, "--base-url", "mirror/data")


def test_the_pinned_checksums_match_the_published_archives(server, public_data, tmp_path):
    root = public_data / "mlqe-pe"
    server.files = {str(p.relative_to(root)): p.read_bytes() for p in root.glob("*/*.tar.gz")}
    call_command("sauqe", "download", "mlqe-pe", "--base-url", f"{server.url}/", "-o", "copy")
    assert len(server.offsets) == len(server.files) == 21
    assert len(read_corpus(tmp_path / "copy/dev/en-de-dev.tar.gz", "dev").rows) == 1000
