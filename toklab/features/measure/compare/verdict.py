"""What a comparison shows, in plain sentences."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from toklab.display.text import listed
from toklab.features.measure.compare.result import Comparison
from toklab.metrics.columns import LOSS_LIMIT

_NAMED_GROUPS = 5
_FAITHFUL = 0.99  # the share of documents that come back exactly


@dataclass(frozen=True)
class Lead:
    """Who needs the fewest tokens for `group` (None is the whole corpus), among those that keep it.

    `saving` is the share of the runner-up's tokens that the cheapest does without, and `low` and
    `high` bound it. `supported` is None where there is no runner-up or no interval.
    """

    group: str | None
    cheapest: tuple[str, ...]
    runner_up: str | None
    saving: float | None
    low: float | None
    high: float | None
    supported: bool | None
    lossy: tuple[str, ...]


def lead(comparison: Comparison, group: str | None = None) -> Lead:
    rows, cheapest = comparison.rows(group), comparison.best("tokens", group)
    lossy = tuple(row.tokenizer for row in rows if row.lossy)
    others = [row for row in rows if not row.lossy and row.tokenizer not in cheapest]
    if not cheapest or not others:
        return Lead(group, cheapest, None, None, None, None, None, lossy)
    runner_up = min(others, key=lambda row: row.tokens).tokenizer
    found = comparison.difference(cheapest[0], runner_up, group)
    saving, low, high = (None if r is None else 1 - r for r in (found.ratio, found.high, found.low))
    supported = None if low is None or high is None else found.supported
    return Lead(group, cheapest, runner_up, saving, low, high, supported, lossy)


def verdict(comparison: Comparison) -> tuple[str, ...]:
    """A sentence on the whole corpus, and then on each winner's groups, on loss and on equity."""
    if not comparison.summary_rows:
        return ()
    several = len(comparison.groups) > 1 and len(comparison.tokenizers) > 1
    leads = [lead(comparison, group) for group in comparison.groups] if several else []
    by_winner: dict[tuple[str, ...], list[Lead]] = {}
    for found in leads:
        by_winner.setdefault(found.cheapest, []).append(found)
    ranked = sorted(by_winner.values(), key=lambda won: (not won[0].cheapest, -len(won)))
    winners = {name for found in (lead(comparison), *leads) for name in found.cheapest}
    return (
        _overall(comparison),
        *(_groups_won(comparison, won) for won in ranked),
        *_losses(comparison),
        *_rewriting(comparison, winners),
        *_equity(comparison),
    )


def percent(share: float) -> str:
    """As people say it, but never rounded to none or all.

    >>> percent(0.113), percent(0.042), percent(0.0002), percent(0.997)
    ('11%', '4.2%', '0.020%', '99.7%')
    """
    if 0 < abs(share) < 0.001 or 0.9995 <= share < 1:
        return f"{share:.3%}"
    return f"{share:.1%}" if 0 < abs(share) < 0.0995 or 0.99 < share < 1 else f"{share:.0%}"


def _overall(comparison: Comparison) -> str:
    found, rows = lead(comparison), comparison.rows()
    if len(rows) == 1:
        fertility = "" if rows[0].fertility is None else f", {rows[0].fertility:.2f} a word"
        return f"{rows[0].tokenizer} needs {rows[0].tokens:,} tokens for this corpus{fertility}."
    if not found.cheapest:
        return f"Every tokenizer loses over {LOSS_LIMIT:.0%} of the text, so none is the cheapest."
    tokens = next(row.tokens for row in rows if row.tokenizer == found.cheapest[0])
    who, tied = listed(found.cheapest), len(found.cheapest) > 1
    if found.runner_up is None or found.saving is None:
        if tied:
            return f"{who} tie on the whole corpus, with {tokens:,} tokens each."
        return f"Only {who} keeps the text of the whole corpus, and it needs {tokens:,} tokens."
    claim = f"{who} {'tie as' if tied else 'is the'} cheapest"
    if found.lossy:
        claim += " of those that keep the text"
    figures = f"{tokens:,} tokens, {percent(found.saving)} fewer"
    if found.low is None or found.high is None:
        return (
            f"{claim}: {figures} than {found.runner_up}. "
            "There are too few documents to tell whether that is chance."
        )
    figures += f" ({100 * found.low:.1f} to {100 * found.high:.1f})"
    sentence = f"{claim}: {figures} than {found.runner_up}."
    return sentence if found.supported else f"{sentence} That lead may be chance."


def _groups_won(comparison: Comparison, won: Sequence[Lead]) -> str:
    def label(found: Lead) -> str:
        return comparison.labels[str(found.group)]

    def groups(leads: Sequence[Lead]) -> str:
        return listed(list(map(label, leads)), _NAMED_GROUPS)

    winners = won[0].cheapest
    if not winners:
        return f"No tokenizer keeps the text of {groups(won)}, so none is the cheapest there."
    everywhere = len(won) == len(comparison.groups) > 3
    where = f"all {len(won):,} groups" if everywhere else groups(won)
    sentence = f"{listed(winners)} {'tie as' if winners[1:] else 'is the'} cheapest for {where}"
    raced = sorted((found for found in won if found.saving), key=lambda found: found.saving or 0)
    if raced:
        least, most = (percent(found.saving or 0) for found in (raced[0], raced[-1]))
        if least != most or len(raced) < len(won):
            least, most = f"{least} ({label(raced[0])})", f"{most} ({label(raced[-1])})"
        sentence += f", by {least}" if least == most else f", by {least} to {most}"
    sentences = [sentence + "."]
    if doubtful := [found for found in raced if not found.supported]:
        whose = "That lead" if len(won) == 1 else f"The lead in {groups(doubtful)}"
        sentences.append(
            f"{'Each lead' if won[1:] and doubtful == raced == won else whose} may be chance."
        )
    if alone := [found for found in won if found.runner_up is None and found.lossy]:
        sentences.append(f"No other tokenizer keeps the text of {groups(alone)}.")
    return " ".join(sentences)


def _losses(comparison: Comparison) -> list[str]:
    sentences = []
    for name in comparison.tokenizers:
        rows = [row for row in comparison.group_rows if row.tokenizer == name and row.lossy]
        rows.sort(key=lambda row: -(row.lost_share or 0))
        shares = [
            f"{percent(r.lost_share or 0)} of {comparison.labels[str(r.group)]}" for r in rows
        ]
        if shares:
            sentences.append(
                f"{name} loses text: {listed(shares, _NAMED_GROUPS)}. It is not ranked there."
            )
    return sentences + [
        f"{row.tokenizer} has no token for {percent(row.lost_whitespace)} of the white space."
        for row in comparison.summary_rows
        if row.lost_whitespace
    ]


def _rewriting(comparison: Comparison, winners: Collection[str]) -> list[str]:
    """Normalising is not loss, yet it also makes a tokenizer look cheap."""
    shares = [
        f"{row.tokenizer} decodes {percent(row.round_trip)}"
        for row in comparison.summary_rows
        if row.tokenizer in winners and row.round_trip is not None and row.round_trip < _FAITHFUL
    ]
    if not shares or len(comparison.tokenizers) < 2:
        return []
    return [
        f"{listed(shares)} of the documents back exactly. Changing case, accents or white space "
        "can save tokens."
    ]


def _equity(comparison: Comparison) -> list[str]:
    """The highest premium among figures that loss does not distort."""
    rows = [row for row in comparison.group_rows if row.premium and not row.lossy]
    reference = comparison.signature.reference
    sound = {row.tokenizer for row in rows if row.group == reference}
    rows = [row for row in rows if row.tokenizer in sound and row.group != reference]
    worst = max(rows, key=lambda row: row.premium or 0, default=None)
    if worst is None or (worst.premium or 0) <= 1:
        return []
    language, base = (comparison.labels[str(group)] for group in (worst.group, reference))
    sentence = (
        f"{language} takes up to {worst.premium:.2f} times the tokens of the same content in "
        f"{base}, with {worst.tokenizer}."
    )
    fairest = min((row for row in rows if row.group == worst.group), key=lambda row: row.premium)
    if fairest.premium != worst.premium:
        sentence += f" With {fairest.tokenizer} it takes {fairest.premium:.2f} times."
    return [sentence]
