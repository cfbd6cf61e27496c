"""The step that trains a tokenizer from nothing."""

from typing import Any

import gradio as gr

from toklab.app.server.visitors.visitor import Visitor
from toklab.app.tabs.workshop import parts
from toklab.app.ui.corpora import CorpusChoice
from toklab.app.ui.numbers import amount_box, count_box
from toklab.app.ui.tab import Tab
from toklab.core.errors import ToklabError
from toklab.core.progress import Advance
from toklab.features.make.train.edit import Train
from toklab.features.make.train.weights import parse_weights

MODELS = [
    ("WordLevel", "wordlevel"),
    ("Byte-level BPE", "bpe"),
    ("Unigram", "unigram"),
    ("WordPiece", "wordpiece"),
]
PATTERNS = [(name, name) for name in ("o200k", "cl100k", "llama3", "qwen", "gpt2")]
_WORDS = [("Space, punctuation", "whitespace"), ("ICU words", "icu")]
_OWN = "The model's own"
_DIGITS = [
    ("As the pattern has them", ""),
    ("One by one", "single"),
    ("Threes from the left", "left"),
    ("Threes from the right", "right"),
]
_NORMALIZERS = [
    ("None", ""),
    ("NFC", "nfc"),
    ("NFKC", "nfkc"),
    ("Lower case", "lowercase"),
    ("NFKC, lower case", "nfkc,lowercase"),
]
_OBJECTIVES = [("Frequency", "frequency"), ("Parity between languages", "parity")]


def _form(tab: Tab) -> list[Any]:
    tab.controls |= {
        "model": "Model",
        "vocab_size": "Vocabulary size",
        "min_frequency": "Minimum frequency",
        "words": "Cut words at",
        "pattern": "Pattern",
        "digits": "Digits",
        "byte_fallback": "Byte fallback",
        "weights": "Weights",
        "objective": "Merge by",
        "superwords": "Superword tokens",
        "sample_mb": "Sample in MB",
    }
    corpus = tab.corpus_picker("upload", label="Learn from")
    with parts.fields():
        model = parts.menu("Model", MODELS)
        size, least = count_box("Vocabulary size", 32_000), count_box("Minimum frequency", 2)
        words = parts.menu("Cut words at", _WORDS)
    tab.reveal(model, {"wordlevel": words})
    with gr.Accordion("Pre-tokenizer, languages and sampling", open=False):
        with parts.fields():
            own_regex = not tab.limits.public
            pattern = parts.menu(
                "Pattern",
                [(_OWN, _OWN), *PATTERNS],
                allow_custom_value=own_regex,
                filterable=own_regex,
            )
            digits = parts.menu("Digits", _DIGITS)
            normalizer = parts.menu("Normalisation", _NORMALIZERS)
        with parts.fields():
            objective = parts.menu("Merge by", _OBJECTIVES)
            weights = parts.line("Weights", "equal, or Thai=3; English=0.5")
            sample = amount_box("Sample in MB", "All the text")
        with gr.Row(elem_classes="tl-switches"):
            fallback = gr.Checkbox(label="Byte fallback")
            superwords = gr.Checkbox(label="Superword tokens")
    options = parts.named(
        model=model,
        vocab_size=size,
        min_frequency=least,
        words=words,
        pattern=pattern,
        digits=digits,
        normalizer=normalizer,
        objective=objective,
        weights=weights,
        sample_mb=sample,
        byte_fallback=fallback,
        superwords=superwords,
    )
    return [corpus, options]


def train(
    visitor: Visitor,
    progress: Advance,
    held_out: CorpusChoice,
    corpus: CorpusChoice,
    typed: dict[str, Any],
    name: str,
) -> parts.Done:
    parts.check_room(visitor, typed["vocab_size"])
    pattern = None if typed["pattern"] in (_OWN, "", None) else typed["pattern"]
    check_patterns(visitor, [pattern] if pattern else [])
    options: dict[str, Any] = typed | {
        "words": typed["words"] if typed["model"] == "wordlevel" else "whitespace",
        "pattern": pattern,
        "digits": typed["digits"] or None,
        "weights": parse_weights(typed["weights"].split(";")),
    }
    outcome = parts.run(visitor, progress, Train(**options), [], corpus, held_out)
    return parts.keep(visitor, outcome, name.strip() or outcome.tokenizer.name)


def check_patterns(visitor: Visitor, patterns: list[str]) -> None:
    """What a visitor trains then runs in the server, where a slow regex would hold up everyone."""
    if visitor.limits.public and not all((name, name) in PATTERNS for name in patterns):
        raise ToklabError(
            "This server takes only the listed patterns. For a regex, run toklab yourself."
        )


STEP = parts.Step(
    title="Train",
    lead="Learn a vocabulary from nothing. It gets role tokens and a chat template.",
    form=_form,
    button="Train",
    work=train,
    progress_label="Training",
)
