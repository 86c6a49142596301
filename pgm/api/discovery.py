"""The public face of finding a network for a table, and of scoring one."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from pgm.api.data import Bins, Data, Source, encode, learner_of
from pgm.api.model import Model, Names, engine_of
from pgm.language.names import quote
from pgm.results.display import Report
from pgm.text.errors import Error, listing, warn
from pgm_solvers.ir.arithmetic import Floats
from pgm_solvers.runtime.limits import limits, under

if TYPE_CHECKING:
    import pandas as pd

    from pgm.learning.structure.finding import Finding

Arcs: TypeAlias = str | Iterable[Sequence[str] | str]
"""Pairs of a parent and its child, or text such as "A -> B <- C"."""

_MANY_CELLS = 50_000


def discover(
    data: Source,
    method: str = "search",
    score: str = "bic",
    *,
    start: Model | Arcs | None = None,
    require: Arcs = (),
    forbid: Arcs = (),
    tiers: Sequence[Names] | None = None,
    max_parents: int | None = None,
    target: str | None = None,
    ignore: Names = (),
    alpha: float = 0.05,
    bins: Bins = None,
    counts: str | None = None,
    prior: float = 0,
    seed: int | None = 0,
    size: float = 1,
    restarts: int | None = None,
) -> Model:
    """Find a Bayesian network for a raw table, and fit its tables.

    Numeric columns are cut into ranges. Identifiers and free text are left out, with a warning.
    Rows with gaps are used. The data direct only some of the arcs, as `Model.cpdag` shows, and no
    arc is proof of a cause. Ctrl-C, or the timeout of `pgm.limits`, ends a search with a warning
    and the best graph so far.

    Parameters
    ----------
    data : DataFrame or path
        The rows, or a file of them.
    method : {"search", "exact", "pc", "tree", "tan", "naive"}, default "search"
        A search for a high score; a proof of the highest; the PC algorithm's tests of
        independence; the Chow–Liu tree; or naive Bayes, with a tree added or without.
    score : {"bic", "aic", "bdeu", "k2", "loglik"}, default "bic"
        What a search makes high.
    start : Model or arcs, optional
        The graph from which a search begins.
    require, forbid : iterable of pairs, or str
        The arcs that the graph must have, and must not have. The name * is every variable.
    tiers : sequence of lists of names, optional
        Groups of variables, of which none may have a parent in a later group. * is the rest.
    max_parents : int, optional
        The most parents that a variable may have.
    target : str, optional
        The class, for "tan" and "naive"; the root, for "tree". Its column is never left out.
    ignore : str or iterable of str, optional
        The columns to leave out.
    alpha : float, default 0.05
        The level of the PC algorithm's tests.
    bins : int or mapping, optional
        The number of ranges for numeric columns, which is usually 4. By name, a column may have its
        own number, or its cut points, or 0 to keep its values as states.
    counts : str, optional
        The column that says how many times each row was seen.
    prior : float, default 0
        What is added to the count of each cell, when the tables are fitted.
    seed : int, default 0
        The seed of the search's random choices.
    size : float, default 1
        The equivalent sample size of the score "bdeu".
    restarts : int, optional
        How many runs of random kicks the search makes. It is a fifth of the number of variables,
        from 8 to 32.

    Returns
    -------
    Model
        It has its ranges, and so reads raw rows. The order of the columns makes no difference.

    Examples
    --------
    >>> import pgm
    >>> frame = pgm.load("rusty_robot").sample(5000, seed=1)
    >>> found = pgm.discover(frame, forbid=[("Rusty", "*")])
    >>> found.parents("Rusty")
    ('Metal', 'Wet')
    """
    discoverer = Discoverer(
        data, method=method, score=score, start=start, require=require, forbid=forbid, tiers=tiers,
        max_parents=max_parents, target=target, ignore=ignore, alpha=alpha, bins=bins,
        counts=counts, seed=seed, size=size, restarts=restarts,
    )  # fmt: skip
    return discoverer.model(prior)


def score(
    model: Model,
    data: Source,
    score: str = "bic",
    *,
    size: float = 1,
    counts: str | None = None,
    hidden: Names = (),
    sequence: str | None = None,
    time: str | None = None,
) -> float:
    """Score a model's graph on data, with its tables fitted afresh. Higher is better.

    Parameters
    ----------
    model : Model
        The variables and arcs. Its own numbers do not count.
    data : DataFrame or path
        The rows, or a file of them.
    score : {"bic", "aic", "loglik", "bdeu", "k2"}, default "bic"
        With k free parameters and n rows, "bic" is the log-likelihood less k/2 ln n, and "aic" is
        it less k. The last two are the log marginal likelihood, and allow no gaps.
    size : float, default 1
        The equivalent sample size of "bdeu".
    counts, hidden, sequence, time
        As for `pgm.learn`. For sequences, n is the number of steps.

    Returns
    -------
    float

    Examples
    --------
    >>> import pandas as pd, pgm
    >>> tosses = pd.DataFrame({"Coin": ["heads", "heads", "tails", "tails"]})
    >>> round(pgm.score(pgm.parse("P(Coin) = ?"), tosses, "aic"), 4)
    -3.7726
    """
    from pgm.learning.structure.scoring import read_rule, score_of

    rule = read_rule(score, size)
    rows = encode(model, data, counts=counts, hidden=hidden, sequence=sequence, time=time)
    observations = rows.weights.sum() if rows.lengths is None else rows.weights @ rows.lengths
    if not observations:
        raise Error("there are no rows of data to score.")
    return score_of(learner_of(rows), rule, float(observations))


class Discoverer:
    """A raw table and a way to find its network, which can be repeated on parts of the rows.

    Parameters
    ----------
    data : DataFrame or path
        The rows, or a file of them.
    **options
        Those of `pgm.discover`, except `prior`.

    Examples
    --------
    >>> import pgm
    >>> discoverer = Discoverer(pgm.load("rusty_robot").sample(400, seed=1), method="tree")
    >>> first_half = discoverer.search([1] * 200 + [0] * 200)
    >>> len(first_half.model.cpdag().edges)
    4
    """

    def __init__(self, data: Source, **options: Any) -> None:
        from pgm.learning.structure.finding import Finder, Options

        if isinstance(start := options.get("start"), Model):
            options["start"] = [(p, name) for name in start.variables for p in start.parents(name)]
        self._finder = Finder(data, Options(**options))

    @property
    def weights(self) -> Floats:
        """How many times each row was seen."""
        return self._finder.weights

    @property
    def index(self) -> pd.Index[Any]:
        """The label of each row."""
        return self._finder.index

    @property
    def target(self) -> str | None:
        """The name of the target's variable, if a target was given."""
        return self._finder.target

    @property
    def copies(self) -> list[list[str]]:
        """The groups of variables whose columns say the same, though perhaps in other words."""
        from pgm.learning.structure.report import copies

        return copies(self._finder)

    def warn_of_columns(self) -> None:
        """Name in a warning any columns that are left out, though nobody asked for that.

        Examples
        --------
        >>> import pandas as pd
        >>> Discoverer(pd.DataFrame({"Coin": ["heads", "tails"]})).warn_of_columns()
        """
        from pgm.learning.structure.columns import LeftOut

        left_out = (each for each in self._finder.treatments if isinstance(each, LeftOut))
        if named := [f"{quote(name)} ({why})" for name, why, chosen in left_out if not chosen]:
            warn(f"left out {listing(named)}.")

    def search(self, weights: Any = None) -> Data:
        """Cut the numeric columns and find the arcs, from the rows that have weight.

        Parameters
        ----------
        weights : array_like, optional
            How many times each row counts. By default it is `weights`.

        Returns
        -------
        Data
            All the rows, with those weights. Its `model` has the arcs, and no numbers yet.

        Examples
        --------
        >>> import pandas as pd
        >>> ages = Discoverer(pd.DataFrame({"Age": [10, 20, 30, 40]}), bins=2)
        >>> ages.search([1, 1, 0, 0]).model.states("Age")
        ('(-inf, 20)', '[20, inf)')
        """
        weights = self.weights if weights is None else np.asarray(weights, float)
        if weights.shape != self.weights.shape or not 0 <= weights.min() <= weights.max() < np.inf:
            raise Error(
                f"the weights must be {len(self.weights):,} numbers, none of them negative."
            )
        if not weights.any():
            raise Error("there are no rows of data to learn from.")
        return self._as_data(self._finder.find(weights)[0], weights)

    def known(self, model: Model) -> list[tuple[str, str]]:
        """Return the arcs that the knowledge does not let turn, for `Model.cpdag` or `pgm.draw`.

        Parameters
        ----------
        model : Model
            A model that this discoverer found.

        Examples
        --------
        >>> import pandas as pd
        >>> frame = pd.DataFrame({"A": list("TF") * 9, "B": list("TF") * 9})
        >>> twins = Discoverer(frame, forbid="A -> B")
        >>> twins.known(twins.model())
        [('B', 'A')]
        """
        return self._finder.known_arcs(engine_of(model).network)

    def model(self, prior: float = 0, *, may_stop: bool = True) -> Model:
        """Return what `pgm.discover` does: the fitted model, with warnings in place of a report.

        Parameters
        ----------
        prior : float, default 0
            What is added to the count of each cell.
        may_stop : bool, default True
            Whether Ctrl-C or a timeout gives the best graph so far, and does not end the program.

        Examples
        --------
        >>> import pandas as pd
        >>> Discoverer(pd.DataFrame({"Coin": ["heads", "tails"]})).model()
        <pgm.Model of 1 variable: Coin>
        """
        from pgm.learning.structure.report import STOPPED, doubts

        self.warn_of_columns()
        fitted, finding, is_finished = self._fitted(prior, may_stop=may_stop)
        for doubt in doubts(self._finder, finding) if is_finished else [STOPPED]:
            warn(doubt)
        return fitted

    def report(self, prior: float = 0) -> tuple[Model, Report]:
        """Return the fitted model, and the report that the command `discover` prints.

        Parameters
        ----------
        prior : float, default 0
            What is added to the count of each cell.

        Examples
        --------
        >>> import pandas as pd
        >>> _, report = Discoverer(pd.DataFrame({"Coin": ["heads", "tails"]})).report()
        >>> print(report)
        Read 2 rows of the data.
          Coin  kept  2 states: heads and tails
        Found 0 arcs, by a search for the highest BIC. BIC: -1.733
        There are no arcs.
        """
        from pgm.learning.structure.report import describe

        fitted, finding, is_finished = self._fitted(prior, may_stop=True)
        with _without_deadline():
            scored = self._score(fitted, self._as_data(finding, self.weights))
        cpdag = fitted.cpdag(self.known(fitted))
        return fitted, Report(
            *describe(self._finder, finding, cpdag, scored, is_finished=is_finished)
        )

    def _as_data(self, finding: Finding, weights: Floats) -> Data:
        seed = self._finder.request.seed
        return Data(Model(finding.network), finding.codes.T, weights, self.index, seed)

    def _fitted(self, prior: float, *, may_stop: bool) -> tuple[Model, Finding, bool]:
        """Return the fitted model, what was found, and whether the search ran to its end."""
        from pgm.learning.fitting import amount

        amount("prior", prior)
        finding, is_finished = self._finder.find(self.weights, may_stop=may_stop)
        learner = learner_of(self._as_data(finding, self.weights))
        # With no prior, EM can creep for a thousand steps towards zeros. On a large table each is
        # slow, and a gain this small is far below the sampling error.
        learner.least_gain = 1e-3 if finding.codes.size > _MANY_CELLS else 0
        with _without_deadline():
            # A prior is the answer to rows with no data, of which a found graph often has many.
            return Model(learner.learn(prior, 0, is_quiet=bool(prior))), finding, is_finished

    def _score(self, fitted: Model, rows: Data) -> tuple[str, float]:
        """Return the name and the value of the graph's score. With gaps, EM is not run again."""
        from pgm.learning.predicting import log_probabilities, total_log
        from pgm.learning.structure.scoring import free_parameters, score_of

        rule, learner, total = self._finder.request.rule, learner_of(rows), rows.weights.sum()
        if not learner.fitter.needs_em:
            return rule.name, score_of(learner, rule, float(total))
        rule = rule._replace(name="bic") if rule.is_bayesian else rule
        fit = total_log(log_probabilities(engine_of(fitted), rows.codes.T), rows.weights)
        return rule.name, fit - rule.penalty(float(total)) * free_parameters(learner)


@contextmanager
def _without_deadline() -> Iterator[None]:
    """Lift the time limit, which is for the search: a graph that was found must not be lost."""
    with under(limits.get()._replace(deadline=math.inf)):
        yield
