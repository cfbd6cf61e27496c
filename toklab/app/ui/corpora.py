"""The controls that choose a corpus: bundled texts, a data set on the Hub, or uploaded files."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gradio as gr

from toklab.app.server.visitors.limits import MB
from toklab.app.server.visitors.uploads import table_columns
from toklab.app.server.visitors.visitor import Visitor
from toklab.app.ui.buttons import action_button
from toklab.app.ui.inputs import InputGroup, Inputs
from toklab.core.errors import ToklabError
from toklab.core.messages import shortened
from toklab.core.progress import Advance
from toklab.corpus import (
    DEFAULT_LANGUAGES,
    Corpus,
    read_files,
    samples,
    translations,
    udhr,
)
from toklab.corpus.preview import Columns
from toklab.display.markup import Markup, join, tag
from toklab.display.text import one_line

if TYPE_CHECKING:
    from toklab.app.ui.tab import Tab

CONTROLS = {
    "text_column": "Text column",
    "group_column": "Group column",
    "unit": "A document is",
    "encoding": "Encoding",
    "parallel": "The groups are translations",
    "skip_bad_rows": "Skip bad rows",
}
_KINDS = {
    "learnt": "What the tokenizer learnt from",
    "none": "None",
    "udhr": "Languages",
    "samples": "Code and numbers",
    "hub": "Hub data set",
    "upload": "Your files",
}
_UNITS = [
    ("By file type", ""),
    ("A line", "line"),
    ("A paragraph", "paragraph"),
    ("A file", "file"),
]
_ENCODINGS = [
    *("utf-8", "utf-16", "koi8-r", "mac-roman", "tis-620"),
    *(f"windows-{page}" for page in range(1250, 1259)),
    *("shift_jis", "euc-jp", "euc-kr", "gb18030", "big5"),
]
_MOST_COLUMNS = 30
_USE_COLUMN = """(text, group) =>
    [toklabApp.action.text ?? text, toklabApp.action.group ?? group]"""


@dataclass(frozen=True)
class CorpusChoice:
    """What the controls say. Two choices with the same `repr` name the same corpus."""

    visitor: Visitor = field(repr=False)
    kind: str
    languages: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    datasets: tuple[str, ...] = ()  # each as org/name:config:split
    reading: dict[str, Any] = field(default_factory=dict)  # options of `read_corpus`

    @property
    def is_users(self) -> bool:
        """Whether the visitor brought the text, so that nothing is known of its size or content."""
        return self.kind in ("upload", "hub")

    @property
    def is_pending(self) -> bool:
        """Whether the visitor has yet to say which text."""
        return self.is_users and not self.files and not self.datasets

    def read(self) -> Corpus | None:
        match self.kind:
            case "none" | "learnt":
                return None
            case "samples":
                return samples()
            case "hub":
                return self._from_hub()
            case "upload":
                return self.from_files()
        return udhr(self.languages)

    def _from_hub(self) -> Corpus:
        if not self.datasets:
            raise ToklabError("No data set is named. Type its id under “Data set”, as in org/name.")
        return self.visitor.read_datasets(self.datasets, **self.reading)

    def from_files(self) -> Corpus:
        if not self.files:
            raise ToklabError(
                "No file is chosen. Upload one under “Your files”, or tick one there."
            )
        limits = self.visitor.limits
        limits.check("corpus_mb", sum(file.stat().st_size for file in self.files) / MB)
        most = limits.in_bytes("corpus_mb")
        return read_files(self.files, literal=True, max_bytes=most, **self.reading)


def build(tab: "Tab", default: str, label: str, link: str | None) -> InputGroup:
    hidden = {"learnt": (), "none": ("learnt",)}.get(default, ("learnt", "none"))
    kinds = [(text, kind) for kind, text in _KINDS.items() if kind not in hidden]
    kind = gr.Radio(kinds, value=default, label=label)
    with gr.Column(visible=default == "udhr") as bundled:
        languages = _languages(tab)
    with gr.Column(visible=False) as on_hub:
        datasets = _datasets(tab, link, "wikimedia/wikipedia", "20231101.de, 20231101.th")
    with gr.Column(visible=default == "upload") as uploaded:
        files = tab.files("Corpus files")
        status, offer = tab.status(), tab.view()
    with gr.Column(visible=default == "upload") as own_text:
        settings = _reading_controls()
    tab.reveal(kind, {"udhr": bundled, "hub": on_hub, "upload": uploaded})
    show = "(kind) => ({__type__: 'update', visible: ['hub', 'upload'].includes(kind)})"
    kind.change(None, kind, own_text, js=show)
    _offer_columns(tab, kind, files, settings, status, offer)
    if link:
        tab.share(**{link: kind, f"{link}_language": languages})
        tab.share(**{f"{link}_{name}": control for name, control in settings.items()})

    def choose(visitor: Visitor, chosen: str, names: Any, ticked: Any, *rest: Any) -> CorpusChoice:
        """Only the controls on show count."""
        address, values = rest[:3], Inputs(list(settings.values())).values(visitor, rest[3:])
        typed = [value.strip() if isinstance(value, str) else value for value in values]
        reading = {name: value for name, value in zip(settings, typed, strict=True) if value}
        if chosen == "upload":
            paths = files.combine(visitor, ticked)
            return CorpusChoice(visitor, chosen, files=paths, reading=reading)
        if chosen == "hub":
            ids = datasets.combine(visitor, *address)
            return CorpusChoice(visitor, chosen, datasets=ids, reading=reading)
        return CorpusChoice(visitor, chosen, tuple(_completed(names) if chosen == "udhr" else ()))

    controls = [kind, languages, *files.components, *datasets.components, *settings.values()]
    return InputGroup(controls, choose)


def build_for_chats(tab: "Tab", link: str) -> InputGroup:
    """A chat data set has no text column and no groups, so it needs fewer controls."""
    kinds = [(_KINDS[kind], kind) for kind in ("upload", "hub")]
    kind = gr.Radio(kinds, value="upload", label="Conversations to train on (optional)")
    with gr.Column() as uploaded:
        files = tab.files("Chat data set")
    with gr.Column(visible=False) as on_hub:
        datasets = _datasets(tab, link, "HuggingFaceTB/smoltalk", "everyday-conversations")
    tab.reveal(kind, {"upload": uploaded, "hub": on_hub})
    tab.share(**{link: kind})

    def choose(visitor: Visitor, chosen: str, ticked: Any, *address: Any) -> CorpusChoice:
        if chosen == "hub":
            return CorpusChoice(visitor, chosen, datasets=datasets.combine(visitor, *address))
        return CorpusChoice(visitor, chosen, files=files.combine(visitor, ticked))

    return InputGroup([kind, *files.components, *datasets.components], choose)


def _languages(tab: "Tab") -> Any:
    languages = gr.Dropdown(
        [found.name for found in translations()],
        value=list(DEFAULT_LANGUAGES),
        multiselect=True,
        allow_custom_value=True,
        label="Languages",
        elem_classes="tl-languages",
        info=f"The Universal Declaration of Human Rights, in {len(translations())} "
        "translations. Type a name or a code, or “all”.",
    )
    tab.on(languages.change, _name_languages, languages, languages)
    return languages


def _name_languages(visitor: Visitor, typed: Any) -> Any:
    return gr.skip() if _completed(typed) == typed else _completed(typed)


def _completed(typed: Any) -> list[str]:
    """Each code, or start of a name, as the language's name; anything else is left to fail."""
    known = [found.name for found in translations()]
    names = []
    for name in map(str, (typed or ())[: len(known) + 1]):
        if name not in known and name.strip().lower() != "all" and "," not in name:
            try:
                name = next(iter(udhr([name]))).group
            except ToklabError:
                name = next((n for n in known if n.lower().startswith(name.lower())), name)
        names.append(name)
    return list(dict.fromkeys(names))


def _datasets(tab: "Tab", link: str | None, example: str, config: str) -> InputGroup:
    with gr.Row():
        boxes = {
            "dataset": gr.Textbox(label="Data set", placeholder=example, max_lines=1, scale=2),
            "config": gr.Textbox(label="Config", placeholder=config, max_lines=1, scale=2),
            "split": gr.Textbox(label="Split", placeholder="train", max_lines=1),
        }
    if link:
        tab.share(**{f"{link}_{name}": box for name, box in boxes.items()})
    return InputGroup(list(boxes.values()), _dataset_ids)


def _dataset_ids(visitor: Visitor, name: str, configs: str, split: str) -> tuple[str, ...]:
    """An id for each of the configs, which commas separate."""
    name, split = name.strip(), split.strip()
    wanted = [config.strip() for config in configs.split(",") if config.strip()] or [""]
    return tuple(f"{name}:{config}:{split}".rstrip(":") for config in wanted) if name else ()


def _reading_controls() -> dict[str, Any]:
    """By the options of `read_corpus` that they set."""
    encodings = [("Detect", ""), *((name, name) for name in _ENCODINGS)]
    with gr.Row():
        text = gr.Textbox(label="Text column", placeholder="text, or several: en, de", max_lines=1)
        group = gr.Textbox(label="Group column", placeholder="each file is a group", max_lines=1)
        unit = gr.Dropdown(_UNITS, value="", label="A document is", filterable=False)
        encoding = gr.Dropdown(encodings, value="", label="Encoding", filterable=False)
    with gr.Row(elem_classes="tl-switches"):
        parallel = gr.Checkbox(label="The groups are translations, aligned line by line")
        skip = gr.Checkbox(label="Skip bad rows")
    return dict(zip(CONTROLS, [text, group, unit, encoding, parallel, skip], strict=True))


def _offer_columns(
    tab: "Tab", kind: Any, files: InputGroup, settings: dict[str, Any], status: Any, offer: Any
) -> None:
    def tables(visitor: Visitor, chosen: str, ticked: Any, encoding: str) -> CorpusChoice | None:
        uploads = [visitor.workspace.uploads.get(str(reference)) for reference in ticked or ()]
        paths = tuple(each.path for each in uploads if each and ".txt" not in each.path.suffixes)
        if chosen != "upload" or not paths:
            return None
        return CorpusChoice(visitor, chosen, files=paths, reading={"encoding": encoding or None})

    uploaded = InputGroup([kind, *files.components, settings["encoding"]], tables)
    columns = tab.result(_find_columns, uploaded, label="Reading the columns", status=status)
    boxes = [settings["text_column"], settings["group_column"]]
    tab.live(_draw_columns, [columns, *boxes], offer)
    offer.click(None, boxes, boxes, js=_USE_COLUMN)


def _find_columns(
    visitor: Visitor, progress: Advance, choice: CorpusChoice | None
) -> Columns | None:
    if choice is None:
        return None
    try:
        corpus = choice.from_files()
        if visitor.limits.public:  # a stranger's file may unpack to any size
            found = visitor.in_subprocess(table_columns, corpus, progress=progress)
        else:
            found = table_columns(corpus)
    except ToklabError:  # the work on the corpus reports it
        return None
    return found if found.names else None


def _draw_columns(visitor: Visitor, columns: Columns, text: str, group: str) -> Markup:
    """The columns' names, and a button for each likely one while its box is empty."""
    names = [tag("code", shortened(one_line(name), 40)) for name in columns.names[:_MOST_COLUMNS]]
    more = f"and {len(columns.names) - len(names):,} more" if columns.names[len(names) :] else None
    buttons = []
    if columns.text not in (None, "text") and not text.strip():
        label = f"Take the text from “{shortened(columns.text, 40)}”"
        buttons.append(action_button(label, "column", data_text=columns.text))
    if columns.group and not group.strip():
        label = f"Group by “{shortened(columns.group, 40)}”"
        buttons.append(action_button(label, "column", data_group=columns.group))
    listed = tag("span", tag("b", "Columns"), " ", join([*names, more], " "))
    return tag("div", listed, buttons, class_="tl-column-offer")
