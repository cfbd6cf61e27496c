"""A `tokenizer.json` with only some of its tokens, numbered anew in their old order."""

from collections.abc import Collection, Mapping

import numpy as np

from toklab.tokenizer.formats.huggingface import specs
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine
from toklab.tokenizer.formats.huggingface.spellings import steps

_FLAGS = ("single_word", "lstrip", "rstrip", "normalized")


def renumbered(engine: HuggingFaceEngine, kept: Collection[int]) -> HuggingFaceEngine:
    new_ids = {old_id: new_id for new_id, old_id in enumerate(sorted(kept))}
    added = [
        specs.added_entry(
            token.content, new_ids[i], token.special, **{f: getattr(token, f) for f in _FLAGS}
        )
        for i, token in engine.added.items()
    ]
    spec = engine.outline | {
        "model": _model(engine, new_ids),
        "post_processor": _post_processor(engine.outline.get("post_processor"), new_ids),
    }
    return HuggingFaceEngine.from_json(specs.dump(specs.with_added(spec, added)))


def post_processor_ids(engine: HuggingFaceEngine) -> set[int]:
    """The ids that are put around a text."""
    ids = set()
    for step in steps(engine.outline.get("post_processor")):
        ids |= {step[key][1] for key in ("cls", "sep") if key in step}
        ids |= {i for entry in step.get("special_tokens", {}).values() for i in entry["ids"]}
    return ids


def _model(engine: HuggingFaceEngine, new_ids: Mapping[int, int]) -> specs.Spec:
    model, arrays = dict(engine.outline["model"]), engine.arrays
    kept = np.fromiter(new_ids, np.int64)
    rows = np.flatnonzero(np.isin(arrays.ids, kept))
    spellings, old_ids = arrays.spellings(rows), arrays.ids[rows].tolist()
    if engine.model == "Unigram":
        model["vocab"] = list(zip(spellings, arrays.scores[rows].tolist(), strict=True))
        model["unk_id"] = new_ids.get(model.get("unk_id"))  # type: ignore[arg-type]
        return model
    model["vocab"] = dict(zip(spellings, map(new_ids.get, old_ids), strict=True))
    if engine.model == "BPE":
        spelling = dict(zip(old_ids, spellings, strict=True)).get
        left, right, _ = arrays.merges[np.isin(arrays.merges, kept).all(axis=1)].T.tolist()
        model["merges"] = list(zip(map(spelling, left), map(spelling, right), strict=True))
    return model


def _post_processor(step: specs.Spec | None, new_ids: Mapping[int, int]) -> specs.Spec | None:
    if step is None:
        return None
    step = dict(step)
    if "processors" in step:
        step["processors"] = [_post_processor(each, new_ids) for each in step["processors"]]
    for key in step.keys() & {"cls", "sep"}:  # BERT's and RoBERTa's
        token, token_id = step[key]
        step[key] = [token, new_ids[token_id]]
    if "special_tokens" in step:
        step["special_tokens"] = {
            name: entry | {"ids": [new_ids[token_id] for token_id in entry["ids"]]}
            for name, entry in step["special_tokens"].items()
        }
    return step
