"""A tiny model of every text architecture in transformers is pruned and given new tokens."""

import contextlib
import os
import re
from collections import defaultdict

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

import toklab
from tests.features.make.embeddings.pytorch import needs_torch
from toklab.model import writing

WORDS = [f"w{n}" for n in range(300)]
NAMES = ["<s>", "<pad>", "</s>", "<unk>", *WORDS, *(f"<marker{n}>" for n in range(27))]
TEXT = " ".join(WORDS[150::13])
# The first pattern that fits a whole-number key of a config gives its value.
SIZES = {
    r"(src_|tgt_|decoder_|unpadded_|text_)?vocab_size(_per_layer_input)?": len(NAMES),
    r"pad_(token_id|index)": 1,
    r"(bos|eos|decoder_start|forced_eos)_(token_id|index)": len(NAMES) - 1,
    r".*_token_(id|index)|.*_(start|end|patch|newline)_id": len(NAMES) - 2,
    r".*(layers?|depth)": 2,
    r".*(heads?|n_groups?|query_groups|topk_group)": 2,
    r".*(per_tok(en)?|top_?k|moe_k|shared_experts?)": 2,
    r".*experts": 4,
    r"qk_(rope|nope)_head_dim|rotary_dim|.*(state|d_state|state_size|chunk_size)": 8,
    r".*head_(dim|size)|d_kv|d_head|kv_channels|.*_rank": 16,
    r".*(hidden|intermediate|embed|ffn|d_model|d_ff|d_inner|n_embd|emb_dim|_dim|dff).*|dim": 32,
    r".*width": 32,
    r"max_position_embeddings|n_positions|max_seq.*": 128,
}


def shrunk(config):
    for key, value in config.items():
        if isinstance(value, dict):
            shrunk(value)
        elif type(value) is int and value > 0:
            size = next((n for keys, n in SIZES.items() if re.fullmatch(keys, key)), value)
            config[key] = size if re.search("vocab|_id$|_index$", key) else min(size, value)
        elif isinstance(value, list) and key == "eos_token_id":
            config[key] = [len(NAMES) - 1]
        elif isinstance(value, list) and re.search("layers?_.*types?$|layer_types", key):
            config[key] = [value[0], next((kind for kind in value if kind != value[0]), value[0])]
    if "qk_rope_head_dim" in config and config.get("head_dim") == 16 and "qk_head_dim" in config:
        config["head_dim"] = 8  # in latent attention it names the rotated part
    return config


def logits(network, ids):
    import torch

    batch = torch.tensor([ids])
    more = {"decoder_input_ids": batch} if network.config.is_encoder_decoder else {}
    torch.manual_seed(0)
    with torch.no_grad():
        return network.eval()(input_ids=batch, use_cache=False, **more).logits[0][:, ids]


def tiny(kind, folder, ids):
    """Save a random model of this class and give its logits. None if it cannot be built small."""
    import torch

    with contextlib.suppress(Exception):
        config = kind.config_class.from_dict(shrunk(kind.config_class().to_dict()))
        with torch.device("meta"):
            if kind(config).num_parameters() > 3_000_000:
                return None
        network = kind(config)
        for name, table in network.named_buffers():
            if name.endswith("tid2eid"):  # it starts as zeros, which any order of rows would pass
                table.copy_(torch.rand(len(table), 4).argsort()[:, : table.shape[1]])
        expected = logits(network, ids)
        network.save_pretrained(folder)
        return expected if expected.isfinite().all() else None


def architectures():
    import transformers
    from transformers.models.auto import modeling_auto

    names = {}
    for task in ("CAUSAL_LM", "MASKED_LM", "SEQ_TO_SEQ_CAUSAL_LM", "IMAGE_TEXT_TO_TEXT"):
        names |= getattr(modeling_auto, f"MODEL_FOR_{task}_MAPPING_NAMES")
    only = os.getenv("TOKLAB_ARCHITECTURES")
    for model_type, name in names.items():
        if not only or model_type in only.split(","):
            with contextlib.suppress(ImportError, AttributeError):  # it needs another package
                yield model_type, getattr(transformers, name)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_every_architecture_keeps_its_logits_or_is_refused(tmp_path, monkeypatch):
    needs_torch()
    import torch
    import transformers

    # Many model types insist on a tokenizer class of their own, which is not what is tested here.
    monkeypatch.setattr(writing, "write_verified", lambda *arguments: ())
    monkeypatch.setattr(transformers.utils.logging, "_tqdm_active", False)
    words = Tokenizer(models.WordLevel({name: n for n, name in enumerate(NAMES)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    words.add_special_tokens([name for name in NAMES if name not in WORDS])
    base = toklab.load(words)
    new = toklab.prune(base, [TEXT], 100).add_tokens(["w163w176", "zorb"])

    outcomes = defaultdict(list)
    for model_type, kind in architectures():
        print(model_type, end=" ", flush=True)
        folder = tmp_path / model_type
        expected = tiny(kind, folder, base.encode(TEXT))
        if expected is None:
            outcomes["not built"].append(model_type)
            continue
        words.save(str(folder / "tokenizer.json"))
        try:
            written = toklab.resize_embeddings(folder, new, tmp_path / "out" / model_type)
        except toklab.ToklabError as error:
            outcomes["refused"].append(f"{model_type}: {error}")
            continue
        found = logits(kind.from_pretrained(written.folder), new.encode(TEXT))
        same = found.shape == expected.shape and torch.allclose(found, expected, atol=1e-5)
        outcomes["passed" if same else "broken"].append(model_type)

    print({outcome: len(names) for outcome, names in outcomes.items()}, outcomes["not built"])
    print(*outcomes["refused"], sep="\n")
    assert outcomes["broken"] == []
    assert {"llama", "roberta", "t5", "gemma3", "deepseek_v4"} <= set(outcomes["passed"])
    assert len(outcomes["refused"]) < len(outcomes["passed"]) / 10
