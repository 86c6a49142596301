"""A question that is prepared once, and then asked with ever new values."""

from collections.abc import Sequence
from operator import methodcaller
from typing import Any

from pgm.inference.conditions import Condition, Given, read_given, variables_in, with_assumptions
from pgm.inference.engine import Engine
from pgm.inference.shortcuts import Shortcut
from pgm.results.tables import Marginals
from pgm.text.errors import Error, listing
from pgm.text.symbols import printing
from pgm_solvers.exact.prepare import Findings, Prepared, Task, prepare
from pgm_solvers.planning.schedule import MARGINALS
from pgm_solvers.runtime.jit import tier

_MOST_SHOWN = 8


class PreparedQuestion:
    """The marginals of some targets, as a function of the evidence. `Model.prepare` makes one."""

    def __init__(
        self, model: object, engine: Engine, observed: Sequence[int], targets: Sequence[int] | None
    ) -> None:
        self._model, self._engine = model, engine
        self._observed = tuple(observed)
        self._task = Task(MARGINALS, targets=None if targets is None else tuple(targets))
        names = engine.network.variables
        self._targets = names if targets is None else names.subset(targets)
        self._shortcut: Shortcut | None = None
        tier.load()  # It is meant to be asked often.
        with engine.answering():  # A table with no numbers is reported now.
            self._question = self._new_question()

    def __reduce__(self) -> tuple[Any, ...]:
        observed = [self._engine.network.variables.names[v] for v in self._observed]
        return methodcaller("prepare", observed, self._targets.names), (self._model,)

    @printing
    def __repr__(self) -> str:
        def shown(variables: Sequence[int]) -> str:
            first = map(self._engine.network.shown, variables[:_MOST_SHOWN])
            return ", ".join(first) + (", …" if len(variables) > _MOST_SHOWN else "")

        targets = "·" if self._task.targets is None else shown(self._task.targets)
        given = f" | {shown(self._observed)}" if self._observed else ""
        return f"<prepared P({targets}{given})>"

    def __call__(self, given: Given = None, *, exact: bool = False) -> Marginals:
        """Return the targets' posteriors, given evidence on each of the observed variables."""
        shortcut, engine = self._shortcut, self._engine
        if shortcut and type(given) is dict and not exact:
            found = shortcut.marginals(given)
            if found is not None:
                return found
        known = read_given(engine.network, given)
        engine.warn_of_rounding(exact=exact)
        self._require_observed(known)
        with engine.answering(known):
            planner, findings = engine.pose(known)
            if planner.variant or findings.likelihoods:  # These make a question of another shape.
                question = prepare(planner, self._task, findings)
            elif (question := self._question).tier != tier.name:
                question = self._new_question()
                question.generalise(findings)
                self._question = question
                if not engine.network.decisions:  # A shortcut would not say what it assumes.
                    self._shortcut = Shortcut.of(question, engine.network.variables, self._targets)
            values = engine.routes.posteriors(planner, question, findings, exact=exact)
        return Marginals(self._targets, values, with_assumptions(engine.network, known))

    def _new_question(self) -> Prepared:
        return Prepared(self._engine.planner(()), self._task, Findings(self._observed))

    def _require_observed(self, given: Sequence[Condition]) -> None:
        """Raise an error unless the evidence is about the observed variables, and only those."""
        shown, mentioned = self._engine.network.shown, set(variables_in(given))
        if others := sorted(mentioned.difference(self._observed)):
            names = listing([shown(variable) for variable in others])
            raise Error(
                f"this question was not prepared for evidence on {names}. "
                "Prepare another, or use marginals."
            )
        if missing := [shown(variable) for variable in self._observed if variable not in mentioned]:
            raise Error(
                f"this question needs evidence on {listing(missing)}. "
                "To leave a variable out, prepare another, or use marginals."
            )
