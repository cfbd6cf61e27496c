"""A stand-in for a Space's page on the Hub: the frame around the app, and the Hub's sign-in.

    with SpacePage() as hub_page:
        with serving(folder, "--host", "127.0.0.1", env=hub_page.env) as server:
            hub_page.app = server.url
            page.goto(hub_page.url)

Its host is `localhost` and the app's is 127.0.0.1, which are two sites to a browser. It speaks
the parent's side of iframe-resizer 4; Gradio ships the frame's side. Whoever signs in is bob.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlencode, urlsplit

from tests.support.loopback_hub import BOB

SIGN = "the-access-token-of-a-private-space"

_PAGE = """<!doctype html><link rel="icon" href="data:,">
<body style="margin: 0"><header style="height: 60px">alice/toklab</header>
<iframe style="display: block; width: 100%; height: 300px; border: 0" scrolling="no"
  allow="clipboard-write" sandbox="allow-downloads allow-forms allow-modals allow-popups
  allow-popups-to-escape-sandbox allow-same-origin allow-scripts"></iframe>
<script>
const frame = document.querySelector("iframe");
const send = (text) => frame.contentWindow.postMessage(`[iFrameSizer]${text}`, "*");
const init = () => send("app:8:false:false:32:false:true:null:bodyOffset:null:null:0:false");
const pageInfo = () => send("pageInfo:" + JSON.stringify({
  offsetTop: frame.offsetTop, scrollTop: scrollY, clientHeight: innerHeight,
}));
frame.onload = init;
frame.src = APP + location.hash;
addEventListener("message", ({ data }) => {
  if (data === "[iFrameResizerChild]Ready") return init();
  if (!data.startsWith?.("[iFrameSizer]")) return;
  const [, height, , type] = data.split(":");
  if (type === "pageInfo") (onscroll = pageInfo)();
  else if (Number(height)) frame.style.height = `${height}px`;
});
</script>"""

# What Chromium does in a frame when third-party cookies are blocked.
BLOCK_STORAGE = """if (parent !== window) for (const name of ["localStorage", "sessionStorage"]) {
  Object.defineProperty(window, name, {
    get() { throw new DOMException("Access is denied for this document.", "SecurityError"); },
  });
}"""


class SpacePage(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://localhost:{self.server_port}"
        self.url = f"{self.origin}/spaces/alice/toklab"
        self.app = None
        self.env = {
            "SYSTEM": "spaces",
            "SPACE_ID": "alice/toklab",
            "OAUTH_CLIENT_ID": "id",
            "OAUTH_CLIENT_SECRET": "made-up",
            "OAUTH_SCOPES": "profile",
            "OPENID_PROVIDER_URL": self.origin,
        }
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        url, origin = urlsplit(self.path), self.server.origin
        if url.path == "/authorize":
            asked = {key: value for key, (value,) in parse_qs(url.query).items()}
            answer = urlencode({"code": "granted", "state": asked["state"]})
            self.reply("", 302, Location=f"{asked['redirect_uri']}&{answer}")
        elif url.path == "/.well-known/openid-configuration":
            ends = {
                "issuer": "",
                "authorization_endpoint": "/authorize",
                "token_endpoint": "/token",
            }
            self.reply(json.dumps({name: origin + end for name, end in ends.items()}))
        else:
            self.reply(_PAGE.replace("APP", json.dumps(f"{self.server.app}?__sign={SIGN}")))

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        token = {"access_token": BOB, "token_type": "bearer", "expires_in": 600}
        self.reply(json.dumps(token | {"userinfo": {"preferred_username": "bob"}}))

    def reply(self, body, status=200, **headers):
        self.send_response(status)
        kind = "application/json" if body.startswith("{") else "text/html"
        for name, value in {"Content-Type": kind, "Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())
