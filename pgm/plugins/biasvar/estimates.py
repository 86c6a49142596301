"""Error bars on each learned number, and on the answer to a query."""

import itertools
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import pgm
from pgm import plugins
from pgm.plugins.biasvar import intervals, rivals
from pgm.plugins.biasvar.quantities import Answer, Cells, Layout
from pgm.plugins.biasvar.resampling import (
    MAX_ENTRIES,
    Array,
    Generator,
    Spread,
    check_level,
    effective_sequences,
    moments,
    replicate,
    require_whole,
    resample,
    warn,
    whole_counts,
)
from pgm.plugins.biasvar.truth import Truth, TruthOfSequences, family_name

Statistic = Callable[[pgm.TableSets], Array]
"""A function that computes a row of the numbers of interest from each set of tables."""

ENOUGH_SEQUENCES = 10
"""Data that are worth fewer sequences than this draw a warning."""

_WIDENED = (
    "other tables fit them equally well, so the estimate, bias and variance are arbitrary. "
    "The interval spans those that were found, and there may be more."
)


def parameters(
    model: pgm.Model,
    data: Any,
    prior: float = 0,
    replicates: int = 200,
    level: float = 0.95,
    seed: int | None = 1,
    *,
    bdeu: float = 0,
    counts: str | None = None,
    hidden: str | Iterable[str] = (),
    truth: pgm.Model | None = None,
    sequence: str | None = None,
    time: str | None = None,
) -> pd.DataFrame:
    """Put an error bar on each cell of the learned tables, by the bootstrap (Efron, 1979).

    The tables are learned from the data, and again from each resample of its rows, which gives the
    bias and the variance. The interval is for the true value, so it ignores the prior, except that
    it always holds the estimate. Without gaps it is that of Clopper and Pearson (1934), found by
    simulation. A cell that the data cannot identify, such as one of a hidden variable, draws a
    warning, and its interval spans the tables that were found to fit equally well.

    For a dynamic network, whole sequences are resampled. The fewer they are, the more the interval
    is widened, and too few draw a warning.

    Parameters
    ----------
    model : pgm.Model
        A Bayesian network. Its P(…) tables are learned afresh from the data.
    data : DataFrame or path
        The rows to learn from, or a CSV file of them.
    prior : float, default 0
        The pseudo-count that is added to each cell of a network's tables.
    replicates : int, default 200
        The number of bootstrap resamples, which must be at least 2.
    level : float, default 0.95
        The confidence level of the interval, between 0 and 1.
    seed : int or None, default 1
        The seed of the random draws. With None, they differ from call to call.
    bdeu : float, default 0
        The number of pseudo-rows that the cells of each table share, in place of `prior`.
    counts : str, optional
        The column that says how often each row was seen, in whole numbers.
    hidden : str or iterable of str, optional
        The variables of a network that are never observed, and so need no column.
    truth : pgm.Model, optional
        A model from which to draw fresh training sets, to measure the real bias and variance.
    sequence : str, optional
        For a dynamic network, the column that names each row's sequence. A row is then a step.
    time : str, optional
        For a dynamic network, the column that has the index of each row's step.

    Returns
    -------
    DataFrame
        A row for each cell, with the widest interval first. Its columns are:

        - `variable`, `given` and `state`, which name the cell. A shared table has one set of rows,
          with its own name as the `variable`;
        - `n`, the rows of data behind the cell's row, which are expected ones if there are gaps;
        - `estimate`, the learned probability;
        - `bias`, the replicates' mean less the estimate with no prior, not squared;
        - `variance`, over the replicates, or with no prior over those in which the row had data;
        - `low` and `high`, the ends of the interval;
        - `cramer_rao`, p(1 − p)/n, the least variance that an unbiased estimate can have;
        - `empty`, the share of replicates in which the row had no data;
        - `truth`, `real_bias` and `real_variance`, if `truth` is given.

        For a dynamic network, `n` counts steps, and `attrs["sequences"]` is the number resampled.

    Examples
    --------
    >>> import pandas as pd, pgm
    >>> from pgm.plugins import biasvar
    >>> tosses = pd.DataFrame({"Coin": ["heads"] * 6 + ["tails"] * 2})
    >>> cells = biasvar.parameters(pgm.parse("P(Coin) = ?"), tosses, prior=1, seed=1)
    >>> heads = cells.set_index("state").loc["heads"]
    >>> print(heads["n"], round(heads["estimate"], 2), heads["low"] < 0.5 < heads["high"])
    8 0.7 True
    """
    encoded = pgm.encode(model, data, counts=counts, hidden=hidden, sequence=sequence, time=time)
    study = _Study(encoded, prior, bdeu, level)
    support, layout = study.support, study.support.layout
    statistic = partial(_cells_and_empty, layout, defined=bool(prior or bdeu))
    real = study.against(truth)
    spread = study.spread(statistic, statistic(study.fitted)[0], replicates, seed, real)
    cells, count, estimate = _cell_names(layout), layout.size, layout.joined(study.fitted.tables)[0]
    study.report_few_sequences()
    if study.sequences == 1:
        ends = _anywhere(count)
    else:
        ends = intervals.of_cells(support, level, replicates, seed)
    # A cell whose interval already spans nearly everything needs no search of its own.
    if len(doubtful := np.flatnonzero(study.is_inferred & (ends[1] - ends[0] < 0.9))):
        ends, unidentified = rivals.widened(support, Cells(layout), doubtful, ends, level, seed)
        if unidentified.any():
            names = _some(cells["variable"][unidentified].unique())
            warn(f"cells in the tables of {names} are not identified by the data: {_WIDENED}")
    row_counts = layout.over_row(np.add, layout.joined(study.fitted.counts)[0])
    frequencies = layout.joined(study.without_prior.tables)[0]
    has_data = np.where(row_counts > 0, 1.0, np.nan)
    are_whole = (row_counts == row_counts.round()).all()
    frame = cells.assign(
        n=row_counts.astype(np.int64) if are_whole else row_counts,
        estimate=estimate,
        bias=spread["bias"][:count] * has_data,
        variance=np.where(support.in_one_sequence, np.nan, spread["variance"][:count]),
        **_holding(estimate, ends),
        cramer_rao=frequencies * (1 - frequencies) / (row_counts * has_data),
        empty=spread["replicates"][:, count:].mean(axis=0),
    )
    if real is not None:
        frame["truth"] = np.concatenate([real.table(f).ravel() for f in layout.families.values()])
        frame["real_bias"] = spread["real_mean"][:count] - frame["truth"]
        frame["real_variance"] = spread["real_variance"][:count]
    widest = np.argsort((frame["low"] - frame["high"]).round(12).to_numpy(), kind="stable")
    frame = frame.iloc[widest].reset_index(drop=True)
    if study.sequences is not None:
        frame.attrs["sequences"] = study.sequences
    return frame


def query(
    model: pgm.Model,
    data: Any,
    query: str,
    prior: float = 0,
    replicates: int = 200,
    level: float = 0.95,
    seed: int | None = 1,
    *,
    bdeu: float = 0,
    counts: str | None = None,
    hidden: str | Iterable[str] = (),
    truth: pgm.Model | None = None,
    given: Any = None,
    sequence: str | None = None,
    time: str | None = None,
) -> Spread:
    """Put an error bar on the answer to a P(…) query, by the bootstrap (Efron, 1979).

    The query is answered with the tables learned from the data, and again with those from each
    resample of its rows, which gives the bias and the variance. The interval is for the true value.
    It comes from the Bayesian bootstrap (Rubin, 1981), with one more observation put where it moves
    the answer most, and it allows for any numbers in a row that had no data. An answer that the
    data cannot identify, such as an effect with a hidden confounder, draws a warning, and its
    interval spans the tables that were found to fit equally well.

    For a dynamic network, whole sequences are resampled. The fewer they are, the more the interval
    is widened, and too few draw a warning.

    Parameters
    ----------
    model : pgm.Model
        A Bayesian network. Its P(…) tables are learned afresh from the data.
    data : DataFrame or path
        The rows to learn from, or a CSV file of them.
    query : str
        A P(…) query, such as "P(Rains=T | Wet=F)" or "P(Rains | Wet=F)".
    prior : float, default 0
        The pseudo-count that is added to each cell of a network's tables.
    replicates : int, default 200
        The number of bootstrap resamples, which must be at least 2.
    level : float, default 0.95
        The confidence level of the interval, between 0 and 1.
    seed : int or None, default 1
        The seed of the random draws. With None, they differ from call to call.
    bdeu : float, default 0
        The number of pseudo-rows that the cells of each table share, in place of `prior`.
    counts : str, optional
        The column that says how often each row was seen, in whole numbers.
    hidden : str or iterable of str, optional
        The variables of a network that are never observed, and so need no column.
    truth : pgm.Model, optional
        A model from which to draw fresh training sets, to measure the real bias and variance.
    given : mapping or str, optional
        More evidence, as states by name or as text such as "Wet=F, not Rains".
    sequence : str, optional
        For a dynamic network, the column that names each row's sequence. A row is then a step.
    time : str, optional
        For a dynamic network, the column that has the index of each row's step.

    Returns
    -------
    Spread
        The answer, with its bias, variance and interval. These are floats, or Series if the answer
        is a table. A replicate in which the condition is impossible counts as `undefined`.

    Examples
    --------
    >>> import pgm
    >>> from pgm.plugins import biasvar
    >>> robot = pgm.load("rusty_robot")
    >>> frame = robot.sample(100, seed=1)
    >>> answer = biasvar.query(robot, frame, "P(Rains=T | Wet=F)", prior=1, seed=1)
    >>> answer.low < robot.ask("P(Rains=T | Wet=F)") < answer.high
    True
    """
    encoded = pgm.encode(model, data, counts=counts, hidden=hidden, sequence=sequence, time=time)
    study = _Study(encoded, prior, bdeu, level)
    support, answer = study.support, Answer(study.support.layout, query, given)
    estimate = answer.values(study.fitted)[0]  # This refuses anything but a P(…) query.
    with warnings.catch_warnings(record=True, action="always") as doubts:
        title, like = study.wording(query, given, is_possible=not np.isnan(estimate).all())
    # The graph may show that an effect is not identified, even if no rival tables are found.
    is_guesswork = any("not identified" in str(doubt.message) for doubt in doubts)
    real = study.against(truth)
    found = study.spread(answer.values, estimate, replicates, seed, real)
    study.report_few_sequences()
    study.report_empty_rows()
    plain, identified = found.pop("plain"), True
    if study.sequences == 1:
        ends = _anywhere(len(estimate))
    else:
        study.report_rows_of_one_sequence()
        ends = intervals.of_answer(support, answer, plain, level, replicates, seed)
    if study.is_inferred.any() and study.sequences != 1:
        entries = np.arange(len(estimate))
        ends, unidentified = rivals.widened(support, answer, entries, ends, level, seed)
        identified = not (unidentified.any() or is_guesswork)
        if not identified:
            warn(f"{title} is not identified by the data: {_WIDENED}")
    found |= _holding(estimate, ends)
    if real is not None:
        found["truth"] = real.answer(query, given, like).ravel()
        found["real_bias"] = found.pop("real_mean") - found["truth"]
    values = found.pop("replicates").reshape(replicates, *np.shape(getattr(like, "values", like)))
    fields = {name: shaped(value, like) for name, value in found.items()}
    return Spread(
        replicates=values, query=title, identified=identified, sequences=study.sequences, **fields
    )


def _anywhere(count: int) -> Array:
    """Return the ends of `count` intervals from 0 to 1."""
    return np.array([np.zeros(count), np.ones(count)])


def _holding(estimate: Array, ends: Array) -> dict[str, Array]:
    """Return `low` and `high`, stretched to the estimate, and to 0 or 1 from within rounding."""
    low, high = np.fmin(ends[0], estimate), np.fmax(ends[1], estimate)
    return {"low": np.where(low < 1e-12, 0, low), "high": np.where(high > 1 - 1e-12, 1, high)}


def shaped(values: Array, like: Any) -> Any:
    """Return the values as a Series with the labels of the table `like`, or else as a float."""
    if not isinstance(like, pgm.Table):
        return float(values[0])
    labelled = like.to_pandas()
    return pd.Series(values, labelled.index, name=labelled.name)


def _cell_names(layout: Layout) -> pd.DataFrame:
    """Return the `variable`, `given` and `state` of each cell."""
    cells = []
    for name, families in layout.families.items():
        series = _series_with_table(layout.model, name)
        parents = layout.model.parents(series) if series else _parent_names(families)
        for *row, state in itertools.product(*map(layout.model.states, families[0])):
            cells.append((name, ", ".join(map("{}={}".format, parents, row)), state))
    return pd.DataFrame(cells, columns=["variable", "given", "state"])


def _series_with_table(model: pgm.Model, table: str) -> str | None:
    """Return the series whose steps share a table, if no other variables use it."""
    uses = model.shared_tables.get(table, ())
    # The last variables of a dynamic network are one step of each series, in their order.
    last_step = model.variables[len(model.variables) - len(model.series) :]
    users = [series for series, last in zip(model.series, last_step, strict=True) if last in uses]
    return users[0] if len(users) == len(set(map(family_name, uses))) == 1 else None


def _parent_names(families: Sequence[Sequence[str]]) -> list[str]:
    """Return the name of each parent of a table, or its position if the table's uses differ in it.

    >>> _parent_names([("Fire", "Age[1]", "Left"), ("Fire", "Age[2]", "Right")])
    ['Fire', 'parent 2']
    """
    *parents, _ = zip(*families, strict=True)
    return [
        names[0] if len(set(names)) == 1 else f"parent {position}"
        for position, names in enumerate(parents, 1)
    ]


def _some(names: Iterable[str]) -> str:
    """Return the first four names, and the number of the others."""
    listed = list(names)
    return ", ".join(listed[:4]) + (f" and {len(listed) - 4:,} more" if listed[4:] else "")


def _cells_and_empty(layout: Layout, sets: pgm.TableSets, *, defined: bool) -> Array:
    """Return every cell, and then for each whether its row had no data.

    Such a row has no estimate, and is NaN, unless a prior makes it `defined`.
    """
    cells = layout.joined(sets.tables)
    empty = layout.over_row(np.add, layout.joined(sets.counts)) == 0
    return np.hstack([cells if defined else np.where(empty, np.nan, cells), empty])


class _Study:
    """The tables learned from some data, with the prior and without it, ready to resample."""

    def __init__(self, data: pgm.Data, prior: float, bdeu: float, level: float) -> None:
        check_level(level)
        self.data, self.prior, self.bdeu = data, prior, bdeu
        weights = whole_counts(data)[None]
        self.sequences = None if data.lengths is None else int(weights.sum())
        """The number of sequences, or None if the data are ordinary rows."""
        self.fitted = data.fit(weights, prior, bdeu=bdeu)
        self.without_prior = data.fit(weights) if prior or bdeu else self.fitted
        self.support = intervals.Support(data, self.without_prior, level)
        self.is_inferred = (self.support.seen == 0) & (self.support.in_row > 0)
        """Whether each cell's row is known only through EM, and so may not be identified."""
        table_of = self.support.layout.table_of
        self.table_is_seen = np.bincount(table_of, self.support.seen)[table_of] > 0
        """Whether any row of data shows all the variables of each cell's table."""

    def against(self, truth: pgm.Model | None) -> Truth | None:
        """Return the source of training sets that are like the data, if there is a truth."""
        if truth is None:
            return None
        return (Truth if self.sequences is None else TruthOfSequences)(truth, self.data)

    def wording(self, query: str, given: Any, *, is_possible: bool) -> tuple[str, Any]:
        """Return the query with its evidence, and an answer that shows the shape of the others.

        If the fitted tables rule out the evidence, this raises the error that names the clash.
        """
        # Learning keeps the model's own numbers in a row with no data, unless there is a prior. A 0
        # among those must not rule out evidence that the fitted tables allow.
        prior = 1 if is_possible and not (self.prior or self.bdeu) else self.prior
        with warnings.catch_warnings(action="ignore", category=pgm.InputWarning):
            learned = self.data.learn(prior, bdeu=self.bdeu)
        if given:
            title = plugins.reports.ask(learned, query, given).to_json()["query"]
            return title, learned.ask(query, given)
        return query, learned.ask(query)

    def report_few_sequences(self) -> None:
        """Warn if the data are sequences, and too few of them to resample with confidence."""
        if self.sequences == 1:
            warn(
                "too few sequences to resample: there is only one, so the variance is unknown and "
                "each interval runs from 0 to 1. Name the sequences with --sequence; or if there "
                "is just one, cut it into ten or more long pieces and name those."
            )
        elif self.sequences and (worth := effective_sequences(self.data)) < ENOUGH_SEQUENCES:
            amount = f"there are {self.sequences:,}"
            if worth < self.sequences - 0.05:
                amount += f", whose unequal lengths make them worth {np.floor(10 * worth) / 10:g}"
            warn(
                f"too few sequences to resample well: {amount}, and it takes {ENOUGH_SEQUENCES}. "
                "The intervals are widened to allow for that, but the bias and variance are rough."
            )

    def report_empty_rows(self) -> None:
        """Warn of the rows that had no data, in the tables that have data without gaps."""
        if (is_empty := self.table_is_seen & (self.support.in_row == 0)).any():
            rows, names = self._rows_of(is_empty)
            warn(
                f"{rows} had no data: {names}. The estimate gives such a row even odds, and the "
                "interval allows for any."
            )

    def report_rows_of_one_sequence(self) -> None:
        """Warn of the rows whose variance cannot be seen by resampling sequences."""
        if self.support.in_one_sequence.any():
            rows, names = self._rows_of(self.support.in_one_sequence)
            warn(
                f"{rows} had data from hardly more than one sequence: {names}. The variance misses "
                "the error in such a row, and the interval allows for any odds in it."
            )

    def _rows_of(self, cells: Array) -> tuple[str, str]:
        """Return in words how many rows the marked cells lie in, and the names of some."""
        rows = _cell_names(self.support.layout)[cells][["variable", "given"]].drop_duplicates()
        names = (f"P({name} | {row})" if row else f"P({name})" for name, row in rows.to_numpy())
        return plugins.plural(len(rows), "row"), _some(names)

    def spread(
        self,
        statistic: Statistic,
        estimate: Array,
        replicates: int,
        seed: int | None,
        truth: Truth | None,
    ) -> dict[str, Array]:
        """Return the statistic's estimate, its replicates, and their bias and variance.

        With a truth, add its mean and variance over fresh training sets.
        """
        if require_whole("replicates", replicates, 2) * estimate.size > MAX_ENTRIES:
            raise pgm.TooLarge(
                f"these tables allow at most {MAX_ENTRIES // estimate.size:,} replicates."
            )
        size = max(len(self.data), self.support.layout.size)
        parts, times_drawn = [], np.zeros(len(self.data))
        for part, times in replicate(partial(self._resampled, statistic), replicates, size, seed):
            parts.append(part)
            times_drawn += times
        values = np.concatenate(parts)
        mean, variance = moments(values, ~np.isnan(values))
        if self.sequences == 1:  # Every resample is the same, which shows nothing.
            mean = variance = np.full(len(estimate), np.nan)
        # By chance, the resamples draw some rows more often than others. What that does to the
        # statistic is Monte Carlo error and not bias, so it is taken out, as by Efron (1990).
        mean_resample = self._fit(times_drawn[None] / replicates)
        chance = statistic(mean_resample)[0] - estimate
        plain = statistic(self.without_prior)[0]  # what the data give with no prior
        found = {
            "estimate": estimate,
            "plain": plain,
            "bias": mean - chance - plain,
            "variance": variance,
            "undefined": np.isnan(values).mean(0),
            "replicates": values,
        }
        if truth is not None:
            job = partial(self._simulated, statistic, truth)
            real = np.concatenate(list(replicate(job, replicates, size, seed)))
            found["real_mean"], found["real_variance"] = moments(real, ~np.isnan(real))
        return found

    def _resampled(
        self, statistic: Statistic, count: int, generator: Generator
    ) -> tuple[Array, Array]:
        """Return the statistic in `count` replicates, and how often they drew each row in all."""
        weights = resample(np.broadcast_to(self.data.weights, (count, len(self.data))), generator)
        return statistic(self._fit(weights)), weights.sum(axis=0)

    def _fit(self, weights: Array) -> pgm.TableSets:
        """Fit each weighting. With a hidden variable, stop EM once the likelihood has settled.

        The tables themselves may go on drifting along a ridge, to no purpose.
        """
        if self.table_is_seen.all():
            return self.data.fit(weights, self.prior, bdeu=self.bdeu)
        layout, each = self.support.layout, np.ones((len(weights), 1))
        added = each * (
            float(self.prior) + float(self.bdeu) / np.bincount(layout.table_of)[layout.table_of]
        )
        start = layout.sets(layout.joined(self.fitted.counts) + added + 1e-6)
        return self.data.refit(start, weights, added=layout.split(added), least_gain=1e-6)[0]

    def _simulated(
        self, statistic: Statistic, truth: Truth, count: int, generator: Generator
    ) -> Array:
        """Return the statistic for each of `count` training sets drawn from the truth."""
        sets = (truth.training_set(generator) for _ in range(count))
        return np.concatenate(
            [statistic(d.fit([d.weights], self.prior, bdeu=self.bdeu)) for d in sets]
        )
