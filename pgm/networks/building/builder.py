"""Check statements against each other, and make a network of them."""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from pgm.language.formula import Interpreter, conjuncts, with_numbers
from pgm.language.names import BOOLEAN, Domain, Variables, declaring, quote
from pgm.language.styles import Loop
from pgm.language.syntax import (
    MAX_PROBLEMS,
    MAX_VARIABLES,
    TOO_MANY_VARIABLES,
    Arc,
    ArcLook,
    Bidirected,
    Causes,
    Clauses,
    Computed,
    Conditional,
    Constraint,
    Decision,
    Declaration,
    Definition,
    Entries,
    Fault,
    Formula,
    Levels,
    Link,
    Look,
    NodeLook,
    Parameter,
    Potential,
    Recurring,
    Role,
    SharedTable,
    Statement,
    Utility,
    Whole,
    Word,
)
from pgm.networks.building import decisions, links, logic, noisy
from pgm.networks.building.entries import gathered, states_as_variables
from pgm.networks.building.looks import LooksBuilder
from pgm.networks.building.parts import Made, Parts
from pgm.networks.building.tables import TableReader
from pgm.networks.building.ties import Ties
from pgm.networks.looks import Looks
from pgm.networks.network import Network
from pgm.networks.utilities import UtilityCells
from pgm.text.edits import Hint
from pgm.text.errors import Error, Errors, Mismatch, TooLarge, once_for_each_passage, warn
from pgm_solvers.graphs.topological import parents_first
from pgm_solvers.ir.factors import AnyFactor, Cells, Clause, FactorGraph, Gate, Table, is_unknown
from pgm_solvers.ir.terms import constraint

if TYPE_CHECKING:
    from pgm.networks.timeline import Series

_UNDECLARED = " Declare it with var, with arcs, or with a table of its own."

S = TypeVar("S")


@contextmanager
def uncollected() -> Iterator[None]:
    """Pause the cycle collector, which would search a growing model for garbage again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@uncollected()
def build(
    statements: Sequence[Statement],
    made: Made | None = None,
    new: Sequence[Statement] | None = None,
) -> Network:
    """Make a network of the statements, or raise one error that lists every fault.

    Whoever builds much the same statements again and again passes the same `made` each time, so
    that only the new tables are read. It is left holding the parts of the last good build.

    They may also say which of the statements are `new`. A style among the others is then left out
    if its variable or its arc has gone, where it would otherwise be a fault.
    """
    builder = _Builder(statements, made or {}, new)
    network = builder.build()
    if new is None:  # Whoever adds statements bit by bit gives a table before its uses.
        builder.ties.warn_of_unused()
    network = builder.ties.tied(network)
    if builder.series:
        from pgm.networks.dynamic.repeating import as_dynamic

        network = as_dynamic(network, builder.series, builder.table_names, builder.statements)
    if made is not None:
        made.clear()
        made.update(builder.parts.made)
    return network


class _Builder:
    """The state of one build: the variables, factors and faults that have been found so far."""

    def __init__(
        self, statements: Sequence[Statement], earlier: Made, new: Sequence[Statement] | None
    ) -> None:
        self.statements = gathered(statements)
        self.kinds = set(map(type, self.statements))
        self.new = new
        self.looks: list[Look] = []
        self.problems: dict[object, Error] = {}
        self.declared: dict[str, Domain | None] = {}  # None where no states are given
        self.cpds: dict[int, AnyFactor] = {}
        self.table_names: dict[int, Word] = {}  # each variable's name where its table is given
        self.other_factors: list[AnyFactor] = []
        self.formulas: dict[int, Formula] = {}  # each gate's formula, by the gate's id
        self.undefined: set[int] = set()  # variables whose definitions are to come, or faulty
        self.parts = Parts(self._report, earlier)
        self.hidden = 0  # how many variables have no name; they are numbered last
        self.is_signed = False
        self.as_written: set[int] = set()  # variables whose rounded rows keep their sums
        self.series: Sequence[Series] = ()  # the variables that open loops give at every step
        self.roles: dict[str, set[int]] = {}
        self.decisions: dict[int, None] = {}  # in the order of their statements
        self.utilities: set[int] = set()
        lost = [fault for fault in self._all(Fault) if fault.lost]
        self.incomplete = any(fault.explains is None for fault in lost)
        self.explainers = {fault.explains for fault in lost if fault.explains}

    def build(self) -> Network:
        """Collect the variables, make their factors, check for cycles, and return the network."""
        self._each(self.statements, self._introduce)
        if len(self.declared) > MAX_VARIABLES:
            raise TooLarge(TOO_MANY_VARIABLES)
        if Decision in self.kinds or Utility in self.kinds:
            self._require_form_of_diagram()
        if Recurring in self.kinds:
            from pgm.networks.dynamic.declaring import in_order_of_time

            self.series, self.declared = in_order_of_time(
                self.declared, self.statements, self._report
            )
        domains = [domain or BOOLEAN for domain in self.declared.values()]
        self.variables = Variables(list(self.declared), domains)
        self.variables.missed = set()
        self._each(self._all(Parameter), self._require_no_variable)
        self.ties = Ties(
            self._all(SharedTable), self._all(Parameter), self.variables, self.parts, self._report
        )
        self._definitions()
        self._each(self.statements, self._add)
        self._arcs(self._all(Arc), self._all(Bidirected))
        self.other_factors = links.with_links(self.other_factors, self._all(Link), self.variables)
        parents_first({v: cpd.scope[:-1] for v, cpd in self.cpds.items()}, self._report_cycle)
        looks = self._looks()
        # Such a doubt is the likely cause of any faults. Without any, the text is a sound model.
        for doubt in self._states_as_variables():
            if self.problems:
                self._report(doubt)
            else:
                warn(doubt.args[0], doubt.place)
        if self.problems:
            raise Errors(self._sorted_problems())
        self.variables.missed = None
        self._add_unknown_tables()
        self.parts.rescale()
        factors = (*(self.cpds[v] for v in sorted(self.cpds)), *self.other_factors)
        in_known_factors = {v for factor in factors if not is_unknown(factor) for v in factor.scope}
        without_states = {v for v in self.cpds if self.declared[self.variables.names[v]] is None}
        without_states -= self.utilities
        sizes = (*map(len, self.variables.domains), *[2] * self.hidden)
        graph = FactorGraph(sizes, factors, frozenset(range(len(self.variables), len(sizes))))
        formulas = {
            i: self.formulas[id(f)] for i, f in enumerate(factors) if id(f) in self.formulas
        }
        open_variables = frozenset(without_states - in_known_factors)
        as_written = frozenset(self.as_written)
        return Network(
            self.variables,
            graph,
            open_variables,
            self.is_signed,
            formulas,
            as_written=as_written,
            looks=looks,
            is_rounded=self.parts.is_rounded,
            roles={role: frozenset(cast) for role, cast in self.roles.items()},
            bidirected=links.pairs_of(self._all(Bidirected), self.variables),
            decisions=self._decisions_in_order(),
            utilities=frozenset(self.utilities),
        )

    def _all(self, kind: type[S]) -> list[S]:
        among = self.statements if kind in self.kinds else ()
        return [statement for statement in among if isinstance(statement, kind)]

    def _each(self, items: Iterable[S], action: Callable[[S], object]) -> None:
        """Apply the action to each item, and go on after a fault once it has been noted."""
        for item in items:
            try:
                action(item)
            except (TooLarge, Errors):
                raise
            except Error as error:
                self._report(error)

    def _report(self, problem: Error, *, is_in_reading: bool = False) -> None:
        """Note a fault, and stop the build if there are too many."""
        if self.incomplete and isinstance(problem, Mismatch) and not is_in_reading:
            return  # The statement that could not be read may well mend it.
        if any(explains(problem) for explains in self.explainers):
            return
        # A fault inside a loop is reported for the first pass only.
        self.problems.setdefault((problem.place or problem.message, type(problem)), problem)
        if len(self.problems) >= MAX_PROBLEMS:
            raise Errors([*self._sorted_problems(), Error("too many errors; stopping here.")])

    def _sorted_problems(self) -> list[Error]:
        found = sorted(self.problems.values(), key=lambda p: p.place.offset if p.place else 0)
        return once_for_each_passage(found)

    def _introduce(self, statement: Statement) -> None:
        """Note the variables that the statement declares, and their states if it gives them."""
        match statement:
            case Fault(error):
                self._report(error, is_in_reading=True)
            case Declaration(name, states):
                earlier = self.declared.setdefault(name.text, None)
                if states is not None:
                    self.declared[name.text] = domain = self.parts.domain(name, states)
                    if earlier and earlier.names != domain.names:
                        message = f"{quote(name.text)} is declared twice, with different states."
                        raise Error(message, name.place)
            case Conditional(name) | Definition(name) | Decision(name) | Utility(name):
                self.declared.setdefault(name.text, None)
            case Clauses(names):
                for word in filter(None, names):
                    self.declared.setdefault(word.text, None)
            case Arc() | Link() | Bidirected():
                ends = sorted(statement, key=lambda end: end.place.offset if end.place else 0)
                for end in ends:
                    self.declared.setdefault(end.text, None)
            case NodeLook() | ArcLook() | Loop():
                self.looks.append(statement)  # These declare nothing, and are checked last.

    def _add(self, statement: Statement) -> None:
        """Add the statement's factors. Definitions and arcs have passes of their own."""
        match statement:
            case Conditional():
                self._conditional(statement)
            case Potential():
                self._potential(statement)
            case Decision():
                self._decision(statement)
            case Utility():
                self._utility(statement)
            case Link():
                links.require_two_ends(statement)
            case Bidirected():
                links.require_two_ends(statement)
                links.require_no_time(statement, has_open_loop=Recurring in self.kinds)
            case Role(name, role):
                members = self.variables.members(name.text)
                members = members or [self.variables.find(name.text, name.place, _UNDECLARED)]
                self.roles.setdefault(role, set()).update(members)
            case Clauses():
                self._clauses(statement)
            case Constraint(formula):
                self._each(conjuncts(formula), self._constraint)

    def _require_no_variable(self, parameter: Parameter) -> None:
        if (name := parameter.name).text in self.declared:
            message = f"{quote(name.text)} is both a parameter and a variable. Rename one of them."
            raise Error(f"{message} For its table, write P({quote(name.text)}) = …", name.place)

    def _scope(self, words: Sequence[Word], *, of_a_factor: bool = False) -> tuple[int, ...] | None:
        """Return the variables' numbers, or None once the faults have been reported."""
        numbers = self.variables.numbers
        known = {numbers[word.text]: None for word in words if word.text in numbers}
        if len(known) == len(words):
            return tuple(known)
        scope: dict[int, None] = {}
        mend = _UNDECLARED
        if of_a_factor:
            undeclared = ", ".join(quote(word.text) for word in words if word.text not in numbers)
            advice = f" Declare `var {undeclared}`, with any states other than T and F."
            mend = declaring(advice, f"var {undeclared}", words[0].place)

        def add(word: Word) -> None:
            from pgm.language.reading.mends.choose import for_name

            if word.text not in numbers and (hint := for_name(word.place)):
                message = f"no variable named {quote(word.text)}. {hint}"
                raise Mismatch(Hint(message, hint), word.place)
            if (variable := self.variables.find(word.text, word.place, mend)) in scope:
                raise Error(f"{quote(word.text)} is listed twice.", word.place)
            scope[variable] = None

        self._each(words, add)
        return tuple(scope) if len(scope) == len(words) else None

    def _claim(self, name: Word) -> int:
        """Note that a statement gives this variable's distribution, and return its number."""
        variable = self.variables.numbers[name.text]
        if variable in self.table_names:
            from pgm.language.reading.mends.choose import for_name

            both = (self.table_names[variable], name)
            first, second = sorted(both, key=lambda word: word.place.offset if word.place else 0)
            where = f" on line {first.place.line}" if first.place else ""
            in_loops = {each.place for each in self._all(Recurring)}
            is_start = (first.place in in_loops) != (second.place in in_loops)
            otherwise = "Keep one, or start the loop later." if is_start else "Keep one."
            mend = for_name(second.place) or otherwise
            chosen = next((word for word in both if self._begins_a_decision(word)), None)
            are_in_one_text = len({word.place and word.place.source for word in both}) == 1
            if chosen and not are_in_one_text:
                message = f"{quote(name.text)} is a decision, so it has no row to change."
                entry = second if chosen is first else first
                raise Error(f"{message} For a rule, give its whole table.", entry.place)
            is_chosen = self._begins_a_decision(first)
            has = "is already a decision" if is_chosen else "already has a table"
            raise Error(Hint(f"{quote(name.text)} {has}{where}. {mend}", mend), second.place)
        self.table_names[variable] = name
        return variable

    def _begins_a_decision(self, name: Word) -> bool:
        return any(each.name is name for each in self._all(Decision))

    def _definitions(self) -> None:
        """Add the definitions, each after those that it reads.

        They come before the other factors, since a sum decides its own states.
        """
        found: dict[int, Definition] = {}

        def claim(definition: Definition) -> None:
            found[self._claim(definition.child)] = definition

        self._each(self._all(Definition), claim)
        inputs = {v: logic.inputs(d.formula, self.variables) for v, d in found.items()}
        self.undefined = set(found)
        self._each((found[v] for v in parents_first(inputs, self._report_cycle)), self._definition)

    def _definition(self, statement: Definition) -> None:
        name, formula = statement
        if self._are_defined(logic.inputs(formula, self.variables)):
            child = self.variables.numbers[name.text]
            formula = with_numbers(formula, self.variables)
            definition = Definition(name, formula)
            gate, domain = logic.define(definition, self.variables, self.declared[name.text])
            self.cpds[child], self.variables.domains[child] = gate, domain
            self.formulas[id(gate)] = formula
            self.undefined.discard(child)

    def _are_defined(self, variables: Iterable[int]) -> bool:
        """Return whether none of the variables is still waiting for its definition."""
        return self.undefined.isdisjoint(variables)

    def _constraint(self, formula: Formula) -> None:
        if not self.undefined or self._are_defined(logic.inputs(formula, self.variables)):
            formula = with_numbers(formula, self.variables)
            gate = constraint(Interpreter(self.variables).test(formula))
            self.other_factors.append(gate)
            self.formulas[id(gate)] = formula

    def _conditional(self, statement: Conditional) -> None:
        """Add a table or noisy-OR. If a parent is at fault, still check the rows' numbers."""
        name, words, body, rounded = statement
        child, parents = self._claim(name), self._scope(words)
        if parents is None:
            if isinstance(body, list):
                reader = TableReader(self.variables, (), child, self._report)
                fixed = [row for row in body if not isinstance(row.value, Computed)]
                if fixed:
                    reader.values(fixed, np.array(0), rounded=rounded)
            return
        self.cpds[child] = Table((*parents, child), None, child)
        if body is None or child in parents or not self._are_defined(parents):
            return
        if isinstance(body, Word):
            self.cpds[child] = self.ties.use(body, parents, child)
        elif isinstance(body, Causes | Levels):
            self.cpds[child], is_rounded = noisy.factor_of(body, (*parents, child), self.variables)
            self.parts.is_rounded |= is_rounded
        else:
            self.cpds[child] = self.parts.table(
                self.variables, name, parents, child, body, rounded=rounded
            )
            if isinstance(body, Whole) and body.as_written:
                self.as_written.add(child)

    def _potential(self, statement: Potential) -> None:
        scope = self._scope(statement.scope, of_a_factor=True)
        if scope is None or not self._are_defined(scope):
            return
        first, body = statement.scope[0], statement.body
        if body is None:
            self.other_factors.append(Table(scope, None))
        elif isinstance(body, Word):
            self.other_factors.append(self.ties.use(body, scope, None))
        else:
            self.other_factors.append(self.parts.table(self.variables, first, scope, None, body))

    def _require_form_of_diagram(self) -> None:
        """Stop at what no influence diagram may have, since other faults would follow from it."""
        states = {state for domain in self.declared.values() if domain for state in domain.names}
        faults = list(decisions.faults_of_form(self.statements, states))
        for fault in faults:
            self._report(fault)
        if faults:
            raise Errors(self._sorted_problems())

    def _decision(self, statement: Decision) -> None:
        variable = self._claim(statement.name)
        self.decisions[variable] = None
        if (known := self._scope(statement.known, of_a_factor=True)) is not None:
            self.cpds[variable] = Table((*known, variable), None, variable)

    def _utility(self, statement: Utility) -> None:
        name, words, body = statement
        variable, scope = self._claim(name), self._scope(words, of_a_factor=True)
        self.utilities.add(variable)
        if scope is None:
            return
        self.cpds[variable] = Table((*scope, variable), None, variable)
        rows = self.ties.rows_for_utility(body) if isinstance(body, Word) else body
        if rows is None or not self._are_defined(scope):
            return
        scope, values, _ = self.parts.table(
            self.variables, name, scope, None, rows, is_utility=True
        )
        if values is not None and not self.problems:
            cells = UtilityCells(values)
            self.cpds[variable] = Table((*scope, variable), cells, variable)
            self.variables.domains[variable] = cells.domain

    def _decisions_in_order(self) -> tuple[int, ...]:
        if not self.decisions:
            return ()
        parents = {variable: cpd.scope[:-1] for variable, cpd in self.cpds.items()}
        return decisions.in_order(list(self.decisions), parents)

    def _clauses(self, statement: Clauses) -> None:
        """Add a factor for each clause and each pair of weights of a DIMACS formula."""
        numbers = [0]  # the literal of the graph for each variable of the formula
        for word in statement.names:
            if word is None:
                self.hidden += 1
                numbers.append(len(self.variables) + self.hidden)
                continue
            variable = self.variables.numbers[word.text]
            if self.variables.domains[variable].true != 0:
                message = f"{quote(word.text)} is in the clauses, so its states must stay T and F."
                raise Error(message)
            numbers.append(variable + 1)
        # Negative indices count from the end, so this makes numbers[-x] equal to -numbers[x].
        numbers += [-number for number in reversed(numbers[1:])]
        self.other_factors += (Clause(tuple([numbers[x] for x in c])) for c in statement.clauses)
        for number, pair in statement.weights.items():
            self.other_factors.append(Table((numbers[number] - 1,), Cells(np.array(pair))))
            if min(pair) < 0:
                self.is_signed = True
        if statement.multiplier != 1:
            self.other_factors.append(Table((), Cells(np.array(statement.multiplier))))
            self.is_signed |= statement.multiplier < 0

    def _arcs(self, arcs: list[Arc], bidirected: list[Bidirected]) -> None:
        """Give unknown tables to the variables that have only arcs, and check the other arcs."""
        numbers = self.variables.numbers
        parents: dict[int, dict[int, None]] = {}
        for parent, child in arcs:
            tail, head = numbers[parent.text], numbers[child.text]
            parents.setdefault(tail, {})
            parents.setdefault(head, {})[tail] = None
            is_given = head not in self.cpds or tail in self.cpds[head].scope[:-1]
            if not is_given and head in self.decisions:  # An arc into a decision informs it.
                self.cpds[head] = Table((*self.cpds[head].scope[:-1], tail, head), None, head)
            elif not is_given and tail not in self.parts.constants:
                shown = self.variables.shown
                given = ", ".join(map(shown, (*self.cpds[head].scope[:-1], tail)))
                table = f"P({shown(head)} | {given}) = ? leaves it to be learned"
                if head in self.utilities:
                    table = f"utility {shown(head)}({given}) = …"
                message = (
                    f"the table of {shown(head)} has no parent {shown(tail)}. Remove this arc, or "
                    f"give a new table: {table}."
                )
                self._report(Mismatch(message, parent.place))
        for parent, child in (*arcs, *bidirected):
            for name in (child, parent):
                if (variable := numbers[name.text]) not in self.table_names:
                    self.table_names[variable] = name
                    self.cpds[variable] = Table(
                        (*parents.get(variable, ()), variable), None, variable
                    )

    def _looks(self) -> Looks:
        """Check the styles and layouts against the variables and arcs, and merge them."""
        if not self.looks:
            return Looks()
        if not self.declared and all(isinstance(each, Loop) for each in self.statements):
            self._report(Mismatch("this labels a plate, but the model has no variables. Add some."))
        # A table with a fault may have lost its arcs, so they cannot be checked then.
        factors = None if self.problems else [*self.cpds.values(), *self.other_factors]
        return LooksBuilder(self.variables, factors, self._report, self.new).build(self.looks)

    def _report_cycle(self, cycle: list[int]) -> None:
        names = [self.variables.shown(variable) for variable in cycle]
        if found := decisions.foresight(names, set(map(self.variables.shown, self.decisions))):
            self._report(Error(found[1], self.table_names[cycle[names.index(found[0])]].place))
            return
        if len(names) > 40:
            names[20:-20] = ["…"]
        message = f"the arcs form a cycle: {' → '.join(names)}. Remove or reverse one of them."
        self._report(Error(message, self.table_names[cycle[0]].place))

    def _states_as_variables(self) -> Iterator[Mismatch]:
        """Yield a doubt about P(s0) = 0.65, if s0 is a state of a variable with no table."""
        whole = {s.child.text for s in self._all(Conditional) if not isinstance(s.body, Entries)}
        whole.update(definition.child.text for definition in self._all(Definition))
        whole.update(decision.name.text for decision in self._all(Decision))
        if others := {n: d for n, d in self.declared.items() if d is not None and n not in whole}:
            tables = (s for s in self.new or self.statements if isinstance(s, Conditional))
            booleans = [s for s in tables if self.declared[s.child.text] is None]
            yield from states_as_variables(booleans, others)

    def _add_unknown_tables(self) -> None:
        """Give an unknown table to each variable that has none and is in no other factor.

        Only a model with P(…) or arcs needs them. In any other, such a variable is free.
        """
        if not all(isinstance(factor, Gate) for factor in self.cpds.values()):
            in_factors = {variable for factor in self.other_factors for variable in factor.scope}
            for variable in range(len(self.variables)):
                if variable not in self.cpds and variable not in in_factors:
                    self.cpds[variable] = Table((variable,), None, variable)
