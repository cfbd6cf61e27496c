"""Are two tokenizers the same?

The vocabularies are compared id by id. The pipelines are compared as files where they are written
alike, and otherwise by a search for a text that they cut differently.
"""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from toklab.core.errors import ToklabError
from toklab.features.look.explain.pipeline import Stages
from toklab.features.make.diff.result import Verdict
from toklab.features.make.diff.search import candidate_texts, shrink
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


class Judgement(NamedTuple):
    verdict: Verdict
    responsible: tuple[str, ...] = ()  # the parts that differ, in the pipeline's order
    shortest: str | None = None  # the shortest text found whose ids differ
    texts_tried: int = 0  # in a search that found no difference in the pipelines


def judge(a: Engine, b: Engine, texts: Iterable[str] = ()) -> Judgement:
    """How `b` relates to `a`. `texts` are the user's own, which the search tries too."""
    if a.fingerprint == b.fingerprint:
        return Judgement("identical")
    spec_a, spec_b = _spec(a), _spec(b)
    candidates = candidate_texts(a, b, spec_a, spec_b, texts)
    if not _keeps_ids(a, b):
        found, _ = _search(a, b, candidates, set())
        return Judgement("different", ("vocabulary",), min(found, key=len, default=None))

    new_ids = set(b.ids).difference(a.ids)
    tried = 0
    if not (spec_a and spec_b and a.library == b.library and _continues(spec_a, spec_b)):
        found, tried = _search(a, b, candidates, new_ids)
        if found:
            parts = {_responsible(a, b, spec_a, spec_b, text) for text in found}
            parts |= {"vocabulary"} if new_ids else set()
            verdict: Verdict = "different" if new_ids else "same-vocabulary"
            return Judgement(verdict, tuple(sorted(parts, key=_PARTS.index)), min(found, key=len))
    if not new_ids:
        return Judgement("identical", texts_tried=tried)

    new_texts = [b.piece(token_id).decode(errors="ignore") for token_id in sorted(new_ids)]
    found, _ = _search(a, b, [new_texts], set())
    return Judgement("extends", ("vocabulary",), min(found, key=len, default=None), tried)


def _spec(engine: Engine) -> specs.Spec | None:
    try:
        return json.loads(engine.tokenizer_json())
    except ToklabError:  # the format has no such form
        return None


def _keeps_ids(a: Engine, b: Engine) -> bool:
    """Whether each id of `a` stands for the same token in `b`."""
    return set(a.ids) <= set(b.ids) and all(
        a.spelling(token_id) == b.spelling(token_id) or a.piece(token_id) == b.piece(token_id)
        for token_id in a.ids
    )


def _continues(a: specs.Spec, b: specs.Spec) -> bool:
    """Whether the file `b` is the file `a`, with at most new tokens and merges that make them."""
    if any(a.get(stage) != b.get(stage) for stage in ("normalizer", "pre_tokenizer")):
        return False
    added_a, added_b = ({t["content"]: t for t in spec["added_tokens"]} for spec in (a, b))
    if any(added_b.get(content) != token for content, token in added_a.items()):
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


def _search(
    a: Engine, b: Engine, batches: Iterable[list[str]], new_ids: set[int]
) -> tuple[list[str], int]:
    """Short texts whose ids differ, and how many were tried. Texts with `new_ids` do not count."""

    def differing(texts: list[str]) -> Iterator[str]:
        for text, ids_a, ids_b in zip(
            texts, a.encode_batch(texts), b.encode_batch(texts), strict=True
        ):
            if ids_a != ids_b and new_ids.isdisjoint(ids_b):
                yield text

    tried = 0
    for batch in batches:
        tried += len(batch)
        if found := sorted(differing(batch), key=len):
            return [shrink(text, differing) for text in found[:_TEXTS_SHRUNK]], tried
    return [], tried


def _responsible(
    a: Engine, b: Engine, spec_a: specs.Spec | None, spec_b: specs.Spec | None, text: str
) -> str:
    """The first stage after which the two have made different things of `text`."""
    if not (spec_a and spec_b):
        return "model"
    normalized_a, splits_a = Stages(spec_a).run(text)
    normalized_b, splits_b = Stages(spec_b).run(text)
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
    if a.library != b.library and _segmentation(spec_a) == _segmentation(spec_b):
        return "library"  # the files agree, and the code that reads them does not
    if a.model == b.model and _options(spec_a["model"]) == _options(spec_b["model"]):
        return _MODEL_PARTS.get(a.model, "model")
    return "model"
