"""The tokenizers library's object for a file, built in full only once enough text repays that.

Building a large model takes up to seconds and hundreds of megabytes. But a model looks up
nothing except substrings of the words that it is given. So a *subset* of the vocabulary, with
just those tokens, gives the same tokens, and is built in milliseconds.
"""

import json
import threading
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import tokenizers
from pydantic_core import from_json, to_json

from toklab.core.cache import WORTH_CACHING
from toklab.tokenizer.formats.huggingface import specs
from toklab.tokenizer.formats.huggingface.file import TokenizerFile

# What a subset costs, in units of the time to build one token or merge of the whole model.
_COST_OF_SUBSET, _COST_OF_ENTRY, _COST_OF_CHARACTER = 1500.0, 1.0, 0.6
_COST_OF_DECODING = 0.25  # one id
_BPE_OPTIONS = (
    *("dropout", "unk_token", "fuse_unk", "byte_fallback", "ignore_merges"),
    *("continuing_subword_prefix", "end_of_word_suffix"),
)
# It knows no token, so it returns each word whole.
_ECHO_MODEL = {"type": "Unigram", "vocab": [[specs.disguise(0, 16), 0.0]], "unk_id": 0}

_built: "WeakValueDictionary[str, Library]" = WeakValueDictionary()  # by the hash of the model


class Reader(NamedTuple):
    """A tokenizer of the library's. If it holds a subset, `true_ids` translates its ids."""

    tokenizer: tokenizers.Tokenizer
    true_ids: list[int] | None = None

    def ids(self, encoding: tokenizers.Encoding) -> list[int]:
        ids = encoding.ids
        return ids if self.true_ids is None else list(map(self.true_ids.__getitem__, ids))


class Library:
    """Making one has the library validate the pipeline. Its tokenizers have no post-processor."""

    def __init__(self, file: TokenizerFile) -> None:
        self._file, self._vocabulary = file, file.vocabulary
        self._options = file.outline["model"]
        self._whole: Reader | None = None
        self._building = threading.Lock()
        self._budget: float = len(self._vocabulary) + len(self._vocabulary.merges)
        if self._allows_subsets():
            first = self._subset(np.zeros(0, np.int32), file.outline)
        else:
            first = self._whole = Reader(self._build_whole())
        self.skeleton = first.tokenizer
        """It has the pipeline and the model's options, but maybe little of the vocabulary."""
        self.post_processor = self.skeleton.post_processor
        self.skeleton.post_processor = None
        self.added = {
            first.true_ids[number] if first.true_ids else number: token
            for number, token in sorted(self.skeleton.get_added_tokens_decoder().items())
        }

    @property
    def is_whole(self) -> bool:
        return self._whole is not None

    def whole(self) -> Reader:
        with self._building:
            if self._whole is None:
                built = self._around_shared_model() or self._build_whole()
                built.post_processor = None
                self._whole = Reader(built)
                _built[self._file.model_hash] = self
        return self._whole

    def reader_of(self, texts: Sequence[str]) -> Reader:
        """One that is right for these texts, provided that the model drops none of their symbols.

        Subsets are used until they have cost as much as the whole model would.
        """
        if self._whole is None:
            self._budget -= _COST_OF_SUBSET + _COST_OF_CHARACTER * sum(map(len, texts))
        if self._whole is not None or self._budget < 0 or self._file.model_hash in _built:
            return self.whole()
        words = {word for each in self._echo.encode_batch(list(texts)) for word in each.tokens}
        wanted = self._vocabulary.rows_within(words)
        if prefix := self._options.get("continuing_subword_prefix"):
            wanted = np.append(wanted, self._vocabulary.rows_within(words, prefix))
        return self._subset(wanted, self._pipeline)

    def scores(self) -> np.ndarray:
        """A Unigram model's scores as the library reads them, which may be off in the last bit."""
        written = json.loads(self._file.data, parse_float=str)["model"]["vocab"]
        vocab = ",".join(f'["a", {score}]' for _, score in written)
        text = f'{{"model": {{"type": "Unigram", "vocab": [{vocab}]}}}}'
        read = from_json(tokenizers.Tokenizer.from_str(text).to_str())["model"]["vocab"]
        return np.array([score for _, score in read], np.float64)

    def decode_batch(self, batch: Iterable[Sequence[int]]) -> list[str]:
        id_lists = list(map(list, batch))
        if self._whole is None:
            self._budget -= _COST_OF_DECODING * sum(map(len, id_lists))
        if self._whole is not None or self._budget < 0:
            return self.whole().tokenizer.decode_batch(id_lists, skip_special_tokens=False)
        decode = self.skeleton.decoder.decode if self.skeleton.decoder else " ".join
        added, spelling = self._decoded_names, self._vocabulary.spelling
        names = {i: added.get(i) or spelling(i) or "" for i in set().union(*id_lists)}
        return [decode(list(map(names.__getitem__, ids))) for ids in id_lists]

    @cached_property
    def _decoded_names(self) -> dict[int, str]:
        """The decoder gets an added token as it is matched, which may be normalised."""
        number_of: Any = self._echo.token_to_id
        return {i: self._echo.decode([number_of(t.content)], False) for i, t in self.added.items()}

    def _build_whole(self) -> tokenizers.Tokenizer:
        data = self._file.data
        typed = data if "type" in self._options else specs.with_model_type(data)
        return tokenizers.Tokenizer.from_buffer(typed)

    def _around_shared_model(self) -> tokenizers.Tokenizer | None:
        """This pipeline around the model of another copy, such as the one that was edited."""
        if (other := _built.get(self._file.model_hash)) is None:
            return None
        built = tokenizers.Tokenizer(other.whole().tokenizer.model)
        for stage in ("normalizer", "pre_tokenizer", "decoder"):
            setattr(built, stage, getattr(self.skeleton, stage))
        built.add_tokens(list(self.added.values()))
        return built if built.get_added_tokens_decoder() == self.added else None

    def _allows_subsets(self) -> bool:
        vocabulary, options = self._vocabulary, self._options
        if len(vocabulary) < WORTH_CACHING or not vocabulary.is_dense:
            return False
        if len(vocabulary.scores):
            unknown = options.get("unk_id")
            return type(unknown) is int and 0 <= unknown < len(vocabulary)
        if "max_input_chars_per_word" in options and not len(vocabulary.merges):
            return options.get("type", "WordPiece") == "WordPiece"  # an old file names no type
        if options.get("continuing_subword_prefix") or options.get("end_of_word_suffix"):
            return False
        # A merge of the unknown token or of a fallback byte makes no substring of the text.
        is_fallback = np.zeros(len(vocabulary), bool)
        is_fallback[self._fallback_ids] = True
        left, right, _ = vocabulary.merges.T
        return len(left) > 0 and not (is_fallback[left].any() or is_fallback[right].any())

    @cached_property
    def _fallback_ids(self) -> list[int]:
        """The unknown token and the byte tokens, which cover characters that have no token."""
        options = self._options
        spellings = [options["unk_token"]] if options.get("unk_token") is not None else []
        if options.get("byte_fallback"):
            spellings += [f"<0x{byte:02X}>" for byte in range(256)]
        found = list(map(self._vocabulary.id_of, spellings))
        if len(self._vocabulary.scores):
            found.append(options["unk_id"])
        return [token_id for token_id in found if token_id is not None]

    @cached_property
    def _always(self) -> np.ndarray:
        """The ids in every subset. The lowest score decides what an unknown character costs."""
        vocabulary = self._vocabulary
        added = (entry["content"] for entry in self._file.outline.get("added_tokens") or ())
        ids = [token_id for token_id in map(vocabulary.id_of, added) if token_id is not None]
        if len(vocabulary.scores):
            ids.append(int(vocabulary.scores.argmin()))
        return np.array(ids + self._fallback_ids, np.int32)

    @cached_property
    def _pipeline(self) -> specs.Spec:
        return self._file.outline | {"post_processor": None, "decoder": None}

    @cached_property
    def _echo(self) -> tokenizers.Tokenizer:
        """Its tokens are the words that the real model would be given."""
        return tokenizers.Tokenizer.from_buffer(to_json(self._pipeline | {"model": _ECHO_MODEL}))

    def _subset(self, wanted: np.ndarray, outline: specs.Spec) -> Reader:
        vocabulary = self._vocabulary
        chosen = np.zeros(len(vocabulary), bool)
        chosen[wanted] = chosen[self._always] = True
        ids = np.flatnonzero(chosen)
        spellings = vocabulary.spellings(ids)
        model: dict[str, Any] = dict(self._options)
        if len(vocabulary.scores):
            model["vocab"] = list(zip(spellings, vocabulary.scores[ids].tolist(), strict=True))
            model["unk_id"] = int(np.searchsorted(ids, model["unk_id"]))
        else:
            model["vocab"] = {spelling: number for number, spelling in enumerate(spellings)}
        if len(vocabulary.merges):
            model["merges"] = []
        added = len(outline.get("added_tokens") or ())
        self._budget -= _COST_OF_ENTRY * (len(ids) + added)
        # The library numbers the added tokens that the model lacks on from the model's size.
        true_ids = [*ids.tolist(), *range(len(vocabulary), len(vocabulary) + added)]
        built = tokenizers.Tokenizer.from_buffer(to_json(outline | {"model": model}))
        if len(vocabulary.merges):  # the library reads them three times faster than from JSON
            merges = self._merges_within(chosen, spellings)
            self._budget -= _COST_OF_ENTRY * len(merges)
            options = {name: getattr(built.model, name) for name in _BPE_OPTIONS}
            given = {name: value for name, value in options.items() if value is not None}
            built.model = tokenizers.models.BPE(model["vocab"], merges, **given)
        return Reader(built, true_ids)

    def _merges_within(self, chosen: np.ndarray, spellings: list[str]) -> list[tuple[str, str]]:
        """The merges among the `chosen` tokens, which have these spellings."""
        left, right, joined = self._vocabulary.merges.T
        rows = np.flatnonzero(chosen.take(joined))
        rows = rows[chosen.take(left[rows]) & chosen.take(right[rows])]
        spelling_of = np.empty(len(chosen), object)
        spelling_of[chosen] = spellings
        return list(zip(spelling_of[left[rows]], spelling_of[right[rows]], strict=True))
