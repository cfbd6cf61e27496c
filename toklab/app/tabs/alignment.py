"""The part of Compare that asks whether tokens follow morphemes, syntax and place value."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from toklab.app.server.visitors.visitor import Visitor
from toklab.app.ui.inputs import InputGroup
from toklab.app.ui.tab import Tab
from toklab.core.progress import Advance
from toklab.display.components import muted
from toklab.display.markup import Markup
from toklab.features import render
from toklab.features.measure.align import syntax
from toklab.features.measure.align.align import align_readable
from toklab.features.measure.align.result import AlignmentScores
from toklab.features.measure.align.source_files import is_source
from toklab.tokenizer.loading.sources import load_all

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
    """A file that cannot be read fails its own table, and no other."""
    tokenizers = load_all(visitor.sources(sources)).tokenizers  # the comparison names any that fail
    code = [file for file in files if is_source(file)]
    morphemes = [file for file in files if file not in code]
    arguments = (tokenizers, morphemes or None, code or syntax.is_installed())
    if not files:
        return align_readable(*arguments, progress=progress)
    aligned = visitor.in_subprocess(align_readable, *arguments, progress=progress)
    failures = [replace(f, message=visitor.without_paths(f.message)) for f in aligned.failures]
    return replace(aligned, failures=tuple(failures))


def _align(
    visitor: Visitor, progress: Advance, opened: bool, sources: list[str], files: tuple[Path, ...]
) -> AlignmentScores | None:
    return measure(visitor, progress, sources, files) if opened else None


def _draw_alignment(visitor: Visitor, aligned: AlignmentScores) -> Markup:
    return render.html(replace(aligned, notes=()))  # the job shows its notes
