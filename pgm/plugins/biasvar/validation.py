"""Cross-validation, and choosing among learners without fooling oneself."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import pgm
from pgm.plugins import Discoverer, run_jobs
from pgm.plugins.biasvar.learners import (
    Learner,
    Network,
    Searcher,
    learner_for,
    likeliest_states,
    with_ensemble,
)
from pgm.plugins.biasvar.noise import loss_scale
from pgm.plugins.biasvar.out_of_bag import fill_undefined, report_undefined
from pgm.plugins.biasvar.resampling import (
    Array,
    require_whole,
    seed_sequence,
    split_into_jobs,
    warn,
)

INNER_FOLDS = 10
"""The most folds for the choice that is made inside each outer fold."""


@dataclass(frozen=True)
class Scores:
    """The mean losses over the held-out rows. If outcomes are numbers, all but two are None."""

    brier: float
    """The squared loss. For two states, it is the Brier score (p − y)² (Brier, 1950)."""
    rmse: float
    error_rate: float | None
    log_loss: float | None
    auc: float | None = field(default=None, compare=False)
    """The chance that a row of a state gets more probability for it than a row of another does.

    That is the area under the ROC curve. With over two states, it is the mean of their areas.
    """

    @property
    def accuracy(self) -> float | None:
        """The share of the rows whose likeliest state was the outcome."""
        return None if self.error_rate is None else 1 - self.error_rate


@dataclass(frozen=True, eq=False)
class Comparison:
    """The cross-validated scores of several learners, and the score of choosing among them."""

    scores: pd.DataFrame
    """A table with a row for each model and prior, and the lowest squared loss first."""
    nested: Scores
    """The scores of choosing the winner afresh inside each fold: what to expect on new rows."""
    selection_bias: float
    """The amount by which the winner's squared loss is lower than the nested one."""
    baseline: Scores | None = None
    """The scores of predicting from the training rows' outcomes alone, with no inputs."""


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
    """Score predictions of a target by cross-validation (Stone, 1974).

    The rows are shuffled and cut into folds, and each fold is predicted by what was learned from
    the others. A row that the learned tables rule out gets even odds, with a warning.

    Parameters
    ----------
    model : pgm.Model or estimator
        A Bayesian network, or any object with `fit(X, y)` and `predict(X)`.
    data : DataFrame or path
        The rows to learn from, or a CSV file of them. An estimator needs a DataFrame.
    target : str
        The variable to predict. For an estimator, a column of floats is a number to regress on.
    folds : int or None, default 10
        The number of folds, from 2 to the number of rows. With None, each row is a fold.
    prior : float, default 0
        The pseudo-count that is added to each cell of a network's tables.
    seed : int or None, default 1
        The seed of the random draws. With None, they differ from call to call.
    bdeu : float, default 0
        The number of pseudo-rows that the cells of each table share, in place of `prior`.
    counts : str, optional
        The column that says how often each row was seen, in whole numbers.
    hidden : str or iterable of str, optional
        The variables of a network that are never observed, and so need no column.
    ensemble : {"bagging", "boosting"}, optional
        The kind of ensemble to use in place of one learner. Boosting cannot predict numbers.
    members : int, default 20
        The number of learners in the ensemble.

    Returns
    -------
    Scores
        The squared loss `brier`, its root `rmse`, the `error_rate` and the `accuracy`, the
        `log_loss` and the `auc`, over the rows that show the target. If the outcomes are numbers,
        all but the first two are None.

    Examples
    --------
    With one toss left out at a time, heads is always predicted, so only the tails are missed.

    >>> import pandas as pd, pgm
    >>> from pgm.plugins import biasvar
    >>> tosses = pd.DataFrame({"Coin": ["heads"] * 6 + ["tails"] * 2})
    >>> coin = pgm.parse("P(Coin) = ?")
    >>> biasvar.cross_validate(coin, tosses, "Coin", folds=None, seed=1).error_rate
    0.25
    """
    base = learner_for(model, data, target, prior, bdeu=bdeu, counts=counts, hidden=hidden)
    learner, sequence = with_ensemble(base, ensemble, members), seed_sequence(seed)
    fold = _folds(learner, folds, sequence)
    return _scores(learner, _validated(learner, fold, sequence), fold)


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
    """Cross-validate each model with each prior on the same folds, and score choosing the best.

    The best of several scores is optimistic. So the choice is also made afresh inside each fold,
    on up to ten inner folds, which is nested cross-validation (Varma and Simon, 2006).

    Parameters
    ----------
    models : pgm.Model, estimator, or mapping of them by name
        Bayesian networks, or objects with `fit(X, y)` and `predict(X)`. One that is given alone is
        named "model".
    data : DataFrame or path
        The rows to learn from, or a CSV file of them. An estimator needs a DataFrame.
    target : str
        The variable to predict, which must have the same states in every model.
    priors : sequence of float, default (0,)
        The pseudo-counts to try with each model. An estimator takes only 0.
    folds : int or None, default 10
        The number of folds, from 2 to the number of rows. With None, each row is a fold.
    seed : int or None, default 1
        The seed of the random draws. With None, they differ from call to call.
    counts : str, optional
        The column that says how often each row was seen, in whole numbers.
    hidden : str or iterable of str, optional
        The variables that are never observed. Each must be in at least one of the networks.

    Returns
    -------
    Comparison
        The `scores` of each model and prior, with the lowest squared loss first; the `nested`
        scores, which are those to expect on new rows; the winner's `selection_bias`; and the
        `baseline`, which ignores the inputs.

    Examples
    --------
    >>> import pgm
    >>> from pgm.plugins import biasvar
    >>> robot = pgm.load("rusty_robot")
    >>> frame = robot.sample(100, seed=1)
    >>> found = biasvar.compare(robot, frame, "Wet", priors=[1, 100], folds=3, seed=1)
    >>> found.scores.index.tolist()
    [('model', 1), ('model', 100)]
    """
    named = models if isinstance(models, Mapping) else {"model": models}
    keys = [(name, prior) for name in named for prior in dict.fromkeys(priors)]
    if not keys:
        raise pgm.Error("there is nothing to compare: give at least one model and one prior.")
    hidden_names = [hidden] if isinstance(hidden, str) else list(hidden)
    hidden_in = {
        name: [variable for variable in hidden_names if variable in getattr(model, "variables", ())]
        for name, model in named.items()
    }
    if unknown := set(hidden_names).difference(*hidden_in.values()):
        raise pgm.Error(f"no model has a variable named {unknown.pop()}.")
    learners = [
        learner_for(named[name], data, target, prior, counts=counts, hidden=hidden_in[name])
        for name, prior in keys
    ]
    if len({frozenset(learner.states or ()) for learner in learners}) > 1:
        raise pgm.Error(f"the models give {target} different states. Declare them alike.")
    first, sequence = learners[0], seed_sequence(seed)
    fold = _folds(first, folds, sequence)
    held_out = np.array([_aligned(first, one, _validated(one, fold, sequence)) for one in learners])
    winners = np.zeros(fold.max() + 1, np.int64)
    if len(learners) > 1:
        choose = partial(_winner, learners, fold, sequence)
        winners = np.array(list(run_jobs(choose, range(len(winners)), "Nested folds")))
    nested = _scores(first, held_out[winners[fold], np.arange(len(fold))], fold)
    scores = _table([_scores(first, predicted, fold) for predicted in held_out], keys)
    scores = scores.sort_values("brier", kind="stable")
    bias = nested.brier - float(scores["brier"].iloc[0])
    return Comparison(scores, nested, bias, _baseline(first, fold))


def cross_validate_discovery(
    data: Any,
    target: str,
    folds: int | None = 10,
    prior: float = 1,
    seed: int | None = 1,
    **options: Any,
) -> Comparison:
    """Cross-validate all that `pgm.discover` does: the cuts, the search for arcs, and the fit.

    A graph that was found on all the rows has already seen those that it is tested on, so its score
    is optimistic (Ambroise and McLachlan, 2002). Here each fold gets a graph of its own.

    Parameters
    ----------
    data : DataFrame or path
        The rows, or a file of them.
    target : str
        The column to predict. If it is cut into ranges, those are the same in every fold.
    folds : int or None, default 10
        The number of folds, from 2 to the number of rows. With None, each row is a fold.
    prior : float, default 1
        The pseudo-count that is added to each cell of the tables.
    seed : int or None, default 1
        The seed of the shuffling. With None, it differs from call to call.
    **options
        The other options of `pgm.discover`.

    Returns
    -------
    Comparison
        Its `nested` scores are those to expect on new rows. Its `scores` have a row for them, and
        one for the graph that was found on all the rows. The `selection_bias` is the difference.

    Examples
    --------
    >>> import pgm
    >>> from pgm.plugins import biasvar
    >>> frame = pgm.load("rusty_robot").sample(300, seed=1)
    >>> found = biasvar.cross_validate_discovery(frame, "Wet", folds=3, method="tan")
    >>> found.nested.log_loss < found.baseline.log_loss
    True
    """
    discoverer = Discoverer(data, target=target, **options)
    discoverer.warn_of_columns()
    target = discoverer.target or target
    for group in (group for group in discoverer.copies if target in group):
        others = " and ".join(name for name in group if name != target)
        warn(
            f"{target} can be read off {others}, so the scores mean little. "
            "Leave that out, with --ignore."
        )
    found, sequence = discoverer.search(), seed_sequence(seed)
    learners = Searcher(discoverer, found, target, prior), Network(found, target, prior, 0)
    fold = _folds(learners[0], folds, sequence)
    nested, once = (_scores(each, _validated(each, fold, sequence), fold) for each in learners)
    keys = [("found in each fold", prior), ("found on all rows", prior)]
    baseline = _baseline(learners[0], fold)
    return Comparison(_table([nested, once], keys), nested, nested.brier - once.brier, baseline)


def _table(scores: Sequence[Scores], keys: Sequence[tuple[Any, float]]) -> pd.DataFrame:
    index = pd.MultiIndex.from_tuples(keys, names=["model", "prior"])
    return pd.DataFrame([asdict(each) | {"accuracy": each.accuracy} for each in scores], index)


def _baseline(learner: Learner, fold: Array) -> Scores:
    """Score the mean outcome outside each fold. Half a row of each state keeps the loss finite."""
    outcomes, has_states = np.nan_to_num(learner.outcomes), learner.states is not None
    sums = np.zeros((fold.max() + 1, outcomes.shape[1]))
    np.add.at(sums, fold, outcomes)
    rows = np.bincount(fold, ~np.isnan(learner.outcomes[:, 0]))
    added = 0.5 if has_states else 0
    rest = np.maximum(rows.sum() - rows + added * outcomes.shape[1], 1)
    scores = _scores(learner, ((sums.sum(axis=0) - sums + added) / rest[:, None])[fold], fold)
    # It ranks no row above another. Only leaving a fold out makes its predictions differ at all.
    return scores if scores.auc is None else replace(scores, auc=0.5)


def _aligned(first: Learner, learner: Learner, predicted: Array) -> Array:
    """Return the learner's predictions, with its states in the order of the first's."""
    if first.states is None or learner.states is None:
        return predicted
    return predicted[:, [learner.states.index(state) for state in first.states]]


def _folds(learner: Learner, folds: int | None, sequence: np.random.SeedSequence) -> Array:
    """Assign each row to a fold at random, so that the folds' sizes differ by at most one."""
    rows = len(learner.weights)
    if rows < 2:
        raise pgm.Error("cross-validation takes at least two rows.")
    count = rows if folds is None else require_whole("folds", folds, 2, rows)
    return np.random.default_rng(sequence).permutation(rows) % count


def _validated(learner: Learner, fold: Array, sequence: np.random.SeedSequence) -> Array:
    """Return each row's prediction by the learner that did not see its fold."""
    predicted, count = learner.outcomes.copy(), fold.max() + 1
    jobs = (
        split_into_jobs(count, 1, 1) if learner.is_slow else split_into_jobs(count, predicted.size)
    )
    for rows, values in run_jobs(partial(_held_out, learner, fold, sequence), jobs, "Folds"):
        predicted[rows] = values
    predicted, undefined = fill_undefined(predicted)
    report_undefined(undefined, len(predicted))
    return predicted


def _held_out(
    learner: Learner, fold: Array, sequence: np.random.SeedSequence, folds: range
) -> tuple[Array, Array]:
    """Hold out each of some folds in turn, and return their rows and the predictions for them.

    Rows in fold -1 are never learned from.
    """
    where = fold == np.array(folds)[:, None]
    generator = np.random.default_rng([*sequence.generate_state(4), folds.start])
    weights = (~where & (fold >= 0)).astype(float)
    return np.nonzero(where)[1], learner.predict(weights, where, generator)


def _winner(
    learners: Sequence[Learner], fold: Array, sequence: np.random.SeedSequence, outer: int
) -> int:
    """Return the position of the learner that cross-validates best outside one outer fold."""
    inner, rest = np.full(len(fold), -1), np.flatnonzero(fold != outer)
    count = min(INNER_FOLDS, fold.max() + 1, len(rest))
    generator = np.random.default_rng([*sequence.generate_state(4), outer])
    inner[rest] = generator.permutation(len(rest)) % count
    losses = []
    for learner in learners:
        rows, predicted = _held_out(learner, inner, sequence, range(count))
        losses.append(np.nansum((fill_undefined(predicted)[0] - learner.outcomes[rows]) ** 2))
    return int(np.argmin(losses))


def _scores(learner: Learner, predicted: Array, fold: Array) -> Scores:
    """Return the mean losses of the predictions, over the rows that have an outcome."""
    known = ~np.isnan(learner.outcomes[:, 0])
    predicted, outcomes = predicted[known], learner.outcomes[known]
    brier = loss_scale(learner.states is None) * float(((predicted - outcomes) ** 2).sum(1).mean())
    if learner.states is None:
        return Scores(brier, brier**0.5, None, None)
    with np.errstate(divide="ignore"):
        log_loss = float(-np.log(predicted[outcomes == 1]).mean()) + 0.0  # never -0.0
    wrong = likeliest_states(predicted) != outcomes.argmax(axis=1)
    auc = _auc(predicted, outcomes, fold[known])
    if auc is None:  # No fold holds two outcomes, so rows of different folds must be compared.
        auc = _auc(predicted, outcomes, np.zeros(len(outcomes)))
    return Scores(brier, brier**0.5, float(wrong.mean()), log_loss, auc)


def _auc(predicted: Array, outcomes: Array, fold: Array) -> float | None:
    """Return the mean area under the states' ROC curves, from ranks (Hanley and McNeil, 1982).

    Only rows of one fold are compared. A fold that holds many rows of a state leaves few to learn
    from, so across folds the comparison would be biased low (Parker and others, 2007).
    """
    ranks = pd.DataFrame(predicted.round(12)).groupby(fold).rank().to_numpy()
    have = pd.DataFrame(outcomes).groupby(fold).sum().to_numpy()
    pairs = (have * (have.sum(axis=1, keepdims=True) - have)).sum(axis=0)
    wins = (ranks * outcomes).sum(axis=0) - (have * (have + 1) / 2).sum(axis=0)
    return float((wins[pairs > 0] / pairs[pairs > 0]).mean()) if pairs.any() else None
