"""The result of `explain`, which holds the working as a document."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import deepcopy
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from pgm.explanations.document import Block, as_html, as_markdown, as_text
from pgm.explanations.latex import as_latex
from pgm.inference.answer import Question
from pgm.inference.engine import Engine
from pgm.results.equality import ComparedByValue
from pgm.storage.tags import tagged
from pgm.text.symbols import printing

if TYPE_CHECKING:
    from pgm.explanations.decisions import BackwardInduction
    from pgm.explanations.forward import ForwardPass
    from pgm.explanations.messages.working import MessagePassing
    from pgm.explanations.working import Working

AnyWorking: TypeAlias = "Working | ForwardPass | BackwardInduction | MessagePassing"


@tagged("Recipe")
class Recipe(NamedTuple):
    """All that it takes to do the same working again, which is what a pickle keeps of it."""

    question: Question
    order: Sequence[int]
    separate: Sequence[int]  # the variables that must each have a step of their own
    exact: bool
    keep_barren: bool = False
    merge_last_sums: bool = True  # Pickles without this field are of workings that all did.
    steps: Sequence[int] | None = None  # the step of each variable, if this is a forward pass
    is_of_policy: bool = False
    is_of_messages: bool = False


@tagged("Explanation")
class Explanation(ComparedByValue):
    """The working of a query by variable elimination or by messages, which prints as text.

    Make one with `pgm.explain`. Pass it to `pgm.draw` for a picture of each step.

    Examples
    --------
    >>> import pgm
    >>> working = pgm.explain(pgm.load("rusty_robot"), "P(Rains | Wet=F)")
    >>> print(working.to_json()["algebra"][-1])
    = P(Rains) Σ_Outside P(Outside) P(Wet=F | Rains, Outside) / P(Wet=F)
    """

    def __init__(self, recipe: Recipe, blocks: Sequence[Block], data: dict[str, Any]) -> None:
        self._recipe = recipe
        self._blocks = blocks
        self._data = data

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self._recipe, self._blocks, self._data

    def _words(self) -> tuple[Any, ...]:
        return (as_text(self._blocks),)

    def _numbers(self) -> list[Any]:
        return [self._data]  # The textbook's arithmetic rounds in the same way every time.

    @cached_property
    def _working(self) -> AnyWorking:
        from pgm.explanations.decisions import BackwardInduction
        from pgm.explanations.forward import ForwardPass
        from pgm.explanations.messages.working import MessagePassing
        from pgm.explanations.working import Working

        recipe = self._recipe
        if recipe.is_of_messages:
            engine = Engine(recipe.question.network)
            return MessagePassing(engine, recipe.question, recipe.order, exact=recipe.exact)
        if recipe.is_of_policy:
            engine = Engine(recipe.question.network)
            return BackwardInduction(engine, recipe.question, exact=recipe.exact)
        if recipe.steps is not None:
            engine = Engine(recipe.question.network)
            return ForwardPass(engine, recipe.question, recipe.steps, exact=recipe.exact)
        return Working(
            Engine(recipe.question.network),
            recipe.question,
            recipe.separate,
            exact=recipe.exact,
            order=recipe.order,
            keep_barren=recipe.keep_barren,
            merge_last_sums=recipe.merge_last_sums,
        )

    def to_json(self) -> dict[str, Any]:
        """Return the dictionary that `explain --json` prints.

        Examples
        --------
        >>> import pgm
        >>> working = pgm.explain(pgm.load("rusty_robot"), "P(Rains | Wet=F)")
        >>> [step["sum_out"] for step in working.to_json()["steps"]]
        [['Outside']]
        """
        return deepcopy(self._data)

    def to_markdown(self) -> str:
        """Return the working as Markdown.

        Examples
        --------
        >>> import pgm
        >>> working = pgm.explain(pgm.load("rusty_robot"), "P(Rains | Wet=F)")
        >>> working.to_markdown().splitlines()[0]
        '### The algebra'
        """
        return as_markdown(self._blocks)

    def to_latex(self) -> str:
        r"""Return the working as a whole LaTeX document.

        Examples
        --------
        >>> import pgm
        >>> working = pgm.explain(pgm.load("rusty_robot"), "P(Rains | Wet=F)")
        >>> print(working.to_latex().splitlines()[0])
        \documentclass{article}
        """
        return as_latex(self._blocks)

    @printing
    def __str__(self) -> str:
        return as_text(self._blocks)

    def _repr_html_(self) -> str:
        return as_html(self._blocks)


def explanation_of(working: Working) -> Explanation:
    recipe = Recipe(
        working.question,
        working.work.order,
        working.first,
        working.exact,
        working.keep_barren,
        working.merge_last_sums,
    )
    return _explanation(recipe, working, working.blocks())


def explanation_of_pass(working: ForwardPass) -> Explanation:
    recipe = Recipe(working.question, (), (), working.exact, steps=working.step_of)
    return _explanation(recipe, working, working.blocks())


def explanation_of_policy(engine: Engine, question: Question, *, exact: bool) -> Explanation:
    from pgm.explanations.decisions import BackwardInduction

    recipe = Recipe(question, (), (), exact, is_of_policy=True)
    working = BackwardInduction(engine, question, exact=exact)
    return _explanation(recipe, working, working.blocks())


def explanation_of_messages(
    engine: Engine, question: Question, first: Sequence[int], *, exact: bool
) -> Explanation:
    from pgm.explanations.messages.working import MessagePassing
    from pgm.explanations.messages.writing import Writer

    working = MessagePassing(engine, question, first, exact=exact)
    # The whole order is kept, so that the tree stays the same even if the search changes.
    recipe = Recipe(question, working.tree.triangulation.order, (), exact, is_of_messages=True)
    return _explanation(recipe, working, Writer(working).blocks())


def _explanation(recipe: Recipe, working: AnyWorking, blocks: Iterable[Block]) -> Explanation:
    explanation = Explanation(recipe, list(blocks), working.to_json())
    explanation._working = working
    return explanation


def working_of(explanation: Explanation) -> AnyWorking:
    return explanation._working
