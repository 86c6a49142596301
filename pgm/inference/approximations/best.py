"""The most probable explanation: by elimination where that fits, and otherwise by search."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from pgm.inference import answer
from pgm.inference.conditions import Condition, observed
from pgm.inference.engine import Engine
from pgm.results.display import show_rounded
from pgm.results.values import Assignment
from pgm.text.errors import TimedOut, TooLarge
from pgm_solvers.approximate import effort
from pgm_solvers.ir.arithmetic import Weights
from pgm_solvers.runtime.limits import OutOfTime, OverBudget, limits

_SHARE_FOR_ELIMINATION, _SHARE_FOR_Z = 0.5, 0.25  # each of the time then left


def explanation(
    engine: Engine, given: Sequence[Condition], *, exact: bool, best_effort: bool
) -> Assignment:
    """Return the proved best states of all the variables, or with `best_effort` the best found."""
    everything = range(len(engine.network.variables))
    stop = effort.stopping_time()
    is_hurried = best_effort and not exact
    try:
        if is_hurried:
            with effort.by(effort.part_way(stop, _SHARE_FOR_ELIMINATION)):
                return answer.most_probable(engine, everything, given, exact=exact)
        return answer.most_probable(engine, everything, given, exact=exact)
    except TooLarge as error:
        refusal = error.message.partition(". ")[0]
        if exact:
            raise TooLarge(f"{refusal}. Without --exact, mpe searches a model this wide.") from None
        if not (best_effort or _has_room_to_search(engine, given)):
            raise
    except TimedOut:
        if not is_hurried:
            raise
        refusal = ""
    if limits.get().deadline == math.inf:
        stop = effort.stopping_time()
    best = _searched(engine, given, stop)
    if best.optimal or best_effort:
        return best
    gap = show_rounded(best.log_bound - best.log_weight, "ROUND_CEILING")
    raise TooLarge(
        f"{refusal}. A search found an assignment within {gap} of the best in ln weight, but did "
        "not prove it. Take it with --best-effort, or allow more with --timeout or --memory."
        + _advice_on_toulbar2()
    )


def _has_room_to_search(engine: Engine, given: Sequence[Condition]) -> bool:
    """Return whether the budget holds a copy of the model's own tables, all of which are floats."""
    with engine.answering(given), effort.roomy():
        flat = engine.planner(given).whole.flat
    return not flat.needs_wide_floats.any() and flat.values.nbytes <= limits.get().memory


def _searched(engine: Engine, given: Sequence[Condition], stop: float) -> Assignment:
    from pgm_solvers.approximate.best.explanation import explain

    everything = tuple(range(len(engine.network.variables)))
    with engine.answering(given):
        planner = engine.planner([answer.at_most_one(condition) for condition in given])
        total = _partition(engine, given, effort.part_way(stop, _SHARE_FOR_Z))
        best = explain(planner, observed(given), stop)
    states = best.states[: len(everything)]
    [found] = answer.assignments(engine, everything, given, [(states, best.weight)], total)
    return found if best.is_proved else replace(found, _log_bound=best.log_bound)


def _partition(engine: Engine, given: Sequence[Condition], stop: float) -> Weights | None:
    """Return Z if the model needs dividing by it, and it can be had by then."""
    if not engine.network.sums_to_one:
        with suppress(OverBudget, OutOfTime), effort.by(stop):
            return engine.partition(given, exact=False)
    return None


def _advice_on_toulbar2() -> str:
    from pgm_solvers.approximate.best import toulbar2

    return "" if toulbar2.is_installed() else " More can be proved with pytoulbar2 installed."
