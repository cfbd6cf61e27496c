"""The controls that choose a corpus: bundled languages, the samples, or uploaded files."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gradio as gr

from toklab.app.server.visitors.limits import MB, Limits
from toklab.app.server.visitors.visitor import Visitor
from toklab.app.ui.inputs import InputGroup
from toklab.core.errors import ToklabError
from toklab.corpus import DEFAULT_LANGUAGES, Corpus, read_files, samples, translations, udhr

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
    "none": "None",
    "udhr": "Languages",
    "samples": "Code and numbers",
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
    *(f"windows-{page}" for page in range(1250, 1257)),
    *("shift_jis", "euc-jp", "euc-kr", "gb18030", "big5"),
]


@dataclass(frozen=True)
class CorpusChoice:
    """What the controls say. Two choices are equal if they name the same corpus."""

    limits: Limits
    kind: str
    languages: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    text_column: str = ""
    group_column: str = ""
    unit: str = ""
    encoding: str = ""
    parallel: bool = False
    skip_bad_rows: bool = False

    @property
    def is_users(self) -> bool:
        """Whether the visitor brought the text, so that nothing is known of its size or content."""
        return self.kind == "upload"

    @property
    def is_pending(self) -> bool:
        """Whether the visitor has yet to say which text."""
        return self.kind == "upload" and not self.files

    def read(self) -> Corpus | None:
        if self.kind == "none":
            return None
        if self.kind != "upload":
            return samples() if self.kind == "samples" else udhr(self.languages)
        if not self.files:
            raise ToklabError(
                "No file is chosen. Upload one under “Your files”, or tick one there."
            )
        self.limits.check("corpus_mb", sum(file.stat().st_size for file in self.files) / MB)
        return read_files(
            self.files,
            literal=True,
            text_column=self.text_column.strip() or None,
            group_column=self.group_column.strip() or None,
            unit=self.unit or None,
            encoding=self.encoding or None,
            parallel=self.parallel,
            skip_bad_rows=self.skip_bad_rows,
            max_bytes=self.limits.in_bytes("corpus_mb"),
        )


def build(tab: "Tab", default: str, label: str, link: str | None) -> InputGroup:
    kinds = [(text, kind) for kind, text in _KINDS.items() if kind != "none" or default == "none"]
    kind = gr.Radio(kinds, value=default, label=label)
    with gr.Column(visible=default == "udhr") as bundled:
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
    with gr.Column(visible=default == "upload") as uploaded:
        files = tab.files("Corpus files")
        settings = _file_settings()
    tab.reveal(kind, {"udhr": bundled, "upload": uploaded})
    tab.on(languages.change, _name_languages, languages, languages)
    if link:
        tab.share(**{link: kind, f"{link}_language": languages})

    def combine(visitor: Visitor, chosen: str, names: Any, ticked: Any, *rest: Any) -> CorpusChoice:
        if chosen == "upload":
            return CorpusChoice(visitor.limits, chosen, (), files.combine(visitor, ticked), *rest)
        return CorpusChoice(
            visitor.limits, chosen, tuple(_completed(names) if chosen == "udhr" else ())
        )

    return InputGroup([kind, languages, *files.components, *settings], combine)


def _file_settings() -> list[Any]:
    """In the order of CorpusChoice's fields."""
    encodings = [("Detect", ""), *((name, name) for name in _ENCODINGS)]
    with gr.Row():
        text = gr.Textbox(label="Text column", placeholder="text, or several: en, de", max_lines=1)
        group = gr.Textbox(label="Group column", placeholder="each file is a group", max_lines=1)
        unit = gr.Dropdown(_UNITS, value="", label="A document is", filterable=False)
        encoding = gr.Dropdown(encodings, value="", label="Encoding", filterable=False)
    with gr.Row(elem_classes="tl-switches"):
        parallel = gr.Checkbox(label="The groups are translations, aligned line by line")
        skip = gr.Checkbox(label="Skip bad rows")
    return [text, group, unit, encoding, parallel, skip]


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
