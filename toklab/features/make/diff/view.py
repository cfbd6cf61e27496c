"""Two tokenizers side by side: the verdict of `diff`, or the before and after of an edit."""

from collections.abc import Sequence

from toklab.core.findings import Finding
from toklab.core.tokens import Kind
from toklab.display.components import Tone
from toklab.display.outline import (
    Answer,
    Blocks,
    Chips,
    Details,
    Facts,
    Findings,
    Note,
    Section,
    Small,
    Top,
)
from toklab.display.text import counted, visible_text
from toklab.features.make.coverage import view as coverage
from toklab.features.make.diff import tables
from toklab.features.make.diff.changed_texts import Cut, TextChange
from toklab.features.make.diff.consequences import consequences, headline, retyped
from toklab.features.make.diff.result import Changes
from toklab.features.make.diff.sentences import answer, sentences
from toklab.features.make.diff.tokens import TokenChange
from toklab.features.make.embeddings import view as model_view
from toklab.features.make.extend import view as extension

_TONES: dict[str, Tone] = {"identical": "good", "same-ids": "info", "extends": "info"}
_REST_OF_A_CHARACTER = "⋯"
_CHIPS, _ROWS = 60, 4


def outline(result: Changes) -> Blocks:
    if result.verdict:
        return _of_diff(result)
    said = [answer(result), *retyped(result), *sentences(result)]
    if result.model_check:
        # Pruning is a trade, and what the model pays for it matters most.
        said.insert(0 if result.removed else 1, result.model_check.headline)
    return [Answer(said[0], said[1:]), of_edit(result)]


def of_edit(result: Changes) -> Blocks:
    """All but the answer. An example shows where no warning or setting needs the room."""
    grave = [finding for finding in _new_findings(result) if finding.severity != "info"]
    is_edited, check = result.before is not None, result.model_check
    settings = _settings(result) if is_edited else None
    return [
        Findings(grave, most=1),
        _tokens(result),
        extension.curve(result.plan, len(result.added)) if result.plan else None,
        coverage.curve(result.coverage, result.embedding_rows) if result.coverage else None,
        settings,
        _token_chips("Tokens added", result.added) if is_edited and not result.plan else None,
        None if grave or settings else [_example(each) for each in result.examples[:1]],
        Details("The model", model_view.details(check)) if check else None,
        _details(result),
    ]


def _of_diff(result: Changes) -> Blocks:
    names = [str(result.before), result.after]
    facts = [f"{names[0]} against {names[1]}.", *retyped(result)]
    if result.texts_tried:
        facts.append(f"No difference in the ids showed on {result.texts_tried:,} texts.")
    if result.verdict not in ("identical", "same-ids"):
        facts += sentences(result)
    tone = _TONES.get(str(result.verdict), "warning")
    shortest = result.shortest
    return [
        Answer(headline(result), facts, badge=str(result.verdict), tone=tone, names=names),
        _example(shortest, _shortest_title(shortest)) if shortest else None,
        Facts(list(consequences(result).items())),
        _settings(result) if result.verdict in _TONES else _tokens(result),
        _details(result),
    ]


def _tokens(result: Changes) -> Blocks:
    table = tables.tokens_table(result)
    if table is None:
        same = " No figure changes in any group." if tables.unmoved(result) else ""
        return Small(result.method + same if same else result.method)
    return Section(table.title, Top(table, _ROWS), lead=result.method)


def _settings(result: Changes) -> Blocks:
    table = tables.settings_table(result)
    is_news = any(change.name != "special tokens" for change in result.settings)
    return Top(table, _ROWS + 2) if table and is_news else None


def _details(result: Changes) -> Blocks:
    title = "How it cuts text" if result.before is None else "Texts that changed"
    changed = [
        _token_chips("Tokens added", result.added),
        _token_chips("Tokens removed", result.removed),
        tables.moves_table(result),
    ]
    return [
        Details("All metrics", lambda: tables.metrics_table(result)) if result.comparison else None,
        Details("Savings by size", extension.figures(result.plan)) if result.plan else None,
        Details("Coverage by size", coverage.figures(result.coverage)) if result.coverage else None,
        Details(title, [_example(each) for each in result.examples]),
        Details("Vocabulary", changed),
        Details(
            "Settings and history",
            [tables.settings_table(result), Facts(result.steps) if result.steps else None],
        ),
        Details(_audit_title(result), _audit(result)),
    ]


def _token_chips(title: str, tokens: Sequence[TokenChange]) -> Blocks:
    if not tokens:
        return None
    ids = [token.old_id if token.new_id is None else token.new_id for token in tokens]
    span = f"id {ids[0]}" if len(ids) == 1 else f"ids {ids[0]} to {ids[-1]}"
    shown = zip(tokens[:_CHIPS], ids, strict=False)
    chips = Chips([(token.text, token.kind.value, f"id {i}") for token, i in shown])
    first = f" These are the first {_CHIPS}." if len(tokens) > _CHIPS else ""
    return Section(title, chips, lead=f"{counted(len(tokens), 'token')}, with {span}.{first}")


def _sides(example: TextChange) -> list[tuple[str, Cut]]:
    if example.before is None:
        return [("", example.after)]
    return [("Before, ", example.before), ("After, ", example.after)]


def _shortest_title(example: TextChange) -> str:
    if not example.text:
        return "The shortest text found that differs"
    ids = " against ".join(str(list(cut.ids)) for _, cut in _sides(example))
    return f"The shortest text found that differs: “{visible_text(example.text)}”, {ids}"


def _example(example: TextChange, title: str = "") -> Blocks:
    place = f"{example.group}, line {example.line:,}" if example.line else example.group
    title = title or (f"From {place}" if place else "A test text")
    if not example.text:  # reopened from a file that does not quote the corpus
        return Small(f"{title}: the text was not stored.")
    rows = [
        Chips(list(map(_chip, cut.pieces)), side + counted(len(cut.ids), "token"))
        for side, cut in _sides(example)
    ]
    return Section(title, [rows, _decoding(example)])


def _chip(piece: tuple[str, Kind]) -> tuple[str, ...]:
    text, kind = piece
    if kind is Kind.PARTIAL and not text:
        return _REST_OF_A_CHARACTER, kind.value, "A further part of the character before it"
    return text, kind.value


def _decoding(example: TextChange) -> Blocks:
    before, after = example.before, example.after
    if before is None or before.decoded == after.decoded:
        return None
    said = f"Decoded as {before.decoded!r}, and now as {after.decoded!r}."
    return Note(said, "warning") if before.decoded == example.text else Small(said)


def _new_findings(result: Changes) -> list[Finding]:
    return [finding for finding in result.findings if finding.code in result.new_findings]


def _audit_title(result: Changes) -> str:
    new = len(result.new_findings)
    return f"Audit, with {counted(new, 'new finding')}" if new else "Audit"


def _audit(result: Changes) -> Blocks:
    codes = {
        "Found" if result.before is None else "New": result.new_findings,
        "As before": [f.code for f in result.findings if f.code not in result.new_findings],
        "Gone": [finding.code for finding in result.resolved_findings],
    }
    lead = " ".join(f"{label}: {', '.join(found)}." for label, found in codes.items() if found)
    return [lead or "No findings.", Findings(result.findings)]
