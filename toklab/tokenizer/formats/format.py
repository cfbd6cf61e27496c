"""What a tokenizer format declares, and what its reader and its writer take and give."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from toklab.tokenizer.engine import Engine
from toklab.tokenizer.formats.config import Config
from toklab.tokenizer.parts import Parts
from toklab.tokenizer.settings import Settings


class Source(NamedTuple):
    """A vocabulary file to read."""

    file: Path
    config: Config  # of the file's folder; empty if the file stands alone
    pattern: str | None = None  # the user's `pattern=`


class Opened(NamedTuple):
    engine: Engine
    settings: Settings
    model_rows: int | None = None
    folder: Path | None = None
    history: tuple[str, ...] = ()
    template_replaced: bool = False


class Limit(NamedTuple):
    """Texts for which another program departs from every tokenizer of a kind, published ones too.

    A save states it. Any other change of ids is refused.
    """

    reason: str
    affects: Callable[[str], bool]


class Written(NamedTuple):
    """What a writer tells the check that reopens its file."""

    limits: Sequence[Limit] = ()
    texts: Sequence[str] = ()  # to compare on, besides the usual ones


@dataclass(frozen=True, kw_only=True)
class Writer:
    """How a format is written. `tok.save(format=name)` and `convert --to` then accept it."""

    name: str
    write: Callable[[Parts, Path], Written]
    """Write the file. To refuse, raise a ToklabError with a clause that can follow "because"."""
    filename: str
    """The file's name in a folder."""
    stands_alone: bool = True
    """If not, `write` puts companions beside the file, and so needs a folder."""
    holds_templates: bool = False
    holds_weights: Callable[[Path], bool] = lambda _: False
    """Whether an existing file is a whole model, which a vocabulary must not replace."""


@dataclass(frozen=True, kw_only=True)
class Format:
    """A kind of vocabulary file. List it in `registry.py`, and every front end accepts it.

    Every format is imported on every load, so `read` and `write` import their libraries late.
    """

    read: Callable[[Source], Opened]
    writer: Writer | None = None
    filenames: Sequence[str] = ()
    """Its standard names, best first. Such a file brings its folder's configuration with it."""
    suffixes: Sequence[str] = ()
    """The endings of its files under any other name, in lower case."""
    sniff: Callable[[bytes], object] | None = None
    """Whether a file's first 4 KB are this format's. Content counts for more than a name."""
    needs: Sequence[str] = ()
    """Files that must stand beside it."""
    companions: Sequence[str] = ()
    """Files that `read` takes if they stand beside it."""
    shipped: Sequence[str] = ()
    """Other files that a save writes. They are never downloaded or read."""
    is_preferred: Callable[[Path], bool] | None = None
    """Whether in this folder, which holds all its companions, it goes before earlier formats."""
    header: Callable[[Iterator[bytes]], bytes] | None = None
    """For a file that also holds weights: the start of it that `read` needs, from its chunks."""
    choose: Callable[[Sequence[str]], str] | None = None
    """The file to read for these names, where they all hold the same vocabulary."""
