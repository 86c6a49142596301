"""How often each arc is found again, when the rows are resampled."""

from collections import Counter
from functools import partial
from typing import Any

import pandas as pd

from pgm.plugins import Discoverer
from pgm.plugins.biasvar.resampling import Generator, replicate, resample, whole_counts

RESTARTS = 1
"""The restarts of each replicate's search, unless the user says. Resampling shakes it up anyway."""


def arcs(data: Any, replicates: int = 200, *, seed: int | None = 1, **options: Any) -> pd.DataFrame:
    """Say how surely the data show each arc, by the bootstrap (Friedman and others, 1999).

    The rows are resampled. Each time, the numeric columns are cut afresh and a graph is found.

    Parameters
    ----------
    data : DataFrame or path
        The rows, or a file of them.
    replicates : int, default 200
        The number of resamples.
    seed : int or None, default 1
        The seed of the resampling. With None, it differs from call to call.
    **options
        Those of `pgm.discover`, except `prior`. A search has one restart, unless they say.

    Returns
    -------
    DataFrame
        A row for each pair that was ever linked, the strongest first. `strength` is the share of
        the replicates that link the pair. `direction` is the share of those in which the arc points
        from `parent` to `child`, where one that the data do not direct counts half.

    Examples
    --------
    >>> import pandas as pd
    >>> from pgm.plugins import biasvar
    >>> biasvar.arcs(pd.DataFrame({"A": list("TF") * 20, "B": list("TF") * 20}), replicates=5)
      parent child  strength  direction
    0      A     B       1.0        0.5
    """
    if options.get("method", "search") in ("search", "exact"):
        options = {"restarts": RESTARTS} | options
    discoverer = Discoverer(data, **options)
    discoverer.warn_of_columns()
    whole_counts(discoverer)
    job = partial(_pointings, discoverer)
    pointings = sum(replicate(job, replicates, 1, seed, most=1), Counter[tuple[str, str]]())
    rows = []
    for (parent, child), forwards in pointings.items():
        backwards = pointings[child, parent]
        if (forwards, child) > (backwards, parent):
            halves = forwards + backwards
            rows.append((parent, child, halves / 2 / replicates, forwards / halves))
    rows.sort(key=lambda row: (-row[2], row[0], row[1]))
    table = pd.DataFrame(rows, columns=["parent", "child", "strength", "direction"])
    return table.astype({"strength": float, "direction": float})


def _pointings(
    discoverer: Discoverer, count: int, generator: Generator
) -> Counter[tuple[str, str]]:
    """Count in halves how often each link points each way, in the graphs of some resamples."""
    found = Counter[tuple[str, str]]()
    for weights in resample(discoverer.weights[None].repeat(count, axis=0), generator):
        model = discoverer.search(weights).model
        cpdag = model.cpdag(discoverer.known(model))
        found.update([*cpdag.arcs, *cpdag.arcs, *cpdag.edges, *((b, a) for a, b in cpdag.edges)])
    return found
