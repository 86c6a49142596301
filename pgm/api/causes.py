"""The public face of causes and data: the size of an effect, and tests of the graph."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from pgm.api.model import Model, Names, engine_of, numbers_of, reaching
from pgm.inference.conditions import Given
from pgm.text.errors import Error
from pgm_solvers.ir.arithmetic import Floats

if TYPE_CHECKING:
    from pgm.api.data import Bins, Source
    from pgm.results.effects import Effect, GraphCheck


def effect(
    model: Model,
    data: Source,
    query: str | None = None,
    counts: str | None = None,
    *,
    given: Given = None,
    hidden: Names = (),
    bins: Bins = None,
    exact: bool = False,
) -> Effect:
    """Estimate an effect from data, by the formula that the graph gives for it.

    Only the model's graph and states are used, and none of its tables. Where there is no formula,
    or the data lack a case that it needs, the effect gets bounds and no value.

    Parameters
    ----------
    model : Model
        The graph, whose arcs are read as causes.
    data : DataFrame or path
        The rows, or a file of them.
    query : str, optional
        An effect, such as "P(Y=T | do(X=T))" or "P(Y | do(X), Z)"; or the difference of two, such
        as "P(Y=T | do(X=T)) - P(Y=T | do(X=F))". By default it is that of the marked exposure.
    counts : str, optional
        The column that says how many times each row was seen. Counts may be fractions.
    given : mapping or str, optional
        More to put after the bar.
    hidden : str or iterable of str, optional
        Variables to treat as latent, besides those that the model says are.
    bins : int or mapping, optional
        How to cut numbers into ranges, as for `pgm.learn`.
    exact : bool, default False
        Whether to compute in fractions, with no rounding.

    Returns
    -------
    Effect

    Examples
    --------
    >>> import pandas as pd, pgm
    >>> rows = pd.DataFrame({"Z": list("aaaabbbb"), "X": list("TTFFTTFF"), "Y": list("TFTFTFTF")})
    >>> rows["n"] = [81, 6, 234, 36, 192, 71, 55, 25]
    >>> graph = pgm.parse("arcs X <- Z -> Y, X -> Y")
    >>> found = pgm.effect(graph, rows, "P(Y=T | do(X=T))", counts="n")
    >>> round(found.value, 4), found.naive
    (0.8325, 0.78)
    """
    study = EffectStudy(model, data, query, counts, given=given, hidden=hidden, bins=bins)
    return study.effect(exact=exact)


class EffectStudy:
    """An effect and its data, read once, so that it can be worked out for many weightings.

    Rows that are alike in the variables that matter make one case.

    Parameters
    ----------
    model, data, query, counts, given, hidden, bins
        As for `pgm.effect`.

    Examples
    --------
    >>> import pandas as pd, pgm
    >>> rows = pd.DataFrame({"X": list("TTFF"), "Y": list("TFTT")})
    >>> study = EffectStudy(pgm.parse("arcs X -> Y"), rows, "P(Y=T | do(X=T))")
    >>> study.weights.tolist()
    [0.0, 2.0, 1.0, 1.0]
    >>> study.bounds([[0, 1, 1, 3], [0, 1, 0, 0]]).tolist()
    [[[0.75], [0.75]], [[0.0], [1.0]]]
    """

    def __init__(
        self,
        model: Model,
        data: Source,
        query: str | None = None,
        counts: str | None = None,
        *,
        given: Given = None,
        hidden: Names = (),
        bins: Bins = None,
    ) -> None:
        from pgm.learning.causes.estimating import estimator_for

        hidden = [hidden] if isinstance(hidden, str) else list(hidden)
        model = reaching(model, query, given, hidden) if engine_of(model).network.time else model
        network, unseen = engine_of(model).network, numbers_of(model, hidden)
        with engine_of(model).refusals():
            self._estimator = estimator_for(
                network, data, query, given, counts=counts, hidden=unseen, bins=bins
            )

    @property
    def weights(self) -> Floats:
        """How often each case was seen. Where there are few, those never seen are among them."""
        return self._estimator.weights.copy()

    @property
    def size(self) -> int:
        """About how many numbers `bounds` works on for each weighting."""
        return self._estimator.size

    def bounds(self, weightings: Any) -> Floats:
        """Return the bounds under each weighting of the cases. A value is two that are equal.

        Parameters
        ----------
        weightings : array_like
            For each weighting and case, how many times the case counts.

        Returns
        -------
        array of float
            Its axes are the weighting, the two ends, and the entries of the answer.
        """
        weights, cases = np.asarray(weightings, float), len(self._estimator.weights)
        if weights.shape[1:] != (cases,) or not (
            weights.size and 0 <= weights.min() <= weights.max() < np.inf
        ):
            raise Error(f"each weighting must be {cases:,} numbers, none of them negative.")
        return np.stack(self._estimator.ranges(weights), axis=1)

    def effect(
        self, *, exact: bool = False, interval: tuple[float, Floats, Floats] | None = None
    ) -> Effect:
        """Return the effect on the data as they are.

        Parameters
        ----------
        exact : bool, default False
            Whether to compute in fractions, with no rounding.
        interval : tuple, optional
            A confidence interval to show with it: its level, and its two ends for each entry.

        Returns
        -------
        Effect
        """
        return self._estimator.effect(exact=exact, interval=interval)


def falsify(
    model: Model,
    data: Source,
    *,
    alpha: float = 0.05,
    counts: str | None = None,
    hidden: Names = (),
    bins: Bins = None,
) -> GraphCheck:
    """Test on data each independence that a graph implies, to see whether they speak against it.

    There is a χ² test for each pair of observed variables that others can separate, given a minimal
    set that does. The p values are corrected for the number of tests, by the method of Holm (1979).

    Parameters
    ----------
    model : Model
        The graph. Its tables are not used.
    data : DataFrame or path
        The rows, or a file of them. Each test takes those that have no gap in its variables.
    alpha : float, default 0.05
        The greatest chance to allow of rejecting anything, if the graph is right.
    counts, hidden, bins
        As for `pgm.effect`.

    Returns
    -------
    GraphCheck

    Examples
    --------
    >>> import pgm
    >>> robots = pgm.load("rusty_robot").sample(2000, seed=1)
    >>> wrong = pgm.parse("arcs Rains -> Outside -> Wet")
    >>> pgm.falsify(wrong, robots).rejected
    (Rains ⊥ Wet | Outside,)
    """
    from pgm.learning.causes import falsifying

    network = engine_of(model).network
    if network.time:
        raise Error("a loop with no end cannot be tested. Unroll some steps, with --steps N.")
    unseen = numbers_of(model, hidden)
    return falsifying.falsify(network, data, alpha, counts=counts, hidden=unseen, bins=bins)
