"""`toklab compare` against loops that only count, as whole processes that take turns.

    python benchmarks/compare_speed.py DATA [ROW...] [--runs 3]

DATA is the folder of reference data. The first use prepares benchmarks/work: an environment for
the peers, the tokenizer.json files, and the large corpus, which is built from Debian's packages.
The ROWs are handbook, first-run, large and openai; by default the first three.
"""

import argparse
import lzma
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median

from build_corpus import WORK, build
from huggingface_hub import hf_hub_download
from processes import PEERS, TOKENIZERS, Run, peers_python, run, toklab_compare
from tokenizers import Tokenizer

import toklab

ROWS = ("handbook", "first-run", "large", "openai")
GGUF_NAMES = ("qwen2", "llama-bpe", "gemma-4")
ENCODINGS = ("o200k_base", "cl100k_base", "p50k_base")

Side = Callable[[], Run]


def from_hub(repo: str, file: Path) -> None:
    shutil.copyfile(hf_hub_download(repo, "tokenizer.json"), file)


def from_gguf(data: Path, name: str, file: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        gguf = Path(scratch, "vocabulary.gguf")
        gguf.write_bytes(lzma.decompress((data / f"gguf/{name}.gguf.xz").read_bytes()))
        saved = toklab.load(gguf).save(Path(scratch, "saved")).folder
        Tokenizer.from_file(f"{saved}/tokenizer.json").save(str(file))  # as on the Hub


def prepared(name: str, write: Callable[[Path], None]) -> str:
    file = WORK / f"{name}.json"
    if not file.exists():
        WORK.mkdir(exist_ok=True)
        write(file)
    return str(file)


def plain_loop(library: str, corpus: Path, sources: Sequence[str]) -> Run:
    python = sys.executable if library == "tiktoken" else peers_python()
    return run(python, Path(__file__).with_name("plain_loop.py"), library, corpus, *sources)


def first_run(corpus: Path, sources: Sequence[str]) -> Run:
    """As after an install: no kernel is compiled and no vocabulary is cached."""
    with tempfile.TemporaryDirectory() as empty:
        return toklab_compare(corpus, sources, TOKLAB_CACHE_DIR=empty)


def in_turns(sides: dict[str, Side], rounds: int) -> dict[str, list[Run]]:
    """Each side's runs. They must all count the same tokens."""
    done = [[side() for side in sides.values()] for _ in range(rounds)]
    totals = {name: each.tokens() for name, each in zip(sides, done[0], strict=True)}
    if len({tuple(each.tokens()) for runs in done for each in runs}) > 1:
        sys.exit(f"The token totals differ: {totals}")
    return dict(zip(sides, map(list, zip(*done, strict=True)), strict=True))


def report(title: str, sides: dict[str, list[Run]], peer: str) -> None:
    """Each side's medians, and their ratios to those of `peer`."""
    medians = {
        name: [median(each[column] for each in runs) for column in range(3)]
        for name, runs in sides.items()
    }
    print(title)
    peer_seconds, peer_cpu, peer_mb = medians[peer]
    for name, (seconds, cpu, mb) in medians.items():
        print(
            f"  {name:18}{seconds:6.1f} s {cpu:6.1f} CPU s {mb:5.0f} MB   against {peer}: speed "
            f"{peer_seconds / seconds:.2f}×, by CPU time {peer_cpu / cpu:.2f}×, "
            f"memory {mb / peer_mb:.2f}×",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("rows", nargs="*", default=ROWS[:3])
    parser.add_argument("--runs", type=int, default=3, help="of each side; the median is shown")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"There is no row {unknown.pop()}.")
    handbook, rows = options.data / "debian-handbook.jsonl.xz", options.rows
    older = [prepared(Path(repo).name, partial(from_hub, repo)) for repo in TOKENIZERS]
    newer = [prepared(name, partial(from_gguf, options.data, name)) for name in GGUF_NAMES]
    sets = {
        "gpt2, XLM-R, mBERT": (older, ["tokenizers"]),  # gigatoken reads only BPE
        "Qwen2, Llama 3, Gemma 4": (newer, ["tokenizers", "gigatoken"]),
    }
    print(*PEERS)
    peers_python()
    toklab_compare(handbook, [*older, *newer])  # fills the cache

    def sides(corpus: Path, files: list[str], peers: list[str]) -> dict[str, Side]:
        loops = {peer: partial(plain_loop, peer, corpus, files) for peer in peers}
        # The large corpus holds special-token text, and the peers parse it.
        options = [] if corpus == handbook else ["--special", "parse"]
        return {"toklab": partial(toklab_compare, corpus, files, *options), **loops}

    for title, (files, peers) in sets.items():
        if "handbook" in rows or "first-run" in rows:
            runs = in_turns(sides(handbook, files, peers), options.runs)
            if "first-run" in rows:
                runs["toklab, first run"] = [first_run(handbook, files)]
                if runs["toklab, first run"][0].tokens() != runs["toklab"][0].tokens():
                    sys.exit("The first run's token totals differ.")
            report(f"Handbook: {title}", runs, "tokenizers")
        if "large" in rows:
            size = f"{build().stat().st_size / 1e6:.0f} MB of JSONL"
            runs = in_turns(sides(build(), files, peers), options.runs)
            report(f"{size}: {title}", runs, "tokenizers")
    if "openai" in rows:
        ours = partial(toklab_compare, handbook, [f"tiktoken:{name}" for name in ENCODINGS])
        ours()
        loop = partial(plain_loop, "tiktoken", handbook, ENCODINGS)
        runs = in_turns({"toklab": ours, "tiktoken": loop}, options.runs)
        report("Handbook: o200k, cl100k, p50k", runs, "tiktoken")


if __name__ == "__main__":
    main()
