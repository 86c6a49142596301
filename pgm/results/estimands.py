"""What the graph says of an effect: its formula, and whether a set serves to adjust for."""

from dataclasses import dataclass, field
from typing import Any

from pgm.results import html
from pgm.results.display import Result
from pgm.storage.tags import tagged
from pgm.text.symbols import printing

_MAX_PRINTED = 2000
"""The most characters of a formula that are printed."""


@tagged("Estimand")
@dataclass(frozen=True, repr=False)
class Estimand(Result):
    r"""An effect as a formula in what can be observed. It is true if there is such a formula.

    `Model.identify` makes one.

    Attributes
    ----------
    query : str
        The effect, for any states of its variables.
    method : str or None
        "no effect", "no confounding", "back door", "front door" or "do-calculus". It is None if
        the effect is not identifiable.
    formula : str or None
        What the effect equals. It is None if there is no formula, or only one too long to write.
    variables : tuple of str
        The back door's adjustment set, the front door's mediators, or the hedge in the way.
    reason : str
        The explanation in words.

    Examples
    --------
    >>> import pgm
    >>> estimand = pgm.parse("arcs X <- Z -> Y, X -> Y").identify("P(Y | do(X))")
    >>> bool(estimand), estimand.method, estimand.formula
    (True, 'back door', 'Σ_z P(y | x, z) P(z)')
    >>> print(estimand.to_latex())
    P(y \mid \mathrm{do}(x)) = \sum_{z} P(y \mid x, z) \, P(z)
    """

    query: str
    method: str | None
    formula: str | None
    variables: tuple[str, ...]
    reason: str
    _latex: str = field(compare=False)
    _advice: str = field(default="", compare=False)  # what to try next

    @property
    def identifiable(self) -> bool:
        """Whether the observed distribution fixes the effect, in every model with this graph."""
        return self.method is not None

    def __bool__(self) -> bool:
        return self.identifiable

    def to_latex(self) -> str:
        """Return the equation for LaTeX with amsmath, without dollar signs."""
        verdict = "is identifiable" if self else "is not identifiable"
        return self._latex if self.formula else rf"{self._latex} \text{{ {verdict}}}"

    def to_json(self) -> dict[str, Any]:
        """Return a dictionary with a key for each attribute, `identifiable` and `latex`."""
        return {
            "query": self.query,
            "identifiable": self.identifiable,
            "method": self.method,
            "formula": self.formula,
            "variables": list(self.variables),
            "reason": self.reason,
            "latex": self.to_latex(),
        }

    @printing
    def __str__(self) -> str:
        if self.formula is None:
            verdict = f"{self.query} is {'' if self else 'not '}identifiable."
            return "\n".join(filter(None, [verdict, self.reason, self._advice]))
        formula = self.formula
        if len(formula) > _MAX_PRINTED:
            start = formula[:_MAX_PRINTED].rpartition(") ")[0]
            formula = f"{start}) …\nThe formula is cut here. Its JSON and its LaTeX have all of it."
        return f"{self.query} = {formula}\n{self.reason}"


@tagged("Adjustment")
@dataclass(frozen=True, repr=False)
class Adjustment(Result):
    """The verdict on a set of variables. It is true if adjusting for them gives the effect.

    `Model.check_adjustment` makes one.

    Attributes
    ----------
    variables : tuple of str
        The set.
    serves : bool
        The verdict.
    path : tuple of str
        The variables along a shortest path that the set leaves open, if it leaves any.
    forbidden : tuple of str
        Those of its members that are in no set that serves, such as a mediator.
    reason : str
        The explanation in words, which is what it prints.

    Examples
    --------
    >>> import pgm
    >>> verdict = pgm.parse("arcs X <- Z -> Y, X -> Y").check_adjustment("X", "Y", [])
    >>> bool(verdict), verdict.path
    (False, ('X', 'Z', 'Y'))
    """

    variables: tuple[str, ...]
    serves: bool
    path: tuple[str, ...]
    forbidden: tuple[str, ...]
    reason: str

    def __bool__(self) -> bool:
        return self.serves

    def to_json(self) -> dict[str, Any]:
        """Return a dictionary with a key for each attribute."""
        lists = {name: list(getattr(self, name)) for name in ("variables", "path", "forbidden")}
        return {"serves": self.serves, **lists, "reason": self.reason}

    @printing
    def __str__(self) -> str:
        return self.reason

    def _repr_html_(self) -> str:
        return "".join(map(html.paragraph, self.reason.split("\n")))
