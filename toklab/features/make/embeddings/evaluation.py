"""Does the model still work? A language model's bits per byte, or an encoder's sentence vectors.

Loss per token cannot compare two tokenizers. Bits per byte can, since both models predict the same
text. An encoder is judged by the cosine between a passage's vectors before and after.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from toklab.core.errors import ToklabError, native_failures
from toklab.core.files import read_json
from toklab.core.findings import Finding
from toklab.core.messages import Message, Option
from toklab.core.progress import Progress, tracking
from toklab.corpus import Corpus, CorpusSource, read_corpus
from toklab.corpus.training.arguments import check_count
from toklab.features.make.embeddings.passages import LONGEST, first_passages
from toklab.features.make.embeddings.result import GroupCheck, ModelCheck
from toklab.model.checkpoint import Checkpoint, open_checkpoint
from toklab.model.network import (
    INSTALL_TORCH,
    context_of,
    device_for,
    has_torch,
    is_causal,
    open_network,
    start_id,
    start_token,
)
from toklab.tokenizer.formats.huggingface.vocabulary import id_map
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.loading.sources import TokenizerSource
from toklab.tokenizer.tokenizer import Tokenizer

BYTES_A_GROUP = 8000
_SLOW_ON_A_CPU = 2e9  # parameters
_CHECK = Option("check_model", python="check=True")

Passages = Mapping[str, list[str]]
Reading = Callable[[list[int]], Any]
"""What a model makes of a passage's ids: its bits, or its vector."""


@dataclass(frozen=True)
class Subject:
    """A model to measure. With `pruned`, it is run as if it had only that tokenizer's rows."""

    model: Checkpoint
    pruned: Tokenizer | None = None

    @property
    def tokenizer(self) -> Tokenizer:
        return self.pruned or self.model.tokenizer

    def rows_by_id(self) -> np.ndarray:
        if self.pruned is None:
            return np.arange(max(self.model.rows, self.tokenizer.vocab_size))
        rows = id_map(engine_of(self.pruned), engine_of(self.model.tokenizer))
        return np.array([rows[token_id] for token_id in range(self.pruned.vocab_size)])


def require_checkable(source: TokenizerSource | Checkpoint) -> Checkpoint:
    """Open a model, or say why `check_model` could not measure it. Call it before long work."""
    model = source if isinstance(source, Checkpoint) else open_checkpoint(source)
    if model.static:
        return model
    if not has_torch():
        raise ToklabError(f"Checking a model needs PyTorch. {INSTALL_TORCH}")
    if is_causal(model):
        start_id(model)
    device_for(model)
    return model


def check_if_possible(
    before: Subject, after: Subject, text: Corpus, required: bool, progress: Progress
) -> tuple[ModelCheck | None, str]:
    """The check, or a sentence on why there is none. If it is `required`, that is an error."""
    model = before.model
    try:
        require_checkable(model)
        if not required and model.parameters > _SLOW_ON_A_CPU and device_for(model) == "cpu":
            return None, Message("The model is large. To measure it anyway, give ", _CHECK, ".")
        return _compare(before, after, text, BYTES_A_GROUP, progress), ""
    except ToklabError as error:
        if required:
            raise
        return None, Message("It was not measured. ", error)


def check_model(
    before: TokenizerSource,
    after: TokenizerSource,
    corpus: CorpusSource,
    *,
    bytes_per_group: int = BYTES_A_GROUP,
    progress: Progress = True,
) -> ModelCheck:
    """Measure two models on the same text.

    Args:
        before: A folder or Hub id with safetensors weights and their tokenizer.
        after: Another, with a changed tokenizer.
        corpus: Text that neither tokenizer has learnt from.
        bytes_per_group: How much to take from the start of each group.
        progress: True for a bar, False for none, or a callback that may raise to cancel.
    """
    limit = check_count("bytes_per_group", bytes_per_group, 1, 10**9)
    old, new = (Subject(require_checkable(source)) for source in (before, after))
    return _compare(old, new, read_corpus(corpus), limit, progress)


def _compare(
    before: Subject, after: Subject, corpus: Corpus, limit: int, progress: Progress
) -> ModelCheck:
    causal = is_causal(before.model)
    if causal != is_causal(after.model):
        raise ToklabError(f"Only one of {before.model.name} and {after.model.name} writes text.")
    # Room is left for the special tokens, and for a space that may be put first.
    longest = min(LONGEST, *((context_of(s.model) or 2 * LONGEST) - 5 for s in (before, after)))
    passages, groups = first_passages(corpus, limit, longest)

    first_token = _pools_first_token(before.model)
    start = start_token(after.model) if causal else None
    done, total = count(1), 2 * sum(map(len, passages.values()))
    with tracking(progress, "Checking the model", unit=" passages") as advance:
        old, new = (
            _measure(subject, passages, start, first_token, lambda: advance(next(done), total))
            for subject in (before, after)
        )
    rows = []
    for group, texts in passages.items():
        size = sum(len(text.encode()) for text in texts)
        (old_tokens, old_values), (new_tokens, new_values) = old[group], new[group]
        figures = (
            _bits(old_values, new_values, size) if causal else _cosines(old_values, new_values)
        )
        if not all(map(math.isfinite, figures.values())):
            raise ToklabError(f"{after.model.name} gives no usable outputs on {group}.")
        rows.append(GroupCheck(group, size, old_tokens, new_tokens, **figures))

    reading = "Fewer bits are better." if causal else "A cosine of 1 is no change."
    notes = [
        f"Measured on up to {limit:,} bytes of each group of {corpus.name}, in passages of at most "
        f"{longest:,} bytes. {reading}"
    ]
    if groups > len(passages):
        notes.append(f"Only the first {len(passages)} of {groups:,} groups were measured.")
    lossy = (
        [f for s in (before, after) for f in _lost_text(s.tokenizer, passages)] if causal else []
    )
    names = before.tokenizer.name, after.tokenizer.name
    return ModelCheck(*names, tuple(rows), tuple(notes), tuple(lossy))


def _bits(old: np.ndarray, new: np.ndarray, size: int) -> dict[str, float]:
    before, after = float(old.sum()) / size, float(new.sum()) / size
    change = after / before - 1 if before else math.nan
    return {"bits_per_byte_before": before, "bits_per_byte_after": after, "change": change}


def _cosines(old: np.ndarray, new: np.ndarray) -> dict[str, float]:
    lengths = np.linalg.norm(old, axis=1) * np.linalg.norm(new, axis=1)
    unchanged = (old == new).all(axis=1)
    cosines = np.where(unchanged, 1, (old * new).sum(axis=1) / np.maximum(lengths, 1e-30))
    return {"cosine": float(cosines.mean()), "least_cosine": float(cosines.min())}


def _measure(
    subject: Subject,
    passages: Passages,
    start: str | None,
    first_token: bool,
    step: Callable[[], None],
) -> dict[str, tuple[int, np.ndarray]]:
    """Each group's tokens, and each passage's bits or vector. One model is in memory at a time."""
    model, rows = subject.model, subject.rows_by_id()
    if model.static:
        read = _mean_row(model)
    elif is_causal(model):
        read = _bits_of(model, start, rows if subject.pruned else None)
    else:
        read = _sentence_vector(model, first_token)
    found = {}
    for group, texts in passages.items():
        tokens, values = 0, []
        for text in texts:
            ids = rows[subject.tokenizer.encode(text, special="text")].tolist()
            with native_failures(f"{model.name} failed on a passage of {group}"):
                values.append(read(ids))
            tokens += len(ids)
            step()
        found[group] = tokens, np.array(values)
    return found


def _bits_of(model: Checkpoint, start: str | None, only: np.ndarray | None) -> Reading:
    """With `only`, the model chooses among those tokens alone.

    The token that starts a passage moves its bits by several percent. So both models start with
    `start` if they have it.
    """
    import torch

    network = open_network(model)
    first = model.tokenizer.special_tokens.get(start or "", start_id(model))

    @torch.no_grad()
    def read(ids: list[int]) -> float:
        batch = torch.tensor([[first, *ids]], device=network.device)
        logits = network(batch, use_cache=False).logits[0, :-1].float()
        totals = (logits if only is None else logits[:, only[only < model.rows]]).logsumexp(1)
        return float((totals - logits[range(len(ids)), ids]).sum()) / math.log(2)

    return read


def _pools_first_token(model: Checkpoint) -> bool:
    """Whether sentence-transformers takes the first token's state, and not the mean of all."""
    file = model.root / "1_Pooling" / "config.json"
    pooling = read_json(file) if file.is_file() else {}
    return bool(pooling.get("pooling_mode_cls_token")) or pooling.get("pooling_mode") == "cls"


def _sentence_vector(model: Checkpoint, first_token: bool) -> Reading:
    import torch

    network = open_network(model)
    encoder = network.get_encoder() if network.config.is_encoder_decoder else network.base_model
    frame = engine_of(model.tokenizer).frame(pair=False)

    @torch.no_grad()
    def read(ids: list[int]) -> np.ndarray:
        framed = [i for part in frame for i in (ids if isinstance(part, str) else [part])]
        states = encoder(input_ids=torch.tensor([framed], device=network.device))[0][0].float()
        return (states[0] if first_token else states.mean(0)).cpu().numpy()

    return read


def _mean_row(model: Checkpoint) -> Reading:
    table = model.playing("input")
    assert table
    return lambda ids: table.rows(model.rows, np.array(ids, int)).astype(np.float32).sum(axis=0)


def _lost_text(tokenizer: Tokenizer, passages: Passages) -> Iterator[Finding]:
    def survives(text: str) -> bool:
        return tokenizer.decode(tokenizer.encode(text, special="text")).split() == text.split()

    if groups := [group for group, texts in passages.items() if not all(map(survives, texts))]:
        yield Finding(
            "lossy-check",
            "warning",
            f"The tokenizer of {tokenizer.name} loses or rewrites text in {', '.join(groups)}. The "
            "model is not asked to predict what is lost, so its bits per byte there are too low.",
        )
