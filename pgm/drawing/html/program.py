"""Plan a model's posteriors once, as a program that a browser can run for any evidence.

The program is the engine's own tape of all marginals. Each variable has one more table in it, its
likelihood, which the browser fills with what has been observed.
"""

import math
from base64 import b64encode
from collections.abc import Sequence
from typing import Any

import numpy as np

from pgm.graphs.triangulation import Triangulation
from pgm.inference.conditions import Condition, Observation, Setting
from pgm.inference.engine import Engine
from pgm.networks.network import Network
from pgm.results.display import show_count
from pgm.text.errors import Error, TooLarge
from pgm_solvers.ir.arithmetic import Floats
from pgm_solvers.ir.expand import expand
from pgm_solvers.ir.factors import FLOAT_RANGE, Cells, Table
from pgm_solvers.planning.schedule import MARGINALS, Tape, schedule
from pgm_solvers.runtime.limits import MissingTable

MAX_PRODUCTS = 20_000_000
"""The most multiplications that one click may take."""
MAX_NUMBERS = 1_000_000
"""The most numbers that a page may carry. Each takes about 11 bytes."""


class Program:
    """The tables of a model, and the steps that give every posterior from them.

    The `fixed` conditions become a part of the model, which no click can take away.
    """

    def __init__(self, engine: Engine, fixed: Sequence[Condition]) -> None:
        network = engine.network
        if network.graph.projected:
            raise Error(
                "a page cannot show a projected formula, whose hidden variables are not summed."
            )
        graph = engine.graph(fixed, network.graph)
        self.factors = graph.factors[: len(network.graph.factors)]
        """The model's own factors, as any fixed intervention leaves them."""
        self._expansion = expand(graph)
        self.sizes = self._expansion.sizes
        self.tables = [*self._expansion.tables, *_choices(fixed, self.sizes)]
        is_cut = any(isinstance(condition, Setting) for condition in fixed)
        first_rounding = len(self.tables)
        self.tables += [] if is_cut else _row_sums(network)
        self._rounding = range(first_rounding, len(self.tables))
        self._cells = _distinct_cells(self.tables)
        self.tape = _tape_for(self.sizes, self.tables)

    def tables_of(self, position: int) -> range:
        """Return the tables that one of the `factors` became. The last holds its child."""
        first = self._expansion.first_table
        return range(first[position], first[position + 1])

    def to_json(self) -> dict[str, Any]:
        """Return the program in the form that `browser/interpreter.js` describes."""
        tape = self.tape
        return {
            "sizes": self.sizes,
            "logs": [
                b64encode(_logs(cells).astype("<f8").tobytes()).decode() for cells in self._cells
            ],
            "tables": [
                {"scope": table.scope, "logs": self._cells[table.cells]}
                for table in self.tables
                if table.cells
            ],
            "rounding": list(self._rounding),
            "steps": [
                [left, right, tape.variables[tape.scopes.at(output)].tolist()]
                for left, right, output, _ in tape.steps.tolist()
            ],
            "total": int(tape.result),
        }


def _choices(fixed: Sequence[Condition], sizes: Sequence[int]) -> list[Table]:
    """Return a table of ones and zeros for each variable that is confined to some of its states."""
    return [
        Table((each.variable,), Cells(np.isin(range(sizes[each.variable]), each.states) * 1.0))
        for each in fixed
        if isinstance(each, Observation)
    ]


def _row_sums(network: Network) -> list[Table]:
    """Return the factors by which rounded rows, which count as written, differ from exact ones."""
    written = (
        network.graph_as_written.factors[network.positions[v]] for v in sorted(network.as_written)
    )
    return [
        Table(table.scope[:-1], Cells(np.asarray(table.cells.floats.sum(-1))))
        for table in written
        if isinstance(table, Table) and table.cells and table.child is None
    ]


def _distinct_cells(tables: Sequence[Table]) -> dict[Cells, int]:
    """Give a number to each set of cells, so that the page carries those that are shared once."""
    numbers: dict[Cells, int] = {}
    for table in tables:
        if table.cells is None:
            raise MissingTable(table.scope, table.child)
        numbers.setdefault(table.cells, len(numbers))
    if (count := sum(cells.floats.size for cells in numbers)) > MAX_NUMBERS:
        raise TooLarge(
            f"this model is too large for a page: its tables hold {count:,} numbers, and the limit "
            f"is {MAX_NUMBERS:,}. Draw a still picture, with --posteriors."
        )
    return numbers


def _tape_for(sizes: Sequence[int], tables: Sequence[Table]) -> Tape:
    """Return the tape of all marginals, or refuse if a browser would take too long to run it."""
    triangulation = Triangulation(sizes, [table.scope for table in tables])
    products = float(triangulation.plan.cells.sum())
    if products <= MAX_PRODUCTS:
        tape = schedule(triangulation.plan, MARGINALS)
        if (products := tape.total) <= MAX_PRODUCTS:
            return tape
    needed = show_count(min(products, FLOAT_RANGE))
    raise TooLarge(
        f"this model is too wide for a browser: its width is {triangulation.width}, so each click "
        f"would take at least {needed} multiplications, and the limit is {MAX_PRODUCTS:,}. Draw "
        "a still picture, with --posteriors."
    )


def _logs(cells: Cells) -> Floats:
    """Return the natural logarithm of each entry, even of one that no float can hold."""
    with np.errstate(divide="ignore"):
        logs = np.log(cells.floats).ravel()
    for at in np.flatnonzero(np.isfinite(logs) & (abs(logs) > math.log(FLOAT_RANGE))):
        entry = cells.fractions.flat[at]
        logs[at] = math.log(entry.numerator) - math.log(entry.denominator)
    return np.asarray(logs)
