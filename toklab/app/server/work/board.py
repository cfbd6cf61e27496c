"""One leaderboard for all visitors, counted outside the server's process.

Loading and counting a tokenizer holds Python's lock for seconds, which would delay every request.
The counts serve everyone, so they use no visitor's rate, and no visitor's Cancel throws them away.
"""

import threading
from concurrent.futures import Future

from toklab.app.server.visitors.tokenizers import TokenizerStore
from toklab.app.server.work.outcome import Background, Outcome
from toklab.core.errors import ToklabError, message_of
from toklab.core.findings import Failure
from toklab.core.processes import run_in_subprocess
from toklab.features.measure.leaderboard.leaderboard import Board, count_for

_BATCH_SECONDS = 8  # new figures come this often, and each batch pays for starting a process


class SharedBoard:
    """Counts a batch at a time, for as long as someone asks for more."""

    def __init__(self, store: TokenizerStore) -> None:
        self._limits, self._access = store.limits, store.access_for_board()
        self._board: Board | None = None
        self._batch: Future[Outcome] | None = None
        self._lock = threading.Lock()

    def opened(self) -> Board:
        with self._lock:
            self._board = self._board or Board()
            return self._board

    def count_more(self, first: str) -> Future[Outcome]:
        """The batch under way, or else a new one. If `first` is pending, it goes alone."""
        board = self.opened()
        with self._lock:
            if self._batch is None or self._batch.done():
                names = [first] if first in board.pending else board.pending
                self._batch = Background(lambda: self._count(board, names)).future
            return self._batch

    def _count(self, board: Board, names: list[str]) -> None:
        if not names:  # another batch ended since the caller looked
            return
        reached = 0

        def follow(done: int, total: int | None) -> None:
            nonlocal reached
            reached = done

        try:
            outcomes = run_in_subprocess(
                count_for,
                (_BATCH_SECONDS, names, self._access),
                what="Counting this tokenizer",
                progress=follow,
                seconds=self._limits.job_seconds,
                memory_mb=self._limits.job_memory_mb,
                low_priority=self._limits.public,
            )
        except ToklabError as error:
            outcomes = {names[reached]: Failure(names[reached], message_of(error))}
        board.record(outcomes)
