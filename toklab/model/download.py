"""Fetch a Hub model's files into the cache's folder of the commit that its tokenizer came from."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from toklab.core.errors import ToklabError, native_failures, notice
from toklab.model.names import INDEX, MODULES, SINGLE, is_side_file, weight_files
from toklab.tokenizer.saving.surroundings import is_vocabulary
from toklab.tokenizer.settings import Access

_ANSWER_SECONDS = 10


def download_weights(folder: Path, commit: str, model: str, *, embeddings_only: bool) -> None:
    cached = _Cached.at(folder, commit)
    if not (folder / INDEX).is_file():
        try:
            cached.fetch([SINGLE])
            return
        except ToklabError as error:
            with suppress(ToklabError):
                cached.fetch([INDEX])
            if not (folder / INDEX).is_file():
                raise ToklabError(f"The weights of {model} cannot be had. ", error) from error
    shards = weight_files(folder, model, embeddings_only=embeddings_only)
    cached.fetch(shard.name for shard in shards)


def download_modules(folder: Path, commit: str) -> None:
    """The list of a sentence-transformers model's modules, if the repo has one."""
    with suppress(ToklabError):
        _Cached.at(folder, commit).fetch([MODULES])


def download_side_files(folder: Path, commit: str, model: str) -> None:
    """The licence, the processor's settings, pooling layers and the like."""
    cached = _Cached.at(folder, commit)
    try:
        cached.fetch(n for n in cached.names() if is_side_file(n) and not is_vocabulary(n))
    except ToklabError as error:
        notice(f"Of the files beside the weights of {model}, only the cached are copied. ", error)


@dataclass(frozen=True)
class _Cached:
    """What a folder in the Hub's cache stands for. `prefix` is empty, or a subfolder and "/"."""

    repo: str
    commit: str
    prefix: str

    @classmethod
    def at(cls, folder: Path, commit: str) -> Self:
        snapshot = next(path for path in (folder, *folder.parents) if path.name == commit)
        repo = snapshot.parents[1].name.removeprefix("models--").replace("--", "/")
        return cls(repo, commit, "".join(f"{part}/" for part in folder.relative_to(snapshot).parts))

    def names(self) -> list[str]:
        from huggingface_hub import HfApi

        with native_failures("The Hub does not list them"):
            info = HfApi().model_info(self.repo, revision=self.commit, timeout=_ANSWER_SECONDS)
        paths = [file.rfilename for file in info.siblings or ()]
        return [path.removeprefix(self.prefix) for path in paths if path.startswith(self.prefix)]

    def fetch(self, names: Iterable[str]) -> None:
        from toklab.tokenizer.loading import hub

        for name in names:
            hub.download(self.repo, self.prefix + name, self.commit, access=Access())
