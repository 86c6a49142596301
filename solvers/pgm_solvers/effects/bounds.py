"""Bounds on an effect that the data do not identify.

Each function takes counts of rows: the `cases`, and the `hits` in which each event happened.
"""

import numpy as np

from pgm_solvers.effects.evaluation import Range, share
from pgm_solvers.ir.arithmetic import Array


def natural_bounds(cases: Array, hits: Array) -> Range:
    """Return the bounds of Manski (1990), which hold whatever the graph.

    Those who had the treatment show what it does to them. Of the others, it might bring about the
    event in none, or in all. The axes of `hits` are any that part the rows into groups, then the
    treatment, then what is given that the treatment may affect, and then the event.

    >>> low, high = natural_bounds(np.array([[[6.0]], [[4.0]]]), np.array([[[3.0]], [[1.0]]]))
    >>> low.ravel().tolist(), high.ravel().tolist()
    ([0.3, 0.1], [0.7, 0.7])
    """
    treated = cases.sum(axis=-2, keepdims=True)
    others = treated.sum(axis=-3, keepdims=True) - treated
    return Range(share(hits, cases + others, 0), share(hits + others, cases + others, 1))


def instrumental_bounds(cases: Array, hits: Array) -> Range:
    """Return the bounds of Balke and Pearl (1997). If they cross, the instrument is none.

    The first axis is the instrument's state, and the last two are the treatment and the event. The
    closed form is that of Richardson and Robins (2014). It is the tightest possible where treatment
    and outcome have two states each, and holds for any.
    """
    everyone = cases.sum(axis=-2, keepdims=True)
    happened, did_not = share(hits, everyone, 0), share(cases - hits, everyone, 0)
    return Range(1 - _at_most(did_not, happened), _at_most(happened, did_not))


def _at_most(happened: Array, did_not: Array) -> Array:
    """Return the greatest chance of the event under each treatment, from shares of each group."""
    natural = 1 - did_not  # Each state of the instrument has Manski's bound, and all must hold.
    most: Array = natural.min(axis=0)
    treatments = np.arange(happened.shape[-2])
    for other in treatments:
        # Part them by what the other treatment would do, and bound each part in its best group.
        parts = (natural - shares[..., [other], :] for shares in (happened, did_not))
        both = sum(part.min(axis=0) for part in parts)
        most = np.where((treatments != other)[:, None], np.minimum(most, both), most)
    return most
