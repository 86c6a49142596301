"""Passing messages on a junction tree, as a course presents it.

Each clique has a potential ψ over its variables, and the model is the product of the potentials. A
message is what variable elimination would leave of one side of the tree. Sending one each way along
every edge therefore does the work of an elimination towards every clique at once.
"""

from collections.abc import Mapping, Sequence

from pgm_solvers.textbook.factor import Factor, product

Messages = dict[tuple[int, int], Factor]
"""The messages that have been sent, each by the number of its sender and of its receiver."""


def message(potential: Factor, incoming: Sequence[Factor], receiver: Sequence[int]) -> Factor:
    """Return what a clique sends to the neighbour whose variables are `receiver`.

    That is its potential, times the messages from its other neighbours, with the variables that the
    receiver lacks summed out. This is SP-Message (Koller and Friedman, 2009, chapter 10).

    >>> A, B, C = 0, 1, 2
    >>> psi = Factor.exact([A, B], [[1, 2], [3, 4]])
    >>> message(psi, [Factor.exact([A], [1, 10])], receiver=[B, C])
    Factor over (1,): 31 42
    """
    psi = product([potential, *incoming])
    return psi.sum_out(*(variable for variable in psi.scope if variable not in receiver))


def shafer_shenoy(potentials: Sequence[Factor], schedule: Sequence[tuple[int, int]]) -> Messages:
    """Send a message for each sender and receiver of the schedule, in that order.

    A clique may send to a neighbour once it has heard from all its others. Collecting towards any
    root, and then distributing from it, is such a schedule. Nothing is ever divided, so zeros need
    no care (Shafer and Shenoy, 1990).

    This is the chain Rain → Wet → Slip, with the cliques {Rain, Wet} and {Wet, Slip}, given that
    Slip is true. State 0 is true and 1 is false.

    >>> RAIN, WET, SLIP = 0, 1, 2
    >>> p_rain = Factor.exact([RAIN], [0.2, 0.8])
    >>> p_wet = Factor.exact([RAIN, WET], [[0.9, 0.1], [0.25, 0.75]])
    >>> p_slip = Factor.exact([WET, SLIP], [[0.5, 0.5], [0.1, 0.9]])
    >>> potentials = [p_rain * p_wet, p_slip * Factor.exact([SLIP], [1, 0])]
    >>> sent = shafer_shenoy(potentials, schedule=[(0, 1), (1, 0)])
    >>> sent[0, 1], sent[1, 0]
    (Factor over (1,): 19/50 31/50, Factor over (1,): 1/2 1/10)
    >>> beliefs(potentials, sent)[0].sum_out(WET)  # P(Rain, Slip=T)
    Factor over (0,): 23/250 4/25
    """
    heard: list[dict[int, Factor]] = [{} for _ in potentials]
    sent: Messages = {}
    for sender, receiver in schedule:
        incoming = [mu for neighbour, mu in heard[sender].items() if neighbour != receiver]
        mu = message(potentials[sender], incoming, potentials[receiver].scope)
        sent[sender, receiver] = heard[receiver][sender] = mu
    return sent


def beliefs(potentials: Sequence[Factor], sent: Mapping[tuple[int, int], Factor]) -> list[Factor]:
    """Return each clique's belief: its potential, times all the messages that it has received.

    Once every edge has carried a message each way, the belief of the clique C is the unnormalised
    P(C, evidence). So all the beliefs have the same sum.

    >>> potentials = [Factor.exact([0], [1, 2]), Factor.exact([1], [3, 4])]
    >>> beliefs(potentials, shafer_shenoy(potentials, [(0, 1), (1, 0)]))
    [Factor over (0,): 7 14, Factor over (1,): 9 12]
    """
    found = list(potentials)
    for (_, receiver), mu in sent.items():
        found[receiver] = found[receiver] * mu
    return found
