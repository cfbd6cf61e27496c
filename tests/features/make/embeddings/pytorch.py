"""For tests that run a model."""

import math
from importlib.util import find_spec

from tests.support.resources import unavailable


def needs_torch():
    if not find_spec("torch"):
        unavailable("PyTorch is not installed: it is the torch extra")


def llama(folder, tok, *, tied=True, width=32, seed=0):
    """A random Llama of one layer, saved with `tok`."""
    needs_torch()
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(seed)
    ids = {f"{role}_id": tok.special_tokens[text] for role, text in tok.roles.items()}
    config = LlamaConfig(
        vocab_size=tok.vocab_size,
        hidden_size=width,
        intermediate_size=48,
        num_attention_heads=2,
        num_hidden_layers=1,
        initializer_range=0.2,
        tie_word_embeddings=tied,
        **{"bos_token_id": None, "eos_token_id": None, **ids},
    )
    LlamaForCausalLM(config).save_pretrained(folder)
    return tok.save(folder, overwrite=True).folder


def bits_per_byte(folder, texts):
    """From the loss that transformers itself computes."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    model, tok = AutoModelForCausalLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    nats = 0
    for text in texts:
        ids = tok(tok.bos_token + text, add_special_tokens=False, return_tensors="pt").input_ids
        nats += model(ids, labels=ids).loss.item() * (ids.shape[1] - 1)
    return nats / math.log(2) / len("".join(texts).encode())
