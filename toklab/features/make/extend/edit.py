"""The edit behind `toklab extend`."""

from dataclasses import dataclass, replace

from toklab.core.messages import Option
from toklab.core.progress import Advance
from toklab.corpus.training.arguments import MAX_VOCABULARY, check_count, check_min_frequency
from toklab.corpus.training.holdout import Split
from toklab.features.make.diff.diff import Evaluation
from toklab.features.make.edit import Edit, Job
from toklab.features.make.extend.extend import Extender
from toklab.features.make.extend.plan import measure_extension, sizes_up_to
from toklab.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class Extend(Edit, key="extend"):
    """The options are those of `extend`."""

    learns = "always"

    new_tokens: int = 2000
    min_frequency: int = 2
    join_marks: bool = False

    def __post_init__(self) -> None:
        check_count(Option("new_tokens"), self.new_tokens, 1)
        check_min_frequency(self.min_frequency)

    def make(self, job: Job) -> Tokenizer:
        assert job.corpus is not None
        extender = job.shared["extender"] = Extender(job.base, self.min_frequency, self.join_marks)
        return extender.extended(job.corpus, self.new_tokens, job.progress)

    def evaluate(self, job: Job, split: Split, advance: Advance) -> Evaluation:
        """One longer training gives the stand-in, and the saving with fewer and more tokens."""
        most = min(4 * self.new_tokens, MAX_VOCABULARY)
        extender = job.shared["extender"]
        learnt = extender.learn(split.train, most, advance)
        sizes = [*sizes_up_to(self.new_tokens), 2 * self.new_tokens, most]
        plan = measure_extension(extender, learnt, split, sizes, advance)
        if job.held_out is not None:
            return replace(Evaluation.on(split), plan=plan)
        stand_in = extender.tokenizer(learnt, self.new_tokens)
        split = job.with_other_languages(split, advance)
        return replace(Evaluation.on(split, stand_in), plan=plan)
