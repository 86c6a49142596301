"""Distributions, conditional tables and marginals."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pgm.language.names import Variables, quote, quote_state, spell
from pgm.results import html
from pgm.results.display import MAX_ROWS, Result, bar, columns, json_number, show_number
from pgm.results.equality import ComparedByValue
from pgm.text.errors import Error, ImpossibleEvidence, listing, plural
from pgm.text.symbols import for_print, printing
from pgm_solvers.ir.arithmetic import Array, Flags

if TYPE_CHECKING:
    import pandas as pd

MAX_COLUMNS = 12
"""The most states that a conditional table shows side by side."""


class Title(NamedTuple):
    """A query as it was understood. Its parts become text only when it is shown.

    >>> print(Title([Name("Rains")], ["Wet=F"]))
    P(Rains | Wet=F)
    """

    events: Sequence[object]
    given: Sequence[object] = ()

    def __str__(self) -> str:
        events, given = (", ".join(map(str, part)) for part in self)
        return f"P({events} | {given})" if given else f"P({events})"


class Name(NamedTuple):
    """A variable's name in a title. It is quoted, if it needs to be, only when it is shown."""

    text: str

    def __str__(self) -> str:
        return quote(self.text)


class Table(ComparedByValue):
    """A probability for each configuration of some variables.

    `Model.query`, `Model.table` and `Model.ask` make tables. In a conditional table the
    conditioning variables come first, as they do in a model's rows. A row whose condition is
    impossible is undefined.

    Index a table by a state of each variable, in order or in a mapping by name. A state is a name
    and never a position.

    Attributes
    ----------
    title : str
        The query that the table answers.
    variables : tuple of str
        The variable along each axis.
    states : tuple of tuples of str
        The states along each axis.
    values : numpy.ndarray
        The entries, as a read-only array of floats or Fractions. Undefined rows are masked.

    Examples
    --------
    >>> import pgm
    >>> table = pgm.load("rusty_robot").query("Metal", "Outside", exact=True)
    >>> table.variables, table.values.shape
    (('Metal', 'Outside'), (2, 2))
    >>> table["T", "F"]
    Fraction(18, 25)
    >>> table[{"Outside": False, "Metal": True}]
    Fraction(18, 25)
    """

    __slots__ = ("_conditions", "_names", "_scope", "_title", "_undefined", "_values")

    def __init__(
        self,
        title: Title,
        names: Variables,
        scope: Sequence[int],
        values: Array,
        conditions: int = 0,
        undefined: Flags | None = None,
    ) -> None:
        self._title = title
        self._names = names
        self._scope = scope
        self._values = values
        self._conditions = conditions
        self._undefined = undefined  # a flag for each row, or None if every row is defined
        values.setflags(write=False)

    def __reduce__(self) -> tuple[Any, ...]:
        parts = (self._title, self._names, self._scope, self._values, self._conditions)
        return Table, (*parts, self._undefined)

    @property
    def title(self) -> str:
        """The query that the table answers."""
        return str(self._title)

    @property
    def variables(self) -> tuple[str, ...]:
        """The variable along each axis."""
        return tuple(self._names.names[variable] for variable in self._scope)

    @property
    def states(self) -> tuple[tuple[str, ...], ...]:
        """The states along each axis."""
        return tuple(self._names.domains[variable].names for variable in self._scope)

    @property
    def values(self) -> Array:
        """A read-only array of floats or Fractions; a masked one, if any row is undefined."""
        values = self._values.view()
        if self._undefined is None:
            return values
        rows = self._undefined.reshape(self._undefined.shape + (1,) * self._events)
        return np.ma.MaskedArray(values, np.broadcast_to(rows, values.shape))

    @property
    def _events(self) -> int:
        """The number of variables before the bar."""
        return len(self._scope) - self._conditions

    def __getitem__(self, key: object) -> Any:
        """Return the entry for a state of each variable, given in order or in a mapping by name."""
        if isinstance(key, Mapping) and set(key) == set(self.variables):
            key = tuple(key[name] for name in self.variables)
        states = key if isinstance(key, tuple) else (key,)
        if len(states) != len(self._scope) or isinstance(key, Mapping):
            raise Error(f"this table takes one state for each of {listing(self.variables)}.")
        index = tuple(map(self._names.state, self._scope, map(spell, states)))
        if self._undefined is not None and self._undefined[index[: self._conditions]]:
            row = list(map(self._names.equation, self._scope, index[: self._conditions]))
            raise ImpossibleEvidence(
                f"the row for {listing(row)} is undefined: it is impossible.", row
            )
        return self._values.item(index)

    # Without this Python would iterate by index, and a state is never an index.
    __iter__ = None

    def _words(self) -> tuple[Any, ...]:
        is_exact = isinstance(self._values.item(0), Fraction)
        return self.title, self.variables, self.states, self._conditions, is_exact

    def _numbers(self) -> list[Any]:
        return list(self.values.ravel().tolist())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if self._undefined is not None:
            raise Error("this table has undefined rows. Use .values, which masks them.")
        return np.array(self.values, dtype, copy=copy)

    def to_pandas(self) -> pd.Series[Any]:
        """Return the table as a pandas Series that is indexed by states.

        Returns
        -------
        pandas.Series
            The entries, under the table's title. The index has a level for each variable.
            The entries of undefined rows are missing.

        Examples
        --------
        >>> import pgm
        >>> series = pgm.load("rusty_robot").query("Rains", exact=True).to_pandas()
        >>> series.name, series.to_dict()
        ('P(Rains)', {'T': Fraction(7, 10), 'F': Fraction(3, 10)})
        """
        import pandas as pd

        index: pd.Index[Any] = pd.MultiIndex.from_product(self.states, names=self.variables)
        if len(self._scope) == 1:
            index = index.get_level_values(0)
        kind = self._values.dtype
        dtype = "Float64" if self._undefined is not None and kind.kind == "f" else kind
        return pd.Series(self.values.ravel().tolist(), index, dtype, name=str(self._title))

    def to_json(self) -> dict[str, Any]:
        """Return a dictionary with the keys `query`, `variables`, `conditions` and `table`."""
        entries = zip(itertools.product(*self.states), self.values.ravel().tolist(), strict=True)
        return {
            "query": str(self._title),
            "variables": list(self.variables),
            "conditions": list(self.variables[: self._conditions]),
            "table": [{"states": list(states), "p": json_number(p)} for states, p in entries],
        }

    @printing
    def __str__(self) -> str:
        return "\n".join([str(self._title), *self.lines()])

    def _repr_html_(self) -> str:
        rows, note = self._rows()
        heads = 1 if len(self._scope) > 1 or self._conditions else 0
        table = html.table(rows, self.title, heads)
        return table + html.paragraph(note) if note else table

    def lines(self) -> list[str]:
        """Return the lines that are printed under the table's title.

        Returns
        -------
        list of str
            The aligned rows. After 200 rows of numbers, a last line counts the rest.

        Examples
        --------
        >>> import pgm
        >>> for line in pgm.load("rusty_robot").table("Rusty", exact=True).lines():
        ...     print(line)
          Metal  Wet  Rusty=T  Rusty=F
          T      T    4/5      1/5
          T      F    1/10     9/10
          F      T    0        1
          F      F    0        1
        """
        rows, note = self._rows()
        lines = columns(rows)
        if note:
            lines.append(f"  {note}")
        return list(map(for_print, lines))

    def _rows(self) -> tuple[list[list[str]], str]:
        """Return the rows that are shown, and a note of how many are left out, if any are.

        A conditional table of one variable has a column for each of its states, if they are few.
        Any other table has a row for each entry, with a bar.
        """
        across = self._values.shape[-1]
        if not (self._conditions and self._events == 1 and across <= MAX_COLUMNS):
            across = 1
        down = self._scope[: -1 if across > 1 else None]
        domains = [self._names.domains[variable].names for variable in down]
        values = self.values.reshape(-1, across)
        rows = []
        for states, row in zip(
            itertools.product(*domains), values[:MAX_ROWS].tolist(), strict=False
        ):
            cells = ["undefined", *[""] * (across - 1)] if None in row else map(show_number, row)
            picture = bar(row[0]) if across == 1 and None not in row else ""
            rows.append([*map(quote_state, states), *cells, picture])
        if len(self._scope) > 1 or self._conditions:
            heads = [self._names.equation(self._scope[-1], state) for state in range(across)]
            rows.insert(0, [*map(self._names.shown, down), *(heads if across > 1 else [""]), ""])
        omitted = len(values) - MAX_ROWS
        note = f"… and {plural(omitted, 'more row')}" if omitted > 0 else ""
        return rows, note


class Marginals(Result, Mapping[str, Table]):
    """A read-only mapping from each variable's name to its posterior, which is a `Table`.

    `Model.marginals` makes one. The names come in the order of their declaration, and indexing
    by any other name raises `pgm.Error`.

    Attributes
    ----------
    title : str
        The query that the marginals answer, with a dot in the place of the variable.

    Examples
    --------
    >>> import pgm
    >>> marginals = pgm.load("rusty_robot").marginals(given="not Wet", exact=True)
    >>> marginals.title
    'P(· | Wet=F)'
    >>> list(marginals)
    ['Metal', 'Rains', 'Outside', 'Wet', 'Rusty']
    >>> marginals["Rains"]["T"]
    Fraction(259, 394)
    """

    __slots__ = ("_given", "_names", "_values")

    def __init__(self, names: Variables, values: Array, given: Sequence[object]) -> None:
        self._names = names
        self._values = values
        self._given = given
        values.setflags(write=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Marginals, (self._names, self._values, self._given)

    @property
    def title(self) -> str:
        """The query that the marginals answer, with a dot in the place of the variable."""
        return str(Title(["·"], self._given))

    def __getitem__(self, name: str) -> Table:
        # Programs read every table in a loop, so this calls no Python function that it can spare.
        names = self._names
        try:
            variable = names.numbers[name]
        except (KeyError, TypeError):
            held = listing(list(map(quote, names.names)), most=6)
            variable = names.find(name, otherwise=f" These are the marginals of {held}.")
        table: Marginal = Marginal()
        table._all, table._variable = self, variable
        table._values = self._values[names.spans[variable]]
        return table

    def __contains__(self, name: object) -> bool:
        return name in self._names.numbers

    def get(self, name: str, default: Any = None) -> Any:
        """Return a variable's posterior, or a default if there is no such variable.

        Parameters
        ----------
        name : str
            The name of the variable.
        default : object, optional
            What to return if no variable has that name.

        Returns
        -------
        Table or object
            The posterior, or else `default`.

        Examples
        --------
        >>> import pgm
        >>> marginals = pgm.load("rusty_robot").marginals(exact=True)
        >>> marginals.get("Rains")["T"]
        Fraction(7, 10)
        >>> marginals.get("Snows") is None
        True
        """
        return self[name] if name in self else default  # noqa: SIM401 (this is get)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names.names)

    def __len__(self) -> int:
        return len(self._names)

    def to_numpy(self) -> Array:
        """Return every posterior in one flat array.

        Returns
        -------
        numpy.ndarray
            A read-only array of floats or Fractions. The variables come in this mapping's order,
            and the states of each in the order of their declaration.

        Examples
        --------
        >>> import pgm
        >>> pgm.parse("P(A) = 1/4  P(B | A) = T: 1  F: 0").marginals("B").to_numpy()
        array([1., 0., 1., 0.])
        """
        spans = self._names.spans
        return self._values[: spans[-1].stop if spans else 0]

    def _entries(self, variable: int) -> Iterator[tuple[str, Any]]:
        """Return each state of a variable, paired with its probability."""
        values = self._values[self._names.spans[variable]].tolist()
        return zip(self._names.domains[variable].names, values, strict=True)

    def to_json(self) -> dict[str, Any]:
        """Return a dictionary with the keys `given` and `marginals`."""
        marginals = {
            name: {state: json_number(p) for state, p in self._entries(variable)}
            for variable, name in enumerate(self)
        }
        return {"given": list(map(str, self._given)), "marginals": marginals}

    @printing
    def __str__(self) -> str:
        return "\n".join([self.title, *columns(self._rows(len(self)))])

    def _repr_html_(self) -> str:
        omitted = len(self) - MAX_ROWS
        note = html.paragraph(f"… and {plural(omitted, 'more variable')}") if omitted > 0 else ""
        return html.table(self._rows(min(len(self), MAX_ROWS)), self.title) + note

    def _rows(self, count: int) -> list[list[str]]:
        """Return a row for each state of the first `count` variables."""
        return [
            ["" if i else self._names.shown(variable), quote_state(state), show_number(p), bar(p)]
            for variable in range(count)
            for i, (state, p) in enumerate(self._entries(variable))
        ]


def only(marginals: Marginals, variables: Sequence[int]) -> Marginals:
    """Return the marginals of some variables, or of all if none is listed."""
    if not variables:
        return marginals
    names = marginals._names
    values = np.concatenate([marginals._values[names.spans[v]] for v in variables])
    return Marginals(names.subset(variables), values, marginals._given)


class Marginal(Table):
    """One of the marginals. There may be thousands, so its parts are found only when read."""

    __slots__ = ("_all", "_variable")

    _all: Marginals
    _variable: int

    __init__ = object.__init__  # `Marginals` fills in the attributes.

    values = property(
        attrgetter("_values"), doc="A read-only view of its part of all the marginals."
    )

    # These stand in for the other attributes that a Table stores.
    _names = property(lambda self: self._all._names)
    _scope = property(lambda self: (self._variable,))
    _title = property(lambda self: Title([Name(self.variables[0])], self._all._given))
    _conditions, _undefined = 0, None
