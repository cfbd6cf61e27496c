"""A tokenizer's whole pipeline, run on many pieces at once with a compiled model."""

import re
import threading
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from toklab.counting.compiled import decoders, splitters
from toklab.counting.compiled.expressions import Unsupported
from toklab.counting.compiled.kernels.stages import MARK, gather_tokens
from toklab.counting.compiled.models import Model, has_kernel, model_of
from toklab.counting.compiled.native import run
from toklab.counting.compiled.normalizer import Normalizer
from toklab.counting.compiled.symbols import IN_WORDS, Stage, Symbols
from toklab.counting.encoded import NO_SPANS, Encoded
from toklab.metrics.arrays import ranges, text_of
from toklab.metrics.texts import Texts
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.splitting.added_tokens import marker_pattern

_MOST_SEARCHES = 4
_BUILT: "WeakKeyDictionary[Engine, CompiledPipeline | None]" = WeakKeyDictionary()


def pipeline_of(engine: Engine) -> "CompiledPipeline | None":
    """None unless every step of the tokenizer, its decoder included, has a counterpart here."""
    if engine not in _BUILT:
        try:
            _BUILT[engine] = _of_ranks(engine) if engine.ranks is not None else _of_json(engine)
        except Unsupported:
            _BUILT[engine] = None
    return _BUILT[engine]


def _of_ranks(engine: Any) -> "CompiledPipeline":
    stages = [splitters.to_bytes(splitters.RAW_BYTES)]
    if not engine.ids_are_bytes:
        stages.insert(0, splitters.by_pattern(engine.pattern, oniguruma=False, keeps_gaps=False))
    markers = frozenset([*engine.special_tokens, *engine.added_tokens])
    return CompiledPipeline(stages=stages, decoding="bytes", markers=markers)


def _of_json(engine: Any) -> "CompiledPipeline":
    if engine.skeleton is None or not has_kernel(engine):
        raise Unsupported(engine.model)
    normalizers, steps = engine.stages["normalizer"], engine.stages["pre_tokenizer"]
    if any(step.get("add_prefix_space") for step in steps[1:]):
        raise Unsupported("A space before each word")
    decoding = decoders.decoding_of(engine)

    markers = {token.content for token in engine.added.values()}
    if engine.unknown_id is not None:
        markers.add(engine.spelling(engine.unknown_id))
    normalizer = None
    if normalizers:
        anchor = engine.split_points.anchor if engine.split_points else ""
        normalizer = Normalizer(engine.skeleton.normalizer, normalizers, anchor)
        markers |= {engine.skeleton.normalizer.normalize_str(marker) for marker in markers}
    if decoding in ("loose marks", "spaces"):
        markers.add("<0x")  # a token spelt like a byte would be decoded as that byte

    isolates_punctuation = any(step["type"] == "BertPreTokenizer" for step in steps)
    undecodable = {"bytes": "", "words": "" if isolates_punctuation else "#'"}
    treats_start_apart = (
        decoding == "loose marks"
        or any(step["type"] in ("Prepend", "Strip") for step in normalizers)
        or any(step.get("add_prefix_space") for step in steps)
    )
    return CompiledPipeline(
        stages=[stage for step in steps for stage in splitters.stages_of(step)],
        decoding=decoding,
        markers=frozenset(markers - {""}),
        normalizer=normalizer,
        refused_characters=undecodable.get(decoding, "▁" + IN_WORDS),
        refuses_first_pieces=treats_start_apart,
        cleans_up=any(step.get("cleanup") for step in engine.stages["decoder"]),
    )


@dataclass(kw_only=True, eq=False)
class CompiledPipeline:
    """It holds no reference to its engine, and threads may share it."""

    stages: list[Stage]
    decoding: decoders.Decoding
    markers: frozenset[str]  # a piece that holds one of these is refused
    normalizer: Normalizer | None = None
    refused_characters: str = ""
    refuses_first_pieces: bool = False
    cleans_up: bool = False
    _model: Model | None = None
    _building: threading.Lock = field(default_factory=threading.Lock)

    def prepare(self, engine: Engine) -> Model:
        """Read or derive the model's tables, if that has not been done."""
        with self._building:
            if self._model is None:
                self._model = model_of(engine)
        return self._model

    def encode(self, engine: Engine, texts: Texts, reads: Collection[str]) -> Encoded:
        """The tokens of those texts that it is sure of."""
        symbols, altered = self._symbols(texts)
        offsets = symbols.offsets()
        if "decoding" in reads and self.decoding == "words":
            altered = decoders.words_altered(symbols, offsets, self.cleans_up)
        elif "decoding" in reads and self.decoding != "bytes":
            altered = decoders.marks_altered(symbols, offsets, self.decoding != "spaces")
        found = self.prepare(engine)(symbols.values, symbols.words())

        inserted = -1 if self.decoding in ("bytes", "words") else MARK
        lengths, tokens = np.empty(len(texts), np.int64), np.empty((3, len(found)), np.int32)
        count = run(
            gather_tokens,
            *(found, symbols.values, symbols.origins, offsets),
            *(len(texts), inserted, symbols.refused),
            *(lengths, *tokens),
        )
        ids, starts, ends = tokens[:, :count]
        if self.decoding == "words":
            altered[texts.owners(starts[ids == engine.unknown_id])] = True
        chosen = np.flatnonzero(~symbols.refused)
        return Encoded(chosen, lengths[chosen], ids, starts, ends, NO_SPANS, altered[chosen])

    def _symbols(self, texts: Texts) -> tuple[Symbols, np.ndarray]:
        """The texts as the model reads them, and those that change on their way to bytes."""
        symbols, offsets = Symbols.of(texts), texts.offsets
        altered = np.zeros(len(texts), bool)
        if self.refuses_first_pieces:
            symbols.refused |= ~texts.continues
        self._refuse_markers(symbols, texts.joined)
        symbols.refuse_any(self.refused_characters)
        if self.normalizer:
            offsets = self.normalizer(symbols)
            self._refuse_markers(symbols, text_of(symbols.values))
            if self.decoding == "words":
                symbols.refuse_any(self.refused_characters)
            if self.decoding == "bytes":
                altered = decoders.differ(texts, symbols.values, offsets[:-1], offsets[1:])
        symbols.start_texts(offsets)
        for stage in self.stages:
            stage(symbols)
        return symbols, altered

    @cached_property
    def _searches(self) -> list[re.Pattern[str]]:
        """`re` finds a pattern with one first character several times faster than any other."""
        groups = [frozenset(alike) for _, alike in groupby(sorted(self.markers), itemgetter(0))]
        return list(
            map(marker_pattern, groups if len(groups) <= _MOST_SEARCHES else [self.markers])
        )

    def _refuse_markers(self, symbols: Symbols, text: str) -> None:
        """Send every text that overlaps an added token to the reference tokenizer."""
        if spans := [match.span() for each in self._searches for match in each.finditer(text)]:
            starts, ends = np.array(spans).T
            symbols.refuse(ranges(starts, ends - starts))
