"""Choose what a page shows, and lay it out: a card for each variable, with a bar for each state."""

from collections.abc import Sequence
from dataclasses import replace

from pgm.drawing.compose import Composition
from pgm.drawing.layout.figure import Figure, Look
from pgm.drawing.scenes import cards
from pgm.drawing.scenes.content import Bar, Bars, Content, Text, stack
from pgm.drawing.scenes.models import ModelPicture, Request
from pgm.drawing.scenes.scene import Node, Scene, variable_id
from pgm.drawing.scenes.themes import BODY, NAME
from pgm.inference.engine import Engine
from pgm.results.tables import Marginals
from pgm.text.errors import TooLarge

MAX_STATES = 10_000
"""The most states that a page may show, each of which is a button."""
ROW = 22
"""The height of a state's row, which leaves a finger more room than a still picture's would."""

_WIDEST_FIGURE = Text("<0.001", face="bold")
_MAX_TURNED = 120
"""The most nodes that get a second layout, for an upright screen. More are zoomed into anyway."""


class Board:
    """The scene of a page, with the variable or the factor that each of its nodes stands for."""

    def __init__(self, engine: Engine, request: Request, posteriors: Marginals) -> None:
        self.network, self.posteriors = engine.network, posteriors
        picture = ModelPicture(engine, request)
        plain = picture.scene()
        self._dresser = picture.dresser
        self.variables = {
            variable_id(variable): variable
            for variable in picture.shown
            if plain.nodes[variable_id(variable)].kind != "dots"
        }
        self.factors = picture.squares
        self._require_few_states()
        self.titles = {variable: self._title(variable) for variable in self.variables.values()}
        nodes = {key: self._node(v, plain.nodes[key]) for key, v in self.variables.items()}
        self.scene: Scene = replace(
            plain, nodes=plain.nodes | nodes, legend={}, subtitle=None, panel=None, footer=None
        )

    def _require_few_states(self) -> None:
        clickable = set(self.variables.values()) - self.network.utilities
        count = sum(self.network.graph.sizes[variable] for variable in clickable)
        if count > MAX_STATES:
            raise TooLarge(
                f"this page would have {count:,} states to click, and the limit is {MAX_STATES:,}. "
                "Show one neighbourhood, with --around VAR."
            )

    def _title(self, variable: int) -> Content:
        """Return what a node is called. Even one with an empty label needs something to click."""
        title = self._dresser.title(variable, "ink", "bold")
        return title or Text(self._dresser.name(variable), NAME, face="bold")

    def _node(self, variable: int, plain: Node) -> Node:
        """Return a node with room for whatever numbers the clicks may bring."""
        names, title = self.network.variables, self.titles[variable]
        if variable in self.network.utilities:
            # An expectation has more digits than the round values between which it lies.
            amounts = (cards.amount(float(value) * 1.0001) for value in names.values(variable))
            widest = Text(max(amounts, key=len), face="bold")
            return plain._replace(content=stack(title, widest), shape="diamond", emphasis="plain")
        states = names.domains[variable].names
        rows = (Bar(cards.aside(state, BODY), _WIDEST_FIGURE, 0, None) for state in states)
        card = self._dresser.card(variable, "plain", [], None)
        note = card.note if plain.shape == "dot" else plain.note  # A dot's note is its label.
        content = stack(title, Bars(tuple(rows), "accent", ROW), gap=2)
        return card._replace(content=content, note=note)

    def figures(self, look: Look) -> Sequence[Figure]:
        """Return a layout for a wide screen, and one for an upright screen if there is a choice."""
        scene, look = self.scene, look._replace(slide=False)
        looks = [look]
        if not (look.direction or scene.by_hand or len(scene.nodes) > _MAX_TURNED):
            looks.append(look._replace(is_upright=True, direction="down" if scene.cells else None))
        return [Composition([scene], each).figures[0] for each in looks]
