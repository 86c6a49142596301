"""Cross-validation, and choosing among learners without fooling oneself."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import pgm
from pgm.plugins import run_jobs
from pgm.plugins.biasvar.learners import Learner, choices, learner_for
from pgm.plugins.biasvar.noise import scale
from pgm.plugins.biasvar.out_of_bag import report_undefined, settled
from pgm.plugins.biasvar.resampling import Array, seeded, shares, whole
from pgm.plugins.biasvar.voting import combined

INNER_FOLDS = 10
"""At most, for the choice that is made inside each outer fold."""


@dataclass(frozen=True)
class Scores:
    """Means over the held-out rows. For outcomes that are numbers, the last two are None."""

    brier: float
    """The squared loss."""
    rmse: float
    error_rate: float | None
    log_loss: float | None


@dataclass(frozen=True, eq=False)
class Comparison:
    scores: pd.DataFrame
    """A row for each model and prior, with the lowest squared loss first."""
    nested: Scores
    """Of choosing the winner afresh inside each fold: what to expect on new rows."""
    selection_bias: float
    """How much lower the winner's squared loss looks than that."""


def cross_validate(
    model: Any,
    data: Any,
    target: str,
    folds: int | None = 10,
    prior: float = 0,
    seed: int | None = 1,
    *,
    bdeu: float = 0,
    counts: str | None = None,
    hidden: str | Iterable[str] = (),
    ensemble: str | None = None,
    members: int = 20,
) -> Scores:
    """Shuffle, cut into folds, and hold each out in turn. With no folds, leave one row out."""
    base = learner_for(model, data, target, prior, bdeu=bdeu, counts=counts, hidden=hidden)
    learner, sequence = combined(base, ensemble, members), seeded(seed)
    return _scores(learner, _validated(learner, _folds(learner, folds, sequence), sequence))


def compare(
    models: Any,
    data: Any,
    target: str,
    *,
    priors: Sequence[float] = (0,),
    folds: int | None = 10,
    seed: int | None = 1,
    counts: str | None = None,
    hidden: str | Iterable[str] = (),
) -> Comparison:
    """Cross-validate one model, or a mapping of them by name, with each prior on the same folds."""
    named = models if isinstance(models, Mapping) else {"model": models}
    keys = [(name, prior) for name in named for prior in dict.fromkeys(priors)]
    if not keys:
        raise pgm.Error("there is nothing to compare: give at least one model and one prior.")
    unseen = [hidden] if isinstance(hidden, str) else list(hidden)
    own = {n: [h for h in unseen if h in getattr(m, "variables", ())] for n, m in named.items()}
    for name in set(unseen).difference(*own.values()):
        raise pgm.Error(f"no model has a variable named {name}.")
    learners = [
        learner_for(named[name], data, target, prior, counts=counts, hidden=own[name])
        for name, prior in keys
    ]
    if len({frozenset(learner.states or ()) for learner in learners}) > 1:
        raise pgm.Error(f"the models give {target} different states. Declare them alike.")
    first, sequence = learners[0], seeded(seed)
    fold = _folds(first, folds, sequence)
    held_out = np.array([_like(first, one, _validated(one, fold, sequence)) for one in learners])
    winners = np.zeros(fold.max() + 1, np.int64)
    if len(learners) > 1:
        choose = partial(_winner, learners, fold, sequence)
        winners = np.array(list(run_jobs(choose, range(len(winners)), "Nested folds")))
    nested = _scores(first, held_out[winners[fold], np.arange(len(fold))])
    scores = pd.DataFrame(
        [asdict(_scores(first, predicted)) for predicted in held_out],
        pd.MultiIndex.from_tuples(keys, names=["model", "prior"]),
    ).sort_values("brier", kind="stable")
    return Comparison(scores, nested, nested.brier - float(scores["brier"].iloc[0]))


def _like(first: Learner, learner: Learner, predicted: Array) -> Array:
    """The learner's predictions, with its states in the order of the first's."""
    if first.states is None or learner.states is None:
        return predicted
    return predicted[:, [learner.states.index(state) for state in first.states]]


def _folds(learner: Learner, folds: int | None, sequence: np.random.SeedSequence) -> Array:
    rows = len(learner.weights)
    if rows < 2:
        raise pgm.Error("cross-validation takes at least two rows.")
    count = rows if folds is None else whole("folds", folds, 2, rows)
    return np.random.default_rng(sequence).permutation(rows) % count


def _validated(learner: Learner, fold: Array, sequence: np.random.SeedSequence) -> Array:
    """Each row's prediction by the learner that did not see its fold."""
    predicted, jobs = learner.outcomes.copy(), shares(fold.max() + 1, learner.outcomes.size)
    for rows, values in run_jobs(partial(_held_out, learner, fold, sequence), jobs, "Folds"):
        predicted[rows] = values
    predicted, undefined = settled(predicted)
    report_undefined(undefined, len(predicted))
    return predicted


def _held_out(
    learner: Learner, fold: Array, sequence: np.random.SeedSequence, some: range
) -> tuple[Array, Array]:
    """Rows in fold -1 are not learned from either."""
    where = fold == np.array(some)[:, None]
    generator = np.random.default_rng([*sequence.generate_state(4), some.start])
    return np.nonzero(where)[1], learner.predict(1.0 * (~where & (fold >= 0)), where, generator)


def _winner(
    learners: Sequence[Learner], fold: Array, sequence: np.random.SeedSequence, outer: int
) -> int:
    """The learner that cross-validates best on the rows outside one fold."""
    inner, rest = np.full(len(fold), -1), np.flatnonzero(fold != outer)
    count = min(INNER_FOLDS, fold.max() + 1, len(rest))
    generator = np.random.default_rng([*sequence.generate_state(4), outer])
    inner[rest] = generator.permutation(len(rest)) % count
    losses = []
    for learner in learners:
        rows, predicted = _held_out(learner, inner, sequence, range(count))
        losses.append(np.nansum((settled(predicted)[0] - learner.outcomes[rows]) ** 2))
    return int(np.argmin(losses))


def _scores(learner: Learner, predicted: Array) -> Scores:
    known = ~np.isnan(learner.outcomes[:, 0])
    predicted, outcomes = predicted[known], learner.outcomes[known]
    brier = scale(learner.states is None) * float(((predicted - outcomes) ** 2).sum(1).mean())
    if learner.states is None:
        return Scores(brier, brier**0.5, None, None)
    with np.errstate(divide="ignore"):
        log_loss = float(-np.log(predicted[outcomes == 1]).mean()) + 0.0
    wrong = choices(predicted) != outcomes.argmax(axis=1)
    return Scores(brier, brier**0.5, float(wrong.mean()), log_loss)
