"""A partial assignment, with unit propagation and the learning of clauses from conflicts.

Here variables count from 0. Literal 2v says that v is true and 2v + 1 that it is false, so
`literal ^ 1` is the negation and `literal >> 1` is the variable.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from pgm_solvers.ir.arithmetic import Array, Flags, Floats, Ints
from pgm_solvers.runtime.jit import inner

NONE = -1
"""The number that stands for no clause, no watch or no node."""

_CONFLICTS_PER_HALVING = 128  # of every variable's activity


class Clauses(NamedTuple):
    """The formula's clauses, and after them those that were learnt.

    The first two literals of a clause are watched (Moskewicz et al., 2001), and the clause is read
    only when one of them becomes false. Clause c has the watches 2c and 2c + 1.
    """

    used: Ints  # one number: how many clauses there are
    start: Array  # where each clause begins in `literals`
    literals: Array
    first_watch: Array  # for each literal, the head of a linked list
    next_watch: Array

    @staticmethod
    def of(variables: int, clauses: Sequence[Sequence[int]]) -> "Clauses":
        """Return the clauses, which are not yet watched. Each has at least two literals."""
        return Clauses(
            np.array([len(clauses)]),
            np.cumsum([0, *map(len, clauses)], dtype=np.int32),
            np.fromiter(chain.from_iterable(clauses), np.int32),
            np.full(2 * variables, NONE, np.int32),
            np.zeros(2 * len(clauses), np.int32),
        )


class Trail(NamedTuple):
    """The literals that hold, in the order in which they were set, and why each does."""

    used: Ints  # one number: how many literals hold
    literals: Ints
    holds: Flags  # for each literal
    level: Ints  # for each variable, the number of decisions in force when it was set
    reason: Ints  # for each variable, the clause that forced it, or NONE for a decision
    seen: Flags  # for each variable, whether it is in the clause that is being learnt
    activity: Floats  # for each variable, its part in recent conflicts
    conflicts: Ints  # one number: how many there have been

    @staticmethod
    def empty(variables: int) -> "Trail":
        """Return the assignment that sets none of the variables."""
        used, conflicts = np.zeros((2, 1), np.int64)
        literals, level, reason = np.zeros((3, variables), np.int64)
        holds, seen = np.zeros(2 * variables, np.bool_), np.zeros(variables, np.bool_)
        return Trail(used, literals, holds, level, reason, seen, np.zeros(variables), conflicts)


@inner
def watch(clauses: Clauses, clause: int) -> None:
    """Start to watch the clause's first two literals."""
    for side in range(2):
        literal = clauses.literals[clauses.start[clause] + side]
        clauses.next_watch[2 * clause + side] = clauses.first_watch[literal]
        clauses.first_watch[literal] = 2 * clause + side


@inner
def assign(trail: Trail, literal: int, level: int, reason: int) -> None:
    trail.holds[literal] = True
    trail.level[literal >> 1], trail.reason[literal >> 1] = level, reason
    trail.literals[trail.used[0]] = literal
    trail.used[0] += 1


@inner
def undo(trail: Trail, length: int) -> None:
    """Take back all but the first `length` literals."""
    for at in range(length, trail.used[0]):
        trail.holds[trail.literals[at]] = False
    trail.used[0] = length


@inner
def propagate(clauses: Clauses, trail: Trail, done: int, level: int) -> tuple[int, int]:
    """Set every literal that is forced by those after the first `done`.

    Return a clause that has become false, or NONE, and the number of literals that were read.
    """
    literals, holds, steps = clauses.literals, trail.holds, 0
    while done < trail.used[0]:
        false = trail.literals[done] ^ 1
        done += 1
        previous, current = NONE, clauses.first_watch[false]
        while current != NONE:
            steps += 1
            clause, side, following = current >> 1, current & 1, clauses.next_watch[current]
            first, end = clauses.start[clause], clauses.start[clause + 1]
            other = literals[first + 1 - side]
            spare = end if holds[other] else first + 2
            while spare < end and holds[literals[spare] ^ 1]:
                spare, steps = spare + 1, steps + 1
            if spare < end:  # The watch moves to a literal that is not false.
                literal = literals[spare]
                literals[first + side], literals[spare] = literal, false
                if previous == NONE:
                    clauses.first_watch[false] = following
                else:
                    clauses.next_watch[previous] = following
                clauses.next_watch[current] = clauses.first_watch[literal]
                clauses.first_watch[literal] = current
            elif holds[other ^ 1]:
                return clause, steps
            else:
                if not holds[other]:
                    assign(trail, other, level, clause)
                previous = current
            current = following
    return NONE, steps


@inner
def learn(clauses: Clauses, trail: Trail, conflict: int, level: int) -> int:
    """Resolve a false clause with the reasons of this level's literals, and return the result.

    That is a false clause too, and the formula implies it (Marques-Silva and Sakallah, 1999). Of
    this level's literals it has at most the negation of the decision, which then comes first.
    """
    literals, seen = clauses.literals, trail.seen
    learnt: int = clauses.used[0]
    first = end = clauses.start[learnt]
    clause, at, pivot = conflict, trail.used[0], NONE
    while clause != NONE:
        for place in range(clauses.start[clause], clauses.start[clause + 1]):
            variable = literals[place] >> 1
            if not seen[variable] and variable != pivot and trail.level[variable] > 0:
                seen[variable] = True
                trail.activity[variable] += 1
                if trail.level[variable] < level or trail.reason[variable] == NONE:
                    literals[end] = literals[place]
                    end += 1
        clause = NONE
        while clause == NONE and at > 0 and trail.level[trail.literals[at - 1] >> 1] == level:
            at -= 1
            pivot = trail.literals[at] >> 1
            if seen[pivot]:
                seen[pivot], clause = False, trail.reason[pivot]
    for place in range(first, end):
        seen[literals[place] >> 1] = False
    if end == first:
        return NONE
    if end == first + 1:  # A lone literal is written twice, so that it can have both watches.
        literals[end] = literals[first]
        end += 1
    for watched in range(first, first + 2):  # The literals that were set last are watched.
        for place in range(watched + 1, end):
            if trail.level[literals[place] >> 1] > trail.level[literals[watched] >> 1]:
                literals[watched], literals[place] = literals[place], literals[watched]
    clauses.start[learnt + 1] = end
    clauses.used[0] += 1
    watch(clauses, learnt)
    trail.conflicts[0] += 1
    if trail.conflicts[0] % _CONFLICTS_PER_HALVING == 0:
        for variable in range(len(seen)):
            trail.activity[variable] /= 2
    return learnt


def forget(clauses: Clauses, trail: Trail, given: int) -> None:
    """Drop the longer half of the learnt clauses, but none that is a reason. Then none is watched.

    The first `given` clauses are the formula's own.
    """
    lengths = np.diff(clauses.start[: clauses.used[0] + 1])
    kept = np.ones(len(lengths), np.bool_)
    longest_first = given + np.argsort(-lengths[given:], kind="stable")
    kept[longest_first[: len(longest_first) // 2]] = False
    variables = trail.literals[: trail.used[0]] >> 1
    forced = variables[trail.reason[variables] != NONE]
    kept[trail.reason[forced]] = True
    trail.reason[forced] = np.cumsum(kept)[trail.reason[forced]] - 1
    literals = clauses.literals[: lengths.sum()][np.repeat(kept, lengths)]
    clauses.literals[: len(literals)] = literals
    clauses.used[0] = count = np.count_nonzero(kept)
    clauses.start[1 : count + 1] = np.cumsum(lengths[kept])
    clauses.first_watch[:] = NONE
