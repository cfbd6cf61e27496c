"""An explanation: the stages of the text, then each pre-token's merge tree, paths or matches."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text
from rich.tree import Tree

from toklab.display import chips, components, console
from toklab.display.markup import Markup, join, tag
from toklab.display.outline import (
    Blocks,
    BySurface,
    Card,
    Chips,
    Details,
    Facts,
    Note,
    Picture,
    Small,
)
from toklab.display.text import visible_text
from toklab.features.look.explain.result import Explanation, PreToken, Step
from toklab.tokenizer.formats.huggingface.spellings import read_bytes

_FIRST_PRE_TOKENS = 3  # a terminal shows the steps of the others with --all
_HOW = {
    "BPE": "BPE joins neighbours, always the pair of the lowest rank, until no merge applies.",
    "Unigram": "Unigram takes the path whose log probabilities have the highest sum.",
    "WordPiece": "WordPiece takes the longest token that fits, from the left.",
    "WordLevel": "WordLevel looks each pre-token up.",
}
_LABELS = {
    "added": "added token",
    "start": "symbols",
    "lookup": "whole token",
    "match": "longest match",
    "fallback": "not in the vocabulary",
}

_Readable = Callable[[str], str]


class _Node(NamedTuple):
    piece: str
    rank: int | None = None
    children: tuple["_Node", ...] = ()


def invitation() -> Markup:
    """What stands under token boundaries until a word is clicked."""
    return components.muted("Click a word, or press Enter on it, to see why it is split that way.")


def outline(result: Explanation) -> Blocks:
    readable = _readable(result)
    is_unchanged = result.normalized == result.text
    stages = [
        ("Text", visible_text(result.text)),
        ("Normalised", "unchanged" if is_unchanged else visible_text(result.normalized)),
    ]
    pre_tokens = [(readable(each.text), "text", each.text) for each in result.pre_tokens]
    boxes = (_box(each, readable) for each in result.pre_tokens)
    steps = [BySurface(terminal=_block(each, readable)) for each in result.pre_tokens]
    first, rest = steps[:_FIRST_PRE_TOKENS], steps[_FIRST_PRE_TOKENS:]
    body: Blocks = [
        [Note(note, "plain") for note in result.notes],
        Facts(stages),
        Chips(pre_tokens, "Pre-tokens", most=len(pre_tokens)),
        Small(_HOW[result.model]) if result.model in _HOW else None,
        Picture(
            lambda: tag("div", boxes, class_="tl-explain-boxes"),
            instead=[first, Details("The other pre-tokens", rest) if rest else None],
        ),
    ]
    count = len(result.ids)
    stats = [(f"{count:,}", "token" if count == 1 else "tokens")]
    return Card(result.tokenizer, body, detail=result.model, stats=stats)


def _readable(result: Explanation) -> _Readable:
    r"""Byte-level spellings are shown as their text, with parts of characters as `\xNN`."""
    added = {each.text for each in result.pre_tokens if each.steps[0].action == "added"}

    def read(spelling: str) -> str:
        if not result.byte_level or spelling in added:
            return spelling
        return read_bytes(spelling).decode(errors="backslashreplace")

    return read


def _trees(steps: Sequence[Step]) -> list[_Node]:
    """BPE's tokens, each with the merges that made it. Other models have none."""
    if steps[0].action != "start":
        return []
    nodes = [_Node(piece) for piece in steps[0].pieces]
    for step in steps:
        if step.action == "merge" and step.position is not None:
            pair = slice(step.position, step.position + 2)
            nodes[pair] = [_Node(step.pieces[step.position], step.rank, tuple(nodes[pair]))]
    return nodes


def _listed_steps(steps: Sequence[Step]) -> Iterator[tuple[str, Sequence[str]]]:
    """The steps that no tree shows, each with a label. Unigram's best path comes first."""
    paths = [step for step in reversed(steps) if step.action == "path"]
    for place, path in enumerate(paths):
        yield f"{'next' if place else 'best'}, {path.score:.2f}", path.pieces
    for step in steps:
        if step.action == "match" and step.position is not None:
            yield _LABELS["match"], step.pieces[: step.position + 1]
        elif step.action not in ("start", "merge", "path"):
            yield _LABELS[step.action], step.pieces


def _ids(pre_token: PreToken) -> str:
    if not pre_token.ids:
        return "lost: the vocabulary has no token for it"
    return ("id " if len(pre_token.ids) == 1 else "ids ") + ", ".join(map(str, pre_token.ids))


def _stage(label: str, content: Markup) -> Markup:
    return join([tag("dt", label), tag("dd", content)])


def _chips(pieces: Sequence[str], readable: _Readable) -> Markup:
    drawn = (chips.chip(readable(piece), colour=n, title=piece) for n, piece in enumerate(pieces))
    return tag("div", drawn, class_="tl-chips")


def _box(pre_token: PreToken, readable: _Readable) -> Markup:
    trees = [_branch(root, readable, n) for n, root in enumerate(_trees(pre_token.steps))]
    rows = [
        _stage(label, _chips(pieces, readable)) for label, pieces in _listed_steps(pre_token.steps)
    ]
    return tag(
        "div",
        tag("ul", trees, class_="tl-explain-tree", tabindex=0) if trees else None,
        tag("dl", rows, class_="tl-explain-stages") if rows else None,
        components.muted(_ids(pre_token)),
        class_="tl-explain-box",
    )


def _branch(node: _Node, readable: _Readable, colour: int | None = None) -> Markup:
    """Only the root, which is a token of the result, has a colour."""
    kind = "explain-part" if colour is None else "text"
    label = chips.chip(readable(node.piece), colour=colour or 0, kind=kind, title=node.piece)
    if not node.children:
        return tag("li", label)
    rank = tag("small", f"rank {node.rank:,}")
    return tag("li", label, rank, tag("ul", (_branch(child, readable) for child in node.children)))


def _line(pieces: Sequence[str], readable: _Readable) -> Text:
    drawn = (
        Text(visible_text(readable(piece)), console.token_style(n))
        for n, piece in enumerate(pieces)
    )
    return Text("│").join(drawn)


def _block(pre_token: PreToken, readable: _Readable) -> RenderableType:
    title = _line(pre_token.steps[-1].pieces, readable) + Text(f"  {_ids(pre_token)}", "dim")
    lines: list[RenderableType] = [
        _twig(root, readable) for root in _trees(pre_token.steps) if root.children
    ]
    for label, pieces in _listed_steps(pre_token.steps):
        lines.append(Text(f"{label:<22}", "dim") + _line(pieces, readable))
    return Group(title, Padding(Group(*lines), (0, 0, 0, 2), expand=False))


def _twig(node: _Node, readable: _Readable) -> Tree:
    rank = "" if node.rank is None else f"  rank {node.rank:,}"
    tree = Tree(Text.assemble(visible_text(readable(node.piece)), (rank, "dim")))
    tree.children = [_twig(child, readable) for child in node.children]
    return tree
