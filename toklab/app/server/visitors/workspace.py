"""What the server keeps for each visitor: uploads, tokenizers and jobs, which nobody else sees.

A workspace belongs to a secret that the browser keeps, not to a connection. It is deleted when
its visitor asks for that, or has been idle too long. When memory is short, only results go.
"""

import pickle
import secrets
import shutil
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cachetools import LRUCache

from toklab.app.server.visitors.limits import MB
from toklab.app.server.visitors.rates import Rate
from toklab.app.server.visitors.storage import Storage, disk_use, unguessable
from toklab.app.server.visitors.tokenizers import TokenizerStore
from toklab.app.server.work.jobs import Jobs, Slots
from toklab.app.server.work.outcome import Background
from toklab.core.errors import ToklabError
from toklab.tokenizer.tokenizer import Tokenizer

KEY_LENGTH = 32
_KEPT_DOWNLOADS = 10  # the browser has long saved the older ones
_SESSION_SECONDS = 60  # Gradio holds a megabyte for each page, and makes it anew when it is needed


@dataclass(frozen=True)
class Upload:
    path: Path
    is_corpus: bool  # otherwise it is a tokenizer's file, kept only until that has loaded


@dataclass(frozen=True)
class SignIn:
    user: str
    token: str = field(repr=False)
    expires: float  # in seconds since 1970


class Workspace:
    def __init__(self, store: TokenizerStore, storage: Storage, slots: Slots) -> None:
        self.store, self.storage, self.slots = store, storage, slots
        self.limits = store.limits
        self.name = secrets.token_hex(16)  # of its folders; the visitor's secret is in no path
        self.ticket = secrets.token_hex(16)  # by which a sign-in finds this workspace
        self.seen = time.monotonic()
        self.jobs = Jobs()
        self.job_rate = Rate("long jobs", self.limits.jobs_per_minute)
        self.load_rate = Rate("loads", self.limits.loads_per_minute)
        self.sessions: set[str] = set()  # Gradio's, one for each time that the page was opened
        self.tokenizers: dict[str, Path] = {}
        self.uploads: dict[str, Upload] = {}
        self.learnt_from: dict[str, Any] = {}  # the choice of corpus behind a tokenizer
        self._calls: LRUCache[tuple[str, str], Background] = LRUCache(100)
        self._cache_keys: set[Hashable] = set()
        self._downloads: list[Path] = []
        self._sign_in: SignIn | None = None
        self._changes = 0
        self._deleted = False
        self._lock = threading.RLock()

    @property
    def revision(self) -> str:
        """Another whenever the tokenizers or the uploads change, so that the page asks again."""
        return f"{self.name[:8]}-{self._changes}"

    @property
    def sign_in(self) -> SignIn | None:
        return self._sign_in if self._sign_in and self._sign_in.expires > time.time() else None

    def sign(self, sign_in: SignIn | None) -> None:
        """Sign in, or with None sign out. Every tokenizer is loaded again, with the new rights."""
        with self._lock:
            self._sign_in = sign_in
            for key in list(self._cache_keys):
                self.store.cache.forget(key)
            for key in [key for key in self._calls if key[0] == "load"]:
                del self._calls[key]
            shutil.rmtree(self.hub_cache, ignore_errors=True)
            self._changes += 1

    @property
    def hub_cache(self) -> Path:
        """For downloads that only this visitor may see."""
        return self.home(self.storage.private) / "hub"

    def new_folder(self, *, private: bool = False) -> Path:
        """An empty folder, for a download unless it is `private`."""
        with self._lock:
            while len(self._downloads) > _KEPT_DOWNLOADS:
                shutil.rmtree(self._downloads.pop(0), ignore_errors=True)
            self.check_disk(0)
            if private:
                return unguessable(self.home(self.storage.private))
            self._downloads.append(unguessable(self.home(self.storage.downloads)))
            return self._downloads[-1]

    def home(self, parent: Path) -> Path:
        if self._deleted:
            raise ToklabError("Your data was deleted while this was running.")
        return parent / self.name

    def check_disk(self, more: int) -> None:
        if (most := self.limits.in_bytes("visitor_disk_mb")) is None:
            return
        homes = (self.storage.downloads / self.name, self.storage.private / self.name)
        if more + sum(map(disk_use, homes)) > most:
            raise ToklabError(
                f"Your files would take more than the {most / MB:,g} MB that this server gives a "
                "visitor. Delete an upload, or download what you want and press “Clear my data”."
            )

    def add_upload(self, reference: str, upload: Upload) -> None:
        with self._lock:
            self.delete_upload(reference)  # sent twice, because the first reply was lost
            self.uploads[reference] = upload
            self._changes += 1

    def delete_upload(self, reference: str) -> None:
        with self._lock:
            if upload := self.uploads.pop(reference, None):
                shutil.rmtree(upload.path.parent, ignore_errors=True)
                self._changes += 1

    def add_tokenizer(self, tokenizer: Tokenizer, wanted: str, taken: set[str]) -> str:
        """Keep `tokenizer` under `wanted`, with a number if that is in use; return its name."""
        self.limits.check("vocabulary", tokenizer.vocab_size)
        with self._lock:
            self.limits.check("own_tokenizers", len(self.tokenizers) + 1)
            taken = {*taken, *self.tokenizers, *self.store.offered, "bytes"}
            name, number = wanted, 1
            while name in taken:
                number += 1
                name = f"{wanted} ({number})"
            named = tokenizer.with_name(name)
            # On disk, so that the cache can drop it from memory like any other.
            file = self.new_folder(private=True) / "tokenizer.pickle"
            file.write_bytes(pickle.dumps(named))
            self.cached(file, lambda: named)
            self.tokenizers[name] = file
            self._calls.pop(("load", name), None)
            self._changes += 1
        return name

    def own_tokenizer(self, file: Path) -> Tokenizer:
        return self.cached(file, lambda: pickle.loads(file.read_bytes()))

    def delete_tokenizer(self, name: str) -> None:
        with self._lock:
            self.learnt_from.pop(name, None)
            if file := self.tokenizers.pop(name, None):
                self.uncache(file)
                shutil.rmtree(file.parent, ignore_errors=True)
                self._calls.pop(("load", name), None)
                self._changes += 1

    def cached(self, key: Hashable, make: Callable[[], Tokenizer]) -> Tokenizer:
        """A tokenizer in the server's cache that only this workspace can reach."""
        self._cache_keys.add((self.name, key))
        return self.store.cache.get((self.name, key), make)

    def uncache(self, key: Hashable) -> None:
        self.store.cache.forget((self.name, key))

    def call_once(self, key: tuple[str, str], work: Callable[[], Any]) -> Background:
        """Start `work`, unless it has been started under this `key` already."""
        with self._lock:
            if key not in self._calls:
                self._calls[key] = Background(work)
            return self._calls[key]

    def forget_failure(self, key: tuple[str, str]) -> bool:
        """Let the call under `key` start again if it has failed, and say whether it had."""
        with self._lock:
            call = self._calls.get(key)
            failed = bool(call and call.future.done() and call.future.result().error)
            if failed:
                del self._calls[key]
            return failed

    def delete(self) -> None:
        self._deleted = True
        self.jobs.close()
        for key in list(self._cache_keys):
            self.store.cache.forget(key)
        for parent in (self.storage.downloads, self.storage.private):
            shutil.rmtree(parent / self.name, ignore_errors=True)


class Workspaces:
    """Every workspace, by its visitor's secret.

    A server that is not public has a `key`. A secret that starts with it gets the owner's rights:
    `store`, with its paths, its Hub token and its limits. Any other secret gets a public visitor's.
    """

    def __init__(self, store: TokenizerStore, storage: Storage) -> None:
        self.store, self.storage, self.limits = store, storage, store.limits
        self.key = None if store.limits.public else secrets.token_hex(KEY_LENGTH // 2)
        self.forget_session: Callable[[str], None] = lambda session: None
        self._public_store = store.for_guests() if self.key else store
        self._slots = {each: Slots(each.limits) for each in (store, self._public_store)}
        self._by_secret: dict[str, Workspace] = {}
        self._lock = threading.RLock()

    def get(self, secret: str) -> Workspace:
        with self._lock:
            if secret not in self._by_secret:
                store = self.store if self._holds_key(secret) else self._public_store
                self._by_secret[secret] = Workspace(store, self.storage, self._slots[store])
            workspace = self._by_secret[secret]
            workspace.seen = time.monotonic()
        return workspace

    def with_ticket(self, ticket: str) -> Workspace | None:
        with self._lock:
            return next((each for each in self._by_secret.values() if each.ticket == ticket), None)

    def clear(self, secret: str) -> None:
        """Give the visitor an empty workspace. What they have used of their rates still counts."""
        with self._lock:
            old = self.get(secret)
            self._delete(secret)
            new = self.get(secret)
            new.job_rate, new.load_rate = old.job_rate, old.load_rate

    def sweep(self) -> None:
        """Delete the workspaces of those who have been idle too long, and bound the others."""
        now = time.monotonic()
        with self._lock:
            for secret, workspace in list(self._by_secret.items()):
                if now - workspace.seen > workspace.limits.idle_minutes * 60:
                    self._delete(secret)
                elif now - workspace.seen > _SESSION_SECONDS:
                    self._forget_sessions(workspace)
        for store in self._slots:
            self._bound_results(store)
        self.storage.sweep(lambda: {each.name for each in list(self._by_secret.values())})

    def close(self) -> None:
        with self._lock:
            for secret in list(self._by_secret):
                self._delete(secret)

    def _holds_key(self, secret: str) -> bool:
        given = secret[:KEY_LENGTH].encode(errors="replace")
        return self.key is not None and secrets.compare_digest(given, self.key.encode())

    def _delete(self, secret: str) -> None:
        workspace = self._by_secret.pop(secret)
        workspace.delete()
        self._forget_sessions(workspace)

    def _forget_sessions(self, workspace: Workspace) -> None:
        while workspace.sessions:
            self.forget_session(workspace.sessions.pop())

    def _bound_results(self, store: TokenizerStore) -> None:
        """Drop results until the rest fit, starting with the visitor who has been idle longest."""
        if (most := store.limits.in_bytes("results_mb")) is None:
            return
        with self._lock:
            alike = [each for each in self._by_secret.values() if each.store is store]
        by_idleness = sorted(alike, key=lambda workspace: workspace.seen)
        kept = [(each.jobs, job) for each in by_idleness for job in each.jobs.finished()]
        total = sum(job.size for _, job in kept)
        for jobs, job in kept:
            if total <= most:
                break
            jobs.drop(job)
            total -= job.size
