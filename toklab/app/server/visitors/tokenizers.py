"""The tokenizers in memory, for all visitors together, and what a visitor's name may reach."""

import shutil
import threading
from importlib import import_module
from pathlib import Path

from toklab.app.server.visitors.limits import MB, Limits, read_limits
from toklab.app.server.visitors.rates import Rate
from toklab.app.server.visitors.storage import disk_use
from toklab.app.server.work.trial import load_after_trial
from toklab.core.errors import ToklabError
from toklab.features.tokenizer_cache import TokenizerCache, last_edit
from toklab.tokenizer.internals import origin_of
from toklab.tokenizer.loading import catalogue
from toklab.tokenizer.loading.places import is_path
from toklab.tokenizer.loading.sources import LoadRequest, load
from toklab.tokenizer.settings import Access
from toklab.tokenizer.tokenizer import Tokenizer

OWNERS_WAY_IN = "If you started this server, open the link that it printed."


class TokenizerStore:
    """Loads tokenizers by the rules of the server's mode, and keeps them for all visitors."""

    def __init__(self, limits: Limits, hub_cache: Path) -> None:
        self.limits = limits
        self.offered: dict[str, Tokenizer] = {}  # the host's choice; always in memory
        self.cache = TokenizerCache(limits.cache_mb)
        self._hub_cache = hub_cache
        self._is_for_guests = False
        self._trials = threading.Semaphore(2)
        # Threads that import a package and its submodule at once can each see the other's half.
        for module in ("loading.repos", "formats.tiktoken.openai"):
            import_module(f"toklab.tokenizer.{module}")

    def for_guests(self) -> "TokenizerStore":
        """A public store beside the owner's. It shares only what anyone could download."""
        guests = TokenizerStore(read_limits(public=True), self._hub_cache)
        guests.offered, guests._is_for_guests = self.offered, True
        return guests

    def by_name(self, name: str, rate: Rate) -> Tokenizer:
        """What anyone may load. In public mode that is no path, and no repo of the host's."""
        if name in self.offered:
            if self._is_for_guests and not _is_published(self.offered[name]):
                raise ToklabError(f"{name} is for this server's owner. {OWNERS_WAY_IN}")
            return self.offered[name]
        if not self.limits.public:
            return self.cache.load(name)
        if name not in self.cache and name not in _well_known():
            rate.charge()
        return self.cache.get(name, lambda: self.from_hub(name, False, self._hub_cache))

    def forget_failure(self, name: str) -> None:
        self.cache.forget_failure(name if self.limits.public else (name, last_edit(name)))

    def from_hub(self, name: str, token: str | bool, cache: Path) -> Tokenizer:
        request = LoadRequest(name, access=self._strangers_access(token, cache))
        self._make_room()
        return load(request) if catalogue.find(name) else self.untrusted(request)

    def access_for_uploads(self) -> Access:
        """An uploaded adapter names its base model, which is loaded with these rights."""
        return self._strangers_access(False, self._hub_cache) if self.limits.public else Access()

    def access_for_board(self) -> Access:
        """The host's token opens gated entries of the catalogue. Only their counts are shown."""
        return Access(local_files=False, max_bytes=self.limits.in_bytes("download_mb"))

    def untrusted(self, request: LoadRequest) -> Tokenizer:
        if not self._trials.acquire(timeout=min(self.limits.load_seconds, 600)):
            raise ToklabError("The server is busy loading other tokenizers. Try again in a minute.")
        try:
            return load_after_trial(request, self.limits)
        finally:
            self._trials.release()

    def _strangers_access(self, token: str | bool, cache: Path) -> Access:
        return Access(False, token, cache, self.limits.in_bytes("download_mb"))

    def _make_room(self) -> None:
        """Remove the oldest downloads until the rest fit on disk."""
        repos = sorted(self._hub_cache.glob("models--*"), key=lambda repo: repo.stat().st_mtime)
        sizes = [disk_use(repo) for repo in repos]
        while sum(sizes) > self.limits.disk_mb * MB:
            sizes.pop(0)
            shutil.rmtree(repos.pop(0), ignore_errors=True)


def _is_published(tokenizer: Tokenizer) -> bool:
    """Whether it is built in, a stand-in that the server trained, or ungated in the catalogue."""
    source = origin_of(tokenizer).source
    if source is None or source == "bytes":
        return True
    entry = catalogue.find(source)
    return entry is not None and not entry.gated and not is_path(source, Access())


def _well_known() -> set[str]:
    """These are few, and stay on disk, so loading them counts against nobody's rate."""
    return {name for entry in catalogue.entries() for name in (entry.name, entry.source)}
