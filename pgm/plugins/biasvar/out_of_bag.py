"""The bias, variance and noise of a learner's predictions: out of bag, or against the truth."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from functools import partial, reduce
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

import pgm
from pgm.plugins.biasvar.decomposition import Decomposition, Tally, by_row, totals
from pgm.plugins.biasvar.learners import Learner, Network, learner_for
from pgm.plugins.biasvar.noise import Reference, reference
from pgm.plugins.biasvar.resampling import (
    Array,
    Generator,
    check_level,
    replicate,
    resample,
    seeded,
    whole,
)
from pgm.plugins.biasvar.truth import Truth
from pgm.plugins.biasvar.voting import ENSEMBLES, combined

TEST_ROWS = 5000
"""Drawn from the truth, to measure the real parts on."""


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
    noise: str = "zero",
    unlabelled: Any = None,
    truth: pgm.Model | None = None,
    ensemble: str | None = None,
    members: int = 20,
    size: int | None = None,
) -> Decomposition:
    """Learn on each replicate, of `size` rows if that is given, and predict the rows left out.

    `model` is a pgm model, or anything with `fit` and `predict`.
    """
    base = learner_for(
        model, data, target, prior, bdeu=bdeu, counts=counts, hidden=hidden, unlabelled=unlabelled
    )
    check_level(level)
    learner, against = combined(base, ensemble, members), reference(base, noise)
    size = None if size is None else whole("size", size, 1)
    job = partial(_left_out, learner, size)
    rows = by_row(_tally(job, replicates, learner.outcomes.size, seed), against, learner.states)
    if few := int((rows["predictions"] < 2).sum()):
        message = f"{few:,} of the rows were left out less than twice, and are not counted."
        warnings.warn(f"{message} Use more replicates.", pgm.InputWarning, stacklevel=2)
    found = totals(rows)
    # Rows are independent, so the mean of their errors has the usual interval.
    margin = (
        NormalDist().inv_cdf((1 + level) / 2)
        * float(np.std(errors := rows["error"].dropna()))
        / len(errors) ** 0.5
    )
    pooled = rows.groupby(learner.origins).mean()
    pooled.index = learner.index[pooled.index]
    found = replace(found, rows=pooled, low=max(found.error - margin, 0), high=found.error + margin)
    if truth is None:
        return found
    if not isinstance(base, Network):
        raise pgm.Error("truth is for pgm models. For other learners, use decompose.")
    real = _Simulation(Truth(truth, base.data), base, ensemble, members, size, seed)
    tally = _tally(real.predict, replicates, learner.outcomes.size, seed)
    return replace(found, real=totals(by_row(tally, real.reference, learner.states)))


def settled(predicted: Array) -> tuple[Array, int]:
    """Even odds for the rows that the learned tables rule out, and how many those are."""
    undefined = np.isnan(predicted).any(axis=1)
    if predicted.shape[1] > 1:
        predicted[undefined] = 1 / predicted.shape[1]
    return predicted, int(undefined.sum())


def report_undefined(undefined: int, total: int) -> None:
    if undefined:
        warnings.warn(
            f"in {undefined:,} of {total:,} predictions the learned tables ruled the row out, "
            "so it got even odds. A prior prevents that.",
            pgm.InputWarning,
            stacklevel=3,
        )


def _tally(
    job: Callable[[int, Generator], tuple[Tally, int]], replicates: int, size: int, seed: int | None
) -> Tally:
    tally, undefined = reduce(_merged, replicate(job, replicates, size, seed))
    report_undefined(undefined, int(tally.count.sum()))
    return tally


def _merged(one: tuple[Tally, int], other: tuple[Tally, int]) -> tuple[Tally, int]:
    return one[0].merged(other[0]), one[1] + other[1]


def _left_out(learner: Learner, size: int | None, count: int, draw: Generator) -> tuple[Tally, int]:
    weights = resample(np.tile(learner.weights, (count, 1)), draw, size)
    predicted, undefined = settled(learner.predict(weights, weights == 0, draw))
    return Tally.of(np.nonzero(weights == 0)[1], predicted, weights.shape[1]), undefined


class _Simulation:
    """Learns on fresh training sets, and predicts the same test rows each time."""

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
        frame = truth.sample(TEST_ROWS, np.random.default_rng(seeded(seed)))
        self.tests = truth.encoded(frame)
        real = truth.truth.predict(frame, like.target)[list(like.states or ())].to_numpy()
        self.reference = Reference(real, real, (1 - (real**2).sum(axis=1)) / 2, True)

    def predict(self, count: int, generator: Generator) -> tuple[Tally, int]:
        like, found = self.like, []
        for _ in range(count):
            data = self.truth.training_set(generator, self.size)
            base = Network(data, like.target, like.prior, like.bdeu, self.tests)
            learner, weights = combined(base, self.ensemble, self.members), base.weights[None]
            predicted, undefined = settled(learner.predict(weights, weights == 0, generator))
            found.append((Tally.of(np.arange(TEST_ROWS), predicted, TEST_ROWS), undefined))
        return reduce(_merged, found)


def figures(found: Decomposition) -> dict[str, float]:
    """The totals, by flat names."""
    flat = {part: getattr(found, part) for part in ("squared_bias", "variance", "noise", "error")}
    if found.zero_one is not None:
        flat |= {f"zero_one_{name}": value for name, value in asdict(found.zero_one).items()}
    if found.real is not None:
        flat |= {f"real_{name}": value for name, value in figures(found.real).items()}
    return flat


def _varying(option: str, values: Sequence[Any], *arguments: Any, **options: Any) -> pd.DataFrame:
    found = [figures(predictions(*arguments, **options | {option: value})) for value in values]
    return pd.DataFrame(found, pd.Index(values, name=option))


def ensembles(model: Any, data: Any, target: str, **options: Any) -> pd.DataFrame:
    """The parts for the learner alone, bagged and boosted, with the options of `predictions`."""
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
    """The parts for each prior, or each size of training set."""
    if bool(len(priors)) == bool(len(sizes)):
        raise pgm.Error("give some priors or some sizes, but not both.")
    option, values = ("prior", priors) if len(priors) else ("size", sizes)
    return _varying(option, list(values), model, data, target, **options)
