"""Everything worth knowing about several tokenizers on one corpus, as one result."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from toklab.conversations.sandbox.processes import warm_up
from toklab.core import rates
from toklab.core.errors import ToklabError, message_of
from toklab.core.findings import Failure
from toklab.core.progress import Progress, tracking
from toklab.core.rates import Rate
from toklab.core.results import Result
from toklab.core.sharing import short_paths
from toklab.core.tokens import well_formed
from toklab.corpus import CorpusSource
from toklab.features.finetune.audit.audit import audit
from toklab.features.finetune.chat.chat import chat
from toklab.features.finetune.special.special import special_tokens
from toklab.features.look.boundaries.show import show
from toklab.features.measure.align.align import CodeSource, MorphemeSource, align_readable
from toklab.features.measure.align.result import AlignmentScores
from toklab.features.measure.compare.compare import compare
from toklab.features.measure.compare.result import Comparison
from toklab.features.measure.compare.verdict import verdict
from toklab.features.measure.overlap.overlap import overlap
from toklab.features.report.cost import by_price, costs
from toklab.features.report.result import Example, Report
from toklab.tokenizer.loading.sources import TokenizerSources, load_all
from toklab.tokenizer.tokenizer import Tokenizer

_Part = TypeVar("_Part", bound=Result)

_SAMPLE = "Don't re-tokenize 1234567 naïve cafés 🐮\n    return x_0 + 1"
_CONVERSATION = (
    {"role": "user", "content": "Name a tall animal."},
    {"role": "assistant", "content": "The giraffe."},
)
_EXCERPTS = 2
_EXCERPT_LENGTH = 72


def report(
    tokenizers: TokenizerSources | Comparison | Report,
    corpus: CorpusSource | None = None,
    *,
    price: Rate = None,
    window: Rate = None,
    title: str | None = None,
    texts: str | Iterable[str] | None = None,
    morphemes: MorphemeSource | None = None,
    code: CodeSource | None = None,
    comparison: Comparison | None = None,
    alignment: AlignmentScores | None = None,
    progress: Progress = True,
    **options: Any,
) -> Report:
    """Compare tokenizers, look inside each, and say what that shows. `save` writes it as a page.

    Args:
        tokenizers: As for `compare`. A saved Comparison or Report is drawn again with no
            tokenizer, and takes only a price, a window and a title.
        corpus: As for `compare`.
        price: Of a million tokens, in any currency: one number, or `{tokenizer: number}`. It may
            be text, such as "2,50" or "$2.50/M".
        window: The context length in tokens, likewise, such as "128k".
        title: The heading of the page.
        texts: Show the token boundaries of these, in place of a sample and two documents.
        morphemes: As for `align`. A file that cannot be read is listed in `failures`.
        code: Likewise. Numbers are always measured.
        comparison: One of the same tokenizers, which spares counting again.
        alignment: One of the same tokenizers, which spares measuring it again.
        progress: False, or a function of the work done and the total, which cancels by raising.
        options: Those of `compare`.

    >>> report("bytes", ["a cat"], window=1000).costs.window_words[0].item()
    400.0
    """
    if isinstance(tokenizers, Result):
        if corpus is not None or options or texts is not None or morphemes or code:
            raise ToklabError(
                "A saved result is not counted again, so it takes only a price, a window and a "
                "title. For anything else, name the tokenizers."
            )
        return _with_costs(_as_report(tokenizers), price, window, title)
    loaded, failures = load_all(tokenizers)
    if any(tok.chat_template for tok in loaded):
        warm_up()
    names = [tok.name for tok in loaded] + [failure.tokenizer for failure in failures]
    price, window = rates.prices(price, names), rates.windows(window, names)
    if texts is not None:
        texts = list(map(well_formed, [texts] if isinstance(texts, str) else texts))
    if alignment is None:
        seed = comparison.signature.seed if comparison else options.get("seed", 0)
        alignment = align_readable(loaded, morphemes, code, seed=seed, progress=progress)
    if comparison is None:
        comparison = compare(loaded, corpus, progress=progress, **options)
    elif not set(comparison.tokenizers) <= set(names):
        raise ToklabError(
            f"The comparison is of {', '.join(comparison.tokenizers)}, not of {', '.join(names)}. "
            "Give the same tokenizers, or leave it out."
        )
    failures = tuple(dict.fromkeys(failures + comparison.failures + alignment.failures))
    counted = [tok for tok in loaded if tok.name in comparison.tokenizers]
    whole = _with_parts(
        _as_report(replace(comparison, failures=failures)), counted, texts, progress
    )
    whole = replace(whole, alignment=alignment, aligned_files=_typed(morphemes, code))
    return _with_costs(whole, price, window, title)


def _typed(morphemes: Any, code: Any) -> tuple[tuple[str, str], ...]:
    """The options of a command line that name the same files."""
    options = []
    for flag, given in (("--morphemes", morphemes), ("--code", code)):
        paths = given.values() if flag == "--morphemes" and isinstance(given, Mapping) else given
        if isinstance(paths, str | os.PathLike):
            paths = [paths]
        if isinstance(paths, Collection) and not isinstance(paths, Mapping):
            options += [(flag, os.fspath(path)) for path in paths]
    return tuple(options)


def _as_report(result: Result) -> Report:
    if isinstance(result, Report):
        return result
    if not isinstance(result, Comparison):
        raise ToklabError(
            f"A report cannot be made from a result of the kind {result._kind!r}. Give tokenizers, "
            "a comparison or a report."
        )
    title = f"Tokenizers compared on {short_paths(result.signature.corpus.name)}"
    return Report(title, verdict(result), result, failures=result.failures)


def _with_costs(found: Report, price: Rate, window: Rate, title: str | None) -> Report:
    """A price, window or title that is given replaces the report's own."""
    names = [*found.comparison.tokenizers, *(f.tokenizer for f in found.comparison.failures)]
    rows = found.cost_rows
    prices = {row.tokenizer: row.price for row in rows if row.price is not None}
    windows = {row.tokenizer: float(row.window) for row in rows if row.window is not None}
    prices |= rates.prices(price, names)
    windows |= rates.windows(window, names)
    overall, *details = verdict(found.comparison)
    return replace(
        found,
        title=well_formed(title) if title else found.title,
        verdict=(overall, *by_price(found.comparison, prices), *details),
        cost_rows=costs(found.comparison, prices, windows),
    )


def _with_parts(
    found: Report, toks: Sequence[Tokenizer], texts: Sequence[str] | None, progress: Progress
) -> Report:
    """Add the parts that need the tokenizers. One that fails is reported, and the rest go on."""
    failures, special = list(found.failures), found.comparison.signature.special
    shown: list[tuple[str | None, str, str]] = [(None, "", text) for text in texts or ()]
    if texts is None:
        shown = [(None, "", _SAMPLE), *_excerpts(found.comparison)]
    templated = [tok for tok in toks if tok.chat_template]
    steps, done = len(shown) + 4, 0

    def attempt(label: str, wanted: object, make: Callable[[], _Part]) -> _Part | None:
        nonlocal done
        advance(done, steps)
        done += 1
        try:
            part = make() if wanted else None
        except ToklabError as error:
            failures.append(Failure(label, message_of(error)))
            return None
        failures.extend(getattr(part, "failures", ()))
        return part

    with tracking(progress, "Inspecting", unit=" steps") as advance:
        examples = []
        for group, place, text in shown:
            # A typed example is read as `show` reads it, and a document as it was counted.
            policy = "parse" if group is None else special
            cut = attempt("Boundaries", text, partial(show, toks, text, special=policy))
            if cut is not None:
                examples.append(Example(group, cut, place, found.comparison.quotable))
        return replace(
            found,
            examples=tuple(examples),
            overlap=attempt("Overlap", toks[1:], lambda: overlap(toks, progress=False)),
            special=attempt("Special tokens", True, lambda: special_tokens(toks)),
            chat=attempt("Chat templates", templated, lambda: chat(templated, _CONVERSATION)),
            audit=attempt(
                "Audit", True, lambda: replace(audit(toks, progress=False), special=None)
            ),
            failures=tuple(dict.fromkeys(failures)),
            texts=None if texts is None else tuple(texts),
        )


def _excerpts(comparison: Comparison) -> list[tuple[str, str, str]]:
    """The group, place and start of the documents that differ most, from different groups."""
    starts: dict[str, tuple[str, str, str]] = {}
    for example in sorted(comparison.examples, key=lambda found: -_spread(found.tokens)):
        start = example.text[:_EXCERPT_LENGTH]
        if start != example.text and " " in start[_EXCERPT_LENGTH // 2 :]:
            start = start.rpartition(" ")[0]
        starts.setdefault(example.group, (example.group, example.place, start))
    return list(starts.values())[:_EXCERPTS]


def _spread(tokens: Mapping[str, int]) -> int:
    return max(tokens.values()) - min(tokens.values())
