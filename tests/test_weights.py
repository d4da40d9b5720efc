"""Downloads go to a server on loopback, which also stands in for the publisher as an HTTP proxy."""

import bz2
import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from helpers import DLIB_FILE, edit_sheet, own_config, snakemake

from mer_cache import open_bundle
from mer_prep.errors import InputError
from mer_prep.landmarks import DLIB_SHA256
from mer_prep.weights import Weights, fetch

CONTENT = b"weights" * 1000
NAME = f"model-{hashlib.sha256(CONTENT).hexdigest()[:8]}.pth"


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests.append(self.path)
            self.send_response(200 if self.server.body else 404)
            self.end_headers()
            self.wfile.write(self.server.body)

    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.body, httpd.requests, httpd.url = CONTENT, [], f"http://127.0.0.1:{httpd.server_port}"
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        httpd.shutdown()


@pytest.fixture
def needs_dlib(project):
    (project / "weights" / DLIB_FILE.name).unlink()
    edit_sheet(project / "videos/clips.csv", lambda rows: rows[0].update(landmarks=""))
    return project


def through(proxy):
    return {"http_proxy": proxy, "no_proxy": "", "NO_PROXY": ""}


def test_a_file_is_downloaded_once(server, tmp_path):
    weights = Weights.named_by_hash(tmp_path / "new", f"{server.url}/{NAME}")
    assert fetch(weights).read_bytes() == fetch(weights).read_bytes() == CONTENT
    assert server.requests == [f"/{NAME}"]


@pytest.mark.parametrize(("body", "message"), [(CONTENT[:-1], "arrived damaged"), (b"", "cannot download .*404")])
def test_a_failed_download_leaves_nothing(server, tmp_path, body, message):
    server.body = body
    with pytest.raises(InputError, match=message):
        fetch(Weights.named_by_hash(tmp_path, f"{server.url}/{NAME}"))
    assert list(tmp_path.iterdir()) == []


def test_fetch_downloads_and_unpacks_all_that_a_run_needs(server, needs_dlib):
    server.body = bz2.compress(DLIB_FILE.read_bytes(), 1)
    assert "needs no network" in snakemake(needs_dlib, own_config(), "fetch", env=through(server.url))
    assert not (needs_dlib / "results/mine").exists()
    server.body = b""
    snakemake(needs_dlib, own_config(), env=through(server.url))
    recipe = open_bundle(needs_dlib / "results/bundles/mine")["flow"].description["recipe"]
    assert recipe[0]["weights"] == {DLIB_FILE.name: DLIB_SHA256}
    assert "Nothing to be done" in snakemake(needs_dlib, own_config(), env=through(server.url))
    assert server.requests == [f"http://dlib.net/files/{DLIB_FILE.name}.bz2"]


def test_with_no_network_the_last_line_says_what_to_put_where(needs_dlib):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        proxy = through(f"http://127.0.0.1:{silent.getsockname()[1]}")
        last = snakemake(needs_dlib, own_config(), env=proxy, succeeds=False).splitlines()[-1]
    assert f"http://dlib.net/files/{DLIB_FILE.name}.bz2" in last
    assert last.endswith(f"save it as {needs_dlib / 'weights' / DLIB_FILE.name}")
