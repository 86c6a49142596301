"""Read and write the models of the UAI inference competitions, and read their evidence.

The format is that of the evaluation at the 2008 Conference on Uncertainty in Artificial
Intelligence. A file lists the variables' sizes, then the tables' scopes, and then their numbers.
The last variable of a scope changes fastest, and in a Bayesian network that is the child. pyAgrum
and pgmpy write other orders, so the reader looks for the signs of their files.
"""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pgm.formats.exporting import (
    plain_tables,
    require_numbers,
    require_plain,
    require_variables,
    rows_of,
    warn_of_styles,
)
from pgm.language.numbers import read_floats
from pgm.language.reading.parse import parse_format
from pgm.language.syntax import (
    MAX_CELLS,
    MAX_PARENTS,
    MAX_STATES,
    MAX_VARIABLES,
    Conditional,
    Declaration,
    Potential,
    Statement,
    Whole,
    Word,
)
from pgm.networks.building.tables import ROUNDED_TOLERANCE, TOLERANCE
from pgm.networks.network import Network
from pgm.text.errors import Error, Place, Source, TooLarge, plural, warn
from pgm_solvers.ir.arithmetic import Array
from pgm_solvers.ir.factors import Cells

_WORDING = {"KIND": "MARKOV or BAYES", "NUMBERS": "a number"}
_SLACK = 1e-12
"""The furthest from 1 that adding floats may take the sum of a row that is not rounded."""

_AGRUM_NAME = re.compile(r"[0-9]+   # (\S.*)")
"""The end of a scope in a BAYES file from pyAgrum, with the name of the child."""
_AGRUM_ROW = re.compile(r"[0-9]+\n  (?:\S++ )++\n")
"""The size and the first row of a table in such a file."""
_AGRUM_ORDER = re.compile(r"[0-9]+ # \{([0-9]+(?:, [0-9]+)*+)\}")
"""The size of a table in a MARKOV file from pyAgrum, with its variables from fastest to slowest."""


class _Table(NamedTuple):
    """A table's variables, its numbers in the file's order, and the places of both."""

    scope: list[Word]
    shape: list[int]
    numbers: Array
    size_place: Place
    place: Place

    def reordered(self, slowest_first: Sequence[Word]) -> "_Table":
        """Return the table in the format's order, given the order that its writer used."""
        axes = {word.text: axis for axis, word in enumerate(self.scope)}
        if len(axes) < len(self.scope) or len(axes) > MAX_PARENTS:
            return self  # The builder will refuse it.
        order = [axes[word.text] for word in slowest_first]
        written = self.numbers.reshape([self.shape[axis] for axis in order])
        return self._replace(numbers=written.transpose(np.argsort(order)).ravel())

    def deviation(self) -> float:
        """Return how far the worst row is from summing to 1, or infinity if it is no such row."""
        floats = Cells(self.numbers).floats if self.numbers.dtype == object else self.numbers
        if not ((floats >= 0) & (floats <= 2)).all():
            return math.inf
        return float(abs(floats.reshape(-1, self.shape[-1]).sum(axis=1) - 1).max())


class _Numbers:
    """The words of a file, taken in turn."""

    def __init__(self, source: Source, runs: Sequence[Any]) -> None:
        self.source = source
        self._words = (
            (found[0], run.start_pos + found.start())
            for run in runs
            for found in re.finditer(r"\S+", run)
        )
        self.place = Place(source, 0)

    def take(self, count: int, what: str) -> list[str]:
        """Return the next `count` words, or raise an error that the file ends within `what`."""
        taken = list(itertools.islice(self._words, count))
        if len(taken) < count:
            raise self._cut_short(what)
        if taken:
            self.place = Place(self.source, taken[0][1])
        return [word for word, _ in taken]

    def whole(self, what: str, most: int = MAX_CELLS, error: type[Error] = TooLarge) -> int:
        """Return the next word as a whole number, or raise `error` if it is more than `most`."""
        if (taken := next(self._words, None)) is None:
            raise self._cut_short(what)
        word, self.place = taken[0], Place(self.source, taken[1])
        if not word.isdigit():
            raise Error(f"expected a whole number for {what}, but found {word[:30]}.", self.place)
        if len(word) > 30 or int(word) > most:
            raise error(f"{what} may be at most {most:,}.", self.place)
        return int(word)

    def _cut_short(self, what: str) -> Error:
        end = Place(self.source, len(self.source.text.rstrip()))
        return Error(f"the file ends before {what} is complete.", end)

    def finish(self) -> None:
        """Raise an error if any word is left over."""
        if (extra := next(self._words, None)) is not None:
            _, offset = extra
            message = "there are more numbers than the file announced."
            raise Error(message, Place(self.source, offset))


def read(source: Source) -> list[Statement]:
    """Read a UAI model, as conditional tables if it is a Bayesian network and else as factors."""
    kind, *runs = parse_format(source, "UAI", ("uai",), _WORDING, "model").children
    numbers = _Numbers(source, runs)
    count = numbers.whole("the number of variables", MAX_VARIABLES)
    sizes = [numbers.whole("a variable's number of states", MAX_STATES) for _ in range(count)]
    if sum(sizes) > MAX_CELLS or sum(set(sizes)) > 2 * MAX_STATES:
        raise TooLarge(f"{source.name} announces too many states: {sum(sizes):,}.")
    states = {size: [Word(str(state)) for state in range(size)] for size in set(sizes)}
    scopes = [_scope(numbers, count) for _ in range(numbers.whole("the number of tables"))]
    tables = [_table(numbers, scope, sizes) for scope in scopes]
    numbers.finish()
    found: list[Statement] = [
        Declaration(Word(str(v)), states[size]) for v, size in enumerate(sizes)
    ]
    if not count or 0 in sizes:
        return found
    children = [int(scope[-1].text) if scope else -1 for scope in scopes]
    if kind.upper() == "MARKOV":
        tables = _from_agrum_markov(tables) if "# nbr Nodes" in source.text else tables
    elif sorted(children) == list(range(count)):
        is_from_agrum = children == sorted(children) and _has_agrum_names(tables)
        tables = _from_agrum_bayes(tables) if is_from_agrum else tables
        if conditionals := _conditionals(tables):
            return [*found, *conditionals]
    for table in tables:
        scope, body = table.scope, Whole(table.numbers, table.place)
        if not scope:  # The table is a constant, which any variable can carry.
            scope, body = [Word("0")], Whole(table.numbers.repeat(sizes[0]), table.place)
        found.append(Potential(scope, body))
    return found


def _scope(numbers: _Numbers, count: int) -> list[Word]:
    """Read one table's scope, in a model of `count` variables."""
    scope = []
    for _ in range(numbers.whole("the size of a scope", count, Error)):
        scope.append(
            Word(str(numbers.whole("a variable's number", count - 1, Error)), numbers.place)
        )
    return scope


def _table(numbers: _Numbers, scope: list[Word], sizes: list[int]) -> _Table:
    """Read the size and the numbers of the table that has this scope."""
    shape = [sizes[int(word.text)] for word in scope]
    announced, size_place = numbers.whole("the size of a table"), numbers.place
    if announced != math.prod(shape):
        needed = f"{math.prod(shape):,}" if len(shape) < 100 else "far more"
        message = (
            f"this table announces {plural(announced, 'number')}, but its scope needs {needed}."
        )
        raise Error(message, size_place)
    text = " ".join(numbers.take(announced, "a table"))
    return _Table(scope, shape, read_floats(text, numbers.place), size_place, numbers.place)


def _conditionals(tables: list[_Table]) -> list[Conditional]:
    """Return the tables as conditional ones, or none unless all rows sum to 1 but for rounding.

    pgmpy makes the first variable of a scope fastest, and leaves no mark. The sign is that the rows
    come far nearer to summing to 1 in its order than in the format's.
    """
    deviations = [table.deviation() for table in tables]
    if max(deviations) > TOLERANCE + _SLACK:
        turned = [table.reordered(table.scope[::-1]) for table in tables]
        turned_deviations = [table.deviation() for table in turned]
        worst, worst_turned = max(deviations), max(turned_deviations)
        if _is_rounding(worst_turned) and (not _is_rounding(worst) or worst > 10 * worst_turned):
            warn(
                "the rows sum to 1 only if the first variable of each scope changes fastest, as "
                "pgmpy writes them, so they are read that way.",
                tables[deviations.index(worst)].place,
            )
            tables, deviations = turned, turned_deviations
    if not _is_rounding(max(deviations)):
        return []
    return [
        Conditional(scope[-1], scope[:-1], Whole(numbers, place, as_written=deviation > _SLACK))
        for (scope, _, numbers, _, place), deviation in zip(tables, deviations, strict=True)
    ]


def _is_rounding(deviation: float) -> bool:
    return deviation <= ROUNDED_TOLERANCE + _SLACK


def _match(pattern: re.Pattern[str], place: Place | None) -> re.Match[str] | None:
    return pattern.match(place.source.text, place.offset) if place else None


def _has_agrum_names(tables: list[_Table]) -> bool:
    """Return whether every scope is followed by a name, spaced exactly as pyAgrum spaces it.

    People comment on scopes too. So a comment of several words counts only if the rest of the file
    has pyAgrum's layout, in which each row ends in a space.
    """
    if not _match(_AGRUM_NAME, tables[0].scope[-1].place):
        return False
    names = [_match(_AGRUM_NAME, table.scope[-1].place) for table in tables]
    if all(name and re.fullmatch(r"[\w.-]+\s*", name[1]) for name in names):
        return True
    return all(names) and all(_match(_AGRUM_ROW, table.size_place) for table in tables)


def _from_agrum_bayes(tables: list[_Table]) -> list[_Table]:
    """Reorder the tables of a Bayesian network from pyAgrum, whose first parent is fastest."""
    reordered = [table.reordered([*table.scope[-2::-1], table.scope[-1]]) for table in tables]
    how = "the names after the scopes show that pyAgrum wrote this file, so the first parent"
    _warn_if_changed(tables, reordered, f"{how} is read as changing fastest, not slowest.")
    return reordered


def _from_agrum_markov(tables: list[_Table]) -> list[_Table]:
    """Reorder the tables by pyAgrum's comments, if every table has one that lists its scope."""
    reordered = []
    for table in tables:
        comment = _match(_AGRUM_ORDER, table.size_place)
        listed = comment[1].split(", ") if comment else None
        if listed is None or sorted(listed) != sorted(word.text for word in table.scope):
            return tables
        reordered.append(table.reordered([Word(text) for text in reversed(listed)]))
    how = "pyAgrum wrote this file, so each table is read in the order of the comment on its size"
    _warn_if_changed(tables, reordered, f"{how}, with the first variable changing fastest.")
    return reordered


def _warn_if_changed(tables: list[_Table], reordered: list[_Table], message: str) -> None:
    for before, after in zip(tables, reordered, strict=True):
        if not np.array_equal(before.numbers, after.numbers):
            warn(message, before.place)
            return


def read_evidence(source: Source) -> dict[str, str]:
    """Read a count and that many pairs of a variable and its state.

    In files from 2010, the number of such cases comes first.
    """
    runs = parse_format(source, "UAI evidence", ("uai",), _WORDING, "evidence").children
    words, numbers = " ".join(runs).split(), _Numbers(source, runs)
    if words and len(words) % 2 == 0 and numbers.whole("the count") != 1:
        raise Error("evidence is a count and that many pairs, for one case.", numbers.place)
    evidence: dict[str, str] = {}
    for _ in range(numbers.whole("the count") if words else 0):
        variable, state = (str(numbers.whole("the evidence")) for _ in range(2))
        if evidence.setdefault(variable, state) != state:
            raise Error(f"the variable {variable} is given two states.", numbers.place)
    numbers.finish()
    return evidence


def write(network: Network) -> Iterator[str]:
    """Yield the text of a UAI file, in pieces."""
    require_plain(network, "UAI")
    warn_of_styles(network, "UAI")
    require_variables(network, "UAI")
    require_numbers(network, "UAI")
    tables, names = plain_tables(network, "UAI", as_written=True), network.variables
    name_lists = [names.names, *(domain.names for domain in names.domains)]
    if any(listed != tuple(map(str, range(len(listed)))) for listed in name_lists):
        warn("UAI has no names, so variables and states are numbered from 0, in their order.")
    yield f"{'BAYES' if network.is_bayesian else 'MARKOV'}\n{len(names)}\n"
    yield f"{' '.join(map(str, network.graph.sizes))}\n{len(tables)}\n"
    yield "".join(f"{' '.join(map(str, [len(scope), *scope]))}\n" for scope, _ in tables)
    for _, values in tables:
        rows = rows_of(np.atleast_1d(np.asarray(values)), " ")
        yield f"\n{np.size(np.asarray(values))}\n" + "".join(f"{row}\n" for row in rows)
