"""Once the model is there, nothing leaves the machine."""

import json
import os
import socketserver
import subprocess
import sys
import threading
import urllib.request

import pytest

from indexer.embedding import loader
from tests.attachments import makers

pytestmark = pytest.mark.slow

LIBRARY_USE = """
import os, sys
from indexer import Index
with Index(sys.argv[1], sys.argv[2], "mini") as index:
    index.sync()
    index.wait()
    print(index.search("hound")[0].path, "onnxruntime" in sys.modules, os.environ["ORT_DISABLE_TELEMETRY"])
"""


@pytest.fixture
def proxy():
    """The address of a proxy on loopback that passes nothing on, and the first line of each request to it."""
    requests = []

    class Refusing(socketserver.StreamRequestHandler):
        def handle(self):
            requests.append(self.rfile.readline().decode(errors="replace").strip())

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}", requests
        server.shutdown()


@pytest.mark.skipif(sys.platform != "linux", reason="Only there does XDG_CACHE_HOME move the cache folder.")
def test_the_main_job_sends_no_request_and_leaves_no_device_id(box, proxy, tmp_path, monkeypatch):
    box.write({"Vet.md": "The puppy gets her injection.\n", "a.png": makers.saved(makers.picture("Boiler 4471"))})
    box.engine("mini")  # Downloads the model, if no test has yet.
    box.close()
    (address, requests), cache = proxy, tmp_path / "user" / ".cache"
    cache.mkdir(parents=True)
    (cache / "brain").symlink_to(loader.cache_folder().parent)
    for name in [name for name in os.environ if name.lower().endswith("_proxy") or name.startswith("ORT_")]:
        monkeypatch.delenv(name)
    proxies = {
        name: address for scheme in ("http", "https", "all") for name in (f"{scheme}_proxy", f"{scheme}_proxy".upper())
    }
    for name, value in (proxies | {"HOME": cache.parent, "XDG_CACHE_HOME": cache, "BRAIN_MODEL": "mini"}).items():
        monkeypatch.setenv(name, str(value))

    assert [box.run(command).returncode for command in ("reindex", "enrich")] == [0, 0]
    found = json.loads(box.run("call", "search_notes", '{"query": "boiler"}').stdout)
    assert found["data"]["results"][0]["path"] == "a.png"
    assert box.run("stop").returncode == 0
    used = subprocess.run([sys.executable, "-c", LIBRARY_USE, box.vault, tmp_path / "index"], capture_output=True)
    assert used.stdout.split() == [b"Vet.md", b"True", b"1"], used.stderr

    assert requests == []
    assert [path.name for path in cache.parent.rglob("*")] == [".cache", "brain"]
    with pytest.raises(OSError):  # The proxy does see what is sent under these settings.
        urllib.request.build_opener().open(f"{address}/control")
    assert requests == [f"GET {address}/control HTTP/1.1"]
