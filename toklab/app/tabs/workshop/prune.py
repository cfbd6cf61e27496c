"""The step that shrinks a vocabulary."""

from typing import Any

from toklab.app.server.visitors.visitor import Visitor
from toklab.app.tabs.workshop import parts
from toklab.app.ui.corpora import CorpusChoice
from toklab.app.ui.numbers import count_box
from toklab.app.ui.tab import Tab
from toklab.core.progress import Advance
from toklab.features.make.prune.edit import Prune


def _form(tab: Tab) -> list[Any]:
    tab.controls |= {"scripts": "Scripts"}
    with parts.fields():
        chosen = tab.choice("Tokenizer to prune", scale=2, min_width=270)
        size = count_box("Vocabulary size", placeholder="All that is needed")
        scripts = parts.line("Scripts", "Latin, Thai")
    return [chosen, tab.corpus_picker("none", label="Keep what this text uses"), size, scripts]


def prune(
    visitor: Visitor,
    progress: Advance,
    held_out: CorpusChoice,
    chosen: str,
    corpus: CorpusChoice,
    size: int | None,
    scripts: str,
    name: str,
) -> parts.Done:
    base = visitor.tokenizer(chosen)
    parts.check_room(visitor, base.vocab_size)
    edit = Prune(size, [scripts] if scripts.strip() else None)
    outcome = parts.run(visitor, progress, edit, [base], corpus, held_out)
    return parts.keep(visitor, outcome, name.strip() or f"{parts.short_name(base.name)} pruned")


STEP = parts.Step(
    title="Prune",
    lead="Keep the tokens that a text or some scripts need, down to a size. The ids change.",
    form=_form,
    button="Prune",
    work=prune,
    progress_label="Pruning",
)
