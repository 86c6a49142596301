"""Put a page together: the diagram, the program, and the files that every page carries."""

import hashlib
import json
import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from importlib.resources import files
from string import Template
from typing import Any

from pgm.drawing.html.board import Board
from pgm.drawing.html.canvas import Canvas
from pgm.drawing.html.content import as_html, css_variable, element, escaped
from pgm.drawing.html.description import factors_of, summaries, variables_of
from pgm.drawing.html.fonts import font_faces
from pgm.drawing.html.program import Program
from pgm.drawing.layout.figure import Look
from pgm.drawing.scenes.content import content_of
from pgm.drawing.scenes.models import Request
from pgm.drawing.scenes.styling import ink_on
from pgm.drawing.scenes.themes import BODY, THEMES
from pgm.inference import answer
from pgm.inference.conditions import Condition, Observation, Setting
from pgm.inference.decisions.solving import following
from pgm.inference.engine import Engine
from pgm.language.maths import read_caption
from pgm.networks.network import Network
from pgm.text.errors import listing, printable

MODULES = (
    "interpreter",
    "model",
    "scenario",
    "words",
    "cards",
    "rows",
    "tables",
    "view",
    "status",
    "main",
)
"""The files of JavaScript, each after those that it imports."""


def document(engine: Engine, request: Request, look: Look) -> str:
    """Return the HTML of a page for a model. It opens with the request's evidence."""
    clicks, fixed = _as_clicks(request.given)
    answers = following(engine, exact=False) if engine.network.is_undecided else engine
    network = answers.network
    with answers.answering(fixed):
        program = Program(answers, fixed)
    posteriors = answer.marginals(answers, request.given, exact=False)
    at_random = [condition for condition in fixed if isinstance(condition, Setting)]
    still = request._replace(given=at_random, cpts=False, posteriors=False)
    board = Board(engine, still, posteriors)
    model = {
        "program": program.to_json(),
        "variables": list(variables_of(network, program)),
        "factors": list(factors_of(network, program)),
        "opening": clicks,
        "caveat": _caveat(network),
    }
    script = _script()
    parts = {
        "name": escaped(look.title or listing(network.variables.names, most=5) or "A model"),
        "heading": "".join(_heading(look, network, fixed)),
        "canvas": "\n".join(Canvas(board, board.figures(look)).parts()),
        "summaries": "\n".join(summaries(network)),
        "model": _as_script_data(model),
        "script": script,
        "digest": b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "classes": "bare" if look.no_caption else "",
    }
    frame = _file("page.html")
    style = [font_faces(frame + "".join(parts.values())), _colours(look), _file("page.css")]
    return Template(frame).substitute(parts, style="\n".join(style))


def _as_clicks(given: Sequence[Condition]) -> tuple[list[dict[str, Any]], list[Condition]]:
    """Part the evidence into what a click can make, and so let go, and the rest."""
    clicks: dict[int, dict[str, Any]] = {}
    fixed: list[Condition] = []
    # If a variable is both set and observed, it is the setting that counts.
    for condition in sorted(given, key=lambda condition: not isinstance(condition, Setting)):
        match condition:
            case Setting(variable=variable, value=int(state)):
                clicks[variable] = {"variable": variable, "state": state, "isSet": True}
            case Observation(variable=variable, states=(state,)):
                clicks.setdefault(variable, {"variable": variable, "state": state, "isSet": False})
            case _:
                fixed.append(condition)
    return list(clicks.values()), fixed


def _heading(look: Look, network: Network, fixed: Sequence[Condition]) -> Iterator[str]:
    """Yield the title, the subtitle, and a line for whatever all the numbers assume."""
    if look.title:
        yield element("h1", escaped(look.title))
    if look.subtitle and (words := content_of(read_caption(look.subtitle), BODY + 2, "secondary")):
        yield element("p", as_html(words))
    if fixed:
        yield element("p", escaped(f"Every number is given {listing(list(map(str, fixed)))}."))
    if network.decisions:
        yield element("p", "Each decision that is not set follows the best policy for no evidence.")


def _caveat(network: Network) -> str:
    """Return what must be said beside an intervention, if some tables are only EM's guesses."""
    if not network.inferred:
        return ""
    unseen = listing(network.in_brief(sorted(network.inferred)), most=3)
    return printable(
        f"The tables were fitted with {unseen} never seen, so data may not settle this effect."
    )


def _colours(look: Look) -> str:
    """Return the CSS that gives each of the theme's colours its value."""
    theme = look.theme
    values = {css_variable(name): value for name, value in theme._asdict().items()}
    values["--backdrop"] = "transparent" if look.transparent else theme.page
    values["color-scheme"] = "light" if ink_on(theme.page) == THEMES["light"].ink else "dark"
    return ":root{" + ";".join(f"{name}:{value}" for name, value in values.items()) + "}"


def _as_script_data(data: object) -> str:
    """Return JSON that cannot end the element that holds it, since it has no "<"."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return text.replace("<", "\\u003c")


def _script() -> str:
    """Return the modules as one. A single file has nothing to import from, and no need to."""
    source = "\n".join(_file(f"{module}.js") for module in MODULES)
    return re.sub(r"^import [^;]*;\n|^export ", "", source, flags=re.MULTILINE)


def _file(name: str) -> str:
    return (files("pgm.drawing.html.browser") / name).read_text("utf-8")
