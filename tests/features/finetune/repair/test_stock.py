"""The templates that llama.cpp ships, repaired, under transformers' own mask."""

import pytest

import toklab
from tests.conversations.samples import ONE_TURN, TWO_TURNS
from tests.support.llama_cpp import source

pytestmark = pytest.mark.slow

TRAINED = {
    "Apertus-8B-Instruct": "Yes, green.<|assistant_end|>",
    "Apriel-1.6-15b-Thinker-fixed": "Yes, green.\n<|end|>",
    "CohereForAI-c4ai-command-r-plus-tool_use": "Yes, green.<|END_OF_TURN_TOKEN|>",
    "GLM-4.6": "\n<think></think>\nYes, green.<|user|>",
    "NVIDIA-Nemotron-3-Nano-30B-A3B-BF16": "</think>Yes, green.<|im_end|>",
    "NVIDIA-Nemotron-Nano-v2": "Yes, green.\n<SPECIAL_12>",
    "Reka-Edge": "Yes, green.\n\n<sep>",
    "tencent-Hy3": "Yes, green.<｜hy_eos:opensource｜>",
    "thinkingmachines-Inkling-2-Small": (
        "<|content_text|>Yes, green.<|end_message|><|content_model_end_sampling|>"
    ),
}


@pytest.mark.parametrize("name", TRAINED)
def test_each_reply_is_trained_through_its_stop_token(name, small):
    result = toklab.repair(small, template=source() / "models/templates" / f"{name}.jinja")
    theirs = result.tokenizer.to_transformers()
    for messages, times in ((ONE_TURN, 1), ([*TWO_TURNS[:3], ONE_TURN[1]], 2)):
        output = theirs.apply_chat_template(messages, tools=[], return_assistant_tokens_mask=True)
        pairs = zip(output["input_ids"], output["assistant_masks"], strict=True)
        trained = theirs.decode([token_id for token_id, bit in pairs if bit])
        assert trained.count(TRAINED[name]) == times
        assert not trained.replace(TRAINED[name], "").strip()
