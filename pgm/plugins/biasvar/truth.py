"""A model that stands for the truth, and from which training sets are drawn."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

import pgm
from pgm.plugins.biasvar.resampling import Array, Generator, whole_counts


class Truth:
    """A true model, and a source of training sets drawn from it.

    They are like `data`: they have as many rows, and the same variables are never observed.
    """

    def __init__(self, truth: pgm.Model, data: pgm.Data) -> None:
        self.truth, self.model, self.rows = truth, data.model, int(whole_counts(data).sum())
        is_hidden = dict(zip(self.model.variables, data.codes.max(axis=0) < 0, strict=True))
        self.hidden = [name for name in is_hidden if is_hidden[name]]
        self.shown = [name for name in is_hidden if not is_hidden[name]]
        for name in self.shown:
            if name not in truth.variables:
                raise pgm.Error(f"the truth has no variable named {name}.")
            if set(truth.states(name)) != set(self.model.states(name)):
                ours, theirs = (", ".join(m.states(name)) for m in (self.model, truth))
                raise pgm.Error(
                    f"{name} has the states {ours}, but in the truth {theirs}. Declare them alike."
                )

    def sample(self, rows: int, generator: Generator) -> pd.DataFrame:
        """Draw rows from the truth, without the columns of hidden variables."""
        return self.truth.sample(rows, seed=int(generator.integers(2**63)))[self.shown]

    def encoded(self, frame: pd.DataFrame) -> pgm.Data:
        return pgm.encode(self.model, frame, hidden=self.hidden)

    def training_set(self, generator: Generator, rows: int | None = None) -> pgm.Data:
        """Draw and encode `rows` rows, or by default as many as the data has."""
        return self.encoded(self.sample(rows or self.rows, generator))

    def table(self, families: Sequence[Sequence[str]]) -> Array:
        """Return the true table of the last member of a family, given the others.

        A shared table has several families. If the truth does not tie them, this is what pooled
        counts tend to: their average, weighted in each row by how often its case arises.
        """
        joint = np.sum([self._aligned(self.truth.query(*family)) for family in families], axis=0)
        with np.errstate(invalid="ignore"):
            return np.asarray(joint / joint.sum(axis=-1, keepdims=True))

    def answer(self, query: str, given: Any, like: Any) -> Array:
        """Return the true answer to a query, laid out as the model's answer `like` is."""
        found = self.truth.ask(query, given)
        return self._aligned(found) if isinstance(like, pgm.Table) else np.asarray(found, float)

    def _aligned(self, table: pgm.Table) -> Array:
        """Return the values of one of the truth's tables, with states in the model's order."""
        if hidden := [name for name in table.variables if name in self.hidden]:
            raise pgm.Error(f"{hidden[0]} is hidden, so its states need not match the truth's.")
        axes = zip(table.variables, table.states, strict=True)
        order = [list(map(states.index, self.model.states(name))) for name, states in axes]
        return np.asarray(np.ma.filled(table.values, np.nan)[np.ix_(*order)])
