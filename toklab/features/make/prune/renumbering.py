"""A `tokenizer.json` with only some of its tokens, numbered anew in their old order."""

from collections.abc import Collection, Mapping

from toklab.tokenizer.formats.huggingface import specs
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine
from toklab.tokenizer.formats.huggingface.spellings import steps
from toklab.tokenizer.formats.huggingface.vocabulary import Draft


def renumbered(draft: Draft, kept: Collection[int]) -> HuggingFaceEngine:
    new_ids = {old_id: new_id for new_id, old_id in enumerate(sorted(kept))}
    added = [entry | {"id": new_ids[entry["id"]]} for entry in draft.added.values()]
    spec = draft.spec | {
        "model": _model(draft, new_ids),
        "post_processor": _post_processor(draft.spec.get("post_processor"), new_ids),
    }
    return HuggingFaceEngine.from_json(specs.dump(specs.with_added(spec, added)))


def post_processor_ids(draft: Draft) -> set[int]:
    """The ids that are put around a text."""
    ids = set()
    for step in steps(draft.spec.get("post_processor")):
        ids |= {step[key][1] for key in ("cls", "sep") if key in step}
        ids |= {i for entry in step.get("special_tokens", {}).values() for i in entry["ids"]}
    return ids


def _model(draft: Draft, new_ids: Mapping[int, int]) -> specs.Spec:
    model = dict(draft.model)
    if draft.kind == "Unigram":
        model["vocab"] = [piece for i, piece in enumerate(model["vocab"]) if i in new_ids]
        model["unk_id"] = new_ids.get(model.get("unk_id"))  # type: ignore[arg-type]
        return model
    in_order = sorted(draft.vocab.items(), key=lambda item: item[1])
    vocab = model["vocab"] = {token: new_ids[i] for token, i in in_order if i in new_ids}
    if draft.kind == "BPE":
        model["merges"] = [
            (left, right)
            for left, right in draft.merges
            if left in vocab and right in vocab and draft.joined(left, right) in vocab
        ]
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
