"""What a comparison shows, in plain sentences."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from toklab.features.measure.compare.result import FEW_DOCUMENTS, Comparison
from toklab.metrics.columns import LOSS_LIMIT

_NAMED = 12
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
    """A few sentences each on the whole corpus, on each winner's groups, on loss and on equity."""
    if not comparison.summary_rows:
        return ()
    several = len(comparison.groups) > 1 and len(comparison.tokenizers) > 1
    leads = [lead(comparison, group) for group in comparison.groups] if several else []
    by_winner: dict[tuple[str, ...], list[Lead]] = {}
    for found in leads:
        by_winner.setdefault(found.cheapest, []).append(found)
    ranked = sorted(by_winner.values(), key=lambda won: (not won[0].cheapest, -len(won)))
    small = {row.group for row in comparison.group_rows if row.documents < FEW_DOCUMENTS}
    winners = {name for found in (lead(comparison), *leads) for name in found.cheapest}
    return (
        _overall(comparison),
        *(_groups_won(won, len(leads), small) for won in ranked),
        *_losses(comparison),
        *_rewriting(comparison, winners),
        *_equity(comparison),
    )


def listed(names: Sequence[str]) -> str:
    """`a, b and c`, with a long list cut short."""
    if len(names) > _NAMED + 1:
        names = [*names[:_NAMED], f"{len(names) - _NAMED:,} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _percent(share: float) -> str:
    """To one decimal, or to three where that would round to none or all."""
    return f"{share:.3%}" if 0 < abs(share) < 0.001 or 0.9995 <= share < 1 else f"{share:.1%}"


def _overall(comparison: Comparison) -> str:
    found, rows = lead(comparison), comparison.rows()
    if len(rows) == 1:
        fertility = "" if rows[0].fertility is None else f", {rows[0].fertility:.3f} a word"
        return f"{rows[0].tokenizer} needs {rows[0].tokens:,} tokens for this corpus{fertility}."
    if not found.cheapest:
        return f"Every tokenizer loses over {LOSS_LIMIT:.0%} of the text, so none is the cheapest."
    tokens = next(row.tokens for row in rows if row.tokenizer == found.cheapest[0])
    who, tied = listed(found.cheapest), len(found.cheapest) > 1
    if found.runner_up is None or found.saving is None:
        if tied:
            return f"{who} tie on the whole corpus, with {tokens:,} tokens each."
        return f"Only {who} keeps the text of the whole corpus, and it needs {tokens:,} tokens."
    among = ", among those that keep the text," if found.lossy else ""
    sentence = (
        f"On the whole corpus{among} {who} {'tie as' if tied else 'is the'} cheapest: {tokens:,} "
        f"tokens, {_percent(found.saving)} fewer than {found.runner_up}."
    )
    if found.low is None or found.high is None:
        return f"{sentence} There are too few documents for an interval."
    span = f"The 95% interval, {_percent(found.low)} to {_percent(found.high)},"
    if found.supported:
        return f"{sentence} {span} supports that{_few_in_all(comparison)}."
    return f"{sentence} {span} includes zero, so this corpus does not settle it."


def _few_in_all(comparison: Comparison) -> str:
    """Translations of the same documents are no further evidence."""
    translated = comparison.signature.reference if len(comparison.groups) > 1 else None
    documents = comparison.rows(translated)[0].documents
    if documents >= FEW_DOCUMENTS:
        return ""
    each = " and their translations" if translated else ""
    return f", but rests on only {documents} documents{each}"


def _groups_won(won: Sequence[Lead], total: int, small: Collection[str | None]) -> str:
    def groups(leads: Sequence[Lead]) -> str:
        return listed([str(found.group) for found in leads])

    winners = won[0].cheapest
    if not winners:
        return f"No tokenizer keeps the text of {groups(won)}, so none is the cheapest there."
    where = f"all {total:,} groups" if len(won) == total > _NAMED + 1 else groups(won)
    sentence = (
        f"{listed(winners)} {'tie as' if len(winners) > 1 else 'is the'} cheapest for {where}"
    )
    raced = sorted((found for found in won if found.saving), key=lambda found: found.saving or 0)
    if raced:
        least, most = (_percent(found.saving or 0) for found in (raced[0], raced[-1]))
        rivals = {found.runner_up for found in raced}
        if least != most or len(raced) < len(won):
            least, most = f"{least} ({raced[0].group})", f"{most} ({raced[-1].group})"
        saving = least if least == most else f"{least} to {most}"
        rival = rivals.pop() if len(rivals) == 1 else "the runner-up"
        sentence += f", with {saving} fewer tokens than {rival}"
    sentences = [sentence + "."]
    supported = [found for found in raced if found.supported]
    if doubtful := [found for found in won if found.supported is False]:
        scope = f"For {groups(doubtful)} the"
        if doubtful == won:
            scope = "The" if len(won) == 1 else "For each, the"
        sentences.append(f"{scope} 95% interval includes zero, so that lead may be chance.")
    if untested := [found for found in won if found.saving and found.supported is None]:
        sentences.append(f"There are too few documents for an interval in {groups(untested)}.")
    if supported:
        scope = "each lead" if len(raced) > 1 else "that"
        if doubtful or untested:
            scope = "the rest"
        thin = [found for found in supported if found.group in small]
        caution = f", but rests on fewer than {FEW_DOCUMENTS} documents in {groups(thin)}"
        sentences.append(f"The 95% interval supports {scope}{caution if thin else ''}.")
    if alone := [found for found in won if found.runner_up is None and found.lossy]:
        sentences.append(f"No other tokenizer keeps the text of {groups(alone)}.")
    return " ".join(sentences)


def _losses(comparison: Comparison) -> list[str]:
    sentences = []
    for name in comparison.tokenizers:
        rows = [row for row in comparison.group_rows if row.tokenizer == name and row.lossy]
        rows.sort(key=lambda row: -(row.lost_share or 0))
        if rows:
            shares = listed([f"{_percent(row.lost_share or 0)} of {row.group}" for row in rows])
            sentences.append(
                f"{name} loses text: {shares}. Its counts flatter it, so it is not ranked there."
            )
    whitespace = [
        f"{row.tokenizer} has no token for {_percent(row.lost_whitespace)} of the white space."
        for row in comparison.summary_rows
        if row.lost_whitespace
    ]
    if sentences:
        return sentences + whitespace
    if any(row.lost_share for row in comparison.summary_rows):
        return [f"No tokenizer loses more than {LOSS_LIMIT:.0%} of any group's text.", *whitespace]
    return whitespace or ["No text is lost to an unknown or missing token."]


def _rewriting(comparison: Comparison, winners: Collection[str]) -> list[str]:
    """Normalising is not loss, yet it also makes a tokenizer look cheap."""
    shares = [
        f"{row.tokenizer} decodes {_percent(row.round_trip)}"
        for row in comparison.summary_rows
        if row.tokenizer in winners and row.round_trip is not None and row.round_trip < _FAITHFUL
    ]
    if not shares or len(comparison.tokenizers) < 2:
        return []
    return [
        f"{listed(shares)} of the documents back exactly. Changing case, accents or white space "
        "is not counted as loss, and can save tokens."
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
    sentence = (
        f"The highest premium is {worst.tokenizer}'s: {worst.group} takes {worst.premium:.2f} "
        f"times the tokens of the same content in {reference}."
    )
    rivals = [row for row in rows if row.group == worst.group]
    fairest = min(rivals, key=lambda row: row.premium or 0)
    if fairest.premium != worst.premium:
        sentence += f" With {fairest.tokenizer} it takes {fairest.premium:.2f} times."
    return [sentence]
