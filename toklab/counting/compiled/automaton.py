"""A pre-tokenizer's regular expression as a deterministic automaton, for a kernel to run.

Which characters an atom matches is asked of the tokenizer's own library, so that the two cannot
differ in their version of Unicode.
"""

import threading
from collections.abc import Callable

import numpy as np

from toklab.counting.compiled.expressions import Either, Loop, Node, Parser, Peek, Unsupported
from toklab.counting.compiled.kernels.stages import DEAD, MAX_CLASSES, START
from toklab.counting.compiled.symbols import Classes

Matcher = Callable[[str, str], set[str]]
"""From an atom and some characters to those of them that it matches."""

_Thread = tuple[Node, ...]  # what one attempt has left to match
_Class = frozenset[str | None]  # the atoms that a character matches

_MAX_STATES = 1000


class Automaton:
    """Its columns are classes of characters, and one is added when a text brings a new class."""

    def __init__(self, pattern: str, matcher: Matcher, *, oniguruma: bool) -> None:
        parsed = Parser(pattern, oniguruma)
        self._atoms, self._matcher = parsed.atoms, matcher
        self._classes: dict[_Class, int] = {frozenset([None]): 0}
        self._states: dict[tuple[_Thread, ...], int] = {(): DEAD, ((parsed.root,),): START}
        self._rows: list[list[int]] = []
        self._growing = threading.Lock()
        self.steps = np.zeros((_MAX_STATES, MAX_CLASSES), np.int32)
        self.classes_of = Classes(self._classify)

    def _classify(self, characters: str) -> list[int]:
        matched = {atom: self._matcher(atom, characters) for atom in self._atoms}
        classes = [
            frozenset(atom for atom, found in matched.items() if character in found)
            for character in characters
        ]
        with self._growing:
            numbers = [self._classes.setdefault(each, len(self._classes)) for each in classes]
            self._fill_steps()
        return numbers

    def _fill_steps(self) -> None:
        """Compute the steps that are missing, for the new classes and the states they lead to."""
        if len(self._classes) > MAX_CLASSES:
            raise Unsupported("The pattern tells too many classes of characters apart.")
        number = 0
        while number < len(self._states):
            if number == _MAX_STATES:
                raise Unsupported("The pattern needs too many states.")
            if number == len(self._rows):
                self._rows.append([])
            threads, row = list(self._states)[number], self._rows[number]
            for following in list(self._classes)[len(row) :]:
                advanced, matches = self._step(threads, following)
                if matches and number == START:
                    raise Unsupported("The pattern can match no text at all.")
                row.append(2 * self._states.setdefault(advanced, len(self._states)) + matches)
            self.steps[number, : len(row)] = row
            number += 1

    def _step(
        self, threads: tuple[_Thread, ...], following: _Class
    ) -> tuple[tuple[_Thread, ...], bool]:
        """The threads that take the next character, and whether a match ends before it.

        Threads are tried in the order in which a backtracking engine would try them, and those
        after the first that matches are dropped.
        """
        advanced: dict[_Thread, None] = {}
        stack = list(reversed(threads))
        while stack:
            thread = stack.pop()
            if not thread:
                return tuple(advanced), True
            node, rest = thread[0], thread[1:]
            if isinstance(node, Either):
                stack += [option + rest for option in reversed(node.options)]
            elif isinstance(node, Peek):
                if (node.atom in following) == node.matches:
                    stack.append(rest)
            elif isinstance(node, Loop):
                if node.atom in following:
                    advanced[thread] = None
                stack.append(rest)
            elif node.atom in following:
                advanced[rest] = None
        return tuple(advanced), False
