"""What a repair makes of every stock chat template, checked with transformers' own mask.

    python benchmarks/template_masks.py [FOLDER ...]

Without a folder of .jinja files, such as llama.cpp's models/templates, it takes TRL's. Each
template renders one turn, two turns and, if it takes one, a tool call.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import toklab
from toklab.conversations.renderer import Renderers
from toklab.conversations.template.probes import prefix
from toklab.conversations.template.profile import profile

# MiniMax's stop token looks like no marker, so only its own tokenizer would show that it is one.
BASE = toklab.load("bytes").add_special_tokens(["[e~["], bos_token="<s>", eos_token="</s>")
REPORTED = ("last-reply-not-closed", "generation-prompt-ignored", "schema-dropped")


def traits(source: str) -> Iterator[tuple[str, bool]]:
    original = Renderers.choose(BASE, source, {}).default
    assert original is not None
    probes = profile(original).probes
    yield "render a conversation", bool(probes)
    if not probes:
        return
    found = {finding.code for finding in toklab.audit(BASE, template=source).findings}
    yield from ((f"are free of {code} as they come", code not in found) for code in REPORTED)

    fixed = toklab.repair(BASE, template=source)
    remains = {finding.code for finding in fixed.findings}
    yield from ((f"are free of {code} once repaired", code not in remains) for code in REPORTED[:2])
    yield "have generation tags", "assistant_only_loss" in fixed.settings
    theirs = fixed.tokenizer.to_transformers()
    requests = [prefix(probes[0].request, 2), *(probe.request for probe in probes)]
    stops = masks = keeps = True
    for messages, tools, *_ in requests:
        output = theirs.apply_chat_template(messages, tools, return_assistant_tokens_mask=True)
        pairs = zip(output["input_ids"], output["assistant_masks"], strict=True)
        trained = theirs.decode([token_id for token_id, bit in pairs if bit])
        stops &= trained.rstrip().endswith(fixed.stop_tokens)
        masks &= "Yes please" in trained and not any(
            t in trained for t in ("Tea?", "Milk?", "Four")
        )
        before = theirs.apply_chat_template(messages, tools, chat_template=source, tokenize=False)
        keeps &= theirs.decode(output["input_ids"]) == before
    yield "train the replies, and no question or result", masks
    yield "train a stop token after the last reply", stops
    yield "keep their text", keeps


def main(*folders: str) -> None:
    trl = find_spec("trl")
    if not folders and not (trl and trl.origin):
        sys.exit("Install trl, or name a folder of templates.")
    for folder in folders or [Path(trl.origin).parent / "chat_templates"]:  # type: ignore
        files = sorted(Path(folder).glob("*.jinja"))
        files = [file for file in files if not file.stem.endswith("_training")]
        counts: Counter[str] = Counter()
        others: dict[str, list[str]] = {}
        for file in files:
            for trait, holds in traits(file.read_text("utf-8")):
                counts[trait] += holds
                others.setdefault(trait, []).extend([] if holds else [file.stem])
        print(f"{len(files)} templates in {folder}")
        for trait, count in counts.items():
            print(f"{count:5} {trait}" + f"; not {', '.join(others[trait])}" * bool(others[trait]))


if __name__ == "__main__":
    main(*sys.argv[1:])
