"""Bounds on the probabilities of causation, for a cause and an effect that have two states each.

The tables say how likely the effect would be under each state of the cause, in any group that the
cause does not affect. They do not say how the two overlap, so the overlap may be as small or as
large as those margins allow. That gives the bounds of Tian and Pearl (2000), for the probability
of necessity, of sufficiency, of both, or of anything else that can be said of the two worlds.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pgm.inference.answer import Question
from pgm.inference.conditions import Condition, Observation, Setting, variables_in
from pgm.inference.engine import Engine
from pgm.language.names import Supposed
from pgm.language.syntax import Word
from pgm.networks.worlds import Worlds
from pgm.results.tables import Title
from pgm_solvers.graphs.separation import reach
from pgm_solvers.ir.arithmetic import Array, Number, plain
from pgm_solvers.ir.expand import tabulate

_MAX_ENTRIES = 8
"""The most entries of a table that are bounded."""


def tian_pearl_bounds(
    engine: Engine, question: Question, names: Sequence[Supposed], *, exact: bool
) -> Iterator[tuple[Title, Number, Number]]:
    """Yield each entry of the answer with its bounds, or nothing if the question has none.

    The question is put to a network of several worlds, and the engine is that of the actual one.
    """
    network, twin = engine.network, question.network.variables
    meanings = {twin.numbers[name]: name.looked_up(network.variables) for name in names}
    pairs = {(*settings, variable) for variable, settings in meanings.values()}
    if len(pairs) > 1 or any(isinstance(each, Setting) for each in question.given):
        return
    [(*causes, effect)] = pairs
    mentioned = {*question.scope, *variables_in([*question.events, *question.given])}
    others = sorted(mentioned - {*causes, effect, *meanings})
    is_binary = [network.graph.sizes[variable] for variable in (*causes, effect)] == [2, 2]
    if not is_binary or not reach(network.dag.children, causes).keys().isdisjoint(others):
        return
    extremes = _extreme_joints(engine, others, causes[0], effect, exact=exact)
    *groups, cause, if_first, if_second = np.indices(extremes[0].shape)
    states = dict(zip(others, groups, strict=True))
    states |= {causes[0]: cause, effect: np.where(cause == 0, if_first, if_second)}
    states |= {v: if_second if own[causes[0]] else if_first for v, (_, own) in meanings.items()}
    entries = itertools.product(*(range(len(twin.domains[v])) for v in question.scope))
    for entry in itertools.islice(entries, _MAX_ENTRIES):
        fixed = [Observation(twin, v, (s,)) for v, s in zip(question.scope, entry, strict=True)]
        count = len(question.conditions)
        events, given = [*fixed[count:], *question.events], [*fixed[:count], *question.given]
        below = extremes * _weights(question, given, states, exact=exact)
        above = below * _weights(question, events, states, exact=exact)
        if below.any():
            above, below = (each.reshape(2, -1, 4).sum(axis=2) for each in (above, below))
            yield Title(events, given), -_greatest(-above, below), _greatest(above, below)


def _extreme_joints(
    engine: Engine, others: Sequence[int], cause: int, effect: int, *, exact: bool
) -> Array:
    """Return two joint distributions, in which the two worlds agree least and most.

    Their axes are the others, the actual cause, and the effect under each state of the cause.
    """
    names, worlds = engine.network.variables, Worlds(engine.network, {})
    effects = [
        worlds.add(Supposed.had(Word(names.names[effect]), [(Word(names.names[cause]), Word(s))]))
        for s in names.domains[cause].names
    ]
    twin = Engine(worlds.network)
    with twin.answering():
        margins = [twin.sum_product([], [*others, cause, v], exact=exact) for v in effects]
    first, second = (plain(margin)[0] for margin in margins)
    a, b, whole = first[..., 0], second[..., 0], first.sum(axis=-1)
    overlap = np.array([np.maximum(a + b - whole, 0 * a), np.minimum(a, b)])
    cells = np.stack([overlap, a - overlap, b - overlap, whole - a - b + overlap], axis=-1)
    if not exact:  # What is left of a difference that should be 0 is only rounding.
        cells[cells < 1e-14 * whole[..., None]] = 0
    return cells.reshape(*overlap.shape, 2, 2)


def _weights(
    question: Question, conditions: Sequence[Condition], states: Mapping[int, Array], *, exact: bool
) -> Array:
    """Return what the conditions multiply each cell by, where the variables have these states."""
    product = np.array(1)
    for condition in conditions:
        assert not isinstance(condition, Setting)
        if isinstance(condition, Observation):
            product = product * np.isin(states[condition.variable], condition.states)
            continue
        scope, cells, _ = tabulate(condition.factor, question.network.graph.sizes)
        assert cells is not None
        table = cells.fractions if exact else cells.floats
        product = product * table[tuple(states[variable] for variable in scope)]
    return product


def _greatest(above: Array, below: Array) -> Number:
    """Return the greatest ratio of two sums, in which each column gives one of its two rows.

    The method is Dinkelbach's (1967): choose what would raise the ratio so far, until nothing does.
    """
    ratio, columns = above.sum() / below.sum(), np.arange(above.shape[1])
    while True:
        rows = (above - ratio * below).argmax(axis=0)
        top, bottom = above[rows, columns].sum(), below[rows, columns].sum()
        if not bottom or top / bottom <= ratio:
            found: Number = np.asarray(ratio).item()
            return found
        ratio = top / bottom
