"""The parts of a formula that share no variable, and a cache of those that have been met.

A component is written as a run of numbers: how many variables it has, how many long clauses, and
then those variables and those clauses, both in order. That says all there is to say of it, since
a clause of two literals is in a component exactly when both its variables are (Thurley, 2006).
"""

from typing import NamedTuple

import numpy as np

from pgm_solvers.counting.propagation import NONE, Clauses
from pgm_solvers.ir.arithmetic import Array, Flags, Ints
from pgm_solvers.runtime.jit import inner

HEADER = 2
"""The numbers that come before a component's variables."""

_BUCKETS = 2**20


class Splitter(NamedTuple):
    """A stack of components, with what it takes to split one into more."""

    stack: Array
    first_partner: Array  # where each variable's run begins in `partners`
    partners: Array  # the later variables with which it is in a clause of two literals
    occurrences: Ints  # for each variable, the clauses left to it when it was last split off
    leader: Array  # for each variable, another in the same component, or itself
    variables: Ints  # for each leader, how many it has, and later where the next one goes
    clauses: Ints  # the same, for its long clauses
    member: Array  # for each long clause, one of its variables, or NONE if it is satisfied

    @staticmethod
    def of(variables: int, long_clauses: int, pairs: Ints) -> "Splitter":
        """Return a stack with the whole formula on it. `pairs` has a row for each short clause."""
        whole = [variables, long_clauses, *range(variables), *range(long_clauses)]
        earlier, later = np.unique(np.sort(pairs >> 1, axis=1), axis=0).T
        first_partner = np.searchsorted(earlier, np.arange(variables + 1))
        occurrences, sizes, clauses = np.zeros((3, variables), np.int64)
        return Splitter(
            np.array(whole, np.int32),
            first_partner.astype(np.int32),
            later.astype(np.int32),
            occurrences,
            np.zeros(variables, np.int32),
            sizes,
            clauses,
            np.zeros(long_clauses, np.int32),
        )


@inner
def end_of(stack: Array, component: int) -> int:
    """Return the place after the component that begins at this place."""
    end: int = component + HEADER + stack[component] + stack[component + 1]
    return end


@inner
def is_unset(holds: Flags, variable: int) -> bool:
    return not (holds[2 * variable] | holds[2 * variable + 1])


@inner
def _find(leader: Array, variable: int) -> int:
    """Return the leader of the variable's set, and halve the path to it (Tarjan, 1975)."""
    while leader[variable] != variable:
        leader[variable] = leader[leader[variable]]
        variable = leader[variable]
    return variable


@inner
def _join(leader: Array, root: int, variable: int) -> int:
    """Unite a leader's set with a variable's, and return the new leader, which is the first."""
    if leader[variable] == root:
        return root
    other = _find(leader, variable)
    leader[max(root, other)] = min(root, other)
    return min(root, other)


@inner
def connect(splitter: Splitter, clauses: Clauses, holds: Flags, component: int) -> int:
    """Unite the component's unset variables that share a clause which is not yet satisfied.

    Return the number of literals that were read.
    """
    stack, leader, occurrences = splitter.stack, splitter.leader, splitter.occurrences
    middle, steps = component + HEADER + stack[component], 0
    for variable in stack[component + HEADER : middle]:
        leader[variable] = variable
        occurrences[variable] = splitter.variables[variable] = splitter.clauses[variable] = 0
    for variable in stack[component + HEADER : middle]:
        if is_unset(holds, variable):
            first, end = splitter.first_partner[variable], splitter.first_partner[variable + 1]
            root, steps = _find(leader, variable), steps + end - first
            for partner in splitter.partners[first:end]:
                if is_unset(holds, partner):
                    occurrences[variable] += 1
                    occurrences[partner] += 1
                    root = _join(leader, root, partner)
    for clause in stack[middle : end_of(stack, component)]:
        literals = clauses.literals[clauses.start[clause] : clauses.start[clause + 1]]
        root, steps = NONE, steps + len(literals)
        for literal in literals:
            if holds[literal]:
                break
        else:
            for literal in literals:
                if not holds[literal ^ 1]:
                    variable = literal >> 1
                    occurrences[variable] += 1
                    root = _find(leader, variable) if root < 0 else _join(leader, root, variable)
        splitter.member[clause] = root
    return steps


@inner
def push_parts(splitter: Splitter, component: int, top: int) -> int:
    """Write the components that `connect` found on the stack from `top`, and return the new top."""
    stack, leader, member = splitter.stack, splitter.leader, splitter.member
    middle = component + HEADER + stack[component]
    variables, clauses = (
        stack[component + HEADER : middle],
        stack[middle : end_of(stack, component)],
    )
    for variable in variables:  # A variable's leader comes before it, and so is final by now.
        leader[variable] = leader[leader[variable]]
        splitter.variables[leader[variable]] += 1
    for clause in clauses:
        if member[clause] != NONE:
            splitter.clauses[leader[member[clause]]] += 1
    for variable in variables:
        if splitter.occurrences[variable]:
            root = leader[variable]
            if root == variable:
                stack[top], stack[top + 1] = splitter.variables[root], splitter.clauses[root]
                splitter.variables[root] = top + HEADER
                splitter.clauses[root] = top + HEADER + stack[top]
                top = end_of(stack, top)
            stack[splitter.variables[root]] = variable
            splitter.variables[root] += 1
    for clause in clauses:
        if member[clause] != NONE:
            root = leader[member[clause]]
            stack[splitter.clauses[root]] = clause
            splitter.clauses[root] += 1
    return top


class Known(NamedTuple):
    """A hash table of components, numbered as they came. Each is kept whole, so no two mix."""

    used: Ints  # one number: how many there are
    start: Ints  # where each begins in `keys`
    keys: Array
    hashes: Ints
    latest: Array  # for each bucket, 1 more than the number of its latest component
    earlier: Array  # for each component, the same for the one before it in its bucket

    @staticmethod
    def empty() -> "Known":
        used, start, hashes = np.zeros((3, 1), np.int64)
        keys, earlier = np.zeros((2, 1), np.int32)
        return Known(used, start, keys, hashes, np.zeros(_BUCKETS, np.int32), earlier)


@inner
def hash_of(stack: Array, component: int) -> int:
    """Return a polynomial hash, in few enough bits that both tiers find the same."""
    code = 0
    for number in stack[component : end_of(stack, component)]:
        code = (code * 1_000_003 + number) & (2**40 - 1)
    return code ^ code >> 20


@inner
def look_up(known: Known, stack: Array, component: int, code: int) -> int:
    """Return the number of the component, whose hash is `code`, or NONE if it is new."""
    entry: int = known.latest[code % _BUCKETS] - 1
    length = end_of(stack, component) - component
    while entry != NONE:
        if known.hashes[entry] == code:
            at, first = 0, known.start[entry]
            while at < length and known.keys[first + at] == stack[component + at]:
                at += 1
            if at == length:
                break
        entry = known.earlier[entry] - 1
    return entry


@inner
def remember(known: Known, stack: Array, component: int, code: int) -> None:
    entry, length = known.used[0], end_of(stack, component) - component
    first = known.start[entry]
    for at in range(length):
        known.keys[first + at] = stack[component + at]
    known.start[entry + 1], known.hashes[entry] = first + length, code
    known.earlier[entry], known.latest[code % _BUCKETS] = known.latest[code % _BUCKETS], entry + 1
    known.used[0] += 1


@inner
def keep_first(known: Known, count: int) -> None:
    """Forget all but the first `count` components."""
    for entry in range(known.used[0] - 1, count - 1, -1):
        known.latest[known.hashes[entry] % _BUCKETS] = known.earlier[entry]
    known.used[0] = count
