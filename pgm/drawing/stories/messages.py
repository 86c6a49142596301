"""Show the working on a junction tree as frames: the graph, the tree, and then each message."""

from collections.abc import Iterator

from pgm.drawing.scenes import captions, cards
from pgm.drawing.scenes.appearance import swatch
from pgm.drawing.scenes.content import Content, Patch, Text, stack
from pgm.drawing.scenes.models import ModelPicture, Request
from pgm.drawing.scenes.scene import Scene, variable_id
from pgm.drawing.scenes.themes import NAME
from pgm.drawing.stories.builds import MAX_STEPS, table_of
from pgm.drawing.stories.junctions import TreePicture, emphasise, induced_scene, moral_scene
from pgm.explanations.arithmetic import Shown, figure
from pgm.explanations.messages.working import MessagePassing
from pgm.explanations.product import Term
from pgm.explanations.working import outcome_of
from pgm.graphs.triangulation import Link
from pgm.inference.conditions import variables_in
from pgm.results.tables import Marginals
from pgm.text.errors import TooLarge, listing, plural

_ONE_BY_ONE = 6  # Up to this many eliminations that add links get a frame each.
_PANEL_WIDTH = 34  # in characters
_MAX_LISTED = 12  # the most potentials that are listed


class MessageBuild:
    """The frames of one working. The graph has one layout in them, and the tree another."""

    def __init__(self, working: MessagePassing, *, has_key: bool) -> None:
        self.working, self.tree, self.passing = working, working.tree, working.passing
        if (count := len(self.passing.messages)) > MAX_STEPS:
            raise TooLarge(
                f"a build may have {MAX_STEPS} messages, and this has {count:,}. Write it as text, "
                "or make the tree alone with draw --graph junction."
            )
        self.names = working.network.variables.names
        known = variables_in(working.question.given)
        symbols = [potential.symbol for potential in self.passing.potentials]
        self.drawn = TreePicture(working.network, self.tree, known, symbols, has_key=has_key)

    def scenes(self) -> Iterator[Scene]:
        """Yield the moral graph, its triangulation, the tree, each message, and the answer."""
        yield self._moralising()
        yield from self._eliminations()
        yield _headed(induced_scene(self._picture(), self.tree), "The triangulated graph")
        yield self._potentials()
        yield from map(self._message, range(len(self.passing.messages)))
        yield self._ending()

    def _picture(self) -> ModelPicture:
        return ModelPicture(self.working.engine, Request(self.working.question.given, "moral"))

    def _moralising(self) -> Scene:
        network = self.working.network
        if any(map(network.parents, network.cpds)):
            rule = "Join the parents of each variable, and drop the arrows"
        else:
            rule = "Join any two variables that share a table"
        return _headed(moral_scene(self._picture(), self.tree), "Moralise", rule)

    def _eliminations(self) -> Iterator[Scene]:
        """Yield a frame for each variable whose elimination adds links, if they are few."""
        triangulation = self.tree.triangulation
        if sum(map(bool, triangulation.fill_in.values())) > _ONE_BY_ONE:
            return
        added: list[Link] = []
        for at, (variable, _, _, neighbours) in enumerate(triangulation.buckets):
            if not (links := triangulation.fill_in[variable]):
                continue
            added += links
            picture, gone = self._picture(), triangulation.order[:at]
            picture.emphases |= {**dict.fromkeys(gone, "gone"), variable: "active"}
            picture.strokes = {frozenset((variable, other)): "active" for other in neighbours}
            scene, ids = moral_scene(picture, self.tree, added), set(map(variable_id, gone))
            scene.edges = [
                edge if ids.isdisjoint(edge[:2]) else edge._replace(stroke="faint")
                for edge in scene.edges
            ]
            if gone:
                scene.legend["eliminated"] = swatch("gone", is_round=scene.is_round)
            joined = listing([self.names[other] for other in sorted(neighbours)], most=5)
            words = f"Joining its neighbours, {joined}, adds {plural(len(links), 'link')}"
            yield _headed(scene, f"Triangulate: eliminate {self.names[variable]}", words)

    def _potentials(self) -> Scene:
        scene, passing = self.drawn.scene(()), self.passing
        lines = [
            Text(cards.brief(line, 2 * _PANEL_WIDTH))
            for own, terms in zip(passing.potentials, passing.assigned, strict=True)
            for line in _in_lines(f"{own.symbol} =", [*map(self._short, terms)] or ["1"])
        ]
        meanings = [f"{t.symbol}: {t.meaning}" for t in passing.product.terms if t.meaning]
        if len(lines) + len(meanings) <= _MAX_LISTED:
            lines += (cards.aside(cards.brief(meaning, _PANEL_WIDTH)) for meaning in meanings)
        if (more := len(lines) - _MAX_LISTED) > 0:
            lines[_MAX_LISTED:] = [cards.aside(f"… {more} more lines")]
        scene.panel = Patch(stack(*lines, gap=3, left=True), padding=8)
        words = "Each table goes to the smallest clique that holds its variables"
        return _headed(scene, "The junction tree", words)

    def _short(self, term: Term) -> str:
        """Return a table's heading with the names that the cliques use, or else its symbol."""
        if term.factor is None or term.factor.child is None:
            return term.symbol
        *parents, child = (self.drawn.shorthand.names[v] for v in term.factor.scope)
        return f"P({child} | {', '.join(parents)})" if parents else f"P({child})"

    def _message(self, at: int) -> Scene:
        sender, receiver, summed, table = self.passing.messages[at]
        scene = self.drawn.scene([at], range(at))
        emphasise(scene, f"c{sender}", "active" if sender < receiver else "focus")
        emphasise(scene, f"s{min(sender, receiver)}", "active" if sender < receiver else "focus")
        if numbers := self.working.numbers:
            shown = numbers.show([table], table.scope)
            accent = "active_text" if sender < receiver else "accent"
            scene.panel = table_of(shown, table.symbol, "panel", accent)
        inputs = [term.symbol for term in self.passing.inputs(sender, receiver)]
        taken = f"{'Multiply' if len(inputs) > 1 else 'Take'} {listing(inputs, most=6)}"
        gone = listing([self.names[variable] for variable in summed], most=4)
        title = f"Message {at + 1}: {'collect' if sender < receiver else 'distribute'}"
        return _headed(scene, title, f"{taken}, and sum out {gone}. That gives {table.symbol}")

    def _ending(self) -> Scene:
        working, scene = self.working, self.drawn.scene(range(len(self.passing.messages)))
        title = "The answer"
        words = "A clique's potential times all its messages gives the marginals of its variables"
        if working.is_query:
            home = self.tree.home(working.asked)
            emphasise(scene, f"c{home}", "focus")
            product = " ".join(term.symbol for term in self.passing.inputs(home))
            words = f"{working.title} is read off the belief {product}"
        elif working.given:
            title += f", given {listing(list(map(str, working.given)), most=3)}"
        scene.panel = self._answer()
        return _headed(scene, title, working.obstacle.rstrip(".") or words)

    def _answer(self) -> Content | None:
        found = self.working.answer
        if isinstance(found, Marginals):
            return self._marginals(found)
        if isinstance(outcome := outcome_of(found, "P"), Shown):
            return table_of(outcome, "P", "accent_tint", "accent")
        return Patch(Text(outcome, NAME, "accent", "bold"), "accent_tint", 12) if outcome else None

    def _marginals(self, found: Marginals) -> Content | None:
        """Return a row for each state of what is not given. A Boolean has one, for being true."""
        variables, rows = self.working.network.variables, []
        for variable in self.working.unobserved:
            domain, values = variables.domains[variable], found[self.names[variable]].values
            for state in range(len(domain)) if domain.true is None else [domain.true]:
                keys = [cards.brief(self.names[variable], 16), cards.brief(domain.names[state], 12)]
                rows.append((keys, [figure(values[state])]))
        return cards.grid(["", ""], ["P"], rows, len(rows), fill="accent_tint") if rows else None


def _in_lines(opening: str, factors: list[str]) -> list[str]:
    """Return a product on as many lines as it takes, with no factor cut in two."""
    lines = [f"{opening} {factors[0]}"]
    for factor in factors[1:]:
        if len(lines[-1]) + len(factor) < _PANEL_WIDTH:
            lines[-1] += f" {factor}"
        else:
            lines.append(f"× {factor}")
    return lines


def _headed(scene: Scene, title: str, subtitle: str = "") -> Scene:
    scene.title = cards.brief(title, 60)
    if subtitle:
        scene.subtitle = captions.subtitle(cards.brief(subtitle, 90))
    return scene
