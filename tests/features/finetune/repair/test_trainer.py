"""Stock templates go through `repair` into a real training step."""

import json
import random

import pytest

import toklab
from tests.conversations.samples import CALL, TOOL, jsonl, say
from tests.features.finetune.repair.dirt import Dirt
from tests.support.resources import unavailable
from toklab.features.finetune.repair import spools

pytestmark = pytest.mark.slow

ROWS = [
    {"messages": [say("system", "Be brief."), say("human", "Tea?"), say("assistant", "Green.")]},
    {
        "messages": [
            say("user", "Tea?"),
            say("assistant", "Yes.", reasoning_content="Dropped."),
            say("user", "Milk?"),
            say("assistant", "No.", reasoning_content="Never."),
        ]
    },
    {
        "messages": [
            say("user", "Cold out?"),
            say("assistant", None, tool_calls=[CALL]),
            say("tool", {"celsius": -3}),
            say("assistant", "Very."),
        ],
        "tools": [TOOL],
    },
]
TRAINED = {
    "qwen3": [
        "<think>\n\n</think>\n\nGreen.<|im_end|>",
        "Yes.<|im_end|><think>\nNever.\n</think>\n\nNo.<|im_end|>",
        '<tool_call>\n{"name": "weather", "arguments": {"city": "Oslo"}}\n</tool_call><|im_end|>'
        "<think>\n\n</think>\n\nVery.<|im_end|>",
    ],
    "gptoss": [
        "<|channel|>final<|message|>Green.<|return|>",
        "<|channel|>final<|message|>Yes.<|end|><|channel|>analysis<|message|>Never.<|end|>"
        "<|start|>assistant<|channel|>final<|message|>No.<|return|>",
        ' to=functions.weather<|channel|>commentary json<|message|>{"city": "Oslo"}<|call|>'
        "<|channel|>final<|message|>Very.<|return|>",
    ],
}


def trainer_of(result, data, folder):
    """The trainer that the repair names, with its settings, on a model of a few weights."""
    try:
        import datasets
        import transformers
        import trl
    except ImportError as error:
        unavailable(f"a training step needs trl and torch ({error})")
    result.save(folder / "tokenizer")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder / "tokenizer")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), num_hidden_layers=1, **sizes)
    models = [transformers.LlamaForCausalLM(config) for _ in range(1 + (result.trainer != "SFT"))]
    settings = {"max_steps": 1, "use_cpu": True, "bf16": False, "save_strategy": "no"}
    settings |= {"per_device_train_batch_size": 2, "report_to": []}
    trainer = getattr(trl, f"{result.trainer}Trainer")(
        *models,
        args=getattr(trl, f"{result.trainer}Config")(folder / "run", **settings, **result.settings),
        train_dataset=datasets.Dataset.from_json(str(data), cache_dir=str(folder / "cache")),
        processing_class=tokenizer,
    )
    return trainer, tokenizer


@pytest.mark.parametrize("labels", [False, True])
@pytest.mark.parametrize("name", TRAINED)
def test_the_labels_hold_the_assistants_tokens_and_nothing_else(
    name, labels, smol, template, tmp_path
):
    data = tmp_path / "train.jsonl"
    result = toklab.repair(
        smol, jsonl(tmp_path, ROWS), template=template(name), data_output=data, labels=labels
    )
    trainer, tokenizer = trainer_of(result, data, tmp_path)
    batch = trainer.data_collator(list(trainer.train_dataset))
    assert [tokenizer.decode(row[row != -100]) for row in batch["labels"]] == TRAINED[name]
    assert 0 < trainer.train().training_loss < 20
    assert json.loads(data.read_text().splitlines()[0])["messages"][1]["role"] == "user"


def as_trained(row, tokenizer):
    """All of a prepared row's text, the part that is learnt, and any rejected reply."""
    if "labels" in row:
        learnt = [token_id for token_id in row["labels"] if token_id != -100]
        return tokenizer.decode(row["input_ids"]), tokenizer.decode(learnt), ""
    learnt = tokenizer.decode(row.get("chosen_ids") or row["completion_ids"])
    rejected = tokenizer.decode(row.get("rejected_ids", []))
    return tokenizer.decode(row["prompt_ids"]) + learnt, learnt, rejected


@pytest.mark.parametrize("kind", ["SFT", "DPO", "KTO"])
@pytest.mark.parametrize("name", ["qwen3", "llama3_1", "gemma3", "glm4moe", "gptoss"])
def test_any_mixture_of_dirt_reaches_the_trainer_whole(name, kind, small, template, tmp_path):
    dirt, data = Dirt(random.Random(name + kind)), tmp_path / "train.jsonl"
    rows = dirt.rows(kind, 60)
    result = toklab.repair(small, jsonl(tmp_path, rows), template=template(name), data_output=data)
    trainer, tokenizer = trainer_of(result, data, tmp_path)
    dropped = {
        each.line - 1: each.kinds[0] for each in result.dataset.changes if each.action == "dropped"
    }
    assert result.trainer == kind
    assert {row["id"] for row in trainer.train_dataset} == dirt.said.keys() - dropped.keys()
    for number, code in dropped.items():
        has_tools = {"tools", "functions"} & rows[number].keys() and name == "gemma3"
        assert code == "mixed-forms" or has_tools or dirt.said[number].get("is_broken"), rows[
            number
        ]

    for row in trainer.train_dataset:
        said, (whole, learnt, rejected) = dirt.said[row["id"]], as_trained(row, tokenizer)
        assert "is_broken" not in said
        assert all(text in whole and text not in learnt for text in said["given"]), (said, whole)
        assert all(text in learnt for text in said["learnt"]), (said, learnt)
        assert all(text in rejected for text in said["rejected"]), (said, rejected)
        assert learnt.rstrip().endswith(result.stop_tokens), learnt
        assert "deck" not in whole
        assert row.get("label") == rows[row["id"]].get("label")
    assert 0 < trainer.train().training_loss < 20


def test_datasets_loads_fields_that_first_occur_after_its_first_chunk(small, tmp_path, monkeypatch):
    try:
        import datasets
    except ImportError as error:
        unavailable(f"it needs datasets ({error})")
    monkeypatch.setattr(spools, "SCHEMA_BYTES", 16_000)
    rows = [{"messages": [say("user", f"{n}?"), say("assistant", "Yes")]} for n in range(400)]
    data = tmp_path / "train.jsonl"
    toklab.repair(small, [*rows, *ROWS], template="chatml", data_output=data)
    loaded = datasets.Dataset.from_json(str(data), cache_dir=str(tmp_path), chunksize=20_000)
    written = map(json.loads, data.read_text().splitlines())
    assert list(loaded) == [{"tools": None} | row for row in written]
