"""The public face of data, and of fitting tables to it."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from pgm.api.model import Model, Names, engine_of, numbers_of
from pgm.api.table_sets import TableSets
from pgm.storage.tags import tagged
from pgm.text.errors import Error, plural, require_whole
from pgm_solvers.ir.arithmetic import Array, Floats

if TYPE_CHECKING:
    import pandas as pd

    from pgm.learning.fitting import Learner
    from pgm.learning.sequences.records import Records

Source: TypeAlias = "pd.DataFrame | str | os.PathLike[str]"
"""A DataFrame of pandas or Polars, or the path of a CSV file, a Parquet file or a workbook."""

Bins: TypeAlias = int | Mapping[str, int | Iterable[object]] | None
"""A number of ranges; or by column, a number or the cut points. The column `*` is every other."""


@tagged("Data")
@dataclass(frozen=True, eq=False, repr=False)
class Data:
    """Rows of data, as the numbers of a model's states. Make one with `pgm.encode`.

    For a dynamic network, each row here is a whole sequence, of which `codes` holds only the steps
    that are among the model's `variables`.

    Attributes
    ----------
    model : Model
        The model, with any states that it left open taken from the data.
    codes : array of int
        For each row and variable, the number of a state, or -1 for a gap.
    weights : array of float
        How many times each row was seen.
    index : pandas.Index
        The label of each row.
    seed : int
        The seed of EM's random starts.

    Examples
    --------
    >>> import pandas as pd, pgm
    >>> tosses = pd.DataFrame({"Coin": ["heads", "heads", "tails"]})
    >>> data = pgm.encode(pgm.parse("P(Coin) = ?"), tosses)
    >>> data.model.states("Coin"), data.codes.tolist()
    (('heads', 'tails'), [[0], [0], [1]])
    """

    model: Model
    codes: Array
    weights: Floats
    index: pd.Index[Any]
    seed: int = 0
    records: Records | None = None  # the whole sequences, in a form that is not public

    def __post_init__(self) -> None:
        sizes = engine_of(self.model).network.graph.sizes[: len(self.model.variables)]
        if self.codes.shape != (len(self.weights), len(sizes)) or self.codes.dtype.kind != "i":
            raise Error("codes must be integers, a row for each weight and a column a variable.")
        if self.codes.min(initial=0) < -1 or (self.codes.max(axis=0, initial=0) >= sizes).any():
            raise Error("each code must be the number of a state, or -1.")
        if self.records is not None and len(self.records.spans) != len(self.weights):
            raise Error("these rows are sequences, so none can be added or left out. Weigh them.")

    @property
    def lengths(self) -> Array | None:
        """The number of steps in each sequence, or None unless the rows are sequences."""
        return None if self.records is None else self.records.spans[:, 1] - self.records.spans[:, 0]

    def __len__(self) -> int:
        return len(self.weights)

    def __repr__(self) -> str:
        if self.lengths is not None:
            return f"<pgm.Data of {self.lengths.sum():,} steps in {plural(len(self), 'sequence')}>"
        return f"<pgm.Data of {len(self):,} rows by {len(self.model.variables):,} variables>"

    @cached_property
    def _learner(self) -> Learner:
        return self._learner_keeping(())

    def _learner_keeping(self, kept: Collection[int]) -> Learner:
        from pgm.learning.fitting import Learner

        network = engine_of(self.model).network
        if self.records is None:
            return Learner(network, self.codes.T, self.weights, self.seed, kept)
        from pgm.learning.sequences.fitting import SequenceLearner

        return SequenceLearner(network, self.records, self.weights, self.seed, kept)

    def _users_of(self, names: Names) -> set[int]:
        """Return the variables that have these names, or these shared tables, or these series."""
        model, found = self.model, set()
        time = engine_of(model).network.time
        for name in [names] if isinstance(names, str) else names:
            if time and (series := time.named(name)):
                steps = enumerate(map(time.locate, model.variables))
                found |= {variable for variable, at in steps if at and at[0] in series}
            else:
                found.update(numbers_of(model, model.shared_tables.get(name, [name])))
        return found

    def learn(
        self,
        prior: float = 0,
        *,
        bdeu: float = 0,
        restarts: int | None = None,
        iterations: int | None = None,
        trust: float = 0,
        keep: Names = (),
    ) -> Model:
        """Return the model with its tables fitted to these rows.

        Parameters
        ----------
        prior : float, default 0
            What is added to the count of each cell. With 0, the fit is by maximum likelihood.
        bdeu : float, default 0
            In place of `prior`, a number of rows to share among the cells of each table.
        restarts : int, default 8
            How many random starts EM tries for a hidden variable, or a series with many gaps.
        iterations : int, optional
            Take just so many plain steps of EM from the model's own numbers, as a textbook does.
        trust : float, default 0
            How many rows of data the model's own numbers are worth, in each row of a table.
        keep : str or iterable of str, optional
            The variables whose tables stay as they are.

        Examples
        --------
        >>> import pandas as pd, pgm
        >>> tosses = pd.DataFrame({"Coin": ["heads", "heads", "tails"]})
        >>> data = pgm.encode(pgm.parse("P(Coin) = ?"), tosses)
        >>> data.learn().probability("Coin=heads", exact=True)
        Fraction(2, 3)
        """
        if not self.weights.any():
            raise Error("there are no rows of data to learn from.")
        from pgm.learning.fitting import RESTARTS

        if restarts is not None and iterations is not None:
            raise Error("give restarts or iterations, not both: plain steps have one start.")
        starts = RESTARTS if restarts is None else require_whole("restarts", restarts, 1)
        steps = None if iterations is None else require_whole("iterations", iterations, 1)
        kept = self._users_of(keep)
        learner = self._learner_keeping(kept) if kept else self._learner
        if kept and len(clashes := learner.impossible()):
            row = self.codes[clashes[0]].tolist()
            names = engine_of(self.model).network.variables
            case = ", ".join(names.equation(v, state) for v, state in enumerate(row) if state >= 0)
            rows = plural(len(clashes), "row")
            raise Error(f"the tables that are kept rule out {rows} of the data, such as {case}.")
        return Model(learner.learn(prior, bdeu, starts, steps, trust))

    def fit(self, weightings: Any, prior: float = 0, *, bdeu: float = 0) -> TableSets:
        """Fit a set of tables to each of many weightings of the rows, all at once.

        Parameters
        ----------
        weightings : array_like
            For each set and row, how many times the row counts.
        prior : float, default 0
            What is added to the count of each cell. With 0, the fit is by maximum likelihood.
        bdeu : float, default 0
            In place of `prior`, a number of rows to share among the cells of each table.

        Returns
        -------
        TableSets

        Examples
        --------
        >>> import pandas as pd, pgm
        >>> tosses = pd.DataFrame({"Coin": ["heads", "heads", "tails"]})
        >>> data = pgm.encode(pgm.parse("P(Coin) = ?"), tosses)
        >>> data.fit([[1, 0, 1], [2, 1, 1]]).tables["Coin"].tolist()
        [[0.5, 0.5], [0.75, 0.25]]
        """
        weights, learner = self._checked(weightings), self._learner
        names = list(learner.users)
        found = learner.fit(weights, learner.pseudo_counts(prior, bdeu))
        counts, tables = (dict(zip(names, learner.fitter.split(c), strict=True)) for c in found)
        return TableSets(self.model, tables, counts)

    def count(self, weightings: Any) -> dict[str, Floats]:
        """Count the cases in each cell that show its variable and all the parents, with no gap.

        Parameters
        ----------
        weightings : array_like
            For each set and row, how many times the row counts. A sequence counts at every step.

        Returns
        -------
        dict of str to array
            The counts, laid out as the tables of `fit` are.

        Examples
        --------
        >>> import pandas as pd, pgm
        >>> tosses = pd.DataFrame({"Coin": ["heads", None, "tails"]})
        >>> pgm.encode(pgm.parse("P(Coin) = ?"), tosses).count([[2, 1, 1]])["Coin"].tolist()
        [[2.0, 1.0]]
        """
        weights, learner = self._checked(weightings), self._learner
        with learner.engine.answering():
            counts = learner.fitter.count(weights)
        return dict(zip(learner.users, learner.fitter.split(counts), strict=True))

    def unroll(self) -> Data:
        """Return sequences as ordinary rows, of the model unrolled far enough to hold them all.

        A sequence has gaps at the steps that it does not reach. Ordinary rows stay as they are.

        Examples
        --------
        >>> import pandas as pd, pgm
        >>> chain = pgm.parse("for t in 1.. { arcs X[t-1] -> X[t] }")
        >>> steps = pd.DataFrame({"id": list("aaaabb"), "X": list("ppqpqq")})
        >>> rows = pgm.encode(chain, steps, sequence="id").unroll()
        >>> rows.model.variables, rows.codes.tolist()
        (('X[0]', 'X[1]', 'X[2]', 'X[3]'), [[0, 0, 1, 0], [1, 1, -1, -1]])
        """
        if self.records is None:
            return self
        from pgm.learning.sequences.fitting import first_steps
        from pgm.learning.sequences.records import Columns
        from pgm.networks.dynamic.unrolling import lengthened, timeline_of
        from pgm_solvers.exact.costs import require_table

        engine = engine_of(self.model)
        time = timeline_of(engine.network, "a sequence")
        last = max(time.last, time.first + int(np.diff(self.records.starts).max()) - 1)
        longer = lengthened(engine.network, last)
        with engine.answering():
            require_table([len(self), len(longer.variables)], 32)
        codes = first_steps(Columns(longer), self.records)
        return Data(self.model.unroll(last), codes, self.weights, self.index, self.seed)

    def _checked(self, weightings: Any) -> Floats:
        weights = np.asarray(weightings, np.float64)
        if weights.shape[1:] != (len(self),) or not (
            weights.size and 0 <= weights.min() <= weights.max() < np.inf
        ):
            raise Error(f"each weighting must be {len(self):,} numbers, none of them negative.")
        return weights

    def refit(
        self,
        start: TableSets,
        weightings: Any = None,
        *,
        added: Mapping[str, Floats] | None = None,
        rounds: int = 100,
        least_gain: float = 0,
    ) -> tuple[TableSets, Floats]:
        """Run EM on these rows from each of many sets of tables, and say how well each then fits.

        Parameters
        ----------
        start : TableSets
            The tables to begin from.
        weightings : array_like, optional
            For each set and row, how many times the row counts. By default it is `weights`.
        added : mapping of str to array, optional
            What is added to the count of each cell in each set, laid out as the tables are.
        rounds : int, default 100
            The most rounds to take, of three steps each. Stopping there draws no warning.
        least_gain : float, default 0
            A set is finished early once a step adds less than this to its log-likelihood.

        Returns
        -------
        TableSets
            The tables that were reached.
        array of float
            The log-likelihood of the rows under each set of them.

        Examples
        --------
        >>> import pandas as pd, pgm
        >>> tosses = pd.DataFrame({"Coin": ["heads", "heads", "tails"]})
        >>> data = pgm.encode(pgm.parse("P(Coin) = ?"), tosses)
        >>> sets, logs = data.refit(data.fit([[1, 0, 1]]), added={"Coin": [[0, 1]]})
        >>> sets.tables["Coin"].tolist(), logs.round(2).tolist()
        ([[0.5, 0.5]], [-2.08])
        """
        learner, fitter = self._learner, self._learner.fitter
        names = list(learner.users)

        def joined(tables: Mapping[str, Floats]) -> Floats:
            parts = [np.asarray(tables.get(name, ()), float) for name in names]
            for name, part, shape in zip(names, parts, fitter.shapes, strict=True):
                if part.shape != (len(start), *shape) or not 0 <= part.min() <= part.max() < np.inf:
                    raise Error(f"{name} needs shape {(len(start), *shape)}, with none negative.")
            return np.hstack([part.reshape(len(start), -1) for part in parts])

        rounds = require_whole("rounds", rounds, 1)
        begin = joined(start.tables) + 1e-20  # EM could never leave a 0.
        prior = np.zeros_like(begin) if added is None else joined(added)
        weights = self._checked([self.weights] * len(start) if weightings is None else weightings)
        if len(weights) != len(start):
            raise Error(f"there must be a weighting for each of the {len(start):,} sets.")
        with learner.engine.answering():
            found = fitter.fit(weights, prior, begin, rounds, least_gain).counts
            reached = fitter.normalised(found + prior)
            logs = fitter.log_likelihood(weights, reached)
        counts, tables = (dict(zip(names, fitter.split(c), strict=True)) for c in (found, reached))
        return TableSets(self.model, tables, counts), logs


def learner_of(data: Data) -> Learner:
    """Return the learner behind some data. Nothing outside `pgm.api` may call this."""
    return data._learner


def encode(
    model: Model,
    data: Source,
    *,
    counts: str | None = None,
    hidden: Names = (),
    seed: int = 0,
    sequence: str | None = None,
    time: str | None = None,
    bins: Bins = None,
) -> Data:
    """Read rows of data once, so that many models can be fitted to them.

    Parameters
    ----------
    model : Model
        The model whose variables the columns are matched to.
    data : DataFrame or path
        The rows, or a CSV file of them, with a column for each variable that was recorded.
    counts : str, optional
        The column that says how many times each row was seen.
    hidden : str or iterable of str, optional
        The variables that have no column. Every other one with a P(…) table needs one.
    seed : int, default 0
        The seed of EM's random starts.
    sequence : str, optional
        For a dynamic network, the column that names each row's sequence. A row is then a step.
    time : str, optional
        For a dynamic network, the column that has the index of each row's step.
    bins : int or mapping, optional
        Cut the numbers of variables that declare no states into so many ranges, with about equally
        many rows in each. By name, a variable may have its own number, or its cut points.

    Returns
    -------
    Data

    Examples
    --------
    >>> import pandas as pd, pgm
    >>> tosses = pd.DataFrame({"Coin": ["heads", "heads", "tails"]})
    >>> pgm.encode(pgm.parse("P(Coin) = ?"), tosses)
    <pgm.Data of 3 rows by 1 variables>
    """
    from pgm.learning.fitting import read_for_learning

    network, seed = engine_of(model).network, require_whole("seed", seed, 0)
    if network.time is None and sequence is None and time is None:
        rows = read_for_learning(network, data, counts, numbers_of(model, hidden), bins)
        rows.codes.flags.writeable = rows.weights.flags.writeable = False
        return Data(Model(rows.network), rows.codes.T, rows.weights, rows.sheet.index, seed)
    import pandas as pd

    from pgm.learning.sequences import fitting, reading

    unseen = [hidden] if isinstance(hidden, str) else list(hidden)
    request = reading.Request(sequence, time, counts, bins=bins)
    columns, records, weights, *_ = fitting.read_for_learning(network, data, unseen, request)
    index = pd.RangeIndex(1) if records.labels is None else records.labels
    codes = fitting.first_steps(columns, records)
    codes.flags.writeable = weights.flags.writeable = False
    return Data(Model(columns.network), codes, weights, index, seed, records)


def learn(
    model: Model,
    data: Source,
    prior: float = 0,
    *,
    bdeu: float = 0,
    counts: str | None = None,
    hidden: Names = (),
    seed: int = 0,
    sequence: str | None = None,
    time: str | None = None,
    restarts: int | None = None,
    iterations: int | None = None,
    trust: float = 0,
    keep: Names = (),
    bins: Bins = None,
) -> Model:
    """Fit every P(…) table of a model to data.

    Complete rows are counted. With gaps or hidden variables, the fit is by EM (Dempster, Laird and
    Rubin, 1977). The uses of a shared table pool their counts, and stay tied. So do the steps of a
    dynamic network, for which EM is the Baum-Welch algorithm.

    Parameters
    ----------
    model : Model
        The variables and arcs. Its tables may be left open.
    data : DataFrame or path
        The rows, or a CSV file of them, with a column for each variable that was recorded.
    prior : float, default 0
        What is added to the count of each cell. With 0, the fit is by maximum likelihood.
    bdeu : float, default 0
        In place of `prior`, a number of rows to share among the cells of each table.
    counts : str, optional
        The column that says how many times each row was seen.
    hidden : str or iterable of str, optional
        The variables that have no column. Every other one with a P(…) table needs one.
    seed : int, default 0
        The seed of EM's random starts.
    sequence : str, optional
        For a dynamic network, the column that names each row's sequence. A row is then a step.
    time : str, optional
        For a dynamic network, the column that has the index of each row's step.
    restarts : int, default 8
        How many random starts EM tries for a hidden variable, or a series with many gaps.
    iterations : int, optional
        Take just so many plain steps of EM from the model's own numbers, as a textbook does.
    trust : float, default 0
        The number of rows of data that the model's own numbers are worth, in each row of a table.
    keep : str or iterable of str, optional
        The variables whose tables stay as they are.
    bins : int or mapping, optional
        Cut the numbers of variables that declare no states into so many ranges, with about equally
        many rows in each. By name, a variable may have its own number, or its cut points.

    Returns
    -------
    Model
        A new model with the fitted tables.

    Examples
    --------
    >>> import pandas as pd, pgm
    >>> tosses = pd.DataFrame({"Coin": ["heads", "heads", "tails"]})
    >>> coin = pgm.learn(pgm.parse("P(Coin) = ?"), tosses, prior=1)
    >>> coin.probability("Coin=heads", exact=True)
    Fraction(3, 5)
    """
    rows = encode(
        model,
        data,
        counts=counts,
        hidden=hidden,
        seed=seed,
        sequence=sequence,
        time=time,
        bins=bins,
    )
    return rows.learn(
        prior, bdeu=bdeu, restarts=restarts, iterations=iterations, trust=trust, keep=keep
    )
