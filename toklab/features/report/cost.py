"""What a comparison's counts mean in money and in room in a context window."""

from collections.abc import Mapping
from dataclasses import dataclass

from toklab.features.measure.compare.result import Comparison
from toklab.features.measure.compare.verdict import percent
from toklab.metrics.columns import ratio

_MILLION = 1_000_000


@dataclass(frozen=True)
class Cost:
    """One tokenizer on one group. `price` is per million tokens and `window` is in tokens.

    `window_reference_words` is the content that fits, counted in words of a parallel corpus's
    reference group, since languages need different numbers of words to say the same.
    """

    tokenizer: str
    group: str
    lossy: bool
    tokens: int
    price: float | None
    cost: float | None
    cost_per_million_words: float | None
    window: int | None
    window_words: float | None
    window_characters: float | None
    window_reference_words: float | None


def by_price(comparison: Comparison, prices: Mapping[str, float]) -> tuple[str, ...]:
    """Where prices differ, the fewest tokens need not cost least: a sentence on who does."""
    priced = [row for row in comparison.rows() if row.tokenizer in prices and not row.lossy]
    if len({prices[row.tokenizer] for row in priced}) < 2:
        return ()
    bills = sorted((prices[row.tokenizer] * row.tokens / _MILLION, row.tokenizer) for row in priced)
    (least, winner), (more, rival) = bills[:2]
    outcome = f"{winner} and {rival} cost the same"
    if least < more:
        outcome = f"{winner} costs least, {percent(1 - least / more)} less than {rival}"
    return (
        f"Cheapest here means fewest tokens. At the prices given, on the whole corpus {outcome}.",
    )


def costs(
    comparison: Comparison, prices: Mapping[str, float], windows: Mapping[str, float]
) -> tuple[Cost, ...]:
    if not prices and not windows:
        return ()
    reference = comparison.signature.reference
    aligned = [row for row in comparison.group_rows if row.group == reference and row.premium]

    def scaled(factor: float | None, amount: int, per: int) -> float | None:
        return None if factor is None else ratio(factor * amount, per)

    found = []
    for row in comparison.group_rows:
        price, window = prices.get(row.tokenizer), windows.get(row.tokenizer)
        found.append(
            Cost(
                row.tokenizer,
                str(row.group),
                row.lossy,
                row.tokens,
                price,
                scaled(price, row.tokens, _MILLION),
                scaled(price, row.tokens, row.words),
                None if window is None else int(window),
                scaled(window, row.words, row.tokens),
                scaled(window, row.characters, row.tokens),
                scaled(window, aligned[0].words, row.tokens) if aligned else None,
            )
        )
    return tuple(found)
