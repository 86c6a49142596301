"""The bias, variance and noise of a learner's predictions: out of bag, or against the truth."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import pgm
from pgm.plugins.biasvar.decomposition import Decomposition, Tally, by_row, totals
from pgm.plugins.biasvar.learners import ENSEMBLES, Learner, Network, learner_for, with_ensemble
from pgm.plugins.biasvar.noise import Reference, loss_scale, reference
from pgm.plugins.biasvar.resampling import (
    Array,
    Generator,
    check_level,
    replicate,
    require_whole,
    resample,
    seed_sequence,
    student_quantile,
    warn,
)
from pgm.plugins.biasvar.truth import Truth

TEST_ROWS = 5000
"""The number of rows that are drawn from the truth, to measure the real parts on."""


def predictions(
    model: Any,
    data: Any,
    target: str,
    prior: float = 0,
    replicates: int = 200,
    level: float = 0.95,
    seed: int | None = 1,
    *,
    bdeu: float = 0,
    counts: str | None = None,
    hidden: str | Iterable[str] = (),
    noise: str = "auto",
    unlabelled: Any = None,
    truth: pgm.Model | None = None,
    ensemble: str | None = None,
    members: int = 20,
    size: int | None = None,
) -> Decomposition:
    """Split the error of predicting a target into bias, variance and noise, out of bag.

    The model learns from each bootstrap resample, and predicts the rows that the resample left out
    (Breiman, 1996). Squared loss is split as by Geman, Bienenstock and Doursat (1992), and 0/1
    loss as by Domingos (2000). A row that is left out less than twice is not counted, and a row
    that the learned tables rule out gets even odds. Either draws a warning.

    All the resamples come from one set of data, so their mean prediction has that set's sampling
    error. The variance estimates it, and it is taken out of the squared bias and of the error.

    Parameters
    ----------
    model : pgm.Model or estimator
        A Bayesian network, or any object with `fit(X, y)` and `predict(X)`.
    data : DataFrame or path
        The rows to learn from, or a CSV file of them. An estimator needs a DataFrame.
    target : str
        The variable to predict. For an estimator, a column of floats is a number to regress on.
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
    noise : {"auto", "repeats", "nearby", "zero"}, default "auto"
        The way to estimate the noise, which is taken out of the squared bias: from rows with the
        same inputs, or from the nearest rows for a row that has none such. "auto" is "repeats" if
        half the rows share their inputs, and otherwise "nearby". "zero" assumes that there is no
        noise, so that `squared_bias` is `bias_and_noise`.
    unlabelled : DataFrame or path, optional
        More rows, which need no outcome, on which to measure the variance.
    truth : pgm.Model, optional
        A model from which to draw fresh training sets, to measure the real bias and variance.
        It cannot be used with an estimator.
    ensemble : {"bagging", "boosting"}, optional
        The kind of ensemble to use in place of one learner. Boosting cannot predict numbers.
    members : int, default 20
        The number of learners in the ensemble.
    size : int, optional
        The number of rows in each training set. By default it is as many as the data has.

    Returns
    -------
    Decomposition
        The mean of each part, with an interval for the error and the parts for each row in
        `rows`. Rows with the same inputs share their squared parts, and `own_error` is each one's
        own loss. If `truth` is given, `real` holds the parts that were measured against it.

    Examples
    --------
    >>> import pgm
    >>> from pgm.plugins import biasvar
    >>> robot = pgm.load("rusty_robot")
    >>> frame = robot.sample(100, seed=1)
    >>> found = biasvar.predictions(robot, frame, "Wet", prior=1, replicates=30, seed=1)
    >>> abs(found.squared_bias + found.variance + found.noise - found.error) < 1e-12
    True
    >>> found.squared_bias < found.noise
    True
    """
    base = learner_for(
        model, data, target, prior, bdeu=bdeu, counts=counts, hidden=hidden, unlabelled=unlabelled
    )
    check_level(level)
    learner, against = with_ensemble(base, ensemble, members), reference(base, noise)
    if size is not None:
        size = require_whole("size", size, 1)
    job = partial(_left_out, learner, size, _usual_losses(learner, seed))
    tally, _, shifts = _run(job, replicates, learner.outcomes.size, seed)
    # The mean prediction rests on all the rows, and on only so many replicates.
    share = 1 if size is None else size / learner.weights.sum()
    rows = by_row(tally, against, learner.states, scatter=share + 1 / np.maximum(tally.count, 1))
    if few := int((rows["predictions"] < 2).sum()):
        warn(
            f"{few:,} of the rows were left out less than twice, and are not counted. "
            "Use more replicates."
        )
    if against.is_from_nearby:
        rows = _with_possible_noise(rows)
    elif noise != "zero":
        rows = _with_borrowed_bias(rows, np.asarray(against.support) == 1)
    found = totals(_shared_by_repeats(rows, against))
    low, high = _error_interval(
        rows["error"].dropna().to_numpy(), np.array(shifts), level, is_number=learner.states is None
    )
    pooled = found.rows.assign(own_error=rows["error"]).groupby(learner.origins).mean()
    pooled.index = learner.index[pooled.index]
    found = replace(found, rows=pooled, low=low, high=high)
    if truth is None:
        return found
    if not isinstance(base, Network):
        raise pgm.Error("truth is for pgm models. For other learners, use decompose.")
    real = _Simulation(Truth(truth, base.data), base, ensemble, members, size, seed)
    tally = _run(real.predict, replicates, learner.outcomes.size, seed).tally
    real_rows = by_row(tally, real.reference, learner.states, scatter=1 / replicates)
    return replace(found, real=totals(real_rows))


def _shared_by_repeats(rows: pd.DataFrame, against: Reference) -> pd.DataFrame:
    """Return the rows, with each part of the squared error averaged over those of the same inputs.

    Such rows have the same bias, and what sets one apart is the noise in its own outcome.
    """
    shared, is_scored = rows.copy(), rows["error"].notna()
    parts = ["squared_bias", "variance", "noise", "error"]
    groups = pd.Series(against.groups).where(is_scored)
    shared.loc[is_scored, parts] = rows[parts].groupby(groups).transform("mean")[is_scored]
    return shared


def _with_borrowed_bias(rows: pd.DataFrame, alone: Array) -> pd.DataFrame:
    """Give each row that has no twin the mean bias of the others, and call the rest of it noise.

    Rare inputs are often the noisy ones. Lending them the others' noise would leave that as bias.
    """
    bias = rows["squared_bias"]
    if bias[~alone].isna().all():
        return rows
    borrowed = bias.mask(alone & bias.notna(), bias[~alone].mean())
    return rows.assign(squared_bias=borrowed, noise=rows["noise"] + bias - borrowed)


def _with_possible_noise(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows, with the noise cut down and a warning if it clearly exceeds the error."""
    scored = rows.dropna(subset="error")
    excess = (scored["noise"] - scored["error"]).to_numpy()
    if len(excess) < 2 or excess.mean() <= 3 * excess.std(ddof=1) / len(excess) ** 0.5:
        return rows
    warn(
        "the rows are too far apart to tell bias from noise. Their sum is given as noise, "
        "though some of it may be bias."
    )
    return rows.assign(
        squared_bias=0 * rows["squared_bias"], noise=rows["noise"] + rows["squared_bias"]
    )


def _error_interval(
    errors: Array, shifts: Array, level: float, *, is_number: bool
) -> tuple[float, float]:
    """Return an interval for the error that is to be expected on new rows.

    Each row counts twice: in its own error, and in what is learned for the others. The `shifts`
    of the replicates' errors show the second effect. The two can go together, so their standard
    errors are added.

    Losses are skewed, so the interval is symmetric in their square root. For the upper end there
    is one more row with the worst loss, since the data may happen to lack the rare, bad cases.
    """
    t = student_quantile(level, max(min(len(errors), len(shifts)) - 1, 1))
    worst, ends = errors.max() if is_number else 1.0, []
    for losses, sign in ((errors, -1), (np.append(errors, worst), 1)):
        margin = t * (losses.std() / len(errors) ** 0.5 + shifts.std())
        root = max(losses.mean(), 0) ** 0.5
        ends.append(float(max(root + sign * margin / (2 * root), 0) ** 2) if root else 0.0)
    return ends[0], ends[1] if is_number else min(ends[1], 1.0)


def fill_undefined(predicted: Array) -> tuple[Array, int]:
    """Give even odds, in place, to the rows that the learned tables rule out, and count them."""
    undefined = np.isnan(predicted).any(axis=1)
    if predicted.shape[1] > 1:
        predicted[undefined] = 1 / predicted.shape[1]
    return predicted, int(undefined.sum())


def report_undefined(undefined: int, total: int) -> None:
    """Warn if any of the `total` predictions had to be given even odds."""
    if undefined:
        warn(
            f"in {undefined:,} of {total:,} predictions the learned tables ruled the row out, "
            "so it got even odds. A prior prevents that."
        )


class _Run(NamedTuple):
    """What is kept of some replicates' predictions."""

    tally: Tally
    undefined: int  # the number that had to be given even odds
    shifts: tuple[float, ...] = ()  # each replicate's mean loss, less the usual on the same rows

    def merged(self, other: "_Run") -> "_Run":
        tally = self.tally.merged(other.tally)
        return _Run(tally, self.undefined + other.undefined, self.shifts + other.shifts)


def _run(
    job: Callable[[int, Generator], _Run], replicates: int, size: int, seed: int | None
) -> _Run:
    """Run the job on all the replicates, merge its results, and warn of undefined predictions."""
    run = reduce(_Run.merged, replicate(job, replicates, size, seed))
    report_undefined(run.undefined, int(run.tally.count.sum()))
    return run


def _losses(learner: Learner, predicted: Array, rows: Array) -> Array:
    """Return the squared loss of each prediction, which is NaN if its row has no outcome."""
    distances = ((predicted - learner.outcomes[rows]) ** 2).sum(axis=1)
    return np.asarray(loss_scale(learner.states is None) * distances)


def _usual_losses(learner: Learner, seed: int | None) -> Array:
    """Return each row's loss under what is learned from all the rows."""
    weights, generator = learner.weights[None], np.random.default_rng(seed_sequence(seed))
    predicted, _ = fill_undefined(learner.predict(weights, weights >= 0, generator))
    return _losses(learner, predicted, np.arange(len(predicted)))


def _left_out(
    learner: Learner, size: int | None, usual: Array, count: int, generator: Generator
) -> _Run:
    """Predict the rows that each of `count` replicates leaves out."""
    weights = resample(np.tile(learner.weights, (count, 1)), generator, size)
    predicted, undefined = fill_undefined(learner.predict(weights, weights == 0, generator))
    replicates, rows = np.nonzero(weights == 0)
    excess = _losses(learner, predicted, rows) - usual[rows]
    known = ~np.isnan(excess)
    sums, counts = np.bincount(replicates[known], excess[known]), np.bincount(replicates[known])
    shifts = tuple(sums[counts > 0] / counts[counts > 0])
    return _Run(Tally.of(rows, predicted, weights.shape[1]), undefined, shifts)


class _Simulation:
    """An experiment that learns on fresh training sets, and predicts the same test rows."""

    def __init__(
        self,
        truth: Truth,
        like: Network,
        ensemble: str | None,
        members: int,
        size: int | None,
        seed: int | None,
    ) -> None:
        self.truth, self.like, self.size = truth, like, size
        self.ensemble, self.members = ensemble, members
        frame = truth.sample(TEST_ROWS, np.random.default_rng(seed_sequence(seed)))
        self.tests = truth.encoded(frame)
        real = truth.truth.predict(frame, like.target)[list(like.states or ())].to_numpy()
        self.reference = Reference(real, real, (1 - (real**2).sum(axis=1)) / 2, True)

    def predict(self, count: int, generator: Generator) -> _Run:
        """Tally the predictions from `count` training sets, and count the undefined ones."""
        like, found = self.like, []
        for _ in range(count):
            data = self.truth.training_set(generator, self.size)
            base = Network(data, like.target, like.prior, like.bdeu, self.tests)
            learner, weights = with_ensemble(base, self.ensemble, self.members), base.weights[None]
            predicted, undefined = fill_undefined(learner.predict(weights, weights == 0, generator))
            found.append(_Run(Tally.of(np.arange(TEST_ROWS), predicted, TEST_ROWS), undefined))
        return reduce(_Run.merged, found)


def flat_totals(found: Decomposition) -> dict[str, float]:
    """Return the totals in one dictionary, with names such as `real_zero_one_bias`."""
    flat = {part: getattr(found, part) for part in ("squared_bias", "variance", "noise", "error")}
    flat["bias_and_noise"] = found.bias_and_noise
    if found.zero_one is not None:
        flat |= {f"zero_one_{name}": value for name, value in asdict(found.zero_one).items()}
    if found.real is not None:
        flat |= {f"real_{name}": value for name, value in flat_totals(found.real).items()}
    return flat


def _varying(option: str, values: Sequence[Any], *arguments: Any, **options: Any) -> pd.DataFrame:
    """Return a row of the totals from `predictions` for each value of one option."""
    found = [flat_totals(predictions(*arguments, **options | {option: value})) for value in values]
    return pd.DataFrame(found, pd.Index(values, name=option))


def ensembles(model: Any, data: Any, target: str, **options: Any) -> pd.DataFrame:
    """Compare the bias and variance of a learner alone, bagged and boosted.

    Bagging (Breiman, 1996) averages learners that are fitted to resamples. Boosting is AdaBoost
    (Freund and Schapire, 1996) in its form for any number of states (Zhu et al., 2009).

    Parameters
    ----------
    model : pgm.Model or estimator
        A Bayesian network, or any object with `fit(X, y)` and `predict(X)`.
    data : DataFrame or path
        The rows to learn from, or a CSV file of them. An estimator needs a DataFrame.
    target : str
        The variable to predict. For an estimator, a column of floats is a number to regress on.
    **options
        Any of `prior`, `replicates`, `level`, `seed`, `bdeu`, `counts`, `hidden`, `noise`,
        `unlabelled`, `truth`, `members` and `size`, which are passed to `predictions`.

    Returns
    -------
    DataFrame
        The rows "single", "bagging" and, unless the outcomes are numbers, "boosting". The columns
        are those of `trade_off`.

    Examples
    --------
    >>> import pgm
    >>> from pgm.plugins import biasvar
    >>> robot = pgm.load("rusty_robot")
    >>> frame = robot.sample(100, seed=1)
    >>> table = biasvar.ensembles(robot, frame, "Wet", prior=1, members=2, replicates=30, seed=1)
    >>> list(table.index)
    ['single', 'bagging', 'boosting']
    """
    numeric = not isinstance(model, pgm.Model) and learner_for(model, data, target).states is None
    names = ["bagging"] if numeric else list(ENSEMBLES)
    found = _varying("ensemble", [None, *names], model, data, target, **options)
    return found.set_axis(pd.Index(["single", *names], name="ensemble"))


def trade_off(
    model: Any,
    data: Any,
    target: str,
    *,
    priors: Sequence[float] = (),
    sizes: Sequence[int] = (),
    **options: Any,
) -> pd.DataFrame:
    """Show how bias and variance change with the prior, or with the size of the training set.

    Each value gets one run of `predictions`. Give either `priors` or `sizes`, but not both.

    Parameters
    ----------
    model : pgm.Model or estimator
        A Bayesian network, or any object with `fit(X, y)` and `predict(X)`.
    data : DataFrame or path
        The rows to learn from, or a CSV file of them. An estimator needs a DataFrame.
    target : str
        The variable to predict. For an estimator, a column of floats is a number to regress on.
    priors : sequence of float, optional
        The pseudo-counts to compare, for a network.
    sizes : sequence of int, optional
        The numbers of training rows to compare.
    **options
        Any of `replicates`, `level`, `seed`, `bdeu`, `counts`, `hidden`, `noise`, `unlabelled`,
        `truth`, `ensemble` and `members`, and whichever of `prior` and `size` is not varied. They
        are passed to `predictions`.

    Returns
    -------
    DataFrame
        A row for each prior or size, with the columns `squared_bias`, `variance`, `noise` and
        `error`. If the outcomes are states, the fields of `ZeroOne` follow, with the prefix
        `zero_one_`. If `truth` is given, all of those follow again with the prefix `real_`.

    Examples
    --------
    A stronger prior gives less variance and more bias.

    >>> import pgm
    >>> from pgm.plugins import biasvar
    >>> robot = pgm.load("rusty_robot")
    >>> frame = robot.sample(100, seed=1)
    >>> table = biasvar.trade_off(robot, frame, "Wet", priors=[1, 50], replicates=30, seed=1)
    >>> print(table["variance"].idxmin(), table["squared_bias"].idxmax())
    50 50
    """
    if bool(len(priors)) == bool(len(sizes)):
        raise pgm.Error("give some priors or some sizes, but not both.")
    option, values = ("prior", priors) if len(priors) else ("size", sizes)
    return _varying(option, list(values), model, data, target, **options)
