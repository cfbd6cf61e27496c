"""The format of `toklab.toml`, and the checks that need no tokenizer to be loaded."""

import re
import tomllib
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from toklab.core.errors import ToklabError, message_of, unknown_choice
from toklab.core.files import read_text
from toklab.core.messages import reword
from toklab.features.make.train.recipes import make_recipe
from toklab.tokenizer.presets import PRESETS
from toklab.tokenizer.settings import ROLE_NAME

FORMAT_VERSION = 1

_FOLDER_NAME = re.compile(r"\w(?:[\w.+ -]{0,98}[\w+])?")
_NO_CORPORA = (
    "there is no corpus {!r}. Describe it in a table such as [corpora.mine], with path or "
    'languages, and write corpus = "mine".'
)
_TEMPLATE_FILE = re.compile(r"[^{]+\.(jinja2?|j2|json|txt)")
_NOT_RECIPE = {"corpus", "vocab_size", "special_tokens", "parity_corpus"}
_Side = Literal["left", "right"]
_Texts = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class CorpusEntry(_Table):
    path: _Texts | None = None
    languages: _Texts | None = None
    text_column: _Texts | None = None
    group_column: str | None = None
    unit: Literal["line", "paragraph", "file"] | None = None
    parallel: bool = False
    format: str | None = None
    encoding: str | None = None
    skip_bad_rows: bool = False


class Training(_Table):
    corpus: str
    model: Literal["wordlevel", "bpe", "unigram", "wordpiece"] | None = None
    vocab_size: PositiveInt | None = None
    min_frequency: NonNegativeInt | None = None
    special_tokens: _Texts | None = None
    words: Literal["whitespace", "icu"] | None = None
    pattern: str | None = None
    digits: Literal["single", "left", "right"] | None = None
    normalizer: _Texts | None = None
    byte_fallback: bool | None = None
    weights: Any = None  # "equal" or a table; `make_recipe` checks it
    objective: Literal["frequency", "parity"] | None = None
    parity_corpus: str | None = None
    superwords: bool | float | None = None
    sample_mb: PositiveFloat | None = None


class Extending(_Table):
    corpus: str
    new_tokens: PositiveInt | None = None
    min_frequency: NonNegativeInt | None = None
    join_marks: bool | None = None


class Pruning(_Table):
    corpus: str | None = None
    vocab_size: PositiveInt | None = None
    scripts: _Texts | None = None


class Merging(_Table):
    tokenizers: list[str] = Field(min_length=2)
    source: str = "union"


class TokenizerEntry(_Table):
    """One of the first four says where it comes from. The edits apply in the order listed."""

    source: str | None = None
    based_on: str | None = None
    train: Training | None = None
    merge: Merging | None = None
    pattern: str | None = None

    prune: Pruning | None = None
    extend: Extending | None = None
    add_tokens: _Texts = []
    special_tokens: _Texts = []
    preset: _Texts = []
    roles: dict[str, str] = {}
    chat_template: str | None = None
    chat_template_file: str | None = None
    padding_side: _Side | None = None
    truncation_side: _Side | None = None
    model_max_length: PositiveInt | None = None

    @property
    def summary(self) -> str:
        """Where it comes from, and the keys of its edits."""
        if self.train:
            start = f"{self.train.model or 'wordlevel'} trained on {self.train.corpus}"
        elif self.merge:
            start = f"merge of {', '.join(self.merge.tokenizers)}"
        else:
            start = self.source or f"based on {self.based_on}"
        edits = [key for key in list(type(self).model_fields)[5:] if getattr(self, key)]
        return f"{start}, with {', '.join(edits)}" if edits else start

    @property
    def learns_from(self) -> list[str]:
        names = [step.corpus for step in (self.train, self.prune, self.extend) if step]
        if self.train:
            names.append(self.train.parity_corpus)
        return [name for name in names if name is not None]

    @property
    def builds_on(self) -> list[str]:
        return self.merge.tokenizers if self.merge else [*filter(None, [self.based_on])]


class LabFile(_Table):
    format_version: PositiveInt = FORMAT_VERSION
    default_corpus: str | None = None
    corpora: dict[str, CorpusEntry] = {}
    tokenizers: dict[str, TokenizerEntry] = {}


_NESTED: dict[str, type[_Table]] = {
    "train": Training,
    "prune": Pruning,
    "extend": Extending,
    "merge": Merging,
}


def read_lab_file(path: Path) -> LabFile:
    try:
        content = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ToklabError(f"{path.name} is not valid TOML: {error}.") from error
    version = content.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ToklabError(
            f"{path.name} has format_version {version}, and this toklab reads up to "
            f"{FORMAT_VERSION}. Upgrade toklab to open it."
        )
    try:
        lab = LabFile.model_validate(content)
        problems = list(_problems(lab))
    except ValidationError as error:
        problems = [_explained(dict(detail)) for detail in error.errors()]
    if problems:
        raise ToklabError("\n".join(f"{path.name}, {problem}" for problem in problems))
    return lab


def _explained(detail: dict[str, Any]) -> str:
    place = [str(part) for part in detail["loc"]]
    *table, key = place
    where = f"[{'.'.join(table)}]" if table else "at the top"
    if detail["type"] == "missing":
        return f"{where}: the key {key!r} is missing. Add it."
    if detail["type"] != "extra_forbidden":
        wanted = "Input should be a table" if "dictionary" in detail["msg"] else detail["msg"]
        return f"{'.'.join(place)} is {detail['input']!r}. {wanted}."
    model: type[_Table] = LabFile
    if table:
        model = CorpusEntry if table[0] == "corpora" else TokenizerEntry
        model = _NESTED[table[2]] if len(table) > 2 else model
    hint = ""
    if model is TokenizerEntry and ROLE_NAME.fullmatch(key):
        hint = f' A role is written roles.{key} = "…".'
    elif model is TokenizerEntry and isinstance(detail["input"], dict):
        hint = f' A name with a dot needs quotes: [tokenizers."{table[1]}.{key}"].'
    return f"{where}: {unknown_choice('key', key, model.model_fields)}{hint}"


def _problems(lab: LabFile) -> Iterator[str]:
    if not lab.tokenizers:
        yield "at the top: it names no tokenizer. Add a table such as [tokenizers.base]."
    if lab.default_corpus is not None and lab.default_corpus not in lab.corpora:
        yield f"default_corpus: {unknown_choice('corpus', lab.default_corpus, lab.corpora)}"
    for name, corpus in lab.corpora.items():
        if bool(corpus.path) == bool(corpus.languages):
            yield f"[corpora.{name}]: give either path, or languages of the bundled UDHR."
    folders = [name.casefold() for name in lab.tokenizers]
    for name, entry in lab.tokenizers.items():
        problems = list(_entry_problems(entry, lab))
        if not _FOLDER_NAME.fullmatch(name) or folders.count(name.casefold()) > 1:
            problems.append(
                "the name must serve as a folder of its own. Use letters, digits, dots and "
                "hyphens, and let names differ by more than case."
            )
        yield from (f"[tokenizers.{name}]: {problem}" for problem in problems)
    try:
        TopologicalSorter({name: e.builds_on for name, e in lab.tokenizers.items()}).prepare()
    except CycleError as error:
        yield f"[tokenizers]: {' → '.join(error.args[1])} build on one another. Break the circle."


def _entry_problems(entry: TokenizerEntry, lab: LabFile) -> Iterator[object]:
    if sum(x is not None for x in (entry.source, entry.based_on, entry.train, entry.merge)) != 1:
        yield "give exactly one of source, based_on, train and merge."
    if entry.train:
        try:
            make_recipe(**entry.train.model_dump(exclude=_NOT_RECIPE, exclude_none=True))
        except ToklabError as error:
            yield reword(message_of(error), lambda option: option.name)
    if entry.prune and not entry.prune.model_dump(exclude_none=True):
        yield "prune needs a corpus, scripts or a vocab_size."
    if entry.pattern is not None and entry.source is None:
        yield "pattern goes with the source of a rank file. Remove it."
    if entry.chat_template is not None and entry.chat_template_file is not None:
        yield "give chat_template or chat_template_file, not both."
    if entry.source is not None and not entry.source.strip():
        yield "source is empty. Give a Hub id, a path or a name such as bytes."
    if _TEMPLATE_FILE.fullmatch(entry.chat_template or ""):
        yield f"{entry.chat_template!r} is a file's name. Give it as chat_template_file."
    choices = [
        ("corpus", entry.learns_from, list(lab.corpora)),
        ("tokenizer", entry.builds_on, list(lab.tokenizers)),
        ("preset", entry.preset, list(PRESETS)),
    ]
    if entry.merge:
        choices.append(("source", [entry.merge.source], ["union", "base", *entry.builds_on]))
    for what, names, known in choices:
        for name in names:
            if name not in known:
                yield unknown_choice(what, name, known) if known else _NO_CORPORA.format(name)
    for role in entry.roles:
        if not ROLE_NAME.fullmatch(role):
            yield f"{role!r} is not a role. Role names end in _token, as pad_token does."
