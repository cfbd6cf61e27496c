"""The candidates of an Undertrained, with the ordinary tokens first."""

from collections import Counter

from toklab.core.messages import shortened
from toklab.display.outline import Answer, Blocks, Small, Top
from toklab.display.tables import Cell, Column, Table, Value
from toklab.display.text import counted, visible_text
from toklab.features.finetune.undertrained.result import ScoredToken, Undertrained, candidates
from toklab.features.finetune.undertrained.scores import CANDIDATE

_MOST_ORDINARY, _MOST_OTHERS = 40, 15
_LONGEST_TOKEN = 28
_EXPECTED = ("byte", "special", "reserved", "unreachable")
_COLUMNS = [
    Column("Id", "d", "id"),
    Column("Token", key="token", code=True),
    Column("Score", ".3f", "score", "0 is untrained, and 1 is the median token."),
    Column("Kind", key="kind"),
]


def outline(result: Undertrained) -> Blocks:
    return [Answer(_headline(result)), map(Top, _tables(result)), map(Small, result.notes)]


def _headline(result: Undertrained) -> str:
    found = candidates(result)
    if not found:
        return f"No token of {result.model} scores below {CANDIDATE}: none looks under-trained."
    kinds = ", ".join(f"{n:,} {kind}" for kind, n in Counter(t.kind for t in found).most_common())
    return (
        f"{result.model} has {counted(len(found), 'candidate')} in {len(result.tokens):,} tokens, "
        f"with a score below {CANDIDATE}: {kinds}."
    )


def _tables(result: Undertrained) -> list[Table]:
    found = candidates(result)
    ordinary = [token for token in found if token.kind not in _EXPECTED]
    # Special tokens come first here: a chat template may depend on one.
    others = sorted((t for t in found if t.kind in _EXPECTED), key=lambda t: t.kind != "special")
    both = [
        _table("Ordinary tokens", ordinary, _MOST_ORDINARY),
        _table("Special, reserved, byte and unreachable tokens", others, _MOST_OTHERS),
    ]
    return [table for table in both if table.rows]


def _table(title: str, tokens: list[ScoredToken], most: int) -> Table:
    rows: list[list[Cell | Value]] = [
        [t.id, Cell(t.token, text=_shown(t.token)), t.score, t.kind] for t in tokens[:most]
    ]
    more = [f"The first {most} of {len(tokens):,}."] if len(tokens) > most else []
    return Table(title, _COLUMNS, rows, more)


def _shown(token: str) -> str:
    return shortened(visible_text(token), _LONGEST_TOKEN)
