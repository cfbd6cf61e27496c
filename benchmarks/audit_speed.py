"""`toklab audit` of a chat data set beside a plain `apply_chat_template` loop, as whole processes.

    python benchmarks/audit_speed.py [--rows 20000] [--tokenizer HUB_ID] [--template FILE]
    python benchmarks/audit_speed.py --tokenizer FOLDER --before CHECKOUT

Rows have one or two exchanges, made of sentences of the UDHR. The audit runs once to warm its
caches, and then the two take turns. CPU time includes the processes that render for toklab.
With --before, the audit of the tokenizer alone runs beside that of another checkout.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

import toklab

LOOP = """
import json, sys
from transformers import AutoTokenizer
tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])
rows = (json.loads(line)["messages"] for line in open(sys.argv[2], encoding="utf-8"))
print(sum(len(tokenizer.apply_chat_template(row)["input_ids"]) for row in rows))
"""


def write_rows(path: Path, count: int) -> None:
    articles = (document.text for document in toklab.udhr("English"))
    sentences = [part for text in articles for part in re.split(r"(?<=\.)\s+", text)]
    dice = random.Random(0)
    with path.open("w", encoding="utf-8") as file:
        for number in range(count):
            roles = ["user", "assistant"] * dice.randint(1, 2)
            messages = [{"role": r, "content": f"{dice.choice(sentences)} {number}"} for r in roles]
            print(json.dumps({"messages": messages}), file=file)


def measure(*arguments: object, folder: Path | None = None) -> tuple[float, float, float, str]:
    """Seconds of wall time, of CPU time in the main process and in its children, and the output."""
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = psutil.Popen([sys.executable, *map(str, arguments)], stdout=output, cwd=folder)
        spent: dict[int, float] = {}
        while process.poll() is None:  # a child that is killed leaves no account, so sample them
            with suppress(psutil.Error):
                for member in [process, *process.children(recursive=True)]:
                    spent[member.pid] = sum(member.cpu_times()[:2])
            time.sleep(0.05)
        wall = time.perf_counter() - started
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, str(arguments))
        output.seek(0)
        return wall, spent.pop(process.pid), sum(spent.values()), output.read()


def without_data(source: str, before: Path, runs: int) -> None:
    """The first turn of each side fills its caches."""
    for _turn in range(1 + runs):
        for name, folder in (("before", before), ("now", Path(__file__).parents[1])):
            wall, own, children, _ = measure("-m", "toklab", "audit", "-t", source, folder=folder)
            report(name, wall, own, children)


def report(name: str, wall: float, own: float, children: float) -> None:
    print(f"{name:12} {wall:6.1f} s, CPU {own:5.1f} s + {children:4.1f} s in children")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--template", type=Path)
    parser.add_argument("--before", type=Path)
    options = parser.parse_args()
    if options.before:
        without_data(options.tokenizer, options.before, options.runs)
        return
    with tempfile.TemporaryDirectory() as folder:
        source, file = options.tokenizer, Path(folder, "rows.jsonl")
        if options.template:
            source = Path(folder, "tokenizer")
            toklab.load(options.tokenizer).with_chat_template(options.template).save(source)
        sides = {
            "plain loop": ["-c", LOOP, source, file],
            "audit": ["-m", "toklab", "audit", file, "-t", source],
        }
        write_rows(file, 10)
        measure(*sides["audit"])
        write_rows(file, options.rows)
        walls: dict[str, list[float]] = {name: [] for name in sides}
        for _ in range(options.runs):
            for name, arguments in sides.items():
                wall, own, children, output = measure(*arguments)
                walls[name].append(wall)
                report(name, wall, own, children)
                if name == "plain loop":
                    tokens = int(output)
                else:
                    assert f"of {tokens:,} tokens" in " ".join(output.split()), "the totals differ"
    print(f"{median(walls['plain loop']) / median(walls['audit']):.2f} times as fast as the loop")


if __name__ == "__main__":
    main()
