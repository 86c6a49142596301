"""Open the pickles of version 0.1.0, which name each class by the module that it was in.

Where such a module is gone, importing it gives a stand-in that holds today's classes under their
old names. The other names in those pickles are still in place, and `tests/release` checks that.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from operator import itemgetter
from typing import Any, Self

from pgm.api import public  # noqa: F401 (gives every class its tag)
from pgm.explanations.explanation import Recipe
from pgm.inference.answer import Question
from pgm.results.tables import Table
from pgm.storage.tags import CLASSES

Attributes = dict[str, Any]


class _Retired:
    """An object that is no longer stored, such as a cache. It only holds its attributes."""

    def __setstate__(self, state: object) -> None:
        if isinstance(state, dict):
            vars(self).update(state)


class _RetiredTuple(tuple[object, ...]):
    """A named tuple that is no longer stored."""

    def __new__(cls, *fields: object) -> Self:
        return super().__new__(cls, fields)


def _migrated(tag: str, arguments: Callable[[Attributes], Sequence[object]]) -> type:
    """Return a class whose objects turn into today's as soon as they get their old attributes."""
    today: Any = CLASSES[tag]

    class Migrating(today):  # type: ignore[misc]
        def __setstate__(self, old: Attributes) -> None:
            object.__setattr__(self, "__class__", today)
            today.__init__(self, *arguments(old))

    return Migrating


def _explanation_arguments(old: Attributes) -> Sequence[object]:
    """Keep the text, and read the recipe off the working, which was stored whole."""
    working = old["_working"]
    asked, answer = working.question, working.answer
    question = Question(working.network, asked.targets, asked.events, asked.conditions, asked.given)
    separate = [variables[0] for variables, *_ in working.work.steps if len(variables) == 1]
    if isinstance(answer, Table):
        exact = answer.values.dtype == object
    else:
        exact = answer is not None and isinstance(answer.value, Fraction)
    return Recipe(question, working.work.order, separate, exact), old["_blocks"], old["_data"]


def _unchanged(*tags: str) -> dict[str, type]:
    return {tag: CLASSES[tag] for tag in tags}


@cache
def former_modules() -> dict[str, dict[str, type]]:
    """Return the classes of each module that is gone, by their old names."""
    network = itemgetter("variables", "graph", "open", "is_signed", "formulas", "seen")
    errors = ("Error", "Errors", "Mismatch", "ImpossibleEvidence", "TooLarge", "TimedOut")
    return {
        "pgm.model": _unchanged("Model"),
        "pgm.data": {
            "Data": _migrated("Data", itemgetter("model", "codes", "weights", "index", "seed")),
            "TableSets": _migrated("TableSets", itemgetter("model", "tables", "counts")),
        },
        "pgm.errors": {
            **_unchanged(*errors, "InputWarning", "Place"),
            "Source": _migrated("Source", itemgetter("text", "name", "first_line")),
        },
        "pgm.structure": {},
        "pgm.structure.names": {
            "Domain": _migrated("Domain", lambda old: [old["names"]]),
            "Variables": _migrated("Variables", itemgetter("names", "domains")),
        },
        "pgm.structure.network": {"Network": _migrated("Network", network)},
        "pgm.structure.statements": _unchanged("Word", "Operation"),
        "pgm.working": {},
        "pgm.working.explanation": {
            "Explanation": _migrated("Explanation", _explanation_arguments),
            "Working": _Retired,
        },
        "pgm.working.document": _unchanged("Heading", "Line", "Piece", "Grid"),
        "pgm.working.algebra": {"Derivation": _Retired},
        "pgm.working.arithmetic": {"Arithmetic": _Retired, "Shown": _RetiredTuple},
        "pgm.working.product": {"Product": _Retired, "Term": _Retired},
        "pgm.working.steps": {"Elimination": _Retired, "Step": _RetiredTuple},
        "pgm_solvers.arithmetic": {"Wide": _Retired},
        "pgm_solvers.batch": {"Batch": _Retired, "_Group": _Retired},
        "pgm_solvers.expand": {"Expansion": _Retired},
        "pgm_solvers.fit": {"Fitter": _Retired},
        "pgm_solvers.flat": {"Flat": _RetiredTuple, "Lists": _RetiredTuple},
        "pgm_solvers.plan": {"Plan": _RetiredTuple},
        "pgm_solvers.prepare": {"Planner": _Retired, "Task": _RetiredTuple},
        "pgm_solvers.schedule": {"Tape": _RetiredTuple},
        "pgm_solvers.separation": {"Dag": _RetiredTuple},
    }
