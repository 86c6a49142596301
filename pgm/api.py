"""The public functions."""

import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pgm.errors import Error, Source
from pgm.formats.files import locate, read_file
from pgm.inference.conditions import Given
from pgm.language.statements import read_statements
from pgm.model import Model, Names, working
from pgm.structure import from_python
from pgm.structure.builder import build
from pgm.working.explanation import Explanation
from pgm_solvers import limits as budget


def load(model: str | os.PathLike[str]) -> Model:
    """Read a model file, which may be gzipped, or a bundled model by its name."""
    if not isinstance(model, str | os.PathLike):
        raise Error(f"load takes a path or the name of a bundled model, not {model!r}.")
    return Model(build(read_file(locate(model))))


def parse(text: str) -> Model:
    """Read the text of a .bn file."""
    if not isinstance(text, str):
        raise Error(f"parse takes the text of a model, not {text!r}. For a file, use load.")
    if not (statements := read_statements(Source(text.removeprefix("\ufeff"), "<text>"))):
        raise Error("this text holds no model: it declares no variables.")
    return Model(build(statements))


def network(
    arcs: Any = (),
    states: Mapping[str, Iterable[object]] | None = None,
    tables: Mapping[str, Any] | None = None,
) -> Model:
    """A Bayesian network from (parent, child) pairs or a NetworkX DiGraph.

    A variable without `states` is Boolean. Its table is a row (P(true), a list, or a mapping by
    state), a mapping from its parents' states to rows, or an array with an axis for each parent,
    in the order of the arcs, and then its own.

    >>> network([("A", "B")], tables={"A": 0.5, "B": {"T": 0.9, "F": 0.2}}).probability("B")
    0.55
    """
    given = ({} if mapping is None else mapping for mapping in (states, tables))
    return Model(build(list(from_python.statements(arcs, *given))))


def explain(
    model: Model,
    query: str | None = None,
    given: Given = None,
    *,
    order: Names = (),
    exact: bool = False,
) -> Explanation:
    """The working of a P(…) query, or with none of the count. `order` is summed out first."""
    return Explanation(working(model, query, given, order, exact=exact))


@contextmanager
def limits(*, memory: int | str | None = None, timeout: float | None = None) -> Iterator[None]:
    """Within this block, a job's tables may take `memory`: bytes, or a size such as "512M".

    Work that is still running `timeout` seconds after the block began raises `TimedOut`.
    """
    current = budget.limits.get()
    if memory is not None:
        current = current._replace(memory=size(memory))
    if timeout is not None:
        current = current._replace(deadline=min(current.deadline, time.monotonic() + timeout))
    token = budget.limits.set(current)
    try:
        yield
    finally:
        budget.limits.reset(token)


def size(memory: int | str) -> int:
    found = re.fullmatch(r"([0-9]{1,20}(?:\.[0-9]*)?) *([KMGT]?)(?:I?B)?", str(memory).upper())
    if found is None:
        raise Error(f"{memory} is not a size. Write it as 512M or 4G.")
    return int(float(found[1]) * 1024 ** " KMGT".index(found[2] or " "))
