"""Does the model still work? Its bits per byte before and after a change of tokenizer.

Loss per token cannot compare two tokenizers. Bits per byte can, since both models predict the same
text. This is the one part of toklab that needs PyTorch.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import count
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field

from toklab.core.errors import ToklabError, native_failures
from toklab.core.findings import Finding
from toklab.core.progress import Progress, tracking
from toklab.core.results import Result
from toklab.corpus import Corpus, read_corpus
from toklab.corpus.training.arguments import check_count
from toklab.model.checkpoint import Checkpoint, open_checkpoint
from toklab.model.configs import text_config
from toklab.tokenizer.transformers_api import load_causal_model

if TYPE_CHECKING:
    from pandas import DataFrame

BYTES_A_GROUP = 8000
_LONGEST_PASSAGE = 800  # bytes; a passage has no more tokens than that, so it fits any context
_MOST_GROUPS = 30


@dataclass(frozen=True)
class GroupCheck:
    group: str
    bytes: int
    tokens_before: int
    tokens_after: int
    bits_per_byte_before: float
    bits_per_byte_after: float
    change: float  # the share by which they rose


@dataclass(frozen=True, repr=False)
class ModelCheck(Result):
    """How well two models predict the same text. Fewer bits per byte are better."""

    _kind: ClassVar[str] = "model-check"

    before: str
    after: str
    rows: Annotated[tuple[GroupCheck, ...], Field(alias="table")]
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()

    def __repr__(self) -> str:
        changes = ", ".join(f"{row.group} {row.change:+.1%}" for row in self.rows)
        return f"<ModelCheck of {self.after}, bits per byte: {changes}>"

    @property
    def table(self) -> "DataFrame":
        """A row a group. `change` is the share by which bits per byte rose."""
        from pandas import DataFrame

        return DataFrame(map(vars, self.rows))


def require_torch() -> None:
    if not find_spec("torch"):
        raise ToklabError(
            'Checking a model needs PyTorch. In the toklab folder, run: pip install ".[torch]"'
        )


def require_checkable(source: Any) -> Checkpoint:
    """Open a model, or say why `check_model` could not measure it. Call it before long work."""
    require_torch()
    model = open_checkpoint(source)
    _require_causal(model)
    _start_id(model)
    return model


def check_model(
    before: Any,
    after: Any,
    corpus: Any,
    *,
    bytes_per_group: int = BYTES_A_GROUP,
    progress: Progress = True,
) -> ModelCheck:
    """Measure two causal language models on the first `bytes_per_group` of each group of a corpus.

    `before` and `after` are folders or Hub ids with safetensors weights and their tokenizers.
    """
    limit = check_count("bytes_per_group", bytes_per_group, 1, 10**9)
    models = [require_checkable(before), require_checkable(after)]
    longest = min(_LONGEST_PASSAGE, *map(_room, models))
    passages, notes = _sample(read_corpus(corpus), limit, longest)

    done, total = count(1), 2 * sum(map(len, passages.values()))
    with tracking(progress, "Checking the model", unit=" passages") as advance:
        old, new = (_measure(m, passages, lambda: advance(next(done), total)) for m in models)
    rows = []
    for group, texts in passages.items():
        size = sum(len(text.encode()) for text in texts)
        (old_tokens, old_bits), (new_tokens, new_bits) = old[group], new[group]
        bits = old_bits / size, new_bits / size
        rows.append(GroupCheck(group, size, old_tokens, new_tokens, *bits, new_bits / old_bits - 1))
    findings = [finding for model in models for finding in _lost_text(model, passages)]
    return ModelCheck(models[0].name, models[1].name, tuple(rows), notes, tuple(findings))


def _require_causal(model: Checkpoint) -> None:
    """transformers would open BERT as a causal model too, and it would see what it predicts."""
    kinds = model.config.get("architectures") or ["ForCausalLM"]
    causal = str(kinds[0]).endswith(("ForCausalLM", "LMHeadModel", "ForConditionalGeneration"))
    if not causal or model.config.get("is_encoder_decoder"):
        raise ToklabError(
            f"{model.name} is a {kinds[0]}. Bits per byte can be measured only for a causal "
            "language model, one that predicts the next token."
        )


def _room(model: Checkpoint) -> int:
    """The tokens that fit its context, after the start token and a space that may be put first."""
    config = text_config(model.config)
    context = config.get("max_position_embeddings") or config.get("n_positions")
    return context - 2 if isinstance(context, int) else _LONGEST_PASSAGE


def _sample(
    corpus: Corpus, limit: int, longest: int
) -> tuple[dict[str, list[str]], tuple[str, ...]]:
    """The first passages of each group, and notes on what was left out."""
    passages: dict[str, list[str]] = defaultdict(list)
    sizes: Counter[str] = Counter()
    for document in corpus:
        group = document.group
        if group not in sizes and len(sizes) >= _MOST_GROUPS:
            sizes[group] = limit
        for passage in _passages(document.text, longest):
            if sizes[group] >= limit:
                break
            passages[group].append(passage)
            sizes[group] += len(passage.encode())
    if not passages:
        raise ToklabError(f"{corpus.name} holds no text to check the model on.")
    notes = [
        f"Measured on the first {limit:,} bytes or so of each group of {corpus.name}, in passages "
        f"of at most {longest:,} bytes. Fewer bits are better."
    ]
    if len(sizes) > len(passages):
        notes.append(f"Only the first {len(passages)} of {len(sizes):,} groups were measured.")
    return dict(passages), tuple(notes)


def _passages(text: str, longest: int) -> Iterator[str]:
    """`text` in pieces of at most `longest` bytes, cut before a space where there is one."""
    start = 0
    while start < len(text):
        fitting = text[start : start + longest].encode()[:longest].decode(errors="ignore")
        end = start + max(len(fitting), 1)
        if end < len(text) and (space := fitting.rfind(" ")) > 0:
            end = start + space
        yield text[start:end]
        start = end


def _measure(
    model: Checkpoint, passages: dict[str, list[str]], step: Callable[[], None]
) -> dict[str, tuple[int, float]]:
    """The tokens and the bits of each group. Only this one model is in memory meanwhile."""
    import torch

    tokenizer, start = model.tokenizer, _start_id(model)
    network = load_causal_model(model.folder, model.name)
    totals = {}
    for group, texts in passages.items():
        tokens, nats = 0, 0.0
        for text in texts:
            ids = torch.tensor(
                [start, *tokenizer.encode(text, special="text")], device=network.device
            )
            with native_failures(f"{model.name} failed on a passage of {group}"), torch.no_grad():
                logits = network(ids[None], use_cache=False).logits[0, :-1].float()
                nats += torch.nn.functional.cross_entropy(logits, ids[1:], reduction="sum").item()
            tokens += len(ids) - 1
            step()
        if not math.isfinite(nats) or not nats:
            raise ToklabError(f"{model.name} gives no usable probabilities on {group}.")
        totals[group] = tokens, nats / math.log(2)
    return totals


def _start_id(model: Checkpoint) -> int:
    """The token that the first of a passage is predicted from."""
    tokenizer = model.tokenizer
    text = tokenizer.roles.get("bos_token") or tokenizer.roles.get("eos_token")
    if text is None:
        raise ToklabError(f"{model.name} has no BOS or EOS token to start a text with. Set one.")
    return tokenizer.special_tokens[text]


def _lost_text(model: Checkpoint, passages: dict[str, list[str]]) -> Iterator[Finding]:
    tokenizer = model.tokenizer

    def survives(text: str) -> bool:
        return tokenizer.decode(tokenizer.encode(text, special="text")).split() == text.split()

    if groups := [group for group, texts in passages.items() if not all(map(survives, texts))]:
        yield Finding(
            "lossy-check",
            "warning",
            f"The tokenizer of {model.name} loses or rewrites text in {', '.join(groups)}. The "
            "model is not asked to predict what is lost, so its bits per byte there are too low.",
        )
