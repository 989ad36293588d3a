"""A stand-in for a language model's server, on loopback."""

import json
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from types import SimpleNamespace

WRITTEN = "听起来不错，玩得开心！"


def completion(content, finish_reason="stop"):
    message = {"role": "assistant", "content": content}
    return {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        site = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        site.requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
        answer = site.answer(body) if callable(site.answer) else site.answer
        if not isinstance(answer, bytes):
            answer = json.dumps(completion(answer) if isinstance(answer, str) else answer).encode()
        with suppress(OSError):  # the client has given up
            self.send_response(site.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            while not site.awake.wait(0.02):
                self.wfile.write(b" ")  # as hosted servers do, to keep the connection open
            self.wfile.write(answer)

    def log_message(self, *arguments):
        pass


class LlmSite(ThreadingHTTPServer):
    """`answer` is a text, a body, or a function of the request's. Clear `awake` to stall."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.answer, self.status, self.awake = [], WRITTEN, 200, Event()
        self.awake.set()


@contextmanager
def llm_site():
    with LlmSite() as site:
        Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield site
        finally:
            site.awake.set()
            site.shutdown()
