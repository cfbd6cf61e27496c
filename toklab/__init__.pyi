# The public API, a line for each name. `__init__.py` reads this file when toklab is imported.

from . import widgets as widgets
from .core.errors import ToklabError as ToklabError
from .core.errors import ToklabWarning as ToklabWarning
from .core.findings import Finding as Finding
from .core.tokens import Token as Token
from .core.tokens import TokenRange as TokenRange
from .corpus import CorpusSource as CorpusSource
from .corpus import read_corpus as read_corpus
from .corpus import samples as samples
from .corpus import udhr as udhr
from .features.finetune.audit.audit import audit as audit
from .features.finetune.chat.chat import chat as chat
from .features.finetune.repair.repair import repair as repair
from .features.finetune.special.special import special_tokens as special_tokens
from .features.finetune.undertrained.undertrained import undertrained as undertrained
from .features.lab.lab import load_lab as load_lab
from .features.look.boundaries.show import show as show
from .features.look.count.count import count as count
from .features.look.decode.decode import decode as decode
from .features.look.explain.explain import explain as explain
from .features.make.coverage.coverage import coverage as coverage
from .features.make.diff.diff import diff as diff
from .features.make.embeddings.resize import resize_embeddings as resize_embeddings
from .features.make.extend.extend import extend as extend
from .features.make.extend.plan import plan_extension as plan_extension
from .features.make.merge.merge import merge as merge
from .features.make.prune.prune import prune as prune
from .features.make.sweep.sweep import sweep as sweep
from .features.make.train.train import train as train
from .features.make.transplant.transplant import transplant as transplant
from .features.measure.align.align import align as align
from .features.measure.compare.compare import compare as compare
from .features.measure.leaderboard.leaderboard import leaderboard as leaderboard
from .features.measure.overlap.overlap import overlap as overlap
from .features.report.report import report as report
from .features.stored import load_result as load_result
from .tokenizer.loading.sources import TokenizerSource as TokenizerSource
from .tokenizer.loading.sources import TokenizerSources as TokenizerSources
from .tokenizer.loading.sources import load as load
from .tokenizer.tokenizer import Tokenizer as Tokenizer

__version__: str
