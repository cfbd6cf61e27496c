"""Everything that decided a comparison's numbers, so that the run can be repeated."""

from dataclasses import dataclass, field

from toklab.core.results import PATHS, RETIRED


@dataclass(frozen=True)
class TokenizerSignature:
    name: str
    # What `load` takes to get it again; None if it was made or edited.
    source: str | None = field(metadata=PATHS)
    revision: str | None
    hash: str
    family: str
    model: str
    vocabulary: int  # its `vocab_size`
    engine: str  # "reference", or the fast path that counted it


@dataclass(frozen=True)
class CorpusSignature:
    name: str = field(metadata=PATHS)
    hash: str  # of the groups and their texts in order, whatever file format held them
    parallel: bool
    credit: str | None = None
    # What names it on a command line, if anything can.
    arguments: tuple[str, ...] | None = field(default=None, metadata=PATHS)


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
    libraries: dict[str, str]  # the versions of ICU and of the tokenizers' own libraries
    sampling: str | None = field(default=None, metadata=RETIRED)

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
            *(f"{name}:{version}" for name, version in self.libraries.items()),
        ]
        return " | ".join(parts)
