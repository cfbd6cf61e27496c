"""Send requests to a rendering process, and charge their time to a budget."""

import math
import pickle
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from toklab.conversations.sandbox.processes import Pool, Stopped, borrowed
from toklab.conversations.sandbox.protocol import Refusal, Rendered, RenderRequest, Round, Run
from toklab.core.tokens import well_formed

CPU_SECONDS = 2.0
CALL_SECONDS = 15.0
_CHARACTERS_A_SECOND = 10_000_000
_LEAST_GROUPED = 32  # from this many requests on, a reply for each would cost more than the render
_GROUP_SECONDS = 0.05


class OutOfTime(Exception):
    """A TimeBudget is spent. It is raised, not yielded, so that no cache keeps half an answer."""

    def __init__(self, seconds: float) -> None:
        super().__init__(seconds)
        self.refusal = Refusal(
            "limit", f"the renders of this call had together taken more than {seconds:g} seconds"
        )


class TimeBudget:
    """The CPU time that all the renders of one call share."""

    def __init__(self) -> None:
        self.seconds, self.spent = CALL_SECONDS, 0.0

    def check(self) -> None:
        if self.spent >= self.seconds:
            raise OutOfTime(self.seconds)


def render(
    template: str,
    requests: Sequence[RenderRequest],
    variables: Mapping[str, Any],
    *,
    budget: float = math.inf,
    give_up_after: float = math.inf,
    cpu_seconds: float = CPU_SECONDS,
    time_budget: TimeBudget | None = None,
    pool: Pool | None = None,
) -> Iterator[Rendered | Refusal]:
    """The outcome of each request in turn, from transformers' own renderer.

    Each request has its own limits. Once they have together spent `budget` CPU seconds, or the same
    worth of output, or `give_up_after` of them had to be killed, the rest are refused. None begins
    once the `time_budget` is spent.
    """
    done, spent, kills = 0, 0.0, 0

    def goes_on() -> bool:
        wanted = done < len(requests) and spent < budget
        if wanted and time_budget:
            time_budget.check()
        return wanted

    def charge(seconds: float) -> None:
        nonlocal done, spent
        done, spent = done + 1, spent + seconds
        if time_budget:
            time_budget.spent += seconds

    group_seconds = _GROUP_SECONDS if len(requests) >= _LEAST_GROUPED else 0.0
    while goes_on():
        pending = list(map(tuple, requests[done:]))  # plain tuples pickle several times as fast
        batch = pickle.dumps((template, dict(variables), pending, group_seconds))
        try:
            with borrowed(pool) as process:
                process.send(batch, answers=len(requests) - done)
                while goes_on():
                    for answer in process.receive(cpu_seconds):
                        size = len(answer.get("text", ""))
                        charge(answer.get("seconds", 0.0) + size / _CHARACTERS_A_SECOND)
                        yield _outcome(answer)
        except Stopped as stop:
            if group_seconds:  # any request of the group may be at fault, so go one at a time
                group_seconds = 0.0
                continue
            charge(cpu_seconds)
            yield Refusal("limit", str(stop))
            kills += 1
            if kills >= give_up_after:
                yield from [Refusal("limit", str(stop))] * (len(requests) - done)
                return
    for _ in requests[done:]:
        yield Refusal("limit", f"the renders had together taken more than {budget:.3g} seconds")


def _outcome(answer: dict[str, Any]) -> Rendered | Refusal:
    if "cause" in answer:
        return Refusal(answer["cause"], well_formed(answer["message"]), answer["line"])
    return Rendered(
        well_formed(answer["text"]),
        list(map(tuple, answer["generated"])),
        list(map(Run._make, answer["runs"])),
        list(map(Round._make, answer["rounds"])),
    )
