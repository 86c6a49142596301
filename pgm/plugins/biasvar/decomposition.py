"""Split the error of many predictions of each row into bias, variance and noise."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import pgm
from pgm.plugins.biasvar.learners import choices, one_hot
from pgm.plugins.biasvar.noise import Reference, scale
from pgm.plugins.biasvar.resampling import Array


class Tally(NamedTuple):
    """What is kept of each row's predictions."""

    count: Array  # type: ignore[assignment]
    mean: Array
    squares: Array  # of their distances from the mean, summed
    votes: Array

    @staticmethod
    def of(rows: Array, predictions: Array, size: int) -> "Tally":
        count, states = np.bincount(rows, minlength=size), predictions.shape[1]
        sums = np.column_stack([np.bincount(rows, column, size) for column in predictions.T])
        mean = sums / np.maximum(count, 1)[:, None]
        squares = np.bincount(rows, ((predictions - mean[rows]) ** 2).sum(axis=1), size)
        votes = np.bincount(rows * states + choices(predictions), minlength=size * states)
        return Tally(count, mean, squares, votes.reshape(size, states))

    def merged(self, other: "Tally") -> "Tally":
        count, step = self.count + other.count, other.mean - self.mean
        share = other.count / np.maximum(count, 1)
        squares = self.squares + other.squares + (step**2).sum(axis=1) * self.count * share
        return Tally(count, self.mean + step * share[:, None], squares, self.votes + other.votes)


@dataclass(frozen=True)
class ZeroOne:
    """Domingos's parts of the error rate: error = bias + net_variance + net_noise."""

    bias: float
    """How often the commonest prediction is not the best one."""
    variance: float
    """How often a prediction is not the commonest."""
    net_variance: float
    """Variance adds to the error on unbiased rows, and takes from it on biased ones."""
    noise: float
    """How often the best prediction is wrong."""
    net_noise: float
    error: float


@dataclass(frozen=True)
class Decomposition:
    """The mean over rows of each part of the squared error: the first three add up to `error`."""

    squared_bias: float
    variance: float
    noise: float
    error: float
    zero_one: ZeroOne | None
    """None where the outcomes are numbers."""
    unlabelled_variance: float | None
    """On the rows that have no outcome, if there are any."""
    rows: pd.DataFrame = field(repr=False, compare=False)
    low: float | None = None
    high: float | None = None
    """An interval for the out-of-bag error."""
    real: "Decomposition | None" = None
    """Over training sets drawn from the truth, if that was given."""


def by_row(tally: Tally, against: Reference, states: Any, ddof: int = 1) -> pd.DataFrame:
    """A row with fewer than two predictions has no figures."""
    enough, half = np.where(tally.count > 1, 1.0, np.nan), scale(states is None)
    outcomes, typical, noise, is_exact = against
    distance = half * ((tally.mean - (typical if is_exact else outcomes)) ** 2).sum(axis=1)
    variance = half * tally.squares / np.maximum(tally.count - ddof, 1)
    squared_bias = distance if is_exact else distance - noise
    parts = {"squared_bias": squared_bias, "variance": variance, "noise": noise}
    parts["error"] = squared_bias + variance + noise
    if states is None:
        parts |= {"mean": tally.mean[:, 0], "bias": (tally.mean - typical)[:, 0]}
    else:
        parts |= {f"zero_one_{k}": v for k, v in _zero_one(tally, outcomes, typical).items()}
        parts |= {f"mean[{s}]": mean for s, mean in zip(states, tally.mean.T, strict=True)}
    return pd.DataFrame({"predictions": tally.count} | {k: v * enough for k, v in parts.items()})


def _zero_one(tally: Tally, outcomes: Array, typical: Array) -> dict[str, Array]:
    rows, shares = np.arange(len(outcomes)), tally.votes / np.maximum(tally.count, 1)[:, None]
    main, best = shares.argmax(axis=1), choices(np.nan_to_num(typical))
    known = np.where(np.isnan(outcomes[:, 0]), np.nan, 1.0)
    bias, misses = known * (main != best), known * (1 - shares[rows, best])
    error = 1 - (shares * outcomes).sum(axis=1)
    return {
        "bias": bias,
        "variance": 1 - shares[rows, main],
        "net_variance": misses - bias,
        "noise": 1 - outcomes[rows, best],
        "net_noise": error - misses,
        "error": error,
    }


def totals(rows: pd.DataFrame) -> Decomposition:
    scored = rows["error"].notna()
    if not scored.any():
        raise pgm.Error("no row with an outcome was predicted twice. Use more rows or replicates.")
    means, prefix = rows[scored].mean(), "zero_one_"
    losses = {k.removeprefix(prefix): float(means[k]) for k in rows.columns if k.startswith(prefix)}
    unlabelled = rows["variance"][~scored].dropna()
    return Decomposition(
        **{part: float(means[part]) for part in ("squared_bias", "variance", "noise", "error")},
        zero_one=ZeroOne(**losses) if losses else None,
        unlabelled_variance=float(unlabelled.mean()) if len(unlabelled) else None,
        rows=rows,
        low=None,
        high=None,
        real=None,
    )


def decompose(
    predictions: Any, outcomes: Any, *, truth: Any = None, ddof: int = 1
) -> Decomposition:
    """Decompose predictions of your own, which have a row a training set and a column a case.

    Floats are numbers, and anything else names a state. `truth` is each case's outcome without
    noise. Variance divides by the number of training sets less `ddof`.

    >>> decompose([[1.0], [3.0]], [4.0], truth=[3.0]).rows[["bias", "variance", "noise"]]
       bias  variance  noise
    0  -1.0       2.0    1.0
    """
    made, seen = np.asarray(predictions), np.asarray(outcomes)
    clean = seen if truth is None else np.asarray(truth)
    if made.ndim != 2 or not made.shape[1:] == seen.shape == clean.shape:
        raise pgm.Error("predictions need a row for each training set and a column each outcome.")
    together, states = np.concatenate([seen, clean, made.ravel()]), None
    if together.dtype.kind == "f":
        values = together[:, None]
    else:
        codes, states = pd.factorize(together, sort=True)
        values = one_hot(codes, len(states))
    happened, typical, predicted = np.split(values, [len(seen), 2 * len(seen)])
    tally = Tally.of(np.tile(np.arange(len(seen)), len(made)), predicted, len(seen))
    noise = scale(states is None) * ((happened - typical) ** 2).sum(axis=1)
    return totals(by_row(tally, Reference(happened, typical, noise, True), states, ddof))
