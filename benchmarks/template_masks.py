"""How many of TRL's stock chat templates get a mask, and take generation tags.

    python benchmarks/template_masks.py [FOLDER]

It needs `trl`, or a folder of .jinja files. Each template renders one turn, two turns and, if it
takes one, a tool call. A mask counts only if a trace shows all of the assistant's text inside it,
and no other message's.
"""

import sys
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import toklab
from toklab.conversations.renderer import Renderer
from toklab.conversations.template.masks import assistant_mask
from toklab.conversations.template.probes import prefix, rendered
from toklab.conversations.template.profile import profile
from toklab.features.finetune.repair.tags import CannotEdit, with_tags, without_tags


def main(folder: str | None = None) -> None:
    trl = find_spec("trl")
    if folder is None and not (trl and trl.origin):
        sys.exit("Install trl, or name a folder of templates.")
    place = Path(folder) if folder else Path(trl.origin).parent / "chat_templates"  # type: ignore
    tokenizer = toklab.load("bytes").add_special_tokens(bos_token="<s>", eos_token="</s>")
    counts: Counter[str] = Counter()
    for file in sorted(place.glob("*.jinja")):
        if file.stem.endswith("_training"):
            continue
        renderer = without_tags(Renderer(tokenizer, file.stem, file.read_text("utf-8"), {}))
        known = profile(renderer)
        one_turn = rendered(renderer, [prefix(probe.request, 2) for probe in known.probes[:1]])
        for request, whole in [*one_turn, *known.probes]:
            counts["renderings"] += 1
            counts["with a mask"] += bool(
                assistant_mask(renderer, known.rule, request, whole).spans
            )
        counts["templates"] += 1
        try:
            with_tags(renderer)
            counts["tagged"] += 1
        except CannotEdit as reason:
            print(f"{file.stem}: {reason}")
    print(", ".join(f"{count} {name}" for name, count in counts.items()))


if __name__ == "__main__":
    main(*sys.argv[1:])
