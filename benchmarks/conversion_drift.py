"""How often a converted SentencePiece Unigram model gives other ids than the library.

python benchmarks/conversion_drift.py CORPUS...
"""

import sys
from pathlib import Path

from huggingface_hub import hf_hub_download
from sentencepiece import SentencePieceProcessor

import toklab

MODELS = [
    ("google-t5/t5-small", "spiece.model"),
    ("FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model"),
]


def main(paths: list[str]) -> None:
    lines = [document.text for document in toklab.read_corpus([Path(path) for path in paths])]
    for repo, name in MODELS:
        tok = toklab.load(SentencePieceProcessor(model_file=hf_hub_download(repo, name)))
        converted = tok.to_transformers()(lines, add_special_tokens=False)["input_ids"]
        differing = sum(ids != tok.encode(line) for line, ids in zip(lines, converted, strict=True))
        print(f"{repo}: {differing:,} of {len(lines):,} lines ({differing / len(lines):.3%})")


if __name__ == "__main__":
    main(sys.argv[1:])
