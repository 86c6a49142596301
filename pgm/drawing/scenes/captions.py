"""What is said around the picture of a model: its evidence, an answer, or a count."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from pgm.drawing.scenes.cards import aside, brief, share
from pgm.drawing.scenes.content import Content, Patch, Row, Text
from pgm.drawing.scenes.themes import BODY, NAME
from pgm.inference import answer, counting
from pgm.inference.answer import Question
from pgm.inference.conditions import Condition, Setting, Weighting
from pgm.inference.engine import Engine
from pgm.networks.network import Network
from pgm.results.display import show_count
from pgm.text.errors import Error, listing, plural
from pgm_solvers.ir.factors import is_weighted
from pgm_solvers.runtime.limits import within


def subtitle(words: str) -> Text:
    return aside(words, BODY)


def neighbourhood(network: Network, centre: int, shown: int) -> str:
    total = plural(len(network.variables), "variable")
    return f"Around {network.variables.names[centre]}: {shown:,} of {total}"


def blanket(network: Network, centre: int) -> str:
    return f"Given its blanket, {network.variables.names[centre]} is independent of the rest"


def evidence(engine: Engine, given: Sequence[Condition], with_numbers: bool) -> str:
    """Say what is given. Beside numbers, also say how probable that is, if that is cheap."""
    known = listing([brief(str(condition)) for condition in given], most=4)
    if not with_numbers:
        return f"Given {known}"
    events = [condition for condition in given if not isinstance(condition, Setting)]
    if events and not any(isinstance(event, Weighting) for event in events):
        settings = {c.variable: c for c in given if isinstance(c, Setting)}
        question = Question(engine.network, events=events, given=list(settings.values()))
        with suppress(Error), within(work=1e9):
            p = answer.probability(engine, question, exact=False).value
            known += f", which has probability {p:.3g}"
    return f"Posteriors given {known}"


def answer_to(engine: Engine, question: Question) -> Content:
    """Return a badge with the probability of the event, and its prior if there is evidence."""
    event = brief(", ".join(map(str, question.events)))
    asked = (question, Question(engine.network, events=question.events))
    posterior, prior = (float(answer.probability(engine, q, exact=False).value) for q in asked)
    kinds = {"do(…)" if isinstance(known, Setting) else "evidence" for known in question.given}
    query = f"P({event} | {', '.join(sorted(kinds))})" if kinds else f"P({event})"
    parts = [Text(query, BODY, "accent", "bold"), Text(share(posterior), NAME + 2, face="bold")]
    if question.given and not engine.network.has_worlds:
        parts.append(aside(f"prior {share(prior)}"))
    return Patch(Row(tuple(parts), gap=10), "accent_tint", 8)


def solutions(engine: Engine) -> Content | None:
    """Return a line that counts a small formula's solutions, or nothing for other models."""
    graph = engine.network.graph
    if any(map(is_weighted, graph.factors)) or len(graph.sizes) > 30 or graph.projected:
        return None
    found = counting.count(engine, [], None, exact=False)
    part = f"{found.value:,} of {show_count(np.prod(graph.sizes, dtype=object))}"
    return Row((Text(part, BODY + 4, "accent", "bold"), aside("satisfy it", BODY)), gap=8)
