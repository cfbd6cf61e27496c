"""The format of `toklab.toml`, and the checks that need no tokenizer to be loaded."""

import dataclasses
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    create_model,
)

from toklab.core.errors import ToklabError, message_of, unknown_choice
from toklab.core.files import read_text
from toklab.core.messages import reword
from toklab.corpus import Corpus
from toklab.features.make.edit import OF_THE_MODEL, Edit, declared_edits
from toklab.tokenizer.presets import PRESETS
from toklab.tokenizer.settings import ROLE_NAME

FORMAT_VERSION = 1

_FOLDER_NAME = re.compile(r"\w(?:[\w.+ -]{0,98}[\w+])?")
_NO_CORPORA = (
    "there is no corpus {!r}. Describe it in a table such as [corpora.mine], with path or "
    'languages, and write corpus = "mine".'
)
_TEMPLATE_FILE = re.compile(r"[^{]+\.(jinja2?|j2|json|txt)")
_ORIGIN = ("source", "based_on", "pattern")
_Side = Literal["left", "right"]
_Texts = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
# A file names a corpus, and may give one text in place of a list.
_IN_TOML: dict[Any, Any] = {Corpus | None: str, list[str] | None: _Texts, str | Path | None: str}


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


class EditTable(_Table):
    """The table of an edit. `_table_of` gives it a key for each of the edit's options."""

    edit: ClassVar[type[Edit]]

    @property
    def corpora(self) -> dict[str, str]:
        """The name of the corpus under each key that takes one."""
        keys = ["corpus", *(f.name for f in _options(self.edit) if Corpus in get_args(f.type))]
        return {key: getattr(self, key) for key in keys if getattr(self, key, None) is not None}

    @property
    def builds_on(self) -> list[str]:
        return getattr(self, "tokenizers", [])

    def as_edit(self, corpus_named: Callable[[str], Corpus | None]) -> Edit:
        options = self.model_dump(exclude={"tokenizers", "corpus"}, exclude_unset=True)
        for key in options.keys() & self.corpora.keys():
            options[key] = corpus_named(options[key])
        return self.edit(**options)


class TokenizerEntry(_Table):
    """The keys that every lab file has. `_schema` adds a table for each declared edit."""

    source: str | None = None
    based_on: str | None = None
    pattern: str | None = None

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
    def tables(self) -> dict[str, EditTable]:
        """The edits in their order. One that needs no single tokenizer to start from is first."""
        given = {key: value for key, value in self if isinstance(value, EditTable)}
        return dict(sorted(given.items(), key=lambda item: item[1].edit.inputs == 1))

    @property
    def summary(self) -> str:
        """Where it comes from, and the keys of its edits."""
        start, edits = self.source or f"based on {self.based_on}", []
        for key, table in self.tables.items():
            if table.edit.inputs == 0:
                start = f"{getattr(table, 'model', key)} trained on {table.corpora.get('corpus')}"
            elif table.edit.inputs > 1:
                start = f"{key} of {', '.join(table.builds_on)}"
            else:
                edits.append(key)
        edits += [
            key for key in TokenizerEntry.model_fields if key not in _ORIGIN and getattr(self, key)
        ]
        return f"{start}, with {', '.join(edits)}" if edits else start

    @property
    def learns_from(self) -> list[str]:
        return [name for table in self.tables.values() for name in table.corpora.values()]

    @property
    def builds_on(self) -> list[str]:
        named = [name for table in self.tables.values() for name in table.builds_on]
        return [*filter(None, [self.based_on]), *named]


class LabFile(_Table):
    format_version: PositiveInt = FORMAT_VERSION
    default_corpus: str | None = None
    corpora: dict[str, CorpusEntry] = {}
    tokenizers: dict[str, TokenizerEntry] = {}


def _options(edit: Any) -> list[dataclasses.Field[Any]]:
    return [option for option in dataclasses.fields(edit) if option.metadata != OF_THE_MODEL]


def _table_of(edit: type[Edit]) -> type[EditTable]:
    keys: dict[str, Any] = {}
    if edit.inputs > 1:
        keys["tokenizers"] = (list[str], Field(min_length=2))
    if edit.learns != "never":
        keys["corpus"] = (str, ... if edit.learns == "always" else None)
    for option in _options(edit):
        kind, default = _IN_TOML.get(option.type, option.type), option.default
        keys[option.name] = (kind, ... if default is dataclasses.MISSING else default)
    table = create_model(edit.__name__, __base__=EditTable, **keys)
    table.edit = edit
    return table


def _schema(tables: Mapping[str, type[EditTable]]) -> type[LabFile]:
    keys: dict[str, Any] = {key: (table, None) for key, table in tables.items()}
    entry: Any = create_model("Entry", __base__=TokenizerEntry, **keys)
    return create_model("Lab", __base__=LabFile, tokenizers=(dict[str, entry], {}))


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
    tables = {key: _table_of(edit) for key, edit in declared_edits().items()}
    try:
        lab = _schema(tables).model_validate(content)
        problems = list(_problems(lab))
    except ValidationError as error:
        problems = [_explained(dict(detail), tables) for detail in error.errors()]
    if problems:
        raise ToklabError("\n".join(f"{path.name}, {problem}" for problem in problems))
    return lab


def _explained(detail: dict[str, Any], tables: Mapping[str, type[EditTable]]) -> str:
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
        model = tables[table[2]] if len(table) > 2 else model
    hint = ""
    if model is TokenizerEntry and ROLE_NAME.fullmatch(key):
        hint = f' A role is written roles.{key} = "…".'
    elif model is TokenizerEntry and isinstance(detail["input"], dict):
        hint = f' A name with a dot needs quotes: [tokenizers."{table[1]}.{key}"].'
    known = [*model.model_fields, *(tables if model is TokenizerEntry else ())]
    return f"{where}: {unknown_choice('key', key, known)}{hint}"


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
    starts = [table for table in entry.tables.values() if table.edit.inputs != 1]
    if len(starts) + (entry.source is not None) + (entry.based_on is not None) != 1:
        yield "give exactly one of source, based_on, train and merge."
    for key, table in entry.tables.items():
        if table.edit.learns == "optionally" and not table.model_fields_set:
            yield f"{key} needs at least one of {', '.join(type(table).model_fields)}."
        try:
            table.as_edit(lambda name: None)  # an edit checks its options as it is built
        except ToklabError as error:
            yield reword(message_of(error), lambda option: option.name)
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
    if merge := entry.tables.get("merge"):
        choices.append(("source", [vars(merge)["source"]], ["union", "base", *merge.builds_on]))
    for what, names, known in choices:
        for name in names:
            if name not in known:
                yield unknown_choice(what, name, known) if known else _NO_CORPORA.format(name)
    for role in entry.roles:
        if not ROLE_NAME.fullmatch(role):
            yield f"{role!r} is not a role. Role names end in _token, as pad_token does."
