"""The tokenizers that the page opens with, and what stands in for those that cannot be had."""

import math
import os
import time
from collections.abc import Sequence
from concurrent.futures import wait
from contextlib import suppress
from functools import partial

from toklab.app.server.visitors.tokenizers import TokenizerStore
from toklab.app.server.work.outcome import Background
from toklab.core.errors import ToklabError
from toklab.core.findings import Failure
from toklab.display.components import details, failure_notes, note
from toklab.display.markup import Markup, tag
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.loading.catalogue import DEFAULTS, default_sources, opening_names
from toklab.tokenizer.loading.sources import load, load_all
from toklab.tokenizer.tokenizer import Tokenizer

_PATIENCE = 20  # seconds for today's tokenizers; a slower download goes on, for the next start
_PATIENCE_ON_A_SPACE, _TRIES_ON_A_SPACE = 300, 3
_PAUSE = 5  # seconds between tries
_STAND_INS = {"udhr-bpe": "bpe", "udhr-wordpiece": "wordpiece", "udhr-wordlevel": "wordlevel"}
_STAND_IN_SIZE = 8_000


def load_opening(store: TokenizerStore, patience: float = _PATIENCE) -> Markup:
    """Fill `store.offered`, and return a note on whatever cannot be had."""
    tries = 1
    if os.getenv("SPACE_ID"):  # its disk is empty at every start, and nobody is watching
        patience, tries = _PATIENCE_ON_A_SPACE, _TRIES_ON_A_SPACE
    if os.getenv("TOKLAB_TOKENIZERS", "").strip(", "):
        loaded, failures = _load_chosen(tries)
        said = failure_notes(failures)
    else:
        loaded, failures = _load_within(opening_names(), patience, tries)
        older, _ = _load_within(DEFAULTS if failures else (), math.inf)
        older = older[: len(failures)]
        loaded += older
        said = _replaced(failures, older) if failures else Markup()
    if not loaded:
        loaded = [load("bytes"), *_train_stand_ins()]
        said = note(
            f"{failures[-1].message}\nIn their place are bytes and three small tokenizers, "
            "trained just now on the bundled Universal Declaration of Human Rights.",
            "warning",
            title="The default tokenizers cannot be loaded.",
        )
    if store.limits.public:  # so that no visitor's keystroke waits for a model to be built
        for tok in loaded:
            engine_of(tok).warm_up()
            _ = engine_of(tok).split_points
    store.offered |= {tok.name: tok for tok in loaded}
    return said


def _load_chosen(tries: int) -> tuple[list[Tokenizer], list[Failure]]:
    loaded, failures = _load_within(default_sources(), math.inf, tries)
    distinct = load_all(loaded).tokenizers if loaded else []  # two of one name get numbers
    return distinct, failures


def _load_trying(source: str, tries: int) -> Tokenizer:
    for _ in range(tries - 1):
        with suppress(ToklabError):
            return load(source)
        time.sleep(_PAUSE)
    return load(source)


def _load_within(
    sources: Sequence[str], seconds: float, tries: int = 1
) -> tuple[list[Tokenizer], list[Failure]]:
    loads = [(each, Background(partial(_load_trying, each, tries)).future) for each in sources]
    wait([future for _, future in loads], None if seconds == math.inf else seconds)
    loaded, failures = [], []
    for source, future in loads:
        if not future.done():
            failures.append(Failure(source, f"It did not load within {seconds:g} seconds."))
        elif error := future.result().error:
            failures.append(Failure(source, error))
        else:
            loaded.append(future.result().value)
    return loaded, failures


def _replaced(failures: list[Failure], older: list[Tokenizer]) -> Markup:
    missing = ", ".join(failure.tokenizer for failure in failures)
    instead = ", so the page opens with older tokenizers instead" if older else ""
    reasons = [tag("p", tag("b", each.tokenizer), " ", each.message) for each in failures]
    return note(details(f"This server could not load {missing}{instead}.", reasons))


def _train_stand_ins() -> list[Tokenizer]:
    from toklab.corpus import udhr
    from toklab.features.make.train.train import train

    small = partial(train, vocab_size=_STAND_IN_SIZE, min_frequency=1, progress=False)
    return [small(udhr(), model=model, name=name) for name, model in _STAND_INS.items()]
