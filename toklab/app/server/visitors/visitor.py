"""A visitor as a tab's function sees them: their workspace, and what their page has picked."""

import re
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field

from toklab.app.server.visitors.limits import MAX_DATASETS, MAX_PICKED
from toklab.app.server.visitors.tokenizers import OWNERS_WAY_IN
from toklab.app.server.visitors.workspace import Workspace
from toklab.app.server.work.jobs import Job
from toklab.app.server.work.outcome import Background, Outcome
from toklab.core.errors import ToklabError
from toklab.core.messages import Message
from toklab.core.processes import run_in_subprocess
from toklab.core.progress import Advance
from toklab.corpus import Corpus, read_datasets
from toklab.display.markup import Content, join
from toklab.features.tokenizer_cache import last_edit
from toklab.tokenizer.tokenizer import Tokenizer

T = TypeVar("T")

_LOAD_PATIENCE = 0.5  # seconds for which a load may hold up the other tokenizers


class Picks(BaseModel):
    """The state of the page's picker. A source is a Hub id, a path or an own tokenizer's name."""

    picked: list[str] = Field(default=[], max_length=MAX_PICKED)
    labels: dict[str, str] = {}  # for the sources that have been renamed
    colours: dict[str, Annotated[int, Field(ge=0, lt=MAX_PICKED)]] = {}
    own: list[str] = []  # what the page has known as the visitor's own


class Visitor:
    """Made anew for each request."""

    def __init__(self, workspace: Workspace, picks: Picks | None = None) -> None:
        self.workspace, self.limits = workspace, workspace.limits
        self.picks = picks or Picks()
        self.sign_in = signed_in.token if (signed_in := workspace.sign_in) else None
        self.job: Job | None = None
        self.kept: list[str] = []
        self.loading: list[str] = []
        self.failures: dict[str, str] = {}

    @property
    def own(self) -> list[str]:
        """The names of the tokenizers that this visitor uploaded or made."""
        return list(self.workspace.tokenizers)

    @property
    def picked(self) -> list[str]:
        """The names on the picker's chips, without those that are still loading."""
        return [self.label(source) for source in self.picks.picked if source not in self.loading]

    def label(self, source: str) -> str:
        return self.picks.labels.get(source, source)

    def new_folder(self, *, private: bool = False) -> Path:
        """An empty folder, for a download unless it is `private`."""
        return self.workspace.new_folder(private=private)

    def tokenizer(self, name: str) -> Tokenizer:
        """The tokenizer for a chip's name or for a source."""
        if not isinstance(name, str) or not name.strip():
            raise ToklabError("Choose a tokenizer first.")
        renamed = {label: source for source, label in self.picks.labels.items()}
        source = renamed.get(name, name)
        if source in self.failures:
            raise ToklabError(self.failures[source])
        tok = self._load(source)
        return tok.with_name(self.label(source)) if source in self.picks.labels else tok

    def sources(self, names: Iterable[str]) -> dict[str, Callable[[], Tokenizer]]:
        """For any function that takes tokenizers. One that fails is reported beside the rest."""
        sources: dict[str, Callable[[], Tokenizer]]
        sources = {self.label(str(name)): partial(self.tokenizer, name) for name in names or ()}
        if not sources:
            raise ToklabError("No tokenizer is chosen. Add one at the top of the page.")
        if len(sources) > MAX_PICKED:
            raise ToklabError(f"That is {len(sources)} tokenizers. Choose up to {MAX_PICKED}.")
        return sources

    def keep(self, tokenizer: Tokenizer, name: str | None = None) -> str:
        """Make `tokenizer` one of the visitor's own, and return the unused name that it got."""
        wanted = " ".join((name or tokenizer.name).split())[:120] or "tokenizer"
        borrowed = set(self.picks.picked) - set(self.picks.own)
        taken = borrowed | set(self.picks.labels.values())
        name = self.workspace.add_tokenizer(tokenizer, wanted, taken)
        self.kept.append(name)
        return name

    def upload(self, reference: str) -> Path:
        """An uploaded file, by the `id/name` that the page knows it by."""
        if upload := self.workspace.uploads.get(reference):
            return upload.path
        raise ToklabError(f"{self._gone(reference.partition('/')[2])} Upload it again.")

    def require_owner(self, what: str) -> None:
        """Refuse a public visitor something that reaches the server's own files."""
        if self.limits.public:
            raise ToklabError(f"{what} is for this server's owner. {OWNERS_WAY_IN}")

    def read_datasets(self, names: Sequence[str], **options: Any) -> Corpus:
        """Within a job: samples of Hub data sets, with the options of `toklab.read_corpus`.

        A public visitor's samples share one size limit, and never use the server's token.
        """
        if not 0 < len(names) <= MAX_DATASETS:
            raise ToklabError(f"That is {len(names)} data sets. Name from 1 to {MAX_DATASETS}.")
        self.workspace.load_rate.charge()
        token = self.sign_in or (False if self.limits.public else None)
        most = self.limits.in_bytes("hub_corpus_mb")
        return read_datasets(names, token=token, max_bytes=most and most // len(names), **options)

    def hub_token(self, typed: str | None = None) -> str | None:
        """The token to push with. None, the stored one, is returned only to the owner."""
        token = (typed or "").strip() or self.sign_in
        if not token and self.limits.public:
            raise ToklabError(
                "A push needs your own Hugging Face account. Sign in, or paste a token that may "
                "write, from huggingface.co/settings/tokens."
            )
        return token

    def start_job(self, task: str, key: str, label: str, work: Callable[[Advance], Any]) -> Job:
        job = self.job = Job(task, key, label, self.limits, self.workspace.slots)
        job.kept = self.kept = []
        self.workspace.jobs.add(job)
        job.start(lambda: work(job.advance))
        return job

    def preview(self, content: Content) -> None:
        """Within a job: show what it has found so far, under its progress bar."""
        assert self.job, "only a job has a preview"
        self.job.preview = join([content])

    def in_subprocess(
        self, function: Callable[..., T], /, *arguments: Any, progress: Advance, **options: Any
    ) -> T:
        """Within a job: call `function` in a process of its own, which Cancel kills."""
        assert self.job, "only a job may start a process"
        progress(0, None)
        run = partial(
            run_in_subprocess,
            function,
            arguments,
            options,
            what=self.job.label,
            memory_mb=self.limits.job_memory_mb,
            low_priority=self.limits.public,  # other people's typing comes first
        )
        return self.job.in_process_slot(lambda advance: run(progress=self._charging(advance)))

    def wait_for(self, future: Future[Outcome]) -> None:
        """Within a job: wait for work that visitors share, and raise if that fails."""
        assert self.job, "only a job may wait"
        if error := self.job.wait_for(future).error:
            raise ToklabError(error)

    def load_picked(self) -> None:
        """Load the picked tokenizers in the background, and note which are slow or have failed."""
        loads = {source: self._start_load(source) for source in self.picks.picked}
        for source, load in loads.items():
            wait([load.future], max(load.started + _LOAD_PATIENCE - time.monotonic(), 0))
            if not load.future.done():
                self.loading.append(source)
            elif error := load.future.result().error:
                self.failures[source] = error

    def retry(self, source: str) -> None:
        """A failure stands until the visitor asks again, so that results do not come and go."""
        workspace = self.workspace
        if not workspace.forget_failure(("load", source)):
            return
        # A rate-limited visitor gets the cached error; the load is not retried.
        with suppress(ToklabError):
            workspace.load_rate.charge()
            workspace.store.forget_failure(source)
            workspace.uncache(source)

    def picked_versions(self) -> list[object]:
        """Whatever would give the picked tokenizers another result, or other colours."""
        return [
            (
                source,
                self.picks.colours.get(source),
                source in self.failures,
                self.workspace.tokenizers.get(source),
                None if self.limits.public else last_edit(source),
            )
            for source in self.picks.picked
            if source not in self.loading
        ]

    def without_paths(self, text: str) -> str:
        """`text` with an upload's name in place of its path on the server."""
        folder = re.escape(str(self.workspace.storage.root)) + r"[\w/\\]*[0-9a-f]{32}[/\\]"
        parts = Message(text).parts
        return Message(*(re.sub(folder, "", p) if isinstance(p, str) else p for p in parts))

    def _charging(self, advance: Advance) -> Advance:
        """Count the job against the visitor's rate as soon as it proves to be a long one."""
        job, quick_until = self.job, time.monotonic() + self.limits.quick_seconds

        def charging(done: int, total: int | None) -> None:
            if job and not job.is_long and time.monotonic() > quick_until:
                job.is_long = True
                self.workspace.job_rate.charge()
            advance(done, total)

        return charging

    def _start_load(self, source: str) -> Background:
        # The outcome holds no tokenizer, so that the cache alone decides what stays in memory.
        return self.workspace.call_once(("load", source), lambda: self._load(source).name)

    def _load(self, source: str) -> Tokenizer:
        workspace, store = self.workspace, self.workspace.store
        if file := workspace.tokenizers.get(source):
            return workspace.own_tokenizer(file)
        if source in self.picks.own:
            raise ToklabError(f"{self._gone(self.label(source))} Upload or make it again.")
        if not (self.limits.public and self.sign_in):
            return store.by_name(source, workspace.load_rate)
        return workspace.cached(source, partial(self._load_signed_in, source, self.sign_in))

    def _load_signed_in(self, source: str, token: str) -> Tokenizer:
        workspace, store = self.workspace, self.workspace.store
        try:
            return store.by_name(source, workspace.load_rate)
        except ToklabError:
            workspace.load_rate.charge()
            return store.from_hub(source, token, workspace.hub_cache)

    def _gone(self, name: str) -> str:
        idle = f", lay idle for {self.limits.idle_minutes:g} minutes," if self.limits.public else ""
        return f"{name} is no longer on the server: it was deleted{idle} or the server restarted."
