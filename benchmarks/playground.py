"""The server's work for one keystroke in the Playground, against an earlier checkout.

    python benchmarks/playground.py [EARLIER_CHECKOUT]

Each sample is a stretch of the UDHR, tokenized by four tokenizers, aligned and drawn as HTML.
"Typed" changes one character of the last text, at a random place. "Scrolled" moves the stretch on
by 173 characters. "Pasted" is a text of which nothing is cached. Both checkouts stay loaded, each
in a process of its own, and take turns at every sample; the figures are median CPU milliseconds.
"""

import json
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

import toklab

TOKENIZERS = [
    "openai-community/gpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "FacebookAI/xlm-roberta-base",
    "google-bert/bert-base-multilingual-cased",
]
MIXED = ["Russian", "Hindi", "Japanese"]


def whole(languages: list[str] | None) -> str:
    documents = sorted(toklab.udhr(languages), key=lambda document: document.position)
    return "\n".join(document.text for document in documents)


def typed(text: str, length: int, count: int) -> list[str]:
    chance, texts = random.Random(0), [text[:length]]
    for _ in range(count):
        at = chance.randrange(length)
        texts.append(texts[-1][:at] + chance.choice(text) + texts[-1][at:-1])
    return texts


def scrolled(text: str, length: int, count: int) -> list[str]:
    text *= (length + 173 * count) // len(text) + 1
    return [text[173 * number :][:length] for number in range(count)]


def pasted(text: str, length: int, count: int) -> list[str]:
    chance, words = random.Random(0), text.split(" ")
    return [" ".join(chance.sample(words, len(words)))[:length] for _ in range(count)]


def serve() -> None:
    """Answer each text on standard input with the CPU seconds that it took."""
    from toklab.app.server.serve import settle
    from toklab.app.tabs.playground import markup

    tokenizers = {source: toklab.load(source) for source in TOKENIZERS}
    markup(tokenizers, "Warm up: é 茶. " * 50)
    settle()
    for line in sys.stdin:
        text, start = json.loads(line), time.process_time()
        markup(tokenizers, text)
        print(time.process_time() - start, flush=True)


def start(checkout: Path) -> subprocess.Popen[str]:
    program = f"import runpy; runpy.run_path({str(Path(__file__).resolve())!r})['serve']()"
    pipe = subprocess.PIPE
    command = [sys.executable, "-c", program]  # -c imports toklab from the working folder
    return subprocess.Popen(command, cwd=checkout, stdin=pipe, stdout=pipe, text=True)


def milliseconds(server: subprocess.Popen[str], text: str) -> float:
    assert server.stdout
    print(json.dumps(text), file=server.stdin, flush=True)
    return 1000 * float(server.stdout.readline())


def main() -> None:
    mixed = whole(MIXED)
    cases = {
        "Russian, Hindi and Japanese, 2,000, scrolled": scrolled(mixed, 2_000, 40),
        "The same, typed": typed(mixed, 2_000, 40),
        "The same, pasted": pasted(mixed, 2_000, 20),
        "English, 2,000, typed": typed(whole(["English"]), 2_000, 40),
        "Twelve languages, 100,000, scrolled": scrolled(whole(None), 100_000, 2),
    }
    servers = [start(Path(folder)) for folder in [Path(__file__).parents[1], *sys.argv[1:2]]]
    print("| Text and characters | ms | Earlier, ms | Times as fast |\n|---|--:|--:|--:|")
    for label, texts in cases.items():
        samples = [[milliseconds(server, text) for server in servers] for text in texts]
        now, *earlier = map(statistics.median, zip(*samples, strict=True))
        against = f"{earlier[0]:,.0f} | {earlier[0] / now:.1f}" if earlier else " | "
        print(f"| {label} | {now:,.0f} | {against} |", flush=True)
    for server in servers:
        server.communicate()


if __name__ == "__main__":
    main()
