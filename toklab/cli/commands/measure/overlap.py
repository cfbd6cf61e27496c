"""`toklab overlap`"""

from toklab.cli.figures import Figures, write_figures
from toklab.cli.options.common import AsJson, LabFile, Pattern, Sources, chosen
from toklab.cli.options.corpus import CorpusArguments, with_corpus
from toklab.cli.output import emit


@with_corpus
def command(
    corpus: CorpusArguments,
    sources: Sources = None,
    lab: LabFile = None,
    pattern: Pattern = None,
    as_json: AsJson = False,
    figures: Figures = None,
) -> None:
    """Find the tokens that vocabularies share, and what each is made of.

    With a corpus, the overlap is also weighted by how often each token is used on it.
    """
    from toklab.features.measure.overlap.overlap import overlap

    texts = corpus.read() if corpus.given else None
    result = overlap(chosen(sources, lab, pattern), texts)
    write_figures(result, figures)
    emit(result, as_json=as_json)
