"""Run the trainers of the `tokenizers` library, and read the word counts that they keep private."""

import json
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextvars import copy_context
from typing import Any

import tokenizers
from tokenizers import models, pre_tokenizers, trainers

from toklab.core.errors import ToklabError, native_failures
from toklab.features.make.train.pipeline import TextRules
from toklab.tokenizer.formats.huggingface import specs
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine

BYTE_TOKENS = tuple(f"<0x{byte:02X}>" for byte in range(256))

_WAIT_SECONDS, _LAST_FEED_SECONDS, _LEAVING_SECONDS = 0.1, 5, 0.5
_FEED_CHARACTERS = 20_000


def run_trainer(backend: tokenizers.Tokenizer, trainer: Any, texts: Iterable[str]) -> None:
    """Train in place. An error of the corpus, or of `progress=`, comes through as it is.

    Python cannot interrupt native code, so the trainer works in a thread and Ctrl-C ends the wait.
    """
    errors: list[BaseException] = []
    abandoned, fed, ended = threading.Event(), threading.Event(), threading.Event()
    remaining = iter(texts)
    context = copy_context()  # the corpus's notices go wherever the caller's do

    def feed() -> Iterator[str]:
        try:
            while not abandoned.is_set():
                text = context.run(next, remaining, None)
                if text is None:
                    return
                yield text
        except GeneratorExit:
            raise
        except BaseException as error:
            errors.append(error)
        finally:
            fed.set()

    def work() -> None:
        try:
            with native_failures("The trainer of the tokenizers library failed on this corpus"):
                backend.train_from_iterator(feed(), trainer)
        except BaseException as error:
            errors.append(error)
        finally:
            fed.set()
            ended.set()

    threading.Thread(target=work, name="toklab-trainer", daemon=True).start()
    try:
        while not ended.wait(_WAIT_SECONDS):
            pass
    finally:
        abandoned.set()
        # If the trainer called into Python while that exits, the process would abort.
        fed.wait(_LAST_FEED_SECONDS)
        ended.wait(_LEAVING_SECONDS)
    if errors:
        raise errors[0]


def train_on_counts(backend: tokenizers.Tokenizer, trainer: Any, counts: Mapping[str, int]) -> None:
    """The trainers take only text, so each word is written out as often as it occurs."""
    backend.pre_tokenizer = pre_tokenizers.CharDelimiterSplit(" ")
    run_trainer(backend, trainer, _written_out(counts))


def assembled(model: Any, pipeline: TextRules, special_tokens: Sequence[str]) -> HuggingFaceEngine:
    """A whole tokenizer around a model that holds the special tokens."""
    backend = tokenizers.Tokenizer(model)
    pipeline.install(backend)
    backend.add_special_tokens(list(special_tokens))
    return HuggingFaceEngine.from_json(specs.dump(json.loads(backend.to_str())))


def count_by_library(
    texts: Iterable[str], pre_tokenizer: Any, normalizer: Any = None
) -> dict[str, int]:
    """How often each pre-token occurs. The library counts in threads."""
    backend = tokenizers.Tokenizer(models.WordLevel())
    backend.normalizer = normalizer
    backend.pre_tokenizer = pre_tokenizer
    trainer = trainers.WordLevelTrainer(vocab_size=1, show_progress=False)
    run_trainer(backend, trainer, texts)
    return counted_words(trainer)


def counted_words(trainer: Any) -> dict[str, int]:
    """The counts of a WordLevel trainer, which the library shows only in its pickle state."""
    try:
        return json.loads(trainer.__getstate__())["WordLevelTrainer"]["words"]
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ToklabError(
            f"tokenizers {tokenizers.__version__} no longer shows the word counts of its trainer, "
            "which toklab needs for training. Install tokenizers 0.23, or upgrade toklab."
        ) from error


def _written_out(counts: Mapping[str, int]) -> Iterator[str]:
    text = ""
    for word, count in counts.items():
        most_at_once = _FEED_CHARACTERS // len(word) + 1
        for written in range(0, count, most_at_once):
            text += f"{word} " * min(most_at_once, count - written)
            if len(text) > _FEED_CHARACTERS:
                yield text
                text = ""
    yield text
