"""Run a pass over a visitor's corpus where it delays nobody else."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from toklab.app.server.visitors.limits import MB
from toklab.app.server.visitors.visitor import Visitor
from toklab.core.progress import Advance
from toklab.corpus import Corpus
from toklab.tokenizer.loading.sources import load_all

_SMALL = MB  # below this, starting a process would take longer than the counting


def run_on_corpus(
    visitor: Visitor,
    function: Callable[..., Any],
    names: list[str],
    corpus: Corpus | None,
    progress: Advance,
    *,
    uploaded: bool = False,
    **options: Any,
) -> Any:
    """Within a job: `function(tokenizers, corpus, **options)`, whose result has `failures`."""
    tokenizers, unloaded = load_all(visitor.sources(names))
    progress(0, None)
    # A stranger's file may unpack to any size, whatever it seems to hold.
    untrusted = visitor.limits.public and uploaded
    if corpus is not None and (untrusted or (corpus.size or 0) > _SMALL):
        result = visitor.in_subprocess(function, tokenizers, corpus, progress=progress, **options)
    else:
        result = function(tokenizers, corpus, progress=progress, **options)
    known = {failure.tokenizer for failure in result.failures}
    missing = [failure for failure in unloaded if failure.tokenizer not in known]
    return replace(result, failures=(*missing, *result.failures)) if missing else result
