"""How often a converted SentencePiece Unigram model gives other ids than the library.

python benchmarks/conversion_drift.py
"""

from huggingface_hub import hf_hub_download
from sentencepiece import SentencePieceProcessor

import toklab
from toklab.tokenizer.probes import awkward_texts

MODELS = [
    ("google-t5/t5-small", "spiece.model"),
    ("FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model"),
]


def main() -> None:
    udhr = [line for document in toklab.udhr("all") for line in document.text.split("\n")]
    for repo, name in MODELS:
        tok = toklab.load(SentencePieceProcessor(model_file=hf_hub_download(repo, name)))
        converted = tok.to_transformers()
        for kind, texts in {"UDHR lines": udhr, "awkward texts": awkward_texts()}.items():
            found = converted(texts, add_special_tokens=False)["input_ids"]
            differing = sum(ids != tok.encode(t) for t, ids in zip(texts, found, strict=True))
            print(f"{repo}: {differing:,} of {len(texts):,} {kind}")


if __name__ == "__main__":
    main()
