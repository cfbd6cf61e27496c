"""A proxy on loopback, in front of a test's own server, whose connections can be cut."""

import contextlib
import select
import socket
import socketserver
import threading
from urllib.parse import urlsplit


class FlakyProxy(socketserver.ThreadingTCPServer):
    """`with FlakyProxy(server) as proxy:` visit `proxy.url`, and then `with proxy.cut(): …`."""

    daemon_threads = True
    request_queue_size = 100

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.target = ("127.0.0.1", urlsplit(server.url).port)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/"
        self.key = server.key
        self.down = False
        self.lose_reply_to = None  # bytes: the next request that holds them arrives, unanswered
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.down = True
        self.shutdown()
        self.server_close()

    @contextlib.contextmanager
    def cut(self):
        self.down = True
        try:
            yield
        finally:
            self.down = False


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        proxy, browser, doomed = self.server, self.request, False
        with contextlib.suppress(OSError), socket.create_connection(proxy.target) as app:
            while not proxy.down:
                for source in select.select([browser, app], [], [], 0.05)[0]:
                    data = source.recv(1 << 16)
                    if not data or proxy.down or (doomed and source is app):
                        return
                    if source is browser and proxy.lose_reply_to and proxy.lose_reply_to in data:
                        proxy.lose_reply_to, doomed = None, True
                    (app if source is browser else browser).sendall(data)
