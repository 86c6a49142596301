"""A triangulation as scenes: the moral graph with its fill-in, and the junction tree."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import combinations

from pgm.drawing.scenes import captions, cards
from pgm.drawing.scenes.appearance import PAINTS, SEPARATOR
from pgm.drawing.scenes.cliques import Shorthand
from pgm.drawing.scenes.content import Swatch, Text, stack
from pgm.drawing.scenes.models import ModelPicture
from pgm.drawing.scenes.scene import (
    Arrow,
    Edge,
    Emphasis,
    Node,
    Scene,
    Stroke,
    require_drawable,
    variable_id,
)
from pgm.drawing.scenes.themes import BODY, NAME
from pgm.graphs.junction_trees import CliqueTree
from pgm.graphs.triangulation import Link
from pgm.inference.conditions import variables_in
from pgm.networks.network import Network
from pgm.text.errors import plural

_MAX_NUMBERED = 30
"""The most variables that each get a note of their place in the order."""
_INSTEAD = "For the cliques in words, use explain --messages."


def moral_scene(picture: ModelPicture, tree: CliqueTree, fill_in: Iterable[Link] = ()) -> Scene:
    """Return the moral graph, with any links that the question needs, and these of the fill-in."""
    scene = picture.scene()
    drawn = {frozenset((edge.tail, edge.head)) for edge in scene.edges}

    def add(links: Iterable[Link], stroke: Stroke, meaning: str, sample: Text) -> None:
        for ends in ((variable_id(one), variable_id(other)) for one, other in links):
            if frozenset(ends) not in drawn:
                drawn.add(frozenset(ends))
                scene.edges.append(Edge(*ends, False, stroke))
                scene.legend[meaning] = sample

    extra = tree.triangulation.scopes[len(picture.network.graph.factors) :]
    needed = (link for scope in extra for link in combinations(scope, 2))
    add(needed, "needed", "joined for the question", Text("—", NAME, "accent", "bold"))
    add(fill_in, "fill-in", "fill-in", Text("· · · ·", BODY, "active", "bold"))
    require_drawable(len(scene.nodes), len(scene.edges), _INSTEAD)
    return scene


def induced_scene(picture: ModelPicture, tree: CliqueTree) -> Scene:
    """Return the moral graph with all of the fill-in, and each variable's place in the order."""
    triangulation = tree.triangulation
    fill_in = [link for links in triangulation.fill_in.values() for link in links]
    scene = moral_scene(picture, tree, fill_in)
    if len(triangulation.order) <= _MAX_NUMBERED:
        for place, key in enumerate(map(variable_id, triangulation.order), 1):
            note = stack(Text(str(place), BODY, "active_text", "bold"), scene.nodes[key].note)
            scene.nodes[key] = scene.nodes[key]._replace(note=note)
        scene.legend["place in the order"] = Text("1", BODY, "active_text", "bold")
    added = plural(len(fill_in), "link") if fill_in else "no link"
    _describe(scene, picture, f"This order adds {added}, and its width is {triangulation.width}")
    return scene


def junction_scene(picture: ModelPicture, tree: CliqueTree, *, has_key: bool) -> Scene:
    """Return the junction tree, with every message numbered in the order in which it is sent."""
    request = picture.request
    known = [*variables_in(request.given), *request.observed]
    drawn = TreePicture(picture.network, tree, known, has_key=has_key)
    scene = drawn.scene(range(len(tree.schedule)))
    if half := len(tree.parents):
        sent = f"{plural(half, 'message')} towards the root and {half:,} back give every marginal"
    else:
        sent = "One clique holds every variable, so no message is sent"
    _describe(scene, picture, f"{sent}. The width is {tree.triangulation.width}")
    return scene


def _describe(scene: Scene, picture: ModelPicture, words: str) -> None:
    if given := picture.request.given:
        words = f"{captions.evidence(picture.engine, given, False)}. {words}"
    scene.subtitle = captions.subtitle(words)


class TreePicture:
    """The nodes of a junction tree, from which a scene is made for any stage of its messages.

    The smallest clique of each `known` variable is shaded. With `symbols`, each clique shows that
    of its potential. Initials stand for the names only if the picture `has_key` to them.
    """

    def __init__(
        self,
        network: Network,
        tree: CliqueTree,
        known: Iterable[int],
        symbols: Sequence[str] = (),
        *,
        has_key: bool,
    ) -> None:
        require_drawable(2 * len(tree.cliques) - 1, 2 * len(tree.parents), _INSTEAD)
        self.tree, self.shaded = tree, {tree.home([variable]) for variable in known}
        self.shorthand = Shorthand(network, may_shorten=has_key and len(tree.cliques) > 2)
        self.nodes: dict[str, Node] = {}
        lines = [self.shorthand.lines(clique, NAME) for clique in tree.cliques]
        is_oval = all(len(own) == 1 for own in lines)  # An oval wastes room around several lines.
        for at, (clique, own) in enumerate(zip(tree.cliques, lines, strict=True)):
            self.nodes[f"c{at}"] = Node(
                "clique",
                stack(*own, cards.aside(symbols[at], BODY) if symbols else None),
                "observed" if at in self.shaded else "plain",
                "ellipse" if is_oval else "box",
                ", ".join(network.variables.names[variable] for variable in clique),
                is_root=at == tree.root and bool(tree.parents),
            )
        for at, parent in enumerate(tree.parents):
            shared = stack(*self.shorthand.lines(tree.separator(at, parent), BODY + 1))
            self.nodes[f"s{at}"] = Node("separator", shared, shape="square")
        self.is_root_named = 0 < len(tree.neighbours[tree.root]) < 4
        """Whether the root has a free side, for the word that says what it is."""
        if self.is_root_named:
            root = self.nodes[f"c{tree.root}"]
            self.nodes[f"c{tree.root}"] = root._replace(note=cards.aside("root", BODY))

    def scene(self, bold: Collection[int], faint: Collection[int] = ()) -> Scene:
        """Return the tree with arrows for some messages, by their positions in the schedule."""
        tree = self.tree
        scene = Scene(dict(self.nodes), root=f"c{tree.root}", footer=self.shorthand.key())
        for at, parent in enumerate(tree.parents):
            scene.edges += Edge(f"c{at}", f"s{at}", False), Edge(f"s{at}", f"c{parent}", False)
        scene.arrows = [self._arrow(at, is_faint=at in faint) for at in (*faint, *bold)]
        self._add_legend(scene)
        return scene

    def _arrow(self, at: int, *, is_faint: bool) -> Arrow:
        sender, receiver = self.tree.schedule[at]
        child, is_outward = min(sender, receiver), receiver < sender
        stroke: Stroke = "distribute" if is_outward else "collect"
        ink = "edge" if is_faint else "accent" if is_outward else "active_text"
        number = Text(str(at + 1), BODY, ink, "regular" if is_faint else "bold")
        return Arrow(f"s{child}", f"c{child}", is_outward, "faint" if is_faint else stroke, number)

    def _add_legend(self, scene: Scene) -> None:
        half, clique = len(self.tree.parents), Swatch(24, 13, "page", "ink", is_round=True)
        scene.legend["clique"] = clique
        if half and not self.is_root_named:
            scene.legend["root"] = replace(clique, is_bold=True)
        if self.shaded:
            scene.legend["has evidence"] = replace(clique, fill=PAINTS["observed"].fill)
        if half:
            scene.legend["separator"] = Swatch(18, 13, SEPARATOR.fill, SEPARATOR.outline)
            scene.legend[f"collect, {_span(1, half)}"] = Text("—→", BODY, "active", "bold")
            back = f"distribute, {_span(half + 1, 2 * half)}"
            scene.legend[back] = Text("– –→", BODY, "accent", "bold")


def emphasise(scene: Scene, key: str, emphasis: Emphasis) -> None:
    scene.nodes[key] = scene.nodes[key]._replace(emphasis=emphasis)


def _span(first: int, last: int) -> str:
    return f"{first} to {last}" if first < last else str(first)
