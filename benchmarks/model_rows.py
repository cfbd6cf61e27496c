"""Bits per byte of SmolLM2 after its tokenizer changes, with the new rows trained on FLORES dev.

    python benchmarks/model_rows.py FLORES_FOLDER tha_Thai deu_Latn transplant --cpu-minutes 20

A language is extended by 2,000 tokens; `transplant` gives the model gpt2's tokenizer. The figures
come from transformers' own loss on every 17th line of devtest. The budget is CPU time, so that a
busy machine gives the same result: 20 minutes is ten on two cores.
"""

import argparse
import math
import tempfile
import time
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import toklab
from toklab.model.training import loop

MODEL, DONOR = "HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"


@torch.no_grad()
def bits_per_byte(folder, start, lines):
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    nats = 0
    for line in lines:
        ids = tokenizer(start + line, add_special_tokens=False, return_tensors="pt").input_ids
        nats += model(ids, labels=ids).loss.item() * (ids.shape[1] - 1)
    return nats / math.log(2) / len("".join(lines).encode())


def run(flores, job, minutes, with_before):
    def lines(split, language):
        return (flores / split / f"{language}.txt").read_text(encoding="utf-8").splitlines()

    language = "eng_Latn" if job == "transplant" else job
    corpus = lines("dev", language)
    # One line keeps toklab's own check short: the figures here do not rely on it.
    options = {
        "corpus": corpus,
        "held_out": lines("devtest", language)[:1],
        "train_minutes": minutes,
    }
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        if job == "transplant":
            start, written = "<|endoftext|>", toklab.transplant(MODEL, DONOR, folder, **options)
        else:
            longer = toklab.extend(MODEL, corpus, new_tokens=2000)
            start, written = (
                "<|im_start|>",
                toklab.resize_embeddings(MODEL, longer, folder, **options),
            )
        print(f"{job}: {time.process_time() - started:.0f} CPU s in all; {written.training}")
        for name in dict.fromkeys([language, "eng_Latn"]):
            test = lines("devtest", name)[::17]
            before = f"{bits_per_byte(MODEL, start, test):.3f} -> " if with_before else ""
            print(f"  {name}: {before}{bits_per_byte(folder, start, test):.3f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flores", type=Path, help="A folder with dev/ and devtest/.")
    parser.add_argument("jobs", nargs="+", help="Languages, such as tha_Thai, or transplant.")
    parser.add_argument("--cpu-minutes", type=float, default=20)
    parser.add_argument("--after-only", action="store_true", help="Skip the original's figures.")
    arguments = parser.parse_args()
    loop.monotonic = time.process_time
    for each in arguments.jobs:
        run(arguments.flores, each, arguments.cpu_minutes, not arguments.after_only)
