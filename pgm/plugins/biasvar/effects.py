"""An error bar on a causal effect.

The interval is made as those of `intervals.py` are: by the Bayesian bootstrap, with one more
observation put where it moves the effect most. Around bounds, it runs from below the lower one to
above the upper one.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

import pgm
from pgm.plugins import EffectStudy
from pgm.plugins.biasvar.estimates import shaped
from pgm.plugins.biasvar.intervals import DRAWS, OUTWARDS, least_draws, widened
from pgm.plugins.biasvar.resampling import (
    Array,
    Generator,
    Spread,
    check_level,
    moments,
    replicate,
    resample,
    split_into_jobs,
    whole_counts,
)

_CELLS_TO_DRAW = 2**24
"""How many numbers in all it is cheap to work on, for the draws or for the extra observations."""


@dataclass(frozen=True, eq=False, repr=False)
class EffectSpread(Spread):
    """The `Spread` of an effect. It prints as its `effect` does, and has that one's attributes.

    If the effect has no value, its estimate, bias and variance are NaN.
    """

    effect: pgm.Effect = field(kw_only=True)

    def __getattr__(self, name: str) -> Any:
        if name in ("identifiable", "value", "bounds", "estimand", "naive", "notes", "to_json"):
            return getattr(self.effect, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __repr__(self) -> str:
        return str(self.effect)


def effect(
    model: pgm.Model,
    data: Any,
    query: str | None = None,
    counts: str | None = None,
    *,
    replicates: int = 200,
    level: float = 0.95,
    seed: int | None = 1,
    given: Any = None,
    hidden: str | Iterable[str] = (),
    bins: Any = None,
    exact: bool = False,
) -> EffectSpread:
    """Estimate an effect from data as `pgm.effect` does, and put an error bar on it.

    The interval allows for the luck of the sample, and takes the graph for granted. Where the
    effect has only bounds, it holds both of them.

    Parameters
    ----------
    model, data, query, given, hidden, bins, exact
        As for `pgm.effect`.
    counts : str, optional
        The column that says how often each row was seen, in whole numbers.
    replicates : int, default 200
        The number of resamples behind the bias and the variance, which must be at least 2.
    level : float, default 0.95
        The confidence level of the interval, between 0 and 1.
    seed : int or None, default 1
        The seed of the random draws. With None, they differ from call to call.

    Returns
    -------
    Spread
        Its `low` and `high` are the interval. It also has `value`, `bounds`, `identifiable`,
        `estimand` and `naive`, and all of them together as `effect`.

    Examples
    --------
    >>> import pandas as pd, pgm
    >>> from pgm.plugins import biasvar
    >>> rows = pd.DataFrame({"X": list("TTFF"), "Y": list("TFTF"), "n": [30, 10, 20, 40]})
    >>> found = biasvar.effect(pgm.parse("arcs X -> Y"), rows, "P(Y=T | do(X=T))", counts="n")
    >>> found.value, round(found.low, 1), round(found.high, 1)
    (0.75, 0.6, 0.9)
    """
    check_level(level)
    study = EffectStudy(model, data, query, counts, given=given, hidden=hidden, bins=bins)
    found, bounds, (low, high) = with_interval(study, level, seed, replicates, exact=exact)
    job = partial(_resampled, study)
    lows, highs = np.concatenate(list(replicate(job, replicates, study.size, seed))).swapaxes(0, 1)
    has_value = (highs - lows <= 1e-12) & (found.value is not None)
    values = np.where(has_value, lows, np.nan)
    estimate = bounds[0] + (np.nan if found.value is None else 0)
    mean, variance = moments(values, has_value)
    fields = {"estimate": estimate, "bias": mean - estimate, "variance": variance}
    fields |= {"low": low, "high": high, "undefined": 1 - has_value.mean(axis=0)}
    like = found.bounds[0]
    return EffectSpread(
        **{name: shaped(numbers, like) for name, numbers in fields.items()},
        replicates=values.reshape(replicates, *np.shape(getattr(like, "values", like))),
        query=found.query,
        identified=found.identifiable,
        effect=found,
    )


def with_interval(
    study: EffectStudy, level: float, seed: int | None, replicates: int = 200, *, exact: bool
) -> tuple[pgm.Effect, Array, tuple[Array, Array]]:
    """Return the effect with its interval, and then its bounds and that interval as arrays."""
    whole_counts(study)
    [bounds] = study.bounds([study.weights])
    ends = _interval(study, bounds, replicates, level, seed)
    return study.effect(exact=exact, interval=(level, *ends)), bounds, ends


def _resampled(study: EffectStudy, count: int, generator: Generator) -> Array:
    return study.bounds(resample(study.weights[None].repeat(count, axis=0), generator))


def _interval(
    study: EffectStudy, bounds: Array, replicates: int, level: float, seed: int | None
) -> tuple[Array, Array]:
    """Return the lower and the upper end for each entry."""
    extra = _most_telling(study)
    cheap = _CELLS_TO_DRAW // (study.size * len(np.unique(extra)))
    count = max(replicates, least_draws(level), min(DRAWS, cheap))
    job = partial(_drawn, study, extra)
    draws = np.concatenate(list(replicate(job, count, study.size, seed, most=DRAWS)))
    _, ends = widened(draws, level, _missed_variance(study, bounds))
    [widest] = study.bounds([np.zeros(len(study.weights))])
    low, high = np.clip(ends, *widest)
    return np.minimum(low, bounds[0]), np.maximum(high, bounds[1])


def _with_changed(study: EffectStudy, cases: Array, change: int) -> Array:
    """Return (case, end, entry), with the count of each of these cases changed in turn."""
    everyone = np.arange(len(study.weights))
    return np.concatenate(
        [
            study.bounds(study.weights + change * np.equal.outer(cases[part], everyone))
            for part in split_into_jobs(len(cases), study.size, most=len(cases))
        ]
    )


def _missed_variance(study: EffectStudy, bounds: Array) -> Array:
    """Return for each end and entry the variance that the draws miss in small strata.

    In a stratum of n rows, the draws show p(1 − p)/(n + 1) where p(1 − p)/(n − 1) is right. To drop
    a row moves p by 1/(n − 1) of its distance from the row, and to repeat it by 1/(n + 1). So half
    the difference of those squares, added over the rows, is about what is missed. The extra
    observation makes up for the case that misses most. Of many cases, an even sample is tried.
    """
    seen = np.flatnonzero(study.weights)
    seen = seen[np.argsort(study.weights[seen], kind="stable")]
    stride = math.ceil(len(seen) * study.size / _CELLS_TO_DRAW)
    tried = seen[::stride]
    dropped, repeated = (_with_changed(study, tried, change) - bounds for change in (-1, 1))
    missed = study.weights[tried, None, None] * (dropped**2 - repeated**2) / 2
    return np.asarray(np.maximum(stride * (missed.sum(axis=0) - missed.max(axis=0)), 0))


def _most_telling(study: EffectStudy) -> Array:
    """Return for each end and entry the case that would move it furthest outwards.

    Of many cases only the rarest are tried, since one more of a common case changes little.
    """
    tried = np.argsort(study.weights, kind="stable")[: math.ceil(_CELLS_TO_DRAW / study.size)]
    outwards = _with_changed(study, tried, 1) * OUTWARDS
    return np.asarray(tried[outwards.round(12).argmax(axis=0)])


def _drawn(study: EffectStudy, extra: Array, count: int, generator: Generator) -> Array:
    """Return (draw, end, entry), each with a random weight on every row and on its extra one."""
    weights = generator.gamma(study.weights, size=(count, len(study.weights)))
    one_more, draws = generator.exponential(size=count), np.empty((count, *extra.shape))
    for case in np.unique(extra):
        more = weights.copy()
        more[:, case] += one_more
        draws[:, extra == case] = study.bounds(more)[:, extra == case]
    return draws
