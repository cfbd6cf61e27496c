"""Check with PyTorch that an extended model loads in transformers and keeps its old logits.

    python benchmarks/embedding_check.py CORPUS [MODEL]

toklab itself needs no PyTorch, so run this where both are installed. It exits with 1 on a fault.
"""

import sys
import tempfile
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import toklab

PROMPTS = [
    "The quick brown fox jumps over the lazy dog.",
    "def fibonacci(n):\n    return n if n < 2 else",
    "Все люди рождаются свободными и равными в своем достоинстве и правах.",
]
TOLERANCE = 1e-3  # a wider matrix may be summed in another order


def main(corpus: str, source: str = "HuggingFaceTB/SmolLM2-135M-Instruct") -> bool:
    base = toklab.load(source)
    extended = toklab.extend(base, Path(corpus), new_tokens=2000)
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        print(toklab.resize_embeddings(source, extended, folder))
        old = AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
        new, loading = AutoModelForCausalLM.from_pretrained(
            folder, dtype=torch.float32, output_loading_info=True
        )
        faults = {kind: names for kind, names in loading.items() if names}
        difference = 0.0
        for prompt in PROMPTS:
            ids = torch.tensor([base.encode(prompt)])
            before, after = old(ids).logits, new(ids).logits[..., : base.vocab_size]
            difference = max(difference, (before - after).abs().max().item())
        ids = AutoTokenizer.from_pretrained(folder)(PROMPTS[-1], return_tensors="pt").input_ids
        logits = new(ids).logits
    new_ids, finite = int((ids >= base.vocab_size).sum()), bool(logits.isfinite().all())
    print(
        f"torch {torch.__version__}; missing, unexpected or mismatched weights: {faults or 'none'}"
    )
    print(f"largest change in an old token's logit, over {len(PROMPTS)} prompts: {difference:g}")
    print(f"a prompt with {new_ids} new ids gives {logits.shape[-1]:,} logits, finite: {finite}")
    wide = logits.shape[-1] == extended.vocab_size
    return not faults and difference <= TOLERANCE and finite and wide


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    sys.exit(0 if main(*sys.argv[1:]) else 1)
