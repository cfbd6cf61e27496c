"""A visitor without a browser: the requests that the app's page makes, over HTTP."""

import secrets
import time
from typing import NamedTuple

import httpx


class Answer(NamedTuple):
    values: list  # for the task's components; a job's status comes last
    news: dict

    @property
    def text(self):
        return " ".join(value for value in self.values if isinstance(value, str))


class Caller:
    """One page: a guest's at `server.url`, and the owner's at `server.link`.

    Another Caller with the same `secret` is the same visitor after a reload.
    """

    def __init__(self, url, secret=None):
        url, _, key = url.partition("#key=")
        self.http = httpx.Client(base_url=url, timeout=300, trust_env=False)
        self.secret, self.session = secret or key + secrets.token_hex(16), secrets.token_hex(6)
        config = self.http.get("config").json()
        self.events = {e["api_name"]: e for e in config["dependencies"] if e["backend_fn"]}
        self.components = {component["id"]: component for component in config["components"]}
        self.picks = {"picked": [], "own": []}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()

    def pick(self, *sources):
        """Pick these, and wait until each has loaded or failed."""
        self.picks["picked"] = sources
        while (news := self.ask("workspace").news)["loading"]:
            time.sleep(0.1)
        return news

    def post(self, name, data, **request):
        usual = {
            "name": name,
            "visitor": self.secret,
            "picks": self.picks,
            "id": secrets.token_hex(),
        }
        body = {
            "data": data,
            "fn_index": self.events[name]["id"],
            "session_hash": self.session,
            "event_data": usual | request,
        }
        return self.http.post("gradio_api/run/predict", json=body)

    def ask(self, name, controls=None, **request):
        """One request. `controls` are by label; the others hold what the page opens with."""
        fields = [self.components[number]["props"] for number in self.events[name]["inputs"]]
        data = [(controls or {}).get(field.get("label"), field.get("value")) for field in fields]
        *values, news = self.post(name, data, **request).raise_for_status().json()["data"]
        return Answer(values, news)

    def finish(self, name, controls=None, **request):
        """Ask until the job has ended."""
        while (answer := self.ask(name, controls, **request)).news.get("running"):
            time.sleep(0.1)
        return answer

    def press(self, name, controls=None):
        return self.finish(name, controls, job=secrets.token_hex(), command="start")

    def put(self, name, content, use="corpus"):
        """The reference of an upload, and the server's objection if it has one."""
        reference = f"{secrets.token_hex(6)}/{name}"
        reply = self.http.put(
            "toklab/upload",
            params={"file": reference, "use": use},
            headers={"X-Toklab-Visitor": self.secret},
            content=content,
        )
        return reference, reply.raise_for_status().json().get("error")

    def upload(self, name, content, use="corpus"):
        reference, error = self.put(name, content, use)
        assert not error, error
        return reference

    def on_upload(self, name, content):
        """Upload a corpus, and return the controls that choose it."""
        return {"Corpus": "upload", "Corpus files": [self.upload(name, content)]}

    def add_tokenizer(self, files, **options):
        """Upload `{name: content}` through the picker, and return the news."""
        references = [self.upload(name, content, "tokenizer") for name, content in files.items()]
        news = self.ask("load_upload", event={"files": references, **options}).news
        self.picks["own"] += news["kept"]
        return news

    def type(self, text, *sources):
        if tuple(self.picks["picked"]) != sources:
            self.pick(*sources)
        return self.ask("playground_update", {"Text": text}).text
