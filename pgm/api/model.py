"""The public face of a model."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

from pgm.graphs import separators
from pgm.inference import answer, shortcuts
from pgm.inference.answer import Question
from pgm.inference.conditions import Condition, Given, read_event, read_given
from pgm.inference.engine import Engine
from pgm.language.queries import (
    Evidence,
    IndependenceQuery,
    Item,
    ProbabilityQuery,
    is_calculation,
    mentions_worlds,
    read_items,
    read_query,
)
from pgm.language.syntax import Word
from pgm.networks.network import Network
from pgm.results.display import Result
from pgm.results.tables import Marginals, Table
from pgm.results.values import Assignment, Probability
from pgm.text.errors import Error, Source, Undecided, plural, require_whole
from pgm.text.symbols import printing
from pgm_solvers.graphs.separation import find_active_path
from pgm_solvers.ir.arithmetic import Number, log

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

    from pgm.api.prepared import PreparedQuestion
    from pgm.editing.opening import History
    from pgm.explanations.forward import ForwardPass
    from pgm.explanations.working import Working
    from pgm.inference.causes.adjustment import Adjuster
    from pgm.inference.independence import Claim
    from pgm.results.counts import Satisfiability
    from pgm.results.cpdags import Cpdag
    from pgm.results.diagnosis.gains import Gains
    from pgm.results.diagnosis.reasons import Reasons
    from pgm.results.diagnosis.sensitivities import Analysis
    from pgm.results.estimands import Adjustment, Estimand
    from pgm.results.estimates import Bounds, Estimate
    from pgm.results.junction_trees import JunctionTree
    from pgm.results.policies import Policy
    from pgm.results.verdicts import Independence

SAMPLES = 10_000

Names: TypeAlias = str | Iterable[str]
"""One name, or several."""

Function = TypeVar("Function", bound=Callable[..., Any])

_BYTES_PER_UNROLLED_VARIABLE = 4096  # with the plans that questions will leave in its cache


def asking(function: Function) -> Function:
    """Make a function of a model work on the ordinary network that the model stands for.

    A dynamic network is unrolled first, as far as the arguments mention. An influence diagram is
    solved only if the function turns out to need a decision that is not set.
    """

    @functools.wraps(function)
    def on_ordinary_network(*arguments: Any, **options: Any) -> Any:
        model = arguments[0] if arguments else options.get("model")
        if not isinstance(model, Model) or not (model._network.time or model._network.decisions):
            return function(*arguments, **options)
        others = list(map(_reusable, arguments[1:]))
        options = {name: _reusable(value) for name, value in options.items() if name != "model"}
        with suppress(Undecided):
            return function(model._reaching(*others, *options.values()), *others, **options)
        return function(model._following(exact=options.get("exact", False)), *others, **options)

    return cast(Function, on_ordinary_network)


def _reusable(argument: object) -> object:
    return list(argument) if isinstance(argument, Iterator) else argument


class Model:
    """A probabilistic graphical model, which never changes once it is made.

    Make one with `pgm.load`, `pgm.parse` or `pgm.network`, and ask it questions through its
    methods. Evidence written as text may also hold formulas, likelihoods and do(…).

    Examples
    --------
    >>> import pgm
    >>> robot = pgm.load("rusty_robot")
    >>> robot
    <pgm.Model of 5 variables: Metal, Rains, Outside, Wet, Rusty>
    >>> robot.probability("Rains", given={"Wet": False}, exact=True)
    Fraction(259, 394)
    """

    __slots__ = ("_engine", "_history", "_names", "_network")

    def __init__(self, network: Network, history: "History" = ()) -> None:
        self._network = network
        self._history = history
        self._names = network.variables
        self._engine = Engine(network)

    def __reduce__(self) -> tuple[type["Model"], tuple[Any, ...]]:
        return Model, (self._network, self._history) if self._history else (self._network,)

    @printing
    def __repr__(self) -> str:
        if time := self._network.time:
            size = plural(len(time.series), "variable")
            return f"<pgm.Model of {size} a step, from step {time.first}: {time.listed}>"
        shown = [self._names.shown(variable) for variable in range(min(len(self._names), 8))]
        more = ", …" if len(self._names) > len(shown) else ""
        return f"<pgm.Model of {plural(len(self._names), 'variable')}: {', '.join(shown)}{more}>"

    def _repr_html_(self) -> str:
        from pgm.drawing.draw import portrait

        return portrait(self._engine)

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of the variables, in the order of their declaration.

        A dynamic network has no last. These are its static ones and then its first few steps.
        """
        return self._names.names

    @property
    def series(self) -> tuple[str, ...]:
        """The variables that loops with no end give at every step, without that index."""
        time = self._network.time
        return tuple(series.name for series in time.series) if time else ()

    @property
    def latent(self) -> tuple[str, ...]:
        """The variables that data never show."""
        return separators.named(self._network, self._network.latent)

    @property
    def bidirected(self) -> tuple[tuple[str, str], ...]:
        """The two ends of each arc <->."""
        return tuple((self.variables[a], self.variables[b]) for a, b in self._network.bidirected)

    @property
    def decisions(self) -> tuple[str, ...]:
        """The variables that are chosen, in the order in which they are."""
        return tuple(self.variables[decision] for decision in self._network.decisions)

    @property
    def utilities(self) -> tuple[str, ...]:
        """The variables whose sum the decisions are to make large. Their states are numerals."""
        return separators.named(self._network, self._network.utilities)

    def states(self, name: str) -> tuple[str, ...]:
        """Return the names of a variable's states, in the order of their declaration.

        Parameters
        ----------
        name : str
            The variable.

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> robot.states("Wet")
        ('T', 'F')
        """
        model, variable = self._holding(name)
        return model._names.domains[variable].names

    def parents(self, name: str) -> tuple[str, ...]:
        """Return the names of a variable's parents, in the order that its table has them.

        Parameters
        ----------
        name : str
            The variable.

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> robot.parents("Wet")
        ('Rains', 'Outside')
        """
        model, variable = self._holding(name)
        return tuple(str(model.variables[v]) for v in model._network.parents(variable))

    @property
    def shared_tables(self) -> dict[str, tuple[str, ...]]:
        """The variables whose P(…) is each shared table. One that factors share has none."""
        factors = self._network.graph.factors
        return {
            name: tuple(self.variables[v] for at in uses if (v := factors[at].child) is not None)
            for name, uses in self._network.shared.items()
        }

    def table(self, name: str, *, exact: bool = False) -> Table:
        """Return a variable's own table, P(name | its parents).

        Parameters
        ----------
        name : str
            The variable. The name of a series, such as Rain, gives the table that its steps share.
        exact : bool, default False
            Whether to compute in fractions, with no rounding.

        Returns
        -------
        Table
            It has an axis for each parent, and then one for the variable.

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> robot.table("Rusty")[{"Metal": True, "Wet": True, "Rusty": True}]
        0.8
        """
        self._engine.warn_of_rounding(exact=exact)
        model, variable = self._holding(name)
        return answer.cpd(model._engine, variable, exact=exact)

    @asking
    def query(self, *names: str, given: Given = None, exact: bool = False) -> Table:
        """Return the joint distribution of some variables, by variable elimination.

        Parameters
        ----------
        *names : str
            The variables asked about. The others are summed out.
        given : mapping or str, optional
            The evidence, as states by name or as text such as "Wet=F, not Rains".
        exact : bool, default False
            Whether to compute in fractions, with no rounding.

        Returns
        -------
        Table
            P(names | given), with an axis for each name.

        Raises
        ------
        ImpossibleEvidence
            If the evidence has probability 0.

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> robot.query("Rains", given={"Wet": False})
        P(Rains | Wet=F)
          T  0.6574  █████████████▏
          F  0.3426  ██████▉
        """
        if not names:
            raise Error("name at least one variable to ask about.")
        targets = [self._names.find(name) for name in names]
        question = Question(self._network, targets, given=self._read(given))
        self._engine.warn_of_rounding(exact=exact)
        return answer.table(self._engine, question, exact=exact)

    def marginals(self, given: Given = None, *, exact: bool = False) -> Marginals:
        """Return the distribution of every variable.

        They all come from one pass forwards and one backwards (Darwiche, 2003), which is much
        quicker than a query for each.

        Parameters
        ----------
        given : mapping or str, optional
            The evidence, as states by name or as text such as "Wet=F, not Rains".
        exact : bool, default False
            Whether to compute in fractions, with no rounding.

        Returns
        -------
        Marginals
            A mapping from each name to its `Table`.

        Raises
        ------
        ImpossibleEvidence
            If the evidence has probability 0.

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> robot.marginals(given="not Wet", exact=True)["Rains"]["T"]
        Fraction(259, 394)
        """
        # The decorator would slow the quickest questions by a twentieth.
        if self._network.time or self._network.decisions:
            return self._marginals(given, exact=exact)
        self._engine.warn_of_rounding(exact=exact)
        return shortcuts.marginals(self._engine, given, exact=exact)

    @asking
    def _marginals(self, given: Given, *, exact: bool) -> Marginals:
        self._engine.warn_of_rounding(exact=exact)
        return shortcuts.marginals(self._engine, given, exact=exact)

    @asking
    def prepare(self, observed: Names, targets: Names | None = None) -> "PreparedQuestion":
        """Return a function from evidence on the same variables, again and again, to marginals.

        The first call plans for all later ones. The function is safe to share between threads.

        Parameters
        ----------
        observed : str or iterable of str
            The variables that each call will give evidence on.
        targets : str or iterable of str, optional
            The variables whose posteriors are wanted. By default, all are.

        Returns
        -------
        callable
            It takes `given` and `exact` as `marginals` does, and returns the `Marginals` of the
            targets, in the order of their declaration.

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> chance_of_rain = robot.prepare(["Wet"], targets=["Rains"])
        >>> [round(chance_of_rain({"Wet": state})["Rains"]["T"], 4) for state in "TF"]
        [0.8585, 0.6574]
        """
        from pgm.api.prepared import PreparedQuestion

        wanted = None if targets is None else sorted(set(self._find(targets)))
        if wanted == []:
            raise Error("name at least one target, or leave targets out for all the variables.")
        return PreparedQuestion(self, self._engine, [*dict.fromkeys(self._find(observed))], wanted)

    @asking
    def probability(self, event: Given, given: Given = None, *, exact: bool = False) -> Number:
        """Return P(event | given).

        Parameters
        ----------
        event : mapping or str
            States by name, or text such as "Rains or Wet".
        given : mapping or str, optional
            The evidence, as states by name or as text such as "Wet=F, not Rains".
        exact : bool, default False
            Whether to compute in fractions, with no rounding.

        Returns
        -------
        float, Decimal or Fraction
            A probability too small for a float is a Decimal, and an exact one is a Fraction.

        Raises
        ------
        ImpossibleEvidence
            If the evidence has probability 0.

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> robot.probability("Rains and Outside", exact=True)
        Fraction(7, 50)
        """
        model = in_worlds(self, event, given, exact=exact)
        events = read_event(model._network, event)
        question = Question(model._network, events=events, given=model._read(given))
        self._engine.warn_of_rounding(exact=exact)
        return answer.probability(model._engine, question, exact=exact).value

    def log_probability(self, event: Given, given: Given = None) -> float:
        """Return ln P(event | given), which is -inf for an impossible event.

        Parameters
        ----------
        event : mapping or str
            States by name, or text such as "Rains or Wet".
        given : mapping or str, optional
            The evidence, as states by name or as text such as "Wet=F, not Rains".

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> round(robot.log_probability("Rains"), 4)
        -0.3567
        >>> robot.log_probability({"Rusty": True, "Metal": False})
        -inf
        """
        return log(self.probability(event, given))

    @asking
    def log_partition(self, given: Given = None) -> float:
        """Return ln Z, the logarithm of the total weight of the assignments.

        In a Bayesian network, Z is the probability of the evidence. If no assignment agrees with
        the evidence, the result is -inf.

        Parameters
        ----------
        given : mapping or str, optional
            The evidence, as states by name or as text such as "Wet=F, not Rains".

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> round(robot.log_partition("Wet"), 4)
        -1.5512
        """
        with self._engine.answering():
            return log(self._engine.sum_product(self._read(given), exact=False).item())

    @asking
    def bounds(self, given: Given = None) -> "Bounds":
        """Return two numbers that certainly hold ln Z, however wide the model is.

        They are as tight as the limits allow, and meet if elimination fits in them. The time is 10
        seconds at most, unless `pgm.limits` sets another.

        Parameters
        ----------
        given : mapping or str, optional
            The evidence. In a Bayesian network, Z is its probability.

        Examples
        --------
        >>> import pgm
        >>> bounds = pgm.load("rusty_robot").bounds("Wet")
        >>> round(bounds.low, 4), round(bounds.high, 4)
        (-1.5512, -1.5512)
        """
        from pgm.inference.approximations.bounds import bounds

        return bounds(self._engine, self._read(given))

    def ask(self, query: str, given: Given = None, *, exact: bool = False) -> Any:
        """Answer a query that is written in the language.

        Parameters
        ----------
        query : str
            A probability, such as "P(Rains | Wet=F)"; an independence, such as "A ⊥ B | C"; or
            arithmetic on P(…), E(…), Var(…), H(…) and I(…), such as "1 - P(A=T)" or "E(X + Y)".
        given : mapping or str, optional
            Evidence to add to the query's own.
        exact : bool, default False
            Whether to compute in fractions, with no rounding.

        Returns
        -------
        number, Table or Verdict
            A number if every variable in P(…) has a state, a `Table` if some have none, and a
            `Verdict` on an independence. An exact number is a Fraction, so with `exact=True` a
            float is one that had to be rounded, as most entropies are.

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> robot.ask("P(Rains=T | Wet=F)", exact=True)
        Fraction(259, 394)
        >>> bool(robot.ask("Rains ⊥ Outside")), bool(robot.ask("Rains ⊥ Outside | Wet"))
        (True, False)
        >>> robot.ask("E(Rains + Outside)", exact=True)
        Fraction(9, 10)
        """
        from pgm.results.quantities import Quantity

        result = respond(self, query, given, exact=exact)
        return result.value if isinstance(result, Probability | Quantity) else result

    @asking
    def mpe(
        self, given: Given = None, *, exact: bool = False, best_effort: bool = False
    ) -> Assignment:
        """Return the most probable explanation: the likeliest state of all variables together.

        A model too wide to eliminate is searched, for 10 seconds unless `pgm.limits` sets a time.

        Parameters
        ----------
        given : mapping or str, optional
            The evidence, as states by name or as text such as "Wet=F, not Rains".
        exact : bool, default False
            Whether to compute in fractions, with no rounding. The search cannot.
        best_effort : bool, default False
            Whether to return the best that the search finds, even if it is not proved `optimal`.

        Returns
        -------
        Assignment
            The states, those of the evidence among them, and their joint probability.

        Raises
        ------
        ImpossibleEvidence
            If the evidence has probability 0.
        TooLarge
            If no assignment is proved to be the best, unless `best_effort` will do.

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> robot.mpe(given="Rusty").states
        {'Metal': 'T', 'Rains': 'T', 'Outside': 'T', 'Wet': 'T', 'Rusty': 'T'}
        """
        from pgm.inference.approximations.best import explanation

        self._engine.warn_of_rounding(exact=exact)
        return explanation(self._engine, self._read(given), exact=exact, best_effort=best_effort)

    @asking
    def map(self, *names: str, given: Given = None, exact: bool = False) -> Assignment:
        """Return the most probable states of some variables, with the rest summed out.

        Parameters
        ----------
        *names : str
            The variables to maximise over.
        given : mapping or str, optional
            The evidence, as states by name or as text such as "Wet=F, not Rains".
        exact : bool, default False
            Whether to compute in fractions, with no rounding.

        Returns
        -------
        Assignment
            The states, those of the evidence among them, and their joint probability.

        Raises
        ------
        ImpossibleEvidence
            If the evidence has probability 0.

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> robot.map("Rains", "Outside", given="Rusty").states
        {'Rains': 'T', 'Outside': 'T', 'Rusty': 'T'}
        """
        if not names:
            raise Error("name at least one variable; for all of them, use mpe.")
        variables = [self._names.find(name) for name in names]
        self._engine.warn_of_rounding(exact=exact)
        return answer.most_probable(self._engine, variables, self._read(given), exact=exact)

    @asking
    def most_probable(
        self, k: int, given: Given = None, *, over: Names | None = None, exact: bool = False
    ) -> tuple[Assignment, ...]:
        """Return the k most probable explanations, the best first.

        The first is `mpe`'s. Those that tie always come in the same order, whatever k is.

        Parameters
        ----------
        k : int
            How many are wanted. There are fewer if no more are possible.
        given : mapping or str, optional
            The evidence, as states by name or as text such as "Wet=F, not Rains".
        over : str or iterable of str, optional
            Rank the states of these variables alone, with the rest summed out, as `map` does.
        exact : bool, default False
            Whether to compute in fractions, with no rounding.

        Examples
        --------
        >>> import pgm
        >>> best = pgm.load("rusty_robot").most_probable(2, "Rusty", over="Rains")
        >>> [(each.states["Rains"], round(each.probability, 4)) for each in best]
        [('T', 0.1777), ('F', 0.0459)]
        """
        variables = range(len(self._names)) if over is None else self._find(over)
        if over is not None and not variables:
            raise Error("name at least one variable, or leave over out for all of them.")
        self._engine.warn_of_rounding(exact=exact)
        count = require_whole("k", k, 1)
        return answer.ranked(self._engine, variables, self._read(given), count, exact=exact)

    def decide(self, given: Given = None, exact: bool = False) -> "Policy":
        """Return the policy with the greatest expected utility, by backward induction.

        Parameters
        ----------
        given : mapping or str, optional
            What is known from the start, and the decisions that have been taken.
        exact : bool, default False
            Whether to compute in fractions, with no rounding.

        Returns
        -------
        Policy
            It has a rule for each decision that is left, and their expected `utility`.

        Raises
        ------
        TooLarge
            If the rules would not fit in the memory budget.

        Examples
        --------
        >>> import pgm
        >>> pgm.load("umbrella_decision").decide("Forecast=rainy")
        Best policy given Forecast=rainy: expected utility 56
        <BLANKLINE>
        Umbrella
          best  take  leave
          take  56    28
        """
        from pgm.inference.decisions.solving import decide

        self._engine.warn_of_rounding(exact=exact)
        return decide(self._engine, self._read(given), exact=exact)

    @asking
    def value_of_information(
        self,
        *names: str,
        target: str | None = None,
        given: Given = None,
        exact: bool = False,
        plot: str | os.PathLike[str] | None = None,
        theme: str = "light",
        title: str | None = None,
    ) -> "Gains":
        """Return what each of some variables is worth knowing, the best first.

        Parameters
        ----------
        *names : str
            The variables. By default, they are all that could be found out before deciding.
        target : str, optional
            Measure the mutual information with this variable, in bits. Without it, a gain is in
            expected utility, if the variable were known before the first decision.
        given : mapping or str, optional
            What is known already, and the decisions that have been taken.
        exact : bool, default False
            Whether to compute utilities in fractions. Bits are always floats.
        plot, theme, title : optional
            A file in which to plot the gains (.svg, .png or .pdf), its colours and its heading.

        Examples
        --------
        >>> import pgm
        >>> pgm.load("oil_wildcatter").value_of_information(exact=True)["Oil"]
        Fraction(65, 2)
        """
        from pgm.api.diagnosis import gains, page_for

        return gains(self._engine, names, target, given, page_for(plot, theme, title), exact=exact)

    def sensitivity(
        self,
        query: str,
        given: Given = None,
        *,
        exact: bool = False,
        to: float | Fraction | str | None = None,
        vary: str | None = None,
        values: Iterable[float | Fraction] | None = None,
        points: int = 21,
        spread: float | str = 0.1,
        plot: str | os.PathLike[str] | None = None,
        theme: str = "light",
        title: str | None = None,
    ) -> "pd.DataFrame":
        """Return the derivative of a probability by each of the model's numbers, the largest first.

        When a number moves, the rest of its row moves in proportion, and so do all uses of a
        shared table.

        Parameters
        ----------
        query : str
            One probability. With `vary`, it may be any query whose answer is one number.
        given : mapping or str, optional
            Evidence to add to the query's own.
        exact : bool, default False
            Whether to compute in fractions, with no rounding.
        to : number, optional
            List instead each change of one number that brings the answer to this, the least first.
        vary : str, optional
            Sweep instead a parameter, such as "p" or "p=0..0.5": through `values`, or else through
            so many evenly spaced `points`.
        plot, theme, title : optional
            A file in which to plot the sweep, or else a tornado in which each number moves by the
            share `spread` of its distance from 0 or 1; the plot's colours; and its heading.

        Returns
        -------
        DataFrame
            Its columns are `variable`, `given`, `state`, `value` and `derivative`. With `to`,
            `needed` and `change` stand in place of the last. A sweep has `value` and `answer`.

        Examples
        --------
        >>> import pgm
        >>> test = pgm.parse("P(Ill) = 1/100  P(Pos | Ill) = T: 9/10  F: 1/20")
        >>> test.sensitivity("P(Ill | Pos)", exact=True).iloc[0].tolist()
        ['Ill', '', 'T', Fraction(1, 100), Fraction(20000, 1521)]
        """
        return analysis_of(
            self, query, given, exact=exact, to=to, vary=vary, values=values, points=points,
            spread=spread, plot=plot, theme=theme, title=title,
        ).frame  # fmt: skip

    @asking
    def why(
        self,
        query: str,
        given: Given = None,
        *,
        exact: bool = False,
        plot: str | os.PathLike[str] | None = None,
        theme: str = "light",
        title: str | None = None,
    ) -> "Reasons":
        """Say which findings drive a probability, which oppose it, and whether they conflict.

        Parameters
        ----------
        query : str
            One probability. The findings are what follows its bar, but for any do(…).
        given : mapping or str, optional
            More findings.
        exact : bool, default False
            Whether to compute the probabilities in fractions. Bits are always floats.
        plot, theme, title : optional
            A file in which to plot the weights (.svg, .png or .pdf), its colours and its heading.

        Examples
        --------
        >>> import pgm
        >>> reasons = pgm.load("burglary").why("P(Burglary | John, Mary=F)")
        >>> [each.weight > 0 for each in reasons.findings], reasons.in_conflict
        ([True, False], True)
        """
        from pgm.api.diagnosis import page_for, reasons

        return reasons(self._engine, query, given, page_for(plot, theme, title), exact=exact)

    @asking
    def count(
        self, given: Given = None, over: Names | None = None, *, exact: bool = False
    ) -> int | Decimal | Fraction:
        """Return Z: the number of solutions, or in a weighted model their total weight.

        Parameters
        ----------
        given : mapping or str, optional
            The evidence, as states by name or as text such as "Wet=F, not Rains".
        over : str or iterable of str, optional
            Count only the assignments of these variables that extend to a solution. It is an
            error if a table of weights joins one of the others to anything.
        exact : bool, default False
            Whether to compute in fractions, with no rounding.

        Returns
        -------
        int, Decimal or Fraction
            A number of solutions is an int. A weight is a Decimal, or if exact a Fraction.

        Examples
        --------
        >>> import pgm
        >>> pgm.parse("var rain, hose  constraint rain or hose").count()
        3
        """
        from pgm.inference import counting

        shown = None if over is None else self._find(over)
        self._engine.warn_of_rounding(exact=exact)
        return counting.count(self._engine, self._read(given), shown, exact=exact).value

    @asking
    def sat(self, given: Given = None) -> "Satisfiability":
        """Find out whether any assignment is possible.

        Parameters
        ----------
        given : mapping or str, optional
            The evidence, as states by name or as text such as "Wet=F, not Rains".

        Returns
        -------
        Satisfiability
            It is true if some assignment is possible, and its `witness` is then one of them.

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> bool(robot.sat("Rusty")), bool(robot.sat("Rusty, not Metal"))
        (True, False)
        """
        from pgm.inference import counting

        return counting.satisfiability(self._engine, self._read(given))

    @asking
    def sample(self, n: int, given: Given = None, seed: int | None = None) -> "pd.DataFrame":
        """Draw exact and independent samples from P(all variables | given).

        Parameters
        ----------
        n : int
            The number of samples.
        given : mapping or str, optional
            The evidence, as states by name or as text such as "Wet=F, not Rains".
        seed : int, optional
            The seed of the random draws. Without one, they differ from call to call.

        Returns
        -------
        DataFrame
            It has a row for each sample, and a categorical column for each variable.

        Raises
        ------
        ImpossibleEvidence
            If the evidence has probability 0.

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> robots = robot.sample(100, given="Rusty", seed=1)
        >>> robots.shape, set(robots["Metal"])
        ((100, 5), {'T'})
        """
        from pgm.inference.sampling import frame

        return frame(self._engine, n, self._read(given), seed)

    @asking
    def estimate(
        self,
        query: str | None = None,
        given: Given = None,
        *,
        method: str,
        samples: int = SAMPLES,
        seed: int | None = None,
        iterations: int | None = None,
        damping: float | None = None,
        flooding: bool = False,
    ) -> "Estimate":
        """Estimate a probability: from samples, with its standard error, or by passing messages.

        Parameters
        ----------
        query : str, optional
            A P(…) query. Without one, every marginal is estimated.
        given : mapping or str, optional
            The evidence, as states by name or as text such as "Wet=F, not Rains".
        method : {"rejection", "likelihood", "gibbs", "bp"}
            Rejection sampling, likelihood weighting, Gibbs sampling or loopy belief propagation.
        samples : int, default 10000
            The number of samples to draw. Gibbs sampling needs at least 480.
        seed : int, optional
            The seed of the random draws. Without one, they differ from call to call.
        iterations : int, optional
            The most sweeps of belief propagation. By default there are 1,000.
        damping : float, optional
            The share of its old value that a message keeps, from 0 up to 1. By default it is 0 for
            30 sweeps, and then 0.3.
        flooding : bool, default False
            Whether all messages are sent at once, and not in turn.

        Returns
        -------
        Estimate
            The value, and from a sampler its standard error and its 95% interval.

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> guess = robot.estimate("P(Rains=T | Wet=F)", method="likelihood", seed=1)
        >>> abs(guess.value - 259 / 394) < 4 * guess.standard_error
        True
        """
        from pgm.inference.approximations.methods import methods_named

        [chosen] = methods_named([method], samples, seed, iterations, damping, flooding=flooding)
        if query is None:
            return chosen.marginals(self._engine, self._read(given))
        model = in_worlds(self, query, given)
        return chosen.answer(model._engine, question_of(model, query, given))

    @asking
    def estimates(
        self,
        query: str,
        given: Given = None,
        *,
        methods: Names = ("rejection", "likelihood", "gibbs"),
        plot: str | os.PathLike[str] | None = None,
        traces: str | os.PathLike[str] | None = None,
        theme: str = "light",
        title: str | None = None,
        **options: Any,
    ) -> tuple["Estimate", ...]:
        """Estimate one probability by several methods, and draw how the estimates settle.

        Parameters
        ----------
        query : str
            One probability, such as "P(Rains=T | Wet=F)".
        given : mapping or str, optional
            Evidence to add to the query's own.
        methods : str or iterable of str, optional
            Any of `estimate`'s methods. By default they are the three samplers.
        plot : str or path, optional
            A file for the running estimates, against the exact value: .svg, .png or .pdf.
        traces : str or path, optional
            A file for what each Gibbs chain does.
        theme, title : str, optional
            The colours of the plots, as for `pgm.draw`, and their heading.
        **options
            The keywords `samples`, `seed`, `iterations`, `damping` and `flooding` of `estimate`.

        Examples
        --------
        >>> import pgm
        >>> found = pgm.load("rusty_robot").estimates("P(Rains=T)", methods=["gibbs", "bp"], seed=1)
        >>> [(each.method, round(each.value, 1)) for each in found]
        [('gibbs', 0.7), ('bp', 0.7)]
        """
        from pgm.api.diagnosis import page_for
        from pgm.drawing.convergence import estimated_and_drawn
        from pgm.inference.approximations.methods import methods_named
        from pgm.inference.diagnosis.events import one_probability

        names = [methods] if isinstance(methods, str) else methods
        chosen = methods_named(names, **{"samples": SAMPLES, **options})
        pages = page_for(plot, theme, title), page_for(traces, theme, title)
        question = one_probability(self._network, query, self._read(given), "a plot of estimates")
        return estimated_and_drawn(self._engine, question, chosen, *pages)

    def predict(self, data: "pd.DataFrame | str | os.PathLike[str]", target: str) -> "pd.DataFrame":
        """Return the posterior of one variable in each row of data.

        Parameters
        ----------
        data : DataFrame or path
            The rows, or a CSV file of them, with a column for each variable that was recorded.
        target : str
            The variable to predict. Its own column is ignored.

        Returns
        -------
        DataFrame
            It has a column for each state of the target. An impossible row holds NaN.

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> import pandas as pd
        >>> robot.predict(pd.DataFrame({"Wet": ["T", "F"]}), "Rains")["T"].round(4).tolist()
        [0.8585, 0.6574]
        """
        from pgm.learning.predicting import predict
        from pgm.learning.sheet import Sheet

        if self._network.time:
            if self._network.time.named(str(target)):
                raise Error(
                    f"predict is for one variable. Follow {target} through time with track."
                )
            sheet = Sheet(data, self.variables)
            model = self._reaching(target, sheet.headings)
            return predict(model._engine, sheet, model._names.find(target))
        return predict(self._engine, data, self._names.find(target))

    def log_likelihood(
        self,
        data: "pd.DataFrame | str | os.PathLike[str]",
        *,
        counts: str | None = None,
        sequence: str | None = None,
        time: str | None = None,
    ) -> float:
        """Return the sum over the rows of data, or its sequences, of ln P(what each shows).

        Parameters
        ----------
        data : DataFrame or path
            The rows, or a CSV file of them, with a column for each variable that was recorded.
        counts : str, optional
            The column that says how many times each row was seen.
        sequence, time : str, optional
            For a dynamic network, as for `track`.

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> import pandas as pd
        >>> round(robot.log_likelihood(pd.DataFrame({"Rains": ["T", "F"]})), 4)
        -1.5606
        """
        from pgm.learning.predicting import log_likelihood

        if self._network.time is None and sequence is None and time is None:
            return log_likelihood(self._engine, data, counts)
        from pgm.learning.sequences import reading, tracking

        return tracking.log_likelihood(self._network, data, reading.Request(sequence, time, counts))

    def unroll(self, last: int) -> "Model":
        """Return the ordinary model that a dynamic one comes to, through one of its steps.

        Parameters
        ----------
        last : int
            The index of the last step.

        Examples
        --------
        >>> import pgm
        >>> pgm.load("umbrella_world").unroll(1).variables
        ('Rain[0]', 'Rain[1]', 'Umbrella[1]')
        """
        from pgm.networks.dynamic.unrolling import unroll

        key = "unrolled", (last := require_whole("the last step", last, None))
        model: Model | None = self._engine.cache.get(key)
        if model is None:
            model = Model(unroll(self._network, last))
            self._engine.cache.put(key, model, _BYTES_PER_UNROLLED_VARIABLE * len(model._names))
        return model

    def track(
        self,
        data: "pd.DataFrame | str | os.PathLike[str] | None",
        *names: str,
        method: str = "smooth",
        sequence: str | None = None,
        time: str | None = None,
        hidden: Names = (),
        steps: int | None = None,
        ahead: int = 0,
        top: int | None = None,
        plot: str | os.PathLike[str] | None = None,
        theme: str = "light",
        title: str | None = None,
    ) -> "pd.DataFrame":
        """Follow some variables of a dynamic network through sequences of any length.

        Parameters
        ----------
        data : DataFrame, path or None
            The sequences, or a CSV file of them. A row is a step, and a column is a series, such
            as Umbrella. Empty cells are gaps. With None, forecast through `steps` with no data.
        *names : str
            The variables to follow. By default they are those that the data do not show.
        method : {"smooth", "filter", "best"}, default "smooth"
            Whether to give the beliefs at each step given the whole sequence, those given the steps
            up to it, or the most probable path (Viterbi's).
        sequence : str, optional
            The column that names each row's sequence. Without it, all the rows are one.
        time : str, optional
            The column that has the index of each row's step. Without it, the rows are in order,
            from the first step at which all of the data's series exist.
        hidden : str or iterable of str, optional
            Variables whose columns are to be ignored.
        steps, ahead : int, optional
            Forecast each sequence through the step `steps`, or `ahead` steps past its last row.
        top : int, optional
            With the method "best", give so many of the most probable paths. The index then has
            each path's rank before the step, and a column `log_p` has ln P(path, data).
        plot : str or path, optional
            A file in which to draw the first sequence: .svg, .png or .pdf.
        theme, title : str, optional
            The colours of the plot, as for `pgm.draw`, and its heading.

        Returns
        -------
        DataFrame
            It has a row for each step, indexed by the step, after the sequence if there are
            several. Its columns are "Rain=T" and "Rain=F", or for the best path just "Rain".

        Raises
        ------
        ImpossibleEvidence
            If a sequence has probability 0. The message names it, and the step.

        Examples
        --------
        >>> import pandas as pd, pgm
        >>> days = pd.DataFrame({"Umbrella": [True, True]})
        >>> beliefs = pgm.load("umbrella_world").track(days, "Rain", method="filter")
        >>> beliefs["Rain=T"].round(3).to_dict()
        {1: 0.818, 2: 0.883}
        """
        from pgm.api.tracking import track

        return track(
            self._network, data, names, method=method, sequence=sequence, time=time, hidden=hidden,
            steps=steps, ahead=ahead, top=top, plot=plot, theme=theme, title=title,
        ).frame  # fmt: skip

    def stationary(self, *names: str, given: Given = None, exact: bool = False) -> Marginals:
        """Return the distribution that some series of a dynamic network have in the long run.

        Parameters
        ----------
        *names : str
            The series. By default, all are meant.
        given : mapping or str, optional
            The states of any static variables that every step depends on. Other evidence is
            forgotten in the long run.
        exact : bool, default False
            Whether to compute in fractions, with no rounding.

        Returns
        -------
        Marginals
            A mapping from the name of each series to its `Table`.

        Raises
        ------
        Error
            If there is no single stationary distribution. The message says why.

        Examples
        --------
        >>> import pgm
        >>> pgm.load("umbrella_world").stationary(exact=True)["Umbrella"]["T"]
        Fraction(11, 20)
        """
        from pgm.inference.long_run import long_run

        self._engine.warn_of_rounding(exact=exact)
        return long_run(self._network, names, self._reaching(given)._read(given), exact=exact)

    @asking
    def d_separated(self, x: Names, y: Names, given: Names = ()) -> bool:
        """Return whether the graph alone makes x and y independent (Pearl, 1988).

        Parameters
        ----------
        x, y : str or iterable of str
            The variables on each side.
        given : str or iterable of str, optional
            The variables that are observed.

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> robot.d_separated("Rains", "Outside")
        True
        >>> robot.d_separated("Rains", "Outside", given="Rusty")
        False
        """
        sets = separators.disjoint(self._network, *map(self._find, (x, y, given)))
        return find_active_path(self._network.dag, *sets) is None

    @asking
    def minimal_separator(self, x: Names, y: Names) -> tuple[str, ...] | None:
        """Return variables that d-separate x from y, and of which none can be spared.

        Parameters
        ----------
        x, y : str or iterable of str
            The variables on each side.

        Returns
        -------
        tuple of str, or None
            It is None if no set of variables separates them.

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> robot.minimal_separator("Rains", "Rusty")
        ('Wet',)
        """
        left, right, _ = separators.disjoint(self._network, self._find(x), self._find(y), [])
        return separators.minimal_separator(self._network, left, right)

    def markov_blanket(self, name: str) -> tuple[str, ...]:
        """Return the variables that make this one independent of all the others.

        In a Bayesian network they are its parents, its children and their other parents.

        Parameters
        ----------
        name : str
            The variable.

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> robot.markov_blanket("Rains")
        ('Outside', 'Wet')
        """
        network = with_children(self, name)._network
        return separators.named(network, separators.blanket(network, network.variables.find(name)))

    @asking
    def ancestors(self, name: str) -> tuple[str, ...]:
        """Return the variables from which a directed path leads to this one.

        Parameters
        ----------
        name : str
            The variable.

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> robot.ancestors("Rusty")
        ('Metal', 'Rains', 'Outside', 'Wet')
        """
        return separators.named(
            self._network, separators.ancestors(self._network, self._names.find(name))
        )

    @asking
    def independencies(self, *, pairs: bool = False) -> tuple["Independence", ...]:
        """Return statements of independence that the graph implies.

        They are the local Markov statements: given its parents, each variable is independent of
        its other non-descendants.

        Parameters
        ----------
        pairs : bool, default False
            Return instead each pair that can be separated, with a minimal separator.

        Returns
        -------
        tuple of Independence

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> print(robot.independencies()[-1])
        Rusty ⊥ Rains, Outside | Metal, Wet
        """
        return tuple(separators.independencies(self._network, pairs=pairs))

    @asking
    def moral_graph(self) -> "nx.Graph[str]":
        """Return the NetworkX graph that joins any two variables in one table or factor.

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> robot.moral_graph().has_edge("Rains", "Outside")
        True
        """
        return separators.moral_graph(self._network)

    @asking
    def junction_tree(self, *, order: Names = ()) -> "JunctionTree":
        """Triangulate the moral graph, and join its maximal cliques in a tree. It needs no numbers.

        Parameters
        ----------
        order : str or iterable of str, optional
            The variables to eliminate first, in this order. The rest follow in a good order.

        Returns
        -------
        JunctionTree
            Its `cliques` are tuples of names, and its `edges` are pairs of their positions.

        Examples
        --------
        >>> import pgm
        >>> tree = pgm.load("chest_clinic").junction_tree()
        >>> len(tree.cliques), tree.width
        (6, 2)
        """
        from pgm.graphs.junction_trees import by_name, clique_tree

        network = self._network
        with self._engine.refusals():
            return by_name(network, clique_tree(network, network.graph, self._find(order)))

    @asking
    def cpdag(self, known: Iterable[Sequence[str]] = ()) -> "Cpdag":
        """Say which arcs every graph with the same independences has, and which could be turned.

        Parameters
        ----------
        known : iterable of pairs, optional
            Arcs of the model whose direction is known on other grounds. They may direct others.

        Returns
        -------
        Cpdag
            Its `arcs` are directed and its `edges` are not. Equivalent models give equal ones.

        Examples
        --------
        >>> import pgm
        >>> pgm.parse("arcs A -> B -> C").cpdag().edges
        (('A', 'B'), ('B', 'C'))
        """
        from pgm.graphs.equivalence import cpdag

        return cpdag(self._network, known)

    @asking
    def adjustment_sets(
        self,
        x: Names | None = None,
        y: Names | None = None,
        direct: bool = False,
        *,
        limit: int | None = None,
    ) -> tuple[tuple[str, ...], ...]:
        """Return the minimal sets of observed variables to adjust for, to get x's effect on y.

        Parameters
        ----------
        x, y : str or iterable of str, optional
            The exposure and the outcome. By default they are those that the model marks.
        direct : bool, default False
            Whether the direct effect is wanted, and not the total one.
        limit : int, optional
            Stop after finding so many sets. There can be exponentially many.

        Returns
        -------
        tuple of tuples of str
            The sets, the smallest first. `()` means that no set will do, and `((),)` that nothing
            needs adjusting.

        Examples
        --------
        >>> import pgm
        >>> graph = pgm.parse("arcs X <- A -> B -> Y, X -> Y")
        >>> graph.adjustment_sets("X", "Y")
        (('A',), ('B',))
        """
        most = None if limit is None else require_whole("limit", limit, 1)
        with self._engine.refusals():
            sets, _ = adjuster_of(self, x, y, direct=direct).minimal_sets(most)
        return tuple(separators.named(self._network, members) for members in sets)

    @asking
    def check_adjustment(
        self,
        x: Names | None = None,
        y: Names | None = None,
        given: Names | None = None,
        *,
        direct: bool = False,
    ) -> "Adjustment":
        """Say whether adjusting for some variables gives the effect of x on y, and why.

        Parameters
        ----------
        x, y, direct
            As for `adjustment_sets`.
        given : str or iterable of str, optional
            The set. By default it has the variables that the model marks as adjusted.

        Examples
        --------
        >>> import pgm
        >>> pgm.parse("arcs X -> M -> Y").check_adjustment("X", "Y", "M")
        Adjusting for {M} does not serve for the total effect of X on Y.
        M lies on a causal path, so adjusting for it hides part of the effect.
        """
        members = self._network.marked("adjusted") if given is None else self._find(given)
        return adjuster_of(self, x, y, direct=direct).check(members)

    @asking
    def instruments(self, x: Names | None = None, y: Names | None = None) -> tuple[str, ...]:
        """Return the observed variables that go with x, and reach y only by way of x.

        Parameters
        ----------
        x, y
            As for `adjustment_sets`.

        Examples
        --------
        >>> import pgm
        >>> pgm.parse("arcs Z -> X -> Y, X <-> Y").instruments("X", "Y")
        ('Z',)
        """
        return separators.named(self._network, adjuster_of(self, x, y).instruments())

    @asking
    def identify(self, query: str | None = None, given: Given = None) -> "Estimand":
        """Find the formula by which the observed variables give an effect, if there is one.

        The algorithms are ID and IDC (Shpitser and Pearl, 2006), which miss no formula.

        Parameters
        ----------
        query : str, optional
            An effect, such as "P(Y | do(X))" or "P(Y | do(X), Z)". By default it is that of the
            exposure on the outcome, if the model marks them.
        given : mapping or str, optional
            More to put after the bar.

        Returns
        -------
        Estimand
            It is true if the effect is identifiable, and prints the formula or the obstacle.

        Examples
        --------
        >>> import pgm
        >>> pgm.parse("arcs X -> M -> Y, X <-> Y").identify("P(Y | do(X))").formula
        'Σ_m P(m | x) Σ_x′ P(y | x′, m) P(x′)'
        """
        from pgm.inference.causes.identification import estimand_of, ways_to
        from pgm.inference.causes.questions import read_effect

        question = read_effect(self._network, query, given)
        with self._engine.refusals():
            way = next(ways_to(self._network, question))
        return estimand_of(self._network, question, way)

    @asking
    def to_networkx(self) -> "nx.Graph[str]":
        """Return the arcs as a NetworkX DiGraph, in which each node has its `states`.

        A model with factors or constraints has no such graph, so it gives its moral graph.

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> list(robot.to_networkx().successors("Wet"))
        ['Rusty']
        """
        return separators.to_networkx(self._network)

    def update(self, text: str) -> "Model":
        """Return the model with some statements added, or put in the place of others.

        As in the REPL, a statement replaces the same variable's table or states, the factor over
        the same variables, or the parameter or shared table of the same name.

        Parameters
        ----------
        text : str
            Statements in the language of .bn files.

        Raises
        ------
        Error
            If the text has faults, or does not fit the rest of the model.

        Examples
        --------
        >>> import pgm
        >>> coins = pgm.parse("let p = 1/2  P(First) = p  P(Second) = p")
        >>> coins.update("let p = 1/3").probability("First and Second", exact=True)
        Fraction(1, 9)
        """
        from pgm.editing.updating import updated

        if not isinstance(text, str):
            raise Error(f"update takes the text of some statements, not {text!r}.")
        change = Source(text.removeprefix("\ufeff"), "<update>")
        return Model(*updated(self._network, self._history, change))

    def without(self, *names: str) -> "Model":
        """Return the model without some variables. They are cut out, and not summed out.

        A table or a definition that loses a parent becomes unknown. A factor or a constraint goes
        when any of its variables does.

        Parameters
        ----------
        *names : str
            The variables to remove. The bare name of a family stands for all its members.

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> robot.without("Outside").parents("Wet")
        ('Rains',)
        """
        from pgm.editing.removing import without

        return Model(*without(self._network, self._history, names))

    def rename(self, mapping: Mapping[str, str]) -> "Model":
        """Return the model with other names for some variables. Their states stay as they are.

        Parameters
        ----------
        mapping : mapping
            The new name for each old one, so two names can be swapped. The bare name of a family
            stands for all its members.

        Raises
        ------
        Error
            If two things would have one name.

        Examples
        --------
        >>> import pgm
        >>> robot = pgm.load("rusty_robot")
        >>> robot.rename({"Wet": "Damp"}).parents("Rusty")
        ('Metal', 'Damp')
        """
        from pgm.editing.renaming import renamed

        return Model(*renamed(self._network, self._history, mapping))

    def to_text(self) -> str:
        """Return the model as the text of a .bn file, which `pgm.parse` reads back.

        A model that was read from such text gives that text, with its comments, loops and
        parameters, and with any changes since made in their places.

        Examples
        --------
        >>> import pgm
        >>> coin = pgm.parse("P(Heads) = 1/2  # as it was minted")
        >>> coin.update("P(Heads) = 0.51").to_text()
        'P(Heads) = 0.51  # as it was minted'
        """
        from pgm.editing.rewriting import text_of

        return text_of(self._history, self._network)

    def _reaching(self, *arguments: object, beyond: int = 0) -> "Model":
        """Return a dynamic network unrolled as far as a question needs, or any other as it is."""
        if self._network.time is None:
            return self
        from pgm.inference.mentions import last_needed

        return self.unroll(last_needed(self._network, arguments, beyond))

    def _following(self, *, exact: bool) -> "Model":
        """Return the Bayesian network in which the decisions follow the best policy."""
        from pgm.inference.decisions.solving import following

        engine = following(self._engine, exact=exact)
        model = Model(engine.network)
        model._engine = engine  # It has the questions that were prepared before.
        return model

    def _holding(self, name: str) -> tuple["Model", int]:
        """Return a model that has this variable, and its number. A series stands for any step."""
        time = self._network.time
        if time and isinstance(name, str) and len(series := time.named(name)) == 1:
            from pgm.networks.dynamic.unrolling import at_any_step, last_step_of

            return Model(at_any_step(self._network)), last_step_of(self._network)[series[0]]
        model = self._reaching(name)
        return model, model._names.find(name)

    def _find(self, names: Names) -> list[int]:
        several = isinstance(names, Iterable) and not isinstance(names, str)
        return [self._names.find(name) for name in (names if several else [str(names)])]

    def _read(self, given: Given) -> Sequence[Condition]:
        return read_given(self._network, given)


def engine_of(model: Model) -> Engine:
    """Return the engine behind a model. Nothing outside `pgm.api` may call this."""
    if not isinstance(model, Model):
        raise Error(f"this takes a model, not {model!r}. Make one with pgm.load or pgm.parse.")
    return model._engine


def reaching(model: Model, *arguments: object) -> Model:
    """Return a dynamic network unrolled through the last step that the arguments mention."""
    return model._reaching(*arguments)


def in_worlds(model: Model, asked: Given, given: Given, *, exact: bool = False) -> Model:
    """Return a model that has the counterfactuals of a P(…) query or an event, if it has any."""
    if not any(map(mentions_worlds, (asked, given))):
        return model
    from pgm.inference.causes.counterfactuals import network_to_ask

    if model._network.is_undecided:
        model = model._following(exact=exact)  # Every world needs the same rules.
    network = network_to_ask(model._engine, asked, given, exact=exact)
    return model if network is model._network else Model(network)


def with_children(model: Model, *names: object) -> Model:
    """Return a dynamic network unrolled far enough to have these variables' children."""
    time = model._network.time
    return model._reaching(*names, beyond=time.lag if time else 0)


def adjuster_of(
    model: Model, x: Names | None, y: Names | None, *, direct: bool = False
) -> "Adjuster":
    """Return the question what to adjust for. With no names, it is about those that are marked."""
    from pgm.inference.causes.adjustment import Adjuster

    exposures, outcomes = (None if names is None else model._find(names) for names in (x, y))
    if exposures is None and outcomes is None:
        exposures, outcomes = model._network.marked("exposure"), model._network.marked("outcome")
    return Adjuster(model._network, exposures or [], outcomes or [], direct=direct)


def history_in(model: Model) -> "History":
    """Return the texts that a model was made from, of which there may be none."""
    return model._history


def numbers_of(model: Model, names: Names) -> list[int]:
    """Return the number by which the solvers know each of the named variables."""
    return model._find(names)


@asking
def respond(model: Model, text: str, given: Given, *, exact: bool) -> Result:
    """Answer a query, in a form that echoes the query when it is printed."""
    engine = engine_of(model)
    engine.warn_of_rounding(exact=exact)
    if is_calculation(text):
        from pgm.inference.quantities.calculation import calculate

        return calculate(engine, text, read_given(engine.network, given), exact=exact)
    engine = in_worlds(model, text, given, exact=exact)._engine
    query = read_query(text)
    known = read_given(engine.network, given)
    if isinstance(query, ProbabilityQuery):
        return answer.answer(engine, Question.of(engine.network, query, known), exact=exact)
    from pgm.inference.independence import Claim, verdict

    return verdict(engine, Claim.of(engine.network, query, known), exact=exact)


def analysis_of(
    model: Model,
    query: str,
    given: Given,
    *,
    exact: bool = False,
    to: object = None,
    vary: str | None = None,
    values: Iterable[object] | None = None,
    points: int = 21,
    spread: object = 0.1,
    top: int = 0,
    plot: str | os.PathLike[str] | None = None,
    theme: str = "light",
    title: str | None = None,
) -> "Analysis":
    """Do as `Model.sensitivity` does, and return the answer that prints its `top` rows."""
    from pgm.api import diagnosis

    page, engine = diagnosis.page_for(plot, theme, title), engine_of(model)
    if vary is not None:
        return diagnosis.by_parameter(
            engine.network, model._history,
            lambda network: _one_number(Model(network), query, given, exact=exact),
            page, exact=exact, vary=vary, values=values, points=points, to=to,
        )  # fmt: skip
    if values is not None:
        raise Error("values are for a sweep. Name its parameter, with vary.")

    @asking
    def analyse(model: Model, query: str, given: Given, *, exact: bool) -> "Analysis":
        return diagnosis.by_each_number(
            model._engine, query, given, page, exact=exact, to=to, spread=spread, top=top
        )

    return analyse(model, query, given, exact=exact)


@asking
def _one_number(model: Model, query: str, given: Given, *, exact: bool) -> tuple[str, Number]:
    """Answer a query that must come to one number, and give it as it was understood."""
    from pgm.inference.diagnosis.events import one_probability
    from pgm.results.quantities import Quantity

    if isinstance(query, str) and (is_calculation(query) or mentions_worlds(query)):
        found = respond(model, query, given, exact=exact)
    else:
        question = one_probability(model._network, query, model._read(given), "a sweep")
        found = answer.probability(model._engine, question, exact=exact)
    if not isinstance(found, Probability | Quantity):
        raise Error("a sweep follows one number, and this is a table. Give each variable a state.")
    return str(found.title), found.value


def question_of(model: Model, text: str | None, given: Given) -> Question:
    """Read a P(…) query. With no text, the question is the count."""
    if text is not None and is_calculation(text):
        raise Error(
            "this takes only one P(…). Arithmetic, E, Var, H and I are for ask, with no method."
        )
    query = ProbabilityQuery([], []) if text is None else read_query(text)
    if not isinstance(query, ProbabilityQuery):
        raise Error("this takes a P(…) query. Ask a ⊥ query as it is: it gives its own reason.")
    return Question.of(model._network, query, model._read(given))


@asking
def working(
    model: Model, text: str | None, given: Given, order: Names, *, exact: bool, keep_barren: bool
) -> "Working":
    """Work through a P(…) query step by step, summing out the variables of `order` first."""
    from pgm.explanations.working import Working

    model = in_worlds(model, text, given, exact=exact)
    question, first = question_of(model, text, given), model._find(order)
    model._engine.warn_of_rounding(exact=exact)
    return Working(model._engine, question, first, exact=exact, keep_barren=keep_barren)


def forward_pass(model: Model, text: str | None, given: Given, *, exact: bool) -> "ForwardPass":
    """Work through a P(…) query on a dynamic network, one step of time after another."""
    from pgm.explanations.forward import ForwardPass
    from pgm.networks.dynamic.unrolling import steps_of, timeline_of

    time = timeline_of(engine_of(model).network, "the forward pass")
    unrolled = model._reaching(text, given)
    steps = steps_of(replace(unrolled._network, time=time))
    unrolled._engine.warn_of_rounding(exact=exact)
    return ForwardPass(unrolled._engine, question_of(unrolled, text, given), steps, exact=exact)


def claim_of(model: Model, ends: tuple[Names, Names], given: Given | Names) -> "Claim":
    """Return the claim that the two ends are independent, with `given` after the bar of ⊥."""
    from pgm.inference.independence import Claim

    if isinstance(ends, str) or len(ends) != 2:
        raise Error(f"a path has two ends, as in ('Rains', 'Outside'); not {ends!r}.")
    known = model._read(given) if isinstance(given, Mapping) else []
    after: list[Item] = []
    if isinstance(given, str):
        after = read_items(given)
    elif isinstance(given, Evidence):
        after = list(given)
    elif not isinstance(given, Mapping | None):
        after = [Word(name) for name in given]
    left, right = ([Word(model.variables[v]) for v in model._find(end)] for end in ends)
    return Claim.of(model._network, IndependenceQuery([*left], [*right], after), known)
