"""Are two tokenizers the same?

The vocabularies are compared id by id. The pipelines are compared as files where they are written
alike, and otherwise by a search for a text that they cut differently.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from toklab.core.errors import ToklabError
from toklab.features.look.explain.pipeline import Stages
from toklab.features.make.diff.result import RESERVED, Verdict
from toklab.features.make.diff.search import candidate_texts, competing_merges, shrink
from toklab.features.make.diff.tokens import is_start_of
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.formats.huggingface import specs

_PARTS = (
    "vocabulary",
    "added tokens",
    "normalizer",
    "pre-tokenizer",
    "merges",
    "scores",
    "model",
    "library",
)
_MODEL_PARTS = {"BPE": "merges", "Unigram": "scores"}
_TEXTS_SHRUNK = 12
_QUICK_BATCHES = 3


class Judgement(NamedTuple):
    """Of the engines alone: "identical" here says nothing of roles and templates."""

    verdict: Verdict
    responsible: tuple[str, ...] = ()  # the parts that differ, in the pipeline's order
    shortest: str | None = None  # the shortest text found whose ids differ
    texts_tried: int = 0  # in a search that found no difference in the pipelines
    from_corpus: bool = False  # whether `shortest` was cut from the user's own text


def judge(a: Engine, b: Engine, texts: Iterable[str] = ()) -> Judgement:
    """How `b` relates to `a`. `texts` are the user's own, which the search tries too."""
    if a.fingerprint == b.fingerprint:
        return Judgement("identical")
    pair = _Pair(a, b, list(texts))
    ids_of_b = set(b.ids)
    new_ids = ids_of_b.difference(a.ids)

    changed_ids = set()
    for token_id in () if is_start_of(a, b) else a.ids:
        if token_id in ids_of_b and _is_same_token(a, b, token_id):
            continue
        if not _is_marker(a, token_id):
            return pair.judged("different", pair.search(pair.batches()), "vocabulary")
        changed_ids.add(token_id)
    if changed_ids:
        # Only special and reserved tokens differ, so it still matters how other text is cut.
        found = pair.search(islice(pair.batches(), _QUICK_BATCHES), changed_ids | new_ids)
        parts = pair.responsible(found)
        return pair.judged("different", found or pair.search(pair.batches()), "vocabulary", *parts)

    if not pair.files_agree() and (found := pair.search(pair.batches(), new_ids)):
        if new_ids:
            return pair.judged("different", found, "vocabulary", *pair.responsible(found))
        return pair.judged("same-vocabulary", found, *pair.responsible(found))
    tried = pair.tried
    if not new_ids:
        return Judgement("identical", texts_tried=tried)

    new_texts = [b.piece(token_id).decode(errors="ignore") for token_id in sorted(new_ids)]
    return pair.judged("extends", pair.search([new_texts]), "vocabulary")._replace(
        texts_tried=tried
    )


class _Pair:
    """Two engines under test. Their files are slow to parse, and are read only if needed."""

    def __init__(self, a: Engine, b: Engine, own: list[str]) -> None:
        self._a, self._b, self._own = a, b, own
        self._found_in_own = False
        self.tried = 0

    @cached_property
    def _specs(self) -> tuple[specs.Spec, specs.Spec] | None:
        try:
            return _spec(self._a), _spec(self._b)
        except ToklabError:  # a format that has no tokenizer.json
            return None

    def files_agree(self) -> bool:
        if self._a.library != self._b.library:
            return False
        return self._specs is not None and _continues(*self._specs)

    def batches(self) -> Iterator[list[str]]:
        yield from candidate_texts(self._a, self._b, self._own)
        if self._a.model == self._b.model == "BPE" and self._specs:
            yield list(competing_merges(self._a, *(spec["model"] for spec in self._specs)))

    def search(self, batches: Iterable[list[str]], ignored: Iterable[int] = ()) -> list[str]:
        """Short texts whose ids differ. A text that takes an `ignored` id does not count."""
        skipped = set(ignored)

        def differing(texts: list[str]) -> Iterator[str]:
            encoded = zip(self._a.encode_batch(texts), self._b.encode_batch(texts), strict=True)
            for text, (ids_a, ids_b) in zip(texts, encoded, strict=True):
                if ids_a != ids_b and skipped.isdisjoint(ids_a + ids_b):
                    yield text

        for batch in batches:
            self.tried += len(batch)
            if found := sorted(differing(batch), key=len):
                self._found_in_own = batch is self._own
                return [shrink(text, differing) for text in found[:_TEXTS_SHRUNK]]
        return []

    def responsible(self, found: Sequence[str]) -> set[str]:
        in_added = [text for text in found if _whole(self._a, text) != _whole(self._b, text)]
        parts = {"added tokens"} if in_added else set()
        if others := [text for text in found if text not in in_added]:
            files = self._specs
            parts |= _responsible(self._a, self._b, *files, others) if files else {"model"}
        return parts

    def judged(self, verdict: Verdict, found: Sequence[str], *parts: str) -> Judgement:
        in_order = tuple(sorted(parts, key=_PARTS.index))
        shortest = min(found, key=len, default=None)
        return Judgement(verdict, in_order, shortest, from_corpus=self._found_in_own)


def _spec(engine: Engine) -> specs.Spec:
    return getattr(engine, "spec", None) or json.loads(engine.tokenizer_json())


def _is_same_token(a: Engine, b: Engine, token_id: int) -> bool:
    return a.spelling(token_id) == b.spelling(token_id) or a.piece(token_id) == b.piece(token_id)


def _whole(engine: Engine, text: str) -> set[str]:
    """The added and special tokens that occur in `text`."""
    return {token for token in (*engine.special_tokens, *engine.added_tokens) if token in text}


def _is_marker(engine: Engine, token_id: int) -> bool:
    return token_id in engine.special_ids or bool(RESERVED.fullmatch(engine.spelling(token_id)))


def _continues(a: specs.Spec, b: specs.Spec) -> bool:
    """Whether the file `b` is the file `a`, with at most new tokens and merges that make them."""
    if any(a.get(stage) != b.get(stage) for stage in ("normalizer", "pre_tokenizer")):
        return False
    added_a, added_b = ({t["content"]: t for t in spec["added_tokens"]} for spec in (a, b))
    for content, token in added_a.items():  # being special changes decoding, and no id
        if added_b.get(content, {}) | {"special": None} != token | {"special": None}:
            return False
    model_a, model_b = a["model"], b["model"]
    if _options(model_a) != _options(model_b):
        return False
    if isinstance(model_a["vocab"], list):  # Unigram, with its scores
        if model_b["vocab"][: len(model_a["vocab"])] != model_a["vocab"]:
            return False
        old_tokens = {piece for piece, _ in model_a["vocab"]}
    else:
        old_tokens = model_a["vocab"].keys()
    if not old_tokens.isdisjoint(added_b.keys() - added_a.keys()):
        return False  # a token that the model made is now matched whole
    if "merges" not in model_a:
        return True
    merges_a, merges_b = specs.merge_pairs(model_a), specs.merge_pairs(model_b)
    appended = ("".join(merge) for merge in merges_b[len(merges_a) :])
    return merges_b[: len(merges_a)] == merges_a and old_tokens.isdisjoint(appended)


def _segmentation(spec: specs.Spec) -> Any:
    """What decides a model's cuts: BPE's merges, or else the vocabulary with any scores."""
    model = spec["model"]
    return specs.merge_pairs(model) if "merges" in model else model["vocab"]


def _options(model: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in model.items() if key not in ("vocab", "merges")}


def _responsible(
    a: Engine, b: Engine, spec_a: specs.Spec, spec_b: specs.Spec, texts: Sequence[str]
) -> set[str]:
    """For each text, the first stage after which the two have made different things of it."""
    stages_a, stages_b = Stages(spec_a), Stages(spec_b)
    parts = set()
    for text in texts:
        early = _before_the_model(spec_a, spec_b, stages_a.run(text), stages_b.run(text))
        parts.add(early or "model")
    if "model" in parts:
        parts = parts - {"model"} | {_in_the_model(a, b, spec_a, spec_b)}
    return parts


def _before_the_model(spec_a: specs.Spec, spec_b: specs.Spec, run_a: Any, run_b: Any) -> str | None:
    (normalized_a, splits_a), (normalized_b, splits_b) = run_a, run_b
    added_a, added_b = (
        [split for split in splits if split.added_id is not None] for splits in (splits_a, splits_b)
    )
    if added_a != added_b:
        return "added tokens"
    if spec_a.get("normalizer") != spec_b.get("normalizer") and normalized_a != normalized_b:
        return "normalizer"
    if splits_a != splits_b:
        same_stage = spec_a.get("pre_tokenizer") == spec_b.get("pre_tokenizer")
        return "added tokens" if same_stage else "pre-tokenizer"
    return None


def _in_the_model(a: Engine, b: Engine, spec_a: specs.Spec, spec_b: specs.Spec) -> str:
    if a.library != b.library and _segmentation(spec_a) == _segmentation(spec_b):
        return "library"  # the files agree, and the code that reads them does not
    if a.model == b.model and _options(spec_a["model"]) == _options(spec_b["model"]):
        return _MODEL_PARTS.get(a.model, "model")
    return "model"
