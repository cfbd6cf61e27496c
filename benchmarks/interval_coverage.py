"""How often do the 95% intervals hold the true value?

The whole of a real corpus is the population, so the truth is known. Each trial draws documents
from it with replacement. A metric's trial runs `compare`. A difference needs only each document's
tokens, which are counted once, so it gets more trials and every pair of five tokenizers.

    python benchmarks/interval_coverage.py FLORES_DEV_FOLDER HANDBOOK_JSONL [--trials 400]
"""

import argparse
import random
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np

import toklab
from toklab.counting.intervals.ratios import paired_ratio

SIZES = (5, 10, 30, 100)
LANGUAGES = ("eng_Latn", "deu_Latn", "hin_Deva", "tha_Thai")
TOKENIZERS = (
    "tiktoken:o200k_base",
    "tiktoken:cl100k_base",
    "openai-community/gpt2",
    "FacebookAI/xlm-roberta-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
)
DIFFERENCE_TRIALS = 1000


def figures(result):
    """Each figure of interest as (value, low, high)."""
    whole, last = result.summary_rows[0], result.rows(result.groups[-1])[0]
    found = {"fertility": (whole.fertility, whole.fertility_low, whole.fertility_high)}
    if whole.gini is not None:
        found["premium"] = (last.premium, last.premium_low, last.premium_high)
        found["gini"] = (whole.gini, whole.gini_low, whole.gini_high)
    return found


def coverage(tokenizers, population, size, trials, chance):
    parallel = len(population) > 1
    length = len(next(iter(population.values())))
    truth = figures(toklab.compare(tokenizers, population, parallel=parallel, progress=False))
    held = Counter()
    for trial in range(trials):
        lines = chance.choices(range(length), k=size)
        sample = {group: [texts[line] for line in lines] for group, texts in population.items()}
        result = toklab.compare(tokenizers, sample, parallel=parallel, seed=trial, progress=False)
        for name, (_, low, high) in figures(result).items():
            held[name] += low <= truth[name][0] <= high
    return ", ".join(f"{name} {count / trials:.0%}" for name, count in held.items())


def difference_coverage(tokens, size):
    """The lowest and the highest coverage among the pairs. `tokens` has a row a tokenizer."""
    samples = np.random.default_rng(size).integers(tokens.shape[1], size=(DIFFERENCE_TRIALS, size))
    shares = []
    for ours, theirs in combinations(tokens, 2):
        truth = ours.sum() / theirs.sum()
        tests = (paired_ratio(ours[sample], theirs[sample]) for sample in samples)
        shares.append(np.mean([test.low <= truth <= test.high for test in tests]))
    return f"difference {min(shares):.1%} to {max(shares):.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flores", type=Path)
    parser.add_argument("handbook", type=Path)
    parser.add_argument("--trials", type=int, default=400, help="For the metrics; 0 skips them.")
    arguments = parser.parse_args()

    tokenizers = list(map(toklab.load, TOKENIZERS))
    files = [file for file in arguments.flores.iterdir() if file.name.startswith(LANGUAGES)]
    flores = {file.stem: file.read_text("utf-8").splitlines() for file in sorted(files)}
    chapters = [document.text for document in toklab.read_corpus(arguments.handbook)]
    populations = {"FLORES sentences": flores, "Handbook pages": {"pages": chapters[::3]}}
    for name, population in populations.items():
        counts = [
            [
                [len(tok.encode(text, special="text")) for text in texts]
                for texts in population.values()
            ]
            for tok in tokenizers
        ]
        tokens = np.sum(counts, axis=1)  # the translations of a document count as one
        for size in SIZES:
            found = [difference_coverage(tokens, size)]
            if trials := arguments.trials:
                found.append(
                    coverage(tokenizers[:1], population, size, trials, random.Random(size))
                )
            print(f"{name}, {size} documents: {', '.join(found)}", flush=True)


if __name__ == "__main__":
    main()
