"""The statements that every reader produces.

They hold what a model file says, with loops unrolled and nothing checked.
"""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from pgm.language.arithmetic import Calculation
from pgm.language.numbers import Written
from pgm.language.styles import ArcStyle, Loop, NodeStyle
from pgm.text.errors import Error, Place
from pgm_solvers.ir.arithmetic import Array

MAX_VARIABLES = 2_000_000
"""The most variables in a model, and the most members of a range or passes of a loop."""
TOO_MANY_VARIABLES = f"a model may have at most {MAX_VARIABLES:,} variables."
MAX_STATES = 1_000_000
"""The most states in a range, or of a defined sum."""
MAX_CELLS = 2**26
"""The most cells in all of a model's tables together."""
MAX_PARENTS = 60
"""The most parents of a table with numbers. NumPy allows 64 axes."""
MAX_PROBLEMS = 100
"""The most faults that are collected before the parser or the builder gives up."""


class Word(NamedTuple):
    """A name. A `literal` is an unquoted numeral, true or false, which cannot be a variable."""

    text: str
    place: Place | None = None
    literal: bool = False


class Operation(NamedTuple):
    """An operator of the formula language, applied to its operands.

    The reader also uses the operator "let", for a word that names a number unless the model has a
    variable or a state of that name. Its operands are the word and the number.
    """

    operator: str
    operands: tuple["Formula", ...]
    place: Place | None = None


Formula: TypeAlias = Word | Operation


class Named(NamedTuple):
    """A value that gives numbers by state. The states that are left out get 0."""

    entries: tuple[tuple[Word, Written], ...]


class Uniform:
    """A value that gives the same number to every state."""


class Distribution(NamedTuple):
    """A value that names a distribution, such as binomial(10, 1/2)."""

    name: str
    arguments: tuple[Fraction, ...]


Expression: TypeAlias = Fraction | Calculation | Formula
"""Arithmetic. A word in it is a variable, and a formula is 1 where it is true and 0 elsewhere."""


class Computed(NamedTuple):
    """A value that differs from case to case, since some of its `terms` use the parents.

    `assemble` makes the value for one case, from what the terms come to in it.
    """

    terms: Sequence[Expression]
    assemble: Callable[[Sequence[Fraction]], "Value"]


Value: TypeAlias = Written | list[Written] | Named | Uniform | Distribution | Computed


class Row(NamedTuple):
    """A value for the parents' states in `labels`.

    A label that is None stands for `*`. If `labels` itself is None, this is the `else` row.
    A row that names its parents, as in Smart=T, has no labels but `tests`, which must all hold.
    """

    labels: Sequence[str | None] | None
    value: Value
    place: Place | None
    places: Sequence[Place] = ()
    """The place of each label and then of the value, where they are known."""
    tests: Sequence[Formula] = ()
    names: Sequence[str] | None = None
    """What the tests and the value call the parents, if passes of a loop share this row."""


def is_one_value(rows: Sequence[Row]) -> bool:
    """Return whether a table's rows are one value, with nothing to say which case it is for."""
    return rows[0].labels is not None and not rows[0].labels and not rows[0].tests


class Whole(NamedTuple):
    """All of a table's numbers, in the order in which the last parent changes fastest."""

    numbers: Array
    place: Place | None
    child_slowest: bool = False
    """Whether the child changes slowest. Otherwise it changes faster than any parent."""
    row_ends: Array | None = None
    """The distance from `place` to the end of each row, where that is known."""
    as_written: bool = False
    """Whether its rows are known to be rounded distributions, which are to keep their sums."""
    is_matrix: bool = False
    """Whether it was typed as a matrix, with nothing but its order to say which row is which."""


class Causes(NamedTuple):
    """A noisy-OR: each cause, its probability, and where that is. The leak is a literal word."""

    entries: Sequence[tuple[Word, Written, Place | None]]
    place: Place | None


class Levels(NamedTuple):
    """A noisy-MAX: each cause, the distribution of the level that it draws, and where that is.

    A cause is a test of one parent, such as Flu=T. The leak's is None.
    """

    entries: Sequence[tuple[Formula | None, Value, Place | None]]
    place: Place | None


class Parameter(NamedTuple):
    """A name that `let` gives to a number. The reader has put that number wherever it is used."""

    name: Word
    value: Written


class SharedTable(NamedTuple):
    """Rows that several tables use by name. The `body` is None if the numbers are unknown."""

    name: Word
    body: list[Row] | Whole | None


class Entry(NamedTuple):
    """A part of a table in a statement of its own, such as P(Wet=T | Rains=T) = 0.9.

    `outcome` is a variable, or a test of it. Each of `given` is likewise a parent, or a test of it.
    """

    outcome: Formula
    given: Sequence[Formula]
    rows: list[Row]


class Entries(NamedTuple):
    """The body of a table that the builder has gathered from its entries."""

    entries: Sequence[Entry]


class Declaration(NamedTuple):
    """A variable and its states, which are None if they are not given."""

    name: Word
    states: Sequence[Word] | None


class Conditional(NamedTuple):
    """A table P(child | parents), whose `body` is None if its numbers are unknown.

    A body that is a `Word` names a shared table. Rows from other tools are `rounded`, so their
    sums may be further from 1.
    """

    child: Word
    parents: Sequence[Word]
    body: list[Row] | Whole | Entries | Causes | Levels | Word | None
    rounded: bool = False


class Potential(NamedTuple):
    """A factor, which gives a weight to each configuration of the variables in its scope.

    A body that is a `Word` names a shared table. One that is None has no numbers yet.
    """

    scope: Sequence[Word]
    body: list[Row] | Whole | Word | None


class Definition(NamedTuple):
    """A variable whose state is the value of a formula or a sum."""

    child: Word
    formula: Formula


class Constraint(NamedTuple):
    """A formula that must be true."""

    formula: Formula


class Arc(NamedTuple):
    """An arc of the graph, which says nothing about the numbers."""

    parent: Word
    child: Word


class Link(NamedTuple):
    """An undirected edge, A -- B, which says nothing about the numbers."""

    first: Word
    second: Word


class Bidirected(NamedTuple):
    """The arc A <-> B, which says that they share a cause that has no name."""

    first: Word
    second: Word


ROLES = ("latent", "inferred")
"""What a variable may be: one that data never show, or one that its tables were fitted without."""


class Role(NamedTuple):
    """One of the `ROLES`, for a variable or for a family by its bare name."""

    name: Word
    role: str


class Decision(NamedTuple):
    """A variable whose state is chosen, with what is known when it is."""

    name: Word
    known: Sequence[Word]


class Utility(NamedTuple):
    """A number of any sign for each configuration of some variables. A model's utilities add up.

    A body that is a `Word` names a shared table. One that is None has no numbers yet.
    """

    name: Word
    scope: Sequence[Word]
    body: list[Row] | Whole | Word | None


class Clauses(NamedTuple):
    """A formula as DIMACS has it. Its variable n is `names[n - 1]`, or hidden if that is None."""

    names: Sequence[Word | None]
    clauses: Sequence[tuple[int, ...]]
    """The literals of each clause. No variable comes twice in one clause."""
    weights: Mapping[int, tuple[Written, Written]]
    """The weights of true and of false, for variables that have names."""
    multiplier: Written = 1.0
    """A constant by which the weight of every solution is multiplied."""


class NodeLook(NamedTuple):
    """What a style or a cell of a layout says of a variable, or of a family by its bare name."""

    name: Word
    style: NodeStyle


class ArcLook(NamedTuple):
    """What a style says of an arc. One that is not `directed` may run either way."""

    tail: Word
    head: Word
    style: ArcStyle
    directed: bool = True


Look: TypeAlias = NodeLook | ArcLook | Loop
"""A statement that bears only on pictures."""


class Recurring(NamedTuple):
    """A name that an open loop, one with no end, indexes by its counter, such as X[t-1].

    The loop's first passes are among the other statements. They have this `place` too.
    """

    family: str
    position: int  # which of its indices is the step, counted from 0
    place: Place | None
    is_in_a_style: bool = False
    usual_last: int | None = None  # the step to which another tool's file is meant to be unrolled


class Fault(NamedTuple):
    """Something that a reader could not make sense of.

    If a whole statement is `lost`, the names that it would have declared may be missing.
    """

    error: Error
    lost: bool = False
    explains: Callable[[Error], bool] | None = None
    """Says whether another error may follow from the loss. Without it, any `Mismatch` may."""


Statement: TypeAlias = (
    Parameter
    | SharedTable
    | Declaration
    | Conditional
    | Entry
    | Definition
    | Potential
    | Constraint
    | Arc
    | Link
    | Bidirected
    | Role
    | Decision
    | Utility
    | Clauses
    | Look
    | Recurring
    | Fault
)
