import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving(content, script=(), pause=0.0):
    """Serve bytes on loopback. `script` names a fault for each request in turn. Yields the URL and a log."""
    script, starts = list(script), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            fault = script.pop(0) if script else None
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            starts.append(start)
            if isinstance(fault, int) or start >= len(content):
                return self.send_error(fault or 416)
            start = 0 if fault == "no ranges" else start
            body = content[start:]
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", len(body))
            self.send_header("Content-Type", "text/html" if fault == "page" else "application/octet-stream")
            self.end_headers()
            body = body[: len(body) // 2] if fault == "cut" else body
            with suppress(ConnectionError):
                for at in range(0, len(body), 2**16):
                    self.wfile.write(body[at : at + 2**16])
                    time.sleep(pause)
            return None

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/file", starts
        finally:
            server.shutdown()
