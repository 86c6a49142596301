"""A model as a scene: its DAG, CPDAG, factor graph or moral graph, with tables or bars."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from pgm.drawing.scenes import captions, cards
from pgm.drawing.scenes.appearance import DECISION, swatch, width_for
from pgm.drawing.scenes.content import Content, Patch, Swatch, Text, stack
from pgm.drawing.scenes.families import Families
from pgm.drawing.scenes.lattice import place
from pgm.drawing.scenes.plates import Folding
from pgm.drawing.scenes.scene import (
    Edge,
    Emphasis,
    Node,
    Scene,
    Stroke,
    require_drawable,
    variable_id,
)
from pgm.drawing.scenes.styling import Dresser, factor_node
from pgm.drawing.scenes.themes import BODY, NAME, SMALL
from pgm.explanations.product import factor_symbols
from pgm.graphs import separators
from pgm.graphs.equivalence import cpdag
from pgm.inference import answer
from pgm.inference.answer import Question
from pgm.inference.conditions import Condition, Observation, Setting
from pgm.inference.engine import Engine
from pgm.language.styles import Label, Mark, NodeStyle
from pgm.networks.network import Network, require_no_bidirected
from pgm.results.cpdags import NO_PROOF
from pgm.results.display import show_alike
from pgm.results.policies import Policy, rules_in_use
from pgm.results.tables import Marginals
from pgm.text.errors import Error, choose
from pgm_solvers.ir.factors import AnyFactor, Table, is_unknown

GRAPHS = ("dag", "factor", "moral", "cpdag")

_FEW = 12
"""The most variables that are drawn at full size, and the most factors that get symbols."""
_MARKED: dict[Mark, Emphasis] = {"exposure": "focus", "outcome": "asked", "adjusted": "observed"}


class Request(NamedTuple):
    """The options that say what a picture of a model shows."""

    given: Sequence[Condition] = ()
    graph: str | None = None
    cpts: bool = False
    posteriors: bool = False
    around: int | None = None
    question: Question | None = None
    observed: Sequence[int] = ()
    """The variables that are shaded, though they have no value."""
    blanket: int | None = None
    plates: bool = False
    dots: Mapping[int, int] = {}
    """The variables that stand for all later steps, each with the one from which it leads on."""
    known: Sequence[Sequence[str]] = ()
    """The arcs that a CPDAG shows as directed on other grounds than the data."""
    strengths: Mapping[frozenset[int], float] = {}
    """The strength of each link that has one, by its two ends."""
    policy: Policy | None = None
    """The rules that go beside the decisions."""


def _has_only_links(network: Network) -> bool:
    """Say whether every factor is a bare link, A -- B, of which a square would show no more."""
    return all(len(f.scope) == 2 and is_unknown(f) for f in network.graph.factors)


class ModelPicture:
    """A picture of a model, which can be highlighted before it becomes a scene.

    Set `emphases` and `strokes`, by the nodes of the network's DAG, and then ask for the scene.
    Whatever they leave out has `default_emphasis` or `default_stroke`.
    """

    def __init__(self, engine: Engine, request: Request) -> None:
        self.engine, self.network, self.request = engine, engine.network, request
        network, around = self.network, request.around
        has_arcs = any(map(network.parents, network.cpds)) or not network.dag.factor_at
        undirected = "moral" if _has_only_links(network) and not request.cpts else "factor"
        default = "dag" if has_arcs else undirected
        self.graph = choose("graph", request.graph or default, GRAPHS)
        if self.graph != "dag":
            require_no_bidirected(network, f"the graph {self.graph} cannot be drawn")
        self.layered = has_arcs and self.graph != "factor"
        self.shown: Collection[int] = range(len(network.graph.sizes))
        if around is not None:
            self.shown = dict.fromkeys(sorted([around, *separators.blanket(network, around)]))
        if not request.plates:
            require_drawable(len(self.shown), 0)
        self.emphases: dict[int, Emphasis] = {} if around is None else {around: "asked"}
        self.strokes: dict[frozenset[int], Stroke] = {}
        self.squares: dict[str, int] = {}
        """The position in the graph of the factor that each square stands for."""
        self.default_emphasis: Emphasis = "plain"
        self.default_stroke: Stroke = "plain"
        self.meanings: dict[Emphasis, str] = {
            "focus": "asked about",
            "asked": "asked about",
            "observed": "observed" if request.blanket is None else "its Markov blanket",
            "set": "set by do(…), its arcs cut",
        }
        """What the legend says of each emphasis."""
        self.rules = {r.decision: r for r in rules_in_use(request.policy)} if request.policy else {}
        self.answers = engine
        """The engine that gives the probabilities, in which decisions may follow their rules."""
        if request.blanket is not None:
            self._mark_blanket(request.blanket)
        if question := request.question:
            self.emphases |= dict.fromkeys([*question.targets, *question.event_variables], "asked")
        seen = (c.variable for c in request.given if isinstance(c, Observation))
        self.emphases |= dict.fromkeys([*request.observed, *seen], "observed")
        self.settings = {c.variable: c for c in request.given if isinstance(c, Setting)}
        self.emphases |= dict.fromkeys(self.settings, "set")

    def name_the_marks(self) -> None:
        """Make the legend call three of the emphases by their parts in a study of an effect."""
        self.meanings |= {"focus": "exposure", "asked": "outcome", "observed": "adjusted for"}

    def _mark_blanket(self, centre: int) -> None:
        """Shade the variable's Markov blanket, and highlight the factors that put them in it."""
        network = self.network
        self.emphases |= dict.fromkeys(separators.blanket(network, centre), "observed")
        self.emphases[centre] = "focus"
        for index, factor in enumerate(network.graph.factors):
            if centre not in factor.scope:
                continue
            self.emphases[self._node_of(index)] = "active"
            links = [(v, self._node_of(index)) for v in factor.scope]
            if factor.child is None or self.graph == "moral":
                links += [(v, centre) for v in factor.scope]
            else:
                links += [(v, factor.child) for v in factor.scope]
            self.strokes |= dict.fromkeys(map(frozenset, links), "active")

    @cached_property
    def _dag_nodes(self) -> dict[int, int]:
        return {index: node for node, index in self.network.dag.factor_at.items()}

    def _node_of(self, index: int) -> int:
        """Return a factor's node in the DAG, or a negative number of its own if it has none."""
        return self._dag_nodes.get(index, -1 - index)

    def scene(self) -> Scene:
        """Return the scene, computing any probabilities that it shows."""
        request, network = self.request, self.network
        self._compute_bars()
        self._shade_as_styled()
        families = Families(network, self.shown)
        self.folding = folding = Folding(families, self.shown)
        if request.plates:
            folding.fold(network, self._look_of, request.dots, moral=self.graph == "moral")
            require_drawable(len(folding.members), 0)
        elif request.around is None:
            folding.dots |= request.dots
        self.dresser = Dresser(
            network, folding.members.keys() - folding.dots.keys(), folding.counters
        )
        scene = Scene(layered=self.layered, crowded=len(folding.members) > _FEW)
        scene.is_round = self.dresser.is_round
        scene.nodes = {variable_id(v): self._variable(v) for v in folding.members}
        if self.graph == "moral":
            self._add_moral_edges(scene)
        elif self.graph == "cpdag":
            self._add_cpdag(scene)
        else:
            self._add_factors(scene)
        scopes = {square: network.graph.factors[at].scope for square, at in self.squares.items()}
        scene.plates = folding.plates(scopes)
        place(scene, network, families, folding.seats)
        self._add_legend(scene)
        scene.subtitle = self._subtitle()
        if request.question and not request.question.scope:
            scene.badge = captions.answer_to(self.answers, request.question)
        if self._is_guesswork():
            caveat = "Not identified: other tables may fit the data as well, and give other numbers"
            scene.footer = Patch(Text(caveat, BODY, "active_text", "bold"), "active_tint", 9)
        return scene

    def _is_guesswork(self) -> bool:
        """Say whether the numbers shown rest on tables that EM could only guess."""
        network, given, question = self.network, self.request.given, self.request.question
        if not (network.inferred and (question or self.with_bars)):
            return False
        from pgm.inference.causes.guesswork import guessed_for_effect, guessed_for_worlds

        about = question.variables if question and not self.request.posteriors else None
        return bool(guessed_for_worlds(network) or guessed_for_effect(network, given, about))

    def _compute_bars(self) -> None:
        """Find which variables get bars, their posteriors, and under evidence their priors."""
        request = self.request
        self.with_bars: Collection[int] = request.question.targets if request.question else ()
        if request.posteriors:
            self.with_bars = self.shown
        self.posteriors: Marginals | None = None
        self.priors: Marginals | None = None
        if self.network.is_undecided and (self.with_bars or request.question):
            from pgm.inference.decisions.solving import following

            # The priors need the policy, even if every decision is set.
            self.answers = following(self.engine, exact=False)
        if self.with_bars:
            self.posteriors = answer.marginals(self.answers, request.given, exact=False)
        if self.posteriors and request.given and not self.network.has_worlds:
            self.priors = answer.marginals(self.answers, [], exact=False)

    def _shade_as_styled(self) -> None:
        """Shade the variables that are styled as observed, unless the picture answers a question.

        A style is no evidence, so beside an answer its shading would mislead.
        """
        request = self.request
        asks = request.posteriors or request.question or request.blanket is not None
        if asks or self.default_emphasis != "plain":
            return
        numbers, styles = self.network.variables.numbers, self.network.looks.nodes
        marks = {numbers[name]: _MARKED[style.mark] for name, style in styles.items() if style.mark}
        is_free = not self.emphases
        for name in (name for name, style in styles.items() if style.observed):
            self.emphases.setdefault(numbers[name], "observed")
        if marks and is_free:
            shading = self.meanings["observed"] if self.emphases else None
            self.name_the_marks()
            self.meanings["observed"] = shading or self.meanings["observed"]
            self.emphases |= marks

    def _look_of(self, variable: int) -> Hashable:
        """Return a value that two variables share if one node can stand for both."""
        name, cpd = self.network.variables.names[variable], self.network.cpds.get(variable)
        style = self.network.looks.nodes.get(name, NodeStyle())
        words = (label and label.pieces for label in (style.label, style.note))
        outline = style.shape, bool(style.dashed), variable in self.network.latent
        look: list[Hashable] = [self.emphases.get(variable), outline, style.fill, *words]
        if variable in self.network.utilities:
            values = self.network.utility_of(variable) if self.request.cpts or self.rules else None
            look.append(("utility", values and values.floats.tobytes()))
        elif variable in self.network.decisions:
            look.append(("decision", variable if variable in self.rules else None))
        elif self.request.cpts and isinstance(cpd, Table):
            look.append(cpd.cells and cpd.cells.floats.tobytes())
        elif self.request.cpts and cpd:
            look.append(variable)  # Its formula names its own parents.
        if self.posteriors and variable in self.with_bars:
            look.append(self.posteriors[name].values.round(6).tobytes())
        return tuple(look)

    def _variable(self, variable: int) -> Node:
        """Return a variable's node: its name alone, or a card with its table or its bars."""
        names = self.network.variables
        if variable >= len(names):
            return Node("variable", emphasis="gone", shape="circle")
        if variable in self.folding.dots:
            return Node("dots", follows=variable_id(self.folding.dots[variable]))
        name, emphasis = names.names[variable], self.emphases.get(variable, self.default_emphasis)
        if variable in self.network.utilities:
            return self._utility(variable, emphasis)
        parts, cpd = [], self.network.cpds.get(variable)
        has_table = cpd and emphasis != "set" and variable not in self.network.decisions
        if self.request.cpts and cpd and has_table and self.graph != "factor":
            parts.append(cards.numbers(self.network, cpd, self._called))
        is_given, remark = emphasis in ("observed", "set"), None
        if self.posteriors and variable in self.with_bars:
            posterior = self.posteriors[name].values
            is_known = is_given and posterior.max() == 1
            prior = self.priors[name].values if self.priors and not is_known else None
            ink = "ink" if is_known else "accent"
            parts.append(cards.bars(names.domains[variable].names, posterior, prior, ink))
            remark = emphasis if is_given else ""
        if parts:
            node = self.dresser.card(variable, emphasis, parts, remark)
        else:
            node = self.dresser.variable(variable, emphasis)
        if variable in self.rules:
            rule = cards.rule(self.network, self.rules[variable])
            return node._replace(note=stack(node.note, rule, gap=4))
        return node

    def _utility(self, variable: int, emphasis: Emphasis) -> Node:
        """Return a utility's diamond, with its table or its expectation beside it."""
        node, parts = self.dresser.variable(variable, emphasis), []
        if (self.request.cpts or self.request.policy) and self.graph != "factor":
            parts.append(cards.utility(self.network, variable, self._called))
        if self.posteriors and variable in self.with_bars:
            names = self.network.variables
            chances = self.posteriors[names.names[variable]].values
            parts.append(cards.expectation(names.values(variable, None), chances))
        return node._replace(note=stack(node.note, *parts, gap=4)) if parts else node

    def _called(self, variable: int) -> str | Label:
        """Return what a table calls a variable. One in a plate goes by that plate's node."""
        stand_in = self.folding.stand_in.get(variable, variable)
        return self.dresser.called(stand_in if stand_in in self.folding.counters else variable)

    def _add_factors(self, scene: Scene) -> None:
        """Add the factors: arcs for a conditional table in the DAG, and a square for any other."""
        arcs: dict[tuple[int, ...], Edge] = {}
        squares: dict[Hashable, tuple[int, tuple[int, ...]]] = {}
        for index, factor in enumerate(self.network.graph.factors):
            inside = [variable for variable in factor.scope if variable in self.shown]
            if factor.child is not None and self.graph == "dag":
                for parent in inside[:-1] if factor.child in self.shown else ():
                    self._link(arcs, parent, factor.child, directed=True)
            elif len(inside) == len(factor.scope) and factor.child not in self.settings:
                nodes = self.folding.nodes_for(factor.scope)
                if nodes is not None:
                    is_folded = any(len(self.folding.members[node]) > 1 for node in nodes)
                    kind = (nodes, self.folding.repeats(factor.scope)) if is_folded else index
                    squares.setdefault(kind, (index, nodes))
        self._add_bidirected(arcs)
        scene.edges += arcs.values()
        require_drawable(len(scene.nodes) + len(squares), len(scene.edges))
        self._add_squares(scene, squares.values())

    def _add_bidirected(self, arcs: dict[tuple[int, ...], Edge]) -> None:
        """Add each arc <->. Beside an arc it runs the other way, since routes go by their ends."""
        network, drawn = self.network, set()
        for cause, pair in zip(network.dag.common_causes, network.bidirected, strict=True):
            ends = self.folding.nodes_for(pair) if all(v in self.shown for v in pair) else None
            if ends is None or len(ends) < 2 or frozenset(ends) in drawn:
                continue
            drawn.add(frozenset(ends))
            tail, head = ends[::-1] if ends in arcs else ends
            is_cut = not self.settings.keys().isdisjoint(pair)
            stroke = "faint" if is_cut else self._stroke(pair[0], cause)
            edge = Edge(variable_id(tail), variable_id(head), True, stroke, dashed=True)
            arcs[tail, head, cause] = edge._replace(bidirected=True)

    def _add_squares(self, scene: Scene, squares: Collection[tuple[int, tuple[int, ...]]]) -> None:
        """Add a node for each factor, joined to these variables, and a key to the symbols.

        A model that labels any of the squares itself gets no symbols, which would be second names.
        """
        network, key = self.network, []
        styles = {index: self.dresser.square(network.graph.factors[index]) for index, _ in squares}
        is_few = 0 < len(squares) <= _FEW and len(self.folding.members) == len(self.shown)
        is_labelled = any(style.label for style in styles.values())
        symbols = factor_symbols(network, cpds=True) if is_few and not is_labelled else {}
        for index, variables in squares:
            factor, at, square = network.graph.factors[index], self._node_of(index), f"f{index}"
            if self.request.cpts:
                node = Node("table", self._table(factor), shape="square")
            else:
                symbol = symbols.get(index, "")
                node = factor_node(symbol, self.emphases.get(at, self.default_emphasis))
                if symbol:
                    key.append((symbol, network.meaning(factor)))
            scene.nodes[square] = node._replace(note=styles[index].label)
            self.squares[square] = index
            for variable in variables:
                edge = Edge(variable_id(variable), square, False, self._stroke(variable, at))
                label = styles[index].edge_labels.get(variable)
                is_dashed = variable in styles[index].dashed
                scene.edges.append(edge._replace(label=label, dashed=is_dashed))
        if key:
            scene.panel = cards.factor_key(key, captions.solutions(self.engine))

    def _table(self, factor: AnyFactor) -> Content:
        """Return a factor's numbers, under the name of its child if it has one."""
        numbers = cards.numbers(self.network, factor, self._called)
        if factor.child is None:
            return numbers
        return stack(cards.name(self._called(factor.child), BODY, "ink", "bold"), numbers)

    def _link(
        self, edges: dict[tuple[int, ...], Edge], tail: int, head: int, *, directed: bool
    ) -> None:
        """Add an edge between the nodes of two variables, unless those have one that says more."""
        ends = self.folding.nodes_for((tail, head))
        if ends is None or len(ends) < 2:
            return
        stroke = "cut" if directed and head in self.settings else self._stroke(tail, head)
        edge = Edge(variable_id(ends[0]), variable_id(ends[1]), directed, stroke)
        edge = edge._replace(strength=self.request.strengths.get(frozenset((tail, head))))
        key = ends if directed else tuple(sorted(ends))
        if key not in edges or edges[key].stroke == "married":
            edges[key] = self.dresser.edge(edge, tail, head)
        elif stroke != self.default_stroke:
            edges[key] = edges[key]._replace(stroke=stroke)

    def _stroke(self, one: int, other: int) -> Stroke:
        return self.strokes.get(frozenset((one, other)), self.default_stroke)

    def _add_cpdag(self, scene: Scene) -> None:
        """Add the DAG's links, with arrows only on those that could not point the other way."""
        if self.request.cpts or self.settings:
            raise Error("tables and do(…) need every arc's direction, and a CPDAG lacks some.")
        network, edges = self.network, dict[tuple[int, ...], Edge]()
        found, names = cpdag(network, self.request.known), network.variables.names
        directed, assumed = set(found.arcs), set(found.assumed)
        for head in self.shown:
            for tail in (parent for parent in network.parents(head) if parent in self.shown):
                if (names[tail], names[head]) in assumed:
                    self.strokes.setdefault(frozenset((tail, head)), "assumed")
                self._link(edges, tail, head, directed=(names[tail], names[head]) in directed)
        scene.edges += edges.values()
        require_drawable(len(scene.nodes), len(scene.edges))
        kinds = {(edge.directed, edge.stroke == "assumed") for edge in scene.edges}
        for kind, meaning, sample in (
            ((True, False), "directed by the data", Text("→", NAME, "edge", "bold")),
            ((True, True), "directed by what is known", Text("→", NAME, "accent", "bold")),
            ((False, False), "the data do not direct it", Text("—", NAME, "edge", "bold")),
        ):
            if kind in kinds:
                scene.legend[meaning] = sample

    def _add_moral_edges(self, scene: Scene) -> None:
        """Moralise (Lauritzen and Spiegelhalter, 1988): join all variables that share a factor.

        An edge is "married" if it is there only because its ends are parents of one child.
        """
        edges: dict[tuple[int, ...], Edge] = {}
        for factor in (f for f in self.network.graph.factors if f.child not in self.settings):
            inside = [variable for variable in factor.scope if variable in self.shown]
            require_drawable(len(scene.nodes), len(inside) * (len(inside) - 1) // 2)
            for a, b in combinations(inside, 2):
                if factor.child in (None, b):
                    self._link(edges, a, b, directed=False)
                elif len(ends := self.folding.nodes_for((a, b)) or ()) == 2:
                    married = Edge(variable_id(ends[0]), variable_id(ends[1]), False, "married")
                    edges.setdefault(tuple(sorted(ends)), married)
        scene.edges += edges.values()
        if any(edge.stroke == "married" for edge in scene.edges):
            scene.legend["parents of one child"] = Text("– – –", SMALL, "accent", "bold")

    def _add_legend(self, scene: Scene) -> None:
        """Add a sample of each colour and shape in the scene that has a meaning."""
        request, legend = self.request, scene.legend
        if self.posteriors:
            legend["posterior" if self.priors else "probability"] = Swatch(20, 10, "accent")
        if self.priors:
            legend["prior"] = Swatch(2, 14, "ink")
        present = {node.emphasis for node in scene.nodes.values() if not node.fill}
        if request.around is not None and not request.question:
            present.discard("asked")
        is_round = scene.is_round and not (request.cpts or self.posteriors)
        for emphasis, meaning in self.meanings.items():
            if emphasis in present:
                legend[meaning] = swatch(emphasis, is_round=is_round)
        if self.network.is_influence_diagram:
            self._add_kinds(scene, is_round=is_round)
        if not self.network.latent.isdisjoint(self.shown):
            legend["latent: never measured"] = replace(
                swatch("plain", is_round=is_round), is_dashed=True
            )
        if any(edge.bidirected for edge in scene.edges):
            legend["share a latent cause"] = Text("←– –→", BODY, "edge", "bold")
        if request.blanket is not None and "active" in (edge.stroke for edge in scene.edges):
            legend["the links that matter"] = Swatch(14 if is_round else 20, 4, "active")
        for share in (1, 0.5, 0.1) if request.strengths else ():
            meaning = f"in {share:.0%} of replicates" if share == 1 else f"in {share:.0%}"
            legend[meaning] = Swatch(20, round(width_for(share)), "edge")
        if any(node.shape == "dot" for node in scene.nodes.values()):
            legend["fixed parameter"] = Swatch(8, 8, "ink", is_round=True)
        if scene.plates:
            legend["repeated for each index"] = Swatch(20, 12, "panel", "secondary")

    def _add_kinds(self, scene: Scene, *, is_round: bool) -> None:
        """Add to the legend the kinds of node and arc that an influence diagram has."""
        plain, nodes = swatch("plain", is_round=is_round), scene.nodes
        for meaning, variables, sample in (
            ("chance", self.network.chance, replace(plain, is_round=True)),
            ("decision", self.network.decisions, Swatch(20, 12, DECISION.fill, DECISION.outline)),
            ("utility", self.network.utilities, Swatch(20, 14, "page", "ink", is_diamond=True)),
        ):
            if any(variable in self.shown for variable in variables):
                scene.legend[meaning] = sample
        if any(edge.directed and nodes[edge.head].is_decision for edge in scene.edges):
            scene.legend["known when deciding"] = Text("– –→", BODY, "edge", "bold")

    def _subtitle(self) -> Content | None:
        """Say which neighbourhood is shown, and what is given."""
        request, parts = self.request, []
        if request.around is not None:
            parts.append(captions.neighbourhood(self.network, request.around, len(self.shown)))
        if request.blanket is not None:
            parts.append(captions.blanket(self.network, request.blanket))
        if request.given:
            parts.append(captions.evidence(self.answers, request.given, bool(self.posteriors)))
        if request.policy:
            worth = show_alike([request.policy.utility])[0]
            parts.append(f"Expected utility {worth} under the best policy")
        elif self.answers.network.follows_policy and set(self.network.decisions) - set(
            self.settings
        ):
            parts.append("Under the best policy")
        if self.graph == "cpdag":
            parts.append(NO_PROOF)
        return captions.subtitle(". ".join(parts)) if parts else None
