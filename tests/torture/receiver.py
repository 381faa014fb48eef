"""work.sh, as a loopback server for URL handlers. It also takes notices, at /NAME/MOOD."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def receiver(note):
    """Yields its URL."""
    seen, one_at_a_time, is_closing = set(), threading.Lock(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def handle(self):
            with suppress(ConnectionError):
                super().handle()

        def do_POST(self):
            size = int(self.headers["Content-Length"])
            if len(body := self.rfile.read(size)) < size:
                return
            is_notice = self.path != "/"
            name, mood = self.path.split("/")[1:] if is_notice else body.decode().split()
            # A server outlives a killed caller, so its calls could overlap unless it saw to that.
            with one_at_a_time:
                mood = "fine" if name in seen else mood
                seen.add(name)
                note("offered" if is_notice else "start", name)
                if mood in ("fine", "slow"):
                    note("notified" if is_notice else "end", name)
            is_closing.wait({"slow": 0.2, "hang": 3}.get(mood, 0))
            self.send_response(200 if mood in ("fine", "slow") else 503)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            is_closing.set()
            server.shutdown()
