"""Rank candidates by the work that a model would do on the held-out text.

A larger vocabulary makes fewer tokens, and makes each one dearer in the output layer. A
transformer's work on a token is proportional to its weights: 12 × layers × width² in the layers,
and width × vocabulary in the output.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from toklab.features.make.sweep.result import SweepRow

_AS_GOOD = 1.01  # within this of the least work, the smaller vocabulary wins


@dataclass(frozen=True)
class Model:
    width: int
    layers: int

    def work(self, row: SweepRow) -> int:
        return row.tokens * (12 * self.layers * self.width**2 + row.parameters)


def ranked(rows: Sequence[SweepRow], model: Model) -> list[SweepRow]:
    """The recommended candidate, the others by work, the lossy ones, and then what exists."""
    order = sorted(rows, key=lambda row: (row.design is None, row.lossy, model.work(row)))
    sound = [row for row in order if row.design is not None and not row.lossy]
    if not sound:
        return order
    as_good = [row for row in sound if model.work(row) <= _AS_GOOD * model.work(sound[0])]
    best = min(as_good, key=lambda row: row.vocab_size)
    order.sort(key=lambda row: row is not best)
    return [
        replace(
            row,
            compute=model.work(row) / model.work(best),
            pareto=row in sound and not any(_dominates(other, row) for other in sound),
        )
        for row in order
    ]


def reason(rows: Sequence[SweepRow], model: Model, largest_size: int) -> str:
    """Why the first of the `ranked` rows is recommended, or why none is.

    `largest_size` is the largest that was asked for.
    """
    best, *others = (row for row in rows if row.design is not None)
    if best.lossy:
        return (
            "No candidate is recommended, because each loses over 1% of the text of some group. "
            "Try the models bpe and unigram, which lose none."
        )
    sound = [row for row in others if not row.lossy]
    sentences = [
        f"{best.tokenizer} packs {best.bytes_per_token:.2f} bytes into a token, with "
        f"{millions(best.parameters)} embedding parameters."
    ]
    subject = f"A model of width {model.width:,} with {model.layers} layers"
    if not sound:
        sentences.append("It is the only candidate that loses no text.")
    elif all(model.work(row) >= model.work(best) for row in sound):
        sentences.append(f"{subject} does the least work on this text with it.")
    else:
        sentences.append(f"{subject} does at most 1% less work with a larger vocabulary.")
    same_design = [row for row in sound if row.design == best.design]
    smaller = [row for row in same_design if row.vocab_size < best.vocab_size]
    larger = [row for row in same_design if row.vocab_size > best.vocab_size]
    if smaller:
        sentences.append(_against(max(smaller, key=lambda row: row.vocab_size), best))
    if larger:
        sentences.append(_against(min(larger, key=lambda row: row.vocab_size), best))
    elif best.vocab_size < largest_size:
        sentences.append("The corpus yields no larger one, so with more text one may be better.")
    elif smaller:
        sentences.append("It is the largest of its design, so a larger one may be better still.")
    return " ".join(sentences)


def millions(parameters: int) -> str:
    return f"{parameters / 1e6:,.{2 if parameters < 1e6 else 1}f}M"


def _dominates(a: SweepRow, b: SweepRow) -> bool:
    no_worse = a.vocab_size <= b.vocab_size and a.tokens <= b.tokens
    return no_worse and (a.vocab_size, a.tokens) != (b.vocab_size, b.tokens)


def _against(other: SweepRow, best: SweepRow) -> str:
    change = other.tokens / best.tokens - 1
    extra = other.parameters - best.parameters
    return (
        f"At {other.vocab_size:,} it needs {abs(change):.1%} {'more' if change > 0 else 'fewer'} "
        f"tokens, with {millions(abs(extra))} {'more' if extra > 0 else 'fewer'} parameters."
    )
