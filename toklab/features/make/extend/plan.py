"""How many tokens to add: the held-out saving at each number, from one training."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from toklab.core.errors import ToklabError
from toklab.core.messages import Option
from toklab.core.progress import Advance, Progress, tracking
from toklab.corpus import Corpus, CorpusSource, subset
from toklab.corpus.training.arguments import check_count, check_sizes
from toklab.corpus.training.holdout import Split, hold_out, rereadable
from toklab.corpus.training.passages import TrainingText
from toklab.counting.totals import count_corpus
from toklab.features.make.extend.extend import Extender, Learnt
from toklab.features.make.extend.languages import learnt_groups
from toklab.features.make.extend.pretokens import marks_would_help, with_marks_joined, word_splitter
from toklab.features.make.extend.result import ExtensionPlan, PlanPoint
from toklab.features.make.train.words import count_words
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine
from toklab.tokenizer.formats.huggingface.vocabulary import as_hugging_face
from toklab.tokenizer.internals import engine_of, origin_of
from toklab.tokenizer.loading.sources import TokenizerSource, load
from toklab.tokenizer.tokenizer import Tokenizer

SIZES = (32, 64, 125, 250, 500, 1_000, 2_000, 4_000, 8_000, 16_000, 32_000)
_ENOUGH = 0.95
_WIDTHS = ("hidden_size", "n_embd", "d_model")


def plan_extension(
    tokenizer: TokenizerSource,
    corpus: CorpusSource,
    *,
    sizes: Iterable[int] | None = None,
    held_out: CorpusSource | None = None,
    min_frequency: int = 2,
    join_marks: bool = False,
    width: int | None = None,
    progress: Progress = True,
) -> ExtensionPlan:
    """The tokens that `extend` saves for each number of new tokens, from one training.

    Args:
        tokenizer: The BPE tokenizer to extend.
        corpus: The text to learn from.
        sizes: The numbers of new tokens to measure; by default doublings up to 32,000.
        held_out: The text to measure on; by default a tenth of `corpus`. Of several groups, only
            those in the languages of `corpus` count.
        min_frequency: As in `extend`.
        join_marks: As in `extend`.
        width: The model's hidden size, for the count of new parameters. By default it comes from
            the `config.json` beside the tokenizer.
        progress: True for a bar, False for none, or a callback that may raise to cancel.

    >>> plan = plan_extension("bytes", ["low lower lowest"], held_out=["slow"], sizes=[1, 2])
    >>> [point.tokens for point in plan.points], plan.floor
    ([4, 3, 2], 1)
    """
    extender = Extender(load(tokenizer), min_frequency, join_marks)
    wanted = check_sizes(SIZES if sizes is None else sizes)
    if width is not None:
        width = check_count(Option("width"), width, 1)
    with rereadable(corpus, held_out) as (source, given), tracking(progress, "Planning") as advance:
        split = hold_out(source, given, advance)
        learnt = extender.learn(split.train, wanted[-1], advance)
        return measure_extension(extender, learnt, split, wanted, advance, width)


def sizes_up_to(new_tokens: int) -> list[int]:
    return [size for size in SIZES if size < new_tokens] + [new_tokens]


def measure_extension(
    extender: Extender,
    learnt: Learnt,
    split: Split,
    sizes: Sequence[int],
    advance: Advance,
    width: int | None = None,
) -> ExtensionPlan:
    """`learnt` comes from `split.train`. A smaller extension is the start of it."""
    base, largest = extender.base, extender.tokenizer(learnt)
    groups, others = learnt_groups(split.train, split.test)
    corpus, description = split.test, split.description
    if others:  # they would dilute the saving
        corpus = subset(corpus, lambda document: document.group in groups)
        description = f"{', '.join(groups)} of {description}"
    totals = count_corpus([base, largest], corpus, id_counts=True, progress=advance)
    for index, message in totals.failures.items():
        raise ToklabError(f"{[base, largest][index].name}: ", message)
    tokens = _tokens_at_each_size(
        as_hugging_face(engine_of(largest)), learnt, totals.id_counts(1).tolist()
    )
    tokens[0] = totals.tokens(0)  # the base's own pattern may differ
    gained = len(tokens) - 1
    width = width or _model_width(base)
    points = tuple(
        PlanPoint(
            new_tokens=size,
            tokens=tokens[size],
            saved=1 - tokens[size] / tokens[0] if tokens[0] else 0.0,
            parameters=size * width if width else None,
        )
        for size in sorted({0, *(min(size, gained) for size in sizes)})
    )
    floor, lower_floor = _floors(extender.engine, corpus)
    best = max(point.saved for point in points)
    return ExtensionPlan(
        tokenizer=base.name,
        held_out=description,
        width=width,
        points=points,
        floor=floor,
        floor_with_join_marks=lower_floor,
        enough=next(point.new_tokens for point in points if point.saved >= _ENOUGH * best),
        exhausted=gained < max(sizes),
        groups=tuple(groups),
    )


def _model_width(tok: Tokenizer) -> int | None:
    """From the `config.json` beside an unedited tokenizer, if there is one that says."""
    folder = origin_of(tok).folder
    if folder is None:
        return None
    try:
        config = json.loads((folder / "config.json").read_bytes())
        config = config.get("text_config") or config
        return next((config[key] for key in _WIDTHS if isinstance(config.get(key), int)), None)
    except (OSError, ValueError, AttributeError):
        return None


def _tokens_at_each_size(engine: HuggingFaceEngine, learnt: Learnt, uses: list[int]) -> list[int]:
    """The cost of a text with 0, 1, 2, … new tokens, given its id counts with all of them.

    Taking away the last token turns each use of it into a use of each of its two parts.
    """
    id_of: Any = engine.token_id
    tokens = [sum(uses)]
    for token in reversed(learnt.tokens):
        token_id = id_of(token)
        if token in learnt.merges:
            for part in learnt.merges[token]:
                uses[id_of(part)] += uses[token_id]
            replaced_by = 2
        else:  # a new character, which was its bytes, or unknown
            replaced_by = len(token.encode()) if engine.notation.byte_fallback else 1
        tokens.append(tokens[-1] + (replaced_by - 1) * uses[token_id])
    return tokens[::-1]


def _floors(engine: HuggingFaceEngine, corpus: Corpus) -> tuple[int, int | None]:
    """The pre-tokens of the corpus, and those with marks joined if that makes a difference."""

    def pre_tokens(each: HuggingFaceEngine) -> Mapping[str, int]:
        text = TrainingText(corpus, each.special_tokens)
        return count_words(text, word_splitter(each), each.skeleton.normalizer)

    counts = pre_tokens(engine)
    floor = sum(counts.values())
    if not marks_would_help(engine, counts):
        return floor, None
    return floor, sum(pre_tokens(with_marks_joined(engine)).values())
