"""Whether tokens follow the syntax of source code, and what its layout costs."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

import regex

from toklab.features.measure.align.cuts import Cuts, Cutter
from toklab.features.measure.align.subject import Measure, Mismatch, Score, Subject
from toklab.features.measure.align.syntax import CATEGORIES, Leaf, Source

_INDENTATION = re.compile(r"^[ \t]+(?=\S)", re.MULTILINE)
_WHITESPACE = re.compile(r"\s+")
# The parts of a name: HTTP|Server|_|port|2.
_NAME_PART = regex.compile(r"\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{L}\p{M}--\p{Lu}]+|\p{N}+", regex.V1)
_LONGEST_EXAMPLE = 60


def score(cutter: Cutter, files: Sequence[Source]) -> Iterator[Score]:
    for file in files:
        cuts, ids = cutter.document(file.text)
        counts = Counter(files=1)
        errors_by_line: Counter[int] = Counter()  # by the offset at which the line starts
        for leaf in file.leaves:
            aligned = cuts.at(leaf.start) and cuts.at(leaf.end)
            counts["leaves"] += 1
            counts["aligned"] += aligned
            counts[leaf.category] += 1
            counts[f"aligned_{leaf.category}"] += aligned
            errors = int(not aligned)
            if leaf.category == "identifier":
                errors += _count_identifier(cuts, leaf, counts)
            if errors:
                nearby = max(leaf.start - 200, 0)  # minified code is one long line
                errors_by_line[file.text.rfind("\n", nearby, leaf.start) + 1] += errors

        unindented, counts["indented_lines"] = _INDENTATION.subn("", file.text)
        counts["indentation"] = len(ids) - len(cutter.encode(unindented))
        decoded = cutter.engine.decode(ids)
        counts["same_whitespace"] = _WHITESPACE.findall(decoded) == _WHITESPACE.findall(file.text)
        yield Score(counts, cuts, _worst_line(file, cuts, errors_by_line))


def _count_identifier(cuts: Cuts, leaf: Leaf, counts: Counter[str]) -> int:
    """Add an identifier to `counts`, and return how many of its cuts fall inside its parts."""
    tokens = cuts.count(leaf.start, leaf.end)
    inside_parts = _inside_parts(cuts.text[leaf.start : leaf.end])
    offsets = cuts.within(leaf.start, leaf.end)
    made = max(tokens - 1, len(offsets))  # a cut inside a character is a cut too
    between_parts = sum(offset - leaf.start not in inside_parts for offset in offsets)
    counts["identifier_tokens"] += tokens
    counts["identifier_cuts"] += made
    counts["cuts_between_parts"] += between_parts
    return made - between_parts


@lru_cache(maxsize=10_000)
def _inside_parts(name: str) -> frozenset[int]:
    parts = _NAME_PART.finditer(name)
    return frozenset(offset for part in parts for offset in range(part.start() + 1, part.end()))


def _worst_line(file: Source, cuts: Cuts, errors_by_line: Counter[int]) -> Mismatch | None:
    """The line with most errors, among those short enough to show."""
    for start, errors in errors_by_line.most_common():
        line = file.text[start : start + 200].partition("\n")[0]
        if 0 < len(line.strip()) <= _LONGEST_EXAMPLE:
            end = start + len(line.rstrip())
            leaves = [leaf for leaf in file.leaves if start <= leaf.start and leaf.end <= end]
            units = tuple(file.text[leaf.start : leaf.end] for leaf in leaves)
            if units:
                return Mismatch(errors, units, cuts, leaves[0].start, leaves[-1].end)
    return None


BY_CATEGORY = tuple(
    Measure(
        name=f"{category}_alignment",
        label=category.capitalize(),
        definition=f"Leaf alignment, for each {category} leaf.",
        numerator=(f"aligned_{category}",),
        denominator=(category,),
    )
    for category in CATEGORIES
)

CODE = Subject(
    name="code",
    label="Code",
    group_label="Language",
    caution=(
        "A tokenizer that cuts every character aligns every leaf, and one that drops whitespace "
        "pays nothing for indentation."
    ),
    measures=(
        Measure(
            name="leaf_alignment",
            label="Leaves aligned",
            definition="The share of syntax leaves that start and end at token boundaries.",
            numerator=("aligned",),
            denominator=("leaves",),
        ),
        Measure(
            name="tokens_per_identifier",
            label="Tokens per identifier",
            definition="How many tokens touch an identifier.",
            numerator=("identifier_tokens",),
            denominator=("identifier",),
            spec=".2f",
        ),
        Measure(
            name="identifier_cut_precision",
            label="Cuts between parts",
            definition="The share of cuts inside identifiers that follow camelCase or snake_case.",
            numerator=("cuts_between_parts",),
            denominator=("identifier_cuts",),
        ),
        Measure(
            name="indentation_cost",
            label="Tokens per indent",
            definition="The tokens that removing all indentation saves, for each indented line.",
            numerator=("indentation",),
            denominator=("indented_lines",),
            spec=".2f",
        ),
        Measure(
            name="whitespace_kept",
            label="Whitespace kept",
            definition="The share of files that decode with all their whitespace as it was.",
            numerator=("same_whitespace",),
            denominator=("files",),
            spec=".0%",
        ),
    ),
    details=BY_CATEGORY,
    totals=("files", "leaves"),
    score=score,
)
