"""Show an elimination as frames: each step before and after, with its tables beside the graph."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from pgm.drawing.scenes import captions, cards
from pgm.drawing.scenes.content import Content, Patch, Row, Text, stack
from pgm.drawing.scenes.families import Families
from pgm.drawing.scenes.lattice import Seat, place
from pgm.drawing.scenes.scene import Edge, Emphasis, Scene, Stroke, variable_id
from pgm.drawing.scenes.styling import Dresser, factor_node
from pgm.drawing.scenes.themes import BODY, NAME
from pgm.explanations.arithmetic import Shown, figure
from pgm.explanations.product import Term
from pgm.explanations.working import Working
from pgm.networks.looks import Looks
from pgm.text.errors import Error, TooLarge, listing, plural

MAX_STEPS = 40
_ONE_BY_ONE = 6  # Up to this many sums that are 1 get a frame each.
_SIDE_BY_SIDE = 3  # A product shows at most this many of its tables.


class Build:
    """The frames of one elimination, and the factor graph as it stands between them.

    `live` maps the node of each remaining table to that table, and to the node whose place it has
    taken, if any. `gone` holds the variables that have been summed out.
    """

    def __init__(self, working: Working) -> None:
        self.working, self.work = working, working.work
        if len(self.work.steps) > MAX_STEPS:
            steps = len(self.work.steps)
            raise TooLarge(
                f"a build may have {MAX_STEPS} steps, and this has {steps:,}. Write it as text."
            )
        self.names = working.network.variables.names
        self.one_by_one = len(self.work.sums_to_one) <= _ONE_BY_ONE
        terms = self.work.product.terms if self.one_by_one else self.work.terms
        if not terms:
            raise Error("every table sums to 1, which leaves nothing to draw. Write it as text.")
        self.live: dict[str, tuple[Term, str | None]] = {
            f"f{i}": (t, None) for i, t in enumerate(terms)
        }
        self.variables = sorted({variable for term in terms for variable in term.scope})
        # The tables and the titles use the variables' own names, so the nodes are not restyled.
        self.dresser = Dresser(replace(working.network, looks=Looks()), self.variables)
        self.gone: set[int] = set()
        given = working.numbers.given if working.numbers else []
        self.tables = dict(zip(self.work.terms, given, strict=False))

    def scenes(self) -> Iterator[Scene]:
        """Yield the product, each sum that is 1, each step before and after, and the answer."""
        work, numbers = self.work, self.working.numbers
        left_out = f"{plural(len(work.sums_to_one), 'table')} that sum to 1 are left out"
        opening = self._scene(
            self.working.title, "A product of tables" if self.one_by_one else left_out
        )
        if key := [(term.symbol, term.meaning) for term in work.terms if term.meaning][:12]:
            opening.panel = cards.factor_key(key)
        network, seats = self.working.network, {v: Seat(v) for v in self.variables}
        place(opening, network, Families(network, self.variables), seats)
        yield opening
        shown_sums = work.sums_to_one if self.one_by_one else {}
        for variable, index in shown_sums.items():
            term, name = work.product.terms[index], self.names[variable]
            yield self._scene(
                f"The sum over {name} is 1", f"So {term.label} drops out", [variable], [term]
            )
            self._eliminate([variable], [term])
        for number, (variables, inputs, _, output) in enumerate(work.steps):
            names = listing([self.names[variable] for variable in variables])
            title, count = f"Step {number + 1}: eliminate {names}", plural(len(inputs), "table")
            factors = self._product(inputs)
            before = self._scene(
                title,
                f"{'Multiply' if len(inputs) > 1 else 'Take'} the {count} with {names}",
                variables,
                inputs,
            )
            before.panel = factors
            yield before
            self._eliminate(variables, inputs)
            self.live[f"s{number}"] = output, variable_id(variables[0])
            after = self._scene(title, f"Summing out {names} leaves {output.label}", [], [output])
            if numbers:
                self.tables[output] = numbers.steps[number][1]
                arrow = Text(cards.brief(f"↓  sum out {names}"), BODY + 1, "active_text", "bold")
                after.panel = stack(factors, arrow, self._table(output, "active_tint"), gap=8)
            yield after
        yield self._ending()

    def _eliminate(self, variables: Sequence[int], terms: Sequence[Term]) -> None:
        self.gone.update(variables)
        used = set(terms)
        self.live = {key: entry for key, entry in self.live.items() if entry[0] not in used}

    def _scene(
        self, title: str, subtitle: str, variables: Collection[int] = (), terms: Sequence[Term] = ()
    ) -> Scene:
        """Return the factor graph as it stands, with some variables and tables highlighted."""
        scene = Scene(title=cards.brief(title, 60), crowded=len(self.variables) > 12)
        scene.is_round = self.dresser.is_round
        scene.subtitle = captions.subtitle(cards.brief(subtitle, 90))
        taken, active = {anchor for _, anchor in self.live.values()}, set(terms)
        for v in (v for v in self.variables if variable_id(v) not in taken):
            emphasis: Emphasis = "gone" if v in self.gone else "plain"
            if v in self.work.product.kept:
                emphasis = "asked"
            elif v in variables:
                emphasis = "active"
            scene.nodes[variable_id(v)] = self.dresser.variable(v, emphasis)
        for key, (term, anchor) in self.live.items():
            emphasis = "active" if term in active else "plain"
            scene.nodes[key] = factor_node(term.short, emphasis)._replace(anchor=anchor)
            stroke: Stroke = "active" if term in active else "plain"
            scene.edges += (Edge(variable_id(v), key, False, stroke) for v in term.scope)
        return scene

    def _table(self, term: Term, fill: str) -> Content:
        return table_of(self.tables[term], term.short, fill)

    def _product(self, terms: Sequence[Term]) -> Content | None:
        """Return the tables side by side, with their heads in line and a × between each two."""
        if not self.working.numbers or not terms:
            return None
        factors = [self._table(term, "panel") for term in terms[:_SIDE_BY_SIDE]]
        if left := len(terms) - len(factors):
            factors.append(Patch(cards.aside(f"{left:,} more", BODY)))
        times = stack(Text(" "), cards.aside("×", NAME))
        parts = [part for factor in factors for part in (times, factor)]
        return Row(tuple(parts[1:]), gap=4, align="top")

    def _ending(self) -> Scene:
        working = self.working
        below = working.derivation.denominator
        product = " ".join(term.label for term in self.work.leftovers) or "1"
        quotient = f"{product} / {below}" if below else product
        scene = self._scene("The answer", f"{working.subject} = {quotient}")
        if isinstance(outcome := working.outcome, Shown):
            scene.panel = table_of(outcome, "P", "accent_tint")
        elif outcome:
            words = cards.brief(f"{working.title} = {outcome}", 60)
            scene.panel = Patch(Text(words, NAME, "accent", "bold"), "accent_tint", 12)
        return scene


def table_of(shown: Shown, head: str, fill: str, accent: str = "active_text") -> Content:
    """Return the last of some tables, under this head."""
    rows = zip(shown.states, ([figure(value)] for value in shown.tables[-1][1]), strict=True)
    return cards.grid(shown.variables, [head], rows, shown.cells, accent=accent, fill=fill)
