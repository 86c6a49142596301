"""Search through all of a formula's solutions, and keep the trace of the search as a circuit.

The search sets a variable both ways. Each time it propagates units, and splits what is left into
components, which it searches one by one unless it has met them before. Its trace is a
decision-DNNF (Huang and Darwiche, 2007).

A branch with no solution yields a clause that says why. Such a clause can wrongly cut solutions
from one component if another beside it has none, so whatever was cached within a branch is
forgotten when that branch fails (Sang, Bacchus, Beame, Kautz and Pitassi, 2004).
"""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from pgm_solvers.counting.circuit import Circuit, node_of
from pgm_solvers.counting.cnf import Cnf
from pgm_solvers.counting.components import (
    HEADER,
    Known,
    Splitter,
    connect,
    end_of,
    hash_of,
    is_unset,
    keep_first,
    look_up,
    push_parts,
    remember,
)
from pgm_solvers.counting.propagation import (
    NONE,
    Clauses,
    Trail,
    assign,
    forget,
    learn,
    propagate,
    undo,
    watch,
)
from pgm_solvers.ir.arithmetic import Array, Flags, Floats, Ints
from pgm_solvers.ir.flat import Lists
from pgm_solvers.planning.greedy import Attempt
from pgm_solvers.planning.order import find_order
from pgm_solvers.runtime.jit import Kernel, by_element, inner, tier
from pgm_solvers.runtime.limits import OverBudget, check_time, require_memory

PATIENCE = 4e8
"""The steps, some seconds' worth, after which another method is a better bet than more search.

A step reads about one literal.
"""

PRODUCTS_PER_STEP = 20
"""The multiplications of an elimination that take about as long as one step."""

_PLAIN_SECONDS_PER_STEP = 3e-7
_PLAIN_SLOWNESS = 50  # how many times longer a step takes in plain Python
_MOST_GUIDING_WIDTH = 45  # of an elimination order that the search follows
_RANK = 1e6  # a difference in priority that outweighs any count of clauses and conflicts
_STEPS_PER_ROUND = {"numpy": 300_000, "numba": 10_000_000}  # between looks at the clock
_LONG = {"numpy": 5e6, "numba": 1e8}  # steps
_FEWEST_LEARNT = 4000  # clauses, before any is forgotten
_BYTES_PER_DECISION = 200  # for its counts, in the passes over the circuit
_FINISHED, _UNSATISFIABLE = -1, -2  # in place of a depth


class _Path(NamedTuple):
    """The decisions that are in force, by depth. At depth 0 is the whole formula, with none."""

    depth: Ints  # one number: that of the latest
    conflict: Ints  # one number: a clause that is false and has yet to be dealt with, or NONE
    component: Ints  # its place on the stack of components
    code: Ints  # its hash
    literal: Ints  # the one that the first branch set
    trail: Ints  # the length of the trail before that
    known: Ints  # how many components were known when the present branch began
    waiting: Ints  # the place on the stack of the branch's next component, or NONE before any
    top: Ints  # the place after its last
    first_part: Ints  # where the parts of the first branch begin in the draft
    second_part: Ints  # where those of the second begin, or NONE during the first
    last_part: Ints  # where the parts so far end


class _Trace(NamedTuple):
    """The circuit so far, and a draft with the parts of the branches that are not yet in it."""

    start: Ints
    parts: Array
    draft: Array


class Search:
    """A search that can be run a little at a time. It does the same in both tiers.

    It calls `when_long`, once, if it goes on for more than a second or two.
    """

    def __init__(self, formula: Cnf, when_long: Callable[[], None] | None = None) -> None:
        self._when_long = when_long
        count = self._variables = formula.variables
        coded = (sorted(set(map(node_of, clause))) for clause in formula.clauses)
        proper = [c for c in coded if len({literal >> 1 for literal in c}) == len(c)]
        long, pairs = [c for c in proper if len(c) > 2], [c for c in proper if len(c) == 2]
        units = {c[0] for c in proper if len(c) == 1}
        self._clauses, self._trail = Clauses.of(count, long + pairs), Trail.empty(count)
        self._given, self._watched = len(long) + len(pairs), 0
        self._most_clauses = self._given + _FEWEST_LEARNT
        self._splitter = Splitter.of(count, len(long), np.array(pairs, np.int64).reshape(-1, 2))
        self._known = Known.empty()
        self._shown = np.ones(count, np.bool_)
        self._shown[[variable - 1 for variable in formula.hidden]] = False
        self._priority = _priorities(self._shown, rough_order(formula))
        # Decision v is for where variable v is free: each of its branches has just one literal.
        free = np.arange(2 * count, dtype=np.int32)
        self._trace = _Trace(np.arange(2 * count + 1), free, free[:0])
        path = self._path = _Path(*np.zeros((len(_Path._fields), count + 2), np.int64))
        path.conflict[0] = path.waiting[0] = path.second_part[0] = NONE
        path.top[0] = len(self._splitter.stack)
        self._margin = 4 * count + len(long) + 8  # the most that one move adds to any array
        self.steps = 0
        """The effort so far."""
        if not all(proper) or any(literal ^ 1 in units for literal in units):
            path.depth[0] = _UNSATISFIABLE
        else:
            for literal in sorted(units):
                assign(self._trail, literal, 0, NONE)

    def run(self, until: float = math.inf) -> Circuit | None:
        """Go on to the end and return the circuit, or return None after `until` steps in all.

        Raise OverBudget if the circuit and the cache outgrow the memory budget.
        """
        while self._path.depth[0] >= 0:
            if self.steps >= until:
                return None
            check_time()
            if self._when_long and self.steps >= _LONG[tier.name]:
                self._when_long()
                self._when_long = None
            self._make_room()
            effort = int(min(_STEPS_PER_ROUND[tier.name], until - self.steps + 1))
            state = self._clauses, self._trail, self._splitter, self._known, self._path, self._trace
            limit = self._watched, self._most_clauses, self._margin, effort
            steps = _search(*state, self._shown, self._priority, *limit)
            self.steps, self._watched = self.steps + steps, int(self._clauses.used[0])
            tier.expect(_PLAIN_SECONDS_PER_STEP * steps)
        if self._path.depth[0] == _UNSATISFIABLE:
            false = np.full(2, 2 * self._variables, np.int32)
            return Circuit(self._variables, np.arange(3), false)
        start = self._trace.start[: 2 * (self._variables + self._known.used[0]) + 1]
        return Circuit(self._variables, start.copy(), self._trace.parts[: start[-1]].copy())

    def attempt(self, until: float) -> Circuit | None:
        """Do as `run` does, but return None if memory is short, and sooner in plain Python."""
        with suppress(OverBudget):
            if circuit := self.run(until / _PLAIN_SLOWNESS):
                return circuit
            tier.load()
            return self.run(until) if tier.compiled else None
        return None

    def _make_room(self) -> None:
        """Forget some learnt clauses if there are too many, and lengthen the full arrays."""
        clauses, known, trace, path = self._clauses, self._known, self._trace, self._path
        if clauses.used[0] >= self._most_clauses and path.conflict[0] == NONE:
            forget(clauses, self._trail, self._given)
            self._watched, self._most_clauses = 0, self._most_clauses + _FEWEST_LEARNT // 16
        depth, entries = path.depth[0], known.used[0]
        branches = 2 * (self._variables + entries)
        numbers = known.start[entries] + trace.start[branches] + path.top[depth]
        require_memory(numbers, 8 * numbers + _BYTES_PER_DECISION * entries)

        def longer(array: Array, used: int) -> Array:
            if used + self._margin <= len(array):
                return array
            grown = np.empty(2 * (used + self._margin) + 2**12, array.dtype)
            grown[: len(array)] = array
            return grown

        self._clauses = clauses._replace(
            start=longer(clauses.start, clauses.used[0]),
            literals=longer(clauses.literals, clauses.start[clauses.used[0]]),
            next_watch=longer(clauses.next_watch, 2 * clauses.used[0]),
        )
        self._splitter = self._splitter._replace(
            stack=longer(self._splitter.stack, path.top[depth])
        )
        self._known = known._replace(
            start=longer(known.start, entries),
            keys=longer(known.keys, known.start[entries]),
            hashes=longer(known.hashes, entries),
            earlier=longer(known.earlier, entries),
        )
        self._trace = _Trace(
            longer(trace.start, branches),
            longer(trace.parts, trace.start[branches]),
            longer(trace.draft, path.last_part[depth]),
        )


def rough_order(formula: Cnf) -> Attempt | None:
    """Return a greedy order in which to eliminate the formula, or None if that is hopeless."""
    if any(len(clause) > _MOST_GUIDING_WIDTH for clause in formula.clauses):
        return None  # Merely to join the variables of a very long clause would take long.
    scopes = Lists.of([[*{abs(x) - 1 for x in clause}] for clause in formula.clauses])
    stages = np.ones(formula.variables, np.int64)
    stages[[variable - 1 for variable in formula.hidden]] = 0
    with suppress(OverBudget):
        return find_order(np.full(formula.variables, 2), scopes, stages, search_budget=0)
    return None


def _priorities(shown: Flags, order: Attempt | None) -> Floats:
    """Return a priority for each variable. Those that are hidden have the lowest.

    If the formula is narrow for its size, the others go in the reverse of an elimination order, so
    that it soon falls into components (Korhonen and Järvisalo, 2021).
    """
    ranks = len(shown) * shown.astype(np.float64)
    if order and order.cost < 2 ** min(len(shown) / 4, _MOST_GUIDING_WIDTH):
        ranks[order.order] += np.arange(len(order.order))
    return _RANK * ranks


@Kernel
def _search(
    clauses: Clauses,
    trail: Trail,
    splitter: Splitter,
    known: Known,
    path: _Path,
    trace: _Trace,
    shown: Flags,
    priority: Floats,
    watched: int,
    most_clauses: int,
    margin: int,
    effort: int,
) -> int:
    """Make moves until the search ends, the effort is spent or room is short. Return the steps."""
    clauses, trail, splitter = by_element(clauses), by_element(trail), by_element(splitter)
    known, path, trace = by_element(known), by_element(path), by_element(trace)
    shown, priority = by_element(shown), by_element(priority)
    for clause in range(watched, clauses.used[0]):
        watch(clauses, clause)
    steps, false = 0, 2 * len(shown)
    while path.depth[0] >= 0 and steps < effort:
        depth, conflict = path.depth[0], path.conflict[0]
        is_crowded = conflict == NONE and clauses.used[0] >= most_clauses
        if is_crowded or _room(clauses, splitter, known, path, trace, len(shown)) < margin:
            break
        steps += 10
        if conflict == NONE and path.waiting[depth] == NONE:
            steps += _begin_branch(clauses, trail, splitter, path, trace, shown)
            continue
        if conflict == NONE and path.waiting[depth] < path.top[depth]:
            steps += _enter_component(trail, splitter, known, path, trace, shown, priority)
            continue

        # The branch is over. If it failed, the clause that says why forces the other one.
        reason, literal, is_first = NONE, path.literal[depth], path.second_part[depth] == NONE
        if conflict != NONE:
            reason = learn(clauses, trail, conflict, depth) if depth else NONE
            if reason == NONE:
                path.depth[0] = _UNSATISFIABLE
                break
            length = clauses.start[reason + 1] - clauses.start[reason]
            steps += 4 * (length + trail.used[0] - path.trail[depth])
            keep_first(known, path.known[depth])
            path.last_part[depth] = max(path.first_part[depth], path.second_part[depth])
            _add_part(path, trace, depth, false)
        undo(trail, path.trail[depth])
        path.conflict[0] = NONE
        if reason != NONE and trail.level[clauses.literals[clauses.start[reason]] >> 1] < depth:
            # Earlier decisions are to blame, so the branch that they are in fails too.
            path.depth[0], path.conflict[0] = depth - 1, reason
        elif is_first and depth and (shown[literal >> 1] or reason != NONE):
            assign(trail, literal ^ 1, depth, reason)
            path.second_part[depth], path.known[depth] = path.last_part[depth], known.used[0]
            path.waiting[depth] = NONE
        else:
            if is_first:  # The root has one branch, and one is enough for a hidden variable.
                path.second_part[depth] = path.last_part[depth]
                _add_part(path, trace, depth, false)
            _close_decision(splitter, known, path, trace, len(shown))
    return steps


@inner
def _room(
    clauses: Clauses, splitter: Splitter, known: Known, path: _Path, trace: _Trace, variables: int
) -> int:
    """Return the least room that is left in any array that grows."""
    depth, entries, count = path.depth[0], known.used[0], clauses.used[0]
    branches = 2 * (variables + entries)
    room: int = min(len(clauses.start) - count, len(clauses.next_watch) - 2 * count)
    room = min(room, len(clauses.literals) - clauses.start[count])
    room = min(room, len(splitter.stack) - path.top[depth])
    room = min(room, len(known.start) - entries)
    room = min(room, len(known.keys) - known.start[entries])
    room = min(room, len(trace.start) - branches)
    room = min(room, len(trace.parts) - trace.start[branches])
    in_draft: int = len(trace.draft) - path.last_part[depth]
    return min(room, in_draft)


@inner
def _add_part(path: _Path, trace: _Trace, depth: int, node: int) -> None:
    trace.draft[path.last_part[depth]] = node
    path.last_part[depth] += 1


@inner
def _begin_branch(
    clauses: Clauses, trail: Trail, splitter: Splitter, path: _Path, trace: _Trace, shown: Flags
) -> int:
    """Propagate the latest decision, and split what is left of its component. Return the steps."""
    depth, stack = path.depth[0], splitter.stack
    path.conflict[0], steps = propagate(clauses, trail, path.trail[depth], depth)
    if path.conflict[0] != NONE:
        return steps
    component = path.component[depth]
    steps += connect(splitter, clauses, trail.holds, component)
    path.waiting[depth] = path.top[depth - 1] if depth else end_of(stack, component)
    path.top[depth] = push_parts(splitter, component, path.waiting[depth])
    for variable in stack[component + HEADER : component + HEADER + stack[component]]:
        if shown[variable] and not splitter.occurrences[variable]:
            node = 2 * variable + (0 if trail.holds[2 * variable] else 1)
            if is_unset(trail.holds, variable):
                node = 2 * len(shown) + 1 + variable
            _add_part(path, trace, depth, node)
        steps += 4
    return steps


@inner
def _enter_component(
    trail: Trail,
    splitter: Splitter,
    known: Known,
    path: _Path,
    trace: _Trace,
    shown: Flags,
    priority: Floats,
) -> int:
    """Find the branch's next component in the cache, or make a decision in it. Return the steps.

    The variable is chosen by its clauses and its part in recent conflicts (Sang, Beame and Kautz,
    2005), among those of the highest priority.
    """
    depth, stack = path.depth[0], splitter.stack
    component = path.waiting[depth]
    path.waiting[depth] = end_of(stack, component)
    length: int = path.waiting[depth] - component
    code = hash_of(stack, component)
    entry = look_up(known, stack, component, code)
    if entry != NONE:
        _add_part(path, trace, depth, 3 * len(shown) + 1 + entry)
        return length
    best, best_score = 0, -math.inf
    for variable in stack[component + HEADER : component + HEADER + stack[component]]:
        score = splitter.occurrences[variable] + trail.activity[variable] + priority[variable]
        if score > best_score:
            best, best_score = variable, score
    path.depth[0] = below = depth + 1
    path.component[below], path.code[below], path.literal[below] = component, code, 2 * best
    path.trail[below], path.known[below] = trail.used[0], known.used[0]
    path.waiting[below], path.top[below] = NONE, path.top[depth]
    path.first_part[below] = path.last_part[below] = path.last_part[depth]
    path.second_part[below] = NONE
    assign(trail, 2 * best, below, NONE)
    return 2 * length


@inner
def _close_decision(
    splitter: Splitter, known: Known, path: _Path, trace: _Trace, variables: int
) -> None:
    """Move the latest decision from the draft to the circuit, as a part of the branch above it."""
    depth, decision = path.depth[0], variables + known.used[0]
    shift = trace.start[2 * decision] - path.first_part[depth]
    for at in range(path.first_part[depth], path.last_part[depth]):
        trace.parts[at + shift] = trace.draft[at]
    trace.start[2 * decision + 1] = path.second_part[depth] + shift
    trace.start[2 * decision + 2] = path.last_part[depth] + shift
    remember(known, splitter.stack, path.component[depth], path.code[depth])
    path.depth[0] = depth - 1 if depth else _FINISHED
    if depth:
        _add_part(path, trace, depth - 1, 2 * variables + 1 + decision)
