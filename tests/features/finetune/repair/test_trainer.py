"""Stock templates go through `repair` into a real training step."""

import json

import pytest

import toklab
from tests.conversations.samples import CALL, TOOL, jsonl, say
from tests.support.resources import unavailable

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


@pytest.mark.parametrize("labels", [False, True])
@pytest.mark.parametrize("name", TRAINED)
def test_the_labels_hold_the_assistants_tokens_and_nothing_else(
    name, labels, smol, template, tmp_path
):
    try:
        import datasets
        import transformers
        import trl
    except ImportError as error:
        unavailable(f"a training step needs trl and torch ({error})")
    data = tmp_path / "train.jsonl"
    result = toklab.repair(
        smol, jsonl(tmp_path, ROWS), template=template(name), data_output=data, labels=labels
    )
    result.save(tmp_path / "tokenizer")

    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "tokenizer")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), num_hidden_layers=1, **sizes)
    model = transformers.LlamaForCausalLM(config)
    settings = {"max_steps": 1, "use_cpu": True, "bf16": False, "save_strategy": "no"}
    trainer = trl.SFTTrainer(
        model,
        trl.SFTConfig(tmp_path / "run", report_to=[], **settings, **result.settings),
        train_dataset=datasets.Dataset.from_json(str(data), cache_dir=str(tmp_path / "cache")),
        processing_class=tokenizer,
    )
    batch = trainer.data_collator(list(trainer.train_dataset))
    assert [tokenizer.decode(row[row != -100]) for row in batch["labels"]] == TRAINED[name]
    assert 0 < trainer.train().training_loss < 20
    assert json.loads(data.read_text().splitlines()[0])["messages"][1]["role"] == "user"
