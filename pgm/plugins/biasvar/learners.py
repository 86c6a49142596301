"""Rows with outcomes, and ways to learn to predict them: a network, an estimator or an ensemble."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import pgm
from pgm.plugins import Discoverer
from pgm.plugins.biasvar.resampling import Array, Generator, require_whole, resample, whole_counts

MAX_ROWS = 10**7
"""The most rows that can be studied, once each is repeated as often as its count says."""


class Learner:
    """A set of rows with outcomes, and a method that learns to predict them.

    Each of its rows is one observation. Unlabelled rows that were added come last.
    """

    states: tuple[Any, ...] | None  # None if the outcomes are numbers
    outcomes: Array  # (row, state), 1 for what happened; or (row, 1), the number. NaN if unknown
    inputs: Array  # (row, input): integers that stand for names, or floats
    weights: Array  # 1 for a row to learn from, 0 for an added one
    origins: Array  # the position in `index` of each row
    index: "pd.Index[Any]"
    is_slow = False  # whether each weighting is worth a job of its own

    def predict(self, weights: Array, where: Array, generator: Generator) -> Array:
        """Learn under each weighting, and predict the rows that are true in its row of `where`."""
        raise NotImplementedError

    def _arrange(
        self, counts: Array, index: "pd.Index[Any]", added: "pd.Index[Any] | None"
    ) -> None:
        """Set `origins`, `weights` and `index`, repeating each row as often as its count says."""
        if counts.sum() > MAX_ROWS:
            raise pgm.TooLarge(f"predictions can be studied on at most {MAX_ROWS:,} rows.")
        more = 0 if added is None else len(added)
        self.origins = np.repeat(
            np.arange(len(index) + more), np.append(counts, [1] * more).astype(int)
        )
        self.weights = (self.origins < len(index)).astype(float)
        self.index = index if added is None else index.append(added)


def one_hot(codes: Array, states: int) -> Array:
    """Return a row for each code, with 1 at its state and 0 elsewhere. A gap's row is NaN."""
    return np.where(codes[:, None] < 0, np.nan, codes[:, None] == np.arange(states))


def likeliest_states(predictions: Array) -> Array:
    """Return each row's likeliest state; of those that only rounding tells apart, the first."""
    return np.asarray(predictions.round(12).argmax(axis=1))


class Network(Learner):
    """A learner that fits a Bayesian network's tables, and predicts the target's posterior."""

    def __init__(
        self, data: pgm.Data, target: str, prior: float, bdeu: float, added: pgm.Data | None = None
    ) -> None:
        self.target, self.prior, self.bdeu = target, prior, bdeu
        self.states = data.model.states(target)
        self._arrange(whole_counts(data), data.index, None if added is None else added.index)
        blocks = [data.codes] if added is None else [data.codes, added.codes]
        codes = np.vstack(blocks)[self.origins]
        self.data = replace(data, codes=codes, weights=self.weights, index=self.index[self.origins])
        column = data.model.variables.index(target)
        self.outcomes = one_hot(codes[:, column], len(self.states))
        self.inputs = np.delete(codes, column, axis=1)

    def predict(self, weights: Array, where: Array, generator: Generator) -> Array:
        sets = self.data.fit(weights, self.prior, bdeu=self.bdeu)
        return sets.predict(self.data, self.target, where)


class Searcher(Network):
    """A learner that cuts the numeric columns and finds the arcs too, before it fits the tables."""

    is_slow = True

    def __init__(self, discoverer: Discoverer, found: pgm.Data, target: str, prior: float) -> None:
        super().__init__(found, target, prior, 0)
        self.discoverer = discoverer

    def predict(self, weights: Array, where: Array, generator: Generator) -> Array:
        found = [self.outcomes[:0]]
        for own, wanted in zip(weights, where, strict=True):
            times = np.bincount(self.origins, own, len(self.index))
            data = self.discoverer.search(times)
            rows, copies = np.unique(self.origins[wanted], return_inverse=True)
            chosen = np.isin(np.arange(len(data)), rows)
            found.append(data.fit([times], self.prior).predict(data, self.target, [chosen])[copies])
        return np.concatenate(found)


class Estimator(Learner):
    """A learner that wraps an object with `fit(X, y)`, `predict(X)` and perhaps `predict_proba`."""

    def __init__(
        self, estimator: Any, frame: Any, target: str, counts: str | None, added: Any
    ) -> None:
        if not isinstance(frame, pd.DataFrame) or not isinstance(added, pd.DataFrame | None):
            raise pgm.Error("a learner that is not a pgm model takes its data as a DataFrame.")
        not_inputs = [target, counts] if counts else [target]
        for name in not_inputs:
            if name not in frame:
                raise pgm.Error(f"the data has no column {name}.")
        times = np.ones(len(frame)) if counts is None else frame[counts].to_numpy(float)
        if not (times.any() and (times >= 0).all() and (times == times.round()).all()):
            raise pgm.Error("there must be rows of data, and their counts must be whole numbers.")
        self.estimator = estimator
        self._arrange(times, frame.index, None if added is None else added.index)
        rows = pd.concat([frame] if added is None else [frame, added]).iloc[self.origins]
        self.x = rows[frame.columns.drop(not_inputs)]
        self.y = frame[target].iloc[self.origins[self.weights > 0]]
        if self.y.isna().any():
            raise pgm.Error(f"{target} has gaps. Pass those rows as unlabelled.")
        unknown = len(rows) - len(self.y)
        if pd.api.types.is_float_dtype(self.y):
            self.states, self.outcomes = None, np.append(self.y, [np.nan] * unknown)[:, None]
        else:
            codes, states = pd.factorize(self.y, sort=True)
            self.states = tuple(states)
            self.outcomes = one_hot(np.append(codes, [-1] * unknown), len(states))
        if all(map(pd.api.types.is_numeric_dtype, self.x.dtypes)):
            self.inputs = self.x.to_numpy(float)
        else:
            self.inputs = np.column_stack([pd.factorize(self.x[name])[0] for name in self.x])

    def predict(self, weights: Array, where: Array, generator: Generator) -> Array:
        if (weights != weights.round()).any():  # Not every learner takes weights.
            weights = resample(weights, generator)
        pairs = zip(weights.astype(np.int64), where, strict=True)
        found = [self._predict(times, rows) for times, rows in pairs if rows.any()]
        return np.concatenate([self.outcomes[:0], *found])

    def _predict(self, times: Array, rows: Array) -> Array:
        """Fit a copy of the estimator to each row repeated `times` times, and predict `rows`."""
        learner, training = copy.deepcopy(self.estimator), np.repeat(np.arange(len(times)), times)
        learner.fit(self.x.iloc[training], self.y.iloc[training])
        if self.states is None:
            return np.reshape(learner.predict(self.x[rows]), (-1, 1)).astype(float)
        states = pd.Index(self.states)
        if not (hasattr(learner, "predict_proba") and hasattr(learner, "classes_")):
            codes = states.get_indexer(pd.Index(learner.predict(self.x[rows])))
            if (codes < 0).any():
                raise pgm.Error("a prediction is none of the outcomes. For numbers, use floats.")
            return one_hot(codes, len(states))
        found = np.zeros((rows.sum(), len(states)))
        found[:, states.get_indexer(learner.classes_)] = learner.predict_proba(self.x[rows])
        return found


def require_rows(model: pgm.Model) -> None:
    """Refuse a dynamic network, whose data are sequences and have no single rows to predict."""
    if model.series:
        raise pgm.Error(
            "predicting a target needs independent rows, and this model's data are sequences. "
            "Unroll it with --steps N or model.unroll(N), give each sequence one row with a column "
            "for each step, and name one step as the target."
        )


def learner_for(
    model: Any,
    data: Any,
    target: str,
    prior: float = 0,
    *,
    bdeu: float = 0,
    counts: str | None = None,
    hidden: str | Iterable[str] = (),
    unlabelled: Any = None,
) -> Learner:
    """Return the learner for a pgm model or an estimator, with any `unlabelled` rows added."""
    if isinstance(model, pgm.Model):
        require_rows(model)
        hidden_names = [hidden] if isinstance(hidden, str) else list(hidden)
        rows = pgm.encode(model, data, counts=counts, hidden=hidden_names)
        added = None
        if unlabelled is not None:
            added = pgm.encode(rows.model, unlabelled, hidden=[target, *hidden_names])
        learner: Learner = Network(rows, target, prior, bdeu, added)
    elif not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise pgm.Error(f"a learner is a pgm model, or has fit and predict; not {model!r}.")
    elif prior or bdeu or hidden:
        raise pgm.Error("prior, bdeu and hidden are for pgm models.")
    else:
        learner = Estimator(model, data, target, counts, unlabelled)
    if np.isnan(learner.outcomes).all():
        raise pgm.Error(f"no row shows {target}, so there is nothing to compare predictions with.")
    return learner


class _Ensemble(Learner):
    """A learner made of `members` fits of a base learner, whose rows it shares."""

    def __init__(self, base: Learner, members: int) -> None:
        vars(self).update({name: getattr(base, name) for name in Learner.__annotations__})
        self.base, self.members = base, members


class Bagging(_Ensemble):
    """The plain mean of learners that are fitted to resamples of the rows (Breiman, 1996)."""

    def predict(self, weights: Array, where: Array, generator: Generator) -> Array:
        total = np.zeros((where.sum(), self.outcomes.shape[1]))
        voters = np.zeros_like(total)
        for _ in range(self.members):
            vote = self.base.predict(resample(weights, generator), where, generator)
            total += np.nan_to_num(vote)
            voters += ~np.isnan(vote)
        return total / np.where(voters, voters, np.nan)


class Boosting(_Ensemble):
    """A weighted vote of learners, which predicts each state's share of the vote.

    Each member learns with more weight on the rows that the last got wrong. This is AdaBoost
    (Freund and Schapire, 1996) in its form for any number of states, SAMME (Zhu et al., 2009).
    """

    def predict(self, weights: Array, where: Array, generator: Generator) -> Array:
        states, labelled = self.outcomes.shape[1], ~np.isnan(self.outcomes[:, 0])
        labels, asked = np.nan_to_num(self.outcomes).argmax(axis=1), where | (weights > 0)
        weights, sizes = weights.astype(float), weights.sum(axis=1, keepdims=True)
        sets, votes = np.nonzero(where)[0], np.zeros((where.sum(), states))
        for member in range(self.members):
            chosen = np.zeros(where.shape, np.int64)
            chosen[asked] = likeliest_states(
                np.nan_to_num(self.base.predict(weights, asked, generator))
            )
            wrong = (chosen != labels) & labelled
            error = (weights * wrong).sum(axis=1) / np.maximum(weights @ labelled, 1e-300)
            error = np.clip(error, 1e-10, 1 - 1e-10)
            vote_weight = np.log((1 - error) / error * max(states - 1, 1))
            # A member that is no better than chance gets no vote. The first keeps a tiny one, so
            # that the votes never sum to 0.
            vote_weight = np.maximum(vote_weight, 1e-9 if member == 0 else 0)
            votes += vote_weight[sets, None] * one_hot(chosen[where], states)
            weights = weights * np.exp(vote_weight[:, None] * wrong)
            weights *= sizes / weights.sum(axis=1, keepdims=True)
        return np.asarray(votes / votes.sum(axis=1, keepdims=True))


ENSEMBLES = {"bagging": Bagging, "boosting": Boosting}


def with_ensemble(base: Learner, ensemble: str | None, members: int) -> Learner:
    """Return the named ensemble of the base learner, or that learner itself if none is named."""
    if ensemble is None:
        return base
    if ensemble not in ENSEMBLES:
        raise pgm.Error(f"no ensemble named {ensemble}. Choose bagging or boosting.")
    if ensemble == "boosting" and base.states is None:
        raise pgm.Error("boosting votes on states, and these outcomes are numbers.")
    return ENSEMBLES[ensemble](base, require_whole("members", members, 1, 10_000))
