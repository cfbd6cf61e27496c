"""The cautions that a reader needs beside a comparison's figures."""

from collections.abc import Iterator, Mapping, Sequence

from toklab.core.errors import notice
from toklab.core.messages import Message, Option
from toklab.corpus import Corpus, english_group
from toklab.corpus.training.record import training_text_warnings
from toklab.counting.totals import Totals
from toklab.display.languages import language_labels
from toklab.display.text import listed
from toklab.features.measure.compare.result import Note
from toklab.features.measure.compare.rows import MetricRow
from toklab.metrics.size import FINELY_CUT, VISIBLE
from toklab.tokenizer.tokenizer import Tokenizer

_FINELY_CUT_SHARE = 0.1
_NAMED_GROUPS = 5


def notes(
    totals: Totals, names: Mapping[int, str], rows: Sequence[MetricRow], asked_reference: str | None
) -> Iterator[Note]:
    """`names` are the tokenizers' by index, and `rows` their figures for each group."""
    groups = totals.tally.groups
    labels = language_labels(list(groups))

    def named(some: Sequence[str]) -> str:
        return listed([labels[group] for group in some], _NAMED_GROUPS)

    for message in totals.tally.log.notes:
        yield Note("corpus", message)
    if totals.job.word_rule == "icu" and (fine := _finely_cut_groups(totals)):
        from toklab.display.tables import CAUTION  # this imports rich, which is slow

        yield Note(
            "fine-words",
            f"{CAUTION} ICU cuts Tibetan and Shan into units smaller than words, so fertility is "
            f"too low for {named(fine)}. Go by premium or bytes per token there.",
            ("words", "fertility", "split_words", "single_token_words"),
            tuple(fine),
        )
    if totals.reference is not None and asked_reference is None and not english_group(groups):
        message = Message(
            "No group is named as English, so premiums are relative to "
            f"{labels[totals.reference]}. Choose another with ",
            Option("reference", python="reference="),
            ".",
        )
        yield Note("no-english", message, ("premium",))
    if single := [name for name, group in groups.items() if group.documents < 2]:
        yield Note(
            "no-interval",
            f"An interval needs two or more documents, so there is none for {named(single)}.",
            tuple(metric.name for metric in totals.job.metrics if metric.interval),
            tuple(single),
        )
    empty = (str(row.group) for row in rows if not row.words or not row.tokens)
    if undefined := list(dict.fromkeys(empty)):
        yield Note(
            "undefined",
            f"With no words or no tokens to divide by, some ratios are null for "
            f"{named(undefined)}.",
            ("fertility", "bytes_per_token", "characters_per_token", "split_words"),
            tuple(undefined),
        )
    if again := [name for index, name in names.items() if index in totals.tally.recounted]:
        yield Note(
            "recounted",
            f"A spot check found the fast path at odds with the reference for {listed(again)}"
            ", so the figures were counted again on the reference.",
        )


def training_notes(tokenizers: Sequence[Tokenizer], corpus: Corpus) -> Iterator[Note]:
    """A note, and a warning, for each tokenizer that toklab trained on this very text."""
    for message in training_text_warnings(tokenizers, corpus):
        notice(message)
        yield Note("training-text", message)


def _finely_cut_groups(totals: Totals) -> list[str]:
    # These counters read only the text, so any tokenizer's counts will do.
    counts = {group: totals.counts(0, group) for group in totals.groups}
    return [
        group
        for group, found in counts.items()
        if found[FINELY_CUT] > _FINELY_CUT_SHARE * found[VISIBLE]
    ]
