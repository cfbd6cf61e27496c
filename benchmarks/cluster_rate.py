"""The rate of a Dask worker process, from two of them on loopback.

python benchmarks/cluster_rate.py [CORPUS.jsonl]
"""

import sys
import time

from build_corpus import build
from distributed import Client
from processes import TOKENIZERS

import toklab

WORKERS = 2


def main() -> None:
    corpus = sys.argv[1] if sys.argv[1:] else build()
    tokenizers = [toklab.load(source) for source in TOKENIZERS]
    local = toklab.compare(tokenizers, corpus, progress=False)
    with Client(
        n_workers=WORKERS, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        started = time.perf_counter()
        result = toklab.compare(tokenizers, corpus, scheduler=client, progress=False)
        seconds = time.perf_counter() - started
    if result.group_rows != local.group_rows:
        sys.exit("The figures differ from the local run's.")
    size = result.summary_rows[0].bytes / 1e6
    rate = size / seconds / WORKERS
    print(f"{size:.1f} MB in {seconds:.1f} s on {WORKERS} workers: {rate:.2f} MB/s a worker")
    print(f"1 TB: {1e6 / rate / 3600:.0f} worker-hours")


if __name__ == "__main__":
    main()
