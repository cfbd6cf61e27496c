"""The BPE and Unigram learners against those of `tokenizers`, and what parity and superword tokens
cost and give.

python benchmarks/train_options.py DATA    # the folder with flores/ and debian-handbook.jsonl.xz
"""

import sys
import time
from pathlib import Path

import tokenizers
from build_corpus import build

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
    handbook = texts(data / "debian-handbook.jsonl.xz")
    learn, held_out = [text for n, text in enumerate(handbook) if n % 10], handbook[::10]
    tokens = []
    for share in (0, 0.2):
        tok, seconds = timed(learn, model="bpe", vocab_size=64_000, superwords=share)
        tokens.append(sum(len(tok.encode(text)) for text in held_out))
        print(f"superwords {share}: {tokens[-1]:,} tokens, {seconds:.0f} CPU s")
    print(f"{1 - tokens[1] / tokens[0]:.1%} fewer")


def unigram(data: Path) -> None:
    """Both trainers get the same pre-tokenizer, lines and size, and meet unseen lines."""
    handbook, english = texts(data / "debian-handbook.jsonl.xz"), texts(build())[:2000]
    cases = {
        "FLORES": (texts(data / "flores/dev"), texts(data / "flores/devtest"), 8000),
        "A third of the handbook": (handbook[::3], handbook[1::30], 32_000),
        "An English dictionary": (english[::3], english[1::30], 16_000),
    }
    for file in sorted((data / "flores/dev").glob("*.txt")):
        cases[file.stem] = (texts(file), texts(data / "flores/devtest" / file.name), 4000)
    for name, (seen, unseen, size) in cases.items():
        started = time.perf_counter()
        ours, _ = timed(seen, model="unigram", vocab_size=size, special_tokens=[])
        halfway = time.perf_counter()
        backend = tokenizers.Tokenizer(tokenizers.models.Unigram())
        TextRules("unigram").install(backend)
        trainer = tokenizers.trainers.UnigramTrainer(
            vocab_size=size, special_tokens=["<unk>"], unk_token="<unk>", show_progress=False
        )
        backend.train_from_iterator(seen, trainer)
        speed = (time.perf_counter() - halfway) / (halfway - started)
        both = {"toklab": ours, "tokenizers": toklab.load(backend)}
        tokens = toklab.compare(both, unseen, progress=False).summary.tokens.tolist()
        print(f"{name}: {speed:.1f}× as fast, {tokens[0] / tokens[1] - 1:+.1%} tokens", flush=True)
        if "English" in name:
            scores = toklab.align(both, morphemes=data / "morphscore/english_morph_data.csv")
            print(scores.summary[["tokenizer", "morph_score"]].round(3).to_string(index=False))


def texts(corpus) -> list[str]:
    return [document.text for document in toklab.read_corpus(corpus)]


if __name__ == "__main__":
    toklab.train(["warm up"] * 2)
    against_the_library(Path(sys.argv[1]))
    unigram(Path(sys.argv[1]))
    parity(Path(sys.argv[1]))
    superwords(Path(sys.argv[1]))
