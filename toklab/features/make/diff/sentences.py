"""What an edit did, in words: one sentence for the answer, and a few for what follows from it."""

from collections.abc import Iterable, Iterator

from toklab.corpus.training.holdout import is_other_language
from toklab.display.tables import formatted
from toklab.display.text import counted, listed
from toklab.features.make.diff.result import AFTER, BEFORE, Changes
from toklab.features.measure.compare.result import Comparison, MetricRow

_GROUPS_NAMED = 3


def answer(result: Changes) -> str:
    """What was made, and the figure that it was made for."""
    if result.before is None:
        return f"{result.after} has {counted(len(result.added), 'token')}.{_packing(result)}"
    new = counted(len(result.added), "new token")
    cost = _cost_of_own_text(result)
    if result.plan and cost:
        return f"With {new}, {cost}."
    if _is_pruned(result):
        kept = f"{result.embedding_rows:,} of {result.vocab_size_before:,} tokens"
        return f"With {kept} kept, {cost}." if cost else f"{result.after} keeps {kept}."
    if result.removed or result.moved:
        moved = counted(len(result.moved), "id")
        return f"{result.after} has {new}, lacks {len(result.removed):,}, and changes {moved}."
    if result.added:
        return f"{result.after} has {new}, and every old token keeps its id."
    if result.settings or result.retyped:
        return f"{result.after} has new settings, and the same vocabulary."
    return f"{result.after} is the same as {result.before}."


def sentences(result: Changes) -> Iterator[str]:
    """What follows for the text, and for a model."""
    if comparison := result.comparison:
        yield from _losses(comparison)
        own = _own_groups(result)
        in_answer = own if len(own) == 1 and _cost_of_own_text(result) else []
        if result.before is not None:
            yield from _costs(result, [g for g in comparison.groups if g not in in_answer])
    if decoded := sum(tally.decoded for tally in result.texts):
        checked = sum(tally.checked for tally in result.texts)
        yield f"Decoding differs on {decoded:,} of {checked:,} texts."
    rows, had = result.embedding_rows, result.model_rows
    if had is None or had == rows:
        yield f"The embedding matrix needs {rows:,} rows."
    elif had > rows and not result.moved:
        yield f"The embedding matrix needs {rows:,} rows, and the model's {had:,} are enough."
    else:
        yield f"The embedding matrix needs {rows:,} rows; the original model has {had:,}."


def is_own(result: Changes, group: str) -> bool:
    """Whether a group is the text that an edit was for, and not one of the other languages."""
    if result.plan and result.plan.groups:
        return group in result.plan.groups
    return not is_other_language(group)


def _own_groups(result: Changes) -> list[str]:
    groups = result.comparison.groups if result.comparison else ()
    return [group for group in groups if is_own(result, group)]


def _packing(result: Changes) -> str:
    if result.comparison is None:
        return ""
    [row] = result.comparison.summary_rows
    if row.lossy or not row.bytes_per_token:  # lost text would flatter the figure
        return ""
    text = "held-out text" if result.held_out else "the text measured"
    return f" On {text}, a token holds {row.bytes_per_token:.2f} bytes."


def _is_pruned(result: Changes) -> bool:
    return bool(result.removed) and not result.added


def _cost_of_own_text(result: Changes) -> str:
    """For extending and pruning: one figure, on the languages that the edit was for."""
    groups, comparison = _own_groups(result), result.comparison
    is_edit = result.held_out and not result.verdict and (result.plan or _is_pruned(result))
    if not (comparison and groups and is_edit):
        return ""
    pairs = [comparison.rows(group) for group in groups]
    before, after = (sum(pair[side].tokens for pair in pairs) for side in (0, 1))
    if not before or any(row.lossy for pair in pairs for row in pair):
        return ""
    text = listed(groups) if len(groups) <= _GROUPS_NAMED else f"text in {len(groups):,} groups"
    needs = "need" if 1 < len(groups) <= _GROUPS_NAMED else "needs"
    if after == before:
        return f"held-out {text} {needs} as many tokens as before"
    change = formatted(abs(after / before - 1), ".1%")
    return f"held-out {text} {needs} {change} {'more' if after > before else 'fewer'} tokens"


def _losses(comparison: Comparison) -> Iterator[str]:
    """Only loss that the operation brought is news."""
    worse = [
        rows[-1]
        for rows in map(comparison.rows, comparison.groups)
        if rows[-1].lossy and (len(rows) == 1 or _lost(rows[-1]) > _lost(rows[0]))
    ]
    if worse:
        worst = max(worse, key=_lost)
        more = f", and for over 1% in {counted(len(worse) - 1, 'more group')}" * (len(worse) > 1)
        yield f"It has no token for {_lost(worst):.1%} of the text of {worst.group}{more}."


def _lost(row: MetricRow) -> float:
    return row.lost_share or 0


def _costs(result: Changes, groups: Iterable[str]) -> Iterator[str]:
    """A group in which either side loses text is not called cheaper or dearer."""
    comparison = result.comparison
    if comparison is None:
        return
    ratios = {
        group: ratio
        for group in groups
        if not any(row.lossy for row in comparison.rows(group))
        and (ratio := comparison.difference(AFTER, BEFORE, group).ratio)
    }
    for word, sign in (("Fewer", -1), ("More", 1)):
        gaps = {group: sign * (ratio - 1) for group, ratio in ratios.items()}
        ranked = sorted((g for g in gaps if gaps[g] > 0), key=gaps.__getitem__, reverse=True)
        if ranked:
            figures = [f"{formatted(gaps[g], '.1%')} in {g}" for g in ranked[:_GROUPS_NAMED]]
            rest = len(ranked) - len(figures)
            figures += [f"less in {counted(rest, 'more group')}"] * bool(rest)
            yield f"{word} tokens: {listed(figures)}."
