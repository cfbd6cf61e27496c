"""How often a converted SentencePiece Unigram model gives other ids than the library.

python benchmarks/conversion_drift.py
"""

from huggingface_hub import hf_hub_download
from sentencepiece import SentencePieceProcessor

import toklab

MODELS = [
    ("google-t5/t5-small", "spiece.model"),
    ("FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model"),
]


def main() -> None:
    lines = [line for document in toklab.udhr("all") for line in document.text.split("\n")]
    for repo, name in MODELS:
        tok = toklab.load(SentencePieceProcessor(model_file=hf_hub_download(repo, name)))
        converted = tok.to_transformers()(lines, add_special_tokens=False)["input_ids"]
        differing = sum(ids != tok.encode(line) for line, ids in zip(lines, converted, strict=True))
        print(f"{repo}: {differing:,} of {len(lines):,} lines ({differing / len(lines):.3%})")


if __name__ == "__main__":
    main()
