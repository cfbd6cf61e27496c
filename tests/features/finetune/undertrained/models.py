"""Tiny models with rows that training never reached."""

import json

import numpy as np
from safetensors.numpy import save_file

import toklab

NEVER_IN_UTF8 = [0xC0, 0xC1, *range(0xF5, 0x100)]
GLITCH, MARKER, ROWS = 256, 258, 260


def rows_with_untrained(ids, count=ROWS):
    """Random rows, but for `ids`, which all point nearly one way."""
    random = np.random.default_rng(0)
    rows = random.normal(size=(count, 32)).astype(np.float32)
    rows[ids] = 1 + random.normal(scale=0.01, size=(len(ids), 32))
    return rows


def byte_model(folder, tensors):
    tok = toklab.load("bytes").add_tokens(["<b>glitch\x1b", "fine"])
    tok.add_special_tokens(["<marker>", "<used>"]).save(folder)
    (folder / "config.json").write_text(json.dumps({"vocab_size": ROWS}))
    save_file(tensors, folder / "model.safetensors")
    return folder
