"""Statements of independence, and the verdicts on them."""

from dataclasses import dataclass
from typing import Any, Literal

from pgm.language.names import quote
from pgm.results import html
from pgm.results.display import Result
from pgm.storage.tags import tagged
from pgm.text.symbols import printing

Kind = Literal["structural", "accidental", "context-specific", "dependent", "connected"]


@tagged("Independence")
@dataclass(frozen=True, repr=False)
class Independence(Result):
    """The statement of conditional independence left ⊥ right | given.

    `Model.independencies` makes these. The text of one is a query, which `Model.ask` accepts.

    Attributes
    ----------
    left, right : tuple of str
        The two sets of variables that are independent of each other.
    given : tuple of str
        The variables that are conditioned on. There may be none.

    Examples
    --------
    >>> import pgm
    >>> robot = pgm.load("rusty_robot")
    >>> statement = robot.independencies()[-1]
    >>> statement
    Rusty ⊥ Rains, Outside | Metal, Wet
    >>> statement.given
    ('Metal', 'Wet')
    >>> robot.ask(str(statement)).kind
    'structural'
    """

    left: tuple[str, ...]
    right: tuple[str, ...]
    given: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        """Return a dictionary with the keys `left`, `right` and `given`."""
        return {"left": list(self.left), "right": list(self.right), "given": list(self.given)}

    @printing
    def __str__(self) -> str:
        left, right, given = (", ".join(map(quote, p)) for p in (self.left, self.right, self.given))
        return f"{left} ⊥ {right}" + (f" | {given}" if given else "")


@tagged("Verdict")
@dataclass(frozen=True, repr=False)
class Verdict(Result):
    """The answer to a query X ⊥ Y | Z, which is true if the independence is known to hold.

    Attributes
    ----------
    query : str
        The query as it was understood.
    kind : str
        One of five words. The first three make the verdict true.

        - "structural": the graph separates the variables, so it holds whatever the numbers.
        - "accidental": the graph does not, but with these numbers it holds in every context.
        - "context-specific": it holds for the states given, and fails for some others.
        - "dependent": it fails.
        - "connected": the graph does not separate them, and the numbers are absent or too costly
          to test.
    path : tuple of str
        The variables along a shortest active path. It is empty if there is no such path.
    reason : str
        The explanation in words, which is what the verdict prints.
    tolerance : float or None
        If floats found the independence, the relative difference that was taken for none.

    Examples
    --------
    >>> import pgm
    >>> robot = pgm.load("rusty_robot")
    >>> bool(robot.ask("Rains ⊥ Outside"))
    True
    >>> verdict = robot.ask("Rains ⊥ Outside | Wet")
    >>> verdict.kind, verdict.path
    ('dependent', ('Rains', 'Wet', 'Outside'))
    """

    query: str
    kind: Kind
    path: tuple[str, ...]
    """The variables along a shortest active path; empty if there is none."""
    reason: str
    tolerance: float | None = None
    """The relative difference that was taken for none, if floats found the independence."""

    def __bool__(self) -> bool:
        return self.kind not in ("dependent", "connected")

    def to_json(self) -> dict[str, Any]:
        """Return a dictionary with a key for each attribute, and the key `independent`."""
        return {
            "query": self.query,
            "kind": self.kind,
            "independent": None if self.kind == "connected" else bool(self),
            "path": list(self.path),
            "reason": self.reason,
            "tolerance": self.tolerance,
        }

    @printing
    def __str__(self) -> str:
        return self.reason

    def _repr_html_(self) -> str:
        heading = f"<p><b>{html.text(self.query)}</b>: <i>{self.kind}</i></p>"
        return heading + "".join(map(html.paragraph, self.reason.split("\n")))
