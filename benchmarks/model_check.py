"""Bits per byte of SmolLM2 before and after 2,000 new tokens, with no fine-tuning.

python benchmarks/model_check.py TRAINING_TEXT HELD_OUT_TEXT ...
"""

import sys
import tempfile
from pathlib import Path

import toklab
from toklab.features.make.embeddings.evaluation import check_model

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def main(training: str, *held_out: str) -> None:
    extended = toklab.extend(MODEL, Path(training), new_tokens=2000)
    with tempfile.TemporaryDirectory() as folder:
        toklab.resize_embeddings(MODEL, extended, folder)
        print(check_model(MODEL, folder, list(map(Path, held_out))).table.to_string())


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
