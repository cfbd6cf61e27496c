"""The BPE learner against that of `tokenizers`, and what parity, superword tokens and the
bound on Unigram's words cost and give.

python benchmarks/train_options.py DATA    # the folder with flores/ and debian-handbook.jsonl.xz
"""

import random
import sys
import time
from pathlib import Path

import tokenizers

import toklab
from toklab.features.make.train.pipeline import TextRules


def timed(corpus, **options):
    started = time.process_time()
    tok = toklab.train(corpus, progress=False, **options)
    return tok, time.process_time() - started


def against_the_library(data: Path) -> None:
    """Both learners get the same pre-tokenizer, lines and size, and meet unseen lines."""
    for file in sorted((data / "flores/dev").glob("*.txt")):
        unseen = (data / "flores/devtest" / file.name).read_text("utf-8").splitlines()
        lines = file.read_text("utf-8").splitlines()
        ratios = []
        for size in (1000, 4000):
            ours, _ = timed(lines, model="bpe", vocab_size=size, special_tokens=[])
            theirs = tokenizers.Tokenizer(tokenizers.models.BPE())
            TextRules("bpe").install(theirs)
            alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
            trainer = tokenizers.trainers.BpeTrainer(
                vocab_size=size, min_frequency=2, initial_alphabet=alphabet, show_progress=False
            )
            theirs.train_from_iterator(lines, trainer)
            tokens = sum(len(ours.encode(line)) for line in unseen)
            ratios.append(f"{tokens / sum(map(len, theirs.encode_batch(unseen))) - 1:+.1%}")
        print(f"{file.stem}: {' and '.join(ratios)} tokens at 1,000 and 4,000")


def parity(data: Path) -> None:
    for objective in ("frequency", "parity"):
        tok, seconds = timed(data / "flores/dev", model="bpe", vocab_size=8000, objective=objective)
        costs = toklab.compare(tok, data / "flores/devtest", progress=False).by_group.tokens
        spread = costs.max() / costs.min()
        print(f"{objective}: {costs.sum():,} tokens, spread {spread:.3f}, {seconds:.1f} CPU s")


def superwords(data: Path) -> None:
    texts = [document.text for document in toklab.read_corpus(data / "debian-handbook.jsonl.xz")]
    learn, held_out = [text for n, text in enumerate(texts) if n % 10], texts[::10]
    tokens = []
    for share in (0, 0.2):
        tok, seconds = timed(learn, model="bpe", vocab_size=64_000, superwords=share)
        tokens.append(sum(len(tok.encode(text)) for text in held_out))
        print(f"superwords {share}: {tokens[-1]:,} tokens, {seconds:.0f} CPU s")
    print(f"{1 - tokens[1] / tokens[0]:.1%} fewer")


def unigram() -> None:
    chance = random.Random(0)
    seconds = []
    for length in (20_000, 200_000):
        text = "".join(chance.choices("acgt", k=length))
        seconds.append(timed([text], model="unigram", vocab_size=500)[1])
    print(f"Unigram on an unbroken string ten times as long: {seconds[1] / seconds[0]:.0f}×")


if __name__ == "__main__":
    toklab.train(["warm up"] * 2)
    against_the_library(Path(sys.argv[1]))
    unigram()
    parity(Path(sys.argv[1]))
    superwords(Path(sys.argv[1]))
