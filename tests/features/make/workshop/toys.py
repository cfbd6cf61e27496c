"""Tiny model folders, written by the libraries themselves."""

import json

import numpy as np
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer, models

EMBED, HEAD, OTHER = "model.embed_tokens.weight", "lm_head.weight", "model.layers.0.mlp.weight"
CHATML = ["<|im_start|>", "<|im_end|>"]
UNUSED = [f"<UNUSED_{n}>" for n in range(4)]


def toy(folder, extras=(), rows=64, **weights):
    """64 tokens in a BPE model with no merges, `extras` on top, and a model of `rows` rows."""
    names = ["<unk>", "<s>", "</s>", *(f"_tok_{n}" for n in range(3, 64))]
    tok = Tokenizer(models.BPE({name: n for n, name in enumerate(names)}, []))
    tok.add_special_tokens([*names[:3], *extras])
    folder.mkdir(parents=True)
    tok.save(str(folder / "tokenizer.json"))
    return model(folder, rows, **weights)


def model(folder, rows, *, seed=0, dtype=np.float32, tied=False, sharded=False, width=8, more=()):
    shapes = {EMBED: (rows, width), OTHER: (rows, width), **dict(more)}
    shapes |= {} if tied else {HEAD: (rows, width)}
    random = np.random.default_rng(seed)
    tensors = {name: random.normal(size=shape).astype(dtype) for name, shape in shapes.items()}
    files = {
        name: f"model-{n}.safetensors" if sharded else "model.safetensors"
        for n, name in enumerate(shapes)
    }
    for file in set(files.values()):
        part = {name: tensors[name] for name in files if files[name] == file}
        save_file(part, folder / file, metadata={"format": "pt"})
    if sharded:
        index = {"metadata": {"total_size": 1}, "weight_map": files}
        (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    config = {"model_type": "llama", "vocab_size": rows, "bos_token_id": 1, "eos_token_id": 2}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def trio(root):
    """A base, a model that adds ChatML, and one whose tokenizer lists tokens it has no rows for."""
    return [
        toy(root / "base"),
        toy(root / "chatml", CHATML, 66, seed=1),
        toy(root / "padded", UNUSED, seed=2),
    ]


def weights(folder):
    return {n: t for file in folder.glob("*.safetensors") for n, t in load_file(file).items()}
