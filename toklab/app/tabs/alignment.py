"""The part of Compare that asks whether tokens follow morphemes, syntax and place value."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import toklab
from toklab.app.server.visitors.visitor import Visitor
from toklab.app.ui.inputs import InputGroup
from toklab.app.ui.tab import Tab
from toklab.core.errors import ToklabError, capture_notices, notice
from toklab.core.progress import Advance
from toklab.display.components import muted
from toklab.display.markup import Markup
from toklab.features.measure.align import syntax, view
from toklab.features.measure.align.gold import read_gold
from toklab.features.measure.align.result import AlignmentScores
from toklab.features.measure.align.source_files import is_source, read_code
from toklab.tokenizer.loading.sources import load_all
from toklab.tokenizer.tokenizer import Tokenizer

_HINT = (
    "Morphemes need your own gold data: MorphScore's CSV, SIGMORPHON's TSV, or lines of a word, "
    "a tab and its parts. Without source files, a few bundled samples stand in."
)


def build(tab: Tab, opened: Any) -> InputGroup:
    """Measures only while `opened`. Returns the files, for the report."""
    tab.view(muted(_HINT))
    files = tab.files("Gold morphemes and source files")
    aligned = tab.result(_align, [opened, tab.picked, files], label="Aligning")
    tab.live(_draw_alignment, aligned, tab.view(elem_id="tl-compare-alignment"))
    return files


def measure(
    visitor: Visitor, progress: Advance, sources: list[str], files: tuple[Path, ...]
) -> AlignmentScores:
    tokenizers = load_all(visitor.sources(sources)).tokenizers  # the comparison names any that fail
    if files:
        return visitor.in_subprocess(align_readable, tokenizers, files, progress=progress)
    return align_readable(tokenizers, files, progress=progress)


def align_readable(
    tokenizers: list[Tokenizer], files: tuple[Path, ...], *, progress: Advance
) -> AlignmentScores:
    """A file that cannot be read is named and left out, so the other tables still appear."""
    readable = list(filter(_is_readable, files))
    code = [file for file in readable if is_source(file)]
    morphemes = [file for file in readable if file not in code]
    return toklab.align(
        tokenizers, morphemes or None, code or syntax.is_installed(), True, progress=progress
    )


def _is_readable(file: Path) -> bool:
    try:
        with capture_notices():  # `align` reads it again, and gives them then
            (read_code if is_source(file) else read_gold)([file])
    except ToklabError as error:
        notice(f"Alignment leaves out {file.name}. {error}")
        return False
    return True


def _align(
    visitor: Visitor, progress: Advance, opened: bool, sources: list[str], files: tuple[Path, ...]
) -> AlignmentScores | None:
    return measure(visitor, progress, sources, files) if opened else None


def _draw_alignment(visitor: Visitor, aligned: AlignmentScores) -> Markup:
    return view.html(replace(aligned, notes=()), brief=True)  # the job shows its notes
