"""Everything that decided a comparison's numbers, so that the run can be repeated."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TokenizerSignature:
    name: str
    source: str | None  # what `load` takes to get it again; None if it was made or edited
    revision: str | None
    hash: str
    family: str
    model: str
    vocabulary: int  # how many tokens it has
    engine: str  # "reference", or the fast path that counted it


@dataclass(frozen=True)
class CorpusSignature:
    name: str
    hash: str  # of the groups and their texts in order, whatever file format held them
    parallel: bool
    credit: str | None = None
    arguments: tuple[str, ...] | None = None  # what names it on a command line, if anything can


@dataclass(frozen=True)
class Signature:
    """`words`, `special`, `reference`, `seed` and `engine` are the options of `compare`."""

    toklab_version: str
    tokenizers: tuple[TokenizerSignature, ...]
    corpus: CorpusSignature
    words: str
    special: str | tuple[str, ...]
    reference: str | None
    seed: int
    engine: str
    replicates: int
    sampling: str  # "none": every metric comes from every document
    libraries: dict[str, str]  # the versions of ICU and of the tokenizers' own libraries

    def __str__(self) -> str:
        """The signature on one line, to quote beside a figure."""
        special = self.special if isinstance(self.special, str) else ",".join(self.special)
        parts = [
            f"toklab:{self.toklab_version}",
            *(
                f"tok:{t.name}{f'@{t.revision[:8]}' if t.revision else ''}#{t.hash[:8]}({t.engine})"
                for t in self.tokenizers
            ),
            f"corpus:{self.corpus.name}#{self.corpus.hash[:8]}",
            f"words:{self.words}",
            f"special:{special}",
            *([f"reference:{self.reference}"] if self.reference is not None else []),
            f"seed:{self.seed}",
            f"replicates:{self.replicates}",
            f"sampling:{self.sampling}",
            *(f"{name}:{version}" for name, version in self.libraries.items()),
        ]
        return " | ".join(parts)
