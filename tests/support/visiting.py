"""A visitor without a browser: the requests that the app's page makes, over HTTP."""

import contextlib
import json
import secrets

import httpx


def picked(*names):
    """The value of a tab's `picked` input."""
    return json.dumps({"picked": names})


def as_file(path):
    return {"path": path, "meta": {"_type": "gradio.FileData"}}


class Caller:
    """Present from entering to leaving, as a page is from opening to closing."""

    def __init__(self, url):
        self.http = httpx.Client(base_url=url, timeout=300, trust_env=False)
        self.session = secrets.token_hex(6)
        config = self.http.get("config").json()
        self.events = {event["api_name"]: event for event in config["dependencies"]}
        self.components = {component["id"]: component for component in config["components"]}
        self._open = contextlib.ExitStack()

    def __enter__(self):
        self._open.callback(self.http.close)
        beat = self.http.stream("GET", f"gradio_api/heartbeat/{self.session}")
        self._beats = self._open.enter_context(beat).iter_lines()
        next(self._beats)
        return self

    def __exit__(self, *_):
        self._open.close()

    def post(self, name, *data, event=None):
        chosen = self.events[name]
        body = {"data": data, "fn_index": chosen["id"], "session_hash": self.session}
        route = "queue/join" if chosen["queue"] else "run/predict"
        return self.http.post(f"gradio_api/{route}", json=body | {"event_data": event})

    def messages(self, name, *data, event=None):
        """What the queue says about one call, up to its completion."""
        identity = self.post(name, *data, event=event).raise_for_status().json()["event_id"]
        query = {"session_hash": self.session}
        with self.http.stream("GET", "gradio_api/queue/data", params=query) as stream:
            for line in filter(None, stream.iter_lines()):
                message = json.loads(line.removeprefix("data:"))
                if message.get("event_id") == identity:
                    yield message
                    if message["msg"] == "process_completed":
                        return

    def call(self, name, *data, event=None):
        """The outputs of an event."""
        if not self.events[name]["queue"]:
            return self.post(name, *data, event=event).raise_for_status().json()["data"]
        *_, last = self.messages(name, *data, event=event)
        assert last["success"], last
        return last["output"]["data"]

    def upload(self, name, content):
        reply = self.http.post("gradio_api/upload", files={"files": (name, content)})
        return reply.raise_for_status().json()[0]

    def add_tokenizer(self, files, **options):
        """Upload `{name: content}` through the picker, and return the picker's news."""
        paths = [self.upload(name, content) for name, content in files.items()]
        return self.call("uploaded", event={"files": paths, **options})[0]

    def type(self, text, *names):
        return self.call("playground_update", picked(*names), text, "tokens", True, 0)[0]

    def comparing(self, path, *names):
        """The arguments of `call` or `messages` that compare tokenizers on an upload.

        Every other control keeps the value with which the page opens.
        """
        _, _, *rest = (self.components[n] for n in self.events["compare_count"]["inputs"])
        values = [
            [as_file(path)] if field["type"] == "file" else field["props"].get("value", "")
            for field in rest
        ]
        return ["compare_count", picked(*names), "upload", *values]
