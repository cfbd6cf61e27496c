"""Check that other loaders give a written tokenizer's ids, and say what the conversion changed."""

from collections.abc import Mapping, Sequence
from typing import Any

from toklab.core.errors import ToklabError
from toklab.core.findings import Finding
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.parts import Parts
from toklab.tokenizer.probes import PROBES, awkward_texts
from toklab.tokenizer.saving.config import MOST_LISTED

_SAMPLED_MARKERS = 200
_SAMPLED_TOKENS = 4000
_TOKENS_A_TEXT = 8
# A converted Unigram model differs on a line in a thousand at most. This many means a fault.
_MOST_DRIFT = 0.05


class IdCheck:
    """Test texts for one engine, and the ids that every loader must give for them."""

    def __init__(self, engine: Engine) -> None:
        self.texts = _test_texts(engine)
        self._expected = engine.encode_batch(self.texts)
        self._engine = engine
        self._may_drift = not engine.converts_exactly

    def encoded_by(self, reopened: Engine) -> list[list[int]]:
        """The ids that another engine gives. One with the very same file need not be asked."""
        is_same = reopened.fingerprint == self._engine.fingerprint
        return self._expected if is_same else reopened.encode_batch(self.texts)

    def read_by(self, opened: Any) -> list[list[int]]:
        """The ids that a transformers tokenizer gives."""
        return opened(self.texts, add_special_tokens=False, verbose=False)["input_ids"]

    def differences(self, found: Sequence[list[int]]) -> list[str]:
        """One line for each text whose ids are wrong."""
        return [
            f"{text!r} gives {expected} here and {ids} there"
            for text, expected, ids in zip(self.texts, self._expected, found, strict=True)
            if ids != expected
        ]

    def require(self, readings: Mapping[str, list[list[int]]], refusal: str) -> list[Finding]:
        """Raise if a loader's ids are wrong. Where some drift is expected, report how much."""
        total = len(self.texts)
        allowed = _MOST_DRIFT * total if self._may_drift else 0
        wrong: list[str] = []
        for loader, found in readings.items():
            wrong = self.differences(found)
            if len(wrong) > allowed:
                raise ToklabError(
                    f"{refusal}, because {loader} would give other ids for "
                    f"{len(wrong):,} of {total:,} test texts: {wrong[0]}."
                )
        return [_drift(wrong, total)] if self._may_drift else []


def require_roles(opened: Any, parts: Parts, refusal: str) -> None:
    """Raise if a transformers tokenizer has another id for any role."""
    for role, text in parts.settings.roles.items():
        found = opened.convert_tokens_to_ids(str(getattr(opened, role)))
        if found != parts.engine.special_tokens[text]:
            raise ToklabError(f"{refusal}, because its {role} {text!r} was lost.")


def export_findings(parts: Parts) -> list[Finding]:
    """What transformers gets that differs from the tokenizer: names lost, and tokens added."""
    exported = parts.exported.engine
    findings = []
    if len(exported.special_ids) < len(exported.special_tokens):
        findings += [finding for finding in exported.findings if finding.code == "duplicate-id"]
    unlisted = (
        len(exported.special_ids) - len(set(parts.exported.settings.roles.values())) - MOST_LISTED
    )
    if unlisted > 0:
        findings.append(
            Finding(
                "unlisted-special-tokens",
                "info",
                f"transformers encodes and skips every special token, but its all_special_tokens "
                f"leaves out the last {unlisted:,}, because so long a list takes minutes to load.",
                remedy="Read them from the tokenizer's added_tokens_decoder.",
            )
        )
    size = parts.engine.size
    if added := [text for text, token_id in exported.special_tokens.items() if token_id >= size]:
        findings.append(
            Finding(
                "default-roles",
                "warning",
                f"For transformers, {', '.join(added)} were added to fill vacant roles. The "
                f"embedding matrix needs {exported.size:,} rows, not {size:,}.",
                f"{added[0]!r} encodes as {exported.encode(added[0])}",
                "To choose them yourself, set bos_token, eos_token, unk_token and pad_token first.",
            )
        )
    return findings


def _test_texts(engine: Engine) -> list[str]:
    """Awkward texts, added tokens in context, and text spelt from the vocabulary itself."""
    named = {**engine.added_tokens, **engine.special_tokens}
    first_names = list({token_id: text for text, token_id in reversed(named.items())}.values())
    markers = first_names[:: len(first_names) // _SAMPLED_MARKERS + 1] + first_names[-5:]
    ids = engine.ids[:: len(engine.ids) // _SAMPLED_TOKENS + 1]
    pieces = [engine.piece(token_id) for token_id in ids if token_id not in engine.special_ids]
    stride = len(pieces) // _TOKENS_A_TEXT + 1
    return [
        *PROBES,
        *([] if engine.converts_exactly else awkward_texts()),  # marks and ties, where drift shows
        *(f"{marker}one {marker} two{marker}\n" for marker in markers),
        *(b"".join(pieces[start::stride]).decode(errors="ignore") for start in range(stride)),
    ]


def _drift(wrong: list[str], total: int) -> Finding:
    return Finding(
        "conversion-drift",
        "warning" if wrong else "info",
        "A tokenizer.json cannot hold a SentencePiece Unigram model exactly: the two libraries "
        "break score ties differently, and differ on some runs of combining marks. Ids differed "
        f"on {len(wrong):,} of {total:,} awkward test texts.",
        min(wrong, key=len, default=""),
        "Where every id must match, use the .model file itself.",
    )
