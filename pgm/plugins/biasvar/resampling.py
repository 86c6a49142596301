"""Bootstrap replicates as weightings of the rows, and the spread of a number over them."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from functools import partial
from numbers import Integral, Real
from statistics import NormalDist
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import pgm
from pgm.plugins import Discoverer, EffectStudy, printable, run_jobs

Array: TypeAlias = NDArray[Any]
Generator: TypeAlias = np.random.Generator
T = TypeVar("T")

MAX_ENTRIES = 2**27
"""The limit on replicates times the numbers in each, all of which are held at once."""

_ENTRIES_IN_A_JOB = 2**20
"""The most entries of arrays that one job works on, unless a single piece of work has more."""

_MAX_PIECES_IN_A_JOB = 50
"""The most replicates or folds in one job, if each of them is fitted."""


def require_whole(what: str, number: Any, least: int, most: int = 10**7) -> int:
    """Return `number` as an int, or refuse it unless it is a whole number within the bounds."""
    if (
        isinstance(number, bool)
        or not isinstance(number, Integral)
        or not least <= int(number) <= most
    ):
        raise pgm.Error(
            f"{what} must be a whole number from {least:,} to {most:,}, not {number!r}."
        )
    return int(number)


def seed_sequence(seed: int | None) -> np.random.SeedSequence:
    return np.random.SeedSequence(None if seed is None else require_whole("seed", seed, 0, 2**128))


def split_into_jobs(count: int, size: int, most: int = _MAX_PIECES_IN_A_JOB) -> list[range]:
    """Cut `count` pieces of work, each on arrays of that size, into jobs of `most` or fewer."""
    each = min(max(_ENTRIES_IN_A_JOB // max(size, 1), 1), most)
    return [range(count)[at : at + each] for at in range(0, count, each)]


def replicate(
    job: Callable[[int, Generator], T],
    replicates: int,
    size: int,
    seed: int | None,
    most: int = _MAX_PIECES_IN_A_JOB,
) -> Iterator[T]:
    """Run `job(count, generator)` on each share of the replicates, and yield the results in order.

    `size` is the number of entries that one replicate works on. A job's random numbers do not
    depend on where it runs.
    """
    counts = list(map(len, split_into_jobs(require_whole("replicates", replicates, 2), size, most)))
    items = list(zip(counts, seed_sequence(seed).spawn(len(counts)), strict=True))
    return run_jobs(partial(_run_seeded, job), items, "Replicates")


def _run_seeded(job: Callable[[int, Generator], T], item: tuple[int, np.random.SeedSequence]) -> T:
    count, seed = item
    return job(count, np.random.default_rng(seed))


def whole_counts(data: pgm.Data | Discoverer | EffectStudy) -> Array:
    """Return the count of each row as an integer, or refuse data that cannot be resampled."""
    if (data.weights != data.weights.round()).any():
        raise pgm.Error("resampling draws whole rows, so the counts cannot be fractions.")
    if not data.weights.any():
        raise pgm.Error("there are no rows of data to resample.")
    return data.weights.astype(np.int64)


def effective_sequences(data: pgm.Data) -> float:
    """Return how many sequences of one length the data are worth: (Σ n)² / Σ n², for lengths n."""
    assert data.lengths is not None, "only sequences have lengths"
    lengths = np.maximum(data.lengths, 1).astype(float)
    return float((data.weights @ lengths) ** 2 / (data.weights @ lengths**2))


def resample(weights: Array, generator: Generator, rows: int | None = None) -> Array:
    """Return how often each row is drawn, with replacement, under each weighting.

    A resample has `rows` rows, or by default as many as its weighting adds up to.
    """
    if (weights == 1).all():  # This is the usual case, and several times quicker.
        size = weights.shape[1]
        picks = (generator.integers(size, size=rows or size) for _ in weights)
        return np.array([np.bincount(pick, minlength=size) for pick in picks], float)
    totals = weights.sum(axis=1, keepdims=True)
    return generator.multinomial(rows or totals[:, 0].round().astype(np.int64), weights / totals)


def moments(values: Array, defined: Array) -> tuple[Array, Array]:
    """Return the mean and variance of the defined values, over the first axis.

    They are NaN where too few values are defined.
    """
    count = defined.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = values.sum(axis=0, where=defined) / count
        squares = ((values - mean) ** 2).sum(axis=0, where=defined)
        return mean, np.where(count > 1, squares / (count - 1), np.nan)


def check_level(level: float) -> None:
    if not isinstance(level, Real) or not 0 < level < 1:
        raise pgm.Error(f"level must lie between 0 and 1, as 0.95 does; not {level!r}.")


def quantile(values: Array, share: float) -> Array:
    """Return the point below which one more value would fall with the probability `share`.

    That is the value of rank share × (count + 1). NumPy's default lies nearer the middle, and
    makes an interval from few values too narrow.
    """
    return np.asarray(np.quantile(values, share, axis=0, method="weibull"))


def student_quantile(level: float, freedom: float) -> float:
    """Return the t for which Student's distribution has the probability `level` within ±t."""
    # With t = √freedom × tan(angle), the density of the angle is a power of its cosine.
    angles = np.linspace(0, min(np.pi / 2, 10 / freedom**0.5), 10_001)
    masses = np.cumsum(np.cos((angles[:-1] + angles[1:]) / 2) ** (freedom - 1))
    return float(freedom**0.5 * np.tan(np.interp(level, [0, *masses / masses[-1]], angles)))


def warn(message: str) -> None:
    warnings.warn(printable(message), pgm.InputWarning, stacklevel=3)


@dataclass(frozen=True, eq=False)
class Spread:
    """A number learned from data, and how it varies over replicates.

    Each field is a float; or where the number is a table, a Series or an array of them.
    """

    estimate: Any
    bias: Any
    """The replicates' mean, less what the data give with no prior. It is not squared."""
    variance: Any
    low: Any
    high: Any
    replicates: Array = field(repr=False)
    """The value of the number in each replicate."""
    undefined: Any = 0.0
    """The share of replicates in which it had no value, and which were left out."""
    truth: Any = None
    """The number in the true model, if one was given."""
    real_bias: Any = None
    """The mean over training sets drawn from the true model, less `truth`."""
    real_variance: Any = None
    """The variance over those training sets."""
    query: str | None = None
    """The query that was answered, with all its evidence, if there was one."""
    identified: bool = True
    """False if other tables were found that fit the data as well and give another answer."""
    sequences: int | None = None
    """The number of whole sequences that were resampled, or None if the data were rows."""

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Spread):
            return NotImplemented
        names = [each.name for each in fields(self) if each.name != "replicates"]
        return all(_agree(getattr(self, name), getattr(other, name)) for name in names)

    def __hash__(self) -> int:
        return hash(self.query)

    @property
    def standard_error(self) -> Any:
        """The square root of the variance."""
        return self.variance**0.5


def _agree(one: Any, other: Any) -> bool:
    """Return whether two fields of a `Spread` are the same, or differ only by rounding."""
    if not all(isinstance(value, float | np.ndarray | pd.Series) for value in (one, other)):
        return type(one) is type(other) and bool(one == other)
    if np.shape(one) != np.shape(other):
        return False
    return bool(np.allclose(one, other, rtol=1e-12, atol=0, equal_nan=True))


def bootstrap(
    statistic: Callable[[Any], Any],
    data: Any,
    *,
    replicates: int = 200,
    level: float = 0.95,
    seed: int | None = 1,
) -> Spread:
    """Estimate the bias and variance of any statistic, by the bootstrap (Efron, 1979).

    The statistic is computed on the data, and on resamples of its rows that are drawn with
    replacement. The interval is the percentile interval, expanded for small samples (Hesterberg,
    2015) and stretched if need be to hold the estimate. It is approximate, since resamples show
    only what the data hold, and it draws a warning where they plainly cannot reach far enough.

    Parameters
    ----------
    statistic : callable
        A function from rows like those of `data` to a number or an array of numbers. It may
        return NaN where it is undefined.
    data : array_like, DataFrame or Series
        The observations, one in each row.
    replicates : int, default 200
        The number of bootstrap resamples, which must be at least 2.
    level : float, default 0.95
        The confidence level of the interval, between 0 and 1.
    seed : int or None, default 1
        The seed of the random draws. With None, they differ from call to call.

    Returns
    -------
    Spread
        The statistic of the data, with its bias, variance and interval. Replicates that give NaN
        are left out of the bias and the variance, and count as the estimate in the interval. The
        bias has a Monte Carlo error of `standard_error` over the root of `replicates`.

    Examples
    --------
    >>> import numpy as np
    >>> from pgm.plugins import biasvar
    >>> spread = biasvar.bootstrap(np.mean, [1, 1, 1, 0] * 5, replicates=5000, seed=1)
    >>> spread.estimate, round(spread.standard_error, 1)
    (0.75, 0.1)
    """
    check_level(level)
    rows = data if isinstance(data, pd.DataFrame | pd.Series) else np.asarray(data)
    if not rows.ndim or not len(rows):
        raise pgm.Error("there are no rows of data to resample.")
    job = partial(_statistics, statistic, rows)
    values = np.concatenate(list(replicate(job, replicates, len(rows), seed)))
    estimate, defined = np.asarray(statistic(rows), float), ~np.isnan(values)
    mean, variance = moments(values, defined)
    low, high = _percentiles(np.where(defined, values, estimate), estimate, len(rows), level)
    return Spread(
        estimate=float_if_scalar(estimate),
        bias=float_if_scalar(mean - estimate),
        variance=float_if_scalar(variance),
        low=float_if_scalar(low),
        high=float_if_scalar(high),
        replicates=values,
        undefined=float_if_scalar(1 - defined.mean(0)),
    )


def _percentiles(values: Array, estimate: Array, rows: int, level: float) -> tuple[Array, Array]:
    """Return the expanded percentile interval, with a warning if it cannot be trusted."""
    freedom = max(rows - 1, 1)
    tail = NormalDist().cdf(-student_quantile(level, freedom) * (rows / freedom) ** 0.5)
    low = np.fmin(quantile(values, tail), estimate)
    high = np.fmax(quantile(values, 1 - tail), estimate)
    if ((low == estimate) | (high == estimate)).any():
        warn(
            "the interval ends at the estimate, so it may be far too narrow: "
            "resamples cannot show what the data lack."
        )
    elif tail * (len(values) + 1) < 1:
        warn(
            f"{len(values):,} replicates of {rows:,} rows are too few: the interval is too narrow."
        )
    return low, high


def _statistics(
    statistic: Callable[[Any], Any], rows: Any, count: int, generator: Generator
) -> Array:
    """Return the statistic of each of `count` resamples of the rows."""
    picks = generator.integers(len(rows), size=(count, len(rows)))
    return np.array([statistic(rows.take(pick, axis=0)) for pick in picks], float)


def float_if_scalar(values: Any) -> Any:
    return values if np.ndim(values) else float(values)
