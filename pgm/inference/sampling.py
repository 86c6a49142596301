"""Exact draws, as a DataFrame or as CSV."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from pgm.inference.conditions import Condition, observed, with_assumptions
from pgm.inference.engine import Engine
from pgm.language.names import Variables
from pgm.text.errors import require_whole
from pgm.text.spreadsheets import csv_line
from pgm_solvers.exact.costs import require_table
from pgm_solvers.ir.arithmetic import Ints

if TYPE_CHECKING:
    import pandas as pd


def generator(seed: int | None) -> np.random.Generator:
    """Return a random generator, after checking the seed. With no seed, each call differs."""
    return np.random.default_rng(None if seed is None else require_whole("seed", seed, 0))


def draws(
    engine: Engine, count: int, given: Sequence[Condition], seed: int | None
) -> Iterator[Ints]:
    """Return exact draws in blocks, with a row for each variable and a column for each draw.

    A fault in the request is raised here, before the first block is asked for.
    """
    require_whole("the number of draws", count, 0)
    engine.warn_of_guesswork(given, None)
    with engine.answering(given):
        planner, rng = engine.planner(given), generator(seed)
        blocks = engine.routes.sample(planner, observed(given), count, rng)
    if len(with_assumptions(engine.network, given)) > len(given):
        logging.getLogger("pgm").warning("In these samples the decisions follow the best policy.")

    def named_rows() -> Iterator[Ints]:
        """Yield each block with only the rows of the variables that have names."""
        with engine.answering():
            yield from (block[: len(engine.network.variables)] for block in blocks)

    return named_rows()


def frame(engine: Engine, count: int, given: Sequence[Condition], seed: int | None) -> pd.DataFrame:
    """Return exact draws as a DataFrame, with a categorical column for each variable."""
    import pandas as pd

    names, blocks = engine.network.variables, draws(engine, count, given, seed)
    # A negative argument asks for a signed type, which pandas uses for its codes.
    code_type = np.min_scalar_type(-1 - max(map(len, names.domains), default=0))
    with engine.answering():
        require_table([count, len(names)], code_type.itemsize)
    codes, done = np.empty((len(names), count), code_type), 0
    for block in blocks:
        codes[:, done : done + block.shape[1]] = block
        done += block.shape[1]
    dtypes = {
        states: pd.CategoricalDtype(list(states)) for states in {d.names for d in names.domains}
    }
    columns = {
        name: pd.Categorical.from_codes(row, dtype=dtypes[domain.names], validate=False)
        for name, domain, row in zip(names.names, names.domains, codes, strict=True)
    }
    return pd.DataFrame(columns, copy=False)


def as_csv(names: Variables, blocks: Iterable[Ints]) -> Iterator[str]:
    """Yield the draws as CSV text: the header, and then the lines of each block."""
    yield csv_line(names.names)
    fields = np.array([csv_line([s])[:-1] for d in names.domains for s in d.names], object)
    first = np.cumsum([0, *map(len, names.domains)])[:-1]
    for block in blocks:
        yield "".join(",".join(row) + "\n" for row in fields[block.T + first].tolist())
