"""A Hugging Face Hub on 127.0.0.1 that the real client talks to.

    from tests.support.loopback_hub import ALICE, LoopbackHub

    with LoopbackHub(tmp_path) as hub:             # the client's cache and home go in tmp_path
        hub.seed("alice/tok", {"tokenizer.json": text}, private=True)   # or a folder; gives the sha
        hub.seed("alice/tok", {...}, revision="v2")                     # a branch
        hub.seed("meta/llama", {...}, gated=True, readers=["alice"])
        hub.seed("bob/texts", {"train.jsonl": rows}, kind="dataset")

        hub.connect(monkeypatch, token=ALICE)      # this process's client now talks to it, or
        subprocess.run([...], env=hub.env(token=ALICE))                 # a child process does

        hub.fail(429, "/commit/")                  # also 401, 402, 403, 500, "drop"; see `fail`
        hub.files("alice/tok")                     # {path: bytes}; revision="refs/pr/1" for a PR
        hub.repo("alice/tok").private, hub.repo("alice/app", "space").commits
        hub.requests                               # Request(method, path, token), oldest first

ALICE and BOB are write tokens of the users `alice` and `bob`, READ_ONLY is alice's read token, and
`hub.tokens[token] = "name"` adds a user. Any other token is invalid. People write to their own
repos and open pull requests on any they can see. Files over `hub.lfs_threshold` bytes go by LFS.
"""

import base64
import contextlib
import hashlib
import json
import os
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

import yaml

ALICE = "hf_aliceWritesAAAAAAAAAAAAAAAAAAAAAAA"
BOB = "hf_bobWritesBBBBBBBBBBBBBBBBBBBBBBBBB"
READ_ONLY = "hf_aliceReadsRRRRRRRRRRRRRRRRRRRRRRRR"

_NAME = r"(?P<name>[^/]+(?:/[^/]+)??)"
_API = rf"/api/(?P<kind>model|space|dataset)s/{_NAME}"
_WEB = rf"/(?:(?P<kind>space|dataset)s/)?{_NAME}"
_ROUTES = [
    ("GET", "/api/whoami-v2", "whoami"),
    ("POST", "/api/repos/create", "create"),
    ("POST", "/api/validate-yaml", "validate"),
    ("PUT", "/lfs/(?P<oid>[0-9a-f]{64})", "lfs_put"),
    ("GET", _API + "/auth-check(?P<write>/write)?", "auth_check"),
    ("GET", _API + "/tree/(?P<revision>[^/]+)(?:/(?P<folder>.+))?", "tree"),
    ("POST", _API + "/paths-info/(?P<revision>[^/]+)", "paths_info"),
    ("POST", _API + "/preupload/(?P<revision>[^/]+)", "preupload"),
    ("POST", _API + "/commit/(?P<revision>[^/]+)", "commit"),
    ("GET", _API + "(?:/revision/(?P<revision>[^/]+))?", "info"),
    ("POST", _WEB + r"\.git/info/lfs/objects/batch", "lfs_batch"),
    ("GET", _WEB + "/resolve/(?P<revision>[^/]+)/(?P<path>.+)", "resolve"),
]
_LICENSES = ("apache-2.0", "mit", "cc-by-4.0", "other")  # a few of the Hub's


class Request(NamedTuple):
    method: str
    path: str
    token: str | None


@dataclass
class Repo:
    name: str
    kind: str = "model"
    private: bool = False
    gated: bool = False
    readers: tuple = ()
    refs: dict = field(default_factory=dict)  # branch or refs/pr/N -> sha
    trees: dict = field(default_factory=dict)  # sha -> {path: bytes}
    commits: list = field(default_factory=list)  # summaries of the client's commits

    def store(self, ref, files):
        sha = hashlib.sha1(f"{self.name} {len(self.trees)}".encode())
        for path, content in sorted(files.items()):
            sha.update(path.encode() + content)
        self.refs[ref] = sha.hexdigest()
        self.trees[self.refs[ref]] = files
        return self.refs[ref]


class _Refusal(Exception):
    def __init__(self, status, message, code=None, **headers):
        self.status, self.message = status, message
        self.headers = {"X-Error-Message": message, **headers}
        if code:
            self.headers["X-Error-Code"] = code


class LoopbackHub:
    def __init__(self, home):
        self.home = Path(home) / "hf-home"
        self.tokens = {ALICE: "alice", BOB: "bob", READ_ONLY: "alice"}
        self.repos, self.requests, self.faults, self.blobs = {}, [], [], {}
        self.lfs_threshold = 1_000_000
        self.lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def seed(self, name, files=(), *, kind="model", revision="main", **access):
        """Commit `files`, a folder or `{path: text or bytes}`. `access` sets fields of Repo."""
        if isinstance(files, Path):
            found = (path for path in files.rglob("*") if path.is_file())
            files = {path.relative_to(files).as_posix(): path.read_bytes() for path in found}
        files = {p: c.encode() if isinstance(c, str) else c for p, c in dict(files).items()}
        if (kind, name) not in self.repos:
            self.repos[kind, name] = Repo(name, kind)
            self.repos[kind, name].store("main", {".gitattributes": b"*.bin filter=lfs\n"})
        repo = self.repos[kind, name]
        vars(repo).update(access)
        return repo.store(revision, repo.trees[repo.refs.get(revision, repo.refs["main"])] | files)

    def repo(self, name, kind="model"):
        return self.repos[kind, name]

    def files(self, name, *, kind="model", revision="main"):
        repo = self.repos[kind, name]
        return repo.trees[repo.refs.get(revision, revision)]

    def fail(self, status, path="", *, times=None, wait=0):
        """Answer `status` wherever the regex `path` is found in `METHOD /path`, always or `times`.

        "drop" closes the connection unanswered. `hub.faults.clear()` heals the Hub. The client
        retries some routes with pauses that add up to 23 s; `connect` takes the pauses out.
        A 429 says in its `RateLimit` header that the window ends in `wait` seconds.
        """
        self.faults.append({"status": status, "path": path, "left": times, "wait": wait})

    def env(self, token=None):
        """The environment of a child process that uses this Hub, signed in if given a token."""
        inherited = {k: v for k, v in os.environ.items() if not re.match("HF_|HUGGING", k)}
        return inherited | self._settings(token)

    def connect(self, monkeypatch, token=None):
        """Point the client that this process has already imported at this Hub."""
        from huggingface_hub import constants, hf_api
        from huggingface_hub.utils import _http

        for name in ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        for name, value in self._settings(token).items():
            monkeypatch.setenv(name, value)
        template = self.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", self.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(self.home / "hub"))
        monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(self.home / "assets"))
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(self.home / "token"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(hf_api.api, "endpoint", self.url)
        monkeypatch.setattr(_http, "time", _Hurried())

    def _settings(self, token):
        settings = {
            "HF_ENDPOINT": self.url,
            "HF_HOME": str(self.home),
            "HF_HUB_CACHE": str(self.home / "hub"),
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_OFFLINE": "0",
        }
        return settings | ({"HF_TOKEN": token} if token else {})


def _rate_limit(seconds):
    """The headers that the Hub documents for a 429. `Retry-After` is not among them."""
    return {
        "RateLimit": f'"api";r=0;t={seconds}',
        "RateLimit-Policy": '"fixed window";"api";q=500;w=300',
    }


class _Hurried:
    """The `time` module without its pauses."""

    def __getattr__(self, name):
        return (lambda seconds: None) if name == "sleep" else getattr(time, name)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def serve(self):
        self.hub, url = self.server.hub, urlsplit(self.path)
        self.query = parse_qs(url.query)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.token = self.headers.get("Authorization", "").removeprefix("Bearer ") or None
        self.user = self.hub.tokens.get(self.token)
        status, headers = 200, {}
        self.hub.requests.append(Request(self.command, self.path, self.token))
        try:
            with self.hub.lock:
                answer = self.route(url.path)
        except _Refusal as refusal:
            if refusal.status == "drop":
                return
            status, headers = refusal.status, refusal.headers
            answer = {"error": refusal.message, "errors": [{"message": refusal.message}]}
            answer["url"] = headers.get("Location")
        if isinstance(answer, tuple):
            answer, headers = answer
        else:
            answer, headers["Content-Type"] = json.dumps(answer).encode(), "application/json"
        wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if status == 200 and wanted:
            first, size = int(wanted[1]), len(answer)
            answer = answer[first : int(wanted[2] or size) + 1]
            status = 206 if answer else 416
            headers["Content-Range"] = f"bytes {first}-{first + len(answer) - 1}/{size}"
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(answer)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            with contextlib.suppress(ConnectionError):  # a client may hang up once it has enough
                self.wfile.write(answer)

    do_GET = do_HEAD = do_POST = do_PUT = serve

    def route(self, path):
        for fault in self.hub.faults:
            if fault["left"] != 0 and re.search(fault["path"], f"{self.command} {self.path}"):
                fault["left"] = fault["left"] and fault["left"] - 1
                wait = _rate_limit(fault["wait"]) if fault["status"] == 429 else {}
                raise _Refusal(fault["status"], f"Injected {fault['status']}", **wait)
        for method, pattern, name in _ROUTES:
            if method == self.command.replace("HEAD", "GET") and (m := re.fullmatch(pattern, path)):
                parts = {key: unquote(value) for key, value in m.groupdict().items() if value}
                if "name" in parts:
                    parts["repo"] = self.visible(parts.pop("name"), parts.pop("kind", "model"))
                return getattr(self, name)(**parts)
        raise _Refusal(404, "No such route")

    def signed_in(self):
        if not self.user:
            raise _Refusal(401, "Invalid credentials in Authorization header")

    def may_read(self, repo):
        return self.user in (repo.name.split("/")[0], *repo.readers)

    def visible(self, name, kind):
        repo = self.hub.repos.get((kind, name))
        if repo is None or (repo.private and not self.may_read(repo)):
            if self.token:
                self.signed_in()
            raise _Refusal(404 if self.user else 401, "Repository not found", "RepoNotFound")
        return repo

    def writable(self, name, pull_request=False):
        self.signed_in()
        if self.token == READ_ONLY or not (pull_request or name.startswith(f"{self.user}/")):
            raise _Refusal(403, "You don't have the rights to write under this namespace")

    def at(self, repo, revision):
        sha = repo.refs.get(revision, revision)
        if sha not in repo.trees:
            raise _Refusal(404, f"Invalid rev id: {revision}", "RevisionNotFound")
        return sha, repo.trees[sha]

    def page(self, repo):
        section = "" if repo.kind == "model" else f"{repo.kind}s/"
        return f"{self.hub.url}/{section}{repo.name}"

    def entry(self, path, content):
        blob = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
        entry = {"type": "file", "path": path, "size": len(content), "oid": blob}
        if len(content) > self.hub.lfs_threshold:
            digest = hashlib.sha256(content).hexdigest()
            entry["lfs"] = {
                "oid": digest,
                "sha256": digest,
                "size": len(content),
                "pointerSize": 99,
            }
        return entry

    def etag(self, content):
        entry = self.entry("", content)
        return entry.get("lfs", entry)["oid"]

    def whoami(self):
        self.signed_in()
        auth = {"accessToken": {"role": "read" if self.token == READ_ONLY else "write"}}
        return {"type": "user", "name": self.user, "orgs": [], "auth": auth}

    def create(self):
        asked = json.loads(self.body)
        name = f"{asked['organization'] or self.user}/{asked['name']}"
        kind = asked.get("type", "model")
        self.writable(name)
        if (kind, name) in self.hub.repos:
            page = self.page(self.hub.repo(name, kind))
            raise _Refusal(409, "You already created this repo", Location=page)
        self.hub.seed(name, kind=kind, private=asked.get("visibility") == "private")
        return {"url": self.page(self.hub.repo(name, kind))}

    def validate(self):
        if front := re.match(r"---\n(.*?)\n---\n", json.loads(self.body)["content"], re.DOTALL):
            try:
                metadata = dict(yaml.safe_load(front[1]))
            except (yaml.YAMLError, TypeError, ValueError) as error:
                raise _Refusal(400, "Invalid YAML in README.md") from error
            if metadata.get("license", "mit") not in _LICENSES:
                raise _Refusal(400, f'"license" must be one of [{", ".join(_LICENSES)}]')
        return {"errors": [], "warnings": []}

    def auth_check(self, repo, write=None):
        if write:
            self.writable(repo.name)
        if repo.gated and not self.may_read(repo):
            raise _Refusal(403 if self.user else 401, "Access is restricted", "GatedRepo")
        return {}

    def info(self, repo, revision="main"):
        sha, files = self.at(repo, revision)
        siblings = [{"rfilename": path} for path in files]
        if self.query.get("blobs", ["false"])[0].lower() in ("true", "1"):
            for sibling, (path, content) in zip(siblings, files.items(), strict=True):
                entry = self.entry(path, content)
                sibling.update(size=entry["size"], blobId=entry["oid"], lfs=entry.get("lfs"))
        access = {"private": repo.private, "gated": repo.gated and "manual"}
        front = re.match(rb"---\n(.*?)\n---\n", files.get("README.md", b""), re.DOTALL)
        card = {"cardData": yaml.safe_load(front[1])} if front and repo.kind == "dataset" else {}
        return {"id": repo.name, "sha": sha, "siblings": siblings, **access, **card}

    def tree(self, repo, revision, folder=None):
        prefix = f"{folder}/" if folder else ""
        files = {p: c for p, c in self.at(repo, revision)[1].items() if p.startswith(prefix)}
        if folder and not files:
            raise _Refusal(404, f"{folder} does not exist", "EntryNotFound")
        if self.query.get("recursive", ["false"])[0].lower() in ("true", "1"):
            return [self.entry(*file) for file in files.items()]
        nested = {p: prefix + p[len(prefix) :].split("/")[0] for p in files}
        folders = sorted({top for path, top in nested.items() if top != path})
        listed = [self.entry(path, files[path]) for path, top in nested.items() if top == path]
        return [{"type": "directory", "path": path, "oid": "0" * 40} for path in folders] + listed

    def paths_info(self, repo, revision):
        files, asked = self.at(repo, revision)[1], parse_qs(self.body.decode()).get("paths", [])
        return [self.entry(path, files[path]) for path in asked if path in files]

    def resolve(self, repo, revision, path):
        self.auth_check(repo)
        sha, files = self.at(repo, revision)
        if path not in files:
            raise _Refusal(404, "Entry not found", "EntryNotFound", **{"X-Repo-Commit": sha})
        return files[path], {"ETag": f'"{self.etag(files[path])}"', "X-Repo-Commit": sha}

    def preupload(self, repo, revision):
        self.writable(repo.name, "create_pr" in self.query)
        present, answers = self.at(repo, revision)[1], []
        for file in json.loads(self.body)["files"]:
            mode = "lfs" if file["size"] > self.hub.lfs_threshold else "regular"
            oid = self.etag(present[file["path"]]) if file["path"] in present else None
            answers.append({**file, "uploadMode": mode, "shouldIgnore": False, "oid": oid})
        return {"files": answers}

    def lfs_batch(self, repo):
        self.writable(repo.name, pull_request=True)
        objects = json.loads(self.body)["objects"]
        for blob in objects:
            if blob["oid"] not in self.hub.blobs:
                blob["actions"] = {"upload": {"href": f"{self.hub.url}/lfs/{blob['oid']}"}}
        return {"transfer": "basic", "objects": objects}

    def lfs_put(self, oid):
        if hashlib.sha256(self.body).hexdigest() != oid:
            raise _Refusal(400, "The content does not match its hash")
        self.hub.blobs[oid] = self.body
        return {}

    def commit(self, repo, revision):
        pull_request = "create_pr" in self.query
        self.writable(repo.name, pull_request)
        parent, files = self.at(repo, revision)
        header, *changes = map(json.loads, self.body.splitlines())
        if header["value"].get("parentCommit", parent) != parent:
            raise _Refusal(412, "A commit has happened since. Please refresh and try again.")
        files = dict(files)
        for key, change in ((line["key"], line["value"]) for line in changes):
            if key == "file":
                files[change["path"]] = base64.b64decode(change["content"])
            elif key == "lfsFile":
                files[change["path"]] = self.hub.blobs[change["oid"]]
            elif key == "deletedFolder":
                folder = change["path"].rstrip("/") + "/"
                files = {p: c for p, c in files.items() if not p.startswith(folder)}
            elif files.pop(change["path"], None) is None:
                raise _Refusal(404, "A file with this name doesn't exist", "EntryNotFound")
        number = 1 + sum(ref.startswith("refs/pr/") for ref in repo.refs)
        sha = repo.store(f"refs/pr/{number}" if pull_request else revision, files)
        repo.commits.append(header["value"]["summary"])
        return {
            "commitOid": sha,
            "commitUrl": f"{self.page(repo)}/commit/{sha}",
            "pullRequestUrl": f"{self.page(repo)}/discussions/{number}" if pull_request else None,
        }
