"""A folder for each question that toklab answers, with its logic, result, view and static files.

The folders are grouped by job. A view is a module with `outline(result)`, which both HTML and the
terminal draw. A result that names no view is drawn as the tables of its DataFrames.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class ResultKind:
    """Where to find a kind of result. Neither module is imported until it is needed."""

    result: str  # "module:Class"
    view: str = "toklab.display.frames"


def _feature(folder: str, result: str) -> ResultKind:
    return ResultKind(f"{__name__}.{folder}.{result}", f"{__name__}.{folder}.view")


# The keys are the `_kind` of each result, which stored JSON holds: never rename one.
KINDS = {
    "alignment": _feature("measure.align", "result:AlignmentScores"),
    "audit": _feature("finetune.audit", "result:Audit"),
    "boundaries": _feature("look.boundaries", "result:Boundaries"),
    "changes": _feature("make.diff", "result:Changes"),
    "chat": _feature("finetune.chat", "result:Chat"),
    "comparison": _feature("measure.compare", "result:Comparison"),
    "count": _feature("look.count", "result:Count"),
    "coverage": _feature("make.coverage", "result:Coverage"),
    "decoding": _feature("look.decode", "result:Decoding"),
    "explanation": _feature("look.explain", "result:Explanation"),
    "extension-plan": _feature("make.extend", "result:ExtensionPlan"),
    "leaderboard": _feature("measure.leaderboard", "result:Leaderboard"),
    "merge": _feature("make.merge", "result:Merge"),
    "model-check": _feature("make.embeddings", "result:ModelCheck"),
    "overlap": _feature("measure.overlap", "result:Overlap"),
    "repair": _feature("finetune.repair", "result:Repair"),
    "report": _feature("report", "result:Report"),
    "special": _feature("finetune.special", "result:SpecialTokens"),
    "sweep": _feature("make.sweep", "result:Sweep"),
    "undertrained": _feature("finetune.undertrained", "result:Undertrained"),
}
