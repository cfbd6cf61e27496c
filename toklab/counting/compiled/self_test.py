"""Compile a bundle of kernels and test the result, in a child process.

Machine code that crashes takes its process with it, and leaves no chance to fall back on the
reference. So it first runs here, and is handed to the parent only if it passes.
"""

import gc
import os
from dataclasses import replace
from pkgutil import resolve_name

import numpy as np

from toklab.core.errors import ToklabError, native_failures
from toklab.counting.compiled import native
from toklab.counting.compiled.kernels import SELF_TESTS

_TEXTS = [
    "A cat's hat, a bat.",
    "that  tab\n\tchat\n  12",
    "\u00e9t\u00e9 \u559d\u8336 \U0001f992!",
    "",
]
_WORDS = ["a", "c", "h", "t", "at", "cat", "hat"]


def compile_and_test(bundle: str) -> bytes:
    """The bundle's object file. This changes settings of the whole process."""
    gc.disable()  # the process is short, and collecting would only slow it
    # Optimising all the kernels at once, afterwards, takes less time than Numba's own passes.
    os.environ |= {"NUMBA_DISABLE_JIT": "0", "NUMBA_OPT": "0"}
    with native_failures("Numba failed"):
        from toklab.counting.compiled.compiling import compile_kernels

        code = compile_kernels(bundle)
    native.install(bundle, code)
    with native_failures("The compiled code failed its self-test"):
        resolve_name(SELF_TESTS[bundle])()
    return code


def count_every_way() -> None:
    """Raise unless each kind of model counts on the kernels as it does on its library."""
    from toklab.corpus import Document
    from toklab.counting.batches import batches
    from toklab.counting.job import Job, Tuning
    from toklab.counting.running import count_batches
    from toklab.metrics import fragmentation, loss, vocabulary_use
    from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine

    engines = tuple(map(HuggingFaceEngine, _small_tokenizers()))
    tuning = Tuning(fast_from_bytes=0)
    metrics = (*fragmentation.METRICS, *loss.METRICS, *vocabulary_use.METRICS)
    job = Job(engines=engines, allowed=(None,) * len(engines), metrics=metrics, tuning=tuning)
    documents = [Document(text=text, group="", position=n) for n, text in enumerate(_TEXTS)]
    tally, expected = (
        count_batches(each, lambda: batches(documents, tuning), workers=1, tick=lambda _: None)
        for each in (job, replace(job, engine="reference"))
    )
    # The documents are so few and short that the spot checks cover all but the counts of ids.
    is_compiled = all(names == {"compiled"} for names in tally.engines.values())
    agrees = all(np.array_equal(tally.uses[key], uses) for key, uses in expected.uses.items())
    if tally.failures or not (is_compiled and agrees):
        raise ToklabError("The compiled code failed its self-test.")


def _small_tokenizers() -> list[str]:
    from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers

    def numbered(tokens: list[str]) -> dict[str, int]:
        return {token: number for number, token in enumerate(dict.fromkeys(tokens))}

    merges = [("a", "t"), ("c", "at"), ("h", "at")]
    vocab = numbered([*pre_tokenizers.ByteLevel.alphabet(), *_WORDS])
    bpe = Tokenizer(models.BPE(vocab, merges, ignore_merges=True))
    bpe.normalizer = normalizers.NFC()
    bpe.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    bpe.decoder = decoders.ByteLevel()

    word_piece = Tokenizer(models.WordPiece(numbered(["[UNK]", "##hat", "##at", *_WORDS])))
    word_piece.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    word_piece.decoder = decoders.WordPiece()

    scored = [(token, -(number**0.5)) for number, token in enumerate(["<unk>", "▁", *_WORDS], 1)]
    unigram = Tokenizer(models.Unigram(scored, unk_id=0))
    unigram.pre_tokenizer = pre_tokenizers.Metaspace()
    unigram.decoder = decoders.Metaspace()
    return [each.to_str() for each in (bpe, word_piece, unigram)]
