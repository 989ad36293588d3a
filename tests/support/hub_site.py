"""A stand-in for the Hugging Face Hub on loopback, to be named by `HF_ENDPOINT`.

It holds one repository, as a dataset and as a model. As on the Hub, a file's address redirects to
its content, and a missing repository is a 401.
"""

import hashlib
import json
import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import quote, unquote, urlsplit

REPOSITORY = "owner/name"
COMMIT = "c" * 40


@contextmanager
def running_hub():
    """Yield the server. Set its `files` by path, or an `outage` status; `log` has each request."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.files, hub.outage, hub.log = {}, None, []
        hub.url = f"http://127.0.0.1:{hub.server_port}"
        Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        yield hub
        hub.shutdown()


def blob_id(content):
    return hashlib.sha1(content).hexdigest()


def answer(hub, path):
    if hub.outage:
        return hub.outage, {}, b""
    if re.fullmatch(rf"/api/datasets/{REPOSITORY}(/revision/main)?", path):
        return 200, {}, json.dumps({"id": REPOSITORY, "sha": COMMIT}).encode()
    if path.startswith(f"/api/datasets/{REPOSITORY}/tree/main"):
        tree = [
            {"type": "file", "path": name, "size": len(content), "oid": blob_id(content)}
            for name, content in hub.files.items()
        ]
        return 200, {}, json.dumps(tree).encode()
    if not (
        found := re.fullmatch(rf"(/content|(?:/datasets)?/{REPOSITORY}/resolve/\w+)/(.+)", path)
    ):
        return 401, {"X-Error-Code": "RepoNotFound"}, b""
    headers = {"X-Repo-Commit": COMMIT}
    if (content := hub.files.get(found[2])) is None:
        return 404, headers | {"X-Error-Code": "EntryNotFound"}, b""
    if found[2].endswith(".safetensors"):  # stored in Xet, to which a mirror gives no way in
        headers |= {"X-Xet-Hash": "a" * 64, "X-Xet-Refresh-Route": f"{hub.url}/xet-token"}
    if found[1] == "/content":
        return 200, headers | {"ETag": f'"{blob_id(content)}"'}, content
    return 307, headers | {"Location": f"/content/{quote(found[2])}"}, b""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        self.server.log.append((path, self.headers["User-Agent"]))
        status, headers, body = answer(self.server, path)
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass
